# How the coefficients' covariance moves with the other parameters of a fit without priors, from
# which `spread_df()` gives the degrees of freedom of Satterthwaite (1946).

#' Points a small step from a plain fit's estimates, along the axes of the average information
#'
#' It takes one factorization for each parameter.
#'
#' @param model A model from an optimiser.
#' @param paths Character vector: the parameters that count as estimated.
#' @inheritParams search_information
#' @return The `axis`, `drop`, `covariance` and `covariances` of `posterior_points()`.
#' @noRd
close_points <- function(model, paths, curvature) {
  fitted <- curvature$fitted
  free <- match(paths, fitted$space$path)
  axes <- eigen(inverse_information(curvature$average[free, free, drop = FALSE]), symmetric = TRUE)
  step <- 1e-4
  moved <- lapply(seq_along(free), function(j) {
    replace(fitted$par, free, fitted$par[free] + step * axes$vectors[, j])
  })
  roots <- precision_roots(model, fitted, c(list(fitted$par), moved))
  found <- lapply(roots, user_covariance, transform_matrix(model$posterior$transform))
  mirrored <- lapply(found[-1L], function(covariance) 2 * found[[1L]] - covariance)
  list(
    axis = rep(seq_along(free), 2L), drop = rep(step^2 / pmax(axes$values, 1e-100) / 2, 2L),
    covariance = found[[1L]], covariances = c(found[-1L], mirrored)
  )
}

#' The Cholesky factors of the coefficients' precision under other parameters
#'
#' A latent model keeps its working weights. Near separation, a new fit would scale the coefficients
#' with their errors, and that would be mistaken for uncertainty in their ratio.
#'
#' @inheritParams close_points
#' @param fitted List from `fitted_search()`.
#' @param points List of numeric vectors in its standard coordinates.
#' @noRd
precision_roots <- function(model, fitted, points) {
  problem <- sufficient_problem(fitted$problem)
  if (is.null(problem)) problem <- fitted$problem
  problem <- with_layer(problem, TRUE)
  with_session(problem, function(session) {
    lapply(points, function(par) {
      moved <- problem_at(problem, fitted$space, par)
      weights <- if (is_latent(model)) {
        model$curvature * (glm_dispersion(model$likelihood) / glm_dispersion(moved$likelihood))
      }
      .Call(
        ffi_session_precision, session$handle, values_at(fitted$space, par)$kernel,
        if (is.null(weights)) moved$observation else as.double(weights)
      )
    })
  })
}
