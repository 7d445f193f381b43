# Keeping a search from optima that are only an error of the Laplace approximation.

#' Search, and again in a narrower space while the optimum is spurious
#'
#' @param search Function of a space, which gives the model at its optimum.
#' @param space List from `search_space()`.
#' @param settings List from `search_settings()`.
#' @return A list of the `model` whose value less its Laplace error is highest, that `merit`, and
#'   its `space`.
#' @noRd
search_sound_optimum <- function(search, space, settings) {
  best <- list(merit = -Inf)
  while (!is.null(space)) {
    model <- search(space)
    record <- model$optimization
    merit <- -record$objective - record$excess
    if (merit > best$merit) best <- list(model = model, space = space, merit = merit)
    # A narrower space holds no higher value.
    if (record$excess == 0 || -record$objective <= best$merit) break
    space <- with_less_signal(space, to_standard(space, record$optimized_parameters), settings)
  }
  best
}

#' Shut a point out of a space, by more noise if the likelihood has any, or else by less variance
#'
#' Bounds that the user has set stay as they are.
#'
#' @inheritParams search_sound_optimum
#' @param par Numeric vector.
#' @return The narrower space, or `NULL` if no bound can move.
#' @noRd
with_less_signal <- function(space, par, settings) {
  is_default <- function(side) is.na(bound_by_path(settings[[side]], side, space))
  raised <- space$unit %in% noise_units &
    is_default("lower") & pmax(par, space$lower) < space$to
  lowered <- space$unit %in% amplitude_units &
    is_default("upper") & pmin(par, space$upper) > space$to
  if (any(raised)) {
    with_bounds(space, raised, lower = clamp(par + log(1.5), space$from, space$to))
  } else if (any(lowered)) {
    tenths <- ceiling((space$upper - par) / log(10) + 0.1)
    with_bounds(space, lowered, upper = pmax(space$upper - tenths * log(10), space$to))
  }
}

no_laplace_error <- list(laplace_error = 0, spurious = FALSE)

#' By how much the Laplace approximation overstates the value at a point
#'
#' With a large variance and a mean away from zero, it charges almost nothing for binary responses
#' of the commoner class, or for zeros among rare counts. With the Fisher information, it overrates
#' a function that runs through heavy-tailed responses. The error is estimated by integrating over
#' one latent value at a time, given all the other observations.
#'
#' @param objective List from `search_objective()`, last evaluated at `par`.
#' @param space List from `search_space()`.
#' @param par Numeric vector.
#' @return A list: the `laplace_error`, which is 0 if the value can be trusted; and whether it is
#'   so large that the point is `spurious`.
#' @noRd
screen_laplace_error <- function(objective, space, par) {
  problem <- objective$session$problem
  if (is.null(problem$kernel) || problem$method == "gaussian" || uses_ep(problem$method)) {
    return(no_laplace_error)
  }
  problem <- problem_at(problem, space, par)
  allowed <- allowed_laplace_error(problem)
  error <- if (is.finite(allowed)) site_error(objective, problem, 300L)
  # Without log-concavity, the estimate is too rough to rank sound optima by.
  least <- if (problem$likelihood$log_concave) 1 else allowed
  if (!isTRUE(error > least)) {
    return(no_laplace_error)
  }
  list(laplace_error = error, spurious = error > allowed)
}

#' The error that a sound optimum may have, or `Inf` where there is no need to measure it
#'
#' @param problem List from `problem_at()`.
#' @noRd
allowed_laplace_error <- function(problem) {
  data <- problem$data
  n <- length(data$y)
  if (!problem$likelihood$log_concave || is_ordinal(problem$likelihood) || is_censored(data)) {
    # The Fisher information is a little off at every observation, as is a normal curve at a limit.
    return(1 + 0.03 * n)
  }
  binary <- is_binary(problem$likelihood, data$trials)
  centred <- problem$design$method == "fixed" && all(problem$design$offset == 0)
  if (if (binary) centred else likelihood_traits(problem$likelihood)$kind != "count") {
    return(Inf)
  }
  x <- problem$x[spread_positions(n, 300L), , drop = FALSE]
  variance <- max(prior_variances(problem$kernel, x))
  trials <- if (binary) 1 else data$trials
  events <- min(sum(data$y > 0), if (!is.null(trials)) sum(data$y < trials))
  # The rarer the events, the lower the variance at which the approximation may go astray. A real
  # field of great variance also shows some error, but little for each event that it fits.
  if (variance > max(2, (if (binary) 25 else 8) * events / n)) 1 + events / 4 else Inf
}
