d <- survey()
named <- as.matrix(d[c("lon", "lat")])
kernel <- rbf_kernel(length_scale = c(1, 3))
model <- fit_gp(named, d$y, kernel, 0.1, linear_mean())
results <- function(model, x) c(logLik(model), predict(model, x)$mean)

test_that("data frames, tibbles, time series and odd names fit as a matrix does", {
  expected <- results(model, named)
  odd <- setNames(d[c("lon", "lat")], c("long (\u00b0E)", "`if` %s"))
  packed <- data.frame(site = I(unname(named)))
  inputs <- list(d[c("lon", "lat")], unname(named), ts(named), I(named), odd, packed)
  if (requireNamespace("tibble", quietly = TRUE)) inputs <- c(inputs, list(tibble::as_tibble(odd)))
  for (x in inputs) expect_equal(results(fit_gp(x, d$y, kernel, 0.1, linear_mean()), x), expected)
  for (y in list(cbind(d$y), ts(d$y), d["y"], setNames(d$y, 1:24), array(d$y), I(d$y))) {
    expect_identical(fit_gp(named, y, kernel, 0.1, linear_mean()), model)
  }
})

test_that("integers, Dates and times count as numbers", {
  fit <- function(x, unit = 1) fit_gp(x, 1:24 %% 5L, rbf_kernel(1, 3 * unit), 1L)
  expected <- results(fit(1:24 + 0), c(3, 30))
  days <- as.Date("2020-02-10") + 1:30
  hours <- as.POSIXct("2020-03-29", tz = "Europe/London") + 3600 * 1:30
  expect_equal(results(fit(1:24), c(3L, 30L)), expected)
  expect_equal(results(fit(days[1:24]), days[c(3, 30)]), expected)
  expect_equal(results(fit(data.frame(day = days[1:24])), days[c(3, 30)]), expected)
  expect_equal(results(fit(hours[1:24], 3600), as.POSIXlt(hours[c(3, 30)], tz = "UTC")), expected)
  expect_equal(
    results(fit(days[1:24] - days[1]), as.difftime(c(48, 696), units = "hours")), expected
  )
})

test_that("a Date is never read as a time, nor a time as a Date", {
  days <- as.Date("2020-02-10") + 1:24
  daily <- fit_gp(days, d$y, rbf_kernel(1, 3), 0.1)
  expect_gp_error(predict(daily, as.POSIXct(days)), "Dates")
  timed <- fit_gp(data.frame(lon = d$lon, when = as.POSIXct(days)), d$y, rbf_kernel(), 0.1)
  expect_gp_error(predict(timed, data.frame(when = days, lon = d$lon)), "`when`")
  expect_equal(predict(daily, as.numeric(days))$mean, fitted(daily))
})

test_both_backends("new columns are matched by name, or else by position", {
  model <- fit_gp(named, d$y, kernel, 0.1, linear_mean())
  expected <- predict_gp(model, named)$mean
  expect_identical(predict_gp(model, named[, 2:1])$mean, expected)
  expect_identical(predict_gp(model, cbind(note = "text", rev(d)))$mean, expected)
  expect_identical(predict_gp(model, unname(named))$mean, expected)
  expect_equal(predict_gp(model, named[3, , drop = FALSE])$mean, expected[3])
  expect_gp_error(predict_gp(model, d[c("lon", "depth")]), "`lat`")
  expect_gp_error(predict_gp(model, cbind(named, lat = 1)), "exactly one column named `lat`")
  expect_gp_error(predict_gp(model, unname(cbind(named, 1))), "3 column")
  expect_gp_error(predict_gp(model, 1:4), "1 column")
  expect_gp_error(predict_gp(model, c(1, 2)), "one row")
})

