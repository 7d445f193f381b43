test_both_backends("a group of zero counts is named, and a prior cures it", {
  d <- transform(soil_survey(), n = n * (soil != "sand"))
  expect_warning(
    fit <- quiet_fit(n ~ soil + gp(lon, lat), d, poisson()),
    "`soilsand`.*weak prior", class = "gaussianprocesses_separation_warning"
  )
  expect_match(summary(fit)$notes, "No finite estimate", all = FALSE)
  expect_lt(confint(fit)["soilsand", 2], 0)
  expect_warning(
    # A search need not converge on its way to infinity.
    suppressWarnings(
      quiet_fit(n ~ soil + gp(lon, lat), d, poisson(), reml = FALSE),
      "gaussianprocesses_convergence_warning"
    ),
    "a prior, such as `coefficients = coefficient_prior"
  )
  expect_silent(fit <- update(fit, coefficients = coefficient_prior(0, 4)))
  expect_lt(abs(coef(fit)[["soilsand"]]), 10)
})

test_both_backends("a negative binomial reports its Poisson limit", {
  e <- data.frame(t = 1:40, n = rep(c(4, 5, 6, 5), 10))
  a <- quiet_fit(n ~ gp(t), e, poisson(), reml = FALSE)
  expect_warning(b <- latentgp(n ~ gp(t), e, "negative_binomial", reml = FALSE), "Poisson limit")
  expect_lt(max(abs(c(fitted(a), fitted(b)) - 5)), 0.01)
  expect_lt(abs(logLik(a) - logLik(b)), 0.01)
  expect_match(summary(b)$notes, "Poisson limit", all = FALSE)
  expect_no_match(capture.output(summary(b)), "NaN")
})

test_both_backends("exposure is never lost or recycled", {
  d <- soil_survey()
  e <- transform(d[c(5, 5), ], hours = c(1, 10))
  hours <- c(3, 4)
  fits <- list(
    quiet_fit(n ~ offset(log(hours)) + gp(lon, lat), d, poisson()),
    quiet_fit(n ~ gp(lon, lat), d, poisson(), offset = log(hours))
  )
  for (fit in fits) {
    p <- predict(fit, e, type = "response")
    expect_equal(p[[2]] / p[[1]], 10, tolerance = 1e-10)
    expect_gp_error(predict(fit, e[c("lon", "lat")]), "no column `hours`")
    expect_gp_error(predict(fit, transform(e, hours = 0)), "exposure must be positive")
    expect_gp_error(suppressWarnings(predict(fit, transform(e, hours = -1))), "must be positive")
    expect_gp_error(predict(fit, list(lon = 1:3, lat = 1:3, hours = 1:2)), "2 value")
    expect_equal(predict(fit, e[c("lon", "lat")], "response", exclude = "offset")[[2]], p[[1]])
  }
  expect_gp_error(predict(latentgp(n ~ 1, d, poisson, offset = log(d$hours)), d), "no column `d`")
  d$hours[2] <- -1
  expect_gp_error(suppressWarnings(latentgp(n ~ offset(log(hours)), d, poisson)), "NaN in row 2")
})

test_both_backends("factor levels in new data are matched by label", {
  d <- soil_survey()
  fit <- quiet_fit(y ~ soil + gp(lon, lat), d, gaussian())
  e <- d[3, ]
  forms <- list(
    droplevels(e), transform(e, soil = "sand"), transform(e, soil = factor(soil, rev(levels(soil))))
  )
  for (form in forms) expect_equal(predict(fit, form), predict(fit, d)[3])
  expect_gp_error(predict(fit, transform(e, soil = "peat")), "`soil`.*`peat`")
  expect_gp_error(predict(fit, transform(e, lon = "1,5")), "`lon` must hold numbers.*commas")
  fit <- quiet_fit(y ~ soil + gp(lon, lat), d[d$soil != "loam", ], gaussian())
  expect_named(coef(fit), c("(Intercept)", "soilsand"))
})

