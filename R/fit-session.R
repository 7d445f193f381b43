# A problem is the checked data and specifications of one fit. A session is the C state for a
# problem: open it with with_session(), fit as often as a search needs, and finish once.

#' The part of a problem that every model has
#'
#' @param x Numeric matrix from `as_inputs()`.
#' @param kernel Kernel specification, or `NULL` for a model without one.
#' @param mean Mean specification.
#' @param jitter List from `jitter_policy()`.
#' @param approximation `NULL` or a specification from `sparse_approximation()`.
#' @param ... The method's fields: `method`, `data`, `observation` (the noise variances or the
#'   likelihood's parameters), and so on.
#' @param functions Whole number: how many latent values each row has.
#' @noRd
new_problem <- function(x, kernel, mean, jitter, approximation, ..., functions = 1L) {
  if (!is.null(kernel)) kernel <- check_kernel(kernel, ncol(x))
  approximation <- check_approximation(approximation, x, kernel)
  mean <- complete_mean(check_mean(mean), x)
  design <- mean_design(mean, x, derivative = list(...)$data[["derivative"]])
  list(
    x = x, kernel = kernel, mean = mean, design = design, jitter = jitter,
    approximation = approximation, functions = functions, ...
  )
}

#' Fit a problem at its own parameters, and give the model
#'
#' @inheritParams with_layer
#' @noRd
fitted_model <- function(problem) {
  with_backend(problem, function(session) {
    if (problem$method == "gaussian") {
      exact_model(session, session_fit(session))
    } else {
      latent_model(session, latent_fit(session))
    }
  })
}

#' Have C carry the coefficients, or not
#'
#' @param problem List from `new_problem()`.
#' @param integrate Flag. Without the layer, the coefficients are part of the prior mean.
#' @noRd
with_layer <- function(problem, integrate) {
  design <- problem$design
  problem["layer"] <- list(if (integrate && design$method != "fixed") {
    list(basis = design$columns, sparse = design[["sparse"]], precision = design$precision)
  })
  problem
}

#' Run `action(session)`, and free the session's memory however that ends
#'
#' @inheritParams with_layer
#' @param action Function of the session.
#' @noRd
with_session <- function(problem, action) {
  session <- take_idle_session(problem)
  handle <- if (is.null(session)) .Call(ffi_session_new) else session$handle
  on.exit(.Call(ffi_session_close, handle))
  if (is.null(session)) {
    session <- open_session(handle, problem)
  } else {
    .Call(ffi_session_reopen, handle, problem)
    session$problem <- problem
  }
  result <- action(session)
  if (leave_idle(session)) on.exit()
  result
}

#' @param handle A new session's handle, which the caller must close.
#' @inheritParams with_layer
#' @noRd
open_session <- function(handle, problem) {
  .Call(ffi_session_open, handle, with_directions(problem))
  list(handle = handle, problem = problem)
}

#' The prior mean at the training inputs
#'
#' @param design List from `mean_design()`.
#' @param gamma Numeric vector of coefficients to plug in, or `NULL`.
#' @noRd
prior_mean <- function(design, gamma) {
  if (is.null(gamma)) design$offset else design$offset + design_product(design, as.double(gamma))
}

#' A rough latent value for each observation, from its response alone
#'
#' @inheritParams with_layer
#' @noRd
rough_latent <- function(problem) {
  likelihood <- problem[["likelihood"]]
  if (is.null(likelihood)) problem$data$y else likelihood_start(likelihood, problem$data)
}

#' Fit at given parameters
#'
#' @param session List from `with_session()`.
#' @param kernel Numeric vector of flat kernel parameters, or `NULL` to keep the last ones.
#' @param observation Numeric vector: n noise variances, or the likelihood's parameters.
#' @param gamma Numeric vector of coefficients to plug in, or `NULL`.
#' @param start Numeric vector, a guess at the latent values such as an earlier `latent`, or `NULL`.
#' @return A list: the log marginal likelihood `value`, the posterior mean or mode `latent`, the
#'   iterations' `report`, and `gamma` as given.
#' @noRd
session_fit <- function(session, kernel = NULL, observation = session$problem$observation,
                        gamma = NULL, start = session$problem[["start"]]) {
  design <- session$problem$design
  fit <- .Call(
    ffi_session_fit, session$handle, kernel, observation, prior_mean(design, gamma), start
  )
  fit$value <- fit$value + design_constant(design)
  omitted <- session$problem[["omitted"]] # by `sufficient_problem()`; their residuals are zero
  if (!is.null(omitted)) {
    log_det <- omitted$rows * log(2 * pi * observation[1L]) - omitted$log_weights
    fit$value <- fit$value - log_det / 2
  }
  fit$gamma <- gamma
  fit
}

#' The gradient at the last fit
#'
#' @inheritParams session_fit
#' @param kernel Flag: whether the kernel's part, which costs the most, is needed.
#' @return A list of derivatives in the `kernel`'s coordinates, the `observation` coordinates (for
#'   noise, the logarithm of a common factor) and any plugged-in `gamma`.
#' @noRd
session_gradient <- function(session, kernel = TRUE) {
  gradient <- .Call(ffi_session_gradient, session$handle, kernel)
  list(
    kernel = gradient$kernel,
    observation = gradient$observation - max(0, session$problem[["omitted"]]$rows) / 2,
    gamma = if (ncol(plugged_columns(session$problem)) > 0L) {
      design_crossprod(session$problem$design, gradient$mean)
    } else {
      numeric()
    }
  )
}

