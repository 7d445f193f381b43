test_that("the noise is a fixed point of its definition, and predictions use it", {
  set.seed(1)
  x <- sort(runif(80))
  y <- rnorm(80, sin(6 * x), 0.1 + 0.5 * x)
  kernel <- matern52_kernel(1, 0.3)
  noise_kernel <- rbf_kernel(2, 0.5)
  model <- fit_heteroscedastic_gp(
    x, y, kernel, noise_kernel, convergence_tolerance = 1e-10, max_iterations = 500
  )
  model <- unserialize(serialize(model, NULL))
  noise <- model$training_noise_variance
  inverse <- solve(plain_kernel_matrix(kernel, x) + diag(noise))
  squares <- pmax(c(inverse %*% y / diag(inverse))^2, 1e-6)
  bias <- integrate(function(s) log(s) * dchisq(s, 1), 0, Inf, rel.tol = 1e-10)$value
  targets <- log(squares * noise * diag(inverse)) - bias
  level <- mean(targets)
  weights <- solve(plain_kernel_matrix(noise_kernel, x) + diag(trigamma(0.5), 80), targets - level)
  noise_at <- function(z) exp(level + c(plain_kernel_matrix(noise_kernel, z, x) %*% weights))
  expect_equal(noise, noise_at(x), tolerance = 1e-7)

  z <- c(0.1, 0.9)
  found <- predict(model, z)
  expect_equal(found$mean, c(plain_kernel_matrix(kernel, z, x) %*% inverse %*% y))
  expect_equal(found$observation_variance - found$latent_variance, noise_at(z), tolerance = 1e-7)
  expect_equal(residuals(model), noise * c(inverse %*% y))
  draws <- sample_gp_posterior(model, z, 4000, "observation", seed = 1)
  ratios <- apply(draws$observation, 1L, var) / found$observation_variance
  expect_equal(ratios, c(1, 1), tolerance = 3 * sqrt(2 / 4000))
  expect_equal(gp_holdout_scores(model, z, c(0, 0))$pointwise$mean, found$mean)
})

test_that("the noise keeps within its limits, and stopping short is reported", {
  fit <- function(...) {
    fit_heteroscedastic_gp(cars$speed, cars$dist, rbf_kernel(5000, 25), rbf_kernel(3, 5), ...)
  }
  model <- fit(noise_floor = 150, noise_ceiling = 200)
  found <- predict(model, 0:30)
  expect_equal(range(found$noise_variance_interval, model$training_noise_variance), c(150, 200))
  expect_warning(short <- fit(max_iterations = 1), class = "gaussianprocesses_convergence_warning")
  expect_false(short$converged)
  expect_gp_error(fit(noise_floor = 2, noise_ceiling = 1), "`noise_ceiling`")
  expect_gp_error(logLik(model), "`object`")
})
