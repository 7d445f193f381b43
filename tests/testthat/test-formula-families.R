d <- varied_responses()

# The log likelihood, the coefficients, the groups' sd, and then the likelihood's parameters.
expect_estimates <- function(fit, expected) {
  sd <- sqrt(kernel_parameters(fit$gp$kernel, flatten = TRUE))
  testthat::expect_lt(abs(logLik(fit) - expected[1L]), 1e-4)
  # Both searches stop within about a hundredth of a standard error.
  found <- unname(c(coef(fit), sd, unlist(fit$likelihood$parameters)))
  testthat::expect_lt(max(abs(found / expected[-1L] - 1)), 2e-3)
}

# clmm() had `gradTol = 1e-9`: by default its modes leave an error of 1e-3 in the likelihood.
test_that("estimates agree with glmmTMB 1.1.5 and ordinal 2022.11.16, on both back ends", {
  for (approximation in c("dense", "sparse")) {
    check <- function(response, family, ...) {
      formula <- reformulate(c("x", "(1 | g)"), response)
      expect_estimates(plain_fit(formula, d, family, approximation = approximation), c(...))
    }
    check("catch", "tweedie", -206.541891, -0.393917, 0.715619, 0.339851, 1.829978, 0.942383)
    check("cover", "beta", 107.684085, -0.122131, 0.530466, 0.503581, 18.870228)
    check(
      "cbind(hits, 30 - hits)", "beta_binomial",
      -415.407523, -0.179992, 0.570079, 0.435287, 17.628141
    )
    check("grade", "ordinal", -170.409114, 1.004165, 1.301674, 0.628966, 1.150027, 1.471304)
    check(
      "grade", ordinal_likelihood("probit"),
      -170.024754, 0.613122, 0.769517, 0.376105, 0.686319, 0.870352
    )
  }
})

test_that("a lognormal fit is a Gaussian fit of the logarithms", {
  fit <- plain_fit(life ~ x + (1 | g), d, "lognormal")
  logs <- latentgp(log(life) ~ x + (1 | g), d, reml = FALSE)
  expect_equal(c(logLik(fit)), c(logLik(logs)) - sum(log(d$life)), tolerance = 1e-6)
  expect_equal(coef(fit), coef(logs), tolerance = 1e-3)
})

test_that("a Tweedie fit does not depend on the unit of the response", {
  fit <- plain_fit(catch ~ x + (1 | g), d, "tweedie")
  for (unit in c(1e-9, 1e9)) {
    scaled <- plain_fit(I(unit * catch) ~ x + (1 | g), d, "tweedie")
    expect_equal(c(logLik(scaled)) + sum(d$catch > 0) * log(unit), c(logLik(fit)), tolerance = 1e-6)
  }
  odds <- fit$likelihood$parameters$power_odds
  expect_equal(parameter_estimates(fit)[["Response power"]], 1 + odds / (1 + odds))
  # The zeros are spread over their probability, so that no two are tied.
  expect_gt(ks.test(residuals(fit, "quantile", seed = 1), pnorm)$p.value, 0.01)
})

test_that("gamma weights are precisions, as in glm()", {
  d$w[1:2] <- 0
  fit <- plain_fit(life ~ x, d, Gamma("log"), weights = d$w)
  oracle <- glm(life ~ x, Gamma("log"), d, weights = w, epsilon = 1e-14)
  expect_equal(coef(fit), coef(oracle), tolerance = 1e-6)
  expect_equal(weights(fit), weights(oracle))
  for (type in c("deviance", "pearson", "response")) {
    expect_equal(residuals(fit, type), residuals(oracle, type), tolerance = 1e-5)
  }
  shape <- d$w[-(1:2)] / sigma(fit)^2
  densities <- dgamma(d$life[-(1:2)], shape, shape / fitted(oracle)[-(1:2)], log = TRUE)
  expect_equal(c(logLik(fit)), sum(densities))
  # The mean of very many values is as certain as their expectation.
  interval <- function(...) predict(fit, d[3, ], ...)[, c("lwr", "upr")]
  expect_equal(
    interval(interval = "prediction", weights = 1e8),
    interval(type = "response", interval = "confidence"),
    tolerance = 0.01 # one has normal tails, and the other those of t
  )
})

