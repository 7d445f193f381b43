#' Score predicted counts
#'
#' Compares counts with their predictive distributions, each a likelihood averaged over a normal
#' latent value. A higher log score is better, as is a lower Dawid-Sebastiani score.
#'
#' The `dispersion`, the mean squared Pearson residual, checks for overdispersion. It is near 1 if
#' the predictive variances are right. Well above 1 on held-out data, the counts vary more than the
#' model allows: try [negative_binomial_likelihood()] or a zero-inflated likelihood.
#'
#' The probability integral transform (PIT) is randomized within each count's mass, which makes it
#' uniform for calibrated predictions. Intervals run between whole numbers and include both ends, so
#' they tend to cover more than their level.
#'
#' @inheritParams likelihood_predictive
#' @inheritParams gp_scores
#' @param observed Vector of counts.
#' @param latent_mean,latent_variance Numeric vectors with the moments of each count's latent value.
#' @param seed `NULL` to draw from R's random stream, or a whole number to leave it untouched.
#' @param likelihood A likelihood for counts: Poisson, negative binomial, zero-inflated or binomial.
#' @return A list of class `gaussianprocesses_count_scores`:
#' * `summary`: a named vector of `n`, the mean `log_score` and `dawid_sebastiani`, `dispersion`,
#'   `pit_mean`, `pit_variance` and `pit_ks_p_value`, from a Kolmogorov-Smirnov test of uniformity.
#' * `calibration`: a data frame of `level`, `coverage` and mean `width`.
#' * `pointwise`: a data frame of `observed`, `predictive_mean`, `predictive_variance`, `log_score`,
#'   `dawid_sebastiani`, `pearson_residual` and `pit`.
#' @seealso [gp_scores()], [gp_classification_scores()]
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' counts <- c(0, 14, 2, 9, 1, 0, 21, 3)
#' gp_count_scores(counts, rep(1.8, 8), rep(0.02, 8), seed = 1) # overdispersed
#' gp_count_scores(counts, rep(1.8, 8), rep(0.02, 8),
#'   seed = 1, likelihood = negative_binomial_likelihood(size = 0.7)
#' )
#' @export
gp_count_scores <- function(observed, latent_mean, latent_variance, exposure = NULL,
                            interval_levels = c(0.5, 0.8, 0.9, 0.95), seed = NULL,
                            quadrature_order = NULL, likelihood = poisson_likelihood(),
                            trials = NULL) {
  if (likelihood_traits(check_likelihood(likelihood))$kind != "count") {
    refuse(
      "`likelihood` must be one for counts, but it is ", format(likelihood), ". ",
      "Use `gp_scores()` or `gp_classification_scores()` for other responses."
    )
  }
  n <- length(check_numbers(latent_mean, "latent_mean"))
  data <- response_data(likelihood, observed, n, exposure, trials, name = "observed")
  if (any(data$trials == 0)) refuse("`trials` must be positive: drop the points that have none.")
  points <- predictive_points(
    likelihood, latent_mean, latent_variance, exposure, data$trials, quadrature_order,
    names = c("latent_mean", "latent_variance")
  )
  levels <- check_levels(interval_levels)
  pointwise <- pointwise_count_scores(likelihood, points, data$y, with_seed(seed, stats::runif(n)))
  pit <- pointwise$pit
  errors <- pointwise$dawid_sebastiani
  summary <- c(
    n = n, log_score = mean(pointwise$log_score),
    # One impossible count outweighs any that were predicted with certainty.
    dawid_sebastiani = if (any(errors == Inf)) Inf else mean(errors),
    dispersion = mean(pointwise$pearson_residual^2),
    pit_mean = mean(pit), pit_variance = stats::var(pit),
    # Counts far in a tail give tied values of 0 or 1, about which ks.test() warns.
    pit_ks_p_value = if (n > 1L) suppressWarnings(stats::ks.test(pit, stats::punif))$p.value else NA
  )
  calibration <- calibration_table(data$y, levels, function(level) {
    predictive_interval(likelihood, points, level)
  })
  calibration$interval_score <- NULL
  new_scores(
    "count_scores",
    summary = summary, calibration = calibration, pointwise = pointwise
  )
}

#' @param likelihood A checked likelihood specification.
#' @param points List from `predictive_points()`.
#' @param y,uniform Numeric vectors: the counts, and a uniform variate for each.
#' @noRd
pointwise_count_scores <- function(likelihood, points, y, uniform) {
  moments <- predictive_moments(likelihood, points)
  log_score <- .Call(ffi_predictive_log_density, likelihood, points, y)
  below <- .Call(ffi_predictive_cdf, likelihood, points, y - 1)
  residual <- (y - moments$mean) / sqrt(moments$variance)
  dawid_sebastiani <- residual^2 + log(moments$variance)
  # Limits, for moments that have left the range of doubles.
  residual[y == moments$mean | is.infinite(moments$variance)] <- 0
  undefined <- is.nan(dawid_sebastiani)
  dawid_sebastiani[undefined] <- ifelse(y == moments$mean, -Inf, Inf)[undefined]
  list2DF(list(
    observed = y, predictive_mean = moments$mean, predictive_variance = moments$variance,
    log_score = log_score, dawid_sebastiani = dawid_sebastiani, pearson_residual = residual,
    pit = pmin(below + uniform * exp(log_score), 1)
  ))
}

#' @export
print.gaussianprocesses_count_scores <- function(x, ...) {
  chkDots(...)
  labels <- c(log_score = "log score (mean)", dawid_sebastiani = "Dawid-Sebastiani score (mean)")
  print_block(
    sprintf("Count scores for %.0f observations", x$summary[["n"]]),
    c(
      format_scores(x$summary, labels),
      paste(
        format_scores(x$summary, c(dispersion = "dispersion")),
        "(about 1 if the predictive variance is right)"
      ),
      paste("randomized", format_pit(x$summary)), format_coverage(x$calibration)
    )
  )
  invisible(x)
}
