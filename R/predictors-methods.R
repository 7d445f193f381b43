#' Models of the dispersion and of extra zeros
#'
#' The `dispformula` and `ziformula` of [latentgp()] let the dispersion, and the chance of an extra
#' zero, depend on covariates, offsets, `gp()`, `areal()` and random terms. They mean what they do
#' in glmmTMB. A row that is incomplete in any formula is left out of all.
#'
#' `dispformula` models the logarithm of:
#'
#' | Family | Parameter | Larger means |
#' |:--|:--|:--|
#' | Gaussian, lognormal | the standard deviation (of the log) | more noise |
#' | Student's t, Weibull | the scale | more noise |
#' | Tweedie | the dispersion | more noise |
#' | Negative binomial | the size | less noise |
#' | Gamma | the shape | less noise |
#' | Beta, beta-binomial | the precision | less noise |
#'
#' Old versions of glmmTMB model the Gaussian variance, and so have coefficients twice as large.
#'
#' `ziformula` models the log odds of an extra zero among Poisson or negative binomial counts. With
#' a family that has no zeros, such as `"gamma"` or `"truncated_poisson"`, it makes a
#' [hurdle model][latentgp_hurdle]. `~ .` stands for the terms of `formula`, less any offsets.
#'
#' @section Estimates:
#' The linear terms of both formulas are estimated with the standard deviations and ranges of
#' `formula`, whose own terms are integrated out. So a mean that follows the data closely is not
#' mistaken for a small dispersion. `fixed`, `priors`, `lower`, `upper`, `contrasts` and
#' `coefficients` apply to `formula` alone.
#'
#' Their other terms are fitted in turn with the mean, to what each row says once its own mean is
#' predicted from the other rows. [logLik()] integrates them out approximately. Errors of the mean's
#' coefficients take them as known; intervals for the response do not. Quantile residuals leave
#' each row out of the mean only, so check such a fit with [gp_cross_validate()] too.
#'
#' Other methods work as usual. [drop1()] tests the terms of every formula, and [simulate()] draws
#' their `gp()` and random terms. With a `dispformula`, [sigma()] is `NA`, and deviance and Pearson
#' residuals are divided by the root of each row's dispersion.
#'
#' @param object,x A fit from [latentgp()] with a `dispformula` or a `ziformula`.
#' @param component String: `"cond"` for `formula`, `"disp"` or `"zi"`. `NULL` stands for all. The
#'   emmeans package takes it too: its means of `"cond"` are those of the inverse link, without any
#'   extra zeros.
#' @param newdata,se.fit,interval,level,exclude,exceed,weights,re.form,deriv,cov.fit As in
#'   [predict.latentgp()]. A term that `exclude` or `re.form` drops is dropped from every formula
#'   that has it.
#' @param type String. For `predict()`, one of [predict.latentgp()], whose `"response"` is the whole
#'   mean; `"conditional"` for the mean without extra zeros; `"zprob"` and `"zlink"` for their
#'   probability and log odds; or `"disp"` for the parameter in the table. For `plot()`, one of
#'   [plot.latentgp()].
#' @param parm As in [confint.latentgp()].
#' @param ... Further arguments of the method for an ordinary fit.
#' @return What the methods return for an ordinary fit. `tidy()` adds a column `component`, and
#'   [summary()] has the summaries of the other formulas as its `parts`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @references Lee, Y. and Nelder, J. A. (2006). Double hierarchical generalized linear models.
#'   *Journal of the Royal Statistical Society C*, 55.
#' @examples
#' crash <- latentgp(accel ~ gp(times), MASS::mcycle, dispformula = ~ gp(times))
#' plot(crash)
#' moments <- data.frame(times = c(5, 30))
#' predict(crash, moments, type = "disp", interval = "confidence")
#' predict(crash, moments, interval = "prediction")
#'
#' absences <- latentgp(Days ~ Age, MASS::quine, poisson(), ziformula = ~Sex)
#' summary(absences)
#' coef(absences, component = "zi")
#' @name latentgp_predictors
NULL

# nolint start: object_name_linter.

