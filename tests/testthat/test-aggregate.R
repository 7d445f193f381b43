trawls <- function(n = 70L) {
  set.seed(1)
  d <- data.frame(x = runif(n), y = runif(n), year = rep_len(2001:2002, n))
  d$z <- sin(5 * d$x) + d$y + d$year - 2001 + rnorm(n, 0, 0.3)
  cbind(d, catch = rpois(n, exp(d$z)))
}

test_that("a Gaussian total is that of universal kriging, on both back ends", {
  d <- trawls()
  grid <- expand.grid(x = 1:6 / 6, y = 1:5 / 5)
  grid$area <- 1:30
  covariance <- function(a, b) matern32_between(a[c("x", "y")], b[c("x", "y")], 0.4)
  inverse <- solve(covariance(d, d) + diag(0.2, nrow(d)))
  cross <- grid$area %*% covariance(grid, d)
  rest <- sum(grid$area) - sum(cross %*% inverse)
  total <- c(cross %*% inverse %*% d$z) + rest * sum(inverse %*% d$z) / sum(inverse)
  sd <- sqrt(c(
    grid$area %*% covariance(grid, grid) %*% grid$area - cross %*% inverse %*% t(cross)
  ) + rest^2 / sum(inverse))
  for (backend in list("dense", sparse_approximation(40L, 0L))) {
    fit <- latentgp(
      z ~ gp(x, y, sd = 1, length_scale = 0.4), d,
      fixed = c(noise_variance = 0.2), approximation = backend
    )
    found <- gp_aggregate(fit, grid, weights = area)
    expect_equal(found$estimate, total, tolerance = 1e-4)
    expect_equal(found$std.error, sd, tolerance = 1e-3)
    expect_equal(c(found$conf.low, found$conf.high) - total, c(-1.96, 1.96) * sd, tolerance = 1e-3)
  }
})

test_that("the mean of a linear model has its t interval", {
  d <- cars[1:8 * 6, ]
  found <- gp_aggregate(latentgp(dist ~ speed, d), fun = "mean")
  wanted <- predict(lm(dist ~ speed, d), data.frame(speed = mean(d$speed)), interval = "confidence")
  expect_equal(unlist(found[-2L], use.names = FALSE), c(wanted), tolerance = 1e-5)
})

test_that("sums, means and functions of counts agree with predict() and with each other", {
  d <- trawls()
  fit <- quiet_fit(catch ~ factor(year) + gp(x, y), d, poisson(), approximation = "sparse")
  grid <- expand.grid(year = 2002:2001, x = 1:30 / 30, y = 1:20 / 20)
  aggregate <- function(...) gp_aggregate(fit, grid, ~year, grid$x, ..., n_draws = 300, seed = 1)
  sums <- aggregate()
  expect_identical(sums$year, 2001:2002)
  expect_equal(sums$estimate, c(rowsum(grid$x * predict(fit, grid, "response"), grid$year)))
  expect_lt(max(abs(rowMeans(attr(sums, "draws")) - sums$estimate) / sums$std.error), 0.25)
  expect_equal(aggregate(fun = mean)$std.error, sums$std.error / sum(grid$x / 2))
  # A function of the user's has draws at every row. 300 of them give a spread to 4%.
  own <- aggregate(fun = function(values, weights) sum(values * weights))
  expect_equal(own$std.error, sums$std.error, tolerance = 0.12)
  ratio_sd <- function(totals) sd(diff(log(attr(totals, "draws"))))
  expect_equal(ratio_sd(own), ratio_sd(sums), tolerance = 0.15)

  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_identical(plot(sums, log = "y")[[1L]]$upper, sums$conf.high)
})

test_that("a large group's sample gives the error of the whole, however short the range", {
  grid <- expand.grid(x = 1:30 / 30, y = 1:30 / 30)
  for (range in c(0.04, 1)) {
    fit <- quiet_fit(z ~ 0 + gp(x, y, sd = 1, length_scale = range), trawls(), reml = FALSE)
    exact <- sqrt(c(grid$x %*% predict(fit, grid, cov.fit = TRUE)$cov.fit %*% grid$x))
    expect_equal(gp_aggregate(fit, grid, weights = x, seed = 1)$std.error, exact, tolerance = 0.08)
  }
})

test_that("skewed totals have the quantiles of lognormal sums, however vague the rows are", {
  d <- data.frame(g = gl(5L, 20L), y = rep(c(1, 3), 50L))
  new <- data.frame(g = factor(6:45), zone = rep(1:2, c(1L, 39L)))
  # The largest variance is beyond the expansion.
  for (spread in c(0.5, 1.2, 2.5)) {
    fit <- latentgp(y ~ 0 + (1 | g), d, poisson(), fixed = c(variance = spread^2), reml = FALSE)
    found <- gp_aggregate(fit, new, ~zone, level = 0.9, n_draws = 4000L, seed = 1)
    totals <- with_seed(1, rowsum(matrix(exp(rnorm(40 * 1e4, 0, spread)), 40L), new$zone))
    wanted <- apply(totals, 1L, quantile, c(0.05, 0.95, pnorm(c(-1, 1))), names = FALSE)
    ends <- rbind(found$conf.low, found$conf.high)
    expect_lt(max(abs(log(ends / wanted[1:2, ])) / rep(diff(log(wanted[1:2, ])), each = 2L)), 0.08)
    expect_lt(max(abs(2 * found$std.error / diff(wanted[3:4, ]) - 1)), 0.15)
  }
})

