# What the data say about the size of each parameter. Everything here scales with the inputs and the
# responses, which is what makes a search the same in any units.

#' The size of the variation that the kernel and the noise have to explain
#'
#' @param problem List from `exact_problem()` or `latent_problem()`.
#' @return A list: the `residuals` of a rough latent function (the last, of several) about the mean,
#'   their mean square (`level`) and variance (`spread`), and whether they are `in_response_units`.
#' @noRd
response_scales <- function(problem) {
  likelihood <- problem[["likelihood"]]
  design <- problem$design
  rough <- rough_latent(problem)
  residuals <- rough - design$offset
  mean_square <- function(summary) summary$mean^2 + summary$sd^2
  rounding <- 1e-26 * mean_square(column_summaries(residuals))
  if (design$method != "fixed") residuals <- least_squares_residuals(design, residuals)
  in_units <- is.null(likelihood) || likelihood_traits(likelihood)$latent_in_response_units
  whole <- column_summaries(as.double(rough))
  left <- column_summaries(residuals)
  sizes <- c(left$sd^2, mean_square(left), mean_square(whole), 1)
  if (!isTRUE(all(sizes < 1e280)) || max(-whole$least, whole$most) > 0 && sizes[3L] < 1e-280) {
    refuse("`y` is too large or too small for its variance to be computed. Rescale it.")
  }
  if (!in_units) sizes <- pmax(sizes, 0.1)
  # Responses that the mean fits exactly have no spread, so the next size stands in for it.
  spread <- sizes[sizes > rounding][1L]
  if (length(residuals) > nrow(problem$x)) residuals <- utils::tail(residuals, nrow(problem$x))
  list(
    residuals = residuals, level = max(sizes[2L], spread), spread = spread,
    in_response_units = in_units, centre = whole$mean
  )
}

#' The extent and the resolution of the inputs that one part of a kernel reads
#'
#' @param x Numeric matrix.
#' @param columns Integer vector: those inputs.
#' @param per_column Flag: whether each column has a length scale of its own.
#' @return A list: each column's `sd`; the `radius` of the inputs; and the `spacing` of close
#'   neighbours over that radius.
#' @noRd
input_scales <- function(x, columns, per_column) {
  sd <- column_summaries(x, columns)$sd
  if (!any(sd > 0)) {
    return(list(sd = rep(1, length(sd)), radius = 1, spacing = 1))
  }
  radius <- max(sd) * sqrt(sum((sd / max(sd))^2))
  sd[sd == 0] <- max(sd)
  units <- replace(numeric(ncol(x)), columns, if (per_column) sd * sqrt(length(sd)) else radius)
  probes <- spread_positions(nrow(x), clamp(4e5 %/% (as.double(nrow(x)) * length(sd)), 5L, 24L))
  spacing <- median_spacing(x, probes, least = 1e-12, units = units)
  list(sd = sd, radius = radius, spacing = min(spacing, 1))
}

#' The median distance from some rows to their nearest neighbours
#'
#' @param points Numeric matrix.
#' @param probes Numeric vector of row numbers.
#' @param group `NULL`, or a numeric vector: only rows of one group are neighbours.
#' @param least Number: rows nearer than this are passed over.
#' @param units Numeric vector: the unit of each column, or 0 for one that does not count.
#' @noRd
median_spacing <- function(points, probes, group = NULL, least = 0, units = rep(1, ncol(points))) {
  squares <- .Call(ffi_nearest_squares, points, units, group, as.double(probes), least^2)
  sqrt(sort.int(squares)[ceiling(length(probes) / 2)])
}

#' The least gap between distinct values in any column
#'
#' @param x Numeric matrix.
#' @param otherwise Number to give if every column is constant.
#' @noRd
least_gap <- function(x, otherwise) {
  gaps <- unlist(lapply(seq_len(ncol(x)), function(j) diff(sort(unique(x[, j])))))
  if (length(gaps) > 0L) min(gaps) else otherwise
}

