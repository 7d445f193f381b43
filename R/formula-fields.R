# From a field and its data to kernel inputs and a kernel.

#' Gaussian-process and random terms in a formula
#'
#' A formula for [latentgp()] may add any number of these terms to those of [glm()]. Each is an
#' independent function with mean zero, on the scale of the link.
#'
#' `gp()` is read, never called. It is not exported, and a `gp()` from another package does no harm.
#' Its unnamed arguments are its inputs: numbers, Dates (in days), times (in seconds), matrices, or
#' a column of sf points. `gp(.)` takes all the columns of `data` that the model does not otherwise
#' use. The named arguments are:
#'
#' * `kernel`: `"matern32"` (the default), `"exponential"` or `"matern12"`, `"matern52"`,
#'   `"matern"`, `"rbf"`, `"rational_quadratic"`, `"periodic"`, `"linear"` or `"white_noise"`: see
#'   [kernels]. Or a kernel object, whose values are a start.
#' * `ard`: `TRUE` for a range per input, as inputs in different units need.
#' * `scale`: `TRUE` to share one range among inputs that are each divided by their standard
#'   deviation. It is the default for `gp(.)`.
#' * `by`: a number multiplies the function, which makes it a varying coefficient. A factor gives
#'   each level its own function, with the same standard deviation and range. Add the variable as a
#'   linear term too.
#' * `period`: the function repeats with this period in its one input. `kernel = "periodic"` without
#'   it estimates the period.
#' * `distance`: `"greatcircle"` for longitude and latitude in degrees, with the range in
#'   kilometres. It is the default for sf points in such coordinates.
#' * `sd`, `length_scale`, `smoothness`: values to hold instead of estimating them. `length_scale`
#'   is the range. `smoothness` is that of [matern_kernel()].
#'
#' On the globe and on a cycle, distance is measured along the chord, which keeps every kernel
#' valid. On the Earth the chord is within 1% of the arc up to 3,000 km.
#'
#' `(1 | a)` gives each level of `a` a normal intercept, and `(1 | a:b)` each combination.
#' `(1 | a/b)` is short for `(1 | a) + (1 | a:b)`. Correlated random slopes are not offered;
#' `gp(x, kernel = "linear", by = a)` gives independent ones.
#'
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' # A trend and a yearly cycle
#' deaths <- data.frame(month = seq_along(ldeaths), count = c(ldeaths))
#' latentgp(count ~ month + gp(month, period = 12), deaths, "negative_binomial")
#'
#' # A curve for each plant, about a common one
#' latentgp(uptake ~ Type + gp(log(conc)) + gp(log(conc), by = Plant), CO2)
#' @name latentgp_terms
NULL

# The mean radius of the Earth, in kilometres.
earth_radius <- 6371.0088

#' The constructors of the kernels that `gp()` knows by name; the first is the default
#'
#' @noRd
named_kernels <- function() {
  list(
    matern32 = matern32_kernel, matern12 = matern12_kernel, exponential = matern12_kernel,
    matern52 = matern52_kernel, matern = matern_kernel, rbf = rbf_kernel,
    rational_quadratic = rational_quadratic_kernel, periodic = periodic_kernel,
    linear = linear_kernel, white_noise = white_noise_kernel
  )
}

#' Complete a field from the training data
#'
#' @param field List from `parse_formula()`.
#' @param frame The model frame.
#' @return The field, with what `field_inputs()` needs (`levels`, `divisors`, `period`, `sphere`),
#'   its own `kernel`, the paths `held` within that, its `width`, and its inputs' `names` and
#'   `unit`.
#' @noRd
settle_field <- function(field, frame) {
  if (!is.null(field$by) && is_grouping(frame[[variable_name(field$by)]])) {
    field$groups <- list(field$by)
    field$by <- NULL
  }
  if (!is.null(field$groups)) field$levels <- unique(group_keys(field, frame))
  if (is.null(field$inputs)) {
    return(c(field, list(kernel = white_noise_kernel(), width = 1L)))
  }
  settings <- field$settings
  x <- raw_inputs(field, frame)
  kernel <- base_kernel(settings)
  ard <- !is.null(settings[["ard"]]) && check_flag(settings[["ard"]], "ard") ||
    length(settings[["length_scale"]]) > 1L
  field <- settle_geometry(field, x, kernel, ard)
  typed <- list(
    variance = if (!is.null(settings[["sd"]])) check_number(settings[["sd"]], "sd", "positive")^2,
    length_scale = in_input_units(settings[["length_scale"]], "length_scale", field),
    smoothness = settings[["smoothness"]],
    period = if (is.null(field[["period"]])) in_input_units(settings[["period"]], "period", field)
  )
  typed <- typed[!vapply(typed, is.null, NA)]
  absent <- setdiff(c(names(typed), if (ard) "length_scale"), names(kernel$parameters))
  if (length(absent) > 0L) {
    refuse(
      "The kernel of `", field$label, "` has no single ", format_names(absent), " to set. ",
      "Build it with the values that you want, and hold them with `fixed`."
    )
  }
  parameters <- utils::modifyList(kernel$parameters, typed)
  if (ard) {
    parameters$length_scale <- check_per_point(parameters$length_scale, "length_scale", ncol(x))
  }
  if (length(kernel$children) == 0L) kernel <- new_kernel(kernel$type, parameters)
  paths <- kernel_parameter_table(kernel, field$width)$path
  field$settings <- NULL
  c(field, list(kernel = kernel, held = paths[sub("[[].*", "", paths) %in% names(typed)]))
}

