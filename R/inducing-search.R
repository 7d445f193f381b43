#' Learn the hyperparameters of a model with inducing points
#'
#' Maximizes the likelihood of [fit_sparse_gp()] by the search of [optimize_gp()], with its starts
#' and bounds from the data. The default `control$abstol` is at most 1e-6 at any size.
#'
#' VFE is the default here, because raising a lower bound cannot overfit the approximation. FITC can
#' explain noise by its diagonal, and then finds too little noise, above all if the points move.
#'
#' @inheritParams fit_sparse_gp
#' @inheritParams optimize_gp
#' @param kernel Kernel specification, whose values are the first start.
#' @param method String: `"vfe"` or `"fitc"`.
#' @param optimize_inducing Flag: whether to move the inducing points too, without bounds. They have
#'   many local optima, of which the better of two climbs is taken. The kernel must suit
#'   [kernel_input_gradient()], and there may be at most 1,000 coordinates.
#' @param noise_variance `NULL`, or a number: the noise of the first start. With one value per
#'   observation, their common factor `noise_scale` is learned. If the noise is held, `NULL` means
#'   1e-6.
#' @return The model of [fit_sparse_gp()] at the optimum, with the list `optimization` of
#'   [optimize_gp()], which adds `approximation` and `optimize_inducing`. Column `d` of a moving
#'   point `j` is the parameter `inducing.<j>.<d>`, and the starts listed are those of the
#'   winning climb.
#' @inheritSection optimize_gp Warnings
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' crash <- optimize_sparse_gp(
#'   MASS::mcycle$times, MASS::mcycle$accel, rbf_kernel(), n_inducing = 8, optimize_inducing = TRUE
#' )
#' sort(crash$inducing_points)
#' @export
optimize_sparse_gp <- function(x, y, kernel, noise_variance = NULL, mean = zero_mean(),
                               n_inducing = NULL, inducing_points = NULL,
                               selection = c("farthest", "quantile", "variance"),
                               method = c("vfe", "fitc"), optimize_inducing = FALSE,
                               optimize_noise = TRUE, n_starts = NULL, start_spread = 1,
                               lower = NULL, upper = NULL, control = NULL,
                               fitc_diagonal_floor = 1e-10, initial_jitter = 0,
                               fallback_jitter = 1e-10, jitter_multiplier = 10, max_attempts = 8L,
                               symmetry_tolerance = sqrt(.Machine$double.eps),
                               gradient = c("analytical", "numerical")) {
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  problem <- inducing_problem(
    x, y, kernel, if (is.null(noise_variance)) 1e-6 else noise_variance, mean, n_inducing,
    inducing_points, selection, check_choice(method, "method", c("vfe", "fitc")),
    fitc_diagonal_floor, jitter
  )
  moving <- if (check_flag(optimize_inducing, "optimize_inducing")) with_movable_points(problem)
  settings <- search_settings(
    nrow(problem$x), n_starts, start_spread, lower, upper, control, gradient
  )
  # Steps are cheap at any size, so a large fit need not stop short.
  if (is.null(control[["abstol"]])) {
    settings$tolerance <- min(settings$tolerance, least_visible_gain)
  }
  space <- gaussian_space(problem, noise_variance, optimize_noise, NULL, NULL, lower, upper)
  finish <- function(session, fit, optimum) {
    inducing_model(session, fit, optimum$kernel, optimum$noise_variance)
  }
  model <- run_search(problem, space, settings, finish)
  if (!is.null(moving)) {
    space <- search_space(moving, space$table$path[!space$table$free], NULL, lower, upper)
    model <- move_points(model$optimization, moving, space, settings, finish)
  }
  model$optimization <- c(model$optimization, noise_record(space), list(
    approximation = model$approximation, optimize_inducing = !is.null(moving)
  ))
  warn_about_search(model$optimization, space, settings)
  warn_about_collapse(model)
  model
}

# Each step of a climb diagonalizes the curvature, which takes about a second at this size.
most_moving_coordinates <- 1000L

#' A problem whose inducing points are parameters, with the directions that their slopes need
#'
#' @param problem List from `inducing_problem()`.
#' @noRd
with_movable_points <- function(problem) {
  check_differentiable(problem$kernel, ncol(problem$x))
  points <- problem$inducing$points
  if (length(points) > most_moving_coordinates) {
    refuse(
      "`optimize_inducing` can move ", most_moving_coordinates, " coordinates, but there are ",
      length(points), ". Use fewer points, or leave them where they are."
    )
  }
  problem$inducing[c("points", "movable", "selection")] <- list(cbind(points, 0), TRUE, "optimized")
  problem$data$derivative <- integer(nrow(problem$x))
  problem
}

#' Add the coordinates of any movable points to a table of the kernel's parameters, as C does
#'
#' @param table List from `kernel_parameter_table()`.
#' @param problem List from `new_problem()`.
#' @noRd
with_point_parameters <- function(table, problem) {
  if (!isTRUE(problem[["inducing"]]$movable)) {
    return(table)
  }
  points <- problem$inducing$points[, seq_len(ncol(problem$x)), drop = FALSE]
  added <- list(
    path = paste("inducing", row(points), col(points), sep = "."), value = points, positive = FALSE,
    unit = "inducing input", columns = as.list(col(points)), leaf = 0L, term = 0L,
    carries_variance = FALSE
  )
  Map(c, table, lapply(added[names(table)], rep_len, length(points)))
}

#' Climb in the hyperparameters and the points together, from two starts
#'
#' One is the optimum at fixed points. But badly placed points can draw that so far off that freeing
#' them does not bring it back, so for the other they are first placed under the given values.
#'
#' @param found List: the `optimization` at fixed points.
#' @param problem List from `with_movable_points()`.
#' @inheritParams run_search
#' @return The model at the higher optimum.
#' @noRd
move_points <- function(found, problem, space, settings, finish) {
  settings$n_starts <- 1L
  climb <- function(start, held = FALSE) {
    values <- replace(space$value, match(names(start), space$path), start)
    space$given <- clamp(to_standard(space, values), space$lower, space$upper)
    run_search(problem, with_bounds(space, held, space$given, space$given), settings, finish)
  }
  model <- climb(found$optimized_parameters)
  other <- tryCatch(
    {
      placed <- climb(found$initial_parameters, held = space$unit != "inducing input")
      climb(placed$optimization$optimized_parameters)
    },
    gaussianprocesses_numerical_error = function(error) model
  )
  if (other$log_marginal_likelihood > model$log_marginal_likelihood) other else model
}

#' Give an objective its curvature by differences of its gradient
#'
#' The average information knows nothing of VFE's trace, which is most of what places the points.
#'
#' @param objective List from `search_objective()`.
#' @noRd
with_differenced_curvature <- function(objective) {
  # Far above the rounding of a gradient, and far below a standard error in standard coordinates.
  step <- 1e-4
  objective$information <- function() {
    par <- objective$state$par
    slope <- objective$gradient()
    changes <- vapply(seq_along(par), function(i) {
      fitted <- is.finite(objective$value(replace(par, i, par[i] + step)))
      if (fitted) slope - objective$gradient() else 0 * slope
    }, slope)
    objective$value(par)
    changes <- matrix(changes, length(par))
    (changes + t(changes)) / (2 * step)
  }
  # It costs as many gradients as there are parameters, and secants keep it up for as long.
  objective$reuse <- max(length(objective$stiffness), 1L)
  objective
}
