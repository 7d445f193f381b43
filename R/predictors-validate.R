# Cross-validating a fit with `dispformula` or `ziformula`, whose folds fit every formula again.

#' As `validate_fold()`
#'
#' @inheritParams validate_fold
#' @param fit A checked fit with parts.
#' @inheritParams gp_cross_validate
#' @param settings List of the user's further arguments.
#' @noRd
validate_parts_fold <- function(fold, fit, refit, settings) {
  restore_cache <- set_cache_aside()
  on.exit(restore_cache())
  frame_rows <- fit$used[fold$rows]
  training <- fit
  training$used <- fit$used[-fold$left_out]
  training$may_use_ep <- FALSE
  training$approximation <- fit$gp$approximation
  training$gp <- NULL
  # Levels that the fold lacks may take coefficients away.
  family <- without_coefficients(fit$likelihood)
  own <- c(fit$parameters$path, likelihood_parameter_table(family)$path)
  search <- fit$gp$optimization
  fixed <- if (refit) search$fixed else setdiff(own, vapply(fit$parts, level_path, ""))
  for (name in c("lower", "upper", "priors")) {
    values <- search[[name]]
    if (!is.null(names(values))) values <- values[names(values) %in% setdiff(own, fixed)]
    settings[[name]] <- values
  }
  settings <- c(Filter(length, settings), list(fixed = fixed))
  if (!refit) {
    training$start <- fit$gp$kernel
    training$parts <- lapply(fit$parts, with_kernel_held)
  }
  treatment <- switch(fit$treatment,
    gaussian = , vague = fit$gp$mean$coefficients, estimate_coefficients(fit$treatment)
  )
  design <- linear_design(fit, fit$model)
  found <- fit_in_fold(fold, fit_estimable(training, design, treatment, settings))
  model <- found$model
  estimable <- Reduce(`&`, lapply(c(list(model), model$parts), function(part) {
    !any(part$aliased) | estimable_rows(part, linear_design(part, part$model))[frame_rows]
  }))
  result <- list(name = fold$name, rows = fold$rows[estimable], warnings = found$warnings)
  if (any(estimable)) result$table <- held_out_mixtures(model, frame_rows[estimable])
  result
}

#' @param part A fitted part.
#' @noRd
with_kernel_held <- function(part) {
  if (length(part$fields) > 0L) {
    part$start <- part$gp$kernel
    part$parameters$held[] <- TRUE
  }
  part
}

#' As `held_out_table()`
#'
#' @param fit List from `fit_with_predictors()`.
#' @param rows Integer vector: rows of its model frame.
#' @noRd
held_out_mixtures <- function(fit, rows) {
  inputs <- function(part) frame_inputs(part, part$model[rows, , drop = FALSE])
  parts <- lapply(fit$parts, function(part) predictor_at(part, inputs(part)))
  latent <- with_spread(with_factor(whole_posterior(fit$gp, inputs(fit)), dispersion_factor(fit)))
  found <- mixture_distribution(fit, parts, latent, data_rows(fit$response, rows))
  data.frame(log_score = found$log_density, mean = found$mean, found$interval(0.95))
}
