# How a column becomes numbers, in both interfaces. A column's "measure" says what its numbers
# count. A fit remembers the measures of its data, and puts new data in the same ones.

#' What a column holds, and in which unit
#'
#' @param x Any R object.
#' @return A list with the `kind`, in words that suit a message, and any `unit`. Times have a
#'   `zone`, factors their `levels`, and sf points what `point_measure()` gives.
#' @noRd
column_measure <- function(x) {
  if (is.factor(x) || is.character(x)) {
    list(kind = "text", levels = levels(x))
  } else if (!is.object(x)) {
    list(kind = if (is.logical(x)) "TRUE and FALSE" else "numbers")
  } else if (inherits(x, "sfc")) {
    point_measure(x)
  } else if (inherits(x, "Date")) {
    list(kind = "Dates", unit = "days")
  } else if (inherits(x, "POSIXt")) {
    list(kind = "times", unit = "seconds", zone = attr(x, "tzone")[1L])
  } else if (inherits(x, c("difftime", classes_in_seconds))) {
    list(kind = "durations", unit = units(plain_column(x)))
  } else if (inherits(x, "units")) {
    loadNamespace("units")
    list(kind = "quantities", unit = as.character(units(x)))
  } else {
    column_measure(unclass(x))
  }
}

# The durations of lubridate and data.table. Those of hms are difftimes.
classes_in_seconds <- c("Duration", "Period", "Interval", "ITime")

#' @param points An sf geometry column.
#' @return The measure, with the `crs`, whether that is `longlat`, and the number of `coordinates`.
#'   A height counts if it varies: some file formats give every point a height of zero.
#' @noRd
point_measure <- function(points) {
  crs <- sf::st_crs(points)
  has_heights <- inherits(points, "sfc_POINT") && length(points) > 0L &&
    inherits(points[[1L]], c("XYZ", "XYZM"))
  heights <- if (has_heights) stats::na.omit(sf::st_coordinates(points)[, 3L])
  longlat <- isTRUE(sf::st_is_longlat(crs))
  list(
    kind = "points", unit = if (!longlat && !is.na(crs)) crs$units, crs = crs, longlat = longlat,
    coordinates = 2L + any(heights != heights[1L])
  )
}

#' Put a column in a class that base R reads correctly
#'
#' 64-bit integers become doubles, unless that would merge different ones.
#'
#' @inheritParams column_measure
#' @noRd
plain_column <- function(x) {
  if (!is.object(x)) {
    x
  } else if (inherits(x, "POSIXlt")) {
    as.POSIXct(x)
  } else if (inherits(x, classes_in_seconds)) {
    .difftime(as.double(x), "secs")
  } else if (inherits(x, "integer64")) {
    numbers <- bare_numbers(x)
    if (all(abs(numbers) < 2^53, na.rm = TRUE)) numbers else x
  } else {
    x
  }
}

#' A column's numbers in its own unit, with its shape but without its class
#'
#' @param x Vector or matrix.
#' @noRd
bare_numbers <- function(x) {
  if (!is.object(x)) {
    return(x)
  }
  # Without bit64's methods, a 64-bit integer reads as a double near zero.
  if (inherits(x, "integer64")) loadNamespace("bit64")
  numbers <- suppressWarnings(as.double(x))
  if (is.matrix(x)) array(numbers, dim(x), dimnames(x)) else numbers
}

#' Give numbers the class of a measure
#'
#' @param numbers Numeric vector or matrix.
#' @param measure List from `column_measure()`.
#' @noRd
as_measured <- function(numbers, measure) {
  switch(measure$kind,
    Dates = .Date(numbers),
    times = .POSIXct(numbers, measure$zone),
    durations = .difftime(numbers, measure$unit),
    quantities = units::set_units(numbers, measure$unit, mode = "standard"),
    numbers
  )
}

