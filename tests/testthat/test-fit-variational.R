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

test_that("vague hyperparameters do not carry a limit to values that the data rule out", {
  d <- data.frame(h = gl(12, 30), y = rep(c(0, 0, 0, 0, 0, 0, 1, 1, 1), each = 40))
  d$y[c(200, 215, 230, 250)] <- c(1, 1, 1, 0)
  fit <- latentgp(y ~ (1 | h), d, binomial)
  found <- predict(fit, d[c(1, 360), ], type = "response", interval = "confidence")
  # Thirty failures reject a probability above 0.12 without any prior, which can only lower that.
  most <- stats::binom.test(0, 30)$conf.int[2L]
  expect_true(found[1L, "upr"] < most && found[1L, "upr"] > most / 10)
  expect_true(1 - found[2L, "lwr"] < most && 1 - found[2L, "lwr"] > most / 10)
  limit <- predict(fit, d[1, ], type = "response", exceed = found[1L, "upr"])
  expect_equal(limit[[1L, "exceedance"]], 0.025)
  total <- gp_aggregate(fit, d[1, ], seed = 1)
  expect_equal(total$conf.high, found[[1L, "upr"]], tolerance = 0.1)
})

test_that("a grade that is all but certain has an interval near one", {
  set.seed(1)
  d <- data.frame(x = runif(150))
  d$y <- cut(30 * pmax(d$x - 0.5, -0.3) + rlogis(150), c(-Inf, 0, 4, Inf), ordered_result = TRUE)
  fit <- latentgp(y ~ gp(x), d, "ordinal")
  new <- data.frame(x = 0.1)
  found <- predict(fit, new, type = "response", interval = "confidence")
  # The first threshold is zero, so the lowest grade's probability follows the link.
  link <- predict(fit, new, interval = "confidence")
  expect_equal(qlogis(found$lwr[[1L, 1L]]), -link[[1L, "upr"]], tolerance = 0.25)
  expect_identical(colnames(found$lwr), levels(d$y))
})

test_that("a zero at the edge of many is left out as a refit would leave it", {
  x <- c(1:20, 26)
  y <- c(300, 900, 200, 20, 1, numeric(16))
  fit <- function(rows) {
    fit_latent_gp(
      x[rows], y[rows], matern32_kernel(64, 12), poisson_likelihood(),
      method = "corrected"
    )
  }
  expected <- predict(fit(1:20), 26)$response_mean
  expect_equal(loo_gp(fit(1:21))$mean[21L], expected, tolerance = 0.3)
})

test_that("groups that are wholly of one class keep to their side, and end on no cap", {
  for (size in c(3L, 10L)) {
    d <- data.frame(g = gl(100, size), y = rep(0:1, size * c(60, 40)))
    fit <- expect_no_warning(latentgp(y ~ (1 | g), d, binomial))
    found <- predict(fit, d[1L, ], type = "response", interval = "confidence")
    expect_lt(found[[1L, "upr"]], stats::binom.test(0, size)$conf.int[2L])
  }
})
