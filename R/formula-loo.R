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
