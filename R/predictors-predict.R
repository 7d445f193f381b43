# Predictions from a fit with `dispformula` or `ziformula`.

# Gauss-Hermite quadrature with five nodes, for averages over a part's predictor.
predictor_rule <- local({
  nodes <- sqrt(5 + sqrt(10) * c(1, -1))
  nodes <- c(-nodes, 0, rev(nodes))
  list(nodes = nodes, weights = 24 / 5 / (nodes^4 - 6 * nodes^2 + 3)^2)
})

#' The dispersion of `glm()`, or `otherwise` if it differs by row
#'
#' @inheritParams predict.latentgp
#' @param otherwise Number.
#' @noRd
common_dispersion <- function(object, otherwise) {
  if (is.null(object[["parts"]]$disp)) glm_dispersion(object$likelihood) else otherwise
}

#' The posterior of a part's predictor
#'
#' @param part A fitted part.
#' @param x Numeric matrix of its inputs.
#' @param exclude Character vector of terms to set to zero, if it has them. Its offsets stay.
#' @return A list with a value or a row for each point: the `mean` and `variance`; that part of it
#'   which `gp()` and random `terms` add; and the `columns` of the likelihood's coefficients.
#' @noRd
predictor_at <- function(part, x, exclude = NULL) {
  target <- without_terms(part, x, intersect(exclude, term_labels(part)))
  latent <- with_spread(whole_posterior(target$model, target$x, tails = FALSE))
  variance <- with_shared_variance(latent, part, target$x)$variance
  design <- target$x[, part$gp$mean$columns, drop = FALSE]
  terms <- pmax(variance - rowSums((design %*% part$linear) * design), 0)
  list(
    mean = latent$mean, variance = variance, terms = terms * any(!names(part$fields) %in% exclude),
    columns = unname(design %*% part$basis$slopes)
  )
}

#' Add to a part's latent `variance` the part that it shares with the mean; see `finish_part()`
#'
#' @param latent List with a `variance`.
#' @param part Any fit.
#' @inheritParams predictor_at
#' @noRd
with_shared_variance <- function(latent, part, x) {
  if (!is.null(part[["shared"]])) {
    design <- x[, part$gp$mean$columns, drop = FALSE]
    latent$variance <- pmax(latent$variance + rowSums((design %*% part$shared) * design), 0)
  }
  latent
}

#' `predictor_at()` for each row of some data, with `NA` where that is incomplete
#'
#' @inheritParams predictor_at
#' @inheritParams formula_inputs
#' @noRd
part_posterior <- function(part, newdata, exclude = NULL) {
  inputs <- formula_inputs(part, newdata, intersect(exclude, term_labels(part)))
  x <- if (is.null(inputs$x)) part$gp$x[1L, , drop = FALSE] else inputs$x
  lapply(predictor_at(part, x, exclude), take_rows, padding_rows(inputs$complete))
}

#' A fit whose `fields` include those of its parts, for matching labels only
#'
#' @inheritParams predict.latentgp
#' @param parts List of fits.
#' @noRd
with_all_fields <- function(object, parts = object[["parts"]]) {
  for (part in parts) {
    object$fields <- c(object$fields, part$fields[!names(part$fields) %in% names(object$fields)])
  }
  object
}

#' Add the posteriors of a fit's parts to its inputs, whose rows must be complete in all
#'
#' @param inputs List from `formula_inputs()`.
#' @inheritParams part_posterior
#' @inheritParams predict.latentgp
#' @inheritParams check_request
#' @return `inputs`, with `part_posterior()` at those rows for each of the `parts` that are needed.
#' @noRd
with_part_inputs <- function(inputs, object, newdata, request) {
  if (!has_predictors(object) || request$type != "response" && request$interval != "prediction") {
    return(inputs)
  }
  parts <- lapply(object$parts, part_posterior, newdata, request$exclude)
  complete <- Reduce(`&`, lapply(parts, function(part) !is.na(part$mean)), inputs$complete)
  inputs["x"] <- list(if (any(complete)) inputs$x[complete[inputs$complete], , drop = FALSE])
  # Without any, one dummy row gives a result its shape.
  if (!any(complete)) parts <- lapply(object$parts, part_posterior, NULL)
  inputs$parts <- lapply(parts, lapply, take_rows, if (any(complete)) complete else 1L)
  replace(inputs, "complete", list(complete))
}

