# The stages of a search. A small problem is explored as it is. A larger one is climbed from a start
# that its moments give, by way of cheaper surrogates where those save time. If its kernel may have
# many optima, they are first looked for on a few hundred rows.

# So many rows are cheap enough to try hundreds of points on, and fewer often have several optima.
explored_rows <- 250L

# The last stage is repeated while its optimum needs another sparse structure, or leaves a signal.
# Each can about double a range, and a start may be a hundred times too short.
most_final_stages <- 8L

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
  found <- list(runs = list(), offers = list(space$given), explore = 0L)
  if (!identical(settings$n_starts, 1L)) {
    space$measured <- measure_terms(problem, space)
    space$guess <- moment_start(problem, space)
    found <- climb_surrogates(problem, space, settings)
  }
  for (attempt in seq_len(most_final_stages)) {
    settings$repeats <- attempt < most_final_stages
    latent <- found$fit$latent
    if (length(latent) == length(problem$design$offset)) problem$start <- latent
    found <- run_stage(problem, space, settings, found, function(objective, found) {
      best <- best_run(found$runs)
      if (attempt == 1L && !found$explored) {
        found$offers <- leftover_starts(problem, space, found$fit$latent, best)
      }
      if (!settings$repeats || !found$outdated && length(found$offers) == 0L) {
        optimum <- problem_at(problem, space, best$par)
        found$model <- finish(objective$session, found$fit, optimum)
        found$model$optimization <- search_record(found$model, problem, space, settings, found$runs)
      }
      found
    })
    if (!is.null(found$model)) break
  }
  found$model
}

#' Bring a search as near to its optimum as cheaper problems can
#'
#' @inheritParams run_search
#' @return What `run_stage()` takes as `found`.
#' @noRd
climb_surrogates <- function(problem, space, settings) {
  n <- nrow(problem$x)
  explores <- needs_exploring(problem, space, settings)
  # Values that are all 1 are the constructors' defaults, which say nothing.
  typed <- any(space$value[space$block == "kernel"] != 1)
  found <- list(runs = list(), offers = c(if (typed) list(space$given), list(space$guess)))
  if (explores && n <= 2L * explored_rows && is.null(problem$approximation)) {
    return(list(runs = list(), explore = 1500L))
  }
  # A surrogate's optima are not the problem's, so they do not repay a long search.
  settings$max_iterations <- min(settings$max_iterations, 50L)
  settings$tolerance <- 3 * max(settings$tolerance, 1e-3)
  if (explores) found <- explore_surrogates(problem, space, settings, found)
  for (cheaper in cheaper_problems(problem, space, settled_point(space, found, n))) {
    found <- try_stage(cheaper, space, settings, found)
  }
  found
}

#' Explore a few hundred rows; and unless they settle a simple kernel, a rough model of 2,000
#'
#' @inheritParams try_stage
#' @noRd
explore_surrogates <- function(problem, space, settings, found) {
  afresh <- list(runs = list(), explore = 300L)
  few <- surrogate(problem, space, explored_rows, NULL)
  found <- try_stage(few, space, settings, afresh, found)
  best <- best_run(found$runs)
  # A weak or fine signal, or the share of each of several inputs, shows only in more rows.
  settled <- sum(space$block == "kernel") <= 2L && is_well_determined(best, space)
  sizes <- if (!settled) rough_sizes(problem_at(problem, space, space$guess))
  if (!is.null(sizes)) {
    found <- try_stage(surrogate(problem, space, 2000L, sizes), space, settings, afresh, found)
  }
  informed <- length(space$measured$terms) > 0L || any(lengths(space$choices) > 0L)
  if (is.null(settings$n_starts) && informed) found$offers <- list(space$guess)
  found
}

#' Run a stage on a surrogate, or pass over one that cannot be fitted
#'
#' @inheritParams run_stage
#' @param otherwise What to give in that case.
#' @noRd
try_stage <- function(problem, space, settings, found, otherwise = found) {
  force(otherwise)
  tryCatch(
    run_stage(problem, space, settings, found),
    gaussianprocesses_numerical_error = function(error) otherwise
  )
}

