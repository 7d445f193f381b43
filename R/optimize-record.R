# What a model says about the search that found it.

#' The `optimization` field of a model
#'
#' @param model The model at the optimum.
#' @inheritParams run_search
#' @param runs List of runs.
#' @noRd
search_record <- function(model, problem, space, settings, runs) {
  position <- best_position(runs)
  results <- Map(start_result, runs, seq_along(runs), MoreArgs = list(problem, space))
  best <- results[[position]]
  par <- runs[[position]]$par
  counts <- settings$progress$counts()
  starts <- do.call(rbind, lapply(runs, function(run) {
    values <- reported_values(problem, space, run$start)
    replace(values, space$positive, log(values[space$positive]))
  }))
  rownames(starts) <- paste0("start", seq_along(runs))
  by_path <- function(values) stats::setNames(values, space$path)
  c(
    list(
      method = "trust-region", gradient = settings$gradient,
      parameterization = if (all(space$positive)) "log" else "mixed",
      coordinates = by_path(c("identity", "log")[1L + space$positive]),
      lower = settings$lower, upper = settings$upper, n_starts = length(runs),
      start_spread = settings$start_spread,
      initial_parameters = reported_values(problem, space, space$given),
      optimized_parameters = best$parameters, best_start = position
    ),
    best[c("convergence", "converged", "message", "counts")], as.list(counts),
    list(
      model_fits = counts[["function_evaluations"]], objective = best$objective,
      optima = optima_table(runs, space),
      log_marginal_likelihood = model$log_marginal_likelihood, starts = starts,
      start_results = results, at_bound = bounds_reached(space, par),
      bounds = cbind(
        lower = by_path(to_natural(space, space$lower)), upper = to_natural(space, space$upper)
      ),
      fixed = space$table$path[!space$table$free],
      priors = by_path(space$priors)[lengths(space$priors) > 0L],
      log_prior = log_prior(space, par),
      excess = if (runs[[position]]$spurious) runs[[position]]$laplace_error else 0
    )
  )
}

#' The free parameters on their natural scale, with the user's coefficients in place of `gamma`
#'
#' @inheritParams problem_at
#' @noRd
reported_values <- function(problem, space, par) {
  values <- stats::setNames(to_natural(space, par), space$path)
  own <- space$block == "gamma"
  if (any(own)) {
    values[own] <- problem$design$values +
      transform_matrix(problem$design$transform) %*% values[own]
  }
  values
}

#' @param run A run.
#' @param position Whole number: its place among the starts.
#' @inheritParams run_search
#' @noRd
start_result <- function(run, position, problem, space) {
  # The codes are those of optim().
  code <- if (run$converged) 0L else if (run$ending == "limit") 1L else 52L
  c(
    list(
      start = position, convergence = code, converged = run$converged, message = run$message,
      objective = -run$value, counts = stats::setNames(run$counts, c("function", "gradient"))
    ),
    as.list(run$counts),
    list(
      model_fits = run$counts[["function_evaluations"]],
      parameters = reported_values(problem, space, run$par), n_observations = run$rows
    )
  )
}

#' The distinct optima on the whole data, best first
#'
#' @inheritParams search_record
#' @noRd
optima_table <- function(runs, space) {
  stage <- latest_stage(runs)
  usable <- which(vapply(runs, function(run) run$stage == stage && is.finite(run$value), NA))
  ranked <- union(best_position(runs), usable[order(-run_values(runs[usable]))])
  optima <- run_optima(runs)[ranked]
  members <- unname(split(ranked, factor(optima, unique(optima))))
  leaders <- runs[vapply(members, `[`, 0L, 1L)]
  values <- run_values(leaders)
  list2DF(list(
    optimum = seq_along(members), starts = vapply(members, function(m) toString(sort(m)), ""),
    n_starts = lengths(members), log_marginal_likelihood = run_likelihoods(leaders, space),
    gap = pmax(values[1L] - values, 0), converged = vapply(leaders, `[[`, NA, "converged")
  ))
}

#' The log marginal likelihood that each run reached, without the priors
#'
#' @inheritParams search_record
#' @noRd
run_likelihoods <- function(runs, space) {
  vapply(runs, function(run) run$value - if (run$value > -Inf) log_prior(space, run$par) else 0, 0)
}

#' The bounds on which a point lies, as strings such as `"variance (upper)"`
#'
#' @inheritParams to_natural
#' @noRd
bounds_reached <- function(space, par) {
  on <- function(bound) is.finite(bound) & abs(par - bound) <= 1e-6 * pmax(1, abs(bound))
  bound_labels(space$path)[c(on(space$lower), on(space$upper)) %in% TRUE]
}

#' What `at_bound` would call some parameters' bounds: all the lower ones, then the upper
#'
#' @param paths Character vector.
#' @param sides Character vector.
#' @noRd
bound_labels <- function(paths, sides = c("lower", "upper")) {
  sprintf("%s (%s)", paths, rep(sides, each = length(paths)))
}

