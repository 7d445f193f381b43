# A triangle with a tail, a pair, and an island.
small_graph <- function() {
  list(
    size = 7L, i = c(1:7, 2L, 3L, 3L, 4L, 6L), j = c(1:7, 1L, 1L, 2L, 3L, 5L),
    x = c(2, 2, 3, 1, 4, 4, 1, -1, -1, -1, -1, -4), component = c(1L, 1L, 1L, 1L, 2L, 2L, 0L)
  )
}

test_that("projections and anisotropy match their formulas, with derivatives", {
  set.seed(1)
  for (loading in list(c(0.4, -2), 0.3, c(0, 0))) {
    kernel <- projection_kernel(2, loading)
    # Alone it has rank 1. Formulas use it within groups, as the tests of sparse terms do.
    expect_traversals_match(kernel, random_points(70, 3), random_points(3, 3), sparse = FALSE)
  }
  x <- random_points(70, 2)[c(1:70, 2), ]
  radial <- Filter(function(leaf) kernel_types()[[leaf$type]]$radial, random_leaves(2, FALSE))
  expect_length(radial, 6)
  for (leaf in radial) expect_traversals_match(anisotropic_kernel(leaf, 0.4, -0.7), x, x[1:3, ])
  for (stretch in c(0, 5e-4, -2)) {
    expect_traversals_match(anisotropic_kernel(rbf_kernel(), stretch) * rbf_kernel(), x, x[1:3, ])
  }
})

test_that("kernels of levels, times and nodes match their formulas, with derivatives", {
  skip_if_not_installed("MASS")
  set.seed(2)
  codes <- matrix(as.double(sample(7, 140, TRUE)), 70)
  expect_traversals_match(exchangeable_kernel(2, c(0.7, 2)), codes, codes[1:3, ])
  nodes <- codes[, 1, drop = FALSE]
  unconstrained <- replace(small_graph(), "component", list(integer(7)))
  for (kernel in list(graph_kernel(small_graph(), 2), leroux_kernel(unconstrained, 2, 3))) {
    expect_traversals_match(kernel, nodes, nodes[1:3, , drop = FALSE])
    expect_equal(evaluate_kernel(kernel, c(0, 8, 1.5, -1e300), 1:7), matrix(0, 4, 7))
  }
  for (z in c(-0.8, 0.3, 4)) {
    expect_traversals_match(autoregressive_kernel(2, z), nodes, cbind(c(1, 2.5, 12)))
  }
  expect_traversals_match(random_walk_kernel(2), nodes - 3, cbind(c(-1, 0, 2.5)))
  at_zero <- kernel_gradient(autoregressive_kernel(2, 0), 0, 0:2)
  expect_equal(lapply(at_zero, c), list(variance = c(2, 0, 0), fisher_z = c(0, 2, 0)))
})

test_that("a graph's table follows its parameters, and is built only where it fits", {
  skip_if_not_installed("MASS")
  set.seed(3)
  nodes <- cbind(as.double(1:7))
  at <- function(kernel, values = NULL) {
    problem <- exact_problem(nodes, sin(1:7), kernel, 1, zero_mean(), jitter_policy())
    with_session(problem, function(session) session_fit(session, values)$latent)
  }
  k <- 2 * plain_graph_covariance(small_graph(), 5)
  expect_equal(at(leroux_kernel(small_graph()), c(2, 5)), c(k %*% solve(k + diag(7), sin(1:7))))
  # The sparse back end leaves six digits to a set of nodes that nothing observes.
  expected <- diag(plain_graph_covariance(small_graph()))
  expect_equal(graph_variances(small_graph()), expected, tolerance = 1e-6)

  size <- 1000000L
  islands <- list(size = size, i = 1:size, j = 1:size, x = rep(1, size), component = integer(size))
  expect_error(kernel_diagonal(graph_kernel(islands), 1), class = "gaussianprocesses_memory_error")
})

test_that("damaged graphs and misplaced leaves are refused", {
  damaged <- "gaussianprocesses_model_format_error"
  changes <- list(list(size = 3L), list(i = 1:12), list(j = rep(7L, 12)), list(component = 1L))
  for (change in changes) {
    kernel <- graph_kernel(utils::modifyList(small_graph(), change))
    expect_error(evaluate_kernel(kernel, 1), class = damaged)
  }
  expect_error(evaluate_kernel(projection_kernel(), 1:3), class = damaged)
  expect_error(evaluate_kernel(random_walk_kernel(), diag(2)), class = damaged)
  expect_error(evaluate_kernel(anisotropic_kernel(linear_kernel()), diag(2)), class = damaged)
})

test_that("embeddings rank pairs as correlations do", {
  set.seed(4)
  agreement <- function(kernel, x) {
    correlation <- stats::cov2cor(plain_kernel_matrix(kernel, x))
    distance <- stats::dist(embedding(kernel, x))
    stats::cor(c(distance), -correlation[lower.tri(correlation)], method = "spearman")
  }
  times <- cbind(stats::runif(30, 0, 20))
  expect_equal(agreement(anisotropic_kernel(matern32_kernel(), 0.5, 1), random_points(30, 2)), 1)
  expect_gt(agreement(random_walk_kernel(), times), 0.9)
  expect_equal(agreement(autoregressive_kernel(), times), 1)
})
