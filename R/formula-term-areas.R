# The part for areal(). formula-parts.R explains its functions.

#' Areal terms in a formula
#'
#' `areal(id, graph, type)` in a formula for [latentgp()] gives each area an effect that resembles
#' those of its neighbours. Like `gp()`, it is read and never called.
#'
#' * `id`: the column that names each row's area. An area may have any number of rows, or none.
#' * `graph`: a neighbour list, as from `spdep::poly2nb()`; a symmetric adjacency matrix, of base R
#'   or the Matrix package, with 1 or a positive weight for neighbours; or an sf object with
#'   polygons and the column `id`. Left out, it is the polygons of `data`, all of whose rows count,
#'   even those without a response or outside `subset`. Polygons are neighbours if they share a
#'   point.
#' * `type`: one of the following. R is the matrix with each area's number of neighbours on its
#'   diagonal, and -1 for each pair of neighbours.
#'
#' | `type` | The effects | Reported |
#' |---|---|---|
#' | `"icar"` | Intrinsic: precision proportional to R | `sd` |
#' | `"bym2"` (default) | That, plus independent effects | `sd`, and `spatial share` |
#' | `"leroux"` | Precision \eqn{(\rho R + (1 - \rho) I) / \sigma^2} | `sd`, and `dependence` |
#'
#' For `"bym2"`, `sd` is the total and `spatial share` a share of the variance. For `"leroux"`, `sd`
#' is \eqn{\sigma}, and `dependence` is \eqn{\rho}, which runs from 0 for independent areas to 1 for
#' the intrinsic model.
#'
#' An intrinsic autoregression sums to zero over each connected set of areas. Each set is scaled so
#' that the geometric mean of its variances is the squared `sd`, and an island is independent with
#' that variance. So the `sd` is that of a typical area, on any map.
#'
#' With a Gaussian response, equal weights and one row for each area, independent effects are the
#' same as the residual. `"bym2"` is then fitted as `"icar"`, with a note, unless you hold or
#' constrain a parameter.
#'
#' @section Matching areas:
#' `id` is matched by value with the names of `graph`: the `region.id` of a neighbour list, or the
#' row names of a matrix. Whole numbers are positions in `graph` if it has no names. They are
#' also if they cannot be its names, and either run from 1 to the number of areas or meet names that
#' count from 0; the print-out then says so.
#'
#' [predict()][predict.latentgp()] takes any area of the graph, with or without data, and refuses
#' others. [plot()][plot.latentgp()] draws a map if `graph` or `data` has polygons.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [latentgp_terms] for the other terms.
#' @references Riebler, A., Sørbye, S. H., Simpson, D. and Rue, H. (2016). An intuitive Bayesian
#'   spatial model for disease mapping that accounts for scaling. *Statistical Methods in Medical
#'   Research*, 25(4), 1145-1165.
#'
#'   Leroux, B. G., Lei, X. and Breslow, N. (2000). Estimation of disease rates in small areas: a
#'   new mixed model for spatial dependence. In *Statistical Models in Epidemiology, the
#'   Environment, and Clinical Trials*, 179-191. Springer.
#' @examplesIf requireNamespace("sf", quietly = TRUE)
#' counties <- sf::st_read(system.file("shape/nc.shp", package = "sf"), quiet = TRUE)
#' deaths <- latentgp(SID74 ~ offset(log(BIR74)) + areal(NAME), counties, poisson())
#' summary(deaths)
#' plot(deaths)
#' @name latentgp_areal
#' @aliases areal
NULL

