# A kernel is a tree of lists. What each type of node holds comes from the table in
# src/kernel/types.c, so the functions here and in kernel-parameters.R serve every type alike.

# The same limits as in src/kernel/node.h. They bound every recursion over a kernel.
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
#' @param children List of kernels.
#' @param ... Further fields.
#' @noRd
new_kernel <- function(type, parameters = list(), children = list(), ...) {
  entry <- kernel_types()[[type]]
  for (p in seq_along(parameters)) {
    check <- if (entry$per_column[p]) check_numbers else check_number
    sign <- if (entry$positive[p]) "positive" else "any"
    parameters[[p]] <- check(parameters[[p]], entry$names[p], sign)
  }
  kernel <- list(type = type, parameters = parameters, children = unname(children), ...)
  class(kernel) <- "gaussianprocesses_kernel"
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
  kernel_nodes(kernel, columns, name)
  kernel
}

#' Check a kernel and list its nodes, each before its children
#'
#' @inheritParams check_kernel
#' @return List with, for each node: `kernel`, its `entry` in `kernel_types()`, the `prefix` of its
#'   paths, the input `columns` that it reads (`NULL` if not known), its `term` and whether it
#'   `carries_variance`; see `kernel_parameter_table()` for the last two.
#' @noRd
kernel_nodes <- function(kernel, columns = NULL, name = "kernel") {
  check_kernel_class(kernel, name)
  types <- kernel_types()
  nodes <- list()
  terms <- 0L
  parameters <- 0
  visit <- function(node, prefix, columns, depth, term, carries) {
    entry <- node_entry(node, types, prefix, name)
    parameters <<- parameters + sum(lengths(node$parameters))
    check_kernel_size(depth, length(nodes) + 1L, parameters, name)
    if (is.na(term) && !entry$additive) term <- terms <<- terms + 1L
    if (node$type == "select") columns <- pick_columns(node$columns, columns, prefix, name)
    own <- if (entry$own_column) pick_column(node[["column"]], columns, prefix, name) else columns
    check_node_parameters(node$parameters, entry, length(own), prefix, name)
    nodes[[length(nodes) + 1L]] <<- list(
      kernel = node, entry = entry, prefix = prefix, columns = own,
      term = if (is.na(term)) terms + 1L else term, carries_variance = carries
    )
    parts <- child_prefixes(entry, length(node$children))
    for (i in seq_along(parts)) {
      carried <- carries && child_carries_variance(node, i)
      visit(node$children[[i]], paste0(prefix, parts[i]), columns, depth + 1L, term, carried)
    }
  }
  visit(kernel, "", if (!is.null(columns)) seq_len(columns), 1L, NA_integer_, TRUE)
  nodes
}

#' What each child adds to the paths below it
#'
#' @param entry List, the parent's entry in `kernel_types()`.
#' @param count Whole number of children.
#' @noRd
child_prefixes <- function(entry, count) {
  if (is.na(entry$children)) paste0("kernel", seq_len(count), ".") else entry$prefixes
}

#' Whether a child's amplitudes are left to set the size of its parent
#'
#' @param node Kernel with children.
#' @param i Whole number, the child's position.
#' @noRd
child_carries_variance <- function(node, i) {
  node$type != "scale" && (node$type != "product" || i == 1L)
}

#' @param depth,nodes,parameters Numbers, the sizes met so far.
#' @param name String, the argument's name.
#' @noRd
check_kernel_size <- function(depth, nodes, parameters, name) {
  limits <- kernel_limits
  if (depth > limits$depth || nodes > limits$nodes || parameters > limits$parameters) {
    refuse(
      "`", name, "` is too large: a kernel may be nested ", limits$depth, " deep and have ",
      limits$nodes, " parts and ", limits$parameters, " parameters. Use fewer parts, or give ",
      "many terms to one `sum_kernel()` instead of nesting them."
    )
  }
}

#' @param prefix String that starts the paths of a node.
#' @param name String, the argument's name.
#' @param problem String.
#' @noRd
refuse_damaged_kernel <- function(prefix, name, problem) {
  refuse(
    "`", name, "` is damaged", describe_place(prefix), ": ", problem, ". Build it with the kernel ",
    "constructors, and change it with `update_kernel_parameters()`."
  )
}

#' @inheritParams refuse_damaged_kernel
#' @noRd
describe_place <- function(prefix) {
  if (nzchar(prefix)) paste0(" at `", sub("[.]$", "", prefix), "`")
}

#' The table's entry for a node, which must have the shape that the entry describes
#'
#' @param node Any R object.
#' @param types List from `kernel_types()`.
#' @inheritParams refuse_damaged_kernel
#' @noRd
node_entry <- function(node, types, prefix, name) {
  type <- if (is.list(node) && inherits(node, "gaussianprocesses_kernel")) node[["type"]]
  entry <- if (is_one_of(type, names(types))) types[[type]]
  if (is.null(entry)) refuse_damaged_kernel(prefix, name, "its type is unknown")
  count <- if (is_plain_list(node[["children"]])) length(node$children) else -1L
  if (if (is.na(entry$children)) count < 2L else count != entry$children) {
    refuse_damaged_kernel(prefix, name, "it has the wrong number of children")
  }
  parameters <- node[["parameters"]]
  if (!is_plain_list(parameters) || length(parameters) != length(entry$names) ||
        !identical(as.character(names(parameters)), entry$names)) {
    refuse_damaged_kernel(prefix, name, "it has the wrong parameters")
  }
  entry
}

#' @param parameters Named list, a node's parameters.
#' @param entry List, the node's entry in `kernel_types()`.
#' @param width Whole number of columns that the node reads, or 0 if not known.
#' @inheritParams refuse_damaged_kernel
#' @noRd
check_node_parameters <- function(parameters, entry, width, prefix, name) {
  for (p in seq_along(parameters)) {
    value <- parameters[[p]]
    count <- length(value)
    sound <- holds_numbers(value, if (!entry$per_column[p]) 1L) &&
      all(value > 0 | !entry$positive[p])
    if (!sound) {
      problem <- paste0("`", entry$names[p], "` is ", describe(value))
      refuse_damaged_kernel(prefix, name, problem)
    }
    if (count > 1L && width > 0L && count != width - entry$skipped[p]) {
      refuse(
        "`", prefix, entry$names[p], "` has ", count, " values, but that part of `", name,
        "` receives ", width, " input column(s). Give one value, or one for each column."
      )
    }
  }
}

#' Resolve a node's column positions
#'
#' @param positions Integer vector, the node's field.
#' @param columns Integer vector of the input columns that the node receives, or `NULL`.
#' @inheritParams refuse_damaged_kernel
#' @noRd
pick_columns <- function(positions, columns, prefix, name) {
  if (!is.integer(positions) || length(positions) == 0L || !isTRUE(all(positions > 0L)) ||
        anyDuplicated(positions)) {
    refuse_damaged_kernel(prefix, name, "its columns are not distinct positive integers")
  }
  if (!is.null(columns) && max(positions) > length(columns)) {
    refuse(
      "`", name, "` uses column ", max(positions), describe_place(prefix), ", but receives only ",
      length(columns), " input column(s) there. Columns count from 1 within any enclosing ",
      "`select_dimensions()`."
    )
  }
  columns[positions]
}

#' @param position Integer, the field of a node that reads one column.
#' @inheritParams pick_columns
#' @noRd
pick_column <- function(position, columns, prefix, name) {
  if (length(position) != 1L) refuse_damaged_kernel(prefix, name, "it must name one column")
  pick_columns(position, columns, prefix, name)
}
