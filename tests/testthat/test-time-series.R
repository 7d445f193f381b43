# The normal distribution of some responses given others, by plain algebra.
conditional_normal <- function(kernel, time, residuals, noise, new_time) {
  inverse <- solve(plain_kernel_matrix(kernel, time) + diag(noise, length(time)))
  cross <- plain_kernel_matrix(kernel, new_time, time)
  list(
    mean = c(cross %*% inverse %*% residuals),
    covariance = plain_kernel_matrix(kernel, new_time) - cross %*% inverse %*% t(cross),
    log_likelihood = c(
      determinant(inverse / (2 * pi))$modulus - residuals %*% inverse %*% residuals
    ) / 2
  )
}

test_that("elapsed time follows the type and the unit, whatever the zone", {
  expect_equal(as.numeric(gp_time_index(c(5, 7.5))), c(0, 2.5))
  expect_equal(as.numeric(gp_time_index(.Date(c(3, 5)), "hours")), c(0, 48))
  noons <- as.POSIXlt(c("2021-03-27 12:00", "2021-03-28 12:00"), "Europe/London")
  expect_equal(as.numeric(gp_time_index(noons, "hours")), c(0, 23)) # the clocks went forward
  expect_gp_error(gp_time_index(c(1, 3, 3)), "`time\\[3\\]`")
  expect_gp_error(gp_time_index(1:3, "days"), "`unit`")
  expect_gp_error(gp_time_index(.Date(c(1, NA))), "`time`")
  expect_gp_error(gp_time_index("2020-01-01"), "`time`")
})

test_that("both methods give the posterior of plain algebra, also after saving", {
  set.seed(1)
  days <- cumsum(sample(3, 400, TRUE))
  y <- 2 + sin(days / 5) + rnorm(400, 0, 0.3)
  noise <- runif(400, 0.05, 0.2)
  kernel <- 0.7 * matern52_kernel(1, 8) + matern12_kernel(0.2, 3)
  new_days <- c(-2, days[1], 100.5, days[400], days[400] + 4)
  expected <- conditional_normal(kernel, days, y - 2, noise, new_days)
  for (method in c("exact", "state_space")) {
    model <- fit_time_series_gp(
      .Date(days), y, kernel, method = method, noise_variance = noise, mean = constant_mean(2)
    )
    expect_identical(is.null(model$cholesky), method == "state_space")
    model <- unserialize(serialize(model, NULL))
    found <- predict(model, .Date(new_days), include_covariance = TRUE, observation_noise = 0)
    # The band carries a nugget of 1e-8 of the noise.
    expect_equal(found$mean, 2 + expected$mean, tolerance = 1e-6)
    expect_equal(found$latent_covariance, expected$covariance, tolerance = 1e-6)
    expect_equal(c(logLik(model)), expected$log_likelihood, tolerance = 1e-6)
    expect_identical(found$region, c("backward_extrapolation", rep("interpolation", 3), "forecast"))
    expect_equal(predict(model)$mean, fitted(model), tolerance = 1e-6)
  }
  expect_identical(model$state_dimension, 4L)
  expect_gp_error(forecast_gp(model, 5), "`future_time`")
})

test_that("a state-space search finds the autoregression that arima() does", {
  set.seed(2)
  y <- as.numeric(arima.sim(list(ar = 0.8), 600)) + rnorm(600)
  model <- optimize_time_series_gp(1:600, y, matern12_kernel(), method = "state_space")
  # An autoregression with noise is an ARMA(1, 1). The search stops within 0.001 of the top.
  reference <- arima(y, c(1, 0, 1), include.mean = FALSE, method = "ML")
  expect_lt(abs(c(logLik(model)) - reference$loglik), 2e-3)
  expect_identical(attr(logLik(model), "df"), 3L)
})

test_that("what the state-space method cannot do is refused", {
  fit <- function(kernel, ...) fit_time_series_gp(1:5, 1:5, kernel, method = "state_space", ...)
  expect_gp_error(fit(matern12_kernel() + rbf_kernel()), "kernel2", "state_space")
  expect_gp_error(fit(matern12_kernel() * matern12_kernel()), kind = "state_space")
  expect_gp_error(fit(matern12_kernel(), noise_variance = 0), "`noise_variance`")
  expect_gp_error(fit(matern12_kernel(), initial_jitter = 1), "`initial_jitter`")
  expect_gp_error(forecast_gp(fit_gp(1:5, 1:5, rbf_kernel()), 6), "`model`")
})

test_that("each forecast of a backtest uses its own past, and nothing later", {
  set.seed(3)
  time <- cumsum(runif(30, 0.5, 2))
  y <- sin(time) + rnorm(30, 1, 0.3)
  noise <- runif(30, 0.05, 0.2)
  kernel <- matern32_kernel(1, 2)
  # A prior on the mean takes the path that refits. It is a kernel of unlimited range.
  means <- list(constant_mean(1), constant_mean(coefficient_prior(1, 4)))
  kernels <- list(kernel, kernel + rbf_kernel(4, 1e9))
  for (i in 1:2) {
    backtest <- rolling_origin_gp(time, y, kernel, 20, 3, 3, noise, means[[i]], "auto", 0.5)
    expect_identical(backtest$target_index, 21:29)
    expected <- do.call(rbind, lapply(c(20, 23, 26), function(origin) {
      past <- seq_len(origin)
      ahead <- origin + 1:3
      found <- conditional_normal(kernels[[i]], time[past], y[past] - 1, noise[past], time[ahead])
      cbind(1 + found$mean, sqrt(diag(found$covariance) + noise[ahead]))
    }))
    expect_equal(cbind(backtest$mean, backtest$observation_sd), expected)
    metrics <- forecast_metrics(backtest)
    z <- (y[21:29] - expected[, 1]) / expected[, 2]
    expect_equal(metrics$standardized_rmse, sqrt(mean(z^2)))
    expect_equal(metrics$empirical_coverage, mean(abs(z) < qnorm(0.75)))
    expect_equal(metrics$mean_log_predictive_density, mean(log(dnorm(z) / expected[, 2])))
  }
  expect_gp_error(rolling_origin_gp(time, y, kernel, 28, 3), "`initial_window`")
})
