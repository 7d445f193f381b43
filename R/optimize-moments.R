# A start from the data's own moments. For each term, the rows are split into nested cells along its
# inputs, and a variance and a range are fitted to the mean squares between cells of every size.
# That takes one sort, and sees a signal however fine or weak, which a subset of the rows would not.

# A gain in Whittle's log likelihood that noise alone gives about one term in a hundred.
least_signal <- 3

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
  if (!any(space$block == "kernel") || !is.null(problem$classes)) {
    return(list(plain = !any(space$block == "kernel")))
  }
  rows <- spread_positions(nrow(problem$x), 1e5)
  x <- problem$x[rows, , drop = FALSE]
  unit <- replace(table$value, table$free, space$scale)
  inputs <- term_inputs(table)
  terms <- lapply(inputs, function(term) {
    if (term$measurable) {
      points <- x[, term$columns, drop = FALSE] / rep(unit[term$lengths], each = nrow(x))
      c(term, nested_cells(points, term_groups(x, term$by)))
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

#' Number the groups that some columns define, or give 1 for every row if there are none
#'
#' @param x Numeric matrix.
#' @param by Integer vector of columns, or `NULL`.
#' @noRd
term_groups <- function(x, by) {
  if (length(by) > 0L) distinct_rows(x, seq_len(ncol(x)) %in% by)$kind else rep.int(1L, nrow(x))
}

#' Cut each group into cubes, each half as wide as the last
#'
#' @param points Numeric matrix with up to three columns, or none.
#' @param group Integer vector.
#' @return A list: an `order` of the rows in which every cell is a run; and for each level, from the
#'   whole down to single rows, the `ends` of the runs, their number (`cells`), and the mean square
#'   `distance` between two rows of a cell along one input, which is infinite across groups.
#' @noRd
nested_cells <- function(points, group) {
  n <- nrow(points)
  d <- ncol(points)
  # The finest cubes are a thousandth of an even spacing, for clusters and outliers.
  bits <- if (d > 0L) ceiling(log2(n) / d) + 10L else 0L
  points <- points - rep(apply(points, 2L, min), each = n)
  # The odd scale keeps the points of a grid off the faces, where rounding would choose their side.
  cubes <- floor(points * (0.9871 * 2^bits / max(points, 1e-300)))
  # Morton's key interleaves the bits of the coordinates.
  spread <- 0
  for (bit in seq_len(bits * (d > 1L))) spread <- c(spread, spread + 2^(d * (bit - 1L)))
  key <- c(matrix(if (d > 1L) spread[c(1 + cubes)] else cubes, n) %*% 2^(seq_len(d) - 1L))
  order <- order(group, key)
  key <- key[order] + (group[order] %% 2L) * 2^(d * bits) # neighbouring groups never merge
  ends <- list(seq_len(n))
  for (level in 0:bits) {
    last <- c(key[-1L] != key[-length(key)], TRUE)
    if (!all(last)) ends <- c(list(ends[[1L]][last]), ends)
    key <- floor(key[last] / 2^d)
  }
  grouped <- length(key) > 1L
  layout <- list(order = order, ends = c(if (grouped) list(n), ends))
  layout$cells <- lengths(layout$ends)
  within <- numeric(length(layout$cells))
  for (j in seq_len(d)) within <- within + squares_within(layout, points[, j])
  layout$distance <- 2 * within / pmax(d * (n - layout$cells), 1)
  if (grouped) layout$distance[1L] <- Inf
  layout
}

#' The sum of squares within the cells of each level
#'
#' @param layout List from `nested_cells()`.
#' @param values Numeric vector with one value per row.
#' @noRd
squares_within <- function(layout, values) {
  values <- values[layout$order] - mean(values)
  totals <- cumsum(values)
  between <- vapply(layout$ends, function(ends) {
    before <- c(0L, ends[-length(ends)])
    sum((totals[ends] - c(0, totals[before]))^2 / (ends - before))
  }, 0)
  pmax(sum(values^2) - between, 0)
}

#' Fit one term and independent noise to the mean squares of residuals, by Whittle's likelihood
#'
#' If two rows of a cell have correlation c, a term of variance v adds v (n - m) (1 - c) to the sum
#' of squares within m cells. For an RBF and normal cells, c = (1 + distance / length^2)^(-d / 2).
#'
#' @inheritParams squares_within
#' @param lengths Numeric vector of the length scales to try.
#' @return A list: the best `length`, `variance` and `noise`, and the `gain` over noise alone.
#' @noRd
fit_mean_squares <- function(layout, values, lengths) {
  n <- length(values)
  df <- diff(layout$cells)
  squares <- pmax(-diff(squares_within(layout, values)), 0) + .Machine$double.xmin
  correlation <- (1 + outer(layout$distance, lengths^-2))^(-max(length(layout$columns), 1L) / 2)
  slopes <- pmax(-diff((n - layout$cells) * (1 - correlation)), 0) / df
  ratios <- exp(seq(-log(n), 12, by = 0.7))
  expected <- 1 + outer(slopes, ratios)
  noise <- colSums(squares / expected) / (n - 1)
  gains <- ((n - 1) * log(sum(squares) / (n - 1) / noise) - colSums(df * log(expected))) / 2
  best <- which(gains == max(gains), arr.ind = TRUE)[1L, , drop = FALSE]
  # Without a signal the term starts smooth, and a standard error away from nothing.
  chosen <- if (gains[best] > least_signal) best[1L] else which.min(abs(log(lengths) + 0.5))
  best[] <- c(chosen, which.max(gains[chosen, ]))
  ratio <- max(ratios[best[2L]], min(sqrt(2 / sum(df * slopes[, chosen]^2)), 1))
  list(
    length = lengths[chosen], variance = ratio * noise[best], noise = noise[best], gain = max(gains)
  )
}

#' What some latent values leave unexplained, on their own scale
#'
#' @inheritParams run_search
#' @param latent Numeric vector.
#' @return A list of the `values`, and a function that gives the latent `variance` behind theirs.
#' @noRd
working_residuals <- function(problem, space, latent) {
  if (!space$response$in_response_units) {
    terms <- .Call(ffi_likelihood_terms, problem$likelihood, problem$data, latent)
    weight <- mean(abs(terms$second))
    # A class or a small count says too little to be transformed. Its score is linear in exp(f).
    if (isTRUE(weight < 2)) {
      return(list(values = terms$first / max(weight, 1e-8), variance = log1p))
    }
  }
  list(values = rough_latent(problem) - latent, variance = identity)
}

#' A start for every parameter, or a new one for the terms that an optimum has left a signal in
#'
#' @inheritParams run_search
#' @param par Numeric vector: the optimum, or `NULL`.
#' @param latent Numeric vector: its latent values.
#' @return A point, or `NULL` if the optimum leaves no signal.
#' @noRd
moment_start <- function(problem, space, par = NULL,
                         latent = prior_mean(problem$design, rough_coefficients(problem))) {
  start <- if (is.null(par)) central_start(space) else par
  measured <- space$measured
  if (length(measured$terms) == 0L) {
    return(if (is.null(par)) start)
  }
  residuals <- working_residuals(problem, space, latent)
  values <- residuals$values[measured$rows]
  noises <- total <- stats::var(values)
  for (term in measured$terms) {
    own <- space$term == term$term
    ranged <- own & space$unit == "length"
    logs <- seq(min(space$from[ranged] - 2, 0), max(space$to[ranged], 0), by = 0.4)
    fit <- fit_mean_squares(term, values, exp(logs))
    if (is.null(par) || any(ranged) && fit$gain > 2 * least_signal) {
      sized <- own & space$sets_size
      size <- log(residuals$variance(fit$variance) / sum(sized) / space$response$spread)
      start[sized] <- if (is.null(par)) size else pmax(size, par[sized])
      start[ranged] <- log(fit$length)
      noises <- c(noises, fit$noise)
    }
  }
  # Terms may explain the same variation, so their shares cannot simply be taken off the noise.
  noise <- max(total - sum(total - noises), min(noises) / 10)
  power <- match(space$unit, noise_units)
  start[!is.na(power)] <- log(noise / space$response$spread) / power[!is.na(power)]
  if (is.null(par) || length(noises) > 1L) clamp(start, space$lower, space$upper)
}

#' A point in the middle of the plausible ranges, with the terms sharing the variance
#'
#' @inheritParams run_search
#' @noRd
central_start <- function(space) {
  start <- place(space, 0.5)
  start[space$unit %in% amplitude_units] <- 0
  start[space$block == "observation"] <- space$given[space$block == "observation"]
  start[space$sets_size | space$unit %in% noise_units] <- -log(1 + sum(space$sets_size))
  for (i in which(lengths(space$choices) > 0L)) start[i] <- space$choices[[i]][1L]
  clamp(start, space$lower, space$upper)
}
