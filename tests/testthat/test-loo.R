d <- survey()
x <- survey_inputs()
kernel <- matern32_kernel(0.8, 1.5)
means <- lapply(oracle_means(2), `[[`, "mean")

# The given fields of the prediction of each point by `predictor(i)`, a column each.
refits <- function(predictor, fields, rows = 1:24) {
  t(vapply(rows, function(i) unname(unlist(predictor(i)[fields])), numeric(length(fields))))
}

test_that("exact leave-one-out predictions equal refits", {
  noise <- seq(0, 0.3, length.out = 24)
  for (mean in means) {
    loo <- loo_gp(fit_gp(x, d$y, kernel, noise, mean), 0.7)
    refit <- refits(function(i) {
      model <- fit_gp(x[-i, ], d$y[-i], kernel, noise[-i], mean)
      predict_gp(model, x[i, , drop = FALSE], observation_noise_variance = noise[i])
    }, c("mean", "observation_sd"))
    centre <- refit[, 1]
    sd <- refit[, 2]
    z <- (d$y - centre) / sd
    expect_equal(loo, tolerance = 1e-10, data.frame(
      observation = 1:24, observed = d$y, mean = centre, variance = sd^2, sd = sd,
      residual = d$y - centre, standardized_residual = z, pit = pnorm(z),
      lower = centre - qnorm(0.85) * sd, upper = centre + qnorm(0.85) * sd,
      covered = abs(z) <= qnorm(0.85), log_predictive_density = dnorm(z, log = TRUE) - log(sd)
    ))
  }
})

test_that("without a kernel they are the deleted residuals of least squares", {
  loo <- loo_gp(fit_gp(x, d$y, NULL, 0.3, linear_mean()))
  expect_equal(loo$residual, unname(rstandard(lm(d$y ~ x), type = "predictive")))
})

test_that("jitter counts as variance, and one observation is predicted by the prior", {
  jittered <- fit_gp(x, d$y, kernel, 0.2, initial_jitter = 0.1)
  expect_equal(loo_gp(jittered), loo_gp(fit_gp(x, d$y, kernel, 0.3)))
  alone <- loo_gp(fit_gp(0, 5, kernel, 0.2, constant_mean(2)))
  expect_equal(unlist(alone[c("mean", "variance")]), c(mean = 2, variance = 1))
})

test_that("cavities are exact for a Gaussian likelihood", {
  for (mean in means[names(means) != "reml"]) {
    exact <- loo_gp(fit_gp(x, d$y, kernel, 0.1, mean))
    latent <- loo_gp(fit_latent_gp(x, d$y, kernel, gaussian_likelihood(0.1), mean))
    expect_named(latent, c(names(exact), "latent_mean", "latent_variance"))
    expect_equal(latent[names(exact)], exact)
    expect_equal(latent$latent_variance, exact$variance - 0.1)
  }
})

for (family in names(survey_responses())) {
  case <- survey_responses()[[family]]
  fit <- function(mean, rows = 1:24) {
    fit_latent_gp(x[rows, ], case$y[rows], kernel, case$likelihood, mean, case$exposure[rows])
  }

  test_that(paste("a cavity is the prediction from the other sites:", family), {
    model <- fit(means$gaussian)
    sites <- model$mode + model$alpha / model$curvature
    dense <- refits(function(i) {
      oracle_exact(
        x[-i, ], sites[-i], kernel, 1 / model$curvature[-i], oracle_means(2)$gaussian,
        x[i, , drop = FALSE]
      )
    }, c("mean", "joint"))
    expect_equal(unname(as.matrix(loo_gp(model)[c("latent_mean", "latent_variance")])), dense)
  })

  test_that(paste("cavities are close to refits:", family), {
    for (mean in list(zero_mean(), constant_mean(estimate_coefficients()), means$gaussian)) {
      model <- fit(mean)
      loo <- loo_gp(model)
      refit <- refits(
        function(i) predict(fit(mean, -i), x[i, , drop = FALSE]), c("mean", "latent_sd")
      )
      # A cavity is one Newton step from the full fit, so it covers most of the way to the refit.
      missed <- mean(abs(loo$latent_mean - refit[, 1]))
      expect_lt(missed, 0.1 * mean(abs(model$mode - refit[, 1])))
      missed <- mean(abs(sqrt(loo$latent_variance) - refit[, 2]))
      expect_lt(missed, 0.25 * mean(abs(predict(model)$latent_sd - refit[, 2])))
    }
  })
}

