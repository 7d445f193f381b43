# The default of latentgp(), against sums over a grid of hyperparameters.

# Six sites: `treated` applies to whole sites, and `x` varies within them.
six_sites <- function(seed = 3) {
  with_seed(seed, {
    d <- data.frame(site = gl(6, 8), treated = gl(2, 24), x = runif(48), f = gl(3, 1, 48))
    signal <- rnorm(6, sd = 0.8)[d$site] + sin(5 * d$x)
    transform(d, y = signal + rnorm(48, sd = 0.6), count = rpois(48, exp(1 + signal)))
  })
}

log_beta_prime <- function(value, prior) {
  p <- prior$parameters
  u <- value / p$scale
  p$below * log(p$floor + u) - (p$below + p$above) * log1p(u) - lbeta(p$below, p$above)
}

# The log posterior of one setting, and the mean and variance that it gives to the new rows.
grid_cell <- function(fit, values, covariance, data, new) {
  own <- seq_len(nrow(data))
  rows <- rbind(data, new)
  signal <- covariance(values, rows)
  inverse <- solve(signal[own, own] + diag(values[["noise_variance"]], nrow(data)))
  design <- model.matrix(delete.response(terms(fit)), rows)
  precision <- crossprod(design[own, ], inverse %*% design[own, ])
  beta <- solve(precision, crossprod(design[own, ], inverse %*% data$y))
  residual <- data$y - design[own, ] %*% beta
  weights <- signal[-own, own] %*% inverse
  left <- design[-own, ] - weights %*% design[own, ]
  priors <- fit$gp$optimization$priors
  restricted <- determinant(inverse)$modulus - determinant(precision)$modulus -
    sum(residual * inverse %*% residual)
  c(
    value = restricted / 2 + sum(mapply(log_beta_prime, values[names(priors)], priors)),
    mean = c(design[-own, ] %*% beta + weights %*% residual),
    variance = diag(signal[-own, -own] - weights %*% signal[own, -own]) +
      rowSums(left * t(solve(precision, t(left))))
  )
}

expect_exact_posterior <- function(fit, covariance, data, new, steps) {
  mode <- fit$gp$optimization$optimized_parameters
  moves <- as.matrix(expand.grid(steps))
  cells <- apply(moves, 1L, function(move) grid_cell(fit, mode * exp(move), covariance, data, new))
  testthat::expect_equal(moves[which.max(cells[1L, ]), ], 0 * moves[1L, ])
  mass <- proportions(exp(cells[1L, ] - max(cells[1L, ])))
  # The coverage study allows 0.91. That leaves half of the margin to the model.
  ends <- predict(fit, new, interval = "confidence")
  for (i in seq_len(nrow(new))) {
    sd <- sqrt(cells[1L + nrow(new) + i, ])
    below <- function(end) sum(mass * pnorm(end, cells[1L + i, ], sd))
    testthat::expect_lt(abs(below(ends[i, "upr"]) - below(ends[i, "lwr"]) - 0.95), 0.02)
  }
  ends <- confint(fit, "parameters")
  powers <- ifelse(endsWith(names(mode), "variance"), 2, 1)
  for (j in seq_along(mode)) {
    # The grid's cells are too wide to count whole.
    cdf <- approxfun(steps[[j]] + diff(steps[[j]][1:2]) / 2, cumsum(tapply(mass, moves[, j], sum)))
    inside <- diff(cdf(clamp(log(ends[j, ]^powers[j] / mode[[j]]), min(steps[[j]]) + 0.5, Inf)))
    # They follow the posterior's profile, which is narrower than its margin.
    testthat::expect_gt(inside, 0.88)
    testthat::expect_lt(inside, 0.99)
  }
}

test_that("intervals for groups hold 95% of the exact posterior", {
  d <- six_sites()
  new <- transform(d[c(1, 30, 30), ], site = c("1", "4", "other"))
  covariance <- function(values, rows) values[["variance"]] * outer(rows$site, rows$site, "==")
  fit <- latentgp(y ~ treated + (1 | site), d)
  expect_exact_posterior(fit, covariance, d, new, list(-24:16 / 4, -8:8 / 8))
})

