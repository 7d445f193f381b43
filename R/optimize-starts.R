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
#' @noRd
data_starts <- function(space, spread, least) {
  roles <- parameter_roles(space)
  lengths <- if (any(roles$reach != 0)) (0:5) / 5 else 0.5
  signal <- rep(c(0.1, 0.5, 0.9), each = length(lengths))
  grid <- 0.5 + outer(roles$reach, rep(lengths, 3L) - 0.5) +
    outer(space$sets_size - (space$unit %in% noise_units), signal - 0.5)
  intricacy <- sum(roles$shape) + 3L * sum(roles$chosen) + sum(roles$amplitude) - 2L
  count <- max(min(8L * intricacy, 64L), 2L * least - ncol(grid), 0L)
  scattered <- even_points(count, length(space$path))
  # Few data often have optima outside the plausible ranges, so every other point goes further.
  wide <- which(seq_len(count) %% 2L == 0L)
  stretched <- roles$shape | roles$noise
  scattered[stretched, wide] <- 0.5 + 1.8 * (scattered[stretched, wide] - 0.5)
  starts <- place(space, cbind(grid, scattered), spread)
  for (i in which(roles$chosen)) {
    choices <- clamp(space$choices[[i]], space$lower[i], space$upper[i])
    # On the grid, like parameters take the best choices in turn. Elsewhere the better ones recur.
    turn <- sum(space$unit[seq_len(i)] == space$unit[i] & roles$chosen[seq_len(i)]) - 1L
    picks <- c(rep(turn %% length(choices), ncol(grid)), floor(length(choices) * scattered[i, ]^2))
    starts[i, ] <- choices[1L + picks]
  }
  unique(starts, MARGIN = 2L)
}

#' A point at which a rough function passes through the data, leaving no noise or overdispersion
#'
#' Few data often have an optimum of this kind, though it screens badly from a distance.
#'
#' @inheritParams parameter_roles
#' @noRd
interpolating_start <- function(space) {
  roles <- parameter_roles(space)
  quiet <- ifelse(space$unit %in% noise_units, -1, 1.5)
  place(space, 0.5 - 0.6 * roles$reach + 0.2 * space$sets_size + quiet * roles$noise)
}

#' Candidates that differ from an optimum in one respect
#'
#' They reach the optima that lie a jump away: another period, a column switched on or off, a term
#' that had vanished, two terms that have exchanged their scales.
#'
#' @inheritParams parameter_roles
#' @param par Numeric vector: the optimum.
#' @noRd
neighbouring_starts <- function(space, par) {
  roles <- parameter_roles(space)
  width <- space$to - space$from
  inside <- clamp(par, space$from, space$to)
  moves <- lapply(which(roles$shape | roles$chosen | roles$noise), function(i) {
    options <- space$choices[[i]]
    if (is.null(options)) {
      options <- space$from[i] + width[i] * c(-0.7, 0, 0.35, 0.7, 1, 2)
    }
    options <- clamp(options, space$lower[i], space$upper[i])
    options <- options[abs(options - par[i]) > if (roles$chosen[i]) 0.01 else 0.7]
    base <- par
    faded <- roles$amplitude & space$term == space$term[i] & par < space$from - 3
    if (any(faded)) base <- ifelse(space$term == space$term[i], inside, par)
    vapply(options, function(option) replace(base, i, option), par)
  })
  others <- c(single_column_starts(space), swapped_starts(space, inside))
  matrix(c(numeric(), unlist(moves), others), length(par))
}

#' Points at which one column has a short length scale, and its fellows have long ones
#'
#' @inheritParams parameter_roles
#' @noRd
single_column_starts <- function(space) {
  is_length <- space$unit == "length"
  leaves <- space$leaf[is_length]
  per_column <- which(is_length & space$leaf %in% leaves[duplicated(leaves)])
  centre <- place(space, 0.5)
  vapply(per_column, function(i) {
    point <- ifelse(is_length & space$leaf == space$leaf[i], space$to, centre)
    clamp(replace(point, i, space$from[i] - 2.5), space$lower, space$upper)
  }, centre)
}

#' Points at which two parts of a kernel have exchanged their length scales and variances
#'
#' @inheritParams neighbouring_starts
#' @noRd
swapped_starts <- function(space, par) {
  leaves <- utils::head(unique(space$leaf[space$unit == "length"]), 5L)
  if (length(leaves) < 2L) {
    return(NULL)
  }
  apply(utils::combn(leaves, 2L), 2L, function(pair) {
    for (unit in c("length", "variance")) {
      one <- space$leaf == pair[1L] & space$unit == unit
      other <- space$leaf == pair[2L] & space$unit == unit
      if (any(one) && any(other)) {
        par <- replace(replace(par, one, mean(par[other])), other, mean(par[one]))
      }
    }
    clamp(par, space$lower, space$upper)
  })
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
  screened <- lapply(seq_len(ncol(starts)), function(j) best_scaling(objective, space, starts[, j]))
  values <- vapply(screened, `[[`, 0, "value")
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
  lapply(screened[union(leaders, ranked)], `[[`, "par")
}

#' Evaluate a point, and move it to its best overall variance where that has a closed form
#'
#' @inheritParams screen_starts
#' @param par Numeric vector.
#' @return A list of `par` and its `value`.
#' @noRd
best_scaling <- function(objective, space, par) {
  value <- objective$value(par)
  problem <- objective$session$problem
  table <- space$table
  scalable <- problem$method == "gaussian" && problem$design$method != "gaussian" &&
    all(table$free[table$carries_variance | table$block == "observation"]) &&
    all(lengths(space$priors) == 0L)
  if (!scalable || !is.finite(value)) {
    return(list(par = par, value = value))
  }
  y <- problem$data$y
  noise <- observation_at(problem, values_at(space, par)$observation)
  alpha <- (y - objective$state$fit$latent) / noise
  residuals <- y - problem$design$offset
  if (!is.null(problem$layer)) {
    residuals <- stats::.lm.fit(problem$design$columns, residuals)$residuals
  }
  quadratic <- sum(residuals * alpha)
  count <- length(y) - if (is_integrated(problem$design)) ncol(problem$design$columns) else 0L
  if (!is.finite(quadratic) || quadratic <= 0 || count <= 0L) {
    return(list(par = par, value = value))
  }
  moved <- space$carries_variance | space$block == "observation"
  shift <- clamp(
    log(quadratic / count), max((space$lower - par)[moved]), min((space$upper - par)[moved])
  )
  list(
    par = clamp(par + shift * moved, space$lower, space$upper),
    value = value + (quadratic * (1 - exp(-shift)) - count * shift) / 2
  )
}
