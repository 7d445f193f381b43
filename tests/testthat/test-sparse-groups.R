# Large groupings beside a field, against the dense model.

# Members lie within `home` of their group's centre. Some share a location, or a whole row.
grouped_points <- function(n, levels, home = 1) {
  group <- c(seq_len(levels), sample(levels, n - levels, replace = TRUE))
  centres <- matrix(runif(2 * levels), levels)
  x <- cbind((centres[group, ] + home * runif(2 * n)) %% 1, group, sample(120, n, replace = TRUE))
  x[n - 0:9, 1:2] <- x[1:10, 1:2]
  x[n - 10:19, ] <- x[11:20, ]
  unname(x)
}
field <- select_dimensions(matern32_kernel(1, 0.2), 1:2)

# Training rows, points beside them, known groups elsewhere, and a new group.
new_points <- function(x) {
  beside <- x[21:40, ] + cbind(matrix(rnorm(40, sd = 0.005), 20), 0, 0)
  rbind(x[1:20, ], beside, cbind(matrix(runif(40), 20), c(1:15, rep(-1, 5)), 1))
}

test_that("scattered groups beside a field agree with the dense model", {
  set.seed(1)
  x <- grouped_points(700, 250)
  new <- new_points(x)
  kernel <- field + intercepts(3, 0.3)
  y <- simulated_counts(x, kernel)
  fits <- list(
    function(...) fit_gp(x, log1p(y), kernel, 0.1, linear_mean(estimate_coefficients("reml")), ...),
    function(...) fit_latent_gp(x, y, kernel, poisson_likelihood(), constant_mean(1), ...),
    function(...) fit_latent_gp(x, y > 2, kernel, bernoulli_likelihood(), method = "ep", ...)
  )
  for (fit in fits) {
    sparse <- fit(approximation = sparse_approximation())
    dense <- fit()
    expect_documented_accuracy(sparse, dense, new)
    expect_equal(loo_gp(sparse)$mean, loo_gp(dense)$mean, tolerance = 0.02)
    joint <- function(model) predict(model, new, include_covariance = TRUE)$latent_covariance
    expect_lt(sqrt(mean((cov2cor(joint(sparse)) - cov2cor(joint(dense)))^2)), 0.04)
  }
  draws <- sample_gp_posterior(sparse, new, 4000)$latent
  expect_lt(max(abs(apply(draws, 1, sd) / predict(sparse, new)$latent_sd - 1)), 0.06)
  expect_lt(max(abs(cor(t(draws)) - cov2cor(joint(sparse)))), 0.08)
})

test_that("groups beside a field are exact when the other values are independent", {
  set.seed(2)
  x <- grouped_points(400, 150)[1:380, ]
  kernel <- select_dimensions(matern12_kernel(1, 1e-6), 1:2) + intercepts(3, 2)
  y <- rnorm(380)
  sparse <- fit_gp(x, y, kernel, 0.01, approximation = sparse_approximation(5, 0))
  expect_lt(max(posterior_distance(sparse, fit_gp(x, y, kernel, 0.01), x)), 1e-3)
})

test_that("two crossed groupings beside a field have the gradient of their likelihood", {
  set.seed(3)
  x <- grouped_points(600, 200)
  kernel <- field + intercepts(3, 0.3) + intercepts(4, 0.1)
  y <- simulated_counts(x, kernel)
  problem <- latent_problem(
    x, y, kernel, poisson_likelihood(), constant_mean(1), NULL, "laplace", 100L, 1e-14,
    jitter_policy(), sparse_approximation(30, 20)
  )
  with_backend(problem, function(session) {
    at <- log(unlist(kernel_parameters(kernel, flatten = TRUE)))
    value <- function(par) session_fit(session, exp(unname(par)))$value
    expected <- difference_gradient(value, at, 1e-3)
    expect_equal(session_gradient(session)$kernel, expected, tolerance = 1e-3)
  })
  fit <- function(...) fit_latent_gp(x, y, kernel, poisson_likelihood(), constant_mean(1), ...)
  sparse <- fit(approximation = sparse_approximation())
  expect_documented_accuracy(sparse, fit(), x)
})

test_that("two groupings beside a field may be nested or nearly alike", {
  set.seed(6)
  x <- grouped_points(600, 120)
  kernel <- field + intercepts(3, 0.4) + intercepts(4, 0.4)
  nested <- 2 * x[, 3] + rbinom(600, 1, 0.5)
  alike <- ifelse(runif(600) < 0.9, x[, 3], sample(200, 600, replace = TRUE))
  for (second in list(nested, alike)) {
    x[, 4] <- second
    y <- log1p(simulated_counts(x, kernel))
    sparse <- fit_gp(x, y, kernel, 0.1, approximation = sparse_approximation())
    expect_documented_accuracy(sparse, fit_gp(x, y, kernel, 0.1), x)
  }
})

test_that("many nested or compact groups beside a field take a thresholded factor", {
  skip_on_cran()
  set.seed(7)
  kernel <- field + intercepts(3, 0.4) + intercepts(4, 0.4)
  for (home in c(1, 0.01)) {
    x <- grouped_points(2100, 700, home)
    x[, 4] <- 2 * x[, 3] + rbinom(2100, 1, 0.5)
    y <- log1p(simulated_counts(x, kernel))
    # Only the threshold is left to choose, which saves a trial of richer sizes.
    sparse <- fit_gp(x, y, kernel, 0.1, approximation = sparse_approximation(30, 0))
    expect_gt(length(sparse$posterior$structure$fill$partners), 0)
    expect_documented_accuracy(sparse, fit_gp(x, y, kernel, 0.1), new_points(x))
  }
})

test_that("precise data keep the likelihood smooth under groups, a high rank and an intercept", {
  set.seed(5)
  x <- grouped_points(1500, 110)
  y <- sin(7 * x[, 1]) * cos(5 * x[, 2]) + rnorm(110, sd = 3)[x[, 3]] + rnorm(1500, sd = 0.003)
  kernel <- select_dimensions(matern32_kernel(37, 3.8), 1:2) + intercepts(3, 9)
  value <- function(...) {
    log_marginal_likelihood(fit_gp(x, y, kernel, 1e-5, constant_mean(estimate_coefficients()), ...))
  }
  expect_lt(abs(value(approximation = sparse_approximation(30, 500)) - value()), 0.5)
})

test_that("a fixed factor of many levels beside a smooth or a field has the dense estimates", {
  set.seed(8)
  d <- data.frame(x = runif(900), z = runif(900), g = factor(rep_len(1:45, 900)))
  y <- sin(6 * d$x) + rnorm(45)[d$g] + rnorm(900, sd = 0.5)
  x <- unname(cbind(d$x, d$z, model.matrix(~g, d)[, -1]))
  mean <- basis_mean(function(x) cbind(1, x[, -(1:2)]), estimate_coefficients("reml"))
  basis <- cbind(1, x[, -(1:2)])
  for (columns in list(1, 1:2)) {
    kernel <- select_dimensions(matern32_kernel(1, 0.5), columns)
    sparse <- fit_gp(x, y, kernel, 0.25, mean, approximation = sparse_approximation())
    whitened <- solve(evaluate_kernel(kernel, x) + diag(0.25, 900), basis)
    covariance <- solve(crossprod(basis, whitened))
    errors <- sqrt(diag(covariance))
    expect_lt(max(abs(coef(sparse) - covariance %*% crossprod(whitened, y)) / errors), 0.1)
    expect_lt(max(abs(sqrt(diag(vcov(sparse))) / errors - 1)), 0.05)
  }
})
