# Usage: Rscript interrupts.R [pattern]
# Sends SIGINT to a child R process at several moments of each long call, and reports how long the
# call took to stop and how much memory stayed behind. Linux only. One LAPACK call cannot be
# interrupted, so the dense problems are sized to factorize quickly on an optimized BLAS.

library(latentgp)
moments <- c(0.3, 0.8, 1.5, 2.5, 4, 6) # seconds into the call
most_seconds <- 1.5
most_megabytes <- 50

points <- function(n) cbind(stats::runif(n), stats::runif(n))
counts <- function(x) stats::rpois(nrow(x), exp(1 + sin(6 * x[, 1L])))
kernel <- matern32_kernel(1, 0.1)
sparse <- sparse_approximation(20L, 0L)
fit_counts <- function(n, ...) {
  x <- points(n)
  fit_latent_gp(x, counts(x), kernel, poisson_likelihood(), ...)
}
survey <- function(n) {
  x <- points(n)
  data.frame(x, count = counts(x), year = sample(10L, n, TRUE), site = sample(n / 20, n, TRUE))
}
fit_survey <- function(n) latentgp(count ~ gp(X1, X2), survey(n), stats::poisson())

# Each job prepares its data, and returns the call to interrupt.
jobs <- list(
  dense_search = function(x = points(3000L), y = counts(x)) {
    function() optimize_gp(x, y, matern_kernel(1, c(1, 1), 1.2))
  },
  dense_latent_search = function(x = points(3000L), y = counts(x)) {
    function() optimize_latent_gp(x, y, kernel, poisson_likelihood())
  },
  ep = function() function() fit_counts(3000L, method = "ep"),
  softmax = function(x = points(2000L)) {
    function() fit_latent_gp(x, factor(counts(x) %% 5), kernel, categorical_likelihood())
  },
  sparse_exact = function(x = points(1e6), y = counts(x)) {
    function() fit_gp(x, y, kernel, 1, approximation = sparse)
  },
  sparse_latent = function() function() fit_counts(1e6, approximation = sparse),
  dense_prediction = function(model = fit_counts(2000L)) function() predict(model, points(1e6)),
  sparse_prediction = function(model = fit_counts(2e4, approximation = sparse)) {
    function() predict(model, points(1e6))
  },
  dense_draws = function(model = fit_counts(500L)) {
    function() sample_gp_posterior(model, points(2000L), 3e4)
  },
  sparse_draws = function(model = fit_counts(2e4, approximation = sparse)) {
    function() sample_gp_posterior(model, points(1e4), 2000L)
  },
  quantiles = function(mean = stats::runif(1e6, 0, 12)) {
    function() gp_count_scores(round(exp(mean)), mean, mean / 4)
  },
  several_terms = function(data = survey(1e5)) {
    function() latentgp(count ~ gp(X1, X2) + gp(X1, X2, time = year) + (1 | site), data, "poisson")
  },
  second_predictor = function(data = survey(5e4)) {
    function() latentgp(count ~ gp(X1, X2), data, "negative_binomial", dispformula = ~ gp(X1))
  },
  totals = function(fit = fit_survey(3000L), cells = survey(1e5)) {
    function() gp_aggregate(fit, cells, by = ~year, n_draws = 1e4)
  },
  sobol = function(fit = fit_survey(3000L)) function() gp_variance_shares(fit, "inputs", NULL, 1e6),
  folds = function(fit = fit_survey(1e4)) function() gp_cross_validate(fit, 50L),
  slopes = function(x = points(2000L), model = fit_gp(x, counts(x), kernel, 1)) {
    function() predict_gradient_gp(model, points(5e5))
  },
  inducing_search = function(x = points(5e4), y = counts(x)) {
    function() optimize_sparse_gp(x, y, kernel, n_inducing = 200L, optimize_inducing = TRUE)
  },
  inducing_choice = function(x = points(1e5)) {
    function() select_inducing_points(x, 1000L, "variance", kernel)
  },
  varying_noise = function(x = points(2500L), y = counts(x)) {
    function() fit_heteroscedastic_gp(x, y, kernel, kernel)
  },
  long_series = function(y = cumsum(stats::rnorm(1e6)) + stats::rnorm(1e6)) {
    function() optimize_time_series_gp(seq_along(y), y, matern32_kernel(), method = "state_space")
  },
  rolling_origins = function(y = stats::rnorm(2000L)) {
    function() rolling_origin_gp(seq_along(y), y, kernel, 1000L, mean = linear_mean())
  }
)

megabytes <- function() {
  gc()
  as.numeric(gsub("\\D", "", grep("VmRSS", readLines("/proc/self/status"), value = TRUE))) / 1024
}

# The seconds that the call took to stop, or NA if it had finished before the signal.
interrupt_once <- function(call, moment) {
  target <- Sys.getpid()
  sender <- parallel::mcparallel({
    Sys.sleep(moment)
    tools::pskill(target, tools::SIGINT)
    Sys.time()
  })
  finished <- Inf
  stopped <- tryCatch(interrupt = function(condition) Sys.time(), {
    call()
    finished <- Sys.time()
    Sys.sleep(moment + 60)
  })
  sent <- parallel::mccollect(sender)[[1L]]
  if (finished < sent) NA else as.numeric(stopped - sent, units = "secs")
}

measure <- function(job) {
  set.seed(1)
  call <- job()
  invisible(mget(ls(environment(call)), environment(call)))
  # The first call loads code and grows R's heap. A leak would show in each later one.
  interrupt_once(call, 1)
  before <- megabytes()
  delays <- numeric()
  for (moment in moments) {
    delay <- interrupt_once(call, moment)
    if (is.na(delay)) break
    delays <- c(delays, delay)
  }
  c(seconds = max(delays), interrupts = length(delays), megabytes_kept = megabytes() - before)
}

chosen <- jobs[grep(c(commandArgs(trailingOnly = TRUE), "")[1L], names(jobs))]
results <- t(vapply(chosen, function(job) {
  parallel::mccollect(parallel::mcparallel(measure(job)))[[1L]]
}, numeric(3L)))
print(round(results, 2L))
quit(status = as.integer(any(results[, 1L] > most_seconds | results[, 3L] > most_megabytes)))
