# A basis with few entries in each row, as a factor of many levels gives, takes shortcuts. The
# oracles here know nothing of them.

levels_data <- function(n = 700L, levels = 40L) {
  set.seed(1)
  d <- data.frame(
    x = runif(n), y = runif(n), site = factor(sample(rep_len(seq_len(levels), n))),
    group = sample(25L, n, TRUE), stamp = 1.7e9 + sample(1000L, n)
  )
  f <- rnorm(levels, 1, 0.5)[d$site] + sin(5 * d$x) + rnorm(25L, sd = 0.4)[d$group]
  transform(d, z = rnorm(n, f, 0.5), count = rpois(n, exp(f)))
}

# The inputs are `x`, `group` and the model matrix.
levels_model <- function(d, coefficients, linear = ~ site + stamp) {
  design <- model.matrix(linear, d)
  list(
    x = unname(cbind(d$x, d$group, design)),
    mean = basis_mean(function(x) x[, -(1:2)], coefficients = coefficients)
  )
}

by_group <- select_dimensions(white_noise_kernel(0.2), 2L)
exact_terms <- sum_kernel(select_dimensions(matern12_kernel(0.7, 0.4), 1L), by_group)

test_that("a sparse design is the orthogonalized basis, unless its columns nearly coincide", {
  d <- levels_data()
  design_of <- function(linear) {
    model <- levels_model(d, estimate_coefficients(), linear)
    mean_design(model$mean, model$x)
  }
  for (linear in c(~ site + stamp, ~ 0 + site, ~ site * y)) {
    design <- design_of(linear)
    p <- ncol(design$basis)
    expect_lte(ncol(design$sparse$value), 4L)
    expect_equal(design$columns, transform_basis(design$basis, design$transform))
    expect_equal(crossprod(design$columns), diag(nrow(d), p))
    expect_equal(design_square(design), diag(nrow(d), p))
    expect_equal(design_crossprod(design, d$z), c(crossprod(design$columns, d$z)))
  }
  expect_null(design_of(~ site * stamp)$sparse)
})

test_that("many levels have the estimates of lm() and glm(), beside a timestamp", {
  d <- levels_data()
  for (family in list(gaussian(), poisson())) {
    ours <- latentgp(count ~ site + stamp, d, family)
    theirs <- glm(count ~ site + I(stamp - 1.7e9), family, d, control = list(epsilon = 1e-14))
    expect_equal(c(logLik(ours)), c(logLik(theirs)), tolerance = 1e-10)
    expect_equal(unname(coef(ours)[-1L]), unname(coef(theirs)[-1L]), tolerance = 1e-7)
    expect_equal(unname(vcov(ours)[-1L, -1L]), unname(vcov(theirs)[-1L, -1L]), tolerance = 1e-6)
  }
})

test_that("beside exact terms, every treatment of many levels has the dense model's results", {
  d <- levels_data()
  treatments <- list(estimate_coefficients(), coefficient_prior(), coefficient_prior(0.5, 2))
  results <- function(fit, new) {
    list(
      log_marginal_likelihood(fit), log_marginal_likelihood_gradient(fit), coef(fit), vcov(fit),
      latent_posterior(fit, new)[c("mean", "variance")]
    )
  }
  for (treatment in treatments) {
    model <- levels_model(d, treatment, ~ site + y)
    both <- lapply(list(NULL, sparse_approximation()), function(sizes) {
      fits <- list(
        fit_gp(model$x, d$z, exact_terms, 0.1 + d$y, model$mean, approximation = sizes),
        fit_latent_gp(model$x, d$count, exact_terms, poisson_likelihood(), model$mean,
          approximation = sizes
        )
      )
      lapply(fits, results, model$x[1:5, ])
    })
    # The sparse back end adds a nugget.
    expect_equal(both[[2L]], both[[1L]], tolerance = 1e-5)
  }
})

test_that("many levels keep their precision where the effects leave almost no noise", {
  d <- levels_data()
  model <- levels_model(d, coefficient_prior(), ~site)
  fit <- fit_gp(model$x, sin(d$group), by_group, 1e-9, model$mean,
    approximation = sparse_approximation()
  )
  # The differences between sites are known, so the intercept is as well known as the groups' mean.
  expect_equal(vcov(fit)[1L, 1L], 0.2 / 25, tolerance = 1e-6)
})

test_that("a subset of the rows gains one for each level that it lacks", {
  d <- levels_data()
  model <- levels_model(d, estimate_coefficients(), ~site)
  problem <- exact_problem(model$x, d$z, by_group, 1, model$mean, jitter_policy())
  rows <- which(!d$site %in% c(1, 7, 30))
  part <- subset_problem(problem, rows)
  expect_identical(nrow(part$x), length(rows) + 3L)
  expect_identical(qr(part$design$basis)$rank, 40L)
  expect_equal(design_product(part$design, diag(40L)), part$design$columns)
})

test_that("summaries of columns agree with R's, in any units", {
  set.seed(1)
  x <- cbind(rnorm(50), 3, 1.7e12 + runif(50))
  for (unit in c(1e-200, 1, 1e200)) {
    found <- column_summaries(x * unit)
    expect_identical(rbind(found$least, found$most), apply(x * unit, 2L, range))
    expect_equal(found$mean / unit, colMeans(x))
    # Rescaling rounds the last column to a thousandth of its spread.
    expect_equal(found$sd / unit, apply(x, 2L, sd) * sqrt(49 / 50), tolerance = 1e-3)
  }
})
