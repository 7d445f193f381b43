# The calls that differential.R makes in each package. A case is a `setup` expression, run under a
# fixed seed with the variables in `values`, and the `call` whose result is compared and timed.

inputs <- function(n, columns) matrix(runif(n * columns, 0, 5), n)
signal <- function(x) sin(x[, 1]) + 0.3 * x[, ncol(x)]

kernels <- list(
  rbf = function() rbf_kernel(1.3, c(0.8, 2)),
  matern12 = function() matern12_kernel(0.7, 1.5),
  matern32 = function() matern32_kernel(2, c(1, 3)),
  matern52 = function() matern52_kernel(1.1, 0.9),
  rational_quadratic = function() rational_quadratic_kernel(0.9, c(1, 2), 0.6),
  periodic = function() periodic_kernel(1.2, c(1, 1.4), 3.3),
  linear = function() sum_kernel(linear_kernel(0.1), white_noise_kernel(0.2)),
  spectral = function() spectral_mixture_kernel(2, c(1, 0.5), c(0.1, 0.4), c(0.02, 0.05)),
  composite = function() {
    sum_kernel(
      scale_kernel(product_kernel(select_dimensions(rbf_kernel(), 2), linear_kernel(0.1)), 0.6),
      changepoint_kernel(matern32_kernel(0.5, 2), rbf_kernel(0.7), location = 3, steepness = 1.5)
    )
  }
)

means <- list(
  zero = function() zero_mean(),
  constant = function() constant_mean(0.4),
  fixed = function() polynomial_mean(2, c(0.2, 0.1, -0.1, 0.3, 0), center = 2, scale = 3),
  gaussian = function() linear_mean(coefficient_prior(c(0.1, 0, 0.2), diag(3) + 0.3)),
  ml = function() linear_mean(),
  basis = function() basis_mean(function(x) cbind(one = 1, wave = cos(x[, 1]))),
  reml = function() polynomial_mean(2, estimate_coefficients("reml")),
  vague = function() constant_mean(coefficient_prior())
)

responses <- list(
  gaussian = function(f) list(likelihood = gaussian_likelihood(0.2), y = rnorm(length(f), f, 0.4)),
  logit = function(f) {
    list(likelihood = bernoulli_likelihood(), y = rbinom(length(f), 1, plogis(2 * f - 1)))
  },
  probit = function(f) {
    y <- factor(rbinom(length(f), 1, pnorm(f - 0.5)), 0:1)
    list(likelihood = bernoulli_likelihood("probit"), y = y)
  },
  poisson = function(f) {
    exposure <- runif(length(f), 0.5, 3)
    y <- rpois(length(f), exposure * exp(f))
    list(likelihood = poisson_likelihood(), y = y, exposure = exposure)
  }
)

cases <- list()

# Adds a case for each of `calls`, a list of expressions that may use whatever `setup` creates.
add_cases <- function(variant, setup, calls, values = list()) {
  for (name in names(calls)) {
    cases[[paste(name, variant, sep = "/")]] <<- list(
      setup = setup, call = calls[[name]], values = values
    )
  }
}

for (k in names(kernels)) {
  add_cases(k, values = list(k = k), quote({
    kernel <- kernels[[k]]()
    x <- inputs(150, 2)
    z <- rbind(x[1:2, ], inputs(60, 2))
    flat <- kernel_parameters(kernel, flatten = TRUE)
  }), alist(
    kernel_constructors = kernels[[k]](), evaluate_kernel = evaluate_kernel(kernel, x, z),
    kernel_diagonal = kernel_diagonal(kernel, x), kernel_gradient = kernel_gradient(kernel, x),
    kernel_parameters = list(kernel_parameters(kernel), kernel_parameters(kernel, TRUE)),
    update_kernel_parameters = update_kernel_parameters(kernel, 1.234567 * flat[-2]),
    sample_gp_prior = sample_gp_prior(z[1:15, ], kernel, means$gaussian(), 3, seed = 4)
  ))
}

twins <- c(
  "rbf", "matern12", "matern32", "matern52", "rational_quadratic", "periodic", "linear",
  "white_noise"
)
for (type in twins) {
  add_cases(
    type, quote(x <- inputs(100, 3)),
    list(kernel_twins = call(paste0("kernel_", type), quote(x), variance = 2))
  )
}

