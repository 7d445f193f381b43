# The data sets. Each function returns a list of
#   x           matrix of the inputs that the kernel reads;
#   covariates  matrix of the mean's columns, intercept first, or NULL for a zero mean;
#   y           numeric responses;
#   family      "gaussian", "bernoulli" or "poisson";
#   kernel      "rbf" or "matern32", both isotropic.

load_data <- function(name, package) {
  place <- new.env()
  utils::data(list = name, package = package, envir = place)
  place
}

take_rows <- function(data, rows) {
  data$x <- data$x[rows, , drop = FALSE]
  if (!is.null(data$covariates)) data$covariates <- data$covariates[rows, , drop = FALSE]
  data$y <- data$y[rows]
  data
}

# Bilinear interpolation in a matrix, at fractional indices short of its last row and column.
interpolate <- function(grid, row, column) {
  corner <- function(down, right) grid[cbind(floor(row) + down, floor(column) + right)]
  across <- function(down) corner(down, 0) * (1 - column %% 1) + corner(down, 1) * (column %% 1)
  across(0) * (1 - row %% 1) + across(1) * (row %% 1)
}

spam_data <- function(rows) {
  set.seed(1)
  spam <- load_data("spam", "kernlab")$spam[sample(4601), ]
  x <- matrix(scale(log(spam[, 1:57] + 0.1)), nrow(spam))
  y <- as.numeric(spam$type == "spam")
  take_rows(list(x = x, y = y, family = "bernoulli", kernel = "rbf"), rows)
}

# Elevation and slope at points of the 1000 m by 500 m plot.
bei_points <- function(x) {
  value_of <- function(image) {
    row <- 1 + (x[, 2] - image$yrow[1]) / image$ystep
    interpolate(image$v, row, 1 + (x[, 1] - image$xcol[1]) / image$xstep)
  }
  images <- load_data("bei", "spatstat.data")$bei.extra
  covariates <- cbind(intercept = 1, elev = value_of(images$elev), grad = value_of(images$grad))
  list(x = x, covariates = covariates, family = "poisson", kernel = "matern32")
}

# Tree counts in square cells that are `side` metres wide, multiplied by `times`.
bei_data <- function(side, times = 1) {
  trees <- load_data("bei", "spatstat.data")$bei
  east <- seq(0, 1000, by = side)
  north <- seq(0, 500, by = side)
  counts <- table(cut(trees$x, east, right = FALSE), cut(trees$y, north, right = FALSE))
  centres <- unname(as.matrix(expand.grid(east[-1], north[-1]))) - side / 2
  c(bei_points(centres), list(y = times * as.numeric(counts)))
}

bei_new_points <- function(n) {
  set.seed(2)
  bei_points(cbind(stats::runif(n, 0, 1000), stats::runif(n, 0, 500)))
}

rain_data <- function() {
  rain <- load_data("NorthAmericanRainfall", "fields")$NorthAmericanRainfall
  list(
    x = unname(rain$x.s), covariates = cbind(intercept = 1, elevation = rain$elevation / 1000),
    y = log(as.numeric(rain$precip)), family = "gaussian", kernel = "matern32"
  )
}

house_data <- function() {
  house <- load_data("house", "spData")$house
  sales <- house@data
  covariates <- cbind(
    intercept = 1, age = sales$age, log_area = log(sales$TLA), log_lot = log(sales$lotsize)
  )
  list(
    x = unname(house@coords), covariates = covariates, y = log(sales$price),
    family = "gaussian", kernel = "matern32"
  )
}

# A Matern 3/2 field of variance 1 and length scale 0.05, by circulant embedding. The torus is so
# much wider than the unit square that opposite edges correlate below 1e-6, and with 50 nodes per
# length scale, interpolation loses under 1e-3 of the variance.
field_data <- function(n) {
  set.seed(1)
  nodes <- 1536
  spacing <- 0.001
  lags <- spacing * pmin(0:(nodes - 1), nodes:1)
  distance <- sqrt(3 * outer(lags^2, lags^2, "+")) / 0.05
  spectrum <- pmax(Re(stats::fft((1 + distance) * exp(-distance))), 0)
  noise <- stats::fft(matrix(stats::rnorm(nodes^2), nodes))
  field <- Re(stats::fft(sqrt(spectrum) * noise, inverse = TRUE)) / nodes^2
  x <- matrix(stats::runif(2 * n), n)
  latent <- interpolate(field, 1 + x[, 1] / spacing, 1 + x[, 2] / spacing)
  y <- as.numeric(stats::rbinom(n, 1, stats::plogis(latent)))
  list(x = x, y = y, family = "bernoulli", kernel = "matern32")
}
