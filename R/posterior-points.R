# The posterior of the hyperparameters, as two points on each of its principal axes. Each point lies
# where the log density has dropped as far as a normal one has at the end of its 95% interval, so
# the points follow any skewness. posterior-spread.R carries them into other quantities.

point_drop <- stats::qchisq(0.95, 1) / 2

# Within a tenth of a parameter's value, everything is close enough to linear.
narrow_sd <- 0.1

#' Find the points of a fitted model
#'
#' @param objective List from `search_objective()`.
#' @param fitted List from `fitted_search()`, with any coefficients integrated out.
#' @param mode List from `describe_mode()`.
#' @param varied Logical vector: the parameters that are uncertain.
#' @param linear Flag: whether to keep close to the mode, which gives the delta method.
#' @return A list. With a row for each of `hyperparameter_paths()`, in the logarithm of positive
#'   ones: `up` and `down`, a standard deviation along each axis either way; and the `moves` to the
#'   points. For each point: its `axis`, `drop`, `weight` and `stretch` (see `latent_size()`); and
#'   the `shifts` and `covariances` of the coefficients. Then the coefficients' `covariance` at the
#'   mode; `linear`; and `zero_drops`, the log likelihoods lost without some variances.
#'   `with_uncertainty()` adds any `rough_rival()` as the `rival`.
#' @noRd
posterior_points <- function(objective, fitted, mode, varied, linear) {
  space <- fitted$space
  up <- principal_axes(mode$information, varied)
  ends <- list(up = up, down = -up)
  points <- list()
  for (axis in seq_len(ncol(up))) {
    pair <- axis_points(objective, fitted, mode, up, axis, linear)
    # The two sides are halves of normal curves, whose masses are in proportion to their widths.
    widths <- vapply(pair, function(point) sqrt(sum(point$move^2) / (2 * point$drop)), 0)
    for (side in names(pair)) {
      point <- c(pair[[side]], axis = axis)
      ends[[side]][, axis] <- point$move / sqrt(2 * point$drop)
      point$weight <- widths[[side]] / sum(widths) / (2 * point$drop * point$stretch^2)
      point$covariance <- point$covariance / point$stretch^2
      points <- c(points, list(point))
    }
  }
  gather <- function(name) as.double(unlist(lapply(points, `[[`, name)))
  c(lapply(ends, moves_by_path, space), list(
    moves = moves_by_path(gather("move"), space), axis = gather("axis"), drop = gather("drop"),
    weight = gather("weight"), stretch = gather("stretch"),
    shifts = matrix(gather("estimate") - mode$estimate, length(mode$estimate), length(points)),
    covariances = lapply(points, `[[`, "covariance"), covariance = mode$covariance,
    linear = linear,
    zero_drops = if (!linear) zero_drops(objective, fitted, mode, varied)
  ))
}

#' Moves with a row for each of `hyperparameter_paths()`, in the logarithm of positive ones
#'
#' @param moves Numeric vector or matrix of moves in standard coordinates.
#' @param space List from `search_space()`.
#' @noRd
moves_by_path <- function(moves, space) {
  own <- space$table$block != "gamma"
  rows <- matrix(0, sum(own), length(moves) / length(space$path))
  rownames(rows) <- space$table$path[own]
  rows[space$path, ] <- moves * ifelse(space$positive, 1, space$scale)
  rows
}

#' The points on one axis, named by their side
#'
#' @inheritParams posterior_points
#' @param axes Matrix from `principal_axes()`.
#' @param axis Whole number.
#' @noRd
axis_points <- function(objective, fitted, mode, axes, axis, linear) {
  step <- axes[, axis]
  # The slopes hold a site's weight still. The sites of EP, though, follow the variances.
  if (!linear && all(abs(step) <= narrow_sd) && !uses_ep(fitted$problem$method)) {
    move <- sqrt(2 * point_drop) * step
    point <- list(
      move = move, drop = point_drop, stretch = 1, estimate = mode$estimate + mode$slopes %*% move,
      covariance = mode$covariance
    )
    return(if (acts_on_mean(fitted)) list(up = point))
  }
  Filter(Negate(is.null), lapply(c(up = 1, down = -1), function(side) {
    others <- axes[, -axis, drop = FALSE]
    point <- point_on_axis(objective, fitted, side * step, others, mode$value, linear)
    if (!is.null(point)) {
      stretch <- if (linear) 1 else max(latent_size(objective) / mode$size, 1)
      c(point, stretch = stretch, fitted_coefficients(objective, fitted))
    }
  }))
}

