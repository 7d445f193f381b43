# Large dense fits take their Newton steps by conjugate gradients. The direct path is the oracle.

expect_paths_agree <- function(x, y, kernel, likelihood, mean = zero_mean(), once = TRUE) {
  for (case in list(c(1e-14, 1e-6), c(1e-20, 1e-8))) {
    problem <- latent_problem(
      x, y, kernel, likelihood, mean, NULL, "laplace", 100L, case[1], jitter_policy()
    )
    direct <- with_session(problem, function(session) latent_model(session, latent_fit(session)))
    iterative <- fit_latent_gp(x, y, kernel, likelihood, mean, convergence_tolerance = case[1])
    expect_true(iterative$laplace$converged)
    expect_gt(direct$laplace$factorizations, 3)
    if (once) expect_identical(iterative$laplace$factorizations, 1L)
    expect_lt(abs(iterative$log_marginal_likelihood - direct$log_marginal_likelihood), case[2])
    expect_lt(max(abs(iterative$mode - direct$mode)), case[2])
    gradients <- lapply(list(iterative, direct), log_marginal_likelihood_gradient)
    expect_equal(gradients[[1]], gradients[[2]], tolerance = case[2])
  }
}

test_that("both paths agree in many dimensions, where the preconditioner has low rank", {
  set.seed(1)
  x <- matrix(rnorm(5000), 500)
  y <- rbinom(500, 1, plogis(2 * x[, 1] - x[, 2]^2))
  expect_paths_agree(x, y, rbf_kernel(4, 6), bernoulli_likelihood())
  mean <- linear_mean(coefficient_prior(0, 1))
  expect_paths_agree(x, y, rbf_kernel(), bernoulli_likelihood("probit"), mean)
})

test_that("both paths agree on a map, for small and for large counts", {
  set.seed(2)
  x <- matrix(runif(1000), 500)[c(1:480, 1:20), ]
  kernel <- matern32_kernel(2, 0.1)
  for (level in c(0, 7)) {
    y <- simulated_counts(x, kernel, level)
    expect_paths_agree(x, y, kernel, poisson_likelihood(), constant_mean(level))
    expect_paths_agree(x, y, kernel, poisson_likelihood(), linear_mean(coefficient_prior()))
  }
})

test_that("a poor preconditioner gives way to a factorization", {
  set.seed(3)
  x <- matrix(rnorm(3000), 500)
  kernel <- matern52_kernel(3, 3)
  y <- simulated_counts(x, kernel, 5)
  expect_paths_agree(x, y, kernel, poisson_likelihood(), constant_mean(5), once = FALSE)
})

test_that("weights that underflow do no harm", {
  x <- c(seq(0, 1, length.out = 450), 50:99)
  y <- c(rep(0:3, length.out = 450), rep(0:1, 25))
  far <- basis_mean(function(x) -800 * (x > 2), 1)
  model <- fit_latent_gp(x, y, rbf_kernel(1, 0.1), poisson_likelihood(), far)
  # So far down, the log density is y f, and the mode lies y prior variances above the mean.
  expect_equal(model$mode[451:500], y[451:500] - 800)
  expect_true(all(is.finite(log_marginal_likelihood_gradient(model))))
})
