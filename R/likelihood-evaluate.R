#' Evaluate a likelihood and its derivatives
#'
#' Gives \eqn{\log p(y \mid f)}{log p(y | f)}, with all its constants, and its first three
#' derivatives in the latent value \eqn{f}.
#'
#' @param likelihood A likelihood specification: see [gp_likelihoods].
#' @param y Vector of responses, in a coding that the likelihood accepts.
#' @param f Numeric vector with one latent value per response.
#' @param exposure For counts: one positive number, or one per point. `NULL` means 1.
#' @param trials For binomial responses: one whole number, or one per point. For gamma and Tweedie
#'   responses: how many values each is the mean of. `NULL` means 1.
#' @return A data frame with columns `y` (coded as numbers), `f`, `log_density`, `first`, `second`
#'   and `third`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' evaluate_likelihood(poisson_likelihood(), y = c(0, 4), f = c(0, 1), exposure = 2)
#' @export
evaluate_likelihood <- function(likelihood, y, f, exposure = NULL, trials = NULL) {
  check_one_function(likelihood)
  f <- check_numbers(f, "f")
  data <- response_data(likelihood, y, length(f), exposure, trials)
  list2DF(c(list(y = data$y, f = f), likelihood_terms(likelihood, data, f)))
}

#' Each response's `log_density`, and its `first`, `second` and `third` derivatives in `f`
#'
#' @inheritParams evaluate_likelihood
#' @param data List from `response_data()`.
#' @noRd
likelihood_terms <- function(likelihood, data, f) {
  .Call(ffi_likelihood_terms, likelihood, data, f)
}
