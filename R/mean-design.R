#' Prepare a mean for fitting
#'
#' The numerics never see the basis H itself, whose columns may be timestamps or nearly collinear.
#' They see U = H T, centred and orthogonalized, with coefficients `gamma` such that
#' `beta = values + T gamma`.
#'
#' @param mean Completed mean specification.
#' @param x Numeric matrix of training inputs.
#' @param transform The `transform` of a fitted model, or `NULL` to choose one.
#' @inheritParams directed_basis
#' @return A list: the treatment's `method`, `values` and `covariance`; `basis` (H); `offset`, the
#'   known part of the mean at `x`; and unless the coefficients are fixed, `transform`, `columns`
#'   (U) and the prior `precision` of `gamma`.
#' @noRd
mean_design <- function(mean, x, transform = NULL, derivative = NULL) {
  mean <- unclass(mean) # so that `$` looks for no method
  basis <- if (is.null(derivative)) mean_basis(mean, x) else directed_basis(mean, x, derivative)
  p <- ncol(basis)
  design <- mean_treatment(mean, p)
  design$basis <- basis
  design$offset <- known_mean(mean, x, basis, design$values)
  if (design$method == "fixed") {
    return(design)
  }
  check_basis_memory(nrow(basis), p)
  prior_root <- if (design$method == "gaussian") t(backsolve(chol(design$covariance), diag(p)))
  design$transform <- if (is.null(transform)) basis_transform(basis, prior_root) else transform
  if (length(design$transform$center) != p) {
    refuse("`mean` has ", p, " column(s) here, but was fitted with ", length(transform$center), ".")
  }
  design$columns <- transform_basis(basis, design$transform)
  design$precision <- if (is.null(prior_root)) {
    matrix(0, p, p)
  } else {
    crossprod(prior_root %*% transform_matrix(design$transform))
  }
  design
}

#' Choose the centres and the triangular `root` that orthogonalize a basis
#'
#' @param basis Numeric matrix.
#' @param prior_root Numeric matrix whose cross-product is the prior precision, or `NULL`. Stacked
#'   under the basis, it makes up for any lack of rank.
#' @noRd
basis_transform <- function(basis, prior_root) {
  n <- nrow(basis)
  p <- ncol(basis)
  # Column by column, because a basis may fill much of the memory.
  ends <- vapply(seq_len(p), function(j) range(basis[, j]), numeric(2L))
  varies <- ends[1L, ] < ends[2L, ]
  constant <- which(!varies & basis[1L, ] != 0)[1L]
  center <- if (is.na(constant)) numeric(p) else .colMeans(basis, n, p) * varies
  shift <- diag(p)
  if (!is.na(constant)) shift[constant, ] <- shift[constant, ] - center / basis[1L, constant]
  below <- if (is.null(prior_root)) matrix(0, max(0L, p - n), p) else prior_root %*% shift
  centred <- basis - tcrossprod(rep.int(1, n), center)
  if (nrow(below) > 0L) centred <- rbind(centred, below)
  root <- quick_root(centred)
  if (is.null(root)) root <- triangular_root(centred)
  if (is.null(prior_root)) check_rank(basis, ends, diag(root))
  list(center = center, shift = shift, root = root / sqrt(n))
}

#' The upper triangular R with a non-negative diagonal and R'R = A'A, without forming A'A
#'
#' @param a Numeric matrix with at least as many rows as columns.
#' @noRd
triangular_root <- function(a) {
  root <- qr.R(qr.default(unname(a), tol = 0))
  root * ifelse(diag(root) < 0, -1, 1)
}

#' The same from A'A, where that saves much time and loses few digits; otherwise `NULL`
#'
#' @inheritParams triangular_root
#' @noRd
quick_root <- function(a) {
  if (length(a) * ncol(a) < 1e6) {
    return(NULL)
  }
  products <- unname(crossprod(a))
  sizes <- sqrt(diag(products))
  root <- if (all(sizes > 1e-100 & sizes < 1e100)) {
    tryCatch(chol(products / tcrossprod(sizes)), error = function(error) NULL)
  }
  if (!is.null(root) && rcond(root, triangular = TRUE) > 1e-4) root * rep(sizes, each = ncol(a))
}

