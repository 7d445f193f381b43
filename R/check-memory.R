#' Refuse at once a job whose square matrices cannot fit in memory
#'
#' @param order Whole number: their rows and columns.
#' @param matrices Number of them.
#' @param job String that names the job, to open the message.
#' @param way_out String that closes it.
#' @noRd
check_memory <- function(order, matrices, job, way_out) {
  check_bytes(8 * matrices * as.double(order)^2, job, way_out)
}

#' The bytes that one call may use
#'
#' @noRd
memory_limit <- function() {
  limit <- getOption("latentgp.memory_limit")
  if (is.null(limit)) {
    min(.Call(ffi_usable_memory), container$memory, mem.maxVSize() * 2^20)
  } else {
    check_number(limit, "options(latentgp.memory_limit)", "positive")
  }
}

#' @param needed Number of bytes.
#' @inheritParams check_memory
#' @noRd
check_bytes <- function(needed, job, way_out) {
  limit <- memory_limit()
  if (needed > limit) {
    stop_gp(c("memory", "validation"), paste0(
      job, " needs ", format_number(needed / 1e9, 3L), " GB of memory, but the limit is ",
      format_number(limit / 1e9, 3L), " GB. ", way_out
    ))
  }
}

#' Refuse at once a mean whose basis, with its working copies, cannot fit in memory
#'
#' @param n,p Whole numbers of rows and coefficients.
#' @noRd
check_basis_memory <- function(n, p) {
  check_bytes(
    basis_bytes(n, p), paste("A `mean` with", p, "coefficients at", n, "points"),
    "Use fewer terms."
  )
}

#' The most that a fit holds at once for its basis
#'
#' Fits need up to 9 copies on R's heap, measured by lowering `mem.maxVSize()`, and C takes more.
#'
#' @inheritParams check_basis_memory
#' @noRd
basis_bytes <- function(n, p) {
  8 * 12 * p * (as.double(n) + p)
}

#' The same for the linear terms of a formula, before their model matrix is built
#'
#' @param terms The `terms` of the linear part.
#' @param frame Model frame.
#' @noRd
check_design_memory <- function(terms, frame) {
  coding <- attr(terms, "factors")
  if (length(coding) == 0L) {
    return(invisible())
  }
  variables <- frame[vapply(term_variables(terms), variable_name, "")]
  sizes <- vapply(variables, function(v) if (is.character(v)) length(unique(v)) else nlevels(v), 0L)
  # A factor has a column for each level where it is coded 2, and one fewer where it is coded 1.
  widths <- apply(coding, 2L, function(code) {
    prod(ifelse(sizes > 0L, sizes + code - 2, vapply(variables, NCOL, 0L))[code > 0L])
  })
  p <- sum(widths) + 1
  check_bytes(
    basis_bytes(nrow(frame), p),
    paste("A formula with", p, "coefficients at", nrow(frame), "rows"),
    paste0(
      "`", names(which.max(widths)), "` has the most. A factor with many levels takes far less ",
      "as a random intercept, `(1 | group)`."
    )
  )
}

#' Refuse at once covariance matrices between two sets of points that cannot fit in memory
#'
#' @param x,y Numeric matrices of points.
#' @param matrices Whole number of them.
#' @noRd
check_cross_memory <- function(x, y, matrices) {
  check_bytes(
    8 * matrices * dim(x)[1L] * dim(y)[1L],
    paste("A result of", matrices, "matrix(es) of", nrow(x), "by", nrow(y)),
    "Use fewer points in `x` or `y` at a time."
  )
}
