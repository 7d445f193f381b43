#' Fit a Gaussian process whose noise varies with the inputs
#'
#' Takes turns between two exact models with given kernels: one of the responses, and one of the
#' logarithm of their noise variance. The estimated noise is then treated as known. For new work,
#' prefer the [`dispformula`][latentgp_predictors] of [latentgp()], which learns both kernels and
#' allows for the noise's uncertainty: `latentgp(y ~ gp(x), data, dispformula = ~ gp(x))`.
#'
#' If a normal error has variance \eqn{s}, the logarithm of its square has mean
#' \eqn{\log s + \psi(1/2) + \log 2} and variance \eqn{\pi^2 / 2}. Each turn takes the leave-one-out
#' residuals, shrinks their squares by the noise's share of their variance, and smooths the
#' logarithms by `noise_kernel`, about their average. The noise variances then move part of the way
#' to that result.
#'
#' @inheritParams fit_gp
#' @param kernel Kernel specification for the responses' function.
#' @param noise_kernel Kernel specification for the logarithm of the noise variance.
#' @param initial_noise_variance Positive number: the noise of the first turn. `NULL` means a
#'   twentieth of the variance of `y`.
#' @param noise_floor,noise_ceiling Positive numbers: the limits of a noise variance, in squared
#'   units of `y`. The ceiling may be `Inf`.
#' @param damping Number above 0 and at most 1: the part of the way that each turn goes.
#' @param max_iterations Whole number: the most turns, up to 10,000. If they are not enough, a
#'   `gaussianprocesses_convergence_warning` says so.
#' @param convergence_tolerance Positive number: the turns end when no noise variance changes by
#'   more than this in its logarithm.
#' @return A list of class `gaussianprocesses_heteroscedastic_model`, which can be saved with
#'   [saveRDS()]:
#' * `x`, `y`, `kernel` and `noise_kernel`.
#' * `mean_model` and `noise_model`: the two models, as [fit_gp()] gives them.
#' * `training_noise_variance`: the estimate for each observation.
#' * `converged`, `iterations`, and the `history` of the turns. Each entry has its `iteration`, the
#'   `max_log_noise_change`, the `min_`, `median_` and `max_noise_variance`, and the `mean_` and
#'   `sd_loo_standardized_residual`.
#'
#' It has the methods `predict()`, `fitted()`, `residuals()`, `nobs()` and `summary()`, and suits
#' [sample_gp_posterior()] and [gp_holdout_scores()]. No likelihood is maximized, so `logLik()`
#' refuses it.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [predict_heteroscedastic_gp()]
#' @examples
#' crash <- fit_heteroscedastic_gp(
#'   MASS::mcycle$times, MASS::mcycle$accel, rbf_kernel(2000, 5), noise_kernel = rbf_kernel(4, 10)
#' )
#' crash
#' @export
fit_heteroscedastic_gp <- function(x, y, kernel, noise_kernel, mean = zero_mean(),
                                   initial_noise_variance = NULL, noise_floor = 1e-6,
                                   noise_ceiling = Inf, damping = 0.5, max_iterations = 50L,
                                   convergence_tolerance = 1e-3, initial_jitter = 0,
                                   fallback_jitter = 1e-10, jitter_multiplier = 10,
                                   max_attempts = 8L,
                                   symmetry_tolerance = sqrt(.Machine$double.eps)) {
  check_supplied(c(kernel = missing(kernel)))
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  problem <- exact_problem(x, y, kernel, 1, mean, jitter)
  x <- problem$x
  y <- problem$data$y
  if (length(y) < 3L) refuse("`y` must have at least 3 values for its noise to be estimated.")
  check_kernel(noise_kernel, ncol(x), "noise_kernel")
  check_memory(
    nrow(x), 4, paste("A heteroscedastic model of", nrow(x), "observations"), "Use fewer of them."
  )
  settings <- noise_settings(noise_floor, noise_ceiling, damping, convergence_tolerance)
  most <- check_count(max_iterations, "max_iterations", most = 10000L)
  start <- if (is.null(initial_noise_variance)) {
    stats::var(y) / 20
  } else {
    check_number(initial_noise_variance, "initial_noise_variance", "positive")
  }
  check_computed(start, "The variance of `y`")
  fit_noise <- function(targets) {
    level <- constant_mean(base::mean(targets))
    problem <- exact_problem(x, targets, noise_kernel, log_square_variance, level, jitter)
    with_session(problem, function(session) exact_model(session, session_fit(session)))
  }
  smoother <- fit_noise(numeric(length(y)))
  found <- with_session(problem, function(session) {
    found <- iterate_noise(session, smoother, within_limits(start, settings), settings, most)
    fit <- session_fit(session, observation = found$noise)
    c(found, list(model = exact_model(session, fit, noise_variance = found$noise)))
  })
  if (!found$converged) {
    warn_gp("convergence", paste(
      "The noise variances had not settled after", most, "iteration(s). Raise `max_iterations`,",
      "lower `damping`, or use a smoother `noise_kernel`."
    ))
  }
  structure(
    c(
      list(
        x = x, y = y, mean_model = found$model, noise_model = fit_noise(found$targets),
        kernel = kernel, noise_kernel = noise_kernel, training_noise_variance = found$noise
      ),
      settings,
      list(
        converged = found$converged, iterations = length(found$history), history = found$history,
        approximation = "iterative_log_residual_plugin"
      ),
      format_marks()
    ),
    class = "gaussianprocesses_heteroscedastic_model"
  )
}