test_both_backends("unusable data are refused, naming the place", {
  fit <- function(x = 1:3, y = 1:3, ...) fit_gp(x, y, rbf_kernel(), ...)
  for (bad in c(NA, NaN, Inf)) {
    expect_gp_error(fit(x = data.frame(a = 1:3, b = c(1, bad, 3))), "row 2 of column `b`")
    expect_gp_error(fit(y = c(1, 2, bad)), "`y\\[3\\]`")
    expect_gp_error(predict(fit(), bad), "finite")
  }
  expect_gp_error(fit(x = data.frame(a = 1:3, soil = gl(3, 1))), "`soil`.*factor")
  inputs <- list(NULL, numeric(), letters[1:3], list(1, 2, 3), data.frame(), array(1, c(3, 1, 1)))
  for (x in inputs) expect_gp_error(fit(x = x), "`x`")
  for (y in list(NULL, 1:2, gl(3, 1), letters[1:3], cbind(1:3, 1:3))) {
    expect_gp_error(fit(y = y), "`y`")
  }
  for (noise in list(-1, 1:2, NA, "1")) {
    expect_gp_error(fit(noise_variance = noise), "noise_variance")
  }
  expect_gp_error(fit(derivative = c(0, 9, 0)), "`derivative`")
  expect_gp_error(fit(mean = 0), "`mean`")
  expect_gp_error(fit_gp(1:3, 1:3), "`kernel`")
  expect_gp_error(fit_gp(1:3, 1:3, rbf_kernel), "`kernel`")
  expect_gp_error(fit_gp(1:3, 1:3, sum_kernel(rbf_kernel(), kernel)), "kernel2.length_scale")
})

test_both_backends("responses outside the support are refused, with the accepted coding", {
  fit <- function(y, likelihood, ...) fit_latent_gp(1:3, y, rbf_kernel(), likelihood, ...)
  expect_gp_error(fit(c(-1, 1, 1), bernoulli_likelihood()), "0 and 1")
  expect_gp_error(fit(c(1, 2, 2), bernoulli_likelihood()), "0 and 1")
  expect_gp_error(fit(gl(3, 1), bernoulli_likelihood()), "two levels")
  expect_gp_error(fit(c(1, 2.5, 3), poisson_likelihood()), "non-negative whole")
  expect_gp_error(fit(c(1, -2, 3), poisson_likelihood()), "non-negative whole")
  for (exposure in list(0, -1, 1:2, NA)) {
    expect_gp_error(fit(1:3, poisson_likelihood(), exposure = exposure), "`exposure`")
  }
  expect_gp_error(fit(c(0, 1, 1), bernoulli_likelihood(), exposure = 2), "`exposure`")
})

test_that("numbers, flags and factors code the same classes", {
  fit <- function(y) fit_latent_gp(d$lon, y, rbf_kernel(), bernoulli_likelihood())
  labelled <- fit(factor(d$present, 0:1, c("no", "aye")))
  expect_identical(labelled$response_levels, c("no", "aye"))
  expect_identical(labelled$mode, fit(d$present)$mode)
  expect_identical(fit(d$present == 1), fit(as.integer(d$present)))
})

test_both_backends("predictions use the training exposure and noise only at the training inputs", {
  counts <- fit_latent_gp(d$lon, d$n, rbf_kernel(), poisson_likelihood(), exposure = d$hours)
  per_unit <- predict(counts, d$lon)
  expect_equal(predict(counts)$response_mean, d$hours * per_unit$response_mean)
  expect_output(print(per_unit), "per unit exposure")
  expect_false(any(grepl("per unit", capture.output(predict(counts)))))
  known <- fit_gp(d$lon, d$y, rbf_kernel(), 1:24 / 10)
  expect_identical(predict(known)$observation_noise_variance, 1:24 / 10)
  expect_gp_error(predict(known, d$lon), "observation_noise_variance")
})

test_that("bad arguments of predictions are refused", {
  bad <- list(
    interval_level = 1, include_covariance = NA, variance_tolerance = -1, block_size = 0,
    observation_noise_variance = 1:2, se.fit = TRUE
  )
  for (name in names(bad)) expect_gp_error(do.call(predict, c(list(model, named), bad[name])), name)
  expect_gp_error(predict_latent_gp(model, named), "fit_latent_gp")
})
