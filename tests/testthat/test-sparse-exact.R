# What the sparse back end must reproduce exactly, whatever its approximation error.

plane <- function(kernel) select_dimensions(kernel, 1:2)

test_that("with all neighbours it is the dense model with the same nugget", {
  set.seed(1)
  x <- sparse_points(60)
  new <- sparse_points(8)
  y <- rpois(60, exp(1 + sin(5 * x[, 1])))
  field <- plane(matern32_kernel(1.3, c(0.3, 0.5)))
  groups <- select_dimensions(white_noise_kernel(0.3), 3)
  means <- list(zero_mean(), linear_mean(), linear_mean(estimate_coefficients("reml")))
  fits <- list(
    function(...) fit_gp(x, y, noise_variance = 0.5, ...),
    function(...) fit_latent_gp(x, y, likelihood = poisson_likelihood(), ...),
    function(...) fit_latent_gp(x, y > 2, likelihood = bernoulli_likelihood(), method = "ep", ...),
    function(...) fit_latent_gp(x, y, likelihood = student_t_likelihood(), method = "fisher", ...)
  )
  for (fit in fits) {
    for (case in 1:3) {
      sizes <- sparse_approximation(60, c(0, 7, 7)[case])
      sparse <- fit(kernel = field + groups, mean = means[[case]], approximation = sizes)
      nugget <- plane(white_noise_kernel(sparse$approximation$nugget))
      dense <- fit(kernel = field + groups + nugget, mean = means[[case]])
      expect_lt(max(posterior_distance(sparse, dense, new[-(2:4), ])), 1e-6)
      expect_equal(coef(sparse), coef(dense), tolerance = 1e-5)
      expect_equal(vcov(sparse), vcov(dense), tolerance = 1e-5)
      joint <- function(model) {
        predict(model, new[5:8, ], include_covariance = TRUE)$latent_covariance
      }
      expect_equal(joint(sparse), joint(dense), tolerance = 1e-6)
      expect_equal(loo_gp(sparse)$mean, loo_gp(dense)$mean, tolerance = 1e-4)
    }
  }
})

test_that("with few neighbours its means are those of Vecchia's covariance", {
  set.seed(2)
  x <- matrix(runif(160), 80)
  y <- rnorm(80)
  kernel <- matern12_kernel(2, 0.3)
  model <- fit_gp(x, y, kernel, 0.4, approximation = sparse_approximation(4, 0))
  field <- model$posterior$structure$terms[[1]]
  rows <- order(field$cell)
  k <- plain_kernel_matrix(kernel, x[rows, ]) + diag(field$nugget, 80)
  k <- plain_vecchia(k, field$cliques)
  # The solve stops within 1e-6 of the answer's own size.
  expect_equal(fitted(model)[rows], drop(k %*% solve(k + diag(0.4, 80), y[rows])), tolerance = 1e-5)
  expect_null(model$cholesky)
})

test_that("points are ordered coarse to fine, and conditioned on their nearest earlier ones", {
  set.seed(3)
  for (columns in c(2, 3, 6)) {
    x <- matrix(runif(300 * columns), 300)
    scales <- seq_len(columns)
    sizes <- sparse_approximation(7, 0)
    model <- fit_gp(x, rnorm(300), rbf_kernel(1, scales / 20), 1, approximation = sizes)
    field <- model$posterior$structure$terms[[1]]
    distance <- as.matrix(dist(t(t(x) / scales)[order(field$cell), , drop = FALSE]))
    nearest <- vapply(8:300, function(i) sort(order(distance[i, 1:(i - 1)])[1:7]), 1:7)
    expect_identical(field$cliques[1:7, 8:300] + 1L, nearest)
    shortfall <- vapply(2:300, function(i) {
      gaps <- apply(distance[i:300, 1:(i - 1), drop = FALSE], 1, min)
      gaps[[1]] / max(gaps)
    }, 1)
    expect_gt(min(shortfall), 0.89)
  }
})

test_that("gradients agree with finite differences while the structure is held", {
  set.seed(4)
  x <- sparse_points(90)
  y <- rpois(90, exp(1 + sin(5 * x[, 1])))
  kernels <- list(
    plane(matern32_kernel(1, c(0.3, 0.4))) + select_dimensions(white_noise_kernel(0.3), 3),
    plane(rbf_kernel(1, 0.3) + matern12_kernel(0.2, 0.1)) + linear_kernel(0.1),
    plane(matern52_kernel(1, 0.4)) * select_dimensions(linear_kernel(0.2), 3)
  )
  for (kernel in kernels) {
    for (sizes in list(c(6, 0), c(6, 10), c(0, 20))) {
      sizes <- sparse_approximation(sizes[1], sizes[2])
      vague <- linear_mean(coefficient_prior())
      models <- list(
        fit_gp(x, y, kernel, 0.5, linear_mean(), approximation = sizes),
        fit_latent_gp(x, y, kernel, negative_binomial_likelihood(5), vague, approximation = sizes)
      )
      for (model in models) {
        gradient <- unname(log_marginal_likelihood_gradient(model))
        expect_equal(gradient, held_gradient(model), tolerance = 2e-5)
      }
    }
  }
})

