# Knots for a smooth function of one input, on a line or a circle. A row is the cubic through the
# four nearest, so there must be enough of them to follow every wave that the data can see.

# The error allowed in the log likelihood, if all the functions have one input and if they have
# several.
knot_tolerances <- list(one = 2e-4, several = 0.1)

# The share of the data's variance below which crossing functions need not follow them: an error of
# 0.3% of the spread, which keeps noise-free data to several hundred knots a term.
finest_share <- 1e-5

# The kernels that may go on knots, with their Matern smoothness; `NA` if that is a parameter.
knot_smoothness <- c(matern12 = 0.5, matern32 = 1.5, matern52 = 2.5, matern = NA, rbf = 1e3)

# The numbers of intervals to choose among, and the most rows on which to judge them.
knot_ladder <- unique(round(8 * 2^(0:72 / 4)))
most_knot_rows <- 20000L

#' Put a term on knots, if those are fewer than its inputs or better conditioned
#'
#' @inheritParams distinct_effects
#' @inheritParams sparse_terms
#' @param rows Integer vector of the rows on which to judge them.
#' @param tolerance Number: the error allowed in the log likelihood.
#' @return `NULL`, or the term with its effects; the `axis`, `origin`, `step` and `radius` that C
#'   reads; and for `knot_error()`, the intervals `occupied` and the `load` on each, in
#'   mean weights of a row.
#' @noRd
with_knots <- function(term, x, group, weights, rows, tolerance) {
  axis <- knot_axis(term, x)
  if (is.null(axis)) {
    return(NULL)
  }
  n <- nrow(x)
  weights <- weights[rows]
  position <- axis$values[rows, axis$column]
  seen <- list(
    share = (position - axis$origin) / axis$extent,
    group = if (length(term$groups) > 0L) group$index[rows] else 1L,
    weights = if (length(term$by) > 0L) weights * x[rows, term$by]^2 else weights
  )
  if (axis$radius > 0) seen$share <- seen$share %% 1
  term[c("axis", "origin", "radius")] <- list(term$inputs, axis$origin, axis$radius)
  found <- choose_intervals(term, axis$extent, seen, n, length(group$first), tolerance)
  if (is.null(found) || prefers_inputs(position, rows, n, group$index, found)) {
    return(NULL)
  }
  term[c("step", "occupied")] <- list(axis$extent / found$intervals, found$occupied)
  term$load <- n * sum(seen$weights) / sum(weights) / found$occupied
  knot_effects(term, x, axis, group, found$intervals)
}

#' A term's line or circle: its `origin`, `extent` and `radius`, and the `column` of the matrix
#' `values` that holds each row's position
#'
#' @inheritParams distinct_effects
#' @return That list, or `NULL` if the term is no smooth function of one input.
#' @noRd
knot_axis <- function(term, x) {
  inputs <- term$inputs
  smooth <- core_type(term) %in% names(knot_smoothness)
  if (!smooth || length(inputs) > 2L || any(inputs %in% term$groups)) {
    return(NULL)
  }
  if (length(inputs) == 1L) {
    ends <- column_summaries(x, inputs)
    # The margin keeps the last row out of an interval of its own.
    axis <- list(values = x, column = inputs, origin = ends$least, radius = 0)
    axis$extent <- (ends$most - axis$origin) * (1 + 1e-9)
    return(if (is.finite(log(axis$extent))) axis)
  }
  radius <- common_radius(x, inputs)
  if (!is.null(radius) && length(term$factors[[1L]]$kernel$parameters$length_scale) == 1L) {
    angles <- cbind(atan2(x[, inputs[2L]], x[, inputs[1L]]))
    list(values = angles, column = 1L, origin = 0, extent = 2 * pi, radius = radius)
  }
}

#' The distance of all rows from the origin if that is the same, as on a cycle or the globe; or
#' `NULL`
#'
#' @inheritParams row_groups
#' @noRd
common_radius <- function(x, columns) {
  for (rows in list(spread_positions(nrow(x), 8L), seq_len(nrow(x)))) {
    radii <- sqrt(rowSums(x[rows, columns, drop = FALSE]^2))
    if (!isTRUE(max(radii) - min(radii) < 1e-10 * radii[1L])) {
      return(NULL)
    }
  }
  radii[1L]
}

# The frequencies per interval over which errors are summed, the `width` of each, and the share of
# its power that is `lost`.
knot_waves <- local({
  u <- exp(seq(-5, 4, 0.25))
  list(u = u, width = u / 4 / pi, lost = 1 - ((1 + u^2 / 6) * (sin(u / 2) / (u / 2))^4)^2)
})

