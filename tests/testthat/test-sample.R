d <- survey()
x <- survey_inputs()
new <- rbind(x[3, ], c(1.1, 2.2), c(9, -3))
kernel <- matern32_kernel(0.8, 1.5)

by_recipe <- function(mean, covariance, n_draws) {
  mean + t(chol(covariance)) %*% matrix(rnorm(length(mean) * n_draws), ncol = n_draws)
}

test_that("prior draws follow the documented recipe", {
  for (treatment in oracle_means(2)[c("zero", "fixed", "gaussian")]) {
    samples <- sample_gp_prior(new, kernel, treatment$mean, n_draws = 4, seed = 7)
    covariance <- oracle_covariance(kernel, treatment, new)
    set.seed(7)
    expect_equal(samples$latent, by_recipe(drop(cbind(1, new) %*% treatment$b), covariance, 4))
    expect_equal(samples$latent_covariance, covariance)
  }
  expect_named(samples, c(
    "x", "distribution", "model", "n_draws", "latent", "observation", "mean", "latent_covariance",
    "observation_noise_variance", "jitter", "relative_jitter", "covariance_scale",
    "cholesky_attempts", "seed"
  ))
  expect_identical(dim(sample_gp_prior(0, kernel)$latent), c(1L, 1L))
})

test_that("posterior draws have the predicted moments, and noise is added afterwards", {
  for (treatment in oracle_means(2)) {
    model <- fit_gp(x, d$y, kernel, 0.1, treatment$mean)
    oracle <- oracle_exact(x, d$y, kernel, 0.1, treatment, new)
    samples <- sample_gp_posterior(model, new, 5, "observation", 1:3, seed = 2)
    set.seed(2)
    latent <- by_recipe(oracle$mean, oracle$joint, 5)
    expect_equal(samples$latent, latent)
    expect_equal(samples$observation, latent + sqrt(1:3) * rnorm(15))
    expect_identical(sample_gp_posterior(model, new, 5, seed = 2)$latent, samples$latent)
  }
  expect_warning(noisy <- sample_gp_posterior(model, new, type = "obs", unknown = 1), "unknown")
  expect_identical(noisy$observation_noise_variance, rep(0.1, 3))
})

test_that("latent models draw classes and counts after the latent values", {
  check <- function(model, centre, inverse, draw, ...) {
    samples <- sample_gp_posterior(model, new, 6, "observation", seed = 3, ...)
    prediction <- predict(model, new, include_covariance = TRUE)
    set.seed(3)
    latent <- by_recipe(prediction$mean, prediction$latent_covariance, 6)
    expect_equal(samples$latent, latent)
    expect_equal(samples[[centre]], inverse(latent))
    expect_identical(samples$observation, matrix(as.double(draw(inverse(latent))), 3))
    expect_null(samples$observation_noise_variance)
  }
  classes <- fit_latent_gp(x, d$present, kernel, bernoulli_likelihood("probit"))
  check(classes, "probability", pnorm, function(p) rbinom(18, 1, p))
  counts <- fit_latent_gp(x, d$n, kernel, poisson_likelihood(), exposure = d$hours)
  check(counts, "rate", function(f) 2:4 * exp(f), function(rate) rpois(18, rate), exposure = 2:4)
  shares <- fit_latent_gp(x, d$n %% 4, kernel, binomial_likelihood(), trials = 5)
  check(shares, "probability", plogis, function(p) rbinom(18, 7:9, p), trials = 7:9)
  expect_gp_error(sample_gp_posterior(shares, new, type = "observation"), "`trials` must be given")
})

test_that("a model's exposure is never lost silently", {
  model <- fit_latent_gp(x, d$n, kernel, poisson_likelihood(), exposure = d$hours)
  expect_gp_error(sample_gp_posterior(model, new, type = "observation"), "`exposure` must be given")
  expect_gp_error(sample_gp_posterior(model, new, exposure = 1:2), "`exposure`")
  expect_output(print(sample_gp_posterior(model, new)), "per unit exposure")
  plain <- fit_latent_gp(x, d$n, kernel, poisson_likelihood())
  expect_length(sample_gp_posterior(plain, new, type = "observation")$observation, 3)
})

