# What a search asks about the sparse back end between its stages.

#' The sizes of a sparse surrogate, or `NULL` if none would be much cheaper than the problem
#'
#' @inheritParams run_search
#' @noRd
rough_sizes <- function(problem) {
  n <- nrow(problem$x)
  # The sparse back end has no classes or slopes, and inducing points are cheaper than it is.
  unsuited <- list(problem$data[["derivative"]], problem[["inducing"]])
  if (n < 800L || problem$functions > 1L || any(lengths(unsuited) > 0L)) {
    return(NULL)
  }
  terms <- sparse_terms(subset_problem(problem, spread_positions(n, 5000L)))
  few <- has_few_dimensions(terms)
  # Neighbours alone would mislead the search about a very smooth field.
  left <- unlist(lapply(choose_pivots(terms, 64L), `[[`, "share_left"))
  rank <- if (few && all(left > 1e-3)) 0L else 64L
  sizes <- if (!is.null(problem$approximation)) {
    if (any(is_field(terms))) sparse_approximation(min(8L, problem$approximation$neighbors), rank)
  } else if (few) {
    # The nearer this optimum is to the dense one, the fewer factorizations are left.
    sparse_approximation(if (rank == 0L) 20L else 10L, rank)
  }
  if (!is.null(sizes)) sizes$threshold <- fill_thresholds[1L]
  sizes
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
  if (is.null(structure)) {
    return(FALSE)
  }
  now <- problem_at(settled, space, to$par)
  moved <- (to$par - from)[space$positive]
  longer <- moved[space$unit[space$positive] == "length"]
  if (has_wrong_resolution(settled, now, longer) || lacks_entries(settled, to, moved, longer)) {
    return(TRUE)
  }
  if (to$value - objective$state$first_value < 2 + nrow(settled$x) / 500) {
    return(FALSE)
  }
  fields <- Filter(function(term) !term$sorted && !is.null(term$cliques), structure$terms)
  automatic <- !is.null(settled$approximation[["at_limit"]]) && length(fields) > 0L
  automatic && any(abs(moved) > 1) || any(vapply(fields, neighbours_have_changed, NA, settled, now))
}

#' Whether knots are now too few; or far too many, since a start at a much shorter range has lost
#'
#' @param settled,now Problems with the same structure, where a climb began and where it ended.
#' @param longer Numeric vector: how much the logarithm of each range has grown.
#' @noRd
has_wrong_resolution <- function(settled, now, longer) {
  knot_error(now) > 3 * knot_error(settled) + knot_tolerances$one ||
    any(longer > 2) && sparse_cost(settled) > 4 * sparse_cost(now[names(now) != "sparse"])
}

#' Whether a range now reaches past the entries that a factor kept
#'
#' It then nears a breakdown, which stops a climb short of its top, however little that has gained.
#'
#' @inheritParams has_wrong_resolution
#' @inheritParams structure_is_outdated
#' @param moved Numeric vector: the change in the logarithm of each positive parameter.
#' @noRd
lacks_entries <- function(settled, to, moved, longer) {
  has_fill(settled) && (!to$converged || any(abs(moved) > 1, longer > log(1.5))) ||
    !settled$sparse$exact && identical(to[["ending"]], "stuck") && any(moved != 0)
}

#' The `abandon` of a climb, if its stage `repeats` once its structure is outdated
#'
#' Within a unit of the top, the next structure is as well chosen as at the top itself. Further
#' steps would only find this one's own maximum.
#'
#' @inheritParams structure_is_outdated
#' @inheritParams run_search
#' @noRd
until_outdated <- function(objective, space, settings, from) {
  applies <- isTRUE(settings[["repeats"]]) && isFALSE(objective$session$problem[["sparse"]]$exact)
  function(point) {
    applies && point$gain < 1 &&
      structure_is_outdated(objective, space, from, c(point, converged = TRUE))
  }
}

#' Whether distances within a field's cliques have changed unevenly
#'
#' @param term A field of a sparse structure.
#' @param before,after Problems with different parameters.
#' @noRd
neighbours_have_changed <- function(term, before, after) {
  pairs <- term$cliques[c(1L, nrow(term$cliques)), , drop = FALSE]
  pairs <- pairs[, spread_positions(ncol(pairs), 500L), drop = FALSE]
  x <- term$locations[pairs[, pairs[1L, ] >= 0L] + 1L, , drop = FALSE]
  distances <- function(problem) {
    core <- kernel_summands(problem$kernel, ncol(problem$x))[[term$summand]]$core
    points <- .Call(ffi_embed, core, x)
    rowSums((points[c(TRUE, FALSE), , drop = FALSE] - points[c(FALSE, TRUE), , drop = FALSE])^2)
  }
  length(x) > 0L &&
    isTRUE(stats::mad(log(distances(after) / distances(before)) / 2, na.rm = TRUE) > 0.15)
}
