# How a gp() term measures distance: in the plane, on a circle or on the globe, with one range or
# several. Its inputs are embedded so that the kernel sees plain Euclidean distance.

# The mean radius of the Earth, in kilometres.
earth_radius <- 6371.0088

#' Decide how a field's inputs are embedded
#'
#' @param field List from `parse_formula()`, with its `measures`.
#' @param x Numeric matrix from `raw_inputs()`.
#' @param kernel The field's kernel.
#' @return The field, with the `names` of the columns of `x`; its `width`, and the name (`axes`) and
#'   `unit` of each embedded column; and any `sphere` (the columns of `x` that hold longitude and
#'   latitude, which are embedded first), `period` or `divisors`.
#' @noRd
settle_geometry <- function(field, x, kernel) {
  settings <- field$settings
  measures <- input_column_measures(field)
  field$names <- field$axes <- colnames(x)
  field$unit <- vapply(measures, function(measure) c(measure$unit, "")[1L], "", USE.NAMES = FALSE)
  field$sphere <- sphere_columns(field, measures)
  is_cyclic <- !is.null(settings[["period"]]) && is.null(kernel$parameters[["period"]])
  if (!is.null(field$sphere)) {
    if (is_cyclic || ncol(x) == 2L && asks_for_ard(settings)) {
      refuse(
        "`", field$label, "` measures great-circle distance, so longitude and latitude share one ",
        "range and have no `period`. Drop that setting, or use `distance = \"euclidean\"`."
      )
    }
    place <- paste(unique(names(measures)[field$sphere]), collapse = ", ")
    field$axes <- c(rep(place, 3L), field$names[-field$sphere])
    field$unit <- c(rep("km", 3L), field$unit[-field$sphere])
  } else if (is_cyclic) {
    if (ncol(x) != 1L) {
      refuse("`", field$label, "` has a `period`, so it takes one input, not ", ncol(x), ".")
    }
    field$period <- check_number(in_input_units(settings[["period"]], "period", field), "period")
    field[c("axes", "unit")] <- lapply(field[c("axes", "unit")], rep, 2L)
  }
  field$width <- length(field$axes)
  is_lone <- is_cyclic || length(field$sphere) == ncol(x)
  if (is_set(settings, "scale") && !asks_for_ard(settings) && !is_lone) {
    field$divisors <- input_divisors(field, x)
    field$unit[] <- "input sd"
  }
  field
}

#' @param settings Named list: the evaluated arguments of `gp()`.
#' @param name String, the name of a flag among them.
#' @noRd
is_set <- function(settings, name) {
  !is.null(settings[[name]]) && check_flag(settings[[name]], name)
}

#' @inheritParams is_set
#' @noRd
asks_for_ard <- function(settings) {
  is_set(settings, "ard") || length(settings[["length_scale"]]) > 1L
}

#' The measure of each column of `raw_inputs()`, named by its variable
#'
#' @inheritParams settle_geometry
#' @noRd
input_column_measures <- function(field) {
  measures <- field$measures[vapply(field$inputs, variable_name, "")]
  rep(measures, vapply(measures, `[[`, 0L, "width"))
}

#' The two inputs that are longitude and latitude, or `NULL`
#'
#' @inheritParams settle_geometry
#' @param measures List from `input_column_measures()`.
#' @noRd
sphere_columns <- function(field, measures) {
  typed <- field$settings[["distance"]]
  distance <- check_choice(typed, "distance", c("euclidean", "greatcircle"))
  longlat <- which(vapply(measures, function(measure) isTRUE(measure$longlat), NA))
  if (distance == "euclidean" && (!is.null(typed) || length(longlat) == 0L)) {
    return(NULL)
  }
  if (length(measures) < 2L || length(unique(names(longlat))) > 1L) {
    refuse(
      "`", field$label, "` measures great-circle distance, so it needs one longitude and one ",
      "latitude. Give each place a term of its own, or use `distance = \"euclidean\"`."
    )
  }
  unname(c(longlat, 1L)[1L]) + 0:1
}

#' The standard deviation of each embedded column; a place on the globe has one for its three
#'
#' @inheritParams settle_geometry
#' @noRd
input_divisors <- function(field, x) {
  spread <- apply(embed_inputs(field, x), 2L, stats::sd)
  if (!is.null(field$sphere)) spread[1:3] <- sqrt(sum(spread[1:3]^2) / 2)
  unname(ifelse(is.na(spread) | spread == 0, 1, spread))
}

