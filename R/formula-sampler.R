# Draws from a formula fit, in batches. Their rows run over the points within each class.

# The joint covariance of this many points takes about as long as a sparse model takes to set up.
most_joint_points <- 2000L

#' What all draws from a fit share, as a plain list that a worker can take
#'
#' @param targets List from `fit_targets()`.
#' @inheritParams posterior_sampler
#' @return For each part, and each side that has fields: a list from `posterior_sampler()`, with the
#'   `scale` of the deviations. A part also has its `likelihood` and `levels`, what
#'   `likelihood_shifts()` gives, and any `sides` with the description of their `owner`.
#' @noRd
fit_sampler <- function(targets, surrogates = NULL) {
  sampler <- function(target) {
    source_of <- function(model) draw_source(model, nrow(target$x))
    posterior_sampler(target$model, target$x, jitter_policy(), source_of, TRUE, surrogates)
  }
  parts <- lapply(with_side_posteriors(targets$parts), function(target) {
    fit <- target$fit
    c(sampler(target), likelihood_shifts(fit), list(
      likelihood = fit$likelihood, levels = fit$response$levels,
      scale = sqrt(dispersion_factor(fit)), sides = target[["sides"]],
      owner = if (!is.null(target[["sides"]])) fit[c("likelihood", "parts")]
    ))
  })
  # A side's linear terms are parameters of the likelihood, and move with the posterior points.
  sides <- Filter(function(side) any(side$terms > 0), parts[[length(parts)]][["sides"]])
  c(parts, Map(function(side, target) {
    whole <- with_spread(whole_posterior(target$model, target$x, tails = FALSE))$variance
    c(sampler(target), list(scale = sqrt(side$terms / pmax(whole, .Machine$double.xmin))))
  }, sides, targets$parts[names(sides)]))
}

#' How a fit's likelihood moves with its latent values from one posterior point to the next
#'
#' @param fit An ordinary fit.
#' @return A list of weighted shifts in logarithms, with a column per point: `parameter_shifts` for
#'   the likelihood's parameters, and `factor_shifts` for its `mean_factor()`.
#' @noRd
likelihood_shifts <- function(fit) {
  model <- fit$gp
  points <- model$posterior[["points"]]
  if (length(points$axis) == 0L) {
    return(NULL)
  }
  shifts <- function(values) {
    logs <- matrix(log(as.double(unlist(values))), ncol = length(points$axis) + 1L)
    weighted_shifts(logs[, -1L, drop = FALSE] - logs[, 1L], points)
  }
  list(
    factor_shifts = if (!has_predictors(fit)) shifts(point_mean_factors(model)),
    parameter_shifts = shifts(lapply(parameters_at_points(model), function(point) {
      if (is_latent(model)) likelihood_values(point$likelihood) else point$noise
    }))
  )
}

#' `with_sampler()` for all the parts of a fit
#'
#' @param parts List from `fit_sampler()`.
#' @param action Function of `draw`, which gives for each part its draws and its `sampler`.
#' @inheritParams with_sampler
#' @noRd
with_fit_sampler <- function(parts, action, centred = TRUE) {
  if (length(parts) == 0L) {
    return(action(function(count) list()))
  }
  sampler <- parts[[1L]]
  with_sampler(sampler, centred = centred, function(draw_first) {
    with_fit_sampler(parts[-1L], centred = centred, function(draw_rest) {
      action(function(count) {
        first <- widened(c(draw_first(count), list(sampler = sampler)), sampler$scale)
        c(stats::setNames(list(first), names(parts)[1L]), draw_rest(count))
      })
    })
  })
}

#' Multiply the deviations of some draws from their mean
#'
#' @param draws One part's element of a result of `draw()`.
#' @param scale Non-negative number, or for a side one for each point.
#' @noRd
widened <- function(draws, scale) {
  if (any(scale != 1)) {
    draws$latent <- draws$mean + scale * (draws$latent - draws$mean)
    if (length(scale) == 1L) draws$normal <- scale * draws$normal
  }
  draws
}

