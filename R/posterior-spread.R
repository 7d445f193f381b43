# What doubt about the hyperparameters adds to any other quantity. Its estimate moves from one of
# the `posterior_points()` to the next, which adds to its variance. Its variance moves too, which
# gives it the heavier tails of a t distribution.

#' The covariance of a model's coefficients, with the part that its hyperparameters add
#'
#' @param model Checked model.
#' @noRd
coefficient_covariance <- function(model) {
  points <- coefficient_points(model)
  own <- stats::vcov(model)
  if (is.null(points)) {
    return(own)
  }
  rival <- points[["rival"]]
  own + tcrossprod(weighted_shifts(points$shifts, points)) +
    if (is.null(rival)) 0 else added_by_rival(rival$share, own, rival$covariance, rival$shift)
}

#' Whether a model's hyperparameters have a posterior, or at most a delta method
#'
#' @inheritParams coefficient_covariance
#' @noRd
has_posterior <- function(model) {
  isFALSE(model$posterior[["points"]]$linear)
}

#' The degrees of freedom that a linear model would leave for the dispersion, if there is one
#'
#' @inheritParams coefficient_covariance
#' @noRd
residual_df <- function(model) {
  if (is_latent(model) && length(model$likelihood$parameters) == 0L) {
    return(Inf)
  }
  rows <- if (is.null(model[["weights"]])) model$n_observations else sum(model$weights)
  max(rows - length(model$posterior$coefficients), 1)
}

#' Scale shifts so that their squares add up to a variance
#'
#' @param shifts Numeric matrix with a row per quantity and a column per point.
#' @param points List from `posterior_points()`.
#' @noRd
weighted_shifts <- function(shifts, points) {
  shifts * rep(sqrt(points$weight), each = nrow(shifts))
}

#' Degrees of freedom, from how the variances of some quantities differ at the points
#'
#' If a variance has nu degrees of freedom, its log posterior drops by nu (log r + 1 / r - 1) / 2
#' at r times its estimate. Only a larger variance makes tails heavy. Close to the mode, this is
#' Satterthwaite's formula.
#'
#' @param ratios Numeric matrix of those r, with a row per quantity and a column per point.
#' @inheritParams weighted_shifts
#' @noRd
spread_df <- function(ratios, points) {
  ratios[!(ratios > 1) | is.na(ratios)] <- 1
  parts <- (log(ratios) + 1 / ratios - 1) / rep(2 * points$drop, each = nrow(ratios))
  total <- numeric(nrow(ratios))
  for (own in split(seq_along(points$axis), points$axis)) {
    total <- total + pmax(parts[, own[1L]], parts[, own[length(own)]])
  }
  pmax(1 / total, 1)
}

#' Fit a model again at its mode and at each of its points
#'
#' @param model Checked model with points.
#' @param read Function of the session, its fit and a flag, which gives a list of the `mean` and, if
#'   that flag is set, the `variance`.
#' @param joint Flag: whether it may also give the `joint` covariance, whatever that flag is.
#' @param tails Flag: whether degrees of freedom are wanted. Only they need the points' variances.
#' @return A list with an element for the mode and then each point: that of `read`, with the
#'   `likelihood` and `noise` of `parameters_at_points()`.
#' @noRd
at_points <- function(model, read, joint = FALSE, tails = TRUE) {
  points <- model$posterior$points
  # Variances cost the most, and only those far from the mode differ enough to count.
  far <- c(FALSE, !points$linear & colSums(abs(points$moves) > 3 * narrow_sd) > 0L)
  fits <- kept_value(model, paste("points", joint), function() point_fits(model, far | joint))
  Map(function(moved, stretch, far, i) {
    name <- function(means_only) paste("point", i, means_only)
    means_only <- !joint && !(far && (tails || has_item(model, name(FALSE))))
    open <- function(handle) point_session(handle, fits$problem, moved, means_only)
    found <- with_kept_session(model, name(means_only), open, function(session) {
      Filter(Negate(is.null), read(session, session$fit, far && tails))
    })
    errors <- intersect(c("variance", "joint"), names(found))
    found[errors] <- lapply(found[errors], `/`, stretch^2)
    c(found, moved[c("likelihood", "noise")])
  }, fits$points, c(1, points$stretch), far, seq_along(far))
}

#' The parameters at a model's mode and at each of its points
#'
#' @inheritParams at_points
#' @param problem List from `model_problem()`.
#' @param moves Matrix from `moves_by_path()`.
#' @return For each a list: `kernel` and `observation` as `session_fit()` takes them, the
#'   `likelihood` of a latent model, and the multiple of the `noise` of another.
#' @noRd
parameters_at_points <- function(model, problem = model_problem(model),
                                 moves = model$posterior$points$moves) {
  table <- parameter_table(with_layer(problem, TRUE))
  own <- table$block == "observation"
  apply(cbind(0, moves), 2L, simplify = FALSE, function(move) {
    values <- ifelse(table$positive, table$value * exp(move), table$value + move)
    likelihood <- if (is_latent(model)) update_likelihood_parameters(model$likelihood, values[own])
    list(
      kernel = values[!own], observation = observation_at(problem, values[own]),
      likelihood = likelihood, noise = if (is_latent(model)) 1 else exp(move[own])
    )
  })
}

#' The `common_factor()` at a model's mode and at each of its points
#'
#' @inheritParams at_points
#' @noRd
point_mean_factors <- function(model) {
  vapply(parameters_at_points(model), function(point) {
    if (is_latent(model)) common_factor(point$likelihood) else 1
  }, 0)
}

