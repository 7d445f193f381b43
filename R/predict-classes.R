# Predictions and draws of softmax models.

#' The joint posterior of the classes' latent values at each point
#'
#' @inheritParams latent_posterior
#' @return A list of `mean`, a matrix with a row per point, and unless `variance` is `FALSE`, two
#'   arrays with a square slice per point: `integrated`, which includes the uncertainty of the
#'   coefficients, and `covariance`, which does if `integrate`.
#' @noRd
class_posterior <- function(model, x, integrate = predicts_with_coefficient_error(model),
                            variance = TRUE, variance_tolerance = sqrt(.Machine$double.eps),
                            block_size = NULL) {
  with_fitted_session(model, integrate = TRUE, function(session) {
    session_class_posterior(session, model, x, integrate, variance, variance_tolerance, block_size)
  })
}

#' The same from an open session
#'
#' @inheritParams session_posterior
#' @inheritParams latent_posterior
#' @noRd
session_class_posterior <- function(session, model, x, integrate, variance = TRUE,
                                    variance_tolerance = sqrt(.Machine$double.eps),
                                    block_size = NULL) {
  levels <- model$response_levels
  classes <- length(levels)
  parts <- lapply(class_blocks(model, x, block_size), function(rows) {
    session_posterior(
      session, model, x[rows, , drop = FALSE], variance, variance_tolerance = variance_tolerance
    )
  })
  mean <- do.call(rbind, lapply(parts, function(part) by_class(part$mean, levels)))
  if (!variance) {
    return(list(mean = mean))
  }
  slices <- function(name) {
    values <- lapply(parts, function(part) t(matrix(part[[name]], ncol = classes^2)))
    array(unlist(values), c(classes, classes, nrow(x)), list(levels, levels, NULL))
  }
  plugged <- slices("between_classes")
  on_diagonal <- c(diag(classes) == 1)
  plugged[on_diagonal] <- pmax(plugged[on_diagonal], 0)
  integrated <- plugged + slices("from_coefficients")
  list(mean = mean, covariance = if (integrate) integrated else plugged, integrated = integrated)
}

#' Split new points into blocks, since C works on a row for each point and class
#'
#' @inheritParams latent_posterior
#' @return A list of row numbers.
#' @noRd
class_blocks <- function(model, x, block_size = NULL) {
  most <- max(1L, min(256L, 4096L %/% latent_functions(model)))
  size <- if (is.null(block_size)) most else min(most, check_count(block_size, "block_size"))
  unname(split(seq_len(nrow(x)), (seq_len(nrow(x)) - 1L) %/% size))
}

#' The diagonals of the slices of `class_posterior()`, as a matrix with a row per point
#'
#' @param covariance Numeric array.
#' @noRd
class_variances <- function(covariance) {
  levels <- rownames(covariance)
  by_class(t(matrix(covariance[c(diag(length(levels)) == 1)], length(levels))), levels)
}

#' Equally weighted nodes for a standard normal distribution
#'
#' A Korobov lattice, symmetric about zero. Its multiplier did best in a search over 2 to 10
#' dimensions. Whitening makes the rule exact for cubic polynomials.
#'
#' @param dimension Whole number.
#' @noRd
normal_lattice <- function(dimension) {
  modulus <- 4093
  generator <- Reduce(
    function(power, step) (1515 * power) %% modulus, seq_len(dimension - 1L), 1,
    accumulate = TRUE
  )
  nodes <- stats::qnorm(outer(seq_len(modulus - 1), unlist(generator)) %% modulus / modulus)
  nodes %*% backsolve(chol(crossprod(nodes) / nrow(nodes)), diag(dimension))
}

#' The mean `probability` of each class, its `sd`, and the `ends` of any intervals
#'
#' @param mean,covariance Numeric matrix and array from `class_posterior()`.
#' @inheritParams class_probabilities
#' @noRd
softmax_summaries <- function(mean, covariance, level = NULL) {
  tail <- if (!is.null(level)) (1 - level) / 2
  .Call(ffi_class_probabilities, mean, covariance, normal_lattice(ncol(mean) - 1L), tail)
}

