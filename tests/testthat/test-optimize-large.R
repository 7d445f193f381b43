# Searches of problems that are too large to explore.

test_that("a dense search by way of surrogates ends at the dense optimum", {
  set.seed(1)
  x <- matrix(runif(1800), 900)
  y <- simulated_counts(x, matern32_kernel(1, 0.15))
  mean <- constant_mean(estimate_coefficients())
  laddered <- optimize_latent_gp(x, y, matern32_kernel(), poisson_likelihood(), mean)
  climbed <- optimize_latent_gp(
    x, y, matern32_kernel(1, 0.15), poisson_likelihood(), mean,
    n_starts = 1, control = list(abstol = 1e-8)
  )
  expect_null(laddered$approximation)
  expect_lt(abs(log_marginal_likelihood(laddered) - log_marginal_likelihood(climbed)), 0.005)
})

test_that("a signal too fine for a few hundred rows is still found", {
  set.seed(2)
  x <- runif(6000)
  y <- rbinom(6000, 1, plogis(0.8 * sin(300 * x)))
  learn <- function(kernel, ...) {
    sizes <- sparse_approximation()
    model <- optimize_latent_gp(x, y, kernel, bernoulli_likelihood(), approximation = sizes, ...)
    log_marginal_likelihood(model)
  }
  informed <- learn(matern52_kernel(0.3, 0.005), n_starts = 1)
  expect_gt(informed, 6000 * log(0.5) + 50)
  expect_gt(learn(matern52_kernel()), informed - 0.1)
})

test_that("sparse estimates are within a small loss of the dense ones, in any units", {
  set.seed(3)
  x <- matrix(runif(1600), 800)
  kernel <- matern32_kernel(1, c(0.5, 0.02))
  y <- sample_gp_prior(x, kernel)$latent[, 1] + rnorm(800, sd = 0.3)
  mean <- constant_mean(estimate_coefficients("reml"))
  learn <- function(x, y, ...) optimize_gp(x, y, matern32_kernel(1, c(1, 1)), mean = mean, ...)
  dense <- learn(x, y)
  sparse <- learn(x, y, approximation = sparse_approximation())
  at_sparse <- fit_gp(x, y, sparse$kernel, sparse$noise_variance, mean)
  expect_lt(log_marginal_likelihood(dense) - log_marginal_likelihood(at_sparse), 0.05)
  expect_lt(abs(log_marginal_likelihood(sparse) - log_marginal_likelihood(dense)), 0.5)

  rescaled <- learn(1e5 * x + 1e9, 1e-4 * y, approximation = sparse_approximation())
  expected <- sparse$optimization$optimized_parameters * c(1e-8, 1e5, 1e5, 1e-8)
  expect_lt(max(abs(rescaled$optimization$optimized_parameters / expected - 1)), 0.05)
  errors <- function(model) gp_hyperparameter_uncertainty(model)$parameters$standard_error
  expect_equal(errors(sparse), errors(dense), tolerance = 0.05)
})

test_that("neighbours follow the fitted length scales", {
  set.seed(4)
  x <- matrix(runif(1200), 600)
  y <- sample_gp_prior(x, matern32_kernel(1, c(2, 0.02)))$latent[, 1] + rnorm(600, sd = 0.1)
  # From an isotropic start, whose neighbours would lose dozens of units of log likelihood.
  model <- optimize_gp(
    x, y, matern32_kernel(1, c(0.1, 0.1)), 0.1,
    n_starts = 1, approximation = sparse_approximation(20, 0)
  )
  dense <- fit_gp(x, y, model$kernel, model$noise_variance)
  expect_lt(abs(log_marginal_likelihood(model) - log_marginal_likelihood(dense)), 1)
})