test_that("the families of other packages are read, with the parameters that they fix", {
  skip_if_not_installed("mgcv")
  skip_if_not_installed("MASS")
  same <- function(family, likelihood, held = NULL) {
    expect_equal(as_likelihood(family), structure(likelihood, held = held))
  }
  same(mgcv::tw(), tweedie_likelihood())
  same(mgcv::tw(1.3), tweedie_likelihood(1.3), "likelihood.power_odds")
  same(mgcv::Tweedie(1.4), tweedie_likelihood(1.4), "likelihood.power_odds")
  same(mgcv::nb(), negative_binomial_likelihood())
  same(mgcv::betar(4), beta_likelihood(4), "likelihood.precision")
  same(mgcv::scat(c(5, 2)), student_t_likelihood(5, 2), c("likelihood.df", "likelihood.scale"))
  same(mgcv::ocat(theta = 1.5), ordinal_likelihood(gaps = 1.5), "likelihood.gap_2")
  # glmmTMB's objects hold no parameters.
  named <- function(name, link) structure(list(family = name, link = link), class = "family")
  same(named("nbinom2", "log"), negative_binomial_likelihood())
  same(named("betabinomial", "logit"), beta_binomial_likelihood())
  # sdmTMB's do, and some have two parts.
  same(replace(named("student", "identity"), "df", 7), student_t_likelihood(7), "likelihood.df")
  expect_gp_error(as_likelihood(replace(named("lognormal", "log"), "mu.eta", list(exp))), "mean")
  delta <- function(positive, link = "logit") {
    replace(named(c("binomial", positive), c(link, "log")), "delta", TRUE)
  }
  fit <- function(family) coef(latentgp(pmax(dist - 20, 0) ~ speed, cars, family))
  expect_identical(fit(delta("Gamma")), fit("delta_gamma"))
  expect_gp_error(fit(delta("Gamma", "log")), "no counterpart")
  expect_gp_error(fit(delta("lognormal")), "delta_lognormal")
  expect_gp_error(as_likelihood(named("nbinom1", "log")), "not supported")
  expect_gp_error(as_likelihood(mgcv::betar(link = "probit")), "link")

  fit <- plain_fit(hits ~ x, d, MASS::negative.binomial(2.345678))
  oracle <- glm(hits ~ x, MASS::negative.binomial(2.345678), d, epsilon = 1e-14)
  expect_equal(c(logLik(fit)), c(logLik(oracle)))
  expect_identical(attr(logLik(fit), "df"), 2L)
})

test_that("an ordered factor gets the model of polr()", {
  skip_if_not_installed("MASS")
  fit <- latentgp(grade ~ x, d, reml = FALSE)
  oracle <- MASS::polr(grade ~ x, d, control = list(reltol = 1e-14))
  expect_equal(fitted(fit), fitted(oracle), tolerance = 1e-5)
  expect_equal(deviance(fit), deviance(oracle), tolerance = 1e-8)
  thresholds <- parameter_estimates(fit) - coef(fit)[[1L]]
  expect_equal(unname(thresholds), unname(oracle$zeta), tolerance = 1e-4)
  likeliest <- ordered(predict(oracle, d), levels(d$grade))
  expect_identical(unname(predict(fit, d, type = "class")), likeliest)
  expect_identical(attributes(simulate(fit, seed = 1)$sim_1), attributes(d$grade))
  expect_identical(family(latentgp(grade ~ x, d, "categorical"))$family, "categorical")
  expect_gp_error(latentgp(as.character(grade) ~ x, d, "ordinal"), "levels are in order")
  expect_gp_error(latentgp(grade ~ x, d, ordinal_likelihood(gaps = 1)), "2 `gaps`")

  folds <- rep(1:2, 72)
  validated <- gp_cross_validate(fit, folds = folds)$pointwise[folds == 1, ]
  plugged_in <- predict(update(oracle, data = d[folds == 2, ]), d[folds == 1, ], "probs")
  # Ours average over the coefficients. A latent variance v moves them by up to v / 20.
  expect_lt(max(abs(validated$probability - plugged_in)), 0.03)
  expect_equal(
    gp_loo_scores(fit$gp)$summary[["log_loss"]], -mean(loo_gp(fit$gp)$log_predictive_density)
  )
})

test_that("deviance residuals of proportions compare with the likeliest mean", {
  fit <- plain_fit(cover ~ x, d, "beta")
  precision <- fit$likelihood$parameters$precision
  shortfall <- mapply(function(y, mean) {
    density <- function(p) dbeta(y, p * precision, (1 - p) * precision, log = TRUE)
    optimize(density, 0:1, maximum = TRUE, tol = 1e-9)$objective - density(mean)
  }, d$cover, fitted(fit))
  expect_equal(unname(residuals(fit))^2, 2 * shortfall / (1 + precision), tolerance = 1e-7)
})

test_that("emmeans gives the mean of a lognormal response, and the latent value of a grade", {
  skip_if_not_installed("emmeans")
  means <- function(fit) summary(emmeans::emmeans(fit, ~x, at = list(x = 1), type = "response"))
  fit <- plain_fit(life ~ x, d, "lognormal")
  expect_equal(means(fit)$response, exp(sum(coef(fit)) + sigma(fit)^2 / 2))
  fit <- plain_fit(grade ~ x, d, "ordinal")
  expect_equal(means(fit)$emmean, sum(coef(fit)))
})

test_that("each of these families fits a field beside groups, and predicts as it fitted", {
  d$s <- sin(seq_len(nrow(d)))
  families <- list(catch = "tweedie", cover = "beta", grade = "ordinal", life = "weibull")
  for (response in names(families)) {
    formula <- reformulate(c("gp(x, s)", "(1 | g)"), response)
    fit <- quiet_fit(formula, d[1:72, ], families[[response]], n_starts = 1)
    found <- predict(fit, d[1:72, ], type = "response", se.fit = TRUE, interval = "confidence")
    expect_true(all(is.finite(unlist(found))))
    expect_equal(predict(fit, d[1:72, ], type = "response"), fitted(fit), tolerance = 1e-4)
  }
})
