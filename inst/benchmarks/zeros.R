# Usage: Rscript zeros.R
# How far each method is from the true posterior of a field with many zeros, at known parameters.
# The truth comes from Hamiltonian Monte Carlo. For fitted and new points whose posterior mean is
# negative, it prints the median and the largest factor by which the expected response is off, and
# the median percentage of the true posterior below and above the 95% interval.

library(latentgp)

fields <- data.frame(
  inputs = c(1, 2, 2, 2, 2, 8, 2), sd = c(5, 4, 2.5, 8, 6, 15, 8),
  range = c(0.25, 0.3, 0.1, 0.4, 0.3, 2, 0.15), level = c(-4, -4, -2, -6, -2, 0, -5),
  trials = c(NA, NA, NA, NA, 1, 1, 20)
)
rows <- 1:120

# 100 chains at once, in coordinates where the model's normal approximation is standard.
sample_latent <- function(model, precision, level, log_density, slope) {
  root <- t(chol(solve(precision + diag(model$curvature))))
  energy <- function(f, momentum) {
    colSums(momentum^2 + (f - level) * (precision %*% (f - level))) / 2 - colSums(log_density(f))
  }
  f <- matrix(model$mode, nrow(root), 100L)
  kept <- list()
  for (iteration in 1:110) {
    step <- runif(1L, 0.04, 0.12)
    momentum <- matrix(rnorm(length(f)), nrow(f))
    before <- energy(f, momentum)
    moved <- f
    for (leap in 1:20) {
      moved <- moved + step / 2 * root %*% momentum
      momentum <- momentum + step * crossprod(root, slope(moved) - precision %*% (moved - level))
      moved <- moved + step / 2 * root %*% momentum
    }
    accepted <- which(log(runif(100L)) < before - energy(moved, momentum))
    f[, accepted] <- moved[, accepted]
    kept[[iteration]] <- f
  }
  do.call(cbind, kept[-(1:20)])
}

compare <- function(inputs, sd, range, level, trials) {
  counts <- is.na(trials)
  x <- matrix(runif(220 * inputs), ncol = inputs)
  kernel <- matern32_kernel(sd^2, range)
  covariance <- evaluate_kernel(kernel, x) + diag(1e-8, nrow(x))
  truth <- (level + crossprod(chol(covariance), rnorm(nrow(x))))[rows]
  y <- if (counts) rpois(length(rows), exp(truth)) else rbinom(length(rows), trials, plogis(truth))
  likelihood <- if (counts) poisson_likelihood() else binomial_likelihood()
  models <- sapply(c("ep", "variational_ep", "corrected"), simplify = FALSE, function(method) {
    fit_latent_gp(
      x[rows, , drop = FALSE], y, kernel, likelihood, constant_mean(level),
      method = method, trials = if (!counts) trials
    )
  })
  precision <- solve(covariance[rows, rows])
  at_rows <- sample_latent(
    models$ep, precision, level,
    function(f) y * f + if (counts) -exp(f) else trials * plogis(-f, log.p = TRUE),
    function(f) y - if (counts) exp(f) else trials * plogis(f)
  )
  map <- covariance[, rows] %*% precision
  left <- pmax(diag(covariance) - rowSums(map * covariance[, rows]), 0)
  centres <- level + map %*% (at_rows - level)
  draws <- centres + sqrt(left) * rnorm(length(centres))
  means <- rowMeans(if (counts) exp(centres + left / 2) else plogis(draws))
  low <- rowMeans(centres) < 0
  t(vapply(models, function(model) {
    found <- predict_latent_gp(model, x, trials = if (!counts) 1)
    factor <- exp(abs(log(found$response_mean / means)))[low]
    outside <- function(side) median(100 * rowMeans(side)[low])
    c(
      median = median(factor), most = max(factor),
      below = outside(draws < found$latent_interval[, 1L]),
      above = outside(draws > found$latent_interval[, 2L])
    )
  }, numeric(4L)))
}

set.seed(1)
for (i in seq_len(nrow(fields))) {
  print(fields[i, ], row.names = FALSE)
  print(do.call(compare, fields[i, ]), digits = 3L)
}
