#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' Formula fits as tidy data frames
#'
#' The columns have the names that the broom package uses.
#'
#' @param x A fit from [latentgp()]. For a [hurdle model][latentgp_hurdle], both types of
#'   `augment()` default to `"response"`.
#' @param effects String: `"fixed"` for the coefficients of the linear terms, or `"parameters"` for
#'   the standard deviations, ranges and other parameters of [summary.latentgp()].
#' @param conf.int Flag: whether to add the intervals of [confint.latentgp()].
#' @param conf.level Number between 0 and 1: the probability of each interval.
#' @param exponentiate Flag: whether to turn coefficients and their intervals into ratios.
#' @param data `NULL` for the model frame, or the data frame that was fitted. Its rows are found by
#'   their values, so they may be in any order.
#' @param newdata `NULL`, or a data frame at which to predict instead.
#' @param type.predict,se_fit,interval The `type`, `se.fit` and `interval` of [predict.latentgp()].
#' @param type.residuals String: the `type` of [residuals.latentgp()].
#' @param ... For `augment()`, further arguments of [predict.latentgp()]. The others only warn of
#'   them, because table-making packages pass their own.
#' @return A data frame.
#' * `tidy()`: a row per coefficient, with its `term`, `estimate`, `std.error`, `statistic`, `df`
#'   (for t tests only) and `p.value`; or a row per `term` and `parameter`, with its `estimate`
#'   and `unit`. Intervals are `conf.low` and `conf.high`.
#' * `glance()`: one row of `nobs`, `df`, `logLik`, `AIC`, `BIC`, the residual scale `sigma`
#'   (Gaussian and Student fits only), `method` and whether the search `converged`.
#' * `augment()`: the data with `.fitted`, and as asked `.lower`, `.upper`, `.exceedance` and
#'   `.se.fit`. Without `newdata` it has `.resid` too. Rows that the fit dropped hold `NA`. For
#'   three or more classes these are matrices with a column per class.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' ozone <- latentgp(Ozone ~ Wind + gp(Temp), airquality, Gamma("log"))
#' tidy(ozone, conf.int = TRUE, exponentiate = TRUE)
#' tidy(ozone, "parameters")
#' glance(ozone)
#' head(augment(ozone, airquality, type.predict = "response", interval = "confidence"))
#' @name latentgp_tidiers
NULL

# nolint start: object_name_linter.

#' @rdname latentgp_tidiers
#' @export
tidy.latentgp <- function(x, effects = c("fixed", "parameters"), conf.int = FALSE,
                          conf.level = 0.95, exponentiate = FALSE, ...) {
  chkDots(...)
  x <- check_fit(x, "x")
  intervals <- check_flag(conf.int, "conf.int")
  level <- check_level(conf.level, "conf.level")
  scale <- if (check_flag(exponentiate, "exponentiate")) exp else identity
  if (check_choice(effects, "effects", c("fixed", "parameters")) == "parameters") {
    if (exponentiate) refuse("`exponentiate` applies only to `effects = \"fixed\"`.")
    found <- reported_parameters(x, if (intervals) level)
    table <- found[c("term", "parameter", "estimate", "unit")]
    if (intervals) table[c("conf.low", "conf.high")] <- found[c("lower", "upper")]
    return(table)
  }
  table <- coefficient_tests(x, level)
  ends <- c("conf.low", "conf.high")
  table[c("estimate", ends)] <- lapply(table[c("estimate", ends)], scale)
  table[setdiff(names(table), c(if (!intervals) ends, if (!has_t_tests(x)) "df"))]
}

