x <- survey_inputs()
x[2, ] <- x[1, ] # zero distance off the diagonal
kernels <- list(
  rbf = rbf_kernel(0.8, c(1.3, 2.5)),
  matern12 = matern12_kernel(0.8, c(1.3, 2.5)),
  matern32 = matern32_kernel(0.8, 1.7),
  matern52 = matern52_kernel(0.8, c(1.3, 2.5)),
  rational_quadratic = rational_quadratic_kernel(0.8, c(1.3, 2.5), 0.7),
  periodic = periodic_kernel(0.8, c(1.3, 2.5), 4.3),
  linear = linear_kernel(0.05),
  white_noise = white_noise_kernel(0.4),
  spectral = spectral_mixture_kernel(1, 0.7, cbind(0.1, 0.2), cbind(0.02, 0.01)),
  composite = sum_kernel(
    scale_kernel(product_kernel(select_dimensions(rbf_kernel(), 2), linear_kernel(0.1)), 0.6),
    changepoint_kernel(matern32_kernel(0.5, 2), rbf_kernel(0.7), location = 3, steepness = 1.5)
  )
)
means <- lapply(oracle_means(2)[-1], `[[`, "mean")

# `fit(kernel, observation)` makes the model; `observation` holds its other positive parameters.
expect_gradient <- function(fit, kernel, observation = numeric(), label) {
  values <- c(kernel_parameters(kernel, flatten = TRUE), observation)
  own <- seq_len(length(values) - length(observation))
  logged <- !grepl("location|frequency", names(values))
  value <- function(coordinates) {
    values <- ifelse(logged, exp(coordinates), coordinates)
    names(values) <- names(coordinates)
    log_marginal_likelihood(fit(update_kernel_parameters(kernel, values[own]), values[-own]))
  }
  gradient <- log_marginal_likelihood_gradient(fit(kernel, observation))
  testthat::expect_named(gradient, names(values))
  at <- replace(values, logged, log(values[logged]))
  differences <- central_differences(value, at) # nolint: object_usage_linter.
  # Estimated coefficients are within 1e-7 standard errors, and the differences are as good.
  testthat::expect_lt(
    max(abs(gradient - differences) / pmax(1, abs(gradient))), 1e-6, label = label
  )
}

for (name in names(kernels)) {
  test_that(paste("exact gradients match finite differences:", name), {
    y <- survey()$y
    for (treatment in names(means)) {
      fit <- function(kernel, noise) fit_gp(x, y, kernel, noise, means[[treatment]])
      expect_gradient(fit, kernels[[name]], c(noise_variance = 0.2), treatment)
    }
    fit <- function(kernel, unused) fit_gp(x, y, kernel, 1:24 / 50)
    expect_gradient(fit, kernels[[name]], label = "known noise")
  })
}

# Fits a latent model as a function of the kernel and of the likelihood's parameters.
expect_case_gradient <- function(case, kernel, mean, label) {
  parameters <- unlist(case$likelihood$parameters)
  fit <- function(kernel, values) {
    likelihood <- case$likelihood
    likelihood$parameters[] <- as.list(values)
    fit_latent_gp(
      x, case$y, kernel, likelihood, mean, case$exposure,
      method = c(case$method, "laplace")[1], convergence_tolerance = 1e-22, trials = case$trials
    )
  }
  observation <- setNames(as.double(parameters), sprintf("likelihood.%s", names(parameters)))
  expect_gradient(fit, kernel, observation, label)
}

cases <- c(
  survey_responses(), list(gaussian = list(likelihood = gaussian_likelihood(0.2), y = survey()$y))
)
for (family in names(cases)) {
  test_that(paste("latent gradients match finite differences:", family), {
    for (name in names(kernels)) {
      for (treatment in setdiff(names(means), "reml")) { # the same model as the vague prior
        expect_case_gradient(
          cases[[family]], kernels[[name]], means[[treatment]], paste(name, treatment)
        )
      }
    }
  })
}

d <- survey()
zeros <- d$n * (seq_len(24) %% 5 != 0)
more_cases <- list(
  list(likelihood = binomial_likelihood("cloglog"), y = d$n %% 4, trials = 5),
  list(likelihood = negative_binomial_likelihood(3), y = d$n, exposure = d$hours),
  list(likelihood = gamma_likelihood(4), y = exp(d$y)),
  list(likelihood = bernoulli_likelihood("probit"), y = d$present, method = "fisher"),
  list(likelihood = student_t_likelihood(5, 0.6), y = d$y, method = "fisher"),
  list(likelihood = zero_inflated_poisson_likelihood(0.2), y = zeros, method = "fisher"),
  list(likelihood = zero_inflated_negative_binomial_likelihood(6), y = zeros, method = "fisher")
)
for (case in more_cases) {
  test_that(paste("latent gradients match finite differences:", format(case$likelihood)), {
    for (treatment in names(means)) {
      expect_case_gradient(case, kernels$matern52, means[[treatment]], treatment)
    }
  })
}

test_that("the gradient holds jitter constant", {
  d <- survey()
  jittered <- fit_gp(x, d$y, kernels$rbf, 0.2, initial_jitter = 0.1)
  noisier <- fit_gp(x, d$y, kernels$rbf, 0.2 + jittered$jitter)
  expect_equal(
    log_marginal_likelihood_gradient(jittered),
    log_marginal_likelihood_gradient(noisier) * c(1, 1, 1, 0.2 / 0.3)
  )
})
