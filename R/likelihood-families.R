#' Likelihoods
#'
#' A likelihood is the distribution of a response \eqn{y} given the latent value \eqn{f} at its
#' input. These functions return specifications: plain lists that hold no data.
#'
#' * `gaussian_likelihood()`: \eqn{y} is normal with mean \eqn{f}.
#' * `bernoulli_likelihood()`: \eqn{y} is 1 with probability `plogis(f)` or `pnorm(f)`. Give 0 and
#'   1, `FALSE` and `TRUE`, or a factor with two levels, of which the second counts as 1.
#' * `poisson_likelihood()`: \eqn{y} is a count with mean \eqn{E e^f}. The exposure \eqn{E} is the
#'   `exposure` argument of the functions that fit, predict and score.
#'
#' These three are log-concave, so the latent posterior has a single mode. Their log densities and
#' derivatives keep their accuracy far into the tails of \eqn{f} and for counts in the billions.
#' See [more_likelihoods], [amount_likelihoods], [survival_likelihoods], [ordinal_likelihood()] and
#' [categorical_likelihood()] for other kinds of response.
#'
#' @param variance Positive number, the variance of the noise.
#' @param link String, the link function.
#' @return A list of class `gaussianprocesses_likelihood`, with the strings `family` and `link`, the
#'   named list `parameters`, and the flag `log_concave`.
#' @seealso [evaluate_likelihood()], [likelihood_predictive()]
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' gaussian_likelihood(variance = 0.25)
#' bernoulli_likelihood("probit")
#' poisson_likelihood()
#' @name gp_likelihoods
NULL

#' @rdname gp_likelihoods
#' @export
gaussian_likelihood <- function(variance = 1) {
  new_likelihood("gaussian", variance = variance)
}

gaussian_traits <- new_likelihood_traits(
  "GaussianLikelihood", "continuous", "identity", code_real,
  start = function(data) data$y,
  draw = function(centre, parameters, trials) {
    centre + sqrt(parameters$variance) * stats::rnorm(length(centre))
  },
  gaussian = TRUE, units = c(variance = "response variance"), lower = NA_real_, upper = NA_real_
)

#' @rdname gp_likelihoods
#' @export
bernoulli_likelihood <- function(link = c("logit", "probit")) {
  new_likelihood("bernoulli", link)
}

bernoulli_traits <- new_likelihood_traits(
  "BernoulliLikelihood", "binary", c("logit", "probit"), code_binary,
  start = function(data) (data$y + 0.5) / 2,
  draw = function(centre, parameters, trials) stats::rbinom(length(centre), 1L, centre),
  centre = "probability"
)

#' @rdname gp_likelihoods
#' @export
poisson_likelihood <- function(link = "log") {
  new_likelihood("poisson", link)
}

#' @param data List from `response_data()`.
#' @noRd
start_rate <- function(data) {
  (data$y + 0.5) / data$exposure
}

poisson_traits <- new_likelihood_traits(
  "PoissonLikelihood", "count", "log", code_counts, start_rate,
  draw = function(centre, parameters, trials) stats::rpois(length(centre), centre),
  takes_exposure = TRUE, centre = "rate"
)
