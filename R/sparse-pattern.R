# The pattern on which the posterior precision of all the effects is factorized: exact where that is
# affordable, and otherwise with the fill that exceeds a threshold.

# What a factorization and its inverse may cost to be exact, in nanoseconds: a fixed part, and a
# part for each effect. Beside a field, which is approximate anyway, that is what a threshold costs.
exact_budgets <- list(with_field = c(5e6, 2e4), without = c(1e10, 2e4))

# A field of more points than this fills too much for an exact factor to be worth pricing.
most_exact_field <- 2000L

# Work grows as the square of the fill of an effect, and past this much takes minutes.
most_fill <- 400

# Thresholds are tried from the first down. The last is where rounding takes over.
fill_thresholds <- 1e-3 / 3^(0:10)

#' Choose the pattern
#'
#' @inheritParams sparse_structure
#' @param threshold Number, or `NULL` to choose.
#' @return A list: the `terms`; each effect's `place` in the factor; whether that is `exact`, and if
#'   not its `fill` and `threshold`; the flags `full` and `iterates`; its `cost` in nanoseconds; and
#'   its `error`.
#' @noRd
with_pattern <- function(problem, terms, weights, threshold) {
  counts <- effect_counts(terms)
  fields <- is_field(terms)
  lone <- function(terms) is_field(terms[1L]) && is.null(terms[[1L]]$support)
  if (sum(counts[fields]) <= most_exact_field && !(length(terms) == 1L && lone(terms))) {
    structure <- exact_pattern(problem, terms)
    budget <- exact_budgets[[if (any(fields)) "with_field" else "without"]]
    if (structure$cost <= budget[1L] + budget[2L] * sum(counts)) {
      return(structure)
    }
  }
  outside <- vapply(terms, belongs_outside, NA, nrow(problem$x)) & counts < max(counts)
  terms[outside] <- lapply(terms[outside], function(term) {
    replace(term, c("cliques", "pivots", "level"), list(NULL, term$locations, NULL))
  })
  terms <- terms[order(outside)]
  structure <- list(terms = terms, exact = FALSE, full = FALSE, iterates = TRUE, error = 0)
  if (sum(!outside) == 1L && lone(terms)) {
    return(structure)
  }
  structure$place <- places_by_level(terms)
  with_fill(problem, structure, weights, threshold)
}

#' Whether a term is so small, and each effect sees so many rows, that an incomplete factor would
#' lose its precision in the errors of the others. The low-rank part then holds it exactly.
#'
#' @inheritParams core_type
#' @param n Whole number of rows.
#' @noRd
belongs_outside <- function(term, n) {
  count <- nrow(term$locations)
  most <- if (is.null(term[["axis"]])) 64 else 500
  term$kind != "graph" && count <= min(most, max(1e8 / n, 64))
}

#' Places such that the finest effects of all fields are eliminated first, and then the others, the
#' largest term first
#'
#' @inheritParams is_field
#' @noRd
places_by_level <- function(terms) {
  levels <- lapply(terms, `[[`, "level")
  first <- terms[[1L]]
  for (i in seq_along(terms)[-1L]) {
    # Groups that lie at one point of the first field leave no fill.
    own <- terms[[i]]
    if (length(levels[[i]]) > 0L && is.null(own$core) && first$kind == "field" &&
          all(first$cell == first$cell[match(own$cell, own$cell)])) {
      levels[[i]][] <- .Machine$integer.max
    }
  }
  sorted <- order(unlist(levels), rep(lengths(levels), lengths(levels)), method = "radix")
  replace(sorted, sorted, seq_along(sorted) - 1L)
}

#' The most entries that a factor may have, at 40 bytes each
#'
#' @noRd
most_factor_entries <- function() {
  min(memory_limit() / 2 / 40, .Machine$integer.max / 2)
}

#' @inheritParams sparse_structure
#' @noRd
exact_pattern <- function(problem, terms) {
  counts <- effect_counts(terms)
  knotted <- !vapply(terms, function(term) is.null(term[["axis"]]), NA)
  # Smooths of different inputs all meet each other. A lone one has a band, but beside many
  # coefficients that saves less than `with_sufficient_rows()` does.
  many <- problem$method == "gaussian" && NCOL(problem$design$columns)^2 > sum(counts)
  full <- sum(counts) <= 1000L && sum(counts[!knotted]) <= 64L && (sum(knotted) != 1L || many)
  structure <- list(
    terms = terms, place = places_by_level(terms), exact = TRUE, full = full, iterates = FALSE,
    cost = 0.04 * sum(counts)^3, error = 0
  )
  if (!full && is_one_band(terms)) {
    # It has no fill in the order that it has. The factor is `SPARSE_COST` of elimination.c.
    structure$cost <- 1.2 * counts * (terms[[1L]]$memory + 2)^2
  } else if (!full) {
    # No order is worth more time than the passes over the rows take.
    found <- .Call(
      ffi_exact_places, problem$kernel, problem$x, structure, 100 * nrow(problem$x),
      min(most_factor_entries(), 3e7 + 300 * sum(counts))
    )
    structure[names(found)] <- found
  }
  structure$iterates <- structure$cost > 500 * nrow(problem$x)
  structure
}

#' Whether the terms are one series, without groups or knots
#'
#' @inheritParams is_field
#' @noRd
is_one_band <- function(terms) {
  term <- terms[[1L]]
  length(terms) == 1L && term$kind == "sorted" && is_series(term) && is.null(term$support) &&
    length(term$groups) == 0L
}

#' Lower the threshold until the next one hardly changes the determinant
#'
#' @inheritParams with_pattern
#' @param structure List under construction in `with_pattern()`.
#' @noRd
with_fill <- function(problem, structure, weights, threshold) {
  limits <- list(
    error = if (is.null(threshold)) allowed_fill_error(problem),
    entries = min(most_factor_entries(), 1e6 + most_fill * length(structure$place))
  )
  tried <- fill_thresholds[fill_thresholds <= min(threshold, Inf) * 1.001]
  kept <- .Call(ffi_threshold_fill, problem$kernel, problem$x, structure, weights, tried, limits)
  if (is.null(kept)) {
    stop_gp("numerical", paste(
      "No sparse factorization of these terms together is affordable. Drop a term, or use",
      "`approximation = NULL` on fewer rows."
    ))
  }
  structure$fill <- kept[c("counts", "partners")]
  structure[c("threshold", "error")] <- kept[c("threshold", "error")]
  # Besides its fill, an effect has about 45 partners.
  structure$cost <- 2 * sum((kept$counts + 45)^2)
  structure
}

#' The error allowed in the log likelihood: on large data, a quarter of Vecchia's own
#'
#' @inheritParams sparse_structure
#' @noRd
allowed_fill_error <- function(problem) {
  max(0.1, 5e-4 * (nrow(problem$x) - most_whole_locations))
}

#' @inheritParams sparse_structure
#' @noRd
has_fill <- function(problem) {
  !is.null(problem[["sparse"]][["fill"]])
}

#' Choose any fill afresh for a problem's present kernel, unless none is affordable
#'
#' @inheritParams sparse_structure
#' @noRd
refilled <- function(problem) {
  if (has_fill(problem)) {
    bare <- replace(problem$sparse, "fill", NULL)
    problem$sparse <- tryCatch(
      with_fill(problem, bare, site_weights(problem), NULL),
      gaussianprocesses_numerical_error = function(error) problem$sparse
    )
  }
  problem
}
