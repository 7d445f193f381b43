#' Score normal predictions
#'
#' Compares observations with normal predictive distributions, by proper scoring rules and by the
#' calibration of central intervals. Use the distribution of a new observation, noise included.
#'
#' A higher log score is better. Lower is better for the continuous ranked probability score (CRPS),
#' the interval score, the mean squared error over the variance of `observed` (SMSE), and the log
#' loss relative to a reference (MSLL, negative if the predictions beat the reference). The
#' probability integral transform (PIT) is uniform if the predictions are calibrated.
#'
#' @param observed Numeric vector of responses.
#' @param mean,sd Numeric vectors with one predictive mean, and one positive standard deviation, per
#'   response.
#' @param interval_levels Distinct numbers between 0 and 1, the levels of the central intervals.
#' @param reference_mean,reference_variance Numbers that give the normal reference for MSLL, usually
#'   the moments of the training responses. Give both or neither.
#' @return A list of class `gaussianprocesses_scores`:
#' * `summary`: a named vector of `n`, the mean `log_score` and `crps`, `smse`, `msll`, `pit_mean`
#'   and `pit_variance`. An entry that the data do not define is `NA`.
#' * `calibration`: a data frame of `level`, `coverage`, mean `width` and mean `interval_score`.
#' * `pointwise`: a data frame of `observed`, `mean`, `sd`, `standardized_error`, `pit`, `log_score`
#'   and `crps`.
#' @seealso [gp_classification_scores()], [gp_count_scores()]
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @references Gneiting, T. and Raftery, A. E. (2007). Strictly proper scoring rules, prediction,
#'   and estimation. *Journal of the American Statistical Association*, 102(477), 359-378.
#' @examples
#' gp_scores(c(0.2, -1.1, 0.9, 2.4), mean = c(0, -0.5, 1, 1.5), sd = rep(0.6, 4))
#' @export
gp_scores <- function(observed, mean, sd, interval_levels = c(0.5, 0.8, 0.9, 0.95),
                      reference_mean = NULL, reference_variance = NULL) {
  observed <- check_per_observation(observed, "observed", NULL)
  n <- length(observed)
  centre <- check_per_observation(mean, "mean", n)
  sd <- check_per_observation(sd, "sd", n, "positive")
  levels <- check_levels(interval_levels)
  reference <- reference_log_score(observed, reference_mean, reference_variance)

  error <- (observed - centre) / sd
  pit <- stats::pnorm(error)
  log_score <- stats::dnorm(error, log = TRUE) - log(sd)
  crps <- sd * (error * (2 * pit - 1) + 2 * stats::dnorm(error) - 1 / sqrt(pi))
  pointwise <- list2DF(list(
    observed = observed, mean = centre, sd = sd, standardized_error = error, pit = pit,
    log_score = log_score, crps = crps
  ))
  continuous_scores(pointwise, reference, levels, function(level) {
    normal_interval(centre, sd, level)
  })
}

#' Summarize the scores of measurements, whatever their predictive distribution
#'
#' @param pointwise Data frame, as in the result of `gp_scores()`.
#' @param reference Numeric vector from `reference_log_score()`.
#' @inheritParams calibration_table
#' @noRd
continuous_scores <- function(pointwise, reference, levels, interval) {
  observed <- pointwise$observed
  spread <- stats::var(observed)
  summary <- c(
    n = length(observed), log_score = mean(pointwise$log_score), crps = mean(pointwise$crps),
    smse = if (isTRUE(spread > 0)) mean((observed - pointwise$mean)^2) / spread else NA,
    msll = mean(reference - pointwise$log_score),
    pit_mean = mean(pointwise$pit), pit_variance = stats::var(pointwise$pit)
  )
  calibration <- calibration_table(observed, levels, interval)
  new_scores("scores", summary = summary, calibration = calibration, pointwise = pointwise)
}

#' @param observed Numeric vector.
#' @param mean,variance The user's `reference_mean` and `reference_variance`.
#' @noRd
reference_log_score <- function(observed, mean, variance) {
  if (is.null(mean) != is.null(variance)) {
    refuse("Give both `reference_mean` and `reference_variance`, or neither.")
  }
  if (is.null(mean)) {
    return(NA_real_)
  }
  sd <- sqrt(check_number(variance, "reference_variance", "positive"))
  stats::dnorm(observed, check_number(mean, "reference_mean"), sd, log = TRUE)
}

#' @export
print.gaussianprocesses_scores <- function(x, ...) {
  chkDots(...)
  labels <- c(log_score = "log score (mean)", crps = "CRPS (mean)", smse = "SMSE", msll = "MSLL")
  print_block(
    sprintf("Predictive scores for %.0f observations", x$summary[["n"]]),
    c(format_scores(x$summary, labels), format_pit(x$summary), format_coverage(x$calibration))
  )
  invisible(x)
}
