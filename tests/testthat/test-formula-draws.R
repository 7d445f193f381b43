# The standard deviation of n draws errs by 1 / sqrt(2 n); these allow 4.5 such errors.
expect_draws_match <- function(draws, prediction, slack = 0) {
  n <- ncol(draws)
  expect_lt(max(abs(apply(draws, 1L, sd) / prediction$se.fit - 1)), 4.5 / sqrt(2 * n) + slack)
  expect_lt(max(abs(rowMeans(draws) - prediction$fit) / prediction$se.fit), 4.5 / sqrt(n))
}

test_that("draws have the means and standard errors of predict(), on both back ends", {
  d <- plot_readings()
  new <- data.frame(x = c(0.1, 0.11, 0.5, 1.4), z = c(0, 0, 3, 1), plot = c("a", "a", "b", "new"))
  for (backend in c("dense", "sparse")) {
    fit <- quiet_fit(count ~ z + gp(x) + (1 | plot), d, poisson(), approximation = backend)
    for (exclude in list(NULL, c("z", "(1 | plot)"))) {
      draws <- sample_gp_posterior(fit, new, 8000, "response", seed = 1, exclude = exclude)
      expect_draws_match(draws$latent, predict(fit, new, se.fit = TRUE, exclude = exclude))
      expect_equal(draws$response, exp(draws$latent))
    }
  }
  named <- sample_gp_posterior(fit, newdata = new, n_samples = 3, seed = 2)
  expect_identical(named, sample_gp_posterior(fit, new, 3, seed = 2))
  expect_output(print(named), "3 at 4 input")
})

test_that("without fields, draws have the covariance of glm()", {
  fit <- latentgp(Ozone ~ Wind, airquality, Gamma("log"))
  new <- data.frame(Wind = c(3, 20))
  draws <- sample_gp_posterior(fit, new, 20000, seed = 1)$latent
  design <- cbind(1, new$Wind)
  expect_equal(unname(cov(t(draws))), design %*% vcov(fit) %*% t(design), tolerance = 0.04)
})

test_that("a dense fit draws a large grid without its covariance matrix", {
  set.seed(1)
  d <- data.frame(x = runif(60), y = runif(60))
  d$z <- sin(6 * d$x) * d$y + rnorm(60, 0, 0.1)
  fit <- latentgp(z ~ gp(x, y), d, approximation = "dense")
  grid <- expand.grid(x = 1:48 / 48, y = 1:48 / 48)
  before <- options(latentgp.memory_limit = 1e8) # that matrix would need 170 MB
  on.exit(options(before))
  draws <- sample_gp_posterior(fit, grid, 1000, seed = 1)$latent
  expect_draws_match(draws, predict(fit, grid, se.fit = TRUE), 0.03)
})

test_that("with many inputs, a large grid's draws keep the error of their mean", {
  set.seed(1)
  d <- as.data.frame(matrix(runif(2140 * 8), ncol = 8L))
  d$y <- sin(4 * d$V1) + rnorm(2140, 0, 0.2)
  fit <- latentgp(y ~ gp(., sd = 1, length_scale = 8), d[1:40, ], reml = TRUE)
  new <- d[-(1:40), ]
  draws <- sample_gp_posterior(fit, new, 500, seed = 1)$latent
  wanted <- predict(fit, new, cov.fit = TRUE)
  expect_draws_match(draws, wanted)
  expect_equal(sd(colSums(draws)), sqrt(sum(wanted$cov.fit)), tolerance = 0.1)
})

test_that("with many inputs, a sparse fit gives a mean the error that the dense one does", {
  set.seed(1)
  d <- as.data.frame(matrix(runif(1160 * 8), ncol = 8L))
  d$y <- sin(4 * d$V1) + rnorm(1160, 0, 0.2)
  fits <- lapply(list("dense", sparse_approximation(10L, 64L)), function(backend) {
    formula <- y ~ gp(., sd = 1, length_scale = 5)
    latentgp(formula, d[1:60, ], fixed = c(noise_variance = 0.04), approximation = backend)
  })
  new <- d[-(1:60), ]
  wanted <- predict(fits[[1L]], new, cov.fit = TRUE)$cov.fit
  found <- predict(fits[[2L]], new[1:200, ], cov.fit = TRUE)$cov.fit
  expect_equal(found, wanted[1:200, 1:200], tolerance = 1e-3)
  draws <- sample_gp_posterior(fits[[2L]], new, 400, seed = 1)$latent
  expect_equal(sd(colSums(draws)), sqrt(sum(wanted)), tolerance = 0.12)
  expect_draws_match(draws, predict(fits[[1L]], new, se.fit = TRUE))
})

