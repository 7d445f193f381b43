#' Look up what R code needs to know about a family
#'
#' This is the only switch on family names. Each entry sits beside its constructor and holds:
#' * `title`: the printed name.
#' * `kind`: `"continuous"`, `"binary"`, `"count"`, `"ordinal"` or `"categorical"`; it decides how
#'   predictions are scored.
#' * `links`: the links allowed.
#' * `log_concave`: whether the log density is concave in `f`.
#' * `is_mixture`: whether C has its `robustness`, which then replaces the observed curvature.
#' * `takes_exposure`, `takes_trials`, `takes_censoring`: which data come with the responses.
#' * `most_trials`: the limit on each number of trials.
#' * `averages_trials`: whether `trials` may be given, as the number of values that each response is
#'   the mean of. They divide the dispersion, as the weights of `glm()` do.
#' * `mass_at_zero`: whether a continuous response can be exactly zero.
#' * `truncated`: whether zeros are cut off, so that the mean is no multiple of the inverse link.
#' * `peaks_at_response`: whether a response is likeliest where the latent value is its link.
#' * `acts_as`: what the parameters do to a response, which `session_information()` needs to know.
#'   They scale its `"noise"`, also change its `"shape"`, or `"shift"` it as the latent value does.
#' * `latent_in_response_units`: whether the link is the identity.
#' * `gaussian`: whether the model is exact regression, with a normal predictive distribution.
#' * `centre`: what the inverse link times any exposure is called in results: `"probability"`,
#'   `"rate"`, `"conditional_mean"`, `"median"` or `"characteristic_life"`; `NULL` where the
#'   latent value itself is the centre.
#' * `units`, `lower`, `upper`: one value per parameter, `units` named by parameter. The limits are
#'   `NA` for a parameter that scales with the responses.
#' * `code(y, name, levels)`: checks responses, and returns them as doubles.
#' * `start(data)`: a rough centre for each response, per unit of exposure or per trial.
#' * `draw(centre, parameters, trials)`: one response for each entry of `centre`, which is the
#'   inverse link of a latent value, times any exposure.
#'
#' @param likelihood A likelihood specification.
#' @return The entry, or `NULL` for an unknown family.
#' @noRd
likelihood_traits <- function(likelihood) {
  traits <- switch(likelihood$family,
    gaussian = gaussian_traits,
    bernoulli = bernoulli_traits,
    poisson = poisson_traits,
    binomial = binomial_traits,
    categorical = categorical_traits,
    negative_binomial = negative_binomial_traits,
    gamma = gamma_traits,
    student_t = student_t_traits,
    tweedie = tweedie_traits,
    beta = beta_traits,
    beta_binomial = beta_binomial_traits,
    lognormal = lognormal_traits,
    weibull = weibull_traits,
    censored_gaussian = censored_gaussian_traits,
    truncated_poisson = truncated_poisson_traits,
    truncated_negative_binomial = truncated_negative_binomial_traits,
    ordinal = ordinal_traits(likelihood),
    zero_inflated_poisson = zero_inflated_poisson_traits,
    zero_inflated_negative_binomial = zero_inflated_negative_binomial_traits,
    working_sd = ,
    working_variance = ,
    working_precision = ,
    working_zero = working_traits(sub("working_", "", likelihood$family))
  )
  if (is.null(likelihood[["targets"]])) traits else with_coefficient_traits(traits, likelihood)
}

likelihood_links <- list(
  identity = list(link = identity, inverse = identity),
  log = list(link = function(mean) log(mean), inverse = function(f) exp(f)),
  softmax = list(link = function(p) log(p), inverse = function(f) softmax(f)),
  logit = list(link = function(p) stats::qlogis(p), inverse = function(f) stats::plogis(f)),
  probit = list(link = function(p) stats::qnorm(p), inverse = function(f) stats::pnorm(f)),
  cloglog = list(link = function(p) log(-log1p(-p)), inverse = function(f) -expm1(-exp(f)))
)

#' Map latent values to the scale of the responses, keeping their shape
#'
#' @param likelihood A likelihood specification.
#' @param f Numeric vector or matrix.
#' @noRd
inverse_link <- function(likelihood, f) {
  likelihood_links[[likelihood$link]]$inverse(f)
}

#' Map means to the latent scale
#'
#' @param likelihood A likelihood specification.
#' @param mean Numeric vector.
#' @noRd
apply_link <- function(likelihood, mean) {
  likelihood_links[[likelihood$link]]$link(mean)
}

#' Whether each response is one success or failure
#'
#' @param likelihood A likelihood specification.
#' @param trials Numeric vector or `NULL`.
#' @noRd
is_binary <- function(likelihood, trials) {
  traits <- likelihood_traits(likelihood)
  traits$kind == "binary" || traits$takes_trials && all(trials <= 1)
}
