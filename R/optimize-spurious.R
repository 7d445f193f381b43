# Keeping a search from climbing the error of the Laplace approximation instead of the likelihood.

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
    excess <- model$optimization$excess
    found <- to_standard(space, model$optimization$optimized_parameters)
    lowered <- movable & found > space$to
    if (excess == 0 || !any(lowered)) break
    tenths <- ceiling((space$upper - found) / log(10) + 0.1)
    space$upper[lowered] <- pmax(space$upper - tenths * log(10), space$to)[lowered]
    space$given <- pmin(space$given, space$upper)
  }
  if (excess > 0) {
    warn_gp("approximation", paste0(
      "The approximation overstates the log marginal likelihood by about ",
      format_number(excess, 2L), " at this optimum, which is probably spurious. Steady the ",
      "`kernel` or the `likelihood` with `fixed` or `priors`; for two classes, use ",
      "`method = \"ep\"`."
    ), excess = excess)
  }
  list(model = model, space = space)
}

#' By how much the Laplace approximation overstates the value at a point, if that is too much
#'
#' With a large variance and a mean away from zero, it charges almost nothing for binary responses
#' of the commoner class. With the Fisher information, it overrates a function that runs through
#' heavy-tailed responses. The error is estimated by integrating over one latent value at a time,
#' given all the other observations.
#'
#' @param objective List from `search_objective()`, last evaluated at `par`.
#' @param space List from `search_space()`.
#' @param par Numeric vector.
#' @return A number, which is 0 if the value can be trusted.
#' @noRd
laplace_excess <- function(objective, space, par) {
  problem <- objective$session$problem
  if (is.null(problem$kernel) || !problem$method %in% c("laplace", "fisher")) {
    return(0)
  }
  n <- nrow(problem$x)
  rows <- spread_positions(n, 300L)
  if (!is.null(problem$data$weights)) rows <- rows[problem$data$weights[rows] == 1]
  concave <- problem$likelihood$log_concave
  problem <- problem_at(problem, space, par)
  if (length(rows) == 0L || (concave && !is_extreme_binary(problem, rows))) {
    return(0)
  }
  excess <- n * mean(site_excess(objective, problem, rows))
  # The Fisher information is a little off at every observation, even at a sound optimum.
  if (isTRUE(excess > if (concave) 1 else 1 + 0.03 * n)) excess else 0
}

#' @param problem List from `problem_at()`.
#' @param rows Integer vector.
#' @noRd
is_extreme_binary <- function(problem, rows) {
  design <- problem$design
  likelihood_traits(problem$likelihood)$kind == "binary" &&
    (design$method != "fixed" || any(design$offset != 0)) &&
    max(kernel_diagonal(problem$kernel, problem$x[rows, , drop = FALSE])) > 25
}

#' The approximate less the exact log density of some responses, each given all the others
#'
#' @inheritParams laplace_excess
#' @inheritParams is_extreme_binary
#' @noRd
site_excess <- function(objective, problem, rows) {
  marginals <- lapply(.Call(ffi_session_marginals, objective$session$handle), `[`, rows)
  variance <- marginals$variance / marginals$inverse_diagonal
  if (!all(is.finite(variance) & variance >= 0 & marginals$inverse_diagonal > 0)) {
    return(0)
  }
  data <- data_rows(problem$data, rows)
  mode <- objective$state$fit$latent[rows]
  at_mode <- evaluate_likelihood(problem$likelihood, data$y, mode, data$exposure, data$trials)
  exact <- likelihood_predictive(
    problem$likelihood, mode - variance * at_mode$first, variance, data$y, data$exposure,
    trials = data$trials
  )$log_density
  at_mode$log_density + (log(marginals$inverse_diagonal) - variance * at_mode$first^2) / 2 - exact
}
