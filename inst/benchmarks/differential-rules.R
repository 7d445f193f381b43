# What differential.R does not count as a difference, and why. `name` is a case's name, and `paths`
# say where in its result the packages differ, such as "value$laplace$iterations".

# Relative. The answer of a search, or of finite differences, depends on where each side stops,
# and the band of a state-space model has a small nugget. The near-singular scenario has a condition
# number of 1e13, which magnifies rounding.
case_tolerance <- function(name) {
  if (grepl("^(optimize|gp_profile|gp_hyper|initialize)", name)) {
    1e-3
  } else if (grepl("/(gaussian|logit|probit|poisson)-.*-ml-|/state_space-|/near_singular", name)) {
    1e-5
  } else {
    1e-7
  }
}

# The interface fixes only the cross-product of this factor, and so not the signs of its rows.
canonical <- function(value, path) {
  if (endsWith(path, "$coefficient_factor")) value * sign(diag(value)) else value
}

# Searches may take other routes, but ours must end no lower.
worse_optimum <- function(ours, theirs, name) {
  if (grepl("^optimize|^fit_latent", name) && !is.null(theirs)) {
    value <- function(model) c(model$optimization, model)[["log_marginal_likelihood"]]
    allowed <- if (startsWith(name, "optimize")) 1e-4 else 1e-7
    if (value(ours) < value(theirs) - allowed) c(optimum = "a lower likelihood")
  }
}

# Not part of the interface: version marks, internal fields, the inside of a mean specification,
# and the times and sizes that a benchmark measures.
internal_fields <- c(
  "\\w+_version", "prior_mean", "centered_y", "numerical_policy", "mean_fit\\$prior",
  "fitted_variance", "log_residual_observation_variance", "noise_target", "kuu", "kuf",
  "qff_diagonal", "residual_diagonal", "lambda", "a_cholesky", "beta", "training_alpha",
  "\\w+_elapsed_seconds", "retained_model_bytes"
)

is_incidental <- function(name, paths) {
  internal <- paste0("\\$(", paste(internal_fields, collapse = "|"), ")$")
  mean <- if (startsWith(name, "mean_constructors")) "^value" else "^value\\$mean"
  unordered <- grepl("state_space|predict_heteroscedastic", name) & paths == "value: order"
  unordered | grepl(internal, paths) | grepl(paste0(mean, "(\\$coefficients|: order)$"), paths) |
    (grepl("latent_gp", name) & paths %in% c("value$cholesky_attempts", "value: order"))
}

# Deliberate differences: a pattern for the cases, and one for the paths.
departures <- list(
  "Leaving out an observation estimates the coefficients again; the variances are unchanged" = c(
    "^(loo_gp|gp_loo_scores|gp_calibration_diagnostics|gp_diagnostics)/.*-(ml|reml|basis)-",
    "^(?!error|warnings|.*\\$(variance|sd|width|observed|numerical.*)$)"
  ),
  "Warm starts reach the same mode and coefficients in another number of steps" = c(
    "^(fit_latent_gp|summary)/.*-(ml-\\d+|400)$",
    "[nN]ewton.iterations|\\$laplace\\$(iterations|objective_change|step_halvings)|optimization"
  ),
  "Searches stop at slightly different points, which the sixth printed digit can show" = c(
    "^(fit_latent_gp/.*-ml-|initialize_spectral_mixture)", "^printed (mean coeff|SpectralComp)"
  ),
  "State-space models use a banded precision, and say so" = c(
    "^(fit_time_series_gp|summary)/state_space|^optimize_state_space",
    "^printed (.*Kalman|numerical jitter|log marginal)|\\$(model_type|numerical)$"
  ),
  "State-space draws are made from the same distribution by another route" = c(
    "^sample_gp_posterior/state_space",
    "\\$(latent|observation|latent_covariance|covariance_scale|cholesky_attempts)$"
  ),
  "A sparse model with a noise variance for each observation has fitted values" = c(
    "^inducing_methods/.*-variance", "^error"
  ),
  "Moving points may swap places, and their paths come before the noise's" = c(
    "^optimize_sparse_gp(_moving|/.*TRUE)",
    "\\$(inducing_points|kuu_cholesky|b_cholesky|optimized_parameters)$"
  ),
  "The optimisers choose their own starts, bounds and steps, and report what they did" = c(
    "^optimize",
    paste0(
      "\\$optimization(?!\\$(log_marginal_likelihood|optimized_parameters|converged)$)|\\$laplace|",
      "^printed (optimization|evaluations|Newton|mean coeff|noise variance|likelihood|RBF|Matern)"
    )
  )
)

is_departure <- function(name, paths) {
  applies <- Filter(function(rule) grepl(rule[1], name), departures)
  matches <- lapply(applies, function(rule) grepl(rule[2], paths, perl = TRUE))
  Reduce(`|`, matches, logical(length(paths)))
}
