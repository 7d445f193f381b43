test_that("kernel parameters and coefficients reach the optimum of an independent likelihood", {
  data <- wave_counts()
  oracle <- plain_maximum(plain_poisson_value, c(0, -2, 2), x = data$x, y = data$y)
  for (gradient in c("analytical", "numerical")) {
    model <- optimize_latent_gp(
      data$x, data$y, rbf_kernel(), poisson_likelihood(), estimated_mean(), gradient = gradient
    )
    expected <- c(
      variance = exp(oracle$par[1]), length_scale = exp(oracle$par[2]),
      mean.intercept = oracle$par[3]
    )
    expect_equal(estimates(model), expected, tolerance = 1e-4)
    expect_equal(log_marginal_likelihood(model), oracle$value, tolerance = 1e-8)
  }
  expect_equal(coef(model)[["intercept"]], estimates(model)[["mean.intercept"]])
  expect_identical(attr(logLik(model), "df"), 3L)
  expect_false(model$optimization$optimize_likelihood)
})

test_that("a Gaussian likelihood gives the exact model, in any units", {
  data <- wave()
  exact <- optimize_gp(data$x, 1e5 * data$y, rbf_kernel(), mean = estimated_mean())
  learn <- function(...) {
    optimize_latent_gp(
      data$x, 1e5 * data$y, rbf_kernel(), gaussian_likelihood(1e8), estimated_mean(), ...
    )
  }
  expect_equal(unname(estimates(learn())[1:3] / estimates(exact)), rep(1, 3), tolerance = 1e-3)
  expect_identical(learn(optimize_likelihood = FALSE)$likelihood, gaussian_likelihood(1e8))
})

test_that("without a kernel the search is a generalized linear model's", {
  skip_if_not_installed("MASS")
  x <- as.numeric(MASS::quine$Eth == "N")
  oracle <- MASS::glm.nb(MASS::quine$Days ~ x)
  model <- optimize_latent_gp(
    x, MASS::quine$Days, NULL, negative_binomial_likelihood(), linear_mean()
  )
  expect_equal(unname(estimates(model)), unname(c(oracle$theta, coef(oracle))), tolerance = 1e-4)
})

test_both_backends("counts that are not overdispersed reach the Poisson limit", {
  learn <- function(likelihood) {
    optimize_latent_gp(1:40, rep(c(4, 5, 6, 5), 10), rbf_kernel(), likelihood, estimated_mean())
  }
  expect_warning(
    model <- learn(negative_binomial_likelihood()), "Poisson limit",
    class = "gaussianprocesses_bound_warning"
  )
  poisson <- ignore_bounds(learn(poisson_likelihood()))
  expect_lt(abs(log_marginal_likelihood(model) - log_marginal_likelihood(poisson)), 0.01)
  expect_equal(predict(model, 20.5)$response_mean, 5, tolerance = 1e-3)
})

test_both_backends("separated classes are reported, and a prior gives a finite answer", {
  x <- c(-5:-1, 1:5)
  learn <- function(mean) {
    ignore_bounds(optimize_latent_gp(x, x > 0, rbf_kernel(), bernoulli_likelihood("probit"), mean))
  }
  expect_warning(learn(linear_mean()), "prior", class = "gaussianprocesses_separation_warning")
  model <- expect_silent(learn(linear_mean(coefficient_prior(0, 4))))
  expect_equal(predict(model, 0)$probability, 0.5, tolerance = 1e-6)
  expect_gt(predict(model, 5)$probability, 0.7)
})

test_that("Newton iterations that cannot converge still give a model, and a warning", {
  data <- wave_counts()
  learn <- function(iterations) {
    optimize_latent_gp(
      data$x, data$y, rbf_kernel(), poisson_likelihood(), max_iterations = iterations
    )
  }
  expect_warning(model <- learn(1), class = "gaussianprocesses_convergence_warning")
  expect_equal(model$kernel, learn(100)$kernel)
})

test_both_backends("a latent search uses no random numbers", {
  data <- wave_counts()
  set.seed(1)
  before <- .Random.seed
  model <- optimize_latent_gp(data$x, data$y, rbf_kernel(), poisson_likelihood())
  expect_identical(.Random.seed, before)
  expect_identical(optimize_latent_gp(data$x, data$y, rbf_kernel(), poisson_likelihood()), model)
})

