d <- varied_responses()
d$y <- log(d$life)

# Smooth noise, and groups that differ in their extra zeros.
varying <- with_seed(2, {
  rows <- data.frame(x = stats::runif(240), g = gl(12, 20), h = gl(2, 1, 240))
  rows$sd <- exp(sin(6 * rows$x) - 1)
  rows$y <- cos(4 * rows$x) + rows$sd * stats::rnorm(240)
  rows$n <- stats::rpois(240, exp(1 + rows$x)) * stats::rbinom(240, 1, stats::runif(12)[rows$g])
  rows
})

test_that("estimates agree with glmmTMB 1.1.5", {
  # The log likelihood, the coefficients of the mean and of the dispersion, and the latter's errors.
  check <- function(formula, family, dispformula, expected, errors) {
    fit <- plain_fit(formula, d, family, dispformula = dispformula)
    expect_lt(max(abs(c(logLik(fit), coef(fit), coef(fit, component = "disp")) - expected)), 1e-3)
    expect_equal(unname(sqrt(diag(vcov(fit, component = "disp")))), errors, tolerance = 1e-3)
  }
  # That version models the variance, and not the standard deviation.
  check(
    y ~ x + (1 | g), "gaussian", ~w, c(-156.713480, -0.436444, 0.563321, -0.285745, -0.078782),
    c(0.32581, 0.17772) / 2
  )
  check(
    life ~ x + (1 | g), "gamma", ~w, c(-87.511615, -0.266529, 0.578884, 0.938791, 0.109307),
    c(0.30006, 0.16376)
  )
  check(
    catch ~ x + (1 | g), "tweedie", ~x, c(-206.510405, -0.398378, 0.714032, 0.610564, -0.029719),
    c(0.13824, 0.11889)
  )
  check(
    cover ~ x + (1 | g), "beta", ~x, c(107.704054, -0.123145, 0.532927, 2.940150, -0.026156),
    c(0.12120, 0.13083)
  )
  check(
    fish ~ x + (1 | g), "negative_binomial", ~ 0 + w,
    c(-323.315776, 0.929210, 0.663693, -0.309037), 0.09305
  )

  both <- latentgp(fish ~ x, d, "negative_binomial", dispformula = ~w, ziformula = ~x)
  expect_equal(c(logLik(both)), -321.656000, tolerance = 1e-5)
  expect_equal(attr(logLik(both), "df"), 6)
  table <- tidy(both)
  expect_identical(table$component, rep(c("cond", "disp", "zi"), each = 2))
  expected <- c(1.408589, 0.667949, -0.031088, -0.025910, -1.043005, -0.325078)
  expect_lt(max(abs(table$estimate - expected) / table$std.error), 0.03)
  expect_equal(table$std.error[3:6], c(0.74908, 0.36362, 0.43951, 0.29159), tolerance = 0.02)
})

test_that("random terms of a `ziformula` are close to those of glmmTMB 1.1.5", {
  fit <- latentgp(n ~ x, varying, poisson(), reml = FALSE, ziformula = ~ x + (1 | g))
  # It uses the observed curvature, and we the expected.
  expect_lt(abs(logLik(fit) + 412.610362), 0.15)
  expect_equal(attr(logLik(fit), "df"), 5)
  # The standard errors are 0.55 for these, and 0.4 for the groups' standard deviation.
  expect_lt(max(abs(coef(fit, component = "zi") - c(-0.681037, 0.785388))), 0.03)
  expect_lt(abs(summary(fit)$parts$zi$parameters$estimate - 1.494057), 0.05)

  # One level has no zeros, so its odds have no finite estimate.
  varying$n <- varying$n + (varying$h == 1)
  fit <- quiet_fit(n ~ x, varying, poisson(), reml = FALSE, ziformula = ~ 0 + h + (1 | g))
  errors <- sqrt(diag(vcov(fit, component = "zi")))
  expect_true(errors[[1L]] > 3 && errors[[2L]] < 1)
})

