#' Likelihoods for counts that cannot be zero
#'
#' A Poisson or negative binomial count with the rate \eqn{E e^f}, for exposure \eqn{E}, given that
#' it is at least 1. They are used like those in [gp_likelihoods], or by name in [latentgp()]:
#' `"truncated_poisson"` and `"truncated_negative_binomial"`. They are also the positive parts of
#' [hurdle models][latentgp_hurdle].
#'
#' Coefficients, rates and emmeans refer to the count before truncation. Response means and
#' intervals include the truncation. The negative binomial one is not log-concave, and takes the
#' same methods as the beta families of [amount_likelihoods].
#'
#' @param size Positive number; smaller values mean more dispersion.
#' @inheritParams more_likelihoods
#' @inherit gp_likelihoods return seealso
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' # However small the rate, the mean is at least 1.
#' likelihood_predictive(truncated_poisson_likelihood(), c(-3, 0, 3), c(0, 0, 0))$mean
#' latentgp(carb ~ hp, mtcars, truncated_poisson_likelihood())
#' truncated_negative_binomial_likelihood(size = 2)
#' @name truncated_likelihoods
NULL

#' @rdname truncated_likelihoods
#' @export
truncated_poisson_likelihood <- function(link = "log") {
  new_likelihood("truncated_poisson", link)
}

#' @rdname truncated_likelihoods
#' @export
truncated_negative_binomial_likelihood <- function(size = 1, link = "log") {
  new_likelihood("truncated_negative_binomial", link, size = size)
}

#' @inheritParams code_real
#' @noRd
code_positive_counts <- function(y, name, levels = NULL) {
  advice <- "Counts with zeros suit the family \"hurdle_negative_binomial\"."
  check_coding(
    y, is.finite(y) & y >= 1 & y == floor(y), name, "positive whole numbers",
    if (any(y == 0, na.rm = TRUE)) advice
  )
}

#' Derive the table entry of a truncated family
#'
#' @param base List, the entry of the family of counts.
#' @param ... Other arguments of `new_likelihood_traits()`.
#' @noRd
truncated_traits <- function(base, ...) {
  new_likelihood_traits(
    paste0("Truncated", base$title), "count", "log", code_positive_counts,
    start = function(data) (data$y - 0.5) / data$exposure,
    # Inverting the upper tail stays accurate where nearly all of the mass is at zero.
    draw = function(centre, parameters, trials) {
      size <- count_size(parameters)
      present <- stats::pnbinom(0, size, mu = centre, lower.tail = FALSE)
      above <- pmax(stats::runif(length(centre)) * present, .Machine$double.xmin)
      pmax(stats::qnbinom(above, size, mu = centre, lower.tail = FALSE), 1)
    },
    takes_exposure = TRUE, centre = "rate", peaks_at_response = FALSE, truncated = TRUE,
    units = base$units, lower = base$lower, upper = base$upper, ...
  )
}

truncated_poisson_traits <- truncated_traits(poisson_traits)
truncated_negative_binomial_traits <-
  truncated_traits(negative_binomial_traits, log_concave = FALSE, acts_as = "shape")

#' The size of negative binomial counts, which is infinite for Poisson ones
#'
#' @param parameters Named list of a likelihood's parameters.
#' @noRd
count_size <- function(parameters) {
  if (is.null(parameters[["size"]])) Inf else parameters$size
}
