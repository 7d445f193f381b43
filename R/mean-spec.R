#' Mean functions
#'
#' A mean function \eqn{m(x) = h(x)^\top \beta} describes the trend about which a Gaussian process
#' varies, and to which its predictions return far from the data. These functions choose the basis
#' \eqn{h} and say how the coefficients \eqn{\beta} are [treated][mean_coefficients].
#'
#' | Function | Basis | Coefficients, in order |
#' |---|---|---|
#' | `zero_mean()` | none | none |
#' | `constant_mean()` | 1 | `intercept` |
#' | `linear_mean()` | 1 and each column, unscaled | `intercept`, `x1`, `x2`, ... |
#' | `polynomial_mean()` | 1 and powers of each column | `intercept`, `x1`, `x1^2`, ..., `x2`, ... |
#' | `basis_mean()` | the columns of `basis(x)` | their names, or else `h1`, `h2`, ... |
#'
#' A polynomial takes powers of `(x - center) / scale`, one column at a time, without products of
#' different columns. By default, fitting maps each column's training range onto -1 to 1 (a
#' constant column gets the scale 1), and stores the values in `model$mean$center` and
#' `model$mean$scale`.
#'
#' @param value One number, [estimate_coefficients()] or [coefficient_prior()].
#' @param coefficients [estimate_coefficients()], [coefficient_prior()], or a numeric vector that
#'   fixes every coefficient, in the order of the table below.
#' @param degree Whole number from 0 to 100, the highest power.
#' @param center,scale Numeric vectors with one value for all input columns or one for each, or
#'   `NULL` to take them from the training inputs. `scale` is positive.
#' @param basis Function of the input matrix that returns a finite numeric matrix with one row per
#'   point, or a vector for one column. No intercept is added. It is called again on new points, so
#'   each row must depend on that point alone: give `scale()`, `poly()` and splines fixed centres,
#'   coefficients and knots.
#' @param x Mean specification.
#' @param ... Ignored.
#' @return A list of class `gaussianprocesses_mean`, for the `mean` argument of the fitting
#'   functions. `format()` gives a string, and `print()` returns `x` invisibly.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @seealso [evaluate_mean()]
#' @examples
#' constant_mean(estimate_coefficients())
#' polynomial_mean(3, coefficient_prior(covariance = 10))
#'
#' yearly <- function(x) cbind(level = 1, sine = sinpi(2 * x[, 1]), cosine = cospi(2 * x[, 1]))
#' evaluate_mean(basis_mean(yearly, c(15, 0, -8)), c(0, 0.25, 0.5))
#' @name gp_means
NULL

#' @rdname gp_means
#' @export
zero_mean <- function() {
  new_mean("zero")
}

#' @rdname gp_means
#' @export
constant_mean <- function(value = 0) {
  if (is.numeric(value)) {
    new_mean("constant", parameters = list(value = check_number(value, "value")))
  } else {
    new_mean("constant", coefficients = check_coefficients(value, "value"))
  }
}

#' @rdname gp_means
#' @export
linear_mean <- function(coefficients = estimate_coefficients()) {
  new_mean("linear", coefficients = check_coefficients(coefficients))
}

#' @rdname gp_means
#' @export
polynomial_mean <- function(degree = 2L, coefficients = estimate_coefficients(), center = NULL,
                            scale = NULL) {
  new_mean(
    "polynomial",
    coefficients = check_coefficients(coefficients),
    degree = check_count(degree, "degree", least = 0L, most = most_degree),
    center = if (!is.null(center)) check_numbers(center, "center"),
    scale = if (!is.null(scale)) check_numbers(scale, "scale", "positive")
  )
}

#' @rdname gp_means
#' @export
basis_mean <- function(basis, coefficients = estimate_coefficients()) {
  if (missing(basis) || !is.function(basis)) {
    refuse("`basis` must be a function of the input matrix, such as `function(x) cbind(1, x)`.")
  }
  new_mean("basis", coefficients = check_coefficients(coefficients), basis = basis)
}