test_that("the nugget does not draw a smooth field's variance along its ridge", {
  skip_on_cran()
  set.seed(5)
  x <- matrix(runif(4e4), ncol = 2)
  y <- rpois(nrow(x), 3 * exp(sin(9 * x[, 1]) * cos(7 * x[, 2])))
  problem <- latent_problem(
    x, y, matern32_kernel(2.8, 0.72), poisson_likelihood(), constant_mean(1), NULL, "laplace", 100L,
    1e-8, jitter_policy(), sparse_approximation(20, 0)
  )
  # These models are alike up close, so the one with the larger variance pays for it.
  values <- with_backend(problem, function(session) {
    vapply(c(1, 5), function(k) session_fit(session, c(2.8 * k^3, 0.72 * k))$value, 0)
  })
  afresh <- fit_latent_gp(
    x, y, matern32_kernel(2.8 * 5^3, 0.72 * 5), poisson_likelihood(), constant_mean(1),
    approximation = sparse_approximation(40, 64)
  )
  expect_lt(values[2], values[1])
  expect_lt(abs(values[2] - log_marginal_likelihood(afresh)), 1)
})

test_that("a sparse search with many groups finds the dense optimum", {
  skip_on_cran()
  set.seed(6)
  site <- sample(200, 1000, TRUE)
  near_site <- function() runif(200)[site] + runif(1000) / 20
  d <- data.frame(east = near_site(), north = near_site(), site = factor(site))
  d$y <- sin(7 * d$east) * cos(5 * d$north) + rnorm(200, sd = 0.5)[d$site] + rnorm(1000, sd = 0.3)
  fit <- function(...) latentgp(y ~ gp(east, north) + (1 | site), d, ...)$gp
  sparse <- fit(approximation = "sparse")
  at_sparse <- fit_gp(sparse$x, sparse$y, sparse$kernel, sparse$noise_variance, sparse$mean)
  dense <- fit(approximation = "dense")
  expect_lt(log_marginal_likelihood(dense) - log_marginal_likelihood(at_sparse), 0.05)
})

test_that("a search on the sufficient rows of smooths ends with a fit to all of them", {
  set.seed(7)
  d <- data.frame(a = runif(1e5), b = runif(1e5))
  d$mean <- 1e3 + sin(3 * d$a) + d$b^2
  d$y <- d$mean + rnorm(1e5, sd = 3)
  fit <- ignore_bounds(latentgp(y ~ gp(a) + gp(b), d))
  expect_false(is.null(sufficient_problem(model_problem(fit$gp))))
  # Some ten effective coefficients leave an error of 3 sqrt(10 / 1e5) = 0.03.
  expect_lt(sqrt(mean((fitted(fit) - d$mean)^2)), 0.06)
  expect_equal(sigma(fit), sd(d$y - d$mean), tolerance = 1e-3)
})

test_that("one weak input among several is found", {
  skip_on_cran()
  set.seed(3)
  x <- matrix(runif(2e4), 4000)[, 1:4]
  signal <- sin(12 * x[, 1]) / 4
  model <- suppressWarnings(optimize_gp(
    x, signal + rnorm(4000), matern32_kernel(1, rep(1, 4)),
    mean = estimated_mean(), approximation = sparse_approximation()
  ))
  expect_gt(cor(fitted(model), signal), 0.8)
})

test_that("a range that outgrows the fill beside compact groups still reaches its optimum", {
  set.seed(1)
  g <- rep(1:1100, each = 3)
  d <- data.frame(g, x = runif(1100)[g] + rnorm(3300) / 500, y = runif(1100)[g] + rnorm(3300) / 500)
  d$z <- sin(6 * d$x) * cos(6 * d$y) / 2 + rnorm(1100)[g] + rnorm(3300, sd = 0.2)
  expect_no_warning(fit <- latentgp(z ~ gp(x, y) + (1 | g), d, approximation = "sparse"))
  # The mean error of known groups at new places is 0.262 on the dense back end.
  new <- data.frame(g = 1:1100, x = runif(1100), y = runif(1100))
  expect_equal(mean(predict(fit, new, se.fit = TRUE)$se.fit), 0.262, tolerance = 0.1)
})
