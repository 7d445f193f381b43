#' Standard errors of the hyperparameters
#'
#' Approximates the likelihood of the hyperparameters by a normal curve around the estimate, in the
#' optimiser's coordinates: the logarithm of each positive parameter, and real ones as they are.
#'
#' The parameters are those that the optimiser searched. For a model that was only fitted, they are
#' all those of the kernel and the likelihood, and a single positive `noise_variance`. Any priors of
#' the search count in the curvature. Maximum-likelihood coefficients of the mean are profiled out;
#' [vcov()] describes those. `noise_scale` is measured against the fitted noise, so it is 1.
#'
#' The approximation holds only at an optimum inside the bounds, and can be poor when the data say
#' little. [gp_profile_likelihood()] needs no normal shape. The cost is two gradients a parameter,
#' and up to twice that for a latent model with maximum-likelihood coefficients.
#'
#' @param model A model from [optimize_gp()] or [optimize_latent_gp()], or one fitted at an optimum.
#' @param step Positive number: the step of the central differences of the gradient. For a real
#'   parameter it is relative to the spread of the inputs.
#' @param interval_level Number between 0 and 1.
#' @param condition_threshold,log_scale_threshold Positive numbers: the `condition_number` and the
#'   `weakest_log_scale_sd` above which the parameters count as poorly identified.
#' @return A list of class `gaussianprocesses_hyperparameter_uncertainty`:
#' * `parameters`: a data frame of each `parameter`, its `estimate`, its `coordinate` (`"log"` or
#'   `"identity"`), the `coordinate_estimate` and its `standard_error`, and the interval's `lower`
#'   and `upper` ends on the natural scale.
#' * `information`, minus the Hessian; its `eigenvalues` and `condition_number`; its inverse,
#'   `covariance`; and `correlation`. If it is not positive definite the last two are `NULL`, and
#'   the standard errors and intervals are `NA`.
#' * `weakest_log_scale_sd`: the largest standard deviation of a combination of the logarithms.
#' * `poorly_identified`, and `weakest_direction`, the eigenvector of the least eigenvalue.
#' * `gradient` at the estimate, which should be near zero; and the other arguments, as given.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' crash <- optimize_gp(MASS::mcycle$times, MASS::mcycle$accel, rbf_kernel())
#' gp_hyperparameter_uncertainty(crash)
#' @export
gp_hyperparameter_uncertainty <- function(model, step = 1e-4, interval_level = 0.95,
                                          condition_threshold = 1e6, log_scale_threshold = log(2)) {
  fitted <- free_search(model)
  step <- check_number(step, "step", "positive")
  interval_level <- check_level(interval_level)
  condition_threshold <- check_number(condition_threshold, "condition_threshold", "positive")
  log_scale_threshold <- check_number(log_scale_threshold, "log_scale_threshold", "positive")
  observed <- with_fitted_objective(fitted, function(objective) {
    observed_information(objective, fitted, step)
  })
  information <- observed$information
  covariance <- observed$covariance
  logged <- fitted$space$positive[seq_along(fitted$estimate)]
  parts <- eigen(information, symmetric = TRUE)
  least <- length(parts$values)
  condition <- if (is.null(covariance)) Inf else parts$values[1L] * norm(covariance, "2")
  log_values <- if (any(logged)) eigen(information[logged, logged], symmetric = TRUE)$values
  log_sd <- 1 / sqrt(max(min(log_values, Inf), 0))
  weakest <- stats::setNames(parts$vectors[, least], names(fitted$estimate))
  structure(
    list(
      parameters = interval_table(fitted$estimate, logged, covariance, interval_level),
      covariance = covariance, correlation = if (!is.null(covariance)) stats::cov2cor(covariance),
      information = information, eigenvalues = parts$values, condition_number = condition,
      condition_threshold = condition_threshold, weakest_log_scale_sd = log_sd,
      log_scale_threshold = log_scale_threshold,
      poorly_identified = condition > condition_threshold || log_sd > log_scale_threshold,
      weakest_direction = weakest * sign(weakest[[which.max(abs(weakest))]]),
      gradient = observed$gradient, interval_level = interval_level, step = step
    ),
    class = "gaussianprocesses_hyperparameter_uncertainty"
  )
}

