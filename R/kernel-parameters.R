#' Describe a kernel's parameters, one row each, in flat order
#'
#' Checks the kernel as `check_kernel()` does.
#'
#' @inheritParams check_kernel
#' @return List of vectors of equal length:
#' * `path`, `value` (natural scale) and `positive`.
#' * `unit`, which says how the parameter scales with the data:
#'   * `"variance"`: the squared response.
#'   * `"slope_variance"`: the squared response over the squared inputs.
#'   * `"length"`, `"period"`: the inputs.
#'   * `"location"`: a position on an input's axis, so it also moves with an offset.
#'   * `"frequency"` (real, in cycles), `"steepness"`: one over the inputs.
#'   * `"squared_frequency"`: one over the squared inputs.
#'   * `"dimensionless"`, `"smoothness"`: neither.
#'   * `"loading"`, `"log_stretch"`, `"fisher_z"`: neither, and real.
#' * `columns`: list of the input columns concerned: its own for one of several per-column values,
#'   and otherwise all that its node reads. Elements are `NULL` if the argument `columns` is.
#' * `leaf`: the number of its node, counting depth first.
#' * `term`: the number of its additive term, as `kernel_terms()` in C counts them (but from 1). A
#'   scaling of several terms gets the first.
#' * `carries_variance`: `TRUE` for the amplitudes (the first two units) that take on the response's
#'   scale: multiplying all of them by a number multiplies the kernel by it. `FALSE` for those under
#'   a scaling or in a product's later factors, and for every other parameter.
#' @noRd
kernel_parameter_table <- function(kernel, columns = NULL) {
  walk_kernel(kernel, columns, "kernel", "parameters")
}

#' Replace all of a kernel's parameters, unchecked
#'
#' @param kernel Kernel that has been checked.
#' @param values Numeric vector on the natural scale, in flat order.
#' @noRd
set_kernel_values <- function(kernel, values) {
  values <- as.double(values)
  used <- 0L
  fill <- function(node) {
    for (p in seq_along(node$parameters)) {
      count <- length(node$parameters[[p]])
      node$parameters[[p]] <- values[used + seq_len(count)]
      used <<- used + count
    }
    for (i in seq_along(node$children)) node$children[[i]] <- fill(node$children[[i]])
    node
  }
  fill(kernel)
}

#' Read and change a kernel's parameters
#'
#' Every parameter has a path: its name, after the names of the parts that contain it.
#'
#' | Part | Paths, in order |
#' |---|---|
#' | a basic kernel | its arguments, such as `variance`, `length_scale` |
#' | one value per column | `length_scale[1]`, `length_scale[2]`, ... |
#' | [sum_kernel()], [product_kernel()] | `kernel1.*`, `kernel2.*`, ... |
#' | [scale_kernel()] | `scale`, `kernel.*` |
#' | [select_dimensions()] | those of the kernel inside |
#' | [changepoint_kernel()] | `location`, `steepness`, `before.*`, `after.*` |
#'
#' @param kernel A kernel, such as [rbf_kernel()].
#' @param flatten `TRUE` for a named vector, `FALSE` for nested lists.
#' @param parameters Named numeric vector of new values, on their natural scale, for any of the
#'   paths.
#' @return `kernel_parameters()` gives the values on their natural scale: a vector named by path, or
#'   lists named by the parts of the paths, with per-column values kept together.
#'   `update_kernel_parameters()` gives a new kernel.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @family kernels
#' @examples
#' kernel <- rbf_kernel(length_scale = c(1, 2)) + linear_kernel()
#' kernel_parameters(kernel, flatten = TRUE)
#' update_kernel_parameters(kernel, c("kernel1.length_scale[2]" = 5))
#' @export
kernel_parameters <- function(kernel, flatten = FALSE) {
  if (!check_flag(flatten, "flatten")) {
    return(nested_parameters(check_kernel(kernel)))
  }
  table <- kernel_parameter_table(kernel)
  stats::setNames(table$value, table$path)
}

#' @param node Kernel that has been checked.
#' @noRd
nested_parameters <- function(node) {
  children <- lapply(node$children, nested_parameters)
  parts <- child_prefixes(kernel_types()[[node$type]], length(children))
  if (identical(parts, "")) {
    return(children[[1L]])
  }
  c(node$parameters, stats::setNames(children, sub(".", "", parts, fixed = TRUE)))
}

#' @rdname kernel_parameters
#' @export
update_kernel_parameters <- function(kernel, parameters) {
  table <- kernel_parameter_table(kernel)
  values <- check_numbers(parameters, "parameters")
  paths <- names(parameters)
  if (!has_distinct_names(paths)) {
    refuse(
      "`parameters` must name each value once, by one of the paths ", format_names(table$path), "."
    )
  }
  rows <- match(paths, table$path)
  if (anyNA(rows)) {
    refuse(
      "`parameters` names ", format_names(paths[is.na(rows)]), ", but the kernel's paths are ",
      format_names(table$path), ". See `kernel_parameters(kernel, flatten = TRUE)`."
    )
  }
  for (i in which(table$positive[rows] & values <= 0)) check_number(values[i], paths[i], "positive")
  set_kernel_values(kernel, replace(table$value, rows, values))
}
