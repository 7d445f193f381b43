# Wald tests of a formula fit's coefficients, with the degrees of freedom of `spread_df()`.

#' A row for each coefficient, aliased ones included, with the columns of `tidy()`
#'
#' @param object Checked `latentgp` fit.
#' @param level Number between 0 and 1.
#' @inheritParams search_information
#' @noRd
coefficient_tests <- function(object, level, curvature = search_curvature(object$gp)) {
  estimate <- stats::coef(object)
  errors <- coefficient_errors(object, curvature)
  rows <- unname(padding_rows(!is.na(estimate)))
  error <- sqrt(diag(errors$covariance, names = FALSE))[rows]
  df <- contrast_df(errors, diag(nrow(errors$covariance)))[rows]
  reach <- stats::qt((1 + level) / 2, df) * error
  term <- as.character(names(estimate))
  estimate <- unname(estimate)
  list2DF(list(
    term = term, estimate = estimate, std.error = error, statistic = estimate / error, df = df,
    p.value = 2 * stats::pt(-abs(estimate / error), df),
    conf.low = estimate - reach, conf.high = estimate + reach
  ))
}

#' What tests need to know about the errors of the coefficients that are not aliased
#'
#' @inheritParams coefficient_tests
#' @return A list of their `covariance`; `most_df`, the degrees of freedom of a linear model; and if
#'   contrasts can have fewer, the `points` from which `spread_df()` finds them.
#' @noRd
coefficient_errors <- function(object, curvature = search_curvature(object$gp)) {
  model <- object$gp
  paths <- estimated_variances(object)
  errors <- list(covariance = fit_covariance(object), most_df = most_df(object, paths))
  if (length(errors$covariance) > 0L && has_fields(object) && length(paths) > 0L) {
    errors$points <-
      if (object$posterior) coefficient_points(model) else close_points(model, paths, curvature)
  }
  errors
}

#' The covariance of the coefficients that are not aliased, which all tests and intervals share
#'
#' @inheritParams coefficient_tests
#' @noRd
fit_covariance <- function(object) {
  covariance <- coefficient_covariance(object$gp) * dispersion_factor(object)
  if (is.null(object[["shared"]])) covariance else covariance + object$shared
}

#' The degrees of freedom of a linear model with a fit's coefficients, or `Inf` for z tests
#'
#' @inheritParams coefficient_tests
#' @param paths Character vector from `estimated_variances()`.
#' @noRd
most_df <- function(object, paths = estimated_variances(object)) {
  if (length(paths) > 0L) residual_df(object$gp) else Inf
}

#' The paths of the parameters whose errors a fit's tests allow for
#'
#' @inheritParams coefficient_tests
#' @noRd
estimated_variances <- function(object) {
  shrunk <- object$treatment == "gaussian" && !object$posterior
  parameters <- if (has_t_tests(object) && !shrunk) fitted_parameters(object)
  counted <- object$posterior | has_dispersion(object) | parameters$term %in% names(object$fields)
  parameters$path[parameters$status == "" & counted]
}

#' Whether a fit has variances for its tests to allow for
#'
#' @inheritParams coefficient_tests
#' @noRd
has_t_tests <- function(object) {
  has_fields(object) || has_dispersion(object)
}

#' Whether the likelihood's own parameter counts among those variances, as it does in `glm()`
#'
#' Fisher's weights give no cheap information about such parameters.
#'
#' @inheritParams coefficient_tests
#' @noRd
has_dispersion <- function(object) {
  likelihood_traits(object$likelihood)$kind == "continuous" &&
    !has_fisher_weights(object$method, object$likelihood)
}

#' The factor by which a fit's variances exceed those of its model
#'
#' It makes up for the bias of a gamma regression's dispersion, as `glm()` does, and for any
#' `weighting_factor()`.
#'
#' @inheritParams coefficient_tests
#' @noRd
dispersion_factor <- function(object) {
  n <- object$gp$n_observations
  biased <- is_plain_regression(object) && object$treatment == "ml" && has_dispersion(object) &&
    !is.null(glm_families[[object$likelihood$family]]$name) && object$method != "exact" &&
    length(object$gp$optimization$fixed) == 0L
  or_one(object[["weighting"]]) * if (biased) n / max(n - length(stats::coef(object$gp)), 1) else 1
}

#' Whether a fit has no fields, and no prior that shrinks its coefficients
#'
#' @inheritParams coefficient_tests
#' @noRd
is_plain_regression <- function(object) {
  !has_fields(object) && object$treatment != "gaussian"
}

#' Whether a fit has fields, or a posterior for the sake of those in its parts
#'
#' @inheritParams coefficient_tests
#' @noRd
has_fields <- function(object) {
  length(object$fields) > 0L || object$posterior
}

#' The degrees of freedom of each of several contrasts
#'
#' @param errors List from `coefficient_errors()`.
#' @param contrasts Numeric matrix with a row per contrast and a column per coefficient.
#' @param own The index of the coefficients that have columns.
#' @noRd
contrast_df <- function(errors, contrasts, own = TRUE) {
  points <- errors[["points"]]
  if (length(points$axis) == 0L) {
    return(rep(errors$most_df, nrow(contrasts)))
  }
  variance <- function(covariance) {
    rowSums((contrasts %*% covariance[own, own, drop = FALSE]) * contrasts)
  }
  changes <- unlist(lapply(points$covariances, variance)) - variance(points$covariance)
  ratios <- 1 + matrix(changes, nrow(contrasts)) / variance(errors$covariance)
  pmin(spread_df(ratios, points), errors$most_df)
}

#' The denominator's degrees of freedom in an F test of several contrasts at once
#'
#' They match the mean of the sum of the squared t statistics of independent contrasts.
#'
#' @inheritParams contrast_df
#' @noRd
joint_df <- function(errors, contrasts) {
  covariance <- contrasts %*% tcrossprod(errors$covariance, contrasts)
  df <- contrast_df(errors, crossprod(eigen(covariance, symmetric = TRUE)$vectors, contrasts))
  if (min(df) <= 2) min(df) else 2 + 1 / mean(1 / (df - 2))
}

#' The Wald test that some contrasts are all zero
#'
#' @inheritParams contrast_df
#' @param estimate Numeric vector of the coefficients.
#' @return Three numbers: the denominator's degrees of freedom, the F statistic and its p-value.
#' @noRd
f_test <- function(errors, estimate, contrasts) {
  precision <- inverse_information(contrasts %*% tcrossprod(errors$covariance, contrasts))
  statistic <- sum(precision * tcrossprod(contrasts %*% estimate)) / nrow(contrasts)
  df <- joint_df(errors, contrasts)
  c(df, statistic, stats::pf(statistic, nrow(contrasts), df, lower.tail = FALSE))
}

f_test_columns <- c("Den Df", "F value", "Pr(>F)")
