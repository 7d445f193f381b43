# Rasters of terra and stars as new data, and as results.

#' @param x Any R object.
#' @noRd
is_raster <- function(x) {
  inherits(x, c("SpatRaster", "stars"))
}

#' A raster's cells as rows for a fit
#'
#' @param object A checked fit of any kind.
#' @param raster A raster.
#' @param with_points Flag: whether the rows get sf points even if the fit needs none.
#' @return A list of the `frame` of the cells without missing values, and the numbers of those
#'   `cells` among the `count` of all.
#' @noRd
raster_cells <- function(object, raster, with_points = FALSE) {
  grid <- if (inherits(raster, "stars")) stars_grid(raster) else terra_grid(raster)
  fit <- with_all_fields(main_part(object), fit_components(object))
  measures <- do.call(c, unname(lapply(fit_components(object), `[[`, "measures")))
  frame <- grid$layers
  needed <- predictor_variables(object)
  # A raster that holds none of the variables is a mask.
  used <- if (any(names(frame) %in% needed)) frame[names(frame) %in% needed] else frame
  cells <- if (length(used) > 0L) which(stats::complete.cases(used)) else seq_len(nrow(grid$places))
  if (length(cells) == 0L) refuse("`newdata` has a missing value in every cell. Fill them in.")
  frame <- frame[cells, , drop = FALSE]
  places <- grid$places[cells, , drop = FALSE]
  points <- function() {
    crs <- if (nzchar(grid$crs)) grid$crs else NA
    sf::st_geometry(sf::st_as_sf(places, coords = 1:2, crs = sf::st_crs(crs)))
  }
  absent <- setdiff(needed, names(frame))
  is_points <- vapply(absent, function(name) identical(measures[[name]]$kind, "points"), NA)
  if (any(is_points)) {
    frame[[absent[is_points][1L]]] <- points()
  } else {
    frame[coordinate_names(fit, absent, names(places))] <- places
    if (with_points && nzchar(grid$crs) && requireNamespace("sf", quietly = TRUE)) {
      frame$.geometry <- points()
    }
  }
  list(frame = frame, cells = cells, count = nrow(grid$places))
}

#' The variables for which a raster's coordinates stand
#'
#' They keep their own names if the fit knows those. Otherwise they are the first two variables of a
#' `gp()` term that the raster lacks.
#'
#' @param fit An ordinary fit.
#' @param absent Character vector: the fit's variables that are no layers.
#' @param own Character vector: the raster's names for its two axes.
#' @noRd
coordinate_names <- function(fit, absent, own) {
  lacking <- lapply(fit$fields, function(field) {
    if (field$kind == "smooth") intersect(unlist(lapply(field$inputs, all.vars)), absent)
  })
  pair <- Find(function(names) length(names) >= 2L, lacking)[1:2]
  if (all(own %in% absent)) {
    return(own)
  }
  if (is.null(pair)) {
    return(paste0(".", own))
  }
  says_north <- grepl("^(y|lat.*|north.*)$", pair, ignore.case = TRUE)
  if (says_north[1L] && !says_north[2L]) rev(pair) else pair
}

#' @param raster A `SpatRaster`.
#' @return A list: data frames of the `layers` and of the `places`, with a row for each cell; and
#'   the `crs` as a string, which may be empty.
#' @noRd
terra_grid <- function(raster) {
  count <- terra::ncell(raster)
  layers <- if (terra::hasValues(raster)) terra::values(raster, dataframe = TRUE)
  list(
    layers = if (is.null(layers)) data.frame(row.names = seq_len(count)) else layers,
    places = as.data.frame(terra::xyFromCell(raster, seq_len(count))), crs = terra::crs(raster)
  )
}

#' The same for stars, whose further dimensions, such as time, are variables too
#'
#' @param raster A `stars` object.
#' @noRd
stars_grid <- function(raster) {
  raster <- stars::st_as_stars(raster)
  axes <- attr(stars::st_dimensions(raster), "raster")$dimensions
  if (length(axes) != 2L || anyNA(axes)) {
    refuse("`newdata` is a stars object without a grid. Convert it with `sf::st_as_sf()`.")
  }
  frame <- as.data.frame(raster)
  crs <- sf::st_crs(raster)
  list(
    layers = frame[!names(frame) %in% axes], places = frame[axes],
    crs = if (is.na(crs)) "" else crs$wkt
  )
}

#' Predict at a raster's cells, and give a raster with a layer for each column of the results
#'
#' @inheritParams raster_cells
#' @param predict Function of a data frame, which gives any result of `predict()`.
#' @noRd
raster_prediction <- function(object, raster, predict) {
  found <- raster_cells(object, raster)
  result <- predict(found$frame)
  parts <- if (is.list(result)) result[names(result) != "residual.scale"] else list(fit = result)
  layers <- do.call(c, unname(Map(function(part, name) {
    if (!is.matrix(part)) {
      return(stats::setNames(list(unname(part)), name))
    }
    names <- if (name == "fit") colnames(part) else paste(name, colnames(part), sep = ".")
    stats::setNames(as.list(as.data.frame(unname(part))), names)
  }, parts, names(parts))))
  layers <- lapply(layers, `[`, match(seq_len(found$count), found$cells))
  if (inherits(raster, "stars")) {
    shaped <- lapply(layers, `dim<-`, dim(raster))
    return(stars::st_as_stars(shaped, dimensions = stars::st_dimensions(raster)))
  }
  result <- terra::rast(raster, nlyrs = length(layers))
  terra::values(result) <- vapply(layers, as.double, numeric(found$count))
  if (is.factor(layers[[1L]])) {
    labels <- levels(layers[[1L]])
    result <- terra::categories(result, value = data.frame(value = seq_along(labels), fit = labels))
  }
  stats::setNames(result, names(layers))
}
