# What each row says about a parameter, given the fitted mean. The row's own latent value is
# integrated over its prediction from the other rows, so a mean that follows the data closely does
# not pass for a small dispersion. The result is the data of a family in src/likelihood/working.c.

# A variance is the exponential of this multiple of a predictor on each scale.
scale_powers <- c(sd = 2, variance = 1, precision = -1)

#' @param scale String: a name of `scale_powers`, or `"zero"`.
#' @noRd
working_traits <- function(scale) {
  start <- function(data) {
    if (scale == "zero") {
      return(stats::qlogis((data$y + 0.5) / 2))
    }
    log((data$y + mean(data$y) + .Machine$double.xmin) / 2) / scale_powers[[scale]]
  }
  new_likelihood_traits(
    "WorkingLikelihood", "count", if (scale == "zero") "logit" else "log", code_non_negative, start,
    draw = NULL, log_concave = FALSE, is_mixture = TRUE, averages_trials = TRUE
  )
}

#' The `mean` and `variance` of each latent value, given all the other rows
#'
#' @param model A latent model.
#' @return A list, in which `known` flags the rows that the others say anything about.
#' @noRd
cavities <- function(model) {
  marginals <- with_fitted_session(model, function(session) {
    .Call(ffi_session_marginals, session$handle)
  })
  # Below this, a row determines its own latent value to within rounding.
  known <- marginals$inverse_diagonal > sqrt(.Machine$double.eps)
  variance <- ifelse(known, pmax(marginals$variance, 0) / marginals$inverse_diagonal, 0)
  list(mean = model$mode - variance * model$alpha, variance = variance, known = known)
}

#' The data of a part's working likelihood
#'
#' @inheritParams cavities
#' @param acts_on The part's field of that name.
#' @param cavity List from `cavities()`.
#' @param predictor Numeric vector: the part's predictor in `model`.
#' @return A list of `y`, `trials` and `weights`, with a value for each row of `model`.
#' @noRd
working_data <- function(model, acts_on, cavity, predictor) {
  data <- replace(model_data(model), "weights", list(NULL))
  likelihood <- model$likelihood
  offset <- max(which(names(likelihood$parameters)[likelihood$targets] == acts_on$parameter))
  shifted <- function(change) {
    data$parameter_design[, offset] <- data$parameter_design[, offset] + acts_on$power * change
    c(data, cavity)
  }
  log_density <- function(rows) {
    .Call(ffi_tilted_log_density, likelihood, rows, cavity$mean, cavity$variance)
  }
  weights <- or_one(model$weights) * cavity$known
  if (acts_on$scale == "zero") {
    # Without extra zeros, the chance of a zero is that of the counts.
    zeros <- replace(shifted(log(.Machine$double.xmin)), "y", list(0 * data$y))
    chance <- clamp(exp(log_density(zeros)), .Machine$double.xmin, 1)
    return(list(y = as.double(data$y == 0), trials = chance, weights = weights))
  }
  power <- scale_powers[[acts_on$scale]]
  step <- 0.02 # second differences of integrals with eight digits then have four
  sides <- lapply(c(-step, 0, step) / power, shifted)
  logs <- lapply(sides, log_density)
  variances <- lapply(sides[-2L], function(rows) {
    .Call(ffi_predictive_moments, likelihood, rows)$variance
  })
  share <- log(variances[[2L]] / variances[[1L]]) / (2 * step)
  squared_residuals(
    score = (logs[[3L]] - logs[[1L]]) / (2 * step),
    curvature = (2 * logs[[2L]] - logs[[1L]] - logs[[3L]]) / step^2,
    share = replace(share, is.na(share), 1), part = exp(power * predictor), weights = weights
  )
}

#' Squared normal residuals that say as much as the responses do about a part of their variance
#'
#' If that part is a share r of the variance v, a square y has the score r (y / v - 1) / 2 in its
#' logarithm, and the information r^2 / 2. For Gaussian responses this is the likelihood itself. In
#' other families it has each row's score, and the information of all rows together.
#'
#' @param score,curvature Numeric vectors: the derivative of each row's log density in the logarithm
#'   of `part`, and minus the second derivative.
#' @param share,part,weights Numeric vectors.
#' @return A list of the squares `y`, the rest of the variance as `trials`, and `weights`.
#' @noRd
squared_residuals <- function(score, curvature, share, part, weights) {
  # A smaller share carries no information to speak of, and a larger one leaves no rest.
  share <- clamp(share, 1e-3, 1 - 1e-9)
  # With this multiple of the score, the curvature of a normal square is its information.
  ratio <- sum(weights * (curvature - (2 * share - 1) * score)) / sum(weights * share^2 / 2)
  # No family is further from the normal than this, but the sums of a few rows may be.
  ratio <- clamp(ratio, 1 / 4, 4)
  share <- share * min(ratio, 1)
  # A score below that of a square of zero needs more weight.
  own <- pmax(max(ratio, 1 / ratio), -2 * score / share)
  variance <- part / share
  square <- variance * pmax(1 + 2 * score / (share * own), 0)
  list(y = square, trials = variance - part, weights = weights * own)
}
