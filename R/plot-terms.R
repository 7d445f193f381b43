# Panels for the terms and the response of a formula fit.

#' The inputs of a `gp()` term at the fitted rows
#'
#' @param field An element of a fit's `fields`.
#' @param fit A `latentgp` fit.
#' @noRd
field_space <- function(field, fit) {
  frame <- fit$model[fit$used, field_variables(field), drop = FALSE]
  inputs <- drawn_inputs(field)
  x <- raw_inputs(field, frame, inputs, measures = NULL)
  on_sphere <- !is.null(field$sphere)
  if (length(inputs) == 1L && identical(field$measures[[1L]]$kind, "points")) {
    axes <- c(if (on_sphere) c("Longitude", "Latitude") else c("East", "North"), "Height")
    colnames(x) <- axes[seq_len(ncol(x))]
  }
  isotropic <- is.null(field$divisors) && shares_one_range(field$kernel) &&
    length(inputs) == length(field$inputs)
  input_space(x, isotropic, on_sphere && ncol(x) == 2L)
}

#' The variables along which a `gp()` term is drawn: the inputs of all its smooth parts
#'
#' @inheritParams field_space
#' @noRd
drawn_inputs <- function(field) {
  smooth <- Filter(function(part) part$kind == "smooth", field[["factors"]])
  unique(c(field$inputs, do.call(c, lapply(smooth, `[[`, "inputs"))))
}

#' One row of a model frame, with each variable at its median or commonest value
#'
#' @inheritParams field_space
#' @noRd
typical_row <- function(fit) {
  frame <- fit$model[1L, , drop = FALSE]
  for (name in names(frame)) {
    values <- fit$model[[name]]
    row <- if (is_grouping(values)) {
      keys <- value_keys(values)
      which.max(tabulate(match(keys, keys)))
    } else {
      numbers <- bare_numbers(if (is.matrix(values)) values[, 1L] else values)
      order(numbers)[(length(numbers) + 1L) %/% 2L]
    }
    frame[name] <- fit$model[row, name, drop = FALSE]
  }
  frame
}

#' A model frame in which some variables run over points, and the others are typical
#'
#' @inheritParams field_space
#' @param variables Character vector of names in the model frame.
#' @param points Numeric matrix with their columns.
#' @noRd
frame_at <- function(fit, variables, points) {
  frame <- typical_row(fit)[rep(1L, nrow(points)), , drop = FALSE]
  owner <- rep(variables, vapply(frame[variables], NCOL, 0L))
  for (name in variables) {
    values <- unname(points[, owner == name])
    trained <- frame[[name]]
    if (!is.null(column_measure(trained)$unit)) attributes(values) <- attributes(trained)
    frame[[name]] <- values
  }
  # Variables computed from these alone, such as poly(x, 2) beside gp(x), move with them.
  recipes <- as.list(attr(attr(fit$model, "terms"), "predvars"))[-1L]
  numbers <- Filter(function(name) !identical(fit$measures[[name]]$kind, "points"), variables)
  for (i in seq_along(recipes)[-1L]) {
    if (follows(recipes[[i]], numbers) && !names(frame)[i] %in% variables) {
      values <- eval(recipes[[i]], frame, environment(fit$formula))
      if (is.numeric(values)) frame[[i]] <- like_training(values, fit, names(frame)[i])
    }
  }
  frame
}

#' @param recipe Language object.
#' @inheritParams frame_at
#' @noRd
follows <- function(recipe, variables) {
  length(all.vars(recipe)) > 0L && all(all.vars(recipe) %in% variables)
}

#' The mean response along the inputs of each `gp()` term, or failing that of the linear terms
#'
#' @inheritParams field_space
#' @param smooth List of the `gp()` terms to draw.
#' @param labels Character vector of all the terms to draw.
#' @param style List from `plot_style()`.
#' @param curve `NULL`, or a function of the variables' names, their values and the `style` of
#'   `function_panels()`, which gives the mean.
#' @noRd
formula_response_panels <- function(fit, smooth, labels, style, curve = NULL) {
  if (length(smooth) == 0L) {
    plain <- Filter(function(name) is.numeric(fit$model[[name]]), labels)
    smooth <- lapply(plain, function(name) {
      list(inputs = list(as.name(name)), label = name, measures = fit$measures[name])
    })
  }
  # Of terms with the same inputs, one that changes with time or by level shows the most.
  inputs <- lapply(smooth, drawn_inputs)
  smooth <- smooth[order(match(inputs, inputs), !vapply(smooth, has_levels, NA))]
  smooth <- smooth[!duplicated(lapply(smooth, drawn_inputs))]
  offsets <- offset_names(fit$model)
  intercepts <- names(Filter(is_random_term, fit$fields))
  label <- response_label(fit$gp, names(fit$model)[1L], length(offsets) > 0L)
  recipes <- as.list(attr(attr(fit$model, "terms"), "variables"))[-1L]
  do.call(c, lapply(unname(smooth), function(field) {
    variables <- vapply(drawn_inputs(field), variable_name, "")
    evaluate <- function(points, style) {
      if (!is.null(curve)) {
        return(curve(variables, points, style))
      }
      frame <- frame_at(fit, variables, points)
      at <- function(frame) {
        target <- without_terms(fit, frame_inputs(fit, frame), c("offset", intercepts))
        response_curve(target, TRUE, style)
      }
      is_split <- has_levels(field) && passes(with_one_mean(fit))
      if (is_split) by_level(at, frame, fit, curve_part(field)) else at(frame)
    }
    shown <- vapply(recipes, follows, NA, variables) |
      names(fit$model)[seq_along(recipes)] %in% c(variables, offsets)
    observed <- if (all(shown[-1L]) || !offers(fit$likelihood, "terms")) observed_rates(fit$gp)
    function_panels(field_space(field, fit), evaluate, label, style, observed)
  }))
}