test_that("the cavities of expectation propagation are close to refits", {
  fit <- function(rows) {
    fit_latent_gp(x[rows, ], d$present[rows], kernel, bernoulli_likelihood("probit"), method = "ep")
  }
  model <- fit(1:24)
  refit <- refits(function(i) predict(fit(-i), x[i, , drop = FALSE]), "probability")[1, ]
  missed <- mean(abs(loo_gp(model)$mean - refit))
  expect_lt(missed, 0.02 * mean(abs(predict(model)$probability - refit)))
})

test_that("the columns for counts describe the predictive distribution", {
  loo <- loo_gp(fit_latent_gp(x, d$n, kernel, poisson_likelihood(), exposure = d$hours), 0.8)
  rule <- normal_rule(200L)
  for (i in c(1, 6, 24)) {
    rate <- d$hours[i] * exp(loo$latent_mean[i] + sqrt(loo$latent_variance[i]) * rule$nodes)
    cdf <- function(k) vapply(k, function(k) sum(rule$weights * ppois(k, rate)), 0)
    ends <- cdf(d$n[i] - 1:0)
    expect_equal(c(loo$pit_lower[i], loo$pit_upper[i], loo$pit[i]), c(ends, mean(ends)))
    expect_equal(loo$log_predictive_density[i], log(diff(ends)))
    expect_equal(loo$mean[i], sum(rule$weights * rate))
    expect_equal(c(loo$lower[i], loo$upper[i]), c(sum(cdf(0:200) < 0.1), sum(cdf(0:200) < 0.9)))
  }
})

test_that("an expected count that overflows gives no NaN", {
  expect_false(anyNA(loo_gp(fit_latent_gp(0, 31, rbf_kernel(1e4), poisson_likelihood()))))
})

test_that("the columns for classes describe the predicted probability", {
  loo <- loo_gp(fit_latent_gp(x, d$present, kernel, bernoulli_likelihood("probit")))
  p <- pnorm(loo$latent_mean / sqrt(1 + loo$latent_variance))
  expect_equal(loo$mean, p)
  expect_equal(loo$pit, ifelse(d$present == 1, 1 - p / 2, (1 - p) / 2))
  expect_equal(loo$log_predictive_density, dbinom(d$present, 1, p, log = TRUE))
})

test_that("an observation of zero weight is predicted as held-out data are", {
  weights <- replace(rep(1, 24), 5, 0)
  model <- fit_latent_gp(x, d$n, kernel, poisson_likelihood(), means$gaussian, weights = weights)
  prediction <- predict(model, x[5, , drop = FALSE])
  expect_equal(loo_gp(model)$latent_mean[5], prediction$mean)
  expect_equal(loo_gp(model)$latent_variance[5], prediction$latent_variance)
})

test_that("an observation that alone determines a coefficient gets no prediction", {
  basis <- function(inputs) cbind(1, inputs[, 1] == x[4, 1])
  model <- fit_gp(x, d$y, kernel, 0.1, basis_mean(basis))
  warned <- "gaussianprocesses_loo_warning"
  expect_warning(loo <- loo_gp(model), "`4`", class = warned)
  expect_true(all(is.na(loo[4, -(1:2)])))
  refit <- refits(function(i) {
    predict(fit_gp(x[-i, ], d$y[-i], kernel, 0.1, basis_mean(basis)), x[i, , drop = FALSE])
  }, c("mean", "observation_variance"), rows = (1:24)[-4])
  expect_equal(cbind(loo$mean, loo$variance)[-4, ], refit)
  expect_warning(scores <- gp_loo_scores(model), class = warned)
  expect_equal(scores$pointwise$mean, refit[, 1])
  expect_warning(calibration <- gp_calibration_diagnostics(model), class = warned)
  expect_false(anyNA(unlist(calibration)))
  counts <- fit_latent_gp(x, d$n, kernel, poisson_likelihood(), basis_mean(basis))
  expect_warning(loo <- loo_gp(counts), class = warned)
  expect_identical(which(!complete.cases(loo)), 4L)
  expect_false(
    anyNA(loo_gp(fit_gp(x, d$y, kernel, 0.1, basis_mean(basis, coefficient_prior(0, 1)))))
  )
  expect_gp_error(loo_gp(fit_gp(1:2, 1:2, kernel, 0.1, linear_mean())), "as many coefficients")
})

test_that("bad arguments are refused", {
  expect_gp_error(loo_gp(), "`model`")
  expect_gp_error(loo_gp(lm(d$y ~ 1)), "`model`")
  expect_gp_error(loo_gp(fit_gp(x, d$y, kernel), 95), "`interval_level`")
})
