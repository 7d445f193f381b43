twins <- function(..., variance = 3) {
  fit_gp(c(0, 1, 1, 2), c(0, 1, 1, 0), rbf_kernel(variance), 0, ...)
}

test_that("jitter is added only after a failure, and relative to the mean diagonal", {
  sound <- fit_gp(c(0, 1e-4), c(1, 1), rbf_kernel(), 0)
  expect_identical(
    sound[c("jitter", "cholesky_attempts")], list(jitter = 0, cholesky_attempts = 1L)
  )
  for (variance in c(3e-20, 3, 3e20)) {
    expect_silent(model <- twins(variance = variance))
    expect_equal(model$jitter / variance / 1e-10, 1)
    expect_identical(model$cholesky_attempts, 2L)
  }
  expect_equal(fit_gp(1:2, 1:2, rbf_kernel(3), c(1, 5), initial_jitter = 0.5)$jitter, 3)
})

test_that("each attempt replaces the last one's jitter", {
  grown <- twins(fallback_jitter = 1e-22, jitter_multiplier = 1000)
  expect_identical(grown$cholesky_attempts, 5L) # 0, 1e-22, 1e-19, 1e-16, 1e-13
  expect_equal(grown$jitter / 3e-13, 1)
  started <- twins(initial_jitter = 1e-18, fallback_jitter = 1, jitter_multiplier = 1e6)
  expect_identical(started$cholesky_attempts, 2L)
  expect_equal(started$jitter / 3e-12, 1)
})

test_that("running out of attempts is a numerical error", {
  expect_gp_error(twins(max_attempts = 1), "max_attempts", "numerical")
  expect_gp_error(
    twins(fallback_jitter = 1e-22, jitter_multiplier = 1000, max_attempts = 4),
    kind = "numerical"
  )
})

test_that("jitter is part of the covariance but not of the noise", {
  d <- survey()
  jittered <- fit_gp(d$lon, d$y, rbf_kernel(0.8), 0.2, linear_mean(), initial_jitter = 0.1)
  noisier <- fit_gp(d$lon, d$y, rbf_kernel(0.8), 0.3, linear_mean())
  same <- c("cholesky", "alpha", "log_marginal_likelihood")
  expect_equal(jittered[same], noisier[same])
  expect_equal(fitted(jittered), fitted(noisier))
  expect_equal(
    predict(jittered, 1:3)$observation_variance, predict(noisier, 1:3)$observation_variance - 0.1
  )
})

test_that("a latent model's jitter goes on the diagonal of B", {
  d <- survey()
  model <- fit_latent_gp(d$lon, d$n, rbf_kernel(), poisson_likelihood(), initial_jitter = 1e-6)
  b <- diag(24) + tcrossprod(sqrt(model$curvature)) * kernel_rbf(d$lon)
  expect_equal(model$jitter / mean(diag(b)) / 1e-6, 1)
  expect_equal(crossprod(model$b_cholesky), b + diag(model$jitter, 24), tolerance = 1e-12)
})

test_that("conflicting duplicates without noise are averaged, with a warning", {
  for (variance in c(2, 3, 7)) { # for some, the last pivot is positive by rounding
    expect_warning(
      model <- fit_gp(c(0, 1, 1, 2), c(0, 1, 3, 0), rbf_kernel(variance), noise_variance = 1e-18),
      class = "gaussianprocesses_jitter_warning"
    )
    expect_gt(model$jitter, 0)
    expect_equal(predict_gp(model, 1)$mean, 2, tolerance = 5e-4)
  }
})

test_that("jitter settings outside their ranges are refused", {
  bad <- list(
    initial_jitter = -1, fallback_jitter = 0, jitter_multiplier = 1, max_attempts = 0,
    max_attempts = 1.5, symmetry_tolerance = -1, initial_jitter = NA
  )
  for (i in seq_along(bad)) expect_gp_error(do.call(twins, bad[i]), names(bad)[i])
})
