# Inputs that differ only by rounding are the same input. Otherwise a search takes their gap for the
# spacing of the data, and a kernel of such a short range can tell repeated readings apart.

#' The largest gap from a value to another that counts as rounding
#'
#' Text files keep 15 digits and arithmetic loses a few more, so 12 are trusted. Times since 1970
#' can use more than 12, so the gap must also be negligible beside the mean spacing.
#'
#' @param at Numeric vector of values.
#' @param values Numeric vector: all those of their column.
#' @noRd
rounding_gap <- function(at, values) {
  pmin.int(1e-12 * abs(at), 1e-3 * (max(values) - min(values)) / length(values))
}

#' Give each cluster of values that spans no more than rounding its smallest value
#'
#' @inheritParams rounding_gap
#' @param gap Function of some of the values that gives their `rounding_gap()`.
#' @noRd
merge_rounding <- function(values, gap = function(at) rounding_gap(at, values)) {
  sorted <- sort.int(unique(values), method = "quick")
  steps <- sorted[-1L] - sorted[-length(sorted)]
  is_small <- steps <= gap(sorted[-1L])
  if (!any(steps[is_small] > 0)) {
    return(values)
  }
  lowest <- sorted[c(TRUE, !is_small)]
  is_tight <- sorted[c(!is_small, TRUE)] - lowest <= gap(lowest)
  cluster <- findInterval(values, lowest)
  merged <- is_tight[cluster]
  replace(values, merged, lowest[cluster[merged]])
}

#' The same for each column of a matrix
#'
#' Sorting a million rows is slow, so a sample first shows whether a column needs it. Of n rows, 30
#' sqrt(n) scattered ones hold 450 pairs if every row has a twin, and likely one if 1% have.
#'
#' @param x Numeric matrix.
#' @noRd
merge_input_rounding <- function(x) {
  n <- dim(x)[1L]
  sample <- x
  if (n > 1e4) {
    k <- seq_len(max(1e4, 30 * sqrt(n)))
    turns <- k^2 * (sqrt(5) - 1) / 2
    sample <- x[1L + as.integer(n * (turns - floor(turns))), , drop = FALSE]
  }
  suspect <- .Call(ffi_may_hold_rounding, sample, NULL)
  for (j in seq_along(suspect)[suspect]) {
    if (!identical(merge_rounding(sample[, j]), sample[, j])) x[, j] <- merge_rounding(x[, j])
  }
  x
}

#' Move new inputs onto the training inputs from which they differ only by rounding
#'
#' @param x,training Numeric matrices with the same columns.
#' @param sorted List of the sorted columns of `training`, which is then not needed.
#' @noRd
snap_to_training <- function(x, training, sorted = sorted_columns(training)) {
  for (j in seq_len(ncol(x))) {
    known <- sorted[[j]]
    gap <- rounding_gap(x[, j], known)
    nearest <- known[pmax(findInterval(x[, j] + gap, known), 1L)]
    moved <- which(abs(nearest - x[, j]) <= gap & nearest != x[, j])
    if (length(moved) > 0L) moved <- moved[!x[moved, j] %in% known]
    x[moved, j] <- nearest[moved]
  }
  x
}

#' @param x Numeric matrix.
#' @noRd
sorted_columns <- function(x) {
  lapply(seq_len(ncol(x)), function(j) sort.int(x[, j], method = "radix"))
}
