# gpboost's Gaussian kernel is exp(-(d / range)^2); its Matern range is our length scale.
range_per_length_scale <- function(problem) {
  if (problem$kernel == "rbf") sqrt(2) else 1
}

new_gpboost_model <- function(problem) {
  gpboost::GPModel(
    gp_coords = problem$x,
    cov_function = c(rbf = "gaussian", matern32 = "matern")[[problem$kernel]],
    likelihood = sub("bernoulli", "bernoulli_logit", problem$family),
    gp_approx = if (problem$sparse) "vecchia" else "none"
  )
}

covariance_parameters <- function(problem) {
  given <- problem$parameters
  c(given$noise, given$variance, given$length_scale * range_per_length_scale(problem))
}

# At given parameters, evaluating the likelihood is what finds the posterior mode.
fitter <- function(problem) {
  offset <- if (!is.null(problem$parameters)) fixed_mean(problem)
  function() {
    model <- new_gpboost_model(problem)
    if (is.null(problem$parameters)) {
      gpboost::fit(model, y = problem$y, X = problem$covariates)
      loss <- model$get_current_neg_log_likelihood()
    } else {
      loss <- gpboost::neg_log_likelihood(model, covariance_parameters(problem), problem$y, offset)
    }
    list(gpboost = model, log_likelihood = -loss)
  }
}

predictor <- function(model, problem) {
  probability <- wants_probability(problem)
  arguments <- list(
    model$gpboost,
    gp_coords_pred = problem$new$x, predict_response = probability, predict_var = !probability
  )
  if (is.null(problem$parameters)) {
    arguments$X_pred <- problem$new$covariates
  } else {
    arguments$y <- problem$y
    arguments$cov_pars <- covariance_parameters(problem)
    arguments$offset <- fixed_mean(problem)
    arguments$offset_pred <- fixed_mean(problem, problem$new)
  }
  function() {
    result <- do.call(stats::predict, arguments)
    if (probability) {
      list(probability = result$mu)
    } else {
      list(mean = result$mu, variance = result$var)
    }
  }
}

estimates <- function(model, problem) {
  if (!is.null(problem$parameters)) {
    return(model["log_likelihood"])
  }
  values <- rev(as.numeric(gpboost::get_cov_pars(model$gpboost)))
  list(log_likelihood = model$log_likelihood, parameters = list(
    variance = values[2L], length_scale = values[1L] / range_per_length_scale(problem),
    noise = if (problem$family == "gaussian") values[3L],
    coefficients = if (!is.null(problem$covariates)) as.numeric(gpboost::get_coef(model$gpboost))
  ))
}