# Under one range, an input with a tenth of another's spread makes up 1% of the squared distances,
# so the kernel all but ignores it.
most_spread_ratio <- 10

#' Say why a field's inputs cannot share one range
#'
#' @inheritParams settle_geometry
#' @return A string, or `NULL` if they can.
#' @noRd
unshared_range_cause <- function(field, x) {
  measures <- input_column_measures(field)
  if (ncol(x) == 1L || length(field$sphere) == ncol(x) ||
        ncol(x) == 2L && measures[[1L]]$kind == "points") {
    return(NULL)
  }
  if (!is.null(field$sphere) || length(unique(field$unit)) > 1L ||
        length(unique(lapply(measures, `[[`, "kind"))) > 1L) {
    return("are of different kinds or units")
  }
  spread <- vapply(seq_len(ncol(x)), function(j) stats::sd(x[, j]), 0)
  spread <- spread[which(spread > 0)]
  if (any(spread > most_spread_ratio * min(spread, Inf))) "have very different spreads"
}

#' A length or a period as numbers in the unit of the inputs
#'
#' @param value The argument: `NULL`, numbers, or durations or quantities with a unit.
#' @param name String, the argument's name.
#' @inheritParams settle_geometry
#' @noRd
in_input_units <- function(value, name, field) {
  measure <- column_measure(value)
  if (!is.null(measure$unit)) {
    unit <- unique(field$unit)
    if (length(unit) != 1L || unit %in% c("", "input sd")) {
      refuse(
        "`", name, "` of `", field$label, "` has a unit, but its inputs have no common one. Give ",
        "it as plain numbers, in the units of the inputs."
      )
    }
    measure$unit <- if (measure$kind == "durations") sub("seconds", "secs", unit) else unit
    value <- bare_numbers(in_measure(value, measure, paste0("`", name, "`")))
  }
  if (!is.null(value)) check_numbers(value, name, "positive")
}

#' The columns that a field's own kernel reads
#'
#' @param field List from `settle_geometry()`.
#' @inheritParams settle_geometry
#' @noRd
embed_inputs <- function(field, x) {
  dimnames(x) <- NULL
  if (!is.null(field[["period"]])) {
    return(circle_points(x[, 1L], field$period))
  }
  if (!is.null(field$sphere)) {
    place <- sphere_points(x[, field$sphere, drop = FALSE], field$label)
    x <- cbind(place, x[, -field$sphere, drop = FALSE])
  }
  if (is.null(field$divisors)) x else x / rep(field$divisors, each = nrow(x))
}

#' Points in space, in kilometres. A kernel of the chord between them is valid on the sphere.
#'
#' @param degrees Numeric matrix of longitudes and latitudes.
#' @param label String, the term's label.
#' @noRd
sphere_points <- function(degrees, label) {
  if (any(abs(degrees[, 1L]) > 360 | abs(degrees[, 2L]) > 90)) {
    refuse(
      "`", label, "` needs longitude and then latitude, in degrees, but its inputs span ",
      format_range(degrees[, 1L]), " and ", format_range(degrees[, 2L]), ". Swap them, or for ",
      "projected coordinates leave out `distance`."
    )
  }
  east <- phases(degrees[, 1L], 360) / 180
  north <- degrees[, 2L] / 180
  earth_radius * cbind(cospi(north) * cospi(east), cospi(north) * sinpi(east), sinpi(north))
}

#' Points on a circle whose circumference is the period, so that lengths keep their units
#'
#' @inheritParams phases
#' @noRd
circle_points <- function(values, period) {
  half_turns <- 2 * phases(values, period) / period
  period / (2 * pi) * cbind(cospi(half_turns), sinpi(half_turns))
}

#' Places in a cycle. They carry the rounding of the values, which may be many periods large.
#'
#' @param values Numeric vector.
#' @param period Positive number.
#' @noRd
phases <- function(values, period) {
  gap <- rounding_gap(max(abs(values)), values)
  phase <- values %% period
  merge_rounding(replace(phase, period - phase <= gap, 0), function(at) gap)
}
