# A valid call of every export and S3 method, for helper-malformed.R to spoil.

# One tiny fitted model of each kind.
example_models <- function(d = soil_survey()) {
  x <- as.matrix(d[c("lon", "lat")])
  kernel <- rbf_kernel(1, c(1, 2)) + select_dimensions(linear_kernel(0.1), 2L)
  prior <- linear_mean(coefficient_prior(0, 2))
  sparse <- sparse_approximation(4L, 3L)
  suppressWarnings(list(
    exact = fit_gp(x, d$y, kernel, 0.1, polynomial_mean(2L)),
    exact_learned = optimize_gp(x, d$y, matern32_kernel(), mean = prior),
    exact_sparse = fit_gp(
      x, d$y, rbf_kernel(), 0.1, prior, approximation = sparse_approximation(rank = 2L)
    ),
    latent = fit_latent_gp(x, d$n, kernel, poisson_likelihood(), prior, d$hours),
    latent_learned = optimize_latent_gp(
      x, d$n, rbf_kernel(), negative_binomial_likelihood(), linear_mean(), weights = d$hours
    ),
    latent_ep = fit_latent_gp(x, factor(d$present), kernel, bernoulli_likelihood(), method = "ep"),
    latent_sparse = fit_latent_gp(
      x, d$present, kernel, binomial_likelihood(), linear_mean(), trials = 2, approximation = sparse
    ),
    slopes = fit_gp(x, d$y, kernel, 0.1, polynomial_mean(2L), derivative = rep(0:2, 8L)),
    inducing = fit_sparse_gp(x, d$y, kernel, 0.1, n_inducing = 4L),
    series_states = fit_time_series_gp(1:24, d$y, matern12_kernel(), method = "state_space"),
    varying = fit_heteroscedastic_gp(x, d$y, kernel, rbf_kernel(), max_iterations = 2L),
    softmax = fit_latent_gp(x, d$soil, kernel, categorical_likelihood()),
    softmax_sparse = fit_latent_gp(
      x, d$soil, kernel, categorical_likelihood(), method = "corrected", approximation = sparse
    ),
    formula_exact = latentgp(y ~ soil + gp(lon, lat), d),
    formula_counts = latentgp(n ~ depth + offset(log(hours)) + gp(lon), d, stats::poisson())
  ))
}