#' An approximation to minus the Hessian at the last fit
#'
#' It is the average information for covariance parameters, and U'PU for coefficients.
#'
#' @inheritParams session_gradient
#' @return A symmetric matrix, in the order of `unlist(session_gradient())`. It is positive
#'   semi-definite, except perhaps for a likelihood's parameters far from their optimum.
#' @noRd
session_information <- function(session, kernel = TRUE) {
  columns <- plugged_columns(session$problem)
  sparse <- if (ncol(columns) > 0L) session$problem$design[["sparse"]]
  products <- .Call(ffi_session_information, session$handle, kernel, columns, sparse)
  is_coefficient <- seq_len(nrow(products)) > nrow(products) - ncol(columns)
  weights <- tcrossprod(is_coefficient) + tcrossprod(!is_coefficient) / 2
  likelihood <- session$problem[["likelihood"]]
  acts_as <- if (length(likelihood$parameters) > 0L) likelihood_traits(likelihood)$acts_as
  if (!is.null(acts_as) && acts_as != "noise") {
    own <- sum(!is_coefficient) + 1L - rev(seq_along(likelihood$parameters))
    shifts <- c(own, which(is_coefficient))
    if (acts_as == "shift") weights[shifts, shifts] <- 1
    # The products see a parameter only through the sites. Their part that needs no kernel gives
    # way to the log density's own curvature.
    sites <- .Call(ffi_session_site_information, session$handle)
    products[own, own] <- products[own, own] - sites$products + sites$curvature / weights[own, own]
  }
  weights * (products + t(products)) / 2
}

#' The block of `session_information()` for the plugged-in coefficients
#'
#' @inheritParams session_fit
#' @noRd
coefficient_information <- function(session) {
  information <- session_information(session, kernel = FALSE)
  count <- ncol(plugged_columns(session$problem))
  own <- nrow(information) - count + seq_len(count)
  information[own, own, drop = FALSE]
}

#' The basis of those coefficients that a search must find, perhaps none
#'
#' @inheritParams with_layer
#' @noRd
plugged_columns <- function(problem) {
  searched <- is.null(problem$layer) && problem$design$method != "fixed"
  if (searched) problem$design$columns else matrix(0, length(problem$design$offset), 0L)
}

#' Predict from the last fit, without the known part of the mean
#'
#' @inheritParams session_fit
#' @param x Numeric matrix of new points.
#' @param basis Numeric matrix: the basis of any layer of coefficients there.
#' @param variance,joint Flags: whether variances, and the whole covariance, are wanted.
#' @param sampler Flag: whether `session_draws()` is to follow.
#' @param block Whole number of points at a time, or 0.
#' @param reach Whole number from `choose_reach()`.
#' @param summands `NULL`, or a flag for each summand of the kernel: whether to include it.
#' @param directions Integer vector: what to predict at each point, if the problem has `derivative`.
#' @param subtract `NULL`, or a number c for each pair (a, b) of adjacent points. The result for b
#'   is then that of f(b) - c f(a).
#' @noRd
session_predict <- function(session, x, basis = NULL, variance = TRUE, joint = FALSE,
                            sampler = FALSE, block = 0L, reach = 0L, summands = NULL,
                            directions = 0L, subtract = NULL) {
  if (!is.null(session$problem$data[["derivative"]])) x <- cbind(x, directions)
  .Call(ffi_session_predict, session$handle, x, basis, list(
    variance = variance, joint = joint, sampler = sampler, block = block, reach = reach,
    summands = summands, subtract = subtract,
    many_inputs = if (joint || sampler) has_many_inputs(session$problem)
  ))
}

#' For each summand of a sparse problem's kernel, whether it is a field of many dimensions
#'
#' @inheritParams with_layer
#' @noRd
has_many_inputs <- function(problem) {
  if (!is.null(problem[["sparse"]])) {
    terms <- current_terms(problem, problem$sparse)
    many <- vapply(terms, function(term) !has_few_dimensions(list(term)), NA)
    many[order(vapply(terms, `[[`, 0L, "summand"))]
  }
}

#' Centred draws at the points of the last prediction, which the dense back end cannot make
#'
#' @inheritParams session_fit
#' @param count Whole number of draws.
#' @noRd
session_draws <- function(session, count) {
  .Call(ffi_session_draw, session$handle, count)
}

#' End a session's work, and gather what every model stores
#'
#' @inheritParams session_fit
#' @param fit List from the last `session_fit()`.
#' @return A list: C's `alpha`, `weights` and `factor`, and the model's `posterior` field.
#' @noRd
session_finish <- function(session, fit) {
  design <- session$problem$design
  gamma <- fit$gamma
  if (!is.null(gamma)) {
    root <- .Call(ffi_cholesky, coefficient_information(session), jitter_policy())$factor
  }
  structure <- session$problem[["sparse"]]
  if (!is.null(structure)) structure[c("reach", "reach_error")] <- choose_reach(session)
  if (is.null(gamma)) {
    layer <- .Call(ffi_session_coefficients, session$handle)
    gamma <- layer$estimate
    root <- layer$root
  }
  state <- .Call(ffi_session_finish, session$handle)
  state$posterior <- c(
    user_coefficients(design, gamma, root),
    list(gamma = gamma, transform = design$transform, structure = structure),
    state[c("low_rank", "jitter")]
  )
  state
}
