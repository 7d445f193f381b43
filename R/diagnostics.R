#' Check an exact model's calibration and numerical health
#'
#' `gp_calibration_diagnostics()` asks whether the leave-one-out predictions of [loo_gp()] are as
#' uncertain as they should be. `gp_numerical_diagnostics()` asks how near to singular the
#' covariance matrix \eqn{C = K + \Sigma + \delta I} is. `gp_diagnostics()` does both.
#'
#' In a calibrated model the standardized residuals have mean 0 and standard deviation 1, and the
#' PIT values have mean 1/2 and variance 1/12. Solving with \eqn{C} can lose about
#' `log10(condition_number)` of the 16 digits; more noise is the usual cure. For latent models, see
#' [gp_loo_scores()].
#'
#' @inheritParams predict_gp
#' @param condition_tolerance Positive number: a smaller reciprocal condition number is flagged.
#' @return
#' `gp_calibration_diagnostics()` gives a list of numbers: `interval_level`, `empirical_coverage`
#' and their difference `coverage_error`; `mean_standardized_residual`, `sd_standardized_residual`
#' and `mean_absolute_standardized_residual`; `pit_mean` and `pit_variance`; and
#' `mean_log_predictive_density`.
#'
#' `gp_numerical_diagnostics()` gives a list:
#' * The model's `observation_noise_variance`.
#' * `numerical_jitter`, which is `relative_jitter` times `covariance_scale`; `cholesky_attempts`;
#'   and the flag `used_numerical_jitter`.
#' * `reciprocal_condition_number` and `condition_number`, LAPACK's estimate in the 1-norm;
#'   `condition_tolerance`; and the flag `potentially_ill_conditioned`.
#' * `min_cholesky_diagonal` and `max_cholesky_diagonal`.
#' * `observation_types`, a data frame with a row for each `type`: `"value"`, and for observed
#'   slopes `"derivative x1"` and so on. It gives the number of
#'   `observations`, the mean diagonal of \eqn{C} and the reciprocal condition number.
#'
#' A model with a sparse approximation never forms \eqn{C}, so the fields about its condition and
#' its factor are `NA`.
#'
#' `gp_diagnostics()` gives a list of class `gaussianprocesses_diagnostics`, with `loo`,
#' `calibration` and `numerical`.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @examples
#' model <- fit_gp(cars$speed, cars$dist, rbf_kernel(50, 5), 200, mean = linear_mean())
#' gp_diagnostics(model)
#' gp_calibration_diagnostics(model, interval_level = 0.8)$empirical_coverage
#' gp_numerical_diagnostics(model)$condition_number
#' @export
gp_diagnostics <- function(model, interval_level = 0.95,
                           condition_tolerance = sqrt(.Machine$double.eps)) {
  numerical <- gp_numerical_diagnostics(model, condition_tolerance)
  loo <- loo_gp(model, interval_level)
  structure(
    list(loo = loo, calibration = loo_calibration(loo, interval_level), numerical = numerical),
    class = "gaussianprocesses_diagnostics"
  )
}

#' @rdname gp_diagnostics
#' @export
gp_calibration_diagnostics <- function(model, interval_level = 0.95) {
  loo_calibration(loo_gp(check_model(model, "exact"), interval_level), interval_level)
}

#' @param loo Data frame from `loo_gp()`.
#' @param level Number: the level of its intervals.
#' @noRd
loo_calibration <- function(loo, level) {
  predicted <- !is.na(loo$mean)
  coverage <- mean(loo$covered[predicted])
  residuals <- loo$standardized_residual[predicted]
  list(
    interval_level = level, empirical_coverage = coverage, coverage_error = coverage - level,
    mean_standardized_residual = mean(residuals), sd_standardized_residual = stats::sd(residuals),
    mean_absolute_standardized_residual = mean(abs(residuals)),
    pit_mean = mean(loo$pit[predicted]), pit_variance = stats::var(loo$pit[predicted]),
    mean_log_predictive_density = mean(loo$log_predictive_density[predicted])
  )
}

