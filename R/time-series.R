#' Fit a Gaussian process to a time series
#'
#' `fit_time_series_gp()` is [fit_gp()], and `optimize_time_series_gp()` is [optimize_gp()], on the
#' elapsed time of [gp_time_index()]. The model remembers that scale, so [forecast_gp()] and
#' `predict()` take times of the same type. Other functions take elapsed time.
#'
#' @inheritParams gp_time_index
#' @param y Numeric vector with one response for each time.
#' @param kernel Kernel specification of one input, such as [time_series_kernel()].
#' @param method String: `"exact"` for the whole covariance matrix, or `"state_space"` for long
#'   series.
#' @param ... Further arguments of [fit_gp()] or [optimize_gp()], such as `noise_variance` and
#'   `mean`. The state-space method takes them by name only, and has no use for those on jitter,
#'   `derivative`, `gradient` or `approximation`.
#' @return The model of [fit_gp()] or [optimize_gp()], with a list `time`: the `origin`, `unit` and
#'   `input_type` of [gp_time_index()], the `training_time` and the `training_index`. A state-space
#'   model has the class `gaussianprocesses_state_space_model`, and adds `method`,
#'   `state_dimension` and `fitted_mean`.
#'
#' @section State space:
#' A function with a Matern 1/2, 3/2 or 5/2 kernel is Markov in its value and its first 0, 1 or 2
#' derivatives, so the precision matrix of its values is banded to within rounding. The method uses
#' that band, as [sparse_approximation()] does for a series, and its time and memory grow in
#' proportion to the observations. Short series take the whole matrix, which is then faster.
#'
#' Where a length scale spans hundreds of observations, rounding spoils the band of the two smoother
#' kernels, and they go on knots. Predictions stay close to those of `"exact"`, but the log
#' likelihood can differ in its second decimal.
#'
#' The noise must be positive. The kernel may be a sum of such kernels and of multiples of them; any
#' other is refused with a `gaussianprocesses_state_space_error`.
#'
#' @section Stability:
#' Stable for `fit_time_series_gp()`. The optimiser and the state-space method are experimental. See
#' [latentgp-package] for the policy.
#' @seealso [rolling_origin_gp()], and [latentgp()] for covariates and other responses.
#' @examples
#' days <- as.Date("1973-05-01") + seq_len(nrow(airquality)) - 1
#' warmth <- optimize_time_series_gp(
#'   days, airquality$Temp, matern12_kernel(), mean = constant_mean(78), method = "state_space"
#' )
#' warmth
#' predict(warmth, as.Date("1973-10-01") + 0:2)$prediction_interval
#' @export
fit_time_series_gp <- function(time, y, kernel, unit = "auto", method = c("exact", "state_space"),
                               ...) {
  check_supplied(c(y = missing(y), kernel = missing(kernel)))
  series_model(fit_gp, time_record(time, unit), y, kernel, method, list(...))
}

#' @rdname fit_time_series_gp
#' @export
optimize_time_series_gp <- function(time, y, kernel, unit = "auto",
                                    method = c("exact", "state_space"), ...) {
  check_supplied(c(y = missing(y), kernel = missing(kernel)))
  series_model(optimize_gp, time_record(time, unit), y, kernel, method, list(...))
}

#' @param fitter Function: `fit_gp()` or `optimize_gp()`.
#' @param record List from `time_record()`.
#' @inheritParams fit_time_series_gp
#' @param arguments List of the user's further arguments.
#' @noRd
series_model <- function(fitter, record, y, kernel, method, arguments) {
  state_space <- is_state_space(method)
  arguments <- series_arguments(arguments, fitter, state_space)
  if (state_space) {
    check_state_space(kernel, arguments[["noise_variance"]])
    arguments$approximation <- banded_approximation()
  }
  data <- list(x = record$training_index, y = y, kernel = kernel)
  model <- do.call(fitter, c(data, arguments), quote = TRUE)
  model$time <- record
  if (state_space) {
    model[c("method", "state_dimension")] <- list("state_space", state_dimension(kernel))
    model$fitted_mean <- training_latent(model)
    class(model) <- "gaussianprocesses_state_space_model"
  }
  model
}

#' @param method The argument, any R object.
#' @noRd
is_state_space <- function(method) {
  check_choice(method, "method", c("exact", "state_space")) == "state_space"
}

#' Check the arguments that are passed on to a fitter, and complete their names
#'
#' @inheritParams series_model
#' @param state_space Flag.
#' @noRd
series_arguments <- function(arguments, fitter, state_space) {
  known <- setdiff(names(formals(fitter)), c("x", "y", "kernel"))
  dense_only <- c(names(formals(jitter_policy)), "derivative", "gradient", "approximation")
  if (state_space) known <- setdiff(known, dense_only)
  given <- c(names(arguments), character(length(arguments)))[seq_along(arguments)]
  matched <- known[pmatch(given, known)]
  if (!state_space) matched[!nzchar(given)] <- setdiff(known, matched)[seq_len(sum(!nzchar(given)))]
  if (anyNA(matched)) {
    unknown <- given[is.na(matched)][1L]
    refuse(
      "`...` has ", if (nzchar(unknown)) format_names(unknown) else "an argument without a name",
      ", which this `method` cannot take. Give each of ", format_names(known), " at most once."
    )
  }
  stats::setNames(arguments, matched)
}

#' A kernel for a trend, a season and local variation
#'
#' The sum of a [linear_kernel()], a [periodic_kernel()] and a [matern32_kernel()]. The linear part
#' is zero at the first time, so give the model a `mean` if the series does not start near zero.
#'
#' @param period Positive number: the length of the season, in the unit of [gp_time_index()].
#' @param trend_variance Positive number: the variance of the trend's slope.
#' @param periodic_variance,periodic_length_scale Positive numbers, for the season.
#' @param local_variance,local_length_scale Positive numbers, for the local variation.
#' @param changepoint `NULL`, or a number: the elapsed time at which the series passes from one such
#'   sum to an independent one, by a [changepoint_kernel()].
#' @param changepoint_steepness Positive number: how abrupt that change is.
#' @return A kernel specification.
#' @section Stability:
#' Stable, except that `changepoint` is experimental. See [latentgp-package] for the policy.
#' @examples
#' time_series_kernel(period = 365.25, trend_variance = 1e-6, local_length_scale = 10)
#' @export
time_series_kernel <- function(period, trend_variance = 1, periodic_variance = 1,
                               periodic_length_scale = 1, local_variance = 1,
                               local_length_scale = 1, changepoint = NULL,
                               changepoint_steepness = 1) {
  parts <- sum_kernel(
    linear_kernel(check_number(trend_variance, "trend_variance", "positive")),
    periodic_kernel(
      check_number(periodic_variance, "periodic_variance", "positive"),
      check_number(periodic_length_scale, "periodic_length_scale", "positive"),
      check_number(period, "period", "positive")
    ),
    matern32_kernel(
      check_number(local_variance, "local_variance", "positive"),
      check_number(local_length_scale, "local_length_scale", "positive")
    )
  )
  steepness <- check_number(changepoint_steepness, "changepoint_steepness", "positive")
  if (is.null(changepoint)) {
    return(parts)
  }
  changepoint_kernel(parts, parts, check_number(changepoint, "changepoint"), steepness)
}
