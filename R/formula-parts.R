# A field's kernel is a product of parts, each on columns of its own: gp(x, y, time = year) is a
# smooth part times one of dynamics. The field is itself its first part, which carries the variance,
# and holds any others as its `factors`.
#
# A part is a list of its `kind`, its field's `label`, and its variables as language objects: the
# `inputs` and `covariates` that are measured, and the `groups` that are only told apart. It may
# have `settings`, and the names of the `objects` that they came from. Settling it adds its
# `kernel`, its `width`, any `notes` to print, and the paths that are `held` or `hidden`.

#' What each kind of part does
#'
#' @param part A part.
#' @return A list of functions of the part, of which the first two are required:
#' * `settle(part, frame)` completes it from the training data.
#' * `inputs(part, frame)` gives its columns of the input matrix.
#' * `names(part, table)` names the rows of its `kernel_parameter_table()`.
#' * `report(part, rows)` gives `reported_rows()` that differ from the kernel's own parameters.
#' * `describe(part)` gives a phrase for the print-out.
#' * `curves(part)` gives the named values of its column at which to draw the field.
#' * `panels(field, fit, at, style)` draws a field that starts with this part.
#'
#' A field that starts with a `random` part is an effect of groups, and not a function of inputs.
#' @noRd
part_kind <- function(part) {
  switch(part$kind,
    smooth = smooth_kind(), multiplier = multiplier_kind(), groups = groups_kind(),
    categories = categories_kind(), slopes = slopes_kind(), dynamics = dynamics_kind(),
    areas = areas_kind(), relatives = relatives_kind()
  )
}

#' @param field An element of a fit's `fields`.
#' @noRd
field_parts <- function(field) {
  c(list(field[names(field) != "factors"]), field[["factors"]])
}

#' Make one field of a list of parts
#'
#' @param parts List of parts.
#' @param label String.
#' @param call The term as it was typed, or `NULL`.
#' @noRd
join_parts <- function(parts, label = parts[[1L]]$label, call = parts[[1L]][["call"]]) {
  parts <- lapply(parts, function(part) replace(part, "label", label))
  field <- parts[[1L]]
  field$call <- call
  if (length(parts) > 1L) field$factors <- parts[-1L]
  field
}

#' @inheritParams field_parts
#' @noRd
is_random_term <- function(field) {
  isTRUE(part_kind(field)$random)
}

#' Gather an element of all of a field's parts
#'
#' @inheritParams field_parts
#' @param elements Character vector of the elements' names.
#' @noRd
from_parts <- function(field, elements) {
  found <- lapply(field_parts(field), function(part) unname(part[intersect(elements, names(part))]))
  do.call(c, do.call(c, found), quote = TRUE)
}

#' The names of a field's variables in the model frame
#'
#' @inheritParams field_parts
#' @param roles Character vector: the elements of its parts that count.
#' @noRd
field_variables <- function(field, roles = c("inputs", "covariates", "groups")) {
  unique(vapply(from_parts(field, roles), variable_name, ""))
}

#' Complete the fields of a formula from the training data
#'
#' @param fields List from `parse_formula()`.
#' @param frame The model frame.
#' @param measures Named list from `training_frame()`.
#' @param paths Character vector: the parameters that `fixed`, `priors` or bounds name.
#' @return The fields, whose parts are settled, have the `measures` of their variables, and are
#'   placed.
#' @noRd
settle_fields <- function(fields, frame, measures, paths) {
  for (i in seq_along(fields)) {
    parts <- smooth_first(do.call(c, lapply(field_parts(fields[[i]]), split_categories, frame)))
    for (j in seq_along(parts)) {
      part <- parts[[j]]
      part$measures <- measures[field_variables(part, c("inputs", "covariates"))]
      prefix <- paste0(child_prefix(fields, i), child_prefix(parts, j))
      if (paste0(prefix, "length_scale") %in% paths) part$names_range <- TRUE
      part <- part_kind(part)$settle(part, frame)
      if (j > 1L) part <- without_variance(part)
      parts[[j]] <- part[!names(part) %in% c("settings", "names_range")]
    }
    fields[[i]] <- join_parts(parts, fields[[i]]$label, fields[[i]][["call"]])
  }
  place_fields(fields)
}

#' Put the first smooth part of a product in front, with the `sd` wherever that was typed
#'
#' @inheritParams join_parts
#' @noRd
smooth_first <- function(parts) {
  first <- Position(function(part) part$kind == "smooth", parts, nomatch = 1L)
  parts <- c(parts[first], parts[-first])
  for (j in seq_along(parts)[-1L]) {
    sd <- parts[[j]]$settings[["sd"]]
    if (!is.null(sd)) {
      parts[[1L]]$settings$sd <- sd
      parts[[j]]$settings$sd <- NULL
    }
  }
  parts
}

#' Hold the variance of a later part at 1, since only the product of the variances matters
#'
#' @inheritParams part_kind
#' @noRd
without_variance <- function(part) {
  table <- kernel_parameter_table(part$kernel)
  # A kernel object that is a sum has several, which `redundant_variances()` sorts out.
  if (sum(table$carries_variance) == 1L) {
    part$kernel <- set_kernel_values(part$kernel, replace(table$value, table$carries_variance, 1))
    part$hidden <- c(part$hidden, table$path[table$carries_variance])
  }
  part
}

