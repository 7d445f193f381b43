# The choices of a sparse approximation that stay fixed while the kernel's parameters move: each
# term's order, neighbours and pivots, and the pattern of the factor.

# The share of a term's variance that C adds to its nugget, as `NUGGET_GUARD`.
nugget_guard <- 1e-13

# What C, and later checks, read of a term.
saved_term_fields <- c(
  "summand", "columns", "by", "parameters", "scales", "axis", "origin", "step", "radius", "load",
  "occupied", "locations", "cell", "support", "graph", "cliques", "nugget", "neighbors", "sorted",
  "pivots", "kind"
)

#' The list that C reads as a sparse back end
#'
#' @inheritParams sparse_terms
#' @inheritParams is_field
#' @param sizes An approximation with `neighbors`, `rank` and `nugget`. It may also have the
#'   `pivots` of `choose_pivots()`, and a `threshold` for the fill that needs no check.
#' @return A list of the fields of `with_pattern()`.
#' @noRd
sparse_structure <- function(problem, terms, sizes, weights = site_weights(problem)) {
  pivots <- sizes[["pivots"]]
  if (is.null(pivots)) pivots <- choose_pivots(terms, sizes$rank)
  for (i in seq_along(terms)) {
    terms[[i]] <- with_cliques(terms[[i]], sizes$neighbors)
    terms[[i]]$nugget <- term_nugget(terms[[i]], sizes$nugget, problem$x)
    terms[[i]]$pivots <- pivots[[i]]$points
  }
  # C saves the most if the largest term whose rows pick effects comes first.
  picks <- vapply(terms, function(term) is.null(term$support) && term$kind != "graph", NA) &
    lengths(lapply(terms, `[[`, "by")) == 0L
  terms <- terms[order(!picks, !is_field(terms), -effect_counts(terms))]
  structure <- with_pattern(problem, terms, weights, sizes[["threshold"]])
  structure$terms <- lapply(structure$terms, function(term) {
    term[names(term) %in% saved_term_fields]
  })
  structure
}

#' Order a term's effects, and give each its clique
#'
#' @inheritParams core_type
#' @param neighbors Whole number, for a field.
#' @return The term, with its `cliques`; how new points find `neighbors`, and whether the effects
#'   are `sorted`; and each effect's `level`: its rank from coarse to fine in a field, or 0.
#' @noRd
with_cliques <- function(term, neighbors) {
  count <- nrow(term$locations)
  term$sorted <- term$kind != "field"
  if (term$sorted) {
    term$level <- integer(count)
    term$neighbors <- if (term$kind == "graph" || is.null(term$core)) 0L else max(term$memory, 1L)
    if (term$kind == "graph") {
      return(term)
    }
    width <- term$memory + 1L
    earlier <- sequence(rep.int(width, count), seq_len(count) - width)
    # The first effects of a group have fewer before them.
    padding <- pmax.int(match(term$group, term$group) - seq_len(count) + term$memory, 0L)
    earlier[sequence(padding, width * (seq_len(count) - 1L) + 1L)] <- -1L
    dim(earlier) <- c(width, count)
    term$cliques <- earlier
    return(term)
  }
  found <- if (max(term$group) == 1L) {
    .Call(ffi_cliques, term$core, term$locations, neighbors)
  } else {
    grouped_cliques(term, neighbors)
  }
  position <- replace(found$order, found$order + 1L, seq_len(count) - 1L)
  if (is.null(term$support)) {
    term$cell <- position[term$cell + 1L]
  } else {
    term$support[] <- position[term$support + 1L]
  }
  term$locations <- term$locations[found$order + 1L, , drop = FALSE]
  # One more than the locations have, so that a full set stays full.
  c(term, list(cliques = found$cliques, level = seq_len(count), neighbors = neighbors + 1L))
}