test_that("a large problem carries its trials and weights through screening", {
  set.seed(3)
  x <- runif(600)
  trials <- sample(5, 600, replace = TRUE)
  y <- rbinom(600, trials, plogis(1 + sin(20 * x)))
  learn <- function(kernel, ...) {
    optimize_latent_gp(
      x, y, kernel, binomial_likelihood(), estimated_mean(), trials = trials,
      weights = rep(1:2, 300), ...
    )
  }
  model <- learn(matern52_kernel())
  thorough <- learn(model$kernel, n_starts = 1, control = list(abstol = 1e-8))
  expect_lt(log_marginal_likelihood(thorough) - log_marginal_likelihood(model), 0.005)
  refit <- fit_latent_gp(
    x, y, model$kernel, binomial_likelihood(), constant_mean(coef(model)),
    trials = trials, weights = rep(1:2, 300)
  )
  expect_equal(log_marginal_likelihood(model), log_marginal_likelihood(refit))
})

test_that("an optimum that is an error of the Laplace approximation is avoided, or else reported", {
  y <- as.numeric(1:60 %% 6 == 0)
  learn <- function(...) {
    ignore_bounds(optimize_latent_gp(
      1:60, y, white_noise_kernel(500), bernoulli_likelihood(), estimated_mean(), ...
    ))
  }
  expect_warning(
    model <- learn(upper = c(variance = 1e4)), "spurious",
    class = "gaussianprocesses_approximation_warning"
  )
  # The responses are independent under this kernel, so no true likelihood exceeds the binomial's.
  most <- sum(dbinom(y, 1, mean(y), log = TRUE))
  expect_gt(log_marginal_likelihood(model), most + 5)
  expect_lt(log_marginal_likelihood(suppressWarnings(learn())), most + 1.5)
  steadied <- expect_silent(learn(priors = list(variance = pc_variance_prior(2))))
  expect_lt(log_marginal_likelihood(steadied), most + 1)
})

test_that("every method and kind of likelihood is climbed to a stationary point", {
  set.seed(4)
  x <- runif(80)
  f <- 2 * sin(9 * x)
  stationary <- function(y, likelihood, ...) {
    model <- optimize_latent_gp(x, y, rbf_kernel(), likelihood, ...)
    expect_gt(model$kernel$parameters$variance, 0.3)
    expect_lt(max(abs(log_marginal_likelihood_gradient(model))), 1e-3)
  }
  stationary(rbinom(80, 1, pnorm(f)), bernoulli_likelihood("probit"), method = "ep")
  stationary(f + rt(80, 2) / 5, student_t_likelihood(), method = "fisher")
  classes <- cut(f + rlogis(80), c(-Inf, -1, 1, Inf))
  stationary(classes, categorical_likelihood())
})

test_that("a subset of a softmax problem is the problem of those rows", {
  x <- (1:30)^1.5 / 100
  y <- gl(3, 1, 30)
  rows <- c(2, 3, 7, 11, 12, 19, 25)
  problem <- latent_problem(
    x, y, rbf_kernel(), categorical_likelihood(), linear_mean(coefficient_prior(0, 2)), NULL,
    "laplace", 100, 1e-14, jitter_policy()
  )
  direct <- fit_latent_gp(
    x[rows], y[rows], rbf_kernel(), categorical_likelihood(), linear_mean(coefficient_prior(0, 2))
  )
  fit <- with_session(subset_problem(problem, rows), session_fit)
  expect_equal(fit$value, log_marginal_likelihood(direct))
})

test_that("a function that runs through heavy-tailed noise does not win", {
  set.seed(1)
  x <- runif(200)
  y <- 0.3 * sin(6 * x) + 0.4 * rt(200, 8)
  model <- ignore_bounds(optimize_latent_gp(
    x, y, matern32_kernel(), student_t_likelihood(), method = "fisher", n_starts = 12
  ))
  expect_gt(cor(fitted(model), sin(6 * x)), 0.9)
  expect_equal(model$likelihood$parameters$scale, 0.4, tolerance = 0.25)
  # The optimum that was passed over has the higher approximate value.
  expect_gt(max(model$optimization$optima$log_marginal_likelihood), logLik(model)[[1]] + 1)
})
