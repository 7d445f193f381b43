# Draw on a device that writes nothing, and return the numbers behind the panels.
drawn <- function(...) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plot(...)
}

map_points <- function(panel, names) {
  stats::setNames(expand.grid(panel$x, panel$y)[!is.na(panel$z), ], names)
}

ozone_days <- transform(
  na.omit(airquality),
  date = as.Date(ISOdate(1973, Month, Day)), month = month.abb[Month], hot = Temp > 80
)

test_that("a curve and its band are the model's predictions", {
  model <- fit_gp(cars$speed, cars$dist, rbf_kernel(2000, 15), 200)
  panel <- drawn(model, level = 0.8)[[1L]]
  expected <- predict(model, panel$x, interval_level = 0.8)
  expect_equal(c(panel$fit), expected$mean)
  expect_equal(cbind(panel$lower, panel$upper), unname(expected$latent_interval))
  expect_equal(panel$observed, cars$dist)

  counts <- fit_latent_gp(1:5, c(2, 5, 9, 8, 9), rbf_kernel(), poisson_likelihood(), exposure = 1:5)
  panel <- drawn(counts)[[1L]]
  expected <- predict(counts, panel$x)
  expect_equal(c(panel$fit), expected$response_mean)
  expect_equal(cbind(panel$lower, panel$upper), unname(expected$rate_interval))
  expect_equal(panel$observed, c(2, 5, 9, 8, 9) / 1:5)
})

test_that("the response follows every term of its input, at typical values of the rest", {
  fit <- suppressWarnings(latentgp(
    Ozone ~ poly(Temp, 2) + Wind + month + hot + offset(log(Solar.R)) + gp(Temp),
    ozone_days, poisson()
  ))
  panel <- drawn(fit, "response")[[1L]]
  new <- data.frame(
    Temp = panel$x, Wind = median(ozone_days$Wind), month = "Sep", hot = FALSE, Solar.R = 1
  )
  expected <- predict(fit, new, type = "response", interval = "confidence")
  expect_equal(cbind(panel$fit, panel$lower, panel$upper), unname(expected))
  expect_null(panel$observed)
})

test_that("each kind of term shows its part of the link", {
  fit <- suppressWarnings(latentgp(
    log(Ozone) ~ poly(Wind, 2) + month + hot:Solar.R + gp(date, sd = 0.3, length_scale = 5) +
      gp(Temp, by = hot, sd = 0.2, length_scale = 9) + (1 | Day),
    ozone_days
  ))
  panels <- drawn(fit)
  expected <- predict(fit, type = "terms", interval = "confidence")
  expect_length(panels, 6L)
  at <- function(part, values, column) unname(part[match(values, ozone_days[[column]]), ])
  expect_equal(c(panels[[1L]]$lower), at(expected$lwr, panels[[1L]]$x, "Wind")[, 1L])
  expect_equal(panels[[2L]]$fit, at(expected$fit, panels[[2L]]$names, "month")[, 2L])
  expect_equal(range(panels[[3L]]$fit), range(expected$fit[, 3L]))
  expect_equal(panels[[6L]]$upper, at(expected$upr, panels[[6L]]$names, "Day")[, 6L])

  expect_s3_class(panels[[4L]]$x, "Date")
  new <- ozone_days[rep(1L, 500L), ]
  new[c("date", "Temp", "hot")] <- list(panels[[4L]]$x, panels[[5L]]$x, TRUE)
  expected <- unname(predict(fit, new, type = "terms"))
  expect_equal(c(panels[[4L]]$fit), expected[, 4L])
  expect_equal(panels[[5L]]$fit[, "TRUE"], expected[, 5L])
  expect_equal(drawn(fit, terms = "1|Day"), drawn(fit, terms = 6))
})

test_that("a long range does not swamp a term's band", {
  fit <- latentgp(dist ~ gp(speed, sd = 500, length_scale = 200), cars, reml = FALSE)
  panel <- drawn(fit, "terms")[[1L]]
  expected <- predict(fit, data.frame(speed = panel$x), se.fit = TRUE)$se.fit
  expect_equal(c(panel$upper - panel$fit), qnorm(0.975) * unname(expected))
})