#' Read an `areal()` term
#'
#' @inheritParams gp_field
#' @inheritParams parse_formula
#' @noRd
areal_field <- function(term, env, data) {
  arguments <- tryCatch(
    as.list(match.call(function(id, graph, type) NULL, term))[-1L],
    error = function(error) list()
  )
  if (length(all.vars(arguments[["id"]])) == 0L) {
    refuse(
      "`", deparse1(term), "` must have a column of `data` that names the areas, and then only ",
      "`graph` and `type`, as in `areal(county, neighbours, type = \"icar\")`."
    )
  }
  id <- as_variable(arguments$id)
  label <- deparse1(call("areal", arguments$id))
  typed <- arguments[names(arguments) != "id"]
  settings <- evaluate_settings(typed, env, label)
  settings$type <- check_choice(settings[["type"]], "type", c("bym2", "icar", "leroux"))
  is_map <- inherits(settings[["graph"]], "sf")
  if (is_map && !all(all.vars(id) %in% names(settings$graph))) {
    refuse_absent(setdiff(all.vars(id), names(settings$graph)), settings$graph, "graph")
  }
  settings$map <- read_map(if (is_map) settings$graph else data, id, env)
  if (is_map) settings$graph <- NULL
  list(
    kind = "areas", label = label, call = term, groups = list(id), settings = settings,
    objects = unlist(lapply(unname(typed), all.names))
  )
}

#' The distinct polygons of a table, and the area to which each belongs
#'
#' @param table Data frame, list or `NULL`.
#' @param id Language object.
#' @inheritParams gp_field
#' @return A list of `polygons` and `ids`, or `NULL` if there are none.
#' @noRd
read_map <- function(table, id, env) {
  shapes <- Filter(function(column) inherits(column, "sfc"), as.list(table))
  shapes <- shapes[order(!names(shapes) %in% attr(table, "sf_column"))]
  polygons <- Find(function(column) all(is_polygon(column)), shapes)
  # If `id` cannot be found, the model frame says why.
  ids <- if (!is.null(polygons)) tryCatch(eval(id, table, env), error = function(error) NULL)
  if (!is.atomic(ids) || length(ids) != length(polygons) || length(ids) == 0L) {
    return(NULL)
  }
  first <- match(value_keys(ids), value_keys(ids))
  # An area's rows usually repeat its polygon, but they may hold its separate pieces.
  bare <- unclass(polygons)
  is_repeat <- first < seq_along(ids) & unlist(Map(identical, bare, bare[first]))
  kept <- !is.na(ids) & !is_repeat
  list(polygons = polygons[kept], ids = plain_column(ids)[kept])
}

#' @param shapes An sf geometry column.
#' @noRd
is_polygon <- function(shapes) {
  types <- c("POLYGON", "MULTIPOLYGON")
  if (inherits(shapes, "sfc_GEOMETRY")) {
    sf::st_is(shapes, types) | sf::st_is_empty(shapes)
  } else {
    inherits(shapes, paste0("sfc_", types))
  }
}

#' Areas whose effects resemble those of their neighbours
#'
#' @noRd
areas_kind <- function() {
  list(
    random = TRUE, settle = settle_areas, inputs = node_numbers, panels = area_panels,
    report = report_areas, describe = describe_areas,
    names = function(part, table) {
      switch(part$type,
        icar = "sd", bym2 = c("spatial sd", "independent sd"), leroux = c("sd", "odds")
      )
    }
  )
}

#' @inheritParams settle_groups
#' @return The part, with its `type`, the names of all areas as its `levels`, the `sizes` of their
#'   connected sets, and any `outlines`.
#' @noRd
settle_areas <- function(part, frame) {
  map <- part$settings[["map"]]
  if (!is.null(part$settings[["graph"]])) {
    edges <- read_neighbours(part$settings$graph)
    if (!is.null(edges$names) && holds_positions(part, frame, edges$names)) {
      edges["names"] <- list(NULL)
      part$notes <- paste("The areas of", part$label, "are matched with the graph by position.")
    }
  } else if (!is.null(map)) {
    areas <- distinct_values(map$ids)
    edges <- replace(touching_areas(map$polygons, areas$index), "names", list(areas$values))
  } else {
    refuse(
      "`", part$label, "` needs a `graph`, since `data` has no sf polygons. Give a neighbour ",
      "list or an adjacency matrix."
    )
  }
  if (length(edges$i) == 0L) {
    refuse("No two areas of `", part$label, "` are neighbours. Check the graph, or use `(1 | id)`.")
  }
  part <- name_nodes(part, frame, edges$names, edges$size)
  part$type <- part$settings$type
  part$sizes <- tabulate(graph_components(edges))
  if (!is.null(map)) {
    part$outlines <- area_outlines(map$polygons, match_values(map$ids, part$levels[[1L]]))
  }
  with_leaf(part, switch(part$type,
    icar = graph_kernel(scaled_icar(edges)),
    bym2 = sum_kernel(graph_kernel(scaled_icar(edges)), white_noise_kernel()),
    leroux = leroux_kernel(graph_laplacian(edges))
  ))
}

