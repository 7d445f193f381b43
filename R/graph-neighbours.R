# From what users hold to the neighbours of areas, and from those to the matrix of a graph kernel.
# "Edges" are a list: the number of nodes (`size`), their `names` or `NULL`, and for each pair of
# neighbours its nodes `i` > `j` and its weight `x`.

#' Read a neighbour list or an adjacency matrix
#'
#' @param graph The argument, any R object.
#' @return Edges.
#' @noRd
read_neighbours <- function(graph) {
  if (inherits(graph, "listw")) graph <- graph$neighbours
  links <- if (is.matrix(graph) || inherits(graph, "Matrix")) {
    matrix_entries(graph, "graph")
  } else if (is.list(graph) && !is.data.frame(graph) && length(graph) > 0L) {
    list_entries(graph)
  } else {
    refuse(
      "`graph` must be a neighbour list, as from `spdep::poly2nb()`, or an adjacency matrix, not ",
      describe(graph), "."
    )
  }
  if (any(links$x < 0)) {
    refuse(
      "`graph` must hold 1, or a positive weight, for neighbours, and otherwise 0. For a ",
      "precision matrix, use `gp(id, precision = )`."
    )
  }
  edges <- lower_triangle(links, "graph", paste(
    "For a neighbour list, use `spdep::make.sym.nb()`. For weights, use `style = \"B\"`, which",
    "does not standardise the rows."
  ))
  keep_entries(edges, edges$i != edges$j)
}

#' @param entries List of `size`, `names`, and the vectors `i`, `j` and `x`.
#' @param kept Logical vector.
#' @noRd
keep_entries <- function(entries, kept) {
  entries[c("i", "j", "x")] <- lapply(entries[c("i", "j", "x")], `[`, kept)
  entries
}

#' The entries of a neighbour list: spdep's, sf's, or a named list of positions or names
#'
#' @param graph List.
#' @noRd
list_entries <- function(graph) {
  names <- if (is.null(names(graph))) attr(graph, "region.id") else names(graph)
  size <- length(graph)
  i <- rep.int(seq_len(size), lengths(unclass(graph)))
  j <- unlist(graph, use.names = FALSE)
  if (is.character(j) || is.factor(j)) j <- match(as.character(j), names)
  sound <- length(i) == length(j) && (is.null(j) || is.numeric(j)) && all(j %in% 0:size)
  if (!sound || !length(names) %in% c(0L, size)) {
    refuse("Each element of `graph` must hold the positions, or the names, of other elements.")
  }
  # spdep writes 0 for the neighbours of an island.
  kept <- j != 0 & !duplicated(i + size * as.double(j))
  entries <- list(size = size, names = names, i = i, j = as.integer(j), x = rep(1, length(i)))
  keep_entries(entries, kept)
}

#' Check a square matrix, and give the names of its rows
#'
#' @param square The argument: a matrix of base R or of the Matrix package.
#' @param name String, the argument's name.
#' @noRd
square_names <- function(square, name) {
  plain <- is.matrix(square) && (is.numeric(square) || is.logical(square))
  if (!plain && !inherits(square, "Matrix") || nrow(square) != ncol(square) || nrow(square) == 0L) {
    refuse("`", name, "` must be a square matrix of numbers, not ", describe(square), ".")
  }
  names <- if (is.null(rownames(square))) colnames(square) else rownames(square)
  if (!is.null(colnames(square)) && !identical(colnames(square), names)) {
    refuse("The rows and the columns of `", name, "` must have the same names, in the same order.")
  }
  if (!is.finite(sum(square))) refuse("`", name, "` must not have infinite or missing values.")
  names
}

#' The entries of a square matrix that are not zero
#'
#' @inheritParams square_names
#' @noRd
matrix_entries <- function(square, name) {
  names <- square_names(square, name)
  find <- if (is.matrix(square)) which else Matrix::which
  at <- unname(find(square != 0, arr.ind = TRUE))
  list(size = nrow(square), names = names, i = at[, 1L], j = at[, 2L], x = as.double(square[at]))
}

