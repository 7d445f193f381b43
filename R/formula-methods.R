#' Standard methods for formula fits
#'
#' These behave as they do for [glm()]. [AIC()], [BIC()] and [update()] work through them.
#'
#' @param object,x,formula A fit from [latentgp()].
#' @param complete Flag: whether aliased coefficients are kept, as `NA`.
#' @param REML `NULL`, or a flag: whether the restricted likelihood is wanted. A fit has only the
#'   likelihood that it was fitted by, and the other is refused.
#' @param use.fallback Flag, as in [nobs()]. The count is always known, so nothing is guessed.
#' @param env Environment, which [as.formula()] passes. As for `glm()`, the formula keeps its own.
#' @param type String: `"prior"` or `"working"`.
#' @param ... Nothing, and so `model.frame()` and `model.matrix()` take no new `data`.
#' @return
#' * `coef()` and `vcov()`: the coefficients of the linear terms, and the covariance that all tests
#'   and intervals use.
#' * `logLik()`: the maximum of the log marginal likelihood, without any weak priors; or the
#'   restricted one, for a REML fit. Its degrees of freedom count the estimated coefficients and the
#'   other parameters that were not held.
#' * `nobs()`: the number of rows with a positive weight.
#' * `sigma()`: the square root of the dispersion; for a Gaussian fit, the noise's sd. For
#'   Student's t and the Weibull it is the scale, for the lognormal the sd of the logarithm, and for
#'   the beta `1 / sqrt(1 + precision)`.
#' * `terms()` and `model.matrix()` describe the linear terms; `formula()` and `model.frame()`
#'   describe the whole model.
#' * `family()`: a [family] object.
#' * `weights()`: the prior weights, or the working weights of `glm()` at `fitted()`. Only the
#'   Gaussian, binomial, Poisson and gamma families have those.
#' * `fitted()`: `predict(object, type = "response")`.
#' * `deviance()`: the sum of the squared deviance residuals. It measures the distance from
#'   `fitted()`, which a flexible term shrinks, so compare models by `logLik()` instead.
#' * `df.residual()`: `nobs()` less the effective number of parameters, which counts each
#'   coefficient as 1 and each `gp()` or random term by how closely it follows the data. With three
#'   or more classes, each row counts once for each class after the first. Tests do not use it.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [confint.latentgp()], [anova.latentgp()], [drop1.latentgp()], [residuals.latentgp()],
#'   [simulate.latentgp()].
#' @examples
#' curved <- latentgp(Ozone ~ Wind + gp(Temp), airquality, Gamma("log"))
#' coef(curved)
#' logLik(curved)
#' @name latentgp_methods
NULL

#' @rdname latentgp_methods
#' @export
coef.latentgp <- function(object, complete = TRUE, ...) {
  check_no_dots(...)
  values <- stats::coef(check_fit(object)$gp)
  if (!check_flag(complete, "complete") || !any(object$aliased)) {
    return(values)
  }
  # The first of several latent functions is the reference, and has no coefficients.
  names <- for_each_function(names(object$aliased), function_names(object$gp)[-1L])
  estimated <- !rep_len(object$aliased, length(names))
  stats::setNames(replace(rep(NA_real_, length(names)), estimated, values), names)
}

#' @rdname latentgp_methods
#' @export
vcov.latentgp <- function(object, complete = TRUE, ...) {
  check_no_dots(...)
  values <- stats::coef(object, complete = complete)
  rows <- padding_rows(!is.na(values))
  covariance <- fit_covariance(object)[rows, rows, drop = FALSE]
  dimnames(covariance) <- list(names(values), names(values))
  covariance
}

#' @rdname latentgp_methods
#' @export
logLik.latentgp <- function(object, REML = NULL, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  object <- check_fit(object)
  way_out <- "Fit it again with `update()` and that `reml`."
  check_likelihood_kind(REML, object$treatment, sum(!object$aliased), way_out)
  object$log_likelihood
}

#' @rdname latentgp_methods
#' @importFrom stats sigma
#' @export
sigma.latentgp <- function(object, ...) {
  check_no_dots(...)
  likelihood <- check_fit(object)$likelihood
  scale <- likelihood$parameters[["scale"]]
  if (is.null(scale)) sqrt(glm_dispersion(likelihood)) else scale
}

