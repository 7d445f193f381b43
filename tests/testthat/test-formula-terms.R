# The log likelihood of a Gaussian model with an intercept, from its whole covariance matrix.
plain_log_likelihood <- function(y, covariance) {
  residual <- y - sum(solve(covariance, y)) / sum(solve(covariance))
  -(sum(residual * solve(covariance, residual)) + log_determinant(2 * pi * covariance)) / 2
}

expect_covariance <- function(fit, covariance) {
  noise <- parameter_estimates(fit)[["Residual sd"]]^2 * diag(nobs(fit))
  expected <- plain_log_likelihood(fit$response$y, covariance + noise)
  testthat::expect_equal(c(logLik(fit)), expected, tolerance = 1e-8)
}

test_that("a formula fit is the matrix interface's", {
  d <- plot_readings()
  fit <- latentgp(count ~ gp(x), d, poisson, reml = FALSE)
  direct <- optimize_latent_gp(
    d$x, d$count, matern32_kernel(), poisson_likelihood(), estimated_mean(),
    method = "corrected"
  )
  expect_equal(logLik(fit), logLik(direct))
  expect_equal(unname(fitted(fit)), predict(direct)$response_mean, tolerance = 1e-6)
  expect_equal(unname(predict(fit)), c(direct$mode), tolerance = 1e-6)
  intervals <- gp_hyperparameter_uncertainty(direct)$parameters[c("lower", "upper")]
  expect_equal(
    confint(fit, "parameters"), as.matrix(intervals)^c(0.5, 1),
    tolerance = 1e-4, ignore_attr = TRUE
  )
})

test_that("gp() is never called", {
  gp <- function(...) stop("another package's function")
  d <- plot_readings()
  fit <- latentgp(y ~ gp(x / 2) - 1, d)
  expect_length(coef(fit), 0)
  expect_equal(predict(fit, d), predict(latentgp(y ~ 0 + gp(x), d)), tolerance = 1e-4)
  expect_false("gp" %in% getNamespaceExports("latentgp"))
})

test_that("typed values are held, and terms have the covariances that they describe", {
  d <- plot_readings()
  gap <- abs(outer(d$x, d$x, "-"))
  same <- outer(d$plot, d$plot, "==")
  fit <- latentgp(y ~ gp(x, kernel = "exponential", sd = 2, length_scale = 0.3), d, reml = FALSE)
  expect_covariance(fit, 4 * exp(-gap / 0.3))
  expect_equal(attr(logLik(fit), "df"), 2)
  expect_equal(summary(fit)$parameters$status, c("held", "held", ""))
  f <- y ~ gp(x, by = z, kernel = rbf_kernel(), sd = 1, length_scale = 2) + (1 | plot)
  fit <- quiet_fit(f, d, reml = FALSE)
  expect_covariance(fit, tcrossprod(d$z) * exp(-gap^2 / 8) + parameter_estimates(fit)[[3]]^2 * same)
  fit <- quiet_fit(y ~ gp(x, by = plot, smoothness = 1), d, reml = FALSE)
  found <- parameter_estimates(fit)
  expect_covariance(fit, found[[1]]^2 * same * matern_correlation(gap / found[[2]], 1))
  fit <- quiet_fit(y ~ gp(x, z, ard = TRUE, kernel = "rbf"), d, reml = FALSE)
  found <- parameter_estimates(fit)
  expect_named(found[2:3], c("gp(x, z) range[x]", "gp(x, z) range[z]"))
  expect_covariance(fit, plain_rbf(d$x, found[[1]]^2, found[[2]]) * plain_rbf(d$z, 1, found[[3]]))
  fit <- quiet_fit(y ~ gp(., kernel = "rbf"), d[c("y", "x", "z")], reml = FALSE)
  found <- parameter_estimates(fit)
  gap <- as.matrix(dist(scale(d[c("x", "z")])))
  expect_covariance(fit, found[[1]]^2 * exp(-gap^2 / 2 / found[[2]]^2))
})

