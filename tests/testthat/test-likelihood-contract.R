# Five-point differences with a step of 1e-3 are good to about 1e-9 for these smooth functions.
latent <- c(-1.1, 0.2, 0.7, 1.4)
weights <- c(1, 0.4, 1, 2.5)

case_data <- function(case, y = case$y, weights = NULL) {
  response_data(case$likelihood, y, length(y), case$exposure, case$trials, weights)
}

terms_of <- function(case, f = latent, likelihood = case$likelihood, data = case_data(case)) {
  .Call(ffi_likelihood_terms, likelihood, data, f)
}

fit_of <- function(case, variance = 0, method = "fisher") {
  independent_fit(case$likelihood, case_data(case, weights = weights), latent, variance, method)
}

# Only expectation propagation reads the tilted mean and variance.
expect_matched_moments <- function(case, variance, shift, spread) {
  if (case$likelihood$log_concave) {
    found <- fit_of(case, variance, "ep")
    expect_each_close(found$mean - latent, shift, 1e-8, sqrt(spread))
    expect_each_close(found$variance, spread, 1e-7, spread)
  }
}

# The sum or integral of g(y) over the responses.
over_responses <- function(case, g) {
  if (is_ordinal(case$likelihood)) {
    return(sum(g(sort(case$y))))
  }
  if (case$discrete) {
    largest <- c(case$trials, if (is.null(case$exposure)) 1 else 400)[1L]
    return(sum(g(min(case$y):largest)))
  }
  ends <- inverse_link(case$likelihood, c(-Inf, Inf))
  at_zero <- if (likelihood_traits(case$likelihood)$mass_at_zero) g(0) else 0
  at_zero + integrate(g, ends[1L], ends[2L], rel.tol = 1e-11)$value
}

