# Products with the orthogonalized basis U of a design. A factor with many levels has few entries in
# each row of H, but fills U. Its design also holds U as `sparse` rows C and an upper triangular
# `root` T, with U = C T^-1, so that a product costs what C's entries do.

# Below this many operations in a basis's cross-product, no shortcut saves any time.
least_shortcut_work <- 1e6

# A shortcut may lose a quarter of the digits to cancellation, and so half in a cross-product.
most_cancellation <- 1e4

#' The entries of a basis, if they take at most a quarter of each row; otherwise `NULL`
#'
#' Only its full columns are centred. The others lie too near zero for that to save a digit.
#'
#' @param basis Numeric matrix: H.
#' @param shift Numeric matrix from `basis_centres()`.
#' @return A list: the matrices `column` (from 0) and `value`, with a row for each of H's; and the
#'   `shift` that is still to be made.
#' @noRd
sparse_rows <- function(basis, shift) {
  p <- ncol(basis)
  if (length(basis) * p < least_shortcut_work) {
    return(NULL)
  }
  moves <- shift - diag(p)
  constant <- which.max(rowSums(moves != 0))
  rows <- .Call(ffi_sparse_rows, basis, constant, moves[constant, ], p %/% 4L)
  if (!is.null(rows)) {
    shift[constant, -constant] <- rows$moves[-constant]
    list(column = rows$column, value = rows$value, shift = shift)
  }
}

#' The cross-product of the centred basis that some rows stand for
#'
#' @param rows List from `sparse_rows()`.
#' @noRd
centred_square <- function(rows) {
  crossprod(rows$shift, .Call(ffi_sparse_rows_square, rows, ncol(rows$shift)) %*% rows$shift)
}

#' The `sparse` of a design, or `NULL` if its columns are too nearly collinear for one
#'
#' @param rows List from `sparse_rows()`, or `NULL`.
#' @param transform List from `basis_transform()`.
#' @noRd
sparse_design <- function(rows, transform) {
  if (is.null(rows)) {
    return(NULL)
  }
  root <- transform$root %*% (2 * diag(ncol(rows$shift)) - rows$shift)
  if (isTRUE(is_well_conditioned(root))) list(column = rows$column, value = rows$value, root = root)
}

#' Whether solving with an upper triangular matrix loses few digits, in any units of its columns
#'
#' @param root Numeric matrix.
#' @noRd
is_well_conditioned <- function(root) {
  sizes <- sqrt(colSums(root^2))
  all(sizes > 1e-100 & sizes < 1e100) &&
    rcond(root / rep(sizes, each = ncol(root)), triangular = TRUE) > 1 / most_cancellation
}

#' U x
#'
#' @param design List from `mean_design()`, with coefficients that are not fixed.
#' @param x Vector or matrix of doubles. The result is of the same kind.
#' @noRd
design_product <- function(design, x) {
  .Call(ffi_basis_product, design[["columns"]], design[["sparse"]], x, FALSE)
}

#' U'x
#'
#' @inheritParams design_product
#' @noRd
design_crossprod <- function(design, x) {
  .Call(ffi_basis_product, design[["columns"]], design[["sparse"]], x, TRUE)
}

#' U'U
#'
#' @inheritParams design_product
#' @noRd
design_square <- function(design) {
  sparse <- design[["sparse"]]
  if (is.null(sparse)) {
    return(crossprod(design$columns))
  }
  whiten <- function(square) backsolve(sparse$root, square, transpose = TRUE)
  whiten(t(whiten(.Call(ffi_sparse_rows_square, sparse, ncol(sparse$root)))))
}

#' What least squares on U leave of a vector
#'
#' @inheritParams design_product
#' @param y Vector of doubles.
#' @noRd
least_squares_residuals <- function(design, y) {
  work <- length(design$columns) * ncol(design$columns)
  root <- if (work >= least_shortcut_work) quick_root(design_square(design))
  if (is.null(root)) {
    return(stats::.lm.fit(design$columns, y)$residuals)
  }
  # The second pass removes what the normal equations lose to rounding.
  for (pass in 1:2) {
    projected <- backsolve(root, design_crossprod(design, y), transpose = TRUE)
    y <- y - design_product(design, backsolve(root, projected))
  }
  y
}

#' A design at some of its rows
#'
#' @param design List from `mean_design()`.
#' @param rows Integer vector.
#' @noRd
design_rows <- function(design, rows) {
  design$offset <- design$offset[rows]
  design$basis <- design$basis[rows, , drop = FALSE]
  design$columns <- design$columns[rows, , drop = FALSE]
  for (part in if (!is.null(design[["sparse"]])) c("column", "value")) {
    design$sparse[[part]] <- design$sparse[[part]][rows, , drop = FALSE]
  }
  design
}
