#' Check interval levels, and return them in ascending order
#'
#' @param interval_levels The argument, any R object.
#' @noRd
check_levels <- function(interval_levels) {
  levels <- check_numbers(interval_levels, "interval_levels")
  if (any(levels <= 0 | levels >= 1) || anyDuplicated(levels)) {
    refuse(
      "`interval_levels` must be distinct numbers strictly between 0 and 1, but it is ",
      format_vector(levels), "."
    )
  }
  sort(levels)
}

#' Check finite numbers, one for each observation
#'
#' @inheritParams check_per_point
#' @noRd
check_per_observation <- function(x, name, n, sign = "any") {
  check_numbers(as_response_vector(x, n, name), name, sign)
}

#' Summarize central intervals at each level
#'
#' @param observed Numeric vector.
#' @param levels Numeric vector from `check_levels()`.
#' @param interval Function of one level that gives a matrix of lower and upper ends.
#' @return A data frame with one row per level.
#' @noRd
calibration_table <- function(observed, levels, interval) {
  rows <- vapply(levels, function(level) {
    ends <- interval(level)
    miss <- pmax(ends[, 1L] - observed, observed - ends[, 2L], 0)
    width <- if (any(is.infinite(ends))) Inf else mean(ends[, 2L] - ends[, 1L])
    c(mean(miss == 0), width, width + 2 / (1 - level) * mean(miss))
  }, numeric(3L))
  list2DF(
    list(level = levels, coverage = rows[1L, ], width = rows[2L, ], interval_score = rows[3L, ])
  )
}

#' @param calibration Data frame from `calibration_table()`.
#' @noRd
format_coverage <- function(calibration) {
  percent <- function(x) paste0(format(round(100 * x, 1L), trim = TRUE), "%")
  paste0(
    "coverage: ",
    paste(percent(calibration$level), percent(calibration$coverage), collapse = ", ")
  )
}

#' @param summary Named numeric vector with `pit_mean` and `pit_variance`.
#' @noRd
format_pit <- function(summary) {
  moments <- paste(format_number(summary[c("pit_mean", "pit_variance")], 4L), collapse = ", ")
  paste0("PIT mean and variance: ", moments, " (0.5 and 0.0833 if calibrated)")
}

#' Format entries of a summary as `label: value`
#'
#' @param summary Named numeric vector.
#' @param labels Character vector, named by the entries to show.
#' @noRd
format_scores <- function(summary, labels) {
  paste0(labels, ": ", format_number(summary[names(labels)], 4L))
}

#' Gather scores, unless they are undefined
#'
#' @param class String, the class without its `gaussianprocesses_` prefix.
#' @param ... Named fields: the `summary` and tables of numbers.
#' @noRd
new_scores <- function(class, ...) {
  scores <- list(...)
  if (any(rapply(scores, function(values) any(is.nan(values))))) {
    stop_gp("numerical", paste(
      "The scores are undefined, because the responses or their predictions overflow.",
      "Rescale the data, or look for a prediction that is far too large."
    ))
  }
  structure(scores, class = paste0("gaussianprocesses_", class))
}
