#' Test forecasts on the past
#'
#' `rolling_origin_gp()` moves an origin through a series. At each origin it forecasts the next
#' observations from those up to it, with the kernel and the noise as given. `forecast_metrics()`
#' sums up how good those forecasts were.
#'
#' Hyperparameters that were learned from the whole series have seen the future, so learn them on
#' the first window. Coefficients of `mean` are estimated again at each origin. If they are known,
#' one factorization serves all the origins.
#'
#' @inheritParams fit_time_series_gp
#' @inheritParams fit_gp
#' @inheritParams predict_gp
#' @param initial_window Whole number of observations up to the first origin.
#' @param horizon Whole number of observations to forecast from each origin. Origins stop where
#'   fewer are left.
#' @param step Whole number of observations from one origin to the next.
#' @param ... Further named arguments of [fit_time_series_gp()], such as `method`.
#' @return `rolling_origin_gp()` gives a data frame of class `gaussianprocesses_backtest`, with the
#'   attributes `interval_level` and `unit`, and a row for each forecast:
#' * `origin_index`, `target_index` and their difference `horizon`; `origin_time` and `target_time`.
#' * The `observed` response, and the forecast's `mean`, `observation_variance` and
#'   `observation_sd`.
#' * Its interval (`lower`, `upper`), whether that `covered` the response, and the
#'   `log_predictive_density`.
#'
#' `forecast_metrics()` gives a list: `n_forecasts`, `rmse`, `mae`, `standardized_rmse` (near 1 if
#' the variances are right), `empirical_coverage`, `interval_level`, `mean_interval_width` and
#' `mean_log_predictive_density`.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @examples
#' backtest <- rolling_origin_gp(
#'   1875:1972, LakeHuron, matern32_kernel(1.5, 3),
#'   initial_window = 50, horizon = 3, noise_variance = 0.05, mean = constant_mean(579)
#' )
#' forecast_metrics(backtest)
#' tapply(abs(backtest$observed - backtest$mean), backtest$horizon, mean)
#' @export
rolling_origin_gp <- function(time, y, kernel, initial_window, horizon = 1L, step = 1L,
                              noise_variance = 1e-6, mean = zero_mean(), unit = "auto",
                              interval_level = 0.95, ...) {
  record <- time_record(time, unit)
  n <- length(record$training_index)
  level <- check_level(interval_level)
  horizon <- check_count(horizon, "horizon")
  origins <- rolling_origins(n, initial_window, horizon, step)
  series <- list(
    index = record$training_index, y = check_numbers(as_response_vector(y, n), "y"),
    noise = check_per_point(noise_variance, "noise_variance", n, "non-negative"),
    kernel = check_kernel(kernel, 1L), mean = check_mean(mean), arguments = list(...)
  )
  forecasts <- forecasts_by_one_factor(series, origins, horizon)
  if (is.null(forecasts)) forecasts <- forecasts_by_refitting(series, origins, horizon)
  from <- rep(origins, each = horizon)
  to <- from + seq_len(horizon)
  moments <- list(mean = c(forecasts[, 1L, ]), variance = c(forecasts[, 2L, ]))
  if (any(moments$variance == 0)) {
    stop_gp("numerical", "A forecast has no variance, and so no density. Raise `noise_variance`.")
  }
  scored <- exact_loo_columns(series$y[to], moments, level)
  times <- if (is.numeric(time)) as.vector(time) else if (is.list(time)) as.POSIXct(time) else time
  table <- list2DF(c(
    list(
      origin_index = from, target_index = to, horizon = to - from, origin_time = times[from],
      target_time = times[to], observed = series$y[to], mean = scored$mean,
      observation_variance = scored$variance, observation_sd = scored$sd
    ),
    scored[c("lower", "upper", "covered", "log_predictive_density")]
  ))
  structure(
    table, class = c("gaussianprocesses_backtest", "data.frame"), interval_level = level,
    unit = record$unit
  )
}

#' @param n Whole number of observations.
#' @inheritParams rolling_origin_gp
#' @noRd
rolling_origins <- function(n, initial_window, horizon, step) {
  first <- check_count(initial_window, "initial_window")
  if (first > n - horizon) {
    refuse(
      "`initial_window` (", first, ") and `horizon` (", horizon, ") need more than the ", n,
      " observations. Lower one of them."
    )
  }
  origins <- seq.int(first, n - horizon, by = check_count(step, "step"))
  check_bytes(
    # The table has 13 columns, and about as many are needed to compute them.
    8 * 26 * length(origins) * horizon, paste("A backtest of", length(origins), "origins"),
    "Raise `step`, or lower `horizon`."
  )
  origins
}

