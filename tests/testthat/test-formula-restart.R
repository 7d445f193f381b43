test_that("a frozen update is a fresh fit at the same parameters, with new groups and levels", {
  d <- transform(plot_readings(), half = gl(4, 20))
  early <- d[d$plot != "h" & d$half != "4", ]
  cases <- list(
    list(y ~ half + gp(x) + (1 | plot), gaussian(), "dense"),
    list(count ~ z + gp(x, by = plot), poisson(), "sparse"),
    list(count ~ half + gp(x) + (1 | plot), negative_binomial_likelihood(), "sparse")
  )
  for (case in cases) {
    fit <- quiet_fit(
      case[[1L]], early, case[[2L]], approximation = case[[3L]], method = "corrected"
    )
    frozen <- update(fit, data = d, refit = FALSE)
    fresh <- update(fit, data = d, fixed = fit$gp$optimization$optimized_parameters)
    expect_identical(frozen$gp$kernel, fit$gp$kernel)
    expect_equal(coef(frozen), coef(fresh), tolerance = 1e-6)
    expect_equal(predict(frozen, type = "response"), fitted(fresh), tolerance = 1e-6)
    # A search puts coefficients at the top of the Laplace approximation, a little off the mode.
    expect_lt(abs(logLik(frozen) - logLik(fresh)), if (fit$method == "exact") 1e-6 else 0.1)
    more <- predict(frozen, se.fit = TRUE)$se.fit / predict(fresh, se.fit = TRUE)$se.fit
    expect_true(mean(more) > 1 && max(more) < 2)
    expect_true(all(is.finite(confint(frozen))))
    expect_identical(frozen$call$data, quote(d))
    expect_null(frozen$call$start)
  }
})

test_that("a frozen update keeps scalings, bases and the grid of times", {
  d <- transform(plot_readings(), year = rep(c(1, 3, 5, 7), each = 20L))
  formulas <- c(
    y ~ gp(scale(x)) + (z | plot), y ~ poly(z, 2) + gp(x, z, scale = TRUE),
    y ~ gp(x, time = year, dynamics = "ar1")
  )
  # A row without weight changes every scaling, but no prediction.
  more <- transform(rbind(d, transform(d[1L, ], x = 30, z = -40, year = 2)), w = rep(1:0, c(80, 1)))
  for (formula in formulas) {
    fit <- quiet_fit(formula, d)
    frozen <- update(fit, data = more, weights = w, refit = FALSE)
    expect_equal(
      predict(frozen, d, se.fit = TRUE), predict(fit, d, se.fit = TRUE), tolerance = 1e-6
    )
  }
})

test_that("hurdle models and fits with several predictors are frozen too", {
  d <- plot_readings()
  fit <- quiet_fit(count ~ z + gp(x), d[1:60, ], "hurdle_poisson")
  frozen <- update(fit, data = d, refit = FALSE)
  expect_identical(frozen$parts$positive$gp$kernel, fit$parts$positive$gp$kernel)
  expect_identical(nobs(frozen), 80L)
  fit <- quiet_fit(y ~ z + gp(x), d[1:60, ], dispformula = ~z)
  expect_equal(update(fit, data = d, refit = FALSE)$gp$kernel, fit$gp$kernel)
  expect_gp_error(update(fit, . ~ . - z, refit = FALSE), "Change only `data`")
})

test_that("a refit starts from the earlier estimates, and ends where a fresh fit does", {
  d <- plot_readings()
  fit <- latentgp(y ~ z + gp(x) + (1 | plot), d[1:60, ])
  refitted <- update(fit, data = d, n_starts = 1L, start = fit)
  expect_equal(
    refitted$gp$optimization$initial_parameters, fit$gp$optimization$optimized_parameters
  )
  fresh <- latentgp(y ~ z + gp(x) + (1 | plot), d)
  expect_equal(
    tidy(update(fit, data = d), "parameters"), tidy(fresh, "parameters"), tolerance = 1e-4
  )
})

test_that("a frozen update has the standard errors of the new data, in their units", {
  d <- with_seed(4, data.frame(x = 1:200, z = rnorm(200L), y = cumsum(rnorm(200L, 0, 0.3))))
  d$y <- d$y + 0.3 * d$z + with_seed(5, rnorm(200L, 0, 0.5))
  early <- d[1:60, ]
  fit <- quiet_fit(y ~ z + gp(x), early)
  expect_false(is.null(fit$gp$posterior$points$rival))
  error <- function(fit) sqrt(vcov(fit)["z", "z"])
  expect_equal(vcov(update(fit, data = early, refit = FALSE)), vcov(fit), tolerance = 1e-3)
  rescaled <- update(fit, data = transform(early, z = 1000 * z), refit = FALSE)
  expect_equal(1000 * error(rescaled), error(fit), tolerance = 1e-3)
  frozen <- update(fit, data = d, refit = FALSE)
  joint <- predict(frozen, transform(d[c(1L, 1L), ], z = 0:1), cov.fit = TRUE)$cov.fit
  expect_equal(error(frozen), sqrt(sum(joint * c(1, -1, -1, 1))), tolerance = 1e-3)
})

test_that("a sparse field takes in more rows as a fresh fit does, within its extent and beyond", {
  d <- with_seed(1, data.frame(x = runif(240L), y = runif(240L)))
  d$count <- with_seed(2, rpois(240L, exp(1 + sin(6 * d$x) * d$y)))
  sizes <- sparse_approximation(10L, 0L)
  fit <- quiet_fit(count ~ gp(x, y), d[1:200, ], poisson(), approximation = sizes)
  for (shift in c(0, 3)) {
    more <- transform(d, x = x + shift * (seq_along(x) > 200L))
    frozen <- update(fit, data = more, refit = FALSE)$gp
    fresh <- fit_latent_gp(
      frozen$x, more$count, frozen$kernel, frozen$likelihood, frozen$mean,
      method = frozen$method, approximation = sizes
    )
    expect_equal(frozen$mode, fresh$mode, tolerance = 1e-6)
    expect_equal(c(logLik(frozen)), c(logLik(fresh)), tolerance = 1e-8)
  }
  expect_identical(frozen$posterior$structure$reach, fresh$posterior$structure$reach)
})
