# The stages of a search. Exploration refines many starts roughly, on a cheap stand-in if the
# problem is large. Its best optima are then refined on the problem itself.
#
# A run is a result of `maximize()`, with its `start`, the `counts` of its evaluations and the
# number of `rows` that it saw.

#' Search, and build the model at the optimum
#'
#' @param problem List from `exact_problem()` or `latent_problem()`.
#' @param space List from `search_space()`.
#' @param settings List from `search_settings()`.
#' @param finish Function of the session, its last fit and the problem at the optimum.
#' @return The model that `finish` gives, with its `optimization`.
#' @noRd
run_search <- function(problem, space, settings, finish) {
  on.exit(settings$progress$close())
  stand_in <- if (!identical(settings$n_starts, 1L)) stand_in_problem(problem, space)
  runs <- if (!is.null(stand_in)) {
    with_objective(stand_in, space, settings, place(space, 0.5), function(objective) {
      explore(objective, space, settings)
    })
  }
  explored <- is.finite(max(run_values(runs), -Inf))
  first <- if (explored) best_run(runs)$par else space$given
  with_objective(problem, space, settings, first, function(objective) {
    runs <- if (explored) {
      refine_finalists(objective, space, settings, runs)
    } else {
      refine_best(objective, space, settings, explore(objective, space, settings))
    }
    best <- best_run(runs, nrow(problem$x))
    if (is.null(best) || !is.finite(objective$value(best$par))) refuse_all_starts(objective)
    model <- finish(objective$session, objective$state$fit, problem_at(problem, space, best$par))
    model$optimization <- search_record(model, problem, space, settings, runs)
    model
  })
}

#' @param objective List from `search_objective()`.
#' @noRd
refuse_all_starts <- function(objective) {
  error <- objective$state$error
  stop_gp("numerical", paste(
    "No start of the search could be fitted.", if (!is.null(error)) conditionMessage(error)
  ))
}

#' @param runs List of runs.
#' @noRd
run_values <- function(runs) {
  vapply(runs, `[[`, 0, "value")
}

#' The position of the best run: the highest, or a converged one that is as high
#'
#' @inheritParams run_values
#' @param rows Whole number: only runs that saw this many rows compete.
#' @noRd
best_position <- function(runs, rows = runs[[1L]]$rows) {
  merit <- vapply(runs, function(run) {
    if (run$rows == rows) run$value + 1e-3 * run$converged + 2e-3 * isTRUE(run$final) else -Inf
  }, 0)
  if (any(is.finite(merit))) which.max(merit)
}

#' @inheritParams best_position
#' @noRd
best_run <- function(runs, rows = runs[[1L]]$rows) {
  position <- best_position(runs, rows)
  if (!is.null(position)) runs[[position]]
}

