# Covariates travel as extra columns of x: the kernel selects the others, and the mean reads these.

all_columns <- function(data) {
  unname(cbind(data$x, data$covariates))
}

problem_kernel <- function(problem) {
  constructor <- list(rbf = rbf_kernel, matern32 = matern32_kernel)[[problem$kernel]]
  kernel <- do.call(constructor, as.list(problem$parameters[c("variance", "length_scale")]))
  if (is.null(problem$covariates)) kernel else select_dimensions(kernel, seq_len(ncol(problem$x)))
}

problem_mean <- function(problem) {
  if (is.null(problem$covariates)) {
    return(zero_mean())
  }
  columns <- ncol(problem$x) + seq_len(ncol(problem$covariates))
  coefficients <- problem$parameters$coefficients
  if (is.null(coefficients)) coefficients <- estimate_coefficients()
  basis_mean(function(x) x[, columns, drop = FALSE], coefficients)
}

fitter <- function(problem) {
  learn <- is.null(problem$parameters)
  arguments <- list(
    all_columns(problem), problem$y, problem_kernel(problem),
    mean = problem_mean(problem)
  )
  if (problem$sparse) {
    arguments$approximation <- do.call("sparse_approximation", as.list(problem$sizes))
  }
  if (problem$family == "gaussian") {
    arguments$noise_variance <- problem$parameters$noise
    fit <- if (learn) "optimize_gp" else "fit_gp"
  } else {
    arguments$likelihood <- do.call(paste0(problem$family, "_likelihood"), list())
    fit <- if (learn) "optimize_latent_gp" else "fit_latent_gp"
  }
  function() do.call(fit, arguments)
}

predictor <- function(model, problem) {
  x <- all_columns(problem$new)
  function() {
    result <- stats::predict(model, x)
    list(mean = result$mean, variance = result$latent_variance, probability = result$probability)
  }
}

estimates <- function(model, problem) {
  parameters <- c(
    as.list(kernel_parameters(model$kernel, flatten = TRUE)),
    list(noise = model$noise_variance, coefficients = unname(stats::coef(model)))
  )
  list(log_likelihood = log_marginal_likelihood(model), parameters = parameters)
}