test_that("draws are finite and tight where the posterior covariance is rounding error", {
  at <- seq(0, 1, length.out = 20)
  for (unit in c(1e-8, 1, 1e8)) {
    model <- fit_gp(at, unit * sin(3 * at), rbf_kernel(1e4 * unit^2, 0.1), 1e-18 * unit^2)
    samples <- sample_gp_posterior(model, c(at, at + 1e-9), 20, seed = 1)
    expect_lt(max(abs(samples$latent / unit - sin(3 * at))), 0.01)
    expect_equal(samples$jitter / samples$covariance_scale, samples$relative_jitter)
    certain <- sample_gp_posterior(fit_gp(0, unit, rbf_kernel(unit^2), 0), 0, 20, seed = 1)
    expect_lt(max(abs(certain$latent / unit - 1)), 1e-4)
  }
  expect_gp_error(sample_gp_posterior(model, c(at, at), max_attempts = 1), kind = "numerical")
})

test_both_backends("a seed leaves the random stream alone, and no seed advances it", {
  model <- fit_gp(x, d$y, kernel, 0.1)
  set.seed(1)
  before <- .Random.seed
  sample_gp_prior(new, kernel, seed = 5)
  sample_gp_posterior(model, new, type = "observation", seed = 5)
  expect_identical(.Random.seed, before)
  first <- sample_gp_posterior(model, new)$latent
  expect_true(all(sample_gp_posterior(model, new)$latent != first))
  expect_identical(sample_gp_posterior(model, new, seed = 1)$latent, first)
})

test_that("samples print what they hold", {
  expect_identical(capture.output(sample_gp_prior(c(1, 1), rbf_kernel(3), n_draws = 4)), c(
    "Gaussian-process samples", "  distribution: prior", "  draws: 4 at 2 input point(s)",
    "  contents: latent function draws",
    "  numerical jitter: 3e-10 (1e-10 times the covariance scale 3)"
  ))
  lines <- function(model) capture.output(sample_gp_posterior(model, new, 2, "observation"))
  expect_identical(lines(fit_gp(x, d$y, kernel, 0.1))[c(2, 4)], c(
    "  distribution: posterior (exact)",
    "  contents: latent function draws and noisy observation draws"
  ))
  expect_identical(lines(fit_latent_gp(x, d$n, kernel, poisson_likelihood()))[c(2, 4)], c(
    "  distribution: posterior (Laplace approximation)",
    "  contents: latent function draws and observation draws"
  ))
})

test_that("impossible draws are refused", {
  model <- fit_gp(x, d$y, kernel, 1:24 / 10)
  expect_gp_error(sample_gp_prior(new, kernel, linear_mean()), "`mean`")
  expect_gp_error(sample_gp_prior(new, kernel, n_draws = 0), "`n_draws`")
  expect_gp_error(sample_gp_prior(new, kernel, seed = -1), "`seed`")
  expect_gp_error(sample_gp_prior(1e200, kernel, oracle_means(1)$gaussian$mean), kind = "numerical")
  expect_gp_error(sample_gp_posterior(list(), new), "`model`")
  expect_gp_error(sample_gp_posterior(model), "`x`")
  expect_gp_error(sample_gp_posterior(model, new, type = "response"), "`type`")
  expect_gp_error(sample_gp_posterior(model, new, 1, "observation"), "observation_noise_variance")
  expect_gp_error(sample_gp_posterior(model, new, observation_noise_variance = 1), "`type")
  old <- options(latentgp.memory_limit = 1e7)
  on.exit(options(old))
  expect_gp_error(sample_gp_prior(1:1000, kernel), "1000 points", "memory")
  expect_gp_error(sample_gp_posterior(model, new, 1e6), "`n_draws`", "memory")
})

test_both_backends("draws that overflow are refused", {
  model <- fit_gp(1:9, 1e10 * 1:9, rbf_kernel() + linear_kernel(), 0.1)
  far <- 1:3 * 1e300
  expect_error(sample_gp_posterior(model, far), class = "gaussianprocesses_numerical_error")
})