#' The `fitted_search()` of a user's model, which must have something to be uncertain about
#'
#' @param model The argument, any R object.
#' @noRd
free_search <- function(model) {
  fitted <- fitted_search(check_model(model))
  if (length(fitted$estimate) == 0L) {
    refuse("`model` has no free hyperparameters. See `vcov()` for the coefficients of its mean.")
  }
  fitted
}

#' The search that a model came from, or would have come from, placed at its estimates
#'
#' @param model Checked model.
#' @return A list: the `problem`, `space` and `settings`; the point `par`; and the hyperparameters'
#'   named `estimate`, which leaves out the coefficients at the end of `par`.
#' @noRd
fitted_search <- function(model) {
  problem <- with_centred_response(model_problem(model))
  problem$glm <- list(gamma = model$posterior$gamma)
  search <- model[["optimization"]]
  fixed <- search[["fixed"]]
  noise <- problem[["noise_variance"]]
  if (is.null(search) && (length(noise) > 1L || identical(noise, 0))) {
    fixed <- observation_table(problem)$path
  }
  # A search has recorded its bounds, and a few rows give units that are good enough.
  n <- nrow(problem$x)
  few <- if (!is.null(search) && n > 2000L) subset_problem(problem, spread_positions(n, 1000L))
  space <- search_space(if (is.null(few)) problem else few, fixed, search[["priors"]])
  estimate <- stats::setNames(space$value, space$path)[space$block != "gamma"]
  par <- to_standard(space, space$value)
  if (!is.null(search)) {
    check_search_record(model, space)
    # The bounds and the prior of `noise_scale` refer to the noise that the search was given.
    if ("noise_scale" %in% space$path) {
      space$scale[space$path == "noise_scale"] <- space$scale[space$path == "noise_scale"] *
        learnt_noise_scale(search)
      problem$noise_variance <- noise / learnt_noise_scale(search)
    }
    rows <- replace(seq_along(par), space$block == "gamma", NA)
    space$lower <- to_standard(space, unname(search$bounds[rows, "lower"]))
    space$upper <- to_standard(space, unname(search$bounds[rows, "upper"]))
  }
  space$lower <- ifelse(space$block == "gamma", -Inf, pmin(space$lower, par))
  space$upper <- ifelse(space$block == "gamma", Inf, pmax(space$upper, par))
  settings <- search_settings(nrow(problem$x), units = space$unit)
  list(problem = problem, space = space, settings = settings, par = par, estimate = estimate)
}

#' @param model Checked model with a record of its `optimization`.
#' @param space List from `search_space()`.
#' @noRd
check_search_record <- function(model, space) {
  bounds <- model$optimization[["bounds"]]
  values <- model$optimization[["optimized_parameters"]]
  sound <- is.double(bounds) && identical(dim(bounds), c(length(values), 2L)) && !anyNA(bounds) &&
    holds_numbers(values, length(values)) && length(values) >= sum(space$block != "gamma")
  if (!sound || !identical(colnames(bounds), c("lower", "upper")) ||
        !all(intersect(space$path, "noise_scale") %in% names(values))) {
    refuse_format(model, "model", "has a damaged `optimization`. Fit the model again.")
  }
}

#' Run `action(objective)` on the objective of a fitted model
#'
#' @param fitted List from `fitted_search()`.
#' @param action Function of a `search_objective()`.
#' @noRd
with_fitted_objective <- function(fitted, action) {
  on.exit(fitted$settings$progress$close())
  fitted$settings$progress$stage("Refitting")
  with_objective(fitted$problem, fitted$space, fitted$settings, fitted$par, action)
}

#' Move an objective to a point at or beside the estimates
#'
#' @param objective List from `search_objective()`.
#' @param par Numeric vector in standard coordinates.
#' @noRd
refit_at <- function(objective, par) {
  if (!is.finite(objective$value(par))) {
    stop_gp("numerical", "`model` cannot be fitted beside its estimates. Try a smaller `step`.")
  }
}

