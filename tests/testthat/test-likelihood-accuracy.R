# The fixtures were computed with mpmath: derivatives from closed forms at 120 digits, integrals by
# Gauss-Legendre panels at 40 digits.
read_rows <- function(file) {
  rows <- read.csv(testthat::test_path("fixtures", file))
  lapply(seq_len(nrow(rows)), function(i) {
    row <- as.list(rows[i, ])
    row$likelihood <- switch(row$likelihood,
      poisson = poisson_likelihood(),
      negative_binomial = negative_binomial_likelihood(row$size),
      bernoulli_likelihood(row$likelihood)
    )
    if (is.na(row$exposure)) row$exposure <- NULL
    row
  })
}

test_that("densities and derivatives are accurate far into the tails", {
  columns <- c("log_density", "first", "second", "third")
  errors <- vapply(read_rows("likelihood-derivatives.csv"), function(row) {
    found <- unlist(evaluate_likelihood(row$likelihood, row$y, row$f, row$exposure)[columns])
    expected <- unlist(row[columns])
    # Rounding f + log(exposure / y) moves each term by that error times the next derivative.
    rounding <- 4e-16 * (abs(row$f) + log1p(row$y)) * abs(c(expected[-1L], row$second))
    max(abs(found - expected) / (1e-10 * abs(expected) + rounding + 1e-300))
  }, 0)
  expect_lt(max(errors), 1)
})

test_that("huge counts leave no cancellation in the log density", {
  shift <- seq(-1e-5, 1e-5, length.out = 41)
  curve <- function(likelihood, y, f, ...) {
    terms <- evaluate_likelihood(likelihood, rep(y, 41), f + shift, ...)
    centre <- terms[21L, ]
    taylor <- with(centre, log_density + shift * (first + shift * (second / 2 + shift * third / 6)))
    expect_each_close(terms$log_density, taylor, 1e-9, 1) # the plain formula is off by 1e-5
    centre$log_density
  }
  expect_equal(curve(poisson_likelihood(), 3e9, log(3e9)), dpois(3e9, 3e9, log = TRUE))
  expect_equal(
    curve(negative_binomial_likelihood(1e9), 3e9, log(3e9)), dnbinom(3e9, 1e9, mu = 3e9, log = TRUE)
  )
  expect_equal(
    curve(binomial_likelihood("probit"), 3e9, qnorm(0.3), trials = 1e10),
    dbinom(3e9, 1e10, 0.3, log = TRUE)
  )
})

test_that("the negative binomial reaches the Poisson limit smoothly", {
  y <- c(0, 3, 11)
  likelihood <- negative_binomial_likelihood(1e9)
  data <- response_data(likelihood, y, 3)
  found <- independent_fit(likelihood, data, rep(log(4), 3), 0, "laplace")
  excess <- sum((y - 4)^2 - y) / 2e9 # the first term of the expansion in 1 / size
  expect_each_close(found$value, sum(dpois(y, 4, log = TRUE)) + excess, 1e-13)
  expect_each_close(found$gradient, -excess, 1e-5, excess)
})

test_that("predictive densities are right by default, and follow a requested order", {
  rows <- read_rows("predictive-moments.csv")
  error <- function(row, order = NULL) {
    found <- likelihood_predictive(row$likelihood, row$mu, row$s2, row$y, row$exposure, order)
    found$log_density - row$log_value
  }
  expect_lt(max(abs(vapply(rows, error, 0))), 1e-9)
  expected <- vapply(rows, `[[`, 0, "centred_gh64_error") # given to two digits
  expect_each_close(vapply(rows, error, 0, order = 64), expected, 0.06, abs(expected) + 1e-8)
})

test_that("the logistic shortcut agrees with general quadrature", {
  grid <- expand.grid(
    mean = c(-900, -60, -25, -3, -0.2, 0, 0.4, 7, 30, 70),
    variance = c(0, 1e-6, 0.2, 0.499, 0.5, 1, 9, 50, 1800, 1e6)
  )
  tilted <- function(weight) {
    data <- response_data(bernoulli_likelihood(), rep(1, 100), 100, weights = weight)
    .Call(ffi_tilted_log_density, bernoulli_likelihood(), data, grid$mean, grid$variance)
  }
  moments <- function(variance, weight) {
    data <- response_data(bernoulli_likelihood(), rep(1, 10), 10, weights = weight)
    found <- independent_fit(bernoulli_likelihood(), data, grid$mean[1:10], variance, "ep")
    c((found$mean - grid$mean[1:10]) / variance, found$variance / variance)
  }
  # Any weight but 1 turns the shortcut off.
  expect_each_close(tilted(1), tilted(1 + 1e-15), 1e-9)
  for (variance in unique(grid$variance)[-(1:2)]) {
    expect_each_close(moments(variance, 1), moments(variance, 1 + 1e-15), 1e-9)
  }
  found <- likelihood_predictive(bernoulli_likelihood(), grid$mean, grid$variance)
  expect_each_close(found$probability, exp(tilted(1)), 1e-10)
})

