# How close the sparse back end comes to the dense one with automatic sizes, on 3,000 points, for
# the kinds of model that are hard for Vecchia approximations. With --scaling, it instead times
# the two models with several terms on 10,000 and 100,000 points.
#
#   Rscript inst/benchmarks/sparse-accuracy.R [--scaling]

library(latentgp)
script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "data.R"))

on <- function(columns, kernel) select_dimensions(kernel, columns)
space <- on(1:2, matern32_kernel(0.5, 0.1))
kernels <- list(
  "Matern 3/2" = on(1:2, matern32_kernel(1, 0.1)),
  "anisotropy 100:1" = on(1:2, matern32_kernel(1, c(1, 0.01))),
  "periodic x RBF" = on(1, periodic_kernel(1, 1, 0.1)) * on(1:2, rbf_kernel(1, 0.5)),
  "RBF, long range" = on(1:2, rbf_kernel(1, 0.2)),
  "long RBF + short Matern" = on(1:2, rbf_kernel(1, 0.4) + matern32_kernel(0.3, 0.02)),
  "counts from 0 to millions" = on(1:2, matern32_kernel(36, 0.1)),
  "space + time + 500 groups" =
    space + on(3, matern32_kernel(0.3, 0.1)) + on(4, white_noise_kernel(0.2)),
  "varying coefficient" = space + on(1:2, matern32_kernel(0.3, 0.2)) * on(5, linear_kernel())
)

inputs <- function(n) {
  cbind(matrix(stats::runif(3 * n), n), sample(500, n, replace = TRUE), stats::rnorm(n))
}

count_case <- function(kernel) {
  x <- inputs(3000)
  latent <- sample_gp_prior(x, kernel, initial_jitter = 1e-8)$latent[, 1]
  y <- stats::rpois(nrow(x), exp(latent))
  list(x = x, y = y, kernel = kernel, likelihood = poisson_likelihood())
}

compare <- function(case) {
  dense <- do.call(fit_latent_gp, case)
  seconds <- system.time(
    sparse <- do.call(fit_latent_gp, c(case, list(approximation = sparse_approximation())))
  )[["elapsed"]]
  exact <- predict(dense)
  ours <- predict(sparse)
  data.frame(
    neighbors = sparse$approximation$neighbors, rank = sparse$approximation$rank,
    log_likelihood = log_marginal_likelihood(sparse) - log_marginal_likelihood(dense),
    mean_sd = sqrt(mean(((ours$mean - exact$mean) / exact$latent_sd)^2)),
    sd_percent = 100 * sqrt(mean((ours$latent_sd / exact$latent_sd - 1)^2)),
    least_w = min(dense$curvature), most_w = max(dense$curvature), seconds = seconds
  )
}

# The sizes are those chosen for the smaller data, so that the times show the cost per observation.
scaling <- function(kernel) {
  sizes <- sparse_approximation()
  seconds <- vapply(c(1e4, 1e5), function(n) {
    x <- inputs(n)
    y <- stats::rpois(n, exp(sin(9 * x[, 1]) * cos(7 * x[, 2]) + sin(x[, 4]) / 2))
    fit <- function() fit_latent_gp(x, y, kernel, poisson_likelihood(), approximation = sizes)
    if (is.null(sizes$rank)) sizes <<- fit()$approximation
    system.time(log_marginal_likelihood_gradient(fit()))[["elapsed"]]
  }, 0)
  data.frame(neighbors = sizes$neighbors, rank = sizes$rank, n_1e4 = seconds[1], n_1e5 = seconds[2])
}

options(width = 120, warn = 1)
if ("--scaling" %in% commandArgs()) {
  set.seed(1)
  print(do.call(rbind, lapply(utils::tail(kernels, 2), scaling)), digits = 3)
} else {
  set.seed(2027)
  cases <- lapply(kernels, count_case)
  cases[["spam, 57 columns"]] <- c(
    spam_data(1:3000)[c("x", "y")],
    list(kernel = rbf_kernel(25, 12), likelihood = bernoulli_likelihood())
  )
  print(do.call(rbind, lapply(cases, compare)), digits = 2)
}
