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
  if (knot_error(now) > 3 * knot_error(settled) + knot_tolerances$one) {
    return(TRUE)
  }
  moved <- (to$par - from)[space$positive]
  longer <- moved[space$unit[space$positive] == "length"]
  # A longer range reaches past the entries that were kept. The factor then nears a breakdown, and
  # that stops the climb short of its top, however little it has gained.
  if (has_fill(settled) && (!to$converged || any(abs(moved) > 1, longer > log(1.5))) ||
        !structure$exact && identical(to[["ending"]], "stuck") && any(moved != 0)) {
    return(TRUE)
  }
  # A start at a far shorter range may have lost, and left many more effects than are now needed.
  if (any(longer > 2) && sparse_cost(settled) > 4 * sparse_cost(now[names(now) != "sparse"])) {
    return(TRUE)
  }
  if (to$value - objective$state$first_value < 2 + nrow(settled$x) / 500) {
    return(FALSE)
  }
  fields <- Filter(function(term) !term$sorted && !is.null(term$cliques), structure$terms)
  automatic <- !is.null(settled$approximation[["at_limit"]]) && length(fields) > 0L
  automatic && any(abs(moved) > 1) || any(vapply(fields, neighbours_have_changed, NA, settled, now))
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
