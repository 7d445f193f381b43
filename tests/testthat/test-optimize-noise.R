# Rounding and chance are not signal.

with_margin <- list(noise_margin = 3)

pure_noise <- function(seed) {
  set.seed(seed)
  list(x = matrix(runif(200), 100), y = rnorm(100))
}

learn_noise <- function(data, kernel = matern32_kernel(), ...) {
  mean <- constant_mean(estimate_coefficients())
  suppressWarnings(optimize_gp(data$x, data$y, kernel, mean = mean, ...))
}

test_that("a field that acts as noise does not displace the residual on a near-tie", {
  kernels <- list(
    matern32_kernel(), matern32_kernel(1, c(1, 1)),
    select_dimensions(matern32_kernel(), 1) + select_dimensions(matern32_kernel(), 2)
  )
  for (i in seq_along(kernels)) {
    noise <- vapply(seq_len(c(50, 8, 8)[i]), function(seed) {
      learn_noise(pure_noise(seed), kernels[[i]], control = with_margin)$noise_variance
    }, 0)
    expect_lte(mean(sqrt(noise) < 1 / 2), 0.02)
  }
})

test_that("the maximum that was passed over is on record", {
  plain <- lapply(1:8, function(seed) learn_noise(pure_noise(seed)))
  seed <- which.min(vapply(plain, `[[`, 0, "noise_variance"))
  expect_lt(plain[[seed]]$noise_variance, 1e-3)
  model <- learn_noise(pure_noise(seed), control = with_margin)
  expect_gt(model$noise_variance, 1 / 4)
  expect_equal(
    log_marginal_likelihood(model) + model$optimization$shortfall,
    log_marginal_likelihood(plain[[seed]])
  )
})

test_that("the margin leaves alone noise-free data, replicates and the user's bounds", {
  data <- pure_noise(1)
  data$y <- sin(9 * data$x[, 1]) * cos(7 * data$x[, 2])
  expect_equal(fitted(learn_noise(data, control = with_margin)), data$y, tolerance = 1e-4)
  same <- function(data, ...) {
    expect_identical(
      estimates(learn_noise(data, control = with_margin, ...)), estimates(learn_noise(data, ...))
    )
  }
  same(list(x = rep(1:25, 4), y = rnorm(25) + rnorm(100)))
  same(pure_noise(2), lower = c(length_scale = 1e-3))
})

test_that("a short field that is clearly the better fit stays, and is named", {
  set.seed(1)
  x <- runif(300)
  data <- list(x = x, y = sample_gp_prior(x, matern32_kernel(1, 4e-4))$latent[, 1])
  model <- learn_noise(data, control = with_margin)
  expect_identical(model$optimization$noise_like, "length_scale")
  expect_identical(estimates(model), estimates(learn_noise(data)))
})

test_that("a field that acts as noise does not displace a family's dispersion", {
  shapes <- vapply(1:10, function(seed) {
    x <- pure_noise(seed)$x
    model <- ignore_bounds(optimize_latent_gp(
      x, rgamma(100, 20), matern32_kernel(), gamma_likelihood(), estimated_mean(),
      control = with_margin
    ))
    model$likelihood$parameters$shape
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
      for (reml in c(FALSE, TRUE)) {
        both <- lapply(c(0, shift), results, formula, approximation = approximation, reml = reml)
        expect_lt(max(abs(both[[1]] - both[[2]])), 1e-3)
      }
    }
  }
})

test_that("responses that say nothing about a field leave it out", {
  set.seed(1)
  d <- data.frame(x = runif(900), z = runif(900), y = 0)
  learn <- function(...) suppressWarnings(latentgp(y ~ gp(x, z), ...))
  for (family in list(poisson(), binomial(), "negative_binomial")) {
    for (fit in list(learn(d[1:60, ], family), learn(d, family, approximation = "sparse"))) {
      expect_lt(max(fitted(fit)), 1e-6)
      expect_true("variance (lower)" %in% fit$gp$optimization$at_bound)
    }
    expect_error(learn(d, family, reml = TRUE), "REML", class = "gaussianprocesses_error")
  }
})

test_that("formula fits keep their residual on pure noise, and report the maximized likelihood", {
  for (seed in 1:8) {
    d <- as.data.frame(pure_noise(seed))
    fit <- ignore_bounds(latentgp(y ~ gp(x.1, x.2), d))
    expect_gt(sigma(fit), 1 / 2)
    # Optima are compared once they are refined to within 0.002.
    expect_gt(logLik(fit), log_marginal_likelihood(learn_noise(pure_noise(seed))) - 0.002)
  }
})
