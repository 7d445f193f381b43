test_that("a trend beside a fixed season carries on into the forecast", {
  d <- data.frame(t = c(time(co2)), ppm = c(co2))[1:228, ]
  past <- d[1:180, ]
  ahead <- d[-(1:180), ]
  fit <- latentgp(ppm ~ gp(t) + gp(t, period = 1), past)
  error <- function(forecast) sqrt(mean((forecast - ahead$ppm)^2))
  classical <- lm(ppm ~ poly(t, 2) + factor(round(12 * t) %% 12), past)
  expect_lt(error(predict(fit, ahead)), 1.5 * error(predict(classical, ahead)))
  ranges <- with(reported_parameters(fit), estimate[match(c("range", "trend.range"), parameter)])
  expect_true(ranges[1L] < 1 && ranges[2L] > 10)
  expect_output(print(fit), "slow trend")
  expect_true(all(is.na(as.data.frame(nlme::VarCorr(fit))$var2)))
  expect_identical(update(fit, data = d, refit = FALSE)$gp$kernel, fit$gp$kernel)
})

test_that("a series keeps one scale without a trend, or with a named kernel", {
  d <- with_seed(1, data.frame(t = 1:100, y = c(arima.sim(list(ar = c(1.2, -0.5)), 100L))))
  one_scale <- function(data) latentgp(y ~ gp(t, kernel = "matern32"), data)
  expect_equal(logLik(latentgp(y ~ gp(t), d)), logLik(one_scale(d)))
  d$y <- d$y + d$t / 3
  expect_identical(nrow(one_scale(d)$parameters), 2L)
  forecast <- predict(latentgp(y ~ gp(t), d), data.frame(t = 130))
  expect_equal(unname(forecast), 130 / 3, tolerance = 0.15)
})

test_that("a trend that comes or goes is no part of another term's test", {
  d <- with_seed(11, data.frame(t = 1:100, x = runif(100), noise = rnorm(100, 0, 0.2)))
  d$y <- d$t / 15 + 0.7 * sin(d$t / 2) + d$noise
  fit <- latentgp(y ~ gp(t), d)
  sloped <- latentgp(y ~ t + gp(t), d)
  expect_identical(lapply(list(fit, sloped), trend_labels), list("gp(t)", character()))
  expect_equal(anova(fit, sloped)[["Pr(>F)"]][2L], tidy(sloped)$p.value[2L])
  expect_true(all(is.na(anova(fit, latentgp(y ~ gp(t) + gp(x), d))$Chisq)))
  added <- add1(fit, ~ . + t + gp(x))
  expect_identical(added$Df[-1L], c(1, 2))
  expect_true(all(added$logLik > added$logLik[1L] - 0.01))
})
