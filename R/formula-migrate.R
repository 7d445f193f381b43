# Formula fits saved in earlier formats.

#' Bring a fit of format 1 up to date
#'
#' @param fit Fit whose parts have been checked.
#' @noRd
migrate_fit <- function(fit) {
  fit <- unclass(fit)
  fit$measures <- lapply(fit$model, function(x) c(column_measure(x), width = NCOL(x)))
  for (name in names(fit$crs)) {
    points <- point_measure(sf::st_sfc(sf::st_point(c(0, 0)), crs = fit$crs[[name]]))
    fit$measures[[name]] <- c(points, width = 2L)
  }
  fit$fields <- place_fields(lapply(lapply(fit$fields, migrate_field, fit), split_old_field))
  fit$posterior <- FALSE
  new_fit(fit[!names(fit) %in% c("crs", "schema_version", "outline")])
}

#' @param field An element of the fit's `fields`.
#' @inheritParams migrate_fit
#' @noRd
migrate_field <- function(field, fit) {
  if (!is.null(field$groups)) {
    # Format 1 kept printed labels. The values are those of the first row with each code.
    rows <- fit$used[match(seq_along(field$levels), fit$gp$x[, max(field$columns)])]
    field$levels <- lapply(group_columns(field, fit$model), `[`, rows)
  }
  if (is.null(field$inputs)) {
    return(field)
  }
  # Format 1 counted every duration in days.
  field$measures <- lapply(
    fit$measures[vapply(c(field$inputs, field$by), variable_name, "")],
    function(measure) if (measure$kind == "durations") replace(measure, "unit", "days") else measure
  )
  field$sphere <- if (isTRUE(field$sphere)) 1:2
  field$axes <- rep_len(field$names, field$width)
  field$unit <- rep_len(ifelse(is.na(field$unit), "", field$unit), field$width)
  field
}

#' Give a field's `by` a part of its own
#'
#' @inheritParams migrate_field
#' @noRd
split_old_field <- function(field) {
  if (is.null(field$inputs)) {
    return(c(field, kind = "groups", bar = field$label))
  }
  by <- if (!is.null(field$groups)) {
    with_leaf(c(kind = "groups", field[c("groups", "levels")]), white_noise_kernel())
  } else if (!is.null(field[["by"]])) {
    measures <- field$measures[variable_name(field$by)]
    part <- list(kind = "multiplier", covariates = list(field$by), measures = measures)
    with_leaf(part, linear_kernel())
  }
  smooth <- c(field[!names(field) %in% c("groups", "levels", "by")], kind = "smooth")
  join_parts(c(list(smooth), if (!is.null(by)) list(without_variance(by))))
}
