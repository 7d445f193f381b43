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
