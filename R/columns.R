# Passes over the columns of matrices that may fill much of the memory. R's own would copy each.

#' `x[, columns, drop = FALSE]`, without names
#'
#' @param x Matrix of doubles; a vector counts as one column.
#' @param columns Whole numbers.
#' @noRd
pick_columns <- function(x, columns) {
  .Call(ffi_pick_columns, x, as.double(columns))
}

#' `cbind()`, without names or recycling
#'
#' @param parts List of numeric vectors and matrices.
#' @noRd
bind_columns <- function(parts) {
  parts <- lapply(parts, function(part) if (is.double(part)) part else part + 0)
  .Call(ffi_bind_columns, parts, NROW(parts[[1L]]))
}

#' A list of each column's `least`, `most`, `mean`, and `sd` with divisor n
#'
#' @inheritParams pick_columns
#' @noRd
column_summaries <- function(x, columns = seq_len(NCOL(x))) {
  .Call(ffi_column_summaries, x, as.double(columns))
}
