# Terms whose kernel is a product: space by time, numbers by factors, and gp() * gp().

survey_rows <- function(years = c(2001:2003, 2005:2006), each = 25) {
  data.frame(x = runif(each), y = runif(each), year = rep(years, each = each))
}

test_that("each kind of dynamics has its covariance, at missing, past and future times too", {
  in_time <- list(
    iid = function(p, s, t) s == t,
    ar1 = function(p, s, t) p[["correlation"]]^abs(s - t),
    rw = function(p, s, t) 1 + (abs(s - 2001) + abs(t - 2001) - abs(s - t)) / 2
  )
  new <- data.frame(x = c(0.2, 0.5, 0.9, 1.2), y = 0.4, year = c(2004, 2002, 2008, 1999))
  cases <- list(c(iid = 0), c(ar1 = 0.7), c(ar1 = -0.7), c(rw = 0))
  for (case in cases) {
    set.seed(1)
    dynamics <- names(case)
    covariance <- function(p, a, b) {
      in_space(p, a, b) * outer(a$year, b$year, function(s, t) in_time[[dynamics]](p, s, t))
    }
    d <- survey_rows()
    d$z <- draw_normal(covariance(c(sd = 1, range = 0.3, correlation = case[[1]]), d, d), 0.4)
    fit <- latentgp(z ~ gp(x, y, time = year, dynamics = dynamics), d, reml = FALSE)
    expect_term_matches(fit, covariance, d, new)
    if (dynamics == "ar1") expect_gt(reported(fit)[["correlation"]] * case, 0.25)
  }
})

test_that("a step is the least gap on a grid, and otherwise the median gap", {
  set.seed(2)
  d <- survey_rows()
  truth <- in_space(c(sd = 1, range = 0.3), d, d) * 0.7^abs(outer(d$year, d$year, "-"))
  d$z <- draw_normal(truth, 0.4)
  fit <- function(data) latentgp(z ~ gp(x, y, time = year, dynamics = "ar1"), data, reml = FALSE)
  weekly <- fit(transform(d, year = as.Date("2020-01-06") + 7 * (year - 2001)))
  expect_equal(reported(weekly), reported(fit(d)), tolerance = 1e-6)
  expect_equal(reported(fit(transform(d, year = year / 12))), reported(weekly), tolerance = 1e-6)
  expect_output(print(weekly), "correlation (lag 7 days)", fixed = TRUE)

  d$year <- d$year + rep(c(0, 0.13, 0.37, 0.05, 0.2), each = 25)
  step <- median(diff(unique(d$year)))
  covariance <- function(p, a, b) {
    in_space(p, a, b) * p[["correlation"]]^(abs(outer(a$year, b$year, "-")) / step)
  }
  uneven <- fit(d)
  expect_equal(c(logLik(uneven)), plain_kriging(covariance, reported(uneven), d)$log_likelihood)
})

test_that("a series alone is arima()'s autoregression", {
  d <- data.frame(t = seq_along(lh), z = c(lh))
  formula <- z ~ gp(time = t, dynamics = "ar1")
  fit <- latentgp(formula, d, fixed = c(noise_variance = 1e-9), reml = FALSE)
  peer <- arima(lh, c(1, 0, 0), method = "ML")
  expect_equal(c(logLik(fit)), peer$loglik, tolerance = 1e-6)
  expect_equal(reported(fit)[["correlation"]], coef(peer)[["ar1"]], tolerance = 1e-3)
  ahead <- unname(predict(fit, data.frame(t = 49:51)))
  expect_equal(ahead, c(predict(peer, 3)$pred), tolerance = 1e-4)
})

test_that("anisotropy gives the angle and the ranges of its ellipse", {
  covariance <- function(p, a, b) {
    angle <- p[["angle"]] * pi / 180
    turn <- function(rows) {
      with(rows, cbind(
        (x * cos(angle) + y * sin(angle)) / p[["range[major]"]],
        (y * cos(angle) - x * sin(angle)) / p[["range[minor]"]]
      ))
    }
    p[["sd"]]^2 * matern32_between(turn(a), turn(b))
  }
  for (angle in c(30, -75)) {
    set.seed(3)
    d <- survey_rows(1, 150)
    truth <- c(sd = 1, "range[major]" = 0.5, "range[minor]" = 0.1, angle = angle)
    d$z <- draw_normal(covariance(truth, d, d), 0.3)
    fit <- latentgp(z ~ gp(x, y, anisotropy = TRUE), d, reml = FALSE)
    expect_term_matches(fit, covariance, d, data.frame(x = c(0.5, 1.1), y = 0.3))
    expect_lt(abs(reported(fit)[["angle"]] - angle), 10)
  }
  held <- latentgp(z ~ gp(x, y, anisotropy = TRUE, sd = 1.5, length_scale = 0.2), d)
  expect_equal(unname(c(reported(held)[1], prod(reported(held)[2:3]))), c(1.5, 0.04))
})

