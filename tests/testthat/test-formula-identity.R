# Groups, levels and rows are known by their values.

grouped_readings <- function() {
  with_seed(1, data.frame(g = rep(1:8, each = 5), y = rep(5 * cos(1:8), each = 5) + rnorm(40) / 3))
}

test_that("groups are the same in whichever class holds them", {
  skip_if_not_installed("bit64")
  d <- grouped_readings()
  clean <- latentgp(y ~ (1 | g), d)
  expected <- predict(clean, d, se.fit = TRUE)
  numbers <- c(1e5, 2e5, 0, -3, 11, 12, 1e9, 7)
  forms <- list(
    numbers, as.integer(numbers), factor(numbers), factor(as.integer(numbers)),
    as.character(numbers), bit64::as.integer64(numbers)
  )
  for (trained in forms) {
    fit <- latentgp(y ~ (1 | id), cbind(d, id = trained[d$g]))
    linear <- latentgp(y ~ factor(id), cbind(d, id = trained[d$g]))
    for (new in forms) {
      expect_equal(predict(fit, data.frame(id = new[d$g]), se.fit = TRUE), expected)
      expect_equal(unname(predict(linear, data.frame(id = new[d$g]))), ave(d$y, d$g))
    }
  }
  long <- bit64::as.integer64("1234567890123456700") + d$g
  fit <- latentgp(y ~ (1 | id), cbind(d, id = long))
  expect_equal(predict(fit, data.frame(id = as.character(long)), se.fit = TRUE), expected)
  expect_warning(
    latentgp(y ~ (1 | id), transform(d, id = 1e17 * g)), "16 or more digits",
    class = "gaussianprocesses_data_warning"
  )
})

test_that("codes that are text stay distinct, and fractions are matched through rounding", {
  d <- grouped_readings()
  expected <- unname(predict(latentgp(y ~ (1 | g), d)))
  fit <- latentgp(y ~ (1 | id), cbind(d, id = c("01", "1", "007", 4:8)[d$g]))
  expect_equal(unname(fitted(fit)), expected)
  expect_equal(predict(fit, data.frame(id = c(1, 7)))[[1]], expected[6])
  expect_equal(predict(fit, data.frame(id = "04"))[[1]], coef(fit)[[1]])
  fit <- latentgp(y ~ (1 | id), transform(d, id = g / 10))
  expect_equal(unname(predict(fit, data.frame(id = 0.1 * d$g))), expected)
})

test_that("times are the same group in any zone, and distinct when the clocks go back", {
  d <- grouped_readings()
  expected <- predict(latentgp(y ~ (1 | g), d))
  offsets <- c(0, 3600, 7200, 7200.5, 86400 * 1:4)
  d$id <- as.POSIXct("2024-10-27 00:30", tz = "UTC") + offsets[d$g]
  paris <- transform(d, id = .POSIXct(as.double(id), "Europe/Paris"))
  fit <- latentgp(y ~ (1 | id), paris)
  expect_equal(predict(fit, d), expected)
  by_day <- latentgp(y ~ format(id, "%H"), d)
  expect_equal(predict(by_day, paris), predict(by_day))
  dated <- latentgp(y ~ (1 | id), transform(d, id = as.Date("2024-01-01") + g))
  expect_equal(predict(dated, data.frame(id = paste0("2024-01-0", d$g + 1))), expected)
  expect_gp_error(predict(dated, d), "`id` must hold Dates")
})

test_that("crossed groups and new groups are told apart", {
  d <- transform(grouped_readings(), a = c("x:y", "x")[1 + g %% 2], b = (g + 1) %/% 2)
  fit <- latentgp(y ~ (1 | a:b), d)
  expect_equal(predict(fit, transform(d, b = factor(b))), predict(latentgp(y ~ (1 | g), d)))
  new <- data.frame(a = c("x", "z", "z", "x"), b = c(9, 1, 1, 1))
  codes <- formula_inputs(fit, new)$x[, 1]
  expect_equal(match(codes, codes), c(1, 2, 2, 4))
  expect_equal(codes > 8, c(TRUE, TRUE, TRUE, FALSE))
})

test_that("a factor's codes in an expression are those of the fit", {
  d <- transform(grouped_readings(), dose = factor(g))
  fit <- latentgp(y ~ as.numeric(dose), d)
  expect_equal(predict(fit, droplevels(d[31:40, ])), predict(fit)[31:40])
})

test_that("nothing changes with the locale's collation", {
  before <- Sys.getlocale("LC_COLLATE")
  on.exit(Sys.setlocale("LC_COLLATE", before))
  collate <- function(locale) nzchar(suppressWarnings(Sys.setlocale("LC_COLLATE", locale)))
  skip_if_not(collate("en_US.UTF-8") && identical(sort(c("B", "a")), c("a", "B")))
  d <- transform(plot_readings(48), soil = c("clay", "Loam", "sand"))
  d$wet <- ifelse(d$y > 0, "Yes", "no")
  results <- function(fit) {
    list(predict(fit, se.fit = TRUE), predict(fit, d), simulate(fit, seed = 1), model.matrix(fit))
  }
  fit <- quiet_fit(y ~ soil + gp(x, by = soil), d)
  expected <- results(fit)
  wet <- fitted(latentgp(wet ~ soil + x, d))
  collate("C")
  expect_equal(results(fit), expected)
  again <- quiet_fit(y ~ soil + gp(x, by = soil), d)
  expect_equal(predict(again, d), expected[[2]], tolerance = 1e-5)
  expect_equal(fitted(latentgp(wet ~ soil + x, d)), wet, tolerance = 1e-6)
})

test_that("rows are found by their values, whatever their names and order", {
  d <- plot_readings(48)
  d$y[5] <- NA
  d[7, ] <- d[6, ]
  fit <- quiet_fit(y ~ poly(z, 2) + gp(x), d, subset = x < 0.9)
  expected <- unname(ifelse(is.na(d$y) | d$x >= 0.9, NA, predict(fit, d)))
  folds <- function() gp_cross_validate(fit, 4, "grouped", ~plot, refit = FALSE, seed = 1)$pointwise
  before <- folds()
  rows <- with_seed(1, sample(48))
  d <- data.frame(d[rows, ], row.names = NULL)
  expect_equal(augment(fit, d)$.fitted, expected[rows])
  expect_equal(folds(), before)
  d$y <- rev(d$y)
  expect_gp_error(augment(fit, d), "rows that were fitted")
  expect_gp_error(folds(), "no longer those that were fitted")
})
