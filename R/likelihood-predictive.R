#' Predictive distribution of a response
#'
#' Averages a likelihood over a normal latent value, giving the mean and variance of a new response
#' and, for observed responses, their log predictive densities.
#'
#' Closed forms are used where they exist. By default the other integrals are refined until their
#' logarithms are right to about `1e-10`, whatever the latent variance and the size of a count.
#'
#' With `quadrature_order`, they use that many Gauss-Hermite nodes, centred on the integrand's mode
#' and scaled by its curvature. Such a rule is accurate for small latent variances only: 40 nodes
#' give logit probabilities to `1e-10` up to a variance of 3.
#'
#' @inheritParams evaluate_likelihood
#' @param mean,variance Numeric vectors of equal length, the moments of the latent values. Variances
#'   may be zero.
#' @param observed `NULL`, or one response per point.
#' @param quadrature_order `NULL` for an accurate result, or a whole number of nodes from 1 to 256.
#' @return A list of numeric vectors: `mean`, `variance`, `probability` (of a success, for Bernoulli
#'   and binomial likelihoods) and `log_density` (if `observed` is given).
#' @references
#' Golub, G. H. and Welsch, J. H. (1969). Calculation of Gauss quadrature rules. *Mathematics of
#' Computation*, 23, 221-230.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' # Uncertainty about the latent value pulls a probability towards one half.
#' likelihood_predictive(bernoulli_likelihood(), mean = c(2, 2), variance = c(0, 25))$probability
#' likelihood_predictive(poisson_likelihood(), 1, 0.3, observed = 4, exposure = 2)
#' @export
likelihood_predictive <- function(likelihood, mean, variance, observed = NULL, exposure = NULL,
                                  quadrature_order = NULL, trials = NULL) {
  check_one_function(likelihood)
  if (!is.null(observed)) {
    n <- length(check_numbers(mean, "mean"))
    data <- response_data(likelihood, observed, n, exposure, trials, name = "observed")
    trials <- data$trials
  }
  points <- predictive_points(likelihood, mean, variance, exposure, trials, quadrature_order)
  result <- predictive_moments(likelihood, points)
  if (!is.null(observed)) result$log_density <- predictive_log_density(likelihood, points, data)
  result
}

#' The log predictive density of each response, or the log probability of a censored one
#'
#' @inheritParams predictive_moments
#' @param data List from `response_data()`.
#' @noRd
predictive_log_density <- function(likelihood, points, data) {
  if (!is_censored(data)) {
    return(.Call(ffi_predictive_log_density, likelihood, points, data$y))
  }
  .Call(ffi_tilted_log_density, likelihood, data[c("y", "censoring")], points$mean, points$variance)
}

#' What the predictive distributions say of some responses
#'
#' @inheritParams predictive_log_density
#' @return A list: their `mean`, `variance` and `log_density`; the `lower` and `upper` of
#'   `predictive_places()`; and a function of the level that gives each one's `interval`.
#' @noRd
predicted_distribution <- function(likelihood, points, data) {
  log_density <- predictive_log_density(likelihood, points, data)
  c(
    predictive_moments(likelihood, points)[c("mean", "variance")],
    predictive_places(likelihood, points, data, log_density),
    log_density = list(log_density),
    interval = function(level) predictive_interval(likelihood, points, level)
  )
}

#' The predictive probabilities below each response and up to it
#'
#' @inheritParams predictive_log_density
#' @param log_density Numeric vector from `predictive_log_density()`.
#' @return A list of `lower` and `upper`. They differ where the response has a probability.
#' @noRd
predictive_places <- function(likelihood, points, data, log_density) {
  traits <- likelihood_traits(likelihood)
  at_most <- .Call(ffi_predictive_cdf, likelihood, points, data$y)
  mass <- exp(log_density)
  if (is_censored(data)) {
    upper <- pmin(at_most + ifelse(data$censoring > 0, mass, 0), 1)
    return(list(lower = at_most * (data$censoring >= 0), upper = upper))
  }
  below <- if (traits$kind == "continuous") at_most else pmax(at_most - mass, 0)
  if (traits$kind != "continuous" || traits$mass_at_zero) below[data$y == 0] <- 0
  list(lower = below, upper = at_most)
}

#' Whether some responses have a probability, rather than a density
#'
#' @inheritParams predictive_log_density
#' @noRd
has_masses <- function(likelihood, data) {
  traits <- likelihood_traits(likelihood)
  traits$kind != "continuous" || traits$mass_at_zero || is_censored(data)
}