#' The size of the latent values at the point last evaluated, with that of the link's own noise
#'
#' Where classes are nearly separated, a larger variance stretches every estimate and its error
#' alike. That is no doubt about which side of zero they are on, but a symmetric interval would read
#' it so. Shifts and errors at such a point are therefore measured in its own size.
#'
#' @inheritParams posterior_points
#' @noRd
latent_size <- function(objective) {
  problem <- objective$session$problem
  if (problem$method == "gaussian" ||
        likelihood_traits(problem$likelihood)$latent_in_response_units) {
    return(1)
  }
  latent <- objective$state$fit$latent - problem$design$offset
  sqrt(pi^2 / 3 + mean(latent^2)) # the variance of the logistic distribution
}

#' What the points need to know of the mode, at which the objective was last evaluated
#'
#' @inheritParams posterior_points
#' @return A list: the `value`, its part from the `likelihood`, `latent_size()` as `size`, and the
#'   fields of `fitted_coefficients()`; those estimates' `slopes` in the standard coordinates; and
#'   the `information`, which is minus the Hessian of the log posterior.
#' @noRd
describe_mode <- function(objective, fitted) {
  par <- fitted$par
  space <- fitted$space
  mode <- c(
    list(value = objective$value(par), size = latent_size(objective)),
    fitted_coefficients(objective, fitted)
  )
  mode$likelihood <- mode$value - sum(objective$state$prior[1L, ])
  own <- which(startsWith(space$path, "likelihood."))
  gradient <- if (length(own) > 0L) objective$gradient()
  # The average information lacks the likelihood's slope in a variance, which the prior's offsets.
  slopes <- objective$state$prior[2L, ] * objective$variances
  information <- objective$information() + diag(pmax(slopes, 0), length(par))
  mode$slopes <- objective$state$coefficient_slopes
  if (length(mode$slopes) > 0L) {
    mode$slopes <- transform_matrix(fitted$problem$design$transform) %*% mode$slopes %*%
      diag(ifelse(space$positive, 1, space$scale), length(par))
  }
  # It also treats a likelihood's parameters as noise, which says little about shapes and shares.
  step <- 1e-3
  for (j in own) {
    if (is.finite(objective$value(replace(par, j, par[j] + step)))) {
      information[, j] <- information[j, ] <- (gradient - objective$gradient()) / step
      mode$slopes[, j] <- (fitted_coefficients(objective, fitted)$estimate - mode$estimate) / step
    }
  }
  c(mode, list(information = information))
}

#' A standard deviation along each principal axis, as the columns of a matrix
#'
#' @param information Matrix from `describe_mode()`.
#' @inheritParams posterior_points
#' @noRd
principal_axes <- function(information, varied) {
  axes <- matrix(0, length(varied), sum(varied))
  if (any(varied)) {
    parts <- eigen(information[varied, varied, drop = FALSE], symmetric = TRUE)
    # The weak priors alone would give a standard deviation of about 3.
    axes[varied, ] <- t(t(parts$vectors) / sqrt(pmax(parts$values, 1 / 9)))
  }
  axes
}

#' Whether even a narrow axis matters
#'
#' The variances and ranges of a Gaussian model move an estimate by no more than its own error times
#' their change. Periods and changepoints move it further, as does any parameter under a link.
#'
#' @inheritParams posterior_points
#' @noRd
acts_on_mean <- function(fitted) {
  fitted$problem$method != "gaussian" || any(lengths(fitted$space$choices) > 0L)
}

#' Step along an axis until the log posterior has dropped by about `point_drop`
#'
#' @inheritParams posterior_points
#' @param step Numeric vector: a standard deviation along the axis.
#' @param others Numeric matrix: the same for each other axis.
#' @param top Number: the value at the mode.
#' @return A list of the `move` and the `drop`, with the objective evaluated there; or `NULL` if no
#'   such point can be fitted.
#' @noRd
point_on_axis <- function(objective, fitted, step, others, top, linear) {
  space <- fitted$space
  if (linear) {
    par <- moved_point(fitted, step / 10)
    return(if (is.finite(objective$value(par))) list(move = par - fitted$par, drop = 1 / 200))
  }
  # Beyond a factor of 3,000 in a parameter, the model has reached its limiting case.
  longest <- 8 / sqrt(sum(step^2))
  size <- min(sqrt(2 * point_drop), longest)
  # A variance and a range that are both vague can grow together, along a ridge that bends.
  vague <- step > 3 * narrow_sd
  if (any(vague & objective$variances) && any(vague & space$unit == "length")) {
    step <- onto_ridge(objective, fitted, size * step, others) / size
  }
  for (attempt in 1:5) {
    par <- moved_point(fitted, size * step)
    drop <- top - objective$value(par)
    miss <- sqrt(point_drop / max(drop, 0))
    if (abs(log(miss)) < 0.25 || miss > 1 && size >= longest) break
    size <- min(size * clamp(miss, 1 / 3, 3), longest)
  }
  if (is.finite(drop) && any(par != fitted$par)) {
    list(move = par - fitted$par, drop = if (miss > 2) point_drop else drop)
  }
}

