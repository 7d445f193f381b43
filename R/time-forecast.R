#' Predict a time series at new times
#'
#' [predict_gp()] for a model that was fitted to times. The new times may lie after the data, among
#' them or before them.
#'
#' @inheritParams predict_gp
#' @param model A model from [fit_time_series_gp()] or [optimize_time_series_gp()].
#' @param future_time Increasing times, of the type that the model was fitted to.
#' @return A list of class `gaussianprocesses_time_forecast`, with the fields of [predict_gp()] and:
#' * `time` as given, and `time_index`, the elapsed time.
#' * `region`: for each time, `"forecast"`, `"interpolation"` or `"backward_extrapolation"`.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @examples
#' lake <- fit_time_series_gp(
#'   1875:1972, LakeHuron, matern32_kernel(1.5, 3), noise_variance = 0.05, mean = constant_mean(579)
#' )
#' ahead <- forecast_gp(lake, c(1970, 1973, 1980))
#' data.frame(ahead[c("time", "region", "mean", "observation_sd")])
#' @export
forecast_gp <- function(model, future_time, interval_level = 0.95, include_covariance = FALSE,
                        variance_tolerance = sqrt(.Machine$double.eps),
                        observation_noise_variance = NULL) {
  model <- check_model(model, "exact")
  if (is.null(model[["time"]])) {
    refuse("`model` was not fitted to times. Use `fit_time_series_gp()`, or `predict_gp()`.")
  }
  index <- elapsed_time(future_time, model$time, "future_time")
  forecast <- exact_prediction(
    model, index, interval_level, include_covariance, variance_tolerance, observation_noise_variance
  )
  place <- 2L + (index > max(model$x)) - (index < 0)
  forecast[c("time", "time_index", "region")] <- list(
    future_time, index, c("backward_extrapolation", "interpolation", "forecast")[place]
  )
  class(forecast) <- "gaussianprocesses_time_forecast"
  forecast
}

#' @export
print.gaussianprocesses_time_forecast <- function(x, ...) {
  chkDots(...)
  print_block("Gaussian-process time-series forecast", c(
    paste("prediction points:", length(x$mean)),
    paste("interpolation points:", sum(x$region == "interpolation")),
    paste("forward forecast points:", sum(x$region == "forecast")),
    paste("backward extrapolation points:", sum(x$region == "backward_extrapolation"))
  ))
  invisible(x)
}
