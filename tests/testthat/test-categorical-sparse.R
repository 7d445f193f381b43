# With every earlier point as a neighbour, the sparse prior is the dense one but for its nugget.
full_neighbours <- sparse_approximation(59L, 0L)
flat_slopes <- linear_mean(coefficient_prior())

test_that("the sparse back end finds the joint mode and the coefficients' covariance", {
  data <- three_classes(60L)
  data$x[2L, ] <- data$x[1L, ]
  weights <- rep_len(c(1, 2, 0, 0.5), 60L)
  kernels <- list(matern32_kernel(3, 1), rbf_kernel(2) + select_dimensions(linear_kernel(), 2L))
  for (kernel in kernels) {
    k <- diag(3L) %x% evaluate_kernel(kernel, data$x)
    model <- fit_classes(
      data, kernel, mean = zero_mean(), weights = weights, approximation = full_neighbours
    )
    expect_equal(c(model$mode), plain_softmax(k, data$y, weights = weights)$mode, tolerance = 1e-3)
  }
  dense <- fit_classes(data, kernels[[1L]], mean = flat_slopes)
  for (sizes in list(full_neighbours, sparse_approximation(59L, 5L))) {
    sparse <- fit_classes(data, kernels[[1L]], mean = flat_slopes, approximation = sizes)
    expect_equal(coef(sparse), coef(dense), tolerance = 1e-3)
    expect_equal(vcov(sparse), vcov(dense), tolerance = 1e-3)
    # These two are approximate.
    expect_lt(abs(sparse$log_marginal_likelihood - dense$log_marginal_likelihood), 0.3)
    new <- data$x[1:20, ] + 0.05
    expect_lt(max(abs(predict(sparse, new)$probability - predict(dense, new)$probability)), 0.02)
  }
})

test_that("its left-out predictions are those of dense fits without a tenth of the rows", {
  data <- three_classes(60L)
  kernel <- matern32_kernel(3, 1)
  sparse <- fit_classes(data, kernel, mean = flat_slopes, approximation = full_neighbours)
  table <- loo_gp(sparse)
  fold <- order(data$y)[seq(3L, 60L, 10L)]
  others <- fit_classes(list(x = data$x[-fold, ], y = data$y[-fold]), kernel, mean = flat_slopes)
  expected <- predict(others, data$x[fold, ])$probability
  expect_lt(max(abs(table$probability[fold, ] - expected)), 0.03) # its variances are approximate
})

test_that("for two classes its likelihood, probabilities and draws are exact too", {
  data <- three_classes(60L, c("oak", "ash"))
  kernel <- matern32_kernel(3, 1)
  sparse <- fit_classes(data, kernel, mean = zero_mean(), approximation = full_neighbours)
  plain <- plain_softmax(diag(2L) %x% evaluate_kernel(kernel, data$x), data$y)
  expect_equal(sparse$log_marginal_likelihood, plain$value, tolerance = 1e-5)
  new <- data$x[c(5L, 6L, 40L), ] + 0.05
  found <- predict(sparse, new, include_covariance = TRUE)
  dense <- predict(fit_classes(data, kernel, mean = zero_mean()), new, include_covariance = TRUE)
  expect_equal(found$probability, dense$probability, tolerance = 1e-4)
  contrast <- cbind(diag(3L), -diag(3L))
  expected <- contrast %*% dense$latent_covariance %*% t(contrast)
  expect_equal(contrast %*% found$latent_covariance %*% t(contrast), expected, tolerance = 1e-3)
  draws <- sample_gp_posterior(sparse, new, 4000L, seed = 1)$latent
  expect_equal(cov(t(draws[, 1L, ] - draws[, 2L, ])), expected, tolerance = 0.1)
})

test_that("its gradient is that of its likelihood, also where classes are well separated", {
  data <- three_classes(60L, letters[1:5])
  separated <- list(x = data$x, y = cut(data$x[, 1L], 5L))
  for (case in list(list(data, c(3, 1)), list(separated, c(2000, 3)))) {
    fit <- function(values) {
      kernel <- matern32_kernel(values[1L], values[2L])
      level <- constant_mean(coefficient_prior())
      fit_classes(case[[1L]], kernel, mean = level, approximation = full_neighbours)
    }
    differences <- vapply(1:2, function(j) {
      at <- function(step) fit(case[[2L]] * exp(step * (1:2 == j)))$log_marginal_likelihood
      (at(0.01) - at(-0.01)) / 0.02
    }, 0)
    expect_equal(
      unname(log_marginal_likelihood_gradient(fit(case[[2L]]))), differences, tolerance = 0.01
    )
  }
})

