# What the searches for Gaussian responses share: how the noise is held, started and reported.

#' Lay out the search of an exact problem
#'
#' @param problem List from `exact_problem()`.
#' @inheritParams optimize_gp
#' @return A list from `search_space()`.
#' @noRd
gaussian_space <- function(problem, noise_variance, optimize_noise, fixed, priors, lower, upper) {
  path <- observation_table(problem)$path
  if (!is.null(fixed)) {
    check_paths(fixed, "fixed", union(hyperparameter_paths(problem), "noise_variance"))
  }
  learn_noise <- check_flag(optimize_noise, "optimize_noise") &&
    !any(c(path, "noise_variance") %in% fixed)
  if (!learn_noise) fixed <- c(setdiff(fixed, "noise_variance"), path)
  if (learn_noise && path == "noise_scale" && all(problem$noise_variance == 0)) {
    refuse("`noise_variance` is all zero, so it cannot be scaled. Use `optimize_noise = FALSE`.")
  }
  space <- search_space(problem, fixed, priors, lower, upper)
  guess_noise <- is.null(noise_variance)
  check_start_within(space, lower, upper, skip = if (guess_noise) path)
  if (guess_noise) space$given[space$path == path] <- place(space, 0.7)[space$path == path]
  space
}

#' What a model's `optimization` says about the noise
#'
#' @param space List from `gaussian_space()`.
#' @noRd
noise_record <- function(space) {
  path <- space$path[space$block == "observation"]
  list(
    optimize_noise = length(path) > 0L,
    noise_parameterization = c(sub("noise_", "", path), "fixed")[1L]
  )
}
