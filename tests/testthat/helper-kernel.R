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

random_points <- function(n, columns) {
  matrix(stats::rnorm(n * columns), n, columns)
}

# An exact fit's value, and its gradient and average information in the kernel's parameters. A
# dense fit fills and contracts a triangle; a sparse one lists of pairs, and its low-rank columns.
searched_quantities <- function(kernel, x, y, noise, approximation = NULL) {
  problem <- exact_problem(x, y, kernel, noise, zero_mean(), jitter_policy(), NULL, approximation)
  with_backend(problem, function(session) {
    value <- session_fit(session)$value
    gradient <- session_gradient(session)$kernel
    own <- seq_along(gradient)
    list(value = value, gradient = gradient, information = session_information(session)[own, own])
  })
}

# Holds every routine of src/kernel/kernel.h that fills or contracts a matrix to plain algebra.
expect_traversals_match <- function(kernel, x, y, gradient = plain_kernel_gradient, sparse = TRUE) {
  square <- plain_kernel_matrix(kernel, x)
  testthat::expect_equal(evaluate_kernel(kernel, x), square, tolerance = 1e-10)
  cross <- plain_kernel_matrix(kernel, x, y)
  testthat::expect_equal(evaluate_kernel(kernel, x, y), cross, tolerance = 1e-10)
  written <- kernel_gradient(kernel, x, y)
  by_cross <- gradient(kernel, x, y)
  testthat::expect_named(written, names(by_cross))
  testthat::expect_equal(unname(unlist(written)), unname(unlist(by_cross)), tolerance = 1e-7)

  noise <- max(diag(square), 1)
  responses <- stats::rnorm(nrow(x), sd = sqrt(noise))
  inverse <- solve(square + diag(noise, nrow(x)))
  a <- c(inverse %*% responses)
  derivatives <- unname(gradient(kernel, x, x))
  products <- do.call(cbind, lapply(derivatives, `%*%`, a))
  expected <- list(
    value = c(determinant(inverse / (2 * pi))$modulus - sum(a * responses)) / 2,
    gradient = vapply(derivatives, function(d) sum((tcrossprod(a) - inverse) * d) / 2, 0),
    information = drop(crossprod(products, inverse %*% products)) / 2
  )
  found <- searched_quantities(kernel, x, responses, noise)
  testthat::expect_equal(found, expected, tolerance = 1e-7)
  if (sparse) {
    # With every neighbour, only a nugget of a millionth of the variance is left to differ.
    found <- searched_quantities(kernel, x, responses, noise, sparse_approximation(nrow(x), 2))
    testthat::expect_equal(found[1:2], expected[1:2], tolerance = 1e-5)
  }
}

embedding <- function(kernel, x) {
  .Call(ffi_embed, kernel, x)
}
