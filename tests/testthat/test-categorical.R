test_that("the fit and its predictions match whole-matrix algebra", {
  data <- three_classes(levels = c("oak", "ash", "elm", "yew"))
  weights <- rep_len(c(1, 0, 2.5, 1), 24L)
  new <- cbind(c(0.3, 2, 6), 0.5)
  model <- fit_classes(data, weights = weights)
  prior <- function(a, b) diag(4L) %x% (evaluate_kernel(model$kernel, a, b) + 10)
  oracle <- plain_softmax(prior(data$x, data$x), data$y, weights = weights)
  expect_equal(log_marginal_likelihood(model), oracle$value, tolerance = 1e-8)
  expect_equal(as.vector(fitted(model)), oracle$mode, tolerance = 1e-6)

  cross <- prior(new, data$x)
  joint <- prior(new, new) - cross %*% oracle$p %*% t(cross)
  prediction <- predict(model, new, include_covariance = TRUE)
  expect_equal(as.vector(prediction$mean), as.vector(cross %*% oracle$a), tolerance = 1e-6)
  expect_equal(prediction$latent_covariance, joint, tolerance = 1e-6)
  expect_equal(as.vector(prediction$latent_variance), diag(joint), tolerance = 1e-6)
  second <- c(2L, 5L, 8L, 11L)
  expect_equal(unname(prediction$class_covariance[, , 2L]), joint[second, second], tolerance = 1e-6)
  expect_equal(predict(model, new, block_size = 2L)$probability, prediction$probability)
})

test_that("two classes are the logit model with twice the kernel", {
  data <- three_classes(levels = c("no", "yes"))
  for (mean in list(linear_mean(c(0.5, -0.2, 0.3)), linear_mean(estimate_coefficients("reml")))) {
    model <- fit_classes(data, rbf_kernel(3), mean = mean)
    logit <- fit_latent_gp(data$x, data$y, rbf_kernel(6), bernoulli_likelihood(), mean)
    expect_equal(logLik(model), logLik(logit), tolerance = 1e-8)
    expect_equal(unname(coef(model)), unname(coef(logit)), tolerance = 1e-5)
    expect_equal(unname(vcov(model)), unname(vcov(logit)), tolerance = 1e-5)
    ours <- predict(model)
    theirs <- predict(logit)
    expect_lt(max(abs(ours$probability[, "yes"] - theirs$probability)), 1e-4)
    expect_lt(max(abs(ours$probability_interval[, "yes", ] - theirs$probability_interval)), 2e-3)
  }
})

test_that("the gradient matches differences under every mean", {
  data <- three_classes()
  means <- replace(mean_treatments(), "fixed", list(linear_mean(c(0.5, 0, -1, 0, 0.2, 0.3))))
  for (mean in means) {
    expect_latent_gradient(
      data$x, data$y, rbf_kernel(3, c(1, 2)) + linear_kernel(0.2), categorical_likelihood(),
      mean = mean, weights = rep_len(c(1, 0, 2.5, 1), 24L)
    )
  }
})

test_that("estimated coefficients are at the joint mode, against the first class", {
  data <- three_classes()
  model <- fit_classes(data, mean = constant_mean(estimate_coefficients()))
  expect_named(coef(model), c("ash:intercept", "elm:intercept"))
  k <- diag(3L) %x% evaluate_kernel(model$kernel, data$x)
  oracle <- plain_softmax(k, data$y, rep(c(0, coef(model)), each = 24L))
  expect_equal(log_marginal_likelihood(model), oracle$value, tolerance = 1e-8)
  basis <- diag(3L)[, -1L] %x% rep(1, 24L)
  expect_lt(max(abs(crossprod(basis, oracle$a))), 1e-6)
  expect_equal(unname(vcov(model)), solve(t(basis) %*% oracle$p %*% basis), tolerance = 1e-6)
  variance <- diag(k - k %*% oracle$p %*% k)
  expect_equal(as.vector(predict(model)$latent_variance), variance, tolerance = 1e-6)
  expect_identical(attr(logLik(model), "df"), 2L)

  # Without a kernel the intercepts are log ratios of counts, with their textbook covariance.
  counts <- tabulate(data$y)
  plain <- fit_classes(data, NULL, mean = constant_mean(estimate_coefficients()))
  expect_equal(unname(coef(plain)), log(counts[-1L] / counts[1L]), tolerance = 1e-6)
  expect_equal(unname(vcov(plain)), diag(1 / counts[-1L]) + 1 / counts[1L], tolerance = 1e-6)
  expect_equal(unname(predict(plain, cbind(0, 0))$probability[1L, ]), counts / 24, tolerance = 1e-6)
})

