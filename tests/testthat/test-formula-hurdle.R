d <- varied_responses()

test_that("estimates agree with glmmTMB 1.1.5 given the same terms as `ziformula`", {
  # The log likelihood, and then the coefficients. Those of presence are minus glmmTMB's.
  check <- function(formula, family, ...) {
    fit <- suppressWarnings(plain_fit(formula, d, family), "gaussianprocesses_bound_warning")
    expect_lt(max(abs(c(logLik(fit), coef(fit)) - c(...))), 1e-4)
  }
  check(catch ~ x + (1 | g), "delta_gamma", -207.981266, 0.322079, 0.508429, 0.226601, 0.539886)
  counts <- fish ~ x + offset(log(w)) + (1 | g)
  check(counts, "hurdle_poisson", -349.130191, 0.322079, 0.508429, 0.960398, 0.418320)
  check(counts, "hurdle_negative_binomial", -303.662137, 0.322079, 0.508429, 0.901174, 0.505588)
})

test_that("the parts make one mean, one interval and one likelihood", {
  d$x[2L] <- NA
  fit <- plain_fit(catch ~ x, d, "delta_lognormal", na.action = na.exclude)
  presence <- glm(catch > 0 ~ x, binomial(), d, epsilon = 1e-14)
  positive <- lm(log(catch) ~ x, d, catch > 0)
  variance <- mean(residuals(positive)^2)
  jacobian <- sum(model.response(positive$model))
  expect_equal(c(logLik(fit)), c(logLik(presence)) + c(logLik(positive)) - jacobian)
  expect_equal(attributes(logLik(fit))[c("df", "nobs")], list(df = 5, nobs = 143))
  p <- predict(presence, d, "response")
  expect_equal(fitted(fit), p * exp(predict(positive, d) + variance / 2), tolerance = 1e-5)
  expect_equal(residuals(fit, "response"), d$catch - fitted(fit))
  expect_equal(vcov(fit)[1:2, 1:2], vcov(presence), tolerance = 1e-5, ignore_attr = TRUE)

  # The interval of the mean, against draws of the estimates from their normal approximation.
  new <- data.frame(x = 1)
  sds <- c(predict(presence, new, se.fit = TRUE)$se.fit, sqrt(sum(vcov(fit)[3:4, 3:4])))
  set.seed(1)
  logs <- rnorm(1e5, predict(positive, new), sds[2L])
  halves <- variance / 2 * rnorm(1e5, 1, sqrt(2 / nobs(positive)))
  means <- plogis(rnorm(1e5, predict(presence, new), sds[1L])) * exp(logs + halves)
  found <- predict(fit, new, se.fit = TRUE, interval = "confidence")
  # Those draws have normal tails and ours those of t, which are 2% longer.
  expect_equal(found$fit[-1L], unname(quantile(means, c(0.025, 0.975))), tolerance = 0.03)
  expect_equal(unname(found$se.fit), sd(means), tolerance = 0.05)

  found <- predict(fit, new, interval = "prediction", level = 0.8, exceed = 2)
  p <- predict(presence, new, "response")[[1L]]
  centre <- predict(positive, new)[[1L]]
  spread <- sqrt(variance + sds[2L]^2)
  expected <- c(0, qlnorm(1 - 0.1 / p, centre, spread), p * plnorm(2, centre, spread, FALSE))
  expect_equal(found[-1L], expected, tolerance = 1e-4)
})

test_that("a hurdle model is simulated, checked, updated and cross-validated as a whole", {
  fit <- plain_fit(fish ~ x + offset(log(w)), d, "hurdle_negative_binomial")
  draws <- as.matrix(simulate(fit, 200, seed = 1))
  expect_lt(abs(mean(draws) - mean(fitted(fit))), 4 * sd(draws) / sqrt(length(draws)))
  expect_lt(abs(mean(draws == 0) - mean(d$fish == 0)), 2 / sqrt(length(draws)))
  expect_gt(ks.test(residuals(fit, seed = 1), pnorm)$p.value, 0.01)
  expect_named(coef(update(fit, . ~ . - x)), c("presence:(Intercept)", "positive:(Intercept)"))

  plain <- gp_cross_validate(plain_fit(fish ~ x + offset(log(w)), d, "poisson"), 3, seed = 1)
  validated <- gp_cross_validate(fit, plain)
  scores <- lapply(fit$parts, function(part) {
    gp_cross_validate(part, plain$pointwise$fold)$pointwise$log_score
  })
  gain <- (sum(unlist(scores)) - sum(plain$pointwise$log_score)) / nrow(d)
  expect_equal(validated$summary["log_score_gain", "estimate"], gain)
})

