smooth_kernels <- function() {
  rough <- c("matern12", "matern", "white_noise")
  leaves <- Filter(function(leaf) !leaf$type %in% rough, random_leaves(2, ard = TRUE))
  c(leaves, list(changepoint_kernel(
    1.5 * (select_dimensions(rbf_kernel(1, 0.7), 2L) * leaves[[6L]]), leaves[[3L]] + leaves[[5L]],
    location = 0.3, steepness = 2, column = 2L
  )))
}

# Central differences of the plain formulas. They are right to about 1e-7, except where a Matern 3/2
# has its kink: there the error is as large as the step.
directed_covariance <- function(kernel, x, dx, y = x, dy = dx, step = 1e-4) {
  moved <- function(points, d, side) points + side * step * outer(d, seq_len(ncol(points)), "==")
  weight <- function(d, side) ifelse(d == 0, 1 / 2, side / (2 * step))
  Reduce(`+`, Map(function(left, right) {
    outer(weight(dx, left), weight(dy, right)) *
      plain_kernel_matrix(kernel, moved(x, dx, left), moved(y, dy, right))
  }, c(-1, -1, 1, 1), c(-1, 1, -1, 1)))
}

test_that("input gradients and covariances of slopes match differences of the formulas", {
  set.seed(1)
  x <- matrix(rnorm(140), 70)
  z <- rbind(x[1L, ], matrix(rnorm(8), 4))
  directions <- rep_len(0:2, 70)
  for (kernel in smooth_kernels()) {
    expected <- lapply(1:2, function(d) directed_covariance(kernel, x, rep(d, 70), z, numeric(5)))
    expect_equal(kernel_input_gradient(kernel, x, z), expected, tolerance = 1e-6)
    model <- fit_gp(x, x[, 1L], kernel, 0.1, derivative = directions)
    expect_equal(
      crossprod(model$cholesky), directed_covariance(kernel, x, directions) + diag(0.1, 70),
      tolerance = if (kernel$type == "matern32") 1e-3 else 1e-6
    )
  }
})

test_that("the likelihood of observed slopes has the gradient that differences give", {
  set.seed(2)
  x <- matrix(rnorm(24), 12)[c(1:12, 1:3), ]
  y <- rnorm(15)
  directions <- c(rep(0:2, 4), 1, 2, 2)
  for (kernel in smooth_kernels()) {
    fit <- function(kernel) fit_gp(x, y, kernel, 0.3, linear_mean(), derivative = directions)
    values <- kernel_parameters(kernel, flatten = TRUE)
    expected <- vapply(names(values), function(path) {
      at <- function(step) {
        real <- grepl("location|frequency", path)
        moved <- if (real) values[path] + step else values[path] * exp(step)
        log_marginal_likelihood(fit(update_kernel_parameters(kernel, moved)))
      }
      (at(1e-5) - at(-1e-5)) / 2e-5
    }, 0)
    gradient <- log_marginal_likelihood_gradient(fit(kernel))
    expect_equal(gradient[names(values)], expected, tolerance = 1e-6)
  }
})

test_that("values and slopes are predicted from values and slopes by plain conditioning", {
  set.seed(3)
  x <- matrix(runif(40, -2, 2), 20)
  y <- rnorm(20)
  z <- matrix(runif(8, -2, 2), 4)
  kernel <- matern52_kernel(1.3, c(0.8, 1.5))
  directions <- rep_len(c(0, 0, 1, 2), 20)
  model <- fit_gp(x, y, kernel, 0.2, linear_mean(coefficient_prior(0, 2)), derivative = directions)
  # That prior on the coefficients is a linear kernel and a constant.
  covariance <- function(a, da, b, db) {
    directed_covariance(kernel + linear_kernel(2), a, da, b, db) + 2 * outer(da == 0, db == 0)
  }
  inverse <- solve(covariance(x, directions, x, directions) + diag(0.2, 20))
  values <- predict_gp(model, z)
  slopes <- predict_gradient_gp(model, z, block_size = 3)
  for (d in 0:2) {
    cross <- covariance(z, rep(d, 4), x, directions)
    variance <- diag(covariance(z, rep(d, 4), z, rep(d, 4)) - cross %*% inverse %*% t(cross))
    expect_equal(
      cbind(values$mean, slopes$mean)[, 1L + d], c(cross %*% inverse %*% y), tolerance = 1e-6
    )
    found <- cbind(values$latent_variance, slopes$variance)[, 1L + d]
    expect_equal(found, variance, tolerance = 1e-6)
  }
  expect_equal(predict_gradient_gp(unserialize(serialize(model, NULL)), z), slopes)
  types <- gp_numerical_diagnostics(model)$observation_types
  expect_identical(types$observations, c(10L, 5L, 5L))
  expect_equal(types$covariance_scale, 0.2 + 1.3 * c(1, 5 / 3 / c(0.8, 1.5)^2))
})