test_that("anisotropy does not find lines in noise", {
  skip_on_cran()
  residual <- vapply(1:5, function(seed) {
    set.seed(seed)
    d <- data.frame(x = runif(100), y = runif(100), z = rnorm(100))
    sigma(quiet_fit(z ~ gp(x, y, anisotropy = TRUE), d))
  }, 0)
  expect_gt(min(residual), 0.5)
})

test_that("a factor is an input whose levels are equally alike", {
  set.seed(4)
  d <- data.frame(x = runif(150), soil = sample(c("clay", "loam", "sand"), 150, TRUE))
  d$crop <- gl(2, 75)
  covariance <- function(p, a, b) {
    alike <- function(name) {
      same <- outer(as.character(a[[name]]), as.character(b[[name]]), "==")
      ifelse(same, 1, p[[paste0("correlation[", name, "]")]])
    }
    p[["sd"]]^2 * matern32_between(a$x, b$x, p[["range"]]) * alike("soil") * alike("crop")
  }
  truth <- c(sd = 1, range = 0.1, "correlation[soil]" = 0.5, "correlation[crop]" = 0.8)
  d$z <- draw_normal(covariance(truth, d, d), 0.3)
  fit <- latentgp(z ~ gp(soil, x, crop), d, reml = FALSE)
  new <- data.frame(x = 0.5, soil = c("sand", "peat", "clay"), crop = c(2, 1, 3))
  expect_term_matches(fit, covariance, d, new)
  expect_equal(logLik(latentgp(z ~ gp(.), d, reml = FALSE)), logLik(fit), tolerance = 1e-6)
  swapped <- latentgp(z ~ gp(soil, crop, sd = 1) * gp(x), d)
  expect_equal(reported(swapped), reported(latentgp(z ~ gp(x, soil, crop, sd = 1), d)))
  # One factor alone is a random intercept plus a constant, which REML does not see.
  alone <- quiet_fit(z ~ gp(soil), d, reml = TRUE)
  intercepts <- quiet_fit(z ~ (1 | soil), d, reml = TRUE)
  expect_equal(c(logLik(alone)), c(logLik(intercepts)), tolerance = 1e-6)
})

test_that("gp() * gp() is one term with the product of the kernels, and stays one", {
  set.seed(5)
  d <- data.frame(t = runif(120, 0, 8), w = rnorm(120))
  covariance <- function(p, a, b) {
    circle <- function(t) cbind(cospi(2 * t), sinpi(2 * t)) / (2 * pi)
    p[["sd"]]^2 * matern32_between(a$t, b$t, p[["range 1"]]) *
      matern32_between(circle(a$t), circle(b$t), p[["range 2"]])
  }
  d$z <- draw_normal(covariance(c(sd = 1, "range 1" = 5, "range 2" = 0.2), d, d), 0.2)
  fit <- latentgp(z ~ gp(t) * gp(t, period = 1), d, reml = FALSE)
  expect_term_matches(fit, covariance, d, data.frame(t = c(4.5, 9.25)))
  expect_named(update(fit, . ~ . + w)$fields, "gp(t):gp(t, period = 1)")
  expect_length(update(fit, . ~ . - gp(t) * gp(t, period = 1))$fields, 0)
  expect_equal(unname(predict(fit, d[1, ], exclude = "gp(t) * gp(t, period = 1)")), coef(fit)[[1]])
  expect_equal(reported(latentgp(z ~ gp(t) * gp(t, period = 1, sd = 2), d))[["sd"]], 2)
})

test_that("settings that do not go together are refused", {
  set.seed(6)
  d <- transform(survey_rows(), z = rnorm(125), f = gl(5, 25, labels = letters[1:5]))
  refused <- function(formula, text, data = d) expect_term_refusal(latentgp(formula, data), text)
  refused(z ~ gp(x, y, dynamics = "ar1"), "needs a `time`")
  refused(z ~ gp(x, y, time = year, dynamics = "ar2"), "`dynamics`")
  refused(z ~ gp(x, y, time = "year"), "needs columns")
  refused(z ~ gp(x, y, time = f, dynamics = "rw"), "must hold numbers")
  refused(z ~ gp(x, y, time = year, dynamics = "rw"), "only one value", d[1:25, ])
  refused(z ~ gp(x, anisotropy = TRUE), "two numeric inputs")
  refused(z ~ gp(x, y, anisotropy = TRUE, distance = "greatcircle"), "Project")
  refused(z ~ gp(x, y, anisotropy = TRUE, ard = TRUE), "no `ard`")
  refused(z ~ gp(x, y, anisotropy = TRUE, kernel = "linear"), "needs a Matern")
  refused(z ~ gp(day), "looks like dates", transform(d, day = factor(.Date(1:125))))
  refused(z ~ gp(x), "looks like numbers", transform(d, x = factor(x)))
  refused(z ~ gp(f, period = 1), "cannot use `period`")
  refused(z ~ gp(x, sd = 1) * gp(y, sd = 2), "only one `sd`")
  refused(z ~ gp(x) * (gp(y) + gp(year)), "can only be added")
})
