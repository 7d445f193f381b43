
test_that("the knots of a start at a short range do not outlast it", {
  x <- with_seed(1, matrix(runif(1200), 600))
  y <- sin(3 * x[, 1L]) + x[, 2L]^2 + with_seed(2, rnorm(600, sd = 0.5))
  effects <- vapply(c(0.01, 1), function(length_scale) {
    smooth <- function(column) on_columns(column, matern32_kernel(1, length_scale))
    model <- optimize_gp(
      x, y, smooth(1) + smooth(2), approximation = sparse_approximation(), n_starts = 1
    )
    length(model$posterior$structure$place)
  }, 0L)
  expect_lt(effects[1L], 3 * effects[2L])
})
