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

# The accuracy that ?sparse_approximation gives for automatic sizes.
expect_documented_accuracy <- function(model, dense, x, label = "The error") {
  distance <- posterior_distance(model, dense, x)
  allowed <- c(log_likelihood = 0.5, mean = 0.04, sd = 0.04)
  for (name in names(allowed)) {
    testthat::expect_lt(distance[[name]], allowed[[name]], label = paste(label, "in", name))
  }
}

on_columns <- function(columns, kernel) select_dimensions(kernel, columns)
intercepts <- function(column, variance = 1) on_columns(column, white_noise_kernel(variance))

# Columns for every kind of term: two coordinates, 40 groups, 90 areas, a covariate, ones, six
# years, and the first coordinate on a circle.
term_points <- function(n) {
  east <- stats::runif(n)
  cbind(
    east, stats::runif(n), sample(40, n, TRUE), sample(90, n, TRUE), stats::rnorm(n), 1,
    sample(6, n, TRUE), cospi(2 * east) / (2 * pi), sinpi(2 * east) / (2 * pi),
    deparse.level = 0
  )
}

# Training rows, new places, new groups, a future year, and points beyond the data.
new_term_points <- function(x) {
  new <- term_points(40)
  new[1:10, 3] <- 41:42
  new[6:15, 7] <- 7
  new[1:5, 1] <- 1 + 1:5 / 50
  rbind(new, x[1:5, ])
}

# A lattice of 9 by 9 areas, a chain of 8, and an island.
area_graph <- function(constrained = TRUE) {
  edges <- rbind(cbind(2:81, 1:80)[1:80 %% 9 != 0, ], cbind(10:81, 1:72), cbind(83:89, 82:88))
  list(
    size = 90L, i = c(1:90, edges[, 1]), j = c(1:90, edges[, 2]),
    x = c(pmax(tabulate(edges, 90), 1), rep(-1, nrow(edges))),
    component = constrained * rep(c(1L, 2L, 0L), c(81, 8, 1))
  )
}

# A model's gradient by central differences, with its sparse structure held.
held_gradient <- function(model) {
  problem <- model_problem(model)
  table <- kernel_parameter_table(model$kernel)
  count <- length(table$value)
  with_session(problem, function(session) {
    central_differences(function(change) {
      own <- change[seq_len(count)]
      values <- ifelse(table$positive, table$value * exp(own), table$value + own)
      session_fit(session, values, problem$observation * exp(sum(change[-seq_len(count)])))$value
    }, numeric(count + (length(problem$observation) > 0)))
  })
}
