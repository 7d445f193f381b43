#' Simulate a data set from a Gaussian process
#'
#' `simulate_gp_data()` makes one draw of [sample_gp_prior()], adds normal errors, and keeps the
#' truth beside the data. `gp_simulation_scenario()` does so for one of four standard designs.
#'
#' | `scenario` | Inputs | Kernel | Noise variance |
#' |:--|:--|:--|:--|
#' | `"smooth_1d"` | Even, -3 to 3 | `rbf_kernel(1.25, 0.8)` | 0.05 |
#' | `"near_singular"` | Even, -2 to 2, and a near twin | `rbf_kernel(1, 1.5)` | 1e-12 |
#' | `"ard_2d"` | Even, -2 to 2, and a cosine | `matern32_kernel(1.4, c(0.45, 2.2))` | 0.04 |
#' | `"heteroscedastic_1d"` | Even, 0 to 1 | `matern52_kernel(1, 0.2)` | 0.015 + x^2 / 4 |
#'
#' @inheritParams sample_gp_prior
#' @param noise_variance Non-negative number, or one per point: the variance of the errors.
#' @return A list of class `gaussianprocesses_simulation`:
#' * `x`, and at each point the `latent` value, the `observed` one and the `observation_error`.
#' * `mean` and its `mean_values`, `kernel`, `noise_variance` for each point, and `seed`.
#' * `simulation_jitter` and `simulation_cholesky_attempts`, of the draw.
#' * From `gp_simulation_scenario()`, the `scenario`.
#' @inheritSection sample_gp_prior Size
#' @section Stability:
#' Stable, except that the scenarios are experimental. See [latentgp-package] for the policy.
#' @examples
#' # Does a search recover a length scale of 5?
#' truth <- simulate_gp_data(1:100, matern52_kernel(2, 5), noise_variance = 0.1, seed = 7)
#' optimize_gp(truth$x, truth$observed, matern52_kernel())$kernel
#'
#' gp_simulation_scenario("near_singular", n = 20)
#' @export
simulate_gp_data <- function(x, kernel, mean = zero_mean(), noise_variance = 0, seed = NULL,
                             initial_jitter = 0, fallback_jitter = 1e-10, jitter_multiplier = 10,
                             max_attempts = 8L, symmetry_tolerance = sqrt(.Machine$double.eps)) {
  x <- as_inputs(x)
  noise <- check_per_point(noise_variance, "noise_variance", nrow(x), "non-negative")
  with_seed(seed, {
    draw <- sample_gp_prior(
      x, kernel, mean, 1L, NULL, initial_jitter, fallback_jitter, jitter_multiplier, max_attempts,
      symmetry_tolerance
    )
    error <- stats::rnorm(nrow(x), sd = sqrt(noise))
  })
  latent <- c(draw$latent)
  structure(
    list(
      x = x, latent = latent, observed = latent + error, observation_error = error, mean = mean,
      mean_values = draw$mean, kernel = kernel, noise_variance = noise, seed = seed,
      simulation_jitter = draw$jitter, simulation_cholesky_attempts = draw$cholesky_attempts
    ),
    class = "gaussianprocesses_simulation"
  )
}

# For each scenario, a function of the number of points that gives arguments of simulate_gp_data().
scenario_designs <- list(
  smooth_1d = function(n) {
    list(x = seq(-3, 3, length.out = n), kernel = rbf_kernel(1.25, 0.8), noise_variance = 0.05)
  },
  near_singular = function(n) {
    even <- seq(-2, 2, length.out = n - 1L)
    x <- sort(c(even, even[n %/% 2L] + 1e-12))
    list(x = x, kernel = rbf_kernel(1, 1.5), noise_variance = 1e-12)
  },
  ard_2d = function(n) {
    x <- cbind(x1 = seq(-2, 2, length.out = n), x2 = cos(seq(0, 2 * pi, length.out = n)))
    list(x = x, kernel = matern32_kernel(1.4, c(0.45, 2.2)), noise_variance = 0.04)
  },
  heteroscedastic_1d = function(n) {
    x <- seq(0, 1, length.out = n)
    list(x = x, kernel = matern52_kernel(1, 0.2), noise_variance = 0.015 + x^2 / 4)
  }
)

#' @rdname simulate_gp_data
#' @param scenario String, one of those in the table below.
#' @param n Whole number of points, at least 4.
#' @export
gp_simulation_scenario <- function(scenario = c("smooth_1d", "near_singular", "ard_2d",
                                                "heteroscedastic_1d"),
                                   n = 60L, seed = 1729L) {
  scenario <- check_choice(scenario, "scenario", names(scenario_designs))
  n <- check_count(n, "n", least = 4L)
  check_simulation_memory(n, "n")
  design <- scenario_designs[[scenario]](n)
  simulation <- simulate_gp_data(design$x, design$kernel, zero_mean(), design$noise_variance, seed)
  simulation$scenario <- scenario
  simulation
}

#' Refuse a size before its inputs are made
#'
#' @param n Whole number of points.
#' @param name String, the argument's name.
#' @noRd
check_simulation_memory <- function(n, name) {
  check_memory(n, 4, paste("Simulating", n, "points"), paste0("Lower `", name, "`."))
}

#' @export
print.gaussianprocesses_simulation <- function(x, ...) {
  chkDots(...)
  print_block("Gaussian-process simulation", c(
    paste("observations:", nrow(x$x)), paste("input dimensions:", ncol(x$x)),
    sprintf("scenario: %s", x[["scenario"]]),
    paste("noise variance range:", format_range(x$noise_variance)),
    paste("simulation jitter:", format_number(x$simulation_jitter))
  ))
  invisible(x)
}