test_both_backends("a prediction never depends on the other rows", {
  d <- soil_survey()
  formulas <- list(y ~ poly(depth, 2) + scale(hours) + gp(scale(lon), lat), y ~ gp(.))
  for (f in formulas) {
    fit <- quiet_fit(f, d[c("y", "depth", "hours", "lon", "lat")], gaussian())
    row_of <- function(data, i) predict(fit, data, interval = "confidence")[i, ]
    expect_equal(row_of(d[7, ], 1), row_of(d, 7), tolerance = 1e-10)
    far <- rbind(d[7, ], transform(d[1, ], lon = 1e3, depth = 1e3))
    expect_equal(row_of(far, 1), row_of(d, 7), tolerance = 1e-10)
  }
})

test_both_backends("missing values keep rows in step", {
  e <- d <- soil_survey()
  e$n[2] <- e$lon[5] <- e$hours[9] <- NA
  f <- n ~ depth + offset(log(hours)) + gp(lon, lat)
  a <- quiet_fit(f, e, poisson())
  expect_equal(a$gp, quiet_fit(f, d[-c(2, 5, 9), ], poisson())$gp)
  expect_equal(nobs(a), 21)
  expect_output(print(a), "3 dropped for missing values")
  p <- predict(a, e, type = "response")
  expect_equal(unname(is.na(p)), 1:24 %in% c(5, 9))
  expect_equal(predict(a, e[5, ]), c("5" = NA_real_))
  expect_equal(dim(predict(a, e[0, ], interval = "prediction")), c(0, 3))
  padded <- quiet_fit(f, e, poisson(), na.action = na.exclude)
  for (values in list(fitted(padded), residuals(padded, "quantile"), simulate(padded)$sim_1)) {
    expect_equal(unname(which(is.na(values))), c(2, 5, 9))
  }
  expect_gp_error(latentgp(f, e, poisson, na.action = na.fail), "missing values")
  expect_gp_error(latentgp(f, e, poisson, na.action = na.pass), "still has missing values")
})

test_that("odd names, tibbles and variables outside `data` give the clean result", {
  d <- plot_readings()[c("y", "x", "z", "plot")]
  clean <- latentgp(y ~ z + gp(x) + (1 | plot), d)
  odd <- stats::setNames(d, c("rain (mm)", "x; stop()", "a:b | c", "if"))
  fit <- latentgp(`rain (mm)` ~ `a:b | c` + gp(`x; stop()`) + (1 | `if`), odd)
  expect_equal(predict(fit, odd), predict(clean, d))
  expect_equal(predict(fit, odd, exclude = "1 | if"), predict(clean, d, exclude = "(1 | plot)"))
  expect_equal(logLik(with(d, latentgp(y ~ z + gp(x) + (1 | plot)))), logLik(clean))
  expect_equal(logLik(latentgp(y ~ . - x - plot + gp(x) + (1 | plot), d)), logLik(clean))
  skip_if_not_installed("tibble")
  tibble <- tibble::as_tibble(d)
  expect_equal(predict(update(clean, data = tibble), tibble), predict(clean, d))
})

test_that("a file gives the clean result, or a message that names the cause", {
  d <- round(plot_readings(40)[c("y", "x", "z")], 2)
  d$soil <- c("clay", "sand")
  lines <- utils::capture.output(utils::write.csv(d, row.names = FALSE, quote = FALSE))
  fit_lines <- function(lines, ..., f = y ~ z + soil + gp(x)) {
    quiet_fit(f, utils::read.csv(text = lines, ...))
  }
  clean <- coef(fit_lines(lines))
  semicolons <- chartr(",", ";", lines)
  commas <- chartr(".", ",", semicolons)
  expect_equal(coef(fit_lines(commas, sep = ";", dec = ",")), clean)
  expect_equal(coef(fit_lines(c(lines, ",,,"))), clean)
  expect_gp_error(fit_lines(semicolons), "no column `y`.*semicolons")
  expect_gp_error(fit_lines(commas, sep = ";"), "`y` is text.*decimal commas")
  expect_gp_error(fit_lines(commas, sep = ";", f = log(y) ~ 1), "`y` is text.*decimal commas")
  for (factors in c(FALSE, TRUE)) {
    with_row <- function(row) fit_lines(c(lines, row), stringsAsFactors = factors)
    expect_gp_error(with_row("1,n/a,1,clay"), "`x` in `gp\\(x\\)` must hold numbers.*\"n/a\"")
    expect_gp_error(with_row("1,1,\"0,5\",clay"), "`z` is .*decimal commas.*\"0,5\"")
    expect_gp_error(with_row("1,1,-,clay"), "`z` is .*\"-\" is not one")
    expect_warning(with_row("1,1,1,"), "`soil` has empty", class = "gaussianprocesses_data_warning")
    expect_warning(with_row("1,1,1,clay "), "`soil`.*only by spaces")
  }
  expect_warning(fit_lines(c(lines, "1,1,1,Clay")), "`soil`.*only by case")
  expect_silent(latentgp(y ~ band, transform(d, band = cut(x, 3))))
  spaced <- c("y,x,wind speed,soil", lines[-1])
  expect_gp_error(fit_lines(spaced, f = y ~ `wind speed`), "check.names = FALSE")
})