test_that("a period repeats, and Dates and times keep their units", {
  d <- data.frame(day = as.Date("2020-01-01") + 0:59)
  d$y <- sin(2 * pi * (0:59) / 7) + cos(17 * (1:60)^2) / 4
  fit <- latentgp(y ~ gp(day, period = 7, kernel = "exponential"), d, reml = FALSE)
  found <- parameter_estimates(fit)
  chord <- 7 / pi * abs(sin(pi * outer(0:59, 0:59, "-") / 7))
  expect_covariance(fit, found[[1]]^2 * exp(-chord / found[[2]]))
  expect_equal(predict(fit, transform(d, day = day + 700)), predict(fit, d))
  expect_output(print(fit), "range \\(days\\)")
  timed <- transform(d, day = as.POSIXct(day))
  week <- as.difftime(1, units = "weeks")
  by_second <- latentgp(y ~ gp(day, period = week, kernel = "exponential"), timed, reml = FALSE)
  expect_equal(parameter_estimates(by_second)[[2]], 86400 * found[[2]], tolerance = 1e-3)
  expect_gp_error(predict(fit, timed), "`day` must hold Dates")
  learned <- quiet_fit(y ~ gp(day, kernel = "periodic"), d)
  expect_equal(parameter_estimates(learned)[["gp(day) period"]], 7, tolerance = 0.01)
})

test_that("great-circle ranges are in kilometres, from columns or sf points", {
  d <- quakes[1:60, ]
  formula <- depth ~ gp(long, lat, distance = "greatcircle", kernel = "exponential")
  fit <- quiet_fit(formula, d, reml = FALSE)
  half_gap <- function(degrees) sin(outer(degrees, degrees, "-") * pi / 360)^2
  haversine <- half_gap(d$lat) + tcrossprod(cos(d$lat * pi / 180)) * half_gap(d$long)
  found <- parameter_estimates(fit)
  expect_covariance(fit, found[[1]]^2 * exp(-2 * 6371.0088 * sqrt(haversine) / found[[2]]))
  expect_output(print(fit), "range \\(km\\)")
  expect_equal(predict(fit, transform(d, long = long - 360)), predict(fit, d))
  expect_gp_error(latentgp(depth ~ gp(lat, long, distance = "greatcircle"), d), "Swap")
  skip_if_not_installed("sf")
  points <- sf::st_as_sf(d, coords = c("long", "lat"), crs = 4326)
  from_points <- quiet_fit(depth ~ gp(geometry, kernel = "exponential"), points, reml = FALSE)
  expect_equal(logLik(from_points), logLik(fit))
  projected <- sf::st_transform(points, 3832)
  expect_equal(predict(from_points, projected), predict(fit, d), tolerance = 1e-6)
  discs <- sf::st_buffer(projected, 1)
  expect_gp_error(latentgp(depth ~ gp(geometry), discs), "must hold points")
  expect_equal(coef(latentgp(depth ~ mag, discs)), coef(lm(depth ~ mag, d)))
})

test_that("terms that cannot be fitted are refused", {
  d <- plot_readings()
  expect_gp_error(latentgp(y ~ z * gp(x), d), "by = z")
  expect_gp_error(latentgp(y ~ gp(x, k = 10), d), "unknown or repeated argument")
  expect_gp_error(latentgp(y ~ gp(x, kernel = "cubic"), d), "`kernel`")
  expect_gp_error(latentgp(y ~ gp(), d), "needs columns")
  expect_gp_error(latentgp(y ~ gp(x, 10), d), "needs columns")
  expect_gp_error(latentgp(y ~ s(x), d), "Use `gp")
  expect_gp_error(latentgp(y ~ gp(x, z, period = 1), d), "one input")
  expect_gp_error(latentgp(y ~ gp(x, sd = 0), d), "`sd`")
  expect_gp_error(latentgp(y ~ gp(x, kernel = 2 * rbf_kernel(), sd = 1), d), "`fixed`")
})

test_that("the automatic choices are made by the data, and printed", {
  d <- plot_readings()
  expect_output(print(latentgp(count ~ gp(x), d, poisson)), "corrected mean, posterior under")
  expect_output(print(quiet_fit(y ~ z + (1 | plot), d, "student_t")), "corrected mean")
  expect_output(print(quiet_fit(y ~ z, d, "student_t")), "Fisher")
  large <- latentgp(y ~ z + (1 | plot), plot_readings(3200), reml = FALSE)
  expect_output(print(large), "sparse")
  # With 400 rows a plot, eight plot effects are all but observed: the log sd has variance 1 / 16.
  ends <- confint(large, "(1 | plot) sd")
  expect_equal(log(ends[2] / ends[1]) / (2 * qnorm(0.975)), 1 / 4, tolerance = 0.02)
})
