# predict(deriv =): the slope of a formula fit in one variable, through every term that uses it.

#' @param object A checked fit of any kind.
#' @inheritParams predict.latentgp
#' @param request List of the checked `type`, `se`, `interval`, `level` and `uncertain`.
#' @return The result of `predict()`.
#' @noRd
predict_slopes <- function(object, newdata, deriv, request, exclude, kept, exceed) {
  main <- main_part(object)
  check_slope_request(main, deriv, request)
  data <- plain_data(if (is.null(newdata)) fitted_data(main) else newdata, "newdata", deriv)
  if (!deriv %in% names(data)) refuse_absent(deriv, data, "newdata")
  pairs <- slope_pairs(object, data, deriv, exclude, kept)
  complete <- !is.na(pairs$step)
  check_any_complete(complete)
  step <- pairs$step[complete]
  found <- if (request$type == "link" || is_linear_response(object)) {
    difference_posterior(pairs$parts[[1L]], 1, request$uncertain)
  } else {
    response_differences(pairs$parts, request$uncertain)
  }
  if (!is.null(exceed)) {
    request$exceed <- check_per_point(exceed, "exceed", length(complete))[complete]
  }
  if (is_plain_regression(main) && !is_hurdle(object)) request$df <- most_df(main)
  slopes <- list(mean = found$mean / step, variance = found$variance / step^2, df = found[["df"]])
  padded <- lapply(normal_parts(slopes, request), function(part) {
    part <- stats::setNames(part[padding_rows(complete)], pairs$names)
    if (is.null(newdata)) stats::napredict(main$na.action, part) else part
  })
  shape_prediction(padded, request$se, sqrt(glm_dispersion(main$likelihood)))
}

#' @inheritParams predict_slopes
#' @noRd
is_linear_response <- function(object) {
  !is_hurdle(object) && likelihood_traits(object$likelihood)$latent_in_response_units
}

#' @param fit An ordinary fit.
#' @inheritParams predict_slopes
#' @noRd
check_slope_request <- function(fit, deriv, request) {
  variables <- predictor_variables(fit)
  if (!is_one_of(deriv, variables)) {
    refuse(
      "`deriv` must name one variable of the model, but it is ", describe(deriv), ". They are ",
      format_names(variables), "."
    )
  }
  problems <- c(
    "`deriv` needs `type = \"link\"` or `type = \"response\"`, and no prediction interval." =
      !request$type %in% c("link", "response") || request$interval == "prediction",
    "Three or more classes have no `deriv`. Take differences of `sample_gp_posterior()`'s draws." =
      has_classes(fit$gp),
    "Grades have a `deriv` only for `type = \"link\"`. Use that, or differences of draws." =
      is_ordinal(fit$likelihood) && request$type != "link"
  )
  if (any(problems)) refuse(names(problems)[problems][1L])
}

#' The columns of the data from which a fit predicts
#'
#' @inheritParams check_slope_request
#' @noRd
predictor_variables <- function(fit) {
  names <- unique(as.character(unlist(lapply(model_variables(fit), all.vars))))
  if (length(fit$data_names) > 0L) intersect(names, fit$data_names) else names
}

