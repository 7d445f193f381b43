# Automatic sizes, on the kinds of model that plain Vecchia approximations get wrong. The benchmarks
# repeat this with 3,000 points.

test_that("automatic sizes stay close to the dense model", {
  set.seed(1)
  n <- 700
  x <- cbind(runif(n), runif(n), rnorm(n), sample(40, n, replace = TRUE))
  on <- function(columns, kernel) select_dimensions(kernel, columns)
  space <- on(1:2, matern32_kernel(0.5, 0.15))
  kernels <- list(
    anisotropic = on(1:2, matern32_kernel(1, c(1, 0.01))),
    periodic = on(1, periodic_kernel(1, 1, 0.1)) * on(1:2, rbf_kernel(1, 0.5)),
    smooth = on(1:2, rbf_kernel(1, 0.2)),
    two_scales = on(1:2, rbf_kernel(1, 0.4) + matern32_kernel(0.3, 0.03)),
    extreme_counts = on(1:2, matern32_kernel(25, 0.15)),
    space_time_groups = space + on(3, matern32_kernel(0.3, 0.5)) + on(4, white_noise_kernel(0.2)),
    varying_coefficient = space + on(1:2, matern32_kernel(0.3, 0.3)) * on(3, linear_kernel()),
    time_series = on(3, matern52_kernel(1, 0.1))
  )
  for (name in names(kernels)) {
    y <- simulated_counts(x, kernels[[name]], level = 0)
    fit <- function(...) fit_latent_gp(x, y, kernels[[name]], poisson_likelihood(), ...)
    expect_silent(sparse <- fit(approximation = sparse_approximation()))
    expect_documented_accuracy(sparse, fit(), x, label = name)
  }
  expect_output(print(sparse), "SparseApproximation\\(neighbors=20, rank=0\\)\n  estimated error")
})

test_that("an intercept for each row or each village does not disturb the neighbours", {
  set.seed(5)
  village <- rep(1:1100, length.out = 1500)
  x <- matrix(runif(2200), 1100)[village, ] + rnorm(3000, sd = 0.002)
  x <- cbind(x, village, row = 1:1500)
  y <- sin(6 * x[, 1]) + rnorm(1100, sd = 0.5)[village] + rnorm(1500, sd = 0.5)
  for (column in 3:4) {
    kernel <- select_dimensions(matern32_kernel(1, 0.1), 1:2) +
      select_dimensions(white_noise_kernel(0.25), column)
    sparse <- fit_gp(x, y, kernel, 0.25, approximation = sparse_approximation())
    expect_documented_accuracy(sparse, fit_gp(x, y, kernel, 0.25), x)
  }
})

test_that("large data are checked on a part, and a rough start is outgrown", {
  set.seed(2)
  x <- matrix(runif(12000), 6000)
  truth <- function(x) sin(4 * x[, 1]) * cos(3 * x[, 2])
  model <- fit_gp(
    x, truth(x) + rnorm(6000, sd = 0.1), rbf_kernel(1, 0.5), 0.01,
    approximation = sparse_approximation()
  )
  expect_true(model$approximation$neighbors > 20 || model$approximation$rank > 0)
  expect_lt(model$approximation$error[["mean"]], 0.04)
  new <- matrix(runif(400), 200)
  # This rank holds all of so smooth a function, as the dense model would.
  rich <- fit_gp(x, model$y, model$kernel, 0.01, approximation = sparse_approximation(5, 128))
  expect_documented_accuracy(model, rich, new)
  prediction <- predict(model, new)
  expect_lt(max(abs(prediction$mean - truth(new)) / prediction$latent_sd), 4)
})

test_that("it warns when the sizes may grow no further", {
  set.seed(3)
  x <- matrix(rnorm(8000), 400)
  old <- options(latentgp.memory_limit = 8e6)
  on.exit(options(old))
  expect_warning(
    fit_gp(x, rnorm(400), rbf_kernel(25, 6), 0.1, approximation = sparse_approximation(rank = 0)),
    "automatic limit",
    class = "gaussianprocesses_approximation_warning"
  )
})

