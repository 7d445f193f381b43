#' Likelihoods for amounts with zeros, and for proportions
#'
#' These are used like those in [gp_likelihoods], or by name in [latentgp()]: `"tweedie"`, `"beta"`
#' and `"beta_binomial"`. Their parameters are starting values where a model's hyperparameters are
#' optimized, and are otherwise taken as given.
#'
#' * `tweedie_likelihood()`: \eqn{y} is zero or positive, such as a catch or a rainfall. It has mean
#'   \eqn{m = e^f} and variance `dispersion * m^power`. The power is stored as the parameter
#'   `power_odds`, which is `(power - 1) / (2 - power)`, and is searched from 1.01 to 1.99.
#' * `beta_likelihood()`: \eqn{y} lies strictly between 0 and 1, with mean `p = plogis(f)` and
#'   variance `p * (1 - p) / (1 + precision)`.
#' * `beta_binomial_likelihood()`: \eqn{y} counts successes among up to 100,000 `trials`, which
#'   share a probability drawn from that beta distribution. A large `precision` approaches the
#'   binomial.
#'
#' @section Methods:
#' The Tweedie is log-concave, and takes every method of [fit_latent_gp()].
#'
#' The other two are not, so they cannot use EP. The curvature of their log density has the wrong
#' sign at a response far above a small mean, or far below a large one. `"corrected"` counts it as
#' zero there, which lowers the log marginal likelihood a little below that of `"laplace"`. Under
#' `"fisher"`, the beta-binomial uses the information of its quasi-likelihood.
#'
#' @param power Number strictly between 1 and 2. Near 1 the response is like a scaled count, and
#'   near 2 like a gamma variable.
#' @param dispersion,precision Positive numbers.
#' @param link String, the link function.
#' @inherit gp_likelihoods return seealso
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @references Dunn, P. K. and Smyth, G. K. (2005). Series evaluation of Tweedie exponential
#'   dispersion model densities. *Statistics and Computing*, 15(4), 267-280.
#' @examples
#' # The chance of a zero, and the density of two catches, where the mean is 5.
#' catch <- tweedie_likelihood(power = 1.4, dispersion = 3)
#' exp(evaluate_likelihood(catch, c(0, 2, 20), rep(log(5), 3))$log_density)
#'
#' latentgp(I(Agriculture / 100) ~ Education, swiss, "beta")
#' latentgp(cbind(ncases, ncontrols) ~ agegp, esoph, beta_binomial_likelihood())
#' @name amount_likelihoods
NULL

#' @rdname amount_likelihoods
#' @export
tweedie_likelihood <- function(power = 1.5, dispersion = 1, link = "log") {
  power <- check_number(power, "power")
  if (power <= 1 || power >= 2) {
    refuse(
      "`power` must lie strictly between 1 and 2, but it is ", power, ". ",
      "For a power of 1 use `poisson_likelihood()`, and for 2 `gamma_likelihood()`."
    )
  }
  new_likelihood("tweedie", link, dispersion = dispersion, power_odds = (power - 1) / (2 - power))
}

#' A Poisson number of gamma jumps
#'
#' @param centre Numeric vector or matrix of means.
#' @param parameters Named list.
#' @param trials Numeric vector, or `NULL` for ones.
#' @noRd
draw_tweedie <- function(centre, parameters, trials) {
  odds <- parameters$power_odds
  rate <- or_one(trials) * centre^(1 / (1 + odds)) * (1 + odds) / parameters$dispersion
  jumps <- stats::rpois(length(centre), rate)
  ifelse(jumps > 0, stats::rgamma(length(centre), jumps / odds) * odds * centre / rate, 0)
}

tweedie_traits <- new_likelihood_traits(
  "TweedieLikelihood", "continuous", "log", code_non_negative,
  # A zero needs a finite logarithm, whatever the unit.
  start = function(data) data$y + if (any(data$y > 0)) mean(data$y) / 10 else 1,
  draw = draw_tweedie, centre = "conditional_mean", averages_trials = TRUE, mass_at_zero = TRUE,
  units = c(dispersion = "tweedie dispersion", power_odds = "odds"),
  lower = c(NA, 1 / 99), upper = c(NA, 99), acts_as = "shape"
)

# At the upper limit, 100 trials have 0.01% more variance than under the binomial.
precision_limits <- c(1e-2, 1e6)

#' @inheritParams draw_tweedie
#' @noRd
draw_beta <- function(centre, parameters, trials) {
  shapes <- parameters$precision * cbind(c(centre), 1 - c(centre))
  # Rounding must not give a response that the family refuses.
  draws <- stats::rbeta(length(centre), shapes[, 1L], shapes[, 2L])
  clamp(draws, .Machine$double.xmin, 1 - .Machine$double.neg.eps)
}

#' @rdname amount_likelihoods
#' @export
beta_likelihood <- function(precision = 10, link = "logit") {
  new_likelihood("beta", link, precision = precision)
}

beta_traits <- new_likelihood_traits(
  "BetaLikelihood", "continuous", "logit", code_proportions,
  # The logit of a tiny response says more about the precision than about the mean.
  start = function(data) 0.9 * data$y + 0.1 * mean(data$y),
  draw = draw_beta, log_concave = FALSE, centre = "conditional_mean", peaks_at_response = FALSE,
  units = c(precision = "dimensionless"), acts_as = "shape",
  lower = precision_limits[1L], upper = precision_limits[2L]
)

#' @rdname amount_likelihoods
#' @export
beta_binomial_likelihood <- function(precision = 10, link = "logit") {
  new_likelihood("beta_binomial", link, precision = precision)
}

beta_binomial_traits <- new_likelihood_traits(
  "BetaBinomialLikelihood", "count", "logit", code_successes, binomial_traits$start,
  draw = function(centre, parameters, trials) {
    stats::rbinom(length(centre), trials, draw_beta(centre, parameters))
  },
  log_concave = FALSE, takes_trials = TRUE, centre = "probability", peaks_at_response = FALSE,
  # Its distribution function is a sum over the counts, and an interval takes 0.1 s at this many.
  most_trials = 1e5,
  units = c(precision = "dimensionless"), acts_as = "shape",
  lower = precision_limits[1L], upper = precision_limits[2L]
)
