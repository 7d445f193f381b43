#' The scores of `gp_classification_scores()` for a matrix of probabilities
#'
#' @inheritParams gp_classification_scores
#' @noRd
categorical_scores <- function(observed, probability, n_bins, log_density) {
  levels <- colnames(probability)
  if (is.null(levels) || anyDuplicated(levels)) {
    refuse("A matrix `probability` must have the distinct labels of the classes as column names.")
  }
  if (!is.null(log_density)) refuse("`log_density` must be NULL when `probability` is a matrix.")
  y <- code_classes(as_response_vector(observed, nrow(probability), "observed"), "observed", levels)
  probability <- check_numbers(as.matrix(probability), "probability", "non-negative")
  probability <- by_class(probability, levels)
  totals <- rowSums(probability)
  check_coding(totals, abs(totals - 1) < 1e-6, "rowSums(probability)", "ones")

  rows <- seq_along(y)
  chosen <- max.col(probability, "first")
  confidence <- pmin(probability[cbind(rows, chosen)], 1)
  reliability <- reliability_table(1 * (chosen == y), confidence, check_count(n_bins, "n_bins"))
  pointwise <- list2DF(list(
    observed = factor(levels[y], levels), class = factor(levels[chosen], levels),
    log_density = log(probability[cbind(rows, y)]),
    squared_error = rowSums((probability - class_indicators(y, levels))^2)
  ))
  summary <- c(
    n = length(y), log_loss = -mean(pointwise$log_density),
    brier_score = mean(pointwise$squared_error), accuracy = mean(chosen == y),
    ece = calibration_error(reliability)
  )
  new_scores(
    "categorical_scores",
    summary = summary, reliability = reliability, pointwise = pointwise
  )
}

#' @export
print.gaussianprocesses_categorical_scores <- function(x, ...) {
  chkDots(...)
  labels <- c(
    log_loss = "log loss", brier_score = "Brier score", accuracy = "accuracy",
    ece = "expected calibration error of the most probable class"
  )
  print_block(
    sprintf(
      "Classification scores for %.0f responses in %d classes",
      x$summary[["n"]], nlevels(x$pointwise$observed)
    ),
    format_scores(x$summary, labels)
  )
  invisible(x)
}
