# Starts from the data's moments, and the single climb that they allow.

test_that("the sums of squares of nested cells are those of an analysis of variance", {
  set.seed(1)
  x <- rbind(0, 0.9871, matrix(runif(124, 0, 0.98), 62))
  group <- rep(1:2, 32)
  y <- rnorm(64)
  sums <- sums_within(y, nested_cells(x, group))
  within <- sums$squares
  cells <- function(k) interaction(group, floor(k * x[, 1]), floor(k * x[, 2]))
  expected <- c(deviance(lm(y ~ 1)), vapply(c(1, 2, 4), function(k) {
    sum((y - ave(y, cells(k)))^2)
  }, 0))
  expect_equal(within[1:4], expected)
  expect_equal(within[length(within)], 0)
  pairs <- tcrossprod(y)[upper.tri(diag(64)) & outer(cells(2), cells(2), "==")]
  expect_equal(c(sums$products[3], sums$squared_products[3]), c(sum(pairs), sum(pairs^2)))
})

test_that("the moments give a field's variance, range and noise, fine or coarse", {
  set.seed(2)
  for (case in list(c(1, 0.002), c(1, 0.03), c(2, 0.06))) {
    x <- matrix(runif(1000 * case[1]), 1000)
    y <- sample_gp_prior(x, rbf_kernel(4, case[2]))$latent[, 1] + rnorm(1000)
    problem <- exact_problem(x, y, rbf_kernel(), 1, estimated_mean(), jitter_policy())
    space <- search_space(problem)
    space$measured <- measure_terms(problem, space)
    start <- to_natural(space, moment_start(problem, space))
    # Within a factor of 2, from which Newton's method converges at once.
    expect_lt(max(abs(log(start / c(4, case[2], 1)))), log(2))
  }
})

additive_data <- function(seed, n = 300) {
  set.seed(seed)
  d <- data.frame(a = runif(n), b = runif(n), idle = runif(n), g = gl(20, 1, n))
  d$y <- sin(3 * d$a) + sin(15 * d$b) + rnorm(20)[d$g] + rnorm(n, sd = 0.5)
  d
}

test_that("several terms take one short climb, to the optimum of many starts", {
  for (seed in 1:3) {
    learn <- function(...) {
      formula <- y ~ gp(a) + gp(b) + (1 | g)
      latentgp(formula, additive_data(seed), approximation = "dense", ...)$gp
    }
    model <- learn()
    expect_lt(model$optimization$model_fits, 30)
    expect_gt(log_marginal_likelihood(model), log_marginal_likelihood(learn(n_starts = 6)) - 1e-3)
  }
})

test_that("a fine signal that a strong term hides is found in the residuals", {
  d <- additive_data(4, 400)
  d$mean <- 30 * sin(6 * d$a) + 0.2 * sin(120 * d$b)
  d$y <- d$mean + rnorm(400, sd = 0.1)
  fit <- latentgp(y ~ gp(a) + gp(b), d)
  # Without the fine signal the error would be its own size, 0.14.
  expect_lt(sd(fitted(fit) - d$mean), 0.07)
})

test_that("detail in the bulk of a skewed input is found, though its tail asks for a long range", {
  for (seed in 1:4) {
    d <- additive_data(seed)
    d$a <- exp(1.5 * qnorm(d$a))
    d$mean <- 2 * pnorm(log(d$a) / 1.5) + 0.4 * sin(25 * pnorm(log(d$a) / 1.5)) + 2 * sin(3 * d$b)
    d$y <- d$mean + rnorm(300, sd = 0.7)
    loss <- function(formula, ...) latentgp(formula, d, ...)$gp$optimization$objective
    from_short <- loss(y ~ gp(a, kernel = matern32_kernel(0.5, 0.2)) + gp(b), n_starts = 1)
    # A lead of less than 1 is a tie. The optimum at the long range trails by up to 5.
    expect_lt(loss(y ~ gp(a) + gp(b)), from_short + 1)
  }
})
