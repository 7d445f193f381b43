# What a formula fit of ordered grades predicts.

#' The probability of each grade, or the likeliest grade
#'
#' As for other families, the probabilities are averaged over the latent value.
#'
#' @inheritParams mean_parts
#' @noRd
grade_parts <- function(target, request) {
  model <- target$model
  levels <- model$response_levels
  certain <- replace(request, "uncertain", FALSE)
  latent <- target_posterior(target, certain, TRUE, predicts_with_coefficient_error(model))
  probability <- grade_probabilities(model$likelihood, latent$mean, latent$variance, levels)
  if (identical(request[["type"]], "class")) {
    return(list(fit = decode_classes(max.col(probability, "first"), model$likelihood, levels)))
  }
  if (!request$uncertain) {
    return(list(fit = probability))
  }
  logits <- grade_logits(model$likelihood, target_posterior(target, request, TRUE, TRUE))
  dimnames(logits$mean) <- dimnames(probability)
  parts <- normal_parts(logits, request)
  ends <- intersect(c("lwr", "upr"), names(parts))
  parts[ends] <- lapply(parts[ends], stats::plogis)
  if (request$se) parts$se.fit <- probability * (1 - probability) * parts$se.fit
  replace(parts, "fit", list(probability))
}

#' @param probability Numeric matrix.
#' @noRd
finite_logit <- function(probability) {
  stats::qlogis(pmin(pmax(probability, .Machine$double.xmin), 1 - .Machine$double.neg.eps))
}

#' The `mean` and `variance` of the logit of each grade's probability
#'
#' This is the delta method to second order, since a middle grade has no slope at its peak.
#'
#' @param likelihood An ordinal likelihood.
#' @param latent List from `target_posterior()`.
#' @noRd
grade_logits <- function(likelihood, latent) {
  logits <- function(move, likelihood) {
    finite_logit(grade_probabilities(likelihood, latent$mean + move, 0 * latent$mean))
  }
  centre <- logits(0, likelihood)
  up <- logits(sqrt(latent$variance), likelihood) - centre
  down <- logits(-sqrt(latent$variance), likelihood) - centre
  variance <- (up - down)^2 / 4 + (up + down)^2 / 2
  if (!is.null(latent[["nearby"]])) {
    # The thresholds move from one nearby point to the next, as well as the latent values.
    at_point <- function(point) logits(point$mean - latent$nearby[[1L]]$mean, point$likelihood)
    variance <- variance + rowSums(mean_shifts(replace(latent, "mean", list(centre)), at_point)^2)
  }
  list(mean = centre + (up + down) / 2, variance = variance)
}