for (case in likelihood_cases()) {
  likelihood <- case$likelihood
  named <- function(what) paste(format(likelihood), what)

  test_that(named("has the right density and derivatives"), {
    terms <- terms_of(case)
    expect_each_close(terms$log_density, log(case$density(case$y, latent)), 1e-12)
    for (order in 2:4) {
      slope <- five_point_slope(function(h) terms_of(case, latent + h)[[order - 1L]])
      expect_each_close(terms[[order]], slope, 1e-7)
    }
    expect_each_close(fit_of(case)$value, sum(weights * terms$log_density), 1e-14)
  })

  test_that(named("says truly whether it is log-concave, and gives no NaN"), {
    grid <- expand.grid(y = case$y, f = c(-1e3, -40, seq(-6, 6, 0.25), 40, 1e3))
    terms <- terms_of(case, grid$f, data = case_data(case, grid$y))
    expect_false(anyNA(terms, recursive = TRUE))
    expect_identical(all(terms$second <= 0), likelihood$log_concave)
  })

  test_that(named("has the variance of its score as expected curvature"), {
    information <- vapply(latent, function(f) {
      if (!is.null(case$information)) {
        return(case$information(f))
      }
      over_responses(case, function(y) {
        case$density(y, f) * terms_of(case, rep(f, length(y)), data = case_data(case, y))$first^2
      })
    }, 0)
    expect_each_close(fit_of(case)$weights, weights * information, 1e-9)
  })

  test_that(named("has the right parameter derivatives"), {
    table <- likelihood_parameter_table(likelihood)
    expect_true(all(lengths(table) == length(likelihood$parameters)))
    expect_likelihood_gradients(likelihood, case_data(case, weights = weights), latent)
  })

  test_that(named("has the right tilted moments at any cavity variance"), {
    data <- case_data(case, weights = weights)
    tilted <- function(variance) {
      .Call(ffi_tilted_log_density, likelihood, data, latent, rep(variance, 4L))
    }
    for (variance in c(0, 1e-14)) {
      expect_each_close(tilted(variance), terms_of(case, data = data)$log_density, 1e-10)
    }
    for (variance in c(0.003, 0.3, 2, 400)) {
      oracle <- vapply(seq_along(latent), function(i) {
        moments <- vapply(0:2, function(power) {
          normal_average(function(f) {
            case$density(case$y[i], f)^weights[i] * (f - latent[i])^power
          }, latent[i], variance)
        }, 0)
        shift <- moments[2L] / moments[1L]
        c(log(moments[1L]), shift, moments[3L] / moments[1L] - shift^2)
      }, numeric(3L))
      expect_each_close(tilted(variance), oracle[1L, ], 1e-10)
      expect_matched_moments(case, variance, oracle[2L, ], oracle[3L, ])
    }
  })

  test_that(named("ignores observations of weight zero"), {
    data <- case_data(case, weights = c(0, 1, 1, 1))
    others <- case_data(case, case$y[-1L])
    for (method in suitable_methods(likelihood)) {
      found <- independent_fit(likelihood, data, c(1e3, latent[-1L]), 0.6, method)
      expect_equal(found[1:2], independent_fit(likelihood, others, latent[-1L], 0.6, method)[1:2])
      expect_identical(found$weights[1L], 0)
    }
  })

  test_that(named("has the right predictive distribution"), {
    for (variance in c(0, 1e-4, 0.2, 3, 200)) {
      average <- function(g) {
        vapply(1:4, function(i) normal_average(function(f) g(case$y[i], f), latent[i], variance), 0)
      }
      variances <- rep(variance, 4L)
      found <- likelihood_predictive(
        likelihood, latent, variances, case$y, case$exposure,
        trials = case$trials
      )
      expect_each_close(found$log_density, log(average(case$density)), 1e-10)
      cdf <- predictive_cdf(likelihood, case$y, latent, variances, case$exposure, case$trials)
      expect_each_close(cdf, average(case$cdf), 1e-10)
    }
    density <- Vectorize(function(y) normal_average(function(f) case$density(y, f), 0.3, 0.1))
    mean <- over_responses(case, function(y) y * density(y))
    found <- likelihood_predictive(likelihood, 0.3, 0.1, NULL, case$exposure, trials = case$trials)
    expect_each_close(found$mean, mean, 1e-9)
    spread <- over_responses(case, function(y) (y - mean)^2 * density(y))
    expect_each_close(found$variance, spread, 1e-8)
  })

  test_that(named("has quantiles that invert its distribution function"), {
    set.seed(1)
    mean <- runif(150, -4, 9)
    variance <- c(0, exp(runif(149, -12, 4)))
    probability <- c(1e-6, 1 - 1e-6, runif(148))
    cdf <- function(y) predictive_cdf(likelihood, y, mean, variance, case$exposure, case$trials)
    quantile <- function(p) {
      predictive_quantile(likelihood, p, mean, variance, case$exposure, case$trials)
    }
    found <- quantile(probability)
    if (case$discrete) {
      # Probabilities a hair to either side of a step show that the steps are in the right place.
      step <- cdf(found)
      clear <- step - cdf(found - 1) > 1e-8 & step < 1 - 1e-8 & cdf(found + 1) - step > 1e-8
      expect_true(all(step >= probability - 1e-10 & cdf(found - 1) < probability + 1e-10))
      expect_identical(quantile(ifelse(clear, step - 1e-9, 0.5))[clear], found[clear])
      expect_identical(quantile(ifelse(clear, step + 1e-9, 0.5))[clear], found[clear] + 1)
    } else if (identical(likelihood$link, "logit") || likelihood_traits(likelihood)$mass_at_zero) {
      # Mass at an end, or closer to it than doubles resolve, makes the distribution function jump.
      expect_true(all(cdf(found * (1 + 1e-15) + 1e-300) >= probability - 1e-9))
      expect_true(all(cdf(found * (1 - 1e-15) - 1e-300) <= probability + 1e-9))
    } else {
      expect_each_close(cdf(found), probability, 1e-9)
    }
  })

  test_that(named("draws from its own distribution"), {
    set.seed(2)
    draws <- response_draws(likelihood, matrix(0.3, 2, 5000), case$exposure, case$trials, TRUE)
    expect_type(draws$observation, "double")
    expect_identical(dim(draws$observation), c(2L, 5000L))
    # The Dvoretzky-Kiefer-Wolfowitz bound at 10,000 draws: exceeded with probability below 0.001.
    expect_each_close(ecdf(draws$observation)(case$y), case$cdf(case$y, 0.3), 0.02, 1)
    expect_true(all(is.finite(likelihood_start(likelihood, case_data(case)))))
  })
}

test_that("sums do not depend on the number of threads", {
  set.seed(3)
  f <- rnorm(3000)
  data <- response_data(negative_binomial_likelihood(), rpois(3000, 4), 3000)
  run <- function(threads) {
    old <- options(latentgp.threads = threads)
    on.exit(options(old))
    independent_fit(negative_binomial_likelihood(), data, f, 0, "laplace")
  }
  expect_identical(run(1), run(2))
})
