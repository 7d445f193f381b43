d <- survey()

# Points too far apart to covary, so that every printed number has a closed form.
exact <- fit_gp(c(0, 99), c(1, 3), rbf_kernel(3), 1, constant_mean(estimate_coefficients()))
latent <- fit_latent_gp(c(0, 99), c(1, 1), rbf_kernel(3), poisson_likelihood())

test_that("exact models print and summarize", {
  expect_identical(capture.output(exact), c(
    "Exact Gaussian-process regression model", "  observations: 2", "  input dimensions: 1",
    "  mean: ConstantMean(estimated by ML)", "  mean coefficients: intercept=2",
    "  noise structure: homoscedastic", "  noise variance: 1", "  numerical jitter: 0", "  kernel:",
    "    RBF(variance=3, length_scale=1)", ""
  ))
  expect_identical(capture.output(summary(exact)), c(
    "Exact Gaussian-process regression model", "  observations: 2, input dimensions: 1",
    "  kernel: RBF(variance=3, length_scale=1)", "  mean: ConstantMean(estimated by ML)",
    "  noise: homoscedastic, variance 1", "  log marginal likelihood: -3.474171",
    "  numerical jitter: 0"
  ))
  known <- fit_gp(1:2, 1:2, rbf_kernel() + rbf_kernel(), c(1 / 3, 5 / 3), initial_jitter = 0.01)
  expect_identical(capture.output(known)[5:10], c(
    "  noise structure: known_heteroscedastic",
    "  training noise variance range: [0.333333, 1.66667]",
    "  numerical jitter: 0.03 (0.01 times the covariance scale 3)", "  kernel:", "    SumKernel(",
    "      RBF(variance=1, length_scale=1)"
  ))
  expect_identical(capture.output(summary(known))[c(3, 5)], c(
    "  kernel: SumKernel( RBF(variance=1, length_scale=1) RBF(variance=1, length_scale=1) )",
    "  noise: known per observation, variances [0.333333, 1.66667]"
  ))
})

test_that("latent models summarize", {
  expect_identical(capture.output(summary(latent)), c(
    "Latent Gaussian-process (Laplace) model", "  observations: 2, input dimensions: 1",
    "  kernel: RBF(variance=3, length_scale=1)", "  mean: ZeroMean()",
    "  log marginal likelihood: -3.386294", "  likelihood: PoissonLikelihood(link=log)",
    "  newton iterations: 0", "  newton converged: TRUE", "  numerical jitter: 0"
  ))
})

test_that("predictions print their ranges", {
  expect_identical(capture.output(predict(exact, interval_level = 0.9)), c(
    "Gaussian-process posterior prediction", "  prediction points: 2", "  interval level: 90%",
    "  mean range: [1.25, 2.75]"
  ))
  expect_identical(capture.output(predict(latent, c(0, 50))), c(
    "Latent Gaussian-process prediction (Laplace approximation)", "  prediction points: 2",
    "  latent mean range: [0, 0]", "  response mean range: [1.45499, 4.48169]"
  ))
  classes <- fit_latent_gp(0, 1, rbf_kernel(3), bernoulli_likelihood("probit"), constant_mean(2))
  expect_identical(capture.output(predict(classes, 99))[4], "  probability range: [0.8413, 0.8413]")
})

test_that("printing returns its argument invisibly", {
  objects <- list(
    exact, latent, summary(exact), predict(exact), predict(latent), gp_diagnostics(exact),
    sample_gp_posterior(exact, 1, seed = 1)
  )
  for (object in objects) {
    expect_output(shown <- withVisible(print(object)))
    expect_identical(shown, list(value = object, visible = FALSE))
  }
  expect_invisible(fit_latent_gp(0, 1, rbf_kernel(), poisson_likelihood()))
})

test_that("degrees of freedom count estimated coefficients", {
  sizes <- vapply(oracle_means(1), function(treatment) {
    model <- fit_gp(d$lon, d$y, rbf_kernel(), 0.1, treatment$mean)
    value <- logLik(model)
    expect_equal(AIC(model), 2 * attr(value, "df") - 2 * log_marginal_likelihood(model))
    c(attr(value, "df"), attr(value, "nobs"), nobs(model))
  }, numeric(3))
  expect_equal(sizes, cbind(
    zero = c(0, 24, 24), fixed = c(0, 24, 24), ml = c(2, 24, 24), reml = c(2, 22, 24),
    vague = c(0, 22, 24), gaussian = c(0, 24, 24)
  ))
})

test_that("coefficients are named, even when there are none", {
  expect_identical(coef(latent), setNames(numeric(), character()))
  expect_identical(dim(vcov(latent)), c(0L, 0L))
  expect_equal(vcov(exact), matrix(2, dimnames = list("intercept", "intercept")))
})

test_that("each likelihood's prediction has its own fields", {
  shared <- c(
    "x", "mean", "latent_variance", "latent_sd", "interval_level", "latent_interval",
    "response_mean", "response_variance"
  )
  counts <- predict(latent, 1:2, exposure = 3:4)
  expect_named(counts, c(shared, "rate_interval", "prediction_interval", "exposure"))
  expect_equal(counts$rate_interval, 3:4 * exp(counts$latent_interval))
  classes <- predict(fit_latent_gp(d$lon, d$present, rbf_kernel(), bernoulli_likelihood()), 1:2)
  expect_named(classes, c(shared, "probability", "probability_interval"))
  expect_equal(classes$probability_interval, plogis(classes$latent_interval))
})

test_that("numbers in summaries read as format() writes them", {
  set.seed(1)
  values <- c(rnorm(200) * 10^sample(-20:20, 200, TRUE), 10^(-6:6), 99999.95, -0, NA, NaN, -Inf)
  for (settings in list(list(scipen = 0), list(scipen = 5), list(OutDec = ","))) {
    before <- options(settings)
    found <- format_number(values)
    expected <- vapply(signif(values, 6), format, "", digits = 6)
    options(before)
    expect_identical(found, expected)
  }
})
