d <- survey()
model <- fit_gp(d$lon, d$y, rbf_kernel(), 0.1)

test_that("calibration summarizes the leave-one-out predictions", {
  precision <- solve(kernel_rbf(d$lon) + diag(0.1, 24))
  z <- drop(precision %*% d$y) / sqrt(diag(precision))
  coverage <- mean(abs(z) <= qnorm(0.9))
  expect_equal(gp_calibration_diagnostics(model, 0.8), list(
    interval_level = 0.8, empirical_coverage = coverage, coverage_error = coverage - 0.8,
    mean_standardized_residual = mean(z), sd_standardized_residual = sd(z),
    mean_absolute_standardized_residual = mean(abs(z)), pit_mean = mean(pnorm(z)),
    pit_variance = var(pnorm(z)),
    mean_log_predictive_density = mean(dnorm(z, log = TRUE) + log(diag(precision)) / 2)
  ))
})

test_that("the condition number is that of the covariance with its jitter", {
  # For two points with covariances a and b, it is (a + |b|) / (a - |b|).
  pair <- gp_numerical_diagnostics(fit_gp(c(1, -1), 1:2, linear_kernel(), 1, initial_jitter = 0.5))
  expect_equal(pair[1:12], list(
    observation_noise_variance = 1, numerical_jitter = 1, relative_jitter = 0.5,
    covariance_scale = 2, cholesky_attempts = 1L, used_numerical_jitter = TRUE,
    reciprocal_condition_number = 0.5, condition_number = 2,
    condition_tolerance = sqrt(.Machine$double.eps), potentially_ill_conditioned = FALSE,
    min_cholesky_diagonal = sqrt(8 / 3), max_cholesky_diagonal = sqrt(3)
  ))
  expect_equal(
    gp_numerical_diagnostics(model)$reciprocal_condition_number,
    rcond(kernel_rbf(d$lon) + diag(0.1, 24))
  )
  singular <- gp_numerical_diagnostics(fit_gp(d$lon, sin(d$lon), rbf_kernel(1, 3), 0))
  expect_true(singular$potentially_ill_conditioned)
  expect_identical(gp_numerical_diagnostics(fit_gp(1:3, 1:3, NULL, c(1, 2, 4)))$condition_number, 4)
})

test_that("the combined report holds and prints all three parts", {
  report <- gp_diagnostics(model, 0.8, 0.5)
  expect_identical(unclass(report), list(
    loo = loo_gp(model, 0.8), calibration = gp_calibration_diagnostics(model, 0.8),
    numerical = gp_numerical_diagnostics(model, 0.5)
  ))
  expect_identical(capture.output(gp_diagnostics(fit_gp(c(0, 99), c(2, 6), rbf_kernel(3), 1))), c(
    "Gaussian-process diagnostics", "  LOO empirical coverage: 0.5 (nominal 0.95)",
    "  mean standardized residual: 2", "  SD standardized residual: 1.4142",
    "  numerical jitter: 0", "  reciprocal condition number: 1"
  ))
})

test_that("other models and bad arguments are refused", {
  latent <- fit_latent_gp(d$lon, d$n, rbf_kernel(), poisson_likelihood())
  expect_gp_error(gp_diagnostics(latent), "fit_gp")
  expect_gp_error(gp_calibration_diagnostics(latent), "fit_gp")
  expect_gp_error(gp_numerical_diagnostics(model, 0), "`condition_tolerance`")
  model$cholesky <- model$cholesky[, -1]
  expect_gp_error(gp_numerical_diagnostics(model), kind = "model_format")
})

test_that("a sparse model has calibration but no condition number", {
  sparse <- fit_gp(d$lon, d$y, rbf_kernel(), 0.1, approximation = sparse_approximation())
  report <- gp_diagnostics(sparse)
  expect_equal(report$calibration$pit_mean, mean(loo_gp(sparse)$pit))
  expect_identical(report$numerical$condition_number, NA_real_)
  expect_identical(report$numerical$potentially_ill_conditioned, NA)
})