#' Whether to try many starts on a dense model of a few hundred rows
#'
#' @inheritParams run_search
#' @noRd
needs_exploring <- function(problem, space, settings) {
  # The dense kernel of a graph is the inverse of all of it, however few the rows.
  affordable <- is.null(problem$approximation) || !any(space$table$type %in% c("graph", "leroux"))
  affordable &&
    (has_few_rows(problem, space) || !space$measured$plain || !is.null(settings$n_starts))
}

#' Whether a problem has ranges, and so few rows that they often have several optima
#'
#' @inheritParams run_search
#' @noRd
has_few_rows <- function(problem, space) {
  nrow(problem$x) <= explored_rows && any(space$unit == "length")
}

#' The surrogates that cost enough less than a problem to be worth a climb, cheapest first
#'
#' @inheritParams run_search
#' @param par Numeric vector: a guess at the optimum.
#' @noRd
cheaper_problems <- function(problem, space, par) {
  cost <- function(problem) fit_cost(problem_at(problem, space, par))
  current <- if (has_cheaper_version(problem, space)) cost(problem) else 0
  if (current < settling_cost) {
    return(list())
  }
  n <- nrow(problem$x)
  sizes <- rough_sizes(problem_at(problem, space, par))
  dense <- is.null(problem$approximation)
  whole <- FALSE
  # Half of the rows cost an eighth as much if they are dense.
  share <- if (dense) 2L else 16L
  if (!is.null(sizes)) {
    rough <- surrogate(problem, space, n, sizes)
    # Fewer neighbours save little where several terms fill the factor, so fewer rows are better. If
    # those would be too few, a rough model still finds the ranges for which sizes are then chosen.
    whole <- cost(rough) <= current / 2 || !dense && n <= 4L^2 * explored_rows
    if (whole || !dense) {
      problem <- rough
      share <- if (whole) 16L else 4L
    }
  }
  part <- if (n > share^2 * explored_rows && cost(problem) > share * settling_cost) {
    list(surrogate(problem, space, n %/% share, problem$approximation))
  }
  c(part, if (whole) list(problem))
}

#' Whether fewer neighbours or rows might make a problem cheaper
#'
#' Groups, graphs and smooths of one input have no neighbours, and their moments are a close start.
#'
#' @inheritParams run_search
#' @noRd
has_cheaper_version <- function(problem, space) {
  if (is.null(problem$approximation)) {
    return(any(space$block == "kernel"))
  }
  inputs <- ranged_inputs(space)
  any(inputs > 1L) || length(inputs) > 0L && nrow(problem$x) > 16L^2 * explored_rows
}

#' The number of inputs of each term that has a range or a period
#'
#' @inheritParams run_search
#' @noRd
ranged_inputs <- function(space) {
  ranged <- space$unit %in% c("length", "period")
  by_term <- split(space$columns[ranged], space$term[ranged])
  vapply(by_term, function(columns) length(unique(unlist(columns))), 0L)
}

#' A problem with the same parameters, on fewer rows or a rougher back end
#'
#' @inheritParams run_search
#' @param rows Whole number of rows to keep.
#' @param sizes Sparse approximation, or `NULL` for the dense back end.
#' @noRd
surrogate <- function(problem, space, rows, sizes) {
  if (rows < nrow(problem$x)) {
    read <- unique(unlist(space$table$columns))
    # Sorting a million rows would take longer than the fits that they save. And along one input,
    # so many rows have close neighbours anyway.
    many <- rows > 16L * explored_rows && all(ranged_inputs(space) == 1L)
    pool <- spread_positions(nrow(problem$x), if (many) rows else max(2 * rows, 1e5))
    chosen <- representative_rows(problem$x[pool, read, drop = FALSE], rows)
    problem <- subset_problem(problem, pool[chosen])
  }
  problem["approximation"] <- list(sizes)
  if (problem$method != "gaussian") problem$tolerance <- max(problem$tolerance, 1e-9)
  problem
}

