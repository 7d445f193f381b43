#' Predict from a formula fit
#'
#' Results have the shapes of [predict.glm()], and of [predict.lm()] when there are intervals.
#' Standard errors, intervals and exceedance probabilities include the uncertainty of the
#' coefficients, and by default that of all other parameters. The model is fitted again at a few
#' other values of those, so they take several times as long as estimates alone. Intervals then use
#' a t distribution, as in [summary.latentgp()]. With `reml` given, the standard deviations and
#' ranges count as known.
#'
#' On the scale of the response, the prediction averages over what is unknown about the `gp()` and
#' random terms. So a probability is nearer to one half, and an expected count higher, than the
#' inverse link of the `"link"` prediction. Its standard error comes from the delta method, as in
#' `glm()`; intervals are the better guide when it is large. For three or more classes under
#' `method = "corrected"`, it is the posterior standard deviation of the probability.
#'
#' In a group or region with only zeros, or only one class, the data bound the link on one side.
#' Intervals then lean to the other, where those of emmeans and of draws stay symmetric. Beyond such
#' data, an expected count can lie far above its interval: it comes from rare, huge values.
#'
#' @param object A fit from [latentgp()].
#' @param newdata Data frame with the variables of the formula, those of offsets included; or `NULL`
#'   for the fitted rows. A row with a missing value gives `NA`, as does one that the data cannot
#'   estimate, such as a cell of an interaction that was never seen. A new level of a random
#'   intercept is a new group, with the variance of all groups; one of a linear term is refused.
#'   Or a raster of terra or stars: see "Rasters".
#' @param type String: `"link"`; `"response"` for the mean, which is a probability for binomial and
#'   class responses; `"terms"` for each term's part of the link; or `"class"` for the most
#'   probable.
#' @param se.fit Flag: whether to add standard errors.
#' @param interval String: `"none"`; `"confidence"` for the quantity that `type` names; or
#'   `"prediction"` for a new response, which implies `type = "response"`.
#' @param level Number between 0 and 1: the probability of each interval.
#' @param exclude `NULL`, or a character vector of terms to set to zero, as labelled by
#'   `type = "terms"`; `"offset"` stands for all offsets. `newdata` can then do without the
#'   variables of such `gp()` terms, random terms and offsets.
#' @param exceed `NULL`, or a threshold on the scale of `type`, one for all rows or one each. It
#'   adds the probability of lying above it: for a new response if `interval = "prediction"`.
#' @param weights `NULL`, or the weights of new responses, one for all rows or one each: numbers of
#'   trials for a binomial, and inverse relative variances for a Gaussian. Prediction intervals at
#'   `newdata` need them if the fit had them.
#' @param re.form As in lme4, the random terms to keep: `NULL` for all, `NA` or `~ 0` for none, or a
#'   formula such as `~ (1 | site)`. The others are added to `exclude`; `gp()` terms stay, but
#'   `areal()` and those with a known covariance count as random.
#' @param ... Nothing: a misspelt argument is an error.
#' @param deriv `NULL`, or the name of a numeric variable in which to take slopes: see "Slopes".
#' @param cov.fit Flag: whether to add `se.fit`, and the joint covariance of the predictions as the
#'   matrix `cov.fit`. It needs memory for the square of the rows. For totals and other functions of
#'   many rows, use [gp_aggregate()] or [sample_gp_posterior.latentgp()].
#' @return A named vector. With `interval` or `exceed`, a matrix with the columns `fit`, `lwr`,
#'   `upr` and `exceedance`, as asked for. With `se.fit`, a list of that `fit`, `se.fit` and
#'   `residual.scale`.
#'
#'   `type = "terms"` gives a column per term, and the attribute `constant`. Linear terms are
#'   centred; the others are not. Three or more classes give a column per class. In both cases
#'   intervals come as a list of the matrices `fit`, `lwr` and `upr`.
#'
#'   Three or more classes have no `type = "terms"`, `exceed` or prediction interval.
#' @section Slopes:
#' With `deriv = "x"`, each result is for the slope of the prediction in `x`, per unit of `x` (per
#' day for Dates, and per second for times). That runs through every term and offset in which `x`
#' appears, however it is transformed. `type` is `"link"` or `"response"`, and `exceed = 0` gives
#' the probability that the slope is positive.
#'
#' A variable that makes levels or groups has no slope. Nor has one under a rough kernel: the
#' exponential, a Matern of smoothness 1 or less, or the `dynamics` of time. Grades, and three or
#' more classes, have slopes only on the scale of the link.
#'
#' @section Rasters:
#' A raster gives one of the same kind and grid, with a layer for each column of the results. Its
#' layers are the variables, as are the further dimensions of a stars object, such as time. A cell
#' with a missing value stays missing. If no layer is a variable, the layers serve as a mask.
#'
#' The centres of the cells stand for a fit's sf points, in any reference system. For a fit on plain
#' coordinates they are `x` and `y`, or else the first two variables of a `gp()` term that are no
#' layers, and must be in the fit's units. The one named like a latitude or a northing gets `y`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' inventions <- data.frame(year = 1860:1959, count = c(discoveries))
#' fit <- latentgp(count ~ gp(year), inventions, poisson())
#' years <- data.frame(year = c(1885, 1950))
#' predict(fit, years, type = "response", interval = "confidence", exceed = 3)
#' predict(fit, years, interval = "prediction")
#' predict(fit, years, type = "terms", se.fit = TRUE)
#' # Was the rate rising?
#' predict(fit, years, deriv = "year", interval = "confidence", exceed = 0)
#' @export
predict.latentgp <- function(object, newdata = NULL, type = c("link", "response", "terms", "class"),
                             se.fit = FALSE, # nolint: object_name_linter.
                             interval = c("none", "confidence", "prediction"), level = 0.95,
                             exclude = NULL, exceed = NULL, weights = NULL,
                             re.form = NULL, ..., # nolint: object_name_linter.
                             deriv = NULL, cov.fit = FALSE) { # nolint: object_name_linter.
  check_no_dots(...)
  if (is_special_prediction(newdata, deriv, cov.fit)) {
    return(special_prediction(mget(names(match.call())[-1L])))
  }
  object <- check_fit(object)
  interval <- check_choice(interval, "interval", c("none", "confidence", "prediction"))
  if (missing(type) && interval == "prediction") type <- "response"
  whole <- with_all_fields(object)
  request <- list(
    type = check_choice(type, "type", c("link", "response", "terms", "class")),
    se = check_flag(se.fit, "se.fit"), interval = interval, level = check_level(level, "level"),
    exclude = unique(c(excluded_terms(whole, exclude), random_terms_outside(whole, re.form))),
    df = if (is_plain_regression(object)) most_df(object)
  )
  request$uncertain <- request$se || interval != "none" || !is.null(exceed)
  check_request(request, object, exceed, weights)
  inputs <- formula_inputs(object, newdata, request$exclude)
  inputs <- with_part_inputs(inputs, object, newdata, request)
  request$parts <- inputs[["parts"]]
  complete <- inputs$complete
  per_row <- function(values, name, sign) {
    if (!is.null(values)) check_per_point(values, name, length(complete), sign)[complete]
  }
  request$exceed <- per_row(in_unit_of(exceed, object$measures[[1L]], "exceed"), "exceed", "any")
  request$weights <- per_row(
    in_unit_of(weights, object$measures[["(weights)"]], "weights"), "weights", "positive"
  )
  if (interval == "prediction" && is.null(weights)) {
    request$weights <- default_weights(object, newdata)
  }
  if (!any(complete)) {
    # One dummy row gives the result its shape.
    inputs$x <- object$gp$x[1L, , drop = FALSE]
    request[c("exceed", "weights")] <- list(if (!is.null(exceed)) 0, 1)
  }
  request$fitted <- is.null(newdata) && length(request$exclude) == 0L &&
    nrow(object$gp$x) == length(complete)
  parts <- predicted_parts(object, inputs$x, request)
  padded <- padded_parts(parts, inputs, if (is.null(newdata)) object$na.action)
  shape_prediction(padded, request$se, sqrt(common_dispersion(object, NA_real_)))
}