#' The likelihood that goes with one draw, at the rows of any sides
#'
#' @inheritParams widened
#' @param j Whole number: which draw.
#' @inheritParams response_means
#' @noRd
drawn_likelihood <- function(draws, j, parts) {
  sides <- draws$sampler[["sides"]]
  for (name in intersect(names(sides), names(parts))) {
    sides[[name]]$mean <- sides[[name]]$mean + parts[[name]]$latent[, j] - parts[[name]]$mean
    sides[[name]]$terms <- 0
  }
  likelihood <- at_rows(draws$sampler$likelihood, predicted_design(draws$sampler$owner, sides))
  shifts <- draws$sampler[["parameter_shifts"]]
  if (length(shifts) == 0L) {
    return(likelihood)
  }
  table <- likelihood_parameter_table(likelihood)
  values <- table$value * exp(c(shifts %*% draws$normal[, j]))
  within <- pmax(pmin(values, table$upper, na.rm = TRUE), table$lower, na.rm = TRUE)
  update_likelihood_parameters(likelihood, within)
}

#' The mean response of each draw
#'
#' @param parts A result of the `draw()` of `with_fit_sampler()`.
#' @noRd
response_means <- function(parts) {
  Reduce(`*`, lapply(without_sides(parts), function(draws) {
    means <- outcome_of(draws$sampler$likelihood)$drawn_means(draws, parts)
    `dim<-`(means, c(length(means) / ncol(draws$latent), ncol(draws$latent)))
  }))
}

#' @param draws List: one of the `parts`.
#' @inheritParams response_means
#' @noRd
drawn_means <- function(draws, parts) {
  sampler <- draws$sampler
  latent <- draws$latent
  if (!is.null(sampler[["sides"]])) {
    return(vapply(seq_len(ncol(latent)), function(j) {
      mean_at(drawn_likelihood(draws, j, parts), latent[, j])
    }, numeric(nrow(latent))))
  }
  if (any(sampler[["factor_shifts"]] != 0)) {
    latent <- latent + rep(sampler$factor_shifts %*% draws$normal, each = nrow(latent))
  }
  mean_at(sampler$likelihood, latent)
}

#' @inheritParams drawn_means
#' @noRd
drawn_grade_probabilities <- function(draws, parts) {
  latent <- draws$latent
  n <- nrow(latent)
  vapply(seq_len(ncol(latent)), function(j) {
    likelihood <- drawn_likelihood(draws, j, parts)
    below <- inverse_link(likelihood, rep(grade_thresholds(likelihood), each = n) - latent[, j])
    c(below, rep(1, n)) - c(numeric(n), below)
  }, numeric(n * length(draws$sampler$levels)))
}

#' A new response for each draw
#'
#' @inheritParams response_means
#' @param weights Numeric vector from `new_weights()`.
#' @noRd
new_observations <- function(parts, weights) {
  Reduce(`*`, lapply(without_sides(parts), function(draws) {
    outcome_of(draws$sampler$likelihood)$drawn_responses(draws, parts, weights)
  }))
}

#' @inheritParams drawn_means
#' @inheritParams new_observations
#' @noRd
drawn_responses <- function(draws, parts, weights) {
  latent <- draws$latent
  drawn <- vapply(seq_len(ncol(latent)), function(j) {
    likelihood <- with_row_parameters(drawn_likelihood(draws, j, parts))
    c(weighted_responses(likelihood, latent[, j, drop = FALSE], weights))
  }, numeric(nrow(latent)))
  matrix(drawn, nrow(latent))
}

#' The plain family, with a value for each row in the parameters that vary
#'
#' @param likelihood Result of `at_rows()`.
#' @noRd
with_row_parameters <- function(likelihood) {
  replace(without_coefficients(likelihood), "parameters", list(row_parameters(likelihood)))
}

#' Coded responses with one latent function
#'
#' @param likelihood Likelihood specification.
#' @param latent Numeric matrix with a column for each set of responses.
#' @param weights Numeric vector: each row's trials or inverse relative variance, in a family that
#'   has those.
#' @noRd
weighted_responses <- function(likelihood, latent, weights) {
  is_weighted <- any(weights != 1)
  if (is_weighted && likelihood_traits(likelihood)$kind == "binary") {
    likelihood <- binomial_likelihood(likelihood$link)
  }
  traits <- likelihood_traits(likelihood)
  trials <- if (is_weighted && (traits$takes_trials || traits$averages_trials)) weights
  drawn <- response_draws(likelihood, latent, trials = trials, observations = TRUE)$observation
  if (is_weighted && traits$gaussian) latent + (drawn - latent) / sqrt(weights) else drawn
}
