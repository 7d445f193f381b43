# Points in the unit square, with a third column of five groups and a few repeated locations.
sparse_points <- function(n) {
  x <- cbind(stats::runif(n), stats::runif(n), sample(5, n, replace = TRUE))
  x[2:4, 1:2] <- x[rep(1, 3), 1:2]
  x
}

# Poisson counts under a draw from the kernel.
simulated_counts <- function(x, kernel, level = 1) {
  latent <- sample_gp_prior(x, kernel, initial_jitter = 1e-8)$latent[, 1]
  stats::rpois(nrow(x), exp(level + latent))
}

# Vecchia's covariance, one regression at a time, for a model's order and conditioning sets.
plain_vecchia <- function(k, cliques) {
  root <- matrix(0, nrow(k), nrow(k))
  for (i in seq_len(nrow(k))) {
    members <- cliques[cliques[, i] >= 0, i] + 1
    last <- solve(k[members, members, drop = FALSE])[, length(members)]
    root[members, i] <- last / sqrt(last[length(members)])
  }
  solve(tcrossprod(root))
}

# Root-mean-square differences from a dense model, in its posterior standard deviations.
posterior_distance <- function(model, dense, x) {
  ours <- predict(model, x)
  exact <- predict(dense, x)
  c(
    log_likelihood = abs(log_marginal_likelihood(model) - log_marginal_likelihood(dense)),
    mean = sqrt(mean(((ours$mean - exact$mean) / exact$latent_sd)^2)),
    sd = sqrt(mean((ours$latent_sd / exact$latent_sd - 1)^2))
  )
}