#' @inheritParams part_kind
#' @noRd
describe_areas <- function(part) {
  islands <- level_count(part) - sum(part$sizes)
  details <- c(
    part$type, if (length(part$sizes) > 1L) paste(length(part$sizes), "connected sets"),
    if (islands > 0L) paste(islands, if (islands == 1L) "island" else "islands")
  )
  sprintf("%d areas in %s (%s)", level_count(part), part$label, paste(details, collapse = "; "))
}

#' @inheritParams report_slopes
#' @noRd
report_areas <- function(part, rows) {
  value <- rows$value
  switch(part$type,
    icar = plain_rows(rows),
    bym2 = reported_rows(
      c("sd", "spatial share"), c(log(sum(value)) / 2, log(value[1L] / value[2L])),
      c("log", "logit"), c("variance", "spatial share")
    ),
    leroux = bind_rows(
      plain_rows(rows, 1L), reported_rows("dependence", log(value[2L]), "logit", "spatial share")
    )
  )
}

#' Whether `id` holds positions, although the graph has names
#'
#' spdep names areas by the rows of a table. Those may count from 0, or have gaps after a subset,
#' while the user has numbered the areas 1, 2, 3, ...
#'
#' @inheritParams settle_groups
#' @param names Vector of the areas' names.
#' @noRd
holds_positions <- function(part, frame, names) {
  ids <- group_levels(group_columns(part, frame), part$label)[[1L]]
  size <- length(names)
  if (!is.numeric(ids) || !all(ids %in% seq_len(size))) {
    return(FALSE)
  }
  is_named <- !anyNA(match_values(ids, names))
  from_zero <- identical(match_values(names, seq_len(size) - 1L), seq_len(size))
  if (is_named && from_zero) {
    refuse(
      "The areas of `", part$label, "` are named from 0, and the data have neither 0 nor ", size,
      ", so they may count from 0 or from 1. To match the names, use `factor()`. For positions, ",
      "remove the graph's names or its `region.id`."
    )
  }
  !is_named && (from_zero || length(ids) == size)
}

#' Leave out the independent effects of BYM2 where they are the same as the residual
#'
#' Only the sum of the two variances could be estimated, so the spatial share would be arbitrary.
#'
#' @inheritParams settle_held
#' @noRd
without_confounded_areas <- function(object, settings) {
  weights <- object$response$weights[object$used]
  is_free <- length(named_paths(settings)) == 0L && !isFALSE(settings[["optimize_noise"]])
  if (object$method != "exact" || !is_free || any(weights != weights[1L])) {
    return(object)
  }
  for (field in Filter(function(field) identical(field[["type"]], "bym2"), object$fields)) {
    if (anyDuplicated(node_numbers(field, object$model)[object$used])) next
    field$type <- "icar"
    field$kernel <- field$kernel$children[[1L]]
    field$notes <- c(field$notes, paste(
      "Each area of", field$label, "has one row, so the residual includes its independent effect."
    ))
    object$fields[[field$label]] <- field
    object$parameters <- field_parameters(object$fields)
  }
  object
}
