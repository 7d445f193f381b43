# A normal posterior cannot fit one so skewed: its means are right to a factor of 1.5.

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
  }
})

test_that("groups of many zeros have the expected total of their skewed posterior", {
  set.seed(1)
  rows <- data.frame(h = gl(10, 30), e = exp(rnorm(300)))
  rows$y <- rpois(300, rows$e * exp(c(rep(-12, 6), -3, -1, 1, 4))[rows$h])
  for (method in c("corrected", "ep")) {
    fit <- latentgp(y ~ offset(log(e)) + (1 | h), rows, poisson, method = method)
    totals <- c(tapply(fitted(fit), rows$h, sum))
    expect_lt(max(abs(log(totals / quadrature_totals(fit, rows)))), log(1.5))
  }
})

test_that("between and beyond sites of zeros, means and upper limits are the true posterior's", {
  kernel <- matern32_kernel(36, 2)
  sites <- c(0, 1)
  new <- c(0, 0.25, 0.5, 1, 1.2)
  grid <- as.matrix(expand.grid(seq(-32, 4, 0.2), seq(-32, 4, 0.2)))
  precision <- solve(evaluate_kernel(kernel, sites))
  cross <- evaluate_kernel(kernel, new, sites)
  centres <- grid %*% t(cross %*% precision)
  spreads <- sqrt(pmax(36 - rowSums(cross %*% precision * cross), 1e-8))
  cases <- list(
    list(poisson_likelihood(), zero = function(f) -exp(f), inverse = exp),
    list(bernoulli_likelihood(), zero = function(f) plogis(-f, log.p = TRUE), inverse = plogis)
  )
  nodes <- seq(-5, 5, 0.5)
  for (case in cases) {
    mass <- exp(20 * rowSums(case$zero(grid)) - rowSums(grid %*% precision * grid) / 2)
    mass <- mass / sum(mass)
    means <- Reduce(`+`, lapply(nodes, function(z) {
      dnorm(z) / 2 * colSums(mass * case$inverse(t(t(centres) + z * spreads)))
    }))
    for (method in c("corrected", "variational_ep")) {
      for (approximation in list(NULL, sparse_approximation())) {
        model <- fit_latent_gp(
          rep(sites, 20), numeric(40), kernel, case[[1L]],
          method = method, approximation = approximation
        )
        latent <- latent_posterior(model, matrix(new))
        found <- likelihood_predictive(case[[1L]], latent$mean, latent$variance)$mean
        expect_lt(max(abs(log(found / means))), log(1.5))
        upper <- qnorm(0.975, latent$mean, sqrt(latent$variance))
        above <- colSums(mass * t(pnorm((t(centres) - upper) / spreads)))
        expect_true(all(above > 0.01 & above < 0.06))
      }
    }
  }
})

test_that("an outbreak among zeros has the expected total that was seen", {
  days <- data.frame(t = 1:100, y = 0)
  days$y[45:55] <- c(1, 3, 20, 80, 300, 500, 280, 90, 15, 4, 1)
  fit <- expect_no_warning(latentgp(y ~ gp(t), days, poisson))
  # Under a flat intercept, that holds exactly for the true posterior.
  expect_equal(sum(fitted(fit)), sum(days$y), tolerance = 1e-3)
  expect_lt(max(fitted(fit)[days$y == 0]), 0.5)
})

test_that("separable classes under a huge variance keep the sites of EP", {
  x <- seq(0, 1, length.out = 40)
  fit <- function(method) {
    kernel <- matern32_kernel(1e5, 1)
    fit_latent_gp(x, sin(9 * x) > 0, kernel, bernoulli_likelihood(), method = method)
  }
  expect_equal(fit("variational_ep")$mode, fit("ep")$mode)
})

test_that("a posterior that is nearly normal keeps its sites", {
  set.seed(1)
  x <- runif(60)
  y <- rpois(60, exp(1 + sin(6 * x)))
  fit <- function(method) {
    fit_latent_gp(x, y, rbf_kernel(1, 0.3), poisson_likelihood(), method = method)
  }
  expect_identical(fit("variational_ep")$mode, fit("ep")$mode)
  expect_identical(fit("corrected")$curvature, fit("laplace")$curvature)
})
