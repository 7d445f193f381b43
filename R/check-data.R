#' Turn inputs into a matrix of doubles, keeping column names
#'
#' Dates become days and times seconds since 1970; durations and quantities keep their own unit. If
#' there are any, the attribute `measures` lists what `column_measure()` says of each column.
#' Values that differ only by rounding become equal.
#'
#' @param x The argument: a vector, matrix or data frame of numbers, Dates or times.
#' @param name String, the argument's name.
#' @noRd
as_inputs <- function(x, name = "x") {
  if (missing(x)) refuse_missing(name)
  measures <- if (is.object(x)) table_measures(x)
  if (is.object(x) && is.data.frame(x)) {
    x <- data_frame_inputs(x, name)
  } else if (!is.matrix(x)) {
    x <- input_column(x, paste0("`", name, "`"))
    dim(x) <- c(length(x), 1L)
  } else if (!is.double(x) || is.object(x)) {
    values <- input_column(x, paste0("`", name, "`"))
    x <- matrix(values, nrow(x), ncol(x), dimnames = dimnames(x))
  }
  if (length(x) == 0L) {
    refuse("`", name, "` is empty. Give at least one point with at least one column.")
  }
  if (!holds_numbers(x)) {
    bad <- which(!is.finite(x), arr.ind = TRUE)[1L, ]
    refuse(
      "`", name, "` must be finite, but row ", bad[1L], " of column ", column_label(x, bad[2L]),
      " is ", x[bad[1L], bad[2L]], ". Drop or fill in such rows first."
    )
  }
  for (measure in measures) if (length(measure[["unit"]]) > 0L) attr(x, "measures") <- measures
  merge_input_rounding(x)
}

#' The measure of each column that `as_inputs()` will give
#'
#' @inheritParams as_inputs
#' @noRd
table_measures <- function(x) {
  if (!is.data.frame(x)) {
    return(rep(list(column_measure(x)), NCOL(x)))
  }
  do.call(c, lapply(unname(as.list(x)), table_measures))
}

#' The measure of each column of a result of `as_inputs()`
#'
#' @param x Numeric matrix. Those of format 1 name their Dates and times in `calendar`.
#' @noRd
input_measures <- function(x) {
  measures <- attr(x, "measures")
  if (length(measures) == ncol(x)) {
    return(measures)
  }
  lapply(rep_len(c(attr(x, "calendar"), NA), ncol(x)), function(kind) {
    column_measure(switch(paste(kind), Dates = .Date(0), times = .POSIXct(0), 0))
  })
}

#' @param x Data frame.
#' @param name String, the argument's name.
#' @noRd
data_frame_inputs <- function(x, name) {
  columns <- lapply(seq_along(x), function(j) {
    values <- input_column(x[[j]], paste0("Column `", names(x)[j], "` of `", name, "`"))
    width <- NCOL(x[[j]])
    if (width == 0L || NROW(x[[j]]) != nrow(x)) {
      refuse("Column `", names(x)[j], "` of `", name, "` must have one value in each row.")
    }
    values
  })
  if (length(columns) == 0L) {
    return(NULL)
  }
  names <- flat_names(x)
  values <- if (length(columns) == 1L) columns[[1L]] else unlist(columns, use.names = FALSE)
  # Called as a function, this does not copy a long column.
  `attributes<-`(values, list(dim = c(nrow(x), length(names)), dimnames = list(NULL, names)))
}

#' The names of a data frame's columns, with one for each column of a matrix in it
#'
#' @inheritParams data_frame_inputs
#' @noRd
flat_names <- function(x) {
  widths <- vapply(x, NCOL, 0L)
  names <- rep(names(x), widths)
  ifelse(rep(widths, widths) == 1L, names, paste0(names, ".", sequence(widths)))
}

#' @param x Any R object, to be read as numbers.
#' @param label String that opens the error message.
#' @noRd
input_column <- function(x, label) {
  is_number <- is.numeric(x) || inherits(x, c("Date", "POSIXt", "difftime", classes_in_seconds))
  if (!is_number || length(dim(x)) > 2L) {
    cause <- trimws(text_cause(x))
    refuse(
      label, " must hold numbers, Dates or times, but it is ", describe(x), ". ",
      if (nzchar(cause)) cause else "Convert it to numbers first."
    )
  }
  as.double(bare_numbers(x))
}

