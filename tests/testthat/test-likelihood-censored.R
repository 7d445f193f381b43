limits <- cbind(c(0.7, 2, -Inf, 0.4, 3), c(0.7, Inf, 1.5, 0.9, 3.01))
latent <- c(0.1, -0.3, 0.9, 0.2, 1)
censored_cases <- Filter(function(case) {
  likelihood_traits(case$likelihood)$takes_censoring
}, likelihood_cases())

for (case in censored_cases) {
  likelihood <- case$likelihood
  data <- response_data(likelihood, limits, 5L, weights = c(1, 2, 1, 0.5, 1))
  exact <- function(i, f) {
    if (i == 1L) case$density(0.7, f) else case$cdf(limits[i, 2L], f) - case$cdf(limits[i, 1L], f)
  }

  test_that(paste(format(likelihood), "gives censored responses their probabilities"), {
    terms <- function(h) evaluate_likelihood(likelihood, limits, latent + h)[-(1:2)]
    expect_each_close(terms(0)$log_density, log(mapply(exact, 1:5, latent)), 1e-11)
    for (order in 2:4) {
      slope <- five_point_slope(function(h) terms(h)[[order - 1L]])
      expect_each_close(terms(0)[[order]], slope, 1e-7)
    }
    averages <- vapply(1:5, function(i) normal_average(function(f) exact(i, f), latent[i], 0.6), 0)
    found <- likelihood_predictive(likelihood, latent, rep(0.6, 5), limits)
    expect_each_close(found$log_density, log(averages), 1e-9)
    for (far in c(-1e3, -40, 40, 1e3)) expect_false(anyNA(terms(far), recursive = TRUE))
  })

  test_that(paste(format(likelihood), "has the right parameter derivatives under censoring"), {
    expect_likelihood_gradients(likelihood, data, latent)
  })
}

test_that("fits agree with survreg() under each kind of censoring", {
  skip_if_not_installed("survival")
  d <- transform(varied_responses(), from = floor(2 * life) / 2)
  responses <- with(d, list(
    survival::Surv(pmin(life, 1.2), life < 1.2),
    survival::Surv(pmax(life, 0.5), life > 0.5, type = "left"),
    survival::Surv(
      ifelse(x > 1, life, replace(from, from == 0, NA)),
      ifelse(x > 1, life, ifelse(from > 1, NA, from + 0.5)),
      type = "interval2"
    )
  ))
  for (family in c("weibull", "lognormal", "gaussian")) {
    for (y in responses) {
      fit <- plain_fit(y ~ x, d, family, weights = d$w)
      oracle <- survival::survreg(y ~ x, d, weights = w, dist = family)
      expect_equal(c(logLik(fit)), c(logLik(oracle)), tolerance = 1e-8)
      # A search stops within about a thousandth of a standard error.
      expect_equal(c(coef(fit), sigma(fit)), c(coef(oracle), oracle$scale), tolerance = 1e-4)
    }
  }
  expect_gp_error(latentgp(survival::Surv(from, life + 1, x > 0) ~ x, d, "weibull"), "counting")
})

test_that("a censored fit is checked, validated and simulated without taking limits for values", {
  d <- transform(varied_responses(), time = pmin(life, 1), end = ifelse(life < 1, life, Inf))
  fit <- plain_fit(cbind(time, end) ~ x + (1 | g), d, "weibull")
  expect_gt(ks.test(residuals(fit, "quantile", seed = 1), pnorm)$p.value, 0.01)
  expect_identical(is.na(loo_gp(fit$gp)$residual), d$life >= 1)
  expect_true(all(residuals(fit)[d$life >= 1] > 0))
  expect_gt(max(simulate(fit, seed = 1)$sim_1), 1)
  scores <- gp_loo_scores(fit$gp, 0.8, seed = 1)
  expect_true(is.na(scores$summary[["smse"]]))
  expect_lt(abs(scores$calibration$coverage - 0.8), 0.1) # three standard errors

  plain <- plain_fit(cbind(time, end) ~ x, d, "weibull")
  shape <- 1 / sigma(plain)
  scale <- unname(exp(predict(plain)))
  expect_equal(unname(fitted(plain)), scale * gamma(1 + 1 / shape))
  # The best that a right-censored row can do is a probability of 1.
  expect_equal(unname(residuals(plain))[d$life >= 1], sqrt(2 / scale^shape)[d$life >= 1] / shape)

  validated <- gp_cross_validate(fit, folds = rep(1:2, each = 72), refit = FALSE)
  expect_identical(rownames(validated$summary), "log_score")
  expect_true(all(validated$pointwise$log_score[d$life >= 1] < 0))
  fit$gp$censoring <- NULL
  expect_error(predict(fit), class = "gaussianprocesses_model_format_error")
})
