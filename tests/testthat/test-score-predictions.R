test_that("normal scores match their definitions", {
  y <- c(0.2, -1.1, 0.9, 3)
  centre <- c(0, -0.5, 1, 1.5)
  sd <- c(0.6, 0.6, 1, 0.5)
  scores <- gp_scores(y, centre, sd, c(0.9, 0.5), reference_mean = 1, reference_variance = 4)
  crps <- vapply(1:4, function(i) {
    side <- function(lower, ...) {
      integrate(function(x) pnorm(x, centre[i], sd[i], lower)^2, ..., rel.tol = 1e-10)$value
    }
    side(TRUE, -Inf, y[i]) + side(FALSE, y[i], Inf)
  }, 0)
  log_score <- dnorm(y, centre, sd, log = TRUE)
  pit <- pnorm(y, centre, sd)
  expect_equal(scores$summary, c(
    n = 4, log_score = mean(log_score), crps = mean(crps), smse = mean((y - centre)^2) / var(y),
    msll = mean(dnorm(y, 1, 2, log = TRUE) - log_score),
    pit_mean = mean(pit), pit_variance = var(pit)
  ))
  expect_equal(scores$calibration$coverage, c(0.5, 0.75))
  width <- 2 * qnorm(0.95) * mean(sd)
  expect_equal(
    unlist(scores$calibration[2L, 3:4]),
    c(width = width, interval_score = width + 20 * (3 - qnorm(0.95, 1.5, 0.5)) / 4)
  )
  expect_output(expect_invisible(print(scores)), "  coverage: 50% 50%, 90% 75%$")
})

test_that("normal scores mark what is undefined, and refuse bad input", {
  expect_named(which(is.na(gp_scores(1, 0, 1)$summary)), c("smse", "msll", "pit_variance"))
  expect_likelihood_refusal(gp_scores(1:2, 0, c(1, 1)), "`mean`")
  expect_likelihood_refusal(gp_scores(1, 0, 0), "`sd`")
  expect_likelihood_refusal(gp_scores(1, 0, 1, c(0.5, 0.5)), "`interval_levels`")
  expect_likelihood_refusal(gp_scores(1, 0, 1, reference_mean = 0), "both")
})

test_that("classification scores match their definitions", {
  y <- c(0, 0, 1, 1, 0, 1)
  p <- c(0, 0.3, 0.3, 0.5, 0.6, 1)
  scores <- gp_classification_scores(y == 1, p, n_bins = 2)
  wins <- outer(p[y == 1], p[y == 0], function(a, b) (a > b) + (a == b) / 2)
  expect_equal(scores$summary, c(
    n = 6, log_loss = -mean(dbinom(y, 1, p, log = TRUE)), brier_score = mean((p - y)^2),
    auc = mean(wins), ece = (abs(0.2 - 1 / 3) + abs(0.7 - 2 / 3)) / 2, base_rate = 0.5,
    mean_probability = 0.45
  ))
  expect_equal(scores$reliability, data.frame(
    bin = 1:2, lower = c(0, 0.5), upper = c(0.5, 1), n = 3L, mean_probability = c(0.2, 0.7),
    observed_frequency = 1:2 / 3, standard_error = sqrt(c(0.16, 0.21) / 3)
  ))
  expect_output(print(scores), "^Classification scores for 6 responses .base rate 0.5.*2 occupied")
})

test_that("classification scores handle edges, certainty and one class", {
  edges <- gp_classification_scores(rep(1, 101), 0:100 / 100, n_bins = 100)
  expect_identical(edges$reliability$n, c(rep(1L, 99), 2L))
  expect_identical(edges$summary[c("log_loss", "auc")], c(log_loss = Inf, auc = NA))
  expect_identical(gp_classification_scores(1, 0, log_density = -800)$summary[["log_loss"]], 800)
  expect_likelihood_refusal(gp_classification_scores(1, 1.1), "`probability`")
  expect_likelihood_refusal(gp_classification_scores(1, 0.5, log_density = 0.1), "`log_density`")
  expect_likelihood_refusal(gp_classification_scores(2, 0.5), "`observed`")
})

test_that("count scores with known rates match the Poisson distribution", {
  y <- c(0, 3, 7, 40)
  rate <- c(1.2, 2, 9, 25)
  scores <- gp_count_scores(y, log(rate / 2), numeric(4), exposure = 2, 0.9, seed = 7)
  pit <- ppois(y - 1, rate) + with_seed(7, runif(4)) * dpois(y, rate)
  expect_equal(scores$summary, c(
    n = 4, log_score = mean(dpois(y, rate, log = TRUE)),
    dawid_sebastiani = mean((y - rate)^2 / rate + log(rate)),
    dispersion = mean((y - rate)^2 / rate),
    pit_mean = mean(pit), pit_variance = var(pit), pit_ks_p_value = ks.test(pit, "punif")$p.value
  ))
  width <- mean(qpois(0.95, rate) - qpois(0.05, rate))
  expect_equal(scores$calibration, data.frame(level = 0.9, coverage = 0.75, width = width))
  expect_output(print(scores), "^Count scores for 4 observations.*randomized PIT")
})

test_that("count scores reveal overdispersion, and clear the likelihood that explains it", {
  set.seed(1)
  y <- rnbinom(1000, size = 2, mu = exp(rnorm(1000, 2, 0.3)))
  score <- function(...) gp_count_scores(y, rep(2, 1000), rep(0.09, 1000), seed = 1, ...)$summary
  wrong <- expect_silent(score())
  right <- score(likelihood = negative_binomial_likelihood(2))
  expect_gt(wrong[["dispersion"]], 2.5)
  expect_lt(wrong[["pit_ks_p_value"]], 1e-6)
  expect_lt(abs(right[["dispersion"]] - 1), 0.25)
  expect_gt(right[["pit_ks_p_value"]], 0.01)
})

test_that("count scores take binomial counts and extreme rates, and refuse other responses", {
  binomial <- gp_count_scores(cbind(2, 3), 0, 0, likelihood = binomial_likelihood())
  expect_equal(binomial$summary[["log_score"]], dbinom(2, 5, 0.5, log = TRUE))
  extreme <- gp_count_scores(c(0, 1, 2), c(-800, -800, 0), c(1, 1, 1e4))
  expect_false(anyNA(extreme$pointwise))
  expect_likelihood_refusal(gp_count_scores(1, 0, 1, likelihood = gamma_likelihood()), "for counts")
  expect_likelihood_refusal(gp_count_scores(1, 0, -1), "`latent_variance`")
  expect_likelihood_refusal(gp_count_scores(1.5, 0, 1), "`observed`")
})