#' Give results a row for each row of the data
#'
#' @param parts List from `predicted_parts()`.
#' @param inputs List with the rows' `names`, and which are `complete`.
#' @param omitted The fit's `na.action` if the data are its own, or `NULL`.
#' @noRd
padded_parts <- function(parts, inputs, omitted) {
  rows <- padding_rows(inputs$complete)
  padded <- lapply(parts[names(parts) != "constant"], function(part) {
    part <- take_rows(part, rows)
    if (is.matrix(part)) rownames(part) <- inputs$names else names(part) <- inputs$names
    stats::napredict(omitted, part)
  })
  attr(padded$fit, "constant") <- parts[["constant"]]
  padded
}

#' The labels of the random terms that `re.form` leaves out
#'
#' @inheritParams predict.latentgp
#' @param kept The argument `re.form`, any R object.
#' @noRd
random_terms_outside <- function(object, kept) {
  if (is.null(kept)) {
    return(NULL)
  }
  random <- names(Filter(is_random_term, object$fields))
  if (identical(kept, NA)) {
    return(random)
  }
  if (!inherits(kept, "formula")) {
    refuse("`re.form` must be NULL, NA or a formula like `~ (1 | g)`, not ", describe(kept), ".")
  }
  terms <- term_calls(with_cause(stats::terms(kept), "`re.form` cannot be read"))
  named <- unlist(lapply(terms, function(term) {
    is_bar <- calls_one_of(term, c("|", "||"))
    if (is_bar) vapply(bar_fields(term), `[[`, "", "label") else deparse1(term)
  }))
  setdiff(random, match_terms(object, as.character(named), "re.form", random))
}

