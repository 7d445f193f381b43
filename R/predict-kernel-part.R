# Predicting a model's random part without its mean.

#' The posterior of the kernel's function, or of its `predicted_summands`, with all its uncertainty
#'
#' No coefficient acts here, not even the intercept, though their errors still reach the function.
#'
#' @inheritParams latent_posterior
#' @inheritParams at_points
#' @inheritParams with_fitted_session
#' @return A list of `mean`, and if asked `variance` and any `df`.
#' @noRd
kernel_posterior <- function(model, x, variance, tails, keep = TRUE) {
  design <- list(offset = 0, columns = matrix(0, nrow(x), length(model$posterior$gamma)))
  read <- read_predictions(model, x, variance, design = design)
  latent <- with_fitted_session(model, read, integrate = TRUE, means_only = !variance, keep = keep)
  if (variance) with_spread(with_nearby(latent, model, read, tails)) else latent
}
