# Between latent values and mean responses, per trial or unit of exposure.

#' The mean response over the inverse link, where that is constant; otherwise 1
#'
#' @param likelihood A likelihood specification.
#' @noRd
mean_factor <- function(likelihood) {
  traits <- likelihood_traits(likelihood)
  if (likelihood$link != "log" || traits$truncated || is.null(traits$centre)) {
    return(1)
  }
  if (!factor_varies(likelihood)) likelihood <- without_coefficients(likelihood)
  zeros <- numeric(max(NROW(likelihood[["parameter_design"]]), 1L))
  likelihood_predictive(likelihood, zeros, zeros)$mean
}

#' The mean response at each latent value
#'
#' @inheritParams mean_factor
#' @param f Numeric vector.
#' @noRd
mean_at <- function(likelihood, f) {
  if (!likelihood_traits(likelihood)$truncated) {
    return(mean_factor(likelihood) * inverse_link(likelihood, f))
  }
  f <- clamp(f, -.Machine$double.xmax, .Machine$double.xmax)
  likelihood_predictive(likelihood, f, 0 * f)$mean
}

#' The slope of `mean_at()`
#'
#' @inheritParams mean_at
#' @noRd
mean_slope_at <- function(likelihood, f) {
  if (!likelihood_traits(likelihood)$truncated) {
    return(mean_factor(likelihood) * stats::make.link(likelihood$link)$mu.eta(f))
  }
  # It is the variance times the slope of the natural parameter.
  size <- count_size(row_parameters(likelihood))
  likelihood_predictive(likelihood, f, 0 * f)$variance / (1 + exp(f) / size)
}

#' The inverse of `mean_at()`, which is infinite for a mean out of range
#'
#' @inheritParams mean_factor
#' @param mean Numeric vector.
#' @noRd
latent_at <- function(likelihood, mean) {
  if (!likelihood_traits(likelihood)$truncated) {
    ends <- inverse_link(likelihood, c(-Inf, Inf))
    return(apply_link(likelihood, clamp(mean / mean_factor(likelihood), ends[1L], ends[2L])))
  }
  start <- log(pmax(mean, 1))
  ifelse(mean > 1, sign_change(function(f) mean - mean_at(likelihood, f), start, 1), -Inf)
}

#' Find where each of some falling functions passes zero, or vanishes
#'
#' @param falling Function from a vector of latent values to a vector of values.
#' @param start Numeric vector of latent values.
#' @param step Positive number, the length of the first step.
#' @noRd
sign_change <- function(falling, start, step) {
  way <- sign(falling(start))
  near <- far <- start
  short <- way != 0
  while (any(short)) {
    far[short] <- far[short] + way[short] * step
    short <- short & falling(far) * way > 0 & is.finite(4 * step)
    step <- 2 * step
  }
  # These leave 9 digits.
  for (halving in 1:30) {
    middle <- (near + far) / 2
    short <- falling(middle) * way > 0
    near[short] <- middle[short]
    far[!short] <- middle[!short]
  }
  far
}

#' Whether `mean_factor()` depends on a parameter that differs from row to row
#'
#' @inheritParams mean_factor
#' @noRd
factor_varies <- function(likelihood) {
  varies_by_row(likelihood, c("zero_odds", "variance", "scale"))
}

#' `mean_factor()` if it is the same in all rows, and otherwise 1
#'
#' @inheritParams mean_factor
#' @noRd
common_factor <- function(likelihood) {
  if (factor_varies(likelihood)) 1 else mean_factor(likelihood)
}
