# One case per likelihood. `density` and `cdf` are oracles from R's own distributions, as functions
# of a response and a latent value. Add a new likelihood here, and the contract tests cover it.
likelihood_case <- function(likelihood, y, density, cdf, exposure = NULL, trials = NULL) {
  list(
    likelihood = likelihood, y = y, density = density, cdf = cdf, exposure = exposure,
    trials = trials, discrete = likelihood_traits(likelihood)$kind != "continuous"
  )
}

binomial_case <- function(likelihood, y, p, trials = NULL) {
  size <- if (is.null(trials)) 1 else trials
  likelihood_case(
    likelihood, y, function(y, f) dbinom(y, size, p(f)), function(y, f) pbinom(y, size, p(f)),
    trials = trials
  )
}

zero_inflated_case <- function(likelihood, base, extra) {
  likelihood_case(
    likelihood, base$y, function(y, f) extra * (y == 0) + (1 - extra) * base$density(y, f),
    function(y, f) extra * (y >= 0) + (1 - extra) * base$cdf(y, f), base$exposure
  )
}

likelihood_cases <- function() {
  rate <- function(f) 1.5 * exp(pmin(f, 300))
  poisson <- likelihood_case(
    poisson_likelihood(), c(0, 1, 4, 19), function(y, f) dpois(y, rate(f)),
    function(y, f) ppois(y, rate(f)), 1.5
  )
  negative_binomial <- likelihood_case(
    negative_binomial_likelihood(2.5), c(0, 1, 4, 19),
    function(y, f) dnbinom(y, 2.5, mu = rate(f)), function(y, f) pnbinom(y, 2.5, mu = rate(f)), 1.5
  )
  list(
    likelihood_case(
      gaussian_likelihood(0.49), c(-2, 0, 0.4, 3), function(y, f) dnorm(y, f, 0.7),
      function(y, f) pnorm(y, f, 0.7)
    ),
    binomial_case(bernoulli_likelihood(), c(0, 1, 1, 0), plogis),
    binomial_case(bernoulli_likelihood("probit"), c(0, 1, 1, 0), pnorm),
    binomial_case(binomial_likelihood(), c(0, 1, 7, 12), plogis, 12),
    binomial_case(binomial_likelihood("probit"), c(0, 1, 7, 12), pnorm, 12),
    binomial_case(binomial_likelihood("cloglog"), c(0, 1, 7, 12), function(f) pexp(exp(f)), 12),
    poisson,
    negative_binomial,
    likelihood_case(
      gamma_likelihood(3), c(0.05, 1, 2.5, 9), function(y, f) dgamma(y, 3, 3 * exp(-f)),
      function(y, f) pgamma(y, 3, 3 * exp(-f))
    ),
    likelihood_case(
      student_t_likelihood(5, 0.3), c(-2, 0, 0.4, 6), function(y, f) dt((y - f) / 0.3, 5) / 0.3,
      function(y, f) pt((y - f) / 0.3, 5)
    ),
    zero_inflated_case(zero_inflated_poisson_likelihood(0.2), poisson, 0.2),
    zero_inflated_case(zero_inflated_negative_binomial_likelihood(2.5, 0.2), negative_binomial, 0.2)
  )
}

# Quantiles of new responses, at one probability for all points or one for each.
predictive_quantile <- function(likelihood, probability, mean, variance, ...) {
  at <- function(probability, mean, variance) {
    points <- predictive_points(likelihood, mean, variance, ...)
    .Call(ffi_predictive_quantiles, likelihood, points, probability)
  }
  if (length(probability) == 1L) {
    return(at(probability, mean, variance))
  }
  mapply(at, probability, mean, variance)
}

# The average of g(f) under N(mean, variance), by a trapezoid rule far finer than any feature of g.
normal_average <- function(g, mean, variance, spacing = 0.04) {
  sd <- sqrt(variance)
  step <- min(0.2, spacing / sd)
  z <- seq(-14, 14, by = step)
  sum(g(mean + sd * z) * dnorm(z)) * step
}

five_point_slope <- function(g, step = 1e-3) {
  (8 * (g(step) - g(-step)) - (g(2 * step) - g(-2 * step))) / (12 * step)
}

# Every element, not just their average, is within `tolerance` times `scale` of the expected value.
expect_each_close <- function(actual, expected, tolerance, scale = 1 + abs(expected)) {
  testthat::expect_length(actual, length(expected))
  testthat::expect_lte(max(abs(actual - expected) / scale), tolerance)
}

expect_likelihood_refusal <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "gaussianprocesses_validation_error")
}