#' The point for which a stage's back end is readied
#'
#' It is the favourite, but with a new start's length scales where those are shorter: a structure
#' that holds a rough function also holds a smooth one.
#'
#' @inheritParams run_stage
#' @param rows Whole number: the stage's.
#' @noRd
settled_point <- function(space, found, rows) {
  offer <- if (length(found$offers) > 0L) found$offers[[length(found$offers)]] else space$guess
  best <- best_run(found$runs)
  if (is.null(best)) {
    return(offer)
  }
  leaves <- space$leaf[space$unit == "length"]
  shared <- space$unit == "length" & !space$leaf %in% leaves[duplicated(leaves)]
  rougher <- if (length(found$offers) > 0L) space$term %in% space$term[shared & offer < best$par]
  replace(revive(space, best, rows), rougher, offer[rougher])
}

#' Explore a problem, or carry the search on in it
#'
#' @inheritParams run_search
#' @param found List: the `runs` so far; and either a budget to `explore` with, or any new starts
#'   (`offers`), of which the highest is climbed.
#' @param then Function of the objective, evaluated at the best run, and of the stage's result.
#' @return What `then` makes of a list: the `runs`, the `fit` at the best, and whether the
#'   problem was `explored` and its sparse structure is `outdated`.
#' @noRd
run_stage <- function(problem, space, settings, found, then = function(objective, found) found) {
  problem$stage <- latest_stage(found$runs) + 1L
  first <- settled_point(space, found, nrow(problem$x))
  explored <- !is.null(found[["explore"]])
  settings$progress$stage(
    paste(if (explored) "Trying starts on" else "Refining on", nrow(problem$x), "rows")
  )
  with_objective(problem, space, settings, first, function(objective) {
    runs <- if (explored) {
      explore(objective, space, settings, found$explore)
    } else {
      refine_finalists(objective, space, settings, found, first)
    }
    best <- best_run(runs)
    if (latest_stage(runs) < problem$stage || is.null(best) || objective$value(best$par) == -Inf) {
      refuse_all_starts(objective)
    }
    then(objective, list(
      runs = runs, fit = objective$last_fit(), explored = explored,
      outdated = structure_is_outdated(objective, space, first, best)
    ))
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

#' Climb from the highest new start, and from the last stage's best optima if they are still close
#'
#' @inheritParams add_run
#' @inheritParams run_stage
#' @param first Numeric vector: the point for which the back end was readied.
#' @noRd
refine_finalists <- function(objective, space, settings, found, first) {
  runs <- found$runs
  # Optima within 3 in log likelihood are ones that a surrogate cannot tell apart.
  merits <- run_merits(runs)
  ranked <- order(-merits)
  ranked <- ranked[c(TRUE, -diff(merits[ranked]) > 0.02) & merits[ranked] > max(merits, -Inf) - 3]
  finalists <- rev(utils::head(ranked[!is.na(ranked)], 3L)) # the favourite's fit is then at hand
  rows <- nrow(objective$session$problem$x)
  starts <- lapply(runs[finalists], revive, space = space, rows = rows)
  values <- vapply(c(starts, found$offers), objective$value, 0)
  # The error has a sparse structure enriched, which is cheaper than looking for another start.
  sparse <- !is.null(objective$session$problem[["sparse"]])
  if (sparse && objective$value(first) == -Inf) refuse_all_starts(objective)
  highest <- max(values)
  abandon <- until_outdated(objective, space, settings, first)
  if (length(found$offers) > 0L) {
    offer <- found$offers[[which.max(utils::tail(values, length(found$offers)))]]
    run <- refine_fully(objective, space, settings, offer, abandon)
    runs <- c(runs, list(c(run, optimum = length(runs) + 1L)))
    highest <- max(highest, run$value - run$laplace_error)
  }
  for (j in intersect(order(-values), which(values[seq_along(starts)] > highest - 3))) {
    # Another back end on the same rows has about the same curvature.
    information <- if (runs[[finalists[j]]]$rows == rows) runs[[finalists[j]]]$information
    result <- refine_fully(objective, space, settings, starts[[j]], abandon, information)
    runs <- update_runs(runs, finalists[j], result)
  }
  runs
}
