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

weak_binary_data <- function(seed) {
  set.seed(seed)
  d <- data.frame(a = runif(120), b = runif(120), z = rnorm(120))
  d$y <- rbinom(120, 1, plogis(0.32 * d$z + 0.5 * sin(5 * d$a)))
  d
}

test_that("a binary field that acts as noise does not inflate the coefficients", {
  # The change of the slope from that of glm(), in its standard errors
  shift <- function(seed, link = "logit", ...) {
    d <- weak_binary_data(seed)
    fit <- ignore_bounds(latentgp(y ~ z + gp(a, b), d, binomial(link), ...))
    plain <- coef(summary(glm(y ~ z, binomial(link), d)))["z", ]
    abs(coef(fit)[["z"]] - plain[["Estimate"]]) / plain[["Std. Error"]]
  }
  # The true field is weak, so leaving it out moves the slope by less than its own error.
  expect_lt(max(vapply(c(1:12, 25, 62, 63, 83), shift, 0)), 1)
  # The roughest of 120 seeds: under any link the slope stays within the 95% interval of glm().
  expect_lt(shift(106), 1.96)
  for (link in c("probit", "cloglog")) expect_lt(shift(62, link), 1.96)
  expect_gt(shift(62, method = "ep", reml = FALSE), 10)
})

test_that("a binary model maximizes the likelihood times its priors, in any units", {
  d <- weak_binary_data(106)
  d$y <- rbinom(120, 1, pnorm(2 * sin(5 * d$a)))
  learn <- function(kernel, x = d$a, ...) {
    optimize_latent_gp(
      x, d$y, kernel, bernoulli_likelihood("probit"), linear_mean(estimate_coefficients()),
      method = "ep", ...
    )
  }
  expect_named(learn(rbf_kernel())$optimization$priors, c("variance", "length_scale"))
  model <- learn(rbf_kernel(), priors = list(
    variance = half_cauchy_prior(0.5), length_scale = lognormal_prior(-1)
  ))
  variance <- model$optimization$optimized_parameters[["variance"]]
  expect_equal(model$optimization$log_prior - dnorm(
    log(model$optimization$optimized_parameters[["length_scale"]]), -1, log = TRUE
  ), log(dcauchy(sqrt(variance), 0, 0.5) / dcauchy(0, 0, 0.5)))
  expect_equal(
    log_marginal_likelihood_gradient(model)[["variance"]], variance / (0.25 + variance),
    tolerance = 1e-4
  )
  varying <- function(x) ignore_bounds(learn(linear_kernel() * rbf_kernel(), x))$mode
  expect_equal(varying(1000 * d$a), varying(d$a), tolerance = 1e-3)
})

test_that("under EP, the matrix interface does not inflate a slope either", {
  d <- weak_binary_data(62)
  model <- optimize_latent_gp(
    as.matrix(d[c("a", "b", "z")]), d$y, select_dimensions(matern32_kernel(), 1:2),
    bernoulli_likelihood(), linear_mean(estimate_coefficients()),
    method = "ep"
  )
  plain <- coef(summary(glm(y ~ a + b + z, binomial, d)))["z", ]
  expect_lt(abs(coef(model)[[4L]] - plain[["Estimate"]]), plain[["Std. Error"]])
})

test_that("a random intercept for each binary response leaves the probabilities of glm()", {
  d <- cbind(weak_binary_data(1), row = 1:120)
  fit <- latentgp(y ~ z + (1 | row), d, binomial())
  expected <- predict(glm(y ~ z, binomial, d), type = "response", se.fit = TRUE)
  found <- predict(fit, transform(d, row = 0), type = "response")
  expect_lt(max(abs(found - expected$fit) / expected$se.fit), 1 / 4)
  expect_equal(confint(fit, "(1 | row) sd")[[1]], 0)
})

test_that("heavy-tailed noise is not mistaken for a field that runs through the responses", {
  learn <- function(seed, ...) {
    set.seed(seed)
    x <- matrix(runif(240), 120)
    y <- sin(12 * x[, 1]) * cos(12 * x[, 2]) + 0.5 * rt(120, 3)
    ignore_bounds(optimize_latent_gp(
      x, y, matern32_kernel(), student_t_likelihood(), estimated_mean(),
      method = "fisher", ...
    ))
  }
  for (seed in c(2, 5, 9)) {
    # Every start climbs to a scale below 0.25. The true one is known to about a seventh of itself.
    expect_no_warning(model <- learn(seed))
    expect_equal(model$likelihood$parameters$scale, 0.5, tolerance = 2 / 7)
  }
  expect_warning(
    learn(seed, lower = c(likelihood.scale = 1e-3)),
    class = "gaussianprocesses_approximation_warning"
  )
})

test_that("a strong binary field keeps its variance under the Laplace approximation", {
  set.seed(1)
  d <- data.frame(a = runif(400), b = runif(400), z = rnorm(400))
  d$y <- rbinom(400, 1, plogis(d$z + 16 * sin(8 * d$a) * cos(8 * d$b)))
  learn <- function(method) latentgp(y ~ z + gp(a, b), d, binomial(), method = method)
  # Taken for spurious, the field would be cut to an sd of 3.4, and the slope with it.
  expect_no_warning(fit <- learn("corrected"))
  expect_gt(summary(fit)$parameters$estimate[1], 5)
  ep <- coef(summary(learn("ep")))["z", ]
  expect_lt(abs(coef(fit)[["z"]] - ep[["Estimate"]]), ep[["Std. Error"]])
})
