#' Draw functions from a Gaussian-process prior
#'
#' Shows what a kernel and a mean assume before any data are seen.
#'
#' The draws are `mean + t(R) %*% Z`, where `R` is the upper Cholesky factor of the covariance under
#' the jitter policy of [fit_gp()], and `Z` is filled column by column by [rnorm()].
#'
#' @inheritParams fit_gp
#' @param kernel Kernel specification, such as [rbf_kernel()].
#' @param mean Mean specification with fixed coefficients, or with a [coefficient_prior()] that has
#'   a `covariance`, which then adds to that of the kernel.
#' @param n_draws Whole number of functions to draw.
#' @param seed `NULL` to use R's random stream, or a whole number that acts like [set.seed()] and
#'   leaves the stream as it was.
#' @return A list of class `gaussianprocesses_samples`:
#' * `x`, `n_draws` and `seed`; `distribution` (`"prior"` or `"posterior"`) and the kind of `model`.
#' * `latent`, a matrix with a row per point and a column per draw, and `observation`, a matrix like
#'   it or `NULL`.
#' * `mean` and `latent_covariance` (without jitter) of the latent draws, and any
#'   `observation_noise_variance`.
#' * `jitter`, which is `relative_jitter` times `covariance_scale`, and `cholesky_attempts`.
#' @section Size:
#' Time grows with the cube of the number of points \eqn{m}. Memory is about
#' \eqn{32 m (m + n_{draws})} bytes, or 3.2 GB for 10,000 points. A request for more than the
#' machine has, or than `options(latentgp.memory_limit)` allows in bytes, is refused at once with a
#' `gaussianprocesses_memory_error`.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @seealso [sample_gp_posterior()]
#' @examples
#' x <- seq(0, 10, length.out = 200)
#' draws <- sample_gp_prior(x, matern32_kernel(length_scale = 2), n_draws = 3, seed = 1)
#' draws
#' matplot(x, draws$latent, type = "l")
#' @export
sample_gp_prior <- function(x, kernel, mean = zero_mean(), n_draws = 1L, seed = NULL,
                            initial_jitter = 0, fallback_jitter = 1e-10, jitter_multiplier = 10,
                            max_attempts = 8L, symmetry_tolerance = sqrt(.Machine$double.eps)) {
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  x <- as_inputs(x)
  n_draws <- check_draws(n_draws, nrow(x))
  centre <- fixed_mean_values(check_mean(mean), x)
  covariance <- evaluate_kernel(kernel, x)
  if (is.list(mean$coefficients)) {
    design <- mean_design(mean, x)
    covariance <- covariance + tcrossprod(tcrossprod(design$basis, chol(design$covariance)))
  }
  if (!all(is.finite(range(covariance)))) {
    stop_gp("numerical", "The prior covariance overflows. Rescale `x`, or use less variance.")
  }
  root <- .Call(ffi_cholesky, covariance, jitter)
  draws <- with_seed(seed, normal_draws(centre, covariance, root, n_draws))
  new_samples(x, "prior", "prior", draws, seed)
}
