test_that("rare events are not mistaken for noise of a huge variance", {
  set.seed(2)
  x <- matrix(runif(600), 300)
  y <- rpois(300, 0.03)
  # Unchecked, the Laplace approximation peaks at a variance of 46 for these counts, and predicts
  # a mean of two million.
  likelihoods <- list(poisson_likelihood(), bernoulli_likelihood(), binomial_likelihood("cloglog"))
  for (likelihood in likelihoods) {
    model <- suppressWarnings(optimize_latent_gp(
      x, pmin(y, 1), matern32_kernel(), likelihood, constant_mean(estimate_coefficients())
    ))
    # The rate has a standard error of a third of itself.
    expect_equal(mean(predict(model, x[, 2:1])$response_mean) / mean(y), 1, tolerance = 1 / 3)
  }
})

test_that("overdispersed counts are not mistaken for a field as rough as noise", {
  set.seed(4)
  x <- matrix(runif(300), 150)
  y <- rnbinom(150, size = 0.15, mu = 3)
  # Uncorrected, the highest optimum is Poisson with a variance of 8.7, and predicts 3.7 times this.
  model <- suppressWarnings(optimize_latent_gp(
    x, y, matern32_kernel(), negative_binomial_likelihood(), constant_mean(estimate_coefficients())
  ))
  # The mean has a standard error of a fifth of itself.
  expect_equal(mean(predict(model, x[, 2:1])$response_mean) / mean(y), 1, tolerance = 1 / 5)
})

test_that("weights do not hide a spurious optimum", {
  set.seed(3)
  x <- matrix(runif(600), 300)
  weights <- runif(300, 0.5, 1.5)
  y <- rpois(300, 0.04)
  model <- suppressWarnings(optimize_latent_gp(
    x, y, matern32_kernel(), poisson_likelihood(), constant_mean(estimate_coefficients()),
    weights = weights
  ))
  predicted <- mean(predict(model, x[, 2:1])$response_mean)
  expect_equal(predicted / weighted.mean(y, weights), 1, tolerance = 1 / 3)
})

test_that("a binary field that acts as noise does not inflate the coefficients", {
  learn <- function(seed) {
    set.seed(seed)
    d <- data.frame(a = runif(120), b = runif(120), z = rnorm(120))
    d$y <- rbinom(120, 1, plogis(0.32 * d$z + 0.5 * sin(5 * d$a)))
    fit <- suppressWarnings(latentgp(y ~ z + gp(a, b), d, binomial()))
    c(
      ratio = coef(fit)[["z"]] / coef(glm(y ~ z, binomial, d))[["z"]],
      variance = kernel_parameters(fit$gp$kernel, flatten = TRUE)[[1]]
    )
  }
  # The true field is weak, so leaving it out changes the slope little. On the ridge it is tenfold.
  for (seed in c(4, 7, 12, 25)) expect_equal(learn(seed)[["ratio"]], 1, tolerance = 0.25)
  # Here every start ends on the ridge, or the ridge is the highest by over 2.
  for (seed in c(62, 63, 83)) expect_true(all(learn(seed) < c(2, 1.01)))
})
