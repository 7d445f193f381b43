d <- survey()
counts <- function(likelihood = poisson_likelihood(), ...) {
  fit_latent_gp(d$lon, d$n, rbf_kernel(), likelihood, ...)
}

test_that("errors carry their parents' classes and no call", {
  flagged <- student_t_likelihood()
  expect_false(flagged$log_concave)
  errors <- list(
    validation = function() counts(method = "none"),
    `log_concavity validation` = function() counts(flagged),
    `rank_deficiency validation` = function() fit_gp(1, 1, rbf_kernel(), 1, linear_mean()),
    numerical = function() fit_gp(c(1, 1), 1:2, rbf_kernel(), 0, max_attempts = 1),
    numerical = function() counts(mean = constant_mean(1e4)),
    model_format = function() logLik(structure(list(), class = "gaussianprocesses_model"))
  )
  for (i in seq_along(errors)) {
    error <- tryCatch(errors[[i]](), error = identity)
    kinds <- paste0("gaussianprocesses_", strsplit(names(errors)[i], " ")[[1]], "_error")
    expect_identical(class(error), c(kinds, "gaussianprocesses_error", "error", "condition"))
    expect_null(conditionCall(error))
  }
})

test_that("stopping short warns, and still returns the model", {
  warning <- expect_warning(model <- counts(max_iterations = 1), "max_iterations")
  expect_identical(
    class(warning), c("gaussianprocesses_convergence_warning", "warning", "condition")
  )
  expect_identical(
    model$laplace[c("converged", "iterations", "message")],
    list(converged = FALSE, iterations = 1L, message = "iteration limit reached")
  )
  expect_output(print(model), "Newton iterations: 1 (iteration limit reached)", fixed = TRUE)
})

test_that("the report describes the last iterate", {
  model <- counts(convergence_tolerance = 1e-2)
  k <- kernel_rbf(d$lon)
  gradient <- d$n - exp(model$mode) - model$alpha
  step <- k %*% solve(diag(24) + exp(model$mode) * k, gradient)
  expect_equal(model$laplace$decrement / sum(gradient * step), 1, tolerance = 1e-6)
  expect_equal(model$laplace$gradient_norm, max(abs(gradient)))
  expect_lte(model$laplace$decrement, 1e-2)
  expect_lt(model$laplace$iterations, counts()$laplace$iterations)
  expect_gt(model$laplace$step_halvings, 0)
})

test_that("bad settings and overflowing data are refused", {
  expect_gp_error(counts(max_iterations = 0), "`max_iterations`")
  expect_gp_error(counts(convergence_tolerance = 0), "`convergence_tolerance`")
  expect_gp_error(counts(poisson()), "`likelihood`")
  expect_gp_error(fit_gp(1:2, c(1e200, -1e200), rbf_kernel()), "Rescale", "numerical")
  expect_gp_error(fit_gp(c(1, 1e200), 1:2, linear_kernel()), "Rescale", "numerical")
})

test_that("a job too large for memory is refused at once", {
  model <- counts()
  old <- options(latentgp.memory_limit = 1e7)
  on.exit(options(old))
  expect_gp_error(fit_gp(1:2000, 1:2000, rbf_kernel()), "sparse_approximation", "memory")
  expect_gp_error(predict(model, 1:2000, include_covariance = TRUE), "joint covariance", "memory")
})