#' Turn new inputs into a matrix whose columns are those of the training inputs
#'
#' Columns are matched by name when both sides have distinct names, and otherwise by position.
#'
#' @inheritParams as_inputs
#' @param training Numeric matrix of training inputs.
#' @noRd
as_new_inputs <- function(x, training, name = "x") {
  if (missing(x)) refuse_missing(name)
  wanted <- dimnames(training)[[2L]]
  if (has_distinct_names(wanted) && any(nzchar(colnames(x))) && !identical(colnames(x), wanted)) {
    x <- columns_by_name(x, wanted, name)
  }
  x <- as_inputs(x, name)
  if (ncol(x) != ncol(training)) {
    refuse(
      "`", name, "` has ", ncol(x), " column(s), but ", ncol(training), " are needed. ",
      "Give one row per point; a single point is a matrix with one row."
    )
  }
  if (!is.null(attr(x, "measures")) || !is.null(attr(x, "calendar"))) {
    x <- in_training_measures(x, training, name)
  }
  if (!any(.Call(ffi_may_hold_rounding, x, training))) {
    return(x)
  }
  snap_to_training(x, training)
}

#' @param x,training Numeric matrices from `as_inputs()`, with the same columns.
#' @inheritParams as_inputs
#' @noRd
in_training_measures <- function(x, training, name) {
  own <- input_measures(x)
  trained <- input_measures(training)
  for (j in which(vapply(own, `[[`, "", "kind") != "numbers")) {
    # A model of plain numbers may have been given days or seconds since 1970.
    if (trained[[j]]$kind == "numbers" && own[[j]]$kind %in% c("Dates", "times")) next
    if (trained[[j]]$kind == "numbers" && isTRUE(attr(training, "durations_in_days"))) {
      trained[[j]] <- replace(own[[j]], if (own[[j]]$kind == "durations") "unit", "days")
    }
    label <- paste0("Column ", column_label(x, j), " of `", name, "`")
    x[, j] <- bare_numbers(in_measure(as_measured(x[, j], own[[j]]), trained[[j]], label))
    attr(x, "measures")[[j]] <- trained[[j]]
  }
  x
}

#' @param x Numeric matrix.
#' @param column Whole number.
#' @noRd
column_label <- function(x, column) {
  if (is.null(colnames(x))) column else format_names(colnames(x)[column])
}

#' @param names Character vector or `NULL`.
#' @noRd
has_distinct_names <- function(names) {
  !is.null(names) && !anyNA(names) && all(nzchar(names)) && !anyDuplicated(names)
}

#' @param x Matrix or data frame with column names.
#' @param wanted Character vector of column names.
#' @param name String, the argument's name.
#' @noRd
columns_by_name <- function(x, wanted, name) {
  if (is.data.frame(x)) {
    x <- as.data.frame(x)
    if (any(vapply(x, NCOL, 1L) > 1L)) {
      split <- function(v) {
        if (NCOL(v) > 1L) lapply(seq_len(ncol(v)), function(j) v[, j]) else list(v)
      }
      x <- with_cause(
        list2DF(stats::setNames(do.call(c, lapply(unname(as.list(x)), split)), flat_names(x))),
        paste0("Each column of `", name, "` must be a vector or a matrix with a row per point")
      )
    }
  }
  given <- colnames(x)
  unmatched <- wanted[tabulate(match(given, wanted), length(wanted)) != 1L]
  if (length(unmatched) > 0L) {
    refuse(
      "`", name, "` must have exactly one column named ", format_names(unmatched),
      ", but its columns are ", format_names(given), ". ",
      "Rename them, or remove the names to match by position."
    )
  }
  x[, match(wanted, given), drop = FALSE]
}

#' Drop the shape of a one-column matrix or data frame, and check the length
#'
#' @param y The argument, any R object.
#' @param n Whole number of values expected, or `NULL` for any.
#' @param name String, the argument's name.
#' @noRd
as_response_vector <- function(y, n = NULL, name = "y") {
  if (missing(y)) refuse_missing(name)
  if (is.data.frame(y) && length(y) == 1L) y <- y[[1L]]
  if (is.atomic(y)) y <- plain_response(y, name)
  if (!is.atomic(y) || length(y) == 0L || length(y) != NROW(y)) {
    refuse("`", name, "` must be a vector with one value per point, but it is ", describe(y), ".")
  }
  if (!is.null(n) && length(y) != n) {
    refuse("`", name, "` must have one value per point (", n, "), but it has ", length(y), ".")
  }
  if (!is.null(dim(y))) dim(y) <- NULL
  y
}
