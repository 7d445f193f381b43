#' Fit a Gaussian process through inducing points
#'
#' Approximates the covariance of \eqn{n} observations through the function's values at \eqn{m}
#' points, in a time that grows as \eqn{n m^2}. That suits functions which so few points can
#' describe. For rougher ones, or to have the sizes chosen and checked, give [fit_gp()] a
#' [sparse_approximation()].
#'
#' Write \eqn{Q = K_{xz} K_{zz}^{-1} K_{zx}} for the covariance that the points \eqn{z} explain,
#' \eqn{r} for the diagonal of \eqn{K - Q}, and \eqn{t} for the sum of \eqn{r} over the noise
#' variances. `"fitc"` takes the covariance \eqn{Q} and adds \eqn{r} to the noise. `"vfe"` takes
#' \eqn{Q} with the noise as it is, and subtracts \eqn{t / 2} from the log likelihood, which makes
#' that a lower bound on the exact one. If \eqn{t} is far above 1, there are too few points.
#'
#' @inheritParams fit_gp
#' @param kernel Kernel specification.
#' @param noise_variance Number, or one per observation: the error variance. VFE needs it positive.
#' @param mean Mean specification with known coefficients: see [gp_means].
#' @param n_inducing Whole number of points to choose among the inputs. `NULL` means 20, or all the
#'   distinct ones if they are fewer.
#' @param inducing_points `NULL`, or distinct points in any form that `x` may take. They overrule
#'   `n_inducing` and `selection`.
#' @param selection String: the `method` of [select_inducing_points()].
#' @param method String: `"fitc"` or `"vfe"`.
#' @param fitc_diagonal_floor Positive number: the least that \eqn{r} and the noise may add up to.
#' @return A list of class `gaussianprocesses_sparse_model`, which can be saved with [saveRDS()]:
#' * `x`, `y`, `kernel`, `mean` and `noise_variance`, as in [fit_gp()].
#' * `inducing_points`, `n_inducing`, `method`, and `approximation` (`"FITC"` or `"VFE"`).
#' * `log_marginal_likelihood`: the approximation or the bound.
#' * `trace_term`: \eqn{t}, or `NA` if a noise variance is zero.
#' * `inducing_collapse`: `NULL`, or a data frame of the `first` and `second` of any two points
#'   whose `correlation` is above 1 - 1e-6. They raise a
#'   `gaussianprocesses_inducing_collapse_warning`.
#'
#' It has the methods `predict()`, `fitted()`, `residuals()`, `nobs()`, `logLik()` and `summary()`,
#' and suits [sample_gp_posterior()] and [gp_holdout_scores()]. Any jitter is added to
#' \eqn{K_{zz}}.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [optimize_sparse_gp()], [predict_sparse_gp()]
#' @references Snelson, E. and Ghahramani, Z. (2006). Sparse Gaussian processes using pseudo-inputs.
#'   *Advances in Neural Information Processing Systems*, 18.
#'
#'   Titsias, M. K. (2009). Variational learning of inducing variables in sparse Gaussian processes.
#'   *Artificial Intelligence and Statistics*, 12.
#' @examples
#' fit_sparse_gp(
#'   quakes[c("long", "lat")], quakes$depth, rbf_kernel(2e4, 3),
#'   noise_variance = 3000, mean = constant_mean(300), n_inducing = 50
#' )
#' @export
fit_sparse_gp <- function(x, y, kernel, noise_variance = 1e-6, mean = zero_mean(),
                          n_inducing = NULL, inducing_points = NULL,
                          selection = c("farthest", "quantile", "variance"),
                          method = c("fitc", "vfe"), fitc_diagonal_floor = 1e-10,
                          initial_jitter = 0, fallback_jitter = 1e-10, jitter_multiplier = 10,
                          max_attempts = 8L, symmetry_tolerance = sqrt(.Machine$double.eps)) {
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  problem <- inducing_problem(
    x, y, kernel, noise_variance, mean, n_inducing, inducing_points, selection,
    check_choice(method, "method", c("fitc", "vfe")), fitc_diagonal_floor, jitter
  )
  model <- with_session(problem, function(session) inducing_model(session, session_fit(session)))
  warn_about_collapse(model)
  model
}