for (spacing in c("even", "uneven")) {
  add_cases(spacing, values = list(spacing = spacing), quote({
    x <- if (spacing == "even") 1:200 / 10 else runif(200, 0, 20)
    y <- sin(2 * pi * 0.5 * x) + 0.6 * sin(2 * pi * 1.7 * x) + rnorm(200, 0, 0.2)
  }), alist(initialize_spectral_mixture = initialize_spectral_mixture(x, y, 2)))
}

for (m in names(means)) {
  add_cases(m, quote(x <- inputs(50, 2)), values = list(m = m), alist(
    mean_constructors = means[[m]](), evaluate_mean = evaluate_mean(means[[m]](), x)
  ))
}

shared_calls <- alist(
  log_marginal_likelihood = log_marginal_likelihood(model),
  log_marginal_likelihood_gradient = log_marginal_likelihood_gradient(model),
  methods = list(coef(model), fitted(model), nobs(model), logLik(model), AIC(model), BIC(model)),
  summary = summary(model)
)

# Every mean and every kernel, with one noise variance or many, at two sizes.
for (i in 1:18) {
  values <- list(
    k = names(kernels)[(i - 1) %% 9 + 1], m = names(means)[(i - 1) %% 8 + 1],
    n = if (i > 9) 400 else 30, known = i %% 3 == 0
  )
  add_cases(paste(values[1:3], collapse = "-"), values = values, quote({
    x <- inputs(n, 2)
    y <- rnorm(n, signal(x), 0.3)
    noise <- if (known) runif(n, 0.05, 0.3) else 0.1
    new_noise <- if (known) 0.2
    z <- inputs(n / 2, 2)
    held_out <- rnorm(n / 2, signal(z), 0.3)
    kernel <- kernels[[k]]()
    mean <- means[[m]]()
    model <- fit_gp(x, y, kernel, noise, mean)
  }), c(shared_calls, alist(
    fit_gp = fit_gp(x, y, kernel, noise, mean),
    predict_gp = predict_gp(model, z, 0.9, TRUE, observation_noise_variance = new_noise),
    exact_methods = list(
      vcov(model), residuals(model), predict(model, observation_noise_variance = 1)
    ),
    loo_gp = loo_gp(model, 0.8), gp_loo_scores = gp_loo_scores(model),
    gp_holdout_scores = gp_holdout_scores(
      model, z, held_out, observation_noise_variance = new_noise
    ),
    sample_gp_posterior = sample_gp_posterior(
      model, z[1:8, ], 5, "observation", new_noise, seed = 1
    ),
    gp_calibration_diagnostics = gp_calibration_diagnostics(model, 0.9),
    gp_numerical_diagnostics = gp_numerical_diagnostics(model),
    gp_diagnostics = gp_diagnostics(model)
  )))
}

for (i in 1:24) {
  values <- list(
    r = names(responses)[(i - 1) %% 4 + 1], k = names(kernels)[(i - 1) %% 9 + 1],
    m = names(means)[(i - 1) %% 5 + 1], n = if (i > 16) 400 else 40
  )
  add_cases(paste(values, collapse = "-"), values = values, quote({
    x <- inputs(n, 2)
    z <- inputs(n / 2, 2)
    data <- responses[[r]](signal(x))
    new <- responses[[r]](signal(z))
    kernel <- kernels[[k]]()
    mean <- means[[m]]()
    model <- fit_latent_gp(x, data$y, kernel, data$likelihood, mean, data$exposure)
  }), c(shared_calls, alist(
    fit_latent_gp = fit_latent_gp(x, data$y, kernel, data$likelihood, mean, data$exposure),
    predict_latent_gp = predict_latent_gp(model, z, 0.9, TRUE, exposure = new$exposure),
    gp_holdout_scores = gp_holdout_scores(model, z, new$y, seed = 1, exposure = new$exposure),
    sample_gp_posterior = sample_gp_posterior(
      model, z[1:8, ], 5, "observation", 1, new$exposure[1:8]
    )
  )))
}

