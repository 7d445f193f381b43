# Panels for a function of any number of inputs.

#' Describe the inputs over which a function is drawn
#'
#' @param x Numeric matrix from `as_inputs()`.
#' @param isotropic Flag: whether its columns are in one unit.
#' @param sphere Flag: whether they are longitude and latitude.
#' @return A list of `x`, the `names` and `measures` of its columns, and for a map the
#'   `limits` of their absolute values and `asp`: the aspect ratio, or `NA` to fill the panel.
#' @noRd
input_space <- function(x, isotropic, sphere = FALSE) {
  span <- function(values) diff(range(values))
  if (sphere && span(x[, 1L] %% 360) < span(x[, 1L]) - 90) x[, 1L] <- x[, 1L] %% 360
  asp <- NA
  if (ncol(x) == 2L && (isotropic || sphere)) {
    asp <- if (sphere) 1 / max(cospi(mean(range(x[, 2L])) / 180), 0.1) else 1
    # A sliver would show nothing, and suggests that the units differ after all.
    if (!isTRUE(abs(log10(asp * span(x[, 2L]) / span(x[, 1L]))) < 1)) asp <- NA
  }
  names <- colnames(x)
  if (is.null(names)) names <- if (ncol(x) == 1L) "x" else paste0("x", seq_len(ncol(x)))
  measures <- input_measures(x)
  for (j in which(vapply(measures, `[[`, "", "kind") %in% c("durations", "quantities"))) {
    names[j] <- paste0(names[j], " (", measures[[j]]$unit, ")")
  }
  list(
    x = x, names = names, measures = measures, asp = asp,
    limits = if (sphere) c(360, 90) else c(Inf, Inf)
  )
}

#' Turn numbers back into the Dates or times that an axis should show
#'
#' @param values Numeric vector.
#' @param space List from `input_space()`.
#' @param column Whole number: their column.
#' @noRd
axis_values <- function(values, space, column) {
  measure <- space$measures[[column]]
  if (measure$kind %in% c("Dates", "times")) as_measured(values, measure) else values
}

#' @inheritParams axis_values
#' @param evaluate Function of a matrix of points and of `style`, with its `layout`: `"curve"`,
#'   `"slices"` or `"map"`. It returns `fit`, `se.fit`, and except for a map `lwr` and `upr`:
#'   vectors, or matrices with a named column for each curve. A list with `classes = TRUE` holds
#'   probabilities, and needs more than `fit` only for a curve.
#' @param label String that names the function's values.
#' @param style List from `plot_style()`.
#' @param observed Vector of responses to draw with it, or `NULL`.
#' @param centred Flag: whether zero means no effect.
#' @noRd
function_panels <- function(space, evaluate, label, style, observed = NULL, centred = FALSE) {
  x <- space$x
  varying <- which(apply(x, 2L, function(values) any(values != values[1L])))
  if (ncol(x) == 2L && length(varying) == 2L) {
    return(map_panels(space, evaluate, label, style, observed, centred))
  }
  if (length(varying) == 0L) varying <- 1L
  alone <- length(varying) == 1L
  size <- if (alone) 5L * style$resolution else max(10L, style$resolution %/% 2L)
  centre <- apply(x, 2L, stats::median)
  slices <- lapply(varying, function(j) {
    points <- matrix(centre, size, ncol(x), byrow = TRUE, dimnames = list(NULL, colnames(x)))
    points[, j] <- seq(min(x[, j]), max(x[, j]), length.out = size)
    points
  })
  values <- evaluate(do.call(rbind, slices), c(style, layout = if (alone) "curve" else "slices"))
  panels <- lapply(seq_along(varying), function(i) {
    j <- varying[[i]]
    own <- (i - 1L) * size + seq_len(size)
    part <- function(name) {
      if (name %in% names(values)) as.matrix(values[[name]])[own, , drop = FALSE]
    }
    rows <- drawn_rows(nrow(x))
    list(
      draw = draw_curves, x = axis_values(slices[[i]][, j], space, j), fit = part("fit"),
      lower = part("lwr"), upper = part("upr"), xlab = space$names[j], ylab = label,
      inputs = x[rows, j], observed = if (alone && is.numeric(observed)) observed[rows],
      centred = centred, legend = i == 1L
    )
  })
  if (!alone) panels <- leading_slices(panels)
  if (isTRUE(values[["classes"]]) || !alone) panels else split_curves(panels[[1L]])
}