test_that("groups with a noise of their own have the estimates of separate samples", {
  d$h <- gl(3, 1, nrow(d))
  d$y[5L] <- d$h[9L] <- d$w[11L] <- NA
  fit <- latentgp(y ~ 0 + h, d, weights = w, dispformula = ~ 0 + h, na.action = na.exclude)
  kept <- na.omit(d)
  means <- c(tapply(kept$w * kept$y, kept$h, sum) / tapply(kept$w, kept$h, sum))
  sds <- sqrt(c(tapply(kept$w * (kept$y - means[kept$h])^2, kept$h, mean)))
  row_sd <- sds[kept$h] / sqrt(kept$w)
  expect_equal(c(logLik(fit)), sum(dnorm(kept$y, means[kept$h], row_sd, log = TRUE)))
  expect_equal(exp(coef(fit, component = "disp")), sds, tolerance = 1e-4, ignore_attr = TRUE)
  found <- predict(fit, type = "disp", se.fit = TRUE)
  expect_identical(unname(which(is.na(found$fit))), c(5L, 9L, 11L))
  errors <- sds / sqrt(2 * c(table(kept$h)))
  expect_equal(found$se.fit[1:3], errors, tolerance = 1e-3, ignore_attr = TRUE)
  pearson <- (kept$y - means[kept$h]) / row_sd
  expect_equal(c(na.omit(residuals(fit, "pearson"))), pearson, tolerance = 1e-4, ignore_attr = TRUE)
  expect_equal(residuals(fit, "deviance"), residuals(fit, "pearson"))
  expect_identical(sigma(fit), NA_real_)

  # A new response has Student's distribution. Ours has a lognormal doubt about the noise.
  new <- predict(fit, d[1L, ], interval = "prediction", weights = 4)
  own <- predict(lm(y ~ 1, kept, h == 1, w), d[1L, ], interval = "prediction", weights = 4)
  expect_equal(new, own, tolerance = 0.02)
  above <- predict(fit, d[1L, ], interval = "prediction", weights = 4, exceed = new[, "upr"])
  expect_equal(above[, "exceedance"], 0.025, tolerance = 1e-4)
  draws <- as.matrix(na.omit(simulate(fit, 100, seed = 1)))
  expect_equal(sd((draws - means[kept$h]) / row_sd), 1, tolerance = 0.03)
})

test_that("a flexible mean does not pass for little noise", {
  # In pairs, the residuals about each pair's own mean have half the variance of the noise.
  pairs <- with_seed(1, {
    rows <- data.frame(id = gl(300, 2), x = rep(stats::runif(300), each = 2))
    transform(rows, y = stats::rnorm(300, sd = 5)[id] + exp(x - 0.5) * stats::rnorm(600))
  })
  fit <- latentgp(y ~ (1 | id), pairs, dispformula = ~ gp(x))
  # A level from 300 differences has a standard error of 0.04.
  expect_lt(abs(mean(log(predict(fit, type = "disp")) - pairs$x + 0.5)), 0.12)
})

test_that("smooth noise is found on both back ends, in any units", {
  fit <- latentgp(y ~ gp(x), varying, approximation = "dense", dispformula = ~ gp(x))
  found <- predict(fit, type = "disp", interval = "confidence")
  expect_gt(mean(found[, "lwr"] < varying$sd & varying$sd < found[, "upr"]), 0.9)
  expect_lt(sqrt(mean(log(found[, "fit"] / varying$sd)^2)), 0.15)
  expect_gt(ks.test(residuals(fit, "quantile"), pnorm)$p.value, 0.01)
  other <- transform(varying, x = 1e5 * x + 1e7, y = 1e6 * y)
  sparse <- update(fit, data = other, approximation = "sparse")
  expect_equal(predict(sparse, type = "disp") / 1e6, found[, "fit"], tolerance = 0.01)
  expect_equal(c(logLik(sparse)) + 240 * log(1e6), c(logLik(fit)), tolerance = 1e-3)

  constant <- update(fit, dispformula = ~1)
  expect_lt(anova(constant, fit)[2L, "Pr(>Chisq)"], 1e-10)
  plain <- gp_cross_validate(constant, 3, seed = 1, refit = FALSE)
  validated <- gp_cross_validate(fit, plain, refit = FALSE)$summary
  # That is the gain of the true noise over the best constant one.
  ideal <- log(mean(varying$sd^2)) / 2 - mean(log(varying$sd))
  expect_lt(abs(validated["log_score_gain", 1L] - ideal), 3 * validated["log_score_gain", 2L])
  expect_output(print(summary(fit)), "Log standard deviation ~ gp\\(x\\)")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_identical(vapply(plot(fit), `[[`, "", "main"), c("Mean", "Log standard deviation"))
  expect_length(plot(fit, "checks"), 4L)
})