#' Convert a column to another unit, time zone or reference system, or refuse it
#'
#' Plain numbers are taken to be in the unit of durations and quantities, and coordinates in the
#' reference system of points.
#'
#' @inheritParams column_measure
#' @inheritParams as_measured
#' @param label String that names the column in a message.
#' @noRd
in_measure <- function(x, measure, label) {
  own <- column_measure(x)
  if (own$kind == "numbers" && measure$kind %in% c("durations", "quantities", "points")) {
    return(as_measured(bare_numbers(x), measure))
  }
  if (own$kind != measure$kind) {
    refuse(
      label, " must hold ", measure_name(measure), " as in the fit, but it holds ",
      measure_name(own), ". ", text_cause(x),
      if (all(c(own$kind, measure$kind) %in% c("Dates", "times"))) {
        "Convert it with `as.Date()` or `as.POSIXct()`."
      }
    )
  }
  if (identical(own[c("unit", "zone", "crs")], measure[c("unit", "zone", "crs")])) {
    return(x)
  }
  with_cause(
    switch(measure$kind,
      times = as_measured(as.double(x), measure),
      # hms refuses to change its unit, so the conversion starts from a plain difftime.
      durations = as_measured(
        as.double(as_measured(bare_numbers(x), own), units = measure$unit), measure
      ),
      quantities = as_measured(x, measure),
      points = if (own$crs == measure$crs) x else sf::st_transform(x, measure$crs),
      x
    ),
    paste(label, "cannot be put in the unit or reference system of the fitted data")
  )
}

#' @inheritParams as_measured
#' @noRd
measure_name <- function(measure) {
  has_unit <- measure$kind %in% c("durations", "quantities")
  if (has_unit) paste(measure$kind, "in", measure$unit) else measure$kind
}

#' A column as a model frame can hold it: sf points become a matrix of coordinates
#'
#' @inheritParams in_measure
#' @noRd
frame_column <- function(x, measure, label) {
  if (!inherits(x, "sfc")) {
    return(plain_column(x))
  }
  if (length(x) == 0L) {
    return(matrix(0, 0L, measure$coordinates))
  }
  if (!inherits(x, "sfc_POINT")) x <- sf::st_sfc(x[seq_along(x)])
  if (!inherits(x, "sfc_POINT")) {
    refuse(
      label, " must hold points. Use `sf::st_centroid()` or `sf::st_point_on_surface()` for ",
      "other shapes."
    )
  }
  coordinates <- sf::st_coordinates(x)
  if (measure$coordinates == 3L && !"Z" %in% colnames(coordinates)) {
    refuse(label, " must hold points with a height, as in the fitted data.")
  }
  unname(coordinates[, seq_len(measure$coordinates), drop = FALSE])
}

# Classes that label or wrap a response, but leave its meaning as it is.
response_classes <- c(
  "factor", "data.frame", "ts", "zoo", "table", "Date", "POSIXt", "difftime", classes_in_seconds,
  "units", "integer64", "labelled", "haven_labelled", "pillar_num"
)

#' A response without its unit; one whose class means more than its numbers say is refused
#'
#' @param y The argument, any R object.
#' @param name String, its name.
#' @noRd
plain_response <- function(y, name) {
  classes <- setdiff(oldClass(y), c("AsIs", "matrix", "array", "numeric", "integer"))
  if (length(classes) > 0L && !inherits(y, response_classes)) {
    if (inherits(y, "Surv")) {
      refuse(
        "`", name, "` is a `Surv` object, so it needs a family for censored responses: ",
        "\"weibull\", \"lognormal\" or \"censored_gaussian\". See `?survival_likelihoods`."
      )
    }
    refuse(
      "`", name, "` has the class ", classes[1L], ", which no family here models",
      ". If it holds ordinary numbers, convert it with `as.numeric()`."
    )
  }
  has_numbers <- !is.data.frame(y) && !column_measure(y)$kind %in% c("text", "TRUE and FALSE")
  if (has_numbers) bare_numbers(y) else y
}
