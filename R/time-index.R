#' Turn times into elapsed time
#'
#' Gives the input on which the time-series functions work: the time since the first value. Length
#' scales, periods and changepoints of their kernels are on this scale.
#'
#' @param time Numbers, Dates or times (`POSIXct` or `POSIXlt`), each later than the one before.
#' @param unit String: `"seconds"`, `"minutes"`, `"hours"` or `"days"`. The default, `"auto"`, means
#'   days for Dates and seconds for times. Numbers keep their own unit, and take only `"auto"`.
#' @return A numeric vector of class `gaussianprocesses_time_index`, with the attributes `origin`
#'   (the first time), `unit` (`"native"` for numbers) and `input_type` (`"numeric"`, `"Date"` or
#'   `"POSIXt"`).
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @seealso [fit_time_series_gp()]
#' @examples
#' launches <- as.Date(c("1968-12-21", "1969-07-16", "1972-12-07"))
#' as.numeric(gp_time_index(launches))
#' @export
gp_time_index <- function(time, unit = "auto") {
  type <- time_type(time, "time")
  unit <- check_choice(unit, "unit", c("auto", names(seconds_in)))
  if (type == "numeric" && unit != "auto") {
    refuse("`unit` must be \"auto\" when `time` holds plain numbers, whose unit is not known.")
  }
  if (unit == "auto") unit <- own_time_units[[type]]
  scale <- list(origin = time[1L], unit = unit, input_type = type)
  index <- elapsed_time(time, scale, "time")
  attributes(index) <- c(scale, list(class = c("gaussianprocesses_time_index", "numeric")))
  index
}

seconds_in <- c(seconds = 1, minutes = 60, hours = 3600, days = 86400)

# The unit in which R stores each type of time.
own_time_units <- c(numeric = "native", Date = "days", POSIXt = "seconds")

#' @param time The argument, any R object.
#' @param name String, the argument's name.
#' @noRd
time_type <- function(time, name) {
  if (missing(time)) refuse_missing(name)
  calendars <- c("Date", "POSIXt")
  type <- if (is.numeric(time)) "numeric" else calendars[inherits(time, calendars, TRUE) > 0L][1L]
  stored <- is.numeric(unclass(time)) || inherits(time, "POSIXlt")
  if (is.na(type) || !stored || NCOL(time) != 1L) {
    refuse("`", name, "` must hold numbers, Dates or times, but it is ", describe(time), ".")
  }
  type
}

#' Check times, and measure them from an origin
#'
#' @inheritParams time_type
#' @param scale List of the `origin`, `unit` and `input_type`.
#' @noRd
elapsed_time <- function(time, scale, name) {
  if (time_type(time, name) != scale$input_type) {
    refuse(
      "`", name, "` must be of the type that the model was fitted to (", scale$input_type,
      "), but it is ", describe(time), ". Convert it first."
    )
  }
  numbers <- function(time) {
    if (is.numeric(time)) time else with_cause(as.double(time), paste0("`", name, "` is damaged"))
  }
  elapsed <- check_numbers(numbers(time), name) - check_number(numbers(scale$origin), "origin")
  if (scale$input_type != "numeric") {
    elapsed <- elapsed * seconds_in[[own_time_units[[scale$input_type]]]] / seconds_in[[scale$unit]]
  }
  if (!holds_numbers(elapsed)) refuse("`", name, "` spans too much to be measured. Rescale it.")
  if (is.unsorted(elapsed, strictly = TRUE)) {
    refuse(
      "`", name, "` must increase, but `", name, "[", 1L + which.max(diff(elapsed) <= 0), "]` is ",
      "no later than the value before it. Sort the data, and merge equal times."
    )
  }
  elapsed
}

#' The field `time` of a model
#'
#' @inheritParams gp_time_index
#' @noRd
time_record <- function(time, unit) {
  index <- gp_time_index(time, unit)
  c(
    attributes(index)[c("origin", "unit", "input_type")],
    list(training_time = time, training_index = as.double(index))
  )
}

#' Whether that field can place new times
#'
#' @param record Any R object.
#' @noRd
time_record_is_sound <- function(record) {
  type <- if (is_plain_list(record)) record[["input_type"]]
  is_one_of(type, names(own_time_units)) &&
    is_one_of(record[["unit"]], if (type == "numeric") "native" else names(seconds_in)) &&
    passes(elapsed_time(record[["origin"]], record, "origin"))
}
