# The slopes of predict() by central differences, with their errors from the joint covariance.
differenced <- function(fit, new, variable, type, step = 1e-4) {
  moved <- function(by) replace(new, variable, list(new[[variable]] + by))
  both <- predict(fit, rbind(moved(-step), moved(step)), type = type, cov.fit = TRUE)
  contrast <- cbind(-diag(nrow(new)), diag(nrow(new))) / (2 * step)
  list(
    fit = c(contrast %*% both$fit), se.fit = sqrt(diag(contrast %*% both$cov.fit %*% t(contrast)))
  )
}

# Matern 3/2 slopes vary at every scale, so a difference over 2e-4 lacks up to 1% of their error.
expect_slopes_match <- function(fit, new, variable = "x", type = "link", tolerance = 0.01) {
  slopes <- predict(fit, new, type = type, se.fit = TRUE, deriv = variable)
  wanted <- differenced(fit, new, variable, type)
  expect_lt(max(abs(slopes$fit - wanted$fit) / wanted$se.fit), 0.01)
  expect_lt(max(abs(slopes$se.fit / wanted$se.fit - 1)), tolerance)
  slopes
}

test_that("slopes are those of predict(), through every kind of term and on both back ends", {
  d <- plot_readings()
  new <- transform(d[1:6, ], x = c(x[1:3], 0.02, 0.5, 1.1))
  formulas <- c(
    y ~ z + gp(x) + (1 | plot), y ~ poly(x, 2) + (x | plot), y ~ gp(z, by = x) + log(x),
    y ~ gp(x, z, anisotropy = TRUE), y ~ gp(x, period = 2), y ~ gp(sqrt(x), smoothness = 2.2),
    y ~ gp(x, by = plot) + offset(x^2), y ~ gp(x, z, distance = "greatcircle")
  )
  for (formula in formulas) {
    dense <- expect_slopes_match(quiet_fit(formula, d, reml = TRUE, approximation = "dense"), new)
    fit <- quiet_fit(formula, d, reml = TRUE, approximation = "sparse")
    sparse <- predict(fit, new, se.fit = TRUE, deriv = "x")
    expect_lt(max(abs(sparse$fit - dense$fit) / dense$se.fit), 0.15)
    expect_lt(max(abs(sparse$se.fit / dense$se.fit - 1)), 0.05)
  }
})

test_that("slopes of the mean response carry the hyperparameters, the zeros and both hurdles", {
  d <- plot_readings()
  d$few <- with_seed(1, d$count * rbinom(80L, 1L, plogis(2 * sin(6 * d$x) + 1)))
  fit <- function(...) quiet_fit(few ~ z + gp(x, kernel = "rbf") + (1 | plot), d, ...)
  fits <- list(
    fit("negative_binomial"), fit("hurdle_poisson"), fit(poisson(), ziformula = ~x)
  )
  for (model in fits) expect_slopes_match(model, d[1:5, ], type = "response")
})

test_that("a linear model's slopes have lm()'s interval, in the unit of the fit", {
  d <- transform(cars, day = as.Date("2020-01-01") + speed)
  wanted <- confint(lm(dist ~ speed, d))[2L, ]
  found <- predict(latentgp(dist ~ day, d), deriv = "day", interval = "confidence")
  expect_equal(unname(found[50L, c("lwr", "upr")]), unname(wanted), tolerance = 1e-6)
  fit <- latentgp(dist ~ I(speed > 10) + speed, d)
  slopes <- predict(fit, data.frame(speed = c(9, 10, NA)), deriv = "speed")
  expect_equal(unname(slopes), c(coef(fit)[["speed"]], NA, NA), tolerance = 1e-6)
})

test_that("classes have the slopes and errors of differences of their links", {
  d <- plot_readings()
  new <- d[c(5L, 40L), ]
  both <- rbind(transform(new, x = x - 5e-4), transform(new, x = x + 5e-4))
  contrasts <- diag(3L) %x% t(c(-1, 1)) %x% diag(2L) / 1e-3
  for (backend in c("dense", "sparse")) {
    fit <- quiet_fit(class ~ z + gp(x, sd = 2, length_scale = 0.5), d, approximation = backend)
    found <- predict(fit, new, deriv = "x", se.fit = TRUE)
    joint <- predict(fit, both, cov.fit = TRUE)
    expect_identical(dimnames(found$fit), dimnames(predict(fit, new)))
    expect_equal(c(found$fit), c(contrasts %*% c(joint$fit)), tolerance = 0.01)
    wanted <- sqrt(rowSums(contrasts %*% joint$cov.fit * contrasts))
    expect_equal(c(found$se.fit), wanted, tolerance = 0.02)
  }
})

test_that("what has no slope is refused", {
  d <- transform(plot_readings(), year = as.double(plot))
  fit <- quiet_fit(y ~ gp(x, kernel = "exponential") + gp(z) + (1 | year), d)
  expect_gp_error(predict(fit, deriv = "x"), "too rough", "smoothness")
  expect_identical(
    unname(predict(fit, d[1:2, ], deriv = "x", exclude = names(fit$fields)[1L])), c(0, 0)
  )
  expect_length(predict(fit, deriv = "z"), 80L)
  expect_gp_error(predict(fit, deriv = "year"), "levels or groups")
  expect_gp_error(predict(fit, deriv = "y"), "one variable of the model")
  expect_gp_error(predict(fit, deriv = "z", type = "terms"), "`type`")
  expect_gp_error(predict(quiet_fit(class ~ x, d), type = "response", deriv = "x"), "link")
})
