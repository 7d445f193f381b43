test_that("simulated data are the Cholesky factor times the seed's normals, and then errors", {
  kernel <- matern32_kernel(2, 1.5)
  found <- simulate_gp_data(1:5, kernel, constant_mean(3), noise_variance = 1:5, seed = 8)
  set.seed(8)
  latent <- 3 + c(rnorm(5) %*% chol(plain_kernel_matrix(kernel, 1:5)))
  expect_equal(found$latent, latent)
  expect_equal(found$observed, latent + sqrt(1:5) * rnorm(5))
  for (scenario in names(scenario_designs)) {
    expect_length(gp_simulation_scenario(scenario, 7)$observed, 7L)
  }
  expect_gp_error(gp_simulation_scenario(n = 1e9), "`n`", "memory")
})

test_that("the benchmarks report the errors of the models that they name", {
  gaps <- compare_gp_predictions(
    list(mean = c(0, 0), latent_variance = c(1, 1)),
    list(mean = c(3, -4), latent_variance = c(2, 4))
  )
  expect_equal(unname(unlist(gaps)), c(5 / sqrt(2), 4, 2, 3))
  # With every input as an inducing point, FITC is exact.
  whole <- benchmark_sparse_gp(1:6, sin(1:6), rbf_kernel(), 6, 0:3 + 0.5, noise_variance = 0.1)
  expect_equal(whole$comparison$posterior_mean_rmse_vs_exact, c(0, 0))

  suite <- run_gp_benchmark_suite(c("ard_2d", "smooth_1d"), 12, 4, repeats = 1, seed = 5)
  truth <- gp_simulation_scenario("smooth_1d", 12, seed = 6)
  covariance <- plain_kernel_matrix(truth$kernel, truth$x)
  misses <- covariance %*% solve(covariance + diag(0.05, 12), truth$observed) - truth$latent
  expect_equal(suite$accuracy$latent_truth_mae[3], mean(abs(misses)))
  expect_identical(suite$performance$n_inducing, c(12L, 4L, 12L, 4L))
  expect_identical(benchmark_exact_gp_scaling(c(9, 4), 1)$n, c(9L, 4L))
})
