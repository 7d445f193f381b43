# The part for gp(id, covariance =), and the matching of `id` with nodes, which areal() shares.
# formula-parts.R explains the functions of a part.

#' Individuals whose covariance or precision matrix is known, up to a factor
#'
#' @noRd
relatives_kind <- function() {
  list(
    random = TRUE, settle = settle_relatives, inputs = node_numbers, panels = level_panels,
    describe = function(part) sprintf("%d individuals in %s", level_count(part), part$label),
    report = function(part, rows) plain_rows(replace(rows, "value", rows$value / part$variance))
  )
}

#' @inheritParams settle_groups
#' @return The part, with the matrix's names as its `levels`, and the mean `variance` that it gives.
#' @noRd
settle_relatives <- function(part, frame) {
  settings <- part$settings
  known <- if (is.null(settings[["precision"]])) {
    read_covariance(settings[["covariance"]])
  } else {
    read_precision(settings$precision)
  }
  part <- name_nodes(part, frame, known$names, known$graph$size)
  part$variance <- known$variance
  with_leaf(part, graph_kernel(known$graph), unit_variance = known$variance)
}

#' Give a part, as its `levels`, what its `id` holds for each node
#'
#' @inheritParams settle_groups
#' @param names Vector of the nodes' names, or `NULL` if `id` holds their positions.
#' @param size Whole number of nodes.
#' @noRd
name_nodes <- function(part, frame, names, size) {
  if (anyNA(names) || anyDuplicated(names)) {
    refuse("The names in the graph or matrix of `", part$label, "` must be distinct, and not NA.")
  }
  part$levels <- group_levels(group_columns(part, frame), part$label)
  part$levels[[1L]] <- if (is.null(names)) seq_len(size) else names
  node_numbers(part, frame)
  part
}

#' @inheritParams settle_groups
#' @noRd
node_numbers <- function(part, frame) {
  ids <- group_columns(part, frame)[[1L]]
  nodes <- part$levels[[1L]]
  numbers <- match_values(ids, nodes)
  if (anyNA(numbers)) {
    unknown <- value_labels(distinct_values(ids[is.na(numbers)])$values)
    refuse(
      "`", names(part$levels), "` has ", format_names(unknown), ", which the graph or matrix of `",
      part$label, "` lacks. ", new_label_cause(ids, nodes),
      if (identical(nodes, seq_along(nodes))) {
        paste0(" It is matched by position, from 1 to ", length(nodes), ": give it names, or ")
      } else {
        paste0(" Its names are ", format_names(value_labels(nodes)), ": match those, or ")
      },
      "fit with one that has every level, with data or without."
    )
  }
  as.double(numbers)
}
