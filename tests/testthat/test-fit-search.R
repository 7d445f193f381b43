# An objective from plain functions, which logs its calls.
logged_objective <- function(value, gradient, information) {
  calls <- new.env()
  calls$gradients <- 0
  list(
    value = function(par) value(calls$par <- par),
    gradient = function() {
      calls$gradients <- calls$gradients + 1
      gradient(calls$par)
    },
    information = function() information(calls$par), calls = calls
  )
}

bowl <- function(value = function(par) -sum((par - 1:2)^2) / 2) {
  logged_objective(value, function(par) 1:2 - par, function(par) diag(2))
}

test_that("the driver stops on a bound, and leaves the objective at the optimum", {
  objective <- bowl()
  found <- maximize(objective, c(-4, -4), upper = c(5, 1.5))
  expect_true(found$converged)
  expect_equal(found$par, c(1, 1.5))
  expect_identical(objective$calls$par, found$par)
})

test_that("a small step that gains what was predicted needs no gradient after it", {
  objective <- bowl()
  expect_equal(maximize(objective, c(1.1, 2), tolerance = 1e-3)$par, c(1, 2))
  expect_identical(objective$calls$gradients, 1)
})

test_that("given curvature is used in place of the objective's", {
  objective <- bowl()
  objective$information <- function() stop("not needed")
  expect_equal(maximize(objective, c(1.1, 2), tolerance = 1e-3, information = diag(2))$par, c(1, 2))
})

test_that("a wall of failures short of the optimum is not convergence", {
  found <- maximize(bowl(function(par) if (par[2] > 0) -Inf else -sum((par - 1:2)^2) / 2), c(1, -3))
  expect_false(found$converged)
  expect_equal(found$par, c(1, 0), tolerance = 1e-4)
})

test_that("curvature that is not finite raises a numerical error", {
  objective <- list(
    value = function(par) -par^2, gradient = function() -2, information = function() matrix(Inf)
  )
  expect_error(maximize(objective, 1), "curvature", class = "gaussianprocesses_numerical_error")
})

test_that("a wrong gradient ends a climb in a few steps, without convergence", {
  objective <- logged_objective(function(par) par / 5, function(par) 10, function(par) diag(1))
  found <- maximize(objective, 0)
  expect_identical(found$ending, "stuck")
  expect_lt(found$iterations, 10L)
})
