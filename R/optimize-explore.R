# Exploration: many rough climbs, to learn which optima there are.

#' Find the optima, and refine the best of them to the full tolerance
#'
#' @inheritParams refine
#' @param budget Whole number of gradients after which no further start is begun. Jumps get as many.
#' @return A list of runs, the given point's first.
#' @noRd
explore <- function(objective, space, settings, budget) {
  runs <- add_run(objective, space, settings, list(), space$given)
  if (!identical(settings$n_starts, 1L)) {
    runs <- add_starts(objective, space, settings, runs, budget)
  }
  position <- best_position(runs)
  if (is.null(position) || runs[[position]]$ending == "limit") {
    return(runs)
  }
  best <- runs[[position]]
  # A lone start may have been where the likelihood is flat.
  if (length(runs) == 1L && !identical(revive(space, best), best$par)) {
    best <- best_run(list(best, refine(objective, space, settings, revive(space, best), 2e-3)))
  }
  result <- refine_fully(objective, space, settings, best$par)
  if (is.finite(result$value)) update_runs(runs, position, result) else runs
}

#' Refine the start from the moments, the best of those that cover the space, and then jumps
#'
#' @inheritParams add_run
#' @inheritParams explore
#' @noRd
add_starts <- function(objective, space, settings, runs, budget) {
  wanted <- settings$n_starts
  runs <- add_run(objective, space, settings, runs, space$guess)
  best <- best_run(runs)
  # In the optimiser study, that start misled a plain kernel only on fewer than 100 rows.
  trusted <- is.null(wanted) && space$measured$plain && effort(runs, space) <= 2.5
  if (trusted && identical(best$optimum, runs[[2L]]$optimum) && is_well_determined(best, space)) {
    return(runs)
  }
  starts <- data_starts(space, settings$start_spread, max(wanted, 1L), effort(runs, space))
  for (start in screen_starts(objective, space, starts)) {
    enough <- seen_enough(runs, space) || gradients_taken(runs[-1L]) > budget
    if (if (is.null(wanted)) enough else length(runs) >= wanted) break
    runs <- add_run(objective, space, settings, runs, start)
  }
  if (is.null(wanted)) add_jumps(objective, space, settings, runs, budget) else runs
}

#' Refine a start roughly, unless it is heading for an optimum that is already known
#'
#' @inheritParams refine
#' @param runs List of the runs so far.
#' @return `runs` and the new one, which has the position of the first to reach its `optimum`.
#' @noRd
add_run <- function(objective, space, settings, runs, start) {
  known <- Filter(function(run) run$converged, runs[unique(run_optima(runs))])
  joined <- function(point) Find(function(run) same_optimum(point, run), known)
  abandon <- function(point) !is.null(joined(point))
  run <- refine(objective, space, settings, start, 2e-3, abandon = abandon)
  twin <- if (is.finite(run$value)) joined(run)
  run$optimum <- length(runs) + 1L
  c(runs, list(if (is.null(twin)) run else inherit_result(run, twin)))
}

#' Whether further starts are unlikely to find a better optimum
#'
#' The more optima have turned up, the more starts are needed. The given point is not counted, since
#' it depends on the units.
#'
#' @inheritParams run_values
#' @inheritParams run_search
#' @noRd
seen_enough <- function(runs, space) {
  values <- sort(run_values(runs[-1L]), decreasing = TRUE)
  rivals <- values[values > values[1L] - 20]
  optima <- 1L + sum(-diff(rivals) > 0.02)
  size <- sum(space$block == "kernel")
  length(values) >= effort(runs, space) * min(min(size, 6L) + 3L * optima - 2L, 4L * size + 2L, 24L)
}

#' How much harder than usual to look: few rows are cheap to fit, and have the most optima
#'
#' Priors on all parameters level most of them.
#'
#' @inheritParams seen_enough
#' @noRd
effort <- function(runs, space) {
  if (all(lengths(space$priors) > 0L)) 1 else clamp(explored_rows / runs[[1L]]$rows, 1, 3)
}

#' Jump from the best optimum for as long as that leads to a better one
#'
#' @inheritParams add_run
#' @inheritParams explore
#' @noRd
add_jumps <- function(objective, space, settings, runs, budget) {
  reached <- -Inf
  budget <- budget + gradients_taken(runs)
  for (round in 1:5) {
    best <- best_run(runs)
    if (is.null(best) || best$value < reached + 0.05 || gradients_taken(runs) >= budget) break
    reached <- best$value
    size <- sum(space$block == "kernel")
    if (size <= 2L && !any(best$flat)) break
    starts <- screen_starts(objective, space, neighbouring_starts(space, best$par))
    for (start in utils::head(starts, round(effort(runs, space) * min(size, 5L)))) {
      if (gradients_taken(runs) < budget) runs <- add_run(objective, space, settings, runs, start)
    }
  }
  runs
}