# What it means for a parameter of each unit, or path, to reach its default lower and upper bound.
bound_meanings <- list(
  variance = c(
    "the term has vanished, and the data show no sign of it",
    "the data follow a trend that the mean lacks, the classes are separated, or events are rare"
  ),
  length = c(
    "the function is as rough as noise at the spacing of the inputs",
    "the function is flat, or a simple trend, along those inputs"
  ),
  period = c("the inputs are too far apart to show a shorter one", "the data do not repeat"),
  frequency = c("that component does not oscillate", "the inputs cannot show a higher one"),
  squared_frequency = c("the oscillation never decays", "that component is as rough as noise"),
  location = rep("the data show no change within their range", 2L),
  steepness = c("the data show no change", "the change is abrupt"),
  smoothness = c("the function is as rough as noise", "the function is as smooth as an RBF's"),
  "response variance" = c("the data look free of noise", "the data look like noise alone"),
  "response sd" = c(
    "the data look free of noise, or cannot tell it from a rough function",
    "the data look like noise alone"
  ),
  "slope correlation" = rep("the groups vary in fewer ways than the term has effects", 2L),
  "level correlation" = c("the levels are unrelated", "that factor makes no difference"),
  "time correlation" = c("no time resembles the one before", "the term does not change with time"),
  "spatial share" = c("neighbours are no more alike than others", "all of the term is spatial"),
  likelihood.size = c(
    "the counts are extremely overdispersed",
    "the counts are not overdispersed, and the model has reached its Poisson limit"
  ),
  likelihood.df = c("the tails are extremely heavy", "the errors look normal"),
  likelihood.precision = c("the responses lie at the ends", "the data show no extra dispersion"),
  likelihood.power_odds = c("the responses look like scaled counts", "the responses look gamma"),
  "threshold gap" = c("that grade is almost never seen", "the model separates the grades"),
  likelihood.shape = c("the responses are extremely skewed", "the data look free of noise"),
  likelihood.zero_odds = c("there are no excess zeros", "nearly all zeros are excess ones")
)
bound_meanings$log_stretch <- rep("the two ranges are as unequal as the search allows", 2L)
bound_meanings$slope_variance <- bound_meanings$variance

#' What a default bound means, or `NULL` if that is not listed
#'
#' @param path,unit Strings that describe the parameter.
#' @inheritParams explain_bound
#' @noRd
bound_meaning <- function(path, unit, side) {
  c(bound_meanings[[path]][side], bound_meanings[[unit]][side])[1L]
}

#' Say why a parameter is on a bound, in pieces of which its path names one
#'
#' @param i Whole number: its position among the free parameters.
#' @param side Whole number: 1 for the lower bound and 2 for the upper.
#' @inheritParams run_search
#' @noRd
explain_bound <- function(i, side, space, settings) {
  name <- c("lower", "upper")[side]
  meaning <- if (!is.na(bound_by_path(settings[[name]], name, space)[i])) {
    paste0("the likelihood still rises beyond the `", name, "` that was given")
  } else {
    bound_meaning(space$path[i], space$unit[i], side)
  }
  if (is.null(meaning)) meaning <- "the data favour its limiting case"
  value <- format_number(to_natural(space, space[[name]])[i], 3L)
  subject <- stats::setNames(paste0("`", space$path[i], "`"), space$path[i])
  c("\n", subject, paste0(" is at its ", name, " bound (", value, "): ", meaning, "."))
}

#' Warn about a search that ended unconverged, on a spurious optimum or on a bound
#'
#' @param record List from `search_record()`.
#' @inheritParams run_search
#' @noRd
warn_about_search <- function(record, space, settings) {
  if (!record$converged) {
    warn_gp("convergence", paste0(
      "The search for the hyperparameters did not converge: ", record$message, ". ",
      if (record$convergence == 1L) "Raise `control$maxit`, or steady " else "Steady ",
      "the parameters that the data say little about with `fixed` or `priors`."
    ))
  }
  if (record$excess > 0) {
    warn_gp("approximation", paste0(
      "The approximation overstates the log marginal likelihood by about ",
      format_number(record$excess, 2L), " at this optimum, which is probably spurious. Steady the ",
      "`kernel` or the `likelihood` with `fixed` or `priors`; if it is log-concave, use ",
      "`method = \"ep\"`."
    ), excess = record$excess)
  }
  reached <- record$at_bound
  if (length(reached) > 0L) {
    shown <- match(utils::head(reached, 5L), bound_labels(space$path)) - 1L
    count <- length(space$path)
    lines <- Map(
      explain_bound, shown %% count + 1L, shown %/% count + 1L, MoreArgs = list(space, settings)
    )
    warn_gp("bound", c(
      "The search ended on a bound.", unlist(lines),
      if (length(reached) > 5L) "\n`$optimization$at_bound` lists the others.",
      "\nThe fit can be used. To avoid the bound, simplify the model, or use `fixed` or `priors`."
    ), at_bound = reached)
  }
}
