# Panels that check a model against its leave-one-out predictions.

#' @param model Checked model.
#' @param space List from `input_space()`, or `NULL` to use the order of the rows.
#' @param style List from `plot_style()`.
#' @param seed The user's argument.
#' @noRd
check_panels <- function(model, space, style, seed) {
  left_out <- loo_gp(model)
  scores <- with_seed(seed, loo_normal_scores(model, left_out))
  rows <- which(!is.na(scores) & prior_weights(model) > 0)
  left_out <- outcome_of(model[["likelihood"]])$loo_places(model, left_out)[rows, ]
  scores <- scores[rows]
  calibration <- if (predicts_classes(model)) {
    reliability_panel(left_out, style)
  } else {
    coverage_panel(scores, style)
  }
  list(
    quantile_panel(scores, style),
    residual_panel(left_out$mean, scores, "Leave-one-out prediction", style),
    calibration, input_panel(space, rows, scores, style)
  )
}

#' The probabilities below the two ends of a band
#'
#' @inheritParams check_panels
#' @noRd
band_tails <- function(style) {
  c(1 - style$level, 1 + style$level) / 2
}

#' @param scores Numeric vector of quantile residuals.
#' @inheritParams check_panels
#' @noRd
quantile_panel <- function(scores, style) {
  n <- length(scores)
  # The tails matter most, so thinning keeps all their points.
  outermost <- seq_len(min(n, 200L))
  ranks <- sort(unique(c(drawn_rows(n), outermost, n + 1L - outermost)))
  normal <- stats::qnorm(stats::ppoints(n)[ranks])
  end <- function(tail) stats::qnorm(stats::qbeta(tail, ranks, n + 1 - ranks))
  tails <- band_tails(style)
  list(
    draw = draw_check, x = normal, y = sort(scores)[ranks],
    band = list(x = normal, lower = end(tails[1L]), upper = end(tails[2L])),
    line = c(0, 1), xlab = "Normal quantile", ylab = "Quantile residual", main = "Distribution"
  )
}

#' Residuals against a variable, with their means in bins of equal counts
#'
#' @param x Vector of numbers, Dates or times.
#' @inheritParams quantile_panel
#' @param xlab String.
#' @noRd
residual_panel <- function(x, scores, xlab, style) {
  bins <- binned_means(as.double(x), scores, clamp(length(x) %/% 15L, 1L, 20L))
  half <- stats::qnorm(band_tails(style)[2L]) / sqrt(bins$count)
  rows <- drawn_rows(length(x))
  list(
    draw = draw_check, x = x[rows], y = scores[rows], trend = bins,
    band = list(x = bins$x, lower = -half, upper = half), line = c(0, 0), xlab = xlab,
    ylab = "Quantile residual", main = "Residuals and their means"
  )
}

#' @param x,y Numeric vectors.
#' @param count Whole number of bins; equal values of `x` share one.
#' @noRd
binned_means <- function(x, y, count) {
  sums <- unname(rowsum(cbind(1, x, y), ceiling(count * rank(x) / length(x))))
  list(x = sums[, 2L] / sums[, 1L], y = sums[, 3L] / sums[, 1L], count = sums[, 1L])
}

#' How often classes occur against how probable they were
#'
#' @inheritParams loo_normal_scores
#' @noRd
reliability_panel <- function(left_out, style) {
  probability <- left_out[["probability"]]
  bins <- if (is.null(probability)) {
    reliability_table(left_out$observed, left_out$mean, 10L)
  } else {
    reliability_table(c(col(probability) == as.integer(left_out$observed)) + 0, c(probability), 10L)
  }
  end <- function(tail) stats::qbinom(tail, bins$n, bins$mean_probability) / bins$n
  tails <- band_tails(style)
  list(
    draw = draw_check, trend = list(x = bins$mean_probability, y = bins$observed_frequency),
    band = list(x = bins$mean_probability, lower = end(tails[1L]), upper = end(tails[2L])),
    line = c(0, 1), xlab = "Predicted probability", ylab = "Observed frequency",
    main = "Calibration"
  )
}

#' How often central prediction intervals hold the response
#'
#' @inheritParams quantile_panel
#' @noRd
coverage_panel <- function(scores, style) {
  nominal <- seq(0, 1, 0.05)
  n <- length(scores)
  covered <- stats::ecdf(abs(2 * stats::pnorm(scores) - 1))(nominal)
  ends <- lapply(band_tails(style), function(tail) stats::qbinom(tail, n, nominal) / n)
  list(
    draw = draw_check, trend = list(x = nominal, y = covered),
    band = list(x = nominal, lower = ends[[1L]], upper = ends[[2L]]), line = c(0, 1),
    xlab = "Probability of the interval", ylab = "Share of responses inside", main = "Calibration"
  )
}

