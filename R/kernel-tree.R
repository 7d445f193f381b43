# A kernel is a tree of lists. What each type of node holds comes from the table in
# src/kernel/types.c, so the functions here and in kernel-parameters.R serve every type alike.

# The limits of src/kernel/node.h, which bound every recursion over a kernel.
kernel_limits <- list(depth = 100L, nodes = 1000L, parameters = 1000000L)

kernel_cache <- new.env(parent = emptyenv())

#' The table of kernel types
#'
#' @return List by type. Each entry has `label`, `children` (their number; `NA` for two or more),
#'   `additive`, `own_column`, `radial`, `differentiable` (in its inputs), `prefixes` (for the paths
#'   of a fixed number of children), and the parameters' `names`, `unit`, `positive`, `per_column`
#'   and `skipped`.
#' @noRd
kernel_types <- function() {
  if (is.null(kernel_cache$types)) {
    types <- .Call(ffi_kernel_types)
    # C resolves a selection as it reads the tree, so it has no entry there.
    types$select <- utils::modifyList(
      types$sum,
      list(label = "SelectDimensions", children = 1L, prefixes = "")
    )
    types$scale$prefixes <- "kernel."
    types$anisotropy$prefixes <- "kernel."
    types$changepoint$prefixes <- c("before.", "after.")
    types$derivative <- NULL # only `derivative_kernel()` makes it, on the way to C
    kernel_cache$types <- types
  }
  kernel_cache$types
}

#' Build a node, checking its parameters against the table
#'
#' @param type String, a name in `kernel_types()`.
#' @param parameters Named list of the user's arguments, in the table's order.
#' @param children List of the user's arguments that must be kernels, named as those arguments or,
#'   if they came through dots, not at all.
#' @param ... Further fields.
#' @noRd
new_kernel <- function(type, parameters = list(), children = list(), ...) {
  kernel <- list(type = type, parameters = parameters, children = `names<-`(children, NULL), ...)
  class(kernel) <- "gaussianprocesses_kernel"
  is_plain <- TRUE
  for (value in parameters) is_plain <- is_plain && is.null(attributes(value))
  if (is_plain && .Call(ffi_kernel_is_sound, kernel, kernel_types(), NULL)) {
    return(kernel)
  }
  # Convert the arguments, or find the one at fault.
  entry <- kernel_types()[[type]]
  for (p in seq_along(parameters)) {
    check <- if (entry$per_column[p]) check_numbers else check_number
    sign <- if (entry$positive[p]) "positive" else "any"
    kernel$parameters[[p]] <- check(parameters[[p]], entry$names[p], sign)
  }
  labels <- if (is.null(names(children))) paste0("..", seq_along(children)) else names(children)
  for (i in seq_along(children)) check_kernel_class(children[[i]], labels[i])
  if (length(children) > 0L) check_kernel(kernel) else kernel
}

#' @param kernel The argument, any R object.
#' @param name String, the argument's name.
#' @noRd
check_kernel_class <- function(kernel, name) {
  check_class(kernel, name, "kernel", "a kernel constructor such as `rbf_kernel()`")
}

#' Check a kernel, and that it fits inputs with a given number of columns
#'
#' @inheritParams check_kernel_class
#' @param columns Whole number of input columns, or `NULL` if that is not known yet.
#' @return The kernel.
#' @noRd
check_kernel <- function(kernel, columns = NULL, name = "kernel") {
  if (missing(kernel)) refuse_missing(name)
  # Listing the nodes words the fault.
  if (!kernel_is_sound(kernel, columns)) kernel_nodes(kernel, columns, name)
  kernel
}

#' @inheritParams check_kernel
#' @noRd
kernel_is_sound <- function(kernel, columns) {
  .Call(ffi_kernel_is_sound, kernel, kernel_types(), columns)
}

#' Check a kernel and list its nodes, each before its children
#'
#' @inheritParams check_kernel
#' @return List with, for each node: `kernel`, its `entry` in `kernel_types()`, the `prefix` of its
#'   paths, and the input `columns` that it reads (`NULL` if not known).
#' @noRd
kernel_nodes <- function(kernel, columns = NULL, name = "kernel") {
  walk_kernel(kernel, columns, name, "nodes")
}

#' @inheritParams check_kernel
#' @param wanted String: `"nodes"` or `"parameters"`.
#' @noRd
walk_kernel <- function(kernel, columns, name, wanted) {
  if (missing(kernel)) refuse_missing(name)
  found <- .Call(ffi_kernel_walk, kernel, kernel_types(), columns, wanted)
  if (!is.null(found$kind)) {
    check_kernel_class(kernel, name)
    refuse_kernel(found, name)
  }
  found$value
}

#' What each child adds to the paths below it
#'
#' @param entry List, the parent's entry in `kernel_types()`.
#' @param count Whole number of children.
#' @noRd
child_prefixes <- function(entry, count) {
  if (is.na(entry$children)) paste0("kernel", seq_len(count), ".") else entry$prefixes
}

#' Word a fault that src/ffi/kernel-tree.c has found
#'
#' @param fault List: its `kind`; the `node`, with the `prefix` of its paths and the `width` of its
#'   input; and the `position` of the parameter or column concerned.
#' @param name String, the argument's name.
#' @noRd
refuse_kernel <- function(fault, name) {
  place <- describe_place(fault$prefix)
  parameter <- if (fault$kind %in% c("value", "width")) fault$node$parameters[fault$position]
  damaged <- function(...) {
    refuse(
      "`", name, "` is damaged", place, ": ", ..., ". Build it with the kernel constructors, and ",
      "change it with `update_kernel_parameters()`."
    )
  }
  switch(fault$kind,
    type = damaged("its type is unknown"),
    children = damaged("it has the wrong number of children"),
    parameters = damaged("it has the wrong parameters"),
    value = damaged("`", names(parameter), "` is ", describe(parameter[[1L]])),
    columns = damaged("its columns are not distinct positive integers"),
    column = damaged("it must name one column"),
    size = refuse(
      "`", name, "` is too large: a kernel may be nested ", kernel_limits$depth, " deep and have ",
      kernel_limits$nodes, " parts and ", kernel_limits$parameters, " parameters. Use fewer ",
      "parts, or give many terms to one `sum_kernel()` instead of nesting them."
    ),
    width = refuse(
      "`", fault$prefix, names(parameter), "` has ", lengths(parameter), " values, but that part ",
      "of `", name, "` receives ", fault$width, " input column(s). Give one value, or one for ",
      "each column."
    ),
    reach = refuse(
      "`", name, "` uses column ", fault$position, place, ", but receives only ", fault$width,
      " input column(s) there. Columns count from 1 within any enclosing `select_dimensions()`."
    )
  )
}

#' @param prefix String that starts the paths of a node.
#' @noRd
describe_place <- function(prefix) {
  if (nzchar(prefix)) paste0(" at `", sub("[.]$", "", prefix), "`")
}
