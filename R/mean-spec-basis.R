# Basis matrices. Everywhere, `mean` is a checked specification and `x` comes from as_inputs().

#' The basis: a matrix of doubles with a row per point and a named column per coefficient
#'
#' @param mean Mean specification.
#' @param x Numeric matrix of inputs.
#' @noRd
mean_basis <- function(mean, x) {
  basis <- mean_types[[mean$type]]$basis(mean, x)
  if (is.null(mean$classes)) basis else stack_basis(basis, mean)
}

#' The part of the mean that has no coefficient: one value per point, or 0
#'
#' @inheritParams mean_basis
#' @noRd
mean_offset <- function(mean, x) {
  if (is.null(mean$offset_column)) 0 else as.vector(x[, mean$offset_column])
}

#' The mean at given coefficients, with its offset
#'
#' @inheritParams mean_basis
#' @param basis Numeric matrix from `mean_basis()`.
#' @param coefficients Numeric vector.
#' @noRd
known_mean <- function(mean, x, basis, coefficients) {
  values <- if (any(coefficients != 0)) c(basis %*% coefficients) else numeric(nrow(basis))
  if (!is.null(mean$offset_column)) values <- values + mean_offset(mean, x)
  if (!.Call(ffi_are_numbers, values, length(values), "any")) {
    row <- which(!is.finite(values))[1L]
    refuse("`mean` overflows at row ", row, " of `x`. Rescale `x` or the coefficients.")
  }
  values
}

#' Fill in the settings that a mean takes from the training inputs
#'
#' @inheritParams mean_basis
#' @noRd
complete_mean <- function(mean, x) {
  complete <- mean_types[[mean$type]]$complete
  if (is.null(complete)) mean else complete(mean, x)
}

#' @param values Numeric vector or matrix, column after column.
#' @param x Numeric matrix of inputs.
#' @param names Character vector of coefficient names.
#' @noRd
new_basis <- function(values, x, names) {
  basis <- as.double(values)
  attributes(basis) <- list(dim = c(dim(x)[1L], length(names)), dimnames = list(NULL, names))
  basis
}

#' @inheritParams mean_basis
#' @noRd
linear_basis <- function(mean, x) {
  basis <- cbind(1, x)
  dimnames(basis) <- list(NULL, c("intercept", sprintf("x%d", seq_len(dim(x)[2L]))))
  basis
}

#' @inheritParams mean_basis
#' @noRd
complete_polynomial <- function(mean, x) {
  # Halving first keeps the sum and the difference finite.
  halves <- vapply(seq_len(ncol(x)), function(column) range(x[, column]) / 2, numeric(2L))
  half_range <- halves[2L, ] - halves[1L, ]
  if (is.null(mean$center)) mean$center <- halves[1L, ] + halves[2L, ]
  if (is.null(mean$scale)) mean$scale <- replace(half_range, half_range == 0, 1)
  mean
}

#' @inheritParams mean_basis
#' @noRd
polynomial_basis <- function(mean, x) {
  check_basis_memory(nrow(x), 1 + mean$degree * as.double(ncol(x)))
  standardized <- (x - polynomial_setting(mean, "center", x)) / polynomial_setting(mean, "scale", x)
  column <- rep(seq_len(ncol(x)), each = mean$degree)
  power <- rep(seq_len(mean$degree), ncol(x))
  powers <- standardized[, column]^rep(power, each = nrow(x))
  if (!all(is.finite(powers))) {
    refuse("The polynomial `mean` overflows at these inputs. Lower `degree` or raise `scale`.")
  }
  names <- sprintf("x%d%s", column, ifelse(power == 1L, "", paste0("^", power)))
  new_basis(c(rep(1, nrow(x)), powers), x, c("intercept", names))
}

