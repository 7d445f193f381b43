#' Priors on hyperparameters
#'
#' Give these to [optimize_gp()] or [optimize_latent_gp()] as `priors`, in a list named by path.
#' They steady a parameter that the data say little about, and keep it off its bounds.
#'
#' The search then maximizes the log marginal likelihood plus the log prior density of the
#' *logarithm* of each such parameter, so the estimate does not depend on the parameter's units.
#' [log_marginal_likelihood()] of the result still leaves the prior out. A loading, a stretch or a
#' `fisher_z` may be negative, and stands in the place of that logarithm.
#'
#' * `lognormal_prior()` suits any positive parameter.
#' * `pc_variance_prior()` is the penalized-complexity prior of a variance: its square root is
#'   exponential, which favours a term that is absent.
#' * `pc_range_prior()` is that of a length scale \eqn{\ell} over \eqn{d} input columns:
#'   \eqn{\ell^{-d/2}} is exponential, which favours a function that is flat. A length scale that
#'   belongs to one column has \eqn{d = 1}.
#' * `beta_prime_prior()` suits any positive parameter \eqn{v}. With \eqn{u = v / s} for a `scale`
#'   \eqn{s}, its logarithm has a density in proportion to \eqn{(c + u)^a / (1 + u)^{a + b}}, for
#'   `below` \eqn{a}, `above` \eqn{b} and `floor` \eqn{c}. The weak priors of [latentgp()] are
#'   of this kind.
#' * `half_cauchy_prior()` suits a variance \eqn{v}, and adds \eqn{-\log(1 + v / s^2)} for a `scale`
#'   \eqn{s}. Unlike the others, that is the log density of the standard deviation itself, less its
#'   value at zero, so a term can still vanish. Its heavy tail lets clear evidence through.
#'
#' @param meanlog,sdlog Numbers: the mean and the standard deviation of the parameter's logarithm.
#' @param sd Positive number: a standard deviation that is unlikely to be exceeded.
#' @param range Positive number: a length scale that the true one is unlikely to fall below. It is
#'   in the units of `length_scale`; the "practical range" of a Matern kernel is twice that.
#' @param probability Number between 0 and 1: how unlikely.
#' @param scale Positive number. For a half-Cauchy prior it is the median of the standard deviation.
#' @param below,above Positive numbers: how fast the log density falls on either side.
#' @param floor Non-negative number: the multiple of `scale` below which it stops falling, so that
#'   the parameter can vanish.
#' @return A list of class `gaussianprocesses_hyperparameter_prior`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @references Simpson, D., Rue, H., Riebler, A., Martins, T. G. and Sørbye, S. H. (2017).
#'   Penalising model component complexity: a principled, practical approach to constructing
#'   priors. *Statistical Science*, 32(1), 1-28. \doi{10.1214/16-STS576}
#'
#'   Fuglstad, G.-A., Simpson, D., Lindgren, F. and Rue, H. (2019). Constructing priors that
#'   penalize the complexity of Gaussian random fields. *Journal of the American Statistical
#'   Association*, 114(525), 445-452. \doi{10.1080/01621459.2017.1415907}
#' @examples
#' priors <- list(variance = pc_variance_prior(sd = 100), length_scale = pc_range_prior(range = 5))
#' priors$length_scale
#' optimize_gp(cars$speed, cars$dist, matern32_kernel(), priors = priors)$kernel
#' @name gp_priors
NULL

#' @rdname gp_priors
#' @export
lognormal_prior <- function(meanlog = 0, sdlog = 1) {
  new_prior(
    "lognormal",
    meanlog = check_number(meanlog, "meanlog"), sdlog = check_number(sdlog, "sdlog", "positive")
  )
}

#' @rdname gp_priors
#' @export
pc_variance_prior <- function(sd, probability = 0.05) {
  new_prior(
    "pc_variance",
    sd = check_number(sd, "sd", "positive"), probability = check_level(probability, "probability")
  )
}

#' @rdname gp_priors
#' @export
pc_range_prior <- function(range, probability = 0.05) {
  new_prior(
    "pc_range",
    range = check_number(range, "range", "positive"),
    probability = check_level(probability, "probability")
  )
}

#' @rdname gp_priors
#' @export
half_cauchy_prior <- function(scale) {
  new_prior("half_cauchy", scale = check_number(scale, "scale", "positive"))
}

