#' @keywords internal
#' @useDynLib latentgp, .registration = TRUE
"_PACKAGE"
