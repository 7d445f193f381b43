test_that("every leaf's derivatives match finite differences in every traversal", {
  set.seed(1)
  x <- random_points(66, 3)[c(1:66, 2), ]
  for (kernel in c(random_leaves(3, FALSE), random_leaves(3, TRUE))) {
    expect_traversals_match(kernel, x, rbind(random_points(3, 3), x[1, ]))
  }
})

test_that("so do those of every composite and of random trees", {
  set.seed(2)
  a <- matern32_kernel(2, c(1, 3))
  b <- periodic_kernel(0.5, 1, 2)
  composites <- list(
    a + b, a * b * linear_kernel(), 3 * a, select_dimensions(a, 2:1),
    changepoint_kernel(a, b, 0.3, 2, column = 2), a * white_noise_kernel() * b
  )
  for (kernel in c(composites, replicate(12, random_kernel(2), simplify = FALSE))) {
    expect_traversals_match(kernel, random_points(17, 2), random_points(3, 2))
  }
})

test_that("sizes at the edges of batches, panels and tiles are covered exactly", {
  set.seed(3)
  kernel <- matern52_kernel(2, 1:2) + linear_kernel()
  for (n in c(1, 2, 63, 64, 65, 128, 129)) {
    for (m in c(1, 33)) {
      expect_traversals_match(kernel, random_points(n, 2), random_points(m, 2), kernel_gradient)
    }
  }
  wide <- rbf_kernel(1, 3 + 1:21 / 10)
  expect_traversals_match(wide, random_points(140, 21), random_points(2, 21), kernel_gradient)
  long <- random_points(8300, 2)
  for (m in c(1, 35)) {
    y <- random_points(m, 2)
    expect_equal(evaluate_kernel(kernel, long, y), plain_kernel_matrix(kernel, long, y))
  }
  expect_equal(kernel_diagonal(kernel, long), 2 + rowSums(long^2))
})

test_that("a frequency's derivative is right where its cosine is 0", {
  kernel <- spectral_mixture_kernel(1, 1, t(c(0.25, 0.1)), 0.01)
  x <- rbind(c(0, 0), c(1, 2))
  expect_identical(evaluate_kernel(kernel, x)[1, 2], 0)
  expect_equal(kernel_gradient(kernel, x), plain_kernel_gradient(kernel, x), tolerance = 1e-7)
})

test_that("results do not depend on the number of threads at all", {
  with_threads <- function(threads) {
    old <- options(latentgp.threads = threads)
    on.exit(options(old))
    set.seed(4)
    kernel <- matern_kernel(1, 1:2, 0.8) * periodic_kernel() + linear_kernel()
    x <- random_points(400, 2)
    y <- rnorm(400)
    list(
      evaluate_kernel(kernel, x), kernel_gradient(kernel, x, x[1:200, ]),
      searched_quantities(kernel, x, y, 1)$gradient,
      searched_quantities(kernel, x, y, 1, sparse_approximation(12, 0))$gradient
    )
  }
  expect_identical(with_threads(2), with_threads(1))
})

test_that("terms are found inside sums, scalings and selections, and predicted alone", {
  set.seed(5)
  x <- random_points(20, 3)
  y <- rnorm(20)
  last <- select_dimensions(rbf_kernel(), 1) * select_dimensions(linear_kernel(), 1)
  kernel <- sum_kernel(2 * select_dimensions(matern_kernel() + periodic_kernel(), 3), last)
  expect_identical(kernel_parameter_table(kernel, 3)$term, rep(1:3, c(4, 3, 3)))

  model <- fit_gp(x, y, kernel, 1)
  a <- solve(plain_kernel_matrix(kernel, x) + diag(20), y)
  alone <- function(...) {
    latent_posterior(replace(model, "predicted_summands", list(1:3 %in% c(...))), x)$mean
  }
  expect_equal(alone(1), c(plain_kernel_matrix(2 * select_dimensions(matern_kernel(), 3), x) %*% a))
  expect_equal(alone(3), c(plain_kernel_matrix(last, x) %*% a))
  expect_identical(alone(), numeric(20))
})

test_that("close pairs are embedded at the distance that their correlation implies", {
  set.seed(6)
  x <- 5 + random_points(6, 2) * 1e-4
  kernels <- list(
    rbf_kernel(2, c(1, 30)), matern32_kernel(), matern52_kernel(), matern_kernel(smoothness = 3),
    rational_quadratic_kernel(), periodic_kernel(1, 1:2, 3), spectral_mixture_kernel(2, 1:2, 2:3),
    rbf_kernel(9, 10) + 2 * matern52_kernel(1, 0.5) * select_dimensions(periodic_kernel(), 2)
  )
  for (kernel in kernels) {
    implied <- 2 * (1 - cov2cor(plain_kernel_matrix(kernel, x)))
    ratio <- c(dist(embedding(kernel, x)))^2 / implied[lower.tri(implied)]
    expect_equal(ratio, rep(1, 15), tolerance = 1e-3) # the next order is the distance itself
  }
})

test_that("the embedding merges columns, ignores a nugget and separates groups", {
  set.seed(7)
  x <- cbind(random_points(30, 2), rep(1:5, 6))
  smooth <- select_dimensions(rbf_kernel(), 1:2)
  expect_identical(ncol(embedding(smooth + matern12_kernel() + linear_kernel(), x)), 3L)
  expect_identical(ncol(embedding(white_noise_kernel() + smooth, x)), 2L)
  apart <- as.matrix(dist(embedding(smooth * select_dimensions(white_noise_kernel(), 3), x)))
  same <- outer(x[, 3], x[, 3], "==")
  expect_equal(apart[same], as.matrix(dist(x[, 1:2]))[same])
  expect_gt(min(apart[!same]), 1000)
  expect_equal(embedding(linear_kernel(), 1e6 * x), embedding(linear_kernel(), x))

  change <- changepoint_kernel(rbf_kernel(1, 100), rbf_kernel(1, 100), steepness = 50)
  steps <- as.matrix(dist(embedding(change, matrix(c(-2, -1, 1)))))
  expect_gt(steps[2, 3], 50 * steps[1, 2])
})

test_that("new points find their neighbours, whatever else is predicted with them", {
  set.seed(8)
  for (case in 1:20) {
    x <- random_points(12, 3)
    model <- fit_gp(x, rnorm(12), random_kernel(3), 1, approximation = sparse_approximation(3, 0))
    new <- rbind(random_points(2, 3), 50 * random_points(9, 3))
    expect_equal(predict(model, new[1:2, ])$mean, predict(model, new)$mean[1:2], tolerance = 1e-12)
  }
})
