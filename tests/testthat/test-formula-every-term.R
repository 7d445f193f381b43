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
      fit <- quiet_fit(formula, cases$data, families[[response]])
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