for (r in names(responses)) {
  add_cases(r, values = list(r = r), quote({
    f <- rnorm(500)
    variance <- c(0, runif(499, 0, 2))
    data <- responses[[r]](f)
  }), alist(
    likelihood_constructors = responses[[r]](0)$likelihood,
    evaluate_likelihood = evaluate_likelihood(data$likelihood, data$y, 10 * f, data$exposure),
    likelihood_predictive = likelihood_predictive(
      data$likelihood, f, variance, data$y, data$exposure
    )
  ))
}

for (n in c(1, 7, 500)) {
  add_cases(n, values = list(n = n), quote({
    f <- rnorm(n)
    spread <- runif(n, 0.1, 1)
    data <- lapply(responses, function(draw) draw(f))
  }), alist(
    gp_scores = gp_scores(data$gaussian$y, f, spread, c(0.975, 0.3), 0, 2),
    gp_classification_scores = gp_classification_scores(data$logit$y, round(plogis(f) * 64) / 64),
    gp_count_scores = gp_count_scores(data$poisson$y, f, spread, data$poisson$exposure, seed = 2)
  ))
}

for (m in c("zero", "ml", "reml")) {
  add_cases(m, values = list(m = m), quote({
    x <- inputs(100, 2)
    y <- rnorm(100, signal(x) + sin(2 * x[, 2]), 0.3)
    model <- fit_gp(x, y, matern52_kernel(0.8, 1.3), 0.09, means[[m]]())
  }), alist(
    optimize_gp = optimize_gp(x, y, matern52_kernel(), 0.1, means[[m]]()),
    gp_hyperparameter_uncertainty = gp_hyperparameter_uncertainty(model),
    gp_profile_likelihood = gp_profile_likelihood(model, "length_scale", c(1, 1.5, 2))
  ))
}

for (r in names(responses)) {
  add_cases(r, values = list(r = r), quote({
    x <- inputs(150, 1)
    data <- responses[[r]](sin(2 * x[, 1]) + 0.5)
    mean <- constant_mean(estimate_coefficients())
  }), alist(
    optimize_latent_gp = optimize_latent_gp(
      x, data$y, rbf_kernel(), data$likelihood, mean, data$exposure
    )
  ))
}

smooth <- setdiff(names(kernels), c("matern12", "linear"))
for (i in seq_along(smooth)) {
  values <- list(k = smooth[i], m = names(means)[-6][i], n = if (i %% 2 == 0) 300 else 30)
  add_cases(paste(c("slopes", values), collapse = "-"), values = values, quote({
    x <- inputs(n, 2)
    z <- inputs(n / 2, 2)
    derivative <- rep_len(c(0, 0, 1, 2), n)
    y <- rnorm(n, cbind(signal(x), cos(x[, 1]), 0.3)[cbind(1:n, 1 + derivative)], 0.3)
    kernel <- kernels[[k]]()
    mean <- means[[m]]()
    model <- fit_gp(x, y, kernel, 0.1, mean, derivative = derivative)
    plain <- fit_gp(x, y, kernel, 0.1, mean)
  }), c(shared_calls, alist(
    kernel_input_gradient = kernel_input_gradient(kernel, x, z),
    fit_gp = fit_gp(x, y, kernel, 0.1, mean, derivative = derivative),
    predict_gp = predict_gp(model, z, 0.9, TRUE),
    predict_gradient_gp = predict_gradient_gp(model, z, 0.9),
    predict_gradient_gp_values = predict_gradient_gp(plain, z),
    gp_diagnostics = gp_diagnostics(model)
  )))
}

add_cases("slopes", quote({
  x <- inputs(100, 1)
  derivative <- rep(0:1, 50)
  y <- rnorm(100, ifelse(derivative == 0, sin(2 * x), 2 * cos(2 * x)), 0.3)
}), alist(optimize_gp = optimize_gp(x, y, matern52_kernel(), 0.1, derivative = derivative)))

add_cases("singular", quote(x <- c(0, 1, 1, 2)), alist(
  fit_gp = fit_gp(x, x, rbf_kernel(4), 0),
  sample_gp_prior = sample_gp_prior(x, rbf_kernel(4), seed = 1),
  gp_diagnostics = gp_diagnostics(fit_gp(x, x, rbf_kernel(4), 0, initial_jitter = 1 / 700))
))

