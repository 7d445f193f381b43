# What is computed from a heteroscedastic model. Nearly all of it comes from its two exact models.

#' Predict from a model whose noise varies
#'
#' The latent function is predicted as by [predict_gp()]. A new observation adds the noise that the
#' second model estimates at its point, whose own uncertainty is reported but not added.
#'
#' @inheritParams predict_gp
#' @param model A model from [fit_heteroscedastic_gp()].
#' @return A list of class `gaussianprocesses_heteroscedastic_prediction`, with the fields of
#'   [predict_gp()] and:
#' * `noise_log_variance` and `noise_log_variance_uncertainty`: the posterior mean and variance of
#'   the logarithm of the noise variance.
#' * `noise_variance_interval`: an interval for the noise variance. Like
#'   `observation_noise_variance`, it keeps within the model's floor and ceiling.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' stopping <- fit_heteroscedastic_gp(
#'   cars$speed, cars$dist, rbf_kernel(5000, 25), noise_kernel = rbf_kernel(1, 15)
#' )
#' predict_heteroscedastic_gp(stopping, c(5, 15, 25))$noise_variance_interval
#' @export
predict_heteroscedastic_gp <- function(model, x, interval_level = 0.95, include_covariance = FALSE,
                                       variance_tolerance = sqrt(.Machine$double.eps)) {
  model <- check_heteroscedastic(model)
  x <- as_new_inputs(x, model$mean_model$x)
  level <- check_level(interval_level)
  joint <- check_flag(include_covariance, "include_covariance")
  log_noise <- latent_posterior(model$noise_model, x, variance_tolerance = variance_tolerance)
  latent <- latent_posterior(
    model$mean_model, x, joint = joint, variance_tolerance = variance_tolerance
  )
  noise <- within_limits(exp(log_noise$mean), model)
  check_computed(noise, "The noise")
  interval <- normal_interval(log_noise$mean, sqrt(log_noise$variance), level)
  structure(
    c(normal_prediction(x, latent, noise, level), list(
      noise_log_variance = log_noise$mean, noise_log_variance_uncertainty = log_noise$variance,
      noise_variance_interval = within_limits(exp(interval), model)
    )),
    class = "gaussianprocesses_heteroscedastic_prediction"
  )
}

#' Check that an argument is a whole heteroscedastic model
#'
#' @inheritParams check_model
#' @param fields As in `check_model()`, for the two models within.
#' @noRd
check_heteroscedastic <- function(model, name = "model", fields = NULL) {
  check_class(model, name, "heteroscedastic_model", "`fit_heteroscedastic_gp()`")
  check_format(model, name)
  for (part in c("mean_model", "noise_model")) {
    model[[part]] <- check_model(model[[part]], "exact", paste0(name, "$", part), fields)
  }
  sound <- c(
    y = holds_numbers(model[["y"]]), x = identical(model[["x"]], model$mean_model$x),
    noise_model = identical(model$noise_model$x, model$mean_model$x),
    noise_floor = passes(noise_settings(model[["noise_floor"]], model[["noise_ceiling"]], 1, 1)),
    converged = isTRUE(model[["converged"]]) || isFALSE(model[["converged"]]),
    iterations = holds_integers(model[["iterations"]], 1L) && length(model$iterations) == 1L
  )
  refuse_damage(model, name, names(sound)[!sound])
  model
}

#' @export
predict.gaussianprocesses_heteroscedastic_model <- function(object, newdata, ...) {
  x <- if (missing(newdata)) check_heteroscedastic(object, "object")$x else newdata
  call_predictor(predict_heteroscedastic_gp, object, list(x = x), ...)
}

#' @export
sample_gp_posterior.gaussianprocesses_heteroscedastic_model <- function( # nolint: object_name.
    model, x, n_draws = 1L, type = c("latent", "observation"), seed = NULL, ...) {
  model <- check_heteroscedastic(model)
  x <- as_new_inputs(x, model$x)
  if (!all(is.na(pmatch(...names(), "observation_noise_variance")))) {
    refuse("`observation_noise_variance` cannot be given, because `model` estimates the noise.")
  }
  noise <- if (wants_observations(type)) {
    within_limits(exp(latent_posterior(model$noise_model, x, variance = FALSE)$mean), model)
  }
  samples <- sample_gp_posterior(model$mean_model, x, n_draws, type, noise, seed, ...)
  samples$model <- "heteroscedastic plug-in"
  samples
}

#' @export
fitted.gaussianprocesses_heteroscedastic_model <- function(object, ...) {
  stats::fitted(check_heteroscedastic(object, "object", "latent")$mean_model, ...)
}

#' @export
residuals.gaussianprocesses_heteroscedastic_model <- function(object, ...) {
  stats::residuals(check_heteroscedastic(object, "object", "y")$mean_model, ...)
}

#' @export
nobs.gaussianprocesses_heteroscedastic_model <- function(object, ...) {
  stats::nobs(check_heteroscedastic(object, "object", "n_observations")$mean_model, ...)
}

#' @export
logLik.gaussianprocesses_heteroscedastic_model <- function(object, ...) {
  refuse(
    "`object` has no likelihood, because its noise was not found by maximizing one. Compare such ",
    "models by `gp_holdout_scores()`."
  )
}

#' @export
summary.gaussianprocesses_heteroscedastic_model <- function(object, ...) {
  check_no_dots(...)
  object <- check_heteroscedastic(object, "object")
  model <- object$mean_model
  summary <- new_summary(
    model, "Heteroscedastic Gaussian-process regression (plug-in)",
    noise = paste("input-dependent, training range", format_range(model$noise_variance, 3L)),
    numerical = format_jitter(model$posterior$jitter),
    details = list(noise_iterations = object$iterations, noise_converged = object$converged)
  )
  summary["log_marginal_likelihood"] <- list(NULL)
  summary
}

#' @export
print.gaussianprocesses_heteroscedastic_model <- function(x, ...) {
  chkDots(...)
  model <- check_heteroscedastic(x, "x")
  print_block("Approximate heteroscedastic Gaussian-process model", c(
    paste("observations:", nrow(model$x)), paste("iterations:", model$iterations),
    paste("converged:", if (model$converged) "yes" else "no"),
    paste("training noise variance range:", format_range(model$mean_model$noise_variance)),
    paste("approximation:", model$approximation)
  ))
  invisible(x)
}

#' @export
print.gaussianprocesses_heteroscedastic_prediction <- function(x, ...) {
  chkDots(...)
  print_block("Heteroscedastic Gaussian-process prediction", c(
    paste("prediction points:", length(x$mean)),
    paste("estimated noise variance range:", format_range(x$observation_noise_variance))
  ))
  invisible(x)
}
