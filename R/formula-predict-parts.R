# The numbers behind predict(): estimates, errors and intervals on each scale.

#' Predict at complete rows
#'
#' @inheritParams check_request
#' @param x Numeric matrix from `formula_inputs()`.
#' @return A list of `fit`, and as asked `lwr`, `upr`, `exceedance`, `se.fit` and `constant`.
#' @noRd
predicted_parts <- function(object, x, request) {
  if (request$type == "terms") {
    latent <- term_posteriors(object, x, request$exclude, request$uncertain, needs_tails(request))
    return(c(normal_parts(latent, request), latent["constant"]))
  }
  outcome_of(object$likelihood)$parts(object, without_terms(object, x, request$exclude), request)
}

#' The same for a fit with one latent function
#'
#' @inheritParams mean_parts
#' @noRd
one_function_parts <- function(object, target, request) {
  likelihood <- object$likelihood
  on_link <- request$type == "link" || likelihood_traits(likelihood)$latent_in_response_units
  latent <- if (on_link || request$uncertain) {
    target_posterior(target, request, request$uncertain, integrate = request$uncertain)
  }
  if (request$uncertain) {
    latent <- with_shared_variance(with_factor(latent, dispersion_factor(object)), object, target$x)
  }
  parts <- if (on_link) {
    normal_parts(with_spread(latent), request)
  } else {
    mean_parts(object, target, latent, request)
  }
  if (request$interval == "prediction") {
    new <- if (has_predictors(object)) {
      mixture_parts(object, latent, request)
    } else {
      new_response_parts(likelihood, latent, request)
    }
    parts[names(new)] <- new
  }
  if (request$type == "class") {
    levels <- object$response$levels
    if (is.null(levels)) levels <- if (object$response$form == "logical") c(FALSE, TRUE) else 0:1
    parts$fit <- factor(levels[1L + (parts$fit > 0.5)], levels)
  }
  parts
}

#' Multiply a latent posterior's variances, and those at its points
#'
#' @inheritParams with_spread
#' @param factor Positive number.
#' @noRd
with_factor <- function(latent, factor) {
  if (!is.null(latent[["variance"]])) latent$variance <- factor * latent$variance
  if (!is.null(latent[["rival"]])) latent$rival <- with_factor(latent$rival, factor)
  if (!is.null(latent[["nearby"]])) latent$nearby <- lapply(latent$nearby, with_factor, factor)
  latent
}

#' As `latent_posterior()`, but at the fitted rows it uses what the fit already knows
#'
#' @inheritParams mean_parts
#' @inheritParams latent_posterior
#' @return The result of `with_nearby()`, if the `request` is for uncertainty.
#' @noRd
target_posterior <- function(target, request, variance, integrate) {
  model <- target$model
  if (!request$fitted || variance && (!is_latent(model) || is.null(model$kernel))) {
    latent <- latent_posterior(model, target$x, variance, integrate = integrate)
    read <- read_predictions(model, target$x)
  } else {
    latent <- training_posterior(model, variance, integrate)
    read <- read_training
  }
  if (request$uncertain) with_nearby(latent, model, read, needs_tails(request)) else latent
}

#' Whether a request is for more than standard errors, and so needs degrees of freedom
#'
#' @inheritParams check_request
#' @noRd
needs_tails <- function(request) {
  request$interval != "none" || !is.null(request[["exceed"]])
}

#' @param latent List of `mean` and `variance`, vectors or matrices.
#' @inheritParams check_request
#' @noRd
normal_parts <- function(latent, request) {
  parts <- list(fit = latent$mean)
  if (!request$uncertain) {
    return(parts)
  }
  sd <- sqrt(latent$variance)
  df <- pmin(c(request[["df"]], Inf)[1L], if (is.null(latent[["df"]])) Inf else c(latent$df))
  if (request$interval != "none") {
    reach <- stats::qt((1 - request$level) / 2, df, lower.tail = FALSE) * c(sd)
    parts[c("lwr", "upr")] <- lapply(list(-reach, reach), function(end) {
      latent$mean + leaning(end, latent[["lean"]])
    })
  }
  if (!is.null(request[["exceed"]])) {
    margin <- latent$mean - request$exceed
    side_sd <- sd * abs(leaning(ifelse(margin > 0, -1, 1), latent[["lean"]]))
    parts$exceedance <- ifelse(sd > 0, stats::pt(margin / side_sd, df), as.double(margin > 0))
  }
  if (request$se) parts$se.fit <- sd
  parts
}

