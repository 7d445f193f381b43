# Universal kriging of any combination of the terms of `y ~ z + gp(x) + (1 | plot)`.
plain_partial <- function(fit, d, new, intercept = 1, slope = 1, curve = 1, plot = 1) {
  found <- parameter_estimates(fit)
  covariance <- function(a, b, curve = 1, plot = 1) {
    curve * found[[1]]^2 * exp(-outer(a$x, b$x, "-")^2 / 2 / found[[2]]^2) +
      plot * found[[3]]^2 * outer(as.character(a$plot), as.character(b$plot), "==")
  }
  basis <- cbind(1, d$z)
  system <- rbind(
    cbind(covariance(d, d) + diag(found[[4]]^2, nrow(d)), basis), cbind(t(basis), matrix(0, 2, 2))
  )
  right <- rbind(t(covariance(new, d, curve, plot)), intercept, slope * new$z)
  weights <- solve(system, right)
  list(
    fit = unname(colSums(weights * c(d$y, 0, 0))),
    se.fit = unname(sqrt(diag(covariance(new, new, curve, plot)) - colSums(weights * right)))
  )
}

test_that("predictions, terms and exclusions are universal kriging, on both back ends", {
  d <- plot_readings()
  new <- data.frame(x = c(0.2, 0.7, 1.1), z = c(-1, 0, 2), plot = c("b", "unseen", "h"))
  # The sparse back end adds a nugget of up to 1e-6 of the variance.
  for (case in list(list("dense", 1e-7), list(sparse_approximation(79, 0), 1e-2))) {
    formula <- y ~ z + gp(x, kernel = "rbf") + (1 | plot)
    fit <- latentgp(formula, d, approximation = case[[1]], reml = FALSE)
    expect_parts <- function(found, ...) {
      expected <- plain_partial(fit, d, new, ...)
      expect_equal(lapply(found[1:2], unname), expected, tolerance = case[[2]])
    }
    without <- function(exclude, data = new) predict(fit, data, se.fit = TRUE, exclude = exclude)
    expect_parts(without(NULL))
    expect_parts(without("(1 | plot)", new[1:2]), plot = 0)
    expect_parts(without(c("z", "gp(x)")), slope = 0, curve = 0)
    expect_parts(without(c("gp(x, kernel = \"rbf\")", "1|plot"), new["z"]), curve = 0, plot = 0)
    terms <- predict(fit, new, type = "terms", se.fit = TRUE)
    term <- function(label) lapply(terms[1:2], function(values) values[, label])
    expect_parts(term("gp(x)"), intercept = 0, slope = 0, plot = 0)
    expect_parts(term("(1 | plot)"), intercept = 0, slope = 0, curve = 0)
    expect_equal(rowSums(terms$fit) + attr(terms$fit, "constant"), predict(fit, new))
  }
})

test_that("terms add up for counts and for kernels that are sums", {
  d <- plot_readings()
  kernel <- 2 * (rbf_kernel() + linear_kernel())
  fit <- quiet_fit(count ~ z + gp(x, kernel = kernel) + (1 | plot), d, poisson, reml = FALSE)
  terms <- predict(fit, type = "terms")
  expect_equal(rowSums(terms) + attr(terms, "constant"), predict(fit))
  expect_equal(predict(fit, exclude = "gp(x)"), predict(fit) - terms[, "gp(x)"])
  expect_named(predict(fit, type = "terms", interval = "confidence"), c("fit", "lwr", "upr"))
})

test_that("predictions without new data are those at the training data", {
  d <- plot_readings()
  fits <- list(
    latentgp(count ~ z + gp(x), d, poisson), latentgp(count ~ z + gp(x), d, poisson, reml = TRUE),
    latentgp(y > 0 ~ z + (1 | plot), d, binomial), quiet_fit(y ~ z + (1 | plot), d, "student_t")
  )
  for (fit in fits) {
    expected <- predict(fit, d, "response", se.fit = TRUE)
    expect_equal(predict(fit, NULL, "response", se.fit = TRUE), expected, tolerance = 1e-6)
  }
})