# A matrix that `solve()` gave is symmetric to half the digits, unless it is nearly singular.
symmetry_tolerance <- 1e-8

#' Keep the lower triangle of entries, which must be symmetric up to rounding
#'
#' @inheritParams keep_entries
#' @inheritParams square_names
#' @param way_out String that closes the refusal.
#' @noRd
lower_triangle <- function(entries, name, way_out) {
  position <- function(i, j) i + entries$size * (j - 1)
  mirrored <- entries$x[match(position(entries$j, entries$i), position(entries$i, entries$j))]
  mirrored[is.na(mirrored)] <- 0
  bad <- which(abs(entries$x - mirrored) > symmetry_tolerance * max(abs(entries$x), 0))[1L]
  if (!is.na(bad)) {
    refuse(
      "`", name, "` must be symmetric, but it has ", format_number(entries$x[bad]), " from ",
      entries$i[bad], " to ", entries$j[bad], " and ", format_number(mirrored[bad]), " back. ",
      way_out
    )
  }
  keep_entries(entries, entries$i >= entries$j)
}

#' Make neighbours of the areas whose polygons share a point
#'
#' @param polygons An `sfc` of polygons.
#' @param node Integer vector: the area to which each belongs.
#' @return Edges, without names.
#' @noRd
touching_areas <- function(polygons, node) {
  # Borders that differ by rounding still meet, and contact is the same in any projection.
  plane <- sf::st_set_crs(polygons, NA)
  plane <- sf::st_set_precision(plane, 2^30 / 2^ceiling(log2(max(abs(sf::st_bbox(plane))))))
  touching <- with_cause(sf::st_intersects(plane), "The polygons of `data` cannot be compared")
  i <- rep.int(node, lengths(touching))
  j <- node[unlist(touching)]
  size <- max(node)
  edges <- list(size = size, names = NULL, i = i, j = j, x = rep(1, length(i)))
  keep_entries(edges, i > j & !duplicated(i + size * as.double(j)))
}

#' Number the connected components from 1, giving islands 0
#'
#' Each round hangs every tree under a neighbouring one with a smaller root, and flattens the trees.
#'
#' @param edges Edges.
#' @noRd
graph_components <- function(edges) {
  root <- seq_len(edges$size)
  repeat {
    high <- pmax(root[edges$i], root[edges$j])
    low <- pmin(root[edges$i], root[edges$j])
    joins <- which(high != low)
    if (length(joins) == 0L) break
    joins <- joins[order(-low[joins])] # the last assignment counts
    root[high[joins]] <- low[joins]
    while (any(root != root[root])) root <- root[root]
  }
  match(root, which(tabulate(root) > 1L), nomatch = 0L)
}

#' The Laplacian: each node's total weight on the diagonal, and minus the weights off it
#'
#' @inheritParams graph_components
#' @return The `graph` of `graph_kernel()`, without constraints.
#' @noRd
graph_laplacian <- function(edges) {
  nodes <- seq_len(edges$size)
  degree <- rowsum(c(numeric(edges$size), edges$x, edges$x), c(nodes, edges$i, edges$j))
  list(
    size = edges$size, i = c(nodes, edges$i), j = c(nodes, edges$j), x = c(degree, -edges$x),
    component = integer(edges$size)
  )
}

#' The precision of an intrinsic autoregression whose typical variance is 1
#'
#' Each connected component sums to zero, and is scaled so that the geometric mean of its variances
#' is 1. An island is independent, with variance 1.
#'
#' @inheritParams graph_components
#' @noRd
scaled_icar <- function(edges) {
  graph <- graph_laplacian(edges)
  graph$component <- graph_components(edges)
  graph$x[which(graph$component == 0L)] <- 1
  typical <- exp(stats::ave(log(graph_variances(graph)), graph$component))
  graph$x <- graph$x * typical[graph$i]
  graph
}
