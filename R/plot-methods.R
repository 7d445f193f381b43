#' Plot a fitted model
#'
#' Draws the fitted function, each of its terms, or checks of the model, in base graphics.
#'
#' One input gives a curve with a band. Two give maps of the estimate and its standard error, blank
#' far from the data; they are to scale if both inputs share one range, or are longitude and
#' latitude. More give a curve along each input with the others at their medians, for the nine that
#' matter most. Three or more classes give a curve for each, with a band if there is one input, or a
#' map of the most probable.
#'
#' @param x A fit from [latentgp()], or a model from [fit_gp()], [fit_latent_gp()] or their
#'   optimisers.
#' @param type String. A formula fit defaults to `"terms"`, unless it has three or more classes or
#'   just one term, a `gp()`.
#' * `"response"`: the mean response, per trial or unit of exposure, along the inputs of each `gp()`
#'   term. Other variables are at their medians or commonest levels, and offsets and random
#'   terms at zero. A term's levels or times get a curve or a map each. A curve shows the data too,
#'   if nothing else affects them.
#' * `"terms"`: each term's part of the link, as `predict(type = "terms")` gives it. A `gp()` term
#'   can trade its level with the intercept, so its uncertainty is that of their sum. One with a
#'   numeric `by` shows its coefficient alone, and one with a factor `by` or a `time` a curve or a
#'   map for each level, or for up to 36 times of an autoregression or a random walk. Terms in the
#'   same one variable are added up in one curve, unless `terms` names them. A factor among the
#'   inputs is at its commonest level. Random slopes get a panel each, and `areal()` gets maps if it
#'   has polygons.
#' * `"checks"`: four views of the predictions of [loo_gp()]. They show the quantile residuals (see
#'   [residuals.latentgp()]) against normal quantiles, the predictions and the inputs; and the
#'   calibration of the probabilities. Grey marks what a correct model would give. On a map, the
#'   residuals of one place or cell are summed and scaled to variance 1.
#' @param terms `NULL` for all, or the labels or positions of the terms to draw.
#' @param level Number between 0 and 1: the probability of the bands, which are pointwise.
#' @param resolution Whole number of grid points along the longer side of a map. A curve has five
#'   times as many. Maps of several levels or times have half as many each. On a map of three
#'   or more classes, every other point is interpolated where the probabilities change slowly.
#' @param reach `NULL` to follow the spacing of the data, or a positive number: how far from an
#'   observation a map is drawn, as a fraction of its longer side. `Inf` fills the rectangle.
#' @param overlay `NULL`, or a function without arguments that adds to each map, say borders.
#' @param seed `NULL` or a whole number, for the quantile residuals of counts and classes.
#' @param ... Arguments of [plot.default()] for every panel, such as `xlab`, `main` and `asp`.
#' @return Invisibly, a list with the numbers behind each panel. Curves have `x`, `fit`, `lower` and
#'   `upper`, and maps have the `x`, `y` and `z` of [image()]. At most 3,000 observations are drawn
#'   as points.
#'
#'   Panels fill a layout that you have set with [par()], or else one of their own. Either way
#'   `par()` is left as it was, and you can add to a single curve.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' plot(latentgp(accel ~ gp(times), MASS::mcycle))
#' plot(optimize_gp(MASS::topo[c("x", "y")], MASS::topo$z, matern32_kernel(), mean = linear_mean()))
#'
#' ozone <- latentgp(Ozone ~ Wind + gp(Temp), airquality, Gamma("log"))
#' plot(ozone)
#' plot(ozone, "checks")
#' @export
plot.latentgp <- function(x, type = c("terms", "response", "checks"), terms = NULL, level = 0.95,
                          resolution = 100L, reach = NULL, overlay = NULL, seed = 1L, ...) {
  fit <- check_fit(x, "x")
  style <- plot_style(level, resolution, reach, overlay, list(...))
  labels <- chosen_terms(fit, terms)
  if (missing(type)) type <- default_plot(fit)
  type <- check_choice(type, "type", c("terms", "response", "checks"))
  smooth <- Filter(function(field) !is.null(field$inputs) && field$label %in% labels, fit$fields)
  panels <- switch(type,
    terms = if (is.null(terms)) {
      joined_term_panels(fit, style)
    } else {
      do.call(c, lapply(labels, term_panels, fit, style))
    },
    response = formula_response_panels(fit, smooth, labels, style),
    checks = check_panels(fit$gp, residual_space(smooth, fit), style, seed)
  )
  if (length(panels) == 0L) {
    refuse("The fit has no term that `type = \"", type, "\"` can draw. Try `type = \"checks\"`.")
  }
  draw_panels(panels, style)
}

