#' Learn the hyperparameters of an exact Gaussian-process model
#'
#' Finds the kernel parameters and the noise that maximize [log_marginal_likelihood()]: maximum
#' likelihood, or REML if `mean` has `estimate_coefficients("reml")`. No starting values or
#' rescaling are needed, and no random numbers are used.
#'
#' @inheritParams fit_gp
#' @param kernel Kernel specification, whose values are the first start; or `NULL` for none.
#' @param noise_variance `NULL`, or a non-negative number: the noise of the first start. With one
#'   value per observation, their common factor `noise_scale` is learned. If the noise is held,
#'   `NULL` means 1e-6.
#' @param optimize_noise Flag: whether to learn the noise.
#' @param n_starts `NULL` to go on until new starts stop finding new optima, or the whole number of
#'   starts to refine. With 1, the search only climbs from the given values.
#' @param start_spread Non-negative number that stretches the range of the starts from the data.
#' @param lower,upper `NULL` for bounds that follow the scales of the data; one positive number for
#'   every positive parameter; or a vector named by path for some parameters. All are on the natural
#'   scale, and the given values must lie within those that you set.
#' @param control `NULL` or a list of any of:
#' * `maxit`: the most iterations in one climb (500).
#' * `abstol`: the search has converged when a Newton step promises no more gain in log likelihood
#'   than this. It is 1e-11 up to 500 observations. Above that it is 1e-4 without length scales,
#'   and otherwise 1e-3, or 0.01 above 3,000.
#' * `ndeps`: the step of numerical gradients (1e-4).
#' * `trace`: whether to show progress. By default it shows after two seconds in interactive use.
#'
#'   Other settings of [stats::optim()]'s L-BFGS-B method are accepted, and have no effect.
#' @param gradient String: `"analytical"`, or `"numerical"` for central differences.
#' @param fixed `NULL`, or a character vector of the paths to hold at their given values: those of
#'   `kernel_parameters(kernel, flatten = TRUE)`, `"noise_variance"`, or `"likelihood.<name>"`.
#' @param priors `NULL`, or a list of [gp_priors] named by path.
#'
#' @return The model of [fit_gp()] at the optimum, with a list `optimization`:
#' * `converged`, `convergence` (0, 1 at the iteration limit, or 52) and `message`.
#' * `optimized_parameters` and `initial_parameters`, on the natural scale; their `coordinates`
#'   (`"log"` or `"identity"`) and `parameterization`; the `bounds` used, and `at_bound`, with
#'   strings such as `"variance (lower)"`.
#' * `log_marginal_likelihood`, its kind (`likelihood`), `log_prior`, and `objective`, which is
#'   minus their sum; and `mean_coefficients`.
#' * `optima`: a data frame of the distinct optima, best first, with the `starts` that reached each.
#'   Only the best is refined to the full tolerance.
#' * `n_starts`, `best_start`, the coordinates of the `starts`, and `start_results`. A start that
#'   was dropped after screening has the `n_observations` and the `objective` of the subset.
#' * `function_evaluations`, `gradient_evaluations` and `model_fits` in all, screening included, and
#'   the best start's `counts`.
#' * `method`, `gradient`, `optimize_noise`, `noise_parameterization`, `lower`, `upper`,
#'   `start_spread`, `fixed` and `priors`: the settings.
#'
#' @section The search:
#' The given values are one start. Another comes from the data's moments: each term's variance and
#' length scale are fitted to the variation between nested groups of rows, from halves down to
#' pairs. Climbs take Newton steps within a trust region, with analytical gradients and the average
#' information as curvature. A point that cannot be fitted is stepped back from.
#'
#' A sum of groupings and of functions with one length scale and up to three inputs seldom has
#' several optima that matter. Above 250 rows it is climbed once, from the higher of those starts,
#' and again only if its residuals still vary along the inputs of a term.
#'
#' For other kernels and fewer rows, more starts are compared by value, and the best are climbed:
#' lengths from the spacing of the inputs to their extent, several ratios of signal to noise,
#' periods and frequencies at the peaks of a periodogram, and changepoints at quantiles. The search
#' then jumps from the best optimum, one parameter at a time, while that finds a better one. Large
#' problems do this on 250 of their rows, and as a rule again on 2,000. Where a fit is
#' expensive, a rougher approximation or a part of the rows is climbed first.
#'
#' No search can promise the highest of many optima. If `optima` lists several within a few units of
#' each other, the data do not choose between them.
#'
#' @section Warnings:
#' A search that stops short raises a `gaussianprocesses_convergence_warning`. One that ends on a
#' bound raises a `gaussianprocesses_bound_warning`, which says what that means: often that a term
#' or an input column is not needed. The default bounds are wide. Variances may fall to 1e-8 of that
#' of the responses, and length scales run from a hundredth of the spacing of the inputs to 10,000
#' times their spread.
#'
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#'
#' @seealso [gp_hyperparameter_uncertainty()], and [optimize_latent_gp()] for other responses.
#' @references Gilmour, A. R., Thompson, R. and Cullis, B. R. (1995). Average information REML: an
#'   efficient algorithm for variance parameter estimation in linear mixed models. *Biometrics*,
#'   51(4), 1440-1450.
#' @examples
#' crash <- optimize_gp(MASS::mcycle$times, MASS::mcycle$accel, rbf_kernel())
#' crash
#' crash$optimization$optima
#'
#' # A yearly cycle of known period, by REML
#' deaths <- optimize_gp(
#'   as.numeric(time(ldeaths)), log(ldeaths), periodic_kernel(period = 1),
#'   mean = linear_mean(estimate_coefficients("reml")), fixed = "period"
#' )
#' deaths$optimization$optimized_parameters
#' @export
optimize_gp <- function(x, y, kernel, noise_variance = NULL, mean = zero_mean(),
                        optimize_noise = TRUE, n_starts = NULL, start_spread = 1, lower = NULL,
                        upper = NULL, control = NULL, initial_jitter = 0, fallback_jitter = 1e-10,
                        jitter_multiplier = 10, max_attempts = 8L,
                        symmetry_tolerance = sqrt(.Machine$double.eps),
                        gradient = c("analytical", "numerical"), derivative = NULL,
                        approximation = NULL, fixed = NULL, priors = NULL) {
  check_supplied(c(x = missing(x), y = missing(y), kernel = missing(kernel)))
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  noise <- if (is.null(noise_variance)) 1e-6 else noise_variance
  problem <- exact_problem(x, y, kernel, noise, mean, jitter, derivative, approximation)
  settings <- search_settings(
    nrow(problem$x), n_starts, start_spread, lower, upper, control, gradient,
    parameter_table(problem)$unit, priors
  )
  space <- gaussian_space(problem, noise_variance, optimize_noise, fixed, priors, lower, upper)
  finish <- function(session, fit, optimum) {
    exact_model(session, fit, optimum$kernel, optimum$noise_variance)
  }
  model <- run_search(problem, space, settings, finish)
  kinds <- c(
    ml = "profile", reml = "restricted", vague = "restricted", fixed = "marginal",
    gaussian = "marginal"
  )
  model$optimization <- c(model$optimization, noise_record(space), list(
    likelihood = kinds[[problem$design$method]], mean_coefficients = model$posterior$coefficients
  ))
  warn_about_search(model$optimization, space, settings)
  model
}
