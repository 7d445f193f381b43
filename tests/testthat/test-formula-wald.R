# Six sites: `treatment` is applied to whole sites, and `variety` within them.
split_plot <- function() {
  with_seed(1, {
    d <- data.frame(site = gl(6, 8), treatment = gl(2, 24), variety = gl(4, 1, 48))
    d$y <- 2 * rnorm(6)[d$site] + rnorm(48)
    d
  })
}

test_that("balanced designs get the tests of aov(), under REML and on both back ends", {
  d <- split_plot()
  strata <- lapply(summary(aov(y ~ treatment + variety + Error(site), d)), `[[`, 1L)
  p <- vapply(strata, function(table) table[1L, "Pr(>F)"], 0, USE.NAMES = FALSE)
  # The intercept's variance is a sum of both mean squares, with Satterthwaite's own formula.
  shares <- c(1 / 24, 3 / 48) * vapply(strata, function(table) table[2L, "Mean Sq"], 0)
  means <- aggregate(y ~ site + treatment, d, mean)
  for (approximation in c("dense", "sparse")) {
    fit <- latentgp(
      y ~ treatment + variety + (1 | site), d, reml = TRUE, approximation = approximation
    )
    close <- function(...) expect_equal(..., tolerance = 3e-3) # both slopes are differences
    found <- summary(fit)
    close(unname(found$df), c(sum(shares)^2 / sum(shares^2 / c(4, 39)), 4, 39, 39, 39))
    close(found$coefficients[1L, "Std. Error"], sqrt(sum(shares)))
    close(found$coefficients[2L, "Pr(>|t|)"], p[1L])
    close(confint(fit, "treatment2"), confint(lm(y ~ treatment, means), "treatment2"))
    table <- tidy(fit, conf.int = TRUE)
    expect_equal(table$p.value, unname(found$coefficients[, 4L]))
    expect_equal(table$conf.low, unname(confint(fit)[, 1L]))
    tests <- drop1(fit, ~ treatment + variety, test = "F")
    close(tests$`Den Df`[-1L], c(4, 39))
    close(tests$`Pr(>F)`[-1L], p)
  }
  expect_output(print(found), "df t value.*treatment2 +\\S+ +\\S+ +4.0 ")
  skip_if_not_installed("emmeans")
  contrast <- summary(pairs(emmeans::emmeans(fit, "treatment")))
  close(c(contrast$df, contrast$p.value), c(4, p[1L]))
})

test_that("the degrees of freedom beside a curve are those of dense algebra", {
  d <- transform(plot_readings(), smooth = cos(4 * x), w = rep(1:2, 40))
  d$y <- d$y - d$f + sin(20 * d$x)
  fit <- latentgp(y ~ z + smooth + gp(x, kernel = "exponential"), d, weights = w, reml = TRUE)
  design <- model.matrix(fit)
  at <- log(parameter_estimates(fit))
  covariance <- function(t) {
    exp(2 * t[1L] - abs(outer(d$x, d$x, "-")) / exp(t[2L])) + diag(exp(2 * t[3L]) / d$w)
  }
  slope <- function(i, f) {
    (f(replace(at, i, at[i] + 1e-5)) - f(replace(at, i, at[i] - 1e-5))) / 2e-5
  }
  variance <- function(t) solve(crossprod(design, solve(covariance(t), design)))
  inverse <- solve(covariance(at))
  projection <- inverse - inverse %*% design %*% variance(at) %*% t(design) %*% inverse
  moves <- vapply(1:3, function(i) slope(i, covariance) %*% projection %*% d$y, d$y)
  gradient <- vapply(1:3, function(i) diag(slope(i, variance)), numeric(3L))
  spread <- solve(crossprod(moves, projection %*% moves) / 2)
  expected <- 2 * diag(variance(at))^2 / rowSums((gradient %*% spread) * gradient)
  expect_equal(summary(fit)$df, pmin(pmax(expected, 1), 77), tolerance = 1e-3)
  expect_gt(expected[["z"]], 5 * expected[["smooth"]])
})

test_that("a vanished term leaves the tests of lm(), and known variances leave z tests", {
  d <- transform(split_plot(), y = y - ave(y, site))
  fit <- quiet_fit(y ~ variety + (1 | site), d, reml = TRUE)
  expect_equal(coef(summary(fit)), coef(summary(lm(y ~ variety, d))), tolerance = 1e-3)
  known <- latentgp(y ~ variety, d, noise_variance = 2, fixed = "noise_variance")
  expect_equal(confint(known), confint.default(known))
})

