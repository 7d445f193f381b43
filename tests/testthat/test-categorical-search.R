test_that("the optimiser learns a softmax model, with class intercepts by default", {
  data <- three_classes(60L)
  model <- optimize_latent_gp(data$x, data$y, rbf_kernel(), categorical_likelihood())
  expect_named(coef(model), paste0(levels(data$y), ":intercept"))
  expect_lt(max(abs(log_marginal_likelihood_gradient(model))), 0.02)
  expect_equal(logLik(model)[[1L]], logLik(fit_classes(data, model$kernel))[[1L]], tolerance = 1e-7)
})

test_that("a softmax search that starts on a subset ends at an optimum of all the rows", {
  data <- three_classes(510L)
  model <- optimize_latent_gp(
    data$x, data$y, rbf_kernel(), categorical_likelihood(), constant_mean(estimate_coefficients()),
    n_starts = 2L
  )
  expect_true(model$optimization$converged)
  expect_lt(max(abs(log_marginal_likelihood_gradient(model))), 0.05)
})