#' Share the curves of many levels among panels on one scale, which fill at most a page
#'
#' @param panel List for `draw_curves()`.
#' @noRd
split_curves <- function(panel) {
  count <- ncol(panel$fit)
  if (count <= most_curves) {
    return(list(panel))
  }
  matrices <- intersect(c("fit", "lower", "upper"), names(Filter(Negate(is.null), panel)))
  panel$span <- range(panel[matrices], finite = TRUE)
  lapply(even_runs(count, min(ceiling(count / most_curves), 9L)), function(own) {
    panel[matrices] <- lapply(panel[matrices], function(values) values[, own, drop = FALSE])
    # Many bands would hide the curves, and their names would not fit.
    if (length(own) > most_curves) panel[c("lower", "upper", "legend")] <- list(NULL, NULL, FALSE)
    panel
  })
}

#' Keep the nine slices that vary most, on one vertical scale
#'
#' @param panels List of curve panels.
#' @noRd
leading_slices <- function(panels) {
  change <- vapply(panels, function(panel) max(apply(panel$fit, 2L, stats::sd)), 0)
  panels <- panels[rank(-change, ties.method = "first") <= 9L]
  panels[[1L]]$legend <- TRUE
  span <- range(lapply(panels, `[`, c("fit", "lower", "upper")), finite = TRUE)
  lapply(panels, c, list(span = span))
}

#' The mean response and its uncertainty, as `function_panels()` wants them
#'
#' @param target List of a `model` and the inputs `x`.
#' @param integrate Flag: whether the uncertainty of the coefficients counts.
#' @inheritParams function_panels
#' @noRd
response_curve <- function(target, integrate, style) {
  outcome_of(target$model[["likelihood"]])$curve(target, integrate, style)
}

#' @inheritParams response_curve
#' @noRd
class_curve <- function(target, integrate, style) {
  latent <- class_posterior(target$model, target$x)
  parts <- list(fit = class_probabilities(latent)$probability, classes = TRUE)
  if (style$layout != "curve") {
    return(parts)
  }
  latent <- with_class_spread(latent, target$model, target$x)
  covariance <- if (integrate) latent$integrated else latent$covariance
  c(parts, class_bands(latent, covariance, style$level))
}

#' @inheritParams response_curve
#' @noRd
mean_curve <- function(target, integrate, style) {
  model <- target$model
  request <- band_request(style)
  latent <- whole_posterior(model, target$x, integrate, needs_tails(request))
  if (!is_latent(model) || likelihood_traits(model$likelihood)$latent_in_response_units) {
    return(normal_parts(with_spread(latent), request))
  }
  mean_parts(model, target, latent, request)
}

#' The request of `predict.latentgp()` for a standard error, and for a band unless it is a map
#'
#' @inheritParams function_panels
#' @noRd
band_request <- function(style) {
  interval <- if (identical(style[["layout"]], "map")) "none" else "confidence"
  list(uncertain = TRUE, se = TRUE, interval = interval, level = style$level, fitted = FALSE)
}

#' @param model Checked model.
#' @param name String, the name of its response.
#' @param per_unit Flag: whether an exposure or an offset has been taken out.
#' @noRd
response_label <- function(model, name, per_unit) {
  centre <- if (is_latent(model)) likelihood_traits(model$likelihood)$centre
  if (predicts_classes(model) || identical(centre, "probability")) {
    levels <- model$response_levels
    return(if (length(levels) == 2L) paste("Probability of", levels[2L]) else "Probability")
  }
  if (!per_unit) {
    return(name)
  }
  paste(name, if (identical(model$likelihood$link, "log")) "per unit exposure" else "less offset")
}