#' @param settings Named list: the evaluated arguments of `gp()`.
#' @noRd
base_kernel <- function(settings) {
  kernel <- settings[["kernel"]]
  if (is.null(kernel) && !is.null(settings[["smoothness"]])) kernel <- "matern"
  if (is.null(kernel) || is.character(kernel)) {
    kernel <- named_kernels()[[check_choice(kernel, "kernel", names(named_kernels()))]]
  }
  check_kernel(if (is.function(kernel)) kernel() else kernel)
}

#' Decide how a field measures distance: in the plane, on a circle or on the globe
#'
#' @inheritParams settle_field
#' @param x Numeric matrix from `raw_inputs()`.
#' @param kernel The field's kernel.
#' @param ard Flag: whether each input has its own length scale.
#' @noRd
settle_geometry <- function(field, x, kernel, ard) {
  settings <- field$settings
  distance <- check_choice(settings[["distance"]], "distance", c("euclidean", "greatcircle"))
  scaled <- !is.null(settings[["scale"]]) && check_flag(settings[["scale"]], "scale") && !ard
  cyclic <- !is.null(settings[["period"]]) && is.null(kernel$parameters[["period"]])
  field$names <- colnames(x)
  field$width <- ncol(x)
  field$unit <- unname(c(Dates = "days", times = "seconds")[as.character(attr(x, "calendar"))])
  field$unit <- rep_len(c(field$unit, NA), ncol(x))
  if (distance == "greatcircle") {
    if (any(ncol(x) != 2L, ard, cyclic)) {
      refuse(
        "`", field$label, "` measures great-circle distance, so it takes longitude and latitude ",
        "alone, without `ard` or `period`. Put other inputs in a term of their own."
      )
    }
    field[c("sphere", "width", "unit")] <- list(TRUE, 3L, "km")
  } else if (cyclic) {
    if (ncol(x) != 1L) {
      refuse("`", field$label, "` has a `period`, so it takes one input, not ", ncol(x), ".")
    }
    period <- check_number(in_input_units(settings[["period"]], "period", field), "period")
    field[c("period", "width")] <- list(period, 2L)
  } else if (scaled) {
    spread <- apply(x, 2L, stats::sd)
    field$divisors <- unname(ifelse(is.na(spread) | spread == 0, 1, spread))
    field$unit <- "input sd"
  }
  field
}

#' A length or a period as numbers, which count seconds for times and otherwise days
#'
#' @param value The argument: `NULL`, numbers or a `difftime`.
#' @param name String, the argument's name.
#' @inheritParams settle_field
#' @noRd
in_input_units <- function(value, name, field) {
  if (inherits(value, "difftime")) {
    value <- as.double(value, units = if ("seconds" %in% field$unit) "secs" else "days")
  }
  if (!is.null(value)) check_numbers(value, name, "positive")
}

#' @param values Any R object.
#' @noRd
is_grouping <- function(values) {
  is.factor(values) || is.character(values) || is.logical(values)
}

#' One string per row that identifies its group, whatever type holds the labels
#'
#' @inheritParams settle_field
#' @noRd
group_keys <- function(field, frame) {
  keys <- lapply(field$groups, function(variable) {
    values <- frame[[variable_name(variable)]]
    if (NCOL(values) != 1L) refuse("The groups of `", field$label, "` must be single columns.")
    distinct <- unique(values)
    labels <- if (is.numeric(values)) sprintf("%.16g", distinct) else as.character(distinct)
    labels[match(values, distinct)]
  })
  if (length(keys) == 1L) keys[[1L]] else do.call(paste, c(keys, sep = "\r"))
}

#' A field's inputs as the data hold them
#'
#' @inheritParams settle_field
#' @param variables List of language objects.
#' @noRd
raw_inputs <- function(field, frame, variables = field$inputs) {
  columns <- frame[vapply(variables, variable_name, "")]
  for (name in names(columns)) {
    if (is.logical(columns[[name]])) columns[[name]] <- columns[[name]] + 0
    if (is_grouping(columns[[name]])) {
      cause <- trimws(text_cause(columns[[name]]))
      refuse(
        "`", name, "` in `", field$label, "` must hold numbers, Dates or times, but it is ",
        if (is.factor(columns[[name]])) "a factor. " else "text. ",
        if (nzchar(cause)) cause else "Dates need `as.Date()`, and a grouping belongs in `by`."
      )
    }
  }
  as_inputs(columns, field$label)
}