#' The model of the first observations of a series
#'
#' @param series List from `rolling_origin_gp()`.
#' @param count Whole number of observations.
#' @param arguments List of further arguments of `fit_time_series_gp()`.
#' @noRd
window_model <- function(series, count, arguments = series$arguments) {
  rows <- seq_len(count)
  data <- list(
    time = series$index[rows], y = series$y[rows], kernel = series$kernel,
    noise_variance = series$noise[rows], mean = series$mean
  )
  do.call(fit_time_series_gp, c(data, arguments), quote = TRUE)
}

#' Forecast from each origin by a model of its own
#'
#' @inheritParams window_model
#' @param origins Integer vector.
#' @param horizon Whole number.
#' @return An array of horizons by 2 (the mean, and the variance with noise) by origins.
#' @noRd
forecasts_by_refitting <- function(series, origins, horizon) {
  vapply(origins, function(origin) {
    targets <- origin + seq_len(horizon)
    latent <- latent_posterior(window_model(series, origin), matrix(series$index[targets]))
    cbind(latent$mean, latent$variance + series$noise[targets])
  }, matrix(0, horizon, 2L))
}

#' The same from one factorization, or `NULL` where that would differ or cost more
#'
#' With C = R'R, the responses are their mean plus R'z for independent z, and the first of them
#' fix as many of z. A forecast is the part of that sum which is fixed, and its variance the rest.
#'
#' @inheritParams forecasts_by_refitting
#' @noRd
forecasts_by_one_factor <- function(series, origins, horizon) {
  n <- max(origins) + horizon
  if (!shares_one_factor(series, origins, n)) {
    return(NULL)
  }
  # Jitter would be chosen for each window separately.
  whole <- tryCatch(
    window_model(series, n, list(max_attempts = 1L)),
    gaussianprocesses_numerical_error = function(error) NULL
  )
  if (is.null(whole)) {
    return(NULL)
  }
  known <- evaluate_mean(whole$mean, whole$x)
  z <- backsolve(whole$cholesky, whole$y - known, transpose = TRUE)
  vapply(origins, function(origin) {
    past <- seq_len(origin)
    targets <- origin + seq_len(horizon)
    cbind(
      known[targets] + c(z[past] %*% whole$cholesky[past, targets, drop = FALSE]),
      colSums(whole$cholesky[targets, targets, drop = FALSE]^2)
    )
  }, matrix(0, horizon, 2L))
}

#' Whether each window's model is a part of the whole series' model, and that is worth fitting
#'
#' @inheritParams forecasts_by_refitting
#' @param n Whole number of observations that the forecasts reach.
#' @noRd
shares_one_factor <- function(series, origins, n) {
  # Other means take their coefficients, or their basis, from the window.
  known <- series$mean$type %in% c("zero", "constant", "linear") &&
    !is.list(series$mean$coefficients)
  arguments <- series$arguments
  if (!known || length(arguments) > 0L && !identical(names(arguments), "method")) {
    return(FALSE)
  }
  if (!is_state_space(arguments[["method"]])) {
    return(TRUE)
  }
  check_state_space(series$kernel, series$noise)
  problem <- list(x = matrix(series$index[seq_len(n)]), kernel = series$kernel, method = "gaussian")
  dense_cost(problem) < length(origins) * settling_cost && 24 * n^2 < memory_limit()
}

#' @rdname rolling_origin_gp
#' @param backtest A result of `rolling_origin_gp()`, or some of its rows.
#' @export
forecast_metrics <- function(backtest) {
  check_class(backtest, "backtest", "backtest", "`rolling_origin_gp()`")
  columns <- unclass(backtest)
  n <- length(columns[["mean"]])
  column <- function(name, sign = "any") {
    check_per_point(columns[[name]], paste0("backtest$", name), n, sign)
  }
  observed <- column("observed")
  error <- observed - column("mean")
  lower <- column("lower")
  upper <- column("upper")
  list(
    n_forecasts = n, rmse = sqrt(sum(error^2) / n), mae = sum(abs(error)) / n,
    standardized_rmse = sqrt(sum((error / column("observation_sd", "positive"))^2) / n),
    empirical_coverage = sum(observed >= lower & observed <= upper) / n,
    interval_level = attr(backtest, "interval_level"), mean_interval_width = sum(upper - lower) / n,
    mean_log_predictive_density = sum(column("log_predictive_density")) / n
  )
}

#' @export
print.gaussianprocesses_backtest <- function(x, ...) {
  # A choice of columns keeps the class, but is a plain table.
  if (!all(c("origin_index", "horizon") %in% names(x))) {
    return(describing(NextMethod()))
  }
  chkDots(...)
  print_block("Gaussian-process rolling-origin backtest", c(
    paste("forecasts:", nrow(x)), paste("origins:", length(unique(x$origin_index))),
    paste("maximum horizon:", max(0L, x$horizon))
  ))
  invisible(x)
}
