# A state-space model is an exact model whose terms are all series, under a class of its own.

# The value and the derivatives that make each kernel Markov.
state_sizes <- c(matern12 = 1L, matern32 = 2L, matern52 = 3L)

#' The size of a kernel's Markov state, which it must have
#'
#' @param kernel The argument, any R object.
#' @noRd
state_dimension <- function(kernel) {
  parts <- Filter(function(node) !node$entry$additive, kernel_nodes(kernel, 1L))
  sum(vapply(parts, function(node) {
    if (!node$kernel$type %in% names(state_sizes)) {
      stop_gp(c("state_space", "validation"), paste0(
        "`kernel` has a part", describe_place(node$prefix), ", ", node$entry$label, ", without a ",
        "state-space form. Use sums of Matern 1/2, 3/2 and 5/2 kernels, or `method = \"exact\"`."
      ))
    }
    state_sizes[[node$kernel$type]]
  }, 0L))
}

#' @inheritParams state_dimension
#' @param noise_variance The argument, any R object; `NULL` if it was not given.
#' @noRd
check_state_space <- function(kernel, noise_variance) {
  state_dimension(kernel)
  if (!is.null(noise_variance)) check_numbers(noise_variance, "noise_variance", "positive")
}

#' The sparse back end, or the dense one where that is cheaper
#'
#' A series sets its own band. The sizes are given only so that none are searched for.
#'
#' @noRd
banded_approximation <- function() {
  replace(sparse_approximation(max(series_memory), 0L), "or_dense", TRUE)
}

#' @export
print.gaussianprocesses_state_space_model <- function(x, ...) {
  chkDots(...)
  model <- check_model(x, name = "x")
  print_block("Gaussian-process regression model (state space)", c(
    paste("observations:", model$n_observations),
    paste("state dimension:", state_dimension(model$kernel)),
    mean_lines(model),
    paste("noise structure:", model$noise_structure),
    paste("log marginal likelihood:", format_number(model$log_marginal_likelihood, 7L)),
    search_status(model[["optimization"]]),
    "kernel:", paste0("  ", model_kernel_lines(model))
  ))
  writeLines("")
  invisible(x)
}

#' @export
summary.gaussianprocesses_state_space_model <- function(object, ...) {
  summary <- summary.gaussianprocesses_model(object, ...)
  summary$model_type <- "State-space Gaussian-process regression"
  summary$details <- c(list(state_dimension = state_dimension(object$kernel)), summary$details)
  summary$approximation <- NULL
  summary
}

#' @export
sample_gp_posterior.gaussianprocesses_state_space_model <- function( # nolint: object_name.
    model, x, n_draws = 1L, ...) {
  samples <- sample_gp_posterior.gaussianprocesses_model(model, x, n_draws, ...)
  samples$model <- "state space"
  samples
}

#' @export
predict.gaussianprocesses_state_space_model <- predict.gaussianprocesses_model

#' @export
fitted.gaussianprocesses_state_space_model <- fitted.gaussianprocesses_model

#' @export
residuals.gaussianprocesses_state_space_model <- residuals.gaussianprocesses_model

#' @export
coef.gaussianprocesses_state_space_model <- coef.gaussianprocesses_model

#' @export
vcov.gaussianprocesses_state_space_model <- vcov.gaussianprocesses_model

#' @export
nobs.gaussianprocesses_state_space_model <- nobs.gaussianprocesses_model

#' @export
logLik.gaussianprocesses_state_space_model <- logLik.gaussianprocesses_model
