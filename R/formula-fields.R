# From a field and its data to its columns of the input matrix.

#' Gaussian-process and random terms in a formula
#'
#' A formula for [latentgp()] may add any number of these terms to those of [glm()]. Each is an
#' independent function with mean zero, on the scale of the link.
#'
#' `gp()` is read, never called. It is not exported, and a `gp()` from another package does no harm.
#' Its unnamed arguments are its inputs: numbers, matrices, Dates (in days), times (in seconds),
#' durations and quantities of the units package (in their own unit), or sf points with any height.
#' Separate them by commas: `gp(a + b)` is refused. `gp(.)` takes all the columns of `data` that the
#' model does not otherwise use, and `gp(. - a)` all but `a`. Inputs that differ only by rounding,
#' after 12 digits, are the same input. The named arguments are:
#'
#' * `kernel`: `"matern32"` (the default), `"exponential"` or `"matern12"`, `"matern52"`,
#'   `"matern"`, `"rbf"`, `"rational_quadratic"`, `"periodic"`, `"linear"` or `"white_noise"`: see
#'   [kernels]. Or a kernel object, whose values are a start.
#' * `ard`: `TRUE` for a range per input, `FALSE` for one range. Unless you set this, `scale` or
#'   `length_scale`, inputs get a range each when their classes or units differ, or their standard
#'   deviations differ more than tenfold. The print-out then says so.
#' * `scale`: `TRUE` to share one range among inputs that are each divided by their standard
#'   deviation. It is the default for `gp(.)`.
#' * `by`: a number multiplies the function, which makes it a varying coefficient. A factor gives
#'   each level its own function, with the same standard deviation and range. Add the variable as a
#'   linear term too.
#' * `period`: the function repeats with this period in its one input. `kernel = "periodic"` without
#'   it estimates the period.
#' * `distance`: `"greatcircle"` if the first two inputs are longitude and latitude in degrees, with
#'   the range in kilometres. It is the default for sf points in such coordinates. Beside inputs
#'   with ranges of their own, the kernel of the place is multiplied by that of the others.
#' * `sd`, `length_scale`, `smoothness`: values to hold instead of estimating them. `length_scale`
#'   is the range. `smoothness` is that of [matern_kernel()].
#'
#' Ranges and periods are in the unit of the inputs, which is printed. One that you type with a unit
#' of its own is converted. In a product of kernels, all variances but one are held, since only
#' their product matters.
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

#' Complete the fields of a formula from the training data
#'
#' @param fields List from `parse_formula()`.
#' @param frame The model frame.
#' @param measures Named list from `training_frame()`.
#' @param paths Character vector: the parameters that `fixed`, `priors` or bounds name.
#' @return The fields. Each has its own `kernel`, its `width` and its `columns`, and perhaps `notes`
#'   to print. Those with groups have `levels` from `group_levels()`. A `gp()` term has the
#'   `measures` of its variables, and what `settle_geometry()` and `settle_kernel()` add.
#' @noRd
settle_fields <- function(fields, frame, measures, paths) {
  for (i in seq_along(fields)) {
    field <- settle_groups(fields[[i]], frame)
    fields[[i]] <- if (is.null(field$inputs)) {
      c(field, list(kernel = white_noise_kernel(), width = 1L))
    } else {
      field$measures <- measures[vapply(c(field$inputs, field$by), variable_name, "")]
      settle_gp(field, frame, paste0(field_prefix(fields, i), "length_scale") %in% paths)
    }
  }
  place_fields(fields)
}

#' Find a field's groups, which a `by` that is not numeric gives too
#'
#' @param field An element of `fields`.
#' @inheritParams settle_fields
#' @noRd
settle_groups <- function(field, frame) {
  by <- if (!is.null(field$by)) frame[[variable_name(field$by)]]
  if (is_grouping(by)) {
    field$groups <- list(field$by)
    field$by <- NULL
  } else if (!is.null(by) && looks_like_periods(by)) {
    name <- variable_name(field$by)
    field$notes <- paste0(
      "`", name, "` multiplies ", field$label, " as a number, but looks like years or dates. For ",
      "a function in each, use `by = factor(", name, ")`."
    )
  }
  if (!is.null(field$groups)) field$levels <- group_levels(group_columns(field, frame), field$label)
  field
}

