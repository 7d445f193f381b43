# One estimate of the work in a fit, by which back ends and the stages of a search are chosen. It
# counts operations, so it is the same on every machine. Its units are about nanoseconds on two
# cores with a tuned BLAS.

#' The cost of one fit with its gradient, on the back end that a problem asks for
#'
#' @param problem List from `new_problem()`.
#' @noRd
fit_cost <- function(problem) {
  if (is.null(problem$kernel)) {
    return(call_cost + row_cost(problem, 0L))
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
#' @noRd
row_cost <- function(problem, terms) {
  coefficients <- length(problem$design$columns) / nrow(problem$x)
  passes <- 10 + terms * (terms + 1) + (coefficients + 2) * (2 * terms + coefficients / 20)
  4 * nrow(problem$x) * passes * if (problem$method == "gaussian") 1 else 4
}

#' @inheritParams fit_cost
#' @noRd
dense_cost <- function(problem) {
  n <- as.double(nrow(problem$x))
  per_pair <- 6 * summand_count(problem$kernel) + if (problem$method == "gaussian") 4 else 12
  call_cost + max(problem$classes, 1L) * n^2 * (0.012 * n + per_pair)
}

#' @inheritParams fit_cost
#' @noRd
sparse_cost <- function(problem) {
  structure <- problem[["sparse"]]
  terms <- if (is.null(structure)) sampled_terms(problem) else structure$terms
  counts <- vapply(terms, function(term) max(nrow(term$locations), term[["count"]]), 0)
  fields <- is_field(terms)
  sizes <- problem$approximation
  width <- ifelse(fields, 1 + c(sizes[["neighbors"]], 20)[1L], vapply(terms, function(term) {
    max(1, term[["memory"]], nrow(term[["cliques"]]))
  }, 0))
  factor <- structure[["cost"]]
  if (is.null(factor)) factor <- factor_cost(counts, fields, width)
  rank <- if (any(fields)) max(0, sizes[["rank"]]) else 0
  call_cost + row_cost(problem, length(terms)) + factor + sum(counts * (100 + 20 * width^2)) +
    nrow(problem$x) * rank * (600 + rank)
}

#' The terms of a problem as some of its rows show them, each with its likely `count` of effects
#'
#' @inheritParams fit_cost
#' @noRd
sampled_terms <- function(problem) {
  n <- nrow(problem$x)
  rows <- spread_positions(n, 5000L)
  if (n > length(rows)) problem <- subset_problem(problem, rows)
  lapply(sparse_terms(problem), function(term) {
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
  own <- sum(counts * 10 * width^2)
  # Eliminating the largest term may join all the effects of the others.
  joined <- 0.04 * (sum(counts) - max(counts))^3
  own + if (any(fields)) min(joined, exact_budgets$with_field[2L] * sum(counts)) else joined
}