#' Average the softmax over latent values
#'
#' @param latent List from `class_posterior()`.
#' @param level Number between 0 and 1, or `NULL` for no intervals.
#' @return A list of `probability`, the most probable `class`, and any `probability_interval`.
#' @noRd
class_probabilities <- function(latent, level = NULL) {
  levels <- colnames(latent$mean)
  found <- softmax_summaries(latent$mean, latent$covariance, level)
  result <- list(
    probability = by_class(found$probability, levels),
    class = factor(levels[max.col(found$probability, "first")], levels)
  )
  if (!is.null(level)) {
    result$probability_interval <- array(
      found$ends, c(dim(latent$mean), 2L), list(NULL, levels, c("lower", "upper"))
    )
  }
  result
}

#' The ends of intervals for the probabilities, as matrices
#'
#' @inheritParams class_probabilities
#' @param covariance Numeric array: one of those in `latent`.
#' @return A list of `lwr` and `upr`.
#' @noRd
class_bands <- function(latent, covariance, level) {
  latent$covariance <- covariance
  ends <- class_probabilities(latent, level)$probability_interval
  lapply(c(lwr = 1L, upr = 2L), function(end) by_class(ends[, , end], colnames(latent$mean)))
}

#' The standard errors of the probabilities, as a matrix
#'
#' At the mode they come from the delta method, as in multinomial regression. A corrected mean may
#' lie where the softmax is flat, though it is steep within the posterior's spread, so there they
#' are posterior standard deviations.
#'
#' @inheritParams class_probabilities
#' @param model Checked softmax model.
#' @noRd
class_errors <- function(latent, model) {
  if (corrects_mean(model$method)) {
    return(by_class(softmax_summaries(latent$mean, latent$integrated)$sd, model$response_levels))
  }
  classes <- ncol(latent$mean)
  squares <- t(matrix(latent$integrated, classes^2))
  p <- errors <- softmax(latent$mean)
  for (k in seq_len(classes)) {
    slope <- p[, k] * (rep(seq_len(classes) == k, each = nrow(p)) - p)
    products <- slope[, c(row(diag(classes)))] * slope[, c(col(diag(classes)))]
    errors[, k] <- sqrt(pmax(rowSums(squares * products), 0))
  }
  errors
}

#' The fields of a softmax model's prediction
#'
#' @inheritParams mean_prediction
#' @noRd
class_prediction <- function(model, x, level, extents, settings) {
  if (!is.null(settings$quadrature_order)) {
    refuse("`quadrature_order` does not apply to `categorical_likelihood()`. Leave it out.")
  }
  latent <- class_posterior(
    model, x,
    variance_tolerance = settings$variance_tolerance, block_size = settings$block_size
  )
  variance <- class_variances(latent$covariance)
  fields <- c(
    list(
      x = x, mean = latent$mean, latent_variance = variance, latent_sd = sqrt(variance),
      class_covariance = latent$covariance, interval_level = level
    ),
    class_probabilities(latent, level)
  )
  fields$response_mean <- fields$probability
  fields$response_variance <- fields$probability * (1 - fields$probability)
  if (settings$joint) {
    fields$latent_covariance <- latent_posterior(
      model, x,
      joint = TRUE, variance_tolerance = settings$variance_tolerance
    )$joint
  }
  fields
}

#' @param latent Numeric matrix with a column per class.
#' @noRd
softmax <- function(latent) {
  odds <- exp(latent - latent[cbind(seq_len(nrow(latent)), max.col(latent, "first"))])
  odds / rowSums(odds)
}

#' The fields that a softmax model's samples add or reshape
#'
#' @param latent Numeric matrix with a column per draw, stacked by class.
#' @param levels Character vector.
#' @param observations Flag: whether to draw classes too.
#' @noRd
class_draws <- function(latent, levels, observations) {
  shape <- c(nrow(latent) / length(levels), length(levels), ncol(latent))
  latent <- array(latent, shape, list(NULL, levels, NULL))
  probability <- softmax(by_class(aperm(latent, c(1L, 3L, 2L)), levels))
  fields <- list(latent = latent, probability = latent)
  fields$probability[] <- aperm(array(probability, shape[c(1L, 3L, 2L)]), c(1L, 3L, 2L))
  if (observations) {
    fields$observation <- matrix(levels[categorical_traits$draw(probability)], shape[1L])
  }
  fields
}
