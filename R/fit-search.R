# The one optimiser: Newton steps on cheap curvature, within a trust region and within bounds.

#' Maximize a function within bounds
#'
#' @param objective List. `value(par)` gives a number, `-Inf` where there is none. `gradient()` and
#'   `information()` (an approximation to minus the Hessian) describe the point last given to
#'   `value()`. Optionally, `reuse` is the number of iterations that one `information()` must serve.
#'   For each coordinate, `fading` is the rate at which its effect dies away far out, `variances`
#'   flags the logarithm of a variance, and `stiffness` divides the length of its steps.
#' @param start,lower,upper Numeric vectors, in units in which 1 is a large step.
#' @param tolerance Number: the search has converged when a Newton step promises at most this gain.
#' @param max_iterations Whole number.
#' @param abandon Function of the current point, `TRUE` if there is no need to go on.
#' @param information Matrix to use at `start` in place of `information()`, or `NULL`.
#' @return A list: `par`, `value`, the last `gradient`, `information` and promised `gain`,
#'   `iterations`, and the fields of `search_ending()`. The objective was last evaluated at `par`.
#' @noRd
maximize <- function(objective, start, lower = -Inf, upper = Inf, tolerance = 1e-4,
                     max_iterations = 200L, abandon = function(point) FALSE, information = NULL) {
  defaults <- list(reuse = 1L, fading = 0, variances = FALSE, stiffness = rep(1, length(start)))
  objective <- c(objective, defaults[!names(defaults) %in% names(objective)])
  point <- list(
    par = start, value = objective$value(start), raw = information, age = 0L, radius = 2,
    iterations = 0L, setbacks = 0L, gain = Inf
  )
  if (!is.finite(point$value)) {
    return(failed_search(start, "no_fit"))
  }
  while (is.null(point[["ending"]])) {
    point <- with_newton_model(objective, point, lower, upper, tolerance)
    if (point$gain <= tolerance || point$setbacks >= 5L) {
      point$ending <- "converged"
    } else if (abandon(point)) {
      point$ending <- "abandoned"
    } else if (point$iterations >= max_iterations) {
      point$ending <- "limit"
    } else {
      point <- next_point(objective, point, lower, upper, tolerance)
    }
  }
  objective$value(point$par)
  kept <- c("par", "value", "gradient", "information", "gain", "iterations")
  c(point[kept], search_ending(point$ending))
}

#' Why a search stopped: the `ending` and the flag `converged` for code, and a `message` for people
#'
#' @param ending String.
#' @noRd
search_ending <- function(ending) {
  messages <- c(
    converged = "converged", abandoned = "abandoned", limit = "iteration limit reached",
    stuck = "no step raises the likelihood", no_fit = "no fit", no_gradient = "no gradient"
  )
  list(ending = ending, converged = ending == "converged", message = messages[[ending]])
}

#' @inheritParams maximize
#' @inheritParams search_ending
#' @noRd
failed_search <- function(start, ending) {
  c(list(par = start, value = -Inf, iterations = 0L), search_ending(ending))
}

# A smaller gain is lost in the error of a latent model's value, and only the gradient shows it.
least_visible_gain <- 1e-6

#' Add a point's `gradient`, its curvature, and the `gain` that a Newton step promises
#'
#' @param point List: the state of `maximize()`, whose objective was last evaluated at its `par`.
#' @inheritParams maximize
#' @noRd
with_newton_model <- function(objective, point, lower, upper, tolerance) {
  gradient <- objective$gradient()
  if (!is.null(point$step)) {
    secant <- list(step = point$step, change = point$gradient - gradient)
    point$secants <- c(point$secants, list(secant))
  }
  point$gradient <- gradient
  point$free <- (point$par > lower + 1e-8 | gradient >= 0) &
    (point$par < upper - 1e-8 | gradient <= 0)
  point$gain_before <- point$gain
  # At the very top the curvature is constant, and every secant improves it.
  at_top <- point$gain <= least_visible_gain
  # A long step outdates it as much as two short ones.
  age <- point$age + (max(abs(c(point$step, 0))) > 1)
  due <- is.null(point$raw) || age >= objective$reuse && !at_top
  # Where curvature is expensive, the old one is good enough to tell that the climb is over.
  if (!due || !is.null(point$raw) && objective$reuse > 1L) {
    point <- with_curvature(objective, point)
    due <- due && point$gain > tolerance
  }
  if (due) {
    point$raw <- objective$information()
    point$age <- 0L
    # A long step says less about the curvature here than the information does.
    latest <- point$secants[seq_along(point$secants) > length(point$secants) - 2L]
    point$secants <- latest[vapply(latest, function(secant) max(abs(secant$step)) < 0.5, NA)]
    point <- with_curvature(objective, point)
  }
  point$age <- point$age + 1L
  point$setbacks <- point$setbacks + (at_top && point$gain > point$gain_before / 2)
  point
}