test_that("draws have the joint covariance, and a seed repeats them", {
  set.seed(5)
  x <- sparse_points(200)
  new <- rbind(sparse_points(5), c(0.5, 0.5, 9), c(0.51, 0.5, 9))
  kernel <- plane(matern32_kernel(1, 0.2)) + select_dimensions(white_noise_kernel(0.5), 3)
  y <- simulated_counts(x, kernel)
  fit <- function(...) {
    fit_latent_gp(x, y, kernel, poisson_likelihood(), constant_mean(coefficient_prior()), ...)
  }
  sparse <- fit(approximation = sparse_approximation(30, 10))
  exact <- predict(fit(), new, include_covariance = TRUE)
  draws <- sample_gp_posterior(sparse, new, 8000, seed = 1)
  expect_null(draws$latent_covariance)
  # Sampling error is about 1 / sqrt(4000) of the product of two standard deviations.
  scale <- tcrossprod(exact$latent_sd)
  expect_lt(max(abs(cov(t(draws$latent)) - exact$latent_covariance) / scale), 0.07)
  expect_lt(max(abs(rowMeans(draws$latent) - exact$mean) / exact$latent_sd), 0.07)
  again <- function() sample_gp_posterior(sparse, new, 3, seed = 2)$latent
  expect_identical(again(), again())
})

test_that("results depend on neither row order, threads, blocks nor the random stream", {
  set.seed(6)
  x <- matrix(runif(6000), 3000)
  y <- rbinom(3000, 1, plogis(sin(9 * x[, 1])))
  new <- matrix(runif(100), 50)
  results <- function(rows = 1:3000, threads = 2, ...) {
    old <- options(latentgp.threads = threads)
    on.exit(options(old))
    model <- fit_latent_gp(
      x[rows, ], y[rows], matern32_kernel(1, 0.1), bernoulli_likelihood(),
      approximation = sparse_approximation(10, 20)
    )
    c(log_marginal_likelihood_gradient(model), predict(model, new, ...)$probability)
  }
  seed <- .Random.seed
  expected <- results()
  expect_identical(.Random.seed, seed)
  expect_equal(results(threads = 1, block_size = 7), expected, tolerance = 1e-7)
  expect_equal(results(sample(3000)), expected, tolerance = 1e-7)
})

test_that("a damaged structure is refused before it is used", {
  set.seed(7)
  x <- term_points(300)
  kernel <- on_columns(1:2, rbf_kernel()) + on_columns(5, matern32_kernel(1, 5)) +
    on_columns(4, graph_kernel(area_graph()))
  model <- fit_gp(x, rnorm(300), kernel, 1, approximation = sparse_approximation(5, 3))
  structure <- model$posterior$structure
  field <- structure$terms[[1]]
  of <- function(name) which(vapply(structure$terms, function(term) !is.null(term[[name]]), NA))
  graph <- structure$terms[[of("graph")]]$graph
  damage <- function(term, name, value) {
    structure$terms[[term]][[name]] <- value
    structure
  }
  damaged <- list(
    damage(1, "cell", field$cell + 1L), damage(1, "cell", 0L * field$cell),
    damage(1, "cell", field$cell[-1]), damage(1, "cliques", field$cliques[6:1, ]),
    damage(1, "cliques", replace(field$cliques, 100, NA)),
    damage(1, "cliques", field$cliques[, -1]),
    damage(1, "summand", 4L), damage(1, "columns", 1L), damage(1, "by", 7L),
    damage(1, "scales", 99L), damage(1, "pivots", 1), damage(1, "nugget", NaN),
    damage(of("axis"), "support", 1:4 * 1000L), damage(of("axis"), "step", 0),
    damage(of("graph"), "graph", replace(graph, "partners", list(rev(graph$partners)))),
    damage(of("graph"), "graph", replace(graph, "odds", 99L)),
    replace(structure, "place", list(0L * structure$place)),
    replace(structure, "place", list(NULL)),
    replace(structure, "terms", list(structure$terms[-1])),
    replace(structure, "fill", list(list(counts = 1L + 0L * structure$place, partners = 0L)))
  )
  for (broken in damaged) {
    model$posterior$structure <- broken
    expect_error(predict(model, x), class = "gaussianprocesses_model_format_error")
  }
})

test_that("ties on a grid are broken in the same way in any units and row order", {
  set.seed(9)
  x <- as.matrix(expand.grid(1:30, 1:25))
  y <- rnorm(nrow(x))
  value <- function(unit, shift = 0, rows = seq_along(y)) {
    log_marginal_likelihood(fit_gp(
      unit * x[rows, ] + shift, y[rows], matern32_kernel(1, 4 * unit), 0.1,
      approximation = sparse_approximation(6, 0)
    ))
  }
  expect_equal(c(value(0.37), value(1000, 5e6), value(1, 0, sample(750))), rep(value(1), 3))
})

test_that("means alone, which need no factor, are those that come with variances", {
  set.seed(10)
  x <- sparse_points(200)
  new <- sparse_points(9)
  kernel <- plane(matern32_kernel(1, 0.3)) + select_dimensions(white_noise_kernel(0.3), 3)
  model <- fit_latent_gp(
    x, rpois(200, 3), kernel, poisson_likelihood(), linear_mean(estimate_coefficients("reml")),
    approximation = sparse_approximation(8, 5)
  )
  expect_equal(latent_posterior(model, new, variance = FALSE)$mean, predict(model, new)$mean)
})
