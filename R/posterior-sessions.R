# The fits at a model's `posterior_points()`, in a form that predict-cache.R can keep.

#' What it takes to open a session at a model's mode and at each of its points
#'
#' Most points are fitted here, in one session, where each starts from the last. Restoring one takes
#' no iterations, and no factorization if only means are read. A Gaussian point that needs its
#' factor would gain nothing, and classes cannot do without theirs.
#'
#' @param model Checked model with points.
#' @param far Logical vector: for the mode and each point, whether variances are read there.
#' @return A list of the `problem`, and the `points` of `parameters_at_points()`, perhaps each with
#'   the `state` of its fit.
#' @noRd
point_fits <- function(model, far) {
  problem <- with_layer(with_centred_response(model_problem(model)), TRUE)
  problem$tolerance <- point_tolerance(has_posterior(model))
  points <- parameters_at_points(model, problem)
  # Variances are compared with the model's own, so they have to come from the same kind of sites.
  variational <- any(far) && has_variational_sites(model)
  now <- problem$functions == 1L & (is_latent(model) | !far)
  if (any(now)) {
    points[now] <- with_session(for_means(problem, !variational), function(session) {
      lapply(points[now], function(moved) {
        fit <- session_fit(session, moved$kernel, moved$observation)
        if (variational) fit <- corrected_fit(session, fit)
        fit$gamma <- .Call(ffi_session_coefficients, session$handle)$estimate
        found <- .Call(ffi_session_finish, session$handle)[c("alpha", "weights", "low_rank")]
        c(moved, list(state = c(fit, found)))
      })
    })
  }
  list(problem = problem, points = points)
}

#' Let a problem's fits stop at their modes, so that its session can predict only means
#'
#' A dense session needs its factor to finish, and EP for every sweep.
#'
#' @inheritParams with_layer
#' @param wanted Flag: `FALSE` leaves the problem as it is.
#' @noRd
for_means <- function(problem, wanted) {
  problem$only_mode <-
    wanted && !is.null(problem[["sparse"]]) && problem$functions == 1L && problem$method != "ep"
  problem
}

#' A session at one point, with its `fit`
#'
#' @inheritParams restored_session
#' @param moved One of the `points` of `point_fits()`.
#' @noRd
point_session <- function(handle, problem, moved, means_only) {
  state <- moved[["state"]]
  if (is.null(state)) {
    session <- open_session(handle, for_means(problem, means_only))
    return(c(session, list(fit = session_fit(session, moved$kernel, moved$observation))))
  }
  if (!is.null(problem$kernel)) problem$kernel <- set_kernel_values(problem$kernel, moved$kernel)
  problem$observation <- moved$observation
  c(restored_session(handle, problem, state, means_only), list(fit = state))
}
