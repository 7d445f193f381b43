refused <- "gaussianprocesses_validation_error"
inputs <- cbind(east = c(0, 1, 4), north = c(10, 30, 20))

test_that("means print their type and treatment", {
  expect_identical(format(zero_mean()), "ZeroMean()")
  expect_identical(format(constant_mean(pi)), "ConstantMean(value=3.14159)")
  expect_identical(format(constant_mean(estimate_coefficients())), "ConstantMean(estimated by ML)")
  expect_identical(format(linear_mean(1:2)), "LinearMean(coefficients=c(1, 2))")
  expect_identical(
    format(polynomial_mean(3, estimate_coefficients("reml"))),
    "PolynomialMean(degree=3, estimated by REML)"
  )
  expect_identical(
    format(basis_mean(sin, coefficient_prior())), "BasisMean(marginalized, vague prior)"
  )
  mean <- linear_mean(coefficient_prior(0, 1))
  expect_output(expect_invisible(print(mean)), "LinearMean(marginalized, Gaussian prior)",
    fixed = TRUE
  )
})

test_that("evaluate_mean() matches the formulas", {
  expect_identical(evaluate_mean(zero_mean(), inputs), c(0, 0, 0))
  expect_identical(evaluate_mean(constant_mean(2L), inputs), c(2, 2, 2))
  expect_equal(evaluate_mean(linear_mean(c(1, 2, -1)), inputs), c(-9, -27, -11))
  expect_equal(evaluate_mean(linear_mean(c(1, 2, -1)), as.data.frame(inputs)), c(-9, -27, -11))
  expect_equal(evaluate_mean(linear_mean(coefficient_prior(2, 1)), 1:3), c(4, 6, 8))
  expect_equal(evaluate_mean(basis_mean(sin, 3), 1:3), 3 * sin(1:3))
  u <- (inputs[, 1] - 1) / 2
  v <- (inputs[, 2] - 5) / 2
  expect_equal(
    evaluate_mean(polynomial_mean(2, 1:5, center = c(1, 5), scale = 2), inputs),
    1 + 2 * u + 3 * u^2 + 4 * v + 5 * v^2
  )
})

test_that("evaluate_mean() refuses means that need data", {
  expect_error(evaluate_mean(linear_mean(), 1:3), "estimated by ML", class = refused)
  expect_error(evaluate_mean(constant_mean(coefficient_prior()), 1:3), "vague", class = refused)
  expect_error(evaluate_mean(polynomial_mean(1, 1:2, scale = 1), 1:3), "center", class = refused)
  expect_error(evaluate_mean(polynomial_mean(1, 1:2, center = 1), 1:3), "scale", class = refused)
  expect_error(evaluate_mean(linear_mean(c(0, 1e300)), 1e300), "overflows", class = refused)
})

test_that("coefficient names ignore the names of the inputs, and hold for one point", {
  names_for <- function(mean, x) colnames(mean_basis(complete_mean(mean, x), x))
  for (x in list(inputs, inputs[1, , drop = FALSE])) {
    expect_identical(dim(mean_basis(zero_mean(), x)), c(nrow(x), 0L))
    expect_identical(names_for(constant_mean(), x), "intercept")
    expect_identical(names_for(linear_mean(), x), c("intercept", "x1", "x2"))
    expect_identical(names_for(polynomial_mean(0), x), "intercept")
    expect_identical(names_for(polynomial_mean(2), x), c("intercept", "x1", "x1^2", "x2", "x2^2"))
  }
})

test_that("a polynomial takes only its missing settings from the training inputs", {
  x <- cbind(inputs, 7)
  mean <- complete_mean(polynomial_mean(), x)
  expect_identical(mean$center, c(2, 20, 7))
  expect_identical(mean$scale, c(2, 10, 1))
  expect_identical(complete_mean(mean, 5 * x), mean)
  expect_identical(complete_mean(polynomial_mean(center = 0), x)$center, 0)
  expect_identical(complete_mean(linear_mean(), x), linear_mean())
  expect_error(mean_basis(polynomial_mean(2, center = 1:2, scale = 1), x), "3", class = refused)
  expect_error(mean_basis(mean, 1e200 * x), "overflows", class = refused)
})

test_that("a user's basis becomes a plain matrix with distinct names", {
  basis_for <- function(basis) mean_basis(basis_mean(basis), inputs)
  expect_identical(basis_for(function(x) x[, 1] > 0), cbind(h1 = c(0, 1, 1)))
  expect_identical(basis_for(function(x) cbind(1L, x)), cbind(h1 = 1, inputs))
  expect_identical(basis_for(as.data.frame), inputs)
  expect_identical(basis_for(function(x) scale(x, c(0, 0), c(1, 1))), inputs)
  expect_identical(colnames(basis_for(function(x) cbind(a = x[, 1], a = 1))), c("a", "a.1"))
})

test_that("a faulty basis is refused with its cause", {
  expect_refused <- function(basis, cause) {
    expect_error(mean_basis(basis_mean(basis), inputs), cause, class = refused)
  }
  expect_refused(function(x) stop("no such covariate"), "no such covariate")
  expect_refused(function(x) 1, "one row per point")
  expect_refused(function(x) NULL, "NULL")
  expect_refused(function(x) x[, 0], "3 x 0")
  expect_refused(function(x) factor(x[, 1]), "factor")
  expect_refused(function(x) array(0, c(3, 2, 2)), "3 x 2 x 2")
  expect_refused(log, "row 1 of its column `east` is -Inf")
})

test_that("a design mean reads its basis and offset from the inputs", {
  mean <- design_mean(2, "depth", 3, offset_column = 1L)
  expect_identical(mean_basis(mean, inputs), cbind(depth = inputs[, 2]))
  expect_identical(evaluate_mean(mean, inputs), c(30, 91, 64))
  offset_only <- design_mean(integer(), character(), estimate_coefficients(), 1L)
  expect_identical(evaluate_mean(offset_only, inputs), c(0, 1, 4))
  expect_identical(mean_offset(linear_mean(), inputs), 0)
})

test_that("constructors refuse bad arguments by name", {
  expect_error(constant_mean(1:2), "`value`", class = refused)
  expect_error(constant_mean("ml"), "`value`", class = refused)
  expect_error(linear_mean(c(1, NA)), "`coefficients", class = refused)
  expect_error(linear_mean(estimate_coefficients), "`coefficients`", class = refused)
  expect_error(polynomial_mean(1.5), "`degree`", class = refused)
  expect_error(polynomial_mean(101), "`degree`", class = refused)
  expect_error(polynomial_mean(scale = 0), "`scale`", class = refused)
  expect_error(basis_mean(inputs), "`basis`", class = refused)
  expect_error(basis_mean(), "`basis`", class = refused)
  expect_error(evaluate_mean(zero_mean, 1), "`mean`", class = refused)
  expect_error(evaluate_mean(new_mean("spline"), 1), "spline", class = refused)
})