#' The frequencies at which the residuals oscillate most, strongest first
#'
#' @param x Numeric matrix; each column is searched on its own.
#' @param residuals Numeric vector.
#' @param count Whole number: the most peaks to give.
#' @inheritParams with_harmonics
#' @noRd
peak_frequencies <- function(x, residuals, count, harmonics = 1L) {
  rows <- representative_rows(x, 10000L)
  peaks <- lapply(seq_len(ncol(x)), function(j) {
    sorted <- rows[order(x[rows, j])]
    column <- x[sorted, j] - x[sorted[1L], j]
    if (length(unique(column)) < 6L) {
      return(NULL)
    }
    # A trend would bury the peaks under its own power.
    trend <- outer(2 * column / max(column) - 1, 0:2, "^")
    spectrum <- power_spectrum(column, stats::.lm.fit(trend, residuals[sorted])$residuals)
    spectrum <- with_harmonics(spectrum, harmonics)
    power <- spectrum$power
    cbind(spectrum$cycles / spectrum$span, power / mean(power))[is_peak(power), , drop = FALSE]
  })
  peaks <- do.call(rbind, c(list(matrix(0, 0L, 2L)), peaks))
  utils::head(peaks[order(-peaks[, 2L]), 1L], count)
}

#' Describe where a parameter may lie, in multiples of a natural size
#'
#' @param scale Number: that size.
#' @param bounds Two numbers: the default limits of the search.
#' @param plausible Two numbers: the range over which starts are spread.
#' @param origin Number from which a real parameter is measured.
#' @param choices Numeric vector of starts, best first, for a parameter with many narrow optima.
#' @noRd
parameter_range <- function(scale, bounds, plausible, origin = 0, choices = NULL) {
  list(scale = scale, origin = origin, bounds = bounds, plausible = plausible, choices = choices)
}