test_that("hurdle models and classes have totals", {
  d <- transform(trawls(), kind = cut(z, 3L, c("low", "mid", "high")))
  fit <- quiet_fit(catch ~ gp(x), d, "hurdle_poisson")
  total <- gp_aggregate(fit, d, seed = 1)
  expect_equal(total$estimate, sum(predict(fit, d)))
  drawn <- gp_aggregate(fit, d, fun = function(values) sum(values), seed = 1)
  expect_equal(total$std.error, drawn$std.error, tolerance = 0.1)
  fit <- quiet_fit(kind ~ x + y, d)
  shares <- gp_aggregate(fit, d, ~year, fun = "mean", seed = 1)
  expect_identical(as.character(shares$class), rep(levels(d$kind), each = 2L))
  expect_equal(shares$estimate, c(rowsum(predict(fit, d, "response"), d$year)) / 35)
  expect_equal(colSums(attr(shares, "draws")), rep(2, 1000L))
})

test_that("polygons take the points that they hold, and a border counts once", {
  skip_if_not_installed("sf")
  fit <- quiet_fit(catch ~ factor(year) + gp(x, y), trawls(), poisson())
  grid <- expand.grid(x = 1:7 / 8, y = 1:3 / 4, year = 2001:2002)
  box <- function(from, to) {
    sf::st_as_sfc(sf::st_bbox(c(xmin = from, ymin = 0, xmax = to, ymax = 1)))
  }
  zones <- sf::st_sf(
    zone = c("west", "east", "all", "none"),
    geometry = c(box(0, 0.5), box(0.5, 1), box(0, 1), box(2, 3))
  )
  found <- gp_aggregate(fit, grid, list(zones, ~year), n_draws = 16)
  expect_s3_class(found, "sf")
  means <- predict(fit, grid, "response") * (grid$year == 2002)
  wanted <- c(sum(means[grid$x <= 0.5]), sum(means[grid$x > 0.5]), sum(means), NA)
  expect_equal(found$estimate[found$year == 2002], wanted)
  points <- sf::st_as_sf(grid, coords = c("x", "y"), remove = FALSE)
  expect_equal(gp_aggregate(fit, points, list(~year, zones), n_draws = 16)$estimate, found$estimate)
  expect_gp_error(gp_aggregate(fit, grid, zones[4L, ]), "No row of `newdata` lies")

  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_identical(vapply(plot(found), `[[`, "", "main"), c("2001", "2002"))
})

test_that("a total never silently lacks a row", {
  fit <- latentgp(dist ~ speed, cars)
  new <- data.frame(speed = c(5, NA, 9), g = c(1, 1, NA))
  expect_gp_error(gp_aggregate(fit, new), "Row\\(s\\) `2`")
  expect_equal(
    gp_aggregate(fit, new, weights = c(1, 0, 1))$estimate, sum(predict(fit, new), na.rm = TRUE)
  )
  expect_gp_error(gp_aggregate(fit, new[-2L, ], ~g), "no missing one")
  expect_gp_error(gp_aggregate(fit, cars, ~region), "no column `region`")
  expect_gp_error(gp_aggregate(fit, cars, fun = range), "one number")
  expect_gp_error(gp_aggregate(fit, cars, weights = 0, fun = "mean"), "add up to zero")
})

test_that("each group has the t interval of its own rows, whatever the other groups are", {
  d <- with_seed(1, data.frame(g = gl(3L, 30L), y = rep(c(-2, 0, 3), each = 30L) + rnorm(90L)))
  fit <- latentgp(y ~ (1 | g), d)
  for (levels in list(c("1", "2", "new"), c("1", "new", "other"))) {
    new <- data.frame(g = levels)
    found <- gp_aggregate(fit, new, by = ~g)
    expected <- predict(fit, new, interval = "confidence")
    ratios <- (found$conf.high - found$conf.low) / (expected[, "upr"] - expected[, "lwr"])
    expect_lt(max(abs(ratios - 1)), 0.005)
  }
})

test_that("extra zeros and a dispersion enter the error of a total as they do in draws", {
  d <- trawls(150L)
  d$catch <- d$catch * rbinom(150L, 1L, plogis(1 + 3 * sin(7 * d$y)))
  for (fit in list(
    quiet_fit(catch ~ x, d, poisson(), ziformula = ~ gp(y)),
    quiet_fit(catch ~ gp(x), d, "negative_binomial", ziformula = ~y, dispformula = ~x)
  )) {
    total <- gp_aggregate(fit, d, ~ y > 0.5, seed = 1)
    expect_equal(total$estimate, c(rowsum(predict(fit, d, "response"), 0 + (d$y > 0.5))))
    # 600 draws give a spread to 3%.
    drawn <- gp_aggregate(fit, d, ~ y > 0.5, fun = function(v) sum(v), n_draws = 600L, seed = 1)
    expect_lt(max(abs(total$std.error / drawn$std.error - 1)), 0.1)
  }
})

test_that("the draws of grades' shares lie around their estimates", {
  d <- transform(trawls(), grade = cut(z + rnorm(70L), 4L, ordered_result = TRUE))
  shares <- gp_aggregate(quiet_fit(grade ~ x + y, d), d, fun = "mean", n_draws = 200L, seed = 1)
  draws <- attr(shares, "draws")
  expect_equal(colSums(draws), rep(1, 200L))
  expect_lt(max(abs(rowMeans(draws) - shares$estimate) / shares$std.error), 0.4)
})

test_that("weights may be a column that only the offset uses", {
  d <- transform(trawls(), effort = 1 + y)
  fit <- latentgp(catch ~ x, d, poisson(), offset = log(effort))
  wanted <- sum(fitted(glm(catch ~ x, poisson(), d, offset = log(effort))) / d$effort)
  expect_equal(gp_aggregate(fit, weights = 1 / effort)$estimate, wanted, tolerance = 1e-6)
})
