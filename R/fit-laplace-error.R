# Measuring the error of the Laplace approximation in the log marginal likelihood.

#' The approximate less the exact log density of each response given all the others, added up
#'
#' @inheritParams screen_laplace_error
#' @inheritParams allowed_laplace_error
#' @param marginals List: the posterior's `variance` and `inverse_diagonal`.
#' @param size Whole number of rows from which to estimate that sum.
#' @noRd
site_error <- function(objective, problem, size,
                       marginals = .Call(ffi_session_marginals, objective$session$handle)) {
  rows <- spread_positions(nrow(problem$x), size)
  marginals <- lapply(marginals, `[`, rows)
  variance <- marginals$variance / marginals$inverse_diagonal
  if (!all(is.finite(variance) & variance >= 0 & marginals$inverse_diagonal > 0)) {
    return(0)
  }
  data <- data_rows(problem$data, rows)
  mode <- objective$state$fit$latent[rows]
  at_mode <- .Call(ffi_likelihood_terms, problem$likelihood, data, mode)
  centre <- mode - variance * at_mode$first
  exact <- .Call(ffi_tilted_log_density, problem$likelihood, data, centre, variance)
  shrinkage <- log(marginals$inverse_diagonal) - variance * at_mode$first^2
  nrow(problem$x) * mean(at_mode$log_density + shrinkage / 2 - exact)
}

#' The Laplace approximation less the exact log marginal likelihood, to second order
#'
#' It leaves out the term in the cubes of the covariances between rows, which would cost n^2.
#'
#' @inheritParams posterior_points
#' @inheritParams with_uncertainty
#' @return Two numbers: with the coefficients `integrated` out, and `plugged` in.
#' @noRd
laplace_error <- function(objective, fitted, model) {
  session <- objective$session
  problem <- problem_at(session$problem, fitted$space, fitted$par)
  marginals <- .Call(ffi_session_marginals, session$handle)
  terms <- .Call(ffi_likelihood_terms, problem$likelihood, problem$data, objective$state$fit$latent)
  # Rows that share an effect pull it the same way, which one row at a time cannot show. For pulls
  # s and posterior covariance S = 1 / W - P / W^2, that adds s'Ss / 8, less its diagonal.
  weights <- pmax(-terms$second, .Machine$double.xmin)
  pulls <- terms$third * marginals$variance
  products <- .Call(ffi_session_information, session$handle, FALSE, pulls / weights, NULL)
  shared <- sum(pulls^2 * (1 / weights - marginals$variance)) - products[length(products)]
  error <- site_error(objective, problem, 2000L, marginals) - shared / 8
  # The model's coefficients have already followed those pulls from the joint mode.
  mode <- .Call(ffi_session_coefficients, session$handle)
  followed <- if (!is.null(mode$root)) mode$root %*% (model$posterior$gamma - mode$estimate)
  c(integrated = error, plugged = error + sum(followed^2) / 2)
}

#' Whether that error would move a variance by enough to matter
#'
#' The error grows about in proportion to the variance, so it stands in for its own slope in the
#' logarithm of that. A move matters if it is above a third of a standard error, which starts to
#' cost coverage, and above 4% of the standard deviation, which starts to show in predictions.
#'
#' @param error Numbers from `laplace_error()`.
#' @param information Numeric vector: the information about the logarithm of each variance.
#' @noRd
laplace_error_matters <- function(error, information) {
  information <- max(information, 1)
  max(abs(error)) / information > max(1 / (3 * sqrt(information)), 0.08)
}
