# A fit and its predictions depend on what a column measures, not on its class, unit or rounding.

# Ways to hold a number of hours, by the kind that they share.
hour_forms <- function() {
  testthat::skip_if_not_installed("units")
  testthat::skip_if_not_installed("hms")
  quantity <- function(unit, per_hour) function(h) units::as_units(h * per_hour, unit)
  start <- as.POSIXct("2020-03-01", tz = "UTC")
  list(
    durations = list(
      function(h) as.difftime(h, units = "hours"), function(h) as.difftime(h / 24, units = "days"),
      function(h) hms::hms(hours = h)
    ),
    quantities = list(quantity("h", 1), quantity("min", 60), quantity("d", 1 / 24)),
    times = list(
      function(h) start + 3600 * h, function(h) as.POSIXlt(start + 3600 * h, tz = "Asia/Tokyo")
    )
  )
}

with_hours <- function(d, form) {
  d$h <- form(d$h)
  d
}

test_that("inputs and linear terms give one fit in any class and unit", {
  d <- transform(plot_readings(40), h = 48 * x)
  formula <- y ~ h + gp(h, kernel = "rbf")
  clean <- quiet_fit(formula, d)
  new <- data.frame(h = c(3, 20.5, 47))
  for (forms in hour_forms()) {
    for (trained in forms) {
      fit <- quiet_fit(formula, with_hours(d, trained))
      expect_equal(logLik(fit), logLik(clean), tolerance = 1e-7)
      for (form in forms) {
        expect_equal(predict(fit, with_hours(new, form)), predict(clean, new), tolerance = 1e-4)
      }
    }
  }
})

test_that("new columns are converted before an expression, an offset or weights read them", {
  d <- transform(plot_readings(40), h = 1 + 48 * x)
  for (forms in hour_forms()[1:2]) {
    trained <- with_hours(d, forms[[1]])
    fit <- latentgp(count ~ offset(log(as.numeric(h))) + poly(as.numeric(h), 2), trained, poisson)
    weighted <- latentgp(y ~ z, trained, weights = h)
    expected <- predict(lm(y ~ z, d, weights = h), d, interval = "prediction", weights = d$h)
    for (form in forms) {
      expect_equal(predict(fit, with_hours(d, form)), predict(fit))
      expect_equal(predict(weighted, d, interval = "prediction", weights = form(d$h)), expected)
    }
    expect_gp_error(predict(latentgp(y ~ h, d), trained), "`h` must hold numbers")
  }
  d$h <- units::as_units(d$h, "h")
  expect_gp_error(predict(latentgp(y ~ h, d), list(h = units::as_units(1, "m"))), "cannot be put")
})

test_that("the matrix interface converts new inputs too", {
  d <- transform(plot_readings(30), h = 48 * x)
  model <- function(x) fit_gp(x, d$y, rbf_kernel(length_scale = 8), noise_variance = 0.1)
  expected <- predict_gp(model(d["h"]), d["h"])$mean
  for (forms in hour_forms()[1:2]) {
    for (form in forms) {
      expect_equal(predict_gp(model(forms[[1]](d$h)), form(d$h))$mean, expected)
    }
    expect_gp_error(predict_gp(model(d$h), forms[[1]](d$h)), "must hold numbers")
  }
  expect_gp_error(rbf_kernel(length_scale = units::as_units(2, "km")), "has a unit")
})

test_that("64-bit integers are numbers everywhere", {
  skip_if_not_installed("bit64")
  d <- transform(plot_readings(40), k = round(100 * x) - 20, w = 1:2)
  long <- d
  long[c("k", "w", "count")] <- lapply(d[c("k", "w", "count")], bit64::as.integer64)
  fit <- function(d) quiet_fit(count ~ I(0.5 * k) + gp(k) + offset(log(w)), d, poisson, weights = w)
  expect_equal(predict(fit(long), long), predict(fit(d), d))
})

