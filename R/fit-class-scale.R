# Calibrating a softmax model. Where classes are well separated, a normal approximation stays too
# near the prior mean, by about the same factor everywhere. That factor is found from predictions of
# left-out responses, as in temperature scaling (Guo et al. 2017), and it stretches the mean.

# So many rows give the factor to about a tenth, which changes a log loss in its third decimal.
most_calibration_rows <- 1000L
# The largest that the benchmarks' data need is about 4, on the sparse back end.
most_class_scale <- 20
# The prior on its logarithm, without which a few rows that are all classified rightly would send it
# to that limit. Expectation propagation needs 0 to 0.7 on those data.
class_scale_sd <- 0.25
# Cavities are a little optimistic, and too much confidence costs more than too little. With all of
# their log factor, the held-out log loss rose on Vowel and on letters.
cavity_trust <- 0.75

#' Keep a new softmax model's factors with its posterior, and calibrate a corrected one
#'
#' @inheritParams with_class_scale
#' @noRd
finish_class_model <- function(model, design) {
  # Jitter is not recorded class by class, so such factors are computed again.
  if (model$jitter == 0) model$posterior$factor <- model$b_cholesky
  model["b_cholesky"] <- list(NULL)
  calibrated <- corrects_mean(model$method) && !is.null(model$kernel)
  if (calibrated) with_class_scale(model, design) else model
}

#' Stretch a softmax model's posterior mean, and all that is in proportion to it
#'
#' @param model Softmax model with a kernel.
#' @param design List from `mean_design()`: the model's.
#' @noRd
with_class_scale <- function(model, design) {
  offset <- by_class(design$offset, model$response_levels)
  scale <- class_scale(model, offset)
  model$laplace$scale <- scale
  if (scale == 1) {
    return(model)
  }
  posterior <- model$posterior
  posterior$coefficients <- design$values + scale * (posterior$coefficients - design$values)
  posterior$low_rank <- scale * posterior$low_rank
  if (!is.null(posterior[["gamma"]])) posterior$gamma <- scale * posterior$gamma
  if (!is.null(model$mean_fit)) model$mean_fit$coefficients <- posterior$coefficients
  replace(model, c("mode", "alpha", "posterior"), list(
    offset + scale * (model$mode - offset), scale * model$alpha, posterior
  ))
}

#' The factor, of at least 1, at which left-out responses are best predicted
#'
#' @inheritParams with_class_scale
#' @param offset Numeric matrix of prior means, with a column per class.
#' @noRd
class_scale <- function(model, offset) {
  weights <- if (is.null(model$weights)) rep(1, model$n_observations) else model$weights
  rows <- loo_class_rows(model)
  rows <- rows[weights[rows] > 0]
  if (length(rows) == 0L) {
    return(1)
  }
  # A weight above 1 counts several responses, of which only one is left out.
  left_out <- if (is.null(model$approximation)) {
    rows <- rows[spread_positions(length(rows), most_calibration_rows)]
    class_cavities(model, rows, 1 / pmax(weights[rows], 1))
  } else {
    count <- min(most_calibration_rows, length(rows) %/% 5L + 1L)
    rows <- rows[spread_positions(length(rows), count)]
    class_refit(model, rows, replace(weights, rows, pmax(weights[rows] - 1, 0)))
  }
  offset <- offset[rows, , drop = FALSE]
  observed <- cbind(seq_along(rows), model$y[rows])
  log_score <- function(log_scale) {
    mean <- offset + exp(log_scale) * (left_out$mean - offset)
    probability <- softmax_summaries(mean, left_out$covariance)$probability[observed]
    # The lattice cannot tell smaller probabilities apart.
    sum(weights[rows] * log(probability + 1e-5)) - (log_scale / class_scale_sd)^2 / 2
  }
  plain <- log_score(0)
  if (log_score(0.02) <= plain) {
    return(1)
  }
  best <- stats::optimize(log_score, c(0, log(most_class_scale)), maximum = TRUE, tol = 0.03)
  # A free parameter gains up to about 1 by chance, so the factor is 1 for a gain of no more.
  trust <- if (is.null(model$approximation)) cavity_trust else 1
  exp(trust * best$maximum * (1 - 1 / max(best$objective - plain, 1)))
}

#' The `class_posterior()` of some rows, from a fit with other weights
#'
#' @inheritParams with_class_scale
#' @param rows Integer vector.
#' @param weights Numeric vector with a prior weight for every row.
#' @noRd
class_refit <- function(model, rows, weights) {
  problem <- model_problem(model)
  problem$data$weights <- weights
  problem$tolerance <- 1e-2 # a tenth of a standard deviation, summed over all the rows
  with_recovery(problem, function(session) {
    session_fit(session)
    x <- model$x[rows, , drop = FALSE]
    session_class_posterior(session, model, x, predicts_with_coefficient_error(model))
  })
}

#' A latent model's `mode` as a vector, before any `with_class_scale()`
#'
#' @param model Checked latent model.
#' @param offset Numeric vector of its prior means.
#' @noRd
unscaled_mode <- function(model, offset) {
  scale <- model$laplace[["scale"]]
  mode <- as.vector(model$mode)
  if (holds_numbers(scale, 1L) && scale > 1) offset + (mode - offset) / scale else mode
}
