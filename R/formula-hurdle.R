#' Hurdle models
#'
#' A hurdle model, or delta model, has two parts: whether a response is above zero, and how large it
#' is if so. Give [latentgp()] the `family` `"delta_gamma"` or `"delta_lognormal"` for amounts, and
#' `"hurdle_poisson"` or `"hurdle_negative_binomial"` for counts.
#'
#' The `presence` part is a logistic model of all rows. The `positive` part is a gamma, lognormal or
#' [truncated count][truncated_likelihoods] model of the rows above zero, and takes any
#' [`dispformula`][latentgp_predictors]. Each has all the terms of the formula, with coefficients,
#' fields and parameters of its own. Offsets act only on the positive part. `weights` count rows, in
#' both parts.
#'
#' If a level of a factor has only zeros, nothing is known of its size above zero. The fit warns,
#' and one coefficient of the positive part is `NA`. Predictions and totals give that level the
#' term's average over the rows above zero, and their intervals allow for no departure from it. A
#' random intercept, such as `(1 | year)`, does allow for it.
#'
#' A `ziformula` gives the presence part other terms. As in sdmTMB, its coefficients are log odds of
#' a response above zero. glmmTMB's are those of a zero, and so have the opposite sign.
#'
#' The methods here are for the whole response. Its mean is the product of the means of the parts,
#' and its log likelihood their sum, which [AIC()] and [anova()] can compare with that of a Tweedie
#' or count fit. `drop1()` drops each term from both parts at once. [update()] works as usual.
#' [loo_gp()], [gp_loo_scores()] and [gp_holdout_scores()] judge the whole response, and
#' [gp_cross_validate()] gives its log scores. emmeans gives the whole mean, and averages its
#' logarithm unless it has `regrid = "response"`. For other methods, each element of `$parts` is an
#' ordinary fit. In the positive part, each zero is a 1 without weight.
#'
#' @param object,x A hurdle model from [latentgp()].
#' @param component `NULL` for the whole model, or a string: `"presence"`, `"positive"`, or except
#'   in `drop1()`, `"disp"`. emmeans takes it too.
#' @param newdata,se.fit,level,exclude,re.form,deriv,cov.fit As in [predict.latentgp()].
#' @param type String. `predict()` has `"response"`, and as in glmmTMB: `"conditional"` for the mean
#'   above zero, `"zprob"` and `"zlink"` for the probability and the log odds of a zero, and
#'   `"disp"`. `residuals()` has `"response"`, and the leave-one-out `"quantile"` residuals of
#'   [residuals.latentgp()]. `plot()` has the types of [plot.latentgp()].
#' @param interval String: `"confidence"` for the mean, or `"prediction"` for a new response. The
#'   first joins the intervals of the parts, adding the squares of their reaches on the log scale.
#' @param exceed `NULL`, or numbers: the probability of lying above each is returned. With
#'   `type = "response"` it is that of a new response, and needs `interval = "prediction"`.
#' @param nsim,seed As in [simulate.latentgp()].
#' @param scope,test,k As in [drop1.latentgp()].
#' @param ... Further arguments of the method for an ordinary fit, which go to both parts.
#'   `predict()`, `residuals()` and `drop1()` take none.
#' @return A fit is a list of class `latentgp_hurdle`, with its `call`, `formula`, `family` (a
#'   string) and `parts`. The methods return what they do for an ordinary fit. Coefficients have the
#'   part before their names, `tidy()` has a column `part`, and `summary()` has an element for each.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' inventions <- data.frame(year = 1860:1959, count = c(discoveries))
#' fit <- latentgp(count ~ gp(year), inventions, "hurdle_poisson")
#' fit
#' predict(fit, data.frame(year = c(1885, 1955)), interval = "confidence")
#' plot(fit, "response")
#' @name latentgp_hurdle
NULL

# The family of each hurdle model's positive part.
hurdle_families <- c(
  delta_gamma = "gamma", delta_lognormal = "lognormal", hurdle_poisson = "truncated_poisson",
  hurdle_negative_binomial = "truncated_negative_binomial"
)

#' @param family Any R object.
#' @noRd
is_hurdle_family <- function(family) {
  is_one_of(family, names(hurdle_families)) || !is.null(foreign_hurdle(family))
}

#' The name of the hurdle model that a call asks for, or `NULL`
#'
#' As in glmmTMB, a `ziformula` makes one of a family that has no zeros.
#'
#' @inheritParams is_hurdle_family
#' @inheritParams fit_request
#' @noRd
hurdle_family <- function(family, request) {
  if (is_hurdle_family(family)) {
    return(if (is.character(family)) family else foreign_hurdle(family))
  }
  named <- names(hurdle_families)[hurdle_families %in% request$likelihood$family]
  if (!is.null(request$formulas$zi) && length(named) > 0L) named
}

#' Fit both parts. They share no parameter, so the likelihood factorizes and each is fitted alone.
#'
#' @inheritParams fit_request
#' @param family String, a name of `hurdle_families`.
#' @noRd
fit_hurdle <- function(request, family) {
  formula <- request$formula
  requests <- hurdle_requests(request, family)
  fit_one <- function(name) {
    own <- requests[[name]]
    own$earlier <- if (is_hurdle(request[["earlier"]])) request$earlier$parts[[name]]
    in_part(fit_request(own), paste("the", name, "part"))
  }
  presence <- with_warnings_held(fit_one("presence"))
  if (length(unique(presence$value$gp$y)) < 2L) {
    refuse(
      "`", deparse1(formula[[2L]]), "` must hold both zeros and positive values for a hurdle ",
      "model. Without zeros, use the family \"", hurdle_families[[family]], "\"."
    )
  }
  for (condition in presence$warnings) warning(condition)
  parts <- list(presence = presence$value, positive = fit_one("positive"))
  warn_of_empty_levels(parts$positive, parts$presence$used)
  environment(formula) <- environment(parts$positive$formula)
  call <- request$call
  for (name in intersect(c("formula", "dispformula", "ziformula"), names(call))) {
    if (inherits(call[[name]], "formula")) attributes(call[[name]]) <- NULL # and its environment
  }
  structure(
    list(call = call, formula = formula, family = family, parts = parts),
    class = c("latentgp_hurdle", "latentgp")
  )
}