#' @rdname latentgp_methods
#' @export
nobs.latentgp <- function(object, use.fallback = FALSE, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  check_flag(use.fallback, "use.fallback")
  length(check_fit(object)$used)
}

#' @rdname latentgp_methods
#' @export
formula.latentgp <- function(x, env = NULL, ...) {
  check_no_dots(...)
  check_fit(x, "x")$formula
}

#' @rdname latentgp_methods
#' @export
terms.latentgp <- function(x, ...) {
  check_no_dots(...)
  if (is_hurdle(x)) {
    refuse(
      "Each part of a hurdle model has `terms()` of its own, so `step()` cannot take the whole. ",
      "Use `drop1()`, or give it `$parts$presence` or `$parts$positive`."
    )
  }
  x <- check_fit(x, "x")
  structure(x$terms, whole = x$formula) # see `with_whole_formula()`
}

#' @rdname latentgp_methods
#' @export
model.frame.latentgp <- function(formula, ...) {
  check_no_new_rows(...)
  check_fit(formula, "formula")$model
}

#' @rdname latentgp_methods
#' @export
model.matrix.latentgp <- function(object, ...) {
  check_no_new_rows(...)
  linear_design(check_fit(object), object$model)
}

#' Refuse the arguments with which the methods for `glm()` build other rows
#'
#' @param ... The user's further arguments.
#' @noRd
check_no_new_rows <- function(...) {
  given <- intersect(...names(), c("data", "subset", "na.action"))
  if (length(given) > 0L) {
    refuse(
      format_names(given), " cannot be given, because only the fitted rows are returned. ",
      "For other rows, use `predict()` with `newdata`, or `update()`."
    )
  }
  check_no_dots(...)
}

#' @rdname latentgp_methods
#' @importFrom stats family gaussian
#' @export
family.latentgp <- function(object, ...) {
  check_no_dots(...)
  likelihood <- check_fit(object)$likelihood
  name <- glm_families[[likelihood$family]]$name
  if (!is.null(name)) {
    return(do.call(getExportedValue("stats", name), list(link = likelihood$link)))
  }
  link <- likelihood_links[[likelihood$link]]
  structure(
    list(
      family = likelihood$family, link = likelihood$link, linkfun = link$link,
      linkinv = link$inverse
    ),
    class = "family"
  )
}

#' @rdname latentgp_methods
#' @importFrom stats weights
#' @export
weights.latentgp <- function(object, type = c("prior", "working"), ...) {
  check_no_dots(...)
  weights <- stats::setNames(prior_weights(check_fit(object)$response), rownames(object$model))
  weights <- stats::naresid(object$na.action, weights)
  if (check_choice(type, "type", c("prior", "working")) == "prior") {
    return(weights)
  }
  family <- stats::family(object)
  if (is.null(family$variance)) {
    refuse(
      "`type = \"working\"` needs a Gaussian, binomial, Poisson or gamma fit, but this one is ",
      family$family, ". Use `type = \"prior\"`."
    )
  }
  mean <- stats::fitted(object)
  variance <- family$variance(mean)
  # A mean at the edge of its range has neither slope nor variance, and their ratio tends to zero.
  weights * ifelse(variance == 0, 0, family$mu.eta(family$linkfun(mean))^2 / variance)
}

#' @rdname latentgp_methods
#' @export
fitted.latentgp <- function(object, ...) {
  check_no_dots(...)
  stats::predict(object, type = "response")
}

#' @rdname latentgp_methods
#' @importFrom stats deviance
#' @export
deviance.latentgp <- function(object, ...) {
  check_no_dots(...)
  sum(stats::residuals(object, "deviance")^2, na.rm = TRUE)
}

#' @rdname latentgp_methods
#' @importFrom stats df.residual
#' @export
df.residual.latentgp <- function(object, ...) {
  check_no_dots(...)
  model <- check_fit(object)$gp
  spent <- if (is_plain_regression(object)) {
    length(stats::coef(model))
  } else {
    sum(outcome_of(object$likelihood)$leverages(model))
  }
  response_count(model) - spent
}

#' The number of responses; a row of classes has one for each class after the first
#'
#' @param model Checked model.
#' @noRd
response_count <- function(model) {
  model$n_observations * max(latent_functions(model) - 1L, 1L)
}
