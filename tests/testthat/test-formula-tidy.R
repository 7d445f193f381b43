test_that("tidy() and glance() have the numbers of glm()", {
  fit <- latentgp(breaks ~ wool + tension, warpbreaks, poisson())
  reference <- glm(breaks ~ wool + tension, poisson(), warpbreaks, epsilon = 1e-12)
  table <- tidy(fit, conf.int = TRUE, conf.level = 0.9)
  expect_identical(table$term, names(coef(reference)))
  expected <- cbind(coef(summary(reference)), confint.default(reference, level = 0.9))
  expect_equal(unname(as.matrix(table[-1L])), unname(expected), tolerance = 1e-6)
  ratios <- tidy(fit, conf.int = TRUE, conf.level = 0.9, exponentiate = TRUE)
  expect_equal(ratios[c("estimate", "conf.low")], exp(table[c("estimate", "conf.low")]))
  expect_equal(
    glance(fit)[c("nobs", "df", "AIC", "BIC")],
    data.frame(nobs = 54L, df = 4L, AIC = AIC(reference), BIC = BIC(reference))
  )
  linear <- latentgp(dist ~ speed, cars)
  expect_equal(glance(linear)$sigma, sigma(lm(dist ~ speed, cars)), tolerance = 1e-6)
})

test_that("tidy() lists the other parameters, and copes without coefficients", {
  fit <- latentgp(dist ~ 0 + gp(speed), cars)
  expect_identical(dim(tidy(fit, conf.int = TRUE)), c(0L, 8L))
  table <- tidy(fit, "parameters", conf.int = TRUE)
  expect_identical(table$parameter, c("sd", "range", "sd"))
  expect_equal(table$conf.high, unname(confint(fit, "parameters")[, 2L]))
})

test_that("augment() lines its columns up with the data", {
  fit <- latentgp(Ozone ~ Wind, airquality, subset = Month > 5)
  reference <- lm(Ozone ~ Wind, airquality, subset = Month > 5)
  table <- augment(fit, airquality, se_fit = TRUE)
  expect_equal(table[names(airquality)], airquality)
  kept <- !is.na(table$.fitted)
  expect_identical(rownames(table)[kept], names(fitted(reference)))
  expect_equal(table$.resid[kept], unname(residuals(reference)))
  expect_equal(table$.se.fit[kept], predict(reference, se.fit = TRUE)$se.fit, tolerance = 1e-6)
  expect_named(augment(fit), c("Ozone", "Wind", ".fitted", ".resid"))
  expect_gp_error(augment(fit, airquality[1:3, ]), "`newdata`")

  new <- data.frame(Wind = c(5, NA, 15))
  table <- augment(fit, newdata = new, interval = "prediction", exceed = 50)
  expected <- predict(fit, new, interval = "prediction", exceed = 50)
  expect_named(table, c("Wind", ".fitted", ".lower", ".upper", ".exceedance"))
  expect_equal(unname(as.matrix(table[-1L])), unname(expected))
})

test_that("augment() gives classes a column each", {
  fit <- latentgp(Species ~ Sepal.Width, iris)
  expect_equal(augment(fit, type.predict = "response")$.fitted, fitted(fit))
  classes <- unname(predict(fit, type = "class"))
  expect_identical(augment(fit, type.predict = "class")$.fitted, classes)
})
