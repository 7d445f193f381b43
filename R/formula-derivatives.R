# predict(deriv =): the slope of a formula fit in one variable, through every term that uses it.

#' @param object A checked fit of any kind.
#' @inheritParams predict.latentgp
#' @param request List of the checked `type`, `se`, `interval`, `level` and `uncertain`.
#' @return The result of `predict()`.
#' @noRd
predict_slopes <- function(object, newdata, deriv, request, exclude, kept, exceed) {
  main <- main_part(object)
  check_slope_request(object, deriv, request)
  data <- plain_data(if (is.null(newdata)) fitted_data(object) else newdata, "newdata", deriv)
  if (!deriv %in% names(data)) refuse_absent(deriv, data, "newdata")
  type <- if (is_linear_response(object)) "link" else request$type
  pairs <- slope_pairs(object, data, deriv, fit_targets(object, data, exclude, kept, type))
  complete <- !is.na(pairs$step)
  check_any_complete(complete)
  step <- pairs$step[complete]
  if (!is.null(exceed)) {
    request$exceed <- check_per_point(exceed, "exceed", length(complete))[complete]
  }
  found <- if (latent_functions(main$gp) > 1L) {
    class_differences(pairs$parts[[1L]], request)
  } else if (type == "link") {
    difference_posterior(pairs$parts[[1L]], 1, request)
  } else {
    response_differences(pairs$parts, request)
  }
  if (is_plain_regression(main) && !is_hurdle(object)) request$df <- most_df(main)
  slopes <- list(mean = found$mean / step, variance = found$variance / step^2, df = found[["df"]])
  padded <- padded_parts(
    normal_parts(slopes, request), list(complete = complete, names = pairs$names),
    if (is.null(newdata)) main$na.action
  )
  shape_prediction(padded, request$se, sqrt(common_dispersion(main, NA_real_)))
}

#' @inheritParams predict_slopes
#' @noRd
is_linear_response <- function(object) {
  !is_hurdle(object) && likelihood_traits(object$likelihood)$latent_in_response_units
}

#' @inheritParams predict_slopes
#' @noRd
check_slope_request <- function(object, deriv, request) {
  fit <- main_part(object)
  variables <- predictor_variables(object)
  if (!is_one_of(deriv, variables)) {
    refuse(
      "`deriv` must name one variable of the model, but it is ", describe(deriv), ". They are ",
      format_names(variables), "."
    )
  }
  check_offered(fit$likelihood, if (request$type != "link") "response_slopes")
}

#' Close pairs of inputs for each part of a fit, with the same steps in all
#'
#' @inheritParams predict_slopes
#' @param data Data frame with the column `deriv`.
#' @param targets List from `fit_targets()` for those data.
#' @return A list: the `step` of `close_pairs()`, the rows' `names`, and the `parts` of
#'   `fit_targets()` at those pairs.
#' @noRd
slope_pairs <- function(object, data, deriv, targets) {
  fits <- unname(fit_components(object))
  values <- data[[deriv]]
  measure <- do.call(c, lapply(fits, `[[`, "measures"))[[deriv]]
  if (is.null(measure)) measure <- column_measure(values)
  if (measure$kind %in% c("text", "TRUE and FALSE", "points") || NCOL(values) != 1L) {
    refuse("`deriv` must name one column of numbers or times, but `", deriv, "` is not one.")
  }
  values <- as.double(bare_numbers(in_measure(values, measure, paste0("`", deriv, "`"))))
  check_any_complete(targets$complete)
  inputs <- lapply(targets$parts, function(part) {
    check_not_levels(part$fit, deriv, part$dropped)
    function(values) moved_inputs(part, replace(data, deriv, list(as_measured(values, measure))))
  })
  step <- rep(first_step(as.double(bare_numbers(fitted_data(object)[[deriv]]))), length(values))
  # A logarithm or a root must not see the step cross zero.
  calls <- Filter(is.call, do.call(c, lapply(fits, model_variables)))
  if (deriv %in% unlist(lapply(calls, all.vars))) {
    step <- ifelse(values == 0, step, pmin(step, abs(values)))
  }
  pairs <- list()
  # The second pass gives the earlier parts any shorter step that a later one needs.
  for (name in c(names(inputs), utils::head(names(inputs), -1L))) {
    pairs[[name]] <- close_pairs(targets$parts[[name]]$model, values, step, inputs[[name]])
    step <- pairs[[name]]$step
  }
  parts <- Map(function(part, own) {
    replace(part, "x", list(own$x[rep(!is.na(step[!is.na(own$step)]), each = 2L), , drop = FALSE]))
  }, targets$parts, pairs)
  list(step = step, names = targets$names, parts = parts)
}

#' Refuse a variable that tells levels or groups apart
#'
#' @inheritParams model_variables
#' @inheritParams predict_slopes
#' @param dropped Character vector: the excluded terms.
#' @noRd
check_not_levels <- function(fit, deriv, dropped) {
  linear <- Filter(
    function(variable) variable_name(variable) %in% names(fit$xlevels), model_variables(fit)
  )
  groups <- lapply(fit$fields[!names(fit$fields) %in% dropped], from_parts, "groups")
  if (deriv %in% unlist(lapply(c(linear, do.call(c, unname(groups))), all.vars))) {
    refuse(
      "`deriv` is `", deriv, "`, which makes levels or groups, so the fit has no slope in it. ",
      "Compare its values with `gp_aggregate()`, or `exclude` a random term that uses it."
    )
  }
}

