# Maps of areas, drawn as polygons.

#' Polygons as plain vectors, so that a saved fit can be drawn without sf
#'
#' @param polygons An `sfc` of polygons.
#' @param area Integer vector: the area to which each belongs, or `NA`.
#' @return A list of the vertices `x` and `y`, with `NA` after each ring; the `area` of each vertex;
#'   and whether they are `longlat`. `NULL` if there are none.
#' @noRd
area_outlines <- function(polygons, area) {
  rings <- lapply(unclass(polygons)[!is.na(area)], function(shape) {
    if (inherits(shape, "MULTIPOLYGON")) unlist(shape, recursive = FALSE) else unclass(shape)
  })
  area <- rep(area[!is.na(area)], lengths(rings))
  rings <- unlist(rings, recursive = FALSE, use.names = FALSE)
  if (length(rings) == 0L) {
    return(NULL)
  }
  coordinate <- function(j) unlist(lapply(rings, function(ring) c(unname(ring[, j]), NA)))
  list(
    x = coordinate(1L), y = coordinate(2L), area = rep(area, vapply(rings, nrow, 0L) + 1L),
    longlat = isTRUE(sf::st_is_longlat(sf::st_crs(polygons)))
  )
}

#' Maps of an areal term and its standard error, or without polygons its intervals in order
#'
#' @inheritParams smooth_panels
#' @noRd
area_panels <- function(field, fit, at, style) {
  outlines <- field[["outlines"]]
  if (is.null(outlines)) {
    return(level_panels(field, fit, at, style))
  }
  areas <- unique(outlines$area)
  values <- at(inputs_at(fit, field$columns[1L], areas))
  outlines$area <- match(outlines$area, areas)
  map <- function(z, ...) {
    outline_panel(outlines, stats::setNames(z, level_labels(field$levels, areas)), ...)
  }
  list(
    map(values$fit, field$label, palette = "Blue-Red 3", centred = TRUE),
    map(values$se.fit, "Standard error", palette = "Heat 2", reversed = TRUE)
  )
}

#' @param outlines List from `area_outlines()`.
#' @param z Numeric vector with a value for each area.
#' @param main String.
#' @param ... What `colour_scale()` reads.
#' @noRd
outline_panel <- function(outlines, z, main, ...) {
  ends <- cbind(range(outlines$x, na.rm = TRUE), range(outlines$y, na.rm = TRUE))
  asp <- if (outlines$longlat) 1 / max(cospi(mean(ends[, 2L]) / 180), 0.1) else 1
  axes <- if (outlines$longlat) c("Longitude", "Latitude") else c("East", "North")
  list(
    draw = draw_areas, key = TRUE, x = outlines$x, y = outlines$y, area = outlines$area, z = z,
    xlab = axes[1L], ylab = axes[2L], main = main, asp = asp,
    shape = diff(ends[, 1L]) / (asp * diff(ends[, 2L])), ...
  )
}

#' @param panel List from `outline_panel()`.
#' @inheritParams function_panels
#' @noRd
draw_areas <- function(panel, style) {
  scale <- colour_scale(panel)
  breaks <- seq(scale$limits[1L], scale$limits[2L], length.out = length(scale$colours) + 1L)
  colours <- scale$colours[findInterval(panel$z, breaks, all.inside = TRUE)]
  open_panel(panel, style, panel$x, panel$y, asp = panel$asp)
  # Areas do not overlap, so all those of one colour make one path, with their holes left open.
  paths <- split(seq_along(panel$x), colours[panel$area])
  for (colour in names(paths)) {
    vertices <- utils::head(paths[[colour]], -1L)
    graphics::polypath(
      panel$x[vertices], panel$y[vertices],
      col = colour, border = colour, lwd = 0.3, rule = "evenodd"
    )
  }
  # Borders would hide the colours of many small areas.
  if (length(panel$z) <= 1000L) graphics::lines(panel$x, panel$y, col = "grey40", lwd = 0.4)
  if (!is.null(style$overlay)) style$overlay()
  draw_key(scale$colours, scale$limits)
}

#' The mean of each area's vertices, or `NA` if it has no polygon
#'
#' @param field An areal field with `outlines`.
#' @noRd
area_centres <- function(field) {
  outlines <- field$outlines
  area <- factor(outlines$area, seq_len(level_count(field)))
  centre <- function(values) as.vector(tapply(values, area, mean, na.rm = TRUE))
  cbind(centre(outlines$x), centre(outlines$y))
}
