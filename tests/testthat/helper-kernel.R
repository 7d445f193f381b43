# Random kernels, and oracles for them that share no code with the package.

# One of every leaf for inputs with this many columns, with random parameters near 1.
random_leaves <- function(columns, ard = stats::runif(1) < 0.5) {
  near_one <- function(count = 1) exp(stats::runif(count, -0.6, 0.6))
  width <- if (ard) columns else 1
  list(
    rbf_kernel(near_one(), near_one(width)),
    matern12_kernel(near_one(), near_one(width)),
    matern32_kernel(near_one(), near_one(width)),
    matern52_kernel(near_one(), near_one(width)),
    matern_kernel(near_one(), near_one(width), 1.5 * near_one()^2),
    rational_quadratic_kernel(near_one(), near_one(width), near_one()),
    periodic_kernel(near_one(), near_one(width), 2 * near_one()),
    linear_kernel(near_one()),
    white_noise_kernel(near_one()),
    spectral_mixture_kernel(1, near_one(), t(log(near_one(width))), t(near_one(width) / 30))
  )
}

# A random tree at most `depth` deep, suited to inputs of about unit scale.
random_kernel <- function(columns, depth = 3) {
  if (depth <= 1 || stats::runif(1) < 0.15) {
    return(sample(random_leaves(columns), 1)[[1]])
  }
  child <- function(width = columns) random_kernel(width, depth - 1)
  children <- function() replicate(sample(2:3, 1), child(), simplify = FALSE)
  kept <- sample(columns, sample(columns, 1))
  switch(sample(5, 1),
    do.call(sum_kernel, children()),
    do.call(product_kernel, children()),
    scale_kernel(child(), stats::runif(1, 0.5, 2)),
    select_dimensions(child(length(kept)), kept),
    changepoint_kernel(child(), child(), stats::runif(1, -1, 1), stats::runif(1, 0.5, 3), kept[1])
  )
}

matern_correlation <- function(r, nu) {
  s <- sqrt(2 * nu) * r
  scaled <- besselK(pmax(s, 1e-300), nu, expon.scaled = TRUE)
  ifelse(s == 0, 1, exp((1 - nu) * log(2) - lgamma(nu) + nu * log(s) + log(scaled) - s))
}

plain_graph_covariance <- function(graph, odds = NULL) {
  r <- matrix(0, graph$size, graph$size)
  r[cbind(graph$i, graph$j)] <- r[cbind(graph$j, graph$i)] <- graph$x
  if (is.null(odds)) MASS::ginv(r) else solve((odds * r + diag(graph$size)) / (1 + odds))
}

# Coordinates along and across the direction of the longest range, each over its relative range.
plain_turn <- function(x, p) {
  angle <- atan2(p$shear, p$stretch) / 2
  ratio <- exp(sqrt(p$stretch^2 + p$shear^2))
  cbind(x %*% c(cos(angle), sin(angle)) / ratio, x %*% c(-sin(angle), cos(angle)) * ratio)
}

# The covariance matrix, straight from the formulas.
plain_kernel_matrix <- function(kernel, x, y = x) {
  x <- unname(as.matrix(x))
  y <- unname(as.matrix(y))
  p <- kernel$parameters
  lags <- lapply(seq_len(ncol(x)), function(d) outer(x[, d], y[, d], "-"))
  over_columns <- function(combine, f, ...) Reduce(combine, Map(f, lags, ...))
  r <- if (!is.null(p$length_scale)) {
    sqrt(over_columns(`+`, function(lag, l) (lag / l)^2, p$length_scale))
  }
  parts <- function() lapply(kernel$children, plain_kernel_matrix, x, y)
  gate <- function(z, sign) stats::plogis(sign * p$steepness * (z[, kernel$column] - p$location))
  wave <- function(lag, mu, v) exp(-2 * pi^2 * lag^2 * v) * cos(2 * pi * lag * mu)
  cycle <- function(lag, l) exp(-2 * sin(pi * lag / p$period)^2 / l^2)
  project <- function(z) z %*% c(1, rep_len(p$loading, ncol(z) - 1))
  switch(kernel$type,
    projection = p$variance * tcrossprod(project(x), project(y)),
    exchangeable = p$variance *
      over_columns(`*`, function(lag, l) ifelse(lag == 0, 1, exp(-0.5 / l^2)), p$length_scale),
    autoregressive = p$variance * Re(as.complex(tanh(p$fisher_z))^abs(lags[[1]])),
    random_walk = p$variance *
      (1 + outer(c(x), c(y), function(s, t) ifelse(s * t > 0, pmin(abs(s), abs(t)), 0))),
    graph = ,
    leroux = p$variance * plain_graph_covariance(kernel$graph, p$odds)[x, y, drop = FALSE],
    anisotropy = plain_kernel_matrix(kernel$children[[1]], plain_turn(x, p), plain_turn(y, p)),
    rbf = p$variance * exp(-r^2 / 2),
    matern12 = p$variance * exp(-r),
    matern32 = p$variance * (1 + sqrt(3) * r) * exp(-sqrt(3) * r),
    matern52 = p$variance * (1 + sqrt(5) * r + 5 * r^2 / 3) * exp(-sqrt(5) * r),
    matern = p$variance * matern_correlation(r, p$smoothness),
    rational_quadratic = p$variance * (1 + r^2 / (2 * p$alpha))^-p$alpha,
    periodic = p$variance * over_columns(`*`, cycle, p$length_scale),
    linear = p$variance * tcrossprod(x, y),
    white_noise = p$variance * over_columns(`&`, function(lag) lag == 0),
    spectral_component = p$weight * over_columns(`*`, wave, p$frequency, p$spectral_variance),
    sum = Reduce(`+`, parts()),
    product = Reduce(`*`, parts()),
    scale = p$scale * parts()[[1]],
    select = plain_kernel_matrix(
      kernel$children[[1]], x[, kernel$columns, drop = FALSE], y[, kernel$columns, drop = FALSE]
    ),
    changepoint = outer(gate(x, -1), gate(y, -1)) * parts()[[1]] +
      outer(gate(x, 1), gate(y, 1)) * parts()[[2]]
  )
}

