#' Turn inputs into a matrix of doubles, keeping column names
#'
#' Dates become days and times become seconds since 1970, as `as.numeric()` has it; time
#' differences become days. If there are any, the attribute `calendar` says what each column held.
#'
#' @param x The argument: a vector, matrix or data frame of numbers, Dates or times.
#' @param name String, the argument's name.
#' @noRd
as_inputs <- function(x, name = "x") {
  if (missing(x)) refuse_missing(name)
  calendar <- if (is.object(x)) calendar_kinds(x)
  if (is.data.frame(x)) {
    x <- data_frame_inputs(x, name)
  } else if (!is.matrix(x)) {
    x <- matrix(input_column(x, paste0("`", name, "`")))
  } else if (!is.double(x) || is.object(x)) {
    values <- input_column(x, paste0("`", name, "`"))
    x <- matrix(values, nrow(x), ncol(x), dimnames = dimnames(x))
  }
  if (length(x) == 0L) {
    refuse("`", name, "` is empty. Give at least one point with at least one column.")
  }
  if (!all(is.finite(x))) {
    bad <- which(!is.finite(x), arr.ind = TRUE)[1L, ]
    refuse(
      "`", name, "` must be finite, but row ", bad[1L], " of column ", column_label(x, bad[2L]),
      " is ", x[bad[1L], bad[2L]], ". Drop or fill in such rows first."
    )
  }
  if (!all(is.na(calendar))) attr(x, "calendar") <- calendar
  x
}

#' Which columns hold Dates, and which times
#'
#' @inheritParams as_inputs
#' @return A character vector with an entry per column, `NA` for plain numbers.
#' @noRd
calendar_kinds <- function(x) {
  if (is.data.frame(x)) {
    return(unlist(lapply(x, calendar_kinds), use.names = FALSE))
  }
  kind <- if (inherits(x, "Date")) "Dates" else if (inherits(x, "POSIXt")) "times" else NA
  rep(kind, NCOL(x))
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
    labels <- if (width == 1L) names(x)[j] else paste0(names(x)[j], ".", seq_len(width))
    matrix(values, nrow(x), width, dimnames = list(NULL, labels))
  })
  do.call(cbind, columns)
}

#' @param x Any R object, to be read as numbers.
#' @param label String that opens the error message.
#' @noRd
input_column <- function(x, label) {
  if (inherits(x, "difftime")) {
    return(as.double(x, units = "days"))
  }
  if (!(is.numeric(x) || inherits(x, c("Date", "POSIXt"))) || length(dim(x)) > 2L) {
    refuse(
      label, " must hold numbers, Dates or times, but it is ", describe(x), ". ",
      "Convert it to numbers first; for numbers read as text, check the decimal mark."
    )
  }
  as.double(x)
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
  wanted <- colnames(training)
  given <- colnames(x)
  if (has_distinct_names(wanted) && any(nzchar(given)) && !identical(given, wanted)) {
    x <- columns_by_name(x, wanted, name)
  }
  x <- as_inputs(x, name)
  if (ncol(x) != ncol(training)) {
    refuse(
      "`", name, "` has ", ncol(x), " column(s), but ", ncol(training), " are needed. ",
      "Give one row per point; a single point is a matrix with one row."
    )
  }
  # Dates count in days and times in seconds, so one is far outside the range of the other.
  trained_on <- attr(training, "calendar")
  mixed <- which(attr(x, "calendar") != trained_on)
  if (length(mixed) > 0L) {
    column <- mixed[1L]
    refuse(
      "Column ", column_label(x, column), " of `", name, "` must hold ", trained_on[column],
      " to match the other inputs, not ", attr(x, "calendar")[column], ". ",
      "Convert it with `as.Date()` or `as.POSIXct()`."
    )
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
    if (any(vapply(x, NCOL, 1L) > 1L)) x <- data_frame_inputs(x, name)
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
  if (!is.atomic(y) || length(y) == 0L || length(y) != NROW(y)) {
    refuse("`", name, "` must be a vector with one value per point, but it is ", describe(y), ".")
  }
  if (!is.null(n) && length(y) != n) {
    refuse("`", name, "` must have one value per point (", n, "), but it has ", length(y), ".")
  }
  if (!is.null(dim(y))) dim(y) <- NULL
  y
}
