# Maps of a function of two inputs.

#' @inheritParams function_panels
#' @noRd
map_panels <- function(space, evaluate, label, style, observed, centred) {
  grid <- map_grid(space, style)
  at <- function(cells) {
    points <- cbind(grid$x[row(cells)[cells]], grid$y[col(cells)[cells]])
    colnames(points) <- colnames(space$x)
    evaluate(points, c(style, layout = "map"))
  }
  values <- if (is.factor(observed)) class_map(grid$near, at) else at(grid$near)
  rows <- drawn_rows(nrow(space$x))
  map <- function(values, main, palette, ...) {
    z <- array(NA_real_, dim(grid$near))
    z[grid$near] <- values
    list(
      draw = draw_map, key = TRUE, x = axis_values(grid$x, space, 1L),
      y = axis_values(grid$y, space, 2L), z = z, xlab = space$names[1L], ylab = space$names[2L],
      main = main, palette = palette, asp = space$asp, shape = grid$shape, ...
    )
  }
  sites <- space$x[rows, , drop = FALSE]
  fit <- as.matrix(values$fit)
  if (isTRUE(values$classes)) {
    best <- max.col(fit, "first")
    return(list(
      map(
        best, "Most probable class", NULL,
        classes = abbreviate(colnames(fit), 12L), sites = sites, observed = observed[rows]
      ),
      map(fit[cbind(seq_along(best), best)], "Its probability", "Mako")
    ))
  }
  # The maps of several levels or times share their colours, so that they can be compared.
  each <- function(values, title, ...) {
    lapply(seq_len(ncol(values)), function(k) {
      main <- paste(c(colnames(fit)[k], title), collapse = ": ")
      map(values[, k], main, span = range(values), ...)
    })
  }
  c(
    each(fit, label, if (centred) "Blue-Red 3" else "Viridis", centred = centred),
    each(
      as.matrix(values$se.fit), "Standard error", "Heat 2",
      reversed = TRUE, sites = if (nrow(sites) <= 1000L) sites
    )
  )
}

#' The probabilities of three or more classes on a map
#'
#' They are expensive, so they are computed at every other row and column, and in between only where
#' they change quickly. The rest are interpolated.
#'
#' @param near Logical matrix of the cells to fill.
#' @param at Function of such a matrix that evaluates its cells.
#' @noRd
class_map <- function(near, at) {
  if (sum(near) < 1000L) {
    return(at(near))
  }
  rows <- row(near)[near]
  columns <- col(near)[near]
  beside <- function(cell, size, way) cell + way * (cell %% 2L == 0L & cell < size)
  corners <- Map(function(down, across) {
    beside(rows, nrow(near), down) + nrow(near) * (beside(columns, ncol(near), across) - 1L)
  }, c(-1L, 1L, -1L, 1L), c(-1L, -1L, 1L, 1L))
  coarse <- replace(array(FALSE, dim(near)), unlist(corners), TRUE)
  values <- at(coarse)
  around <- lapply(corners, function(cells) values$fit[cumsum(coarse)[cells], , drop = FALSE])
  values$fit <- Reduce(`+`, around) / 4
  exactly <- function(positions) at(replace(near, near, seq_along(rows) %in% positions))$fit
  steep <- rowSums(do.call(pmax, around) - do.call(pmin, around) > 0.15) > 0
  # Detail finer than the coarse grid shows only in a trial of some cells.
  tried <- which(!steep & !coarse[near])
  tried <- tried[spread_positions(length(tried), 100L)]
  if (length(tried) > 0L && max(abs(exactly(tried) - values$fit[tried, ])) > 0.01) steep[] <- TRUE
  wanted <- which(steep & !coarse[near])
  if (length(wanted) > 0L) values$fit[wanted, ] <- exactly(wanted)
  values
}

#' A grid over the data whose cells are square on the page
#'
#' @inheritParams function_panels
#' @return A list of the cells' centres `x` and `y`, the logical matrix of those that are `near` the
#'   data, and if it is to scale its `shape`: width over height.
#' @noRd
map_grid <- function(space, style) {
  ends <- apply(space$x, 2L, range)
  spans <- ends[2L, ] - ends[1L, ]
  sides <- if (is.na(space$asp)) c(1, 1) else spans * c(1, space$asp)
  steps <- spans / sides * max(sides) / style$resolution
  margin <- ceiling(0.02 * style$resolution)
  axes <- lapply(1:2, function(j) {
    centres <- ends[1L, j] + steps[j] * seq(-margin, round(spans[j] / steps[j]) + margin)
    centres[abs(centres) <= space$limits[j]]
  })
  cells <- vapply(1:2, function(j) {
    clamp(1 + round((space$x[, j] - axes[[j]][1L]) / steps[j]), 1, length(axes[[j]]))
  }, numeric(nrow(space$x)))
  occupied <- array(FALSE, lengths(axes))
  occupied[cells] <- TRUE
  reach <- style$reach * style$resolution
  if (length(reach) == 0L) reach <- max(0.025 * style$resolution, 1.2 * cell_spacing(occupied))
  list(
    x = axes[[1L]], y = axes[[2L]], near = cell_distances(occupied) <= reach,
    shape = if (!is.na(space$asp)) nrow(occupied) / ncol(occupied)
  )
}

