# Keeping a search from climbing the error of the Laplace approximation instead of the likelihood.

# An optimum whose value is overstated by more than this is not trusted.
most_excess <- 1

#' Search, and again with a tenth of the room for the variances for as long as the optimum is spurious
#'
#' @param search Function of a space, which gives the model at its optimum.
#' @param space List from `search_space()`.
#' @param upper The user's `upper`; bounds that the user has set stay as they are.
#' @return A list of the `model` and the `space` that it was found in.
#' @noRd
search_below_excess <- function(search, space, upper) {
  set_by_user <- if (is.null(names(upper))) !is.null(upper) else space$path %in% names(upper)
  movable <- space$unit %in% amplitude_units & !set_by_user
  repeat {
    model <- search(space)
    excess <- laplace_excess(model)
    found <- to_standard(space, model$optimization$optimized_parameters)
    lowered <- movable & found > space$to
    if (excess <= most_excess || !any(lowered)) break
    tenths <- ceiling((space$upper - found) / log(10) + 0.1)
    space$upper[lowered] <- pmax(space$upper - tenths * log(10), space$to)[lowered]
    space$given <- pmin(space$given, space$upper)
  }
  if (excess > most_excess) {
    warn_gp("approximation", paste0(
      "At this large variance the Laplace approximation overstates the log marginal likelihood by ",
      "about ", format_number(excess, 2L), ", so the optimum is probably spurious. Use ",
      "`method = \"ep\"`, or `pc_variance_prior()` in `priors`."
    ), excess = excess)
  }
  list(model = model, space = space)
}

#' By how much the Laplace approximation overstates a binary model's log marginal likelihood
#'
#' With a large variance and a mean away from zero, the approximation charges almost nothing for
#' responses of the commoner class. Its error is estimated by integrating over one latent value at a
#' time, given all the other observations.
#'
#' @param model The model at the optimum.
#' @noRd
laplace_excess <- function(model) {
  at_risk <- likelihood_traits(model$likelihood)$kind == "binary" && model$method != "ep" &&
    !is.null(model$kernel) && any(model$posterior$coefficients != 0) &&
    max(kernel_diagonal(model$kernel, model$x)) > 25
  if (!at_risk) {
    return(0)
  }
  marginals <- with_fitted_session(model, function(session) {
    .Call(ffi_session_marginals, session$handle)
  })
  variance <- marginals$variance / marginals$inverse_diagonal
  if (!all(is.finite(variance) & variance >= 0)) {
    return(0)
  }
  at_mode <- evaluate_likelihood(model$likelihood, model$y, model$mode, trials = model$trials)
  approximate <- at_mode$log_density +
    (log(marginals$inverse_diagonal) - variance * model$alpha^2) / 2
  exact <- likelihood_predictive(
    model$likelihood, model$mode - variance * model$alpha, variance, model$y, trials = model$trials
  )$log_density
  sum((approximate - exact)[if (is.null(model$weights)) TRUE else model$weights == 1])
}