test_that("maps hold the predictions near the data, and are to scale", {
  angle <- seq(0, 2 * pi, length.out = 80L)[-1L]
  ring <- data.frame(lon = 180 + 8 * cos(angle), lat = 60 + 4 * sin(angle), y = sin(angle))
  ring$lon <- (ring$lon + 180) %% 360 - 180
  fit <- suppressWarnings(latentgp(y ~ gp(lon, lat, distance = "greatcircle", sd = 1), ring))
  overlays <- 0L
  panels <- drawn(fit, resolution = 40, overlay = function() overlays <<- overlays + 1L)
  expected <- predict(fit, map_points(panels[[1L]], c("lon", "lat")), se.fit = TRUE)
  expect_equal(c(na.omit(c(panels[[1L]]$z))), unname(expected$fit))
  expect_equal(c(na.omit(c(panels[[2L]]$z))), unname(expected$se.fit))
  expect_equal(panels[[1L]]$asp, 2)
  expect_lt(diff(range(panels[[1L]]$x)), 18)
  expect_true(is.na(panels[[1L]]$z[21L, 21L]))
  expect_false(anyNA(drawn(fit, resolution = 20, reach = Inf)[[1L]]$z))
  expect_identical(overlays, 2L)

  free <- fit_gp(trees[1:2], trees$Volume, rbf_kernel(500, c(5, 30)), 4)
  expect_identical(drawn(free, resolution = 20)[[1L]]$asp, NA)
})

test_that("distances on the grid equal those found by brute force", {
  set.seed(1)
  occupied <- matrix(runif(17 * 11) < 0.05, 17L)
  cells <- which(occupied, arr.ind = TRUE)
  expected <- outer(1:17, 1:11, Vectorize(function(i, j) {
    sqrt(min((cells[, 1L] - i)^2 + (cells[, 2L] - j)^2))
  }))
  expect_equal(cell_distances(occupied), expected)
})

test_that("many inputs give slices along those that matter most", {
  set.seed(2)
  x <- matrix(runif(480), 40L, dimnames = list(NULL, letters[1:12]))
  model <- fit_gp(x, rnorm(40L), rbf_kernel(1, c(1e3, 1e3, 1e3, rep(1, 9L))), 0.1)
  panels <- drawn(model)
  expect_identical(vapply(panels, `[[`, "", "xlab"), letters[4:12])
  new <- matrix(apply(x, 2L, median), 50L, 12L, byrow = TRUE)
  new[, 4L] <- panels[[1L]]$x
  expect_equal(c(panels[[1L]]$fit), predict(model, new)$mean)
})

test_that("three classes give a curve each, or a map of the most probable", {
  flowers <- iris[seq(1L, 150L, 3L), ]
  fit <- latentgp(Species ~ gp(Sepal.Length, sd = 2, length_scale = 1), flowers)
  panel <- drawn(fit, resolution = 10)[[1L]]
  expected <- predict(fit, data.frame(Sepal.Length = panel$x), "response", interval = "confidence")
  expect_equal(unname(panel$fit), unname(expected$fit))
  expect_equal(unname(panel$upper), unname(expected$upr))
  expect_gp_error(drawn(fit, "terms"), "Three or more classes")
  expect_identical(drawn(fit, "checks")[[3L]]$ylab, "Observed frequency")

  model <- fit_latent_gp(flowers[1:2], flowers$Species, rbf_kernel(4), categorical_likelihood())
  panel <- drawn(model, resolution = 15)[[1L]]
  expected <- predict(model, map_points(panel, names(flowers)[1:2]))$class
  expect_equal(c(na.omit(c(panel$z))), as.integer(expected))
})

test_that("a fine map of classes is close to the predictions, gaps and edges included", {
  flowers <- iris[c("Sepal.Length", "Sepal.Width")]
  for (range in c(0.1, 1)) {
    model <- fit_latent_gp(flowers, iris$Species, rbf_kernel(4, range), categorical_likelihood())
    panels <- drawn(model, resolution = 75)
    expected <- predict(model, map_points(panels[[1L]], names(flowers)))$probability
    expect_gt(nrow(expected), 1000L)
    best <- apply(expected, 1L, max)
    # A fortieth of the scale is about the least change of colour that shows.
    expect_lt(max(abs(na.omit(c(panels[[2L]]$z)) - best)), 0.025)
    shown <- expected[cbind(seq_along(best), na.omit(c(panels[[1L]]$z)))]
    expect_lt(max(best - shown), 0.025)
  }
})

