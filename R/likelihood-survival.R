#' Likelihoods for lifetimes and censored measurements
#'
#' These are used like those in [gp_likelihoods], or by name in [latentgp()]: `"lognormal"`,
#' `"weibull"`, and `"gaussian"` with a censored response. They are the models of
#' `survival::survreg()`, and all are log-concave. A `gp()` or random term is a frailty on the scale
#' of log time.
#'
#' * `lognormal_likelihood()`: \eqn{\log y} is normal with mean \eqn{f}. The median of \eqn{y} is
#'   \eqn{e^f}, and its mean is `exp(f + variance / 2)`.
#' * `weibull_likelihood()`: the chance of outliving \eqn{t} is `exp(-(t / exp(f))^(1 / scale))`.
#'   Its mean is `exp(f) * gamma(1 + scale)`, and a coefficient over `-scale` is a log hazard ratio.
#' * `censored_gaussian_likelihood()`: \eqn{y} is normal with mean \eqn{f}: the tobit model.
#'
#' @section Censored responses:
#' A response may be plain numbers; a `survival::Surv()` object with left, right or interval
#' censoring; or a matrix of lower and upper limits, which are equal for an exact value and infinite
#' where there is no limit. Weights multiply the log density, as in `survreg()`.
#'
#' Predictions and simulations are of uncensored responses. In [predict.latentgp()], `exceed` with
#' `interval = "prediction"` gives the probability of surviving past a time.
#'
#' A censored row's log score is that of its range. Its quantile residual is spread at random over
#' the probability of that range, and its deviance residual compares the fit with the best possible
#' for it. Other residuals are measured from its finite limit, or the lower of two. Squared errors
#' are unknown, so scores that need them are `NA`.
#'
#' @param variance Positive number, the variance of the normal error.
#' @param scale Positive number, the scale of the error in log time, as in `survreg()`. It is one
#'   over the `shape` of [dweibull()], so the hazard rises with time if it is below 1.
#' @inherit gp_likelihoods return seealso
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' latentgp(Ozone ~ gp(Temp), airquality, "lognormal")
#'
#' # Readings under 10 are known only to lie below that limit.
#' latentgp(cbind(ifelse(Ozone < 10, -Inf, Ozone), pmax(Ozone, 10)) ~ Temp, airquality,
#'   family = censored_gaussian_likelihood()
#' )
#' @examplesIf requireNamespace("survival", quietly = TRUE)
#' fit <- latentgp(survival::Surv(time, status) ~ rx + (1 | litter), survival::rats, "weibull")
#' predict(fit, data.frame(rx = 0:1), re.form = NA, interval = "prediction", exceed = 100)
#' @name survival_likelihoods
NULL

#' @rdname survival_likelihoods
#' @export
lognormal_likelihood <- function(variance = 1) {
  new_likelihood("lognormal", variance = variance)
}

#' @rdname survival_likelihoods
#' @export
weibull_likelihood <- function(scale = 1) {
  new_likelihood("weibull", scale = scale)
}

#' @rdname survival_likelihoods
#' @export
censored_gaussian_likelihood <- function(variance = 1) {
  new_likelihood("censored_gaussian", variance = variance)
}

#' Make the table entry of a family that takes censored responses
#'
#' @param title,link Strings.
#' @param ... Other arguments of `new_likelihood_traits()`.
#' @noRd
censored_traits <- function(title, link, ...) {
  new_likelihood_traits(
    title, "continuous", link, if (link == "log") code_positive else code_real,
    start = function(data) data$y + ifelse(is.finite(data$censoring), data$censoring / 2, 0),
    takes_censoring = TRUE, peaks_at_response = FALSE, ...
  )
}

lognormal_traits <- censored_traits(
  "LognormalLikelihood", "log",
  draw = function(centre, parameters, trials) {
    centre * stats::rlnorm(length(centre), 0, sqrt(parameters$variance))
  },
  centre = "median", units = gaussian_traits$units, lower = NA_real_, upper = NA_real_
)

weibull_traits <- censored_traits(
  "WeibullLikelihood", "log",
  draw = function(centre, parameters, trials) {
    centre * stats::rweibull(length(centre), 1 / parameters$scale)
  },
  centre = "characteristic_life",
  units = c(scale = "response sd"), lower = NA_real_, upper = NA_real_
)

censored_gaussian_traits <- censored_traits(
  "CensoredGaussianLikelihood", "identity",
  draw = gaussian_traits$draw, units = gaussian_traits$units, lower = NA_real_, upper = NA_real_
)
