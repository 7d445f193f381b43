# The groups of gp_aggregate(). A row may belong to several, or to none.

#' @inheritParams gp_aggregate
#' @param object A checked fit.
#' @param n Whole number of rows.
#' @return A list: the `row` and the `group` of each membership; a `table` with a row for each
#'   group; the names of its `variables` that came from a formula; and the `shapes` of any polygons.
#' @noRd
aggregate_groups <- function(by, object, newdata, n) {
  given <- if (is_plain_list(by)) by else if (!is.null(by)) list(by)
  formulas <- Filter(function(part) inherits(part, "formula") && length(part) == 2L, given)
  polygons <- Filter(function(part) inherits(part, c("sf", "sfc")), given)
  counts <- c(length(formulas), length(polygons))
  if (any(counts > 1L) || sum(counts) < length(given)) {
    refuse(
      "`by` must be a formula such as `~ year`, sf polygons, or a list of one of each, but it is ",
      describe(by), "."
    )
  }
  fit <- main_part(object)
  groups <- variable_groups(if (length(formulas) > 0L) formulas[[1L]] else ~1, fit, newdata, n)
  if (length(polygons) == 0L) {
    return(groups)
  }
  polygons <- polygons[[1L]]
  shapes <- sf::st_geometry(polygons)
  inside <- polygon_members(shapes, row_points(fit, newdata, sf::st_crs(shapes)))
  own <- if (inherits(polygons, "sf")) as.data.frame(sf::st_drop_geometry(polygons))
  if (length(own) == 0L) own <- data.frame(polygon = seq_along(shapes))
  crossed <- expand.grid(polygon = seq_along(shapes), group = seq_len(nrow(groups$table)))
  table <- own[crossed$polygon, , drop = FALSE]
  table[groups$variables] <- groups$table[crossed$group, , drop = FALSE]
  list(
    row = inside$row, group = inside$polygon + length(shapes) * (groups$group[inside$row] - 1L),
    table = table, variables = groups$variables, shapes = shapes
  )
}

#' The combinations of some variables that occur, in their order
#'
#' @param formula One-sided formula.
#' @param fit An ordinary fit.
#' @inheritParams aggregate_groups
#' @noRd
variable_groups <- function(formula, fit, newdata, n) {
  if (length(all.vars(formula)) == 0L) {
    return(list(row = seq_len(n), group = rep(1L, n), table = data.frame(row.names = 1L)))
  }
  if (is.null(newdata)) {
    columns <- fitted_variables(fit, formula, "by")
  } else {
    newdata <- plain_data(newdata, "newdata", all.vars(formula))
    if (!any(all.vars(formula) %in% names(newdata))) {
      refuse_absent(all.vars(formula), newdata, "newdata")
    }
    columns <- with_cause(
      stats::model.frame(formula, newdata, na.action = stats::na.pass), "`by` cannot be evaluated"
    )
  }
  attr(columns, "terms") <- NULL
  if (nrow(columns) != n || anyNA(columns) || any(vapply(columns, NCOL, 0L) != 1L)) {
    refuse("`by` must give each row of `newdata` one value of each variable, and no missing one.")
  }
  codes <- joint_codes(columns)
  table <- columns[match(seq_len(max(codes, 0L)), codes), , drop = FALSE]
  ranked <- do.call(order, c(unname(as.list(table)), method = "radix"))
  list(
    row = seq_len(n), group = match(codes, ranked), table = table[ranked, , drop = FALSE],
    variables = names(table)
  )
}

#' A point for each row
#'
#' @inheritParams variable_groups
#' @param crs The polygons' reference system.
#' @noRd
row_points <- function(fit, newdata, crs) {
  shapes <- if (is.list(newdata)) Find(function(column) inherits(column, "sfc"), newdata)
  if (is.null(shapes)) {
    field <- spatial_field(fit)
    if (is.null(field)) {
      refuse("`by` holds polygons, so `newdata` needs points. Make it with `sf::st_as_sf()`.")
    }
    frame <- if (is.null(newdata)) fit$model else new_frame(fit, newdata, character())
    places <- as.data.frame(
      do.call(cbind, lapply(frame[field_variables(field, "inputs")], unclass))
    )
    known <- field$measures[[1L]]$crs
    shapes <- sf::st_geometry(sf::st_as_sf(
      places[1:2],
      coords = 1:2, crs = if (is.null(known)) crs else known, na.fail = FALSE
    ))
  }
  with_cause(
    {
      if (!inherits(shapes, "sfc_POINT")) {
        shapes <- suppressWarnings(sf::st_point_on_surface(shapes))
      }
      if (sf::st_crs(shapes) == crs) shapes else sf::st_transform(shapes, crs)
    },
    "`newdata` cannot be put in the reference system of `by`"
  )
}

#' The first `gp()` term with two or more inputs, or `NULL`
#'
#' @inheritParams variable_groups
#' @noRd
spatial_field <- function(fit) {
  Find(function(field) field$kind == "smooth" && length(field$names) >= 2L, fit$fields)
}

#' @param shapes,points sf geometries in one reference system.
#' @return A list of the `row` and the `polygon` of each membership.
#' @noRd
polygon_members <- function(shapes, points) {
  if (length(shapes) == 0L || !all(sf::st_is(shapes, c("POLYGON", "MULTIPOLYGON")))) {
    refuse("`by` must hold only polygons. `sf::st_buffer()` makes them of points and lines.")
  }
  related <- function(relation) with_cause(relation(shapes, points), "`by` cannot be used")
  within <- related(sf::st_contains)
  on_border <- Map(setdiff, related(sf::st_intersects), within)
  members <- c(within, on_border)
  row <- as.integer(unlist(members))
  position <- rep(seq_along(members), lengths(members))
  is_border <- position > length(shapes)
  kept <- !is_border | !duplicated(row * ifelse(is_border, 1L, -1L))
  if (length(row) == 0L) {
    refuse(
      "No row of `newdata` lies in a polygon of `by`. Check their reference systems and units."
    )
  }
  list(row = row[kept], polygon = (position[kept] - 1L) %% length(shapes) + 1L)
}