#' An exact problem with the list `inducing`, which `src/covariance/inducing.h` describes
#'
#' @inheritParams fit_sparse_gp
#' @param jitter List from `jitter_policy()`.
#' @noRd
inducing_problem <- function(x, y, kernel, noise_variance, mean, n_inducing, inducing_points,
                             selection, method, fitc_diagonal_floor, jitter) {
  # Without its kernel, the problem is not held to the memory of a dense model.
  problem <- exact_problem(x, y, NULL, noise_variance, mean, jitter)
  problem$kernel <- check_kernel(kernel, ncol(problem$x))
  if (problem$design$method != "fixed") {
    refuse(
      "`mean` must have known coefficients with inducing points. Give them as numbers, or use ",
      "`fit_gp()` with `approximation = sparse_approximation()`."
    )
  }
  if (method == "vfe") check_numbers(noise_variance, "noise_variance", "positive")
  selection <- check_choice(selection, "selection", selection_methods)
  points <- if (is.null(inducing_points)) {
    count <- if (!is.null(n_inducing)) check_count(n_inducing, "n_inducing")
    choose_inducing(problem$x, count, selection, kernel)
  } else {
    check_inducing_points(inducing_points, problem$x)
  }
  problem$inducing <- list(
    points = points, variational = method == "vfe", movable = FALSE,
    floor = check_number(fitc_diagonal_floor, "fitc_diagonal_floor", "positive"),
    selection = if (is.null(inducing_points)) selection else "explicit"
  )
  problem
}

#' @param points The argument, any R object.
#' @param x Numeric matrix of training inputs.
#' @noRd
check_inducing_points <- function(points, x) {
  points <- as_new_inputs(points, x, "inducing_points")
  check_inducing_memory(nrow(x), nrow(points))
  repeated <- anyDuplicated(distinct_rows(points, rep(TRUE, ncol(x)))$index)
  if (repeated > 0L) refuse("Row ", repeated, " of `inducing_points` repeats another. Drop it.")
  points
}

#' Finish a session on inducing points as a model
#'
#' @inheritParams exact_model
#' @noRd
inducing_model <- function(session, fit, kernel = session$problem$kernel,
                           noise_variance = session$problem$noise_variance) {
  force(fit)
  problem <- session$problem
  inducing <- problem$inducing
  found <- .Call(ffi_session_inducing, session$handle)
  state <- .Call(ffi_session_finish, session$handle)
  points <- inducing$points
  if (inducing$movable) {
    points <- found$points[, seq_len(ncol(problem$x)), drop = FALSE]
    colnames(points) <- colnames(problem$x)
  }
  noise <- rep_len(noise_variance, nrow(problem$x))
  method <- if (inducing$variational) "vfe" else "fitc"
  fields <- list(
    x = problem$x, y = problem$data$y, kernel = kernel, mean = problem$mean,
    noise_variance = noise_variance, training_noise_variance = noise,
    noise_structure = noise_structure(noise_variance), method = method, inducing_points = points,
    inducing_indices = if (inducing$selection %in% selection_methods) attr(points, "indices"),
    selection_method = inducing$selection, n_inducing = nrow(points), kuu_cholesky = found$prior,
    kuu_jitter = state$jitter$absolute, fitc_diagonal_floor = inducing$floor,
    fitc_floor_count = sum(found$lambda > noise + found$residual), b_cholesky = found$precision,
    a_jitter = found$precision_jitter,
    trace_term = if (all(noise > 0)) sum(found$residual / noise) else NA_real_,
    inducing_collapse = collapsed_pairs(kernel, points), log_marginal_likelihood = fit$value,
    n_observations = nrow(problem$x), n_features = ncol(problem$x), approximation = toupper(method)
  )
  posterior <- list(latent = fit$latent, low_rank = state$low_rank, jitter = state$jitter)
  structure(
    c(fields, format_marks(), list(posterior = posterior)),
    class = "gaussianprocesses_sparse_model"
  )
}

#' The pairs of points that a kernel can hardly tell apart, as a data frame; or `NULL`
#'
#' @param kernel Checked kernel.
#' @param points Numeric matrix.
#' @noRd
collapsed_pairs <- function(kernel, points) {
  covariance <- .Call(ffi_kernel_evaluate, kernel, points, points)
  correlation <- covariance / tcrossprod(sqrt(diag(covariance)))
  pairs <- which(correlation > 1 - 1e-6 & upper.tri(correlation), arr.ind = TRUE, useNames = FALSE)
  if (nrow(pairs) > 0L) {
    list2DF(list(first = pairs[, 1L], second = pairs[, 2L], correlation = correlation[pairs]))
  }
}

#' @param model List from `inducing_model()`.
#' @noRd
warn_about_collapse <- function(model) {
  pairs <- model$inducing_collapse
  if (!is.null(pairs)) {
    warn_gp("inducing_collapse", paste0(
      "`kernel` can hardly tell ", nrow(pairs), " pair(s) of inducing points apart, such as ",
      pairs$first[1L], " and ", pairs$second[1L], ". The fit can be used, but fewer points would ",
      "do as well."
    ))
  }
}
