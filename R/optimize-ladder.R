# The ladder of stand-ins that brings a large search close to its optimum before the first dear fit:
# a few hundred rows, then rough models of more and more rows.

# Up to this many rows, a dense problem is cheap enough to be explored as it is.
stand_in_limit <- 500L

#' Explore and refine on stand-ins
#'
#' @inheritParams run_search
#' @return The last `stage_result()`, or an empty list.
#' @noRd
climb_stand_ins <- function(problem, space, settings) {
  n <- nrow(problem$x)
  sparse <- !is.null(problem$approximation)
  if ((n <= stand_in_limit && !sparse) || !any(space$block == "kernel")) {
    return(list())
  }
  # A stand-in's optima are not the problem's, so they do not repay a long search.
  settings$max_iterations <- min(settings$max_iterations, 50L)
  settings$tolerance <- 3 * max(settings$tolerance, 1e-3)
  runs <- explore_stand_in(stand_in(problem, space, 250L), space, settings, list())
  sizes <- rough_sizes(problem_at(problem, space, next_start(space, runs)))
  if (!is.null(sizes) && !is_clear_cut(runs, space)) {
    explored <- stand_in(problem, space, 2000L, sizes)
    runs <- explore_stand_in(explored, space, settings, runs)
  }
  found <- list(runs = runs)
  refine_runs <- function(objective) refine_finalists(objective, space, settings, found$runs)
  # Where there is no rough model, half of the rows cost an eighth as much as all of them.
  steps <- if (is.null(sizes)) n[n >= 1000L] %/% 2L else c(n[n > 6e4] %/% 16L, n)
  for (rows in if (!is.null(best_run(runs))) steps) {
    rough <- stand_in(problem, space, rows, sizes)
    found <- on_stand_in(rough, space, settings, found$runs, refine_runs)
  }
  if (isTRUE(found$outdated)) {
    sizes$neighbors <- min(2L * sizes$neighbors, problem$approximation$neighbors)
    finer <- stand_in(problem, space, n, sizes)
    found <- on_stand_in(finer, space, settings, found$runs, refine_runs)
  }
  found
}

#' A problem with the same parameters, on fewer rows or a rougher back end
#'
#' @inheritParams run_search
#' @param rows Whole number of rows to keep.
#' @param sizes Sparse approximation, or `NULL` for the dense back end.
#' @noRd
stand_in <- function(problem, space, rows, sizes = NULL) {
  if (rows < nrow(problem$x)) {
    read <- unique(unlist(space$table$columns))
    problem <- subset_problem(problem, representative_rows(problem$x[, read, drop = FALSE], rows))
  }
  problem["approximation"] <- list(sizes)
  if (problem$method != "gaussian") problem$tolerance <- max(problem$tolerance, 1e-9)
  problem
}

#' Whether a few hundred rows have shown a simple kernel's one optimum beyond doubt
#'
#' A weak or fine signal, or the share of each of several terms, shows only in more rows.
#'
#' @inheritParams run_values
#' @inheritParams run_search
#' @noRd
is_clear_cut <- function(runs, space) {
  best <- best_run(runs)
  kernel <- space$block == "kernel"
  !is.null(best) && best$converged && sum(kernel) <= 2L && all(diag(best$information)[kernel] > 2)
}

#' Where the next stage starts
#'
#' @inheritParams is_clear_cut
#' @noRd
next_start <- function(space, runs) {
  best <- best_run(runs)
  if (is.null(best)) place(space, 0.5) else revive(space, best)
}

#' Run one stage on a stand-in. One that cannot be fitted is passed over.
#'
#' @inheritParams run_search
#' @param runs List of the runs so far.
#' @param action Function of the objective that gives the new list of runs.
#' @noRd
on_stand_in <- function(problem, space, settings, runs, action) {
  problem$stage <- latest_stage(runs) + 1L
  first <- next_start(space, runs)
  found <- tryCatch(
    with_objective(problem, space, settings, first, function(objective) {
      stage_result(objective, space, first, action(objective))
    }),
    gaussianprocesses_numerical_error = function(error) NULL
  )
  if (is.null(best_run(found$runs))) list(runs = runs) else found
}

#' What one stage hands to the next
#'
#' @inheritParams climb_problem
#' @return A list of the `runs`, the `latent` values of the last fit, and whether a sparse structure
#'   is `outdated`.
#' @noRd
stage_result <- function(objective, space, first, runs) {
  best <- best_run(runs)
  outdated <- !is.null(best) && structure_is_outdated(objective, space, first, best)
  list(runs = runs, latent = objective$state$fit$latent, outdated = outdated)
}

#' Explore a stand-in, starting from the best that smaller ones found
#'
#' @inheritParams on_stand_in
#' @noRd
explore_stand_in <- function(problem, space, settings, runs) {
  if (length(runs) > 0L) space$given <- next_start(space, runs)
  on_stand_in(problem, space, settings, runs, function(objective) {
    c(runs, lapply(explore(objective, space, settings, budget = 300L), function(run) {
      run$optimum <- run$optimum + length(runs)
      run
    }))
  })$runs
}
