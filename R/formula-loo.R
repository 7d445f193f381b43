#' Leverages, and leave-one-out results for the loo package
#'
#' `hatvalues()` gives how much each response moves its own fitted value, as for `glm()`. They add
#' up to the effective number of parameters.
#'
#' `loo::loo()` gives the log predictive densities of [loo_gp()] in the form that
#' `loo::loo_compare()` takes. They need no draws, and so have no Pareto diagnostics. The parameters
#' are those of the whole fit, which makes them a little optimistic; [gp_cross_validate()] is not.
#'
#' @param model,x A fit from [latentgp()]. `hatvalues()` takes one part of a hurdle model at a time.
#' @param ... Nothing: a misspelt argument is an error.
#' @return For `hatvalues()`, a named vector; a row without weight has 0. For `loo()`, a list of
#'   class `loo`, with the matrices `estimates` and `pointwise` of `elpd_loo`, `p_loo` and `looic`.
#'   Weights that multiply the log density multiply these too.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examplesIf requireNamespace("loo", quietly = TRUE)
#' curved <- latentgp(Ozone ~ Wind + gp(Temp), airquality, Gamma("log"))
#' sum(hatvalues(curved))
#' loo::loo_compare(loo::loo(curved), loo::loo(update(curved, . ~ Wind + Temp)))
#' @importFrom stats hatvalues
#' @export
hatvalues.latentgp <- function(model, ...) {
  check_no_dots(...)
  fit <- check_fit(model, "model")
  own <- outcome_of(fit$likelihood)$leverages(fit$gp)
  values <- replace(numeric(nrow(fit$model)), fit$used, own)
  stats::naresid(fit$na.action, stats::setNames(values, rownames(fit$model)))
}

#' @rdname hatvalues.latentgp
#' @exportS3Method loo::loo
loo.latentgp <- function(x, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  parts <- without_sides(fit_components(x, "x"))
  rows <- parts[[1L]]$used
  densities <- Reduce(`+`, lapply(parts, function(part) {
    own <- matrix(0, length(rows), 2L)
    own[match(part$used, rows), ] <- or_one(part$gp[["weights"]]) *
      cbind(loo_without_intervals(part$gp)$log_predictive_density, own_log_densities(part$gp))
    own
  }))
  if (anyNA(densities)) {
    refuse("`x` has a row that alone determines a coefficient. Merge rare levels, or drop it.")
  }
  elpd <- densities[, 1L]
  pointwise <- cbind(elpd_loo = elpd, p_loo = densities[, 2L] - elpd, looic = -2 * elpd)
  errors <- sqrt(length(rows)) * apply(pointwise, 2L, stats::sd)
  structure(
    list(estimates = cbind(Estimate = colSums(pointwise), SE = errors), pointwise = pointwise),
    dims = c(NA, length(rows)), class = c("latentgp_loo", "loo")
  )
}

#' @export
print.latentgp_loo <- function(x, ...) {
  chkDots(...)
  describing({
    writeLines(paste("Leave-one-out predictions of", nrow(x$pointwise), "observations"))
    print(round(x$estimates, 1L))
  })
  invisible(x)
}

#' The log density of each response, under the posterior that it helped to make
#'
#' @param model Checked model.
#' @noRd
own_log_densities <- function(model) {
  if (predicts_levels(model[["likelihood"]])) {
    return(held_out_classes(model, list(x = model$x, y = model_response(model)), TRUE)$log_score)
  }
  latent <- latent_posterior(model, model$x)
  if (!is_latent(model)) {
    sd <- sqrt(latent$variance + model$training_noise_variance)
    return(stats::dnorm(model$y, latent$mean, sd, log = TRUE))
  }
  data <- model_data(model)
  likelihood <- at_rows(model$likelihood, data[["parameter_design"]])
  points <- predictive_points(likelihood, latent$mean, latent$variance, data$exposure, data$trials)
  predictive_log_density(likelihood, points, data)
}

