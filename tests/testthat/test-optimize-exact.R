test_that("the optimum is that of an independent likelihood", {
  data <- wave()
  oracle <- plain_maximum(plain_gaussian_value, c(0, -2, -5), x = data$x, y = data$y)
  for (gradient in c("analytical", "numerical")) {
    model <- expect_silent(optimize_gp(data$x, data$y, rbf_kernel(), gradient = gradient))
    expect_equal(log_marginal_likelihood(model), oracle$value, tolerance = 1e-8)
    expect_equal(unname(log(estimates(model))), oracle$par, tolerance = 1e-4)
    expect_identical(model$optimization$gradient, gradient)
  }
  refit <- fit_gp(data$x, data$y, model$kernel, model$noise_variance)
  expect_equal(model[names(refit)], unclass(refit))
})

test_that("ML and REML agree with nlme::gls", {
  skip_if_not_installed("nlme")
  lake <- data.frame(year = as.numeric(time(LakeHuron)) - 1920, level = as.numeric(LakeHuron))
  for (method in c("ML", "REML")) {
    oracle <- nlme::gls(
      level ~ year, lake, nlme::corGaus(c(2, 0.2), form = ~year, nugget = TRUE), method = method
    )
    shape <- coef(oracle$modelStruct$corStruct, unconstrained = FALSE)
    mean <- linear_mean(estimate_coefficients(tolower(method)))
    model <- optimize_gp(lake$year, lake$level, rbf_kernel(), mean = mean)
    variances <- oracle$sigma^2 * c(1 - shape[["nugget"]], shape[["nugget"]])
    expected <- c(variances[1], shape[["range"]] / sqrt(2), variances[2])
    expect_equal(unname(estimates(model)) / expected, rep(1, 3), tolerance = 1e-4)
    expect_equal(unname(coef(model)), unname(coef(oracle)), tolerance = 1e-6)
    expect_equal(log_marginal_likelihood(model), as.numeric(logLik(oracle)), tolerance = 1e-8)
    expect_equal(AIC(model), AIC(oracle), tolerance = 1e-8)
  }
})

test_that("the Mauna Loa model forecasts five held-out years", {
  year <- as.numeric(time(co2))
  past <- year < 1993
  kernel <- rbf_kernel(66^2, 67) + rbf_kernel(2.4^2, 90) * periodic_kernel(1, 1.3, 1) +
    rational_quadratic_kernel(0.66^2, 1.2, 0.78) + rbf_kernel(0.18^2, 1.6 / 12)
  published <- fit_gp(year[past], co2[past], kernel, 0.19^2, estimated_mean())
  model <- ignore_bounds(optimize_gp(
    year[past], co2[past], kernel, 0.19^2, estimated_mean(),
    n_starts = 1, fixed = c("kernel2.kernel2.variance", "kernel2.kernel2.period")
  ))
  expect_true(model$optimization$converged)
  expect_gt(log_marginal_likelihood(model), log_marginal_likelihood(published))
  forecast <- predict_gp(model, year[!past])
  errors <- co2[!past] - forecast$mean
  # The concentration rose by 8 ppm over these years, and swings by 6 ppm within each.
  expect_lt(sqrt(mean(errors^2)), 1.5)
  expect_gt(mean(abs(errors) < 1.96 * sqrt(forecast$latent_variance + model$noise_variance)), 0.8)
})

test_both_backends("the units of the data do not matter", {
  data <- wave()
  a <- optimize_gp(data$x, data$y, rbf_kernel(), mean = estimated_mean())
  for (unit in list(c(1e5, 1e4), c(1e-9, 1e7), c(1e40, 1e-40))) {
    y <- unit[2] * (100 + data$y)
    b <- optimize_gp(unit[1] * data$x, y, rbf_kernel(), mean = estimated_mean())
    expect_gt(cor(fitted(b), sin(12 * data$x)), 0.99)
    rescaled <- estimates(b) / c(unit[2]^2, unit[1], unit[2]^2)
    expect_equal(rescaled, estimates(a), tolerance = 1e-3)
    value <- log_marginal_likelihood(b) + 40 * log(unit[2])
    expect_equal(value, log_marginal_likelihood(a), tolerance = accuracy)
  }
})

test_both_backends("a zero gradient at a hopeless start is not taken for the optimum", {
  data <- wave()
  model <- optimize_gp(1e5 * data$x, data$y, rbf_kernel(), n_starts = 1)
  expect_gt(cor(fitted(model), sin(12 * data$x)), 0.99)
  expect_gt(estimates(model)[["length_scale"]], 1e4)
})

test_both_backends("noise-free data end on a named bound, with a good fit", {
  x <- seq(-1, 2, length.out = 25)
  expect_warning(
    model <- optimize_gp(x, x^3 - x, rbf_kernel()), "free of noise",
    class = "gaussianprocesses_bound_warning"
  )
  expect_true("noise_variance (lower)" %in% model$optimization$at_bound)
  expect_gt(
    log_marginal_likelihood(model), log_marginal_likelihood(fit_gp(x, x^3 - x, rbf_kernel()))
  )
  expect_equal(predict_gp(model, 0.55)$mean, 0.55^3 - 0.55, tolerance = 1e-3)
})

