#' Standard methods for fitted models
#'
#' The usual extractors, for exact and latent models alike. [AIC()] and [BIC()] work through
#' `logLik()`.
#'
#' @param object A model from [fit_gp()], [fit_latent_gp()] or their optimisers.
#' @param newdata New inputs, as `x` in [predict_gp()]. Without them the prediction is at the
#'   training inputs, with the training noise, exposure and trials. A model from
#'   [fit_time_series_gp()] takes times, and gives the result of [forecast_gp()].
#' @param type String: `"response"` for the response less its fitted mean, or `"pearson"` for that
#'   over its standard deviation.
#' @param complete Flag. No coefficient of these models is aliased, so both values give all of them.
#' @param use.fallback Flag, as in [nobs()]. The count is always known, so nothing is guessed.
#' @param REML `NULL`, or a flag: whether the restricted likelihood is wanted. A model has only the
#'   likelihood that it was fitted by, and the other is refused.
#' @param ... For `predict()`, arguments of [predict_gp()] or [predict_latent_gp()]. The other
#'   methods refuse anything here.
#' @return
#' * `predict()`: the result of [predict_gp()] or [predict_latent_gp()].
#' * `fitted()`: the latent function at the training inputs, on the scale of the link.
#' * `residuals()`: a numeric vector, with the fitted latent values taken as known.
#' * `coef()` and `vcov()`: the coefficients of the mean, and their covariance at the fitted
#'   hyperparameters (zero if they are fixed).
#' * `logLik()`: [log_marginal_likelihood()]. Its degrees of freedom count estimated coefficients
#'   and the parameters that an optimiser searched. The variances of a product of kernels count
#'   as one, since only their product matters.
#' * `nobs()`: the number of observations.
#' * `summary()`: a list of class `summary.gaussianprocesses_model`, for printing.
#' @section Stability:
#' Stable for exact models, and experimental for latent ones. See [latentgp-package] for the policy.
#' @examples
#' model <- fit_gp(cars$speed, cars$dist, rbf_kernel(50, 5), 200, mean = linear_mean())
#' cbind(estimate = coef(model), se = sqrt(diag(vcov(model))))
#' AIC(model)
#' summary(model)
#' @name gp_model_methods
NULL

#' @rdname gp_model_methods
#' @export
predict.gaussianprocesses_model <- function(object, newdata, ...) {
  fields <- unclass(check_model(object, "any", "object", c("time", "training_noise_variance")))
  timed <- !is.null(fields[["time"]])
  defaults <- if (missing(newdata)) {
    inputs <- if (timed) fields$time[["training_time"]] else fields$x
    list(x = inputs, observation_noise_variance = fields$training_noise_variance)
  } else {
    list(x = newdata)
  }
  call_predictor(if (timed) forecast_gp else predict_gp, object, defaults, ...)
}

#' @rdname gp_model_methods
#' @export
predict.gaussianprocesses_latent_model <- function(object, newdata, ...) {
  object <- check_model(object, name = "object")
  training <- object[c("x", "exposure", "trials")]
  defaults <- if (missing(newdata)) training else list(x = newdata)
  call_predictor(predict_latent_gp, object, defaults, ...)
}

#' @param predictor Function of a model and new inputs, such as `predict_gp()`.
#' @param model Checked model.
#' @param defaults Named list of arguments, the inputs first, which `...` may replace.
#' @param ... The user's arguments.
#' @noRd
call_predictor <- function(predictor, model, defaults, ...) {
  given <- list(...)
  known <- names(formals(predictor))[-1L]
  names(defaults)[1L] <- known[1L]
  named <- nzchar(names(given))
  if (any(named)) {
    matched <- known[pmatch(names(given)[named], known)]
    do.call(check_no_dots, given[named][is.na(matched)], quote = TRUE)
    if (known[1L] %in% matched) {
      refuse("Give the new inputs as `newdata`, not as `", known[1L], "`.")
    }
    defaults <- defaults[!names(defaults) %in% matched]
  }
  do.call(predictor, c(list(model), defaults, given), quote = TRUE)
}

#' @rdname gp_model_methods
#' @export
fitted.gaussianprocesses_model <- function(object, ...) {
  check_no_dots(...)
  training_latent(check_model(object, name = "object", fields = c("latent", "mode")))
}

#' @export
fitted.gaussianprocesses_latent_model <- fitted.gaussianprocesses_model

#' @rdname gp_model_methods
#' @export
residuals.gaussianprocesses_model <- function(object, ...) {
  check_no_dots(...)
  object <- unclass(check_model(object, "any", "object", c("y", "latent")))
  object$y - object$posterior$latent
}