test_that("intervals for a curve hold 95% of the exact posterior, within the data and beyond", {
  d <- transform(six_sites(2)[1:24, ], y = 2 * sin(9 * x) + with_seed(3, rnorm(24, sd = 0.5)))
  new <- transform(d[1:3, ], x = c(0.3, 0.7, 1.15))
  covariance <- function(values, rows) {
    values[["variance"]] * matern32_between(rows$x, rows$x, values[["length_scale"]])
  }
  fit <- latentgp(y ~ f + gp(x), d)
  expect_exact_posterior(fit, covariance, d, new, list(-4:10 * 0.7, -5:7 * 0.4, -4:5 * 0.4))
})

test_that("the beta prime prior is the density of a scaled F, with its derivatives", {
  terms <- function(t, ...) prior_types$beta_prime$terms(t, beta_prime_prior(2, ...)$parameters)
  for (t in c(-3, 0.5, 4)) {
    ratio <- exp(t) / 2 * 3 / 1.5
    expect_equal(terms(t, 1.5, 3)[1L], df(ratio, 3, 6, log = TRUE) + log(ratio))
    slope <- (terms(t + 1e-5, 0.5, 1, 0.01) - terms(t - 1e-5, 0.5, 1, 0.01)) / 2e-5
    expect_equal(terms(t, 0.5, 1, 0.01)[2:3], c(slope[1L], max(-slope[2L], 0)), tolerance = 1e-6)
  }
})

test_that("the likelihood and AIC are those of maximum likelihood", {
  d <- six_sites()
  for (approximation in c("dense", "sparse")) {
    fits <- list(
      latentgp(y ~ treated + gp(x) + (1 | site) + (1 | f), d, approximation = approximation),
      latentgp(count ~ treated + (1 | site), d, "negative_binomial", approximation = approximation),
      latentgp(y > 0 ~ x + (1 | site), d, binomial(), method = "ep", approximation = approximation)
    )
    for (fit in fits) {
      plain <- logLik(ignore_bounds(update(fit, reml = FALSE)))
      expect_lt(abs(logLik(fit) - plain), 2e-3)
      expect_identical(attributes(logLik(fit)), attributes(plain))
    }
  }
})

test_that("all tests and intervals use one covariance and one set of degrees of freedom", {
  d <- six_sites()
  fit <- latentgp(count ~ treated + f + gp(x) + (1 | site), d, poisson())
  smaller <- update(fit, . ~ . - treated)
  found <- summary(fit)
  test <- found$coefficients["treated2", ]
  df <- found$df[["treated2"]]
  expect_lt(abs(df - 5), 1) # six sites less two means, and about one from the prior
  expect_equal(found$coefficients[, 2L], sqrt(diag(vcov(fit))))
  expect_equal(c(confint(fit, "treated2")), test[[1L]] + c(-1, 1) * qt(0.975, df) * test[[2L]])
  first <- predict(fit, d[1L, ], exclude = c("gp(x)", "(1 | site)"), interval = "confidence")
  expect_equal(first[1L, -1L], confint(fit)[1L, ], tolerance = 1e-3, ignore_attr = TRUE)
  p_of <- function(table) utils::tail(table[[ncol(table)]], 1L)
  expect_equal(p_of(anova(smaller, fit)), test[[4L]])
  expect_equal(p_of(drop1(fit, ~treated, test = "F")), test[[4L]])
  expect_equal(anova(smaller, fit)$logLik, c(logLik(smaller), logLik(fit)))

  for (package in c("lmtest", "car", "multcomp", "emmeans")) skip_if_not_installed(package)
  expect_equal(lmtest::coeftest(fit)[, 4L], found$coefficients[, 4L])
  expect_equal(lmtest::coefci(fit), confint(fit))
  expect_equal(p_of(lmtest::waldtest(smaller, fit)), test[[4L]])
  expect_equal(p_of(lmtest::waldtest(fit, "treated")), test[[4L]])
  expect_equal(p_of(car::linearHypothesis(fit, "treated2 = 0")), test[[4L]])
  expect_equal(car::Anova(fit)["treated", "Pr(>F)"], test[[4L]])
  contrast <- summary(multcomp::glht(fit, "treated2 = 0"))$test
  expect_equal(c(contrast$pvalues), 2 * pt(-abs(test[[3L]]), floor(df)), ignore_attr = TRUE)
  expect_equal(summary(pairs(emmeans::emmeans(fit, "treated")))$p.value, test[[4L]])
  grid <- summary(emmeans::emmeans(fit, "treated", at = list(x = 0.3, f = "1")))
  new <- data.frame(treated = c("1", "2"), f = "1", x = 0.3)
  expect_equal(
    as.matrix(grid[c("emmean", "lower.CL", "upper.CL")]),
    predict(fit, new, exclude = "(1 | site)", interval = "confidence"),
    tolerance = 1e-4, ignore_attr = TRUE
  )
})