# Calls of the exports that take no model.
plain_calls <- alist(
  basis_mean(basis = function(x) cbind(1, x)), bernoulli_likelihood(), binomial_likelihood(),
  categorical_likelihood(), changepoint_kernel(before = kernel, after = kernel),
  coefficient_prior(mean = c(0, 1), covariance = diag(2)), constant_mean(), estimate_coefficients(),
  evaluate_kernel(kernel = kernel, x = x, y = x), evaluate_mean(mean = trend, x = x),
  evaluate_likelihood(likelihood = counts, y = d$n, f = d$y),
  fit_gp(x = x, y = d$y, kernel = kernel, noise_variance = 0.1, mean = trend),
  fit_gp(x = d[1:2], y = d$y, kernel = kernel, mean = linear_mean(), approximation = sparse),
  fit_latent_gp(x = x, y = d$n, kernel = kernel, likelihood = counts, mean = trend),
  fit_latent_gp(x = x, y = d$n, kernel = kernel, likelihood = counts, approximation = sparse),
  fit_latent_gp(x = x, y = d$n, kernel = kernel, likelihood = counts, method = "ep"),
  fit_latent_gp(x = x, y = d$soil, kernel = kernel, likelihood = categorical_likelihood()),
  fit_heteroscedastic_gp(x = x, y = d$y, kernel = kernel, noise_kernel = kernel, damping = 1),
  fit_time_series_gp(time = .Date(1:24), y = d$y, kernel = rbf_kernel(), noise_variance = 0.1),
  forecast_gp(model = fit_time_series_gp(.Date(1:24), d$y, rbf_kernel()), future_time = .Date(25)),
  forecast_metrics(backtest = rolling_origin_gp(1:24, d$y, rbf_kernel(), 20L)),
  gp_time_index(time = .POSIXct(1:3, "UTC")), time_series_kernel(period = 7, changepoint = 3),
  optimize_time_series_gp(time = 1:24, y = d$y, kernel = matern12_kernel(), method = "state_space"),
  rolling_origin_gp(time = 1:24, y = d$y, kernel = matern32_kernel(), initial_window = 20L),
  fit_gp(x = x, y = d$y, kernel = kernel, noise_variance = 0.1, derivative = rep(0:2, 8L)),
  kernel_input_gradient(kernel = kernel, x = x, y = x),
  fit_sparse_gp(x = x, y = d$y, kernel = kernel, inducing_points = x[1:3, ], method = "vfe"),
  optimize_sparse_gp(x = x, y = d$y, kernel = rbf_kernel(), n_inducing = 2L, n_starts = 1L,
                     optimize_inducing = TRUE),
  select_inducing_points(x = x, n_inducing = 3L, method = "variance", kernel = kernel),
  select_inducing_points(x = d$lon, n_inducing = 3L, method = "quantile"),
  simulate_gp_data(x = x, kernel = kernel, mean = trend), gp_simulation_scenario(n = 8L),
  compare_gp_predictions(reference = predict(exact), candidate = predict(inducing)),
  benchmark_sparse_gp(x = x, y = d$y, kernel = kernel, n_inducing = 3L),
  benchmark_exact_gp_scaling(sizes = c(4L, 8L), repeats = 1L),
  run_gp_benchmark_suite(scenarios = "ard_2d", n = 8L, n_inducing = 3L, repeats = 1L),
  gamma_likelihood(), gaussian_likelihood(),
  beta_binomial_likelihood(), beta_likelihood(), censored_gaussian_likelihood(),
  lognormal_likelihood(), ordinal_likelihood(gaps = c(1, 2)), tweedie_likelihood(),
  truncated_negative_binomial_likelihood(), truncated_poisson_likelihood(), weibull_likelihood(),
  gp_classification_scores(observed = d$present, probability = stats::plogis(d$y)),
  gp_count_scores(
    observed = d$n, latent_mean = d$y, latent_variance = d$hours, likelihood = counts
  ),
  gp_scores(observed = d$y, mean = d$lon, sd = d$hours),
  initialize_spectral_mixture(x = d$lon, y = d$y),
  kernel_diagonal(kernel = kernel, x = x), kernel_gradient(kernel = kernel, x = x),
  kernel_linear(x = x), kernel_matern12(x = x), kernel_matern32(x = x), kernel_matern52(x = x),
  kernel_parameters(kernel = kernel), kernel_periodic(x = x), kernel_rational_quadratic(x = x),
  kernel_rbf(x = x), kernel_white_noise(x = x),
  latentgp(formula = y ~ soil + gp(lon), data = d),
  latentgp(formula = n ~ gp(lon, lat), data = d, family = stats::poisson()),
  likelihood_predictive(likelihood = counts, mean = d$y, variance = d$hours, observed = d$n),
  linear_kernel(), linear_mean(coefficients = coefficient_prior(0, 1)), lognormal_prior(),
  matern12_kernel(), matern32_kernel(), matern52_kernel(), matern_kernel(),
  negative_binomial_likelihood(),
  half_cauchy_prior(scale = 2), beta_prime_prior(scale = 2),
  optimize_gp(x = x, y = d$y, kernel = rbf_kernel(), priors = list(variance = lognormal_prior())),
  optimize_latent_gp(x = x, y = d$n, kernel = rbf_kernel(), likelihood = poisson_likelihood()),
  pc_range_prior(range = 1), pc_variance_prior(sd = 1), periodic_kernel(), poisson_likelihood(),
  polynomial_mean(), product_kernel(kernel, kernel), rational_quadratic_kernel(), rbf_kernel(),
  sample_gp_prior(x = x, kernel = kernel, mean = trend), scale_kernel(kernel = kernel),
  select_dimensions(kernel = kernel, columns = 1:2), sparse_approximation(),
  spectral_mixture_kernel(), student_t_likelihood(), sum_kernel(kernel, kernel),
  update_kernel_parameters(kernel = rbf_kernel(), parameters = c(variance = 2)),
  white_noise_kernel(), zero_inflated_negative_binomial_likelihood(),
  zero_inflated_poisson_likelihood(), zero_mean()
)

