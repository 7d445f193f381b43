# The one optimiser driver: nlminb()'s trust region, fed with cheap curvature.

#' Maximize a function within bounds
#'
#' @param objective List of three functions. `value(par)` gives a number, `-Inf` where there is
#'   none. `gradient()` and `information()` (an approximation to minus the Hessian) describe the
#'   point last given to `value()`.
#' @param start,lower,upper Numeric vectors.
#' @param tolerance Number: the search has converged when a Newton step promises at most this gain.
#' @param max_iterations Whole number.
#' @return A list: `par`, `value`, `gradient`, `information`, `converged`, `iterations` and
#'   `message`. The objective was last evaluated at `par`.
#' @noRd
maximize <- function(objective, start, lower = -Inf, upper = Inf, tolerance = 1e-4,
                     max_iterations = 200L) {
  search <- list2env(list(
    objective = objective, lower = lower, upper = upper, iterations = -1L, secants = list()
  ))
  # Gains below this are lost in the error of a latent model's value, which nlminb() compares.
  visible <- max(tolerance, 1e-6)
  slope <- function(par) {
    if (visit(search, par)$gain <= visible) invokeRestart("stop_search", "converged")
    -search$point$gradient
  }
  if (!is.finite(value_at(search, start))) {
    return(list(par = start, value = -Inf, converged = FALSE, iterations = 0L, message = "no fit"))
  }
  message <- withRestarts(
    stats::nlminb(
      start, function(par) -value_at(search, par), slope,
      function(par) visit(search, par)$information,
      lower = lower, upper = upper,
      control = list(iter.max = max_iterations, eval.max = 3L * max_iterations)
    )$message,
    stop_search = identity
  )
  converged <- search$point$gain <= visible
  if (converged) polish(search, tolerance)
  value_at(search, search$point$par)
  c(
    search$point[c("par", "value", "gradient", "information")],
    list(converged = converged, iterations = search$iterations, message = message)
  )
}

#' @param search Environment made by `maximize()`.
#' @param par Numeric vector.
#' @noRd
value_at <- function(search, par) {
  if (!identical(par, search$evaluated)) {
    search$value <- search$objective$value(par)
    search$evaluated <- par + 0 # a copy: nlminb() reuses its vector
  }
  search$value
}

#' Make `par` the current point, with its gradient, curvature and Newton step
#'
#' @inheritParams value_at
#' @noRd
visit <- function(search, par) {
  last <- search$point
  if (identical(par, last$par)) {
    return(last)
  }
  point <- list(par = par + 0, value = value_at(search, par), gradient = search$objective$gradient())
  if (!is.null(last)) {
    secant <- list(step = par - last$par, change = last$gradient - point$gradient)
    search$secants <- utils::tail(c(search$secants, list(secant)), 5L)
  }
  point$information <- Reduce(correct_by_secant, search$secants, search$objective$information())
  point$step <- newton_step(point, search$lower, search$upper)
  point$gain <- sum(point$step * point$gradient) / 2
  search$iterations <- search$iterations + 1L
  search$point <- point
  point
}

#' The BFGS update, which makes curvature agree with an observed change of the gradient
#'
#' @param information Numeric matrix.
#' @param secant List of a `step` and the `change` of the gradient along it.
#' @noRd
correct_by_secant <- function(information, secant) {
  predicted <- as.vector(information %*% secant$step)
  expected <- sum(secant$step * predicted)
  observed <- sum(secant$step * secant$change)
  if (!isTRUE(expected > 0 && observed > 1e-3 * expected)) {
    return(information)
  }
  information - tcrossprod(predicted) / expected + tcrossprod(secant$change) / observed
}

#' The Newton step in the coordinates that no bound holds back
#'
#' @param point List of `par`, `gradient` and `information`.
#' @inheritParams maximize
#' @noRd
newton_step <- function(point, lower, upper) {
  gradient <- point$gradient
  free <- !(point$par <= lower & gradient < 0) & !(point$par >= upper & gradient > 0)
  step <- numeric(length(gradient))
  if (any(free)) {
    parts <- eigen(point$information[free, free, drop = FALSE], symmetric = TRUE)
    curvature <- pmax(parts$values, 1e-14 * parts$values[1L], .Machine$double.xmin)
    step[free] <- parts$vectors %*% (crossprod(parts$vectors, gradient[free]) / curvature)
  }
  step
}

#' Take full Newton steps, judged by the gradient alone, while they help
#'
#' @inheritParams value_at
#' @inheritParams maximize
#' @noRd
polish <- function(search, tolerance) {
  while (search$point$gain > tolerance) {
    last <- search$point
    par <- pmin(pmax(last$par + last$step, search$lower), search$upper)
    if (value_at(search, par) < last$value - 1e-5 || visit(search, par)$gain > last$gain / 2) {
      search$point <- last
      break
    }
  }
}

#' The value of a fit, or `-Inf` where it cannot be computed
#'
#' @param fit Expression that gives a number.
#' @noRd
value_or_failure <- function(fit) {
  tryCatch(fit, gaussianprocesses_numerical_error = function(error) -Inf)
}
