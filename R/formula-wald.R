# Wald tests of a formula fit's coefficients, with Satterthwaite's degrees of freedom:
# 2 v^2 / Var(v) for a contrast whose estimated variance is v.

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
#'   contrasts can have fewer, the result of `variance_sensitivity()`.
#' @noRd
coefficient_errors <- function(object, curvature = search_curvature(object$gp)) {
  model <- object$gp
  covariance <- stats::vcov(model)
  parameters <- if (has_t_tests(object) && !is.null(model$mean_fit)) fitted_parameters(object)
  counted <- has_dispersion(object) | parameters$term %in% names(object$fields)
  free <- parameters$path[parameters$status == "" & counted]
  most_df <- if (length(free) == 0L) Inf else max(response_count(model) - nrow(covariance), 1)
  errors <- list(covariance = covariance, most_df = most_df)
  if (length(free) == 0L || is_linear_model(object)) {
    return(errors)
  }
  errors <- c(errors, variance_sensitivity(model, free, curvature))
  if (object$treatment == "ml") without_bias(errors) else errors
}

#' Whether a fit has variances for its tests to allow for
#'
#' @inheritParams coefficient_tests
#' @noRd
has_t_tests <- function(object) {
  length(object$fields) > 0L || has_dispersion(object)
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

#' The number of responses; a row of classes has one for each class after the first
#'
#' @param model Checked model.
#' @noRd
response_count <- function(model) {
  model$n_observations * max(latent_functions(model) - 1L, 1L)
}

#' @inheritParams coefficient_tests
#' @noRd
is_linear_model <- function(object) {
  object$method == "exact" && is_plain_regression(object)
}

#' Whether a fit has no fields, and no prior that shrinks its coefficients
#'
#' @inheritParams coefficient_tests
#' @noRd
is_plain_regression <- function(object) {
  length(object$fields) == 0L && object$treatment != "gaussian"
}

#' How the covariance V of a model's coefficients depends on its estimated parameters
#'
#' It takes one factorization for each parameter.
#'
#' @param model A model from an optimiser.
#' @param paths Character vector: the parameters that count as estimated.
#' @inheritParams search_information
#' @return A list: `root`, with V = `root` `root`'; the `slopes`, a list of the derivatives of
#'   `root`^-1 V `root`^-T in each parameter; and the parameters' covariance, `spread`.
#' @noRd
variance_sensitivity <- function(model, paths, curvature) {
  fitted <- curvature$fitted
  free <- match(paths, fitted$space$path)
  step <- 1e-4
  points <- c(list(fitted$par), lapply(free, function(i) {
    replace(fitted$par, i, fitted$par[i] + step)
  }))
  roots <- precision_roots(model, fitted, points)
  centre <- roots[[1L]]
  p <- nrow(centre)
  slopes <- lapply(roots[-1L], function(moved) {
    (crossprod(backsolve(moved, t(centre), transpose = TRUE)) - diag(p)) / step
  })
  list(
    root = transform_matrix(model$posterior$transform) %*% backsolve(centre, diag(p)),
    slopes = slopes, spread = inverse_information(curvature$average[free, free, drop = FALSE])
  )
}

#' The Cholesky factors of the coefficients' precision under other parameters
#'
#' A latent model keeps its working weights. Near separation, a new fit would scale the coefficients
#' with their errors, and that would be mistaken for doubt about their ratio.
#'
#' @inheritParams variance_sensitivity
#' @param fitted List from `fitted_search()`.
#' @param points List of numeric vectors in its standard coordinates.
#' @noRd
precision_roots <- function(model, fitted, points) {
  problem <- sufficient_problem(fitted$problem)
  if (is.null(problem)) problem <- fitted$problem
  problem <- with_layer(problem, TRUE)
  with_session(problem, function(session) {
    lapply(points, function(par) {
      moved <- problem_at(problem, fitted$space, par)
      weights <- if (is_latent(model)) {
        model$curvature * (glm_dispersion(model$likelihood) / glm_dispersion(moved$likelihood))
      }
      .Call(
        ffi_session_precision, session$handle, values_at(fitted$space, par)$kernel,
        if (is.null(weights)) moved$observation else as.double(weights)
      )
    })
  })
}

#' Widen a maximum-likelihood covariance to about that of REML, without another search
#'
#' REML adds log|V| / 2 to the likelihood, so the traces of the slopes say how far it would move the
#' parameters. Where that move adds a share b to a variance, the variance is divided by 1 - b and
#' its degrees of freedom are multiplied by it. That is exact in balanced designs. Where the data
#' hardly fix a variance, the widening stops at one degree of freedom.
#'
#' @inheritParams contrast_df
#' @noRd
without_bias <- function(errors) {
  move <- errors$spread %*% vapply(errors$slopes, function(slope) sum(diag(slope)) / 2, 0)
  shares <- eigen(Reduce(`+`, Map(`*`, errors$slopes, move)), symmetric = TRUE)
  widening <- 1 / clamp(1 - shares$values, 1 / satterthwaite_df(errors, t(shares$vectors)), 1)
  stretched <- function(power) shares$vectors * rep(widening^power, each = length(widening))
  errors$root <- errors$root %*% stretched(1 / 2)
  errors$covariance[] <- tcrossprod(errors$root)
  turn <- stretched(1 / 4)
  errors$slopes <- lapply(errors$slopes, function(slope) crossprod(turn, slope %*% turn))
  errors
}

#' The degrees of freedom of each of several contrasts
#'
#' @param errors List from `coefficient_errors()`.
#' @param contrasts Numeric matrix with a row per contrast and a column per coefficient.
#' @noRd
contrast_df <- function(errors, contrasts) {
  if (is.null(errors$slopes)) {
    return(rep(errors$most_df, nrow(contrasts)))
  }
  satterthwaite_df(errors, contrasts %*% errors$root)
}

#' @inheritParams contrast_df
#' @param parts Numeric matrix: the contrasts times `root`.
#' @noRd
satterthwaite_df <- function(errors, parts) {
  parts <- parts / sqrt(pmax(rowSums(parts^2), .Machine$double.xmin))
  gradient <- do.call(cbind, lapply(errors$slopes, function(slope) {
    rowSums((parts %*% slope) * parts)
  }))
  clamp(2 / abs(rowSums((gradient %*% errors$spread) * gradient)), 1, errors$most_df)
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
