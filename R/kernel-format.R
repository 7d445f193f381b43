#' Print a kernel
#'
#' @param x A kernel, such as [rbf_kernel()].
#' @param ... Ignored, with a warning.
#' @return `format()` gives a character vector of lines, with each part of the kernel indented under
#'   the part that contains it. `print()` writes them and returns `x` invisibly.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @examples
#' print(3 * rbf_kernel(length_scale = c(0.5, 2)) + linear_kernel())
#' @export
print.gaussianprocesses_kernel <- function(x, ...) {
  chkDots(...)
  writeLines(format(x))
  invisible(x)
}

#' @rdname print.gaussianprocesses_kernel
#' @export
format.gaussianprocesses_kernel <- function(x, ...) {
  chkDots(...)
  kernel_lines(check_kernel(x, name = "x"))
}

#' @param node Kernel that has been checked.
#' @noRd
kernel_lines <- function(node) {
  node <- unclass(node)
  settings <- c(node$parameters, node[names(node) %in% c("columns", "column")])
  text <- paste0(names(settings), "=", vapply(settings, format_vector, ""), recycle0 = TRUE)
  opening <- paste0(kernel_types()[[node$type]]$label, "(", paste(text, collapse = ", "))
  if (length(node$children) == 0L) {
    return(paste0(opening, ")"))
  }
  inside <- unlist(lapply(node$children, kernel_lines))
  c(paste0(opening, if (length(settings) > 0L) ","), paste0("  ", inside), ")")
}
