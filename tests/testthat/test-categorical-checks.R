test_that("draws have the posterior's moments and probabilities", {
  model <- fit_classes(three_classes())
  new <- cbind(c(0.5, 3), 0.5)
  prediction <- predict(model, new, interval_level = 0.8)
  draws <- sample_gp_posterior(model, new, 20000L, type = "observation", seed = 1)
  expect_identical(dim(draws$latent), c(2L, 3L, 20000L))
  expect_output(print(draws), "20000 at 2 input")
  # Each limit is about four standard errors.
  expect_lt(max(abs(rowMeans(draws$latent, dims = 2L) - prediction$mean)), 0.07)
  expect_equal(cov(t(draws$latent[2L, , ])), prediction$class_covariance[, , 2L], tolerance = 0.04)
  expect_lt(max(abs(rowMeans(draws$probability, dims = 2L) - prediction$probability)), 0.007)
  upper <- apply(draws$probability, 1:2, quantile, 0.9)
  expect_lt(max(abs(upper - prediction$probability_interval[, , "upper"])), 0.015)
  frequencies <- table(factor(draws$observation[1L, ], model$response_levels)) / 20000
  expect_lt(max(abs(frequencies - prediction$probability[1L, ])), 0.014)
})

test_that("leaving one out is close to refitting", {
  data <- three_classes(45L)
  for (mean in lapply(list(coefficient_prior(0, 4), estimate_coefficients()), constant_mean)) {
    left_out <- loo_gp(fit_classes(data, rbf_kernel(2), mean = mean))
    refitted <- t(vapply(1:45, function(i) {
      model <- fit_classes(list(x = data$x[-i, ], y = data$y[-i]), rbf_kernel(2), mean = mean)
      predict(model, data$x[i, , drop = FALSE])$probability[1L, ]
    }, numeric(3L)))
    # The probabilities of the full fit are over 0.1 away.
    expect_lt(max(abs(left_out$probability - refitted)), 0.02)
    expect_identical(left_out$observed, data$y)
  }
})

test_that("with two classes, leaving one out is that of the logit model", {
  data <- three_classes(levels = c("no", "yes"))
  weights <- rep_len(c(1, 0, 2.5, 1), 24L)
  for (mean in list(zero_mean(), linear_mean(coefficient_prior()))) {
    model <- fit_classes(data, rbf_kernel(3), mean = mean, weights = weights)
    logit <- fit_latent_gp(
      data$x, data$y, rbf_kernel(6), bernoulli_likelihood(), mean,
      weights = weights
    )
    expect_lt(max(abs(loo_gp(model)$probability[, "yes"] - loo_gp(logit)$mean)), 2e-4)
  }
})

test_that("scores follow their definitions, and match classes by label", {
  probability <- rbind(c(a = 0.7, b = 0.2, c = 0.1), c(0.1, 0.3, 0.6))
  scores <- gp_classification_scores(c("a", "b"), probability)
  expect_equal(
    scores$summary,
    c(n = 2, log_loss = -log(0.21) / 2, brier_score = 0.5, accuracy = 0.5, ece = 0.45)
  )
  expect_output(print(scores), "2 responses in 3 classes")
  expect_gp_error(gp_classification_scores(c("a", "z"), probability), "z")
  expect_gp_error(gp_classification_scores(c("a", "b"), 2 * probability), "rowSums")
  expect_gp_error(gp_classification_scores(c("a", "b"), unname(probability)), "column names")

  data <- three_classes()
  model <- fit_classes(data)
  held_out <- gp_holdout_scores(model, data$x, factor(data$y, rev(levels(data$y))))
  own <- predict(model)$probability[cbind(1:24, as.integer(data$y))]
  expect_equal(held_out$summary[["log_loss"]], -mean(log(own)))
  expect_equal(
    gp_loo_scores(model)$summary[["log_loss"]], -mean(loo_gp(model)$log_predictive_density)
  )
})
