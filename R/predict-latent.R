#' Predict from a latent Gaussian-process model
#'
#' Gives the approximate posterior of the latent function at new inputs, and the distribution of a
#' new response there. That distribution averages over the latent uncertainty, so a probability is
#' nearer to one half, and an expected count higher, than the inverse link of the latent mean.
#'
#' @inheritParams predict_gp
#' @param model A model from [fit_latent_gp()] or [optimize_latent_gp()].
#' @param exposure `NULL`, a positive number, or one per point. `NULL` predicts counts per unit of
#'   exposure, and the printed result says so if the model was fitted with one.
#' @param quadrature_order `NULL`, which is accurate at any variance, or a whole number of
#'   Gauss-Hermite nodes: see [likelihood_predictive()].
#' @param trials `NULL` (one), a whole number, or one per point: the size of each new binomial.
#' @return A list of class `gaussianprocesses_latent_prediction`:
#' * `x` and `interval_level`.
#' * On the scale of the link, `mean`, `latent_variance`, `latent_sd`, `latent_interval` and, if
#'   asked for, `latent_covariance`.
#' * For a new response, `response_mean` and `response_variance`.
#' * For two classes, the `probability` of the second, and `probability_interval`.
#' * For counts, `exposure`, and `rate_interval` for the expected count.
#' * For counts and measurements, `prediction_interval` for the response itself.
#' * Under [ordinal_likelihood()], the matrix `probability` has a column per grade.
#' * Under [categorical_likelihood()], the means, variances and `probability` are matrices with a
#'   column per class. `class` is the most probable one, `probability_interval` is an array of
#'   points by classes by ends, and `class_covariance` (classes by classes by points) takes the
#'   place of `latent_interval`. `latent_covariance` runs over the points within each class.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' model <- fit_latent_gp(
#'   time(discoveries), discoveries, matern32_kernel(0.25, length_scale = 10),
#'   poisson_likelihood(),
#'   mean = constant_mean(estimate_coefficients())
#' )
#' inventions <- predict_latent_gp(model, c(1885, 1950))
#' cbind(expected = inventions$response_mean, inventions$prediction_interval)
#' @export
predict_latent_gp <- function(model, x, interval_level = 0.95, include_covariance = FALSE,
                              variance_tolerance = sqrt(.Machine$double.eps), exposure = NULL,
                              quadrature_order = NULL, block_size = NULL, trials = NULL) {
  model <- check_model(model, "latent")
  x <- as_new_inputs(x, model$x)
  level <- check_level(interval_level)
  joint <- check_flag(include_covariance, "include_covariance")
  extents <- response_extents(model$likelihood, nrow(x), exposure, trials)
  settings <- list(
    joint = joint, variance_tolerance = variance_tolerance, quadrature_order = quadrature_order,
    block_size = block_size
  )
  prediction <- outcome_of(model$likelihood)$prediction(model, x, level, extents, settings)
  structure(
    prediction,
    class = "gaussianprocesses_latent_prediction", method = model$method,
    per_unit_exposure = is.null(exposure) && has_exposure(model)
  )
}

#' The fields of a prediction from a model with one latent function
#'
#' @inheritParams predict_latent_gp
#' @inheritParams prediction_fields
#' @param settings List of the flag `joint`, and the last arguments of `predict_latent_gp()`.
#' @noRd
mean_prediction <- function(model, x, level, extents, settings) {
  latent <- latent_posterior(
    model, x,
    joint = settings$joint, variance_tolerance = settings$variance_tolerance,
    block_size = settings$block_size
  )
  prediction_fields(model$likelihood, x, latent, level, extents, settings$quadrature_order)
}

#' The fields of a prediction with one latent function
#'
#' @inheritParams predict_latent_gp
#' @param likelihood Likelihood specification.
#' @param latent List from `latent_posterior()`.
#' @param level Number: `interval_level`.
#' @param extents List from `response_extents()`.
#' @noRd
prediction_fields <- function(likelihood, x, latent, level, extents, quadrature_order) {
  sd <- sqrt(latent$variance)
  interval <- normal_interval(latent$mean, sd, level)
  fields <- c(
    list(
      x = x, mean = latent$mean, latent_variance = latent$variance, latent_sd = sd,
      interval_level = level, latent_interval = interval
    ),
    response_fields(
      likelihood, latent$mean, latent$variance, interval, level, extents$exposure, extents$trials,
      quadrature_order
    )
  )
  fields$latent_covariance <- latent$joint
  fields
}

#' Whether a model was fitted with an exposure that matters
#'
#' @param model Checked latent model.
#' @noRd
has_exposure <- function(model) {
  any(model$exposure != 1)
}

#' @export
print.gaussianprocesses_latent_prediction <- function(x, ...) {
  chkDots(...)
  method <- latent_methods[[attr(x, "method")]]$long
  print_block(paste0("Latent Gaussian-process prediction (", method, ")"), c(
    paste("prediction points:", NROW(x$mean)),
    paste("latent mean range:", format_range(x$mean)),
    if (is.null(x[["probability"]])) {
      unit <- if (isTRUE(attr(x, "per_unit_exposure"))) " per unit exposure"
      paste0("response mean range: ", format_range(x$response_mean), unit)
    } else {
      paste("probability range:", format_range(x$probability, 4L))
    }
  ))
  invisible(x)
}
