# Covariances of partial derivatives. A point's direction is 0 for the function's value, or d for
# its derivative in column d. C reads it from a last column of the inputs.

#' Derivatives of a kernel in its inputs
#'
#' Gives \eqn{\partial k(x_i, y_j) / \partial x_{id}} for each input column \eqn{d}. That is also
#' the covariance between the function's slope at \eqn{x_i} and its value at \eqn{y_j}.
#'
#' The kernel's functions must have a slope. Those of [matern12_kernel()] and [white_noise_kernel()]
#' have none, and [matern_kernel()] is not covered. A kernel with any such part is refused with a
#' `gaussianprocesses_smoothness_error`.
#'
#' @inheritParams evaluate_kernel
#' @return A list with a matrix for each input column. It has a row for each point of `x`, and a
#'   column for each point of `y`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [predict_gradient_gp()], and [kernel_gradient()] for derivatives in the parameters.
#' @examples
#' # A rising function is higher to the right, and lower to the left
#' kernel_input_gradient(matern52_kernel(), 0, y = -2:2)
#' @export
kernel_input_gradient <- function(kernel, x, y = NULL) {
  x <- as_inputs(x)
  y <- if (is.null(y)) x else as_new_inputs(y, x, "y")
  check_differentiable(kernel, ncol(x))
  check_cross_memory(x, y, ncol(x))
  slopes <- derivative_kernel(kernel, ncol(x))
  lapply(seq_len(ncol(x)), function(direction) {
    covariance <- .Call(ffi_kernel_evaluate, slopes, cbind(x, direction), cbind(y, 0))
    if (!holds_numbers(covariance)) {
      stop_gp("numerical", "The derivatives of `kernel` overflow. Rescale `x`, or the kernel.")
    }
    covariance
  })
}

#' The kernel of values and derivatives, as C reads it, for inputs followed by their direction
#'
#' @param kernel Checked kernel.
#' @param width Whole number of input columns.
#' @noRd
derivative_kernel <- function(kernel, width) {
  inputs <- list(type = "select", children = list(kernel), columns = seq_len(width))
  list(type = "derivative", children = list(inputs), column = width + 1L)
}

#' Check a kernel, and that all of its parts have derivatives in their inputs
#'
#' @inheritParams check_kernel
#' @noRd
check_differentiable <- function(kernel, columns) {
  for (node in kernel_nodes(kernel, columns)) {
    if (!node$entry$differentiable) {
      stop_gp(c("smoothness", "validation"), paste0(
        "`kernel` has a part", describe_place(node$prefix), ", ", node$entry$label, ", without ",
        "derivatives in its inputs. Replace it by a smooth one, such as `matern32_kernel()`."
      ))
    }
  }
}

#' Check which observations are derivatives, and that a model can take them
#'
#' @inheritParams exact_problem
#' @return An integer vector of directions, or `NULL` if all are 0.
#' @noRd
check_derivative <- function(derivative, x, kernel, approximation) {
  if (is.null(derivative)) {
    return(NULL)
  }
  derivative <- check_numbers(derivative, "derivative")
  if (length(derivative) != nrow(x) || !all(derivative %in% 0:ncol(x))) {
    refuse(
      "`derivative` must hold a whole number for each of the ", nrow(x), " observations: 0 for a ",
      "value, or the column of `x` (up to ", ncol(x), ") in which it is a derivative."
    )
  }
  if (all(derivative == 0)) {
    return(NULL)
  }
  if (!is.null(approximation)) {
    refuse("A sparse `approximation` cannot take observed derivatives. Leave it `NULL`.")
  }
  if (!is.null(kernel)) check_differentiable(kernel, ncol(x))
  as.integer(derivative)
}

#' A problem as C reads it, with any directions moved into the inputs and the kernel
#'
#' @param problem List from `new_problem()` or `model_problem()`.
#' @noRd
with_directions <- function(problem) {
  directions <- problem$data[["derivative"]]
  if (!is.null(directions)) {
    if (!is.null(problem$kernel)) {
      problem$kernel <- derivative_kernel(problem$kernel, ncol(problem$x))
    }
    problem$x <- cbind(problem$x, directions)
  }
  problem
}

#' The covariances among a model's observations, without their noise
#'
#' @param model Checked exact model with a kernel.
#' @noRd
training_covariance <- function(model) {
  problem <- with_directions(list(x = model$x, kernel = model$kernel, data = model["derivative"]))
  .Call(ffi_kernel_evaluate, problem$kernel, problem$x, problem$x)
}
