# fixtures/format-1-formulas.rds holds formula fits as version 0.1.0 saved them, with what they gave
# then. They have the parts that format 2 stores differently. Never regenerate it.
saved <- readRDS(test_path("fixtures", "format-1-formulas.rds"))

for (name in names(saved$cases)) {
  test_that(paste("a format-1 formula fit opens whole:", name), {
    case <- saved$cases[[name]]
    fit <- case$fit
    expect_identical(fit$schema_version, 1L)
    expect_equal(predict(fit, saved$newdata, se.fit = TRUE), case$prediction, tolerance = 1e-6)
    expect_equal(summary(fit)$parameters[names(case$parameters)], case$parameters)
    converted <- transform(saved$newdata, id = factor(id))
    units(converted$age) <- "days"
    expect_equal(predict(fit, converted), case$prediction$fit, tolerance = 1e-6)
    expect_equal(dim(simulate(fit, 2, seed = 1)), c(24, 2))
    expect_true(all(is.finite(suppressWarnings(drop1(fit))$logLik)))
    grDevices::pdf(NULL)
    on.exit(grDevices::dev.off())
    expect_gt(length(plot(fit, resolution = 10L)), 1)
  })
}
