# Candidate starts from the data's scales, and their screening by value. A set of candidates is a
# matrix with a column per point.

#' What each free parameter does
#'
#' @param space List from `search_space()`.
#' @return A list of flags: `amplitude`, `noise`, `chosen` (it has `choices`) and `shape` (the other
#'   hyperparameters); and `reach`, 1 where a larger value gives a smoother function and -1 where it
#'   gives a rougher one.
#' @noRd
parameter_roles <- function(space) {
  amplitude <- space$unit %in% amplitude_units
  noise <- space$block == "observation"
  chosen <- lengths(space$choices) > 0L
  list(
    amplitude = amplitude, noise = noise, chosen = chosen,
    shape = space$block == "kernel" & !amplitude & !chosen,
    reach = (space$unit == "length") - (space$unit == "squared_frequency")
  )
}

#' Turn positions in the plausible ranges into a point
#'
#' @inheritParams parameter_roles
#' @param position Numeric vector or matrix, from 0 at `from` to 1 at `to`.
#' @param spread Number that stretches the ranges about their middles.
#' @noRd
place <- function(space, position, spread = 1) {
  position <- 0.5 + spread * (position - 0.5)
  points <- space$from + position * (space$to - space$from)
  points[] <- clamp(points, space$lower, space$upper)
  points
}

#' Points that fill the unit cube evenly, without random numbers
#'
#' Each coordinate advances by a power of the generalized golden ratio.
#'
#' @param count,dimension Whole numbers.
#' @return A matrix with a column per point.
#' @noRd
even_points <- function(count, dimension) {
  ratio <- 2
  for (i in 1:40) ratio <- (1 + ratio)^(1 / (dimension + 1))
  (0.5 + outer(ratio^-seq_len(dimension), seq_len(count))) %% 1
}

#' Candidates that cover the plausible ranges
#'
#' A grid crosses one common length with the ratio of signal to noise. Where a kernel has more to
#' it than that, further points give each of its parts, and each column, a scale of its own.
#'
#' @inheritParams place
#' @param least Whole number: the fewest candidates to give.
#' @param effort Number from `effort()`.
#' @noRd
data_starts <- function(space, spread, least, effort) {
  roles <- parameter_roles(space)
  lengths <- if (any(roles$reach != 0)) (0:5) / 5 else 0.5
  signal <- rep(c(0.1, 0.5, 0.9), each = length(lengths))
  grid <- 0.5 + outer(roles$reach, rep(lengths, 3L) - 0.5) +
    outer(space$sets_size - (space$unit %in% noise_units), signal - 0.5)
  intricacy <- sum(roles$shape) + 3L * sum(roles$chosen) + sum(roles$amplitude) - 2L
  count <- max(round(effort * min(8L * intricacy, 64L)), 2L * least - ncol(grid), 0L)
  scattered <- even_points(count, length(space$path))
  # Few data often have optima outside the plausible ranges, so every other point goes further.
  wide <- which(seq_len(count) %% 2L == 0L)
  stretched <- roles$shape | roles$noise
  scattered[stretched, wide] <- 0.5 + 1.8 * (scattered[stretched, wide] - 0.5)
  starts <- place(space, cbind(grid, scattered), spread)
  for (i in which(roles$chosen)) {
    choices <- clamp(space$choices[[i]], space$lower[i], space$upper[i])
    # The grid has the best choice. Elsewhere the better ones recur.
    picks <- c(numeric(ncol(grid)), floor(length(choices) * scattered[i, ]^2))
    starts[i, ] <- choices[1L + picks]
  }
  unique(starts, MARGIN = 2L)
}

#' Candidates that differ from an optimum in one respect
#'
#' They reach the optima that lie a jump away: another period, or a column switched on or off.
#'
#' @inheritParams parameter_roles
#' @param par Numeric vector: the optimum.
#' @noRd
neighbouring_starts <- function(space, par) {
  roles <- parameter_roles(space)
  width <- space$to - space$from
  moves <- lapply(which(roles$shape | roles$chosen | roles$noise), function(i) {
    options <- space$choices[[i]]
    if (is.null(options)) {
      options <- space$from[i] + width[i] * c(-0.7, 0, 0.35, 0.7, 1, 2)
    }
    # A weak cycle may be no peak of the periodogram: try 1 to 25 in the inputs' extent, 3.5 sd.
    if (space$unit[i] == "period") options <- c(options, log(3.5 / seq(1, 25, by = 1 / 3)))
    options <- clamp(options, space$lower[i], space$upper[i])
    options <- options[abs(options - par[i]) > if (roles$chosen[i]) 0.01 else 0.7]
    vapply(options, function(option) replace(par, i, option), par)
  })
  # A period may be a multiple or a fraction of the true one. Its length scale is relative to it.
  multiples <- lapply(which(space$unit == "period"), function(i) {
    direction <- (seq_along(par) == i) - (roles$shape & space$leaf %in% space$leaf[i])
    clamp(par + outer(direction, log(c(2:8, 1 / 2:8))), space$lower, space$upper)
  })
  matrix(c(numeric(), unlist(moves), unlist(multiples)), length(par))
}

#' Evaluate candidates, and put them in the order in which to refine them
#'
#' The best come first, except that one close to a better one waits: it would end at the same place.
#'
#' @param objective List from `search_objective()`.
#' @inheritParams parameter_roles
#' @param starts Matrix of candidates.
#' @return A list of points; those that cannot be fitted are left out.
#' @noRd
screen_starts <- function(objective, space, starts) {
  candidates <- lapply(seq_len(ncol(starts)), function(j) starts[, j])
  values <- vapply(candidates, objective$value, 0)
  ranked <- order(-signif(values, 9L))[seq_len(sum(is.finite(values)))]
  roles <- parameter_roles(space)
  unit <- ifelse(roles$chosen, 0.05, pmax(space$to - space$from, 1) * ifelse(roles$shape, 0.3, 0.6))
  points <- starts / unit
  leaders <- integer()
  for (j in ranked) {
    if (all(colSums(abs(points[, leaders, drop = FALSE] - points[, j]) > 1) > 0)) {
      leaders <- c(leaders, j)
    }
  }
  candidates[union(leaders, ranked)]
}
