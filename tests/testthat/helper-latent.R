# Oracles for latent models. They use the package only to evaluate kernels.

# Nodes and weights for a standard normal, by the method of Golub and Welsch.
normal_rule <- function(order) {
  jacobi <- matrix(0, order, order)
  jacobi[cbind(2:order, 2:order - 1L)] <- sqrt(2:order - 1)
  parts <- eigen(jacobi, symmetric = TRUE)
  list(nodes = parts$values, weights = parts$vectors[1L, ]^2)
}

# log p(y) for a few latent values, on a product grid laid over `centre` and `spread`, a rough
# posterior. `log_density` takes a matrix with one column of latent values per node.
grid_log_marginal <- function(log_density, mean, covariance, centre, spread, order = 40L) {
  n <- length(centre)
  rule <- normal_rule(order)
  index <- t(as.matrix(expand.grid(rep(list(seq_len(order)), n))))
  z <- matrix(rule$nodes[index], n)
  f <- centre + crossprod(chol(spread), z)
  whitened <- backsolve(chol(covariance), f - mean, transpose = TRUE)
  terms <- colSums(matrix(log_density(f) + log(rule$weights[index]) + (z^2 - whitened^2) / 2, n))
  max(terms) + log(sum(exp(terms - max(terms)))) + log(det(spread) / det(covariance)) / 2
}

# The same, laid over a fitted model's own approximation.
exact_log_marginal <- function(model, log_density, mean = 0, order = 40L) {
  k <- evaluate_kernel(model$kernel, model$x)
  spread <- solve(solve(k) + diag(model$curvature, nrow(k)))
  grid_log_marginal(log_density, mean, k, model$mode, spread, order)
}

# Central differences of `value(kernel, likelihood)` in the logarithm of every parameter.
differenced_gradient <- function(value, kernel, likelihood, step = 1e-4) {
  flat <- kernel_parameters(kernel, flatten = TRUE)
  start <- c(flat, unlist(likelihood$parameters))
  at <- function(values) {
    likelihood$parameters[] <- as.list(values[-seq_along(flat)])
    value(update_kernel_parameters(kernel, values[seq_along(flat)]), likelihood)
  }
  vapply(seq_along(start), function(j) {
    factor <- exp(step * (seq_along(start) == j))
    (at(start * factor) - at(start / factor)) / (2 * step)
  }, 0)
}

expect_latent_gradient <- function(x, y, kernel, likelihood, ...) {
  fit <- function(kernel, likelihood) fit_latent_gp(x, y, kernel, likelihood, ...)
  expected <- differenced_gradient(
    function(kernel, likelihood) log_marginal_likelihood(fit(kernel, likelihood)), kernel, likelihood
  )
  # A value that is right to 1e-9 leaves 1e-5 in a difference of step 1e-4.
  testthat::expect_equal(
    unname(log_marginal_likelihood_gradient(fit(kernel, likelihood))), expected,
    tolerance = 1e-5, label = paste("The gradient under", format(likelihood))
  )
}

# One small data set for each family with one latent function.
family_cases <- function(n = 30L) {
  set.seed(11)
  x <- cbind(seq(0, 6, length.out = n), stats::runif(n))
  f <- sin(x[, 1L]) + x[, 2L]
  counts <- stats::rnbinom(n, size = 4, mu = exp(1 + f))
  sparse <- counts * stats::rbinom(n, 1L, 0.75)
  classes <- stats::rbinom(n, 1L, stats::plogis(2 * f - 1))
  successes <- stats::rbinom(n, 6L, stats::plogis(f - 0.5))
  case <- function(likelihood, y, ...) list(x = x, y = y, likelihood = likelihood, ...)
  list(
    case(gaussian_likelihood(0.3), f + stats::rnorm(n, sd = 0.5)),
    case(bernoulli_likelihood("logit"), classes),
    case(bernoulli_likelihood("probit"), classes),
    case(binomial_likelihood("logit"), successes, trials = 6),
    case(binomial_likelihood("cloglog"), successes, trials = 6),
    case(poisson_likelihood(), counts, exposure = 1 + x[, 2L]),
    case(negative_binomial_likelihood(3), counts),
    case(gamma_likelihood(4), stats::rgamma(n, 4, 4 / exp(f))),
    case(student_t_likelihood(scale = 0.4, df = 4), f + 0.4 * stats::rt(n, 3)),
    case(zero_inflated_poisson_likelihood(), sparse),
    case(zero_inflated_negative_binomial_likelihood(), sparse)
  )
}

mean_treatments <- function() {
  list(
    fixed = constant_mean(0.3), ml = linear_mean(), reml = linear_mean(estimate_coefficients("reml")),
    gaussian = linear_mean(coefficient_prior(0.1, 2))
  )
}
