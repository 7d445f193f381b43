# A start from the data's own moments. For each term, the rows are split into nested cells along its
# inputs, and a variance and a range are fitted to the mean squares between cells of every size.
# That takes one sort, and sees a signal however fine or weak, which a subset of the rows would not.

# A gain in Whittle's log likelihood that noise alone gives about one term in a hundred.
least_signal <- 3

# The mean squares are fitted by an RBF. These kernels fall so many times faster near the origin.
origin_curvatures <- c(matern32 = 3, matern52 = 5 / 3)

#' Lay out the cells of every term whose variance they can measure
#'
#' Those are groups, and functions of up to three inputs, perhaps within groups.
#'
#' @inheritParams run_search
#' @return A list: the `rows` used; the `terms`, as results of `nested_cells()` with their number
#'   `term`; and whether the kernel is `plain`, so that one climb from `moment_start()` will do.
#' @noRd
measure_terms <- function(problem, space) {
  table <- space$table
  if (!any(space$block == "kernel") || problem$functions > 1L) {
    return(list(plain = !any(space$block == "kernel")))
  }
  rows <- spread_positions(nrow(problem$x), 1e5)
  x <- if (length(rows) < nrow(problem$x)) problem$x[rows, , drop = FALSE] else problem$x
  unit <- replace(table$value, table$free, space$scale)
  inputs <- term_inputs(table)
  terms <- lapply(inputs, function(term) {
    if (term$measurable) {
      points <- x[, term$columns, drop = FALSE] / rep(unit[term$lengths], each = nrow(x))
      c(term, nested_cells(points, rep_len(row_groups(x, term$by)$index, nrow(x))))
    }
  })
  # Optima are many where inputs or terms compete for a signal, and along periods and changepoints.
  ranged <- Filter(function(term) length(term$lengths) > 0L, inputs)
  read <- lapply(ranged, function(term) x[seq_len(min(nrow(x), 20L)), c(term$columns, term$by)])
  plain <- all(vapply(ranged, function(term) term$measurable && length(term$lengths) == 1L, NA)) &&
    !anyDuplicated(read) && !any(table$unit %in% c("period", "frequency", "location"))
  list(rows = rows, terms = Filter(function(term) length(term$cells) > 2L, terms), plain = plain)
}

#' What each additive term of a kernel reads
#'
#' @param table List from `parameter_table()`.
#' @return For each term a list: its number `term`; the positions in `table` of its `lengths`; the
#'   `columns` that those scale; the columns `by` which it is grouped; and if it is `measurable`.
#' @noRd
term_inputs <- function(table) {
  lapply(unique(table$term[table$block == "kernel"]), function(term) {
    own <- table$term == term
    lengths <- which(own & table$unit == "length")
    columns <- unlist(table$columns[lengths])
    by <- unlist(table$columns[own & table$type == "white_noise"])
    field <- length(unique(table$leaf[lengths])) == 1L && length(columns) <= 3L &&
      !any(table$unit[own] == "slope_variance")
    measurable <- if (length(lengths) > 0L) field else length(by) > 0L
    list(term = term, lengths = lengths, columns = columns, by = by, measurable = measurable)
  })
}

#' Cut each group into cubes, each half as wide as the last
#'
#' @param points Numeric matrix with up to three columns, or none.
#' @param group Integer vector.
#' @return A list: an `order` of the rows in which every cell is a run, and its `gaps`; and for
#'   each of the `levels`, from the whole down to single rows, the number of `cells` and the mean
#'   square `distance` along one input between two rows of a cell, which is infinite across groups.
#' @noRd
nested_cells <- function(points, group) {
  n <- nrow(points)
  d <- ncol(points)
  # The finest cubes are a thousandth of an even spacing, for clusters and outliers.
  layout <- .Call(ffi_nested_cells, points, group, ceiling(log2(n) / max(d, 1L)) + 10)
  counts <- rev(tabulate(1L + layout$gaps, 64L))
  layout$levels <- c(64, (63:0)[counts > 0L])
  layout$cells <- 1 + cumsum(c(0, counts[counts > 0L]))
  layout$distance <- 2 * sums_within(points, layout)$squares / pmax.int(d * (n - layout$cells), 1)
  if (counts[1L] > 0L) layout$distance[1L] <- Inf
  layout
}