#' The columns of the input matrix that a field reads
#'
#' @param field List from `settle_field()`.
#' @param frame A model frame without missing values.
#' @return A numeric matrix: `width` columns for the field's own kernel, then any `by` column. A
#'   group that is new gets a new code.
#' @noRd
field_inputs <- function(field, frame) {
  x <- if (!is.null(field$inputs)) unname(raw_inputs(field, frame))
  if (isTRUE(field$sphere)) x <- sphere_points(x, field$label)
  if (!is.null(field[["period"]])) x <- circle_points(x, field$period)
  if (!is.null(field$divisors)) x <- x / rep(field$divisors, each = nrow(x))
  if (!is.null(field$groups)) {
    keys <- group_keys(field, frame)
    return(cbind(x, as.double(match(keys, unique(c(field$levels, keys))))))
  }
  if (is.null(field$by)) {
    return(x)
  }
  by <- raw_inputs(field, frame, list(field$by))
  if (ncol(by) != 1L) refuse("`by` of `", field$label, "` must be a single column.")
  cbind(x, unname(by))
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
  east <- degrees[, 1L] %% 360 / 180
  north <- degrees[, 2L] / 180
  earth_radius * cbind(cospi(north) * cospi(east), cospi(north) * sinpi(east), sinpi(north))
}

#' Points on a circle whose circumference is the period, so that lengths keep their units
#'
#' @param x Numeric matrix with one column.
#' @param period Positive number.
#' @noRd
circle_points <- function(x, period) {
  half_turns <- 2 * (x[, 1L] %% period) / period
  period / (2 * pi) * cbind(cospi(half_turns), sinpi(half_turns))
}

#' @inheritParams field_inputs
#' @noRd
has_by <- function(field) {
  !is.null(field$inputs) && (!is.null(field$by) || !is.null(field$groups))
}

#' Give each field its `columns` of the input matrix, in which the fields come first
#'
#' @param fields List of results of `settle_field()`.
#' @noRd
place_fields <- function(fields) {
  used <- 0L
  for (i in seq_along(fields)) {
    fields[[i]]$columns <- used + seq_len(fields[[i]]$width + has_by(fields[[i]]))
    used <- max(fields[[i]]$columns)
  }
  fields
}

#' The sum of the fields' kernels, or `NULL` if there are none
#'
#' @param fields List from `place_fields()`.
#' @noRd
fields_kernel <- function(fields) {
  if (length(fields) == 0L) {
    return(NULL)
  }
  kernels <- lapply(unname(fields), function(field) {
    own <- select_dimensions(field$kernel, field$columns[seq_len(field$width)])
    if (!has_by(field)) {
      return(own)
    }
    by <- if (is.null(field$groups)) linear_kernel() else white_noise_kernel()
    product_kernel(own, select_dimensions(by, max(field$columns)))
  })
  if (length(kernels) == 1L) kernels[[1L]] else do.call(sum_kernel, kernels)
}

#' Name the parameters of `fields_kernel()` as a user thinks of them
#'
#' @inheritParams fields_kernel
#' @return `NULL`, or a data frame with a row per parameter: its `path`, `term`, `parameter` (such
#'   as `"sd"` or `"range"`) and `unit`; whether it is `held`; and whether it is `shown`, which the
#'   unit variance of a `by` factor is not.
#' @noRd
field_parameters <- function(fields) {
  rows <- lapply(seq_along(fields), function(i) {
    field <- fields[[i]]
    own <- kernel_parameter_table(field$kernel, field$width)
    parameter <- sub("variance$", "sd", own$path)
    is_length <- own$unit == "length"
    parameter[is_length] <- sub("length_scale", "range", parameter[is_length], fixed = TRUE)
    unit <- character(length(parameter))
    for (j in which(own$unit %in% c("length", "period"))) {
      plain <- length(field$names) == field$width && is.null(field$divisors)
      units <- unique(if (plain) field$unit[own$columns[[j]]] else field$unit)
      if (length(units) == 1L && !is.na(units)) unit[j] <- units
      if (length(field$names) == field$width && endsWith(parameter[j], "]")) {
        parameter[j] <- paste0(sub("[[].*", "[", parameter[j]), field$names[own$columns[[j]]], "]")
      }
    }
    by <- has_by(field)
    path <- if (by) c(paste0("kernel1.", own$path), "kernel2.variance") else own$path
    list2DF(list(
      path = paste0(if (length(fields) > 1L) paste0("kernel", i, "."), path),
      term = rep(field$label, length(path)), parameter = c(parameter, if (by) "by"),
      unit = c(unit, if (by) ""), held = c(own$path %in% field$held, if (by) TRUE),
      shown = c(rep(TRUE, length(unit)), if (by) FALSE)
    ))
  })
  do.call(rbind, rows)
}
