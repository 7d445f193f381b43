#' Evaluate a kernel and its derivatives
#'
#' @param kernel A kernel, such as [rbf_kernel()].
#' @param x Inputs: a vector (one value per point), or a matrix or data frame with one row per
#'   point, of numbers, Dates or times.
#' @param y Inputs with the same columns as `x`, or `NULL` for `x` itself. Columns are matched by
#'   name if both have names.
#' @return `evaluate_kernel()` gives the matrix of covariances, with a row for each point of `x` and
#'   a column for each point of `y`. `kernel_diagonal()` gives the vector of variances at `x`,
#'   without forming that matrix. `kernel_gradient()` gives a list of such matrices, named as the
#'   flat [kernel_parameters()]: the derivatives in the logarithm of each positive parameter, and in
#'   `location` and `frequency` themselves.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @family kernels
#' @examples
#' kernel <- matern32_kernel(variance = 2) + linear_kernel()
#' evaluate_kernel(kernel, 1:3)
#' kernel_diagonal(kernel, 1:3)
#' kernel_gradient(kernel, 1:3, 0)
#' @export
evaluate_kernel <- function(kernel, x, y = NULL) {
  x <- as_inputs(x)
  is_square <- is.null(y)
  y <- if (is_square) x else as_new_inputs(y, x, "y")
  check_kernel(kernel, ncol(x))
  check_cross_memory(x, y, 1L)
  finite_variances(kernel, if (is_square) x else rbind(x, y))
  covariance <- .Call(ffi_kernel_evaluate, kernel, x, y)
  labels <- list(dimnames(x)[[1L]], dimnames(y)[[1L]])
  if (!is.null(labels[[1L]]) || !is.null(labels[[2L]])) dimnames(covariance) <- labels
  covariance
}

#' @rdname evaluate_kernel
#' @export
kernel_diagonal <- function(kernel, x) {
  x <- as_inputs(x)
  check_kernel(kernel, ncol(x))
  finite_variances(kernel, x)
}

#' @rdname evaluate_kernel
#' @export
kernel_gradient <- function(kernel, x, y = NULL) {
  x <- as_inputs(x)
  y <- if (is.null(y)) x else as_new_inputs(y, x, "y")
  paths <- kernel_parameter_table(kernel, ncol(x))$path
  check_cross_memory(x, y, length(paths))
  finite_variances(kernel, rbind(x, y))
  stats::setNames(.Call(ffi_kernel_gradient, kernel, x, y), paths)
}

#' A kernel's diagonal, refused if it overflows
#'
#' No covariance exceeds the largest variance, so this vouches for the whole matrix.
#'
#' @param kernel Kernel that has been checked.
#' @param x Numeric matrix from `as_inputs()`.
#' @noRd
finite_variances <- function(kernel, x) {
  variances <- .Call(ffi_kernel_diagonal, kernel, x)
  if (!all(is.finite(variances))) {
    refuse(
      "The variance of `kernel` at these inputs is too large to represent. Rescale the inputs or ",
      "lower the kernel's variances."
    )
  }
  variances
}

#' Covariance matrices of the basic kernels
#'
#' Shortcuts for [evaluate_kernel()] on one of the [kernels]: `kernel_rbf(x, y, ...)` is
#' `evaluate_kernel(rbf_kernel(...), x, y)`.
#'
#' @inheritParams evaluate_kernel
#' @inheritParams kernels
#' @return Numeric matrix with a row for each point of `x` and a column for each point of `y`.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @family kernels
#' @examples
#' kernel_rbf(1:3, length_scale = 2)
#' kernel_linear(1:3, c(10, 20))
#' @name kernel_matrices
NULL

#' @rdname kernel_matrices
#' @export
kernel_rbf <- function(x, y = NULL, variance = 1, length_scale = 1) {
  evaluate_kernel(rbf_kernel(variance, length_scale), x, y)
}

#' @rdname kernel_matrices
#' @export
kernel_matern12 <- function(x, y = NULL, variance = 1, length_scale = 1) {
  evaluate_kernel(matern12_kernel(variance, length_scale), x, y)
}

#' @rdname kernel_matrices
#' @export
kernel_matern32 <- function(x, y = NULL, variance = 1, length_scale = 1) {
  evaluate_kernel(matern32_kernel(variance, length_scale), x, y)
}

#' @rdname kernel_matrices
#' @export
kernel_matern52 <- function(x, y = NULL, variance = 1, length_scale = 1) {
  evaluate_kernel(matern52_kernel(variance, length_scale), x, y)
}

#' @rdname kernel_matrices
#' @export
kernel_rational_quadratic <- function(x, y = NULL, variance = 1, length_scale = 1, alpha = 1) {
  evaluate_kernel(rational_quadratic_kernel(variance, length_scale, alpha), x, y)
}

#' @rdname kernel_matrices
#' @export
kernel_periodic <- function(x, y = NULL, variance = 1, length_scale = 1, period = 1) {
  evaluate_kernel(periodic_kernel(variance, length_scale, period), x, y)
}

#' @rdname kernel_matrices
#' @export
kernel_linear <- function(x, y = NULL, variance = 1) {
  evaluate_kernel(linear_kernel(variance), x, y)
}

#' @rdname kernel_matrices
#' @export
kernel_white_noise <- function(x, y = NULL, variance = 1) {
  evaluate_kernel(white_noise_kernel(variance), x, y)
}
