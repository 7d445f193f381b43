#' Hurdle models
#'
#' A hurdle model, or delta model, has two parts: whether a response is above zero, and how large it
#' is if so. Give [latentgp()] the `family` `"delta_gamma"` or `"delta_lognormal"` for amounts, and
#' `"hurdle_poisson"` or `"hurdle_negative_binomial"` for counts.
#'
#' The `presence` part is a logistic model of all rows. The `positive` part is a gamma, lognormal or
#' [truncated count][truncated_likelihoods] model of the rows above zero. Each has all the terms of
#' the formula, with coefficients, fields and parameters of its own. Offsets act only on the
#' positive part. `weights` are not supported.
#'
#' The methods here are for the whole response. Its mean is the product of the means of the parts,
#' and its log likelihood their sum, which [AIC()] can compare with that of a Tweedie or count fit.
#' [update()] works as usual, and [gp_cross_validate()] gives log scores. Each element of `$parts`
#' is an ordinary fit: use it for plots, [drop1()], emmeans, and predictions on the scale of a link.
#' In the positive part, each zero is a 1 without weight.
#'
#' @param object,x A hurdle model from [latentgp()].
#' @param newdata,se.fit,level,exclude,re.form As in [predict.latentgp()].
#' @param type String. `predict()` has only `"response"`. `residuals()` has `"response"`, and the
#'   leave-one-out `"quantile"` residuals of [residuals.latentgp()].
#' @param interval String: `"confidence"` for the mean, or `"prediction"` for a new response. The
#'   first joins the intervals of the parts, adding the squares of their reaches on the log scale.
#' @param exceed `NULL`, or numbers: the probability that a new response is above each is returned.
#'   It needs `interval = "prediction"`.
#' @param nsim,seed As in [simulate.latentgp()].
#' @param ... Further arguments of the method for an ordinary fit, which go to both parts.
#'   `predict()` and `residuals()` take none.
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
#' plot(fit$parts$positive)
#' @name latentgp_hurdle
NULL

# The family of each hurdle model's positive part.
hurdle_families <- c(
  delta_gamma = "gamma", delta_lognormal = "lognormal", hurdle_poisson = "truncated_poisson",
  hurdle_negative_binomial = "truncated_negative_binomial"
)

#' Fit both parts. They share no parameter, so the likelihood factorizes and each is fitted alone.
#'
#' @param call The call of `latentgp()`.
#' @param formula Formula with a response.
#' @param family String, a name of `hurdle_families`.
#' @param data The value of the call's `data`, or `NULL`.
#' @param caller The environment of the call.
#' @noRd
fit_hurdle <- function(call, formula, family, data, caller) {
  if (!is.null(call[["weights"]])) {
    refuse("`weights` are not supported for a hurdle model. Leave them out, or use \"tweedie\".")
  }
  calls <- hurdle_calls(call, formula, family)
  # The data are evaluated only once, since they may be drawn at random.
  home <- list2env(list(.latentgp = latentgp, .data = data), parent = caller)
  fit_part <- function(name) {
    own <- calls[[name]]
    own[[1L]] <- quote(.latentgp)
    own$data <- if (!is.null(data)) quote(.data)
    part <- in_hurdle_terms(eval(own, home), name, own$formula[[2L]], formula[[2L]])
    part$call <- calls[[name]]
    attributes(part$call$formula) <- NULL # its environment would be saved with the fit
    part
  }
  presence <- fit_part("presence")
  if (length(unique(presence$response$y)) < 2L) {
    refuse(
      "`", deparse1(formula[[2L]]), "` must hold both zeros and positive values for a hurdle ",
      "model. Without zeros, use the family \"", hurdle_families[[family]], "\"."
    )
  }
  parts <- list(presence = presence, positive = fit_part("positive"))
  environment(formula) <- environment(parts$positive$formula)
  structure(
    list(call = call, formula = formula, family = family, parts = parts),
    class = c("latentgp_hurdle", "latentgp")
  )
}

#' The calls of the parts, both of which keep every row so that their results line up
#'
#' @inheritParams fit_hurdle
#' @noRd
hurdle_calls <- function(call, formula, family) {
  y <- formula[[2L]]
  presence <- positive <- call
  presence$family <- "binomial"
  presence$formula <- positive$formula <- formula
  presence$formula[[2L]] <- bquote(.(y) != 0)
  # An offset times zero has no effect, but still drops the rows in which it is missing.
  presence$formula[[3L]] <- map_terms(formula[[3L]], function(term) {
    if (calls_one_of(term, "offset") && length(term) == 2L) term[[2L]] <- bquote(0 * .(term[[2L]]))
    term
  })
  if (!is.null(call[["offset"]])) presence$offset <- bquote(0 * .(call$offset))
  positive$family <- hurdle_families[[family]]
  positive$formula[[2L]] <- bquote(replace(.(y), .(y) == 0, 1))
  positive$weights <- bquote(as.double(.(y) != 0))
  list(presence = presence, positive = positive)
}

#' Evaluate the fit of a part, making its conditions name that part and the response as typed
#'
#' @param code Any expression.
#' @param name String, the part's name.
#' @param own,typed Language objects: the part's response, and the model's.
#' @noRd
in_hurdle_terms <- function(code, name, own, typed) {
  reworded <- function(condition) {
    message <- gsub(deparse1(own), deparse1(typed), conditionMessage(condition), fixed = TRUE)
    condition$message <- paste0("In the ", name, " part: ", message)
    condition
  }
  withCallingHandlers(
    code,
    gaussianprocesses_error = function(error) stop(reworded(error)),
    warning = function(condition) {
      warning(reworded(condition))
      invokeRestart("muffleWarning")
    }
  )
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
    sound <- identical(which(parts$presence$response$y == 1), parts$positive$used)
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
