x <- survey_inputs()
new <- rbind(x[3, ], c(1.1, 2.2), c(1.2, 2.2), c(9, -3))
kernel <- sum_kernel(matern52_kernel(0.8, c(1.3, 2.5)), rbf_kernel(0.2, 0.6))
means <- oracle_means(2)

for (name in names(means)) {
  treatment <- means[[name]]

  test_that(paste("exact models follow the dense formulas:", name), {
    y <- survey()$y
    for (noise in list(0.1, seq(0, 0.5, length.out = 24))) {
      model <- fit_gp(x, y, kernel, noise, treatment$mean)
      oracle <- oracle_exact(x, y, kernel, noise, treatment, new)
      prediction <- predict_gp(model, new, 0.8, TRUE, observation_noise_variance = 1:4)
      expect_equal(log_marginal_likelihood(model), oracle$value, tolerance = 1e-11)
      expect_equal(model$alpha, oracle$alpha, tolerance = 1e-10)
      expect_equal(model$cholesky, oracle$cholesky, tolerance = 1e-11)
      expect_equal(fitted(model), y - noise * oracle$alpha, tolerance = 1e-10)
      expect_equal(residuals(model), noise * oracle$alpha, tolerance = 1e-10)
      expect_equal(prediction$mean, oracle$mean, tolerance = 1e-10)
      expect_equal(prediction$latent_covariance, oracle$joint, tolerance = 1e-10)
      expect_equal(prediction$observation_covariance, oracle$joint + diag(1:4), tolerance = 1e-10)
      expect_identical(diag(prediction$latent_covariance), prediction$latent_variance)
      expect_identical(prediction$latent_covariance, t(prediction$latent_covariance))
      half <- qnorm(0.9) * sqrt(diag(oracle$joint) + 1:4)
      expect_equal(
        prediction$prediction_interval,
        cbind(lower = oracle$mean - half, upper = oracle$mean + half)
      )
      if (name == "zero") next
      expect_equal(unname(coef(model)), oracle$coef, tolerance = 1e-10)
      expect_equal(unname(vcov(model)), oracle$vcov, tolerance = 1e-10)
      if (name == "fixed") next
      expect_equal(model$mean_fit$coefficient_factor, chol(solve(vcov(model))), tolerance = 1e-10)
    }
  })

  test_that(paste("a Gaussian likelihood gives the exact model:", name), {
    y <- survey()$y
    exact <- fit_gp(x, y, kernel, 0.1, treatment$mean)
    latent <- fit_latent_gp(x, y, kernel, gaussian_likelihood(0.1), treatment$mean)
    expect_equal(logLik(latent), logLik(exact))
    expect_equal(coef(latent), coef(exact))
    expect_equal(vcov(latent), vcov(exact))
    expect_equal(fitted(latent), fitted(exact))
    expect_equal(residuals(latent), residuals(exact))
    expect_equal(latent$alpha, exact$alpha)
    expect_equal(
      unname(log_marginal_likelihood_gradient(latent)),
      unname(log_marginal_likelihood_gradient(exact))
    )
    # For a latent model REML is the vague prior, in predictions too.
    if (name == "reml") exact <- fit_gp(x, y, kernel, 0.1, means$vague$mean)
    shared <- c("mean", "latent_variance", "latent_covariance", "prediction_interval")
    expect_equal(
      predict(latent, new, include_covariance = TRUE)[shared],
      predict(exact, new, include_covariance = TRUE)[shared]
    )
  })
}

