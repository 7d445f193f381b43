# Exploration: many rough climbs, to learn which optima there are.

#' Find the optima: refine the given point, the best starts from the data, and jumps from the best
#'
#' @inheritParams refine
#' @param budget Whole number of gradients after which no further start is begun. Jumps get as many.
#' @return A list of runs, the given point's first.
#' @noRd
explore <- function(objective, space, settings, budget = 1500L) {
  settings$progress$stage(paste("Trying starts on", nrow(objective$session$problem$x), "rows"))
  runs <- add_run(objective, space, settings, list(), space$given)
  wanted <- settings$n_starts
  if (!identical(wanted, 1L) && any(space$block != "gamma")) {
    starts <- data_starts(space, settings$start_spread, max(wanted, 1L))
    for (start in screen_starts(objective, space, starts)) {
      enough <- seen_enough(runs, space) || gradients_taken(runs[-1L]) > budget
      if (if (is.null(wanted)) enough else length(runs) >= wanted) break
      runs <- add_run(objective, space, settings, runs, start)
    }
    if (is.null(wanted)) {
      if (effort(runs) > 1.1 && all(c("kernel", "observation") %in% space$block)) {
        runs <- add_run(objective, space, settings, runs, interpolating_start(space))
      }
      runs <- add_jumps(objective, space, settings, runs, budget)
    }
  }
  runs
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
  length(values) >= effort(runs) * min(min(size, 6L) + 3L * optima - 2L, 4L * size + 2L, 24L)
}

#' How much harder than usual to look: few rows are cheap to fit, and have the most optima
#'
#' @inheritParams run_values
#' @noRd
effort <- function(runs) {
  clamp(250 / runs[[1L]]$rows, 1, 3)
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
    if (size <= 2L && !any(is_flat(best))) break
    starts <- screen_starts(objective, space, neighbouring_starts(space, best$par))
    for (start in utils::head(starts, round(effort(runs) * min(size, 5L)))) {
      if (gradients_taken(runs) < budget) runs <- add_run(objective, space, settings, runs, start)
    }
  }
  runs
}
