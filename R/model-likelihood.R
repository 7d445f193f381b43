#' The log marginal likelihood and its gradient
#'
#' The log density of the responses with the latent function integrated out: the quantity that the
#' optimisers maximize, and by which models of the same data are compared.
#'
#' For latent models the value is approximate. Maximum-likelihood coefficients are plugged in, which
#' gives the profile likelihood. REML and a vague prior both give the restricted likelihood, which
#' can be compared only between models with the same mean.
#'
#' The gradient is analytical. For a latent model it includes the movement of the mode. It costs
#' about two more factorizations' worth of time, and two more \eqn{n \times n} matrices, however
#' many parameters there are.
#'
#' @param model A model from [fit_gp()], [fit_latent_gp()] or their optimisers.
#' @return `log_marginal_likelihood()` gives a number. `log_marginal_likelihood_gradient()` gives a
#'   named numeric vector: the kernel's parameters as in `kernel_parameters(flatten = TRUE)`, then
#'   `noise_variance` if it is one number, or the likelihood's parameters. Derivatives are in the
#'   logarithm of each positive parameter, and in `location` and `frequency` themselves.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @examples
#' model <- fit_gp(cars$speed, cars$dist, rbf_kernel(2000, 15), noise_variance = 200)
#' log_marginal_likelihood(model)
#' log_marginal_likelihood_gradient(model)
#' @export
log_marginal_likelihood <- function(model) {
  check_model(model, fields = "log_marginal_likelihood")$log_marginal_likelihood
}

#' @rdname log_marginal_likelihood
#' @export
log_marginal_likelihood_gradient <- function(model) {
  model <- check_model(model)
  parts <- if (corrects_mean(model[["method"]])) {
    gradient_at_mode(model)
  } else {
    with_fitted_session(model, session_gradient, keep = FALSE)
  }
  observation <- if (is_latent(model)) {
    likelihood_parameter_table(model$likelihood)$path
  } else if (length(model$noise_variance) == 1L) {
    "noise_variance"
  }
  gradient <- c(parts$kernel, parts$observation[seq_along(observation)])
  check_computed(gradient, "The gradient")
  paths <- if (!is.null(model$kernel)) names(kernel_parameters(model$kernel, flatten = TRUE))
  stats::setNames(gradient, c(paths, observation))
}

#' The `session_gradient()` of a model that has to find its mode again
#'
#' @param model Checked latent model.
#' @noRd
gradient_at_mode <- function(model) {
  problem <- model_problem(model)
  with_session(problem, function(session) {
    session_fit(session, gamma = if (is.null(problem$layer)) model$posterior$gamma)
    session_gradient(session)
  })
}