#' A mean whose basis and offset are columns of the inputs
#'
#' Unlike `basis_mean()` it holds no function, so a saved model carries no environment.
#'
#' @param columns Integer vector of input columns, possibly empty.
#' @param names Character vector, the coefficient name of each.
#' @param coefficients Numeric vector or treatment object.
#' @param offset_column Whole number, the input column added with a coefficient of 1, or `NULL`.
#' @noRd
design_mean <- function(columns, names, coefficients, offset_column = NULL) {
  new_mean(
    "design",
    coefficients = if (length(columns) > 0L) check_coefficients(coefficients) else numeric(),
    columns = as.integer(columns), names = as.character(names),
    offset_column = if (!is.null(offset_column)) as.integer(offset_column)
  )
}

#' @param type String, a name in `mean_types`.
#' @param ... Named fields.
#' @param parameters Named list; it holds the `value` of a fixed constant.
#' @noRd
new_mean <- function(type, ..., parameters = list()) {
  mean <- list(type = type, parameters = parameters, ...)
  class(mean) <- "gaussianprocesses_mean"
  mean
}

#' @param mean The argument, any R object.
#' @noRd
check_mean <- function(mean) {
  if (!missing(mean) && mean_is_sound(mean)) {
    return(mean)
  }
  check_class(mean, "mean", "mean", "a call such as `constant_mean()` or `linear_mean()`")
  if (!is_one_of(mean[["type"]], names(mean_types))) {
    refuse("`mean` has the unknown type ", describe(mean[["type"]]), ". See `?gp_means`.")
  }
  refuse("`mean` is damaged. Create it again: see `?gp_means`.")
}

#' @param mean Any R object.
#' @noRd
mean_is_sound <- function(mean) {
  mean <- if (.Call(ffi_has_class, mean, "mean")) unclass(mean)
  if (!is_one_of(mean[["type"]], names(mean_types))) {
    return(FALSE)
  }
  parameters <- mean[["parameters"]]
  coefficients <- mean[["coefficients"]]
  classes <- mean[["classes"]]
  sound <- mean_types[[mean$type]]$sound
  valued <- is_plain_list(parameters) && if (!is.null(coefficients)) {
    treatment_is_sound(coefficients) && length(parameters) == 0L
  } else if (mean$type == "constant") {
    holds_numbers(parameters[["value"]], 1L)
  } else {
    mean$type == "zero" && length(parameters) == 0L
  }
  all(
    valued, is.null(sound) || sound(mean),
    is.null(classes) || is.character(classes) && length(classes) > 1L
  )
}

#' Evaluate a mean function
#'
#' Computes \eqn{h(x)^\top \beta} for a mean whose coefficients are known without data: they are
#' fixed, or have a Gaussian prior, whose mean is then used. A polynomial also needs its `center`
#' and `scale`.
#'
#' @param mean A [mean function][gp_means].
#' @param x Numeric vector (one value per point), or matrix or data frame (one row per point).
#' @return Numeric vector with one value per point.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @examples
#' evaluate_mean(linear_mean(c(1, 0.5)), 0:4)
#' evaluate_mean(polynomial_mean(2, c(0, 0, 1), center = 2, scale = 1), 0:4)
#' @export
evaluate_mean <- function(mean, x) {
  mean <- check_mean(mean)
  fixed_mean_values(mean, as_inputs(x))
}

#' @param mean Checked mean specification.
#' @param x Numeric matrix from `as_inputs()`.
#' @noRd
fixed_mean_values <- function(mean, x) {
  mean <- unclass(mean)
  basis <- mean_basis(mean, x)
  treatment <- mean_treatment(mean, ncol(basis))
  if (treatment$method != "fixed" && treatment$method != "gaussian") {
    refuse(
      "`mean` has no value before fitting, because its coefficients are ",
      format_treatment(mean$coefficients), ". Give them as numbers, such as `coef(model)`, ",
      "or give `coefficient_prior()` a `covariance`."
    )
  }
  known_mean(mean, x, basis, treatment$values)
}

#' @rdname gp_means
#' @export
format.gaussianprocesses_mean <- function(x, ...) {
  chkDots(...)
  x <- unclass(check_mean(x))
  settings <- c(
    if (!is.null(x$degree)) paste0("degree=", x$degree),
    if (!is.null(x$parameters$value)) paste0("value=", format_number(x$parameters$value)),
    if (length(x$coefficients) > 0L) format_treatment(x$coefficients)
  )
  paste0(mean_types[[x$type]]$label, "(", paste(settings, collapse = ", "), ")")
}

#' @rdname gp_means
#' @export
print.gaussianprocesses_mean <- function(x, ...) {
  chkDots(...)
  writeLines(format(x))
  invisible(x)
}
