test_that("specifications are plain data and print on one line", {
  expect_identical(
    unclass(gaussian_likelihood(2L)),
    list(
      family = "gaussian", link = "identity", parameters = list(variance = 2), log_concave = TRUE
    )
  )
  expect_output(
    expect_invisible(print(gaussian_likelihood(0.1))), "GaussianLikelihood(variance=0.1)",
    fixed = TRUE
  )
  expect_identical(format(bernoulli_likelihood("pro")), "BernoulliLikelihood(link=probit)")
  expect_identical(format(poisson_likelihood()), "PoissonLikelihood(link=log)")
  expect_identical(
    format(zero_inflated_negative_binomial_likelihood(2, 0.25)),
    "ZeroInflatedNegativeBinomialLikelihood(size=2, zero_probability=0.25)"
  )
  expect_identical(
    likelihood_parameter_table(student_t_likelihood(3, 2))[c("path", "value", "unit")],
    list(
      path = c("likelihood.df", "likelihood.scale"), value = c(3, 2),
      unit = c("dimensionless", "response sd")
    )
  )
})

test_that("bad specifications are refused", {
  expect_likelihood_refusal(gaussian_likelihood(0), "`variance`")
  expect_likelihood_refusal(gaussian_likelihood(NULL), "`variance`")
  expect_likelihood_refusal(student_t_likelihood(df = Inf), "`df`")
  expect_likelihood_refusal(zero_inflated_poisson_likelihood(1), "`zero_probability`")
  expect_likelihood_refusal(bernoulli_likelihood("cloglog"), "`link`")
  expect_likelihood_refusal(check_likelihood(poisson()), "`likelihood`")
  for (field in c("family", "link", "parameters", "log_concave")) {
    expect_likelihood_refusal(check_likelihood(replace(gamma_likelihood(), field, "x")), "again")
  }
  data <- response_data(poisson_likelihood(), 1:3, 3)
  data$exposure <- 1
  expect_error(
    .Call(ffi_likelihood_terms, poisson_likelihood(), data, c(0, 0, 0)),
    class = "gaussianprocesses_model_format_error"
  )
})

test_that("binary responses are coded as in glm(), and matched to training levels by label", {
  code <- function(y, ...) response_data(bernoulli_likelihood(), y, length(y), ...)
  expect_identical(code(c(TRUE, FALSE))$y, c(1, 0))
  trained <- code(factor(c("no", "yes", "no")))
  expect_identical(trained[1:2], list(y = c(0, 1, 0), levels = c("no", "yes")))
  expect_identical(code(factor("yes", c("yes", "no")), levels = trained$levels)$y, 1)
  expect_identical(code(c("yes", "no"), levels = trained$levels)$y, c(1, 0))
  expect_likelihood_refusal(code("maybe", levels = trained$levels), "`maybe`")
  for (y in list(c(-1, 1), c(1, 2), c(NA, TRUE), c("a", "b"), factor(1:3), factor(c(1, 2, NA)))) {
    expect_likelihood_refusal(code(y), "0 and 1, FALSE and TRUE")
  }
})

test_that("responses outside the support, and data that do not apply, are refused", {
  counts <- function(y = 1:3, ...) response_data(poisson_likelihood(), y, 3, ...)
  for (y in list(c(1, 2.5, 3), c(1, -2, 3), c(1, NA, 3), factor(1:3), c("1", "2", "3"))) {
    expect_likelihood_refusal(counts(y), "non-negative whole numbers")
  }
  expect_likelihood_refusal(counts(c(1, 2 + 4e-16, 3)), "2.0000000000000004")
  expect_likelihood_refusal(counts(1:2), "one value per point")
  expect_likelihood_refusal(counts(exposure = c(1, 0, 1)), "`exposure`")
  expect_likelihood_refusal(counts(exposure = 1:2), "`exposure`")
  expect_likelihood_refusal(counts(trials = 5), "`trials` does not apply")
  expect_likelihood_refusal(counts(weights = -1), "`weights`")
  expect_likelihood_refusal(counts(weights = 0), "all zero")
  expect_likelihood_refusal(response_data(gamma_likelihood(), 0, 1), "positive")
  expect_likelihood_refusal(response_data(gaussian_likelihood(), 1, 1, 2), "`exposure` does not")
  expect_identical(counts(ts(1:3)), counts(matrix(c(1, 2, 3)), exposure = 1L))
})

