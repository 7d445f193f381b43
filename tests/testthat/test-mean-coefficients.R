refused <- "gaussianprocesses_validation_error"
treat <- function(coefficients, p = 2L) mean_treatment(linear_mean(coefficients), p)
spelled <- function(method, values, covariance = NULL) {
  list(method = method, values = values, covariance = covariance)
}

test_that("treatments hold their arguments", {
  expect_identical(
    unclass(estimate_coefficients("re")), list(treatment = "estimated", method = "reml")
  )
  expect_identical(
    unclass(coefficient_prior()), list(treatment = "marginalized", mean = 0, covariance = NULL)
  )
  expect_identical(constant_mean(3)$parameters$value, 3)
  expect_identical(constant_mean(coefficient_prior())$coefficients, coefficient_prior())
})

test_that("each treatment is spelled out for p coefficients", {
  expect_identical(mean_treatment(zero_mean(), 0L), spelled("fixed", numeric()))
  expect_identical(mean_treatment(constant_mean(3), 1L), spelled("fixed", 3))
  expect_identical(treat(1:2), spelled("fixed", c(1, 2)))
  expect_identical(treat(estimate_coefficients()), spelled("ml", c(0, 0)))
  expect_identical(treat(estimate_coefficients("reml")), spelled("reml", c(0, 0)))
  expect_identical(treat(coefficient_prior(5)), spelled("vague", c(0, 0)))
  expect_identical(treat(coefficient_prior(5, 4)), spelled("gaussian", c(5, 5), 4 * diag(2)))
  expect_identical(treat(coefficient_prior(1:2, 3:4)), spelled("gaussian", c(1, 2), diag(c(3, 4))))
  expect_identical(treat(coefficient_prior(0, 4), 1L)$covariance, matrix(4))
})

test_that("wrong lengths are refused", {
  expect_error(treat(1), "`coefficients` is for 1", class = refused)
  expect_error(treat(coefficient_prior(1:3, 1)), "`mean` is for 3", class = refused)
  expect_error(treat(coefficient_prior(0, 1:3)), "`covariance` is for 3", class = refused)
  expect_error(treat(coefficient_prior(0, diag(3))), "`covariance` is for 3", class = refused)
})

test_that("a prior covariance is judged alike in any units", {
  for (units in list(c(1, 1), c(1e-12, 1e-12), c(1e-9, 1e9))) {
    prior <- function(...) coefficient_prior(0, matrix(c(...), 2) * tcrossprod(units))
    expect_identical(
      treat(prior(2, 1, 1, 2))$covariance, matrix(c(2, 1, 1, 2), 2) * tcrossprod(units)
    )
    expect_error(prior(2, 1, 0, 2), "symmetric", class = refused)
    expect_error(prior(1, 2, 2, 1), "positive definite", class = refused)
    expect_error(prior(1, 1, 1, 1), "positive definite", class = refused)
  }
})

test_that("bad arguments are refused by name", {
  expect_error(estimate_coefficients("gls"), "`method`", class = refused)
  expect_error(coefficient_prior(NA_real_), "`mean`", class = refused)
  for (covariance in list(0, c(1, -1), Inf, "1", matrix(1, 2, 3), -diag(2), matrix("1"))) {
    expect_error(coefficient_prior(0, covariance), "covariance", class = refused)
  }
})

test_that("a column that is constant in training may take other values at new points", {
  x <- cbind(cars$speed, 2)
  model <- fit_gp(x, cars$dist, rbf_kernel(1, 1), 200, mean = basis_mean(function(x) x))
  far <- cbind(100, c(0, 2, 5)) # too far from the data for the kernel to add anything
  expect_equal(predict(model, far)$mean, c(far %*% coef(model)))
})
