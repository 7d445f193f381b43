# Smaller problems on which to try many starts, or the sizes of a sparse approximation.

#' The same problem on some of its rows
#'
#' The coefficients keep their meaning, and a few rows may be added so that all can be estimated.
#'
#' @param problem List from `exact_problem()` or `latent_problem()`.
#' @param rows Integer vector of distinct row numbers.
#' @noRd
subset_problem <- function(problem, rows) {
  n <- nrow(problem$x)
  columns <- problem$design$columns
  # The design has a block of n rows for each latent function.
  latent_rows <- function(rows) c(outer(rows, seq(0L, length(problem$design$offset) - n, n), "+"))
  if (!is.null(columns) && qr(columns[latent_rows(rows), , drop = FALSE])$rank < ncol(columns)) {
    independent <- utils::head(qr(t(columns), LAPACK = TRUE)$pivot, ncol(columns))
    rows <- union(rows, (independent - 1L) %% n + 1L)
  }
  latent <- latent_rows(rows)
  problem$x <- problem$x[rows, , drop = FALSE]
  problem$data <- data_rows(problem$data, rows)
  problem$data$derivative <- problem$data[["derivative"]][rows]
  problem$start <- problem[["start"]][latent]
  if (problem$method == "gaussian") problem$observation <- problem$observation[rows]
  if (length(problem[["noise_variance"]]) > 1L) {
    problem$noise_variance <- problem$noise_variance[rows]
  }
  problem$design$offset <- problem$design$offset[latent]
  problem$design$basis <- problem$design$basis[latent, , drop = FALSE]
  problem$design$columns <- columns[latent, , drop = FALSE]
  with_layer(problem, !is.null(problem$layer))
}
