#' Fit an exact Gaussian-process regression model
#'
#' Conditions the prior \eqn{f \sim GP(m, k)} on measurements \eqn{y_i = f(x_i) + e_i} with
#' independent normal errors. The kernel and the noise stay as given; [optimize_gp()] learns them.
#'
#' @param x Inputs: a numeric vector (one column), or a matrix or data frame with a row per
#'   observation. Dates count in days and times in seconds. Nothing is centred or scaled, and
#'   missing or infinite values are refused.
#' @param y Numeric vector, one-column matrix or time series: one response per row of `x`.
#' @param kernel Kernel specification, such as [rbf_kernel()]; `NULL` leaves the mean alone.
#' @param noise_variance Non-negative number, or one per observation: the error variance.
#' @param mean Mean specification: see [gp_means].
#' @param initial_jitter Non-negative number: the relative jitter of the first attempt.
#' @param fallback_jitter Positive number: the relative jitter tried after a failure without any.
#' @param jitter_multiplier Number above 1: how much the jitter grows after each later failure.
#' @param max_attempts Whole number of factorizations to try, at most 1,000.
#' @param symmetry_tolerance Non-negative number. It has no effect, because every matrix that the
#'   package factorizes is symmetric by construction.
#' @param derivative `NULL`, or a whole number for each observation: 0 if `y` measures the function
#'   there, or `d` if it measures the slope in column `d` of `x`. Slopes are experimental. They need
#'   a kernel and a mean that suit [predict_gradient_gp()], and no `approximation`.
#' @param approximation `NULL` to work with the whole covariance matrix, which suits up to several
#'   thousand observations, or [sparse_approximation()] for more.
#'
#' @return A list of class `gaussianprocesses_model`, which can be saved with [saveRDS()]:
#' * `x`, `y`, `kernel`, `mean`, `n_observations`, `n_features`: the data and the specifications.
#' * `derivative`: as given, or `NULL` if no observation is a slope.
#' * `noise_variance` as given, `training_noise_variance` with one value per observation, and
#'   `noise_structure` (`"homoscedastic"` or `"known_heteroscedastic"`).
#' * `mean_fit`: `NULL` for fixed coefficients. Otherwise their `treatment`, `method` and values
#'   (`coefficients`), the `basis` matrix, and `coefficient_factor`, the upper Cholesky factor of
#'   their precision.
#' * `cholesky`, the upper Cholesky factor of \eqn{C = K + \Sigma + \delta I}; `alpha`,
#'   \eqn{C^{-1}(y - m)}; `jitter`, \eqn{\delta}; and `cholesky_attempts`.
#' * `package`, `package_version` and `schema_version`, which identify the saved format.
#'
#' Other fields are internal. See [gp_model_methods] for `coef()`, `logLik()` and the like.
#'
#' @section Jitter:
#' With little noise, close inputs can make \eqn{K + \Sigma} singular in floating point. A
#' factorization has failed if a pivot is negative, or no larger than its own rounding error. It is
#' then tried again with \eqn{\delta} added to the diagonal, where \eqn{\delta} is the relative
#' jitter times the mean of that diagonal: by default 0, then 1e-10, 1e-9, and so on up to 1e-4.
#' The jitter counts in the likelihood, but not as observation noise. If it moves a fitted value by
#' over a thousandth of the largest, a `gaussianprocesses_jitter_warning` says so. If no attempt
#' succeeds, the error is a `gaussianprocesses_numerical_error`.
#'
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#'
#' @seealso [predict_gp()], [log_marginal_likelihood()], and [fit_latent_gp()] for other responses.
#' @examples
#' elevation <- fit_gp(
#'   MASS::topo[c("x", "y")], MASS::topo$z, matern32_kernel(1500, length_scale = 1.5),
#'   noise_variance = 100, mean = linear_mean(estimate_coefficients("reml"))
#' )
#' elevation
#' coef(elevation)
#' @export
fit_gp <- function(x, y, kernel, noise_variance = 1e-6, mean = zero_mean(), initial_jitter = 0,
                   fallback_jitter = 1e-10, jitter_multiplier = 10, max_attempts = 8L,
                   symmetry_tolerance = sqrt(.Machine$double.eps), derivative = NULL,
                   approximation = NULL) {
  check_supplied(c(kernel = missing(kernel)))
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  problem <- exact_problem(x, y, kernel, noise_variance, mean, jitter, derivative, approximation)
  fitted_model(problem)
}

