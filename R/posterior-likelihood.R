# The maximum of the likelihood, for a model whose estimates are those of a posterior.

#' Climb the likelihood from the posterior mode, on the same back end
#'
#' @param explored List from `with_uncertainty()`.
#' @param coefficients The treatment of the coefficients in that likelihood.
#' @param search Function that searches the likelihood afresh, and gives the model at its maximum.
#' @return A `logLik` object.
#' @noRd
maximum_likelihood <- function(explored, coefficients, search) {
  model <- explored$gp
  model$mean$coefficients <- coefficients
  model$optimization$priors <- NULL
  fitted <- likelihood_search(model, explored)
  space <- fitted$space
  # A variance that does better at zero would only creep there.
  vanishing <- space$path %in% names(which(model$posterior$points$zero_drops < 0))
  start <- replace(fitted$par, vanishing, space$lower[vanishing])
  # The gain that the last step promises is added, so the error is a small part of the tolerance.
  # That need not be much finer than the error of a sparse approximation.
  error <- model$approximation[["error"]][["log_likelihood"]] * nrow(model$x)
  tolerance <- max(10 * fitted$settings$tolerance, 1e-5, pmin(error / 2, 0.5))
  top <- with_fitted_objective(fitted, function(objective) {
    maximize(objective, start, space$lower, space$upper, tolerance, 50L)
  })
  model$log_marginal_likelihood <- top$value + min(top$gain, tolerance) + fitted$offset
  # Few rows with a weak signal often have a higher peak, at a range that the priors rule out.
  if (has_few_rows(model, space) && !is_well_determined(top, space) &&
        !uses_ep(fitted$problem$method)) {
    model$log_marginal_likelihood <-
      max(model$log_marginal_likelihood, suppressWarnings(search())$log_marginal_likelihood)
  }
  stats::logLik(model)
}

#' The `fitted_search()` of a model without priors
#'
#' Normal responses need no search for their coefficients, so the posterior's problem serves again.
#'
#' @param model The model, with the treatment of the coefficients in its likelihood.
#' @inheritParams maximum_likelihood
#' @return That list, with the `offset` by which the model's likelihood exceeds the problem's.
#' @noRd
likelihood_search <- function(model, explored) {
  method <- treatment_method(model$mean$coefficients)
  fitted <- explored[["fitted"]]
  design <- fitted$problem$design
  if (!identical(fitted$problem$method, "gaussian") || is.null(explored[["mode"]]) ||
        method == "ml" && design$method == "gaussian") {
    return(c(fitted_search(model), offset = 0))
  }
  fitted$space$priors <- vector("list", length(fitted$par))
  if (method == "ml" && design$method != "fixed") {
    fitted$problem$design$method <- method
    fitted$problem$profile <- TRUE
  }
  offset <- if (is_latent(model)) model$log_marginal_likelihood - explored$mode$likelihood else 0
  c(fitted, offset = offset)
}
