# With few effects, the likelihood of Gaussian responses needs the rows only through the
# cross-products of Z, the basis of the mean and the responses. The rows of their Cholesky factor
# are a few made-up observations with the same cross-products, so a search can work on those.

#' Add the factor of the cross-products to a problem's sparse structure, if that saves time
#'
#' @param problem List from `with_sizes()`.
#' @noRd
with_sufficient_rows <- function(problem) {
  if (problem$method != "gaussian" || !rows_reduce(problem)) {
    return(problem)
  }
  weights <- problem$observation[1L] / problem$observation
  products <- with_session(problem, function(session) {
    residuals <- problem$data$y - problem$design$offset
    .Call(ffi_session_cross_products, session$handle, weights, residuals)
  })
  # They are singular wherever two terms can both be constant.
  scale <- sqrt(pmax(diag(products), .Machine$double.xmin))
  root <- suppressWarnings(chol(products / tcrossprod(scale), pivot = TRUE))
  root <- root[seq_len(attr(root, "rank")), order(attr(root, "pivot")), drop = FALSE]
  problem$sparse$sufficient <- list(
    root = root * rep(scale, each = nrow(root)), log_weights = sum(log(weights))
  )
  problem
}

#' Whether a problem has so few effects for its rows that their cross-products save time
#'
#' @param problem List from `with_sizes()`.
#' @noRd
rows_reduce <- function(problem) {
  structure <- problem[["sparse"]]
  p <- length(problem$design$columns) / nrow(problem$x)
  size <- length(structure$place) + p
  # Finding the made-up rows takes a factorization and a product, which a few fits must repay. Those
  # rows are full, and each fit solves for each coefficient.
  isTRUE(structure$full) && size^3 / 4 + 5 * call_cost <
    final_fits * (row_cost(problem, length(structure$terms), TRUE) - size^2 * p / 2)
}

#' The problem on those made-up rows
#'
#' It has the same likelihood, gradient, information and coefficients, for any kernel parameters and
#' any multiple of the noise. Its latent values mean nothing.
#'
#' @param problem List from `settle_backend()` or `model_problem()`.
#' @return That problem, or this one if the structure has no such rows.
#' @noRd
sufficient_problem <- function(problem) {
  sufficient <- problem[["sparse"]][["sufficient"]]
  if (is.null(sufficient)) {
    return(problem)
  }
  root <- sufficient$root
  counts <- effect_counts(problem$sparse$terms)
  p <- length(problem$layer$basis) / nrow(problem$x)
  if (!holds_numbers(root) || !isTRUE(ncol(root) == sum(counts) + p + 1L)) {
    stop_gp("model_format", "The sparse structure of `model` is damaged. Fit it again.")
  }
  rows <- rep(1L, nrow(root))
  problem$sparse$terms <- Map(function(term, count, last) {
    term$weights <- t(root[, last - count + seq_len(count), drop = FALSE])
    replace(term, c("cell", "support"), list(rows - 1L, seq_len(count) - 1L))
  }, problem$sparse$terms, counts, cumsum(counts))
  problem$omitted <- list(rows = nrow(problem$x) - nrow(root), log_weights = sufficient$log_weights)
  problem$x <- problem$x[rows, , drop = FALSE]
  problem$data$y <- root[, ncol(root)]
  problem$observation <- problem$observation[rows]
  if (length(problem$noise_variance) > 1L) problem$noise_variance <- problem$noise_variance[rows]
  problem$design$offset <- numeric(nrow(root))
  problem$design$basis <- problem$design$basis[rows, , drop = FALSE]
  problem$design$columns <- root[, sum(counts) + seq_len(p), drop = FALSE]
  problem$start <- problem$sparse$sufficient <- problem$design$sparse <- NULL
  with_layer(problem, TRUE)
}