#' The sums of `squares`, `products` of pairs and `squared_products` within the cells of each level
#'
#' @param values Numeric vector with one value per row, or a matrix whose columns' sums are added.
#' @param layout List from `nested_cells()`.
#' @noRd
sums_within <- function(values, layout) {
  .Call(ffi_sums_within, values, layout, layout$levels)
}

#' Fit one term and independent noise to the mean squares of residuals, by Whittle's likelihood
#'
#' If two rows of a cell have correlation c, a term of variance v adds v (n - m) (1 - c) to the sum
#' of squares within m cells. For an RBF and normal cells, c = (1 + distance / length^2)^(-d / 2).
#'
#' @inheritParams sums_within
#' @param lengths Numeric vector of the length scales to try.
#' @param most_noise Number: the most variance that can be left to noise.
#' @return A list: the best `length`, `variance` and `noise`.
#' @noRd
fit_mean_squares <- function(layout, values, lengths, most_noise) {
  n <- length(values)
  df <- diff(layout$cells)
  squares <- pmax.int(-diff(sums_within(values, layout)$squares), 0) + .Machine$double.xmin
  correlation <- (1 + outer(layout$distance, lengths^-2))^(-max(length(layout$columns), 1L) / 2)
  slopes <- pmax(-diff((n - layout$cells) * (1 - correlation)), 0) / df
  ratios <- exp(seq.int(-log(n), 12, by = 1))
  expected <- 1 + outer(slopes, ratios)
  left <- colSums(squares / expected) / (n - 1)
  noise <- pmin(left, most_noise)
  loss <- function(left, noise = min(left, most_noise)) (n - 1) * (log(noise) + left / noise)
  gains <- (loss(sum(squares) / (n - 1)) - loss(left, noise) - colSums(df * log(expected))) / 2
  # Chance has more tries at a short range, where a term is also expensive to fit.
  gains <- gains + pmin.int(log(lengths), 0) / 2
  best <- arrayInd(which.max(gains), dim(gains))
  # Without a signal the term starts smooth, and a standard error away from nothing.
  chosen <- if (gains[best] > least_signal) best[1L] else which.min(abs(log(lengths) + 0.5))
  best[] <- c(chosen, which.max(gains[chosen, ]))
  ratio <- max(ratios[best[2L]], min(sqrt(2 / sum(df * slopes[, chosen]^2)), 1))
  list(length = lengths[chosen], variance = ratio * noise[best], noise = noise[best])
}

#' Fit each measured term to some residuals
#'
#' @inheritParams run_search
#' @param residuals List from `working_residuals()`.
#' @param par Numeric vector: the point to change.
#' @return The new point.
#' @noRd
fit_moments <- function(space, residuals, par) {
  values <- residuals$values[space$measured$rows]
  noises <- total <- stats::var(values)
  for (term in if (isTRUE(total > 0 && total < Inf)) space$measured$terms) {
    sized <- space$term == term$term & space$sets_size
    ranged <- space$term == term$term & space$unit == "length"
    logs <- seq.int(min(space$from[ranged] - 2, 0), max(space$to[ranged], 0), by = 0.5)
    fit <- fit_mean_squares(term, values, exp(logs), min(residuals$most_noise, Inf))
    par[sized] <- log(residuals$variance(fit$variance) / sum(sized) / space$response$spread)
    curvature <- origin_curvatures[space$type[ranged]]
    par[ranged] <- log(fit$length * sqrt(pmax.int(curvature, 1, na.rm = TRUE)))
    noises <- c(noises, fit$noise)
  }
  if (length(noises) > 1L) {
    # Terms may explain the same variation, so their shares cannot simply be taken off the noise.
    noise <- max(total - sum(total - noises), min(noises) / 10)
    par[space$unit == "response variance"] <- log(noise / space$response$spread)
    par[space$unit == "response sd"] <- log(noise / space$response$spread) / 2
  }
  clamp(par, space$lower, space$upper)
}