test_that("a term that the noise does not need leaves the likelihood as it is", {
  steady <- with_seed(5, transform(varying[1:100, ], y = cos(4 * x) + stats::rnorm(100) / 2))
  constant <- latentgp(y ~ gp(x), steady)
  expect_lt(abs(logLik(update(constant, dispformula = ~ gp(x))) - logLik(constant)), 0.1)
})

test_that("the working likelihoods have the derivatives of their densities", {
  f <- c(-3, 0.2, 1, 4)
  densities <- list(
    working_sd = function(f) dnorm(sqrt(y), 0, sqrt(0.3 + exp(2 * f)), log = TRUE),
    working_precision = function(f) dnorm(sqrt(y), 0, sqrt(0.3 + exp(-f)), log = TRUE),
    working_zero = function(f) dbinom(y, 1, 0.3 + 0.7 * plogis(f), log = TRUE)
  )
  for (family in names(densities)) {
    y <- if (family == "working_zero") c(0, 1, 1, 0) else c(0, 2, 0.1, 9)
    data <- list(y = y, trials = rep(0.3, 4))
    at <- function(f) .Call(ffi_likelihood_terms, new_likelihood(family), data, f)
    slope <- function(value) five_point_slope(function(h) value(f + h))
    expect_equal(at(f)$first, slope(densities[[family]]))
    expect_equal(at(f)$first, slope(function(f) at(f)$log_density))
    expect_equal(at(f)$second, slope(function(f) at(f)$first))
    expect_equal(at(f)$third, slope(function(f) at(f)$second))
    expect_likelihood_gradients(new_likelihood(family), data, f)
  }
})

test_that("a fold's scores are those of a fit to the other rows", {
  fit <- latentgp(n ~ x, varying, poisson(), ziformula = ~x)
  scores <- gp_cross_validate(fit, varying$h)$pointwise$log_score[varying$h == 2]
  half <- update(fit, subset = h == 1)
  new <- varying[varying$h == 2, ]
  link <- predict(half, new, se.fit = TRUE)
  zero <- predict(half, new, type = "zprob")
  counts <- likelihood_predictive(poisson_likelihood(), link$fit, link$se.fit^2, new$n)$log_density
  expected <- log(zero * (new$n == 0) + (1 - zero) * exp(counts))
  expect_equal(scores, unname(expected), tolerance = 1e-4)
})

test_that("extra zeros by group make one mean with the counts", {
  fit <- latentgp(n ~ x + h, varying, poisson(), reml = FALSE, ziformula = ~ (1 | g))
  new <- data.frame(x = 0.5, h = "1", g = c("1", "2", "new", NA))
  zero <- predict(fit, new, type = "zprob")
  expect_equal(predict(fit, new[1:3, ], "conditional"), exp(predict(fit, new[1:3, ])))
  expect_equal(predict(fit, new, type = "response"), (1 - zero) * exp(predict(fit, new)))
  typical <- predict(fit, new[1L, 1:2], type = "zprob", re.form = NA)
  expect_equal(typical, plogis(coef(fit, component = "zi")), ignore_attr = TRUE)
  ends <- predict(fit, new, type = "response", interval = "confidence")
  expect_gt(diff(log(ends[3L, -1L])), 2 * diff(log(ends[2L, -1L])))
  shares <- function(draws) sd(tapply(rowMeans(draws == 0), varying$g, mean))
  expect_gt(shares(simulate(fit, 50, 1, conditional = TRUE)), 3 * shares(simulate(fit, 50, 1)))
  expect_equal(drop1(fit)["h", "logLik"], c(logLik(update(fit, . ~ . - h))), tolerance = 1e-4)
  skip_if_not_installed("emmeans")
  means <- summary(emmeans::emmeans(fit, "h", at = list(x = 0.5)))
  expect_equal(means$emmean[1L], predict(fit, new)[[1L]])
  zeros <- summary(emmeans::emmeans(fit, ~1, component = "zi", type = "response"))
  expect_equal(zeros$prob, typical[[1L]])
})

