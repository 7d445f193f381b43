data <- wave()
learn <- function(kernel = rbf_kernel(), ...) optimize_gp(data$x, data$y, kernel, ...)
value <- function(t, ...) plain_gaussian_value(t, data$x, data$y, ...)

test_that("fixed parameters keep their values while the others are learned", {
  model <- learn(rbf_kernel(1, 0.1), fixed = "length_scale")
  oracle <- plain_maximum(function(t) value(c(t[1], log(0.1), t[2])), c(0, -5))
  expect_identical(model$kernel$parameters$length_scale, 0.1)
  expect_equal(
    log(estimates(model)), c(variance = oracle$par[1], noise_variance = oracle$par[2]),
    tolerance = 1e-4
  )
  expect_identical(attr(logLik(model), "df"), 2L)
  held <- learn(noise_variance = 0.02, optimize_noise = FALSE)
  expect_identical(held, learn(noise_variance = 0.02, fixed = "noise_variance"))
  expect_identical(held$noise_variance, 0.02)
  expect_identical(held$optimization$noise_parameterization, "fixed")
})

test_that("a later factor takes on the scale of the responses when the first is held", {
  kernel <- rbf_kernel(1, 1e4) * rbf_kernel()
  model <- optimize_gp(
    data$x, 1e9 * data$y, kernel, fixed = c("kernel1.variance", "kernel1.length_scale")
  )
  expect_equal(
    log_marginal_likelihood(model) + 40 * log(1e9), log_marginal_likelihood(learn()),
    tolerance = 1e-6
  )
})

test_that("a vector of noise variances is scaled as a whole", {
  noise <- rep(c(1, 3), 20)
  model <- learn(noise_variance = noise)
  oracle <- plain_maximum(value, c(0, -2, -5), noise = noise)
  expect_equal(log(estimates(model)[["noise_scale"]]), oracle$par[3], tolerance = 1e-4)
  expect_equal(model$noise_variance, noise * estimates(model)[["noise_scale"]])
  expect_identical(
    learn(noise_variance = noise / 100, optimize_noise = FALSE)$noise_variance, noise / 100
  )
})

test_that("priors move the optimum as their densities say", {
  priors <- list(
    variance = pc_variance_prior(0.5, 0.1), length_scale = pc_range_prior(0.3, 0.01),
    noise_variance = lognormal_prior(-3, 0.4)
  )
  log_density <- function(t) {
    sd <- exp(t[1] / 2)
    roughness <- exp(-t[2] / 2)
    dexp(sd, -log(0.1) / 0.5, log = TRUE) + log(sd / 2) + dnorm(t[3], -3, 0.4, log = TRUE) +
      dexp(roughness, -log(0.01) * sqrt(0.3), log = TRUE) + log(roughness / 2)
  }
  oracle <- plain_maximum(function(t) value(t) + log_density(t), c(0, -2, -4))
  model <- learn(priors = priors)
  expect_equal(unname(log(estimates(model))), oracle$par, tolerance = 1e-4)
  expect_equal(-model$optimization$objective, oracle$value, tolerance = 1e-8)
  expect_equal(log_marginal_likelihood(model), value(oracle$par), tolerance = 1e-4)
  expect_output(print(priors$variance), "PCVariancePrior(sd=0.5, probability=0.1)", fixed = TRUE)
})

test_that("a range prior puts the stated probability below its threshold in any dimension", {
  for (columns in list(1, 1:3)) {
    density <- Vectorize(function(t) {
      parameters <- pc_range_prior(7, 0.2)$parameters
      exp(prior_types$pc_range$terms(t, parameters, "length", length(columns))[1])
    })
    expect_equal(integrate(density, -20, log(7))$value, 0.2, tolerance = 1e-6)
  }
})

test_that("bounds hold, and reaching one is reported", {
  expect_warning(
    model <- learn(rbf_kernel(1, 0.05), upper = c(length_scale = 0.1)), "`upper` that was given",
    class = "gaussianprocesses_bound_warning"
  )
  expect_identical(model$optimization$at_bound, "length_scale (upper)")
  expect_equal(
    estimates(model)[-2], estimates(learn(rbf_kernel(1, 0.1), fixed = "length_scale")),
    tolerance = 1e-3
  )
  model <- ignore_bounds(learn(rbf_kernel(0.3, 0.3), 1e-6, lower = 0.05, upper = 0.4))
  expect_identical(model$optimization$at_bound, c("noise_variance (lower)", "variance (upper)"))
  expect_equal(model$noise_variance, 0.05)
})

test_that("a term that the data do not need is reported as vanished", {
  expect_warning(
    model <- optimize_gp(1:40, rep(c(-1, 1), 20), rbf_kernel(1, 5), fixed = "length_scale"),
    "vanished", class = "gaussianprocesses_bound_warning"
  )
  expect_identical(model$optimization$at_bound, "variance (lower)")
})

test_that("running out of iterations is reported", {
  expect_warning(
    model <- learn(n_starts = 1, control = list(maxit = 2)), "maxit",
    class = "gaussianprocesses_convergence_warning"
  )
  expect_identical(model$optimization$convergence, 1L)
  expect_output(print(model), "not converged")
})

test_that("the record describes the search", {
  model <- learn(rbf_kernel(2, 0.3), 0.1, n_starts = 5)
  search <- model$optimization
  expect_identical(dimnames(search$starts), list(paste0("start", 1:5), names(estimates(model))))
  expect_equal(exp(search$starts[1, ]), c(variance = 2, length_scale = 0.3, noise_variance = 0.1))
  expect_equal(search$initial_parameters, exp(search$starts[1, ]))
  expect_identical(sum(search$optima$n_starts), 5L)
  expect_equal(search$optima$log_marginal_likelihood[1], log_marginal_likelihood(model))
  expect_equal(search$start_results[[search$best_start]]$objective, -log_marginal_likelihood(model))
  expect_gte(search$model_fits, sum(vapply(search$start_results, `[[`, 0L, "model_fits")))
  expect_identical(
    search[c("likelihood", "at_bound")], list(likelihood = "marginal", at_bound = character())
  )
  expect_output(print(summary(model)), "starts: 5, reaching")
})

test_that("progress is shown on request", {
  expect_match(capture_messages(learn(control = list(trace = 1)))[1], "Trying starts on 40 rows")
})

test_that("bad settings are refused by name", {
  refused <- function(pattern, ...) {
    expect_error(learn(...), pattern, class = "gaussianprocesses_validation_error")
  }
  refused("`fixed`.*`range`", fixed = "range")
  refused("`fixed`", fixed = 1)
  refused("`fixed`", fixed = c(variance = 1), optimize_noise = FALSE)
  refused("`fixed`", fixed = mean)
  refused("`priors`", priors = lognormal_prior())
  refused("`priors`", priors = list(variance = lognormal_prior()), fixed = "variance")
  refused("priors\\$variance", priors = list(variance = 1))
  refused("priors\\$variance", priors = list(variance = pc_range_prior(1)))
  refused("`lower`", lower = 0)
  refused("`lower`", lower = c(1, 2))
  refused("`lower", lower = c(variance = -1))
  refused("below `upper`", lower = 2, upper = 1)
  refused("starting value of `variance`", lower = c(variance = 2))
  refused("`n_starts`", n_starts = 0)
  refused("`maxiter`", control = list(maxiter = 3))
  refused("control\\$maxit", control = list(maxit = -1))
  refused("all zero", noise_variance = numeric(40))
  expect_error(
    optimize_gp(1:3, 1:3 * 1e200, rbf_kernel()), "`y`", class = "gaussianprocesses_validation_error"
  )
})