#' Climb from one point
#'
#' @inheritParams run_search
#' @inheritParams refuse_all_starts
#' @param start Numeric vector.
#' @param tolerance Number, as in `maximize()`.
#' @param ... Its `information` and `abandon`.
#' @return A run.
#' @noRd
refine <- function(objective, space, settings, start, tolerance, ...) {
  before <- settings$progress$counts()
  run <- tryCatch(
    maximize(objective, start, space$lower, space$upper, tolerance, settings$max_iterations, ...),
    gaussianprocesses_numerical_error = function(error) {
      objective$state$error <- error
      list(par = start, value = -Inf, converged = FALSE, iterations = 0L, message = "no gradient")
    }
  )
  c(run, list(
    start = start, counts = settings$progress$counts() - before,
    rows = nrow(objective$session$problem$x)
  ))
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

#' @inheritParams run_values
#' @noRd
run_optima <- function(runs) {
  vapply(runs, `[[`, 0L, "optimum")
}

#' Whether a point lies on the peak of a run, and no higher
#'
#' @param point List of `par` and `value`.
#' @param run A run that converged.
#' @noRd
same_optimum <- function(point, run) {
  shortfall <- run$value - point$value
  offset <- point$par - run$par
  # A parameter that has lost its effect may stop anywhere.
  offset[is_flat(run) & abs(shortfall) < 0.01] <- 0
  shortfall > -0.01 && shortfall < 0.3 && max(abs(offset), 0) < 1 &&
    sum(offset * (run$information %*% offset)) < 0.6
}

#' Which parameters have no effect on the likelihood where a run ended
#'
#' @param run A run with a finite value.
#' @noRd
is_flat <- function(run) {
  diag(run$information) + abs(run$gradient) < 0.05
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

#' Find the optima: refine the given point, the best starts from the data, and jumps from the best
#'
#' @inheritParams refine
#' @return A list of runs, the given point's first.
#' @noRd
explore <- function(objective, space, settings) {
  settings$progress$stage(paste("Trying starts on", nrow(objective$session$problem$x), "rows"))
  runs <- add_run(objective, space, settings, list(), space$given)
  wanted <- settings$n_starts
  if (!identical(wanted, 1L) && any(space$block != "gamma")) {
    starts <- data_starts(space, settings$start_spread, max(wanted, 1L))
    for (start in screen_starts(objective, space, starts)) {
      if (if (is.null(wanted)) seen_enough(runs, space) else length(runs) >= wanted) break
      runs <- add_run(objective, space, settings, runs, start)
    }
    if (is.null(wanted)) runs <- add_jumps(objective, space, settings, runs)
  }
  runs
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
  length(values) >= min(min(size, 6L) + 3L * optima - 2L, 4L * size + 2L, 24L)
}

#' Jump from the best optimum for as long as that leads to a better one
#'
#' @inheritParams add_run
#' @noRd
add_jumps <- function(objective, space, settings, runs) {
  reached <- -Inf
  for (round in 1:5) {
    best <- best_run(runs)
    if (is.null(best) || best$value < reached + 0.05) break
    reached <- best$value
    size <- sum(space$block == "kernel")
    if (size <= 2L && !any(is_flat(best))) break
    starts <- screen_starts(objective, space, neighbouring_starts(space, best$par))
    for (start in utils::head(starts, min(size, TUNE$near))) {
      runs <- add_run(objective, space, settings, runs, start)
    }
  }
  runs
}

#' Bring parameters that have lost their effect back to where they have one
#'
#' Their gradient is zero whether or not they belong where they are.
#'
#' @inheritParams run_search
#' @inheritParams is_flat
#' @noRd
revive <- function(space, run) {
  flat <- is_flat(run) & space$positive
  replace(run$par, flat, clamp(run$par, space$from, space$to)[flat])
}

#' Refine to the full tolerance, from a given point and perhaps a given curvature
#'
#' A parameter whose effect is fading would creep towards its bound for ever, so the bound is tried.
#'
#' @inheritParams refine
#' @param information Matrix or `NULL`.
#' @noRd
refine_fully <- function(objective, space, settings, start, information = NULL) {
  tolerance <- settings$tolerance
  run <- refine(objective, space, settings, start, tolerance, information = information)
  run$final <- TRUE
  if (!run$converged) {
    return(run)
  }
  bound <- ifelse(run$gradient > 0, space$upper, space$lower)
  fading <- space$positive & is_flat(run) & run$par != bound &
    abs(run$gradient) > pmin(0.1 * (diag(run$information) - 1e-8), 1e-3) & abs(run$gradient) > 1e-14
  amplitude <- space$unit %in% amplitude_units
  vanished <- amplitude & is_flat(run) & run$par < space$from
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

#' Finish an exploration of the problem itself
#'
#' @inheritParams add_run
#' @noRd
refine_best <- function(objective, space, settings, runs) {
  position <- best_position(runs)
  if (is.null(position)) {
    return(runs)
  }
  best <- runs[[position]]
  if (best$message == "iteration limit reached") {
    return(runs)
  }
  start <- best$par
  if (!identical(revive(space, best), start)) {
    second <- refine(objective, space, settings, revive(space, best), 2e-3)
    if (second$value > best$value) start <- second$par
  }
  result <- refine_fully(objective, space, settings, start)
  if (is.finite(result$value)) update_runs(runs, position, result) else runs
}

#' Carry the best optima of a stand-in over to a dearer problem
#'
#' Those that the stand-in could not tell apart are compared by value, and refined if they are still
#' close. The result can be passed on to a still dearer problem.
#'
#' @inheritParams add_run
#' @noRd
refine_finalists <- function(objective, space, settings, runs) {
  rows <- nrow(objective$session$problem$x)
  settings$progress$stage(paste("Refining on", rows, "rows"))
  latest <- max(vapply(runs, `[[`, 0L, "rows"))
  values <- vapply(runs, function(run) if (run$rows == latest) run$value else -Inf, 0)
  ranked <- order(-values)
  ranked <- ranked[c(TRUE, -diff(values[ranked]) > 0.02) & values[ranked] > max(values) - 3]
  finalists <- rev(utils::head(ranked[!is.na(ranked)], 3L)) # the favourite's fit is then at hand
  starts <- lapply(runs[finalists], revive, space = space)
  values <- vapply(starts, objective$value, 0)
  if (!any(is.finite(values))) {
    return(refine_best(objective, space, settings, explore(objective, space, settings)))
  }
  for (j in order(-values)[seq_len(sum(values > max(values) - 3))]) {
    runs <- update_runs(runs, finalists[j], refine_fully(objective, space, settings, starts[[j]]))
  }
  runs
}
