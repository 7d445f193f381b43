# The information about a fit's estimated parameters, which its tests and its intervals share.

#' What is known of the likelihood's curvature, each part computed when it is first used
#'
#' @param model A model from an optimiser.
#' @return An environment with the `fitted` search, and the `average` information in its
#'   coordinates.
#' @noRd
search_curvature <- function(model) {
  parts <- new.env(parent = emptyenv())
  delayedAssign("fitted", fitted_search(model), assign.env = parts)
  average <- function(objective) {
    refit_at(objective, parts$fitted$par)
    objective$information()
  }
  delayedAssign("average", with_fitted_objective(parts$fitted, average), assign.env = parts)
  parts
}

# Differences of the gradient cost a fit for each parameter. Past about a second's worth of a dense
# model's operations, the average information serves, on either back end.
most_difference_work <- 1e10

#' The information about the parameters that were searched, named by path
#'
#' @inheritParams search_curvature
#' @param curvature Environment from `search_curvature()`.
#' @noRd
search_information <- function(model, curvature) {
  fitted <- curvature$fitted
  n <- as.double(model$n_observations)
  per_row <- if (is.null(model$kernel)) 1e4 else n^2
  work <- latent_functions(model) * n * per_row * length(fitted$estimate)
  # With Fisher's weights, the average information says nothing about the likelihood's parameters.
  if (work <= most_difference_work || has_fisher_weights(model[["method"]], model$likelihood)) {
    return(with_fitted_objective(fitted, function(objective) {
      observed_information(objective, fitted, 1e-4, central = FALSE)$information
    }))
  }
  space <- fitted$space
  own <- space$block != "gamma"
  unit <- stats::setNames(ifelse(space$positive, 1, space$scale), space$path)[own]
  curvature$average[own, own, drop = FALSE] / outer(unit, unit)
}