for (family in names(survey_responses())) {
  case <- survey_responses()[[family]]
  fit <- function(mean) {
    fit_latent_gp(
      x, case$y, kernel, case$likelihood, mean, case$exposure,
      convergence_tolerance = 1e-20
    )
  }

  test_that(paste("latent models follow the dense formulas:", family), {
    for (treatment in means[c("zero", "fixed", "ml", "gaussian")]) {
      model <- fit(treatment$mean)
      if (treatment$method == "ml") treatment$b <- unname(coef(model))
      oracle <- oracle_latent(x, kernel, case$terms, treatment, new)
      fields <- c("mode", "alpha", "curvature", "b_cholesky")
      expect_equal(model[fields], oracle[fields], tolerance = 1e-9)
      expect_equal(log_marginal_likelihood(model), oracle$value, tolerance = 1e-10)
      prediction <- predict_latent_gp(model, new, include_covariance = TRUE)
      expect_equal(prediction$mean, oracle$mean, tolerance = 1e-9)
      expect_equal(prediction$latent_covariance, oracle$joint, tolerance = 1e-9)
      if (treatment$method == "fixed") next
      h <- cbind(1, x)
      precision <- t(h) %*% solve(evaluate_kernel(kernel, x) + diag(1 / oracle$curvature), h)
      if (treatment$method == "gaussian") {
        precision <- precision + solve(treatment$covariance)
        shift <- drop(treatment$covariance %*% t(h) %*% oracle$alpha)
        expect_equal(unname(coef(model)), treatment$b + shift, tolerance = 1e-9)
      }
      expect_equal(unname(vcov(model)), solve(precision), tolerance = 1e-9)
    }
  })

  test_that(paste("estimated coefficients maximize the approximate likelihood:", family), {
    model <- fit(linear_mean())
    k <- evaluate_kernel(kernel, x)
    value <- function(b) oracle_laplace(k, drop(cbind(1, x) %*% b), case$terms)$value
    slope <- central_differences(value, coef(model))
    expect_lt(sqrt(sum(slope * vcov(model) %*% slope)), 1e-6) # in standard errors
    expect_true(model$mean_fit$optimization$converged)
  })

  test_that(paste("a vague prior is the limit of wide ones:", family), {
    vague <- fit(means$vague$mean)
    wide <- fit(linear_mean(coefficient_prior(0, 1e9)))
    expect_equal(coef(vague), coef(wide))
    expect_equal(predict(vague, new)$latent_variance, predict(wide, new)$latent_variance)
    expect_equal(
      log_marginal_likelihood(vague), log_marginal_likelihood(wide) + 1.5 * log(2 * pi * 1e9)
    )
  })
}

test_that("a model without a kernel is the linear or generalized linear model", {
  d <- survey()
  least_squares <- lm(y ~ lon + lat, d)
  exact <- fit_gp(x, d$y, NULL, sigma(least_squares)^2, linear_mean())
  expect_equal(unname(coef(exact)), unname(coef(least_squares)))
  expect_equal(unname(vcov(exact)), unname(vcov(least_squares)))
  counts <- glm(n ~ lon + lat + offset(log(hours)), poisson(), d, control = list(epsilon = 1e-13))
  latent <- fit_latent_gp(x, d$n, NULL, poisson_likelihood(), linear_mean(), d$hours)
  expect_equal(unname(coef(latent)), unname(coef(counts)))
  expect_equal(AIC(latent), AIC(counts))
  expect_equal(residuals(latent, "pearson"), unname(residuals(counts, "pearson")))
})

test_that("polynomial and custom bases give the model of the same columns", {
  d <- survey()
  fit <- function(mean) fit_gp(d$lon, d$y, rbf_kernel(), 0.1, mean)
  polynomial <- fit(polynomial_mean(2))
  custom <- fit(basis_mean(function(x) cbind(one = 1, x = x[, 1], square = x[, 1]^2)))
  expect_equal(polynomial$mean[c("center", "scale")], list(center = 2.875, scale = 2.875))
  expect_named(coef(custom), c("one", "x", "square"))
  expect_equal(log_marginal_likelihood(polynomial), log_marginal_likelihood(custom))
  expect_equal(predict(polynomial, c(-4, 20))$mean, predict(custom, c(-4, 20))$mean)
})

test_that("the block size does not change predictions", {
  grid <- as.matrix(expand.grid(seq(0, 6, 0.5), 0:5))
  d <- survey()
  for (treatment in means[c("ml", "gaussian")]) {
    models <- list(
      fit_gp(x, d$y, kernel, 0.1, treatment$mean),
      fit_latent_gp(x, d$n, kernel, poisson_likelihood(), treatment$mean)
    )
    for (model in models) {
      whole <- predict(model, grid)
      for (size in c(1, 7, 1e6)) {
        expect_equal(predict(model, grid, block_size = size), whole, tolerance = 1e-12)
      }
    }
  }
})

test_that("a weight of two repeats an observation, and a weight of zero drops it", {
  d <- survey()
  weights <- rep(c(1, 2, 0), 8)
  rows <- rep(1:24, weights)
  for (treatment in means[c("zero", "ml", "vague", "gaussian")]) {
    weighted <- fit_latent_gp(
      x, d$n, kernel, poisson_likelihood(), treatment$mean, weights = weights
    )
    repeated <- fit_latent_gp(x[rows, ], d$n[rows], kernel, poisson_likelihood(), treatment$mean)
    expect_equal(log_marginal_likelihood(weighted), log_marginal_likelihood(repeated))
    expect_equal(
      log_marginal_likelihood_gradient(weighted), log_marginal_likelihood_gradient(repeated),
      tolerance = 1e-6
    )
    expect_equal(predict(weighted, new), predict(repeated, new), tolerance = 1e-6)
  }
})
