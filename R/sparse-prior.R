# The prior on the sparse back end, which knows only posteriors: it is the one under endless noise.

#' Run `action(session)` on the prior at some points
#'
#' @param kernel Kernel specification.
#' @param x Numeric matrix.
#' @param sizes A sparse approximation with `neighbors` and `rank`.
#' @param action Function of the session.
#' @noRd
with_prior_session <- function(kernel, x, sizes, action) {
  variance <- max(prior_variances(kernel, x), 1e-100)
  # The structure is chosen as for precise data, so that it keeps the function's detail.
  problem <- exact_problem(
    x, numeric(nrow(x)), kernel, variance / 100, zero_mean(), jitter_policy(),
    approximation = sizes
  )
  with_backend(problem, function(session) {
    session_fit(session, observation = rep(1e12 * variance * nrow(x), nrow(x)))
    action(session)
  })
}

#' Draws from a prior with mean zero, with a column for each
#'
#' @inheritParams with_prior_session
#' @param count Whole number of draws.
#' @noRd
sparse_prior_draws <- function(kernel, x, count, sizes) {
  with_prior_session(kernel, x, sizes, function(session) {
    session_predict(session, x, variance = FALSE, sampler = TRUE)
    session_draws(session, count)
  })
}

#' As `kernel_diagonal()`, but a graph counts with its typical variance, which needs no inverse
#'
#' @inheritParams with_prior_session
#' @noRd
prior_variances <- function(kernel, x) {
  without_graphs <- function(node) {
    if (!is.null(node[["graph"]])) {
      return(white_noise_kernel(node$parameters$variance))
    }
    node$children <- lapply(node$children, without_graphs)
    node
  }
  .Call(ffi_kernel_diagonal, without_graphs(kernel), x)
}
