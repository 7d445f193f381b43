# A dense model's Cholesky factor is nearly all of its size. A large formula fit leaves that to
# predict-cache.R, so that it saves small. Where the cache lacks it, it is computed again.

# The factor of so many rows takes 8 MB.
most_held_rows <- 1000L

#' The factor from which a dense model predicts, or `NULL` for a sparse one
#'
#' @param model Checked model.
#' @noRd
dense_factor <- function(model) {
  if (isFALSE(model$posterior[["holds_factor"]])) {
    return(kept_value(factor_key(model), "factor", function() factorize_again(model)))
  }
  own <- model$posterior[["factor"]]
  if (!is.null(own)) own else model[[factor_field(model)]]
}

#' @inheritParams dense_factor
#' @noRd
factor_field <- function(model) {
  if (is_latent(model)) "b_cholesky" else "cholesky"
}

#' All that a factor depends on
#'
#' @inheritParams dense_factor
#' @noRd
factor_key <- function(model) {
  sites <- if (is_latent(model)) model$curvature else model$training_noise_variance
  list(x = model$x, kernel = model$kernel, sites = sites)
}

#' A model that has handed any large factor to the cache
#'
#' @inheritParams dense_factor
#' @noRd
without_factor <- function(model) {
  # A factor that needed jitter might not come out the same again.
  factor <- if (nrow(model$x) > most_held_rows && model$jitter == 0) dense_factor(model)
  if (!is.null(factor)) {
    kept_value(factor_key(model), "factor", function() factor)
    model[factor_field(model)] <- list(NULL)
    model$posterior$factor <- NULL
    model$posterior$holds_factor <- FALSE
  }
  model
}

#' @inheritParams dense_factor
#' @noRd
factorize_again <- function(model) {
  handle <- .Call(ffi_session_new)
  on.exit(.Call(ffi_session_close, handle))
  restored_session(handle, model_problem(model), fitted_state(model), FALSE)
  .Call(ffi_session_finish, handle)$factor
}