test_that("anova() tests a contrast that no single coefficient gives, and leaves other pairs", {
  d <- transform(six_sites(), merged = f == "1")
  fit <- latentgp(y ~ f + (1 | site), d)
  table <- anova(latentgp(y ~ merged + (1 | site), d), fit, latentgp(y ~ f + (1 | site) + gp(x), d))
  contrast <- c(0, 1, -1)
  statistic <- sum(contrast * coef(fit))^2 / c(contrast %*% vcov(fit) %*% contrast)
  expect_equal(table$`F value`, c(NA, statistic, NA))
  expect_equal(table$`Pr(>Chisq)`, c(NA, NA, pchisq(table$Chisq[3L], 2, lower.tail = FALSE)))
  expect_named(anova(latentgp(y ~ x + (1 | site), d), fit)[7L], "Pr(>Chisq)") # not nested
})

test_that("draws have the standard errors of predict()", {
  d <- six_sites()
  for (approximation in c("dense", "sparse")) {
    fit <- latentgp(y ~ gp(x), d[1:12, ], approximation = approximation)
    new <- data.frame(x = c(0.5, 1.3))
    draws <- sample_gp_posterior(fit$gp, formula_inputs(fit, new)$x, 20000, seed = 1)$latent
    # The standard error of each ratio is 0.005.
    expected <- unname(predict(fit, new, se.fit = TRUE)$se.fit)
    expect_equal(apply(draws, 1L, sd), expected, tolerance = 0.02)
  }
})

test_that("the mean of zero-inflated counts has the error of a sample mean", {
  d <- with_seed(1, data.frame(y = rpois(150, 50) * rbinom(150, 1, 0.7)))
  fit <- latentgp(y ~ 1, d, "zero_inflated_poisson")
  found <- predict(fit, d[1L, , drop = FALSE], type = "response", se.fit = TRUE)
  share <- mean(d$y > 0)
  rate <- mean(d$y) / share
  expected <- sqrt(share * rate * (1 + (1 - share) * rate) / 150)
  expect_equal(unname(found$se.fit), expected, tolerance = 0.01)
})

test_that("the Laplace error is measured, and EP takes over where it matters", {
  pairs <- function(size) {
    d <- data.frame(g = gl(1200 / size, size), x = rnorm(1200))
    transform(d, y = rbinom(1200, 1, plogis(x + rnorm(1200, sd = 2)[g])))
  }
  # The exact likelihood of each group, by the trapezoid rule.
  exact <- function(values, d) {
    nodes <- seq(-6, 6, by = 0.1)
    latent <- outer(values[1L] + values[2L] * d$x, exp(values[3L]) * nodes, "+")
    sum(log(exp(rowsum(plogis((2 * d$y - 1) * latent, log.p = TRUE), d$g)) %*% dnorm(nodes) / 10))
  }
  d <- with_seed(1, pairs(2))
  fit <- latentgp(y ~ x + (1 | g), d, binomial())
  expect_identical(fit$method, "ep")
  top <- optim(c(0, 1, 0.5), function(values) -exact(values, d), method = "BFGS", hessian = TRUE)
  errors <- sqrt(diag(solve(top$hessian)))
  found <- c(coef(fit), log(parameter_estimates(fit)))
  expect_lt(max(abs(found - top$par) / errors), 1)
  expect_equal(unname(sqrt(diag(vcov(fit)))), errors[1:2], tolerance = 0.08)
  without_one <- update(fit, subset = -1)
  expect_equal(parameter_estimates(without_one), parameter_estimates(fit), tolerance = 0.01)

  d <- with_seed(1, pairs(20))
  fit <- latentgp(y ~ x + (1 | g), d, binomial(), reml = FALSE)
  expect_identical(fit$method, "corrected")
  found <- c(coef(fit), log(parameter_estimates(fit)))
  # The estimate has two of the three terms of second order.
  expect_lt(abs(log(fit$laplace_error / (c(logLik(fit)) - exact(found, d)))), log(3))
})