test_that("known standard errors give a meta-analysis, and none an interpolation", {
  studies <- data.frame(effect = d$y[1:20], error = d$w[1:20] / 5, study = gl(20, 1))
  precision <- 1 / studies$error^2
  common <- latentgp(effect ~ 1, studies, se = error)
  expect_equal(unname(coef(common)), weighted.mean(studies$effect, precision))
  expect_equal(c(vcov(common)), 1 / sum(precision))
  deviance <- function(between) {
    total <- between^2 + studies$error^2
    centre <- weighted.mean(studies$effect, 1 / total)
    -2 * sum(dnorm(studies$effect, centre, sqrt(total), log = TRUE))
  }
  best <- optimize(deviance, c(0, 5), tol = 1e-8)
  random <- latentgp(effect ~ (1 | study), studies, se = error, reml = FALSE)
  expect_equal(-2 * c(logLik(random)), best$objective, tolerance = 1e-6)

  runs <- data.frame(x = seq(-1, 2, length.out = 25))
  for (se in list(NULL, 0)) {
    expect_no_warning(fit <- latentgp(x^3 - x ~ gp(x), runs, se = se))
    expect_equal(fitted(fit), runs$x^3 - runs$x, tolerance = 1e-3, ignore_attr = TRUE)
  }
  for (se in list(-1, 1:3, "1", studies)) {
    expect_gp_error(latentgp(effect ~ 1, studies, se = se), "`se`")
  }
  hours <- as.difftime(studies$effect, units = "hours")
  minutes <- as.difftime(60 * studies$error, units = "mins")
  expect_equal(vcov(latentgp(hours ~ 1, se = minutes)), vcov(common))
  expect_gp_error(latentgp(effect ~ 1, studies, se = error, weights = error), "`weights`")
  expect_gp_error(latentgp(fish ~ 1, d, poisson(), se = w), "`family`")
})

test_that("drop1() tests the terms of every formula, as fits without them do", {
  fit <- latentgp(y ~ x, d, dispformula = ~ w + (1 | g), reml = FALSE)
  table <- drop1(fit, test = "F")
  expect_identical(rownames(table), c("<none>", "x", "dispformula: w", "dispformula: (1 | g)"))
  smaller <- c(logLik(update(fit, dispformula = ~ (1 | g))), logLik(update(fit, dispformula = ~w)))
  expect_equal(table$logLik[3:4], smaller, tolerance = 1e-6)
  expect_identical(table$Df, c(NA, 1, 1, 1))
  expect_equal(table[3L, "F value"], coef(summary(fit)$parts$disp)["w", 3L]^2, tolerance = 1e-6)

  delta <- latentgp(catch ~ 1, d, "delta_gamma", dispformula = ~w)
  dropped <- drop1(delta, "dispformula: w")$logLik[2L]
  expect_equal(dropped, c(logLik(update(delta, dispformula = ~1))), tolerance = 1e-6)
})

test_that("formulas that mean nothing are refused", {
  expect_gp_error(latentgp(fish ~ x, d, poisson(), dispformula = ~x), "no dispersion")
  expect_gp_error(latentgp(y ~ x, d, ziformula = ~x), "`ziformula` needs")
  expect_gp_error(latentgp(y ~ x, d, dispformula = y ~ x), "without a response")
  expect_gp_error(latentgp(y ~ x, d, dispformula = ~0), "`se = 0`")
  expect_gp_error(latentgp(y ~ x, d, dispformula = ~depth), "`dispformula`.*`depth`")
  expect_gp_error(latentgp(fish ~ x, d, MASS::negative.binomial(2), dispformula = ~x), "held")
  fit <- latentgp(y ~ x, d, dispformula = ~w)
  expect_gp_error(predict(fit, type = "zprob"), "`ziformula`")
  expect_gp_error(coef(fit, component = "zi"), "`component`")
  expect_gp_error(predict_latent_gp(fit$gp, fit$gp$x), "`dispformula`")
  fit$parts$disp$shared <- NULL
  expect_error(predict(fit), class = "gaussianprocesses_model_format_error")
})
