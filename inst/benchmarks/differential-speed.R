# Times every export of the CRAN package gaussianprocesses beside ours, on few points, where the
# checks of arguments and models are most of the cost, and on more. Install with byte code first.
# The exit status is 1 if any of ours is slower.
#
#   Rscript inst/benchmarks/differential-speed.R             # about a minute
#   Rscript inst/benchmarks/differential-speed.R '^predict'  # the functions whose names match

pattern <- c(commandArgs(trailingOnly = TRUE), ".")[1]
sizes <- c(30, 300)

setup <- quote({
  x <- matrix(runif(2 * n, 0, 5), n)
  z <- matrix(runif(n, 0, 5), n / 2)
  y <- rnorm(n, sin(x[, 1]), 0.3)
  counts <- rpois(n, exp(y))
  spread <- runif(n, 0.2, 1)
  time <- cumsum(runif(n, 0.5, 1.5))
  kernel <- matern52_kernel(1, c(1, 2))
  other <- rbf_kernel(0.5, 3)
  both <- sum_kernel(kernel, other)
  trend <- linear_mean(c(0.1, 0.2, 0))
  poisson <- poisson_likelihood()
  model <- fit_gp(x, y, kernel, 0.1)
  latent <- fit_latent_gp(x, counts, kernel, poisson)
  sparse <- fit_sparse_gp(x, y, kernel, 0.1, n_inducing = 10)
  varying <- fit_heteroscedastic_gp(x, y, kernel, other)
  series <- fit_time_series_gp(time, y, other, noise_variance = 0.1)
  backtest <- rolling_origin_gp(time, y, other, n - 10, 2, 2, 0.1)
  predictions <- list(predict_gp(model, z), predict_sparse_gp(sparse, z))
})

leaves <- c(
  "rbf", "matern12", "matern32", "matern52", "rational_quadratic", "periodic", "linear",
  "white_noise"
)
calls <- c(
  lapply(leaves, function(type) call(paste0(type, "_kernel"), 2)),
  lapply(leaves, function(type) call(paste0("kernel_", type), quote(x))),
  alist(
    sum_kernel(kernel, other), product_kernel(kernel, other), scale_kernel(kernel, 2),
    select_dimensions(other, 2), changepoint_kernel(kernel, other), spectral_mixture_kernel(2),
    time_series_kernel(7), initialize_spectral_mixture(time, y, 2), evaluate_kernel(both, x, z),
    kernel_diagonal(both, x), kernel_gradient(both, x), kernel_input_gradient(both, x, z),
    kernel_parameters(both, TRUE), update_kernel_parameters(both, c(kernel1.variance = 2)),
    zero_mean(), constant_mean(1), linear_mean(), polynomial_mean(2), basis_mean(cos),
    estimate_coefficients(), coefficient_prior(0, 2), evaluate_mean(trend, x),
    gaussian_likelihood(1), bernoulli_likelihood(), poisson_likelihood(),
    evaluate_likelihood(poisson, counts, y), likelihood_predictive(poisson, y, spread, counts),
    fit_gp(x, y, kernel, 0.1), optimize_gp(x, y, other, 0.1), predict_gp(model, z),
    predict_gradient_gp(model, z), log_marginal_likelihood(model),
    log_marginal_likelihood_gradient(model), loo_gp(model), gp_loo_scores(model),
    gp_holdout_scores(model, z, sin(z[, 1])), gp_calibration_diagnostics(model),
    gp_numerical_diagnostics(model), gp_diagnostics(model), gp_hyperparameter_uncertainty(model),
    gp_profile_likelihood(model, "variance", 2), sample_gp_prior(x, kernel),
    sample_gp_posterior(model, z), gp_scores(y, x[, 1], spread),
    gp_classification_scores(y > 0, spread), gp_count_scores(counts, y, spread),
    fit_latent_gp(x, counts, kernel, poisson), optimize_latent_gp(x, counts, other, poisson),
    predict_latent_gp(latent, z), fit_sparse_gp(x, y, kernel, 0.1, n_inducing = 10),
    optimize_sparse_gp(x, y, other, 0.1, n_inducing = 10), predict_sparse_gp(sparse, z),
    select_inducing_points(x, 10), fit_heteroscedastic_gp(x, y, kernel, other),
    predict_heteroscedastic_gp(varying, z), gp_time_index(time),
    fit_time_series_gp(time, y, other, noise_variance = 0.1),
    optimize_time_series_gp(time, y, other, noise_variance = 0.1),
    forecast_gp(series, time[n] + 1:10), rolling_origin_gp(time, y, other, n - 10, 2, 2, 0.1),
    forecast_metrics(backtest), simulate_gp_data(x, kernel), gp_simulation_scenario(n = n),
    compare_gp_predictions(predictions[[1]], predictions[[2]]),
    benchmark_sparse_gp(x, y, kernel, 10), benchmark_exact_gp_scaling(n, 1),
    run_gp_benchmark_suite("smooth_1d", n, 10, 1),
    # The methods for models.
    summary(model), predict(model), fitted(model), residuals(model), coef(model), vcov(model),
    nobs(model), logLik(model)
  )
)
names(calls) <- vapply(calls, function(call) as.character(call[[1]]), "")

