# Noticing a field whose range is below the spacing of the data, and which therefore acts as noise.

#' The paths of the length scales of such fields
#'
#' @param model A model from an optimiser.
#' @noRd
noise_like_lengths <- function(model) {
  table <- kernel_parameter_table(model$kernel, ncol(model$x))
  types <- vapply(kernel_nodes(model$kernel), function(node) node$kernel$type, "")
  table$type <- types[table$leaf]
  # A screen of 100 rows is cheap, and can only overstate their spacing.
  short <- relative_spacing(model$x, table, 100L) > 1 / 2
  if (any(short)) table$path[relative_spacing(model$x, table, nrow(model$x)) > 1]
}

#' The median distance from a row to its nearest neighbour, in each part's own length scales
#'
#' A replicate is a neighbour at no distance, since it tells a field from noise at any range. Rows
#' that a factor `by` makes independent are no neighbours.
#'
#' @param x Numeric matrix of the inputs.
#' @param table List from `kernel_parameter_table()`, with the `type` of each parameter's leaf.
#' @param size Whole number of rows to look at.
#' @return A number for each parameter, which is 0 unless it is a length.
#' @noRd
relative_spacing <- function(x, table, size) {
  x <- x[spread_positions(nrow(x), size), , drop = FALSE]
  spacing <- numeric(length(table$path))
  for (leaf in unique(table$leaf[table$unit == "length"])) {
    lengths <- which(table$leaf == leaf & table$unit == "length")
    points <- t(t(x[, unlist(table$columns[lengths]), drop = FALSE]) / table$value[lengths])
    by <- table$term == table$term[lengths[1L]] & table$type == "white_noise"
    # The probes are taken in order of value, so that the order of the rows does not matter.
    probes <- order(points[, 1L])[spread_positions(nrow(x), max(2e6 %/% length(points), 15L))]
    group <- row_groups(x, unlist(table$columns[by]))$index
    spacing[lengths] <- median_spacing(points, probes, rep_len(as.double(group), nrow(x)))
  }
  spacing
}
