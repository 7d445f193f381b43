# One estimate of the work in a fit, by which back ends and the stages of a search are chosen. It
# counts operations, so it is the same on every machine. Its units are about nanoseconds on two
# cores with a tuned BLAS.

#' The cost of one fit with its gradient, on the back end that a problem asks for
#'
#' @param problem List from `new_problem()`.
#' @noRd
fit_cost <- function(problem) {
  if (is.null(problem$kernel)) {
    return(call_cost + row_cost(problem, 0L, TRUE))
  }
  if (!is.null(problem[["inducing"]])) {
    return(call_cost + low_rank_cost(nrow(problem$x), nrow(problem$inducing$points)))
  }
  if (is.null(problem$approximation)) dense_cost(problem) else sparse_cost(problem)
}

# What R adds to each evaluation.
call_cost <- 2e5

#' The cost of the passes over the rows: one for each coefficient and each pair of terms, and for
#' latent models at each of a few Newton steps
#'
#' @inheritParams fit_cost
#' @param terms Whole number of terms.
#' @param exact Flag: whether the factor is exact, so that only a sparse basis's entries count.
#' @noRd
row_cost <- function(problem, terms, exact) {
  entries <- if (exact) problem$design[["sparse"]]$value
  if (is.null(entries)) entries <- problem$design$columns
  coefficients <- length(entries) / nrow(problem$x)
  passes <- 10 + terms * (terms + 1) + (coefficients + 2) * (2 * terms + coefficients / 20)
  4 * nrow(problem$x) * passes * if (problem$method == "gaussian") 1 else 4
}

#' @inheritParams fit_cost
#' @noRd
dense_cost <- function(problem) {
  n <- as.double(nrow(problem$x))
  per_pair <- 6 * leaf_count(problem$kernel) + if (problem$method == "gaussian") 4 else 12
  call_cost + problem$functions * n^2 * (0.012 * n + per_pair)
}

#' @inheritParams fit_cost
#' @param terms,sizes Lists: the terms and the approximation, if they are not the problem's.
#' @noRd
sparse_cost <- function(problem, terms = problem[["sparse"]]$terms, sizes = problem$approximation) {
  if (is.null(terms)) terms <- sampled_terms(problem)
  counts <- vapply(terms, function(term) max(nrow(term$locations), term[["count"]]), 0)
  fields <- is_field(terms)
  width <- ifelse(fields, 1 + c(sizes[["neighbors"]], 20)[1L], vapply(terms, function(term) {
    max(1, term[["memory"]], nrow(term[["cliques"]]))
  }, 0))
  factor <- problem[["sparse"]][["cost"]]
  if (is.null(factor)) factor <- factor_cost(counts, fields, width)
  rank <- if (any(fields)) max(0, sizes[["rank"]]) else 0
  own <- factor + sum(counts * (100 + 6 * width^2)) + low_rank_cost(nrow(problem$x), rank)
  call_cost + row_cost(problem, length(terms), !any(fields)) + own * problem$functions
}

#' @param n,rank Whole numbers: the rows and the columns of a low-rank part.
#' @noRd
low_rank_cost <- function(n, rank) {
  n * (250 + rank / 4) * rank
}

# A search fits its final model about this many times, and so spreads the cost of readying it.
final_fits <- 5
# With the points of its posterior and the climb of its likelihood, a model with fields takes about
# this many. They were counted on the benchmarks' cod job.
field_fits <- 20
# What R takes to ready even the simplest sparse model.
settling_cost <- 5e6

#' Whether a search on the sparse back end is likely to cost less than a budget for each fit
#'
#' @inheritParams fit_cost
#' @param budget Number.
#' @noRd
sparse_pays <- function(problem, budget) {
  n <- nrow(problem$x)
  if (budget < settling_cost / final_fits) {
    return(FALSE)
  }
  # Only fields can cost much more than it takes to ready them.
  is_simple <- function(term) is.null(term$core) || is_series(term)
  if (budget > 2 * settling_cost &&
        all(vapply(kernel_summands(problem$kernel, ncol(problem$x)), is_simple, NA))) {
    return(TRUE)
  }
  terms <- rough_terms(problem)
  dimensions <- max(0L, vapply(terms[is_field(terms)], field_dimensions, 0L))
  # A field in groups has few points in each, and the fewest neighbours usually do.
  grouped <- any(lengths(lapply(terms[is_field(terms)], `[[`, "groups")) > 0L)
  neighbors <- if (dimensions > 2L) 40 else if (grouped) 20 else 30
  sizes <- list(neighbors = neighbors, rank = 128 * max(dimensions - 2L, 0L))
  cost <- sparse_cost(problem, terms, sizes)
  # Sizes are chosen by about ten fits to part of the data.
  trials <- if (dimensions > 0L) 10 * cost * min(most_whole_locations / n, 1) else 0
  cost + max(settling_cost / final_fits, trials / field_fits) < budget
}

#' The terms of a problem as some of its rows show them, each with its likely `count` of effects
#'
#' @inheritParams fit_cost
#' @param terms List from `sparse_terms()` for those rows, or `NULL`.
#' @noRd
sampled_terms <- function(problem, terms = NULL) {
  n <- nrow(problem$x)
  rows <- spread_positions(n, 5000L)
  if (is.null(terms)) terms <- sparse_terms(subset_problem(problem, rows))
  lapply(terms, function(term) {
    # Effects that few of these rows share go on growing with the rows.
    growth <- if (term$kind == "graph") 0 else min(nrow(term$locations) / length(rows), 1)
    term$count <- nrow(term$locations) * (n / length(rows))^growth
    term
  })
}

#' A guess at the cost of a factor with its inverse, before its pattern is known
#'
#' @param counts,fields,width Vectors: each term's number of effects, whether it is a field, and the
#'   size of its cliques.
#' @noRd
factor_cost <- function(counts, fields, width) {
  # Each effect of the largest term comes to meet all of the others'. Beside a field, that fill is
  # kept to what it may cost. Elsewhere only a fill-reducing order can tell.
  others <- sum(counts) - max(counts)
  joined <- min(max(counts) * others^2, exact_budgets$with_field[2L] * sum(counts))
  sum(counts * 8 * width^2) + if (any(fields)) joined else 0
}

#' `sampled_terms()` before a search
#'
#' Knots follow the parameters, which are not known yet, so the terms are taken as for weak data.
#'
#' @inheritParams fit_cost
#' @noRd
rough_terms <- function(problem) {
  part <- subset_problem(problem, spread_positions(nrow(problem$x), 5000L))
  sampled_terms(problem, sparse_terms(part, numeric(nrow(part$x)) + 1e-100))
}
