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
#'   (U), perhaps their `sparse` form, and the prior `precision` of `gamma`.
#' @noRd
mean_design <- function(mean, x, transform = NULL, derivative = NULL) {
  mean <- unclass(mean) # so that `$` looks for no method
  known <- shared_design(mean, x, transform)
  basis <- known$basis
  if (is.null(basis)) {
    basis <- if (is.null(derivative)) mean_basis(mean, x) else directed_basis(mean, x, derivative)
  }
  p <- ncol(basis)
  design <- mean_treatment(mean, p)
  design$basis <- basis
  design$offset <- known_mean(mean, x, basis, design$values)
  if (design$method == "fixed") {
    return(design)
  }
  check_basis_memory(nrow(basis), p)
  prior_root <- if (design$method == "gaussian") t(backsolve(chol(design$covariance), diag(p)))
  if (is.null(known)) known <- orthogonal_basis(basis, transform, prior_root)
  if (is.null(transform)) share_design(mean, x, known)
  design[names(known)] <- known
  design$precision <- if (is.null(prior_root)) {
    matrix(0, p, p)
  } else {
    crossprod(prior_root %*% transform_matrix(design$transform))
  }
  design
}

#' A list of a `basis`, its `transform`, and U as `columns` and perhaps `sparse`
#'
#' @inheritParams basis_transform
#' @inheritParams mean_design
#' @noRd
orthogonal_basis <- function(basis, transform, prior_root) {
  p <- ncol(basis)
  centres <- if (is.null(transform)) basis_centres(basis) else transform
  if (length(centres$center) != p) {
    refuse("`mean` has ", p, " column(s) here, but was fitted with ", length(centres$center), ".")
  }
  rows <- sparse_rows(basis, centres$shift)
  if (is.null(transform)) transform <- basis_transform(basis, prior_root, centres, rows)
  out <- list(basis = basis, transform = transform)
  out$sparse <- sparse_design(rows, transform)
  out$columns <- if (is.null(out$sparse)) {
    transform_basis(basis, transform)
  } else {
    design_product(out, diag(p))
  }
  out
}

#' The `column_summaries()` of a basis, each column's `center`, and the `shift` that removes those
#'
#' Centres are multiples of a constant column, so without one they are zero.
#'
#' @inheritParams basis_transform
#' @noRd
basis_centres <- function(basis) {
  out <- column_summaries(basis)
  varies <- out$least < out$most
  constant <- which(!varies & out$most != 0)[1L]
  out$center <- out$mean * (varies & !is.na(constant))
  out$shift <- diag(ncol(basis))
  if (!is.na(constant)) {
    out$shift[constant, ] <- out$shift[constant, ] - out$center / out$most[constant]
  }
  out
}

#' Choose the centres and the triangular `root` that orthogonalize a basis
#'
#' @param basis Numeric matrix.
#' @param prior_root Numeric matrix whose cross-product is the prior precision, or `NULL`. Stacked
#'   under the basis, it makes up for any lack of rank.
#' @param centres,rows Lists from `basis_centres()` and `sparse_rows()`.
#' @noRd
basis_transform <- function(basis, prior_root, centres = basis_centres(basis),
                            rows = sparse_rows(basis, centres$shift)) {
  n <- nrow(basis)
  p <- ncol(basis)
  shift <- centres$shift
  below <- if (is.null(prior_root)) matrix(0, max(0L, p - n), p) else prior_root %*% shift
  root <- if (length(basis) * p >= least_shortcut_work) {
    square <- if (is.null(rows)) crossprod(centred_basis(basis, shift)) else centred_square(rows)
    quick_root(square + crossprod(below))
  }
  if (is.null(root)) root <- triangular_root(rbind(centred_basis(basis, shift), below))
  if (is.null(prior_root)) check_rank(basis, centres, diag(root))
  list(center = centres$center, shift = shift, root = root / sqrt(n))
}

#' The upper triangular R with a non-negative diagonal and R'R = A'A, without forming A'A
#'
#' @param a Numeric matrix with at least as many rows as columns.
#' @noRd
triangular_root <- function(a) {
  root <- qr.R(qr.default(unname(a), tol = 0))
  root * ifelse(diag(root) < 0, -1, 1)
}

#' The same from A'A, if that loses few digits; otherwise `NULL`
#'
#' @param square Numeric matrix: A'A.
#' @noRd
quick_root <- function(square) {
  root <- tryCatch(chol(unname(square)), error = function(error) NULL)
  if (!is.null(root) && isTRUE(is_well_conditioned(root))) root
}

#' Refuse a basis with a column that adds nothing to those before it
#'
#' What a column adds is compared with its spread, and with its size only at the level of rounding,
#' so that a large offset is not mistaken for a second intercept.
#'
#' @param basis Numeric matrix with column names.
#' @param summaries List from `column_summaries()`.
#' @param added Numeric vector: the length of each column's part outside the earlier ones.
#' @noRd
check_rank <- function(basis, summaries, added) {
  n <- nrow(basis)
  size <- pmax(-summaries$least, summaries$most)
  spread <- pmax(summaries$mean - summaries$least, summaries$most - summaries$mean)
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
#' @param basis Numeric matrix: H at those points.
#' @param transform List from `basis_transform()`.
#' @noRd
transform_basis <- function(basis, transform) {
  inverse <- backsolve(transform$root, diag(ncol(basis)))
  design_product(list(columns = centred_basis(basis, transform$shift)), inverse)
}

#' H less its centres
#'
#' They are multiples of the column that was constant in training, which it need not be here.
#'
#' @inheritParams transform_basis
#' @param shift Numeric matrix from `basis_centres()`.
#' @noRd
centred_basis <- function(basis, shift) {
  moves <- shift - diag(ncol(basis))
  constant <- which(rowSums(moves != 0) > 0)
  if (length(constant) == 0L) {
    return(basis)
  }
  basis + pick_columns(basis, constant) %*% moves[constant, , drop = FALSE]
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
