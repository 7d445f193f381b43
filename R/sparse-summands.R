# The structure that a kernel declares. Each summand is a product of factors, and the type of each
# says what it does to the summand's effects.

#' Take a kernel apart into its summands, numbered as `kernel_terms()` in C numbers them
#'
#' @param kernel Checked kernel.
#' @param width Whole number of input columns.
#' @return A list with a result of `describe_summand()` for each.
#' @noRd
kernel_summands <- function(kernel, width) {
  types <- kernel_types()
  used <- 0L
  as_factor <- function(node, columns) {
    count <- if (node$type == "scale") 1L else parameter_count(node)
    used <<- used + count
    list(list(kernel = node, columns = columns, parameters = used - count + seq_len(count)))
  }
  factors <- function(node, columns) {
    switch(node$type,
      select = factors(node$children[[1L]], columns[node$columns]),
      product = do.call(c, lapply(node$children, factors, columns)),
      scale = c(as_factor(node, NULL), factors(node$children[[1L]], columns)),
      as_factor(node, columns)
    )
  }
  summands <- function(node, columns, scales) {
    if (!types[[node$type]]$additive) {
      return(list(c(scales, factors(node, columns))))
    }
    if (node$type == "select") columns <- columns[node$columns]
    if (node$type == "scale") scales <- c(scales, as_factor(node, NULL))
    do.call(c, lapply(node$children, summands, columns, scales))
  }
  products <- summands(kernel, seq_len(width), list())
  Map(describe_summand, products, seq_along(products))
}

#' @param node Kernel.
#' @noRd
parameter_count <- function(node) {
  sum(lengths(node$parameters), vapply(node$children, parameter_count, 0L))
}

#' @inheritParams parameter_count
#' @noRd
summand_count <- function(node) {
  if (kernel_types()[[node$type]]$additive) sum(vapply(node$children, summand_count, 0L)) else 1L
}

#' @inheritParams parameter_count
#' @noRd
leaf_count <- function(node) {
  max(sum(vapply(node$children, leaf_count, 0L)), 1L)
}

#' Sort a summand's factors by what they do
#'
#' White noise splits a function into independent groups. A factor that is linear in columns of its
#' own only weights the effects. What is left is the core.
#'
#' @param factors List with each factor's `kernel`, the `columns` that it receives, and the numbers
#'   of its `parameters`.
#' @param number Whole number, the summand's position.
#' @return A list: `summand`; the `columns` that it reads, and among them the `groups`, `by` and
#'   `inputs` (of the core); its `parameters`, and the `scales` among them; the `factors` of the
#'   core; and as kernels on `columns` alone, the `core` and the `whole`.
#' @noRd
describe_summand <- function(factors, number) {
  types <- vapply(factors, function(factor) factor$kernel$type, "")
  reads <- lapply(factors, function(factor) columns_read(factor$kernel, factor$columns))
  read_by <- function(chosen) unique(as.integer(unlist(reads[chosen])))
  in_core <- !types %in% c("scale", "white_noise")
  weighting <- Find(function(i) {
    is_linear(factors[[i]]$kernel) && !any(reads[[i]] %in% read_by(-i)) &&
      (length(reads[[i]]) == 1L || sum(in_core) == 1L)
  }, which(in_core))
  in_core[weighting] <- FALSE
  columns <- sort(read_by(TRUE))
  units <- vapply(kernel_types()[types], function(entry) c(entry$unit, "")[1L], "")
  has_scale <- types == "scale" | units %in% amplitude_units
  parameters <- lapply(factors, `[[`, "parameters")
  list(
    summand = number, columns = columns, groups = read_by(types == "white_noise"),
    by = read_by(weighting), inputs = read_by(in_core), parameters = unlist(parameters),
    scales = vapply(parameters[has_scale], `[`, 0L, 1L), factors = factors[in_core],
    core = if (any(in_core)) product_on(factors[in_core], columns),
    whole = product_on(factors, columns)
  )
}

# The nodes that only pass their columns on.
combining_types <- c("select", "sum", "product", "scale", "changepoint")

#' @param node Kernel.
#' @param columns Integer vector: the input columns that it receives, or `NULL` for none.
#' @noRd
columns_read <- function(node, columns) {
  if (!node$type %in% combining_types || is.null(columns)) {
    return(columns)
  }
  if (node$type == "select") columns <- columns[node$columns]
  unique(c(columns[node[["column"]]], unlist(lapply(node$children, columns_read, columns))))
}

#' Whether a kernel's functions are linear in its columns
#'
#' @inheritParams columns_read
#' @noRd
is_linear <- function(node) {
  node$type %in% c("linear", "projection") ||
    node$type %in% c("select", "sum", "scale") && all(vapply(node$children, is_linear, NA))
}

#' The product of some factors, as C reads it, on a matrix of only some input columns
#'
#' @inheritParams describe_summand
#' @param kept Integer vector of those columns.
#' @noRd
product_on <- function(factors, kept) {
  relabel <- function(node, columns) {
    if (node$type == "select") {
      return(relabel(node$children[[1L]], columns[node$columns]))
    }
    if (!node$type %in% combining_types) {
      return(list(type = "select", children = list(node), columns = match(columns, kept)))
    }
    if (node$type == "changepoint") node$column <- match(columns[node$column], kept)
    node$children <- lapply(node$children, relabel, columns)
    node
  }
  is_scale <- vapply(factors, function(factor) is.null(factor$columns), NA)
  parts <- lapply(factors[!is_scale], function(factor) relabel(factor$kernel, factor$columns))
  product <- if (length(parts) == 1L) parts[[1L]] else list(type = "product", children = parts)
  for (factor in factors[is_scale]) {
    product <- list(type = "scale", parameters = factor$kernel$parameters, children = list(product))
  }
  product
}