test_that("sizes that may grow no further are kept only within 0.1 errors of the dense model", {
  x <- with_seed(6, matrix(runif(2400), 600))
  y <- sin(4 * x[, 1L]) * x[, 2L] + with_seed(7, rnorm(600, sd = 0.3))
  errors <- vapply(exp(seq(log(0.05), log(0.4), length.out = 16L)), function(length_scale) {
    kernel <- matern32_kernel(1, length_scale)
    problem <- model_problem(fit_gp(x, y, kernel, 0.1))
    terms <- sparse_terms(problem, site_weights(problem))
    open <- replace(sparse_approximation(), "nugget", 1e-8)
    sizes <- choose_sizes(problem, terms, open, rough_coefficients(problem), budget = 0)
    if (is.null(sizes)) {
      return(NA_real_)
    }
    sparse <- fit_gp(x, y, kernel, 0.1, approximation = sparse_approximation(20, 0))
    expect_lt(posterior_distance(sparse, fit_gp(x, y, kernel, 0.1), x)[["mean"]], 0.1)
    sizes$error[["mean"]]
  }, 0)
  expect_true(anyNA(errors))
  expect_gt(max(errors, na.rm = TRUE), 0.04)
})

test_that("a factorization that breaks down is repeated with a richer structure", {
  set.seed(4)
  x <- matrix(runif(2000), 1000)
  y <- x[, 1] + rnorm(1000, sd = 1e-3)
  # Nearly noise-free data under a very smooth kernel, with too few neighbours.
  grew <- vapply(seq(0.3, 1, by = 0.1), function(length_scale) {
    model <- fit_gp(x, y, rbf_kernel(1, length_scale), approximation = sparse_approximation(10, 0))
    expect_lt(max(abs(fitted(model) - x[, 1])), 5e-3)
    model$approximation$neighbors > 10
  }, NA)
  expect_true(any(grew))
})

test_that("tiny, repeated and constant inputs work", {
  sizes <- sparse_approximation()
  for (x in list(0, c(1, 1, 1), c(0, 1), rep(1:3, 50))) {
    y <- cos(seq_along(x))
    sparse <- fit_gp(x, y, rbf_kernel(), 0.1, approximation = sizes)
    expect_lt(max(posterior_distance(sparse, fit_gp(x, y, rbf_kernel(), 0.1), 0:4 + 0.5)), 1e-3)
  }
})

test_that("impossible requests are refused at once", {
  expect_gp_error(sparse_approximation(-1), "neighbors")
  expect_gp_error(sparse_approximation(rank = 1e6), "rank")
  expect_gp_error(fit_gp(1:3, 1:3, rbf_kernel(), approximation = "sparse"), "approximation")
  expect_gp_error(
    fit_gp(1:3, 1:3, rbf_kernel(), 0, approximation = sparse_approximation()), "noise"
  )
  old <- options(latentgp.memory_limit = 1e9)
  on.exit(options(old))
  expect_gp_error(fit_gp(1:1e5, 1:1e5, rbf_kernel()), "sparse_approximation")
  expect_gp_error(
    fit_gp(1:1e5, 1:1e5, rbf_kernel(), approximation = sparse_approximation(500, 0)), "neighbors"
  )
})

test_that("\"auto\" takes the back end that costs less", {
  set.seed(8)
  d <- data.frame(replicate(6, runif(2000)), g = gl(200, 10))
  d$y <- sin(6 * d$X1) * d$X2 + rnorm(200)[d$g] / 3 + rnorm(2000, sd = 0.3)
  is_sparse <- function(formula, rows) {
    !is.null(quiet_fit(formula, d[seq_len(rows), ], n_starts = 1)$gp$approximation)
  }
  expect_false(is_sparse(y ~ (1 | g), 60))
  expect_true(is_sparse(y ~ (1 | g), 600))
  expect_true(is_sparse(y ~ gp(X1) + gp(X2), 600))
  expect_false(is_sparse(y ~ gp(X1, X2), 600))
  expect_true(is_sparse(y ~ gp(X1, X2), 2000))
  expect_false(is_sparse(y ~ gp(X1, X2, X3, X4, X5, X6), 900))
  old <- options(latentgp.memory_limit = 1.1e7)
  on.exit(options(old))
  expect_true(is_sparse(y ~ gp(X1, X2), 600))
})
