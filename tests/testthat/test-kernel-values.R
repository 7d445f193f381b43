test_that("every leaf matches its formula, with shared and per-column scales", {
  set.seed(1)
  for (columns in 1:3) {
    x <- random_points(70, columns)
    y <- rbind(random_points(4, columns), x[3, ])
    for (kernel in c(random_leaves(columns, FALSE), random_leaves(columns, TRUE))) {
      tolerance <- if (kernel$type == "matern") 1e-10 else 1e-14
      expected <- plain_kernel_matrix(kernel, x, y)
      expect_equal(evaluate_kernel(kernel, x, y), expected, tolerance = tolerance)
    }
  }
})

test_that("the matrix shortcuts pass on their arguments", {
  x <- c(0, 1, 3)
  expect_equal(kernel_rbf(x, 1, 2, 3), matrix(2 * exp(-(x - 1)^2 / 18)))
  expect_equal(kernel_matern12(x, 1, 2, 3), matrix(2 * exp(-abs(x - 1) / 3)))
  expect_equal(kernel_matern32(x, NULL, 2, 3), plain_kernel_matrix(matern32_kernel(2, 3), x))
  expect_equal(kernel_matern52(x, NULL, 2, 3), plain_kernel_matrix(matern52_kernel(2, 3), x))
  expect_equal(kernel_rational_quadratic(x, 0, 2, 3, 4), matrix(2 * (1 + x^2 / 72)^-4))
  expect_equal(kernel_periodic(x, 0, 2, 3, 4), matrix(2 * exp(-2 * sinpi(x / 4)^2 / 9)))
  expect_equal(kernel_linear(x, variance = 2), 2 * outer(x, x))
  expect_equal(kernel_white_noise(c(0, 1e-320, -0), 0, 2), matrix(c(2, 0, 2)))
})

test_that("random trees match the formulas, and are symmetric and positive semi-definite", {
  set.seed(2)
  for (case in 1:60) {
    columns <- sample(4, 1)
    kernel <- random_kernel(columns, 4)
    x <- random_points(25, columns)[c(1:25, 1), , drop = FALSE]
    covariance <- evaluate_kernel(kernel, x)
    expect_equal(covariance, plain_kernel_matrix(kernel, x), tolerance = 1e-10)
    expect_identical(covariance, t(covariance))
    expect_equal(kernel_diagonal(kernel, x), diag(covariance), tolerance = 1e-15)
    spectrum <- eigen(covariance, symmetric = TRUE, only.values = TRUE)$values
    expect_gt(min(spectrum), -1e-11 * max(spectrum))
  }
})

test_that("the Matern kernel matches the Bessel function at any smoothness", {
  r <- c(0, 10^seq(-5, 2.5, length.out = 600))
  for (nu in c(1e-3, 0.1, 0.5, 1, 1 + 1e-9, 2, 2.7, 8, 30)) {
    got <- drop(evaluate_kernel(matern_kernel(smoothness = nu), r, 0))
    expected <- matern_correlation(r, nu)
    expect_lt(max(abs(got - expected)), 1e-10)
    expect_lt(max(abs(got / expected - 1)[expected > 1e-200]), 1e-9)
  }
  tiny <- 10^-(6:90)
  rough <- drop(evaluate_kernel(matern_kernel(smoothness = 0.01), tiny, 0))
  expect_equal(rough, matern_correlation(tiny, 0.01), tolerance = 1e-10)
})

test_that("the Matern kernel reaches its limits in the smoothness", {
  r <- seq(0, 6, by = 0.05)
  rbf <- exp(-r^2 / 2)
  for (nu in c(1e6, 1e9, 1e300)) {
    expected <- rbf * (1 + (r^4 / 8 - r^2 / 2) / nu) # next term: 1 / nu^2
    expect_equal(drop(evaluate_kernel(matern_kernel(1, 1, nu), r, 0)), expected, tolerance = 1e-10)
  }
  expect_equal(evaluate_kernel(matern_kernel(smoothness = 1e-300), 1:3), diag(3), tolerance = 1e-10)
})

test_that("a large offset changes nothing in a stationary kernel", {
  set.seed(3)
  x <- matrix(sample(64, 40) / 16, 20)
  for (kernel in Filter(function(leaf) leaf$type != "linear", random_leaves(2, TRUE))) {
    expect_identical(evaluate_kernel(kernel, x + 1.7e12), evaluate_kernel(kernel, x))
    expect_identical(kernel_gradient(kernel, x + 1.7e12), kernel_gradient(kernel, x))
  }
  expect_identical(kernel_periodic(0, 7 * c(1, 1e6, 1e14), period = 7), matrix(1, 1, 3))
})