test_that("large counts at a few sites get the t test of the sites' log means", {
  d <- split_plot()
  d$count <- with_seed(2, rpois(48, exp(7 + 0.3 * ave(d$y, d$site))))
  means <- aggregate(count ~ site + treatment, d, mean)
  expected <- coef(summary(lm(log(count) ~ treatment, means)))
  settings <- list(list(), list(method = "ep"), list(approximation = "sparse"))
  for (setting in settings) {
    arguments <- list(count ~ treatment + (1 | site), d, poisson(), reml = TRUE)
    fit <- do.call(latentgp, c(arguments, setting))
    # Counting adds less than 1% to the variance between sites, and not equally.
    close <- function(...) expect_equal(..., tolerance = 0.01)
    close(coef(summary(fit))[2L, ], expected[2L, ])
    close(tidy(fit)$df, c(4, 4))
    close(drop1(fit, ~ treatment, test = "F")$`Pr(>F)`[2L], expected[2L, 4L])
  }
})

test_that("a gamma regression has the degrees of freedom of glm()", {
  fit <- latentgp(Volume ~ log(Girth) + log(Height), trees, Gamma("log"))
  expected <- coef(summary(glm(formula(fit), Gamma("log"), trees)))
  expect_equal(tidy(fit)$df, rep(28, 3L), tolerance = 0.01)
  # glm() estimates the dispersion from Pearson's residuals instead.
  expect_equal(coef(summary(fit))[, 2L], expected[, 2L], tolerance = 0.02)
})

test_that("classes that are nearly separated keep their degrees of freedom", {
  fit <- latentgp(Species ~ Sepal.Width + gp(Sepal.Length), iris, reml = FALSE)
  test <- drop1(fit, ~ Sepal.Width, test = "F")[2L, ]
  expect_lt(test$`Pr(>F)`, 0.01) # the likelihood ratio is 66 on 2 degrees of freedom
  expect_gt(test$`Den Df`, 30)
})

test_that("emmeans calls a negative binomial mean a rate, with the tests of summary()", {
  skip_if_not_installed("emmeans")
  fit <- latentgp(Days ~ Eth + (1 | Age), MASS::quine, "negative_binomial")
  means <- summary(emmeans::emmeans(fit, "Eth", type = "response"))
  expect_equal(means$rate, unname(exp(cumsum(coef(fit)))))
  expect_equal(c(means$lower.CL[1L], means$upper.CL[1L]), unname(exp(confint(fit)[1L, ])))
})

test_that("starts move within the bounds", {
  d <- plot_readings()
  fit <- quiet_fit(y ~ gp(x), d, upper = c(length_scale = 0.02))
  held <- latentgp(y ~ gp(x, length_scale = 0.02), d)
  expect_equal(parameter_estimates(fit), parameter_estimates(held), tolerance = 1e-4)
  counts <- quiet_fit(count ~ z, d, "negative_binomial", lower = c(likelihood.size = 50))
  expect_gte(counts$likelihood$parameters$size, 50 - 1e-8)
  # Each fold starts from the estimate, which has rounded to just past its bound.
  crash <- quiet_fit(accel ~ gp(times), MASS::mcycle, upper = c(length_scale = 0.2))
  expect_no_error(suppressWarnings(gp_cross_validate(crash, folds = 2L, refit = TRUE)))
})

test_that("drop1(), deviance() and df.residual() are those of glm() when there are no fields", {
  d <- cancer_groups()
  d$twice <- d$alcgp
  formula <- cbind(ncases, ncontrols) ~ agegp + alcgp + twice + tobgp
  pairs <- list(
    list(latentgp(formula, d, binomial()), glm(formula, binomial(), d)),
    list(latentgp(breaks ~ wool * tension, warpbreaks, poisson()),
         glm(breaks ~ wool * tension, poisson(), warpbreaks)),
    list(latentgp(Ozone ~ Wind + Solar.R, airquality, weights = Month, na.action = na.exclude),
         glm(Ozone ~ Wind + Solar.R, data = na.omit(airquality), weights = Month))
  )
  for (pair in pairs) {
    expect_equal(deviance(pair[[1L]]), deviance(pair[[2L]]), tolerance = 1e-6)
    expect_equal(df.residual(pair[[1L]]), df.residual(pair[[2L]]))
    tables <- lapply(pair, function(fit) as.matrix(drop1(fit, test = "Chisq")))
    shared <- c("Df", "AIC", "Pr(>Chi)")
    expect_equal(tables[[1L]][, shared], tables[[2L]][, shared], tolerance = 1e-6)
  }
  tables <- lapply(pair, function(fit) as.matrix(drop1(fit, test = "F"))[, c("F value", "Pr(>F)")])
  expect_equal(tables[[1L]], tables[[2L]], tolerance = 1e-6)
})