#' The distance within which nine in ten occupied cells have two others
#'
#' @param occupied Logical matrix with at least two such cells.
#' @noRd
cell_spacing <- function(occupied) {
  cells <- t(which(occupied, arr.ind = TRUE))
  position <- min(3L, ncol(cells))
  gaps <- vapply(spread_positions(ncol(cells), 200L), function(i) {
    sort(colSums((cells - cells[, i])^2), partial = position)[position]
  }, 0)
  sqrt(stats::quantile(gaps, 0.9, names = FALSE))
}

#' Each cell's distance from the nearest occupied one, found one direction at a time
#'
#' @param occupied Logical matrix.
#' @noRd
cell_distances <- function(occupied) {
  spread_down <- function(squares) {
    rows <- seq_len(nrow(squares))
    best <- squares
    for (i in rows) best <- pmin(best, outer((rows - i)^2, squares[i, ], `+`))
    best
  }
  sqrt(t(spread_down(t(spread_down(ifelse(occupied, 0, Inf))))))
}

#' @param panel List from `map_panels()`.
#' @inheritParams function_panels
#' @noRd
draw_map <- function(panel, style) {
  classes <- panel[["classes"]]
  if (is.null(classes)) {
    scale <- colour_scale(panel)
    limits <- scale$limits
    colours <- scale$colours
  } else {
    limits <- c(0.5, length(classes) + 0.5)
    strong <- group_colours(length(classes))
    colours <- grDevices::adjustcolor(strong, 1, 0.5, 0.5, 0.5, offset = c(0.5, 0.5, 0.5, 0))
  }
  open_panel(panel, style, panel$x, panel$y, asp = panel$asp, xaxs = "i", yaxs = "i")
  graphics::image(
    as.double(panel$x), as.double(panel$y), panel$z,
    zlim = limits, col = colours, add = TRUE,
    useRaster = identical(grDevices::dev.capabilities("rasterImage")$rasterImage, "yes")
  )
  if (!is.null(style$overlay)) style$overlay()
  if (!is.null(classes)) {
    graphics::points(panel$sites, pch = 21L, cex = 0.7, lwd = 0.5, bg = strong[panel$observed])
  } else if (!is.null(panel$sites)) {
    graphics::points(panel$sites, pch = 16L, cex = 0.3, col = "grey20")
  }
  graphics::box()
  draw_key(colours, limits, classes)
}

#' The `colours` of a map of numbers, and the `limits` that they span
#'
#' @inheritParams draw_map
#' @noRd
colour_scale <- function(panel) {
  limits <- range(panel$z, panel[["span"]], finite = TRUE)
  if (isTRUE(panel$centred)) limits <- range(limits, -limits)
  size <- max(abs(limits))
  if (diff(limits) <= 1e-8 * size) limits <- limits + c(-1, 1) * max(size / 100, 1e-8)
  colours <- grDevices::hcl.colors(48L, panel$palette, rev = isTRUE(panel$reversed))
  list(limits = limits, colours = colours)
}

#' Draw a colour key in the right margin
#'
#' @param colours Character vector.
#' @param limits The two numbers that they span.
#' @param classes Character vector with a name for each colour, or `NULL` for a scale of numbers.
#' @noRd
draw_key <- function(colours, limits, classes = NULL) {
  edge <- graphics::grconvertX(1, "npc", "inches")
  x <- graphics::grconvertX(edge + graphics::par("csi") * c(0.4, 1.1, 1.3), "inches")
  height <- function(values) graphics::grconvertY((values - limits[1L]) / diff(limits), "npc")
  y <- height(seq(limits[1L], limits[2L], length.out = length(colours) + 1L))
  graphics::rect(x[1L], y[-length(y)], x[2L], y[-1L], col = colours, border = colours, xpd = NA)
  graphics::rect(x[1L], y[1L], x[2L], y[length(y)], xpd = NA)
  ticks <- if (is.null(classes)) pretty(limits) else seq_along(classes)
  ticks <- ticks[ticks >= limits[1L] & ticks <= limits[2L]]
  labels <- if (is.null(classes)) format(ticks, trim = TRUE) else classes
  graphics::text(x[3L], height(ticks), labels, adj = 0, cex = 0.8, xpd = NA)
}
