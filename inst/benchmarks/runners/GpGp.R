# GpGp's parameters are the variance, our length scale over sqrt(3), and noise over variance.

# GpGp has no fit at given parameters: its prediction functions take them directly.
fitter <- function(problem) {
  function() {
    if (is.null(problem$parameters)) {
      GpGp::fit_model(problem$y, problem$x, problem$covariates, "matern15_isotropic", silent = TRUE)
    }
  }
}

# It has no predictive variances either, so they come from its conditional draws of the responses.
predictor <- function(model, problem) {
  given <- problem$parameters
  arguments <- list(
    locs_pred = problem$new$x, X_pred = problem$new$covariates, y_obs = problem$y,
    locs_obs = problem$x, X_obs = problem$covariates, beta = given$coefficients,
    covparms = c(given$variance, given$length_scale / sqrt(3), given$noise / given$variance),
    covfun_name = "matern15_isotropic"
  )
  function() {
    mean <- do.call(GpGp::predictions, arguments)
    draws <- do.call(GpGp::cond_sim, c(arguments, nsims = 1000))
    list(mean = mean, variance = rowMeans((draws - mean)^2) - given$noise)
  }
}

estimates <- function(model, problem) {
  values <- model$covparms
  list(log_likelihood = model$loglik, parameters = list(
    variance = values[1L], length_scale = values[2L] * sqrt(3), noise = values[1L] * values[3L],
    coefficients = as.numeric(model$betahat)
  ))
}