#' @rdname gp_model_methods
#' @export
residuals.gaussianprocesses_latent_model <- function(object, type = c("response", "pearson"), ...) {
  check_no_dots(...)
  object <- check_model(object, name = "object")
  type <- check_choice(type, "type", c("response", "pearson"))
  moments <- outcome_of(object$likelihood)$moments_at_mode(object)
  residuals <- moments$observed - moments$mean
  if (type == "response") {
    return(residuals)
  }
  weights <- if (is.null(object$weights)) 1 else object$weights
  ifelse(residuals == 0, 0, residuals * sqrt(weights / moments$variance))
}

#' The `observed` responses, and their `mean` and `variance` at the mode
#'
#' @param model Checked latent model with one latent function.
#' @noRd
moments_at_mode <- function(model) {
  moments <- likelihood_predictive(
    model$likelihood, model$mode, numeric(model$n_observations),
    exposure = model$exposure, trials = model$trials
  )
  c(list(observed = model$y), moments)
}

#' @rdname gp_model_methods
#' @export
coef.gaussianprocesses_model <- function(object, complete = TRUE, ...) {
  check_no_dots(...)
  check_flag(complete, "complete")
  unclass(check_model(object, "any", "object", "coefficients"))$posterior$coefficients
}

#' @export
coef.gaussianprocesses_latent_model <- coef.gaussianprocesses_model

#' @rdname gp_model_methods
#' @export
vcov.gaussianprocesses_model <- function(object, complete = TRUE, ...) {
  check_no_dots(...)
  check_flag(complete, "complete")
  object <- unclass(check_model(object, "any", "object", c("posterior", "coefficients")))
  posterior <- object$posterior
  names <- names(posterior$coefficients)
  factor <- posterior$coefficient_factor
  values <- if (is.null(factor)) rep(0, length(names)^2) else chol2inv(factor)
  check_computed(values, "The covariance of the coefficients")
  attributes(values) <- list(dim = rep(length(names), 2L), dimnames = list(names, names))
  values
}

#' @export
vcov.gaussianprocesses_latent_model <- vcov.gaussianprocesses_model

#' @rdname gp_model_methods
#' @importFrom stats nobs
#' @export
nobs.gaussianprocesses_model <- function(object,
                                         use.fallback = FALSE, # nolint: object_name_linter.
                                         ...) {
  check_no_dots(...)
  check_flag(use.fallback, "use.fallback")
  unclass(check_model(object, "any", "object", "n_observations"))$n_observations
}

#' @export
nobs.gaussianprocesses_latent_model <- nobs.gaussianprocesses_model

#' @rdname gp_model_methods
#' @export
logLik.gaussianprocesses_model <- function(object, REML = NULL, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  fields <- c(
    "coefficients", "kernel", "mean", "optimization", "log_marginal_likelihood", "n_observations"
  )
  object <- unclass(check_model(object, "any", "object", fields))
  p <- length(object$posterior$coefficients)
  method <- mean_treatment(object$mean, p)$method
  check_likelihood_kind(REML, method, p, "Fit it again with another `estimate_coefficients()`.")
  value <- object$log_marginal_likelihood
  attributes(value) <- list(
    df = searched_count(object) + if (method %in% c("ml", "reml")) p else 0L,
    nobs = object$n_observations - if (method %in% c("reml", "vague")) p else 0L,
    class = "logLik"
  )
  value
}

#' @export
logLik.gaussianprocesses_latent_model <- logLik.gaussianprocesses_model

#' The number of parameters that a search found, less coefficients and redundant variances
#'
#' @param model Checked model.
#' @noRd
searched_count <- function(model) {
  search <- model[["optimization"]]
  if (is.null(search)) {
    return(0L)
  }
  redundant <- redundant_variances(model$kernel, c(search$fixed, names(search$priors)))
  searched <- setdiff(as.character(names(search$optimized_parameters)), redundant)
  sum(!startsWith(searched, "mean."))
}

#' Refuse a request for the restricted likelihood of a fit by the full one, or the reverse
#'
#' @param reml The argument `REML`, any R object.
#' @param treatment String: how the fit treats its coefficients.
#' @param p Whole number of coefficients. Without any, the two likelihoods are one.
#' @param way_out String that closes the message.
#' @noRd
check_likelihood_kind <- function(reml, treatment, p, way_out) {
  restricted <- treatment %in% c("reml", "vague")
  if (!is.null(reml) && check_flag(reml, "REML") != restricted && p > 0L) {
    refuse(
      "`REML` is ", reml, ", but the model was ", if (!restricted) "not ",
      "fitted by REML, and has only that fit's likelihood. ", way_out
    )
  }
}
