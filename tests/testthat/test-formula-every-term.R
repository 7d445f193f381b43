# Each kind of term through each family and method.

test_that("every term fits every family, and predicts its own rows as it fitted them", {
  skip_on_cran()
  cases <- every_term()
  families <- list(
    count = "negative_binomial", yes = binomial(), class = "categorical", amount = Gamma("log"),
    z = "student_t"
  )
  for (response in names(families)) {
    for (formula in cases$formulas(response)) {
      fit <- quiet_fit(formula, cases$data, families[[response]], n_starts = 2)
      expect_equal(predict(fit, cases$data), predict(fit), tolerance = 1e-4)
      expect_true(all(is.finite(summary(fit)$parameters$estimate)))
      expect_identical(dim(simulate(fit, 2, seed = 1)), c(120L, 2L))
    }
  }
})

test_that("every term can be saved, dropped, cross-validated, simulated and drawn", {
  cases <- every_term()
  d <- cases$data
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (formula in cases$formulas("z")) {
    fit <- unserialize(serialize(quiet_fit(formula, d), NULL))
    expect_equal(drop1(fit)$logLik[2], c(logLik(lm(z ~ 1, d))))
    expect_equal(logLik(quiet_fit(formula(fit), d)), logLik(fit))

    covariance <- evaluate_kernel(fit$gp$kernel, fit$gp$x) + diag(sigma(fit)^2, nrow(d))
    folds <- rep(1:2, 60)
    inverse <- solve(covariance[folds == 2, folds == 2])
    level <- sum(inverse %*% d$z[folds == 2]) / sum(inverse)
    kriged <- level + covariance[folds == 1, folds == 2] %*% inverse %*% (d$z[folds == 2] - level)
    validated <- gp_cross_validate(fit, folds = folds, refit = FALSE)
    expect_equal(validated$pointwise$mean[folds == 1], c(kriged), tolerance = 1e-6)

    draws <- as.matrix(simulate(fit, 200, seed = 1)) - coef(fit)[[1]]
    # The mean of 24,000 squares of whitened draws has a standard deviation of 0.009.
    expect_equal(mean(backsolve(chol(covariance), draws, transpose = TRUE)^2), 1, tolerance = 0.04)
    for (type in c("terms", "checks")) expect_gt(length(plot(fit, type, resolution = 10)), 0)
  }
})

test_that("every term has the dense likelihood and predictions on the sparse back end", {
  cases <- every_term()
  d <- cases$data
  new <- transform(d[1:32, ], x = runif(32), y = runif(32), year = 1:8, g = 1:32)
  for (formula in cases$formulas("z")) {
    dense <- quiet_fit(formula, d, approximation = "dense", reml = FALSE)
    values <- c(kernel_parameters(dense$gp$kernel, TRUE), noise_variance = sigma(dense)^2)
    sparse <- quiet_fit(formula, d, approximation = "sparse", fixed = values, reml = FALSE)
    # Groups and graphs are exact. Fields have the accuracy of ?sparse_approximation.
    is_exact <- is.null(dense$fields[[1]]$inputs)
    allowed <- if (is_exact) 1e-4 else 0.04
    expect_lt(abs(logLik(sparse) - logLik(dense)), if (is_exact) 5e-4 else 0.5)
    expected <- predict(dense, new, se.fit = TRUE)
    found <- predict(sparse, new, se.fit = TRUE)
    expect_lt(sqrt(mean(((found$fit - expected$fit) / expected$se.fit)^2)), allowed)
    expect_lt(max(abs(found$se.fit / expected$se.fit - 1)), allowed)
  }
})

test_that("plots show each slope in its own unit, and a map for each time on one scale", {
  d <- every_term()$data
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  fit <- quiet_fit(z ~ (x | g), d)
  panels <- plot(fit)
  effect <- function(x) c(predict(fit, data.frame(g = panels[[1]]$names, x = x), type = "terms"))
  expect_equal(panels[[1]]$fit, effect(0))
  expect_equal(panels[[2]]$fit, effect(1) - effect(0))

  fit <- quiet_fit(z ~ gp(x, y, time = year, dynamics = "ar1"), d)
  maps <- plot(fit, resolution = 10, reach = Inf)
  expect_identical(sub(":.*", "", vapply(maps, `[[`, "", "main")), rep(c("1", "2", "3", "5"), 2))
  grid <- expand.grid(x = maps[[4]]$x, y = maps[[4]]$y, year = 5)
  expect_equal(c(maps[[4]]$z), c(predict(fit, grid, type = "terms")))
  expect_identical(maps[[1]]$span, range(lapply(maps[1:4], `[[`, "z")))
})
