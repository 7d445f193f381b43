#' Learn the hyperparameters of a latent Gaussian-process model
#'
#' Finds the kernel parameters, the likelihood's parameters and any maximum-likelihood coefficients
#' that together maximize the approximate [log_marginal_likelihood()]. No starting values or
#' rescaling are needed, and no random numbers are used.
#'
#' @inheritParams fit_latent_gp
#' @inheritParams optimize_gp
#' @param kernel Kernel specification, whose values are the first start; or `NULL` for none.
#' @param optimize_likelihood Flag: whether to learn the likelihood's parameters, if it has any.
#' @param priors `NULL`, or a list of [gp_priors] named by path. See also "Binary responses".
#' @param max_iterations Whole number: the most Newton steps of the final fit. Fits during the
#'   search may take at least 100.
#'
#' @return Invisibly, the model of [fit_latent_gp()] at the optimum, with a list `optimization` as
#'   in [optimize_gp()]. That has `optimize_likelihood` and `approximation` (the `method`) in place
#'   of the fields about the noise, `likelihood` and `mean_coefficients`. Its parameters are the
#'   kernel's, then `likelihood.<name>`, then `mean.<name>`.
#' @inheritSection optimize_gp The search
#' @inheritSection optimize_gp Warnings
#' @section Spurious optima:
#' The approximation can be far too high in two places: at a large variance, for classes of unequal
#' size or counts that are mostly zero; and under `method = "fisher"`, where the function runs
#' through every observation. The search estimates that error at each optimum, and ranks an
#' overstated one by its value less the error. If the best is still overstated, the search is
#' repeated with a higher bound under the noise's scale, if the likelihood has one, or else a lower
#' bound over the variances. Bounds that you have set do not move. If an overstated optimum wins
#' even so, `$optimization$excess` holds the error, and a `gaussianprocesses_approximation_warning`
#' is raised. `method = "ep"` does not have this fault.
#' @section Binary responses:
#' One yes or no at each point cannot tell a rough field from the link's own noise. The likelihood
#' is then nearly flat as the variance and the coefficients grow together, and its maximum often has
#' coefficients ten times too large. So under `method = "ep"`, the parameters get the weak priors of
#' [latentgp()], unless you give `priors`. `priors = list()` gives plain maximum likelihood. So
#' does a [zero_mean()] or a [constant_mean()], which has no slopes to inflate; and so does the
#' Laplace approximation, which falls away along that ridge.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [predict_latent_gp()], [gp_hyperparameter_uncertainty()].
#' @examples
#' inventions <- optimize_latent_gp(
#'   1860:1959, discoveries, matern32_kernel(), poisson_likelihood(),
#'   mean = constant_mean(estimate_coefficients())
#' )
#' inventions
#' inventions$optimization$optimized_parameters
#' @export
optimize_latent_gp <- function(x, y, kernel, likelihood, mean = zero_mean(), exposure = NULL,
                               optimize_likelihood = TRUE, n_starts = NULL, start_spread = 1,
                               lower = NULL, upper = NULL, control = NULL, method = "laplace",
                               max_iterations = 100L, convergence_tolerance = 1e-14,
                               initial_jitter = 0, fallback_jitter = 1e-10, jitter_multiplier = 10,
                               max_attempts = 8L, symmetry_tolerance = sqrt(.Machine$double.eps),
                               gradient = c("analytical", "numerical"), approximation = NULL,
                               trials = NULL, weights = NULL, fixed = NULL, priors = NULL) {
  check_supplied(c(
    x = missing(x), y = missing(y), kernel = missing(kernel), likelihood = missing(likelihood)
  ))
  if (missing(mean)) mean <- default_mean(likelihood)
  if (missing(method)) check_default_method(likelihood)
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  problem <- latent_problem(
    x, y, kernel, likelihood, mean, exposure, method, max_iterations, convergence_tolerance, jitter,
    approximation, trials, weights
  )
  check_restricted_likelihood(problem)
  # See "Binary responses" above.
  on_ridge <- !problem$mean$type %in% c("zero", "constant") && uses_ep(problem$method) &&
    is_binary(problem$likelihood, problem$data$trials)
  if (on_ridge && is.null(priors)) priors <- with_weak_priors(NULL)
  settings <- search_settings(
    nrow(problem$x), n_starts, start_spread, lower, upper, control, gradient,
    parameter_table(problem)$unit, priors
  )
  if (!is.null(fixed)) check_paths(fixed, "fixed", hyperparameter_paths(problem))
  if (!check_flag(optimize_likelihood, "optimize_likelihood")) {
    fixed <- c(fixed, observation_table(problem)$path)
  }
  space <- search_space(problem, fixed, priors, lower, upper)
  check_start_within(space, lower, upper)

  # A low limit would hide every point that needs more steps, so it binds only the final fit.
  limit <- problem$max_iterations
  problem$max_iterations <- max(limit, 100L)
  finish <- function(session, fit, optimum) {
    if (limit == problem$max_iterations) {
      return(latent_model(session, fit, optimum$kernel, optimum$likelihood))
    }
    optimum$max_iterations <- limit
    with_backend(optimum, function(last) {
      latent_model(last, session_fit(last, gamma = fit$gamma))
    })
  }
  search <- function(space) run_search(problem, space, settings, finish)
  found <- search_sound_optimum(search, space, settings)
  model <- found$model
  model$optimization <- c(model$optimization, list(
    optimize_likelihood = any(space$block == "observation"), approximation = problem$method
  ))
  if (is.null(problem$kernel) && is_ordinal(likelihood) && length(problem$glm$unbounded) == 0L) {
    # Grades are separated only once their thresholds have moved apart.
    problem$likelihood <- model$likelihood
    problem$observation <- likelihood_values(model$likelihood)
    if (!is.null(problem[["glm"]])) warn_about_separation(fit_without_kernel(problem)$unbounded)
  }
  warn_about_search(model$optimization, found$space, settings)
  invisible(model)
}