#' Repair the `raw` information, and diagonalize it in the coordinates that no bound holds back
#'
#' @inheritParams with_newton_model
#' @noRd
with_curvature <- function(objective, point) {
  information <- point$raw
  gradient <- point$gradient
  free <- point$free
  diagonal <- seq.int(1L, by = length(free) + 1L, length.out = length(free))
  own <- abs(information[diagonal]) + 1e-100
  # Where a parameter t acts through exp(-fading t), the curvature is `fading` times the slope. The
  # information falls as the slope's square, so it alone would ask for far too long a step.
  information[diagonal] <- own + objective$fading * pmin.int(abs(gradient), 1) + 1e-8
  for (secant in point$secants) {
    # The BFGS update makes the curvature agree with an observed change of the gradient.
    predicted <- c(information %*% secant$step)
    expected <- sum(secant$step * predicted)
    observed <- sum(secant$step * secant$change)
    if (isTRUE(expected > 0 && observed > 1e-3 * expected)) {
      information <- information - tcrossprod(predicted) / expected +
        tcrossprod(secant$change) / observed
    }
  }
  check_computed(information, "The curvature")
  point[c("information", "gain")] <- list(information, 0)
  if (any(free)) {
    # A coordinate with vast information is scaled down, or its rounding would swamp the others.
    point$size <- pmax.int(objective$stiffness, sqrt(own / 1e6))[free]
    parts <- eigen(information[free, free] / tcrossprod(point$size), symmetric = TRUE)
    point$axes <- parts$vectors / point$size
    # Differences and iterative solves can leave the information slightly indefinite.
    point$curvatures <- abs(parts$values) + 1e-13
    point$slopes <- c(gradient[free] %*% point$axes)
    # A variance that has sunk too far has little slope, but its score test shows what it can gain.
    scores <- (gradient^2 / own)[objective$variances & free & gradient > 0]
    point$gain <- max(sum(point$slopes^2 / point$curvatures), scores) / 2
  }
  point
}

#' Take a step that raises the value, shrinking the trust region until one does
#'
#' @inheritParams with_newton_model
#' @return The new point, with an `ending` if the climb is over.
#' @noRd
next_point <- function(objective, point, lower, upper, tolerance) {
  near_top <- point$gain <= 10 * tolerance
  trial <- trial_step(objective, point, lower, upper)
  unseen <- trial$promised < least_visible_gain && trial$gained > -10 * least_visible_gain
  # Far from the top, only a wrong gradient has a short step miss its promise, and it would creep.
  share <- (point$gain > 1) / 4
  while (trial$gained <= share * (trial$reach < 0.01) * max(trial$promised, 0) && !unseen) {
    least <- 2 * max(least_visible_gain, near_top * tolerance)
    if (trial$promised > 0 && trial$promised < least || trial$reach < 1e-10) {
      # The likelihood of a nearly singular matrix is ragged, and no climb gets to the top of it.
      ragged <- min(-20 * trial$gained[is.finite(trial$gained)], is.finite(trial$gained))
      # Its secants also disturb the curvature, so the promise of a step ago counts too.
      lost <- min(point$gain, point$gain_before) <= max(10 * tolerance, 0.01, ragged)
      return(c(point, ending = c("stuck", "converged")[1L + lost]))
    }
    point$radius <- trial$reach / 4
    trial <- trial_step(objective, point, lower, upper)
  }
  agreement <- if (unseen) 1 else trial$gained / trial$promised
  if (agreement > 0.7) point$radius <- max(point$radius, 2 * trial$reach)
  if (agreement < 0.25) point$radius <- trial$reach / 2
  # A quadratic model that predicts a gain to within a quarter leaves about a sixteenth of it.
  foreseen <- abs(trial$gained - point$gain) < point$gain / 4
  if (all(near_top, foreseen, tolerance > least_visible_gain)) point$ending <- "converged"
  point[c("par", "value", "step")] <- trial[c("par", "value", "step")]
  point$iterations <- point$iterations + 1L
  # Unseen losses could otherwise go round in a circle.
  point$setbacks <- point$setbacks + (trial$gained < 0 && point$gain > least_visible_gain)
  point
}

#' Try the top of the quadratic model within the trust region
#'
#' Levenberg's damping is found by Newton's method on the reciprocal of the step's length.
#'
#' @inheritParams with_newton_model
#' @return A list: the `par` and its `value`, the `step` there and its `reach`, and what was
#'   `promised` and `gained`.
#' @noRd
trial_step <- function(objective, point, lower, upper) {
  curvatures <- point$curvatures
  for (iteration in 1:20) {
    along <- point$slopes / curvatures
    reach <- sqrt(sum(along^2))
    check_computed(reach, "A step of the search")
    if (reach <= 1.1 * point$radius) break
    curvatures <- curvatures + (reach / point$radius - 1) * reach^2 / sum(along^2 / curvatures)
  }
  par <- point$par
  par[point$free] <- par[point$free] + point$axes %*% along
  par <- clamp(par, lower, upper)
  step <- par - point$par
  promised <- sum(step * (point$gradient - point$information %*% step / 2))
  value <- if (isTRUE(promised > 0)) objective$value(par) else -Inf
  list(
    par = par, value = value, step = step, reach = reach, promised = promised,
    gained = value - point$value
  )
}

#' @param x,lower,upper Numeric vectors.
#' @noRd
clamp <- function(x, lower, upper) {
  pmin.int(pmax.int(x, lower), upper)
}

#' The value of a fit, or `-Inf` where it cannot be computed
#'
#' @param fit Expression that gives a number.
#' @noRd
value_or_failure <- function(fit) {
  tryCatch(fit, gaussianprocesses_numerical_error = function(error) -Inf)
}
