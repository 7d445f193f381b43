# Rounding and chance are not signal.

pure_noise <- function(seed) {
  set.seed(seed)
  data.frame(x = runif(100), z = runif(100), y = rnorm(100))
}

test_that("a field does not displace the residual of pure noise", {
  formulas <- c(y ~ gp(x, z), y ~ gp(x, z, ard = TRUE), y ~ gp(x) + gp(z))
  for (i in seq_along(formulas)) {
    noise <- vapply(seq_len(c(25, 4, 4)[i]), function(seed) {
      sigma(latentgp(formulas[[i]], pure_noise(seed)))
    }, 0)
    expect_gt(min(noise), 1 / 2)
  }
})

test_that("noise-free data are interpolated", {
  d <- transform(pure_noise(1), y = sin(9 * x) * cos(7 * z))
  expect_equal(unname(fitted(ignore_bounds(latentgp(y ~ gp(x, z), d)))), d$y, tolerance = 1e-4)
})

test_that("a short field that is clearly the better fit stays, and is named", {
  set.seed(1)
  d <- data.frame(x = runif(300))
  d$y <- sample_gp_prior(d$x, matern32_kernel(1, 4e-4))$latent[, 1]
  for (reml in list(NULL, FALSE)) {
    fit <- ignore_bounds(latentgp(y ~ gp(x), d, reml = reml))
    expect_match(summary(fit)$notes, "acts as independent noise", all = FALSE)
  }
})

test_that("a field that acts as noise does not displace a family's dispersion", {
  shapes <- vapply(1:6, function(seed) {
    d <- transform(pure_noise(seed), y = rgamma(100, 20))
    latentgp(y ~ gp(x, z), d, Gamma("log"))$likelihood$parameters$shape
  }, 0)
  # The responses' relative sd is the shape to the power of -1/2.
  expect_lt(max(shapes), 4 * 20)
})

test_that("a constant added to a Gaussian response changes nothing", {
  set.seed(1)
  shift <- 4649776
  d <- data.frame(day = 1:150, g = gl(10, 1, 150), half = gl(2, 1, 150))
  signal <- 5e-5 * d$day + 0.004 * sin(d$day / 15) + rnorm(10, sd = 0.003)[d$g]
  # Rounded as the shifted responses are.
  d$near <- (signal + rnorm(150, sd = 0.003) + shift) - shift
  results <- function(shift, formula, ...) {
    d$y <- d$near + shift
    fit <- latentgp(formula, d, ...)
    new <- predict(fit, transform(d[c(3, 90), ], day = day + 0.5), se.fit = TRUE)
    tests <- summary(fit)
    c(
      logLik(fit), (c(fitted(fit), new$fit) - shift) / 0.003,
      log(c(new$se.fit, tests$coefficients[, 2], tests$df, tests$parameters$upper))
    )
  }
  for (formula in c(y ~ day, y ~ day + gp(day), y ~ 0 + half + gp(day) + (1 | g))) {
    for (approximation in c("dense", "sparse")) {
      for (reml in list(NULL, FALSE, TRUE)) {
        both <- lapply(c(0, shift), results, formula, approximation = approximation, reml = reml)
        expect_lt(max(abs(both[[1]] - both[[2]])), 1e-3)
      }
    }
  }
})

test_that("responses that say nothing about a field leave it out", {
  set.seed(1)
  d <- data.frame(x = runif(400), z = runif(400), y = 0)
  learn <- function(...) suppressWarnings(latentgp(y ~ gp(x, z), ...))
  for (family in list(poisson(), binomial(), "negative_binomial")) {
    fits <- list(
      learn(d[1:60, ], family, reml = FALSE),
      learn(d, family, approximation = "sparse", reml = FALSE)
    )
    for (fit in fits) {
      expect_lt(max(fitted(fit)), 1e-6)
      expect_true("variance (lower)" %in% fit$gp$optimization$at_bound)
    }
    # With no events in n rows, the rate is below 3 / n with 95% confidence.
    expect_lt(max(fitted(learn(d[1:60, ], family))), 3 / 60)
    expect_error(learn(d, family, reml = TRUE), "REML", class = "gaussianprocesses_error")
  }
})

test_that("the likelihood reported for pure noise is its maximum, wherever that lies", {
  for (seed in 1:6) {
    fit <- latentgp(y ~ gp(x, z), pure_noise(seed))
    # Optima are compared once they are refined to within 0.002.
    expect_gt(logLik(fit), logLik(ignore_bounds(update(fit, reml = FALSE))) - 0.002)
  }
})