test_that("new responses have the noise, the weights and the form of the fit's", {
  d <- transform(plot_readings(), w = rep_len(c(1, 4), 80L), grade = ordered(class))
  fit <- quiet_fit(y ~ z + gp(x) + (1 | plot), d, weights = w)
  draws <- sample_gp_posterior(fit, d[1:2, ], 3000, "observation", seed = 1, weights = c(1, 9))
  noise <- apply(draws$observation - draws$latent, 1L, sd)
  expect_equal(unname(noise), sigma(fit) / c(1, 3), tolerance = 0.06)
  expect_gp_error(sample_gp_posterior(fit, d, type = "observation"), "`weights` must be given")

  new <- replace(d[1:3, ], cbind(2L, 1L), NA)
  for (formula in c(grade ~ gp(x), class ~ gp(x))) {
    fit <- quiet_fit(formula, d)
    draws <- sample_gp_posterior(fit, new, 500, "observation", seed = 1)
    expect_equal(apply(draws$response, 1:2, mean), predict(fit, new, "response"), tolerance = 0.05)
    expect_setequal(draws$observation[-2L, ], levels(d$class))
    expect_true(all(is.na(draws$observation[2L, ])))
  }
})

test_that("a hurdle model's draws multiply those of its parts", {
  d <- plot_readings()
  fit <- quiet_fit(pmax(count - 2, 0) ~ gp(x), d, "delta_lognormal")
  draws <- sample_gp_posterior(fit, d[1:5, ], 3000, "observation", seed = 1)
  expect_equal(rowMeans(draws$response), predict(fit, d[1:5, ]), tolerance = 0.05)
  present <- predict(fit$parts$presence, d[1:5, ], "response")
  expect_equal(rowMeans(draws$observation > 0), present, tolerance = 0.05)
})

test_that("the joint covariance is that of the draws, with the squares of se.fit on its diagonal", {
  d <- plot_readings()
  new <- data.frame(x = c(0.1, NA, 0.15, 0.6), z = 0:3, plot = "a")
  for (backend in c("dense", "sparse")) {
    fit <- quiet_fit(count ~ z + gp(x) + (1 | plot), d, poisson(), approximation = backend)
    found <- predict(fit, new, cov.fit = TRUE)
    draws <- sample_gp_posterior(fit, new, 8000, seed = 1)$latent
    expect_equal(found$cov.fit, cov(t(draws)), tolerance = 0.06)
    found <- predict(fit, new, "response", cov.fit = TRUE)
    expect_equal(diag(found$cov.fit), found$se.fit^2)
  }
  plain <- predict(latentgp(dist ~ speed, cars), data.frame(speed = 0:1), cov.fit = TRUE)$cov.fit
  expect_equal(plain[1L, 2L], sum(vcov(lm(dist ~ speed, cars))[1L, ]))
})

test_that("extra zeros and dispersions that vary reach draws, totals and covariances", {
  d <- plot_readings(200L)
  d$few <- with_seed(1, d$count * rbinom(200L, 1L, plogis(2 * sin(6 * d$x) + 1)))
  new <- d[1:6, ]
  for (zeros in c(~x, ~ gp(x))) {
    fit <- quiet_fit(few ~ z + (1 | plot), d, poisson(), ziformula = zeros)
    wanted <- predict(fit, new, "response", cov.fit = TRUE)
    expect_equal(diag(wanted$cov.fit), wanted$se.fit^2)
    draws <- sample_gp_posterior(fit, new, 500, "observation", seed = 1)
    expect_equal(rowMeans(draws$response), wanted$fit, tolerance = 0.05)
    expect_equal(apply(draws$response, 1L, sd), wanted$se.fit, tolerance = 0.15) # the delta method
    expect_equal(mean(draws$observation), mean(wanted$fit), tolerance = 0.1)
    expect_equal(gp_aggregate(fit, new, n_draws = 8L)$estimate, sum(wanted$fit))
  }
  d$noisy <- with_seed(1, rnorm(200L, d$z, exp(2 * d$x)))
  fit <- latentgp(noisy ~ z, d, dispformula = ~x)
  draws <- sample_gp_posterior(fit, new, 500, "observation", seed = 1)
  noise <- apply(draws$observation - draws$latent, 1L, sd)
  expect_equal(noise, predict(fit, new, "disp"), tolerance = 0.1)
  simulated <- apply(simulate(fit, 500, 1, newdata = new), 1L, sd)
  expect_equal(simulated, predict(fit, new, "disp"), tolerance = 0.1)
})

test_that("simulate() at new data has their means, their trials and their gaps", {
  d <- cancer_groups()
  fit <- quiet_fit(cbind(ncases, ncontrols) ~ alcgp + (1 | agegp), d, binomial())
  expect_identical(simulate(fit, 2, 1, newdata = d, weights = d$total), simulate(fit, 2, 1))
  new <- replace(d[c(30, 1, 80), ], cbind(2L, 2L), NA)
  sets <- simulate(fit, 1, 1, conditional = TRUE, newdata = new, weights = 1e6)
  expect_equal(sets$sim_1[, 1L] / 1e6, plogis(predict(fit, new)), tolerance = 0.01)
  expect_gp_error(simulate(fit, newdata = new), "`weights` must be given")
})

test_that("code in the place of a column is refused", {
  fit <- latentgp(dist ~ speed, cars)
  expect_gp_error(sample_gp_posterior(fit, list(speed = quote(a + b))), "must hold values")
})