# One function for each unit of `kernel_parameter_table()` and `likelihood_parameter_table()`. Each
# takes the parameter's row `p` of the table, the `response` scales, and the `inputs` scales with
# the columns `x` that the parameter concerns.
unit_ranges <- list(
  variance = function(p, response, inputs, x) {
    if (!p$sets_size) {
      return(parameter_range(1, c(1e-8, 1e8), c(0.05, 1)))
    }
    excess <- response$level / response$spread
    most <- if (response$in_response_units) c(1e6, 2) else c(1e4, 10)
    parameter_range(
      response$spread / p$cofactor, c(1e-8, most[1L] * excess), c(0.05, most[2L] * excess)
    )
  },
  slope_variance = function(p, response, inputs, x) {
    range <- unit_ranges$variance(p, response)
    square <- max(mean(rowSums(x^2)), inputs$radius^2)
    range$scale <- range$scale / square
    range$bounds[2L] <- range$bounds[2L] * square / inputs$radius^2
    range
  },
  length = function(p, response, inputs, x) {
    shortest <- min(inputs$spacing, 0.3)
    parameter_range(inputs$size, c(shortest / 100, 1e4), c(shortest, 3))
  },
  period = function(p, response, inputs, x) {
    peaks <- function(...) 1 / peak_frequencies(x, response$residuals, ...) / inputs$size
    # A spiky cycle spreads its power over many harmonics, none of which need stand out.
    choices <- c(peaks(6L), peaks(3L, harmonics = 8L), 2, 5)
    shortest <- min(2 * least_gap(x, inputs$size) / inputs$size, 1)
    parameter_range(inputs$size, c(shortest, 1e3), c(shortest, 5), choices = choices)
  },
  frequency = function(p, response, inputs, x) {
    choices <- c(peak_frequencies(x, response$residuals, 6L) * inputs$size, 0.05)
    highest <- inputs$size / (2 * least_gap(x, inputs$size))
    parameter_range(1 / inputs$size, c(0, highest), c(0, highest), choices = choices)
  },
  squared_frequency = function(p, response, inputs, x) {
    range <- unit_ranges$length(p, response, inputs, x)
    parameter_range((2 * pi * range$scale)^-2, rev(range$bounds)^-2, rev(range$plausible)^-2)
  },
  location = function(p, response, inputs, x) {
    origin <- min(x)
    shares <- c(8, 4, 12, 6, 10, 2, 14, 7, 9, 5, 11, 3, 13, 1, 15) / 16
    choices <- (stats::quantile(x, shares, names = FALSE) - origin) / inputs$size
    bounds <- c(0, max(x) - origin) / inputs$size
    parameter_range(inputs$size, bounds, bounds, origin, choices)
  },
  # Points are about a length scale apart, so a tenth of the inputs' spread is a large step.
  "inducing input" = function(p, response, inputs, x) {
    parameter_range(inputs$sd[p$columns] / 10, c(-Inf, Inf), c(0, 0), origin = p$value)
  },
  steepness = function(p, response, inputs, x) {
    parameter_range(
      1 / inputs$size, c(1e-2, 100 / inputs$spacing), c(2, max(4, 1 / inputs$spacing))
    )
  },
  # The formula interface scales the columns of a projection, so a loading is a ratio of like sizes.
  loading = function(p, response, inputs, x) parameter_range(1, c(-1e3, 1e3), c(-0.5, 0.5)),
  # Half the log ratio of two ranges. The bounds allow a ratio of 15 in any direction. Thin ellipses
  # find points that line up by chance: with a ratio of 1,000, most fits to noise interpolate it.
  log_stretch = function(p, response, inputs, x) {
    parameter_range(1, c(-1, 1) * log(15) / 2, c(-0.4, 0.4))
  },
  # atanh() of a correlation.
  fisher_z = function(p, response, inputs, x) parameter_range(1, c(-7, 7), c(0, 1.5)),
  smoothness = function(p, response, inputs, x) parameter_range(1, c(0.05, 100), c(0.5, 4)),
  dimensionless = function(p, response, inputs, x) {
    if (is.na(p$least)) {
      return(parameter_range(1, c(1e-3, 1e4), c(0.3, 3)))
    }
    parameter_range(1 / p$cofactor, c(p$least, p$most), c(1, 20))
  },
  odds = function(p, response, inputs, x) parameter_range(1, c(p$least, p$most), c(0.5, 2)),
  # The start comes from the shares of the grades, and any signal widens the gaps.
  "threshold gap" = function(p, response, inputs, x) {
    parameter_range(1, c(p$least, p$most), p$value * c(1, 2))
  },
  # It has the unit of y^(2 - power): the root of that of y, give or take another root.
  "tweedie dispersion" = function(p, response, inputs, x) {
    reach <- 1e8 * exp(abs(response$centre) / 2)
    parameter_range(exp(response$centre / 2), c(1 / reach, reach), c(0.5, 8))
  },
  "response variance" = function(p, response, inputs, x) {
    bounds <- c(1e-8, 1e4 * response$level / response$spread)
    parameter_range(response$spread / p$cofactor, bounds, c(0.003, 0.7))
  },
  "response sd" = function(p, response, inputs, x) {
    range <- unit_ranges[["response variance"]](p, response)
    parameter_range(sqrt(range$scale), sqrt(range$bounds), sqrt(range$plausible))
  },
  coefficient = function(p, response, inputs, x) {
    scale <- if (response$in_response_units) sqrt(response$spread) else 1
    parameter_range(scale, c(-Inf, Inf), c(0, 0), origin = p$value)
  }
)

#' Find the range of each parameter
#'
#' @param table List from `parameter_table()`.
#' @param problem List from `exact_problem()` or `latent_problem()`.
#' @param response List from `response_scales()`.
#' @return A list with a `parameter_range()` for each free parameter.
#' @noRd
parameter_ranges <- function(table, problem, response) {
  measured <- list()
  lapply(which(table$free), function(i) {
    p <- lapply(table, `[[`, i)
    if (is.null(p$columns)) {
      return(unit_ranges[[p$unit]](p, response))
    }
    read <- unique(unlist(table$columns[table$leaf == p$leaf]))
    per_column <- length(p$columns) < length(read)
    key <- paste(c(per_column, read), collapse = " ")
    # Passed as a lazy argument, since only some units need it.
    measure <- function() {
      if (is.null(measured[[key]])) {
        measured[[key]] <<- input_scales(problem$x, read, per_column)
      }
      inputs <- measured[[key]]
      inputs$size <- inputs$radius
      if (per_column) inputs$size <- inputs$sd[read == p$columns] * sqrt(length(read))
      inputs
    }
    unit_ranges[[p$unit]](p, response, measure(), problem$x[, p$columns, drop = FALSE])
  })
}