test_that("each part has its own formula, and weights count rows in both", {
  fit <- plain_fit(fish ~ x + (1 | g), d, "truncated_negative_binomial", ziformula = ~w,
                   dispformula = ~x)
  # From glmmTMB 1.1.5, whose model of zeros has the other sign.
  expected <- c(-321.902103, -0.178507, 0.308810, 1.408609, 0.578008, 0.414705, -0.143407)
  expect_lt(max(abs(c(logLik(fit), coef(fit)) - expected)), 1e-3)
  expect_lt(max(abs(predict(fit, d, "zlink") - 0.178507 + 0.308810 * d$w)), 1e-4)
  expect_equal(fitted(fit), (1 - predict(fit, type = "zprob")) * predict(fit, type = "conditional"))
  weighted <- latentgp(catch ~ x + (1 | g), d, "delta_gamma", w, reml = FALSE, method = "laplace")
  expected <- c(-354.348745, 0.465009, 0.404039, 0.187573, 0.532637)
  expect_lt(max(abs(c(logLik(weighted), coef(weighted)) - expected)), 1e-3)

  d$times <- rep_len(0:2, nrow(d))
  d$w[2L] <- d$x[3L] <- NA
  counted <- latentgp(catch ~ x, d, "delta_gamma", times, ziformula = ~w)
  repeated <- update(counted, data = d[rep(seq_len(nrow(d)), d$times), ], weights = NULL)
  expect_lt(max(abs(c(logLik(counted) - logLik(repeated), coef(counted) - coef(repeated)))), 1e-4)
  expect_identical(unname(is.na(residuals(counted, seed = 1))), na.omit(d)$times == 0)
  expect_identical(nrow(gp_cross_validate(counted, 2, seed = 1)$pointwise), nobs(counted))
})

test_that("a hurdle model is tested, plotted and averaged as a whole", {
  d$h <- gl(2, 1, nrow(d))
  fit <- latentgp(catch ~ x + h, d, "delta_gamma", ziformula = ~ x + w)
  smaller <- update(fit, . ~ . - x, ziformula = ~w)
  dropped <- drop1(fit, test = "LRT")
  expect_identical(dropped[c("x", "w", "h"), "Df"], c(2, 1, 1))
  expect_equal(dropped["x", "LRT"], 2 * c(logLik(fit) - logLik(smaller)), tolerance = 1e-6)
  expect_equal(anova(smaller, fit)[2L, "Pr(>Chisq)"], dropped["x", "Pr(>Chi)"], tolerance = 1e-5)
  squares <- (coef(fit)^2 / diag(vcov(fit)))[c("presence:x", "positive:x")]
  expect_equal(drop1(fit, "x", test = "F")["x", "F value"], mean(squares))

  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  titles <- vapply(plot(fit), `[[`, "", "main")
  expect_identical(titles, rep(c("Presence", "Positive values"), each = 2))
  expect_length(plot(fit, "checks"), 4L)
  curved <- latentgp(catch ~ gp(x), d, "delta_gamma")
  curve <- plot(curved, "response")[[1L]]
  expect_equal(c(curve$fit), unname(predict(curved, data.frame(x = curve$x))))

  skip_if_not_installed("emmeans")
  means <- summary(emmeans::emmeans(fit, "h", at = list(x = 1, w = 2), type = "response"))
  expected <- predict(fit, data.frame(x = 1, w = 2, h = gl(2, 1)), se.fit = TRUE)
  expect_equal(means$response, unname(expected$fit))
  expect_equal(means$SE, unname(expected$se.fit))
})

test_that("a truncated fit reports the mean of the counts that can be seen", {
  fit <- plain_fit(fish ~ x, d[d$fish > 0, ], "truncated_poisson")
  link <- predict(fit, d[1:3, ], se.fit = TRUE, interval = "confidence")
  seen <- function(f) exp(f) / -expm1(-exp(f))
  found <- predict(fit, d[1:3, ], "response", se.fit = TRUE, interval = "confidence")
  expect_equal(found$fit, seen(link$fit))
  expect_equal(found$se.fit, five_point_slope(function(h) seen(link$fit[, 1L] + h)) * link$se.fit)
  above <- predict(fit, d[1:3, ], "response", exceed = found$fit[, "upr"])[, "exceedance"]
  expect_equal(unname(above), rep(0.025, 3), tolerance = 1e-6)
})

test_that("what a hurdle model cannot take or do is refused", {
  expect_gp_error(latentgp(I(-catch) ~ x, d, "delta_gamma"), "positive part: `I\\(-catch\\)`")
  expect_gp_error(suppressWarnings(latentgp(life ~ 1, d, "delta_gamma")), "both zeros and")
  expect_gp_error(latentgp(fish ~ x, d, "truncated_poisson"), "hurdle_negative_binomial")
  fit <- latentgp(catch ~ x, d, "delta_gamma")
  expect_gp_error(model.matrix(fit), "parts\\$presence")
  expect_gp_error(predict(fit, type = "link"), "`type`")
  fit$parts$positive <- NULL
  expect_error(predict(fit), class = "gaussianprocesses_model_format_error")
})

test_that("a level with only zeros is named, and has the average size by every route", {
  d <- with_seed(1, data.frame(year = gl(3L, 20L), y = rbinom(60L, 1L, 0.7) * rgamma(60L, 5)))
  d$y <- d$y * c(1, 0, 3)[d$year]
  above <- d[d$y > 0, ]
  average <- exp(mean(log(ave(above$y, above$year))))
  for (reference in c("1", "2", "3")) {
    d$year <- relevel(d$year, reference)
    suppressWarnings(expect_warning(
      fit <- latentgp(y ~ year, d, "delta_gamma"), "level(s) `2` of `year`", fixed = TRUE
    ))
    expect_equal(predict(fit, type = "conditional")[[21L]], average, tolerance = 0.02)
    expect_equal(predict(fit, d), predict(fit))
    expect_equal(gp_aggregate(fit, d, ~year, seed = 1), gp_aggregate(fit, by = ~year, seed = 1))
  }
  expect_output(print(fit), "Formula: y[y > 0] ~ year", fixed = TRUE)
  expect_gp_error(step(fit, trace = 0), "cannot take the whole")
})
