# The exact posterior of a few latent values, by tensor-product Gauss-Hermite quadrature.

# `k` and `prior_mean` describe the prior. `log_density(y, f)` is vectorized over both arguments.
# The grid is centred on the posterior's mode and shaped by its curvature, which large counts need.
# Returns the `log_marginal_likelihood`, and the posterior `mean` and `covariance`.
exact_posterior <- function(k, y, log_density, prior_mean = 0, order = 40L) {
  n <- length(y)
  root <- chol(k)
  log_joint <- function(f) { # one column per point of the grid
    whitened <- backsolve(root, f - prior_mean, transpose = TRUE)
    colSums(matrix(log_density(y, f), n) + dnorm(whitened, log = TRUE)) - sum(log(diag(root)))
  }
  peak <- optim(rep_len(prior_mean, n), function(f) -log_joint(cbind(f)), method = "BFGS",
                hessian = TRUE)
  shape <- t(chol(solve(peak$hessian)))
  rule <- normal_rule(order) # nolint: object_usage_linter.
  index <- t(as.matrix(expand.grid(rep(list(seq_len(order)), n))))
  z <- matrix(rule$nodes[index], n)
  f <- peak$par + shape %*% z
  log_weights <- colSums(matrix(log(rule$weights)[index], n) - dnorm(z, log = TRUE))
  mass <- exp(log_joint(f) + peak$value + log_weights)
  mean <- drop(f %*% mass) / sum(mass)
  list(
    log_marginal_likelihood = log(sum(mass)) - peak$value + sum(log(diag(shape))),
    mean = mean, covariance = (f - mean) %*% (t(f - mean) * mass) / sum(mass)
  )
}
