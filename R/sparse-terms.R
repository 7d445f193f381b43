# The effects of each summand of a kernel, and their map to the rows.
#
# A term is a result of `describe_summand()` with these added:
# * `locations`: a matrix of its `columns` with a row per effect, and the `group` of each.
# * `cell` for each row, counting from 0. If a row has several effects, a column of `support` lists
#   those of each cell; otherwise a cell is an effect.
# * `kind`: "graph"; "sorted" if each effect depends on the `memory` effects before it and no
#   others; or "field" if Vecchia's approximation has to do.
# * On knots, the fields of `with_knots()`.

# How many earlier inputs tell all that the past says about the next. The exponential kernels are
# Markov chains. For the smoother two, the weight of an input falls by a factor of 3.7 and 2.3 with
# each step, so what these leave out is below 1e-14 of a variance.
series_memory <- c(
  matern12 = 1L, autoregressive = 1L, random_walk = 1L, matern32 = 12L, matern52 = 20L
)

# Groups this small are held whole. It costs no more than the fewest neighbours do, and along one
# input, where nearest neighbours do worst, little more.
most_whole_points <- c(field = 21L, line = 64L)

#' The terms of a problem, for its kernel's current parameters
#'
#' @param problem List from `new_problem()`, with a kernel.
#' @param weights Numeric vector from `site_weights()`.
#' @noRd
sparse_terms <- function(problem, weights = site_weights(problem)) {
  summands <- kernel_summands(problem$kernel, ncol(problem$x))
  inputs <- Filter(length, lapply(summands, function(term) if (!is_graph(term)) term$inputs))
  # Functions of one and the same input have a banded posterior, so fine knots cost little.
  several <- length(unique(inputs)) > 1L
  tolerance <- knot_tolerances[[if (several) "several" else "one"]]
  if (several && any(lengths(inputs) <= 2L)) weights <- limited_weights(problem, weights)
  # Without neighbours, the user asks for the low-rank part alone.
  plain <- identical(problem$approximation[["neighbors"]], 0L)
  rows <- spread_positions(nrow(problem$x), most_knot_rows)
  lapply(summands, function(term) {
    if (is_graph(term)) {
      return(graph_effects(term, problem$x))
    }
    group <- row_groups(problem$x, term$groups)
    knots <- if (!plain) with_knots(term, problem$x, group, weights, rows, tolerance)
    term <- if (is.null(knots)) distinct_effects(term, problem$x, group) else knots
    with_kind(term, plain, coarse = several && !is.null(knots))
  })
}

#' How much each observation says about its latent value, roughly and without a fit
#'
#' @inheritParams sparse_terms
#' @noRd
site_weights <- function(problem) {
  if (problem$method == "gaussian") {
    if (min(problem$observation) < sqrt(.Machine$double.xmin)) {
      refuse("`noise_variance` must be positive with a sparse `approximation`. Use a small value.")
    }
    return(1 / problem$observation)
  }
  problem <- one_class_problem(problem)
  start <- likelihood_start(problem$likelihood, problem$data)
  abs(.Call(ffi_likelihood_terms, problem$likelihood, problem$data, start)$second)
}

#' Weights for choosing the knots of functions that cross each other
#'
#' Noise-free data would ask for an effect at every input, and two such terms fill the whole factor.
#' So knots need only follow the data to `finest_share`. `knot_error()` reports what that costs.
#'
#' @inheritParams sparse_terms
#' @noRd
limited_weights <- function(problem, weights) {
  rows <- spread_positions(length(weights), 2000L)
  latent <- rough_latent(problem)[rows] - problem$design$offset[rows]
  most <- 1 / (finest_share * mean((latent - mean(latent))^2))
  if (max(weights) > most) pmin(weights, most) else weights
}

#' The type of a term's core if that is one factor, and otherwise `""`
#'
#' @param term List from `describe_summand()`.
#' @noRd
core_type <- function(term) {
  if (length(term$factors) == 1L) term$factors[[1L]]$kernel$type else ""
}

