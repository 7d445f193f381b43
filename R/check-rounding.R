# Inputs that differ only by rounding are the same input. Otherwise a search takes their gap for the
# spacing of the data, and a kernel of such a short range can tell repeated readings apart.

#' The largest gap between two inputs that counts as rounding
#'
#' Text files keep 15 digits and arithmetic loses a few more, so 12 are trusted. Times since 1970
#' can use more than 12, so the gap must also be negligible beside the mean spacing.
#'
#' @param values Numeric vector.
#' @noRd
rounding_gap <- function(values) {
  ends <- c(min(values), max(values))
  min(1e-12 * max(abs(ends)), 1e-3 * (ends[2L] - ends[1L]) / length(values))
}

#' Give each cluster of values that spans no more than `gap` its smallest value
#'
#' @inheritParams rounding_gap
#' @param gap Non-negative number.
#' @noRd
merge_rounding <- function(values, gap = rounding_gap(values)) {
  sorted <- sort.int(values, method = "radix")
  steps <- sorted[-1L] - sorted[-length(sorted)]
  if (!any(steps[steps <= gap] > 0)) {
    return(values)
  }
  starts <- c(TRUE, steps > gap)
  lowest <- sorted[starts]
  is_tight <- sorted[c(starts[-1L], TRUE)] - lowest <= gap
  cluster <- findInterval(values, lowest)
  merged <- is_tight[cluster]
  replace(values, merged, lowest[cluster[merged]])
}

#' @param x Numeric matrix.
#' @param columns Integer vector: the columns whose values are merged.
#' @noRd
merge_input_rounding <- function(x, columns = seq_len(ncol(x))) {
  for (j in columns) {
    values <- x[, j]
    merged <- merge_rounding(values)
    if (!identical(merged, values)) x[, j] <- merged
  }
  x
}

#' Move new inputs onto the training inputs from which they differ only by rounding
#'
#' @param x,training Numeric matrices with the same columns.
#' @noRd
snap_to_training <- function(x, training) {
  for (j in seq_len(ncol(x))) {
    known <- sort.int(training[, j], method = "radix")
    gap <- rounding_gap(known)
    nearest <- known[pmax(findInterval(x[, j] + gap, known), 1L)]
    moved <- abs(nearest - x[, j]) <= gap & !x[, j] %in% known
    x[moved, j] <- nearest[moved]
  }
  x
}