#' The standard deviation of the error that knots make in the log likelihood
#'
#' At the angular frequency u per interval, the cubics lose the share 1 - H(u)^2 of the function's
#' power, where H(u) = (1 + u^2 / 6) sinc(u / 2)^4. If the power there is s times that of the noise,
#' each such wave adds (1 - H^2)^2 s^2 / (1 + s)^2 / 2 to the variance, and an interval has du / pi
#' waves.
#'
#' Where the data are weak, standard errors suffer before the likelihood does. So the error is at
#' least twice the share that is lost of the posterior variance, an intercept's included.
#'
#' @inheritParams core_type
#' @param step,intervals,weight Numeric vectors of one length: the distance between knots, the
#'   number of intervals that hold rows, and the total weight of the rows in each.
#' @noRd
interpolation_error <- function(term, step, intervals, weight) {
  parameters <- term$factors[[1L]]$kernel$parameters
  nu <- min(c(parameters$smoothness, knot_smoothness[[core_type(term)]])[1L], 1e3)
  variance <- .Call(ffi_kernel_diagonal, term$whole, matrix(1, 1L, length(term$columns)))
  range <- parameters$length_scale / (step * if (length(term$axis) == 2L) term$radius else 1)
  peak <- log(variance * range * weight) + log(2 * pi / nu) / 2 + lgamma(nu + 0.5) - lgamma(nu)
  power <- peak - (nu + 0.5) * log1p(tcrossprod(range, knot_waves$u)^2 / (2 * nu))
  seen <- 1 / (1 + exp(-power))
  lost <- knot_waves$lost
  over_waves <- function(values, factor) c(values %*% (factor * knot_waves$width))
  # A function whose range is far below the step lies beyond these frequencies, and is lost whole.
  lost_variance <- ifelse(range > 0.25, over_waves(exp(power), lost), variance * weight)
  pmax.int(
    sqrt(intervals / 2 * over_waves(seen^2, lost^2)),
    2 * lost_variance / (over_waves(seen, 1) + 1 / intervals)
  )
}

#' The fewest intervals that keep a term's error within a tolerance
#'
#' @inheritParams with_knots
#' @param extent Number: the length of the axis.
#' @param seen List of some rows' `share` of that, `group` and `weights`.
#' @param n,groups Whole numbers of all rows, and of groups.
#' @return A list of the `intervals`, how many are in effect `occupied`, and each such
#'   row's `cell`; or `NULL` if there would be far more intervals than rows.
#' @noRd
choose_intervals <- function(term, extent, seen, n, groups, tolerance) {
  # Until their cube nears the number of rows, more knots cost nothing, and last a search longer.
  ladder <- knot_ladder[knot_ladder <= max(64 * n, 1024) & (3 * groups * knot_ladder)^3 >= n]
  weight <- sum(seen$weights)
  total <- weight * n / length(seen$weights)
  error <- function(rungs, share) {
    occupied <- share * groups * ladder[rungs]
    interpolation_error(term, extent / ladder[rungs], occupied, total / occupied)
  }
  # The error is least if the weight is spread over all intervals. Each try shows how far it is not.
  share <- 1
  rung <- 0L
  while (rung < length(ladder)) {
    rungs <- seq.int(rung + 1L, min(rung + 12L, length(ladder))) # most terms need only the lowest
    fine <- which(error(rungs, share) <= tolerance)
    rung <- rungs[min(fine, length(rungs))]
    if (length(fine) == 0L) next
    cell <- seen$group + groups * floor(seen$share * ladder[rung])
    share <- 1 / sum((cell_totals(seen$weights, cell) / weight)^2) / (groups * ladder[rung])
    if (isTRUE(error(rung, share) <= tolerance)) {
      return(list(intervals = ladder[rung], occupied = share * groups * ladder[rung], cell = cell))
    }
  }
  NULL
}

#' The total weight in each cell, in any order and perhaps with zeros
#'
#' @param weights,cell Numeric vectors of one length. Cells count from 1.
#' @noRd
cell_totals <- function(weights, cell) {
  countable <- min(weights) == max(weights) && max(cell) <= 4 * length(cell)
  if (countable) weights[1L] * tabulate(cell) else rowsum(weights, cell, reorder = FALSE)
}

