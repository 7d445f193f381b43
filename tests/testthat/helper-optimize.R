# Data without random numbers: a wave, and errors that look irregular.
wave <- function(n = 40) {
  x <- seq(0, 1, length.out = n)
  list(x = x, y = sin(12 * x) + cos(17 * seq_len(n)^2) / 10)
}

estimated_mean <- function(method = "ml") constant_mean(estimate_coefficients(method))

estimates <- function(model) model$optimization$optimized_parameters

ignore_bounds <- function(code) suppressWarnings(code, classes = "gaussianprocesses_bound_warning")

plain_rbf <- function(x, variance, length_scale) {
  variance * exp(-outer(x, x, "-")^2 / 2 / length_scale^2)
}

# The normal log density of y, for t = log(variance, length scale, noise factor).
plain_gaussian_value <- function(t, x, y, noise = 1) {
  root <- chol(plain_rbf(x, exp(t[1]), exp(t[2])) + diag(exp(t[3]) * noise, length(x)))
  -sum(backsolve(root, y, transpose = TRUE)^2) / 2 - sum(log(diag(root))) -
    length(y) * log(2 * pi) / 2
}

# The Laplace approximation for counts, for t = (log variance, log length scale, intercept).
plain_poisson_value <- function(t, x, y) {
  k <- plain_rbf(x, exp(t[1]), exp(t[2]))
  f <- log(y + 0.5)
  for (iteration in 1:25) {
    w <- exp(f)
    a <- solve(k + diag(1 / w), f - t[3] + (y - w) / w)
    f <- t[3] + drop(k %*% a)
  }
  b <- diag(length(y)) + k * tcrossprod(exp(f / 2))
  sum(dpois(y, exp(f), log = TRUE)) - sum(a * (f - t[3])) / 2 - sum(log(diag(chol(b))))
}

plain_maximum <- function(value, start, ...) {
  optim(start, value, ..., control = list(fnscale = -1, reltol = 1e-14, maxit = 5000))
}

wave_counts <- function() {
  data <- wave(30)
  list(x = data$x, y = round(exp(2 + data$y + cos(5 * (1:30)^2) / 4)))
}
