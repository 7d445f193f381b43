#' Profile the likelihood of one hyperparameter
#'
#' Holds one parameter at each of several values, and learns the others again, working outwards from
#' the estimate. The values whose deviance is below `qchisq(0.95, 1)`, about 3.84, form a 95%
#' interval.
#'
#' Parameters that the optimiser held stay held, and positive ones keep their bounds. With priors,
#' the deviance includes them, and `log_marginal_likelihood` does not.
#'
#' @inheritParams gp_hyperparameter_uncertainty
#' @param parameter String: the path of one of the parameters that
#'   [gp_hyperparameter_uncertainty()] covers.
#' @param values Numeric vector on the natural scale, or `NULL` to go three standard errors either
#'   side of the estimate, evenly in the coordinate. Without a standard error they go one unit, and
#'   they never go further than a factor of a million.
#' @param n_values Whole number of values, if `values` is `NULL`.
#' @return A data frame of class `gaussianprocesses_profile_likelihood`, with the attributes
#'   `parameter` and `estimate`. It has each `value`, the `log_marginal_likelihood` there (`-Inf` if
#'   there is no fit), the `deviance`, and whether the climb `converged`. The deviance is twice the
#'   fall from the model's own likelihood; a negative one means that `model` is not the optimum.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' crash <- optimize_gp(MASS::mcycle$times, MASS::mcycle$accel, rbf_kernel())
#' gp_profile_likelihood(crash, "length_scale", n_values = 7)
#' @export
gp_profile_likelihood <- function(model, parameter, values = NULL, n_values = 11L, step = 1e-4) {
  check_supplied(c(parameter = missing(parameter)))
  fitted <- free_search(model)
  space <- fitted$space
  i <- if (is.character(parameter)) match(parameter, names(fitted$estimate))
  if (!isTRUE(i > 0L)) {
    refuse(
      "`parameter` must be one of ", format_names(names(fitted$estimate)), ", but it is ",
      describe(parameter), "."
    )
  }
  estimate <- fitted$estimate[[i]]
  logged <- space$positive[i]
  if (!is.null(values)) values <- check_numbers(values, "values", if (logged) "positive" else "any")
  if (logged && any(abs(log10(c(estimate, values)) - log10(estimate)) > 50)) {
    refuse("`values` must lie within a factor of 1e50 of the estimate, ", estimate, ".")
  }
  n_values <- check_count(n_values, "n_values", least = 2L, most = 100000L)
  step <- check_number(step, "step", "positive")

  profile <- with_fitted_objective(fitted, function(objective) {
    if (is.null(values)) {
      covariance <- observed_information(objective, fitted, step)$covariance
      reach <- if (is.null(covariance)) 1 else 3 * sqrt(covariance[i, i])
      offsets <- seq(-1, 1, length.out = n_values)
      offsets <- offsets * if (logged) min(reach, log(1e6)) else reach
      values <- if (logged) estimate * exp(offsets) else estimate + offsets
    }
    moves <- if (logged) log(values) - log(estimate) else (values - estimate) / space$scale[i]
    runs <- profile_runs(objective, fitted, i, fitted$par[i] + moves)
    peak <- model$log_marginal_likelihood + log_prior(space, fitted$par)
    data.frame(
      value = values, log_marginal_likelihood = run_likelihoods(runs, space),
      deviance = 2 * (peak - run_values(runs)), converged = vapply(runs, `[[`, NA, "converged")
    )
  })
  class(profile) <- c("gaussianprocesses_profile_likelihood", "data.frame")
  structure(profile, parameter = parameter, estimate = estimate)
}

#' Climb at each held value, starting on the line through the two optima before it
#'
#' @param objective List from `search_objective()`.
#' @param fitted List from `fitted_search()`.
#' @param i Whole number: the coordinate that is held.
#' @param held Numeric vector of its values.
#' @return A list with a run for each.
#' @noRd
profile_runs <- function(objective, fitted, i, held) {
  space <- fitted$space
  runs <- vector("list", length(held))
  outwards <- order(abs(held - fitted$par[i]))
  for (side in split(outwards, held[outwards] > fitted$par[i])) {
    last <- fitted$par
    slope <- 0
    for (j in side) {
      space$lower[i] <- space$upper[i] <- held[j]
      move <- held[j] - last[i]
      start <- clamp(last + clamp(slope * move, -1, 1), space$lower, space$upper)
      if (!is.finite(objective$value(start))) start <- replace(fitted$par, i, held[j])
      run <- runs[[j]] <- refine_fully(objective, space, fitted$settings, start)
      # A parameter that has lost its effect would never come back.
      sound <- run$converged && !any(run$flat[-i])
      slope <- if (sound && abs(move) > 1e-6) (run$par - last) / move else 0
      last <- if (sound) run$par else fitted$par
    }
  }
  runs
}