#' Check the latent moments at new points, and the data that come with them
#'
#' @param likelihood A checked likelihood specification.
#' @param mean,variance Numeric vectors of equal length.
#' @param exposure,trials `NULL`, one number or one per point.
#' @param quadrature_order `NULL` or a whole number.
#' @param names Two strings, the names of the caller's arguments for `mean` and `variance`.
#' @return The list that `read_predictive()` reads in C.
#' @noRd
predictive_points <- function(likelihood, mean, variance, exposure = NULL, trials = NULL,
                              quadrature_order = NULL, names = c("mean", "variance")) {
  mean <- check_numbers(mean, names[1L])
  variance <- check_numbers(variance, names[2L], "non-negative")
  as_response_vector(variance, length(mean), names[2L])
  if (!is.null(quadrature_order)) {
    quadrature_order <- check_count(quadrature_order, "quadrature_order", most = 256L)
  }
  c(
    list(mean = mean, variance = variance, quadrature_order = quadrature_order),
    response_extents(likelihood, length(mean), exposure, trials)
  )
}

#' @param likelihood A checked likelihood specification.
#' @param points List from `predictive_points()`.
#' @noRd
predictive_moments <- function(likelihood, points) {
  moments <- .Call(ffi_predictive_moments, likelihood, points)
  if (!identical(likelihood_traits(likelihood)$centre, "probability")) moments$probability <- NULL
  moments
}

#' Central predictive interval of each response
#'
#' @inheritParams predictive_moments
#' @param level Number in (0, 1).
#' @noRd
predictive_interval <- function(likelihood, points, level) {
  # (1 + level) / 2 rounds to 1 for the largest level below 1.
  tail <- max((1 - level) / 2, .Machine$double.eps)
  ends <- .Call(ffi_predictive_quantiles, likelihood, points, c(tail, 1 - tail))
  matrix(ends, ncol = 2L, dimnames = list(NULL, c("lower", "upper")))
}

#' Predictive probability that each response is at most `y`
#'
#' @inheritParams predictive_points
#' @param y Finite numbers, one or one per point; they need not be possible responses.
#' @noRd
predictive_cdf <- function(likelihood, y, mean, variance, exposure = NULL, trials = NULL) {
  points <- predictive_points(likelihood, mean, variance, exposure, trials)
  .Call(ffi_predictive_cdf, likelihood, points, check_per_point(y, "y", length(mean)))
}

#' The inverse link of latent values, times any exposure
#'
#' @param likelihood A checked likelihood specification.
#' @param latent Numeric matrix with one row per point.
#' @param exposure Numeric vector with one value per point, or `NULL`.
#' @noRd
response_centre <- function(likelihood, latent, exposure) {
  if (is.null(likelihood_traits(likelihood)$centre)) {
    return(latent)
  }
  centre <- inverse_link(likelihood, latent)
  if (is.null(exposure)) centre else exposure * centre
}

#' The fields of a latent model's prediction that concern the response
#'
#' @inheritParams predictive_points
#' @param latent_interval Numeric matrix with columns `lower` and `upper`.
#' @param interval_level Number in (0, 1).
#' @noRd
response_fields <- function(likelihood, mean, variance, latent_interval, interval_level,
                            exposure = NULL, trials = NULL, quadrature_order = NULL) {
  traits <- likelihood_traits(likelihood)
  points <- predictive_points(likelihood, mean, variance, exposure, trials, quadrature_order)
  moments <- predictive_moments(likelihood, points)
  fields <- list(response_mean = moments$mean, response_variance = moments$variance)
  fields$probability <- moments$probability
  if (!is.null(traits$centre)) {
    name <- paste0(traits$centre, "_interval")
    fields[[name]] <- response_centre(likelihood, latent_interval, points$exposure)
  }
  if (traits$kind != "binary") {
    fields$prediction_interval <- predictive_interval(likelihood, points, interval_level)
  }
  fields$exposure <- points$exposure
  fields$trials <- points$trials
  fields
}

#' The fields of a latent model's samples that concern the response
#'
#' @inheritParams predictive_points
#' @param latent Numeric matrix, points by draws.
#' @param observations Flag: whether to draw responses, from R's generator.
#' @return A list of matrices like `latent`: `observation` if asked for, and the family's `centre`.
#' @noRd
response_draws <- function(likelihood, latent, exposure = NULL, trials = NULL,
                           observations = FALSE) {
  traits <- likelihood_traits(likelihood)
  extents <- response_extents(likelihood, nrow(latent), exposure, trials)
  centre <- response_centre(likelihood, latent, extents$exposure)
  fields <- list()
  if (observations) {
    if (!all(is.finite(centre))) {
      stop_gp("numerical", paste(
        "A latent draw is so large that the mean of its response overflows.",
        "Draw latent values only, or use a kernel with a smaller variance."
      ))
    }
    draws <- traits$draw(centre, likelihood$parameters, extents$trials)
    fields$observation <- array(as.double(draws), dim(latent), dimnames(latent))
  }
  if (!is.null(traits$centre)) fields[[traits$centre]] <- centre
  fields
}
