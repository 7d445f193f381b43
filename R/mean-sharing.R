# A formula fit goes back from its model to a problem several times. With many rows or columns,
# building the design again would cost more than the rest, so one call of latentgp() builds it once.

# While `active`, it holds the `key` and the `parts` of the design for which a transform was chosen.
designs <- new.env(parent = emptyenv())

#' @noRd
start_sharing_design <- function() {
  designs$active <- TRUE
}

#' @noRd
stop_sharing_design <- function() {
  designs$active <- designs$key <- designs$parts <- NULL
}

#' Everything that a design's basis depends on
#'
#' @inheritParams mean_design
#' @noRd
design_key <- function(mean, x, transform) {
  list(transform, mean[names(mean) != "coefficients"], x)
}

#' @inheritParams mean_design
#' @param parts List from `orthogonal_basis()`.
#' @noRd
share_design <- function(mean, x, parts) {
  if (isTRUE(designs$active)) {
    designs$key <- design_key(mean, x, parts$transform)
    designs$parts <- parts
  }
}

#' The list from `orthogonal_basis()`, if it is known; otherwise `NULL`
#'
#' @inheritParams mean_design
#' @noRd
shared_design <- function(mean, x, transform) {
  if (!is.null(designs$key) && identical(designs$key, design_key(mean, x, transform))) designs$parts
}