#' Residuals on the scale of the latent values
#'
#' @inheritParams run_search
#' @param latent Numeric vector.
#' @param fitted Flag: whether those are a posterior mode, near which the scores are linear.
#' @return A list of the `values`, a function that gives the latent `variance` behind theirs, and
#'   any `most_noise` that they can have.
#' @noRd
working_residuals <- function(problem, space, latent, fitted) {
  if (!space$response$in_response_units) {
    terms <- .Call(ffi_likelihood_terms, problem$likelihood, problem$data, latent)
    weight <- mean(abs(terms$second))
    # A class or a small count says too little to be transformed. Its score is linear in exp(f).
    if (fitted || isTRUE(weight < 2)) {
      return(list(values = terms$first / max(weight, 1e-8), variance = log1p))
    }
  }
  # With no dispersion and no other term, one term must hold all that varies beyond the sites' own
  # noise. Twice that noise allows for the error of so rough a transformation.
  alone <- !space$response$in_response_units && !any(space$block == "observation") &&
    length(unique(space$table$term[space$table$block == "kernel"])) == 1L
  most_noise <- if (alone) 2 * mean(1 / site_weights(problem))
  list(values = rough_latent(problem) - latent, variance = identity, most_noise = most_noise)
}

#' A start for every parameter. What cannot be measured is central, or shares the variance equally.
#'
#' @inheritParams run_search
#' @noRd
moment_start <- function(problem, space) {
  start <- ifelse(space$block == "observation", space$given, place(space, 0.5))
  start[space$unit %in% amplitude_units] <- 0
  start[space$sets_size | space$unit %in% noise_units] <- -log(1 + sum(space$sets_size))
  for (i in which(lengths(space$choices) > 0L)) start[i] <- space$choices[[i]][1L]
  start <- clamp(as.double(start), space$lower, space$upper)
  if (length(space$measured$terms) == 0L) {
    return(start)
  }
  mean <- prior_mean(problem$design, rough_coefficients(problem))
  fit_moments(space, working_residuals(problem, space, mean, FALSE), start)
}

#' A list of one new start if an optimum has left a clear signal along a term's inputs, or else none
#'
#' Strong terms can hide a weak one from the first start, and the tail of a skewed input can hide
#' the detail in its bulk. So each size of cell gets a score test for correlated residuals, in which
#' crowded cells count the most. But a shorter range costs a term about as much as the information
#' in its variance, so a term that holds much is left as it is.
#'
#' @inheritParams working_residuals
#' @param run The optimum.
#' @noRd
leftover_starts <- function(problem, space, latent, run) {
  terms <- Filter(function(term) length(term$lengths) > 0L, space$measured$terms)
  residuals <- if (length(terms) > 0L) working_residuals(problem, space, latent, TRUE)
  values <- residuals$values[space$measured$rows]
  if (is.null(values) || !isTRUE(stats::var(values) > finest_share * space$response$spread)) {
    return(NULL) # all that is left may be the error of knots
  }
  start <- run$par
  for (term in terms) {
    sums <- sums_within(c(scale(values)), term)
    scores <- pmax(sums$products, 0) / sqrt(sums$squared_products + 1)
    excess <- scores * sqrt(2 / term$cells) # of the mean square between cells over that of noise
    # False alarms are expensive past a few hundred cells, so their chance falls with that number.
    gains <- term$cells / 2 * (excess - log1p(excess)) - pmax(log(term$cells / explored_rows), 0)
    best <- which.max(gains)
    sized <- space$term == term$term & space$sets_size
    if (gains[best] > max(least_signal, diag(run$information)[sized])) {
      variance <- stats::var(values) * sums$products[best] / sums$squared_products[best]
      # The term must go on holding what it had.
      start[sized] <- pmax(start[sized], log(residuals$variance(variance) / space$response$spread))
      ranged <- space$term == term$term & space$unit == "length"
      start[ranged] <- max(log(6 * term$distance[best]) / 2, space$from[ranged] - 2) # cells' width
    }
  }
  if (!identical(start, run$par)) list(clamp(start, space$lower, space$upper))
}