test_that("probabilities are averages over the latent posterior", {
  data <- three_classes()
  rule <- normal_rule(150L)
  z <- as.matrix(expand.grid(rule$nodes, rule$nodes))
  for (variance in c(0.5, 30)) {
    prediction <- predict(fit_classes(data, rbf_kernel(variance)), cbind(c(0.3, 2, 5), 0.5))
    contrast <- cbind(-1, diag(2L))
    for (i in 1:3) {
      spread <- chol(contrast %*% prediction$class_covariance[, , i] %*% t(contrast))
      odds <- exp(cbind(0, t(t(z %*% spread) + as.vector(contrast %*% prediction$mean[i, ]))))
      expected <- colSums(as.vector(outer(rule$weights, rule$weights)) * odds / rowSums(odds))
      expect_lt(max(abs(prediction$probability[i, ] - expected)), 1e-3)
    }
    expect_equal(rowSums(prediction$probability), rep(1, 3L), tolerance = 1e-13)
    expect_identical(colnames(prediction$probability), levels(data$y))
    expect_identical(as.integer(prediction$class), max.col(prediction$probability))
  }
})

test_that("the standard methods work, also after saving", {
  data <- three_classes()
  model <- fit_classes(data)
  expect_output(print(model), "CategoricalLikelihood.*classes: .*oak")
  expect_output(print(summary(model)), "CategoricalLikelihood")
  expect_output(print(predict(model)), "prediction points: 24")
  expect_identical(dim(vcov(model)), c(3L, 3L))
  expect_identical(nobs(model), 24L)
  expect_equal(residuals(model), model$alpha, tolerance = 1e-6)
  expect_identical(predict(unserialize(serialize(model, NULL))), predict(model))
  expect_equal(logLik(fit_classes(data, mean = model$mean)), logLik(model))
  for (labels in list(as.character(data$y), 10 * as.integer(data$y))) {
    expect_equal(logLik(fit_classes(list(x = data$x, y = labels))), logLik(model), tolerance = 1e-8)
  }
  model$y[1L] <- 7
  expect_error(predict(model), class = "gaussianprocesses_model_format_error")
})

test_that("a class that never occurs gets a small probability, or a warning", {
  data <- three_classes()
  levels(data$y) <- c(levels(data$y), "yew")
  expect_lt(max(predict(fit_classes(data))$probability[, "yew"]), 0.1)
  expect_warning(
    fit_classes(data, mean = constant_mean(coefficient_prior())), "yew:intercept",
    class = "gaussianprocesses_separation_warning"
  )
})

test_that("what a softmax model cannot do is refused by name", {
  data <- three_classes()
  refused <- function(call, pattern) {
    expect_error(call, pattern, class = "gaussianprocesses_validation_error")
  }
  refused(fit_classes(data, method = "ep"), "`method")
  refused(fit_classes(data, approximation = list()), "`approximation` must come from")
  refused(fit_classes(data, exposure = 2), "`exposure`")
  refused(fit_classes(data, mean = constant_mean(1)), "no effect")
  refused(fit_classes(list(x = data$x, y = data$x[, 2L])), "must hold classes")
  refused(fit_classes(list(x = data$x, y = rep("oak", 24L))), "from 2 to 500 classes")
  refused(fit_classes(list(x = data$x, y = replace(data$y, 3L, NA))), "`y\\[3\\]` is NA")
  refused(predict(fit_classes(data), quadrature_order = 10L), "`quadrature_order`")
  many <- data.frame(x = 1:10000, y = gl(3L, 1L, 10000L))
  expect_length(coef(latentgp(y ~ x, many, "categorical")), 4L)
  refused(evaluate_likelihood(categorical_likelihood(), 1, 0), "one latent value")
  refused(likelihood_predictive(categorical_likelihood(), 0, 1), "one latent value")
})