#' @rdname latentgp_predictors
#' @export
predict.latentgp_predictors <- function(object, newdata = NULL, type = "link", se.fit = FALSE,
                                        interval = c("none", "confidence", "prediction"),
                                        level = 0.95, exclude = NULL, exceed = NULL, weights = NULL,
                                        re.form = NULL, ..., deriv = NULL, cov.fit = FALSE) {
  check_no_dots(...)
  if (is_special_prediction(newdata, deriv, cov.fit)) {
    return(special_prediction(mget(names(match.call())[-1L])))
  }
  components <- fit_components(object)
  interval <- check_choice(interval, "interval", c("none", "confidence", "prediction"))
  if (missing(type) && interval == "prediction") type <- "response"
  type <- check_choice(type, "type", c("link", "response", "terms", part_types))
  asked <- list(
    newdata = newdata, type = type, se.fit = check_flag(se.fit, "se.fit"), interval = interval,
    level = level, exclude = exclude, exceed = exceed, weights = weights, re.form = re.form
  )
  if (asked$type == "conditional" && is.null(components$zi)) asked$type <- "response"
  if (!asked$type %in% part_types) {
    return(do.call(predict.latentgp, c(list(components$cond), asked), quote = TRUE))
  }
  name <- switch(asked$type, conditional = "cond", disp = "disp", "zi")
  part <- check_has_part(components[[name]], asked$type)
  link <- switch(asked$type, zlink = "identity", zprob = "logit", "log")
  parts <- predict_on_scale(part, link_scale(link), asked_of_part(asked, part, components))
  # Means average over the `gp()` and random terms, so that these two multiply to the whole mean.
  if (asked$type %in% c("zprob", "conditional")) {
    exclude <- asked_of_part(asked, components$zi, components)$exclude
    odds <- average_log_odds(part_posterior(components$zi, newdata, exclude))
    if (is.null(newdata)) odds <- stats::napredict(object$na.action, odds)
    parts$fit[] <- if (name == "zi") {
      stats::plogis(odds)
    } else {
      whole <- c(list(part, type = "response"), asked[c("newdata", "exclude", "re.form")])
      do.call(predict.latentgp, whole, quote = TRUE) / stats::plogis(-odds)
    }
  }
  shape_prediction(parts, asked$se.fit, 1)
}

# nolint end

#' @rdname latentgp_predictors
#' @export
coef.latentgp_predictors <- function(object, ..., component = "cond") {
  stats::coef(fit_component(object, component), ...)
}

#' @rdname latentgp_predictors
#' @export
vcov.latentgp_predictors <- function(object, ..., component = "cond") {
  stats::vcov(fit_component(object, component), ...)
}

#' @rdname latentgp_predictors
#' @export
confint.latentgp_predictors <- function(object, parm, level = 0.95, ..., component = "cond") {
  stats::confint(fit_component(object, component), parm, level, ...)
}

#' @rdname latentgp_predictors
#' @export
tidy.latentgp_predictors <- function(x, ..., component = NULL) {
  tidy_components(chosen_components(x, component, "x"), "component", ...)
}

#' @rdname latentgp_predictors
#' @export
plot.latentgp_predictors <- function(x, type = c("terms", "response", "checks"), ...,
                                     component = NULL) {
  plot_components(x, type, component, ...)
}

#' @export
sigma.latentgp_predictors <- function(object, ...) {
  components <- fit_components(object)
  value <- stats::sigma(components$cond, ...)
  if (is.null(components$disp)) value else NA_real_
}

#' What a part's predictor is, as a title
#'
#' @param part A fitted part.
#' @noRd
part_title <- function(part) {
  paste("Log", part$acts_on$label)
}

#' The line above a part's estimates
#'
#' @inheritParams part_title
#' @noRd
part_heading <- function(part) {
  paste(part_title(part), "~", deparse1(part$formula[[3L]]))
}

#' Say which part some notes are about
#'
#' @param notes Character vector.
#' @param title String from `part_title()`.
#' @noRd
in_part_notes <- function(notes, title) {
  sprintf("%s: %s", title, notes)
}
