test_that("corrected weights are the Fisher information times each response's robustness weight", {
  x <- seq(0, 5, length.out = 8L)
  weights <- function(y, likelihood, method) {
    # Under so small a variance, the latent values stay at the prior mean.
    kernel <- rbf_kernel(1e-14)
    fit_latent_gp(x, y, kernel, likelihood, constant_mean(1), method = method)$curvature
  }
  ratio <- function(...) weights(..., "corrected") / weights(..., "fisher")
  y <- c(0, 3, 0, 1, 9, 2, 0, 40)
  expect_equal(ratio(y, student_t_likelihood(4, 0.5)), 5 / (4 + ((y - 1) / 0.5)^2))
  expected <- function(p0) ifelse(y > 0, 1 / 0.8, p0 / (0.2 + 0.8 * p0))
  expect_equal(ratio(y, zero_inflated_poisson_likelihood(0.2)), expected(dpois(0, exp(1))))
  expect_equal(
    ratio(y, zero_inflated_negative_binomial_likelihood(3, 0.2)),
    expected(dnbinom(0, 3, mu = exp(1)))
  )
})

test_that("large zero-inflated counts with random intercepts agree with glmmTMB 1.1.5", {
  set.seed(1)
  d <- data.frame(g = factor(rep(1:40, 5)), z = rnorm(200))
  rate <- exp(4 + 0.5 * d$z + rnorm(40, 0, 0.8)[d$g])
  d$y <- (runif(200) > 0.3) * rpois(200, rate)
  fit <- latentgp(y ~ z + (1 | g), d, "zero_inflated_poisson", reml = FALSE)
  expect_lt(abs(logLik(fit) + 731.7025), 0.01)
  expect_equal(unname(coef(fit)), c(3.957962, 0.507307), tolerance = 1e-4)
  expect_equal(sqrt(vcov(fit)[["z", "z"]]), 0.011321, tolerance = 2e-3)
  expect_equal(fit$gp$likelihood$parameters$zero_odds, exp(-1.12711), tolerance = 2e-3)
})

test_that("excess zeros among large counts leave a field as if their rows were missing", {
  set.seed(2)
  d <- data.frame(a = runif(150), b = runif(150))
  d$y <- rpois(150, exp(5 + sin(6 * d$a) * cos(6 * d$b))) * (runif(150) > 0.3)
  fit <- latentgp(y ~ gp(a, b), d, "zero_inflated_poisson", reml = FALSE)
  rest <- latentgp(y ~ gp(a, b), d[d$y > 0, ], "poisson", reml = FALSE)
  expect_equal(fit$gp$likelihood$parameters$zero_odds, sum(d$y == 0) / sum(d$y > 0),
    tolerance = 1e-3
  )
  expect_equal(predict(fit, d, se.fit = TRUE), predict(rest, d, se.fit = TRUE), tolerance = 1e-3)
})

test_that("Student's t takes rough fields and nearly exact data without a spurious optimum", {
  learn <- function(seed, frequency, scale) {
    set.seed(seed)
    d <- data.frame(a = runif(120), b = runif(120))
    truth <- sin(frequency * d$a) * cos(frequency * d$b)
    d$y <- truth + scale * rt(120, 3)
    expect_no_warning(fit <- ignore_bounds(latentgp(y ~ gp(a, b), d, "student_t")))
    list(scale = fit$gp$likelihood$parameters$scale, error = fitted(fit) - truth)
  }
  # The scale is known to about a seventh of itself.
  for (seed in c(2, 5, 9)) expect_equal(learn(seed, 12, 0.5)$scale, 0.5, tolerance = 2 / 7)
  expect_lt(sd(learn(1, 6, 0.001)$error), 0.003)
})

test_that("Student's t ignores an outlier of any size", {
  set.seed(4)
  d <- data.frame(x = runif(80))
  d$y <- sin(6 * d$x) + 0.2 * rnorm(80)
  for (outlier in c(1e3, 1e6)) {
    d$y[3L] <- outlier
    fit <- ignore_bounds(latentgp(y ~ gp(x), d, "student_t"))
    expect_lt(sqrt(mean((fitted(fit) - sin(6 * d$x))^2)), 0.1)
    expect_lt(fit$gp$likelihood$parameters$scale, 0.25)
  }
})
