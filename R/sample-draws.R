# What prior and posterior samples share.

#' Check the number of draws, and that the job fits in memory
#'
#' @param n_draws The argument, any R object.
#' @param n Whole number of points.
#' @param dense Flag: whether their covariance matrix is formed.
#' @noRd
check_draws <- function(n_draws, n, dense = TRUE) {
  n_draws <- check_count(n_draws, "n_draws")
  check_memory(
    n, 4 * (dense + n_draws / n), paste("Making", n_draws, "draw(s) at", n, "points"),
    "Use fewer points in `x`, or a smaller `n_draws`."
  )
  n_draws
}

#' Draw from a multivariate normal distribution, with R's generator
#'
#' @param mean,covariance Numeric vector and matrix.
#' @param root List from `ffi_cholesky` for that covariance.
#' @param n_draws Whole number.
#' @return A list of the `latent` draws, their `mean` and `covariance`, and the `jitter` used.
#' @noRd
normal_draws <- function(mean, covariance, root, n_draws) {
  n <- length(mean)
  latent <- matrix(0, n, n_draws)
  # A block at a time, so that the user can interrupt.
  block <- max(1L, 1000000L %/% n)
  for (first in seq.int(1L, n_draws, block)) {
    draws <- first:min(first + (block - 1), n_draws)
    latent[, draws] <- mean + crossprod(root$factor, matrix(stats::rnorm(n * length(draws)), n))
  }
  list(latent = latent, mean = mean, covariance = covariance, jitter = root$jitter)
}

#' @param x Numeric matrix of inputs.
#' @param distribution,model Strings.
#' @param draws List like that of `normal_draws()`, perhaps with a list of `responses`.
#' @param seed `NULL` or a whole number.
#' @noRd
new_samples <- function(x, distribution, model, draws, seed) {
  jitter <- draws$jitter
  samples <- list(
    x = x, distribution = distribution, model = model, n_draws = ncol(draws$latent),
    latent = draws$latent, observation = NULL, mean = draws$mean,
    latent_covariance = draws$covariance, observation_noise_variance = NULL,
    jitter = jitter$absolute, relative_jitter = jitter$relative, covariance_scale = jitter$scale,
    cholesky_attempts = jitter$attempts, seed = seed
  )
  samples[names(draws$responses)] <- draws$responses
  class(samples) <- "gaussianprocesses_samples"
  samples
}

#' @export
print.gaussianprocesses_samples <- function(x, ...) {
  chkDots(...)
  observations <- if (!is.null(x[["observation"]])) {
    paste0(" and ", if (!is.null(x$observation_noise_variance)) "noisy ", "observation draws")
  }
  latent <- if (is.list(x$latent)) x$latent[[1L]] else x$latent
  print_block("Gaussian-process samples", c(
    paste0("distribution: ", x$distribution, if (x$model != "prior") paste0(" (", x$model, ")")),
    paste("draws:", x$n_draws, "at", nrow(latent), "input point(s)"),
    paste0("contents: latent function draws", observations),
    if (!is.null(x[["jitter"]])) paste("numerical jitter:", format_reported_jitter(x$jitter, x)),
    if (isTRUE(attr(x, "per_unit_exposure"))) "rates: per unit exposure"
  ))
  invisible(x)
}
