#' Predict from an exact Gaussian-process model
#'
#' Gives the posterior of the latent function at new inputs, and of a new noisy observation there.
#' Coefficients of the mean add to the uncertainty only if they have a [coefficient_prior()].
#'
#' @param model A model from [fit_gp()] or [optimize_gp()].
#' @param x New inputs, in any form that the training inputs may take. Columns are matched by name
#'   when both have names, and otherwise by position. One point is a matrix with one row.
#' @param interval_level Number between 0 and 1: the probability of each interval.
#' @param include_covariance Flag: whether to add the joint covariance matrices.
#' @param variance_tolerance Non-negative number. Rounding can push a variance below zero; within
#'   this fraction of the largest prior variance it becomes 0, and beyond that it is an error.
#' @param observation_noise_variance Non-negative number, or one per point: the noise of the new
#'   observations. The default is the model's, if it has one value for all observations.
#' @param block_size `NULL`, or a whole number of points to handle at a time. It bounds the working
#'   memory, and does not change the results.
#' @return A list of class `gaussianprocesses_prediction`:
#' * `x`, `mean` and `interval_level`.
#' * For the latent function, `latent_variance`, `latent_sd` and `latent_interval`.
#' * For a new observation, `observation_noise_variance`, `observation_variance`, `observation_sd`
#'   and `prediction_interval`.
#' * If asked for, `latent_covariance` and `observation_covariance`.
#'
#' Intervals are matrices with the columns `lower` and `upper`.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @examples
#' model <- fit_gp(cars$speed, cars$dist, rbf_kernel(2000, 15), noise_variance = 200)
#' stopping <- predict_gp(model, c(10, 20, 30))
#' cbind(mean = stopping$mean, stopping$prediction_interval)
#' @export
predict_gp <- function(model, x, interval_level = 0.95, include_covariance = FALSE,
                       variance_tolerance = sqrt(.Machine$double.eps),
                       observation_noise_variance = NULL, block_size = NULL) {
  model <- check_model(model, "exact")
  prediction <- exact_prediction(
    model, x, interval_level, include_covariance, variance_tolerance, observation_noise_variance,
    block_size
  )
  class(prediction) <- "gaussianprocesses_prediction"
  prediction
}

#' The fields of `predict_gp()`, for a model that has been checked
#'
#' @inheritParams predict_gp
#' @noRd
exact_prediction <- function(model, x, interval_level, include_covariance, variance_tolerance,
                             observation_noise_variance, block_size = NULL) {
  x <- as_new_inputs(x, model$x)
  level <- check_level(interval_level)
  noise <- new_noise(model, observation_noise_variance, nrow(x))
  latent <- latent_posterior(
    model, x,
    joint = check_flag(include_covariance, "include_covariance"),
    variance_tolerance = variance_tolerance, block_size = block_size
  )
  normal_prediction(x, latent, noise, level)
}

#' The fields that every prediction of normal responses has
#'
#' @param x Numeric matrix of new points.
#' @param latent List from `latent_posterior()`.
#' @param noise Numeric vector with a variance for each point.
#' @param level Number between 0 and 1.
#' @noRd
normal_prediction <- function(x, latent, noise, level) {
  latent_sd <- sqrt(latent$variance)
  observation_sd <- sqrt(latent$variance + noise)
  prediction <- list(
    x = x, mean = latent$mean, latent_variance = latent$variance,
    observation_noise_variance = noise, observation_variance = latent$variance + noise,
    latent_sd = latent_sd, observation_sd = observation_sd, interval_level = level,
    latent_interval = normal_interval(latent$mean, latent_sd, level),
    prediction_interval = normal_interval(latent$mean, observation_sd, level)
  )
  if (!is.null(latent[["joint"]])) {
    prediction$latent_covariance <- latent$joint
    prediction$observation_covariance <- latent$joint + diag(noise, nrow(x))
  }
  prediction
}

#' The noise variance of each new observation
#'
#' @inheritParams predict_gp
#' @param n Whole number of points.
#' @noRd
new_noise <- function(model, observation_noise_variance, n) {
  if (!is.null(observation_noise_variance)) {
    return(
      check_per_point(observation_noise_variance, "observation_noise_variance", n, "non-negative")
    )
  }
  if (length(model$noise_variance) > 1L) {
    refuse(
      "`observation_noise_variance` must be given, because the model has a separate noise ",
      "variance for each observation. Use 0 if only the latent function matters."
    )
  }
  rep(model$noise_variance, n)
}

#' @export
print.gaussianprocesses_prediction <- function(x, ...) {
  chkDots(...)
  print_block("Gaussian-process posterior prediction", c(
    paste("prediction points:", length(x$mean)),
    paste0("interval level: ", format_number(100 * x$interval_level), "%"),
    paste("mean range:", format_range(x$mean))
  ))
  invisible(x)
}
