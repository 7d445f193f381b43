d <- survey()
train <- 1:16
test <- 17:24
kernel <- matern32_kernel(0.8, 1.5)
fit <- function(y, likelihood, ...) fit_latent_gp(d$lon[train], y[train], kernel, likelihood, ...)

test_that("measurements are scored as new observations, against the training moments", {
  model <- fit_gp(d$lon[train], d$y[train], kernel, 0.1)
  normal <- function(y, mean, sd) gp_scores(y, mean, sd, 0.6, mean(d$y[train]), var(d$y[train]))
  prediction <- predict(model, d$lon[test])
  held_out <- normal(d$y[test], prediction$mean, prediction$observation_sd)
  loo <- loo_gp(model)
  for (same in list(model, fit(d$y, gaussian_likelihood(0.1)))) {
    expect_equal(gp_holdout_scores(same, d$lon[test], d$y[test], 0.6), held_out)
    expect_equal(gp_loo_scores(same, 0.6), normal(d$y[train], loo$mean, loo$sd))
  }
  noisier <- gp_holdout_scores(model, d$lon[test], d$y[test], observation_noise_variance = 2)
  expect_equal(noisier$pointwise$sd, sqrt(prediction$latent_variance + 2))
  constant <- gp_holdout_scores(fit_gp(1:3, c(1, 1, 1), kernel), 4:5, 1:2)
  expect_identical(constant$summary[["msll"]], NA_real_)
})

test_that("classes are matched to the training levels by label", {
  labels <- factor(c("absent", "present")[d$present + 1])
  model <- fit(labels, bernoulli_likelihood())
  expected <- gp_classification_scores(d$present[test], predict(model, d$lon[test])$probability, 3)
  codings <- list(labels, factor(labels, rev(levels(labels))), as.character(labels), d$present)
  for (y in codings) {
    expect_equal(gp_holdout_scores(model, d$lon[test], y[test], n_bins = 3), expected)
  }
  expect_identical(gp_holdout_scores(model, 1, factor("present"))$pointwise$observed, 1)
  expect_gp_error(gp_holdout_scores(model, 1, factor("seen")), "`seen`")
  expect_equal(gp_loo_scores(model), gp_classification_scores(labels[train], loo_gp(model)$mean))
})

test_that("counts are scored with their own likelihood and exposure", {
  for (likelihood in list(poisson_likelihood(), negative_binomial_likelihood(3))) {
    model <- fit(d$n, likelihood, exposure = d$hours[train])
    scores <- function(rows, mean, variance) {
      gp_count_scores(d$n[rows], mean, variance, d$hours[rows], seed = 1, likelihood = likelihood)
    }
    prediction <- predict(model, d$lon[test])
    expect_equal(
      gp_holdout_scores(model, d$lon[test], d$n[test], seed = 1, exposure = d$hours[test]),
      scores(test, prediction$mean, prediction$latent_variance)
    )
    loo <- loo_gp(model)
    expect_equal(
      gp_loo_scores(model, seed = 1), scores(train, loo$latent_mean, loo$latent_variance)
    )
    expect_gp_error(gp_holdout_scores(model, d$lon[test], d$n[test]), "`exposure` must be given")
  }
})

test_that("binomial responses need their trials, in either form", {
  successes <- d$n %% 4
  model <- fit(successes, binomial_likelihood(), trials = 5)
  score <- function(y, ...) gp_holdout_scores(model, d$lon[test], y, seed = 1, ...)
  y <- successes[test]
  expect_equal(score(cbind(y, 6 - y)), score(y, trials = 6))
  expect_equal(
    score(y, trials = 6)$pointwise$predictive_mean, 6 * predict(model, d$lon[test])$probability
  )
  expect_gp_error(score(y), "`trials` must be given")
  empty <- fit(replace(successes, 1, 0), binomial_likelihood(), trials = c(0, rep(5, 15)))
  expect_identical(gp_loo_scores(empty)$summary[["n"]], 15)
  expect_false(anyNA(loo_gp(empty)))
})

test_that("heavy-tailed measurements are scored by their own predictive distribution", {
  model <- fit(d$y, student_t_likelihood(df = 2, scale = 0.3), method = "fisher")
  scores <- gp_holdout_scores(model, d$lon[test], d$y[test], 0.8)
  prediction <- predict(model, d$lon[test], interval_level = 0.8)
  average <- function(fun) {
    weighted <- function(f) {
      fun((d$y[17] - f) / 0.3, 2) * dnorm(f, prediction$mean[1], prediction$latent_sd[1])
    }
    integrate(weighted, -10, 10, rel.tol = 1e-10)$value
  }
  expect_equal(scores$pointwise$log_score[1], log(average(dt) / 0.3))
  expect_equal(scores$pointwise$pit[1], average(pt))
  expect_equal(scores$calibration$width, mean(prediction$prediction_interval %*% c(-1, 1)))
  normal <- gp_scores(1:2, 1:2, 1:2)
  expect_identical(lapply(scores, names), lapply(normal, names))
  expect_equal(gp_loo_scores(model)$pointwise$log_score, loo_gp(model)$log_predictive_density)
})

test_that("bad arguments are refused by name", {
  model <- fit_gp(0, 1, rbf_kernel(), 0)
  expect_gp_error(gp_holdout_scores(model, 1:2), "`y`")
  expect_gp_error(gp_holdout_scores(model, 1:2, 1:3), "`y`")
  expect_gp_error(gp_holdout_scores(model, 1:2, 1:2, noise = 1), "`noise`")
  expect_gp_error(gp_holdout_scores(model, 1:2, 1:2, exposure = 2), "`exposure`")
  expect_gp_error(gp_holdout_scores(model, 1:0, 1:2), "Point 2")
  expect_gp_error(gp_loo_scores(model, c(0.5, 0.5)), "`interval_levels`")
  expect_gp_error(gp_loo_scores("model"), "`model`")
})
