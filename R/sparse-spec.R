#' Check the choice of back end
#'
#' @param approximation The argument, any R object.
#' @param x Numeric matrix of training inputs.
#' @param kernel Kernel specification or `NULL`; without one there is nothing to approximate.
#' @noRd
check_approximation <- function(approximation, x, kernel) {
  if (!is.null(approximation)) {
    check_class(approximation, "approximation", "approximation", "`sparse_approximation()`")
  } else if (!is.null(kernel)) {
    check_memory(
      nrow(x), 3, paste("A dense model of", nrow(x), "observations"),
      "Use `approximation = sparse_approximation()`."
    )
  }
  if (!is.null(kernel)) approximation
}

#' @param approximation A model's `approximation`, perhaps `NULL`.
#' @noRd
approximation_lines <- function(approximation) {
  if (!is.null(approximation)) paste("approximation:", format(approximation))
}

#' Ready a problem's back end for its kernel
#'
#' @param problem List from `new_problem()`.
#' @noRd
settle_backend <- function(problem) {
  problem
}
