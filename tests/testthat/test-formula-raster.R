test_that("terra and stars rasters give rasters of predict(), for coordinates and for points", {
  for (package in c("sf", "terra", "stars")) skip_if_not_installed(package)
  set.seed(1)
  d <- data.frame(lon = runif(50, 5, 6), lat = runif(50, 50, 50.5), height = runif(50))
  d$z <- sin(5 * d$lon) + 3 * d$lat + d$height + rnorm(50, 0, 0.2)
  raster <- terra::rast(nrows = 3, ncols = 4, xmin = 5, xmax = 6, ymin = 50, ymax = 50.5)
  raster <- stats::setNames(terra::setValues(raster, c(NA, 2:12 / 12)), "height")
  cells <- data.frame(lon = rep(5 + (1:4 - 0.5) / 4, 3), lat = rep(50 + (3:1 - 0.5) / 6, each = 4))
  cells$height <- c(NA, 2:12 / 12)
  as_points <- function(data) sf::st_as_sf(data, coords = c("lon", "lat"), crs = 4326)
  projected <- sf::st_transform(as_points(d), 32631)
  cases <- list(
    list(latentgp(z ~ height + gp(lat, lon), d), cells),
    list(latentgp(z ~ height + gp(geometry), projected), as_points(cells))
  )
  for (case in cases) {
    wanted <- predict(case[[1L]], case[[2L]], se.fit = TRUE, interval = "confidence")
    wanted <- `rownames<-`(cbind(wanted$fit, se.fit = wanted$se.fit), NULL)
    found <- predict(case[[1L]], raster, se.fit = TRUE, interval = "confidence")
    expect_true(terra::compareGeom(found, raster))
    expect_equal(terra::values(found), wanted, tolerance = 1e-6)
    cube <- stats::setNames(stars::st_as_stars(raster), "height")
    found <- predict(case[[1L]], cube, se.fit = TRUE)
    expect_identical(stars::st_dimensions(found), stars::st_dimensions(cube))
    expect_equal(c(found$se.fit), wanted[, "se.fit"], tolerance = 1e-6)
    total <- gp_aggregate(case[[1L]], raster, weights = height, n_draws = 8L)$estimate
    expect_equal(total, sum(cells$height * wanted[, "fit"], na.rm = TRUE), tolerance = 1e-6)
  }
  classes <- latentgp(factor(z > 152, labels = c("low", "high")) ~ height + lon, d)
  found <- predict(classes, c(raster, stats::setNames(terra::init(raster, "x"), "lon")), "class")
  expect_identical(
    terra::values(found, dataframe = TRUE)$fit, unname(predict(classes, cells, "class"))
  )
  expect_gp_error(predict(cases[[1L]][[1L]], stats::setNames(raster, "depth")), "`height`")
})