test_that("Gauss-Hermite rules of every size are exact for a Gaussian integrand", {
  almost_normal <- student_t_likelihood(df = 1e14, scale = 0.5)
  for (order in c(1, 2, 7, 40, 256)) {
    found <- likelihood_predictive(almost_normal, 1, 2, 0.3, quadrature_order = order)$log_density
    expect_each_close(found, dnorm(0.3, 1, 1.5, log = TRUE), 1e-11)
  }
})

test_that("both modes of a density that is not log-concave are counted", {
  spike <- function(f) dt((6 - f) / 0.01, 2) / 0.01
  found <- likelihood_predictive(student_t_likelihood(2, 0.01), 0, 1, 6)$log_density
  expect_each_close(found, log(normal_average(spike, 0, 1, spacing = 0.001)), 1e-10)
  zero <- function(f) 1e-9 + (1 - 1e-9) * exp(-exp(f))
  found <- likelihood_predictive(zero_inflated_poisson_likelihood(1e-9), 7, 1, 0)$log_density
  expect_each_close(found, log(normal_average(zero, 7, 1)), 1e-10)
})

test_that("count distributions are right for large rates", {
  for (rate in c(0.3, 300, 5000, 1e7, 3e9)) {
    y <- qpois(c(0.01, 0.4, 0.99), rate)
    for (variance in c(0, 0.3, 30, 3000) / max(rate, 100)) {
      expected <- vapply(y, function(k) {
        normal_average(function(f) ppois(k, exp(f)), log(rate), variance, 0.2 / sqrt(k + 4))
      }, 0)
      found <- predictive_cdf(poisson_likelihood(), y, rep(log(rate), 3), rep(variance, 3))
      expect_each_close(found, expected, 1e-9, 1)
    }
    found <- predictive_quantile(
      poisson_likelihood(), c(0.01, 0.4, 0.99), numeric(3), numeric(3), rate
    )
    expect_identical(found, y)
  }
})

test_that("quantiles of large overdispersed counts bracket their probability", {
  cases <- expand.grid(mean = log(c(300, 2000, 1e5)), sd = c(0.02, 0.3), size = c(0.5, 5, 100))
  for (case in split(cases, seq_len(nrow(cases)))) {
    cdf <- function(y) {
      given <- function(z) pnbinom(y, case$size, mu = exp(case$mean + case$sd * z)) * dnorm(z)
      integrate(given, -9, 9, rel.tol = 1e-12)$value
    }
    for (p in c(0.025, 0.975)) {
      y <- predictive_quantile(negative_binomial_likelihood(case$size), p, case$mean, case$sd^2)
      expect_true(cdf(y - 1) < p && p <= cdf(y))
    }
  }
})

test_that("extreme latent moments give ordered intervals and no NaN", {
  grid <- expand.grid(mean = c(-800, -30, 0, 30, 800), variance = c(0, 1e-300, 1, 1e4, 1e12))
  for (case in likelihood_cases()) {
    points <- predictive_points(case$likelihood, grid$mean, grid$variance, NULL, case$trials)
    interval <- predictive_interval(case$likelihood, points, 0.9)
    expect_true(all(interval[, "lower"] <= interval[, "upper"]))
    for (y in range(case$y)) {
      found <- likelihood_predictive(
        case$likelihood, grid$mean, grid$variance, rep(y, 25),
        trials = case$trials
      )
      expect_false(anyNA(found, recursive = TRUE))
    }
  }
  # Far beyond the noise of a count, a quantile is that of the lognormal rate.
  expect_equal(predictive_quantile(poisson_likelihood(), 0.9, 0, 1e4), qlnorm(0.9, 0, 100))
})

test_that("the truncated negative binomial has its distribution function at any count", {
  grid <- expand.grid(y = 10^c(6, 6.5, 8, 12, 20), ratio = c(1e-3, 0.5, 1, 2, 30))
  mean <- grid$y / grid$ratio
  for (size in c(0.01, 0.6, 40)) {
    above <- function(y) pnbinom(y, size, mu = mean, lower.tail = FALSE)
    likelihood <- truncated_negative_binomial_likelihood(size)
    found <- predictive_cdf(likelihood, grid$y, log(mean), 0 * mean)
    expect_each_close(found, 1 - above(grid$y) / above(0), 1e-8)
  }
})

test_that("quantiles on a large grid equal those of its points", {
  set.seed(1)
  mean <- rnorm(300)
  variance <- c(0, exp(runif(299, -8, 3)))
  for (likelihood in list(gamma_likelihood(0.6), student_t_likelihood(3, 0.4))) {
    together <- predictive_quantile(likelihood, 0.025, mean, variance)
    expect_each_close(predictive_cdf(likelihood, together, mean, variance), rep(0.025, 300), 1e-9)
  }
})