#' The requests of the parts, both of which keep the same rows so that their results line up
#'
#' @inheritParams fit_hurdle
#' @noRd
hurdle_requests <- function(request, family) {
  formula <- request$formula
  y <- formula[[2L]]
  zeros <- request$formulas$zi
  presence <- positive <- c(request, counts_rows = TRUE)
  presence[c("likelihood", "formulas")] <- list(bernoulli_likelihood(), list())
  presence$other_formulas <- request$formulas[names(request$formulas) == "disp"]
  if (is.null(zeros) || identical(zeros[[2L]], quote(.))) {
    presence$formula[[3L]] <- map_terms(formula[[3L]], function(term) {
      is_offset <- calls_one_of(term, "offset") && length(term) == 2L
      if (is_offset) term[[2L]] <- bquote(0 * .(term[[2L]]))
      term
    })
  } else {
    presence$formula <- with_response(zeros, formula)
    # These name the columns and the parameters of `formula`.
    presence[c("contrasts", "coefficients")] <- list(NULL)
    presence$settings[c("fixed", "lower", "upper", "priors")] <- NULL
    presence$other_formulas$main <- formula[-2L]
    positive$other_formulas <- list(zi = zeros)
  }
  presence$formula[[2L]] <- bquote(.(y) != 0)
  # An offset times zero has no effect, but still drops the rows in which it is missing.
  offset <- request$extras[["offset"]]
  if (!is.null(offset)) presence$extras$offset <- bquote(0 * .(offset))
  if (is.null(request$likelihood)) positive$likelihood <- as_likelihood(hurdle_families[[family]])
  positive$formulas$zi <- NULL
  positive$formula[[2L]] <- zeros_as_ones(y)
  weights <- request$extras[["weights"]]
  positive$extras$weights <- bquote(as.double(.(y) != 0))
  if (!is.null(weights)) positive$extras$weights <- bquote((.(y) != 0) * .(weights))
  list(
    presence = with_own_call(presence, "bernoulli"),
    positive = with_own_call(positive, hurdle_families[[family]])
  )
}

#' The response of the positive part, in which the zeros have no weight
#'
#' @param y Language object: the response of the whole.
#' @noRd
zeros_as_ones <- function(y) {
  bquote(replace(.(y), .(y) == 0, 1))
}

#' The response of the whole, if a fit is a positive part or its `dispformula`; or else `NULL`
#'
#' @param object An ordinary fit.
#' @noRd
positive_response <- function(object) {
  own <- object$formula[[2L]]
  if (is.call(own) && length(own) > 1L && identical(own, zeros_as_ones(own[[2L]]))) own[[2L]]
}

#' A fit's formula for printing
#'
#' @inheritParams positive_response
#' @noRd
shown_formula <- function(object) {
  y <- positive_response(object)
  if (is.null(y)) object$formula else call("~", bquote(.(y)[.(y) > 0]), object$formula[[3L]])
}

#' Make the call in a part's request that of the part alone
#'
#' @inheritParams fit_request
#' @param family String.
#' @noRd
with_own_call <- function(request, family) {
  call <- as.list(request$call)
  call[c("ziformula", if (is.null(request$formulas$disp)) "dispformula")] <- NULL
  call[c("formula", "family", names(request$extras))] <- c(request$formula, family, request$extras)
  replace(request, "call", list(as.call(call)))
}

#' Make a part's weights count its rows, as they must in both parts, where they divide a dispersion
#'
#' @param object List from `describe_model()`.
#' @noRd
with_counted_rows <- function(object) {
  if (likelihood_traits(object$likelihood)$averages_trials) {
    object$response[c("weights", "trials")] <- list(prior_weights(object$response), NULL)
  }
  object
}

#' @param object Any R object.
#' @noRd
is_hurdle <- function(object) {
  inherits(object, "latentgp_hurdle")
}

#' Check a hurdle model, and return it
#'
#' @inheritParams check_fit
#' @noRd
check_hurdle <- function(object, name = "object") {
  sound <- is.list(object) && all(
    is.call(object[["call"]]), is_one_of(object[["family"]], names(hurdle_families)),
    inherits(object[["formula"]], "formula"), length(object[["formula"]]) == 3L,
    is_plain_list(object[["parts"]]), identical(names(object[["parts"]]), c("presence", "positive"))
  )
  if (sound) {
    parts <- object$parts <- lapply(object$parts, check_fit, name)
    sound <- identical(parts$presence$used[parts$presence$gp$y == 1], parts$positive$used)
  }
  if (!sound) stop_gp("model_format", paste0("`", name, "` is damaged. Fit the model again."))
  object
}

#' The response of each row of the model frame
#'
#' @param object A checked hurdle model.
#' @noRd
hurdle_response <- function(object) {
  object$parts$presence$response$y * object$parts$positive$response$y
}

#' A part with the call and the formula of the whole, from which `update()` can work
#'
#' @inheritParams hurdle_response
#' @noRd
hurdle_template <- function(object) {
  replace(object$parts$positive, c("call", "formula"), object[c("call", "formula")])
}