#' @inheritParams core_type
#' @noRd
is_graph <- function(term) {
  core_type(term) %in% c("graph", "leroux") && length(term$groups) == 0L
}

#' @inheritParams core_type
#' @noRd
is_series <- function(term) {
  length(term$inputs) == 1L && core_type(term) %in% names(series_memory)
}

#' @param terms List from `sparse_terms()`.
#' @noRd
is_field <- function(terms) {
  vapply(terms, `[[`, "", "kind") == "field"
}

#' @inheritParams is_field
#' @noRd
effect_counts <- function(terms) {
  vapply(terms, function(term) nrow(term$locations), 0L)
}

#' As `distinct_rows()`, where no columns make one group
#'
#' @param x Numeric matrix.
#' @param columns Integer vector.
#' @noRd
row_groups <- function(x, columns) {
  if (length(columns) == 0L) {
    return(list(first = 1L, index = 1L))
  }
  distinct_rows(x, seq_len(ncol(x)) %in% columns)
}

#' Give a term an effect at each distinct input, or one for each column of `by` there
#'
#' @inheritParams core_type
#' @inheritParams row_groups
#' @param group List from `row_groups()`.
#' @noRd
distinct_effects <- function(term, x, group) {
  points <- group
  if (length(term$inputs) > 0L) {
    keys <- cbind(if (length(term$groups) > 0L) group$index, x[, term$inputs, drop = FALSE])
    points <- distinct_rows(keys, rep(TRUE, ncol(keys)))
  }
  width <- max(length(term$by), 1L)
  rows <- rep(points$first, each = width)
  term$locations <- unname(x[rows, term$columns, drop = FALSE])
  term$locations[, match(term$by, term$columns)] <- diag(width)[rep_len(1:width, length(rows)), ]
  term$group <- rep_len(group$index, nrow(x))[rows]
  term$cell <- rep_len(points$index - 1L, nrow(x))
  term$support <- if (width > 1L) matrix(seq_along(rows) - 1L, width)
  term
}

#' @inheritParams core_type
#' @param plain Flag: whether every term with a core is to be a field.
#' @param coarse Flag: whether the term is on the knots of functions that cross. Those err by far
#'   more than the 1e-7 of a variance that half of a series' memory leaves out.
#' @noRd
with_kind <- function(term, plain, coarse) {
  largest <- max(tabulate(term$group))
  on_line <- length(term$inputs) == 1L || !is.null(term[["axis"]])
  whole <- largest <= most_whole_points[[if (on_line) "line" else "field"]]
  term$memory <- largest - 1L
  if (is_series(term)) {
    term$memory <- min(term$memory, (series_memory[[core_type(term)]] + coarse) %/% (1L + coarse))
  }
  exact <- is.null(term$core) || !plain && (whole || is_series(term))
  term$kind <- if (exact) "sorted" else "field"
  term
}

#' Give a term an effect for each node of its graph, observed or not
#'
#' @inheritParams distinct_effects
#' @noRd
graph_effects <- function(term, x) {
  factor <- term$factors[[1L]]
  graph <- factor$kernel$graph
  node <- match(x[, term$inputs], seq_len(graph$size))
  if (anyNA(node)) refuse("Row ", which(is.na(node))[1L], " of `x` is not a node of the graph.")
  term$locations <- matrix(1, graph$size, length(term$columns))
  term$locations[, term$columns == term$inputs] <- seq_len(graph$size)
  sorted <- order(graph$i, graph$i != graph$j)
  term$graph <- list(
    counts = tabulate(graph$i, graph$size), partners = graph$j[sorted] - 1L,
    values = graph$x[sorted], component = graph$component,
    odds = if (factor$kernel$type == "leroux") factor$parameters[2L] else 0L
  )
  c(term, list(cell = node - 1L, kind = "graph"))
}
