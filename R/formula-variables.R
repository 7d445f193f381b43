#' Evaluate variables at the rows of a fit's model frame
#'
#' Those that the fit lacks are sought in the data of the fit's call, as `termplot()` does, but
#' only at rows that agree with the model frame.
#'
#' @param fit A `latentgp` fit.
#' @param formula One-sided formula.
#' @param name String, the name of the argument that gave it.
#' @return A data frame.
#' @noRd
fitted_variables <- function(fit, formula, name) {
  data <- fit$model
  attr(data, "terms") <- NULL
  data[names(fit$basis_inputs)] <- fit$basis_inputs
  context <- paste0("`", name, "` cannot be found in the fit's data, so give it as a vector")
  absent <- setdiff(all.vars(formula), names(data))
  if (length(absent) > 0L) {
    # A fit does not keep its caller's objects, so the data are sought where `formula` was typed.
    source <- with_cause(
      plain_data(eval(fit$call$data, environment(formula)), "data", absent), context
    )
    if (!all(absent %in% names(source))) {
      refuse(context, ": they lack ", format_names(setdiff(absent, names(source))), ".")
    }
    source <- with_cause(as.data.frame(source), context)
    rows <- rows_in_data(fit, source)
    if (is.null(rows)) refuse(context, ": their rows are no longer those that were fitted.")
    data[absent] <- source[rows, absent, drop = FALSE]
  }
  with_cause(evaluate_frame(stats::terms(formula), data, list(), stats::na.pass)$frame, context)
}

#' Find each row of a fit's model frame in a data frame, by its values
#'
#' Row names are only a first guess, since tibbles and dplyr renumber rows. Rows that are equal in
#' all of the model's variables are interchangeable, so any pairing of those is right.
#'
#' @inheritParams fitted_variables
#' @param data Data frame.
#' @return An integer vector, or `NULL` if some row is absent or cannot be identified.
#' @noRd
rows_in_data <- function(fit, data) {
  found <- comparable_columns(fit, data)
  if (length(found) == 0L) {
    return(NULL)
  }
  own <- seq_len(nrow(fit$model))
  keys <- do.call(c, unname(Map(shared_keys, fit$model[names(found)], found)))
  groups <- joint_codes(keys)
  fitted <- groups[own]
  given <- groups[-own]
  named <- match(attr(fit$model, "row.names"), attr(data, "row.names"))
  is_whole <- all(setdiff(names(fit$model), c("(weights)", "(offset)")) %in% names(found))
  if (identical(given[named], fitted)) {
    return(named)
  }
  candidates <- which(given <= max(fitted))
  is_clear <- identical(tabulate(given[candidates]), tabulate(fitted)) &&
    (is_whole || !anyDuplicated(fitted) || identical(given[candidates], fitted))
  if (is_clear) candidates[order(given[candidates])][order(order(fitted))]
}

#' The variables of a fit's model frame that can be had from a data frame
#'
#' @inheritParams rows_in_data
#' @return A named list.
#' @noRd
comparable_columns <- function(fit, data) {
  variables <- as.list(attr(attr(fit$model, "terms"), "predvars"))[-1L]
  names(variables) <- names(fit$model)[seq_along(variables)]
  variables[["(weights)"]] <- if (is.language(fit$call$weights)) fit$call$weights
  variables[["(offset)"]] <- fit$offset_call
  data <- plain_data(data, "data", fit$data_names)
  columns <- lapply(intersect(names(fit$model), names(variables)), function(name) {
    measure <- fit$measures[[name]]
    column <- tryCatch(suppressWarnings({
      values <- data[[name]]
      if (is.null(values)) values <- new_variable(fit, variables[[name]], name, data, nrow(data))
      if (!is_grouping(values) && measure$kind != "text") values <- in_measure(values, measure, "")
      frame_column(values, measure, "")
    }), gaussianprocesses_error = function(error) NULL)
    if (!is.null(column) && NCOL(column) == measure$width) stats::setNames(list(column), name)
  })
  do.call(c, columns)
}

#' Keys for the rows of two columns, one after the other, that are equal where their values are
#'
#' @param fitted,given Vectors or matrices in one unit.
#' @return A list with a vector for each of their columns.
#' @noRd
shared_keys <- function(fitted, given) {
  if (is_grouping(fitted) || is_grouping(given) || inherits(fitted, "integer64")) {
    known <- distinct_values(fitted)
    return(list(c(known$index, match_values(given, known$values))))
  }
  fitted <- as.matrix(bare_numbers(fitted))
  given <- as.matrix(bare_numbers(given))
  lapply(seq_len(ncol(fitted)), function(j) {
    # A basis such as poly() is recomputed with errors that follow its largest value, not each one.
    values <- c(fitted[, j], given[, j], use.names = FALSE)
    known <- is.finite(values)
    gap <- rounding_gap(max(abs(fitted[, j])), fitted[, j])
    replace(values, known, merge_rounding(values[known], function(at) gap))
  })
}

#' The columns behind variables such as `poly(x, 2)` and `log(x)`, which a model frame does not keep
#'
#' @param frame Model frame.
#' @param data Data frame, list or `NULL`, from which it was made.
#' @param offset `NULL`, or the expression of the argument `offset`.
#' @return A named list of those columns at the frame's rows.
#' @noRd
basis_inputs <- function(frame, data, offset) {
  variables <- c(term_variables(attr(frame, "terms")), if (is.language(offset)) offset)
  hidden <- setdiff(unlist(lapply(variables[-1L], all.vars)), names(frame))
  hidden <- Filter(function(name) is.atomic(data[[name]]), intersect(hidden, names(data)))
  if (length(hidden) == 0L || !is.data.frame(data)) {
    return(list())
  }
  if (identical(attr(frame, "row.names"), attr(data, "row.names"))) {
    return(as.list(data[hidden]))
  }
  rows <- match(attr(frame, "row.names"), attr(data, "row.names"))
  if (anyNA(rows)) list() else as.list(data[rows, hidden, drop = FALSE])
}