#' @inheritParams fit_gp
#' @param jitter List from `jitter_policy()`.
#' @noRd
exact_problem <- function(x, y, kernel, noise_variance, mean, jitter, derivative = NULL,
                          approximation = NULL) {
  x <- as_inputs(x)
  data <- list(y = check_numbers(as_response_vector(y, nrow(x)), "y"))
  data$derivative <- check_derivative(derivative, x, kernel, approximation)
  noise <- check_per_point(noise_variance, "noise_variance", nrow(x), "non-negative")
  problem <- new_problem(
    x, kernel, mean, jitter, approximation,
    method = "gaussian", data = data, observation = noise,
    noise_variance = as.double(noise_variance)
  )
  problem$profile <- problem$design$method == "ml"
  with_cheaper_backend(with_layer(with_centred_response(problem), TRUE))
}

#' Move the least-squares fit of the coefficients into the known part of the mean
#'
#' Under a flat prior that changes nothing but the rounding. A solve that had to cancel a response
#' of millions would lose a signal of thousandths.
#'
#' @param problem List from `new_problem()` or `model_problem()`.
#' @return The problem, whose `gamma` is measured from `design$centre`.
#' @noRd
with_centred_response <- function(problem) {
  design <- problem$design
  if (problem$method == "gaussian" && design$method %in% c("ml", "reml", "vague")) {
    design$centre <- rough_coefficients(problem)
    design$offset <- prior_mean(design, design$centre)
    design$values <- design$values + as.vector(transform_matrix(design$transform) %*% design$centre)
    problem$design <- design
  }
  problem
}

#' Finish a session as an exact model
#'
#' @param session List from `with_session()`.
#' @param fit List from its last `session_fit()`.
#' @param kernel,noise_variance The kernel specification and the noise of that fit.
#' @noRd
exact_model <- function(session, fit, kernel = session$problem$kernel,
                        noise_variance = session$problem$noise_variance) {
  problem <- session$problem
  design <- problem$design
  state <- session_finish(session, fit)
  posterior <- state$posterior
  moved <- state$jitter$absolute * state$alpha
  warn_about_jitter(state$jitter, moved, problem$data$y - prior_mean(design, posterior$gamma))
  mean_fit <- if (design$method != "fixed") {
    c(
      list(treatment = problem$mean$coefficients$treatment, method = design$method),
      posterior[c("coefficients", "coefficient_factor")], list(basis = design$basis)
    )
  }
  posterior$latent <- fit$latent
  if (!is.null(design$centre)) posterior$gamma <- posterior$gamma + design$centre
  new_model("gaussianprocesses_model", problem, fit, posterior, list(
    x = problem$x, y = problem$data$y, derivative = problem$data[["derivative"]], kernel = kernel,
    mean = problem$mean, mean_fit = mean_fit, noise_variance = noise_variance,
    training_noise_variance = rep_len(noise_variance, nrow(problem$x)),
    noise_structure = noise_structure(noise_variance),
    cholesky = state$factor, alpha = state$alpha, jitter = state$jitter$absolute,
    cholesky_attempts = state$jitter$attempts
  ))
}

#' @param noise_variance Numeric vector, as the user gave it.
#' @noRd
noise_structure <- function(noise_variance) {
  if (length(noise_variance) > 1L) "known_heteroscedastic" else "homoscedastic"
}