#' The mean response under a link other than the identity
#'
#' @inheritParams normal_parts
#' @param target List from `without_terms()`.
#' @noRd
mean_parts <- function(object, target, latent, request) {
  design <- predicted_design(object, request[["parts"]])
  likelihood <- at_rows(object$likelihood, design)
  if (!is.null(request[["exceed"]])) request$exceed <- latent_at(likelihood, request$exceed)
  # Extra zeros multiply the mean, and so add a constant under the log link.
  whole_mean <- function(point) point$mean + log(mean_factor(at_rows(point$likelihood, design)))
  spread <- with_spread(latent, whole_mean)
  if (!is.null(design) && request$uncertain) {
    spread$variance <- spread$variance + factor_variance(object, request$parts)
  }
  parts <- normal_parts(spread, request)
  for (end in intersect(c("lwr", "upr"), names(parts))) {
    parts[[end]] <- mean_at(likelihood, parts[[end]])
  }
  if (request$se) parts$se.fit <- mean_slope_at(likelihood, latent$mean) * parts$se.fit
  # Estimated coefficients are plugged in here, so that a fit without fields predicts as glm() does.
  integrate <- predicts_with_coefficient_error(target$model)
  if (is.null(latent) || !integrate) {
    latent <- target_posterior(target, replace(request, "uncertain", FALSE), TRUE, integrate)
  }
  parts$fit <- likelihood_predictive(likelihood, latent$mean, latent$variance)$mean
  parts
}

#' The interval and the exceedance probability of new responses; binomial ones are proportions
#'
#' @param likelihood Likelihood specification.
#' @inheritParams normal_parts
#' @noRd
new_response_parts <- function(likelihood, latent, request) {
  traits <- likelihood_traits(likelihood)
  if (traits$gaussian) {
    noise <- glm_dispersion(likelihood) / request$weights
    whole <- with_spread(latent, noise = noise)
    if (!is.null(latent[["nearby"]])) {
      # Noise dilutes the heavy tails of a mean that is all but unknown, but cannot shorten them.
      mean <- with_spread(latent)
      reach <- function(part) stats::qt((1 + request$level) / 2, part$df)^2 * part$variance
      whole$variance <- whole$variance * pmax((reach(mean) + noise) / reach(whole), 1)
    }
    return(normal_parts(whole, replace(request, "se", FALSE)))
  }
  df <- dispersion_df(latent, likelihood)
  latent <- as_normal(with_spread(latent), request$level)
  if (traits$kind == "binary") likelihood <- binomial_likelihood(likelihood$link)
  counted <- likelihood_traits(likelihood)$takes_trials
  trials <- if (counted || traits$averages_trials && any(request$weights != 1)) request$weights
  size <- if (counted) trials else 1
  points <- predictive_points(likelihood, latent$mean, latent$variance, trials = trials)
  # Doubt about the dispersion thickens the tails as it does those of Student's t.
  level <- 1 - 2 * stats::pnorm(stats::qt((1 - request$level) / 2, df))
  ends <- predictive_interval(likelihood, points, level) / size
  parts <- list(lwr = ends[, "lower"], upr = ends[, "upper"])
  if (!is.null(request[["exceed"]])) {
    # A proportion times its trials may round to just below the whole number meant.
    threshold <- if (counted) round(request$exceed * size, 8L) else request$exceed
    below <- predictive_cdf(likelihood, threshold, latent$mean, latent$variance, trials = trials)
    parts$exceedance <- stats::pt(-stats::qnorm(below), df)
  }
  parts
}

#' Widen a latent posterior until a normal distribution has the interval of its t distribution
#'
#' @param latent List from `with_spread()`.
#' @inheritParams predict.latentgp
#' @noRd
as_normal <- function(latent, level) {
  if (!is.null(latent[["df"]])) {
    tail <- (1 - level) / 2
    latent$variance <- latent$variance * (stats::qt(tail, latent$df) / stats::qnorm(tail))^2
  }
  latent
}

#' Predictions of three or more classes
#'
#' @inheritParams mean_parts
#' @noRd
class_parts <- function(target, request) {
  on_link <- request$type == "link"
  latent <- class_posterior(target$model, target$x, variance = request$uncertain || !on_link)
  if (request$uncertain) latent <- with_class_spread(latent, target$model, target$x)
  if (on_link) {
    if (request$uncertain) latent$variance <- class_variances(latent$integrated)
    return(normal_parts(latent, request))
  }
  found <- class_probabilities(latent)
  parts <- list(fit = if (request$type == "class") found$class else found$probability)
  if (request$interval != "none") {
    parts <- c(parts, class_bands(latent, latent$integrated, request$level))
  }
  if (request$se) parts$se.fit <- class_errors(latent, target$model)
  parts
}