#' @rdname plot.latentgp
#' @export
plot.gaussianprocesses_model <- function(x, type = c("response", "checks"), level = 0.95,
                                         resolution = 100L, reach = NULL, overlay = NULL,
                                         seed = 1L, ...) {
  model <- check_model(x, name = "x")
  style <- plot_style(level, resolution, reach, overlay, list(...))
  space <- input_space(model$x, shares_one_range(model$kernel))
  if (check_choice(type, "type", c("response", "checks")) == "checks") {
    return(draw_panels(check_panels(model, space, style, seed), style))
  }
  evaluate <- function(points, style) {
    target <- list(model = model, x = points)
    response_curve(target, predicts_with_coefficient_error(model), style)
  }
  label <- response_label(model, "Response", has_exposure(model))
  # An observed slope has no place among the values.
  observed <- if (is.null(model[["derivative"]])) observed_rates(model)
  draw_panels(function_panels(space, evaluate, label, style, observed), style)
}

#' @rdname plot.latentgp
#' @export
plot.gaussianprocesses_latent_model <- plot.gaussianprocesses_model

#' The inputs along which residuals are drawn: those of a map if there is one, or `NULL`
#'
#' @inheritParams formula_response_panels
#' @noRd
residual_space <- function(smooth, fit) {
  spaces <- lapply(unname(smooth), field_space, fit)
  if (length(spaces) > 0L) {
    spaces[[Position(function(space) ncol(space$x) == 2L, spaces, nomatch = 1L)]]
  }
}

#' Check the settings that all panels share
#'
#' @inheritParams plot.latentgp
#' @param graphical List of the dots.
#' @noRd
plot_style <- function(level, resolution, reach, overlay, graphical) {
  if (!is.null(overlay) && !is.function(overlay)) {
    refuse("`overlay` must be a function, such as `function() lines(border)`.")
  }
  if (!is.null(reach) && !identical(reach, Inf)) reach <- check_number(reach, "reach", "positive")
  if (length(graphical) > 0L && !has_distinct_names(names(graphical))) {
    refuse("Graphical arguments must each have their own name, as in `main = \"Title\"`.")
  }
  list(
    level = check_level(level, "level"),
    resolution = check_count(resolution, "resolution", least = 10L, most = 1000L), reach = reach,
    overlay = overlay, graphical = graphical
  )
}

#' @param fit A `latentgp` fit.
#' @inheritParams plot.latentgp
#' @noRd
chosen_terms <- function(fit, terms) {
  labels <- term_labels(fit)
  if (is.null(terms)) {
    return(labels)
  }
  chosen <- if (is.numeric(terms)) {
    labels[match(terms, seq_along(labels))]
  } else {
    tryCatch(excluded_terms(fit, terms), gaussianprocesses_validation_error = function(error) NA)
  }
  if (!all(chosen %in% labels)) {
    refuse("`terms` must name or number terms of the model, which are ", format_names(labels), ".")
  }
  chosen
}

#' @inheritParams chosen_terms
#' @noRd
default_plot <- function(fit) {
  lone <- if (length(term_labels(fit)) == 1L && length(fit$fields) == 1L) fit$fields[[1L]]
  is_plain <- !is.null(lone$inputs) && is.null(curve_part(lone))
  if (is_plain || !offers(fit$likelihood, "terms")) "response" else "terms"
}