#' The log odds of an extra zero, whose chance is averaged over what is unknown of the terms
#'
#' @param posterior List from `part_posterior()`.
#' @noRd
average_log_odds <- function(posterior) {
  odds <- posterior$mean
  vague <- which(posterior$terms > 0)
  log_chance <- function(side) {
    points <- list(mean = side * odds[vague], variance = posterior$terms[vague])
    .Call(ffi_predictive_log_density, bernoulli_likelihood(), points, rep(1, length(vague)))
  }
  replace(odds, vague, log_chance(1) - log_chance(-1))
}

#' The `parameter_design` under which a fit's likelihood has its parts' predictions
#'
#' @inheritParams predict.latentgp
#' @param parts Named list of results of `part_posterior()`, or `NULL`.
#' @noRd
predicted_design <- function(object, parts) {
  if (length(parts) == 0L) {
    return(NULL)
  }
  if (!is.null(parts$zi)) parts$zi$mean <- average_log_odds(parts$zi)
  parameters <- object$likelihood$parameters
  offsets <- Map(function(part, posterior) {
    slopes <- log(as.double(parameters[slope_names(part)]))
    part$acts_on$power * posterior$mean - log(parameters[[part$acts_on$parameter]]) -
      c(posterior$columns %*% slopes)
  }, object$parts, parts)
  do.call(cbind, unname(c(lapply(parts, `[[`, "columns"), offsets)))
}

#' The variance that the parts' `gp()` and random terms give the logarithm of `mean_factor()`
#'
#' @inheritParams predicted_design
#' @noRd
factor_variance <- function(object, parts) {
  total <- 0
  for (name in names(parts)) {
    at <- function(side) {
      parts[[name]]$mean <- parts[[name]]$mean + side * sqrt(parts[[name]]$terms)
      log(mean_factor(at_rows(object$likelihood, predicted_design(object, parts))))
    }
    total <- total + ((at(1) - at(-1)) / 2)^2
  }
  total
}

#' A fit's likelihood at the rows of its model frame
#'
#' @inheritParams predict.latentgp
#' @noRd
fitted_likelihood <- function(object) {
  parts <- lapply(object[["parts"]], part_posterior, NULL)
  at_rows(object$likelihood, predicted_design(object, parts))
}

#' The distribution of new responses, as a mixture over what is unknown of their dispersion
#'
#' @inheritParams predicted_design
#' @param latent List of the `mean` and `variance` of the latent values.
#' @param weights `NULL`, or the trials or the weights of the new responses.
#' @return A list: the `likelihood` and the `points` of each component in turn, and their `weights`.
#' @noRd
response_mixture <- function(object, parts, latent, weights) {
  rule <- if (is.null(parts$disp)) list(nodes = 0, weights = 1) else predictor_rule
  n <- length(latent$mean)
  rows <- rep(seq_len(n), length(rule$nodes))
  weights <- rep_len(or_one(weights), n)[rows]
  parts <- lapply(parts, lapply, take_rows, rows)
  traits <- likelihood_traits(object$likelihood)
  if (!is.null(parts$disp)) {
    power <- scale_powers[[object$parts$disp$acts_on$scale]]
    sd <- abs(power) * sqrt(parts$disp$variance)
    moves <- log_variance_moves(sd, rep(rule$nodes, each = n), traits)
    parts$disp$mean <- parts$disp$mean + (moves - if (traits$gaussian) log(weights) else 0) / power
  }
  points <- predictive_points(
    object$likelihood, latent$mean[rows], latent$variance[rows],
    trials = if (traits$takes_trials || traits$averages_trials) weights
  )
  likelihood <- at_rows(object$likelihood, predicted_design(object, parts))
  list(likelihood = likelihood, points = points, weights = rule$weights)
}

#' How far the logarithm of a dispersion is from its estimate, at some normal quantiles
#'
#' @param sd,nodes Numeric vectors: its standard error, and the quantiles.
#' @param traits List from `likelihood_traits()`.
#' @noRd
log_variance_moves <- function(sd, nodes, traits) {
  if (traits$kind == "count") {
    # Counts may show no extra variance at all. That leaves its logarithm unknown only downwards.
    return(ifelse(nodes > 0, log1p(sd * abs(nodes)), sd * nodes))
  }
  # The mean of a log variance is above its mode by half its variance, which two rows make 1.
  sd * nodes + pmin(sd^2, 1) / 2
}

