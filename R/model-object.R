# The saved form of a model, and the way from it back to a session.

schema_version <- 2L

#' @param class String.
#' @param problem List from `new_problem()`.
#' @param fit List from `session_fit()`.
#' @param posterior List from `session_finish()`.
#' @param fields Named list of the fields particular to the class.
#' @noRd
new_model <- function(class, problem, fit, posterior, fields) {
  shared <- c(
    list(
      approximation = problem$approximation, log_marginal_likelihood = fit$value,
      n_observations = nrow(fields$x), n_features = ncol(fields$x)
    ),
    format_marks(), list(posterior = posterior)
  )
  model <- replace(fields, names(shared), shared)
  class(model) <- class
  model["approximation"] <- list(with_final_error(model))
  warn_about_sizes(model$approximation)
  model
}

#' The fields that identify a saved model's format
#'
#' @noRd
format_marks <- function() {
  list(
    schema_version = schema_version, package_version = unname(getNamespaceVersion("latentgp")),
    package = "latentgp"
  )
}

#' @param model Any R object.
#' @noRd
is_latent <- function(model) {
  inherits(model, "gaussianprocesses_latent_model")
}

#' The posterior mean or mode at the training inputs
#'
#' @param model Checked model.
#' @noRd
training_latent <- function(model) {
  if (is_latent(model)) model$mode else model$posterior$latent
}

#' The problem that a fitted model solved, at its fitted parameters
#'
#' @inheritParams training_latent
#' @noRd
model_problem <- function(model) {
  design <- mean_design(model$mean, model$x, model$posterior$transform, model[["derivative"]])
  problem <- list(
    x = model$x, kernel = model$kernel, mean = model$mean, design = design,
    jitter = jitter_policy(), approximation = model$approximation,
    sparse = model$posterior$structure, functions = latent_functions(model)
  )
  if (!is_latent(model)) {
    problem <- c(problem, list(
      method = "gaussian", data = list(y = model$y, derivative = model[["derivative"]]),
      observation = model$training_noise_variance, noise_variance = model$noise_variance,
      profile = design$method == "ml"
    ))
    return(with_layer(problem, TRUE))
  }
  problem <- c(problem, list(
    method = model$method, likelihood = model$likelihood,
    data = model_data(model),
    observation = likelihood_values(model$likelihood), max_iterations = 100L, tolerance = 1e-14,
    start = unscaled_mode(model, design$offset),
    profile = design$method == "ml"
  ))
  with_layer(problem, coefficients_in_mode(problem))
}

#' Run `action(session)` on a fitted model, without fitting it again
#'
#' @inheritParams training_latent
#' @param action Function of the session.
#' @param integrate Flag: whether estimated coefficients are uncertain, or plugged in. `NA` follows
#'   the model's likelihood.
#' @param means_only Flag: whether `action` only predicts means, which saves a sparse factorization.
#' @param keep Flag: whether the session may stay open for the next such call.
#' @noRd
with_fitted_session <- function(model, action, integrate = NA, means_only = FALSE, keep = TRUE) {
  means_only <- means_only && !is.null(model$posterior$structure)
  open <- function(handle) {
    problem <- model_problem(model)
    layered <- if (is.na(integrate)) coefficients_in_mode(problem) else integrate
    problem <- with_layer(problem, layered)
    problem$saved <- list(factor = dense_factor(model), jitter = model$jitter)
    restored_session(handle, problem, fitted_state(model), means_only)
  }
  with_kept_session(model, if (keep) paste("fitted", integrate, means_only), open, action)
}

#' What `restored_session()` needs of a model
#'
#' @inheritParams with_fitted_session
#' @noRd
fitted_state <- function(model) {
  list(
    latent = training_latent(model), low_rank = model$posterior$low_rank,
    gamma = model$posterior$gamma, alpha = model$alpha, weights = model$curvature
  )
}

#' Open a session in the state that an earlier fit reached
#'
#' @param handle A new session's handle.
#' @param problem List from `model_problem()`.
#' @param state List of that fit's `latent`, `low_rank`, `gamma`, `alpha` and `weights`.
#' @inheritParams with_fitted_session
#' @noRd
restored_session <- function(handle, problem, state, means_only) {
  layered <- !is.null(problem$layer)
  mean <- prior_mean(problem$design, if (!layered) state$gamma)
  session <- open_session(handle, problem)
  .Call(ffi_session_restore, handle, problem$observation, mean, list(
    f = c(state$latent - mean, state$low_rank, if (layered) state$gamma),
    a = state$alpha, weights = state$weights, means_only = means_only
  ))
  session
}

#' Whether each response is one of two or more classes
#'
#' @inheritParams training_latent
#' @noRd
predicts_classes <- function(model) {
  kinds <- c("binary", "ordinal", "categorical")
  is_latent(model) && likelihood_traits(model$likelihood)$kind %in% kinds
}

#' A model's responses: a factor for classes, and otherwise numbers
#'
#' @inheritParams predicts_classes
#' @noRd
model_response <- function(model) {
  if (!predicts_classes(model)) {
    return(if (is_censored(model)) censoring_limits(model) else model$y)
  }
  levels <- if (is.null(model$response_levels)) 0:1 else model$response_levels
  decode_classes(model$y, model$likelihood, levels)
}
