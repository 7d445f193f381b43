# Each group's expected total by brute force, at the fit's intercept and variance.
quadrature_totals <- function(fit, data) {
  u <- seq(-60, 30, 0.05)
  prior <- dnorm(u, coef(fit), sqrt(nlme::VarCorr(fit)$h[1L]), log = TRUE)
  vapply(split(data, data$h), function(own) {
    logs <- prior + colSums(matrix(dpois(own$y, outer(own$e, exp(u)), log = TRUE), nrow(own)))
    weights <- exp(logs - max(logs))
    sum(own$e) * sum(weights * exp(u)) / sum(weights)
  }, 0)
}

test_that("sites with a zero have the expected count of their skewed posterior", {
  for (y in list(c(rep(0, 9), 2, 40, 3000), c(rep(0, 7), 1, 3, 12, 150, 900))) {
    sites <- data.frame(h = factor(1:12), y = y, e = 1)
    fit <- latentgp(y ~ (1 | h), sites, poisson)
    expect_lt(max(abs(log(fitted(fit) / quadrature_totals(fit, sites)))), log(1.5))
    found <- predict(fit, sites, type = "response", interval = "confidence")
    expect_equal(found[, "fit"], fitted(fit), tolerance = 1e-6)
    expect_true(all(found[, "lwr"] < found[, "fit"] & found[, "fit"] < found[, "upr"]))
    totals <- gp_aggregate(fit, by = ~h, n_draws = 200, seed = 1)
    expect_equal(totals$estimate, unname(fitted(fit)), tolerance = 1e-6)
    expect_true(all(totals$conf.low < totals$estimate & totals$estimate < totals$conf.high))

    # A new group has no zeros to cut its tail off.
    new <- data.frame(h = c("new", "1"))
    latent <- latent_posterior(fit$gp, formula_inputs(fit, new)$x)
    expect_equal(
      unname(predict(fit, new, type = "response")),
      c(exp(latent$mean[1L] + latent$variance[1L] / 2), fitted(fit)[[1L]]),
      tolerance = 1e-6
    )
  }
})

test_that("groups of many zeros have the expected total of their skewed posterior", {
  set.seed(1)
  rows <- data.frame(h = gl(10, 30), e = exp(rnorm(300)))
  rows$y <- rpois(300, rows$e * exp(c(rep(-12, 6), -3, -1, 1, 4))[rows$h])
  for (method in c("laplace", "corrected", "ep")) {
    fit <- latentgp(y ~ offset(log(e)) + (1 | h), rows, poisson, method = method)
    totals <- c(tapply(fitted(fit), rows$h, sum))
    expect_lt(max(abs(log(totals / quadrature_totals(fit, rows)))), log(1.5))
  }
})
