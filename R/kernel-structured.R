# Kernels that only the formula interface builds, because their columns need its coding. The formula
# of each is beside its code in src/kernel/.

#' One direction in the space of slopes: `variance` times z(x) z(x'), for z = x %*% c(1, loading)
#'
#' @param variance Positive number.
#' @param loading Numeric vector, with a value for each column after the first.
#' @noRd
projection_kernel <- function(variance = 1, loading = 0) {
  new_kernel("projection", list(variance = variance, loading = loading))
}

#' Levels of factors: each column that differs multiplies `variance` by exp(-1 / (2 length_scale^2))
#'
#' @param variance Positive number.
#' @param length_scale Positive number, or one for each column.
#' @noRd
exchangeable_kernel <- function(variance = 1, length_scale = 1) {
  new_kernel("exchangeable", list(variance = variance, length_scale = length_scale))
}

#' A first-order autoregression, on a column of times in steps
#'
#' @param variance Positive number.
#' @param fisher_z Number: `atanh()` of the correlation of successive steps.
#' @noRd
autoregressive_kernel <- function(variance = 1, fisher_z = 0.5) {
  new_kernel("autoregressive", list(variance = variance, fisher_z = fisher_z))
}

#' A random walk, on a column of steps since the first time
#'
#' @param variance Positive number: the variance of one step, and of the first value.
#' @noRd
random_walk_kernel <- function(variance = 1) {
  new_kernel("random_walk", list(variance = variance))
}

#' Give a kernel of distance in two columns a longer range in one direction
#'
#' @param kernel Kernel whose type is `radial`, with one length scale.
#' @param stretch,shear Numbers. With s their norm, the length scale is multiplied by exp(s) at the
#'   angle `atan2(shear, stretch) / 2`, and by exp(-s) across it.
#' @noRd
anisotropic_kernel <- function(kernel, stretch = 0, shear = 0) {
  new_kernel("anisotropy", list(stretch = stretch, shear = shear), list(kernel))
}

#' `variance` times the generalised inverse of a sparse matrix R, on a column of node numbers
#'
#' @param graph List: the `size` of R; its lower triangle with the diagonal, as integer `i` and `j`
#'   and numeric `x`; and each node's integer `component`, which is 0, or the number of a set that
#'   sums to zero and whose indicator is a null vector of R.
#' @param variance Positive number.
#' @noRd
graph_kernel <- function(graph, variance = 1) {
  new_kernel("graph", list(variance = variance), graph = graph)
}

#' `variance` times the inverse of rho R + (1 - rho) I
#'
#' @inheritParams graph_kernel
#' @param odds Positive number, rho / (1 - rho).
#' @noRd
leroux_kernel <- function(graph, variance = 1, odds = 1) {
  new_kernel("leroux", list(variance = variance, odds = odds), graph = graph)
}

#' Refuse dense tables of a graph's covariance that cannot fit in memory; called from C
#'
#' @param size,tables Whole numbers of nodes and of tables.
#' @noRd
check_graph_memory <- function(size, tables) {
  check_memory(
    size, tables, paste("The covariance matrix of", size, "areas or individuals"),
    "Use the sparse approximation, which does not form it."
  )
}