# Calls that take a `model`, each under a pattern for the names of the models that it suits.
model_calls <- alist(
  "^exact" = gp_calibration_diagnostics(model = model),
  "^exact" = gp_diagnostics(model = model),
  "^exact" = gp_numerical_diagnostics(model = model),
  "^exact" = gp_holdout_scores(model = model, x = x, y = d$y),
  "^latent$" = gp_holdout_scores(model = model, x = x, y = d$n, exposure = 1),
  "^softmax" = gp_holdout_scores(model = model, x = x, y = d$soil),
  "learned" = gp_hyperparameter_uncertainty(model = model),
  "learned" = gp_profile_likelihood(model = model, parameter = "variance", n_values = 3L),
  "^(exact|latent|softmax$)" = gp_loo_scores(model = model),
  "^(exact|latent|softmax)" = log_marginal_likelihood(model = model),
  "^(exact|latent|softmax)" = log_marginal_likelihood_gradient(model = model),
  "^(exact|latent|softmax$)" = loo_gp(model = model),
  "^exact" = predict_gp(model = model, x = x, include_covariance = TRUE),
  "^(latent|softmax)" = predict_latent_gp(model = model, x = x, include_covariance = TRUE),
  "^(exact|latent|softmax)" = sample_gp_posterior(model = model, x = x),
  "^series_states" = forecast_gp(model = model, future_time = 24:26),
  "^series_states" = gp_holdout_scores(model = model, x = 25:48, y = d$y),
  "^varying" = gp_holdout_scores(model = model, x = x, y = d$y),
  "^varying" = predict_heteroscedastic_gp(model = model, x = x, include_covariance = TRUE),
  "^(slopes|exact$)" = predict_gradient_gp(model = model, x = x),
  "^slopes" = gp_diagnostics(model = model),
  "^inducing" = predict_sparse_gp(model = model, x = x, include_covariance = TRUE),
  "^inducing" = gp_holdout_scores(model = model, x = x, y = d$y),
  "formula" = gp_aggregate(fit = model, newdata = d, by = ~soil, weights = d$hours, n_draws = 8L),
  "formula_exact" = gp_variance_shares(fit = model, of = "inputs", newdata = d, n_rows = 20L),
  "formula_counts" = gp_variance_shares(fit = model, seed = 1L),
  "formula|learned" = gp_cross_validate(model = model, folds = 2L)
)

# What a method needs besides its object, by the method's name or else the generic's.
method_arguments <- list(
  "*" = alist(e2 = kernel), "+" = alist(e2 = kernel), predict = alist(newdata = d),
  sample_gp_posterior = alist(x = x), anova = alist(model), plot = alist(resolution = 10L),
  predict.gaussianprocesses_state_space_model = alist(newdata = 24:26),
  sample_gp_posterior.gaussianprocesses_state_space_model = alist(x = 24:26),
  sample_gp_posterior.latentgp = alist(x = d, type = "observation"),
  plot.gaussianprocesses_aggregate = list(),
  add1 = alist(scope = character()),
  update = alist(formula. = . ~ . + lat, evaluate = FALSE),
  predict.latentgp = alist(newdata = d, se.fit = TRUE, interval = "confidence")
)

# Users reach these only through emmeans, which makes the other arguments.
emmeans_callbacks <- list(
  recover_data.latentgp = function(object) recover_data.latentgp(object),
  emm_basis.latentgp = function(object) {
    terms <- stats::delete.response(stats::terms(object))
    emm_basis.latentgp(object, terms, NULL, soil_survey())
  },
  recover_data.latentgp_hurdle = function(object) recover_data.latentgp_hurdle(object),
  recover_data.latentgp_predictors = function(object) recover_data.latentgp_predictors(object),
  emm_basis.latentgp_hurdle = function(object) {
    emm_basis.latentgp_hurdle(object, NULL, NULL, soil_survey())
  },
  emm_basis.latentgp_predictors = function(object) {
    emm_basis.latentgp_predictors(object, NULL, NULL, soil_survey())
  }
)

