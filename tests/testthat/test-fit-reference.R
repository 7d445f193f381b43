test_that("the classification example gives its published numbers", {
  x <- seq(-3, 3, length.out = 30)
  y <- as.numeric(sin(x) + 0.3 * cos(5 * x) > 0)
  model <- fit_latent_gp(x, y, rbf_kernel(variance = 4), bernoulli_likelihood())
  expect_identical(capture.output(model), c(
    "Latent Gaussian-process model (Laplace approximation)", "  observations: 30",
    "  input dimensions: 1", "  likelihood: BernoulliLikelihood(link=logit)", "  mean: ZeroMean()",
    "  Newton iterations: 5 (converged)", "  approximate log marginal likelihood: -10.63073",
    "  numerical jitter: 0", "  kernel:", "    RBF(variance=4, length_scale=1)", ""
  ))
  expect_equal(log_marginal_likelihood(model), -10.6307346725, tolerance = 1e-10)
  probability <- predict_latent_gp(model, c(-2, 0, 2))$probability
  expect_identical(capture.output(probability), "[1] 0.0832661 0.6497020 0.8880144")
  expect_equal(probability, c(0.0832660952, 0.6497020138, 0.8880144054), tolerance = 1e-9)
})

test_that("the coefficient example gives its published numbers", {
  x <- seq(0, 4, length.out = 25)
  fit <- function(mean) {
    fit_gp(x, 1 + 0.5 * x + sin(2 * x), rbf_kernel(length_scale = 0.5), 0.01, mean)
  }
  estimated <- fit(linear_mean())
  marginalized <- fit(linear_mean(coefficient_prior()))
  expected <- c(intercept = 0.919483778377, x1 = 0.620701346603)
  expect_equal(coef(estimated), expected, tolerance = 1e-10)
  expect_equal(coef(marginalized), expected, tolerance = 1e-10)
  expect_equal(predict_gp(estimated, 8)$latent_sd, 1, tolerance = 1e-10)
  expect_equal(predict_gp(marginalized, 8)$latent_sd, 2.22785027109, tolerance = 1e-10)
})

test_that("the likelihood example prints as published", {
  expect_identical(
    capture.output(
      gaussian_likelihood(variance = 0.1), bernoulli_likelihood("probit"), poisson_likelihood(),
      evaluate_likelihood(bernoulli_likelihood(), c(TRUE, FALSE), f = c(1, 1))
    ),
    c(
      "GaussianLikelihood(variance=0.1)", "BernoulliLikelihood(link=probit)",
      "PoissonLikelihood(link=log)", "  y f log_density      first     second      third",
      "1 1 1  -0.3132617  0.2689414 -0.1966119 0.09085775",
      "2 0 1  -1.3132617 -0.7310586 -0.1966119 0.09085775"
    )
  )
})

test_that("the quadrature of the tests is exact for a normal likelihood", {
  k <- kernel_rbf(c(0, 0.5, 2), variance = 2)
  y <- c(1, -1, 3)
  exact <- exact_posterior(k, y, function(y, f) dnorm(y, f, log = TRUE), 0.5, order = 12L)
  total <- k + diag(3)
  quadratic <- sum((y - 0.5) * solve(total, y - 0.5))
  expect_equal(
    exact$log_marginal_likelihood, -(quadratic + log_determinant(2 * pi * total)) / 2
  )
  expect_equal(exact$mean, 0.5 + drop(k %*% solve(total, y - 0.5)))
  expect_equal(exact$covariance, k - k %*% solve(total, k))
})

test_that("the Laplace approximation has the errors in its help page's table", {
  x <- c(0, 0.5, 2)
  kernel <- rbf_kernel(variance = 2)
  errors <- t(vapply(accuracy_cases(), function(case) {
    vapply(1:3, function(n) {
      y <- case$y[1:n]
      model <- fit_latent_gp(x[1:n], y, kernel, case$likelihood, constant_mean(case$prior_mean))
      exact <- exact_posterior(
        evaluate_kernel(kernel, x[1:n]), y, case$log_density, case$prior_mean
      )
      log_marginal_likelihood(model) - exact$log_marginal_likelihood
    }, 0)
  }, numeric(3)))
  expect_equal(signif(errors, 3), rbind(
    logit = c(-0.0171, -0.0192, -0.0387), probit = c(-0.0196, -0.0298, -0.0450),
    small_counts = c(0.0125, -0.0101, -0.0197), large_counts = c(-0.000681, -0.00118, -0.00158)
  ))
  expect_equal(errors[4, ], c(-0.0006809235, -0.001183161, -0.001584573), tolerance = 1e-6)
})

# fixtures/models.csv holds results of scikit-learn 1.2.1, nlme 3.1-162 and glmmTMB 1.1.5 at fixed
# hyperparameters, which are good to about 1e-9.
reference_data <- function(name) {
  pima <- c("glu", "bmi", "age")
  breaks <- c(seq(1851, 1961, 5), 1963)
  switch(name,
    pima = list(x = MASS::Pima.tr[pima], y = MASS::Pima.tr$type, new = MASS::Pima.te[1:3, pima]),
    topo = list(
      x = MASS::topo[c("x", "y")], y = MASS::topo$z, new = rbind(c(3, 3), c(0.3, 6.1), c(10, -2))
    ),
    discoveries = list(x = 0:99, y = datasets::discoveries, new = 1:3),
    coal = list(
      x = head(breaks, -1) - 1851, y = table(cut(boot::coal$date, breaks, right = FALSE)),
      exposure = diff(breaks), new = 1:3
    )
  )
}

reference_model <- function(row, data) {
  scales <- as.numeric(strsplit(row$length_scale, " ")[[1]])
  kernel <- match.fun(paste0(row$kernel, "_kernel"))(row$variance, scales)
  words <- strsplit(row$mean, " ")[[1]]
  mean <- if (words[1] == "zero") {
    zero_mean()
  } else {
    match.fun(paste0(words[1], "_mean"))(switch(words[2],
      fixed = as.numeric(words[3]),
      prior = coefficient_prior(0, as.numeric(words[3])),
      estimate_coefficients(words[2])
    ))
  }
  if (row$likelihood == "gaussian") {
    return(fit_gp(data$x, data$y, kernel, row$likelihood_parameter, mean))
  }
  likelihood <- switch(row$likelihood,
    poisson = poisson_likelihood(),
    negative_binomial = negative_binomial_likelihood(row$likelihood_parameter),
    bernoulli_likelihood(row$likelihood)
  )
  fit_latent_gp(data$x, data$y, kernel, likelihood, mean, data$exposure)
}

test_that("fits to real data agree with other software", {
  skip_if_not_installed("MASS")
  skip_if_not_installed("boot")
  reference <- read.csv(test_path("fixtures", "models.csv"))
  expect_identical(nrow(reference), 61L)
  for (rows in split(reference, reference$model)) {
    data <- reference_data(rows$data[1])
    model <- reference_model(rows[1, ], data)
    prediction <- predict(model, data$new)
    ours <- c(
      log_marginal_likelihood = log_marginal_likelihood(model), coef(model),
      probability_ = prediction$probability, latent_sd_ = prediction$latent_sd
    )
    # The iterations stop within 1e-7 posterior standard deviations of the optimum.
    iterative <- rows$likelihood != "gaussian" & rows$quantity != "log_marginal_likelihood"
    for (i in seq_len(nrow(rows))) {
      expect_equal(
        ours[[rows$quantity[i]]], rows$value[i],
        tolerance = if (iterative[i]) 1e-7 else 1e-9,
        label = paste("model", rows$model[i], rows$quantity[i])
      )
    }
  }
})