test_that("bad families, responses and settings are refused by name", {
  d <- soil_survey()
  expect_gp_error(latentgp(n ~ lon, d, poisson("sqrt")), "link \"sqrt\"")
  expect_gp_error(latentgp(depth ~ lon, d, "Gamma"), "link \"inverse\"")
  expect_gp_error(latentgp(n ~ lon, d, quasipoisson), "\"quasipoisson\"")
  expect_gp_error(latentgp(y ~ lon, d, poisson), "`y` must hold non-negative whole")
  expect_gp_error(latentgp(hours / 8 ~ lon, d, binomial), "trials given as `weights`")
  expect_gp_error(latentgp(y ~ lon, d, weights = -hours), "`weights`")
  expect_gp_error(latentgp(y ~ lon, d, famly = poisson), "`famly`")
  expect_gp_error(latentgp(n ~ lon, d, poisson, exposure = 2), "offset")
  expect_gp_error(latentgp(y ~ gp(time), d), "no column `time`")
  expect_gp_error(latentgp(y ~ soil, d, subset = soil == "clay"), "`soil` has only one level")
  expect_gp_error(latentgp(y ~ lon, d, subset = lon > 99), "No rows")
  expect_gp_error(latentgp(y ~ log(lon), d), "log\\(lon\\)")
  expect_gp_error(latentgp(y ~ lon, transform(d, lon = NA)), "`lon` is missing in every row")
  expect_gp_error(latentgp(Y ~ lon, d), "Upper and lower case")
  expect_gp_error(latentgp(~lon, d), "`formula`")
})

test_that("a fit keeps the columns behind a basis when its data are gone", {
  d <- soil_survey()
  d$y[2] <- NA
  fit <- quiet_fit(y ~ poly(depth, 2) + gp(lon), d, subset = hours > 1)
  depth <- d$depth[d$hours > 1 & !is.na(d$y)]
  rm(d)
  expect_identical(fitted_variables(fit, ~depth, "by")$depth, depth)
})

test_that("labels that only look alike are named with their cause, in fits and in new data", {
  d <- plot_readings(24L)
  with_labels <- function(...) transform(d, town = rep_len(c(...), 24L))
  orleans <- "Orl\u00e9ans"
  latin <- iconv(orleans, "UTF-8", "latin1")
  twins <- list(
    "accents are stored, such as \"Orl" = "Orle\u0301ans",
    "invisible characters, such as \"Orl<U.00E9>ans<U.00A0>" = "Orl\u00e9ans\u00a0",
    "invisible characters, such as \"<U.FEFF>" = "\ufeffOrl\u00e9ans",
    "encoding" = rawToChar(charToRaw(latin))
  )
  fixed <- latentgp(y ~ town, with_labels(orleans, "Paris"))
  random <- quiet_fit(y ~ (1 | town), with_labels(orleans, "Paris"))
  warns <- function(...) expect_warning(..., class = "gaussianprocesses_data_warning")
  for (cause in names(twins)) {
    new <- data.frame(town = twins[[cause]])
    warns(quiet_fit(y ~ (1 | town), with_labels(orleans, "Paris", new$town)), cause)
    expect_gp_error(predict(fixed, new), cause)
    warns(predict(random, new), cause)
  }
  warns(latentgp(y ~ town, with_labels("Le Mans", "Le\u00a0Mans")), "spaces")
  expect_silent(predict(random, data.frame(town = c("Lyon", latin, NA))))
  expect_silent(latentgp(y ~ town, with_labels("p\u00eache", "p\u00e8che", "peche")))
  expect_silent(latentgp(y ~ town, with_labels("pe\u0302che", "pe\u0300che", "peche")))
})
