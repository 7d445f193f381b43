# Exact class probabilities at the rows of `new`, by weighting draws from the prior with their
# likelihood. The 400,000 draws leave an error of about 0.005.
sampled_probabilities <- function(x, y, kernel, new, weights = 1) {
  set.seed(1)
  root <- chol(evaluate_kernel(kernel, c(x, new)))
  odds <- lapply(levels(y), function(level) exp(matrix(rnorm(4e5 * nrow(root)), 4e5) %*% root))
  total <- Reduce(`+`, odds)
  own <- vapply(seq_along(y), function(i) odds[[as.integer(y[i])]][, i] / total[, i], numeric(4e5))
  likelihood <- as.vector(exp(log(own) %*% rep_len(weights, length(y))))
  vapply(odds, function(odd) {
    colSums(likelihood * (odd / total)[, -seq_along(y), drop = FALSE]) / sum(likelihood)
  }, numeric(length(new)))
}

test_that("corrected probabilities are near the exact ones, where the mode's are not", {
  x <- c(0, 0.6, 2, 2.5, 4)
  y <- factor(c("a", "a", "b", "b", "c"))
  new <- c(0.3, 1.2, 2.2, 3.9)
  kernel <- matern32_kernel(50, 1.5)
  for (weights in list(rep(1, 5L), c(2, 0, 0.5, 1, 3))) {
    exact <- sampled_probabilities(x, y, kernel, new, weights)
    error <- function(method) {
      model <- fit_classes(
        list(x = x, y = y), kernel,
        mean = zero_mean(), method = method, weights = weights
      )
      max(abs(predict(model, new)$probability - exact))
    }
    # A weight of 3 makes a steeper wall, and so a posterior that is further from normal.
    expect_lt(error("corrected"), if (all(weights == 1)) 0.03 else 0.06)
    expect_gt(error("laplace"), 0.25)
  }
})

test_that("the correction keeps the likelihood and its gradient, and reports its own sweeps", {
  data <- three_classes()
  plain <- fit_classes(data, rbf_kernel(100))
  model <- fit_classes(data, rbf_kernel(100), method = "corrected")
  expect_identical(logLik(model), logLik(plain))
  expect_equal(
    log_marginal_likelihood_gradient(model), log_marginal_likelihood_gradient(plain),
    tolerance = 1e-6
  )
  expect_true(model$laplace$converged)
  expect_identical(model$laplace$factorizations, model$laplace$iterations + 1L)
  expected <- predict(model)
  expect_equal(expected$mean, model$mode, tolerance = 1e-8)
  model$posterior$factor <- NULL
  expect_equal(predict(model), expected, tolerance = 1e-10)
})

test_that("without a signal, rare classes keep their frequencies and standard errors", {
  counts <- c(a = 90, b = 8, c = 2)
  data <- list(x = seq_len(100L), y = factor(rep(names(counts), counts)))
  for (kernel in list(NULL, rbf_kernel(1e-9))) {
    model <- fit_classes(
      data, kernel,
      mean = constant_mean(estimate_coefficients()), method = "corrected"
    )
    expect_equal(predict(model, 50)$probability[1L, ], counts / 100, tolerance = 1e-6)
    expect_equal(unname(vcov(model)), diag(1 / counts[-1L]) + 1 / 90, tolerance = 1e-6)
  }
})

test_that("leaving one out of a corrected model is close to refitting", {
  data <- three_classes(30L)
  fit <- function(rows) {
    fit_classes(list(x = data$x[rows, ], y = data$y[rows]), rbf_kernel(20), method = "corrected")
  }
  refitted <- t(vapply(1:30, function(i) {
    predict(fit(-i), data$x[i, , drop = FALSE])$probability[1L, ]
  }, numeric(3L)))
  model <- fit(1:30)
  distance <- function(probability) mean(abs(probability - refitted))
  expect_lt(distance(loo_gp(model)$probability), distance(predict(model)$probability) / 5)
})

test_that("latentgp() is calibrated for well-separated classes, and its methods agree", {
  odd <- seq(1L, 150L, 2L)
  fit <- latentgp(Species ~ gp(.), iris[odd, ])
  test <- iris[-odd, ]
  found <- predict(fit, test, type = "response")
  right <- predict(fit, test, type = "class") == test$Species
  expect_lt(abs(mean(apply(found, 1L, max)) - mean(right)), 0.05)
  expect_equal(fitted(fit), predict(fit, iris[odd, ], type = "response"))
  own <- unname(fitted(fit)[cbind(1:75, as.integer(iris$Species[odd]))])
  expect_equal(unname(residuals(fit)), sqrt(-2 * log(own)))
  expect_equal(
    gp_holdout_scores(fit$gp, formula_inputs(fit, test)$x, test$Species)$summary[["log_loss"]],
    -mean(log(found[cbind(1:75, as.integer(test$Species))]))
  )
  drawn <- simulate(fit, 400L, seed = 1, conditional = TRUE)
  held <- prop.table(exp(predict(fit)), 1L)[cbind(1:75, as.integer(iris$Species[odd]))]
  expect_lt(abs(mean(as.matrix(drawn) == iris$Species[odd]) - mean(held)), 0.004)
})

test_that("the standard errors of probabilities are the spread of their draws", {
  flowers <- iris[seq(1L, 150L, 3L), ]
  fit <- latentgp(Species ~ gp(.), flowers, reml = TRUE, fixed = c(variance = 200))
  new <- iris[c(2L, 71L, 120L), ]
  draws <- sample_gp_posterior(fit$gp, formula_inputs(fit, new)$x, 20000L, seed = 1)$probability
  errors <- predict(fit, new, type = "response", se.fit = TRUE)$se.fit
  # About four standard errors of the draws.
  expect_lt(max(abs(errors - apply(draws, 1:2, sd))), 0.01)
})

test_that("a corrected model of three classes is as confident as it is right", {
  odd <- seq(1, 150, 2)
  x <- scale(iris[1:4])
  model <- optimize_latent_gp(
    x[odd, ], iris$Species[odd], rbf_kernel(), categorical_likelihood(),
    method = "corrected"
  )
  found <- predict(model, x[-odd, ])
  # The accuracy of 75 predictions has a standard error of 0.026. The mode's confidence is 0.59.
  expect_lt(abs(mean(apply(found$probability, 1, max) - (found$class == iris$Species[-odd]))), 0.05)
})