#' The decrement at which a fit at a point stops: the square of its error in standard errors
#'
#' @param posterior Flag: `FALSE` for the delta method, whose steps are twenty times shorter.
#' @noRd
point_tolerance <- function(posterior) {
  if (posterior) 1e-4 else 1e-10
}

#' Attach to a latent posterior what its model's points give for the same quantities
#'
#' @param latent List from `session_posterior()`.
#' @inheritParams at_points
#' @return `latent`, with the results of `at_points()` as its `nearby`, the `points`, for a
#'   posterior the most `df` that it can have and whether it is `skewed`, and with variances the
#'   result of `at_rival()`.
#' @noRd
with_nearby <- function(latent, model, read, tails = TRUE) {
  points <- model$posterior[["points"]]
  if (has_posterior(model)) latent$df <- residual_df(model)
  if (length(points$axis) > 0L) {
    nearby <- at_points(model, read, joint = !is.null(latent[["joint"]]), tails)
    latent[c("nearby", "points")] <- list(nearby, points)
    if (tails && has_posterior(model) && has_variational_sites(model)) latent$skewed <- TRUE
  }
  # A rough function has no slopes.
  if (!is.null(latent[["variance"]]) && is.null(latent[["slopes"]])) {
    latent$rival <- at_rival(model, read)
  }
  latent
}

#' A `read` for `at_points()` that predicts
#'
#' @inheritParams session_posterior
#' @noRd
read_predictions <- function(model, x, variance = TRUE, joint = FALSE,
                             design = mean_design(model$mean, x, model$posterior$transform)) {
  design$offset <- 0
  function(session, fit, wanted = TRUE) {
    session_posterior(session, model, x, variance && wanted, joint, design = design)
  }
}

#' The posterior at new points, with all that its coefficients and hyperparameters leave in doubt
#'
#' @inheritParams latent_posterior
#' @inheritParams at_points
#' @return The result of `with_nearby()`.
#' @noRd
whole_posterior <- function(model, x, integrate = TRUE, tails = TRUE) {
  latent <- latent_posterior(model, x, integrate = integrate)
  with_nearby(latent, model, read_predictions(model, x), tails)
}

#' The weighted shifts of a latent posterior's means, with a column per point
#'
#' @param latent List from `with_nearby()`.
#' @param mean Function of an element of its `nearby`.
#' @noRd
mean_shifts <- function(latent, mean = function(point) point$mean) {
  means <- matrix(as.double(unlist(lapply(latent$nearby, mean))), length(latent$mean))
  weighted_shifts(means[, -1L, drop = FALSE] - means[, 1L], latent$points)
}

#' Carry the doubt about the hyperparameters into a latent posterior
#'
#' @inheritParams mean_shifts
#' @param noise Numeric vector: the variance of new Gaussian responses about the latent values.
#' @return `latent`, with a larger `variance`, the degrees of freedom `df`, and any `lean`.
#' @noRd
with_spread <- function(latent, mean = function(point) point$mean, noise = 0) {
  own <- latent$variance
  rival <- latent[["rival"]]
  added <- 0
  if (!is.null(rival)) {
    rough <- c(rival$variance) + noise * rival$noise
    added <- added_by_rival(rival$share, c(own) + noise, rough, c(mean(rival) - mean(rival$own)))
  }
  at_mode <- own + added
  if (!is.null(latent[["nearby"]])) added <- added + rowSums(mean_shifts(latent, mean)^2)
  if (isFALSE(latent[["points"]]$linear)) {
    variances <- matrix(nrow = length(added), vapply(latent$nearby, function(point) {
      added + noise * point$noise + if (is.null(point[["variance"]])) own else point$variance
    }, added))
    ratios <- variances[, -1L, drop = FALSE] / variances[, 1L]
    latent$df <- pmin(spread_df(ratios, latent$points), latent$df)
  }
  latent$variance <- own + noise + added
  if (isTRUE(latent[["skewed"]])) latent$lean <- interval_lean(latent, mean, own, at_mode)
  latent[c("nearby", "points", "rival", "skewed")] <- NULL
  latent
}

#' The degrees of freedom of a family's spread about a typical one of some latent values
#'
#' @inheritParams mean_shifts
#' @param likelihood Likelihood specification.
#' @noRd
dispersion_df <- function(latent, likelihood) {
  if (is.null(latent[["nearby"]]) || length(likelihood$parameters) == 0L) {
    return(Inf)
  }
  trials <- if (likelihood_traits(likelihood)$takes_trials) 10 # one trial shows no dispersion
  variances <- vapply(latent$nearby, function(point) {
    likelihood_predictive(point$likelihood, stats::median(latent$mean), 0, trials = trials)$variance
  }, 0)
  # Student's t may have no variance, but then it has heavy tails already.
  ratios <- replace(variances / variances[1L], !is.finite(variances), 1)
  max(spread_df(t(ratios[-1L]), latent$points), 4)
}

#' `with_spread()` for several classes, whose `integrated` covariances grow
#'
#' @param latent List from `class_posterior()`.
#' @inheritParams latent_posterior
#' @noRd
with_class_spread <- function(latent, model, x) {
  nearby <- with_nearby(latent, model, function(session, ...) {
    means <- lapply(class_blocks(model, x), function(rows) {
      read <- read_predictions(model, x[rows, , drop = FALSE], variance = FALSE)
      matrix(read(session)$mean, length(rows))
    })
    list(mean = do.call(rbind, means))
  })
  if (!is.null(nearby[["nearby"]])) {
    shifts <- array(mean_shifts(nearby), c(dim(latent$mean), length(nearby$points$axis)))
    latent$integrated <- latent$integrated + c(apply(shifts, 1L, tcrossprod))
  }
  latent
}