test_that("drop1() refits by maximum likelihood, with the settings of the fit", {
  d <- plot_readings()
  fit <- quiet_fit(
    y ~ z + (1 | plot) + gp(x, sd = 2), d,
    reml = TRUE, lower = c(kernel2.length_scale = 0.9), noise_variance = 0.2,
    fixed = "noise_variance"
  )
  refit <- function(formula, lower) {
    quiet_fit(formula, d, lower = lower, fixed = c(noise_variance = 0.2), reml = FALSE)
  }
  expected <- list(
    refit(y ~ z + (1 | plot) + gp(x, sd = 2), c(kernel2.length_scale = 0.9)),
    refit(y ~ (1 | plot) + gp(x, sd = 2), c(kernel2.length_scale = 0.9)),
    refit(y ~ z + gp(x, sd = 2), c(length_scale = 0.9)), refit(y ~ z + (1 | plot), NULL)
  )
  table <- drop1(fit, k = log(80))
  expect_identical(rownames(table), c("<none>", "z", "(1 | plot)", "gp(x)"))
  expect_equal(table$AIC, vapply(expected, BIC, 0), tolerance = 1e-6)
  expect_output(print(table), "refitted by maximum likelihood")
  expect_identical(rownames(drop1(fit, ~ (1 | plot))), c("<none>", "(1 | plot)"))
  expect_gp_error(drop1(fit, ~ w), "`scope` must name terms")
  expect_gp_error(drop1(latentgp(y ~ z, d, coefficients = coefficient_prior(0, 1))), "prior")
})

test_that("drop1() agrees with anova() for classes", {
  d <- transform(plot_readings(), high = y > 0)
  binary <- latentgp(high ~ z + gp(x), d, binomial())
  for (fit in list(binary, update(binary, priors = list()), latentgp(class ~ z + gp(x), d))) {
    expected <- list(update(fit, . ~ . - z), update(fit, . ~ . - gp(x)))
    expect_equal(
      drop1(fit, test = "LRT")$LRT[-1L],
      vapply(expected, function(smaller) anova(smaller, fit)$Chisq[2L], 0),
      tolerance = 1e-4
    )
  }
})

test_that("df.residual() takes off the trace of the hat matrix", {
  d <- plot_readings()
  groups <- model.matrix(~ 0 + plot, d)
  spent <- function(fit, w, copies = diag(1L)) {
    design <- cbind(copies %x% cbind(1, d$z), diag(nrow(copies)) %x% groups)
    flat <- 2L * ncol(copies)
    penalty <- rep(c(0, parameter_estimates(fit)[[1L]]^-2), c(flat, ncol(design) - flat))
    information <- crossprod(design, w %*% design)
    sum(diag(solve(information + diag(penalty), information)))
  }
  for (approximation in c("dense", "sparse")) {
    fit <- latentgp(y ~ z + (1 | plot), d, approximation = approximation)
    expect_equal(80 - df.residual(fit), spent(fit, diag(80) / sigma(fit)^2), tolerance = 1e-4)
    fit <- update(fit, count ~ ., family = poisson(), method = "laplace")
    expect_equal(80 - df.residual(fit), spent(fit, diag(exp(predict(fit)))), tolerance = 1e-4)
  }
  fit <- latentgp(class ~ z + (1 | plot), d, method = "laplace")
  p <- c(prop.table(exp(predict(fit)), 1L))
  w <- diag(p) - tcrossprod(p) * (matrix(1, 3L, 3L) %x% diag(80))
  expect_equal(160 - df.residual(fit), spent(fit, w, diag(3L)[, -1L]), tolerance = 1e-4)
})

test_that("a linear model predicts with the intervals of lm()", {
  few <- cars[1:8, ]
  fit <- latentgp(dist ~ speed, few)
  for (interval in c("confidence", "prediction")) {
    expected <- predict(lm(dist ~ speed, few), few, interval = interval)
    found <- predict(fit, few, interval = interval, exceed = expected[, "upr"])
    expect_equal(found, cbind(expected, exceedance = 0.025), tolerance = 1e-6)
  }
})