#' A polynomial's centre or scale, ready to combine with `x`
#'
#' @inheritParams mean_basis
#' @param name String, `"center"` or `"scale"`.
#' @noRd
polynomial_setting <- function(mean, name, x) {
  values <- mean[[name]]
  if (is.null(values)) {
    refuse("`polynomial_mean()` needs `", name, "` here, as there are no training inputs to use.")
  }
  if (length(values) != 1L && length(values) != ncol(x)) {
    refuse(
      "`", name, "` of `polynomial_mean()` must hold one value or one per input column (",
      ncol(x), "), not ", length(values), "."
    )
  }
  rep(values, each = nrow(x))
}

#' @inheritParams mean_basis
#' @noRd
user_basis <- function(mean, x) {
  values <- with_cause(mean$basis(x), paste("`basis` failed when given", describe(x), "of inputs"))
  if (is.data.frame(values)) values <- as.matrix(values)
  is_numbers <- (is.numeric(values) || is.logical(values)) && length(dim(values)) <= 2L
  if (!is_numbers || NROW(values) != nrow(x) || NCOL(values) == 0L) {
    refuse(
      "`basis` must return a numeric matrix with one row per point (", nrow(x), "), ",
      "but it returned ", describe(values), "."
    )
  }
  basis <- new_basis(values, x, basis_names(values))
  if (!all(is.finite(basis))) {
    bad <- which(!is.finite(basis), arr.ind = TRUE)[1L, ]
    refuse(
      "`basis` must return finite values, but row ", bad[1L], " of its column ",
      format_names(colnames(basis)[bad[2L]]), " is ", basis[bad[1L], bad[2L]], "."
    )
  }
  basis
}

#' Distinct coefficient names, since `cbind(1, x)` leaves some columns unnamed
#'
#' @param values Vector or matrix returned by a user's basis function.
#' @noRd
basis_names <- function(values) {
  names <- paste0("h", seq_len(NCOL(values)))
  given <- if (is.matrix(values)) colnames(values)
  named <- which(!is.na(given) & nzchar(given))
  names[named] <- given[named]
  make.unique(names)
}

#' @inheritParams mean_basis
#' @noRd
polynomial_is_sound <- function(mean) {
  is_setting <- function(values) is.null(values) || holds_numbers(values)
  holds_integers(mean[["degree"]], 0L, most_degree) && length(mean$degree) == 1L &&
    is_setting(mean[["center"]]) && is_setting(mean[["scale"]]) && all(mean[["scale"]] > 0)
}

#' @inheritParams mean_basis
#' @noRd
design_is_sound <- function(mean) {
  offset <- mean[["offset_column"]]
  holds_integers(mean[["columns"]], 1L) && is.character(mean[["names"]]) &&
    length(mean$names) == length(mean$columns) &&
    (is.null(offset) || holds_integers(offset, 1L) && length(offset) == 1L)
}

#' @inheritParams mean_basis
#' @noRd
design_basis <- function(mean, x) {
  if (any(c(mean$columns, mean$offset_column) > ncol(x))) {
    refuse("`mean` reads more columns than the ", ncol(x), " of `x`.")
  }
  basis <- pick_columns(x, mean$columns)
  dimnames(basis) <- list(NULL, mean$names)
  basis
}

most_degree <- 100L

# One entry per type of mean: its printed label and its basis. Optionally, a function that
# completes it from the training inputs, and one that says whether its own fields are sound.
mean_types <- list(
  zero = list(label = "ZeroMean", basis = function(mean, x) new_basis(NULL, x, character())),
  constant = list(
    label = "ConstantMean", basis = function(mean, x) new_basis(rep(1, nrow(x)), x, "intercept")
  ),
  linear = list(label = "LinearMean", basis = linear_basis),
  polynomial = list(
    label = "PolynomialMean", basis = polynomial_basis, complete = complete_polynomial,
    sound = polynomial_is_sound
  ),
  basis = list(
    label = "BasisMean", basis = user_basis, sound = function(mean) is.function(mean[["basis"]])
  ),
  design = list(label = "DesignMean", basis = design_basis, sound = design_is_sound)
)