times <- list(
  numeric = function(n) cumsum(runif(n, 0.2, 2)),
  dates = function(n) as.Date("2001-03-04") + cumsum(sample(3, n, TRUE)),
  hours = function(n) as.POSIXct("2001-03-04", "UTC") + 1800 * cumsum(sample(4, n, TRUE))
)
series_kernels <- list(
  seasonal = function() time_series_kernel(7, 1e-3, 0.5, 1.2, 0.4, 3),
  broken = function() time_series_kernel(7, 1e-3, changepoint = 20, changepoint_steepness = 0.5),
  matern12 = function() matern12_kernel(0.8, 6), matern32 = function() matern32_kernel(1.2, 4),
  matern52 = function() matern52_kernel(0.6, 3),
  sum = function() sum_kernel(scale_kernel(matern52_kernel(1, 9), 0.7), matern12_kernel(0.2, 2))
)
model_methods <- quote(list(fitted(model), residuals(model), nobs(model)))

for (i in 1:12) {
  k <- names(series_kernels)[(i - 1) %% 6 + 1]
  values <- list(
    method = if (k %in% c("seasonal", "broken")) "exact" else "state_space", k = k,
    t = names(times)[i %% 3 + 1], n = if (i > 6) 600 else 40
  )
  add_cases(paste(values, collapse = "-"), values = c(values, known = i %% 4 == 0), quote({
    all_times <- times[[t]](n + 6)
    time <- all_times[-c(1, 9, n + 3:6)]
    future <- all_times[c(1, 2, 9, n + 2:6)]
    unit <- if (t == "hours") "hours" else "auto"
    y <- rnorm(n, sin(as.numeric(gp_time_index(time, unit)) / 3), 0.3)
    noise <- if (known) runif(n, 0.05, 0.3) else 0.1
    kernel <- series_kernels[[k]]()
    mean <- constant_mean(0.2)
    model <- fit_time_series_gp(time, y, kernel, unit, method, noise_variance = noise, mean = mean)
    backtest <- rolling_origin_gp(time, y, kernel, n - 20, 3, 4, noise, mean, unit, 0.8)
  }), c(series_methods = model_methods, alist(
    gp_time_index = gp_time_index(time, unit), time_series_kernel = series_kernels$broken(),
    fit_time_series_gp = fit_time_series_gp(
      time, y, kernel, unit, method, noise_variance = noise, mean = mean
    ),
    forecast_gp = forecast_gp(model, future, 0.9, TRUE, observation_noise_variance = 0.2),
    series_predict = predict(model, observation_noise_variance = 0.2),
    series_likelihood = list(logLik(model), log_marginal_likelihood(model)),
    summary = summary(model),
    gp_holdout_scores = gp_holdout_scores(model, future, y[1:8], observation_noise_variance = 0.2),
    sample_gp_posterior = sample_gp_posterior(model, c(3, 8), 2, "observation", 0.2, seed = 1),
    rolling_origin_gp = rolling_origin_gp(
      time, y, kernel, n - 20, 3, 4, noise, mean, unit, 0.8, method = method
    ),
    forecast_metrics = forecast_metrics(backtest)
  )))
}

for (m in c("fixed", "gaussian", "ml", "reml")) {
  add_cases(m, values = list(m = m), quote({
    time <- times$numeric(60)
    y <- rnorm(60, sin(time / 3), 0.3)
    mean <- switch(m,
      fixed = polynomial_mean(1, c(0.1, 0.4)), gaussian = constant_mean(coefficient_prior(0, 2)),
      means[[m]]()
    )
  }), alist(rolling_origin_gp = rolling_origin_gp(time, y, rbf_kernel(1, 3), 30, 2, 5, 0.1, mean)))
}

for (n in c(100, 600)) {
  add_cases(n, values = list(n = n), quote({
    time <- times$dates(n)
    y <- rnorm(n, sin(as.numeric(time) / 5), 0.3)
  }), alist(
    optimize_time_series_gp = optimize_time_series_gp(
      time, y, matern32_kernel(1, 5), noise_variance = 0.1, n_starts = 1
    ),
    optimize_state_space = optimize_time_series_gp(
      time, y, matern32_kernel(1, 5), method = "state_space", noise_variance = 0.1, n_starts = 1
    )
  ))
}

