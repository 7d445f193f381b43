# What a search asks about the sparse back end between its stages.

#' The sizes of a sparse stand-in, or `NULL` if none would be much cheaper than the problem
#'
#' @inheritParams run_search
#' @noRd
rough_sizes <- function(problem) {
  n <- nrow(problem$x)
  if (n < 800L || !is.null(problem$classes)) {
    return(NULL)
  }
  x <- problem$x[spread_positions(n, 5000L), , drop = FALSE]
  terms <- split_terms(problem$kernel, x)
  few <- has_few_dimensions(problem, terms)
  # Neighbours alone would mislead the search about a sum of terms, or a very smooth one.
  blocks <- local_blocks(problem$kernel, x, terms, 64L)
  rank <- if (few && length(blocks) == 1L && blocks[[1L]]$share_left > 1e-3) 0L else 64L
  if (!is.null(problem$approximation)) {
    sparse_approximation(min(8L, problem$approximation$neighbors), rank)
  } else if (few && blocks_rank(c(terms$exact, terms$smooth)) <= n / 8) {
    # The nearer this optimum is to the dense one, the fewer factorizations are left.
    sparse_approximation(if (rank == 0L) 20L else 10L, rank)
  }
}

#' Whether a sparse structure, chosen where a climb began, no longer suits where it ended
#'
#' Neighbours are out of date once distances have changed unevenly, and automatic sizes once any
#' scale has changed much. A climb that gained little has only moved among models that are alike.
#'
#' @inheritParams refine
#' @param from Numeric vector: the point for which the structure was chosen.
#' @param to The run that ended highest.
#' @noRd
structure_is_outdated <- function(objective, space, from, to) {
  settled <- objective$session$problem
  structure <- settled[["sparse"]]
  if (is.null(structure) || to$value - objective$state$first_value < 2 + nrow(settled$x) / 500) {
    return(FALSE)
  }
  automatic <- !is.null(settled$approximation[["at_limit"]])
  if (automatic && any(abs(to$par - from)[space$positive] > 1)) {
    return(TRUE)
  }
  pairs <- structure$cliques[c(1L, nrow(structure$cliques)), , drop = FALSE]
  pairs <- pairs[, spread_positions(ncol(pairs), 500L), drop = FALSE]
  x <- settled$x[match(pairs[, pairs[1L, ] >= 0L], structure$location), , drop = FALSE]
  distances <- function(par) {
    points <- .Call(ffi_embed, problem_at(settled, space, par)$kernel, structure$metric, x)
    rowSums((points[c(TRUE, FALSE), , drop = FALSE] - points[c(FALSE, TRUE), , drop = FALSE])^2)
  }
  stretch <- if (nrow(x) > 0L) log(distances(to$par) / distances(from)) / 2
  nrow(x) > 0L && isTRUE(stats::mad(stretch, na.rm = TRUE) > 0.15)
}

#' The same problem on some of the levels of its largest grouping
#'
#' A sparse model gives each compact group a dense column, and a few levels show their variance.
#'
#' @inheritParams subset_problem
#' @param most Whole number of levels to keep.
#' @noRd
with_few_groups <- function(problem, most) {
  sample <- problem$x[spread_positions(nrow(problem$x), 5000L), , drop = FALSE]
  terms <- split_terms(problem$kernel, sample)
  levels <- vapply(terms$exact, function(block) nrow(block$pivots), 1L)
  if (!any(levels > 1.5 * most)) {
    return(problem)
  }
  groups <- distinct_rows(problem$x, terms$reads[, terms$exact[[which.max(levels)]]$term])
  subset_problem(problem, which(groups$kind %in% spread_positions(length(groups$first), most)))
}