#' @param values Vector or matrix that is not text.
#' @noRd
looks_like_periods <- function(values) {
  numbers <- bare_numbers(values)
  inherits(values, c("Date", "POSIXt")) ||
    min(numbers) >= 1500 && max(numbers) <= 2200 && all(numbers == round(numbers))
}

#' @inheritParams settle_groups
#' @noRd
group_columns <- function(field, frame) {
  frame[vapply(field$groups, variable_name, "")]
}

#' @inheritParams settle_groups
#' @param names_range Flag: whether the user refers to the field's one range by its path.
#' @noRd
settle_gp <- function(field, frame, names_range) {
  settings <- field$settings
  x <- raw_inputs(field, frame)
  kernel <- base_kernel(settings)
  field <- settle_geometry(field, x, kernel)
  is_open <- !names_range && length(kernel$parameters[["length_scale"]]) == 1L &&
    all(lengths(settings[c("ard", "scale", "length_scale")]) == 0L) && kernel$type != "periodic"
  cause <- if (is_open) unshared_range_cause(field, x)
  field$notes <- c(field$notes, sprintf(
    "The inputs of %s %s, so each has its own range. For one range, set `ard = FALSE`.",
    field$label, as.character(cause)
  ))
  field <- settle_kernel(field, kernel, asks_for_ard(settings) || !is.null(cause))
  field$settings <- NULL
  field
}

#' A field's inputs as numbers in their own units
#'
#' @inheritParams settle_groups
#' @param variables List of language objects.
#' @param measures Named list of the measures to put them in.
#' @noRd
raw_inputs <- function(field, frame, variables = field$inputs, measures = field$measures) {
  columns <- frame[vapply(variables, variable_name, "")]
  for (name in names(columns)) {
    values <- columns[[name]]
    if (is.logical(values)) {
      columns[[name]] <- values + 0
    } else if (is_grouping(values)) {
      cause <- trimws(text_cause(values))
      refuse(
        "`", name, "` in `", field$label, "` must hold numbers, Dates or times, but it is ",
        if (is.factor(values)) "a factor. " else "text. ",
        if (nzchar(cause)) cause else "Dates need `as.Date()`, and a grouping belongs in `by`."
      )
    } else if (is.object(values) && !is.null(measures[[name]])) {
      columns[[name]] <- in_measure(values, measures[[name]], paste0("`", name, "`"))
    }
  }
  as_inputs(columns, field$label)
}

#' The columns of the input matrix that a field reads
#'
#' @param field An element of the result of `settle_fields()`.
#' @param frame A model frame without missing values.
#' @return A numeric matrix: `width` columns for the field's own kernel, then any `by` column. A
#'   group that is new gets a new code.
#' @noRd
field_inputs <- function(field, frame) {
  x <- if (!is.null(field$inputs)) embed_inputs(field, raw_inputs(field, frame))
  if (!is.null(field$groups)) {
    return(cbind(x, as.double(group_codes(group_columns(field, frame), field$levels))))
  }
  if (is.null(field$by)) {
    return(x)
  }
  by <- raw_inputs(field, frame, list(field$by))
  if (ncol(by) != 1L) refuse("`by` of `", field$label, "` must be a single column.")
  cbind(x, unname(by))
}

#' The names of a field's variables in the model frame
#'
#' @inheritParams field_inputs
#' @noRd
field_variables <- function(field) {
  vapply(c(field$inputs, field$groups, field$by), variable_name, "")
}

#' @inheritParams field_inputs
#' @noRd
has_by <- function(field) {
  !is.null(field$inputs) && (!is.null(field$by) || !is.null(field$groups))
}

#' The number of a field's groups, or 0
#'
#' @inheritParams field_inputs
#' @noRd
level_count <- function(field) {
  length(field$levels[[1L]])
}

#' Give each field its `columns` of the input matrix, in which the fields come first
#'
#' @param fields List of fields that have their `width`.
#' @noRd
place_fields <- function(fields) {
  used <- 0L
  for (i in seq_along(fields)) {
    fields[[i]]$columns <- used + seq_len(fields[[i]]$width + has_by(fields[[i]]))
    used <- max(fields[[i]]$columns)
  }
  fields
}