#' The result of `ffi_cliques` for independent groups, whose points take turns
#'
#' @inheritParams with_cliques
#' @noRd
grouped_cliques <- function(term, neighbors) {
  sizes <- tabulate(term$group)
  level <- sequence(sizes)
  turns <- order(level)
  position <- replace(turns, turns, seq_along(turns) - 1L)
  width <- min(neighbors + 1L, max(sizes))
  cliques <- matrix(-1L, width, length(level))
  order <- integer(length(level))
  for (own in split(seq_along(level), term$group)) {
    found <- .Call(ffi_cliques, term$core, term$locations[own, , drop = FALSE], neighbors)
    order[position[own] + 1L] <- own[found$order + 1L] - 1L
    slots <- seq.int(to = width, length.out = nrow(found$cliques))
    cliques[slots, position[own] + 1L] <- c(-1L, position[own])[found$cliques + 2L]
  }
  list(order = order, cliques = cliques)
}

#' Share a rank among the fields, and choose their pivots
#'
#' @inheritParams is_field
#' @param rank Whole number.
#' @param importance Positive numbers, one per row, or `NULL`.
#' @return For each term, `NULL` or a list of the `points` and the `share_left` of its variance.
#' @noRd
choose_pivots <- function(terms, rank, importance = NULL) {
  share <- as.integer(ceiling(rank / max(sum(is_field(terms)), 1L)))
  lapply(terms, function(term) {
    if (term$kind != "field" || share == 0L) {
      return(NULL)
    }
    kept <- spread_positions(nrow(term$locations), max(1000L, 8L * rank))
    importance <- if (is.null(term$support)) importance[match(kept - 1L, term$cell)]
    candidates <- term$locations[kept, , drop = FALSE]
    found <- .Call(ffi_pivots, term$whole, candidates, share, importance)
    points <- if (length(found$rows) > 0L) candidates[found$rows, , drop = FALSE]
    list(points = points, share_left = found$share_left)
  })
}

#' A nugget that steadies the factorization, yet is lost in the observations' own noise
#'
#' It stays fixed during a search. A nugget makes the approximation overstate the likelihood, so one
#' that grew with the kernel's variance would draw that variance upwards.
#'
#' @inheritParams sparse_structure
#' @noRd
choose_nugget <- function(problem, terms, weights) {
  terms <- Filter(function(term) term$kind != "graph" && !is.null(term$core), terms)
  variance <- max(0, vapply(terms, function(term) {
    term_variance(term) * multiplier_size(term, problem$x)
  }, 0))
  clamp(1e-5 / mean(weights), nugget_guard * variance, 1e-6 * variance)
}

#' The mean variance of a term's effects
#'
#' @inheritParams core_type
#' @noRd
term_variance <- function(term) {
  points <- term$locations[spread_positions(nrow(term$locations), 500L), , drop = FALSE]
  mean(.Call(ffi_kernel_diagonal, term$whole, points))
}

#' The mean square of what multiplies a term's function
#'
#' @inheritParams distinct_effects
#' @noRd
multiplier_size <- function(term, x) {
  size <- if (length(term$by) == 1L) mean(x[, term$by]^2) else 1
  if (is.finite(log(size))) size else 1
}

#' A term's share of the nugget. Groups and graphs need none, and a series next to none.
#'
#' @inheritParams distinct_effects
#' @param nugget Number from `choose_nugget()`.
#' @noRd
term_nugget <- function(term, nugget, x) {
  if (term$kind == "graph" || is.null(term$core)) {
    return(0)
  }
  rows_per_knot <- if (is.null(term[["axis"]])) 1 else max(nrow(x) / nrow(term$locations), 1)
  is_chain <- term$kind == "sorted" && is_series(term)
  nugget / (multiplier_size(term, x) * rows_per_knot * if (is_chain) 1e3 else 1)
}

#' A structure's terms, with the kernels that a problem now gives them
#'
#' @inheritParams knot_error
#' @noRd
current_terms <- function(problem, structure) {
  summands <- kernel_summands(problem$kernel, ncol(problem$x))
  lapply(structure$terms, function(term) {
    c(term, summands[[term$summand]][c("whole", "core", "factors")])
  })
}