# The mean and the variance of log(z^2) for a standard normal z.
log_square_mean <- digamma(1 / 2) + log(2)
log_square_variance <- pi^2 / 2

#' Check the arguments that steer the iterations
#'
#' @inheritParams fit_heteroscedastic_gp
#' @noRd
noise_settings <- function(noise_floor, noise_ceiling, damping, convergence_tolerance) {
  floor <- check_number(noise_floor, "noise_floor", "positive")
  unlimited <- identical(noise_ceiling, Inf)
  ceiling <- if (unlimited) Inf else check_number(noise_ceiling, "noise_ceiling")
  if (ceiling <= floor) {
    refuse("`noise_ceiling` must be above `noise_floor` (", floor, "), but it is ", ceiling, ".")
  }
  damping <- check_number(damping, "damping", "positive")
  if (damping > 1) refuse("`damping` must be at most 1, but it is ", damping, ".")
  list(
    noise_floor = floor, noise_ceiling = ceiling, damping = damping,
    tolerance = check_number(convergence_tolerance, "convergence_tolerance", "positive")
  )
}

#' @param noise Numeric vector or matrix of variances, whose shape is kept.
#' @param settings List from `noise_settings()`, or a model with its fields.
#' @noRd
within_limits <- function(noise, settings) {
  replace(noise, TRUE, clamp(noise, settings$noise_floor, settings$noise_ceiling))
}

#' Take turns between the leave-one-out residuals and the noise that they imply
#'
#' @param session List from `with_session()`, for the responses.
#' @param smoother Exact model of the log noise. Only its factor is used, which no turn changes.
#' @param start Number: the first noise variance.
#' @inheritParams within_limits
#' @param most Whole number of turns.
#' @return A list: the `noise`, the last `targets` of the smoother, `converged` and the `history`.
#' @noRd
iterate_noise <- function(session, smoother, start, settings, most) {
  noise <- rep(start, smoother$n_observations)
  history <- list()
  for (iteration in seq_len(most)) {
    session_fit(session, observation = noise)
    alpha <- .Call(ffi_session_gradient, session$handle, FALSE)$mean
    precision <- .Call(ffi_session_precision_diagonal, session$handle, TRUE)
    if (!all(precision > 0)) refuse_lost_variance()
    squares <- pmax((alpha / precision)^2, settings$noise_floor)
    targets <- log(squares) + log(noise * precision) - log_square_mean
    proposed <- within_limits(exp(smoothed_values(smoother, targets)), settings)
    before <- noise
    noise <- (1 - settings$damping) * before + settings$damping * proposed
    check_computed(noise, "The noise")
    change <- max(abs(log(noise / before)))
    standardized <- alpha / sqrt(precision)
    history[[iteration]] <- list(
      iteration = iteration, max_log_noise_change = change, min_noise_variance = min(noise),
      median_noise_variance = stats::median(noise), max_noise_variance = max(noise),
      mean_loo_standardized_residual = mean(standardized),
      sd_loo_standardized_residual = stats::sd(standardized)
    )
    converged <- change <= settings$tolerance
    if (converged) break
  }
  list(noise = noise, targets = targets, converged = converged, history = history)
}

#' The fitted values that a model would give other responses, about their average
#'
#' @inheritParams iterate_noise
#' @param targets Numeric vector of those responses.
#' @noRd
smoothed_values <- function(smoother, targets) {
  root <- smoother$cholesky
  alpha <- backsolve(root, backsolve(root, targets - mean(targets), transpose = TRUE))
  targets - (smoother$noise_variance + smoother$jitter) * alpha
}
