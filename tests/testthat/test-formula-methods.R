test_that("update() and anova() compare nested fits", {
  d <- plot_readings()
  full <- latentgp(count ~ z + gp(x) + (1 | plot), d, poisson)
  small <- update(full, . ~ . - z - (1 | plot))
  expect_equal(formula(small), count ~ gp(x), ignore_formula_env = TRUE)
  table <- anova(full, small, test = "Chisq")
  statistic <- 2 * c(logLik(full) - logLik(small))
  expect_equal(rownames(table), c("small", "full"))
  expect_equal(table$AIC, AIC(small, full)$AIC)
  expect_equal(table[2, "Pr(>Chisq)"], pchisq(statistic, 2, lower.tail = FALSE))
  expect_named(model.frame(full), c("count", "z", "x", "plot"))
  expect_equal(labels(terms(full)), "z")

  expect_gp_error(anova(full), "two or more")
  expect_gp_error(anova(full, lm(y ~ z, d)), "must come from `latentgp")
  expect_gp_error(anova(full, update(full, subset = -1)), "responses, rows or weights")
  expect_gp_error(anova(full, update(full, family = gaussian)), "density")
  by_ep <- update(full, method = "ep")
  expect_gp_error(anova(update(full, method = "laplace"), by_ep), "same `method`")
  expect_equal(anova(full, by_ep)$logLik[1L], c(logLik(full)) - full$laplace_error)
  expect_gp_error(anova(full, update(full, reml = TRUE)), "same `reml`")
  restricted <- update(full, reml = TRUE)
  expect_gp_error(anova(restricted, update(small, reml = TRUE)), "same linear terms")
  expect_equal(anova(restricted, update(restricted, . ~ . - (1 | plot)))$Df, c(NA, 1))
})

test_that("a summary fits on a screen, and explains a term that has vanished", {
  d <- transform(plot_readings(), half = rep(1:2, each = 40))
  d$y <- d$y - ave(residuals(latentgp(y ~ z + gp(x) + (1 | plot), d, reml = FALSE)), d$half)
  f <- y ~ z + gp(x) + (1 | plot) + (1 | half)
  expect_warning(fit <- latentgp(f, d, reml = FALSE), "variance of \\(1 \\| half\\)")
  found <- summary(fit)
  expect_lte(length(capture.output(found)), 24)
  expect_match(found$notes, "sd of \\(1 \\| half\\).*vanished", all = FALSE)
  without <- summary(update(fit, . ~ . - (1 | half)))$parameters
  expect_equal(found$parameters[-4, ], without, tolerance = 1e-3, ignore_attr = TRUE)
  expect_true(is.na(found$parameters$lower[4]))
  expect_gp_error(confint(fit, "range"), "`gp\\(x\\) range`")
})

test_that("quantile residuals are leave-one-out normal scores", {
  d <- plot_readings()
  fit <- latentgp(y ~ z, d, coefficients = coefficient_prior())
  expect_equal(residuals(fit, "quantile"), rstandard(lm(y ~ z, d)), tolerance = 1e-4)
  fit <- latentgp(count ~ z + gp(x) + (1 | plot), d, poisson)
  scores <- residuals(fit, "quantile", seed = 1)
  left_out <- loo_gp(fit$gp)
  expect_true(all(pnorm(scores) > left_out$pit_lower & pnorm(scores) < left_out$pit_upper))
  expect_identical(residuals(fit, "quantile", seed = 1), scores)
  classes <- residuals(latentgp(class ~ z + gp(x), d), "quantile", seed = 1)
  expect_gt(ks.test(classes, "pnorm")$p.value, 0.01)
})

test_that("simulations have the model's moments, with the field new or held", {
  d <- transform(plot_readings(40), w = rep(c(1, 4), 20))
  fit <- latentgp(y ~ z + gp(x, kernel = "rbf") + (1 | plot), d, weights = w)
  found <- parameter_estimates(fit)
  noise <- found[[4]]^2 / d$w
  covariance <- plain_rbf(d$x, found[[1]]^2, found[[2]]) + diag(noise) +
    found[[3]]^2 * outer(d$plot, d$plot, "==")
  # 4,000 draws estimate a mean to 0.016 sd and a variance to 2.2%; the limits are five times that.
  expect_moments <- function(draws, mean, covariance) {
    sd <- sqrt(diag(covariance))
    expect_lt(max(abs(rowMeans(draws) - mean) / sd), 0.08)
    expect_lt(max(abs(cov(t(draws)) - covariance) / tcrossprod(sd)), 0.11)
  }
  expect_moments(simulate(fit, 4000, 1), model.matrix(fit) %*% coef(fit), covariance)
  expect_moments(simulate(fit, 4000, 1, conditional = TRUE), fitted(fit), diag(noise))
})

test_that("a large field is drawn from its prior by the sparse back end", {
  x <- sparse_points(3100)
  kernel <- matern12_kernel(4, diff(range(x)) / 10)
  field <- list(inputs = alist(east, north), columns = 1:2)
  draws <- with_seed(1, field_draws(field, kernel, x, 400, sparse_approximation(20, 0)))
  expect_equal(mean(draws^2), 4, tolerance = 0.05)
  steps <- 2 * (4 - diag(evaluate_kernel(kernel, x[1:200, ], x[201:400, ])))
  expect_equal(mean((draws[1:200, ] - draws[201:400, ])^2), mean(steps), tolerance = 0.05)
})

test_that("simulations have glm()'s shapes and seeds", {
  d <- cancer_groups()
  expect_like <- function(fit, reference) {
    expect_equal(simulate(fit, 2, 3), simulate(reference, 2, 3), ignore_attr = "names")
  }
  f <- cbind(ncases, ncontrols) ~ alcgp
  expect_like(latentgp(f, d, binomial), glm(f, binomial, d))
  f <- ncases / total ~ alcgp
  expect_like(latentgp(f, d, binomial, total), glm(f, binomial, d, total))
  expect_like(latentgp(any ~ alcgp, d), glm(any ~ alcgp, binomial, d))
  fit <- latentgp(ncases ~ alcgp, d, poisson)
  expect_like(fit, glm(ncases ~ alcgp, poisson, d))
  first <- simulate(fit)
  expect_false(identical(simulate(fit)$sim_1, first$sim_1))
  assign(".Random.seed", attr(first, "seed"), globalenv())
  expect_identical(simulate(fit), first)
  fit <- latentgp(class ~ z + gp(x), plot_readings())
  held <- simulate(fit, 2000, seed = 1, conditional = TRUE)
  expect_lt(max(abs(rowMeans(held == "mid") - softmax(fit$gp$mode)[, 2])), 5 * 0.5 / sqrt(2000))
  classes <- simulate(fit, 3, seed = 1)
  expect_equal(dim(classes), c(80, 3))
  expect_equal(levels(classes$sim_3), c("low", "mid", "high"))
})

test_that("sigma() is that of lm()", {
  expect_equal(sigma(latentgp(dist ~ speed, cars)), sigma(lm(dist ~ speed, cars)), tolerance = 1e-6)
})
