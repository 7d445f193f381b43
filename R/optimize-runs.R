# A run is one climb: a result of `maximize()`, with its `start`, the `counts` of its evaluations,
# the fields of `screen_laplace_error()`, which parameters are `flat` at its end, the number of
# `rows` that it saw, its `stage` (only runs of one stage can be compared), and the position of
# the first run to reach its `optimum`.

#' Climb from one point
#'
#' @inheritParams run_search
#' @inheritParams refuse_all_starts
#' @param start Numeric vector.
#' @param tolerance Number, as in `maximize()`.
#' @param ... Its `abandon` and `information`.
#' @return A run.
#' @noRd
refine <- function(objective, space, settings, start, tolerance, ...) {
  before <- settings$progress$counts()
  run <- tryCatch(
    maximize(objective, start, space$lower, space$upper, tolerance, settings$max_iterations, ...),
    gaussianprocesses_numerical_error = function(error) {
      objective$state$error <- error
      failed_search(start, "no_gradient")
    }
  )
  if (is.finite(run$value)) run$flat <- diag(run$information) + abs(run$gradient) < 0.05
  finished <- is.finite(run$value) && run$ending != "abandoned"
  c(run, if (finished) screen_laplace_error(objective, space, run$par) else no_laplace_error, list(
    start = start, counts = settings$progress$counts() - before,
    rows = nrow(objective$session$problem$x), stage = max(0L, objective$session$problem$stage)
  ))
}

#' Refine to the full tolerance, from a given point and perhaps a given curvature
#'
#' A parameter whose effect is fading would creep towards its bound for ever, so the bound is tried.
#'
#' @inheritParams refine
#' @noRd
refine_fully <- function(objective, space, settings, start, ...) {
  run <- refine(objective, space, settings, start, settings$tolerance, ...)
  run$final <- TRUE
  if (!run$converged) {
    return(run)
  }
  bound <- ifelse(run$gradient > 0, space$upper, space$lower)
  fading <- space$positive & run$flat & run$par != bound &
    abs(run$gradient) > pmin(0.1 * (diag(run$information) - 1e-8), 1e-3) & abs(run$gradient) > 1e-14
  # A sparse structure cannot tell what a much shorter range would do.
  sparse <- !is.null(objective$session$problem[["sparse"]])
  fading <- fading & !(sparse & space$unit == "length" & run$gradient < 0)
  amplitude <- space$unit %in% amplitude_units
  vanished <- amplitude & run$flat & (run$par < space$from | all(run$flat))
  bound[vanished] <- space$lower[vanished]
  fading <- (vanished | fading & !space$term %in% space$term[vanished]) & run$par != bound
  for (moved in unique(list(fading, fading & vanished, fading & !vanished))) {
    par <- replace(run$par, moved, bound[moved])
    if (any(moved) && objective$value(par) >= run$value - 1e-7) {
      run[c("par", "value")] <- list(par, objective$value(par))
      break
    }
  }
  run
}

#' @param runs List of runs.
#' @noRd
run_values <- function(runs) {
  vapply(runs, `[[`, 0, "value")
}

#' @inheritParams run_values
#' @noRd
run_optima <- function(runs) {
  vapply(runs, `[[`, 0L, "optimum")
}

#' @inheritParams run_values
#' @noRd
gradients_taken <- function(runs) {
  sum(vapply(runs, function(run) run$counts[["gradient_evaluations"]], 0L))
}

#' @inheritParams run_values
#' @noRd
latest_stage <- function(runs) {
  max(0L, vapply(runs, `[[`, 0L, "stage"))
}

#' The position of the latest stage's best run: the highest, or a converged one that is as high
#'
#' @inheritParams run_values
#' @noRd
best_position <- function(runs) {
  merits <- run_merits(runs)
  if (any(is.finite(merits))) which.max(merits)
}

#' @inheritParams run_values
#' @noRd
run_merits <- function(runs) {
  stage <- latest_stage(runs)
  vapply(runs, function(run) {
    corrected <- if (run$stage == stage) run$value - run$laplace_error else -Inf
    corrected + 1e-3 * run$converged + 2e-3 * isTRUE(run$final)
  }, 0)
}

#' @inheritParams best_position
#' @noRd
best_run <- function(runs) {
  position <- best_position(runs)
  if (!is.null(position)) runs[[position]]
}

#' Whether a point lies on the peak of a run, and no higher
#'
#' @param point List of `par` and `value`.
#' @param run A run that converged.
#' @noRd
same_optimum <- function(point, run) {
  shortfall <- run$value - point$value
  shortfall > -0.01 && shortfall < 0.3 && {
    # A parameter that has lost its effect may stop anywhere.
    offset <- (point$par - run$par) * !(run$flat & shortfall < 0.01)
    max(abs(offset), 0) < 1 && sum(offset * (run$information %*% offset)) < 0.6
  }
}

#' Whether a run has fixed the logarithm of each of the kernel's parameters to within about 0.7
#'
#' @param run A run, or `NULL`.
#' @inheritParams run_search
#' @noRd
is_well_determined <- function(run, space) {
  isTRUE(run$converged) && all(diag(run$information)[space$block == "kernel"] > 2)
}

#' Bring parameters that have lost their effect back to where they have one
#'
#' Their gradient is zero whether or not they belong where they are.
#'
#' @inheritParams run_search
#' @param run A run with a finite value.
#' @param rows Whole number of rows in the next stage. If they are no more, nothing moves.
#' @noRd
revive <- function(space, run, rows = Inf) {
  flat <- run$flat & space$positive & rows > run$rows
  replace(run$par, flat, clamp(run$par, space$from, space$to)[flat])
}

#' Give a run the result of another, keeping its own history
#'
#' @param run,result Runs.
#' @noRd
inherit_result <- function(run, result) {
  own <- c("start", "counts", "iterations")
  result[own] <- run[own]
  result
}

#' Pass a refined result to every run that had reached the same rough optimum
#'
#' @inheritParams run_values
#' @param position Whole number: the run that was refined.
#' @param result The run that refined it.
#' @noRd
update_runs <- function(runs, position, result) {
  result$optimum <- runs[[position]]$optimum
  runs[[position]]$counts <- runs[[position]]$counts + result$counts
  runs[[position]]$iterations <- runs[[position]]$iterations + result$iterations
  members <- run_optima(runs) == result$optimum
  replace(runs, members, lapply(runs[members], inherit_result, result))
}