test_that("checks show the quantile residuals, and leave the random stream alone", {
  fit <- latentgp(Ozone ~ gp(date), ozone_days, "negative_binomial")
  set.seed(3)
  before <- .Random.seed
  panels <- drawn(fit, "checks", seed = 7)
  expect_identical(.Random.seed, before)
  scores <- unname(residuals(fit, "quantile", seed = 7))
  expect_equal(panels[[1L]]$y, sort(scores))
  expect_equal(panels[[3L]]$trend$y[11L], mean(abs(scores) <= qnorm(0.75)))
  expect_equal(panels[[4L]][c("x", "y")], list(x = ozone_days$date, y = scores), ignore_attr = TRUE)
})

test_that("large fits are thinned, but keep their extreme residuals", {
  set.seed(4)
  fit <- latentgp(y ~ x, data.frame(x = runif(1e4), y = rt(1e4, 3)))
  panels <- drawn(fit, "checks")
  expect_lte(length(panels[[2L]]$x), 3000L)
  expect_equal(range(panels[[1L]]$y), range(residuals(fit, "quantile")))
})

test_that("par() is restored, also after an error, and a user's layout is filled", {
  model <- fit_gp(trees[1:2], trees$Volume, rbf_kernel(500, 10), 4)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  settings <- function() par(c("mfrow", "mar", "mai", "mgp", "cex", "mex", "pty", "xpd", "oma"))
  par(cex = 0.9, mar = c(3, 3, 3, 3))
  plot(1)
  before <- settings()
  plot(model, resolution = 20)
  plot(model, "checks")
  expect_error(plot(model, resolution = 20, overlay = function() stop("no borders")), "no borders")
  expect_equal(settings(), before)
  par(mfrow = c(2L, 2L))
  plot(model, resolution = 20)
  expect_identical(par("mfg"), c(1L, 2L, 2L, 2L))
})

test_that("bad arguments are refused by name", {
  fit <- latentgp(dist ~ speed, cars)
  expect_gp_error(drawn(fit, "map"), "`type`")
  expect_gp_error(drawn(fit, terms = "sped"), "`terms`.*`speed`")
  expect_gp_error(drawn(fit, terms = 2), "`terms`")
  expect_gp_error(drawn(fit, level = 95), "`level`")
  expect_gp_error(drawn(fit, reach = -1), "`reach`")
  expect_gp_error(drawn(fit, overlay = cars), "`overlay`")
  expect_gp_error(drawn(latentgp(dist ~ 1, cars)), "checks")
})

test_that("terms in one variable make one curve, and every level and time is drawn", {
  d <- transform(plot_readings(120L), g = gl(10, 1, 120L), year = rep(2001:2010, each = 12L))
  fit <- quiet_fit(y ~ z + x + I(x^2) + gp(x), d)
  panels <- drawn(fit)
  expect_identical(vapply(panels, `[[`, "", "ylab"), c("Effect of z", "x + I(x^2) + gp(x)"))
  terms <- predict(fit, data.frame(x = panels[[2L]]$x, z = 0), "terms")
  expect_equal(c(panels[[2L]]$fit), unname(rowSums(terms[, -1L])))
  expect_length(drawn(fit, terms = c("x", "gp(x)")), 2L)

  panels <- drawn(quiet_fit(y ~ gp(x, by = g), d), resolution = 10L)
  expect_identical(unlist(lapply(panels, function(panel) colnames(panel$fit))), levels(d$g))

  fit <- quiet_fit(y ~ factor(year) + gp(x, z) + gp(x, z, time = year, sd = 1), d, reml = TRUE)
  maps <- drawn(fit, "response", resolution = 10L, reach = Inf)
  expect_identical(vapply(maps[1:10], `[[`, "", "main"), paste0(2001:2010, ": y"))
  last <- maps[[10L]]
  expect_equal(c(last$z), unname(predict(fit, expand.grid(x = last$x, z = last$y, year = 2010))))
})

test_that("the residual map pools a grid by cell, wherever its term stands", {
  d <- expand.grid(x = 1:6, y = 1:5, visit = 1:2)
  d <- with_seed(1, transform(d, t = runif(60L), z = rnorm(60L)))
  fit <- quiet_fit(z ~ gp(t) + gp(x, y), d)
  scores <- residuals(fit, "quantile")
  expect_equal(c(drawn(fit, "checks")[[4L]]$z), unname(scores[1:30] + scores[31:60]) / sqrt(2))
})
