# The means of softmax models.

#' Give each class its own copy of a mean
#'
#' @param mean Mean specification.
#' @param levels Character vector, or `NULL` for a model with one latent function.
#' @param x Numeric matrix of training inputs.
#' @return The mean, with `classes` set so that `mean_basis()` stacks the copies.
#' @noRd
mean_per_class <- function(mean, levels, x) {
  mean <- check_mean(mean)
  mean$classes <- NULL
  if (is.null(levels)) {
    return(mean)
  }
  if (!is.null(mean$offset_column) || isTRUE(mean$parameters$value != 0)) {
    refuse(
      "A constant or an offset that all classes share has no effect on their probabilities. For ",
      "class intercepts, leave `mean` out or use `constant_mean(estimate_coefficients())`."
    )
  }
  if (!is.null(mean$parameters$value)) mean <- zero_mean()
  if (has_proper_prior(mean)) {
    p <- ncol(mean_basis(complete_mean(mean, x), x))
    prior <- mean$coefficients
    if (length(prior$mean) == p) prior$mean <- rep(prior$mean, length(levels))
    if (NROW(prior$covariance) == p) {
      prior$covariance <- diag(length(levels)) %x% prior_covariance_matrix(prior$covariance, p)
    }
    mean$coefficients <- prior
  }
  mean$classes <- levels
  mean
}

#' @param mean Mean specification.
#' @noRd
has_proper_prior <- function(mean) {
  !is.null(mean$coefficients) && treatment_method(mean$coefficients) == "gaussian"
}

#' One block of a basis for each class that has coefficients
#'
#' @param basis Numeric matrix with column names.
#' @param mean Mean specification from `mean_per_class()`.
#' @noRd
stack_basis <- function(basis, mean) {
  own <- seq_along(mean$classes)
  if (!has_proper_prior(mean)) own <- own[-1L]
  stacked <- diag(length(mean$classes))[, own, drop = FALSE] %x% basis
  colnames(stacked) <- for_each_function(colnames(basis), mean$classes[own])
  stacked
}