test_that("intervals and exceedance probabilities follow from the latent posterior", {
  d <- plot_readings()
  fit <- latentgp(count ~ z + gp(x), d, poisson, reml = FALSE)
  link <- predict(fit, d[1:4, ], se.fit = TRUE)
  found <- predict(fit, d[1:4, ], "response", interval = "confidence", level = 0.8, exceed = 3)
  expect_equal(found[, "lwr"], qlnorm(0.1, link$fit, link$se.fit))
  expect_equal(found[, "exceedance"], 1 - plnorm(3, link$fit, link$se.fit))
  found <- predict(fit, d[1:4, ], interval = "prediction", exceed = 3)
  for (i in 1:4) {
    cdf <- function(y) {
      normal_average(function(f) ppois(y, exp(f)), link$fit[[i]], link$se.fit[[i]]^2)
    }
    expect_equal(found[i, "exceedance"], 1 - cdf(3), tolerance = 1e-7)
    expect_equal(sign(c(cdf(found[i, "upr"] - 1), cdf(found[i, "upr"])) - 0.975), c(-1, 1))
  }
})

test_that("prediction intervals need the weights or trials of new responses", {
  d <- transform(plot_readings(), w = rep(1:4, 20))
  fit <- latentgp(y ~ gp(x), d, weights = w, reml = FALSE)
  expect_gp_error(predict(fit, d, interval = "prediction"), "`weights` must be given")
  found <- predict(fit, d, interval = "prediction", weights = d$w, se.fit = TRUE)
  spread <- sqrt(found$se.fit^2 + found$residual.scale^2 / d$w)
  expect_equal(found$fit[, "upr"], found$fit[, "fit"] + qnorm(0.975) * spread)
  expect_equal(predict(fit, interval = "prediction"), found$fit)
  shares <- latentgp(cbind(ncases, ncontrols) ~ 1, esoph)
  expect_gp_error(predict(shares, esoph, interval = "prediction"), "`weights` must be given")
  found <- predict(shares, esoph[1, ], interval = "prediction", weights = 10)
  expect_equal(unname(found[1, ]), c(200 / 975, qbinom(c(0.025, 0.975), 10, 200 / 975) / 10))
})

test_that("classes are predicted by label", {
  d <- plot_readings()
  fit <- latentgp(class ~ z + gp(x) + (1 | plot), d)
  found <- predict(fit, d, "response", interval = "confidence")
  expect_equal(unname(rowSums(found$fit)), rep(1, 80))
  expect_true(all(found$lwr < found$fit & found$fit < found$upr))
  expect_equal(as.integer(predict(fit, d, "class")), max.col(found$fit))
  linear <- predict(fit, d, exclude = c("gp(x)", "(1 | plot)"))
  expect_equal(linear[, -1], cbind(1, d$z) %*% matrix(coef(fit), 2), ignore_attr = TRUE)
  d$wet <- factor(d$y > 0, labels = c("dry", "wet"))
  fit <- latentgp(wet ~ gp(x), d)
  expect_equal(predict(fit, type = "class") == "wet", unname(fitted(fit) > 0.5))
})

test_that("misspelt and meaningless requests are errors", {
  fit <- latentgp(count ~ gp(x), plot_readings(), poisson)
  expect_gp_error(predict(fit, new_data = plot_readings()), "`new_data`")
  expect_gp_error(predict(fit, type = "probability"), "`type`")
  expect_gp_error(predict(fit, type = "class"), "binomial or class response")
  expect_gp_error(predict(fit, type = "link", interval = "prediction"), "new response")
  expect_gp_error(predict(fit, exclude = "gp(z)"), "`gp\\(x\\)`.*`gp\\(z\\)`")
  expect_gp_error(predict(fit, 1:3), "`newdata` must be a data frame")
  expect_gp_error(predict(fit, exceed = 1:2), "`exceed`")
  fit$schema_version <- 99L
  expect_gp_error(predict(fit), "another format", "model_format")
})

test_both_backends("a saved fit predicts in a fresh process", {
  d <- plot_readings()
  f <- count ~ poly(z, 2) + gp(scale(x)) + (1 | plot)
  environment(f) <- globalenv()
  fit <- latentgp(f, d, poisson)
  expect_equal(
    in_fresh_process(predict(fit, d, interval = "prediction"), fit = fit, d = d),
    predict(fit, d, interval = "prediction")
  )
  expect_equal(in_fresh_process(summary(fit), fit = fit), summary(fit))
})