#' Close pairs of inputs for each part of a fit, with the same steps in all
#'
#' @inheritParams predict_slopes
#' @param data Data frame with the column `deriv`.
#' @return A list: the `step` of `close_pairs()`, the rows' `names`, and the `parts` of
#'   `fit_targets()` at those pairs.
#' @noRd
slope_pairs <- function(object, data, deriv, exclude, kept) {
  main <- main_part(object)
  values <- data[[deriv]]
  measure <- main$measures[[deriv]]
  if (is.null(measure)) measure <- column_measure(values)
  if (measure$kind %in% c("text", "TRUE and FALSE", "points") || NCOL(values) != 1L) {
    refuse("`deriv` must name one column of numbers or times, but `", deriv, "` is not one.")
  }
  values <- as.double(bare_numbers(in_measure(values, measure, paste0("`", deriv, "`"))))
  targets <- fit_targets(object, data, exclude, kept)
  check_any_complete(targets$complete)
  inputs <- lapply(targets$parts, function(part) {
    check_not_levels(part$fit, deriv, part$dropped)
    function(values) moved_inputs(part, replace(data, deriv, list(as_measured(values, measure))))
  })
  step <- rep(first_step(as.double(bare_numbers(fitted_data(main)[[deriv]]))), length(values))
  # A logarithm or a root must not see the step cross zero.
  if (deriv %in% unlist(lapply(Filter(is.call, model_variables(main)), all.vars))) {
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

#' The expressions that a fit evaluates in new data
#'
#' @inheritParams check_slope_request
#' @noRd
model_variables <- function(fit) {
  c(term_variables(attr(fit$model, "terms"))[-1L], fit$offset_call)
}

#' Refuse a variable that tells levels or groups apart
#'
#' @inheritParams check_slope_request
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

#' The posterior of f(b) - c f(a) at a part's pairs, with all that is in doubt
#'
#' @inheritParams moved_inputs
#' @inheritParams read_differences
#' @param uncertain Flag: whether more than the mean is needed.
#' @noRd
difference_posterior <- function(part, subtract, uncertain) {
  model <- part$model
  read <- read_differences(model, part$x, subtract, uncertain)
  latent <- with_fitted_session(model, read, integrate = TRUE, means_only = !uncertain)
  if (!uncertain) {
    return(latent)
  }
  latent$variance <- latent$variance * dispersion_factor(part$fit)
  latent$slopes <- TRUE
  whole_mean <- function(point) {
    point$mean + (1 - subtract) * if (is_latent(model)) log(mean_factor(point$likelihood)) else 0
  }
  with_spread(with_nearby(latent, model, read), whole_mean)
}

#' The differences of `predict(type = "response")` in each pair, and their delta-method variances
#'
#' @param parts The `parts` of `slope_pairs()`.
#' @inheritParams difference_posterior
#' @noRd
response_differences <- function(parts, uncertain) {
  ends <- lapply(parts, pair_moments)
  product <- function(ends) Reduce(`*`, lapply(ends, `[[`, "expected"), 1)
  whole <- product(ends)
  found <- list(mean = whole[, 2L] - whole[, 1L], variance = 0, df = Inf)
  for (i in seq_along(parts)[uncertain]) {
    weights <- product(ends[-i]) * ends[[i]]$slope
    ratio <- ifelse(weights[, 2L] > 0, weights[, 1L] / weights[, 2L], 1)
    own <- difference_posterior(parts[[i]], ratio, TRUE)
    found$variance <- found$variance + weights[, 2L]^2 * own$variance
    if (!is.null(own[["df"]])) found$df <- pmin(found$df, own$df)
  }
  found
}

#' A part's `expected` response and its `slope` in the latent value, at both points of each pair
#'
#' @inheritParams moved_inputs
#' @noRd
pair_moments <- function(part) {
  model <- part$model
  at <- function(subtract) {
    read <- read_differences(model, part$x, subtract)
    with_fitted_session(model, read, predicts_with_coefficient_error(model))
  }
  plain <- at(1)
  first <- plain$first
  # With d = f(b) - f(a), the variance of d + e f(a) gives the covariance of d and f(a). Predicting
  # f(b) alone would not do: the sparse back end's errors do not cancel between two points.
  e <- pair_distance
  covariance <- (at(1 - e)$variance - plain$variance - e^2 * first$variance) / (2 * e)
  mean <- c(first$mean, first$mean + plain$mean)
  variance <- c(first$variance, pmax(first$variance + 2 * covariance + plain$variance, 0))
  likelihood <- part$fit$likelihood
  list(
    expected = matrix(likelihood_predictive(likelihood, mean, variance)$mean, ncol = 2L),
    slope = matrix(mean_slope_at(likelihood, mean), ncol = 2L)
  )
}
