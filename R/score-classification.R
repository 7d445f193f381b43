#' Score predicted probabilities
#'
#' Compares binary responses with predicted probabilities. The log loss and the Brier score are
#' proper scoring rules, and lower is better. The area under the ROC curve (AUC) measures ranking
#' alone, counting ties as one half. The expected calibration error (ECE) is the mean gap between
#' probability and frequency over bins of equal width, weighted by their counts.
#'
#' @param observed Vector of 0 and 1, `FALSE` and `TRUE`, or a factor with two levels, of which the
#'   second counts as 1.
#' @param probability Numeric vector with the probability of a 1 for each response. Nothing is
#'   clipped, so a wrong prediction made with certainty has an infinite log loss.
#' @param n_bins Whole number of bins. Each includes its lower end, and the last includes 1.
#' @param log_density `NULL`, or a numeric vector with the log probability of each observed
#'   response. It keeps the log loss accurate where `probability` has rounded to 0 or 1.
#' @return A list of class `gaussianprocesses_classification_scores`:
#' * `summary`: a named vector of `n`, `log_loss`, `brier_score`, `auc` (`NA` with one class),
#'   `ece`, `base_rate` and `mean_probability`.
#' * `reliability`: a data frame with a row for each occupied bin: `bin`, `lower`, `upper`, `n`,
#'   `mean_probability`, `observed_frequency` and that frequency's `standard_error` if calibrated.
#' * `pointwise`: a data frame of `observed`, `probability`, `log_density` and `squared_error`.
#' @section More than two classes:
#' Give `probability` as a matrix with a row per response and a column per class, named by the
#' labels in `observed`. The result has class `gaussianprocesses_categorical_scores`. Its `summary`
#' holds `n`, `log_loss`, `brier_score` (summed over the classes), `accuracy` and `ece`. That and
#' `reliability` concern the most probable class, which `pointwise` gives as `class`.
#' @seealso [gp_scores()], [gp_count_scores()]
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' gp_classification_scores(c(0, 0, 1, 1, 0), c(0.1, 0.3, 0.8, 0.45, 0.6), n_bins = 2)
#' @export
gp_classification_scores <- function(observed, probability, n_bins = 10L, log_density = NULL) {
  check_supplied(c(probability = missing(probability)))
  if (length(dim(probability)) == 2L && ncol(probability) > 1L) {
    return(categorical_scores(observed, probability, n_bins, log_density))
  }
  observed <- code_binary(as_response_vector(observed, NULL, "observed"), "observed")
  n <- length(observed)
  probability <- check_per_observation(probability, "probability", n)
  check_coding(probability, probability >= 0 & probability <= 1, "probability", "numbers in [0, 1]")
  reliability <- reliability_table(observed, probability, check_count(n_bins, "n_bins"))
  if (is.null(log_density)) {
    log_density <- ifelse(observed == 1, log(probability), log1p(-probability))
  } else {
    log_density <- as_response_vector(log_density, n, "log_density")
    log_density <- check_coding(
      log_density, !is.na(log_density) & log_density <= 0, "log_density", "numbers of at most 0"
    )
  }
  squared_error <- (probability - observed)^2
  summary <- c(
    n = n, log_loss = -mean(log_density), brier_score = mean(squared_error),
    auc = area_under_roc(observed, probability), ece = calibration_error(reliability),
    base_rate = mean(observed), mean_probability = mean(probability)
  )
  pointwise <- list2DF(list(
    observed = observed, probability = probability, log_density = log_density,
    squared_error = squared_error
  ))
  new_scores(
    "classification_scores",
    summary = summary, reliability = reliability, pointwise = pointwise
  )
}

#' @param observed,probability Numeric vectors.
#' @noRd
area_under_roc <- function(observed, probability) {
  ones <- sum(observed)
  zeros <- length(observed) - ones
  if (ones == 0 || zeros == 0) {
    return(NA_real_)
  }
  (sum(rank(probability) * observed) - ones * (ones + 1) / 2) / (ones * zeros)
}

#' @param observed,probability Numeric vectors.
#' @param n_bins Whole number.
#' @noRd
reliability_table <- function(observed, probability, n_bins) {
  # The product can round across an edge (0.29 * 100 < 29), so compare with the edges as reported.
  below <- round(probability * n_bins)
  bin <- as.integer(pmin(below + (probability >= below / n_bins), n_bins))
  sums <- unname(rowsum(cbind(1, probability, observed), bin))
  bins <- sort(unique(bin))
  count <- sums[, 1L]
  expected <- sums[, 2L] / count
  list2DF(list(
    bin = bins, lower = (bins - 1L) / n_bins, upper = bins / n_bins, n = as.integer(count),
    mean_probability = expected, observed_frequency = sums[, 3L] / count,
    standard_error = sqrt(expected * (1 - expected) / count)
  ))
}

#' @param reliability Data frame from `reliability_table()`.
#' @noRd
calibration_error <- function(reliability) {
  gap <- abs(reliability$mean_probability - reliability$observed_frequency)
  sum(reliability$n * gap) / sum(reliability$n)
}

#' @export
print.gaussianprocesses_classification_scores <- function(x, ...) {
  chkDots(...)
  labels <- c(log_loss = "log loss", brier_score = "Brier score", auc = "ROC AUC")
  print_block(
    sprintf(
      "Classification scores for %.0f responses (base rate %s)",
      x$summary[["n"]], format_number(x$summary[["base_rate"]], 4L)
    ),
    c(
      format_scores(x$summary, labels),
      sprintf(
        "%s (%d occupied bins)", format_scores(x$summary, c(ece = "expected calibration error")),
        nrow(x$reliability)
      )
    )
  )
  invisible(x)
}
