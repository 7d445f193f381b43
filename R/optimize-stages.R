# The stages of a search. Exploration refines many starts roughly, on a cheap stand-in if the
# problem is large. Its best optima are then refined on the problem itself.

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
  alone <- identical(settings$n_starts, 1L)
  found <- if (!alone) climb_stand_ins(problem, space, settings)
  # A sparse model starts again, twice at most, if its structure no longer suits the optimum.
  for (repeats_left in 2:0) {
    if (length(found$latent) == length(problem$design$offset)) problem$start <- found$latent
    runs <- found$runs
    first <- if (alone && is.null(runs)) space$given else next_start(space, runs)
    problem$stage <- latest_stage(runs) + 1L
    found <- with_objective(problem, space, settings, first, function(objective) {
      runs <- climb_problem(objective, space, settings, runs, first)
      result <- stage_result(objective, space, first, runs)
      if (repeats_left > 0L && result$outdated) {
        return(result)
      }
      optimum <- problem_at(problem, space, best_run(runs)$par)
      model <- finish(objective$session, objective$state$fit, optimum)
      model$optimization <- search_record(model, problem, space, settings, runs)
      list(model = model)
    })
    if (!is.null(found$model)) {
      return(found$model)
    }
  }
}

#' The last stage, which leaves the objective evaluated at the best run
#'
#' @inheritParams add_run
#' @param first Numeric vector: the point for which the back end was readied.
#' @noRd
climb_problem <- function(objective, space, settings, runs, first) {
  # The error has a sparse structure enriched, which is cheaper than looking for another start.
  sparse <- !is.null(objective$session$problem[["sparse"]])
  if (sparse && !is.finite(objective$value(first))) refuse_all_starts(objective)
  if (!is.null(best_run(runs))) runs <- refine_finalists(objective, space, settings, runs)
  if (latest_stage(runs) < objective$session$problem$stage) {
    runs <- refine_best(objective, space, settings, explore(objective, space, settings))
  }
  best <- best_run(runs)
  if (is.null(best) || !is.finite(objective$value(best$par))) refuse_all_starts(objective)
  runs
}

#' @param objective List from `search_objective()`.
#' @noRd
refuse_all_starts <- function(objective) {
  error <- objective$state$error
  stop_gp("numerical", paste(
    "No start of the search could be fitted.", if (!is.null(error)) conditionMessage(error)
  ))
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
  vanished <- amplitude & is_flat(run) & (run$par < space$from | all(is_flat(run)))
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
    if (second$value - second$excess > best$value - best$excess) start <- second$par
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
  latest <- latest_stage(runs)
  values <- vapply(runs, function(run) if (run$stage == latest) run$value - run$excess else -Inf, 0)
  ranked <- order(-values)
  ranked <- ranked[c(TRUE, -diff(values[ranked]) > 0.02) & values[ranked] > max(values) - 3]
  finalists <- rev(utils::head(ranked[!is.na(ranked)], 3L)) # the favourite's fit is then at hand
  starts <- lapply(runs[finalists], revive, space = space)
  values <- vapply(starts, objective$value, 0)
  for (j in order(-values)[seq_len(sum(values > max(values) - 3))]) {
    earlier <- runs[[finalists[j]]]
    # Another back end on the same rows has about the same curvature.
    unmoved <- earlier$rows == rows && identical(earlier$par, starts[[j]])
    information <- if (unmoved) earlier$information
    result <- refine_fully(objective, space, settings, starts[[j]], information)
    runs <- update_runs(runs, finalists[j], result)
  }
  runs
}
