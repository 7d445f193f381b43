# The function that a search climbs: the log marginal likelihood plus any log priors, in standard
# coordinates.

#' Run `action(objective)` in a session on a problem
#'
#' @param problem List from `exact_problem()` or `latent_problem()`, or a surrogate for one.
#' @param space List from `search_space()`.
#' @param settings List from `search_settings()`.
#' @param par Numeric vector: the point for which the back end is readied.
#' @param action Function of a `search_objective()`, with its `session` and `last_fit()`, which
#'   leaves that session fitted at the point last evaluated.
#' @noRd
with_objective <- function(problem, space, settings, par, action) {
  noise <- problem[["noise_variance"]] # a `noise_scale` multiplies this, as it was given
  problem <- problem_at(problem, space, par)
  problem$noise_variance <- noise
  if (is.null(problem[["sparse"]])) {
    gamma <- values_at(space, par)$gamma
    problem <- settle_backend(problem, if (is.null(gamma)) rough_coefficients(problem) else gamma)
  }
  with_recovery(problem, function(session) {
    act <- function(climbed) {
      objective <- search_objective(climbed, space, settings, par)
      if (!is.null(problem[["inducing"]])) objective <- with_differenced_curvature(objective)
      state <- objective$state
      action(c(objective, list(session = session, climbed = climbed, last_fit = function() {
        if (identical(climbed$handle, session$handle)) {
          return(state$fit)
        }
        values <- values_at(space, state$par)
        session_fit(session, values$kernel, observation_at(problem, values$observation))
      })))
    }
    reduces <- !is.null(session$problem[["sparse"]][["sufficient"]])
    if (reduces) with_session(sufficient_problem(session$problem), act) else act(session)
  })
}

#' @param session List from `with_session()`.
#' @inheritParams with_objective
#' @param first Numeric vector: the point for which the back end was readied.
#' @return The list that `maximize()` takes, with its `state`: the `par` last evaluated, the last
#'   `fit` that succeeded or `error` that did not, the `first_value`, the `prior` terms, and the
#'   `coefficient_slopes` that came with the last information.
#' @noRd
search_objective <- function(session, space, settings, first) {
  state <- list2env(list(first_value = -Inf))
  table <- space$table
  with_kernel <- any(space$block == "kernel")
  free <- which(table$free[with_kernel | table$block != "kernel"])
  chain <- ifelse(space$positive, 1, space$scale)
  prior_at <- prior_terms(space)
  value <- function(par) {
    if (!identical(par, state$par)) {
      state$par <- par
      state$gradient <- NULL
      state$prior <- prior_at(par)
      state$value <- fit_point(session, state, values_at(space, par), with_kernel) +
        sum(state$prior[1L, ])
      if (identical(par, first)) state$first_value <- state$value
      settings$progress$count("function_evaluations", state$value)
    }
    state$value
  }
  gradient <- function() {
    if (!is.null(state$gradient)) {
      return(state$gradient)
    }
    settings$progress$count("gradient_evaluations")
    slope <- if (settings$gradient == "numerical") {
      difference_gradient(value, state$par, settings$step)
    } else if (length(free) > 0L) {
      chain * unlist(session_gradient(session, with_kernel), use.names = FALSE)[free] +
        state$prior[2L, ]
    }
    check_computed(as.double(slope), "The gradient")
    state$gradient <- as.double(slope)
  }
  information <- function() {
    found <- session_information(session, with_kernel)
    state$coefficient_slopes <- attr(found, "coefficient_slopes")[, free, drop = FALSE]
    found[free, free, drop = FALSE] * tcrossprod(chain) + diag(state$prior[3L, ], length(chain))
  }
  list(
    value = value, gradient = gradient, information = information,
    # A small variance v acts in proportion to v, and a long length scale l to 1 / l^2.
    fading = space$positive + (space$unit == "length"),
    stiffness = 1 + 9 * (lengths(space$choices) > 0L), # optima along a period are narrow
    variances = space$unit %in% c(amplitude_units, "response variance"),
    # Information takes a solve for each parameter. With many, secants are cheaper and do better;
    # with many rows, every other step can do without.
    reuse = if (length(free) > 20L) length(free) else 1L + (nrow(session$problem$x) > 800L),
    state = state
  )
}

#' Fit at one point, starting from the last mode
#'
#' @inheritParams search_objective
#' @param state Environment of the objective.
#' @param values List from `values_at()`.
#' @param with_kernel Flag: whether the kernel changes.
#' @return The log marginal likelihood, or `-Inf`.
#' @noRd
fit_point <- function(session, state, values, with_kernel) {
  problem <- session$problem
  tryCatch(
    {
      fit <- session_fit(
        session, if (with_kernel) values$kernel, observation_at(problem, values$observation),
        values$gamma, if (is.null(state$fit)) problem[["start"]] else state$fit$latent
      )
      # Short of the mode, the value may be too high as well as too low.
      if (!fit$report$converged && !isTRUE(abs(fit$report$decrement) < 1e-6)) {
        stop_gp("numerical", "The iterations did not converge. Raise `max_iterations`.")
      }
      state$fit <- fit
      fit$value
    },
    gaussianprocesses_numerical_error = function(error) {
      state$error <- error
      -Inf
    }
  )
}

#' Central differences, or one-sided ones beside a point that cannot be fitted
#'
#' @param value Function of a point. It is left evaluated at `par`.
#' @param par Numeric vector.
#' @param step Positive number.
#' @noRd
difference_gradient <- function(value, par, step) {
  centre <- value(par)
  slope <- vapply(seq_along(par), function(i) {
    beside <- function(move) value(replace(par, i, par[i] + move))
    sides <- c(beside(step) - centre, centre - beside(-step))
    mean(sides[is.finite(sides)]) / step
  }, 0)
  value(par)
  slope
}
