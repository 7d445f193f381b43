# One case per likelihood. `density` and `cdf` are oracles from R's own distributions, as functions
# of a response and a latent value. `information` is for a family that does not use Fisher's.
# Add a new likelihood here, and the contract tests cover it.
likelihood_case <- function(likelihood, y, density, cdf, exposure = NULL, trials = NULL,
                            information = NULL) {
  list(
    likelihood = likelihood, y = y, density = density, cdf = cdf, exposure = exposure,
    trials = trials, information = information,
    discrete = likelihood_traits(likelihood)$kind != "continuous"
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

truncated_case <- function(likelihood, size) {
  rate <- function(f) 1.5 * exp(pmin(pmax(f, -300), 300))
  above <- function(y, f) pnbinom(y, size, mu = rate(f), lower.tail = FALSE)
  likelihood_case(
    likelihood, c(19, 1, 4, 2), function(y, f) dnbinom(y, size, mu = rate(f)) / above(0, f),
    function(y, f) 1 - above(y, f) / above(0, f), 1.5
  )
}

# The definition: a sum over the Poisson number of gamma jumps.
tweedie_case <- function(power, dispersion, trials = NULL) {
  phi <- dispersion / c(trials, 1)[1L]
  shape <- (2 - power) / (power - 1)
  mixture <- function(given, no_jumps) {
    function(y, f) {
      mean <- exp(pmin(pmax(f + 0 * y, -300), 300))
      rate <- mean^(2 - power) / (phi * (2 - power))
      # Responses of the size tested are never the sum of more jumps than these.
      jumps <- col(matrix(0, length(rate), 60L))
      masses <- exp(jumps * log(rate) - rate - lfactorial(1:60)[jumps])
      counted <- which((masses > 1e-20 | jumps == 1L) & y > 0)
      point <- row(jumps)[counted]
      x <- (y * rate * shape / mean)[point]
      terms <- replace(0 * masses, counted, masses[counted] * given(x, jumps[counted] * shape))
      no_jumps(y) * exp(-rate) + rowSums(terms)
    }
  }
  scaled <- mixture(function(x, a) exp(a * log(x) - x - lgamma(a)), function(y) y == 0)
  likelihood_case(
    tweedie_likelihood(power, dispersion), c(0, 0.3, 2.5, 9),
    function(y, f) scaled(y, f) / (y + (y == 0)), mixture(pgamma, function(y) 1),
    trials = trials
  )
}

beta_binomial_case <- function(precision, n) {
  mass <- function(y, f) {
    a <- precision * plogis(pmax(f, -300))
    b <- precision * plogis(pmax(-f, -300))
    choose(n, y) * exp(lbeta(a + y, b + (n - y)) - lbeta(a, b))
  }
  likelihood_case(
    beta_binomial_likelihood(precision), c(0, 1, 7, n), mass,
    function(y, f) Reduce(`+`, lapply(0:n, function(k) (k <= y) * mass(k, f))),
    trials = n, information = function(f) n * dlogis(f) / (1 + (n - 1) / (precision + 1))
  )
}

ordinal_case <- function(link, p) {
  ends <- c(-Inf, 0, 0.8, 2.3, Inf)
  mass <- function(y, f) {
    ifelse(f > 1, p(ends[y + 1] - f) - p(ends[y] - f), p(f - ends[y]) - p(f - ends[y + 1]))
  }
  likelihood_case(
    ordinal_likelihood(link, c(0.8, 1.5)), c(4, 1, 2, 3),
    function(y, f) mass(y + 0 * f, f + 0 * y), function(y, f) p(ends[y + 1] - f)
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
    zero_inflated_case(
      zero_inflated_negative_binomial_likelihood(2.5, 0.2), negative_binomial, 0.2
    ),
    likelihood_case(
      gamma_likelihood(2), c(0.05, 1, 2.5, 9), function(y, f) dgamma(y, 3, 3 * exp(-f)),
      function(y, f) pgamma(y, 3, 3 * exp(-f)),
      trials = 1.5
    ),
    tweedie_case(1.4, 3, trials = 1.5),
    likelihood_case(
      beta_likelihood(7), c(0.97, 0.02, 0.5, 0.8),
      function(y, f) dbeta(y, 7 * plogis(f), 7 * plogis(-f)),
      function(y, f) pbeta(y, 7 * plogis(f), 7 * plogis(-f))
    ),
    beta_binomial_case(3, 12),
    likelihood_case(
      lognormal_likelihood(0.49), c(0.05, 1, 2.5, 9), function(y, f) dlnorm(y, f, 0.7),
      function(y, f) plnorm(y, f, 0.7)
    ),
    likelihood_case(
      weibull_likelihood(1 / 1.5), c(0.05, 1, 2.5, 9),
      function(y, f) dweibull(y, 1.5, exp(pmax(f, -100))), function(y, f) pweibull(y, 1.5, exp(f))
    ),
    likelihood_case(
      censored_gaussian_likelihood(0.49), c(-2, 0, 0.4, 3), function(y, f) dnorm(y, f, 0.7),
      function(y, f) pnorm(y, f, 0.7)
    ),
    truncated_case(truncated_poisson_likelihood(), Inf),
    truncated_case(truncated_negative_binomial_likelihood(0.6), 0.6),
    ordinal_case("logit", plogis),
    ordinal_case("probit", pnorm)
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

# Fits responses whose latent values are independent, with prior means `f` and one `variance`, so
# that the fit shows what a likelihood gives to inference. Expectation propagation is then exact.
# At variance 0 there is no kernel: the value is the log density, and Fisher's weights are those
# at `f`. Returns the `value`, its `gradient` in any variance and the likelihood's parameters, the
# `weights`, and the posterior `mean` and `variance`.
independent_fit <- function(likelihood, data, f, variance, method) {
  n <- length(f)
  problem <- new_problem(
    cbind(as.double(seq_len(n))), if (variance > 0) white_noise_kernel(variance), zero_mean(),
    jitter_policy(), NULL,
    method = method, likelihood = likelihood, data = data,
    observation = likelihood_values(likelihood), max_iterations = 200L, tolerance = 1e-24
  )
  problem$design$offset <- f
  with_session(problem, function(session) {
    fit <- session_fit(session)
    gradient <- session_gradient(session)
    list(
      value = fit$value, gradient = c(gradient$kernel, gradient$observation), mean = fit$latent,
      variance = .Call(ffi_session_marginals, session$handle)$variance,
      weights = .Call(ffi_session_finish, session$handle)$weights
    )
  })
}

suitable_methods <- function(likelihood) {
  c("fisher", "corrected", if (likelihood$log_concave) "ep")
}

# The gradient of each method's value needs the derivatives, in f and in the parameters, of
# everything that the method reads: the observed or expected curvature, or the tilted density.
expect_likelihood_gradients <- function(likelihood, data, f) {
  values <- c(0.6, likelihood_values(likelihood))
  fit <- function(values, method) {
    likelihood$parameters[] <- as.list(values[-1L])
    independent_fit(likelihood, data, f, values[1L], method)
  }
  for (method in suitable_methods(likelihood)) {
    slopes <- vapply(seq_along(values), function(j) {
      five_point_slope(function(h) fit(replace(values, j, values[j] * exp(h)), method)$value)
    }, 0)
    expect_each_close(fit(values, method)$gradient, slopes, 1e-7)
  }
}