#' Draw panels, nine to a page
#'
#' @param panels List of lists of numbers and labels, each with the function that can `draw` it.
#'   Those with a colour `key` need a wide margin.
#' @param style List from `plot_style()`.
#' @noRd
draw_panels <- function(panels, style) {
  keyed <- vapply(panels, function(panel) isTRUE(panel$key), NA)
  arranged <- length(panels) > 1L && all(graphics::par("mfrow") == 1L)
  if (arranged || any(keyed)) {
    # Setting `mfrow` resets `cex` and `mex`, so they are restored after it.
    before <- graphics::par(c(if (arranged) c("mfrow", "cex", "mex"), "mar", "mgp"))
    on.exit(graphics::par(before))
    if (arranged) graphics::par(mfrow = panel_layout(panels))
  }
  if (length(panels) > 9L && grDevices::dev.interactive()) {
    asked <- grDevices::devAskNewPage(TRUE)
    on.exit(grDevices::devAskNewPage(asked), add = TRUE)
  }
  for (panel in panels) {
    if (arranged || any(keyed)) set_margins(panel)
    panel$draw(panel, style)
  }
  invisible(lapply(panels, function(panel) panel[!names(panel) %in% c("draw", "key")]))
}

#' Leave room for any key, and give a map that is to scale a frame of its own shape
#'
#' @param panel One of the `panels` of `draw_panels()`.
#' @noRd
set_margins <- function(panel) {
  right <- if (isTRUE(panel$key)) max(4, 2 + 0.4 * nchar(panel[["classes"]])) else 1
  graphics::par(mar = c(3.4, 3.4, 2, right), mgp = c(2.1, 0.7, 0))
  room <- graphics::par("pin")
  if (!is.null(panel[["shape"]]) && all(room > 0)) {
    spare <- room - pmin(room, rev(room) * panel$shape^c(1, -1))
    graphics::par(mai = graphics::par("mai") + rep(rev(spare) / 2, 2L))
  }
}

#' The rows and columns that make the panels largest on this device
#'
#' @inheritParams draw_panels
#' @noRd
panel_layout <- function(panels) {
  count <- min(length(panels), 9L)
  shape <- max(vapply(panels, function(panel) c(panel[["shape"]], 1.2)[1L], 0))
  rows <- seq_len(count)
  columns <- ceiling(count / rows)
  inches <- graphics::par("din")
  # Margins take about an inch each way.
  best <- which.max(pmin((inches[1L] / columns - 1) / shape, inches[2L] / rows - 0.9))
  c(rows[best], columns[best])
}

#' Start a panel with its axes and titles, which the user's arguments override
#'
#' @param panel List with `xlab`, `ylab` and perhaps `main`.
#' @inheritParams draw_panels
#' @param x,y Vectors that the axes must span.
#' @param ... Further arguments of `plot.default()`.
#' @noRd
open_panel <- function(panel, style, x, y, ...) {
  own <- list(type = "n", xlab = panel$xlab, ylab = panel$ylab, main = panel[["main"]], ...)
  own[names(style$graphical)] <- style$graphical
  ends <- list(range(x, na.rm = TRUE), range(y, finite = TRUE))
  do.call(graphics::plot.default, c(ends, own[names(own) != "main"]), quote = TRUE)
  # By default a title floats in the middle of its margin, which a map may have widened.
  graphics::title(own[["main"]], line = 0.6, font.main = 1L, cex.main = 1)
}

#' The observations to draw as points
#'
#' @param n Whole number of observations.
#' @noRd
drawn_rows <- function(n) {
  spread_positions(n, 3000L)
}

#' Colours for classes or groups, of which the first eight suit colour-blind readers
#'
#' @param count Whole number.
#' @noRd
group_colours <- function(count) {
  if (count > 8L) {
    return(grDevices::hcl.colors(count, "Dark 3"))
  }
  blue_first <- c(6L, 2L, 4L, 8L, 7L, 3L, 9L, 5L)
  unname(grDevices::palette.colors(9L, "Okabe-Ito"))[blue_first[seq_len(count)]]
}
