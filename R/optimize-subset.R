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
  # The design has a block of n rows for each latent function.
  blocks <- seq(0L, length(problem$design$offset) - n, n)
  design_at <- function(rows) design_rows(problem$design, c(outer(rows, blocks, "+")))
  design <- design_at(rows)
  lacking <- if (!is.null(design$columns)) lacking_rows(problem$design, design)
  if (length(lacking) > 0L) {
    rows <- union(rows, (lacking - 1L) %% n + 1L)
    design <- design_at(rows)
  }
  problem$design <- design
  problem$x <- problem$x[rows, , drop = FALSE]
  problem$data <- data_rows(problem$data, rows)
  problem$data$derivative <- problem$data[["derivative"]][rows]
  problem$start <- problem[["start"]][c(outer(rows, blocks, "+"))]
  if (problem$method == "gaussian") problem$observation <- problem$observation[rows]
  if (length(problem[["noise_variance"]]) > 1L) {
    problem$noise_variance <- problem$noise_variance[rows]
  }
  with_layer(problem, !is.null(problem$layer))
}

#' A row of a design for each combination of coefficients of which a part of it says nothing
#'
#' @param whole,part Lists from `mean_design()` and `design_rows()`.
#' @noRd
lacking_rows <- function(whole, part) {
  square <- design_square(part)
  values <- eigen(square, symmetric = TRUE, only.values = TRUE)$values
  # On all rows they are equal, and a cross-product has half the digits.
  unseen <- values <= sqrt(.Machine$double.eps) * values[1L]
  if (any(unseen)) {
    directions <- eigen(square, symmetric = TRUE)$vectors[, unseen, drop = FALSE]
    utils::head(qr(t(design_product(whole, directions)), LAPACK = TRUE)$pivot, sum(unseen))
  }
}