test_that("binomial responses come with trials or with failures", {
  code <- function(y, ...) response_data(binomial_likelihood(), y, 2, ...)
  expect_identical(code(cbind(c(1, 4), c(2, 0))), code(c(1, 4), trials = 3:4))
  expect_identical(code(data.frame(a = 1:2, b = 0)), code(1:2, trials = 1:2))
  expect_identical(code(c(TRUE, FALSE)), code(c(1, 0)))
  expect_likelihood_refusal(code(c(1, 4)), "`trials`")
  expect_likelihood_refusal(code(c(0.5, 1), trials = 2), "not proportions")
  expect_likelihood_refusal(code(c(1, 1), trials = 2.5), "`trials`")
  expect_likelihood_refusal(code(cbind(1:2, 1:2), trials = 4), "`trials` must be NULL")
})

test_that("predictions have the fields of their family", {
  ends <- cbind(lower = c(-1, 0), upper = c(1, 2))
  fields <- function(likelihood, ...) response_fields(likelihood, 0:1, c(1, 1) / 4, ends, 0.9, ...)
  extra <- function(...) names(fields(...))[-(1:2)]
  expect_identical(extra(bernoulli_likelihood()), c("probability", "probability_interval"))
  expect_identical(
    extra(poisson_likelihood()), c("rate_interval", "prediction_interval", "exposure")
  )
  expect_identical(
    extra(binomial_likelihood(), trials = 5),
    c("probability", "probability_interval", "prediction_interval", "trials")
  )
  expect_identical(fields(bernoulli_likelihood("probit"))$probability_interval, pnorm(ends))
  expect_identical(fields(poisson_likelihood(), exposure = 2:3)$rate_interval, 2:3 * exp(ends))
  expect_equal(
    fields(gaussian_likelihood(0.75))$prediction_interval,
    cbind(lower = qnorm(0.05, 0:1), upper = qnorm(0.95, 0:1))
  )
  expect_likelihood_refusal(fields(poisson_likelihood(), quadrature_order = 257), "from 1 to 256")
  expect_likelihood_refusal(likelihood_predictive(poisson_likelihood(), 1:2, 1), "`variance`")
  expect_likelihood_refusal(likelihood_predictive(poisson_likelihood(), 1, -1), "`variance`")
  expect_named(
    likelihood_predictive(bernoulli_likelihood(), 0, 1, TRUE),
    c("mean", "variance", "probability", "log_density")
  )
})

test_that("draws take one variate per entry, column by column", {
  latent <- matrix(seq(-1, 2, length.out = 6), 2)
  draw <- function(...) with_seed(1, response_draws(..., latent = latent, observations = TRUE))
  expect_identical(
    draw(poisson_likelihood(), exposure = 2:3),
    list(
      observation = with_seed(1, matrix(rpois(6, 2:3 * exp(latent)) + 0, 2)),
      rate = 2:3 * exp(latent)
    )
  )
  expect_equal(
    c(draw(bernoulli_likelihood())$observation), with_seed(1, rbinom(6, 1, plogis(latent)))
  )
  expect_equal(draw(gaussian_likelihood(4))$observation, latent + with_seed(1, rnorm(6, sd = 2)))
  expect_named(response_draws(bernoulli_likelihood(), latent), "probability")
  expect_error(
    response_draws(poisson_likelihood(), matrix(800), observations = TRUE),
    class = "gaussianprocesses_numerical_error"
  )
})