#' @rdname latentgp_tidiers
#' @export
glance.latentgp <- function(x, ...) {
  chkDots(...)
  x <- check_any_fit(x, "x")
  parts <- if (is_hurdle(x)) x$parts else list(x)
  likelihood <- stats::logLik(x)
  has_scale <- likelihood_traits(main_part(x)$likelihood)$latent_in_response_units
  data.frame(
    nobs = stats::nobs(x), df = attr(likelihood, "df"), logLik = as.double(likelihood),
    AIC = stats::AIC(likelihood), BIC = stats::BIC(likelihood),
    sigma = if (has_scale) stats::sigma(x) else NA_real_,
    method = toString(unique(vapply(parts, `[[`, "", "method"))),
    converged = all(vapply(parts, function(part) part$gp$optimization$converged, NA))
  )
}

#' @rdname latentgp_tidiers
#' @export
augment.latentgp <- function(x, data = NULL, newdata = NULL, type.predict = "link",
                             type.residuals = "deviance", se_fit = FALSE, interval = "none",
                             conf.level = 0.95, ...) {
  x <- without_padding(check_any_fit(x, "x"))
  if (!is.null(data) && !is.null(newdata)) refuse("Give `data` or `newdata`, but not both.")
  on_response <- is_hurdle(x) || identical(interval, "prediction")
  if (missing(type.predict) && on_response) type.predict <- "response"
  if (missing(type.residuals) && is_hurdle(x)) type.residuals <- "response"
  found <- stats::predict(
    x, newdata,
    type = type.predict, se.fit = check_flag(se_fit, "se_fit"), interval = interval,
    level = check_level(conf.level, "conf.level"), ...
  )
  if (!is.list(found)) found <- list(fit = found)
  if (all(c("fit", "lwr") %in% colnames(found$fit))) {
    found <- c(as.data.frame(found$fit), found[-1L])
  }
  if (is.null(newdata)) found$resid <- stats::residuals(x, type.residuals)
  table <- if (!is.null(newdata)) newdata else if (!is.null(data)) data else whole_frame(x)
  if (!is.data.frame(table)) table <- with_cause(as.data.frame(table), "`data` cannot be read")
  attr(table, "terms") <- NULL
  rows <- if (is.null(data)) seq_len(nrow(table)) else frame_rows(main_part(x), table)
  with_results(table, found, rows)
}

# nolint end

#' A fit whose results have only the rows of its model frame, even under `na.exclude()`
#'
#' @inheritParams main_part
#' @noRd
without_padding <- function(object) {
  if (is_hurdle(object)) object$parts <- lapply(object$parts, without_padding)
  object$na.action <- NULL
  object
}

#' The model frame, in which a hurdle model has its whole response
#'
#' @inheritParams main_part
#' @noRd
whole_frame <- function(object) {
  frame <- main_part(object)$model
  if (is_hurdle(object)) {
    frame[[1L]] <- hurdle_response(object)
    names(frame)[1L] <- deparse1(object$formula[[2L]])
    frame[["(weights)"]] <- object$parts$presence$model[["(weights)"]]
  }
  frame
}

#' Add predictions and residuals to a table, under broom's names
#'
#' @param table Data frame.
#' @param found Named list of vectors and matrices.
#' @param rows Integer vector: their row for each row of `table`, or `NA`.
#' @noRd
with_results <- function(table, found, rows) {
  labels <- c(
    fit = ".fitted", lwr = ".lower", upr = ".upper", exceedance = ".exceedance",
    se.fit = ".se.fit", resid = ".resid"
  )
  for (name in intersect(names(labels), names(found))) {
    part <- found[[name]]
    part <- if (is.matrix(part)) part[rows, , drop = FALSE] else unname(part[rows])
    table[[labels[[name]]]] <- part
  }
  table
}

#' The row of a fit's model frame for each row of its data, or `NA`
#'
#' @param fit A `latentgp` fit.
#' @param data Data frame.
#' @noRd
frame_rows <- function(fit, data) {
  rows <- rows_in_data(fit, data)
  if (is.null(rows)) {
    refuse(
      "`data` must have the rows that were fitted, with the model's variables as they were. Give ",
      "other rows as `newdata`."
    )
  }
  match(seq_len(nrow(data)), rows)
}