#' Whether a term is a function of inputs for each of some levels or times
#'
#' @inheritParams field_space
#' @noRd
has_levels <- function(field) {
  part <- curve_part(field)
  !is.null(part) && part$kind != "multiplier"
}

#' Evaluate a frame at each of a part's levels or times, in every term that depends on those
#'
#' @param at Function of a model frame, which gives a list of vectors.
#' @inheritParams frame_inputs
#' @inheritParams field_space
#' @inheritParams part_kind
#' @return That list, with a column for each level.
#' @noRd
by_level <- function(at, frame, fit, part) {
  values <- part_kind(part)$curves(part)
  codes <- part_kind(part)$inputs(part, fit$model)
  rows <- vapply(values, function(value) which.min(abs(codes - value)), 0L)
  names <- unlist(lapply(from_parts(part, c("inputs", "groups")), all.vars))
  variables <- term_variables(attr(fit$model, "terms"))
  own <- which(vapply(variables, follows, NA, names))
  size <- nrow(frame)
  frame <- frame[rep(seq_len(size), length(rows)), , drop = FALSE]
  frame[own] <- fit$model[rep(rows, each = size), own, drop = FALSE]
  lapply(at(frame), matrix, size, dimnames = list(NULL, names(values)))
}

#' Panels for all of a fit's terms, with one curve for those in the same variable
#'
#' Apart, a line and a `gp()` of one variable trade their shapes, and neither shows its effect.
#'
#' @inheritParams formula_response_panels
#' @noRd
joined_term_panels <- function(fit, style) {
  check_offered(fit$likelihood, "terms")
  labels <- term_labels(fit)
  curves <- Filter(function(field) field$kind == "smooth" && is.null(curve_part(field)), fit$fields)
  used <- c(lapply(term_calls(fit$terms), all.vars), lapply(fit$fields, function(field) {
    if (field$label %in% names(curves)) {
      unique(unlist(lapply(from_parts(field, c("inputs", "groups")), all.vars)))
    }
  }))
  panels <- vector("list", length(labels))
  joined <- logical(length(labels))
  for (field in curves) {
    input <- drawn_inputs(field)
    own <- vapply(used, identical, NA, as.character(input)) & is.name(input[[1L]])
    if (sum(own & !joined) > 1L) {
      panels[[which(own)[1L]]] <- smooth_panels(field, fit, NULL, style, labels[own])
      joined <- joined | own
    }
  }
  panels[!joined] <- lapply(labels[!joined], term_panels, fit, style)
  do.call(c, panels)
}

#' @param label String, a term's label.
#' @inheritParams formula_response_panels
#' @noRd
term_panels <- function(label, fit, style) {
  check_offered(fit$likelihood, "terms")
  at <- function(x, request = band_request(style)) {
    latent <- term_posteriors(fit, x, setdiff(term_labels(fit), label), TRUE, needs_tails(request))
    lapply(normal_parts(latent, request), as.vector)
  }
  field <- fit$fields[[label]]
  if (is.null(field)) {
    return(list(linear_panel(label, fit, at)))
  }
  part_kind(field)$panels(field, fit, at, style)
}

#' A linear term against its one variable; an interaction's values by name or in order
#'
#' @inheritParams term_panels
#' @inheritParams smooth_panels
#' @noRd
linear_panel <- function(label, fit, at) {
  factors <- attr(fit$terms, "factors")
  variables <- fit$model[fit$used, which(factors[, label] > 0), drop = FALSE]
  if (length(variables) == 1L && is.matrix(variables[[1L]])) {
    variables <- basis_variable(fit, which(factors[, label] > 0), variables)
  }
  rows <- which(!duplicated(group_numbers(variables)))
  grouped <- all(vapply(variables, is_grouping, NA))
  rows <- if (grouped) rows else rows[drawn_rows(length(rows))]
  single <- length(variables) == 1L && !is.matrix(variables[[1L]])
  columns <- function(rows) unname(as.list(variables[rows, , drop = FALSE]))
  if (grouped || single) rows <- rows[do.call(order, columns(rows))]
  values <- at(fit$gp$x[rows, , drop = FALSE])
  ylab <- paste("Effect of", label)
  if (grouped) {
    return(interval_panel(values, do.call(paste, c(columns(rows), sep = ":")), label, ylab))
  }
  if (!single) {
    return(interval_panel(values, NULL, "Values", ylab))
  }
  x <- variables[[1L]][rows]
  if (!inherits(x, c("Date", "POSIXct"))) x <- bare_numbers(x)
  list(
    draw = draw_curves, x = x, fit = cbind(values$fit), lower = cbind(values$lwr),
    upper = cbind(values$upr), xlab = names(variables), ylab = ylab, inputs = as.double(x),
    centred = TRUE
  )
}

#' The variable behind a basis such as `poly(x, 3)`, if the data can still be found
#'
#' @inheritParams field_space
#' @param position Whole number: the basis's column of the model frame.
#' @param otherwise The value to return if they cannot.
#' @noRd
basis_variable <- function(fit, position, otherwise) {
  names <- intersect(all.vars(attr(fit$terms, "variables")[[position + 1L]]), fit$data_names)
  if (length(names) != 1L) {
    return(otherwise)
  }
  formula <- stats::as.formula(call("~", as.name(names)), environment(fit$formula))
  tryCatch(
    fitted_variables(fit, formula, "x")[fit$used, , drop = FALSE],
    gaussianprocesses_validation_error = function(error) otherwise
  )
}