#' Give a part whose kernel is one leaf that kernel, with any `sd` that was typed
#'
#' @inheritParams part_kind
#' @param kernel Kernel.
#' @param width Whole number of columns.
#' @param unit_variance Number: the kernel's variance at an `sd` of 1.
#' @noRd
with_leaf <- function(part, kernel, width = 1L, unit_variance = 1) {
  sd <- part$settings[["sd"]]
  if (!is.null(sd)) {
    kernel$parameters$variance <- unit_variance * check_number(sd, "sd", "positive")^2
    part$held <- "variance"
  }
  c(part, list(kernel = kernel, width = width))
}

#' Give each part its `columns` of the input matrix, in which the fields come first
#'
#' @param fields List of settled fields.
#' @return The fields. The `columns` of a field run on over those of its `factors`.
#' @noRd
place_fields <- function(fields) {
  used <- 0L
  lapply(fields, function(field) {
    parts <- lapply(field_parts(field), function(part) {
      part$columns <- used + seq_len(part$width)
      used <<- used + part$width
      part
    })
    parts[[1L]]$columns <- parts[[1L]]$columns[1L]:used
    join_parts(parts)
  })
}

#' @inheritParams part_kind
#' @noRd
own_columns <- function(part) {
  part$columns[seq_len(part$width)]
}

#' The columns of the input matrix that a field reads
#'
#' @inheritParams field_parts
#' @param frame A model frame without missing values.
#' @noRd
field_inputs <- function(field, frame) {
  parts <- lapply(field_parts(field), function(part) part_kind(part)$inputs(part, frame))
  if (length(parts) == 1L && is.matrix(parts[[1L]])) parts[[1L]] else do.call(cbind, parts)
}

#' The sum of the fields' kernels, or `NULL` if there are none
#'
#' @param fields List from `place_fields()`.
#' @noRd
fields_kernel <- function(fields) {
  if (length(fields) == 0L) {
    return(NULL)
  }
  combine_any("sum", lapply(fields, function(field) {
    combine_any("product", lapply(field_parts(field), function(part) {
      select_dimensions(part$kernel, own_columns(part))
    }))
  }))
}

#' The sum or product of one or more kernels
#'
#' @inheritParams combine_kernels
#' @noRd
combine_any <- function(type, kernels) {
  if (length(kernels) == 1L) kernels[[1L]] else combine_kernels(type, kernels)
}

#' What `combine_any()` puts before the paths of one kernel
#'
#' @param siblings List with an element for each kernel.
#' @param i Whole number: that kernel's position.
#' @noRd
child_prefix <- function(siblings, i) {
  if (length(siblings) > 1L) paste0("kernel", i, ".") else ""
}

#' The parts of all fields, each with the `prefix` of its paths in `fields_kernel()`
#'
#' @inheritParams fields_kernel
#' @noRd
prefixed_parts <- function(fields) {
  do.call(c, lapply(seq_along(fields), function(i) {
    parts <- field_parts(fields[[i]])
    lapply(seq_along(parts), function(j) {
      c(parts[[j]], prefix = paste0(child_prefix(fields, i), child_prefix(parts, j)))
    })
  }))
}

#' Name the parameters of `fields_kernel()`
#'
#' @inheritParams fields_kernel
#' @return `NULL`, or a data frame with a row per parameter: its `path`, `term`, `parameter` (such
#'   as `"sd"` or `"range"`) and `unit`; whether it is `held`; and whether it is `shown`, which the
#'   unit variance of a later part is not.
#' @noRd
field_parameters <- function(fields) {
  stack_columns(lapply(prefixed_parts(fields), function(part) {
    own <- kernel_parameter_table(part$kernel, part$width)
    name <- part_kind(part)[["names"]]
    unit <- vapply(seq_along(own$path), function(j) {
      units <- unique(part[["unit"]][own$columns[[j]]])
      if (own$unit[j] %in% c("length", "period") && length(units) == 1L) units else ""
    }, "")
    list(
      path = paste0(part$prefix, own$path), term = rep(part$label, length(unit)),
      parameter = if (is.null(name)) sub("variance$", "sd", own$path) else name(part, own),
      unit = unit, held = own$path %in% c(part$held, part$hidden),
      shown = !own$path %in% part$hidden
    )
  }))
}

#' As `rbind()` of data frames, at a small part of its cost
#'
#' @param tables List of lists of plain vectors, with the same names; `NULL`s are passed over.
#' @return A data frame, or `NULL` if there are no tables.
#' @noRd
stack_columns <- function(tables) {
  tables <- unname(tables[lengths(tables) > 0L])
  if (length(tables) > 0L) list2DF(do.call(Map, c(list(c), tables)))
}

#' Phrases that say how many groups, areas or times a fit's terms have
#'
#' @inheritParams fields_kernel
#' @noRd
describe_fields <- function(fields) {
  unique(unlist(lapply(prefixed_parts(fields), function(part) {
    describe <- part_kind(part)$describe
    if (!is.null(describe)) describe(part)
  })))
}
