catches <- function(n) {
  d <- data.frame(x = runif(n))
  transform(d, y = rbinom(n, 1, plogis(3 * d$x - 1)) * rlnorm(n, sin(4 * d$x), 0.5))
}

test_that("a hurdle model's scores are those of its two parts", {
  set.seed(1)
  d <- catches(80)
  new <- catches(30)
  new$x[2L] <- NA
  fit <- latentgp(y ~ x, d, "delta_lognormal", reml = FALSE)
  found <- gp_holdout_scores(fit, new, seed = 1)$pointwise
  new <- new[-2L, ]
  present <- 1 - unname(predict(fit, new, type = "zprob"))
  link <- predict(fit$parts$positive, new, se.fit = TRUE)
  sd <- unname(sqrt(link$se.fit^2 + sigma(fit$parts$positive)^2))
  zero <- new$y == 0
  density <- ifelse(zero, 1 - present, present * dlnorm(new$y, link$fit, sd))
  expect_equal(found$log_score, log(density), tolerance = 1e-6)
  below <- 1 - present + present * plnorm(new$y, link$fit, sd)
  expect_equal(found$pit[!zero], below[!zero], tolerance = 1e-6)
  expect_true(all(found$pit[zero] < below[zero]))
  expect_equal(found$mean, present * exp(unname(link$fit) + sd^2 / 2), tolerance = 1e-6)
  expect_gp_error(gp_holdout_scores(fit, transform(new, y = -y)), "negative")
})

test_that("a hurdle model leaves each row out of both parts", {
  set.seed(2)
  d <- catches(80)
  d$x[5L] <- NA
  fit <- latentgp(y ~ gp(x), d, "delta_gamma")
  found <- loo_gp(fit)
  expect_identical(rownames(found), rownames(d)[-5L])
  expected <- loo_gp(fit$parts$presence)$log_predictive_density
  positive <- found$observed > 0
  expected[positive] <- expected[positive] + loo_gp(fit$parts$positive)$log_predictive_density
  expect_equal(found$log_predictive_density, expected)
  expect_equal(gp_loo_scores(fit, seed = 1)$pointwise$log_score, expected)
  expect_identical(found$covered, found$pit_upper >= 0.025 & found$pit_lower <= 0.975)
})

test_that("held-out scores follow a `ziformula`", {
  set.seed(3)
  d <- data.frame(x = runif(300))
  d$y <- rbinom(300, 1, plogis(3 * d$x - 1)) * rpois(300, 6)
  fit <- latentgp(y ~ 1, d, poisson, ziformula = ~x)
  new <- d[1:20, ]
  extra <- unname(predict(fit, new, type = "zprob"))
  density <- extra * (new$y == 0) + (1 - extra) * dpois(new$y, exp(coef(fit)[[1L]]))
  # The plug-in leaves out the error of the intercept, which is 3%.
  expect_equal(gp_holdout_scores(fit, new)$pointwise$log_score, log(density), tolerance = 0.01)
})