# Six wedges around the origin, with a twentieth of the points a little misplaced.
wedges <- function(n) {
  x <- matrix(stats::rnorm(2L * n), n)
  data.frame(x, y = cut(atan2(x[, 2L], x[, 1L]) + stats::rnorm(n, 0, 0.05), c(-4, -2:2, 4)))
}

test_that("the scale calibrates the mode's flat probabilities, and spares a fit without signal", {
  set.seed(1)
  train <- wedges(300L)
  test <- wedges(400L)
  fit <- function(y, method) {
    fit_classes(
      list(x = train[1:2], y = y), matern32_kernel(300, 3),
      method = method, approximation = sparse_approximation(10L, 0L)
    )
  }
  gap <- function(model) {
    found <- predict(model, test[1:2])
    abs(mean(apply(found$probability, 1L, max)) - mean(found$class == test$y))
  }
  model <- fit(train$y, "corrected")
  expect_lt(gap(model), 0.05)
  expect_gt(gap(fit(train$y, "laplace")), 0.1)
  expect_equal(predict(model, train[1:9, 1:2])$mean, model$mode[1:9, ], tolerance = 1e-6)
  expect_identical(fit(sample(train$y), "corrected")$laplace$scale, 1)
})

test_that("large data with many columns turn sparse, and small or Gaussian data do not", {
  set.seed(1)
  x <- matrix(stats::rnorm(6L * 3500L), ncol = 6L)
  automatic <- replace(sparse_approximation(), "or_dense", TRUE)
  chosen <- function(rows, y, likelihood) {
    latent_problem(
      x[rows, ], y[rows], rbf_kernel(), likelihood, zero_mean(), NULL, "laplace", 100L, 1e-14,
      jitter_policy(), automatic
    )$approximation
  }
  classes <- cut(x[, 1L], 3L)
  expect_identical(chosen(1:3500, x[, 1L] > 0, bernoulli_likelihood())$neighbors, 5L)
  expect_identical(chosen(1:3500, classes, categorical_likelihood())$neighbors, 5L)
  expect_null(chosen(1:1500, x[, 1L] > 0, bernoulli_likelihood()))
  expect_null(chosen(1:1500, classes, categorical_likelihood()))
  exact <- exact_problem(x, x[, 1L], rbf_kernel(), 1, zero_mean(), jitter_policy(), NULL, automatic)
  expect_null(exact$approximation$neighbors)
})

test_that("a model that learns on some of its rows describes all of them", {
  set.seed(1)
  data <- data.frame(x = stats::runif(400L), z = stats::rnorm(400L))
  odds <- cbind(0, 2 * sin(6 * data$x) + data$z, 2 * cos(5 * data$x))
  data$y <- factor(max.col(odds - log(stats::rexp(1200L))))
  # These limits make 400 rows large.
  limits <- list(most_class_search = 600, most_dense_cost = 0, settling_cost = 0)
  set_limits <- function(values) Map(utils::assignInNamespace, names(values), values, "latentgp")
  before <- mget(names(limits), asNamespace("latentgp"))
  on.exit(set_limits(before))
  set_limits(limits)
  fit <- latentgp(y ~ z + gp(x), data)
  expect_lt(fit$gp$optimization$learned_rows, 200L)
  expect_match(summary(fit)$notes, "learned on 1[0-9]+ of", all = FALSE)
  expect_identical(nobs(fit), 400L)
  held <- function(coefficients) {
    mean <- replace(fit$gp$mean, "coefficients", list(coefficients))
    sizes <- fit$gp$approximation
    fit_latent_gp(fit$gp$x, data$y, fit$gp$kernel, fit$likelihood, mean, approximation = sizes)
  }
  expect_equal(c(logLik(fit)), c(logLik(held(estimate_coefficients()))), tolerance = 1e-4)
  expect_identical(attr(logLik(fit), "df"), 6L)
  expect_equal(vcov(fit), vcov(held(coefficient_prior())), tolerance = 1e-2)
  expect_true(all(is.finite(confint(fit))))
  expect_true(all(predict(fit, data[1:3, ], type = "response", se.fit = TRUE)$se.fit > 0))
})

test_that("heavy rows that contradict each other are fitted", {
  set.seed(148)
  x <- sort(stats::rnorm(70L))
  y <- cut(rank(x), 3L)
  for (weight in c(1e3, 1e5)) {
    data <- list(x = c(x, x[10L]), y = y[c(1:70, 70L)])
    weights <- replace(rep(1, 71L), c(10L, 71L), weight)
    model <- expect_silent(fit_classes(data, rbf_kernel(1e3), weights = weights))
    # The two rows outweigh the prior and all the others.
    expect_equal(unname(softmax(model$mode)[10L, ]), c(0.5, 0, 0.5), tolerance = 0.02)
    expect_equal(unname(model$alpha[10L, ]) / weight, c(0.5, 0, -0.5), tolerance = 0.02)
  }
})