test_that("ranges and periods are in the column's unit, which is printed", {
  d <- transform(plot_readings(40), h = 48 * x)
  clean <- quiet_fit(y ~ gp(h, period = 24), d)
  forms <- hour_forms()
  fit <- quiet_fit(y ~ gp(h, period = 24), with_hours(d, forms$durations[[1]]))
  expect_equal(parameter_estimates(fit), parameter_estimates(clean))
  expect_output(print(fit), "range \\(hours\\)")
  day <- units::as_units(1, "d")
  fit <- quiet_fit(y ~ gp(h, period = day), with_hours(d, forms$quantities[[1]]))
  expect_equal(parameter_estimates(fit), parameter_estimates(clean))
  expect_gp_error(latentgp(y ~ gp(h, period = day), d), "no common one")
})

test_that("inputs that cannot share a range get one each, unless told otherwise", {
  d <- transform(plot_readings(40), far = 1000 * z, day = .Date(z))
  for (formula in c(y ~ gp(x, far), y ~ gp(x, day))) {
    fit <- quiet_fit(formula, d)
    expect_equal(logLik(fit), logLik(quiet_fit(y ~ gp(x, z, ard = TRUE), d)), tolerance = 1e-6)
    expect_match(summary(fit)$notes, "each has its own range", all = FALSE)
  }
  shared <- list(
    quiet_fit(y ~ gp(x, z), d), quiet_fit(y ~ gp(x, far, ard = FALSE), d),
    quiet_fit(y ~ gp(x, far, scale = TRUE), d), quiet_fit(y ~ gp(x, far, length_scale = 9), d),
    quiet_fit(y ~ gp(x, far), d, lower = c(length_scale = 1))
  )
  for (fit in shared) expect_equal(fit$parameters$parameter, c("sd", "range"))
})

test_that("sf points keep their height, and work in expressions and in gp(.)", {
  skip_if_not_installed("sf")
  d <- transform(plot_readings(40)[c("y", "x", "z")], u = cos(1:40), flat = 0)
  points <- function(...) sf::st_as_sf(d[c("y", ...)], coords = c(...))
  fit <- quiet_fit(y ~ gp(geometry), points("z", "u", "x"))
  expect_equal(logLik(fit), logLik(quiet_fit(y ~ gp(z, u, x), d)))
  expect_gp_error(predict(fit, points("z", "u")), "with a height")
  plane <- quiet_fit(y ~ gp(x, u), d)
  fit <- quiet_fit(y ~ gp(geometry), points("x", "u", "flat"))
  expect_equal(predict(fit, points("x", "u")), predict(plane))
  discs <- sf::st_buffer(points("x", "u"), 0.1)
  fit <- quiet_fit(y ~ gp(sf::st_centroid(geometry)), discs)
  expect_equal(predict(fit, discs), predict(plane), tolerance = 1e-6)
  fit <- quiet_fit(y ~ gp(.), cbind(points("x", "u"), z = d$z))
  expect_equal(logLik(fit), logLik(quiet_fit(y ~ gp(z, x, u, scale = TRUE), d)))
})

test_that("a place stays on the globe beside other inputs", {
  skip_if_not_installed("sf")
  d <- quakes[1:50, ]
  points <- sf::st_as_sf(transform(d, long = (long + 180) %% 360 - 180), coords = 2:1, crs = 4326)
  half_gap <- function(degrees) sin(outer(degrees, degrees, "-") * pi / 360)^2
  chord <- 2 * 6371.0088 * sqrt(half_gap(d$lat) + tcrossprod(cospi(d$lat / 180)) * half_gap(d$long))
  covariance <- function(fit) unname(evaluate_kernel(fit$gp$kernel, fit$gp$x))
  fit <- quiet_fit(stations ~ gp(mag, geometry, kernel = "exponential"), points)
  found <- summary(fit)$parameters
  expect_equal(found$parameter[1:3], c("sd", "range[geometry]", "range[mag]"))
  expect_equal(found$unit[1:3], c("", "km", ""))
  apart <- chord / found$estimate[2] + abs(outer(d$mag, d$mag, "-")) / found$estimate[3]
  expect_equal(covariance(fit), found$estimate[1]^2 * exp(-apart))
  kernel <- select_dimensions(matern12_kernel(), 1:2) * select_dimensions(matern12_kernel(), 3)
  typed <- quiet_fit(stations ~ gp(long, lat, mag, distance = "greatcircle", kernel = kernel), d)
  expect_equal(logLik(typed), logLik(fit), tolerance = 1e-6)
  expect_gp_error(latentgp(stations ~ gp(mag, geometry, kernel = kernel), points), "alike")
})

