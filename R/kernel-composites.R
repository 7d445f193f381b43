#' Combine kernels
#'
#' A sum describes independent functions added together, and a product a pattern that one kernel
#' modulates in another. `a + b` and `a * b` are short for `sum_kernel(a, b)` and
#' `product_kernel(a, b)`, and `2 * a` for `scale_kernel(a, 2)`. A chain such as `a + b + c` gives
#' one sum of three, whereas the functions keep the nesting that they are given.
#'
#' `changepoint_kernel()` passes from one function to another, independent of it:
#' \deqn{(1 - s(x)) (1 - s(x')) k_{before}(x, x') + s(x) s(x') k_{after}(x, x'),}
#' where \eqn{s} is the logistic function of `steepness * (x[, column] - location)`.
#'
#' A kernel may be nested 100 deep, and have 1,000 parts and a million parameters.
#'
#' @param ... Two or more kernels. Names are ignored.
#' @param kernel,before,after Kernels.
#' @param scale Positive number that multiplies the covariance.
#' @param columns Distinct positive whole numbers: the input columns that `kernel` receives, in this
#'   order. Within another selection they count among the columns selected there.
#' @param location Number, the middle of the change.
#' @param steepness Positive number. Most of the change happens within `2 / steepness` of
#'   `location`.
#' @param column Positive whole number, the input column along which the change happens. Both
#'   kernels receive all columns.
#' @param e1,e2 Kernels; for `*`, one may be a positive number.
#' @return A kernel, whose field `children` holds the kernels given. [kernel_parameters()] explains
#'   how their parameters are named.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @family kernels
#' @examples
#' # A trend, and a yearly cycle whose shape drifts
#' linear_kernel() + periodic_kernel(period = 12) * rbf_kernel(length_scale = 60)
#'
#' # Space in columns 1 and 2, time in column 3
#' select_dimensions(matern32_kernel(), 1:2) * select_dimensions(matern12_kernel(), 3)
#'
#' changepoint_kernel(rbf_kernel(), matern12_kernel(), location = 5, steepness = 4)
#' @name kernel_composition
NULL

#' @rdname kernel_composition
#' @export
sum_kernel <- function(...) {
  combine_kernels("sum", list(...))
}

#' @rdname kernel_composition
#' @export
product_kernel <- function(...) {
  combine_kernels("product", list(...))
}

#' @param type String: `"sum"` or `"product"`.
#' @param kernels List of the user's arguments.
#' @noRd
combine_kernels <- function(type, kernels) {
  if (length(kernels) < 2L) {
    refuse(
      "`", type, "_kernel()` needs two or more kernels, but got ", length(kernels), ". ",
      "For a list of kernels, use `do.call()`."
    )
  }
  names(kernels) <- NULL
  new_kernel(type, children = kernels)
}

#' @rdname kernel_composition
#' @export
scale_kernel <- function(kernel, scale = 1) {
  if (missing(kernel)) refuse_missing("kernel")
  new_kernel("scale", list(scale = scale), list(kernel = kernel))
}

#' @rdname kernel_composition
#' @export
select_dimensions <- function(kernel, columns) {
  if (missing(kernel)) refuse_missing("kernel")
  columns <- check_numbers(columns, "columns")
  for (column in columns) check_count(column, "columns")
  columns <- as.integer(columns)
  if (length(columns) > 1L && anyDuplicated(columns)) {
    refuse("`columns` must be distinct, but ", columns[anyDuplicated(columns)], " is repeated.")
  }
  new_kernel("select", children = list(kernel = kernel), columns = columns)
}

#' @rdname kernel_composition
#' @export
changepoint_kernel <- function(before, after, location = 0, steepness = 1, column = 1L) {
  check_supplied(c(before = missing(before), after = missing(after)))
  new_kernel(
    "changepoint", list(location = location, steepness = steepness),
    list(before = before, after = after),
    column = check_count(column, "column")
  )
}

#' @rdname kernel_composition
#' @export
`+.gaussianprocesses_kernel` <- function(e1, e2) {
  if (missing(e2)) e1 else chain_kernels("sum", e1, e2)
}

#' @rdname kernel_composition
#' @export
`*.gaussianprocesses_kernel` <- function(e1, e2) {
  check_supplied(c(e2 = missing(e2)))
  if (is.numeric(e1)) {
    scale_kernel(e2, e1)
  } else if (is.numeric(e2)) {
    scale_kernel(e1, e2)
  } else {
    chain_kernels("product", e1, e2)
  }
}

#' Combine two operands, merging any that is already of this type
#'
#' @inheritParams combine_kernels
#' @param e1,e2 The operands, any R objects.
#' @noRd
chain_kernels <- function(type, e1, e2) {
  parts <- function(operand, name) {
    check_kernel(operand, name = name)
    if (identical(operand$type, type)) operand$children else list(operand)
  }
  combine_kernels(type, c(parts(e1, "e1"), parts(e2, "e2")))
}