# Results that have methods of their own.
result_calls <- alist(
  latentgp(pmax(n - 2, 0) ~ lon, d, "delta_gamma"),
  summary(latentgp(pmax(n - 2, 0) ~ lon, d, "hurdle_poisson")),
  latentgp(y ~ lon, d, dispformula = ~ depth + (1 | soil)),
  ranef.latentgp(latentgp(y ~ (1 | soil), d)), VarCorr.latentgp(formula_exact),
  loo.latentgp(formula_exact),
  gp_aggregate(formula_exact, by = ~soil, n_draws = 8L),
  gp_cross_validate(formula_exact, folds = 2L), lognormal_prior(), predict(exact, x),
  predict(series_states), predict(varying), rolling_origin_gp(1:24, d$y, rbf_kernel(), 20L),
  predict_gradient_gp(slopes, x), predict(inducing), gp_simulation_scenario(n = 8L),
  run_gp_benchmark_suite("ard_2d", 8L, 3L, 1L),
  predict(latent, x), predict(softmax, x), summary(latent),
  summary(exact_learned), summary(formula_counts), sample_gp_posterior(exact, x),
  gp_diagnostics(exact), gp_loo_scores(exact), gp_loo_scores(latent), gp_loo_scores(latent_ep),
  gp_loo_scores(softmax), gp_hyperparameter_uncertainty(exact_learned), exact_sparse$approximation
)

# A list of cases: the `name` of an export or a method, its function `fun`, the `arguments` of a
# valid call, and for a method the `class` that its first argument must keep.
valid_calls <- function() {
  d <- soil_survey()
  models <- example_models()
  objects <- c(models, list(
    d = d, x = as.matrix(d[c("lon", "lat")]), counts = negative_binomial_likelihood(3),
    kernel = changepoint_kernel(matern32_kernel(1, 1:2), 2 * select_dimensions(rbf_kernel(), 2L)),
    trend = polynomial_mean(1L, coefficient_prior(0, diag(3)), 1, 2),
    sparse = sparse_approximation(4L, 2L)
  ))
  export_case <- function(call, model = NULL) {
    name <- as.character(call[[1L]])
    arguments <- lapply(as.list(call)[-1L], eval, c(objects, list(model = model)), topenv())
    list(name = name, fun = getExportedValue("latentgp", name), arguments = arguments)
  }
  with_models <- Map(function(call, pattern) {
    lapply(models[grep(pattern, names(models))], export_case, call = call)
  }, model_calls, names(model_calls))
  results <- suppressWarnings(lapply(result_calls, eval, objects, topenv()))
  methods <- apply(registered_methods(), 1L, method_cases, c(objects, results), simplify = FALSE)
  unname(c(lapply(plain_calls, export_case), do.call(c, c(with_models, methods))))
}

# A matrix with the generic, the class and the function's name of each S3 method.
registered_methods <- function() {
  methods <- getNamespaceInfo("latentgp", "S3methods")
  methods <- methods[methods[, 3L] != "logLik.gaussianprocesses_heteroscedastic_model", ] # likewise
  # These hand their arguments on to another package's default method.
  outside <- c("coeftest", "coefci", "waldtest", "linearHypothesis", "Anova", "modelparm")
  methods <- methods[!methods[, 3L] %in% paste0(outside, ".latentgp"), ]
  if (!requireNamespace("emmeans", quietly = TRUE)) {
    methods <- methods[!methods[, 3L] %in% names(emmeans_callbacks), ]
  }
  matrix(as.character(methods[, 1:3]), ncol = 3L)
}

method_cases <- function(method, objects) {
  fun <- emmeans_callbacks[[method[3L]]]
  if (is.null(fun)) fun <- get(method[3L], asNamespace("latentgp"))
  rest <- method_arguments[[method[3L]]]
  if (is.null(rest)) rest <- method_arguments[[method[1L]]]
  suits <- function(object) {
    # A hurdle model inherits the methods of ordinary fits only to be refused by them.
    inherits(object, method[2L]) && (!is_hurdle(object) || method[2L] == "latentgp_hurdle")
  }
  lapply(Filter(suits, objects), function(object) {
    first <- stats::setNames(list(object), names(formals(fun))[1L])
    arguments <- c(first, lapply(rest, eval, c(objects, list(model = object))))
    list(name = method[3L], fun = fun, arguments = arguments, class = method[2L])
  })
}