for (i in 1:4) {
  values <- list(k = names(kernels)[i], n = if (i > 2) 300 else 40, limited = i %% 2 == 0)
  add_cases(paste(c("varying", values), collapse = "-"), values = values, quote({
    x <- inputs(n, 2)
    z <- inputs(20, 2)
    y <- rnorm(n, signal(x), 0.1 + x[, 1] / 8)
    fit <- function() {
      fit_heteroscedastic_gp(
        x, y, kernels[[k]](), rbf_kernel(1, 3), constant_mean(0.4), if (limited) 0.2,
        if (limited) 0.03 else 1e-6, if (limited) 0.2 else Inf, if (limited) 0.8 else 0.5,
        if (limited) 4 else 50
      )
    }
    model <- fit()
  }), c(heteroscedastic_methods = model_methods, alist(
    fit_heteroscedastic_gp = fit(), summary = summary(model),
    predict_heteroscedastic_gp = predict_heteroscedastic_gp(model, z, 0.9, TRUE),
    gp_holdout_scores = gp_holdout_scores(model, z, signal(z)),
    sample_gp_posterior = sample_gp_posterior(model, z[1:8, ], 5, "observation", seed = 1)
  )))
}

for (i in 1:9) {
  values <- list(
    method = c("fitc", "vfe")[i %% 2 + 1], k = names(kernels)[i], n = if (i > 4) 2000 else 60,
    selection = if (i %% 3 == 0) "variance" else "farthest"
  )
  add_cases(paste(values, collapse = "-"), values = values, quote({
    x <- inputs(n, 2)
    z <- inputs(100, 2)
    y <- rnorm(n, signal(x), 0.3)
    noise <- if (selection == "variance") runif(n, 0.05, 0.3) else 0.1
    kernel <- kernels[[k]]()
    mean <- means$fixed()
    given <- if (k == "matern32") inputs(7, 2)
    model <- fit_sparse_gp(x, y, kernel, noise, mean, 12, given, selection, method)
    few <- seq_len(min(n, 300))
    predictions <- list(
      predict_gp(fit_gp(x[few, ], y[few], kernel, 0.1), z), predict(model, z, observation_noise = 1)
    )
  }), c(inducing_methods = model_methods, alist(
    fit_sparse_gp = fit_sparse_gp(x, y, kernel, noise, mean, 12, given, selection, method),
    select_inducing_points = select_inducing_points(x, 15, selection, kernel),
    predict_sparse_gp = predict_sparse_gp(model, z, 0.9, TRUE, observation_noise_variance = 0.2),
    inducing_likelihood = logLik(model), summary = summary(model),
    gp_holdout_scores = gp_holdout_scores(model, z, signal(z), observation_noise_variance = 0.2),
    sample_gp_posterior = sample_gp_posterior(model, z[1:8, ], 5, "observation", 0.2, seed = 1),
    compare_gp_predictions = compare_gp_predictions(predictions[[1]], predictions[[2]]),
    simulate_gp_data = simulate_gp_data(x[few[1:40], ], kernel, means$gaussian(), 0.1, seed = 3),
    benchmark_sparse_gp = benchmark_sparse_gp(x[few, ], y[few], kernel, 10, z, 0.1, mean, selection)
  )))
}

add_cases("line", quote(x <- round(rexp(500), 2)), alist(
  select_inducing_points = lapply(c(1, 2, 40), select_inducing_points, x = x, method = "quantile"),
  fit_sparse_gp = fit_sparse_gp(x, sin(x), matern12_kernel(), 0.1, inducing_points = 1 + 0:1 / 1e7),
  conditions = nrow(select_inducing_points(x, 5, "variance", linear_kernel()))
))

for (i in 1:4) {
  values <- list(method = if (i == 2) "fitc" else "vfe", moving = i > 2, columns = 1 + (i == 4))
  add_cases(paste(values, collapse = "-"), values = values, quote({
    x <- inputs(300, columns)
    y <- rnorm(300, signal(x), 0.3)
  }), alist(optimize_sparse_gp = optimize_sparse_gp(
    x, y, matern52_kernel(), 0.1, n_inducing = 5, method = method, optimize_inducing = moving
  )))
}

