#' The diagonal of the generalised inverse of a graph's matrix
#'
#' @inheritParams graph_kernel
#' @noRd
graph_variances <- function(graph) {
  kernel_diagonal(graph_kernel(graph), seq_len(graph$size))
}