#' Whether the distinct inputs make better effects than knots
#'
#' They are exact, and so worth twice the number. But where many crowd into one interval, they
#' differ by less than rounding lets a series remember.
#'
#' @param position Numeric vector with a value for each of `rows`.
#' @param rows Integer vector: the rows that `found` describes.
#' @param n Whole number of all rows.
#' @param group Integer vector with a value for each of those, or one for all.
#' @param found List from `choose_intervals()`.
#' @noRd
prefers_inputs <- function(position, rows, n, group, found) {
  # The first rows show at once if there are too many inputs.
  enough <- 2 * found$intervals * max(group) + most_whole_points[["line"]] + 1L
  if (length(rows) > enough && !anyDuplicated(position[seq_len(enough)])) {
    return(FALSE)
  }
  keys <- position
  if (length(group) > 1L) keys <- complex(real = keys, imaginary = group[rows])
  cells <- found$cell[!duplicated(keys)]
  if (length(cells) <= most_whole_points[["line"]] && length(rows) == n) {
    return(TRUE)
  }
  occupied <- unique(cells)
  # A sample shows all the repeated inputs, but only its share of the others.
  hidden <- if (length(cells) > length(rows) / 2) n / length(rows) else 1
  knots <- length(unique(c(outer(occupied, max(group) * (-1:2), "+"))))
  length(cells) <= 2 * knots && length(cells) * hidden <= 2 * found$intervals * max(group) &&
    max(tabulate(match(cells, occupied))) <= series_memory[["matern32"]]
}

#' Give a term the knots around its rows as effects
#'
#' @inheritParams distinct_effects
#' @param axis List from `knot_axis()`.
#' @param intervals Whole number.
#' @noRd
knot_effects <- function(term, x, axis, group, intervals) {
  cyclic <- length(term$axis) == 2L
  interval <- .Call(ffi_column_intervals, axis$values, axis$column, term$origin, term$step)
  if (cyclic) interval <- (interval - 1L) %% intervals + 1L
  # Knots are coded by group and then by number, which on a line starts from -1.
  span <- intervals + 4
  if (length(group$first) > 1L) interval <- interval + span * (group$index - 1L)
  cells <- number_codes(interval, span * length(group$first))
  around <- outer(-1:2, (cells$codes - 1) %% span, "+")
  around <- if (cyclic) around %% intervals else around + 1
  knots <- number_codes(
    around + rep(span * ((cells$codes - 1) %/% span), each = 4L) + 1, span * length(group$first)
  )
  term$group <- as.integer((knots$codes - 1) %/% span) + 1L
  along <- ((knots$codes - 1) %% span - !cyclic) * term$step
  term$locations <- matrix(1, length(along), length(term$columns))
  term$locations[, match(term$axis, term$columns)] <-
    if (cyclic) term$radius * c(cos(along), sin(along)) else term$origin + along
  term$locations[, match(term$groups, term$columns)] <- x[group$first[term$group], term$groups]
  term$cell <- cells$number
  term$support <- matrix(knots$number, 4L)
  term
}

#' The distinct `codes` in rising order, and the `number` of each given one among those, from 0
#'
#' @param codes Whole numbers from 1 to `most`.
#' @param most Whole number.
#' @noRd
number_codes <- function(codes, most) {
  if (most > 4 * length(codes)) {
    distinct <- sort(unique(c(codes)))
    return(list(codes = distinct, number = match(codes, distinct) - 1L))
  }
  codes <- as.integer(codes)
  present <- tabulate(codes, most) > 0L
  list(codes = which(present), number = (cumsum(present) - 1L)[codes])
}

#' The error that knots make in the log likelihood, under a problem's parameters
#'
#' @inheritParams sparse_terms
#' @param terms List from `current_terms()`.
#' @param weight Number: the mean weight of a row.
#' @noRd
knot_error <- function(problem, terms = current_terms(problem, problem$sparse),
                       weight = mean_weight(problem)) {
  sqrt(sum(vapply(terms, function(term) {
    on_knots <- !is.null(term[["axis"]])
    if (on_knots) interpolation_error(term, term$step, term$occupied, weight * term$load)^2 else 0
  }, 0)))
}

#' Whether a problem's knots err by more than a field may on large data
#'
#' @inheritParams sparse_terms
#' @param error Number from `knot_error()`.
#' @noRd
lacks_knots <- function(problem, error = knot_error(problem)) {
  error > max(1, 2e-3 * nrow(problem$x))
}

#' @inheritParams sparse_terms
#' @noRd
mean_weight <- function(problem) {
  if (problem$method == "gaussian") {
    return(mean(1 / problem$observation))
  }
  # Weights need no inputs and no basis, which may be wide.
  problem$x <- matrix(0, nrow(problem$x), 0L)
  problem$design <- list(method = "fixed", offset = problem$design$offset)
  mean(site_weights(subset_problem(problem, spread_positions(nrow(problem$x), most_knot_rows))))
}