#' @param mixture List from `response_mixture()`.
#' @param y Numeric vector with a value for each new response.
#' @noRd
mixture_cdf <- function(mixture, y) {
  repeated <- rep(y, length(mixture$weights))
  below <- .Call(ffi_predictive_cdf, mixture$likelihood, mixture$points, repeated)
  c(matrix(below, length(y)) %*% mixture$weights)
}

#' A quantile of each new response, by bisection between those of the components
#'
#' @inheritParams mixture_cdf
#' @param probability Number between 0 and 1.
#' @noRd
mixture_quantile <- function(mixture, probability) {
  ends <- .Call(ffi_predictive_quantiles, mixture$likelihood, mixture$points, probability)
  ends <- as.data.frame(matrix(pmin(ends, .Machine$double.xmax), ncol = length(mixture$weights)))
  lower <- do.call(pmin, ends)
  upper <- do.call(pmax, ends)
  if (length(mixture$weights) == 1L) {
    return(upper)
  }
  counted <- likelihood_traits(mixture$likelihood)$kind == "count"
  # Amounts may span many orders of magnitude, so they are halved on the log scale.
  logged <- mixture$likelihood$link != "identity"
  upper <- ifelse(mixture_cdf(mixture, lower) >= probability, lower, upper)
  for (halving in 1:20) { # these leave six digits of the distance between the ends
    middle <- (lower + upper) / 2
    if (logged) middle <- ifelse(lower > 0, sqrt(lower) * sqrt(upper), upper / 8)
    if (counted) middle <- pmin(ceiling(middle), pmax(upper - 1, lower))
    if (all(middle == lower)) break
    enough <- mixture_cdf(mixture, middle) >= probability
    upper[enough] <- middle[enough]
    lower[!enough] <- middle[!enough]
  }
  upper
}

#' As `predicted_distribution()`, for the responses of a `response_mixture()`
#'
#' @inheritParams response_mixture
#' @param data List of the coded responses `y`, with any `trials` and `weights`.
#' @noRd
mixture_distribution <- function(object, parts, latent, data) {
  gaussian <- likelihood_traits(object$likelihood)$gaussian
  mixture <- response_mixture(object, parts, latent, if (gaussian) data$weights else data$trials)
  n <- length(latent$mean)
  repeated <- data_rows(data, rep(seq_len(n), length(mixture$weights)))
  each <- predicted_distribution(mixture$likelihood, mixture$points, repeated)
  each <- lapply(each[names(each) != "interval"], matrix, n)
  average <- function(values) c(values %*% mixture$weights)
  top <- pmax(apply(each$log_density, 1L, max), -.Machine$double.xmax)
  list(
    # A mean that grows with the dispersion would follow the outermost component.
    mean = each$mean[, which.max(mixture$weights)], variance = average(each$variance),
    log_density = top + log(average(exp(each$log_density - top))),
    lower = average(each$lower), upper = average(each$upper),
    interval = function(level) {
      tails <- (1 + c(lower = -level, upper = level)) / 2
      do.call(cbind, lapply(tails, mixture_quantile, mixture = mixture))
    }
  )
}

#' As `new_response_parts()`, for a fit with parts
#'
#' @inheritParams response_mixture
#' @inheritParams normal_parts
#' @noRd
mixture_parts <- function(object, latent, request) {
  latent <- as_normal(with_spread(latent), request$level)
  mixture <- response_mixture(object, request$parts, latent, request$weights)
  counted <- likelihood_traits(object$likelihood)$takes_trials
  size <- if (counted) request$weights else 1
  tail <- max((1 - request$level) / 2, .Machine$double.eps)
  parts <- lapply(c(lwr = tail, upr = 1 - tail), function(p) mixture_quantile(mixture, p) / size)
  if (!is.null(request[["exceed"]])) {
    threshold <- if (counted) round(request$exceed * size, 8L) else request$exceed
    parts$exceedance <- pmax(1 - mixture_cdf(mixture, threshold), 0)
  }
  parts
}

#' The parameters of simulated responses, with a value for each row and set in those that vary
#'
#' @inheritParams simulate.latentgp
#' @inheritParams simulated_latent
#' @param inputs Named list with each part's `x`.
#' @noRd
simulated_likelihood <- function(object, nsim, drawn, inputs) {
  likelihood <- without_coefficients(object$likelihood)
  for (name in names(object[["parts"]])) {
    part <- object$parts[[name]]
    predictor <- simulated_latent(part, nsim, drawn, inputs[[name]])
    likelihood$parameters[[part$acts_on$parameter]] <- exp(part$acts_on$power * c(predictor))
  }
  likelihood
}