test_that("a response is its numbers, unless its class says more", {
  skip_if_not_installed("survival")
  d <- plot_readings(20)
  times <- survival::Surv(d$count + 1, d$y > 0)
  expect_gp_error(latentgp(times ~ x, d), "family for censored")
  expect_gp_error(fit_latent_gp(d$x, times, rbf_kernel(), binomial_likelihood()), "censored")
  expect_gp_error(latentgp(structure(y, class = "circular") ~ x, d), "class circular")
  timed <- transform(d, y = .difftime(y, "hours"), z = .difftime(60 * z, "mins"))
  expect_equal(coef(latentgp(y ~ x + offset(z), timed)), coef(lm(y ~ x + offset(z), d)))
})

test_both_backends("a relative change of 1e-13 in the inputs changes nothing", {
  formulas <- list(
    y ~ gp(t), y ~ gp(t, period = 1), y ~ gp(t, u, ard = TRUE), y ~ gp(t, kernel = "white_noise"),
    y ~ gp(u, t / 100, distance = "greatcircle")
  )
  for (seed in seq_along(formulas)) {
    d <- data.frame(t = 1949 + rep(0:23, 2) / 12, u = rep(c(10.1, 10.7, 11.3), 16))
    d$y <- with_seed(seed, sinpi(2 * d$t) + rep(rnorm(24), 2) + rnorm(48) / 5)
    shaken <- function(seed) {
      factors <- with_seed(seed, 1 + 1e-13 * matrix(runif(96, -1, 1), 48))
      transform(d, t = t * factors[, 1], u = u * factors[, 2])
    }
    exact <- quiet_fit(formulas[[seed]], d)
    fit <- quiet_fit(formulas[[seed]], shaken(seed))
    expect_equal(logLik(fit), logLik(exact), tolerance = 1e-6)
    expect_equal(predict(fit, shaken(seed + 9)), predict(exact), tolerance = 1e-4)
  }
})

test_that("inputs that are close but distinct stay so", {
  bursts <- 1.7e9 + c(outer(0:49 / 1000, 86400 * 0:3, "+"))
  expect_identical(merge_rounding(bursts), bursts)
  expect_identical(merge_rounding(c(0.1 + 0.2, 1, 0.3)), c(0.3, 1, 0.3))
})

test_that("the screen for rounding misses no close pair, wherever it lies among the cells", {
  set.seed(1)
  values <- c(stats::rnorm(2000) * 10^stats::runif(2000, -20, 20), 2^(-3:3))
  pairs <- rbind(values, values * (1 - 1e-12))
  expect_true(all(.Call(ffi_may_hold_rounding, pairs, NULL)))
  expect_true(all(.Call(ffi_may_hold_rounding, t(pairs[1L, ]), t(pairs[2L, ]))))
  expect_false(any(.Call(ffi_may_hold_rounding, rbind(values, values, values * 1.001, 0), NULL)))
})

test_that("the matrix interface merges rounded inputs too, among few rows or many", {
  x <- rep(1:20, 2) / 7
  shaken <- function(x, seed) x * (1 + 1e-13 * with_seed(seed, runif(length(x))))
  model <- function(x) fit_gp(x, cos(1:40), white_noise_kernel(), noise_variance = 0.1)
  expect_equal(predict_gp(model(shaken(x, 1)), shaken(x, 2))$mean, predict_gp(model(x), x)$mean)
  for (x in list(rep(1:5e4, 2) / 7, rep(1:5e4, each = 2) / 7)) {
    expect_length(unique(c(as_inputs(shaken(x, 1)))), 5e4)
  }
})
