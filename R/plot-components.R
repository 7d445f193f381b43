# Plots of fits that have several parts.

#' @param x The argument, any R object.
#' @param component The argument, any R object.
#' @inheritParams plot.latentgp
#' @noRd
plot_components <- function(x, type, component, terms = NULL, level = 0.95, resolution = 100L,
                            reach = NULL, overlay = NULL, seed = 1L, ...) {
  components <- chosen_components(x, component, "x")
  type <- check_choice(type, "type", c("terms", "response", "checks"))
  style <- plot_style(level, resolution, reach, overlay, list(...))
  if (type != "terms" && !is.null(component)) {
    refuse("`component` needs `type = \"terms\"`. The other plots are of the whole response.")
  }
  labels <- unique(unlist(lapply(components, term_labels)))
  if (!is.null(terms)) {
    if (is.numeric(terms)) terms <- labels[match(terms, seq_along(labels))]
    labels <- match_terms(with_all_fields(list(), components), terms, "terms", labels)
  }
  main <- components[[if (is_hurdle(x) && type != "terms") "positive" else 1L]]
  smooth <- Filter(function(field) !is.null(field$inputs) && field$label %in% labels, main$fields)
  space <- if (length(smooth) > 0L) {
    field_space(smooth[[1L]], replace(main, "used", components[[1L]]["used"]))
  }
  panels <- switch(type,
    terms = do.call(c, lapply(names(components), titled_panels, components, labels, style)),
    response = whole_response_panels(x, main, smooth, labels, style),
    checks = if (is_hurdle(x)) {
      hurdle_check_panels(x, space, style, seed)
    } else {
      check_panels(main$gp, space, style, seed)
    }
  )
  if (length(panels) == 0L) {
    refuse("The fit has no term that `type = \"", type, "\"` can draw. Try `type = \"checks\"`.")
  }
  draw_panels(panels, style)
}

#' The panels of a component's terms, with its name above each
#'
#' @param name String, its name.
#' @param components List from `fit_components()`.
#' @param labels Character vector: the terms to draw, if it has them.
#' @param style List from `plot_style()`.
#' @noRd
titled_panels <- function(name, components, labels, style) {
  fit <- components[[name]]
  titles <- c(cond = "Mean", presence = "Presence", positive = "Positive values")
  title <- if (name %in% names(titles)) titles[[name]] else part_title(fit)
  panels <- do.call(c, lapply(intersect(term_labels(fit), labels), term_panels, fit, style))
  lapply(panels, function(panel) {
    replace(panel, "main", paste(c(title, panel[["main"]]), collapse = ": "))
  })
}

#' The mean response along the inputs of some terms, for a typical group and without offsets
#'
#' @inheritParams plot_components
#' @param main The fit of the mean, or of a hurdle's positive part.
#' @inheritParams formula_response_panels
#' @noRd
whole_response_panels <- function(x, main, smooth, labels, style) {
  curve <- function(fit, variables, points, style) {
    owner <- rep(variables, vapply(main$model[variables], NCOL, 0L))
    inputs <- function(part) {
      own <- owner %in% names(part$model)
      frame_inputs(part, frame_at(part, unique(owner[own]), points[, own, drop = FALSE]))
    }
    exclude <- c("offset", names(Filter(is_random_term, with_all_fields(fit)$fields)))
    parts <- lapply(fit[["parts"]], function(part) predictor_at(part, inputs(part), exclude))
    request <- c(band_request(style), list(type = "response", exclude = exclude, parts = parts))
    predicted_parts(fit, inputs(fit), request)
  }
  if (!is_hurdle(x)) {
    return(formula_response_panels(main, smooth, labels, style, function(...) curve(main, ...)))
  }
  # The zeros belong among the points that are drawn.
  whole <- main
  whole$used <- x$parts$presence$used
  whole$gp$y <- hurdle_response(x)[whole$used]
  whole$gp$x <- formula_inputs(main)$x[whole$used, , drop = FALSE]
  whole$gp$exposure <- NULL
  names(whole$model)[1L] <- deparse1(x$formula[[2L]])
  formula_response_panels(whole, smooth, labels, style, function(variables, points, style) {
    curves <- lapply(x$parts, curve, variables, points, style)
    product_parts(curves$presence, curves$positive, style$layout != "map", TRUE)
  })
}

#' As `check_panels()`, for a hurdle model
#'
#' @inheritParams plot_components
#' @inheritParams check_panels
#' @noRd
hurdle_check_panels <- function(x, space, style, seed) {
  for (name in names(x$parts)) x$parts[[name]]$na.action <- NULL
  used <- x$parts$presence$used
  scores <- unname(stats::residuals(x, seed = seed)[used])
  rows <- which(!is.na(scores))
  scores <- scores[rows]
  list(
    quantile_panel(scores, style),
    residual_panel(stats::fitted(x)[used][rows], scores, "Fitted mean", style),
    coverage_panel(scores, style), input_panel(space, rows, scores, style)
  )
}
