# From a covariance or precision matrix that the user knows to the matrix of a graph kernel.
# Each function returns the `graph` of `graph_kernel()`, scaled so that the mean variance is 1, with
# the `names` of its nodes and the mean `variance` that the user's matrix gives.

#' @param covariance The argument, any R object.
#' @noRd
read_covariance <- function(covariance) {
  names <- square_names(covariance, "covariance")
  size <- nrow(covariance)
  check_memory(
    size, 5L, paste("Inverting a `covariance` of", size, "rows"),
    "Give its inverse as a sparse `precision`."
  )
  covariance <- unname(as.matrix(covariance))
  if (max(abs(covariance - t(covariance))) > symmetry_tolerance * max(abs(covariance))) {
    refuse("`covariance` must be symmetric. If it is one triangle, copy that to the other.")
  }
  variance <- mean(diag(covariance))
  precision <- if (variance > 0) ridge_inverse(covariance / variance)
  if (is.null(precision)) {
    refuse(
      "`covariance` has a negative eigenvalue, or no variance at all. Distances must be ",
      "turned into covariances; `Matrix::nearPD()` repairs one that was rounded."
    )
  }
  # The inverse of a pedigree's matrix is sparse, but for rounding errors far below this.
  at <- which(abs(precision) > 1e-10 & lower.tri(precision, diag = TRUE), arr.ind = TRUE)
  graph <- list(
    size = size, i = at[, 1L], j = at[, 2L], x = precision[at], component = integer(size)
  )
  list(graph = graph, names = names, variance = variance)
}

#' Invert a covariance matrix whose mean variance is 1, or give `NULL` if it is indefinite
#'
#' Clones, or markers centred on their means, make a relationship matrix singular. It then gets
#' independent noise of variance 1e-6, which no data could detect, and which leaves ten digits in
#' the inverse.
#'
#' @param covariance Symmetric numeric matrix.
#' @noRd
ridge_inverse <- function(covariance) {
  ridge <- 1e-6
  for (added in c(0, ridge)) {
    factor <- tryCatch(chol(covariance + diag(added, nrow(covariance))), error = function(e) NULL)
    inverse <- if (!is.null(factor)) chol2inv(factor)
    if (!is.null(inverse) && max(diag(inverse)) < 1 / ridge) break
  }
  inverse
}

#' @param precision The argument, any R object.
#' @noRd
read_precision <- function(precision) {
  entries <- matrix_entries(precision, "precision")
  entries <- lower_triangle(entries, "precision", "If it is one triangle, copy that to the other.")
  graph <- c(entries[c("size", "i", "j", "x")], list(component = integer(entries$size)))
  diagonal <- graph$x[graph$i == graph$j]
  variances <- if (sum(diagonal > 0) == graph$size) {
    tryCatch(graph_variances(graph), gaussianprocesses_numerical_error = function(error) NULL)
  }
  # A singular matrix may be factorized thanks to rounding, and then gives vast variances.
  if (is.null(variances) || !isTRUE(mean(variances) * stats::median(diagonal) < 1e10)) {
    refuse(
      "`precision` must be positive definite. For the singular precision of an intrinsic ",
      "autoregression, use `areal(id, graph, type = \"icar\")`."
    )
  }
  variance <- mean(variances)
  graph$x <- graph$x * variance
  list(graph = graph, names = entries$names, variance = variance)
}
