# Slopes as differences between close pairs of points. The back ends predict such a difference as
# one quantity, so its variance is accurate. Unlike the kernel of derivatives, this serves every
# back end, kernel and mean, and whatever a formula does to a variable on the way.

# A pair is at most this many ranges apart. That errs by 1e-4 of a slope's prior variance under
# Matern 3/2, while rounding errs by 1e-16 over its square.
pair_distance <- 1e-4
# Nor does any input move by more than this many of its standard deviations.
pair_movement <- 1e-3

#' Close pairs of inputs, on either side of some values of one variable
#'
#' @param model Checked model.
#' @param values Numeric vector with a value for each point.
#' @param step Numeric vector: the widest step to try for each.
#' @param inputs_at Function of such a vector of values, which gives the model's inputs. They are
#'   `NA` where they cannot be computed.
#' @return A list: `x`, with the lower and then the upper point of each pair; and the `step` between
#'   them, which is `NA` if an input is missing or jumps there.
#' @noRd
close_pairs <- function(model, values, step, inputs_at) {
  training <- model$x[spread_positions(nrow(model$x), 1000L), , drop = FALSE]
  spread <- apply(training, 2L, stats::sd)
  spread[is.na(spread) | spread == 0] <- Inf
  # Closer values would be taken for one that was rounded in two ways.
  least <- 1e-10 * abs(values)
  step <- pmax(step, least)
  for (attempt in 1:4) {
    ends <- list(values - step / 2, values + step / 2)
    x <- lapply(ends, inputs_at)
    moved <- row_maxima(abs(x[[2L]] - x[[1L]]) / rep(spread, each = length(values)))
    excess <- pmax(moved / pair_movement, kernel_distances(model, x, training) / pair_distance)
    too_wide <- which(excess > 2 & step > least)
    if (length(too_wide) == 0L) break
    step[too_wide] <- pmax(step / excess, least)[too_wide]
  }
  # What still moves a hundred times too far does not shrink with the step.
  usable <- !is.na(moved) & moved < 100 * pair_movement
  pairs <- rbind(x[[1L]], x[[2L]])[c(rbind(which(usable), length(values) + which(usable))), ]
  list(x = matrix(pairs, ncol = ncol(training)), step = ifelse(usable, ends[[2L]] - ends[[1L]], NA))
}

#' @param x Numeric matrix.
#' @noRd
row_maxima <- function(x) {
  do.call(pmax, unname(as.list(as.data.frame(x))))
}

#' How many ranges apart the points of each pair are. A kernel that is rough there is refused.
#'
#' @inheritParams close_pairs
#' @param x List of two numeric matrices, perhaps with missing rows.
#' @param training Numeric matrix: some of the model's inputs, which set the scale of linear
#'   kernels.
#' @noRd
kernel_distances <- function(model, x, training) {
  known <- which(stats::complete.cases(x[[1L]], x[[2L]]))
  distances <- numeric(nrow(x[[1L]]))
  if (is.null(model$kernel) || length(known) == 0L) {
    return(distances)
  }
  x <- lapply(x, function(points) points[known, , drop = FALSE])
  check_smooth_in(model$kernel, colSums(x[[1L]] != x[[2L]]) > 0L)
  space <- .Call(ffi_embed, model$kernel, rbind(x[[1L]], x[[2L]], training))
  own <- seq_along(known)
  gaps <- space[own, , drop = FALSE] - space[length(own) + own, , drop = FALSE]
  replace(distances, known, sqrt(rowSums(gaps^2)))
}

#' Refuse a kernel whose functions have no slope along some inputs
#'
#' @param kernel Checked kernel.
#' @param moving Logical vector with a flag for each input column.
#' @noRd
check_smooth_in <- function(kernel, moving) {
  for (node in kernel_nodes(kernel, length(moving))) {
    is_smooth <- node$entry$differentiable || node$kernel$type %in% c("anisotropy", "projection") ||
      isTRUE(node$kernel$parameters[["smoothness"]] > 1)
    if (!is_smooth && any(moving[node$columns])) {
      stop_gp(c("smoothness", "validation"), paste0(
        "The model has a ", node$entry$label, " kernel of that input, whose functions are too ",
        "rough to have slopes. Fit a smooth kernel, such as Matern 3/2, or take differences of ",
        "draws from `sample_gp_posterior()`."
      ))
    }
  }
}

#' A `read` for `at_points()` that gives f(b) - c f(a) for each pair (a, b)
#'
#' @inheritParams session_posterior
#' @param subtract Numeric vector of those c, or one for all.
#' @return A function. Its result has the `mean` and `variance` of f(a) as well, as `first`.
#' @noRd
read_differences <- function(model, x, subtract = 1, variance = TRUE, ...) {
  subtract <- rep_len(subtract, latent_functions(model) * nrow(x) / 2)
  design <- mean_design(model$mean, x, model$posterior$transform)
  function(session, fit, wanted = TRUE) {
    found <- session_posterior(
      session, model, x, variance && wanted, ...,
      design = design, subtract = subtract
    )
    side <- function(own) lapply(found[c("mean", "variance")], `[`, own)
    c(side(c(FALSE, TRUE)), list(first = side(c(TRUE, FALSE))))
  }
}

#' What `read_differences()` gives at a model's own hyperparameters
#'
#' @inheritParams read_differences
#' @inheritParams latent_posterior
#' @noRd
pair_posterior <- function(model, x, subtract = 1, variance = TRUE,
                           integrate = predicts_with_coefficient_error(model), ...) {
  read <- read_differences(model, x, subtract, variance, ...)
  with_fitted_session(model, read, integrate, means_only = !variance)
}

#' The latent `mean` and `variance` at both points of each close pair
#'
#' With d = f(b) - f(a), the variance of d + e f(a) gives the covariance of d and f(a). Predicting
#' f(b) alone would not do: the sparse back end's errors do not cancel between two points.
#'
#' @inheritParams read_differences
#' @noRd
pair_ends <- function(model, x) {
  plain <- pair_posterior(model, x)
  first <- plain$first
  e <- pair_distance
  shifted <- pair_posterior(model, x, 1 - e)
  covariance <- (shifted$variance - plain$variance - e^2 * first$variance) / (2 * e)
  list(
    mean = c(rbind(first$mean, first$mean + plain$mean)),
    variance = c(rbind(first$variance, pmax(first$variance + 2 * covariance + plain$variance, 0)))
  )
}

#' `slope_posterior()` for one column, by differences
#'
#' @inheritParams slope_posterior
#' @param column Whole number.
#' @param ... Further arguments of `session_posterior()`.
#' @noRd
difference_slopes <- function(column, model, x, ...) {
  step <- rep(first_step(model$x[, column]), nrow(x))
  pairs <- close_pairs(model, x[, column], step, function(values) {
    x[, column] <- values
    x
  })
  check_computed(pairs$step, "The step for a slope")
  found <- pair_posterior(model, pairs$x, ...)
  list(mean = found$mean / pairs$step, variance = found$variance / pairs$step^2)
}

#' @param values Numeric vector: a variable's values in the fitted data.
#' @noRd
first_step <- function(values) {
  spread <- stats::sd(values, na.rm = TRUE)
  pair_movement * if (isTRUE(spread > 0)) spread else 1
}
