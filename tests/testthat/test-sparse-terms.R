# Each kind of term on the sparse back end, with the dense one as its oracle.

set.seed(1)
x <- term_points(300)
new <- new_term_points(x)
field <- on_columns(1:2, matern32_kernel(1, 0.2))
slope <- on_columns(5, linear_kernel(0.3))
areas <- on_columns(4, graph_kernel(area_graph(), 0.7))

# A Gaussian and a Poisson model of a draw from the kernel, as functions of the back end.
term_models <- function(kernel) {
  counts <- simulated_counts(x, kernel, 0)
  list(
    function(...) {
      fit_gp(x, log1p(counts), kernel, 0.2, constant_mean(estimate_coefficients("reml")), ...)
    },
    function(...) {
      vague <- constant_mean(coefficient_prior())
      fit_latent_gp(x, counts, kernel, poisson_likelihood(), vague, ...)
    }
  )
}

joint_covariance <- function(model) predict(model, new, include_covariance = TRUE)$latent_covariance

exact_kernels <- list(
  crossed = intercepts(3, 0.5) + 2 * intercepts(4, 0.2) + on_columns(1:2, linear_kernel(0.4)),
  slopes = (on_columns(6:5, projection_kernel(0.5, 0.3)) + slope) * intercepts(3),
  exponential = on_columns(1, matern12_kernel(1, 0.1)) + intercepts(7, 0.3),
  series = on_columns(1, matern32_kernel(1, 0.01)),
  smoother_series = on_columns(1, matern52_kernel(1, 0.01)) * slope,
  curves = on_columns(1, rbf_kernel(1, 0.3)) * intercepts(3),
  walk = on_columns(7, random_walk_kernel(0.3)) * intercepts(3),
  autoregression = on_columns(7, autoregressive_kernel(0.5, -0.6)) * intercepts(3),
  convolution = areas + intercepts(4, 0.2),
  leroux = on_columns(4, leroux_kernel(area_graph(FALSE), 0.7, 3)),
  areal_slopes = areas * slope + areas
)

for (name in names(exact_kernels)) {
  test_that(paste("groups, series and graphs are exact:", name), {
    set.seed(2)
    for (fit in term_models(exact_kernels[[name]])) {
      sparse <- fit(approximation = sparse_approximation())
      dense <- fit()
      # Only the nugget of curves, at most 1e-6 of their variance, keeps these from rounding.
      expect_lt(max(posterior_distance(sparse, dense, new)), 1e-4)
      gradient <- log_marginal_likelihood_gradient
      expect_lt(max(abs(gradient(sparse) - gradient(dense))), 1e-3)
      expect_equal(joint_covariance(sparse), joint_covariance(dense), tolerance = 1e-4)
      expect_equal(loo_gp(sparse)$mean, loo_gp(dense)$mean, tolerance = 1e-4)
      # Its derivatives are differences over a step of 0.001.
      information <- function(model) with_fitted_session(model, session_information)
      expect_equal(information(sparse), information(dense), tolerance = 5e-3)
    }
  })
}

approximate_kernels <- list(
  smooths = on_columns(1, matern32_kernel(1, 0.5)) + on_columns(2, rbf_kernel(0.5, 0.3)) +
    on_columns(5, matern52_kernel(1, 2)) + intercepts(3, 0.2),
  cycle = on_columns(8:9, matern52_kernel(1, 0.2)) + on_columns(2, matern32_kernel(0.2, 1)) * slope,
  group_curves = on_columns(1, matern52_kernel(1, 2)) * intercepts(7) + on_columns(2, rbf_kernel()),
  yearly = field + on_columns(1:2, matern32_kernel(0.4, 0.15)) * intercepts(7),
  varying = field + on_columns(1:2, matern32_kernel(1, 0.3)) * slope,
  evolving = field * on_columns(7, autoregressive_kernel(1, 0.8)),
  field_and_others = field + areas + intercepts(3, 0.2) + on_columns(5, matern32_kernel(0.5, 2))
)

for (name in names(approximate_kernels)) {
  test_that(paste("knots and fields keep their accuracy, and their gradient:", name), {
    set.seed(3)
    kernel <- approximate_kernels[[name]]
    for (fit in term_models(kernel)) {
      sparse <- fit(approximation = sparse_approximation())
      expect_documented_accuracy(sparse, fit(), new)
      expect_equal(predict(sparse, x)$mean, training_latent(sparse))
      gradient <- log_marginal_likelihood_gradient(sparse)
      expect_equal(gradient, held_gradient(sparse), tolerance = 1e-4, ignore_attr = TRUE)
    }
  })
}

test_that("draws of every kind of term have their joint covariance", {
  set.seed(4)
  for (kernel in c(exact_kernels[c("slopes", "convolution")], approximate_kernels[c(1, 2, 4)])) {
    fit <- term_models(kernel)[[2]]
    exact <- joint_covariance(fit())
    draws <- sample_gp_posterior(fit(approximation = sparse_approximation()), new, 4000)$latent
    # Each of the thousand entries has a sampling error of about 0.016.
    expect_lt(max(abs(cov(t(draws)) - exact) / sqrt(tcrossprod(diag(exact)))), 0.1)
  }
})

test_that("some terms alone are predicted as the dense model predicts them", {
  set.seed(5)
  kernel <- approximate_kernels$yearly + areas + on_columns(5, matern32_kernel(0.5, 2))
  fit <- term_models(kernel)[[1]]
  sparse <- fit(approximation = sparse_approximation(40, 10))
  dense <- fit()
  for (chosen in 1:4) {
    sparse$predicted_summands <- dense$predicted_summands <- 1:4 == chosen
    expect_documented_accuracy(sparse, dense, new)
    cross <- evaluate_kernel(kernel$children[[chosen]], new, x)
    expect_equal(predict(dense, new)$mean, c(cross %*% dense$alpha) + coef(dense)[[1]])
  }
})