#' What least squares on some columns leave of a vector
#'
#' @inheritParams triangular_root
#' @param y Numeric vector.
#' @noRd
least_squares_residuals <- function(a, y) {
  root <- quick_root(a)
  if (is.null(root)) {
    return(stats::.lm.fit(a, y)$residuals)
  }
  # The second pass removes what the normal equations lose to rounding.
  for (pass in 1:2) y <- y - c(a %*% (chol2inv(root) %*% crossprod(a, y)))
  y
}

#' Refuse a basis with a column that adds nothing to those before it
#'
#' What a column adds is compared with its spread, and with its size only at the level of rounding,
#' so that a large offset is not mistaken for a second intercept.
#'
#' @param basis Numeric matrix with column names.
#' @param ends Numeric matrix with two rows: the least and the greatest value of each column.
#' @param added Numeric vector: the length of each column's part outside the earlier ones.
#' @noRd
check_rank <- function(basis, ends, added) {
  n <- nrow(basis)
  size <- pmax(-ends[1L, ], ends[2L, ])
  centre <- colMeans(basis)
  spread <- pmax(centre - ends[1L, ], ends[2L, ] - centre)
  lost <- which(added / sqrt(n) <= pmax(1e-8 * spread, 256 * .Machine$double.eps * size))
  if (length(lost) > 0L) {
    column <- colnames(basis)[lost[1L]]
    stop_gp(
      c("rank_deficiency", "validation"),
      paste0(
        "The coefficients of `mean` cannot be estimated: on these ", n, " observation(s), its ",
        "column `", column, "` is a combination of the others. Drop that column, or give ",
        "`coefficient_prior()` a `covariance`."
      ),
      column = column
    )
  }
}

#' U = H T at any points
#'
#' The centres are multiples of the column that was constant in training, which it need not be here.
#'
#' @param basis Numeric matrix: H at those points.
#' @param transform List from `basis_transform()`.
#' @noRd
transform_basis <- function(basis, transform) {
  moves <- transform$shift - diag(ncol(basis))
  constant <- rowSums(moves != 0) > 0
  centred <- basis + basis[, constant, drop = FALSE] %*% moves[constant, , drop = FALSE]
  unname(centred %*% backsolve(transform$root, diag(ncol(basis))))
}

#' T, which takes `gamma` to the user's coefficients
#'
#' @param transform List from `basis_transform()`.
#' @noRd
transform_matrix <- function(transform) {
  transform$shift %*% backsolve(transform$root, diag(length(transform$center)))
}

#' Whether the likelihood integrates over the coefficients
#'
#' @param design List from `mean_design()`.
#' @noRd
is_integrated <- function(design) {
  design$method %in% c("reml", "vague", "gaussian")
}

#' The terms of the log likelihood that C leaves out: the prior's constant and the Jacobian of T
#'
#' @inheritParams is_integrated
#' @noRd
design_constant <- function(design) {
  if (!is_integrated(design)) {
    return(0)
  }
  prior <- if (design$method == "gaussian") {
    -sum(log(diag(chol(design$covariance))))
  } else {
    ncol(design$basis) / 2 * log(2 * pi)
  }
  prior - sum(log(diag(design$transform$root)))
}

#' Coefficients on the user's scale
#'
#' @inheritParams is_integrated
#' @param gamma Numeric vector, or `NULL` for fixed coefficients.
#' @param gamma_root Upper triangular matrix whose cross-product is the precision of `gamma`.
#' @return A list of named `coefficients`, and the same root for them as `coefficient_factor`.
#' @noRd
user_coefficients <- function(design, gamma, gamma_root) {
  coefficients <- design$values
  factor <- NULL
  if (design$method != "fixed") {
    transform <- design$transform
    coefficients <- coefficients + as.vector(transform_matrix(transform) %*% gamma)
    unshift <- 2 * diag(length(gamma)) - transform$shift
    factor <- triangular_root(gamma_root %*% transform$root %*% unshift)
    dimnames(factor) <- rep(list(colnames(design$basis)), 2L)
  }
  names(coefficients) <- as.character(colnames(design$basis))
  list(coefficients = coefficients, coefficient_factor = factor)
}

#' The covariance of the user's coefficients
#'
#' @param gamma_root Upper triangular matrix whose cross-product is the precision of `gamma`.
#' @param transform Matrix from `transform_matrix()`.
#' @noRd
user_covariance <- function(gamma_root, transform) {
  tcrossprod(transform %*% backsolve(gamma_root, diag(nrow(gamma_root))))
}
