# Fits stop when a Newton step promises under 1e-9, which is within 1e-4 standard errors.

expect_like_glm <- function(fit, reference, newdata) {
  same <- function(f, ...) testthat::expect_equal(f(fit, ...), f(reference, ...), tolerance = 1e-5)
  for (f in list(coef, vcov, AIC, nobs, fitted, model.matrix, weights)) same(f)
  for (type in c("deviance", "pearson", "working", "response")) same(residuals, type)
  for (type in c("link", "response", "terms")) {
    same(function(model) as.matrix(predict(model, type = type))[, ])
    same(predict, newdata, type = type, se.fit = TRUE)
  }
  same(function(model) summary(model)$coefficients)
  same(function(model) family(model)[c("family", "link")])
}

exact_glm <- function(...) {
  call <- sys.call()
  call[[1L]] <- quote(glm)
  call$control <- list(epsilon = 1e-14)
  eval(call, parent.frame())
}

test_that("without fields, a Poisson fit is glm()", {
  d <- transform(soil_survey(), depth = replace(depth, 4, NA))
  f <- n ~ soil * lon + poly(lat, 2) + depth + offset(log(hours))
  expect_like_glm(
    latentgp(f, d, poisson, na.action = na.exclude),
    exact_glm(f, poisson, d, na.action = na.exclude), d[5:9, ]
  )
  sums <- list(soil = "contr.sum")
  expect_like_glm(
    latentgp(n ~ soil, d, "poisson", hours, lon > 1, offset = lat / 9, contrasts = sums),
    exact_glm(n ~ soil, poisson, d, hours, lon > 1, offset = lat / 9, contrasts = sums), d[1:3, ]
  )
})

test_that("without fields, a binomial fit is glm() in every form of response", {
  d <- cancer_groups()
  f <- cbind(ncases, ncontrols) ~ agegp + unclass(alcgp)
  expect_like_glm(latentgp(f, d, binomial()), exact_glm(f, binomial, d), d[1:5, ])
  f <- ncases / total ~ tobgp
  expect_like_glm(latentgp(f, d, binomial, total), exact_glm(f, binomial, d, total), d[1:5, ])
  for (f in list(any ~ tobgp, ncases > 0 ~ tobgp, sign(ncases) ~ tobgp)) {
    expect_like_glm(latentgp(f, d, binomial), exact_glm(f, binomial, d), d[1:5, ])
  }
  for (link in c("probit", "cloglog")) {
    fit <- latentgp(any ~ total, d, binomial(link))
    reference <- exact_glm(any ~ total, binomial(link), d)
    expect_equal(c(coef(fit), AIC(fit)), c(coef(reference), AIC(reference)), tolerance = 1e-5)
  }
})

test_that("without fields, a Gaussian fit is lm(), weights and aliasing included", {
  d <- transform(soil_survey(), twice = 2 * lon, w = replace(hours, 3, 0))
  expect_like_glm(latentgp(y ~ soil + lon, d), glm(y ~ soil + lon, gaussian, d), d[1:3, ])
  fit <- latentgp(y ~ lon + twice + depth, d, weights = w)
  reference <- lm(y ~ lon + twice + depth, d, weights = w)
  for (f in list(coef, vcov, confint, AIC, nobs, fitted)) {
    expect_equal(f(fit), f(reference), tolerance = 1e-5)
  }
  expect_output(print(summary(fit)), "twice +NA")
  expect_equal(c(logLik(latentgp(y ~ 0, d))), c(logLik(lm(y ~ 0, d))), tolerance = 1e-8)
})

test_that("without fields, three classes are the multinomial logit", {
  d <- plot_readings()
  d$side <- factor(d$z > 0)
  fit <- latentgp(class ~ side, d)
  shares <- unclass(proportions(table(d$side, d$class), 1L))
  expect_equal(fitted(fit), shares[d$side, ], tolerance = 1e-6, ignore_attr = TRUE)
  errors <- sqrt(shares * (1 - shares) / c(table(d$side)))
  found <- predict(fit, type = "response", se.fit = TRUE)$se.fit
  expect_equal(found, errors[d$side, ], tolerance = 1e-5, ignore_attr = TRUE)
  expect_equal(sum(residuals(fit)^2), -2 * c(logLik(fit)), tolerance = 1e-8)
  expect_equal(coef(latentgp(class ~ side, d, binomial)), coef(fit))
})

test_that("random intercepts agree with lme4 1.1-31", {
  skip_if_not_installed("MASS")
  expect_lme4 <- function(fit, coefficients, errors, sds, log_likelihood, error_tolerance = 1e-3) {
    expect_equal(unname(coef(fit)), coefficients, tolerance = 1e-3)
    expect_equal(unname(sqrt(diag(vcov(fit)))), errors, tolerance = error_tolerance)
    expect_equal(unname(parameter_estimates(fit)), sds, tolerance = 2e-3)
    expect_lt(abs(logLik(fit) - log_likelihood), 2e-3)
  }
  f <- weight ~ Time + (1 | Chick)
  expect_lme4(
    latentgp(f, ChickWeight, reml = FALSE), c(27.844165, 8.7262548), c(4.350854, 0.17534611),
    c(26.499754, 28.247138), -2811.172
  )
  expect_lme4(
    latentgp(f, ChickWeight, reml = TRUE), c(27.845104, 8.7260622), c(4.3876736, 0.17551845),
    c(26.792741, 28.274044), -2809.699
  )
  expect_lme4(
    latentgp(Y ~ N + (1 | B / V), MASS::oats, reml = FALSE), c(79.388889, 19.5, 34.833333, 44),
    c(6.5684989, rep(4.1302135, 3)), c(12.896702, 11.140488, 12.39064), -300.58223
  )
  # Versions of MASS differ in one count; this is the one that lme4 was given.
  seizures <- transform(MASS::epil, y = replace(y, 31L, 21L))
  # glmer()'s errors come from the Hessian of all parameters, and ours take the variance as known.
  expect_lme4(
    latentgp(y ~ trt + (1 | subject), seizures, poisson, reml = FALSE), c(1.7716977, -0.28817498),
    c(0.18216141, 0.25290626), 0.934926, -700.64226, 0.01
  )
  fit <- latentgp(y ~ week + (1 | ID), MASS::bacteria, method = "laplace", reml = FALSE)
  found <- c(coef(fit), parameter_estimates(fit), logLik(fit))
  expect_each_close(unname(found), c(2.5549606, -0.14369389, 1.2863757, -101.10224), 1e-4)
})

test_that("sudden infant deaths in North Carolina agree with glmmTMB and gpboost", {
  skip_if_not_installed("spData")
  utils::data("nc.sids", package = "spData", envir = environment())
  fit <- latentgp(
    SID74 ~ I(NWBIR74 / BIR74) + offset(log(BIR74)) + gp(x, y, kernel = "exponential"),
    nc.sids, poisson(), reml = FALSE
  )
  found <- c(coef(fit)[2], sqrt(vcov(fit)[2, 2]), parameter_estimates(fit), logLik(fit))
  expect_equal(round(unname(found), c(3, 2, 3, 1, 1)), c(1.856, 0.29, 0.246, 23, -214))
})
