# Among zeros, a larger variance lowers the estimate and widens its error, and the upper limit stays
# where the zeros put it. Spreading those changes evenly would carry it to values that the data rule
# out under any hyperparameters. So an interval keeps its width, but leans away from that side.

#' Whether some of a model's responses skew its posterior enough to need variational sites
#'
#' @param model Checked model.
#' @noRd
has_variational_sites <- function(model) {
  isTRUE(model[["laplace"]]$variational_sites > 0L)
}

#' By what share an interval reaches further up than a symmetric one, and less far down
#'
#' On either side, the points' own 95% limits say how far the mixture's can reach: their outward
#' moves add in squares, as shifts of the mean do.
#'
#' @param latent List from `with_nearby()`, with its whole `variance` and `df`.
#' @inheritParams mean_shifts
#' @param own,at_mode Numeric vectors: the variance at the mode, without and with any rival's part.
#' @noRd
interval_lean <- function(latent, mean, own, at_mode) {
  points <- latent$points
  z <- sqrt(2 * point_drop)
  symmetric <- stats::qt(0.975, latent$df) * sqrt(latent$variance)
  unused <- function(side) {
    outward <- Map(function(point, stretch, drop) {
      sd <- if (is.null(point[["variance"]])) sqrt(own) else stretch * sqrt(point$variance)
      (side * (mean(point) - mean(latent$nearby[[1L]])) + z * (sd - sqrt(own))) * z / sqrt(2 * drop)
    }, latent$nearby[-1L], points$stretch, points$drop)
    squares <- lapply(split(outward, points$axis), function(pair) {
      # A lone point stands for its mirror image too.
      if (length(pair) == 1L) pair[[1L]]^2 else pmax(pair[[1L]], pair[[2L]], 0)^2
    })
    pmax(symmetric - sqrt(z^2 * at_mode + Reduce(`+`, squares)), 0)
  }
  ifelse(symmetric > 0, (unused(-1) - unused(1)) / symmetric, 0)
}

#' Stretch the quantiles of a symmetric distribution on one side, and shrink them on the other
#'
#' @param quantiles Numeric vector, centred on zero.
#' @param lean `NULL`, or a numeric vector from `interval_lean()`.
#' @noRd
leaning <- function(quantiles, lean) {
  if (is.null(lean)) quantiles else quantiles * (1 + sign(quantiles) * lean)
}
