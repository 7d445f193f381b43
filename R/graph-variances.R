#' The diagonal of the generalised inverse of a graph's matrix
#'
#' @inheritParams graph_kernel
#' @noRd
graph_variances <- function(graph) {
  nodes <- matrix(as.double(seq_len(graph$size)))
  with_prior_session(graph_kernel(graph), nodes, sparse_approximation(0L, 0L), function(session) {
    session_predict(session, nodes)$variance
  })
}
