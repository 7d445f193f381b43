# The contract tests cover ordinary values. These go to the extremes.

# Sums over the number of jumps within 12 standard deviations of `centre`.
over_jumps <- function(term, centre, sd) {
  term(max(1, floor(centre - 12 * sd - 30)):ceiling(centre + 12 * sd + 30))
}

test_that("Tweedie densities are right to 1e-8 over all powers, and for large responses", {
  grid <- expand.grid(
    power = c(1.01, 1.1, 1.5, 1.9, 1.99), y = c(1e-6, 0.7, 33, 1e4, 1e7), dispersion = c(0.2, 3, 80)
  )
  errors <- do.call(mapply, c(grid, FUN = function(power, y, dispersion) {
    shape <- (2 - power) / (power - 1)
    jumps <- y^(2 - power) / (dispersion * (2 - power))
    mean <- y * exp(min(1 / sqrt(jumps), 1))
    rate <- mean^(2 - power) / (dispersion * (2 - power))
    logs <- over_jumps(function(j) {
      dpois(j, rate, log = TRUE) + dgamma(y, j * shape, scale = mean / (rate * shape), log = TRUE)
    }, jumps, sqrt(jumps / (1 + shape)))
    found <- evaluate_likelihood(tweedie_likelihood(power, dispersion), y, log(mean))$log_density
    found - max(logs) - log(sum(exp(logs - max(logs))))
  }))
  expect_lt(max(abs(errors)), 1e-8)
})

test_that("the Tweedie distribution function holds for few jumps and for many", {
  grid <- expand.grid(power = c(1.01, 1.5, 1.99), rate = c(0.2, 8, 150, 2e4), score = c(-0.4, 2))
  errors <- do.call(mapply, c(grid, FUN = function(power, rate, score) {
    shape <- (2 - power) / (power - 1)
    dispersion <- 1 / (rate * (2 - power))
    y <- exp(score * sqrt(dispersion))
    terms <- over_jumps(function(j) {
      dpois(j, rate) * pgamma(y, j * shape, rate * shape)
    }, rate, sqrt(rate))
    predictive_cdf(tweedie_likelihood(power, dispersion), y, 0, 0) - exp(-rate) - sum(terms)
  }))
  expect_lt(max(abs(errors)), 1e-10)
})

test_that("the beta families hold at any precision, and tend to the binomial", {
  f <- c(-9, -1, 0.3, 6)
  for (precision in c(0.01, 3, 1e6)) {
    a <- precision * plogis(f)
    b <- precision * plogis(-f)
    y <- plogis(f + 1 / sqrt(1 + precision))
    likelihood <- beta_likelihood(precision)
    expect_each_close(evaluate_likelihood(likelihood, y, f)$log_density, log(dbeta(y, a, b)), 1e-9)
    expect_each_close(predictive_cdf(likelihood, y, f, 0 * f), pbeta(y, a, b), 1e-9)
  }
  y <- c(0, 530, 1170, 1995)
  likelihood <- beta_binomial_likelihood(1e14)
  found <- evaluate_likelihood(likelihood, y, f, trials = 2000)$log_density
  expect_each_close(found, dbinom(y, 2000, plogis(f), log = TRUE), 1e-9)
  found <- predictive_cdf(likelihood, y, f, 0 * f, trials = 2000)
  expect_each_close(found, pbinom(y, 2000, plogis(f)), 1e-9)
})

test_that("Laplace keeps a curvature of the wrong sign, and the corrected one takes it as zero", {
  objective <- function(f) dbeta(0.9, 5 * plogis(f - 3), 5 * plogis(3 - f), log = TRUE) - 5 * f^2
  top <- optimize(objective, c(-2, 2), maximum = TRUE, tol = 1e-9)
  fit <- fit_latent_gp(0, 0.9, rbf_kernel(0.1), beta_likelihood(5), constant_mean(-3))
  expect_gt(evaluate_likelihood(fit$likelihood, 0.9, fit$mode)$second, 0)
  second <- sum(c(1, -2, 1) * objective(top$maximum + c(-1e-3, 0, 1e-3))) / 1e-6
  expected <- top$objective - log(-second / 10) / 2
  expect_equal(log_marginal_likelihood(fit), expected, tolerance = 1e-6)
  fit <- fit_latent_gp(0, 0.9, fit$kernel, fit$likelihood, fit$mean, method = "corrected")
  expect_equal(log_marginal_likelihood(fit), top$objective)
  others <- list(c(0, 1, 2), c(0.9, 0.1, 0.02), rbf_kernel(0.1), beta_likelihood(5))
  do.call(expect_latent_gradient, c(others, list(mean = constant_mean(-3))))
})

test_that("Laplace has the observed curvature of extra zeros, on both back ends", {
  x <- seq(0, 5, length.out = 40)
  y <- with_seed(1, rpois(40, exp(1 + sin(x) / 2)) * rbinom(40, 1, 0.7))
  kernel <- matern32_kernel(0.3, 1)
  likelihood <- zero_inflated_poisson_likelihood(0.3)
  expect_gp_error(fit_latent_gp(x, y, kernel, likelihood), "corrected", "log_concavity")
  log_density <- function(f) log(0.3 * (y == 0) + 0.7 * dpois(y, exp(f)))
  k <- evaluate_kernel(kernel, x) + 4
  for (sizes in list(NULL, sparse_approximation(39L, 3L))) {
    settings <- list(
      x, y, kernel, likelihood,
      mean = constant_mean(coefficient_prior(0, 4)), method = "laplace", approximation = sizes
    )
    fit <- do.call(fit_latent_gp, settings)
    f <- fit$mode
    w <- (2 * log_density(f) - log_density(f + 1e-3) - log_density(f - 1e-3)) / 1e-6
    expect_gt(sum(w < -0.1), 5)
    log_det <- c(determinant(diag(40) + w * k)$modulus)
    expected <- sum(log_density(f)) - sum(f * solve(k, f)) / 2 - log_det / 2
    expect_equal(log_marginal_likelihood(fit), expected, tolerance = 1e-5)
    do.call(expect_latent_gradient, settings)
  }
})

test_that("impossible parameters and responses are refused, with the family that would fit", {
  expect_likelihood_refusal(tweedie_likelihood(2), "`power`.*gamma_likelihood")
  expect_likelihood_refusal(ordinal_likelihood(gaps = c(1, 0)), "`gaps`")
  refused <- function(likelihood, y, pattern, ...) {
    expect_likelihood_refusal(evaluate_likelihood(likelihood, y, 1:2, ...), pattern)
  }
  refused(beta_likelihood(), c(0.2, 0), "`y\\[2\\]` is 0.*beta_binomial")
  refused(beta_likelihood(), c(20, 35), "percentages")
  refused(tweedie_likelihood(), c(-1, 2), "`y\\[1\\]` is -1.*gaussian")
  refused(lognormal_likelihood(), c(2.5, 0), "`y\\[2\\]` is 0.*tweedie")
  refused(beta_binomial_likelihood(), 1:2, "`trials\\[1\\]`.*beta", trials = 1e6)
  refused(ordinal_likelihood(gaps = 1), 3:4, "grades from 1 to 3")
  refused(weibull_likelihood(), cbind(1:2, c(2, 1)), "`y\\[2\\]` is 2 to 1")
  refused(weibull_likelihood(), cbind(0:1, Inf), "`y\\[1\\]` is 0 to Inf")

  d <- data.frame(x = c(NA, 1:4), y = c(1, 2, 0, -3, 5))
  expect_likelihood_refusal(latentgp(y ~ x, d, "tweedie"), "`y` in row 4 is -3")
})
