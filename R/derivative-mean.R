# The derivatives of a mean's basis in its inputs.

#' A mean's basis, differentiated in each row's direction
#'
#' @param mean Completed mean specification.
#' @param x Numeric matrix.
#' @param derivative Integer vector with a direction for each row: see `derivative_kernel()`.
#' @noRd
directed_basis <- function(mean, x, derivative) {
  basis <- mean_basis(mean, x)
  for (column in setdiff(derivative, 0L)) {
    rows <- derivative == column
    basis[rows, ] <- basis_slopes(mean, x[rows, , drop = FALSE], column, ncol(basis))
  }
  basis
}

#' The derivative of a basis in one input column
#'
#' @inheritParams directed_basis
#' @param column,p Whole numbers: that column, and the number of coefficients.
#' @noRd
basis_slopes <- function(mean, x, column, p) {
  slopes <- matrix(0, nrow(x), p)
  if (mean$type == "linear") {
    slopes[, 1L + column] <- 1
  } else if (mean$type == "polynomial") {
    scale <- polynomial_setting(mean, "scale", x)
    standardized <- (x - polynomial_setting(mean, "center", x)) / scale
    for (power in seq_len(mean$degree)) {
      own <- 1L + (column - 1L) * mean$degree + power
      slopes[, own] <- (power * standardized^(power - 1L) / scale)[, column]
    }
  } else if (!mean$type %in% c("zero", "constant")) {
    refuse(
      "The derivatives of this `mean` in its inputs are not known. Use `linear_mean()` or ",
      "`polynomial_mean()`."
    )
  }
  slopes
}
