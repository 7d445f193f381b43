# Oracles for latent models. They use the package only to evaluate kernels.

# Nodes and weights for a standard normal, by the method of Golub and Welsch.
normal_rule <- function(order) {
  jacobi <- matrix(0, order, order)
  jacobi[cbind(2:order, 2:order - 1L)] <- sqrt(2:order - 1)
  parts <- eigen(jacobi, symmetric = TRUE)
  list(nodes = parts$values, weights = parts$vectors[1L, ]^2)
}

# Compares the gradient with differences in the logarithm of every parameter.
expect_latent_gradient <- function(x, y, kernel, likelihood, ...) {
  flat <- kernel_parameters(kernel, flatten = TRUE)
  fit <- function(logs) {
    likelihood$parameters[] <- as.list(exp(logs[-seq_along(flat)]))
    moved <- update_kernel_parameters(kernel, exp(logs[seq_along(flat)]))
    fit_latent_gp(x, y, moved, likelihood, ...)
  }
  at <- log(c(flat, unlist(likelihood$parameters)))
  value <- function(logs) log_marginal_likelihood(fit(logs))
  # A value that is right to 1e-8 leaves 1e-5 in a difference of step 1e-3.
  testthat::expect_equal(
    unname(log_marginal_likelihood_gradient(fit(at))),
    central_differences(value, at), # nolint: object_usage_linter.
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
    case(zero_inflated_negative_binomial_likelihood(), sparse),
    case(tweedie_likelihood(1.4, 0.8), sparse * stats::rgamma(n, 4, 4), trials = 1 + x[, 2L]),
    case(beta_likelihood(3), stats::rbeta(n, 4 * stats::plogis(f), 4 * stats::plogis(-f))),
    case(beta_binomial_likelihood(3), successes, trials = 6),
    case(ordinal_likelihood(gaps = c(1, 1.5)), pmin(pmax(successes, 2), 5)),
    case(weibull_likelihood(0.5), cbind(counts, counts + rep_len(c(1, 3, 0.5), n) / (counts < 9)))
  )
}

mean_treatments <- function() {
  list(
    fixed = constant_mean(0.3), ml = linear_mean(),
    gaussian = linear_mean(coefficient_prior(0.1, 2)),
    reml = linear_mean(estimate_coefficients("reml"))
  )
}