test_that("conjugate gradients reach the same mode with one factorization", {
  data <- three_classes(70L)
  weights <- rep_len(c(1, 0, 2.5, 1), 70L)
  for (kernel in list(rbf_kernel(3, c(1, 2)), matern12_kernel(20, 0.3))) {
    model <- fit_classes(data, kernel, weights = weights)
    k <- diag(3L) %x% (evaluate_kernel(kernel, data$x) + 10)
    oracle <- plain_softmax(k, data$y, weights = weights)
    expect_identical(model$laplace$factorizations, 1L)
    expect_equal(log_marginal_likelihood(model), oracle$value, tolerance = 1e-8)
    expect_equal(as.vector(fitted(model)), oracle$mode, tolerance = 1e-6)
    # Training points, weightless ones too, are predicted by a short cut.
    joint <- predict(model, data$x, include_covariance = TRUE)$latent_covariance
    expect_equal(joint, k - k %*% oracle$p %*% k, tolerance = 1e-6)
  }
})

test_that("a model predicts the same without its factors, and refuses damaged ones", {
  model <- fit_classes(three_classes(levels = c("oak", "ash", "elm", "yew")))
  new <- cbind(c(0.3, 2, 6), 0.5)
  factor <- model$posterior$factor
  expected <- predict(model, new)
  gradient <- log_marginal_likelihood_gradient(model)
  model$posterior$factor <- NULL
  expect_equal(predict(model, new), expected, tolerance = 1e-12)
  expect_equal(log_marginal_likelihood_gradient(model), gradient, tolerance = 1e-12)
  for (damaged in list(factor[, -1L], -factor)) {
    model$posterior$factor <- damaged
    expect_error(predict(model, new), class = "gaussianprocesses_model_format_error")
  }
})

test_that("the gradient does not depend on where a vanishing class comes", {
  data <- three_classes(levels = c("oak", "ash", "elm"))
  gradient <- function(levels) {
    offsets <- ifelse(levels == "yew", -120, 0)
    mean <- constant_mean(coefficient_prior(offsets, diag(4L)))
    model <- fit_classes(list(x = data$x, y = factor(data$y, levels)), mean = mean)
    log_marginal_likelihood_gradient(model)
  }
  without <- fit_classes(data, mean = constant_mean(coefficient_prior(0, 1)))
  expected <- log_marginal_likelihood_gradient(without)
  expect_equal(gradient(c("oak", "ash", "elm", "yew")), expected, tolerance = 1e-6)
  expect_equal(gradient(c("yew", "oak", "ash", "elm")), expected, tolerance = 1e-6)
})

test_that("separated classes with flat coefficients and large weights converge", {
  for (seed in c(24, 27, 104)) {
    set.seed(seed)
    x <- cbind(runif(100), rbinom(100, 1, 0.3))
    y <- cut(x[, 1] + rnorm(100) / 5, 3, labels = c("a", "b", "c"))
    y[x[, 2] == 1 & y == "c"] <- "a"
    levels(y) <- c(levels(y), "unseen")
    weights <- rpois(100, 3000)
    fit <- function(...) {
      suppressWarnings(fit_latent_gp(
        x, y, matern32_kernel(1, 0.3), categorical_likelihood(),
        linear_mean(estimate_coefficients()),
        weights = weights, ...
      ))
    }
    model <- fit()
    expect_true(model$laplace$converged)
    # Each step adds about 1 to a separating coefficient, and almost nothing to the likelihood.
    expect_lt(max(abs(coef(model))), 1e3)
    expect_equal(logLik(model), logLik(fit(convergence_tolerance = 1e-6)), tolerance = 1e-8)
  }
})
