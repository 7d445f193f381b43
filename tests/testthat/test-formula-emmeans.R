skip_if_not_installed("emmeans")

marginal <- function(fit, ...) as.data.frame(summary(emmeans::emmeans(fit, ...)))

two_curves <- function(n = 120L) {
  set.seed(1)
  d <- data.frame(x = runif(n, 0, 5), z = runif(n), f = gl(2L, n / 2L), g = gl(10L, 1L, n))
  d$truth <- c(1, -1)[d$f] * sin(d$x)
  d$y <- d$truth + d$z + rnorm(10L, sd = 0.3)[d$g] + rnorm(n, sd = 0.1)
  d
}

test_that("emmeans gives what it gives for glm() and lm()", {
  means <- function(fit, ...) as.data.frame(summary(emmeans::emmeans(fit, ...), type = "response"))
  looms <- transform(warpbreaks, hours = rep(1:3, 18L), age = sin(1:54))
  formula <- breaks ~ wool * tension + poly(age, 2) + offset(log(hours))
  expect_equal(
    means(latentgp(formula, looms, poisson()), ~ tension | wool),
    means(glm(formula, poisson(), looms, epsilon = 1e-12), ~ tension | wool),
    tolerance = 1e-6
  )
  # An empty cell cannot be estimated.
  gappy <- warpbreaks[-(1:9), ]
  expect_equal(
    means(latentgp(log(breaks) ~ wool * tension, gappy), ~ wool * tension),
    means(lm(log(breaks) ~ wool * tension, gappy), ~ wool * tension),
    tolerance = 1e-6
  )
})

test_that("the grid has the inputs of gp(), and holds random terms at zero", {
  d <- two_curves()
  for (approximation in c("dense", "sparse")) {
    fit <- latentgp(
      y ~ f + z + gp(x, by = f) + (1 | g), d,
      reml = TRUE, approximation = approximation
    )
    found <- marginal(fit, ~ f * x, at = list(x = c(1.5, 4)))
    grid <- data.frame(found[c("f", "x")], z = mean(d$z))
    expected <- predict(fit, grid, se.fit = TRUE, exclude = "(1 | g)")
    expect_equal(found$emmean, unname(expected$fit))
    expect_equal(found$SE, unname(expected$se.fit), tolerance = 1e-5)
  }
})

test_that("a field that is nearly a line, and so offsets the intercept, keeps its errors", {
  d <- transform(two_curves(), y = y - truth)
  term <- y ~ gp(z, sd = 750, length_scale = 1300) + gp(x, sd = 0.1, length_scale = 1) + (1 | g)
  fit <- latentgp(term, d, reml = TRUE, approximation = "sparse")
  found <- marginal(fit, ~ x * z, at = list(x = 2:3))
  expected <- predict(fit, found[c("x", "z")], se.fit = TRUE, exclude = "(1 | g)")
  expect_equal(found$SE, unname(expected$se.fit), tolerance = 1e-3)
})

test_that("means and their errors follow the unit of the response", {
  found <- lapply(c(1, 1e12, 1e-12), function(unit) {
    fit <- latentgp(y ~ f + gp(x, by = f), transform(two_curves(), y = unit * y))
    marginal(fit, "f", at = list(x = 1))[c("emmean", "SE")] / unit
  })
  # Each search stops within about 1e-4 of the optimum.
  expect_equal(found[-1L], found[c(1L, 1L)], tolerance = 1e-3, ignore_attr = TRUE)
})

test_that("contrasts across the grid have the covariance of universal kriging", {
  d <- two_curves()
  fit <- latentgp(y ~ f + z + gp(x, kernel = "rbf", sd = 1, length_scale = 2), d, reml = TRUE)
  grid <- emmeans::ref_grid(fit, at = list(x = c(1, 2, 4), z = 0:1))
  new <- as.data.frame(grid)
  k <- function(a, b) exp(-outer(a, b, "-")^2 / 8)
  precision <- solve(k(d$x, d$x) + diag(sigma(fit)^2, nrow(d)))
  design <- model.matrix(~ f + z, d)
  left <- model.matrix(~ f + z, new) - k(new$x, d$x) %*% precision %*% design
  expected <- k(new$x, new$x) - k(new$x, d$x) %*% precision %*% k(d$x, new$x) +
    left %*% solve(crossprod(design, precision %*% design), t(left))
  expect_equal(vcov(grid), expected, ignore_attr = TRUE, tolerance = 1e-6)
})

test_that("a field that cancels leaves the test of summary()", {
  d <- transform(two_curves(), y = y + sin(x))
  fit <- latentgp(y ~ f + gp(x, length_scale = 2) + (1 | g), d)
  found <- summary(pairs(emmeans::emmeans(fit, "f"), reverse = TRUE))
  expected <- generics::tidy(fit)[2L, ]
  expect_equal(c(found$estimate, found$SE), c(expected$estimate, expected$std.error))
  expect_equal(found$df, expected$df)
})