#' The model of a formula fit, or any other object as it is
#'
#' @param model The argument, any R object.
#' @noRd
inner_model <- function(model) {
  if (missing(model)) refuse_missing("model")
  if (inherits(model, "latentgp")) check_fit(model, "model")$gp else model
}

#' `gp_holdout_scores()` for a formula fit, whose new data hold the responses
#'
#' @param fit A checked fit.
#' @param newdata The argument `x`, any R object.
#' @param options List from `score_options()`.
#' @noRd
score_new_data <- function(fit, newdata, options) {
  rows <- new_rows(fit, newdata)
  parts <- with_side_posteriors(rows$parts)[[1L]]
  data <- rows$data
  if (latent_functions(fit$gp) > 1L) {
    probability <- class_probabilities(class_posterior(fit$gp, parts$x))$probability
    observed <- decode_classes(data$y, fit$likelihood, fit$response$levels)
    return(gp_classification_scores(observed, probability, options$n_bins))
  }
  latent <- whole_posterior(fit$gp, parts$x)
  likelihood <- at_rows(fit$likelihood, parts[["design"]])
  if (likelihood_traits(likelihood)$gaussian) {
    noise <- row_parameters(likelihood)$variance / or_one(data$weights)
    latent <- with_spread(latent, noise = noise)
    return(normal_scores(data$y, latent$mean, latent$variance, options))
  }
  if (has_predictors(fit)) {
    refuse("`model` has a `dispformula` or a `ziformula`. Score it with `gp_cross_validate()`.")
  }
  latent <- with_spread(latent)
  extents <- response_extents(likelihood, length(latent$mean), NULL, data$trials)
  data <- c(data[names(data) %in% c("y", "censoring", "levels")], extents)
  latent_scores(likelihood, data, latent$mean, latent$variance, options)
}

#' The complete rows of new data that hold responses
#'
#' @inheritParams score_new_data
#' @return A list: the `parts` of `fit_targets()`, and the `data` of `read_response()`.
#' @noRd
new_rows <- function(fit, newdata) {
  code <- c(fit$formula[[2L]], fit$call[["weights"]])
  if (!is.null(fit$call[["se"]])) code[[2L]] <- bquote(1 / (.(fit$call$se))^2)
  newdata <- as.data.frame(plain_data(newdata, "x", unlist(lapply(code, all.vars))))
  absent <- setdiff(intersect(unlist(lapply(code, all.vars)), fit$data_names), names(newdata))
  if (length(absent) > 0L) refuse_absent(absent, newdata, "x")
  values <- lapply(code, function(own) {
    with_cause(eval(own, newdata, environment(fit$formula)), "`x` cannot give the responses")
  })
  if (NROW(values[[1L]]) != nrow(newdata)) refuse("`x` must hold the response of each of its rows.")
  frame <- data.frame(row.names = seq_len(nrow(newdata)))
  frame[[names(fit$model)[1L]]] <- in_fitted_form(values[[1L]], fit)
  if (length(values) > 1L && length(values[[2L]]) == nrow(frame)) {
    frame[["(weights)"]] <- values[[2L]]
  }
  kept <- stats::complete.cases(frame) & fit_targets(fit, newdata)$complete
  check_any_complete(kept)
  response <- read_response(frame[kept, , drop = FALSE], without_coefficients(fit$likelihood))
  counted <- which(prior_weights(response) > 0)
  list(
    parts = fit_targets(fit, newdata[which(kept)[counted], , drop = FALSE])$parts,
    data = data_rows(response, counted)
  )
}

#' A response in the fit's unit, or with all of its levels
#'
#' @param y The values of the response.
#' @inheritParams score_new_data
#' @noRd
in_fitted_form <- function(y, fit) {
  if (fit$response$form != "factor") {
    return(if (inherits(y, "Surv")) y else in_unit_of(y, fit$measures[[1L]], "x"))
  }
  coded <- like_training_levels(y, fit$response$levels, "The response")
  if (is_ordinal(fit$likelihood)) factor(coded, levels(coded), ordered = TRUE) else coded
}