test_that("a weak function keeps its variance between knots", {
  set.seed(6)
  kernel <- on_columns(1, matern32_kernel(0.02, 0.03)) + on_columns(2, matern32_kernel(0.02, 1))
  y <- rbinom(300, 1, 0.5)
  fit <- function(...) fit_latent_gp(x, y, kernel, bernoulli_likelihood(), ...)
  sparse <- fit(approximation = sparse_approximation())
  expect_lt(posterior_distance(sparse, fit(), new)[["sd"]], 0.04)
})

test_that("a series is exact on inputs that crowd together", {
  set.seed(7)
  times <- c(runif(500, 0, 100), 40 + runif(300, 0, 1e-4), 70 + rexp(200, 20))
  y <- sin(times) + rnorm(1000, sd = 0.3)
  for (kernel in list(matern32_kernel(1, 2), matern52_kernel(1, 2))) {
    sparse <- fit_gp(times, y, kernel, 0.09, approximation = sparse_approximation())
    distance <- posterior_distance(sparse, fit_gp(times, y, kernel, 0.09), -5:105 + 0.01)
    expect_lt(max(distance), 1e-3)
  }
})

test_that("the exact factor of a lattice stays small", {
  side <- 60L
  cell <- matrix(seq_len(side^2), side)
  edges <- rbind(cbind(c(cell[-1, ]), c(cell[-side, ])), cbind(c(cell[, -1]), c(cell[, -side])))
  lattice <- list(
    size = length(cell), i = c(cell, edges[, 1]), j = c(cell, edges[, 2]),
    x = c(tabulate(edges), rep(-1, nrow(edges))), component = rep(1L, length(cell))
  )
  model <- fit_gp(
    c(cell), sin(c(cell)), graph_kernel(lattice), 1, approximation = sparse_approximation()
  )
  # Row by row, each area would have `side` partners.
  expect_lt(model$posterior$structure$cost, length(cell) * side^2 / 3)
  waves <- 2 - 2 * cospi(0:(side - 1) / side)
  log_det <- sum(log1p(1 / outer(waves, waves, "+")[-1]))
  quadratic <- sum(sin(c(cell)) * model$alpha)
  expect_equal(log_marginal_likelihood(model), -(log_det + quadratic + side^2 * log(2 * pi)) / 2)
})

test_that("a few made-up rows have the likelihood of many Gaussian ones", {
  set.seed(8)
  x <- term_points(20000)
  y <- 1e3 + sin(3 * x[, 1]) + x[, 2]^2 + x[, 7] / 3 + rnorm(20000, sd = 2)
  kernel <- on_columns(1, matern32_kernel()) + on_columns(2, matern52_kernel()) + intercepts(7)
  means <- list(constant_mean(1e3), constant_mean(estimate_coefficients("reml")))
  for (case in 1:2) {
    problem <- settle_backend(exact_problem(
      x, y, kernel, list(4, runif(20000, 3, 5))[[case]], means[[case]], jitter_policy(),
      approximation = sparse_approximation()
    ))
    results <- lapply(list(problem, sufficient_problem(problem)), with_session, function(session) {
      noise <- 1.1 * session$problem$observation
      value <- session_fit(session, c(2, 0.8, 0.5, 1.2, 0.3), noise)$value
      list(value, session_gradient(session), session_information(session))
    })
    expect_lt(nrow(sufficient_problem(problem)$x), 200)
    expect_equal(results[[2]], results[[1]], tolerance = 1e-6)
  }
})

test_that("noise-free functions of two inputs are followed closely by a bounded number of knots", {
  set.seed(1)
  data <- data.frame(x = runif(6000), w = runif(6000, 0.2, 5))
  truth <- function(data) sin(8 * data$x) + log(data$w)
  data$y <- truth(data)
  fit <- suppressWarnings(latentgp(y ~ gp(x) + gp(w), data))
  new <- data.frame(x = runif(200, 0.01, 0.99), w = runif(200, 0.25, 4.9))
  expect_lt(max(abs(predict(fit, new) - truth(new))), 1e-3)
  expect_true(length(fit$gp$posterior$structure$place) %in% 100:3000)
})

test_that("the later gradients of a session stay right where the prior dwarfs the noise", {
  x <- with_seed(8, matrix(runif(4500), 1500))
  y <- sin(7 * x[, 1L]) * cos(5 * x[, 2L]) + x[, 3L] + with_seed(9, rnorm(1500, sd = 0.1))
  field <- select_dimensions(matern32_kernel(2000, 8), 1:2)
  other <- select_dimensions(matern32_kernel(100, 9), 2:3)
  models <- list(
    low_rank = list(matern32_kernel(2000, c(6, 8, 30)), sparse_approximation(10, 100)),
    two_fields = list(field + other, sparse_approximation(10, 0))
  )
  for (one in models) {
    model <- fit_gp(
      x, y, one[[1L]], 0.01, mean = constant_mean(estimate_coefficients("reml")),
      approximation = one[[2L]]
    )
    with_session(with_layer(model_problem(model), TRUE), function(session) {
      value_at <- function(log_factor) {
        values <- unname(kernel_parameters(model$kernel, flatten = TRUE))
        session_fit(session, replace(values, 1L, values[1L] * exp(log_factor)))$value
      }
      difference <- (value_at(0.01) - value_at(-0.01)) / 0.02
      value_at(0)
      expect_lt(abs(session_gradient(session)$kernel[1L] - difference), 0.1)
    })
  }
})
