# Fitting more rows at an earlier model's parameters.

#' As `fit_gp()` or `fit_latent_gp()`, without finding again what an earlier model has found
#'
#' @param old Checked model.
#' @param arguments List from `matrix_arguments()`, with any `noise_variance`.
#' @noRd
model_after <- function(old, arguments) {
  arguments$jitter <- jitter_policy()
  limits <- list(exposure = NULL, max_iterations = 100L, convergence_tolerance = 1e-14)
  problem <- if (is_latent(old)) {
    do.call(latent_problem, c(arguments, limits), quote = TRUE)
  } else {
    do.call(exact_problem, arguments, quote = TRUE)
  }
  if (!is.null(problem$approximation)) {
    problem$approximation$threshold <- old$posterior$structure[["threshold"]]
  }
  rows <- seq_len(min(nrow(old$x), nrow(problem$x)))
  # The codes of levels and the columns of the mean may have changed, so the responses are compared.
  if (identical(problem$data$y[rows], old$y)) problem <- with_earlier_rows(problem, old)
  fitted_model(problem)
}

#' Give a problem the mode and the reach of a model of its first rows
#'
#' @inheritParams with_layer
#' @inheritParams model_after
#' @noRd
with_earlier_rows <- function(problem, old) {
  rows <- seq_len(nrow(old$x))
  if (!is.null(problem[["start"]]) && latent_functions(old) == 1L) problem$start[rows] <- old$mode
  structure <- old$posterior$structure
  fields <- Filter(function(term) !term$sorted, structure$terms)
  # More points within the extent that `probe_points()` covered can only narrow its gaps.
  is_within <- vapply(unlist(lapply(fields, `[[`, "columns")), function(j) {
    ends <- range(old$x[, j])
    identical(problem$x[rows, j], old$x[, j]) &&
      all(abs(problem$x[, j] - mean(ends)) <= 0.55 * diff(ends))
  }, NA)
  if (all(is_within)) problem$known_reach <- structure[c("reach", "reach_error")]
  problem
}