test_that("extreme distances and scales give zeros and finite derivatives", {
  decaying <- list(
    rbf_kernel, matern12_kernel, matern32_kernel, matern52_kernel, matern_kernel,
    rational_quadratic_kernel
  )
  far <- cbind(c(-1.7e308, 0, 1e200, 1.7e308), 0)
  for (constructor in decaying) {
    for (scale in list(1, 1e-320, c(1e-200, 1e300))) {
      kernel <- constructor(2, scale)
      expect_identical(evaluate_kernel(kernel, far), diag(2, 4))
      expect_true(all(unlist(kernel_gradient(kernel, far)[-1]) == 0))
    }
  }
  for (size in c(1e-320, 1e-100, 1, 1e100, 1e308)) {
    others <- list(
      periodic_kernel(1, size, 0.7), periodic_kernel(1, c(1, 2), size), white_noise_kernel(),
      rational_quadratic_kernel(alpha = size), matern_kernel(smoothness = size),
      spectral_mixture_kernel(1, 1, size, 1), spectral_mixture_kernel(1, 1, 0, size),
      changepoint_kernel(rbf_kernel(), rbf_kernel(), 0.5, size)
    )
    for (kernel in others) {
      x <- rbind(far, 1, 0.3)
      expect_true(all(abs(evaluate_kernel(kernel, x)) <= 1))
      expect_true(all(is.finite(unlist(kernel_gradient(kernel, x)))))
      expect_true(all(is.finite(embedding(kernel, x))))
    }
  }
  expect_error(kernel_linear(1, 1e200), "too large", class = "gaussianprocesses_validation_error")
})

test_that("inputs may be data frames, integers and Dates, matched by name", {
  kernel <- rbf_kernel(length_scale = c(1, 10))
  frame <- data.frame(depth = 1:3, day = as.Date("2020-01-01") + c(0, 5, 20))
  expected <- plain_kernel_matrix(kernel, cbind(1:3, c(0, 5, 20)))
  expect_equal(evaluate_kernel(kernel, frame, frame[2:1]), expected)
  expect_identical(dimnames(kernel_rbf(rbind(a = 1, b = 2), 0)), list(c("a", "b"), NULL))
  invalid <- "gaussianprocesses_validation_error"
  expect_error(evaluate_kernel(kernel, frame, 1:3), "`y` has 1 column", class = invalid)
  expect_error(kernel_diagonal(rbf_kernel(), c(1, NA)), "`x` must be finite", class = invalid)
})

test_that("the vectorized exponential, root, logarithm and cosine are right to their last bits", {
  set.seed(4)
  ulps <- function(kernel, x, expected) {
    got <- c(evaluate_kernel(kernel, x, matrix(0, 1L, NCOL(x))))
    max(abs(got - expected) / 2^(floor(log2(abs(expected))) - 52))
  }
  # These have so few bits that their squares are exact.
  short <- function(most) ceiling(runif(1e5) * 2^20) * most / 2^20
  x <- c(short(37), short(1))
  expect_lte(ulps(rbf_kernel(), x, exp(-x^2 / 2)), 2)
  x <- cbind(short(0.5), short(0.5))
  expect_lte(ulps(matern12_kernel(), x, exp(-sqrt(rowSums(x^2)))), 3)
  x <- c(short(1), short(2^-20))
  expect_lte(ulps(rational_quadratic_kernel(alpha = 1), x, 1 / (1 + x^2 / 2)), 3)
  # The exponential multiplies the logarithm's error by that logarithm, which is at most 16 here.
  x <- short(4096)
  expect_lte(ulps(rational_quadratic_kernel(alpha = 1), x, 1 / (1 + x^2 / 2)), 3 * 16)
  # The oracle's own argument is rounded too, which adds up to one ulp.
  wave <- spectral_mixture_kernel(1, 1, 1, 1e-300)
  x <- round(runif(1e5, -1, 1) * 2^27 + 0.5) / 2^30
  x <- x[x != 0]
  for (whole in c(0, -3, 2^8)) { # further out, close inputs would be merged
    expect_lte(ulps(wave, x + whole, cos(2 * pi * x)), 3)
    expect_lte(ulps(wave, x + whole + 0.25, -sin(2 * pi * x)), 3)
    expect_lte(ulps(wave, x + whole + 0.5, -cos(2 * pi * x)), 3)
    expect_lte(ulps(wave, x + whole + 0.75, sin(2 * pi * x)), 3)
  }
  expect_identical(c(evaluate_kernel(matern12_kernel(), c(0, 708.001, 1e150), 0)), c(1, 0, 0))
  expect_identical(c(evaluate_kernel(wave, c(2^51 + 0.5, 2^52 + 1, 1e100), 0)), c(-1, 1, 1))
})