#' @rdname gp_priors
#' @export
beta_prime_prior <- function(scale, below = 0.5, above = 0.5, floor = 0) {
  new_prior(
    "beta_prime",
    scale = check_number(scale, "scale", "positive"),
    below = check_number(below, "below", "positive"),
    above = check_number(above, "above", "positive"),
    floor = check_number(floor, "floor", "non-negative")
  )
}

#' @param type String, a name in `prior_types`.
#' @param ... Named numbers.
#' @noRd
new_prior <- function(type, ...) {
  structure(
    list(type = type, parameters = list(...)), class = "gaussianprocesses_hyperparameter_prior"
  )
}

#' Check a prior by building it again
#'
#' @param prior The argument, any R object.
#' @param name String, the argument's name.
#' @noRd
check_prior <- function(prior, name) {
  check_class(prior, name, "hyperparameter_prior", "a function in `?gp_priors`")
  type <- prior[["type"]]
  constructor <- if (is_one_of(type, names(prior_types))) prior_types[[type]]$constructor
  parameters <- prior[["parameters"]]
  if (is.null(constructor) || !is_plain_list(parameters) ||
        !identical(names(parameters), names(formals(constructor)))) {
    refuse("`", name, "` is damaged. Create it again: see `?gp_priors`.")
  }
  do.call(constructor, parameters, quote = TRUE)
}

# For each prior, its `constructor`, the `units` that it suits (NULL for all), and its `terms()`:
# what it adds to the objective at t = log(parameter), the slope, and minus the second derivative.
# Those are rows, with a column for each of several parameters.
prior_types <- list(
  lognormal = list(
    label = "LogNormalPrior", constructor = lognormal_prior,
    terms = function(t, parameters, unit, inputs) {
      density <- stats::dnorm(t, parameters$meanlog, parameters$sdlog, log = TRUE)
      rbind(density, (parameters$meanlog - t) / parameters$sdlog^2, 1 / parameters$sdlog^2)
    }
  ),
  pc_variance = list(
    label = "PCVariancePrior", constructor = pc_variance_prior,
    units = c("variance", "slope_variance", "response variance", "response sd"),
    terms = function(t, parameters, unit, inputs) {
      power <- ifelse(unit == "response sd", 1, 1 / 2)
      exponential_terms(power * t - log(parameters$sd), power, parameters$probability)
    }
  ),
  pc_range = list(
    label = "PCRangePrior", constructor = pc_range_prior, units = "length",
    terms = function(t, parameters, unit, inputs) {
      power <- -inputs / 2
      exponential_terms(power * (t - log(parameters$range)), power, parameters$probability)
    }
  ),
  beta_prime = list(
    label = "BetaPrimePrior", constructor = beta_prime_prior,
    terms = function(t, parameters, unit, inputs) {
      # Both factors are powers of some k + u, which is u / plogis(log(u / k)).
      odds <- t - log(parameters$scale)
      factor <- function(power, k) {
        share <- stats::plogis(odds - log(k), log.p = TRUE)
        rbind(power * (odds - share), power * exp(share), power * exp(share) * expm1(share))
      }
      below <- parameters$below
      terms <- factor(below, parameters$floor) + factor(-below - parameters$above, 1)
      rbind(terms[1L, ] - lbeta(below, parameters$above), terms[2L, ], pmax.int(terms[3L, ], 0))
    }
  ),
  half_cauchy = list(
    label = "HalfCauchyPrior", constructor = half_cauchy_prior,
    units = c("variance", "slope_variance"),
    terms = function(t, parameters, unit, inputs) {
      odds <- t - 2 * log(parameters$scale)
      rbind(stats::plogis(-odds, log.p = TRUE), -stats::plogis(odds), stats::dlogis(odds))
    }
  )
)

#' The terms of a prior under which a power of the parameter is exponential
#'
#' @param excess Numeric vector: the logarithm of that power over its threshold.
#' @param power Numeric vector.
#' @param probability Numeric vector: the chance of exceeding the threshold.
#' @noRd
exponential_terms <- function(excess, power, probability) {
  exponent <- excess + log(-log(probability))
  size <- exp(exponent)
  rbind(log(abs(power)) + exponent - size, power * (1 - size), power^2 * size)
}

#' @export
format.gaussianprocesses_hyperparameter_prior <- function(x, ...) {
  chkDots(...)
  x <- check_prior(x, "x")
  settings <- paste0(names(x$parameters), "=", format_number(unlist(x$parameters)), collapse = ", ")
  paste0(prior_types[[x$type]]$label, "(", settings, ")")
}

#' @export
print.gaussianprocesses_hyperparameter_prior <- function(x, ...) {
  chkDots(...)
  writeLines(format(x))
  invisible(x)
}