#' Minus the Hessian of the hyperparameters, with any coefficients profiled out
#'
#' @inheritParams refit_at
#' @inheritParams with_fitted_objective
#' @param step Positive number.
#' @param central Flag: `FALSE` halves the work, for an error in proportion to `step`.
#' @return A list of `gradient`, `information` and `covariance` (or `NULL`), in the user's
#'   coordinates.
#' @noRd
observed_information <- function(objective, fitted, step, central = TRUE) {
  par <- fitted$par
  own <- seq_along(fitted$estimate)
  slope <- function(point) {
    refit_at(objective, point)
    objective$gradient()
  }
  gradient <- slope(par)
  curvature_along <- function(directions) {
    matrix(nrow = length(par), apply(step * directions, 2L, function(move) {
      behind <- if (central) slope(par - move) else gradient
      (behind - slope(par + move)) / ((1 + central) * step)
    }))
  }
  rough <- if (length(own) < length(par)) coefficient_information(objective$session)
  columns <- curvature_along(diag(1, length(par), length(own)))
  information <- columns[own, , drop = FALSE]
  if (!is.null(rough)) {
    # However many coefficients there are, they follow each hyperparameter along one direction.
    # Rough information finds those directions, and its error enters the result only as a square.
    cross <- columns[-own, , drop = FALSE]
    scale <- fitted$space$scale[-own]
    moves <- qr.Q(qr(solve_where_known(rough * tcrossprod(scale), cross)))
    along <- curvature_along(rbind(matrix(0, length(own), ncol(moves)), moves))
    cross <- crossprod(moves, cross)
    information <- information -
      crossprod(cross, solve_where_known(crossprod(moves, along[-own, , drop = FALSE]), cross))
  }
  information <- (information + t(information)) / 2
  # The inverse is taken in standard coordinates, where the units of the inputs cannot spoil it.
  parts <- eigen(information, symmetric = TRUE)
  unit <- stats::setNames(
    ifelse(fitted$space$positive, 1, fitted$space$scale)[own], names(fitted$estimate)
  )
  units <- outer(unit, unit)
  list(
    gradient = gradient[own] / unit, information = information / units,
    covariance = if (all(parts$values > 0)) units * crossprod(t(parts$vectors) / sqrt(parts$values))
  )
}

#' Solve a system, with zeros for what it leaves undetermined
#'
#' @param a,b Numeric matrices.
#' @noRd
solve_where_known <- function(a, b) {
  solution <- qr.coef(qr(a), b)
  replace(solution, is.na(solution), 0)
}

#' @param estimate Named numeric vector on the natural scale.
#' @param logged Logical vector: whether each coordinate is a logarithm.
#' @param covariance Matrix or `NULL`.
#' @param level Number between 0 and 1.
#' @noRd
interval_table <- function(estimate, logged, covariance, level) {
  natural <- function(coordinate) replace(coordinate, logged, exp(coordinate[logged]))
  centre <- unname(replace(estimate, logged, log(estimate[logged])))
  error <- if (is.null(covariance)) NA_real_ else sqrt(unname(diag(covariance)))
  reach <- stats::qnorm((1 + level) / 2) * error
  data.frame(
    parameter = names(estimate), estimate = unname(estimate),
    coordinate = ifelse(logged, "log", "identity"), coordinate_estimate = centre,
    standard_error = error, lower = natural(centre - reach), upper = natural(centre + reach)
  )
}

#' @export
print.gaussianprocesses_hyperparameter_uncertainty <- function(x, ...) {
  chkDots(...)
  describing(print_uncertainty(x))
  invisible(x)
}

#' @param x Result of `gp_hyperparameter_uncertainty()`.
#' @noRd
print_uncertainty <- function(x) {
  table <- x$parameters
  shown <- data.frame(
    parameter = table$parameter, estimate = signif(table$estimate, 5L),
    coordinate = table$coordinate, standard_error = signif(table$standard_error, 3L),
    signif(table[c("lower", "upper")], 4L)
  )
  names(shown)[5:6] <- paste0(c("lower ", "upper "), format_number(100 * x$interval_level), "%")
  writeLines("Hyperparameter uncertainty (Laplace approximation on the optimizer scale)")
  print(shown, row.names = FALSE)
  direction <- x$weakest_direction[abs(x$weakest_direction) >= min(0.1, max(x$weakest_direction))]
  combination <- paste(sprintf("%.2f", direction), names(direction), collapse = " + ")
  combination <- gsub("+ -", "- ", combination, fixed = TRUE)
  writeLines(paste0("  ", c(
    paste("condition number of the information:", format_number(x$condition_number, 3L)),
    paste(
      "weakest log-scale combination: standard deviation", format_number(x$weakest_log_scale_sd, 3L)
    ),
    if (x$poorly_identified) {
      paste("poorly identified along:", combination, "(coordinate scale)")
    }
  )))
}
