# Smaller problems on which to try many starts.

# Up to this many rows, a problem is cheap enough to be explored as it is.
stand_in_limit <- 500L

#' A cheap problem whose optima lie near those of a dear one
#'
#' @param problem List from `exact_problem()` or `latent_problem()`.
#' @param space List from `search_space()`.
#' @return A problem with the same parameters, or `NULL` if this one is cheap already.
#' @noRd
stand_in_problem <- function(problem, space) {
  if (nrow(problem$x) <= stand_in_limit || !any(space$block == "kernel")) {
    return(NULL)
  }
  read <- unique(unlist(space$table$columns))
  subset <- subset_problem(problem, representative_rows(problem$x[, read, drop = FALSE], 250L))
  subset[c("approximation", "sparse")] <- list(NULL)
  subset
}

#' The same problem on some of its rows
#'
#' The coefficients keep their meaning, and a few rows may be added so that all can be estimated.
#'
#' @inheritParams stand_in_problem
#' @param rows Integer vector of distinct row numbers.
#' @noRd
subset_problem <- function(problem, rows) {
  n <- nrow(problem$x)
  columns <- problem$design$columns
  if (!is.null(columns) && qr(columns[rows, , drop = FALSE])$rank < ncol(columns)) {
    rows <- union(rows, utils::head(qr(t(columns), LAPACK = TRUE)$pivot, ncol(columns)))
  }
  take <- function(field) {
    if (NROW(field) != n) field else if (is.matrix(field)) field[rows, , drop = FALSE] else field[rows]
  }
  take_fields <- function(list, names) {
    names <- intersect(names, names(list))
    replace(list, names, lapply(list[names], take))
  }
  problem <- take_fields(problem, c("x", "observation", "noise_variance", "start"))
  problem$data <- take_fields(problem$data, setdiff(names(problem$data), "levels"))
  problem$design <- take_fields(problem$design, c("basis", "columns", "offset"))
  with_layer(problem, !is.null(problem$layer))
}

#' Choose rows that show variation at every scale
#'
#' Rows spread over the whole region hide a short length scale, and a compact cluster hides a long
#' one. So half are spread, and half lie in clusters, some tight and some loose.
#'
#' @param x Numeric matrix.
#' @param size Whole number of rows to choose.
#' @return Increasing row numbers.
#' @noRd
representative_rows <- function(x, size) {
  n <- nrow(x)
  if (n <= size) {
    return(seq_len(n))
  }
  points <- t(x) - colMeans(x)
  points <- points / pmax(rowMeans(abs(points)), .Machine$double.xmin)
  strides <- rep(c(1, sqrt(n / size)), 3L)
  members <- seq_len(size %/% (2L * length(strides))) - 1L
  clusters <- Map(function(centre, stride) {
    # Rounding settles ties on a grid in the same way whatever the units.
    order(signif(colSums((points - points[, centre])^2), 6L))[1L + floor(stride * members)]
  }, spread_rows(n, length(strides)), strides)
  sort(utils::head(unique(c(unlist(clusters), spread_rows(n, size))), size))
}

#' Row numbers that are spread evenly, but fall in step with no period of the data
#'
#' @param n Whole number of rows.
#' @param count Whole number to choose.
#' @return Up to `count` distinct row numbers, of which any leading part is also spread evenly.
#' @noRd
spread_rows <- function(n, count) {
  utils::head(unique(1L + as.integer(n * even_points(2L * count, 1L))), count)
}

#' Points that fill the unit cube evenly, without random numbers
#'
#' Each coordinate advances by a power of the generalized golden ratio.
#'
#' @param count,dimension Whole numbers.
#' @return A matrix with a column per point.
#' @noRd
even_points <- function(count, dimension) {
  ratio <- 2
  for (i in 1:40) ratio <- (1 + ratio)^(1 / (dimension + 1))
  (0.5 + outer(ratio^-seq_len(dimension), seq_len(count))) %% 1
}
