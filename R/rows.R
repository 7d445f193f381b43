# Grouping and thinning the rows of the inputs.

#' Find the rows that are equal in some columns
#'
#' @param x Numeric matrix.
#' @param columns Logical vector.
#' @return A list: `first`, one row of each value, sorted by value so that nothing depends on the
#'   order of the data; and `index`, each row's position in `first`.
#' @noRd
distinct_rows <- function(x, columns) {
  keys <- lapply(which(columns), function(column) x[, column])
  n <- nrow(x)
  sorted <- if (anyDuplicated(keys[[1L]])) {
    do.call(order, c(unname(keys), method = "radix"))
  } else {
    order(keys[[1L]], method = "radix")
  }
  # Only pairs that are still tied need their next column compared.
  tied <- seq_len(n - 1L)
  for (key in keys) tied <- tied[key[sorted[tied]] == key[sorted[tied + 1L]]]
  is_new <- replace(rep(TRUE, n), tied + 1L, FALSE)
  list(first = sorted[is_new], index = replace(integer(n), sorted, cumsum(is_new)))
}

#' At most `most` positions out of `n`, evenly spread but in step with no grid
#'
#' @param n,most Whole numbers.
#' @noRd
spread_positions <- function(n, most) {
  if (n <= most) {
    return(seq_len(n))
  }
  k <- seq_len(most) - 1
  turns <- k * (sqrt(5) - 1) / 2
  positions <- as.integer((k + (turns - floor(turns))) * n / most) + 1L
  positions[positions > c(0L, positions[-most])]
}

#' Choose rows that show variation at every scale
#'
#' Rows spread over the whole region hide a short length scale, and a compact cluster hides a long
#' one. So half are spread, and half lie in clusters, some tight and some loose.
#'
#' @param x Numeric matrix.
#' @param size Whole number of rows to choose, at least 24; a few fewer may be given.
#' @return Increasing row numbers.
#' @noRd
representative_rows <- function(x, size) {
  n <- nrow(x)
  if (n <= size) {
    return(seq_len(n))
  }
  points <- t(x) - colMeans(x)
  points <- points / pmax(rowMeans(abs(points)), .Machine$double.xmin)
  strides <- rep(c(1, sqrt(n / size)), 3L)
  members <- seq_len(size %/% (2L * length(strides))) - 1L
  clusters <- Map(function(centre, stride) {
    # Rounding settles ties on a grid in the same way whatever the units.
    order(signif(colSums((points - points[, centre])^2), 6L))[1L + floor(stride * members)]
  }, spread_positions(n, length(strides)), strides)
  clustered <- unique(unlist(clusters))
  sort(union(clustered, spread_positions(n, size - length(clustered))))
}
