#' Likelihoods for proportions, overdispersed counts, positive responses and outliers
#'
#' These are used like those in [gp_likelihoods]. Their parameters are starting values where a
#' model's hyperparameters are optimized, and are otherwise taken as given.
#'
#' * `binomial_likelihood()`: \eqn{y} counts successes among `trials`, an argument of the functions
#'   that fit, predict and score. A two-column matrix of successes and failures also serves as `y`.
#' * `negative_binomial_likelihood()`: \eqn{y} is a count with mean \eqn{m = E e^f}, for exposure
#'   \eqn{E}, and variance \eqn{m + m^2 / size}. A large `size` approaches the Poisson.
#' * `gamma_likelihood()`: \eqn{y} is positive, with mean \eqn{e^f} and coefficient of variation
#'   `1 / sqrt(shape)`. Given `trials`, it is the mean of that many such values, whole or not, and
#'   its shape is `trials * shape`. The same holds for [tweedie_likelihood()] and its dispersion.
#' * `student_t_likelihood()`: \eqn{y} is \eqn{f} plus `scale` times Student's t noise. Its variance
#'   is infinite for `df <= 2`; for `df <= 1` the reported mean is the centre of symmetry.
#' * The zero-inflated likelihoods replace a Poisson or negative binomial count by zero with
#'   probability `zero_probability`. They store its odds, as the parameter `zero_odds`. Rates refer
#'   to the count before that replacement; response means and intervals include it.
#'
#' The Student and zero-inflated likelihoods are not log-concave, and their latent posterior can
#' have several modes. Fit them with `method = "corrected"`: see [fit_latent_gp()].
#'
#' @param link String, the link function.
#' @param size,shape Positive numbers; smaller values mean more dispersion.
#' @param df Positive number of degrees of freedom; smaller values mean heavier tails.
#' @param scale Positive number, in the units of the response.
#' @param zero_probability Number strictly between 0 and 1.
#' @inherit gp_likelihoods return seealso
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' evaluate_likelihood(binomial_likelihood("cloglog"), y = 3, f = -1, trials = 10)
#' likelihood_predictive(negative_binomial_likelihood(size = 2), mean = 1, variance = 0.2)
#' gamma_likelihood(shape = 5)
#' student_t_likelihood(df = 3, scale = 0.5)
#' zero_inflated_poisson_likelihood(0.3)
#' zero_inflated_negative_binomial_likelihood(size = 2, zero_probability = 0.3)
#' @name more_likelihoods
NULL

# Search limits. At the upper size, a mean count of 100 has 0.01% more variance than a Poisson one.
size_limits <- c(1e-3, 1e6)
zero_odds_limits <- c(1e-6, 1e3)

#' @rdname more_likelihoods
#' @export
binomial_likelihood <- function(link = c("logit", "probit", "cloglog")) {
  new_likelihood("binomial", link)
}

binomial_traits <- new_likelihood_traits(
  "BinomialLikelihood", "count", c("logit", "probit", "cloglog"), code_successes,
  start = function(data) (data$y + 0.5) / (data$trials + 1),
  draw = function(centre, parameters, trials) stats::rbinom(length(centre), trials, centre),
  takes_trials = TRUE, centre = "probability"
)

#' @rdname more_likelihoods
#' @export
negative_binomial_likelihood <- function(size = 1, link = "log") {
  new_likelihood("negative_binomial", link, size = size)
}

negative_binomial_traits <- new_likelihood_traits(
  "NegativeBinomialLikelihood", "count", "log", code_counts, start_rate,
  draw = function(centre, parameters, trials) {
    stats::rnbinom(length(centre), parameters$size, mu = centre)
  },
  takes_exposure = TRUE, centre = "rate",
  units = c(size = "dimensionless"), lower = size_limits[1L], upper = size_limits[2L]
)

#' @rdname more_likelihoods
#' @export
gamma_likelihood <- function(shape = 1, link = "log") {
  new_likelihood("gamma", link, shape = shape)
}

gamma_traits <- new_likelihood_traits(
  "GammaLikelihood", "continuous", "log", code_positive,
  start = function(data) data$y,
  draw = function(centre, parameters, trials) {
    shape <- or_one(trials) * parameters$shape
    centre * stats::rgamma(length(centre), shape, shape)
  },
  averages_trials = TRUE,
  centre = "conditional_mean", units = c(shape = "dimensionless"), lower = 1e-3, upper = 1e8
)

#' @rdname more_likelihoods
#' @export
student_t_likelihood <- function(df = 4, scale = 1) {
  new_likelihood("student_t", df = df, scale = scale)
}

#' Pull gross outliers in, so that they do not set the scales and bounds of a search
#'
#' @param data List from `response_data()`.
#' @noRd
start_within_fences <- function(data) {
  quartiles <- stats::quantile(data$y, c(0.25, 0.75), names = FALSE)
  reach <- 10 * diff(quartiles)
  if (reach > 0) clamp(data$y, quartiles[1L] - reach, quartiles[2L] + reach) else data$y
}

student_t_traits <- new_likelihood_traits(
  "StudentTLikelihood", "continuous", "identity", code_real, start_within_fences,
  draw = function(centre, parameters, trials) {
    centre + parameters$scale * stats::rt(length(centre), parameters$df)
  },
  log_concave = FALSE, is_mixture = TRUE,
  units = c(df = "dimensionless", scale = "response sd"), lower = c(1, NA), upper = c(1e3, NA)
)

#' Derive the table entry of a zero-inflated family
#'
#' @param base List, the entry of the family of counts.
#' @noRd
zero_inflated_traits <- function(base) {
  new_likelihood_traits(
    paste0("ZeroInflated", base$title), "count", "log", code_counts, start_rate,
    draw = function(centre, parameters, trials) {
      counts <- base$draw(centre, parameters, trials)
      counts * stats::rbinom(length(centre), 1L, 1 / (1 + parameters$zero_odds))
    },
    log_concave = FALSE, is_mixture = TRUE, takes_exposure = TRUE, centre = "rate",
    units = c(base$units, zero_odds = "dimensionless"),
    lower = c(base$lower, zero_odds_limits[1L]), upper = c(base$upper, zero_odds_limits[2L])
  )
}

#' @param zero_probability The argument, any R object.
#' @noRd
zero_odds <- function(zero_probability) {
  probability <- check_number(zero_probability, "zero_probability")
  if (probability <= 0 || probability >= 1) {
    refuse(
      "`zero_probability` must lie strictly between 0 and 1, but it is ", probability, ". ",
      "For no extra zeros, use a likelihood that is not zero-inflated."
    )
  }
  probability / (1 - probability)
}

#' @rdname more_likelihoods
#' @export
zero_inflated_poisson_likelihood <- function(zero_probability = 0.1, link = "log") {
  new_likelihood("zero_inflated_poisson", link, zero_odds = zero_odds(zero_probability))
}

zero_inflated_poisson_traits <- zero_inflated_traits(poisson_traits)

#' @rdname more_likelihoods
#' @export
zero_inflated_negative_binomial_likelihood <- function(size = 1, zero_probability = 0.1,
                                                       link = "log") {
  odds <- zero_odds(zero_probability)
  new_likelihood("zero_inflated_negative_binomial", link, size = size, zero_odds = odds)
}

zero_inflated_negative_binomial_traits <- zero_inflated_traits(negative_binomial_traits)