#' A part's inputs for every row of some data, which are `NA` if it cannot be predicted
#'
#' @param part One of the `parts` of `fit_targets()`.
#' @inheritParams slope_pairs
#' @noRd
moved_inputs <- function(part, data) {
  fit <- part$fit
  inputs <- suppressWarnings(formula_inputs(fit, data, part$dropped))
  x <- if (is.null(inputs$x)) fit$gp$x[1L, , drop = FALSE] else inputs$x
  x <- without_terms(fit, x, part$dropped)$x
  for (field in fit$fields[names(fit$fields) %in% part$dropped]) {
    x[, field$columns] <- rep(fit$gp$x[1L, field$columns], each = nrow(x))
  }
  x[padding_rows(inputs$complete), , drop = FALSE]
}

#' The posterior of f(b) - c f(a) at a part's pairs, with all its uncertainty
#'
#' @inheritParams moved_inputs
#' @inheritParams read_differences
#' @inheritParams predict_slopes
#' @param with_factor Flag: whether the variance is that of the latent value plus `log_factor()`.
#' @noRd
difference_posterior <- function(part, subtract, request, with_factor = FALSE) {
  latent <- pair_posterior(part$model, part$x, subtract, request$uncertain, integrate = TRUE)
  if (!request$uncertain) {
    return(latent)
  }
  latent$variance <- latent$variance * dispersion_factor(part$fit)
  latent$slopes <- TRUE
  whole_mean <- function(point) {
    point$mean + if (with_factor) pair_differences(log_factor(part, point), subtract) else 0
  }
  read <- read_differences(part$model, part$x, subtract)
  with_spread(with_nearby(latent, part$model, read, needs_tails(request)), whole_mean)
}

#' `difference_posterior()` for several classes, as matrices with a column for each
#'
#' @inheritParams difference_posterior
#' @noRd
class_differences <- function(part, request) {
  first <- seq(1L, nrow(part$x), 2L)
  blocks <- lapply(class_blocks(part$model, part$x[first, , drop = FALSE]), function(pairs) {
    part$x <- part$x[c(rbind(first[pairs], first[pairs] + 1L)), , drop = FALSE]
    difference_posterior(part, 1, request)
  })
  lapply(stats::setNames(nm = c("mean", if (request$uncertain) "variance")), function(name) {
    do.call(rbind, lapply(lapply(blocks, `[[`, name), by_class, part$model$response_levels))
  })
}

#' The differences of `predict(type = "response")` in each pair, and their delta-method variances
#'
#' @param parts The `parts` of `slope_pairs()`.
#' @inheritParams difference_posterior
#' @noRd
response_differences <- function(parts, request) {
  factors <- with_side_posteriors(parts)
  ends <- lapply(factors, pair_moments)
  product <- function(ends) Reduce(`*`, lapply(ends, `[[`, "expected"), 1)
  whole <- product(ends)
  found <- list(mean = whole[, 2L] - whole[, 1L], variance = 0, df = Inf)
  add <- function(part, weights, with_factor) {
    ratio <- ifelse(weights[, 2L] != 0, weights[, 1L] / weights[, 2L], 1)
    own <- difference_posterior(part, ratio, request, with_factor)
    found$variance <<- found$variance + weights[, 2L]^2 * own$variance
    if (!is.null(own[["df"]])) found$df <<- pmin(found$df, own$df)
  }
  for (i in seq_along(factors)[request$uncertain]) {
    add(factors[[i]], product(ends[-i]) * ends[[i]]$slope, TRUE)
  }
  owner <- factors[[length(factors)]]
  is_vague <- function(side) request$uncertain && any(side$terms > 0)
  for (name in names(Filter(is_vague, owner[["sides"]]))) {
    add(parts[[name]], whole * by_pair(factor_slopes(owner, name)), FALSE)
  }
  found
}

#' @param values Numeric vector with a value for each point of some pairs.
#' @return A matrix with a row for each pair.
#' @noRd
by_pair <- function(values) {
  matrix(values, ncol = 2L, byrow = TRUE)
}

#' @param values As in `by_pair()`, or one value for all points.
#' @param subtract Numeric vector with a number for each pair.
#' @noRd
pair_differences <- function(values, subtract) {
  by_pair(subtract_pairs(values, subtract))[, 2L]
}

#' The slope of a part's `log_factor()` in the predictor of one of its sides
#'
#' @inheritParams part_estimate
#' @param name String, the side's name.
#' @noRd
factor_slopes <- function(part, name) {
  at <- function(move) {
    part$sides[[name]]$mean <- part$sides[[name]]$mean + move
    log_factor(list(design = predicted_design(part$fit, part$sides)), part$fit)
  }
  rep_len((at(pair_movement) - at(-pair_movement)) / (2 * pair_movement), nrow(part$x))
}

#' A part's `expected` response and its `slope` in the latent value, at both points of each pair
#'
#' @inheritParams moved_inputs
#' @noRd
pair_moments <- function(part) {
  latent <- pair_ends(part$model, part$x)
  likelihood <- at_rows(part$fit$likelihood, part[["design"]])
  list(
    expected = by_pair(likelihood_predictive(likelihood, latent$mean, latent$variance)$mean),
    slope = by_pair(mean_slope_at(likelihood, latent$mean))
  )
}
