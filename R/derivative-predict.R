#' Predict the slopes of the latent function
#'
#' Gives the posterior of the partial derivative in each input column, at new points. The
#' derivatives of a Gaussian process are again one. For a formula fit, use `predict(deriv =)`.
#'
#' They are exact for a dense model whose kernel suits [kernel_input_gradient()]. A sparse model, or
#' one with a [matern_kernel()] of smoothness above 1, takes differences over 1e-4 of a range.
#' Rougher kernels are refused, as is a [basis_mean()].
#'
#' The mean's own slope is included. Its coefficients add to the uncertainty as in [predict_gp()].
#'
#' @inheritParams predict_gp
#' @param model A model from [fit_gp()] or [optimize_gp()].
#' @return A list of class `gaussianprocesses_gradient_prediction`: `x`, `interval_level`, and the
#'   matrices `mean`, `variance`, `sd`, `lower` and `upper`, with a row for each point and a column
#'   for each input. Slopes are in units of the response per unit of that input.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' # Feet of stopping distance for each further mile an hour
#' model <- fit_gp(cars$speed, cars$dist, rbf_kernel(5000, 25), noise_variance = 230)
#' slope <- predict_gradient_gp(model, c(10, 15, 20))
#' sapply(slope[c("x", "mean", "lower", "upper")], c)
#' @export
predict_gradient_gp <- function(model, x, interval_level = 0.95,
                                variance_tolerance = sqrt(.Machine$double.eps), block_size = NULL) {
  model <- check_model(model, "exact")
  x <- as_new_inputs(x, model$x)
  level <- check_level(interval_level)
  slopes <- slope_posterior(model, x, seq_len(ncol(x)), variance_tolerance, block_size)
  sd <- sqrt(slopes$variance)
  interval <- normal_interval(slopes$mean, sd, level)
  labels <- if (is.null(colnames(x))) paste0("x", seq_len(ncol(x))) else colnames(x)
  by_input <- function(values) matrix(values, nrow(x), dimnames = list(NULL, labels))
  structure(
    list(
      x = x, mean = by_input(slopes$mean), variance = by_input(slopes$variance), sd = by_input(sd),
      interval_level = level, lower = by_input(interval[, "lower"]),
      upper = by_input(interval[, "upper"])
    ),
    class = "gaussianprocesses_gradient_prediction"
  )
}

#' The posterior of partial derivatives of the latent function, for exact and latent models
#'
#' @param model Checked model.
#' @param x Numeric matrix from `as_new_inputs()`.
#' @param columns Integer vector: the inputs to differentiate in.
#' @inheritParams predict_gp
#' @return A list of `mean` and `variance`, which run over the points within each of `columns`.
#' @noRd
slope_posterior <- function(model, x, columns, variance_tolerance, block_size) {
  tolerance <- check_number(variance_tolerance, "variance_tolerance", "non-negative")
  block <- if (is.null(block_size)) 0L else check_count(block_size, "block_size")
  directions <- rep(columns, each = nrow(x))
  points <- x
  x <- x[rep(seq_len(nrow(x)), length(columns)), , drop = FALSE]
  design <- mean_design(model$mean, x, model$posterior$transform, directions)
  is_exact <- is.null(model$kernel) ||
    is.null(model$approximation) && passes(check_differentiable(model$kernel, ncol(x)))
  if (!is_exact) {
    slopes <- lapply(
      columns, difference_slopes, model, points,
      variance_tolerance = tolerance, block_size = block_size
    )
    return(do.call(Map, c(list(c), slopes)))
  }
  # Directions of 0 change nothing, but have the session open the kernel of derivatives.
  if (is.null(model[["derivative"]])) model$derivative <- integer(model$n_observations)
  with_fitted_session(model, integrate = predicts_with_coefficient_error(model), function(session) {
    slopes <- session_predict(session, x, design$columns, block = block, directions = directions)
    plugged <- if (is.null(session$problem$layer)) model$posterior$gamma
    slopes$mean <- slopes$mean + prior_mean(design, plugged)
    check_computed(c(slopes$mean, slopes$variance), "The prediction")
    if (any(slopes$variance < 0)) {
      kernel <- derivative_kernel(model$kernel, ncol(x))
      prior <- .Call(ffi_kernel_diagonal, kernel, cbind(x, directions))
      slopes$variance <- clip_variance(slopes$variance, prior, tolerance)
    }
    slopes[c("mean", "variance")]
  })
}

#' @export
print.gaussianprocesses_gradient_prediction <- function(x, ...) {
  chkDots(...)
  print_block("Gaussian-process posterior gradient", c(
    paste("prediction points:", nrow(x$mean)), paste("input dimensions:", ncol(x$mean)),
    paste0("interval level: ", format_number(100 * x$interval_level), "%")
  ))
  invisible(x)
}
