slope_data <- function(seed = 1, n = 240) {
  set.seed(seed)
  d <- data.frame(
    g = sample(letters[1:16], n, TRUE), h = factor(sample(9, n, TRUE)), x = rnorm(n, 3),
    w = runif(n), f = factor(sample(c("lo", "mid", "hi"), n, TRUE)), plot = sample(3, n, TRUE)
  )
  by <- function(group, sd = 1) rnorm(n, 0, sd)[as.integer(factor(group))]
  d$z <- by(d$g) + by(d$g, 0.7) * (d$x - 2) + by(d$g, 2) * d$w + by(d$h) + by(d$h, 0.5) * d$x +
    by(paste(d$g, d$f)) + by(paste(d$g, d$plot), 0.7) + rnorm(n, 0, 0.7)
  d
}

test_that("crossed, nested and slope designs have lme4's likelihood and variances", {
  skip_if_not_installed("lme4")
  d <- slope_data()
  d$plot <- factor(d$plot)
  formulas <- c(
    z ~ x + (1 | g) + (1 | h), z ~ x + (1 | g / plot), z ~ x + (x | g), z ~ (x || g) + (1 | h),
    z ~ x + (0 + x | g), z ~ x + (x + w | g) + (x | h), z ~ f + (f | g), z ~ (0 + f | g),
    z ~ (x | g / plot), z ~ (x + f || g), z ~ (poly(x, 2) | h), z ~ (0 + x:w | g:plot)
  )
  tight <- lme4::lmerControl("bobyqa", check.conv.singular = "ignore", calc.derivs = FALSE)
  for (i in seq_along(formulas)) {
    for (approximation in c("dense", "sparse")) {
      reml <- i %% 3 == 0
      fit <- quiet_fit(formulas[[i]], d, reml = reml, approximation = approximation)
      peer <- lme4::lmer(formulas[[i]], d, REML = reml, control = tight)
      expect_lt(abs(logLik(fit) - logLik(peer)), 1e-3)
      expect_equal(attr(logLik(fit), "df"), attr(logLik(peer), "df"))
      expect_equal(fitted(fit), fitted(peer), tolerance = 2e-3)
    }
  }
  fit <- latentgp(z ~ x + (x + w | g), d, reml = FALSE)
  peer <- lme4::lmer(z ~ x + (x + w | g), d, REML = FALSE, control = tight)
  expect_equal(unname(reported(fit)), as.data.frame(lme4::VarCorr(peer))$sdcor, tolerance = 2e-3)
})

test_that("counts with slopes have the likelihood of lme4's Laplace approximation", {
  skip_if_not_installed("lme4")
  d <- slope_data()
  d$count <- rpois(nrow(d), exp(1 + d$z / 4))
  d$x <- d$x - 3 # without this, lme4 stops at a worse optimum
  fit <- latentgp(count ~ x + (x | g), d, poisson(), method = "laplace")
  control <- lme4::glmerControl("bobyqa", tolPwrss = 1e-12)
  peer <- lme4::glmer(count ~ x + (x | g), d, poisson(), control = control)
  expect_lt(abs(logLik(fit) - logLik(peer)), 1e-3)
})

test_that("slopes predict old and new groups, with intervals on the user's scale", {
  d <- slope_data(1, 160)
  covariance <- function(p, a, b) {
    shared <- p[[1]] * p[[2]] * p[["correlation[Intercept, x]"]]
    slopes <- matrix(c(p[["sd[Intercept]"]]^2, shared, shared, p[["sd[x]"]]^2), 2)
    outer(a$g, b$g, "==") * (cbind(1, a$x) %*% slopes %*% rbind(1, b$x))
  }
  new <- data.frame(g = c("a", "new", "b"), x = c(0, 5, 9))
  expect_term_matches(latentgp(z ~ (x | g), d, reml = FALSE), covariance, d, new)
})

test_that("a covariate's origin and unit change no fit with correlated slopes", {
  d <- slope_data()
  fit <- latentgp(z ~ x + (x | g), d)
  timed <- transform(d, x = as.POSIXct("2020-01-01", "UTC") + 3600 * x)
  other <- latentgp(z ~ x + (x | g), timed)
  expect_equal(logLik(other), logLik(fit), tolerance = 1e-8)
  expect_equal(predict(other, timed[1:5, ]), predict(fit, d[1:5, ]), tolerance = 1e-5)
  expect_equal(3600 * reported(other)[["sd[x]"]], reported(fit)[["sd[x]"]], tolerance = 1e-4)
})

test_that("a singular fit puts the correlation at its limit, and keeps the other intervals", {
  set.seed(3)
  d <- data.frame(g = rep(1:12, each = 6), x = rep(1:6, 12))
  noise <- unlist(by(d, d$g, function(part) residuals(lm(rnorm(6) ~ part$x))))
  d$z <- rnorm(12)[d$g] * (1 + d$x) + noise
  table <- summary(quiet_fit(z ~ x + (x | g), d, reml = FALSE))$parameters
  expect_identical(table$status, c("", "", "upper", ""))
  expect_identical(is.na(table$lower), c(FALSE, FALSE, TRUE, FALSE))
  expect_equal(table$estimate[c(1, 3)], c(table$estimate[2], 1), tolerance = 1e-3)
})

test_that("bar terms are named as they were typed or as they are labelled", {
  d <- slope_data()
  fit <- suppressWarnings(latentgp(z ~ x + (x || g) + (w | h), d))
  expect_named(fit$fields, c("(1 | g)", "(0 + x | g)", "(w | h)"))
  linear <- c(model.matrix(fit) %*% coef(fit))
  expect_equal(unname(predict(fit, d["x"], re.form = NA)), linear)
  expect_equal(predict(fit, exclude = "x || g"), predict(fit, re.form = ~ (w | h)))
  expect_equal(predict(fit, exclude = "(w|h)"), predict(fit, re.form = ~ (x || g)))
  smaller <- update(fit, . ~ . - (w | h))
  expect_equal(drop1(fit, ~ (w | h))$logLik[2], c(logLik(smaller)), tolerance = 1e-6)
})

test_that("bar terms that mean nothing are refused", {
  d <- slope_data()
  expect_term_refusal(latentgp(z ~ (0 | g), d), "neither an intercept nor a slope")
  expect_term_refusal(latentgp(z ~ (0 || g), d), "neither an intercept nor a slope")
  expect_term_refusal(latentgp(z ~ (x | 1), d), "must name a grouping")
  expect_term_refusal(latentgp(z ~ (gp(x) | g), d), "can hold only variables")
  expect_term_refusal(latentgp(z ~ (x + I(2 * x) | g), d), "a combination of the other effects")
  expect_term_refusal(latentgp(z ~ (x | g), transform(d, x = 2)), "is constant")
  expect_term_refusal(latentgp(z ~ w * (x | g), d), "can only be added")
  fit <- quiet_fit(z ~ (f | g), d)
  expect_term_refusal(predict(fit, data.frame(f = "top", g = "a")), "new level(s) `top`")
})