for (s in c("smooth_1d", "near_singular", "ard_2d", "heteroscedastic_1d")) {
  add_cases(s, NULL, values = list(s = s), alist(
    gp_simulation_scenario = gp_simulation_scenario(s, 21, 4),
    run_gp_benchmark_suite = run_gp_benchmark_suite(unique(c("ard_2d", s)), 21, 3, 1)
  ))
}
add_cases("default", NULL, alist(benchmark_exact_gp_scaling = benchmark_exact_gp_scaling()))

refusals <- alist(
  fit_sparse_gp(x, y, rbf_kernel(), n_inducing = 11), select_inducing_points(x, 2, "quantile"),
  fit_sparse_gp(x, y, rbf_kernel(), 0, method = "vfe"), select_inducing_points(x, 2, "variance"),
  fit_sparse_gp(x, y, rbf_kernel(), mean = linear_mean()), predict_sparse_gp(model, x),
  optimize_sparse_gp(x, y, matern12_kernel(), optimize_inducing = TRUE),
  gp_simulation_scenario(n = 3), compare_gp_predictions(model, model),
  run_gp_benchmark_suite(n = 10), simulate_gp_data(x, rbf_kernel(), linear_mean()),
  gp_time_index(c(1, 1)), gp_time_index(1:3, "days"), forecast_gp(model, 1), forecast_metrics(x),
  fit_time_series_gp(1:10, y, rbf_kernel(), method = "state_space"), time_series_kernel(0),
  fit_time_series_gp(1:10, y, matern12_kernel(), method = "state_space", noise_variance = 0),
  fit_time_series_gp(1:10, y, matern12_kernel(), method = "state_space", max_attempts = 2),
  forecast_gp(fit_time_series_gp(1:10, y, rbf_kernel()), Sys.Date()),
  rolling_origin_gp(1:10, y, rbf_kernel(), 9, 2), predict_heteroscedastic_gp(model, x),
  fit_heteroscedastic_gp(x, y, rbf_kernel(), rbf_kernel(), damping = 2),
  fit_heteroscedastic_gp(1:2, 1:2, rbf_kernel(), rbf_kernel()),
  rbf_kernel(-1), sum_kernel(rbf_kernel()), evaluate_kernel(rbf_kernel(1, 1:3), x),
  update_kernel_parameters(rbf_kernel(), c(period = 1)), coefficient_prior(0, -1),
  fit_gp(x, y[-1], rbf_kernel()), fit_gp(x, replace(y, 1, NA), rbf_kernel()),
  fit_gp(x, y, rbf_kernel(), -1), fit_gp(x[, c(1, 1)], y, rbf_kernel(), 1, linear_mean()),
  fit_gp(c(1, 1), 1:2, rbf_kernel(), 0, max_attempts = 1), predict_gp(model, 1:3),
  predict_gp(model, x, 1), predict_gp(list(), x), predict_latent_gp(model, x),
  fit_latent_gp(x, y, rbf_kernel(), poisson_likelihood()),
  fit_latent_gp(x, y > 1, rbf_kernel(), bernoulli_likelihood(), exposure = 2),
  fit_latent_gp(x, y > 1, rbf_kernel(), bernoulli_likelihood(), max_iterations = 1)$n_features,
  sample_gp_prior(x, rbf_kernel(), linear_mean()), sample_gp_posterior(1, x),
  sample_gp_posterior(model, x, seed = 0.5), loo_gp(model, 0), gp_scores(1, 1, 0),
  sample_gp_posterior(model, x, observation_noise_variance = 1), gp_numerical_diagnostics(model, 0),
  gp_loo_scores(model, c(0.5, 0.5)), gp_classification_scores(1, 2), gp_count_scores(0.5, 0, 1),
  kernel_input_gradient(matern12_kernel(), x), fit_gp(x, y, rbf_kernel(), derivative = 1),
  predict_gradient_gp(fit_gp(x, y, white_noise_kernel()), x),
  predict_gradient_gp(fit_gp(x, y, rbf_kernel(), 1, means$basis()), x)
)
for (i in seq_along(refusals)) {
  add_cases(i, list(conditions = refusals[[i]]), setup = quote({
    x <- inputs(10, 2)
    y <- signal(x)
    model <- fit_gp(x, y, rbf_kernel())
  }))
}