#' An argument as plain numbers, in the unit of one of the fit's variables
#'
#' @param values The argument, any R object.
#' @param measure That variable's measure, or `NULL`.
#' @param name String, the argument's name.
#' @noRd
in_unit_of <- function(values, measure, name) {
  if (is.null(measure) || is.null(column_measure(values)$unit)) {
    return(values)
  }
  bare_numbers(in_measure(values, measure, paste0("`", name, "`")))
}

#' Refuse combinations of arguments that mean nothing
#'
#' @param request List of the checked arguments of `predict.latentgp()`, with the `df` of intervals
#'   that use the t distribution.
#' @inheritParams predict.latentgp
#' @noRd
check_request <- function(request, object, exceed, weights) {
  traits <- likelihood_traits(object$likelihood)
  type <- request$type
  of_response <- request$interval == "prediction"
  problems <- c(
    "`type = \"class\"` needs a binomial or class response. Use `type = \"response\"`." =
      type == "class" && !identical(traits$centre, "probability") && traits$kind != "ordinal",
    "`type = \"class\"` has no `se.fit`, `interval` or `exceed`. Use `type = \"response\"`." =
      type == "class" && request$uncertain,
    "`interval = \"prediction\"` is for a new response, so it needs `type = \"response\"`." =
      of_response && type != "response" && (type != "link" || !traits$latent_in_response_units),
    "`weights` are those of new responses, so they need `interval = \"prediction\"`." =
      !is.null(weights) && !of_response,
    "`exceed` needs `type = \"link\"` or `type = \"response\"`." =
      type == "terms" && !is.null(exceed)
  )
  if (any(problems)) refuse(names(problems)[problems][1L])
  tails <- if (!is.null(exceed) || of_response) c("tails", if (type == "response") "response_tails")
  check_offered(object$likelihood, c(type, tails))
}

#' The weights of new responses, which must not fall to 1 silently
#'
#' @inheritParams predict.latentgp
#' @noRd
default_weights <- function(object, newdata) {
  gaussian <- likelihood_traits(object$likelihood)$gaussian
  own <- if (gaussian) object$response$weights else object$response$trials
  if (all(own == 1)) {
    return(1)
  }
  if (!is.null(newdata)) {
    refuse(
      "`weights` must be given for new responses, because the fit had weights or numbers ",
      "of trials. Give one value per row of `newdata`, or one for all."
    )
  }
  replace(own, own == 0, 1)
}

#' @param parts Named list of padded vectors or matrices.
#' @param se Flag: `se.fit`.
#' @param scale Number: the square root of the dispersion.
#' @noRd
shape_prediction <- function(parts, se, scale) {
  main <- parts[names(parts) != "se.fit"]
  if (length(main) > 1L && !is.matrix(main$fit)) main <- list(fit = do.call(cbind, main))
  if (se) {
    return(c(main[1L], parts["se.fit"], main[-1L], list(residual.scale = scale)))
  }
  if (length(main) == 1L) main$fit else main
}
