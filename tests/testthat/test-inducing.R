# Both approximations from their definitions, with matrices of n by n.
plain_inducing <- function(kernel, x, y, noise, z, method, new = x) {
  explained <- function(a, b) {
    plain_kernel_matrix(kernel, a, z) %*%
      solve(plain_kernel_matrix(kernel, z), plain_kernel_matrix(kernel, z, b))
  }
  left <- diag(plain_kernel_matrix(kernel, x) - explained(x, x))
  inverse <- solve(explained(x, x) + diag(noise + left * (method == "fitc")))
  density <- c(determinant(inverse / (2 * pi))$modulus - y %*% inverse %*% y) / 2
  cross <- explained(new, x)
  list(
    value = density - (method == "vfe") * sum(left / noise) / 2, trace = sum(left / noise),
    mean = c(cross %*% inverse %*% y),
    covariance = plain_kernel_matrix(kernel, new) - cross %*% inverse %*% t(cross)
  )
}

test_that("FITC and VFE match their definitions, with equal rows and after saving", {
  set.seed(1)
  x <- matrix(rnorm(60), 30)[c(1:30, 1:5), ]
  y <- rnorm(35)
  noise <- runif(35, 0.1, 0.3)
  z <- matrix(rnorm(12), 6)
  new <- matrix(rnorm(10), 5)
  kernel <- matern32_kernel(1.2, c(1, 2)) + linear_kernel(0.2)
  for (method in c("fitc", "vfe")) {
    expected <- plain_inducing(kernel, x, y - 1, noise, z, method, new)
    model <- fit_sparse_gp(x, y, kernel, noise, constant_mean(1), NULL, z, method = method)
    model <- unserialize(serialize(model, NULL))
    expect_equal(c(logLik(model), model$trace_term), c(expected$value, expected$trace))
    joint <- predict(model, new, include_covariance = TRUE, observation_noise_variance = 0)
    expect_equal(joint$mean, 1 + expected$mean)
    expect_equal(joint$latent_covariance, expected$covariance)
    blocked <- predict(model, new, observation_noise_variance = 0, block_size = 2)
    expect_equal(blocked$latent_variance, diag(expected$covariance))
    expect_equal(fitted(model), predict(model)$mean)
    expect_equal(sample_gp_posterior(model, new, seed = 1)$latent_covariance, expected$covariance)
  }
})

test_that("the gradient in the kernel, the points and the noise matches differences", {
  set.seed(2)
  x <- matrix(rnorm(50), 25)
  y <- rnorm(25)
  z <- matrix(rnorm(8), 4)
  kernel <- matern52_kernel(1.2, c(1, 2)) + linear_kernel(0.2)
  start <- c(log(kernel_parameters(kernel, flatten = TRUE)), z, log(0.2))
  for (method in c("fitc", "vfe")) {
    for (jitter in c(0, 0.05)) {
      value <- function(par) {
        moved <- update_kernel_parameters(kernel, exp(par[1:4]))
        fit_sparse_gp(
          x, y, moved, exp(par[13]), inducing_points = matrix(par[5:12], 4), method = method,
          initial_jitter = jitter
        )$log_marginal_likelihood
      }
      expected <- apply(1e-5 * diag(13), 2L, function(h) value(start + h) - value(start - h)) / 2e-5
      problem <- inducing_problem(
        x, y, kernel, 0.2, zero_mean(), NULL, z, NULL, method, 1e-10, jitter_policy(jitter)
      )
      gradient <- with_session(with_movable_points(problem), function(session) {
        session_fit(session)
        unlist(session_gradient(session), use.names = FALSE)
      })
      expect_equal(gradient, expected, tolerance = 1e-7)
    }
  }
})

test_that("a search ends where optim() on the definition can gain nothing, in any units", {
  x <- MASS::mcycle$times
  y <- MASS::mcycle$accel
  fixed <- optimize_sparse_gp(x, y, rbf_kernel(), n_inducing = 7)
  moved <- optimize_sparse_gp(x, y, rbf_kernel(), n_inducing = 7, optimize_inducing = TRUE)
  for (model in list(fixed, moved)) {
    value <- function(par) {
      z <- if (length(par) > 3L) par[-(1:3)] else model$inducing_points
      noise <- rep(exp(par[3]), length(y))
      plain_inducing(rbf_kernel(exp(par[1]), exp(par[2])), x, y, noise, z, "vfe", x[1])$value
    }
    start <- log(c(kernel_parameters(model$kernel, flatten = TRUE), model$noise_variance))
    if (model$optimization$optimize_inducing) start <- c(start, model$inducing_points)
    best <- optim(start, value, method = "BFGS", control = list(fnscale = -1, maxit = 2))
    expect_equal(c(logLik(model)), best$value, tolerance = 1e-8)
    expect_identical(attr(logLik(model), "df"), length(start))
  }
  expect_gt(logLik(moved), logLik(fixed))
  scaled <- optimize_sparse_gp(1e4 * x, y / 1e3, rbf_kernel(), n_inducing = 7)
  expect_equal(1e3 * fitted(scaled), fitted(fixed), tolerance = 1e-5)
})

test_that("each way of choosing points follows its rule", {
  chosen <- function(...) attr(select_inducing_points(...), "indices")
  expect_identical(chosen(c(0, 4, 4, 10, 1, 7), 4), c(2L, 4L, 1L, 6L))
  expect_identical(chosen(c(9, 1, 5, 5, 2), 3, "quantile"), c(2L, 3L, 1L))
  set.seed(3)
  x <- matrix(rnorm(60), 30)
  kernel <- rbf_kernel() + linear_kernel()
  pivots <- attr(chol(plain_kernel_matrix(kernel, x), pivot = TRUE), "pivot")
  expect_identical(chosen(x, 10, "variance", kernel), pivots[1:10])
  expect_warning(
    few <- chosen(x, 5, "variance", linear_kernel()), class = "gaussianprocesses_inducing_warning"
  )
  expect_length(few, 2L)
})

test_that("unsuitable points and models are refused or reported", {
  fit <- function(...) fit_sparse_gp(1:5, 1:5, rbf_kernel(), ...)
  expect_warning(
    close <- fit(0.1, inducing_points = c(1, 3, 3 + 1e-9)),
    class = "gaussianprocesses_inducing_collapse_warning"
  )
  expect_identical(unlist(close$inducing_collapse[1:2]), c(first = 2L, second = 3L))
  expect_identical(fit(0)$fitc_floor_count, 5L)
  expect_gp_error(fit(inducing_points = c(1, 1)), "`inducing_points`")
  expect_gp_error(fit(n_inducing = 6), "`n_inducing`")
  expect_gp_error(fit(0, method = "vfe"), "`noise_variance`")
  expect_gp_error(fit(mean = linear_mean()), "`mean`")
  expect_gp_error(
    optimize_sparse_gp(1:5, 1:5, matern12_kernel(), optimize_inducing = TRUE), kind = "smoothness"
  )
})