test_that("a search steps back from matrices that cannot be factorized", {
  x <- seq(-1, 2, length.out = 25)
  search <- function(x, y) {
    optimize_gp(x, y, rbf_kernel(1, 0.1), 0, optimize_noise = FALSE, max_attempts = 1)
  }
  expect_warning(model <- search(x, x^3 - x), class = "gaussianprocesses_convergence_warning")
  expect_equal(predict_gp(model, 0.55)$mean, 0.55^3 - 0.55, tolerance = 1e-3)
  expect_error(search(c(1, 1, 2), 1:3), "No start", class = "gaussianprocesses_numerical_error")
})

test_that("the period of a spiky cycle is found, and not one of its harmonics", {
  truth <- periodic_kernel(1, 0.15, 1.3)
  for (seed in c(7, 26, 57, 71, 84, 96, 112)) {
    set.seed(seed)
    x <- runif(100, 0, 10)
    y <- drop(crossprod(chol(evaluate_kernel(truth, x) + diag(0.1, 100)), rnorm(100)))
    found <- estimates(ignore_bounds(optimize_gp(x, y, periodic_kernel())))
    expect_equal(found[["period"]], 1.3, tolerance = 0.01)
  }
})

test_that("periods, frequencies, changepoints and separate scales are found unaided", {
  set.seed(1)
  x <- sort(runif(120, 0, 5000))
  noise <- rnorm(120, sd = 0.1)
  learn <- function(y, kernel) estimates(ignore_bounds(optimize_gp(x, y + noise, kernel)))
  expect_equal(
    learn(exp(sin(2 * pi * x / 370)), periodic_kernel())[["period"]], 370, tolerance = 0.01
  )
  expect_equal(
    1 / learn(sin(2 * pi * x / 370), spectral_mixture_kernel())[["frequency"]], 370,
    tolerance = 0.01
  )
  change <- learn(
    ifelse(x < 3500, 0.5, 3 * sin(x / 60)), changepoint_kernel(rbf_kernel(), rbf_kernel())
  )
  expect_equal(change[["location"]], 3500, tolerance = 0.05)
  scales <- learn(5 * sin(x / 900) + sin(x / 70), rbf_kernel() + rbf_kernel())[c(2, 4)]
  expect_gt(max(scales) / min(scales), 5)
})

test_that("a large problem reaches a short length scale in few full-size steps", {
  set.seed(2)
  x <- runif(900)
  y <- drop(crossprod(chol(plain_rbf(x, 1, 0.002) + diag(0.05, 900)), rnorm(900)))
  model <- optimize_gp(x, y, rbf_kernel())
  thorough <- optimize_gp(
    x, y, rbf_kernel(1, 0.002), 0.05, n_starts = 1, control = list(abstol = 1e-8)
  )
  expect_lt(log_marginal_likelihood(thorough) - log_marginal_likelihood(model), 0.005)
  expect_equal(
    plain_gaussian_value(log(unname(estimates(model))), x, y), log_marginal_likelihood(model)
  )
})

test_that("a coefficient that few rows inform survives screening on a subset", {
  data <- wave(600)
  x <- cbind(data$x, diag(600)[, c(2, 77, 301)])
  model <- optimize_gp(x, data$y, select_dimensions(rbf_kernel(), 1), mean = linear_mean())
  expect_lt(max(abs(log_marginal_likelihood_gradient(model))), 0.5)
})

test_both_backends("a search leaves its arguments and the random stream alone", {
  data <- wave()
  kernel <- rbf_kernel()
  earlier <- fit_gp(data$x, data$y, kernel, 0.1)
  set.seed(1)
  snapshot <- function() serialize(list(kernel, data, earlier, .Random.seed), NULL)
  before <- snapshot()
  model <- optimize_gp(data$x, data$y, kernel)
  expect_identical(snapshot(), before)
  expect_identical(optimize_gp(data$x, data$y, kernel), model)
})

test_that("models without a kernel, or without anything to learn, work", {
  model <- optimize_gp(
    cars$speed, cars$dist, NULL, mean = linear_mean(estimate_coefficients("reml"))
  )
  expect_equal(model$noise_variance, sigma(lm(dist ~ speed, cars))^2, tolerance = 1e-5)
  held <- optimize_gp(
    cars$speed, cars$dist, rbf_kernel(2000, 15), 200,
    fixed = c("variance", "length_scale", "noise_variance")
  )
  expect_length(estimates(held), 0)
  expect_true(held$optimization$converged)
  expect_equal(held$alpha, fit_gp(cars$speed, cars$dist, rbf_kernel(2000, 15), 200)$alpha)
})

test_that("degenerate data give a finite model", {
  cases <- list(
    list(1, 2), list(1:2, c(1, 3)), list(rep(3, 6), 1:6), list(1:8, rep(2, 8)),
    list(1:8, numeric(8))
  )
  kernels <- list(rbf_kernel(), periodic_kernel() + linear_kernel(), spectral_mixture_kernel(),
                  changepoint_kernel(matern_kernel(), white_noise_kernel()))
  for (case in cases) {
    for (kernel in kernels) {
      model <- suppressWarnings(optimize_gp(case[[1]], case[[2]], kernel, n_starts = 3))
      expect_true(all(is.finite(c(log_marginal_likelihood(model), estimates(model)))))
    }
  }
})