test_that("the mean slope is the slope of the mean prediction, for every kind of mean", {
  x <- as.matrix(trees[1:2])
  z <- x[c(3, 20), ] + 0.5
  means <- list(constant_mean(30), linear_mean(), polynomial_mean(3, estimate_coefficients("reml")))
  for (mean in means) {
    for (kernel in list(rbf_kernel(20, c(3, 10)), NULL)) {
      model <- fit_gp(x, trees$Volume, kernel, 5, mean)
      at <- function(move) predict_gp(model, z + rep(move, each = 2))$mean
      expected <- apply(1e-4 * diag(2), 2L, function(move) (at(move) - at(-move)) / 2e-4)
      expect_equal(unname(predict_gradient_gp(model, z)$mean), expected, tolerance = 1e-7)
    }
  }
})

test_that("a search on many observed slopes ends where the gradient vanishes", {
  set.seed(4)
  x <- runif(520, 0, 30)
  directions <- rep(0:1, 260)
  y <- ifelse(directions == 0, sin(2 * x), 2 * cos(2 * x)) + rnorm(520, 0, 0.2)
  model <- optimize_gp(x, y, rbf_kernel(), derivative = directions, n_starts = 2)
  expect_lt(max(abs(log_marginal_likelihood_gradient(model))), 0.5)
  expect_equal(model$noise_variance / 0.04, 1, tolerance = 0.2) # three standard errors
})

test_that("what has no slope is refused", {
  fit <- function(kernel = rbf_kernel(), derivative = c(0, 1, 0), ...) {
    fit_gp(1:3, 1:3, kernel, 0.1, derivative = derivative, ...)
  }
  expect_gp_error(fit(rbf_kernel() + white_noise_kernel()), "kernel2", "smoothness")
  expect_gp_error(kernel_input_gradient(matern12_kernel(), 1:3), "Matern-1/2", "smoothness")
  expect_gp_error(predict_gradient_gp(fit(matern12_kernel(), NULL), 1), kind = "smoothness")
  expect_gp_error(fit(mean = basis_mean(sin)), "`mean`")
  expect_gp_error(fit(approximation = sparse_approximation()), "`approximation`")
  expect_gp_error(fit(derivative = 1), "`derivative`")
  expect_gp_error(gp_cross_validate(fit()), "`derivative`")
  expect_null(fit(derivative = numeric(3))$derivative)
})

test_that("sparse models and any smooth Matern kernel give the slopes of the exact formulas", {
  set.seed(1)
  x <- matrix(runif(300), ncol = 2L)
  y <- sin(5 * x[, 1L]) * x[, 2L] + rnorm(150, 0, 0.1)
  new <- rbind(matrix(runif(20), ncol = 2L), x[1:3, ])
  slopes <- function(kernel, ...) {
    predict_gradient_gp(fit_gp(x, y, kernel, 0.01, polynomial_mean(2L), ...), new)[c("mean", "sd")]
  }
  exact <- slopes(matern52_kernel(1, 0.5))
  expect_equal(slopes(matern_kernel(1, 0.5, 2.5)), exact, tolerance = 1e-4) # the step's own error
  sparse <- slopes(matern52_kernel(1, 0.5), approximation = sparse_approximation(60L, 0L))
  expect_lt(max(abs(sparse$mean - exact$mean) / exact$sd), 0.1)
  expect_lt(max(abs(sparse$sd / exact$sd - 1)), 0.03)
  expect_gp_error(slopes(matern_kernel(1, 0.5, 0.9)), "too rough", "smoothness")
})