#' @rdname gp_diagnostics
#' @export
gp_numerical_diagnostics <- function(model, condition_tolerance = sqrt(.Machine$double.eps)) {
  model <- check_model(model, "exact")
  tolerance <- check_number(condition_tolerance, "condition_tolerance", "positive")
  jitter <- model$posterior$jitter
  factor <- factor_health(model)
  list(
    observation_noise_variance = model$noise_variance, numerical_jitter = model$jitter,
    relative_jitter = jitter$relative, covariance_scale = jitter$scale,
    cholesky_attempts = model$cholesky_attempts, used_numerical_jitter = model$jitter > 0,
    reciprocal_condition_number = factor$reciprocal, condition_number = 1 / factor$reciprocal,
    condition_tolerance = tolerance, potentially_ill_conditioned = factor$reciprocal < tolerance,
    min_cholesky_diagonal = min(factor$diagonal), max_cholesky_diagonal = max(factor$diagonal),
    observation_types = observation_types(model, factor$reciprocal)
  )
}

#' The size, scale and conditioning of the block of values, and of each block of derivatives
#'
#' @param model Checked exact model.
#' @param reciprocal Number: the reciprocal condition number of the whole covariance.
#' @noRd
observation_types <- function(model, reciprocal) {
  if (is.null(model[["derivative"]])) {
    return(list2DF(list(
      type = "value", observations = model$n_observations,
      covariance_scale = model$posterior$jitter$scale + model$jitter,
      reciprocal_condition_number = reciprocal
    )))
  }
  whole <- diag(model$training_noise_variance + model$jitter, model$n_observations)
  if (!is.null(model$kernel)) whole <- whole + training_covariance(model)
  members <- split(seq_len(model$n_observations), model$derivative)
  blocks <- lapply(unname(members), function(rows) whole[rows, rows, drop = FALSE])
  list2DF(list(
    type = ifelse(names(members) == "0", "value", paste0("derivative x", names(members))),
    observations = vapply(blocks, nrow, 0L),
    covariance_scale = vapply(blocks, function(block) mean(diag(block)), 0),
    reciprocal_condition_number = vapply(blocks, function(block) {
      root <- .Call(ffi_cholesky, block, jitter_policy())$factor
      .Call(ffi_reciprocal_condition, root, norm(block, "O"))
    }, 0)
  ))
}

#' @param model Checked exact model.
#' @return A list: the `reciprocal` condition number of C, and the `diagonal` of its factor.
#' @noRd
factor_health <- function(model) {
  noise <- model$training_noise_variance + model$jitter
  if (is.null(model$kernel)) {
    return(list(reciprocal = min(noise) / max(noise), diagonal = sqrt(noise)))
  }
  if (!is.null(model$approximation)) {
    return(list(reciprocal = NA_real_, diagonal = NA_real_))
  }
  one_norm <- max(colSums(abs(training_covariance(model))) + noise)
  factor <- dense_factor(model)
  list(reciprocal = .Call(ffi_reciprocal_condition, factor, one_norm), diagonal = diag(factor))
}

#' @export
print.gaussianprocesses_diagnostics <- function(x, ...) {
  chkDots(...)
  calibration <- x[["calibration"]]
  numerical <- x[["numerical"]]
  print_block("Gaussian-process diagnostics", c(
    paste0(
      "LOO empirical coverage: ", format_number(calibration$empirical_coverage, 4L),
      " (nominal ", format_number(calibration$interval_level, 4L), ")"
    ),
    paste("mean standardized residual:", format_number(calibration$mean_standardized_residual, 5L)),
    paste("SD standardized residual:", format_number(calibration$sd_standardized_residual, 5L)),
    paste("numerical jitter:", format_reported_jitter(numerical$numerical_jitter, numerical)),
    paste("reciprocal condition number:", format_number(numerical$reciprocal_condition_number, 5L))
  ))
  invisible(x)
}