#' The responses per trial or unit of exposure, less any offset; many classes as a factor
#'
#' @inheritParams response_label
#' @noRd
observed_rates <- function(model) {
  if (predicts_levels(model[["likelihood"]])) {
    return(model_response(model))
  }
  likelihood <- if (is_latent(model)) model$likelihood else gaussian_likelihood()
  extents <- list(model[["exposure"]], if (likelihood_traits(likelihood)$takes_trials) model$trials)
  rates <- Reduce(`/`, Filter(Negate(is.null), extents), model$y)
  inverse_link(likelihood, apply_link(likelihood, rates) - mean_offset(model$mean, model$x))
}

#' @param panel List from `function_panels()`.
#' @inheritParams function_panels
#' @noRd
draw_curves <- function(panel, style) {
  count <- ncol(panel$fit)
  colours <- group_colours(count)
  span <- range(panel[c("fit", "lower", "upper", "observed", "span")], finite = TRUE)
  # Several curves get headroom for their legend.
  open_panel(panel, style, panel$x, span + c(0, if (count > 1L) 0.2 * diff(span) else 0))
  if (panel$centred) graphics::abline(h = 0, col = "grey60", lty = 3L)
  x <- as.double(panel$x)
  for (k in seq_len(if (is.null(panel$lower)) 0L else count)) {
    faint <- grDevices::adjustcolor(colours[k], 0.25 / sqrt(count))
    draw_band(x, panel$lower[, k], panel$upper[, k], faint)
  }
  if (is.null(panel$observed)) {
    graphics::rug(unique(panel$inputs), ticksize = 0.02, col = "grey40", quiet = TRUE)
  } else {
    draw_points(panel$inputs, panel$observed)
  }
  graphics::matlines(x, panel$fit, col = colours, lty = 1L, lwd = 2)
  if (count > 1L && panel$legend) {
    graphics::legend(
      "top", colnames(panel$fit),
      col = colours, lwd = 2, ncol = min(count, max(3L, ceiling(count / 2))), bty = "n", cex = 0.8,
      seg.len = 1
    )
  }
}

#' @param x,lower,upper Numeric vectors.
#' @param colour String.
#' @noRd
draw_band <- function(x, lower, upper, colour) {
  graphics::polygon(c(x, rev(x)), c(lower, rev(upper)), col = colour, border = NA)
}

#' Draw observations, smaller and fainter the more there are
#'
#' @param x,y Numeric vectors.
#' @noRd
draw_points <- function(x, y) {
  crowded <- length(x) > 500L
  colour <- grDevices::gray(0.15, if (crowded) 0.25 else 0.55)
  graphics::points(x, y, pch = 16L, cex = if (crowded) 0.4 else 0.7, col = colour)
}

#' Estimates with intervals: by name if they are few, and otherwise in increasing order
#'
#' @param values List of the vectors `fit`, `lwr` and `upr`.
#' @param names Character vector with one name for each, or `NULL`.
#' @param xlab,ylab Strings.
#' @noRd
interval_panel <- function(values, names, xlab, ylab) {
  named <- length(names) %in% 1:12
  rows <- if (named) seq_along(names) else order(values$fit)
  list(
    draw = draw_intervals, x = seq_along(rows), names = names[rows], fit = values$fit[rows],
    lower = values$lwr[rows], upper = values$upr[rows], named = named,
    xlab = if (named) xlab else paste(xlab, "in order"), ylab = ylab
  )
}

#' @param panel List from `interval_panel()`.
#' @inheritParams function_panels
#' @noRd
draw_intervals <- function(panel, style) {
  x <- panel$x
  open_panel(
    panel, style, range(x) + c(-0.5, 0.5), c(panel$lower, panel$upper),
    xaxt = if (panel$named) "n" else "s"
  )
  if (panel$named) graphics::axis(1L, x, panel$names, gap.axis = 0.25)
  graphics::abline(h = 0, col = "grey60", lty = 3L)
  rows <- drawn_rows(length(x))
  colour <- group_colours(1L)
  graphics::segments(
    x[rows], panel$lower[rows], x[rows], panel$upper[rows],
    col = grDevices::adjustcolor(colour, 0.4), lwd = if (panel$named) 3 else 1
  )
  size <- if (panel$named) 1 else 0.5
  graphics::points(x[rows], panel$fit[rows], pch = 16L, cex = size, col = colour)
}