# Central differences of plain_kernel_matrix() in each coordinate: good to about 1e-8.
plain_kernel_gradient <- function(kernel, x, y = x, step = 1e-5) {
  values <- kernel_parameters(kernel, flatten = TRUE)
  lapply(stats::setNames(nm = names(values)), function(path) {
    at <- function(h) {
      real <- grepl("location|frequency|loading|fisher_z|stretch|shear", path)
      moved <- if (real) values[path] + h else values[path] * exp(h)
      plain_kernel_matrix(update_kernel_parameters(kernel, moved), x, y)
    }
    (at(step) - at(-step)) / (2 * step)
  })
}

# Runs every routine of src/kernel/kernel.h, with random weights and pairs. `terms` (0 or 1 each)
# picks a view, and `values` are set on the whole after that. Returns `given` and `got`.
run_traversals <- function(kernel, x, y = x, terms = NULL, values = NULL, pairs = 3 * nrow(x)) {
  n <- nrow(x)
  given <- list(
    x = x, y = y, terms = terms, values = values,
    rows = as.double(sort(sample(n, pairs, TRUE))), partners = as.double(sample(n, pairs, TRUE)),
    upper = matrix(stats::rnorm(n^2), n), cross = matrix(stats::rnorm(n * nrow(y)), n),
    pairs = stats::rnorm(pairs), v = stats::rnorm(n)
  )
  list(given = given, got = .Call(ffi_kernel_traversals, kernel, given))
}

random_points <- function(n, columns) {
  matrix(stats::rnorm(n * columns), n, columns)
}

expect_traversals_match <- function(kernel, x, y, gradient = plain_kernel_gradient, ...) {
  run <- run_traversals(kernel, x, y, ...)
  given <- run$given
  got <- run$got
  listed <- cbind(given$rows, given$partners)
  square <- plain_kernel_matrix(kernel, x)
  testthat::expect_equal(got$upper, square * upper.tri(square, diag = TRUE), tolerance = 1e-10)
  testthat::expect_equal(got$cross, plain_kernel_matrix(kernel, x, y), tolerance = 1e-10)
  testthat::expect_equal(got$pairs, square[listed], tolerance = 1e-10)

  by_square <- gradient(kernel, x, x)
  by_cross <- gradient(kernel, x, y)
  weights <- given$upper
  weights[lower.tri(weights)] <- t(weights)[lower.tri(weights)]
  expect_each <- function(actual, derivatives, f) {
    testthat::expect_equal(c(actual), c(unname(sapply(derivatives, f))), tolerance = 1e-7)
  }
  expect_each(got$by_upper, by_square, function(d) sum(weights * d))
  expect_each(got$by_cross, by_cross, function(d) sum(given$cross * d))
  expect_each(got$by_pairs, by_square, function(d) sum(given$pairs * d[listed]))
  expect_each(got$products, by_square, function(d) d %*% given$v)
  written <- kernel_gradient(kernel, x, y)
  testthat::expect_named(written, names(by_cross))
  expect_each(unname(unlist(written)), by_cross, c)
}
