test_that("no method ignores an argument silently", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  cases <- Filter(function(case) !is.null(case$class), valid_calls())
  # One object for each method is enough. Those of emmeans are handed all of its own arguments,
  # and update() hands its own on to latentgp().
  names(cases) <- vapply(cases, `[[`, "", "name")
  cases <- cases[setdiff(names(cases), c(names(emmeans_callbacks), "update.latentgp"))]
  complains <- function(case) {
    # A warning quotes its call, which must be short enough to leave room for the message.
    arguments <- c(sapply(names(case$arguments)[1L], as.name), case$arguments[-1L], misspelt = 1)
    call <- function() eval(as.call(c(quote(fun), arguments)), c(case$arguments, case["fun"]))
    found <- tryCatch(utils::capture.output(call()), warning = identity, error = identity)
    inherits(found, "condition") && grepl("misspelt", conditionMessage(found))
  }
  expect_identical(toString(names(Filter(Negate(complains), cases))), "")
})

test_that("working weights are glm()'s, and are refused for other families", {
  d <- transform(airquality, high = Ozone > 50, n = rep_len(1:3, 153L))
  models <- list(
    list(Ozone ~ Wind, gaussian()), list(Ozone ~ Wind, poisson()), list(high ~ Wind, binomial()),
    list(high ~ Wind, binomial("cloglog")), list(cbind(Ozone, 200 - Ozone) ~ Wind, binomial())
  )
  for (model in models) {
    fit <- latentgp(model[[1L]], d, model[[2L]], weights = n, na.action = na.exclude)
    reference <- glm(
      model[[1L]], model[[2L]], d, n,
      na.action = na.exclude, epsilon = 1e-14, maxit = 100L
    )
    # glm() reports the weights from before its last step.
    expect_equal(weights(fit, "working"), weights(reference, "working"), tolerance = 1e-5)
    expect_equal(weights(fit), weights(reference))
  }
  fit <- latentgp(Ozone ~ Wind, d, "student_t")
  expect_gp_error(weights(fit, type = "working"), "needs a Gaussian")
  expect_gp_error(weights(fit, type = "posterior"), "`type`")
})

test_that("logLik() gives the likelihood that `REML` asks for, or refuses", {
  reference <- lm(dist ~ speed, cars)
  for (reml in c(FALSE, TRUE)) {
    fit <- latentgp(dist ~ speed, cars, reml = reml)
    expect_equal(c(logLik(fit, REML = reml)), c(logLik(reference, REML = reml)), tolerance = 1e-7)
    expect_gp_error(logLik(fit, REML = !reml), "`update\\(\\)`")
  }
  expect_identical(logLik(fit$gp, REML = TRUE), logLik(fit$gp))
  expect_gp_error(logLik(fit$gp, REML = FALSE), "fitted by REML")
})

test_that("requests for other rows or another test are refused by name", {
  fit <- latentgp(dist ~ speed, cars)
  expect_gp_error(model.frame(fit, data = cars[1:3, ]), "`data` cannot be given")
  expect_gp_error(model.matrix(fit, data = cars[1:3, ]), "`data` cannot be given")
  expect_gp_error(anova(update(fit, . ~ 1), fit, test = "Rao"), "`test`")
})

test_that("what R, lmtest and car pass to the methods is accepted", {
  fit <- latentgp(breaks ~ wool + tension, warpbreaks, poisson())
  reference <- glm(breaks ~ wool + tension, poisson(), warpbreaks, epsilon = 1e-14)
  expect_identical(as.formula(fit), formula(fit))
  expect_identical(nobs(fit, use.fallback = TRUE), nobs(fit$gp, use.fallback = TRUE))
  expect_identical(vcov(fit$gp, complete = FALSE), vcov(fit))
  skip_if_not_installed("lmtest")
  skip_if_not_installed("car")
  tests <- function(model) {
    list(
      lmtest::coeftest(model, df = Inf)[, 1:3], lmtest::lrtest(model, . ~ . - wool)$Chisq,
      lmtest::waldtest(model, . ~ . - wool, test = "Chisq")$Chisq,
      car::linearHypothesis(model, "tensionM = tensionH")$Chisq,
      car::deltaMethod(model, "woolB / tensionM")$SE, car::vif(model)
    )
  }
  expect_equal(tests(fit), tests(reference), tolerance = 1e-6)
})

test_that("the variances of a product count as one degree of freedom", {
  df <- function(...) {
    kernel <- rbf_kernel(1, 20) * linear_kernel()
    attr(logLik(suppressWarnings(optimize_gp(cars$speed, cars$dist, kernel, ...))), "df")
  }
  expect_equal(df(), 3) # a variance, a length scale and the noise
  expect_equal(df(fixed = "kernel1.variance"), 3)
})

test_that("a model prints the units of its inputs", {
  x <- data.frame(depth = 1:5, wait = as.difftime(1:5, units = "hours"))
  model <- fit_gp(x, 1:5, rbf_kernel(), 1)
  expect_output(print(model), "input units: hours (column 2)", fixed = TRUE)
})
