# The kernel of a smooth part, and the names that users see for its parameters.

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

#' @inheritParams is_set
#' @noRd
base_kernel <- function(settings) {
  kernel <- settings[["kernel"]]
  if (is.null(kernel) && !is.null(settings[["smoothness"]])) kernel <- "matern"
  if (is.null(kernel) || is.character(kernel)) {
    kernel <- named_kernels()[[check_choice(kernel, "kernel", names(named_kernels()))]]
  }
  check_kernel(if (is.function(kernel)) kernel() else kernel)
}

#' Put the values typed in `gp()` into a field's kernel
#'
#' @param field List from `settle_geometry()`.
#' @param kernel Kernel from `base_kernel()`.
#' @param ard Flag: whether each input has its own range.
#' @return The field, with its `kernel`; the paths `held` within that; whether its other values were
#'   `given` in a kernel object; and whether it is a product of `place_by_others()`.
#' @noRd
settle_kernel <- function(field, kernel, ard) {
  settings <- field$settings
  typed <- Filter(Negate(is.null), list(
    variance = if (!is.null(settings[["sd"]])) check_number(settings[["sd"]], "sd", "positive")^2,
    length_scale = in_input_units(settings[["length_scale"]], "length_scale", field),
    smoothness = settings[["smoothness"]],
    period = if (is.null(field[["period"]])) in_input_units(settings[["period"]], "period", field)
  ))
  absent <- setdiff(c(names(typed), if (ard) "length_scale"), names(kernel$parameters))
  if (length(absent) > 0L) {
    refuse(
      "The kernel of `", field$label, "` has no single ", format_names(absent), " to set. ",
      "Build it with the values that you want, and hold them with `fixed`."
    )
  }
  parameters <- utils::modifyList(kernel$parameters, typed)
  on_sphere <- !is.null(field$sphere)
  if (ard) {
    count <- length(field$names) - on_sphere
    parameters$length_scale <- check_per_point(parameters$length_scale, "length_scale", count)
  }
  field$place_by_others <- ard && on_sphere
  if (length(kernel$children) == 0L && !field$place_by_others) {
    kernel <- new_kernel(kernel$type, parameters)
  }
  field$kernel <- if (field$place_by_others) {
    place_by_others(kernel$type, parameters, field)
  } else if (on_sphere && length(field$names) > 2L) {
    embedded_kernel(kernel, field)
  } else {
    kernel
  }
  paths <- kernel_parameter_table(field$kernel, field$width)$path
  own <- if (field$place_by_others) sub("^kernel[12][.]", "", paths) else paths
  field$held <- paths[sub("[[].*", "", own) %in% names(typed)]
  field$hidden <- if (field$place_by_others) "kernel2.variance"
  field$given <- is.list(settings[["kernel"]])
  field
}

#' A kernel of the place on the globe, times one of the other inputs with a range for each
#'
#' One kernel with a range for each embedded column would differ with the direction on the globe.
#'
#' @param type String, the type of both.
#' @param parameters Named list of their parameters, with a length scale for each input.
#' @inheritParams settle_kernel
#' @noRd
place_by_others <- function(type, parameters, field) {
  part <- function(columns, ...) {
    select_dimensions(new_kernel(type, utils::modifyList(parameters, list(...))), columns)
  }
  lengths <- parameters$length_scale
  place <- field$sphere[1L]
  product_kernel(
    part(1:3, length_scale = lengths[place]),
    part(4:field$width, length_scale = lengths[-place], variance = 1)
  )
}

#' Point a user's kernel at the embedded columns, where longitude and latitude have become three
#'
#' @inheritParams settle_kernel
#' @noRd
embedded_kernel <- function(kernel, field) {
  inputs <- seq_along(field$names)
  read <- if (kernel$type == "select") kernel_nodes(kernel, length(inputs))[[1L]]$columns
  if (is.null(read) && is.null(kernel[["column"]]) && length(kernel$children) > 0L) {
    kernel$children <- lapply(kernel$children, embedded_kernel, field)
    return(kernel)
  }
  reads_place <- field$sphere %in% if (is.null(read)) inputs else read
  if (any(reads_place) && !(all(reads_place) && shares_one_range(kernel))) {
    refuse(
      "The kernel of `", field$label, "` must treat longitude and latitude alike, as distances ",
      "are on the globe. Select both together, or use `distance = \"euclidean\"`."
    )
  }
  others <- match(setdiff(read, field$sphere), inputs[-field$sphere])
  if (!is.null(read)) kernel$columns <- c(if (all(reads_place)) 1:3, 3L + others)
  kernel
}

#' @param kernel Kernel specification, or `NULL`.
#' @noRd
shares_one_range <- function(kernel) {
  !is.null(kernel) && length(kernel$parameters[["length_scale"]]) <= 1L &&
    (is.null(kernel[["columns"]]) || length(kernel$columns) > 1L) && is.null(kernel[["column"]]) &&
    all(vapply(kernel$children, shares_one_range, NA))
}

#' @param field An element of a fit's `fields`.
#' @param table List from `kernel_parameter_table()` for its own kernel.
#' @noRd
parameter_names <- function(field, table) {
  names <- sub("variance$", "sd", table$path)
  is_length <- table$unit == "length"
  names[is_length] <- sub("length_scale", "range", names[is_length], fixed = TRUE)
  if (field$kernel$type == "anisotropy") names <- sub("kernel.", "", names, fixed = TRUE)
  if (!is.null(field[["trend"]])) {
    names <- sub("^kernel[12][.]", "", sub(paste0("^kernel", field$trend), "trend", names))
  }
  of_inputs <- endsWith(names, "]") & is.null(field[["period"]])
  if (isTRUE(field$place_by_others)) {
    names <- sub("^kernel[12][.]", "", names)
    of_inputs <- names != "sd"
  }
  for (j in which(of_inputs)) {
    axes <- toString(unique(field$axes[table$columns[[j]]]))
    names[j] <- paste0(sub("[[].*", "", names[j]), "[", axes, "]")
  }
  names
}

#' The variances of a kernel that only repeat another, as all but one factor's do in a product
#'
#' @param kernel Kernel that has been checked, or `NULL`.
#' @param settled Character vector of the paths that are held or have a prior.
#' @return A character vector of paths. Holding them loses no covariance function.
#' @noRd
redundant_variances <- function(kernel, settled) {
  redundant <- character()
  # Gives one path that stops a node from taking any size, or nothing if it cannot anyway.
  size_path <- function(node, prefix) {
    entry <- kernel_types()[[node$type]]
    own <- setdiff(paste0(prefix, entry$names)[entry$unit %in% amplitude_units], settled)
    prefixes <- paste0(prefix, child_prefixes(entry, length(node$children)))
    parts <- unlist(Map(size_path, node$children, prefixes[seq_along(node$children)]))
    if (node$type %in% c("product", "scale")) {
      redundant <<- c(redundant, c(own, parts)[-1L])
    } else if (length(parts) < length(node$children)) {
      return(NULL)
    }
    utils::head(c(own, parts), 1L)
  }
  types <- if (!is.null(kernel)) vapply(kernel_nodes(kernel), function(node) node$kernel$type, "")
  if (any(types %in% c("product", "scale"))) size_path(kernel, "")
  redundant
}
