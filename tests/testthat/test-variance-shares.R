test_that("the inputs' shares are Sobol's indices of a known function", {
  set.seed(1)
  d <- data.frame(a = runif(150, -1, 1), b = runif(150, -1, 1), c = runif(150, -1, 1))
  d$y <- d$a + 2 * d$a * d$b + rnorm(150, 0, 0.01)
  fit <- quiet_fit(y ~ gp(a, b, c, kernel = "rbf", ard = TRUE), d, reml = TRUE)
  even <- data.frame(a = seq(-0.995, 0.995, 0.01))
  shares <- gp_variance_shares(fit, "inputs", cbind(even, b = even$a, c = even$a), seed = 1)
  # The variances of a and of 2 a b are 3 / 9 and 4 / 9. A sample of 5,000 errs by about 0.02.
  expect_lt(max(abs(shares$first_order - c(3, 0, 0) / 7)), 0.05)
  expect_lt(max(abs(shares$total - c(7, 4, 0) / 7)), 0.05)
})

test_that("the terms' variances are those of their true values, and of the posterior", {
  d <- plot_readings(400L)
  fit <- latentgp(y ~ z + gp(x) + (1 | plot), d)
  shares <- gp_variance_shares(fit, seed = 1)
  truth <- c(var(d$z / 2), var(sin(7 * d$x)), var(d$f - d$z / 2 - sin(7 * d$x)))
  expect_lt(max(abs(shares$variance[1:3] - truth) / shares$std.error[1:3]), 3)
  wanted <- (coef(fit)[["z"]]^2 + vcov(fit)["z", "z"]) * mean((d$z - mean(d$z))^2)
  expect_equal(shares$variance[c(1L, 4L)], c(wanted, sigma(fit)^2), tolerance = 0.01)
  expect_equal(sum(shares$share), 1)
  expect_gp_error(gp_variance_shares(latentgp(y ~ 1, d), "inputs"), "do not vary")
})
