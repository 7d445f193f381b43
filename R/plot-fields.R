# The panels of each kind of field, which `part_kind()` chooses among.

# The most curves in a panel, unless that would take more than a page: more colours are hard to tell
# apart.
most_curves <- 8L
# The most times for which a field is drawn: four pages of maps.
most_times <- 36L

#' A function of inputs, for each of some levels or times if it has those
#'
#' @inheritParams field_space
#' @inheritParams formula_response_panels
#' @param at Function that gives the term's estimates and intervals at rows of the input matrix,
#'   or what another `band_request()` asks for.
#' @param labels Character vector: the terms to add up, which are functions of the same inputs.
#' @noRd
smooth_panels <- function(field, fit, at, style, labels = field$label) {
  variables <- vapply(drawn_inputs(field), variable_name, "")
  # Several maps share a page, so each is at most half as wide.
  space <- field_space(field, fit)
  if (ncol(space$x) == 2L && !is.null(curve_part(field))) {
    style$resolution <- max(10L, style$resolution %/% 2L)
  }
  evaluate <- function(points, style) {
    x <- frame_inputs(fit, frame_at(fit, variables, points))
    part <- curve_part(field)
    if (is.null(part)) {
      terms <- term_posteriors(fit, x, setdiff(term_labels(fit), labels), variance = FALSE)
      request <- band_request(style)
      band <- posterior_with_level(fit, x, labels, needs_tails(request))
      return(normal_parts(replace(band, "mean", list(rowSums(terms$mean))), request))
    }
    values <- part_kind(part)$curves(part)
    x <- unit_multipliers(field, x)[rep(seq_len(nrow(x)), length(values)), , drop = FALSE]
    x[, part$columns[1L]] <- rep(values, each = nrow(points))
    found <- at(x, band_request(style))
    lapply(found, matrix, ncol = length(values), dimnames = list(NULL, names(values)))
  }
  function_panels(space, evaluate, paste(labels, collapse = " + "), style, centred = TRUE)
}

#' The first of a field's later parts whose values get a curve or a map each, or `NULL`
#'
#' @inheritParams field_space
#' @noRd
curve_part <- function(field) {
  Find(function(part) !is.null(part_kind(part)$curves), field[["factors"]])
}

#' Set a field's numeric `by` to 1, which leaves its coefficient
#'
#' @inheritParams field_space
#' @param x Numeric matrix from `frame_inputs()`.
#' @noRd
unit_multipliers <- function(field, x) {
  for (part in field[["factors"]]) if (part$kind == "multiplier") x[, part$columns] <- 1
  x
}

#' The posterior of some terms plus the average of the other linear ones
#'
#' A field of long range has an uncertain level that the intercept makes up for. Alone, it would get
#' a band so wide as to hide how well its shape is known.
#'
#' @inheritParams smooth_panels
#' @param x Numeric matrix from `frame_inputs()`.
#' @inheritParams at_points
#' @noRd
posterior_with_level <- function(fit, x, labels, tails) {
  columns <- fit$gp$mean$columns[!term_coefficients(fit, labels)]
  x[, columns] <- rep(colMeans(fit$gp$x[, columns, drop = FALSE]), each = nrow(x))
  target <- without_terms(fit, x, c(setdiff(names(fit$fields), labels), "offset"))
  with_spread(whole_posterior(target$model, target$x, tails = tails))
}

#' Copies of the first training row, with other values in some columns
#'
#' @inheritParams field_space
#' @param columns Integer vector.
#' @param values Numeric vector or matrix, with a row for each copy.
#' @noRd
inputs_at <- function(fit, columns, values) {
  x <- fit$gp$x[rep(1L, NROW(values)), , drop = FALSE]
  x[, columns] <- values
  x
}

#' The effect of each group, area or individual that has data
#'
#' @inheritParams smooth_panels
#' @param part The part of the field that has the levels.
#' @param label String for the vertical axis.
#' @noRd
level_panels <- function(field, fit, at, style, part = field, label = field$label) {
  column <- part$columns[1L]
  codes <- unique(fit$gp$x[, column])
  values <- at(unit_multipliers(field, inputs_at(fit, column, codes)))
  groups <- paste(names(part$levels), collapse = ":")
  list(interval_panel(values, level_labels(part$levels, codes), groups, label))
}

#' A panel for the intercept and for each slope, in the units of its covariate
#'
#' @inheritParams smooth_panels
#' @noRd
slope_panels <- function(field, fit, at, style) {
  do.call(c, lapply(seq_len(field$width), function(j) {
    at_effect <- function(x) {
      x[, own_columns(field)] <- rep(field$basis[j, ], each = nrow(x))
      at(x)
    }
    label <- paste0(field$label, ": ", field$effects[j])
    level_panels(field, fit, at_effect, style, field$factors[[1L]], label)
  }))
}

#' A function of factors, at each combination of their levels that has data
#'
#' @inheritParams smooth_panels
#' @noRd
category_panels <- function(field, fit, at, style) {
  codes <- fit$gp$x[, own_columns(field), drop = FALSE]
  codes <- codes[distinct_rows(codes, rep(TRUE, field$width))$first, , drop = FALSE]
  names <- lapply(seq_len(field$width), function(j) level_labels(field$levels[j], codes[, j]))
  values <- at(unit_multipliers(field, inputs_at(fit, own_columns(field), codes)))
  factors <- paste(names(field$levels), collapse = ":")
  list(interval_panel(values, do.call(paste, c(names, sep = ":")), factors, field$label))
}