#' Residuals on a map, along the input on which their means vary most, or in the order of the rows
#'
#' @inheritParams check_panels
#' @param rows Integer vector: the rows of the model that have `scores`.
#' @inheritParams quantile_panel
#' @noRd
input_panel <- function(space, rows, scores, style) {
  if (is.null(space)) {
    return(residual_panel(rows, scores, "Row", style))
  }
  x <- space$x[rows, , drop = FALSE]
  if (ncol(x) == 2L) {
    places <- residual_places(x, scores)
    return(list(
      draw = draw_residual_map, key = TRUE, x = axis_values(places$x, space, 1L),
      y = axis_values(places$y, space, 2L), z = places$z, asp = space$asp,
      xlab = space$names[1L], ylab = space$names[2L], main = "Quantile residuals"
    ))
  }
  pattern <- apply(x, 2L, function(values) {
    bins <- binned_means(values, scores, 10L)
    sum(bins$count * bins$y^2)
  })
  j <- which.max(pattern)
  residual_panel(axis_values(x[, j], space, j), scores, space$names[j], style)
}

#' Residuals by place, or by cell if the places are many or fill a grid
#'
#' Thinning would leave stripes on a grid, and points drawn over each other would hide all but the
#' last.
#'
#' @param x Numeric matrix with two columns.
#' @inheritParams quantile_panel
#' @return A list of `x`, `y` and `z`, which for cells is a matrix as in `image()`.
#' @noRd
residual_places <- function(x, scores) {
  pooled <- function(place) c(rowsum(scores, place) / sqrt(rowsum(scores^0, place)))
  sites <- distinct_rows(x, c(TRUE, TRUE))
  count <- length(sites$first)
  lines <- lapply(1:2, function(j) sort(unique(x[, j])))
  on_grid <- prod(lengths(lines)) <= 4 * count && min(lengths(lines)) > 4L
  if (!on_grid && (count == length(drawn_rows(count)) || min(lengths(lines)) == 1L)) {
    return(list(x = x[sites$first, 1L], y = x[sites$first, 2L], z = pooled(sites$index)))
  }
  # A cell takes equally many of a grid's lines, or about eight scattered places.
  axes <- lapply(1:2, function(j) {
    own <- lines[[j]]
    side <- round(min(sqrt(count / 8), 60))
    bin <- if (on_grid) {
      ceiling(seq_along(own) / ceiling(length(own) / 80))
    } else {
      pmax(ceiling(side * (own - own[1L]) / diff(range(own))), 1)
    }
    centres <- if (on_grid) {
      c(tapply(own, bin, mean), use.names = FALSE)
    } else {
      own[1L] + (seq_len(side) - 0.5) * diff(range(own)) / side
    }
    list(centres = centres, cell = bin[match(x[, j], own)])
  })
  z <- matrix(NA_real_, length(axes[[1L]]$centres), length(axes[[2L]]$centres))
  cell <- axes[[1L]]$cell + nrow(z) * (axes[[2L]]$cell - 1)
  z[sort(unique(cell))] <- pooled(cell)
  list(x = axes[[1L]]$centres, y = axes[[2L]]$centres, z = z)
}

#' @param panel List with a `band`, the intercept and slope of a `line`, and perhaps points (`x` and
#'   `y`) and a `trend`.
#' @inheritParams check_panels
#' @noRd
draw_check <- function(panel, style) {
  band <- panel$band
  x <- if (is.null(panel[["x"]])) band$x else panel$x
  open_panel(panel, style, x, c(panel[["y"]], panel$trend$y, band$lower, band$upper))
  draw_band(band$x, band$lower, band$upper, "grey88")
  graphics::abline(coef = panel$line, col = "grey50")
  if (!is.null(panel[["x"]])) draw_points(panel$x, panel$y)
  if (!is.null(panel$trend)) {
    graphics::lines(panel$trend, type = "o", pch = 16L, cex = 0.8, lwd = 2, col = group_colours(1L))
  }
}

#' @param panel List from `input_panel()`.
#' @inheritParams check_panels
#' @noRd
draw_residual_map <- function(panel, style) {
  colours <- grDevices::hcl.colors(25L, "Blue-Red 3")
  open_panel(panel, style, panel$x, panel$y, asp = panel$asp)
  if (is.matrix(panel$z)) {
    graphics::image(
      as.double(panel$x), as.double(panel$y), pmin(pmax(panel$z, -3), 3),
      zlim = c(-3.125, 3.125), col = colours, add = TRUE
    )
  }
  if (!is.null(style$overlay)) style$overlay()
  if (!is.matrix(panel$z)) {
    crowded <- length(panel$z) > 500L
    graphics::points(
      panel$x, panel$y,
      pch = 21L, bg = colours[13L + round(4 * clamp(panel$z, -3, 3))], lwd = 0.5,
      col = if (crowded) NA else "grey50", cex = if (crowded) 0.6 else 1
    )
  }
  draw_key(colours, c(-3.125, 3.125))
}