#' The point to which a move from the mode leads, within the bounds
#'
#' @inheritParams posterior_points
#' @param move Numeric vector.
#' @noRd
moved_point <- function(fitted, move) {
  clamp(fitted$par + move, fitted$space$lower, fitted$space$upper)
}

#' Correct a move by a Newton step along the other axes, if that clearly gains
#'
#' @inheritParams point_on_axis
#' @inheritParams moved_point
#' @noRd
onto_ridge <- function(objective, fitted, move, others) {
  before <- objective$value(moved_point(fitted, move))
  slopes <- if (is.finite(before)) crossprod(others, objective$gradient()) else 0
  if (sum(slopes^2) / 2 < point_drop / 10) {
    return(move)
  }
  # The curvature at the mode is trusted for two standard deviations.
  corrected <- move + c(others %*% slopes) / max(1, sqrt(sum(slopes^2)) / 2)
  if (objective$value(moved_point(fitted, corrected)) > before) corrected else move
}

#' The coefficients' `estimate` and `covariance` at the point last evaluated
#'
#' @inheritParams posterior_points
#' @noRd
fitted_coefficients <- function(objective, fitted) {
  found <- .Call(ffi_session_coefficients, objective$climbed$handle)
  if (length(found$estimate) == 0L) {
    return(list(estimate = numeric(), covariance = matrix(0, 0L, 0L)))
  }
  transform <- transform_matrix(fitted$problem$design$transform)
  estimate <- c(transform %*% found$estimate)
  list(estimate = estimate, covariance = user_covariance(found$root, transform))
}

#' The log likelihood lost by setting to zero each variance that might do without
#'
#' @inheritParams posterior_points
#' @noRd
zero_drops <- function(objective, fitted, mode, varied) {
  space <- fitted$space
  lost <- function(move) {
    mode$likelihood - objective$value(moved_point(fitted, move)) + sum(objective$state$prior[1L, ])
  }
  # Once a variance is zero, the rest of its term has no effect.
  others <- function(i) varied & (space$term != space$term[i] | objective$variances)
  # The loss is at least half of the information that is left when those take over what they can.
  doubtful <- Filter(function(i) {
    sum(principal_axes(mode$information, others(i))[i, ]^2) > 1 / (4 * point_drop)
  }, which(objective$variances))
  drops <- vapply(doubtful, function(i) {
    move <- replace(0 * fitted$par, i, space$lower[i] - fitted$par[i])
    # The other terms may take over what this one explained.
    if (lost(move) > point_drop && lost(move) < 10 * point_drop) {
      axes <- principal_axes(mode$information, others(i) & move == 0)
      move <- onto_ridge(objective, fitted, move, axes)
    }
    lost(move)
  }, 0)
  stats::setNames(pmin(drops, .Machine$double.xmax), space$path[doubtful])
}

#' A model whose coefficients follow its hyperparameters without a search of their own
#'
#' @param model Checked model.
#' @noRd
with_integrated_coefficients <- function(model) {
  at_mode <- outcome_of(model[["likelihood"]])$coefficients_at_mode
  if (!at_mode && treatment_method(model$mean$coefficients) == "ml") {
    model$mean$coefficients <- estimate_coefficients("reml")
  }
  model
}

#' Whether a saved model's points are whole
#'
#' @param model List of a model class, whose `posterior` has `points`.
#' @noRd
points_are_sound <- function(model) {
  points <- model$posterior$points
  if (!is_plain_list(points)) {
    return(FALSE)
  }
  count <- length(points[["axis"]])
  p <- length(model$posterior[["coefficients"]])
  shape <- c(NROW(points[["moves"]]), NCOL(points[["up"]]))
  has_shape <- function(x, shape) holds_numbers(x, prod(shape)) && identical(dim(x), shape)
  covariances <- c(points["covariance"], points[["covariances"]])
  rival <- points[["rival"]]
  all(
    vapply(points[c("axis", "drop", "weight", "stretch")], holds_sizes, NA, count),
    vapply(points[c("up", "down")], has_shape, NA, shape),
    has_shape(points[["moves"]], c(shape[1L], count)),
    is.null(rival) || rival_is_sound(rival, shape[1L]),
    isTRUE(points[["inherited"]]) || all(
      has_shape(points[["shifts"]], c(p, count)), length(covariances) == count + 1L,
      vapply(covariances, has_shape, NA, c(p, p)),
      !is.list(rival) ||
        holds_numbers(rival[["shift"]], p) && has_shape(rival[["covariance"]], c(p, p))
    ),
    isTRUE(points[["linear"]]) || isFALSE(points[["linear"]]) && is.double(points[["zero_drops"]])
  )
}