test_that("prediction intervals allow for an uncertain dispersion", {
  covered <- vapply(1:30, function(seed) {
    d <- with_seed(seed, data.frame(g = gl(4, 3), y = rgamma(12, 5)))
    ends <- predict(latentgp(y ~ (1 | g), d, Gamma("log")), interval = "prediction")
    mean(pgamma(ends[, "upr"], 5) - pgamma(ends[, "lwr"], 5))
  }, 0)
  expect_lt(abs(mean(covered) - 0.95), 0.025) # the mean's standard error is about 0.01
})

test_that("a term without signal has an interval that starts at zero", {
  d <- six_sites()
  fit <- latentgp(y ~ gp(x) + (1 | site) + (1 | f), d)
  lower <- confint(fit, c("gp(x) sd", "(1 | site) sd", "(1 | f) sd"))[, 1L]
  expect_identical(unname(lower > 0), c(TRUE, TRUE, FALSE))
  expect_match(summary(fit)$notes, "do not rule out that \\(1 \\| f\\) is zero")
})

test_that("typed priors replace the weak ones, one by one or altogether", {
  d <- six_sites()
  typed <- list(variance = lognormal_prior(log(9), 0.01))
  fit <- latentgp(y ~ (1 | site), d, priors = typed)
  expect_equal(parameter_estimates(fit)[[1L]], 3, tolerance = 1e-3)
  expect_named(fit$gp$optimization$priors, c("variance", "noise_variance"))
  expect_equal(
    parameter_estimates(update(fit, priors = list())),
    parameter_estimates(latentgp(y ~ (1 | site), d, reml = TRUE)),
    tolerance = 1e-5
  )
})

test_that("separated grades and a wholly censored arm get a weak prior, with a warning", {
  separated <- function(code) {
    testthat::expect_warning(fit <- code, class = "gaussianprocesses_separation_warning")
    fit
  }
  fit <- separated(latentgp(ordered(cyl) ~ disp + hp + (1 | am), mtcars))
  expect_identical(as.character(predict(fit, type = "class")), as.character(mtcars$cyl))
  separated(ignore_bounds(latentgp(ordered(cyl) ~ disp + hp, mtcars)))
  skip_if_not_installed("survival")
  d <- data.frame(g = gl(6, 10), arm = gl(2, 1, 60))
  d$y <- ifelse(d$arm == 1, with_seed(1, rnorm(60, 100, 20)), 40)
  for (family in c("gaussian", "lognormal")) {
    formula <- survival::Surv(y, arm == 1, type = "left") ~ arm + (1 | g)
    fit <- separated(latentgp(formula, d, family))
    seen <- if (family == "gaussian") d$y[d$arm == 1] else log(d$y[d$arm == 1])
    expect_equal(coef(fit)[[1L]], mean(seen), tolerance = 0.01)
    expect_lt(confint(fit)[2L, 2L], 0)
  }
})

test_that("separated classes keep intervals on their own side", {
  fit <- latentgp(I(Species == "setosa") ~ gp(Petal.Length), iris, binomial())
  ends <- predict(fit, data.frame(Petal.Length = c(1.5, 5)), "response", interval = "confidence")
  expect_true(ends[1L, "lwr"] > 0.5 && ends[2L, "upr"] < 0.5)
})

test_that("tests do not depend on how trials are gathered, or on the unit of gamma weights", {
  counts <- data.frame(x = c(0, 1, 0, 1), g = gl(2, 2), s = c(100, 120, 90, 115))
  rows <- transform(counts[rep(1:4, each = 200), ], y = rep(1:200, 4) <= s)
  expect_equal(
    coef(summary(latentgp(cbind(s, 200 - s) ~ x + (1 | g), counts)))[2L, ],
    coef(summary(latentgp(y ~ x + (1 | g), rows, binomial())))[2L, ],
    tolerance = 0.01
  )
  tests <- function(k) coef(summary(latentgp(mpg ~ wt + gp(hp), mtcars, Gamma("log"), k * carb)))
  expect_equal(tests(1e6), tests(1), tolerance = 1e-3)
})

test_that("a prediction interval holds the confidence interval, however little is known", {
  d <- with_seed(2, data.frame(x = runif(60), g = gl(3, 20), y = rnorm(60)))
  fit <- latentgp(y ~ gp(x) + (x | g), d)
  new <- data.frame(x = 2, g = "new")
  reach <- function(interval) predict(fit, new, interval = interval)[, "upr"]
  expect_gt(reach("prediction"), reach("confidence"))
})