# Seconds a call, in a worker.
time_batch <- function(call, count) {
  run <- as.function(list(call), globalenv())
  suppressWarnings({
    started <- as.double(Sys.time())
    for (i in seq_len(count)) run()
    (as.double(Sys.time()) - started) / count
  })
}

# Microseconds a call for each package, in the best of 15 batches of 2 ms or more, or of as many as
# fit in half a second. The packages take turns, so that a busy moment falls on both.
time_call <- function(call) {
  best <- c(ours = Inf, theirs = Inf)
  spent <- c(0, 0)
  for (turn in 1:15) {
    for (side in which(spent < 0.5)) {
      count <- max(1, ceiling(0.002 / best[side]))
      seconds <- parallel::clusterCall(workers[side], "time_batch", call, count)[[1]]
      best[side] <- min(best[side], max(seconds, 1e-6))
      spent[side] <- spent[side] + count * seconds
    }
  }
  1e6 * best
}

# The two packages register the same methods, so each has a process of its own. Neither gives freed
# memory back to the system. Whether glibc does so depends on what happens to end its heap, and the
# page faults that follow take five times as long as filling a cheap kernel's matrix.
Sys.setenv(MALLOC_TRIM_THRESHOLD_ = "2000000000", MALLOC_MMAP_THRESHOLD_ = "33554432")
workers <- parallel::makePSOCKcluster(2, master = "localhost")
parallel::clusterExport(workers, "time_batch")
exports <- parallel::clusterApply(workers, c("latentgp", "gaussianprocesses"), function(package) {
  library(package, character.only = TRUE)
  options(latentgp.cache_limit = 0) # so that no timed call gains from the one before
  getNamespaceExports(package)
})
stopifnot(exports[[2]] %in% names(calls))
by_size <- lapply(sizes, function(n) {
  parallel::clusterCall(workers, n = n, setup = setup, function(n, setup) {
    set.seed(n)
    suppressWarnings(eval(setup, list2env(list(n = n), globalenv())))
    NULL
  })
  vapply(calls[grep(pattern, names(calls))], time_call, numeric(2))
})
parallel::stopCluster(workers)

times <- lapply(c(ours = 1, theirs = 2), function(side) {
  do.call(cbind, lapply(by_size, function(both) t(both[side, , drop = FALSE])))
})
speedup <- times$theirs / times$ours
table <- cbind(round(times$ours, 1), round(times$theirs, 1), round(speedup, 2))
colnames(table) <- paste(rep(c("our_us", "their_us", "speedup"), each = 2), sizes, sep = "_")
options(width = 120, scipen = 10)
print(table[order(apply(speedup, 1, min)), , drop = FALSE])
cat(sprintf(
  "%d points: %d of %d slower; median speedup %.1f\n", sizes, colSums(speedup < 1), nrow(speedup),
  apply(speedup, 2, stats::median)
), sep = "")
quit(status = as.integer(any(speedup < 1)))
