# fixtures/format-1.rds holds a model of each kind as version 0.1.0 saved it, with what it predicted
# then. Every later release must pass this test with that file unchanged.
saved <- readRDS(test_path("fixtures", "format-1.rds"))

test_that("the stored models are of every kind", {
  models <- lapply(saved$cases, `[[`, "model")
  expect_setequal(
    vapply(models, class, ""),
    c("gaussianprocesses_model", "gaussianprocesses_latent_model", "latentgp")
  )
  expect_true(all(vapply(models, `[[`, 1L, "schema_version") == 1L))
})

for (name in names(saved$cases)) {
  test_that(paste("a format-1 model opens and predicts:", name), {
    case <- saved$cases[[name]]
    prediction <- do.call(predict, c(list(case$model, saved$newdata), case$arguments))
    # A sparse factor is computed again on loading, so it need only keep its stated accuracy.
    tolerance <- if (grepl("sparse", name)) 0.01 else 1e-6
    expect_equal(prediction[names(case$prediction)], case$prediction, tolerance = tolerance)
    expect_equal(coef(case$model), case$coefficients)
    expect_equal(as.double(logLik(case$model)), case$log_likelihood)
    expect_output(print(summary(case$model)), "Gaussian-process")
  })
}

# fixtures/format-2.rds does the same for version 0.2.0, with every kind of sparse term.
second <- readRDS(test_path("fixtures", "format-2.rds"))

for (name in names(second$cases)) {
  test_that(paste("a format-2 fit opens and predicts:", name), {
    case <- second$cases[[name]]
    expect_identical(case$fit$schema_version, 2L)
    prediction <- predict(case$fit, second$newdata, se.fit = TRUE)
    expect_equal(prediction, case$prediction, tolerance = 1e-6)
    estimates <- suppressWarnings(summary(case$fit))$parameters$estimate
    expect_equal(estimates, case$parameters$estimate)
    expect_equal(as.double(logLik(case$fit)), case$log_likelihood)
  })
}

test_that("a fit opens where the package of its response's class is not loaded", {
  skip_if_not_installed("survival")
  fit <- latentgp(survival::Surv(time, status) ~ age, survival::lung, "weibull")
  expect_equal(in_fresh_process(predict(fit), fit = fit), predict(fit))
})
