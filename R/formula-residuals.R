#' Residuals of a formula fit
#'
#' The first four types are those of [residuals.glm()], about [fitted()]. A flexible `gp()` term
#' follows the data, so they come out too small. For checking a model use `"quantile"`: each
#' response's place in its prediction from all the others (see [loo_gp()]), as a normal score. Under
#' a correct model these are close to standard normal in every family. Those of counts, classes,
#' exact zeros and censored values are spread at random over the probability of the response.
#'
#' @param object A fit from [latentgp()].
#' @param type String. Three or more classes have one deviance and one quantile residual per row,
#'   and a column per class of the other types. Ordered grades are numbered from 1, and have no
#'   working residuals.
#' @param seed `NULL` to use R's random stream, or a whole number that leaves it as it was.
#' @param ... Nothing: a misspelt argument is an error.
#' @return A named vector, padded with `NA` under [na.exclude()]. A row without weight has no
#'   quantile residual.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @references Dunn, P. K. and Smyth, G. K. (1996). Randomized quantile residuals. *Journal of
#'   Computational and Graphical Statistics*, 5(3), 236-244.
#' @examples
#' inventions <- data.frame(year = 1860:1959, count = c(discoveries))
#' fit <- latentgp(count ~ gp(year), inventions, poisson())
#' qqnorm(residuals(fit, "quantile", seed = 1))
#' @export
residuals.latentgp <- function(object,
                               type = c("deviance", "pearson", "working", "response", "quantile"),
                               seed = NULL, ...) {
  check_no_dots(...)
  object <- check_fit(object)
  type <- check_choice(type, "type", c("deviance", "pearson", "working", "response", "quantile"))
  omitted <- object$na.action
  object$na.action <- NULL
  values <- if (type == "quantile") {
    with_seed(seed, quantile_residuals(object))
  } else {
    outcome_of(object$likelihood)$residuals(object, type)
  }
  if (!is.matrix(values)) names(values) <- rownames(object$model)
  stats::naresid(omitted, values)
}

#' @inheritParams residuals.latentgp
#' @noRd
glm_residuals <- function(object, type) {
  likelihood <- fitted_likelihood(object)
  response <- object$response
  trials <- response$trials
  size <- if (likelihood_traits(likelihood)$takes_trials) pmax(trials, 1) else 1
  mean <- unname(stats::fitted(object))
  difference <- response$y / size - mean
  if (type == "response") {
    return(difference)
  }
  # Means at the edge of their range are moved to the last latent value that rounding tells apart.
  finite <- function(latent) ifelse(is.finite(latent), latent, 36 * sign(latent))
  latent <- finite(latent_at(likelihood, mean))
  if (type == "working") {
    return(difference / mean_slope_at(likelihood, latent))
  }
  # A dispersion that differs by row is divided out.
  scale <- common_dispersion(object, 1) * or_one(response$weights)
  if (type == "pearson") {
    variance <- likelihood_predictive(likelihood, latent, 0 * latent, trials = trials)$variance
    return(ifelse(difference == 0 | variance == 0, 0, size * difference * sqrt(scale / variance)))
  }
  extents <- response_extents(likelihood, length(latent), NULL, trials)
  unweighted <- c(response[names(response) %in% c("y", "censoring")], extents)
  terms <- function(f) likelihood_terms(likelihood, unweighted, f)
  if (likelihood_traits(likelihood)$peaks_at_response) {
    best <- finite(apply_link(likelihood, response$y / size))
  } else {
    best <- sign_change(function(f) terms(f)$first, latent, sqrt(glm_dispersion(likelihood)))
    difference <- best - latent
  }
  shortfall <- terms(best)$log_density - terms(latent)$log_density
  sign(difference) * sqrt(2 * scale * pmax(shortfall, 0))
}

#' @inheritParams residuals.latentgp
#' @noRd
grade_residuals <- function(object, type) {
  y <- object$response$y
  probability <- unname(stats::fitted(object))
  mean <- rowSums(probability * col(probability))
  variance <- pmax(rowSums(probability * (col(probability) - mean)^2), .Machine$double.eps)
  weights <- prior_weights(object$response)
  own <- pmin(probability[cbind(seq_along(y), y)], 1)
  switch(type,
    response = y - mean,
    pearson = (y - mean) * sqrt(weights / variance),
    deviance = sign(y - mean) * sqrt(-2 * weights * log(own)),
    working = refuse("Grades have no working residuals. Use another `type`, such as \"quantile\".")
  )
}

#' @inheritParams residuals.latentgp
#' @noRd
class_residuals <- function(object, type) {
  response <- object$response
  probability <- stats::fitted(object)
  difference <- -probability + class_indicators(response$y, response$levels)
  variance <- pmax(probability * (1 - probability), .Machine$double.eps)
  weights <- prior_weights(response)
  switch(type,
    response = difference,
    working = difference / variance,
    pearson = difference * sqrt(weights / variance),
    deviance = sqrt(-2 * weights * log(probability[cbind(seq_along(response$y), response$y)]))
  )
}

#' @inheritParams residuals.latentgp
#' @noRd
quantile_residuals <- function(object) {
  scores <- loo_normal_scores(object$gp, loo_without_intervals(object$gp))
  replace(rep(NA_real_, nrow(object$model)), object$used, scores)
}
