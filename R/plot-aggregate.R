# The plot of gp_aggregate().

#' @rdname gp_aggregate
#' @export
plot.gaussianprocesses_aggregate <- function(x, ...) {
  style <- plot_style(0.95, 100L, NULL, NULL, list(...))
  results <- c("estimate", "std.error", "conf.low", "conf.high")
  by <- if (is.data.frame(x)) unclass(x)[intersect(attr(x, "by"), names(x))]
  is_whole <- is.data.frame(x) && all(results %in% names(x)) && all(
    vapply(unclass(x)[results], function(v) is.double(v) && any(is.finite(v)), NA),
    lengths(c(unclass(x)[results], by)) == nrow(x), !vapply(by, anyNA, NA)
  )
  if (!is_whole) refuse("`x` must keep the results of `gp_aggregate()`, and at least one row.")
  panels <- describing(if (inherits(x, "sf")) polygon_panels(x, by) else list(series_panel(x, by)))
  draw_panels(panels, style)
}

#' The series to which each row belongs, as a factor in the order of the rows
#'
#' @param by List of the variables that tell series apart.
#' @param n Whole number of rows.
#' @noRd
series_of <- function(by, n) {
  labels <- if (length(by) > 0L) do.call(paste, c(lapply(unname(by), as.character), sep = ":"))
  labels <- if (is.null(labels)) character(n) else labels
  factor(labels, unique(labels))
}

#' Estimates and intervals along the first variable, in a colour for each value of the others
#'
#' @inheritParams plot.gaussianprocesses_aggregate
#' @inheritParams series_of
#' @noRd
series_panel <- function(x, by) {
  along <- if (length(by) > 0L) by[[1L]] else character(nrow(x))
  names <- if (is_grouping(along)) unique(as.character(along))
  if (!is.null(names)) along <- match(as.character(along), names)
  list(
    draw = draw_series, x = if (inherits(along, c("Date", "POSIXct"))) along else as.double(along),
    fit = x$estimate, lower = x$conf.low, upper = x$conf.high, names = names,
    series = series_of(by[-1L], nrow(x)), xlab = c(names(by), "")[1L], ylab = "Estimate"
  )
}

#' @param panel List from `series_panel()`.
#' @inheritParams function_panels
#' @noRd
draw_series <- function(panel, style) {
  count <- nlevels(panel$series)
  places <- sort(unique(as.double(panel$x)))
  gap <- if (length(places) > 1L) min(diff(places)) else 1
  span <- range(panel[c("fit", "lower", "upper")], finite = TRUE)
  open_panel(
    panel, style, range(panel$x) + c(-0.5, 0.5) * gap,
    span + c(0, if (count > 1L) 0.2 * diff(span) else 0),
    xaxt = if (is.null(panel$names)) "s" else "n"
  )
  if (!is.null(panel$names)) graphics::axis(1L, places, panel$names, gap.axis = 0.25)
  # Series stand side by side, so that their intervals do not hide each other.
  x <- as.double(panel$x) + 0.5 * gap * (as.integer(panel$series) - (count + 1) / 2) / count
  colours <- group_colours(count)
  own <- colours[panel$series]
  graphics::segments(x, panel$lower, x, panel$upper, grDevices::adjustcolor(own, 0.4), lwd = 3)
  for (rows in if (is.null(panel$names)) split(seq_along(x), panel$series)) {
    graphics::lines(x[rows], panel$fit[rows], col = own[rows[1L]])
  }
  graphics::points(x, panel$fit, pch = 16L, col = own)
  if (count > 1L) {
    graphics::legend(
      "top", levels(panel$series),
      col = colours, pch = 16L, ncol = min(count, 4L), bty = "n", cex = 0.8
    )
  }
}

#' A map of the estimates for each series, and of their standard errors if there is just one
#'
#' @inheritParams series_panel
#' @noRd
polygon_panels <- function(x, by) {
  series <- split(seq_len(nrow(x)), series_of(by, nrow(x)))
  map <- function(rows, column, main, ...) {
    values <- x[[column]]
    rows <- rows[!is.na(values[rows])]
    outlines <- area_outlines(sf::st_geometry(x)[rows], seq_along(rows))
    if (!is.null(outlines)) {
      list(outline_panel(outlines, values[rows], main, span = range(values, finite = TRUE), ...))
    }
  }
  if (length(series) > 1L) {
    return(do.call(c, unname(Map(map, series, "estimate", names(series), palette = "Viridis"))))
  }
  c(
    map(series[[1L]], "estimate", "Estimate", palette = "Viridis"),
    map(series[[1L]], "std.error", "Standard error", palette = "Heat 2", reversed = TRUE)
  )
}