test_that("probabilities, trends and means are near the truth", {
  d <- two_curves(400L)
  d$hit <- rbinom(400L, 10L, plogis(2 * d$truth))
  fit <- latentgp(cbind(hit, 10 - hit) ~ f + gp(x, by = f), d, binomial())
  found <- marginal(fit, "f", at = list(x = 1.5))
  expect_lt(max(abs(found$emmean - c(2, -2) * sin(1.5)) / found$SE), 3)
  trends <- summary(emmeans::emtrends(fit, "f", var = "x", at = list(x = 3)))
  expect_lt(max(abs(trends$x.trend - c(2, -2) * cos(3)) / trends$SE), 3)
  expect_lt(max(trends$SE), 1)
})

test_that("inputs may be transformed, dated, oddly named or partly missing", {
  d <- two_curves()
  d$`the day` <- as.Date("2020-01-01") + round(100 * d$z)
  d$x[3L] <- NA
  fit <- latentgp(y ~ gp(sqrt(x)) + gp(`the day`), d, na.action = na.exclude, subset = f == 1)
  kept <- d[d$f == 1 & !is.na(d$x), ]
  centre <- data.frame(x = mean(kept$x), `the day` = mean(kept$`the day`), check.names = FALSE)
  expect_equal(marginal(fit, ~1)$emmean, unname(predict(fit, centre)))
})

test_that("variables may come from the workspace, or be sf points", {
  d <- two_curves()
  response <- d$y[1:60]
  dose <- d$x[1:60]
  fit <- latentgp(response ~ gp(sqrt(dose)))
  expected <- predict(fit, data.frame(dose = 2))
  expect_equal(marginal(fit, ~1, at = list(dose = 2))$emmean, unname(expected))
  skip_if_not_installed("sf")
  as_points <- function(d) sf::st_as_sf(d, coords = c("x", "z"), crs = 32633)
  fit <- latentgp(y ~ f + gp(geometry, sd = 1, length_scale = 2), as_points(d))
  centre <- as_points(data.frame(f = gl(2L, 1L), x = mean(d$x), z = mean(d$z)))
  expect_equal(marginal(fit, "f")$emmean, unname(predict(fit, centre)))
})

test_that("`exclude_terms` holds a gp() term at zero", {
  fit <- latentgp(y ~ f + gp(x, sd = 1, length_scale = 2), two_curves(), reml = TRUE)
  found <- marginal(fit, "f", exclude_terms = "gp(x)")
  expect_equal(found$emmean, unname(cumsum(coef(fit))))
  expect_equal(found$SE[1L], sqrt(vcov(fit)[1L, 1L]))
  expect_error(marginal(fit, "f", exclude_terms = "gp(z)"), "`exclude_terms` must name")
  expect_error(marginal(fit, "x", at = list(x = 1:2), nuisance = "f"), "`nuisance`")
  expect_error(emmeans::emmeans(latentgp(Species ~ Sepal.Width, iris), ~1), "three or more")
})

test_that("prior weights, `vcov.`, `nuisance` and an `offset` argument act as for lm() and glm()", {
  d <- transform(warpbreaks[-(1:4), ], w = rep(c(1, 5, 2, 9, 1), each = 10L))
  same <- function(ours, theirs, ...) {
    expect_equal(marginal(ours, "wool", ...), marginal(theirs, "wool", ...), tolerance = 1e-6)
  }
  fit <- latentgp(breaks ~ wool + tension, d, weights = w)
  reference <- lm(breaks ~ wool + tension, d, weights = w)
  same(fit, reference, weights = "proportional")
  same(fit, reference, weights = "cells")
  same(fit, reference, nuisance = "tension")
  same(fit, reference, vcov. = 4 * vcov(reference))
  same(fit, reference, vcov. = function(object, ...) 4 * vcov(object))
  expect_gp_error(marginal(fit, "wool", vcov. = diag(2)), "`vcov.` must be")
  same(
    latentgp(breaks ~ wool, d, poisson(), offset = log(w)),
    glm(breaks ~ wool, poisson(), d, offset = log(w), epsilon = 1e-12)
  )
})

test_that("a cell without data cannot be estimated beside a field either", {
  d <- transform(warpbreaks, x = sin(1:54))[-(1:9), ]
  fit <- latentgp(log(breaks) ~ wool * tension + gp(x, sd = 0.2, length_scale = 1), d)
  found <- marginal(fit, ~ wool * tension, at = list(x = 0))
  expect_identical(is.na(found$emmean), c(TRUE, logical(5L)))
  expect_equal(found$emmean[-1L], unname(predict(fit, data.frame(found[-1L, 1:2], x = 0))))
})

test_that("zero-inflated counts have their whole mean, and Student's t its scale", {
  set.seed(1)
  d <- data.frame(y = rpois(400L, 6) * rbinom(400L, 1L, 0.6), t = 20 * rt(400L, 4))
  counts <- latentgp(y ~ 1, d, "zero_inflated_poisson")
  # The maximum-likelihood mean of this model is the sample's, up to the search's tolerance.
  expect_equal(exp(marginal(counts, ~1)$emmean), mean(d$y), tolerance = 1e-3)
  heavy <- latentgp(t ~ 1, d, "student_t")
  expect_equal(sigma(heavy), 20, tolerance = 0.15) # about three standard errors
  expect_identical(emmeans::ref_grid(heavy)@misc$sigma, sigma(heavy))
})
