# The steps from a search to a formula fit's estimates: the priors, the method that the data need,
# the uncertainty of the hyperparameters, and the maximum of the likelihood.

#' @param object List from `describe_model()`, with its `method`, and the flags `posterior` and
#'   `may_use_ep`.
#' @inheritParams run_optimiser
#' @return A list of the fields `gp`, `method`, `treatment`, `log_likelihood` and `laplace_error`.
#' @noRd
search_described <- function(object, optimiser, arguments) {
  share_backends()
  on.exit(stop_sharing_backends())
  typed <- arguments$mean$coefficients
  treatment <- sub("fixed", "ml", treatment_method(typed))
  arguments$priors <- search_priors(object, arguments[["priors"]])
  found <- with_warnings_held(search_mode(object, optimiser, arguments))
  outcome <- with_uncertainty(found$value, object$posterior, object$may_use_ep)
  if (is.null(outcome$gp)) {
    kept <- Filter(function(condition) !is.null(condition[["coefficients"]]), found$warnings)
    found <- with_warnings_held(search_by_ep(found$value, arguments))
    found$warnings <- union(kept, found$warnings)
    outcome <- with_uncertainty(found$value, object$posterior, FALSE)
  }
  for (condition in found$warnings) warning(condition)
  model <- outcome$gp
  plain <- function() run_optimiser(optimiser, replace(arguments, "priors", list(list())))
  top <- if (object$posterior) maximum_likelihood(outcome, typed, plain) else stats::logLik(model)
  list(
    gp = model, laplace_error = outcome[["laplace_error"]],
    method = if (uses_ep(model[["method"]])) "ep" else object$method, treatment = treatment,
    log_likelihood = top
  )
}

#' @inheritParams search_described
#' @param priors The user's argument, any R object.
#' @noRd
search_priors <- function(object, priors) {
  if (object$posterior) with_weak_priors(priors) else if (is.null(priors)) list() else priors
}

#' The optimiser's model, at the mode of the posterior or at the maximum of the likelihood
#'
#' @inheritParams search_described
#' @noRd
search_mode <- function(object, optimiser, arguments) {
  integrating <- object$posterior && identical(arguments$mean$coefficients, estimate_coefficients())
  (if (integrating) search_integrating else run_optimiser)(optimiser, arguments)
}

#' Search with the coefficients integrated out: under a flat prior, if that integral is finite
#'
#' @inheritParams run_optimiser
#' @noRd
search_integrating <- function(optimiser, arguments) {
  without_kernel <- c(arguments[c("x", "y", "mean", "likelihood", "weights")], list(kernel = NULL))
  arguments$mean$coefficients <- coefficient_prior()
  tryCatch(
    {
      # Only a search over the thresholds shows whether grades are separated.
      if (is_ordinal(arguments[["likelihood"]])) {
        unimportant <- paste0("gaussianprocesses_", c("bound", "convergence"), "_warning")
        suppressWarnings(run_optimiser(optimiser, without_kernel), unimportant)
      }
      run_optimiser(optimiser, arguments)
    },
    gaussianprocesses_separation_warning = function(condition) {
      # A prior would give every class coefficients of its own. Their mode needs none.
      if (outcome_of(arguments$likelihood)$coefficients_at_mode) {
        arguments$mean$coefficients <- estimate_coefficients()
      } else {
        design <- arguments$x[, arguments$mean$columns, drop = FALSE]
        in_units <- likelihood_traits(arguments$likelihood)$latent_in_response_units
        y <- if (in_units) arguments$y[is.finite(arguments$y)]
        arguments$mean$coefficients <- weak_coefficient_prior(design, y)
        way_out <- "A weak prior keeps them finite. You can give another,"
        warn_about_separation(condition$coefficients, way_out)
      }
      run_optimiser(optimiser, arguments)
    }
  )
}

#' Carry a search on by expectation propagation
#'
#' @param model The model that it found by the Laplace approximation.
#' @inheritParams run_optimiser
#' @noRd
search_by_ep <- function(model, arguments) {
  carried <- c("kernel", "likelihood", "mean")
  arguments[carried] <- model[carried]
  arguments$likelihood <- at_rows(model$likelihood, model[["parameter_design"]])
  arguments[c("method", "n_starts")] <- list(matrix_method("ep"), 1L)
  if (is.null(model$approximation)) arguments$approximation <- NULL
  run_optimiser(optimize_latent_gp, arguments)
}

#' Give a model its `posterior_points()`, unless it needs expectation propagation first
#'
#' A plain fit gets them only for a likelihood's parameters that `glm()` does not have, since those
#' may act on the mean.
#'
#' @param model A model from an optimiser.
#' @param posterior,may_use_ep Flags.
#' @return A list of the model as `gp`, any `laplace_error`, and any `fitted_search()` that was
#'   explored, as `fitted`, with its `mode`; or `NULL`.
#' @noRd
with_uncertainty <- function(model, posterior, may_use_ep) {
  search <- model$optimization
  paths <- grep("^mean[.]", names(search$optimized_parameters), value = TRUE, invert = TRUE)
  beyond_glm <- is_latent(model) && is.null(glm_families[[model$likelihood$family]]$name)
  present <- !bound_labels(paths, "lower") %in% search$at_bound
  capped <- bound_labels(paths, "upper") %in% search$at_bound
  varied <- (posterior | beyond_glm & startsWith(as.character(paths), "likelihood.")) &
    present & !capped
  if (length(paths) == 0L || !any(varied) && !may_use_ep) {
    return(list(gp = model))
  }
  fitted <- fitted_search(with_integrated_coefficients(model))
  fitted$problem$tolerance <- point_tolerance(posterior)
  if (posterior) fitted$problem <- sufficient_problem(with_normal_responses(fitted$problem, model))
  may_use_ep <- may_use_ep && fitted$problem$method != "gaussian"
  found <- with_fitted_objective(fitted, function(objective) {
    sizes <- if (may_use_ep) objective$variances & present
    # A search caps a variance where a larger one would mislead the Laplace approximation.
    if (!any(sizes & capped)) explore_posterior(objective, fitted, model, varied, !posterior, sizes)
  })
  if (is.null(found)) {
    return(NULL)
  }
  model$posterior$points <- found[["points"]]
  if (has_posterior(model)) model$posterior$points$rival <- rough_rival(fitted, found$mode)
  list(gp = model, laplace_error = found$error[["plugged"]], fitted = fitted, mode = found$mode)
}

#' @inheritParams posterior_points
#' @inheritParams with_uncertainty
#' @param sizes Logical vector: the variances on which to judge the Laplace error; or `NULL`.
#' @return A list of the `mode`, any `points` and any `error`; or `NULL` if that error matters.
#' @noRd
explore_posterior <- function(objective, fitted, model, varied, linear, sizes) {
  if (!is.finite(objective$value(fitted$par))) {
    return(list()) # a plain fit whose coefficients have no finite integral
  }
  error <- if (!is.null(sizes)) laplace_error(objective, fitted, model)
  mode <- describe_mode(objective, fitted)
  if (any(sizes) && laplace_error_matters(error, diag(mode$information)[sizes])) {
    return(NULL)
  }
  points <- if (any(varied)) posterior_points(objective, fitted, mode, varied, linear)
  list(points = points, mode = mode, error = error)
}
