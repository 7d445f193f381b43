# The model frame of new data, in the levels, units and reference systems of the fit.

#' The variables of new data, computed with the training data's bases, scalings and levels
#'
#' @inheritParams formula_inputs
#' @noRd
new_frame <- function(object, newdata, exclude) {
  whole <- attr(object$model, "terms")
  variables <- as.list(attr(whole, "predvars"))[-(1:2)]
  names(variables) <- names(object$model)[1L + seq_along(variables)]
  variables[["(offset)"]] <- object$offset_call
  linear <- linear_variables(object)
  needed <- c(
    setdiff(c(linear, "(offset)"), if ("offset" %in% exclude) offset_names(object$model)),
    unlist(lapply(object$fields[!names(object$fields) %in% exclude], field_variables))
  )
  newdata <- plain_data(newdata, "newdata", unlist(lapply(variables, all.vars)))
  rows <- if (is.data.frame(newdata)) nrow(newdata) else max(0L, vapply(newdata, NROW, 0L))
  columns <- list()
  for (name in intersect(names(variables), needed)) {
    values <- new_variable(object, variables[[name]], name, newdata, rows)
    columns[[name]] <- like_training(values, object, name)
  }
  frame <- structure(
    columns,
    names = as.character(names(columns)), class = "data.frame",
    row.names = if (is.data.frame(newdata)) attr(newdata, "row.names") else seq_len(rows)
  )
  check_offsets(frame)
  frame
}

#' @inheritParams formula_inputs
#' @param variable Language object.
#' @param name String, its name in the model frame.
#' @param rows Whole number of rows in `newdata`.
#' @noRd
new_variable <- function(object, variable, name, newdata, rows) {
  # A column must never be made up for by a namesake in the workspace.
  used <- free_variables(variable)
  required <- if (any(used %in% names(newdata))) intersect(used, object$data_names) else used
  absent <- setdiff(required, names(newdata))
  if (length(absent) > 0L) refuse_absent(absent, newdata, "newdata")
  for (column in if (is.call(variable)) intersect(used, names(newdata))) {
    newdata[[column]] <- like_training_column(
      newdata[[column]], object$measures[[column]], paste0("`", column, "`")
    )
  }
  values <- with_cause(
    eval(variable, newdata, environment(object$formula)),
    paste0("`", name, "` cannot be computed from `newdata`")
  )
  if (is.language(values)) {
    refuse("`", name, "` in `newdata` must hold values, but it is ", describe(values), ".")
  }
  if (NROW(values) != rows) {
    refuse(
      "`", name, "` has ", NROW(values), " value(s), but `newdata` has ", rows, " row(s). ",
      "Write the formula with the names of columns, and give those in `newdata`."
    )
  }
  values
}

#' Put a column in the fit's terms before an expression such as `as.numeric(age)` hides its own
#'
#' What cannot be converted is left for the expression and `like_training()` to judge.
#'
#' @param values A column of new data.
#' @param measure Its measure in the fitted data, or `NULL`.
#' @param label String that names it in a message.
#' @noRd
like_training_column <- function(values, measure, label) {
  if (is.null(measure)) {
    return(values)
  }
  if (!is.null(measure$levels) && is.atomic(values) && is.null(dim(values))) {
    unseen <- values[is.na(match_values(values, measure$levels)) & !is.na(values)]
    return(as_levels(values, c(measure$levels, value_labels(distinct_values(unseen)$values))))
  }
  kinds <- c(column_measure(values)$kind, measure$kind)
  if (any(kinds %in% c("text", "TRUE and FALSE"))) {
    return(if (is.factor(values)) labels_as(values, measure) else values)
  }
  in_measure(values, measure, label)
}

#' A factor's labels, as numbers if the fit had numbers and they all spell one
#'
#' @inheritParams like_training_column
#' @noRd
labels_as <- function(values, measure) {
  labels <- levels(values)
  are_numbers <- measure$kind == "numbers" && !anyNA(number_labels(labels, TRUE))
  (if (are_numbers) as.double(labels) else labels)[values]
}

#' Give a new variable the training levels or unit, or refuse it if its type has changed
#'
#' @param values Vector, matrix or sf geometry.
#' @inheritParams new_variable
#' @noRd
like_training <- function(values, object, name) {
  label <- paste0("`", name, "`")
  if (!is.null(object$xlevels[[name]])) {
    return(like_training_levels(plain_column(values), object$xlevels[[name]], label))
  }
  measure <- object$measures[[name]]
  if (is.logical(values) && all(is.na(values))) {
    return(values)
  }
  is_text <- c(column_measure(values)$kind, measure$kind) %in% c("text", "TRUE and FALSE")
  if (name %in% measured_variables(object) || !any(is_text)) {
    values <- in_measure(values, measure, label)
  }
  values <- frame_column(values, measure, label)
  if (NCOL(values) != measure$width) {
    refuse(label, " must have ", measure$width, " column(s) as before, not ", NCOL(values), ".")
  }
  cause <- new_label_cause(values, object$model[[name]])
  if (!is.null(cause)) {
    warn_gp("data", paste(label, "in `newdata` has new groups.", cause), column = name)
  }
  values
}

#' @inheritParams like_training_column
#' @param levels Character vector: the levels of a linear term.
#' @noRd
like_training_levels <- function(values, levels, label) {
  if (!is.atomic(values) || NCOL(values) != 1L) {
    refuse(label, " must be one column of levels, but it is ", describe(values), ".")
  }
  coded <- as_levels(values, levels)
  unseen <- distinct_values(values[is.na(coded) & !is.na(values)])$values
  if (length(unseen) > 0L) {
    refuse(
      label, " in `newdata` has the new level(s) ", format_names(as.character(unseen)),
      ". The fit knows ", format_names(levels), ". ",
      c(new_label_cause(values, levels), "To predict for new groups, use a random intercept.")[1L]
    )
  }
  coded
}

#' The names of the variables that are used as numbers, and not only to tell groups apart
#'
#' @inheritParams formula_inputs
#' @noRd
measured_variables <- function(object) {
  measured <- lapply(object$fields, function(field) names(from_parts(field, "measures")))
  c(linear_variables(object), unlist(measured))
}
