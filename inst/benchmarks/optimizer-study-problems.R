# The problems of the optimiser study. study_problem(seed) gives a list of
#   x, y        the data, in units of their own;
#   x_unit, y_unit  those units, from 1e-6 to 1e6 (y_unit is 1 unless the response is continuous);
#   family, likelihood, mean   the model; `likelihood` is NULL for exact regression;
#   shape       the kind of kernel;
#   kernel      that kernel with its constructors' default values, as a user would write it;
#   draw_start  a function that draws a kernel at random, at sizes that suit the data.

log_uniform <- function(n, from, to) exp(stats::runif(n, log(from), log(to)))

pick <- function(options, weights = NULL) options[[sample.int(length(options), 1, prob = weights)]]

stationary_kernels <- list(
  rbf_kernel, matern12_kernel, matern32_kernel, matern52_kernel, rational_quadratic_kernel
)

# Each shape has the numbers of `columns` that it may have, and `make(leaf, columns, draw)`, which
# builds its kernel from a stationary constructor and functions that give each kind of value.
kernel_shapes <- list(
  isotropic = list(weight = 45, columns = c(1, 1, 1, 2, 2, 2:10), make = function(leaf, d, draw) {
    leaf(draw$variance(), draw$length())
  }),
  per_column = list(weight = 30, columns = c(2, 2, 3, 3, 4:10), make = function(leaf, d, draw) {
    leaf(draw$variance(), draw$lengths(d))
  }),
  periodic = list(weight = 5, columns = 1, make = function(leaf, d, draw) {
    periodic_kernel(draw$variance(), draw$ratio(), draw$period())
  }),
  trend_and_cycle = list(weight = 4, columns = 1, make = function(leaf, d, draw) {
    leaf(draw$variance(), draw$long()) +
      periodic_kernel(draw$variance(), draw$ratio(), draw$period())
  }),
  fading_cycle = list(weight = 4, columns = 1, make = function(leaf, d, draw) {
    rbf_kernel(draw$variance(), draw$long()) * periodic_kernel(1, draw$ratio(), draw$period())
  }),
  two_scales = list(weight = 5, columns = 1:3, make = function(leaf, d, draw) {
    rbf_kernel(draw$variance(), draw$long()) + leaf(draw$variance(), draw$short())
  }),
  linear_and_smooth = list(weight = 3, columns = 1:5, make = function(leaf, d, draw) {
    linear_kernel(draw$slope()) + leaf(draw$variance(), draw$length())
  }),
  additive = list(weight = 2, columns = 2, make = function(leaf, d, draw) {
    select_dimensions(leaf(draw$variance(), draw$length()), 1) +
      select_dimensions(rbf_kernel(draw$variance(), draw$length()), 2)
  }),
  changepoint = list(weight = 2, columns = 1, make = function(leaf, d, draw) {
    changepoint_kernel(
      rbf_kernel(draw$variance(), draw$long()), leaf(draw$variance(), draw$short()),
      draw$location(), draw$steepness()
    )
  })
)

default_values <- function() {
  one <- function() 1
  list(
    variance = one, slope = one, length = one, long = one, short = one, ratio = one, period = one,
    steepness = one, lengths = function(d) rep(1, d), location = function() 0
  )
}

# The values behind the data, for inputs in the unit cube.
true_values <- function(d) {
  list(
    variance = function() log_uniform(1, 0.3, 3), slope = function() log_uniform(1, 0.3, 3),
    length = function() log_uniform(1, 0.03 * d, 0.5 * sqrt(d)),
    lengths = function(d) log_uniform(d, 0.08 * sqrt(d), 5),
    long = function() log_uniform(1, 0.25, 1), short = function() log_uniform(1, 0.02, 0.08) * d,
    ratio = function() log_uniform(1, 0.6, 2), period = function() log_uniform(1, 0.06, 0.35),
    location = function() stats::runif(1, 0.25, 0.75),
    steepness = function() log_uniform(1, 20, 100)
  )
}

# Random starts. They know the units and cover the true values with room to spare, which makes them
# far better than starts drawn from the whole of the bounds.
random_values <- function(d, x_units, variance) {
  length <- function() x_units[1] * log_uniform(1, 0.01 * d, 3 * sqrt(d))
  list(
    variance = function() variance * log_uniform(1, 0.03, 10),
    slope = function() variance * log_uniform(1, 0.03, 10) / x_units[1]^2,
    length = length, long = length, short = length,
    lengths = function(d) x_units * log_uniform(d, 0.03 * sqrt(d), 10),
    ratio = function() log_uniform(1, 0.3, 3),
    period = function() x_units / stats::runif(1, 1, 20),
    location = function() x_units * stats::runif(1),
    steepness = function() log_uniform(1, 5, 200) / x_units
  )
}

study_inputs <- function(n, d) {
  layout <- pick(c("uniform", "clustered", "grid"), c(6, 2, if (d == 1) 4 else 0))
  if (layout == "grid") {
    return(matrix(seq(0, 1, length.out = n)))
  }
  if (layout == "uniform") {
    return(matrix(stats::runif(n * d), n))
  }
  centres <- matrix(stats::runif(8 * d), 8)
  centres[sample.int(8, n, replace = TRUE), , drop = FALSE] + stats::rnorm(n * d, sd = 0.06)
}

# Each family has a weight, its likelihood, whether its responses have units, and their `draw`.
study_families <- list(
  gaussian = list(weight = 50, has_units = TRUE, draw = function(f) {
    f + stats::rnorm(length(f), sd = log_uniform(1, 0.01, 1.5))
  }),
  logit = list(weight = 12, likelihood = bernoulli_likelihood(), draw = function(f) {
    stats::rbinom(length(f), 1, stats::plogis(2 * f))
  }),
  probit = list(weight = 6, likelihood = bernoulli_likelihood("probit"), draw = function(f) {
    stats::rbinom(length(f), 1, stats::pnorm(f))
  }),
  poisson = list(weight = 18, likelihood = poisson_likelihood(), draw = function(f) {
    stats::rpois(length(f), log_uniform(1, 0.5, 100) * exp(f))
  }),
  negative_binomial = list(
    weight = 9, likelihood = negative_binomial_likelihood(),
    draw = function(f) {
      stats::rnbinom(length(f), size = log_uniform(1, 1, 20), mu = log_uniform(1, 1, 50) * exp(f))
    }
  ),
  gamma = list(weight = 5, likelihood = gamma_likelihood(), draw = function(f) {
    shape <- log_uniform(1, 1, 30)
    stats::rgamma(length(f), shape, shape / exp(f))
  })
)

study_problem <- function(seed) {
  set.seed(seed)
  weights <- function(options) vapply(options, `[[`, 0, "weight")
  shape <- pick(names(kernel_shapes), weights(kernel_shapes))
  family <- pick(names(study_families), weights(study_families))
  make <- kernel_shapes[[shape]]$make
  leaf <- pick(stationary_kernels, c(3, 1, 2, 2, 1))
  d <- pick(kernel_shapes[[shape]]$columns)
  n <- round(log_uniform(1, 30, 200))
  x <- study_inputs(n, d)
  covariance <- evaluate_kernel(make(leaf, d, true_values(d)), x)
  f <- drop(crossprod(chol(covariance + diag(1e-8, n)), stats::rnorm(n)))
  y <- study_families[[family]]$draw(f)

  mean <- pick(c("zero", "ml", "reml"), c(3, 5, 2))
  has_units <- isTRUE(study_families[[family]]$has_units)
  if (has_units && mean != "zero") y <- y + stats::rnorm(1, sd = 10)
  x_unit <- log_uniform(1, 1e-6, 1e6)
  x_units <- x_unit * if (shape == "per_column") log_uniform(d, 0.01, 100) else 1
  y_unit <- if (has_units) log_uniform(1, 1e-6, 1e6) else 1
  y <- y * y_unit
  variance <- if (!has_units) 2 else if (mean == "zero") mean(y^2) else stats::var(y)
  list(
    x = x * rep(x_units, each = n), y = y, x_unit = x_unit, y_unit = y_unit, family = family,
    likelihood = study_families[[family]]$likelihood, shape = shape, variance = variance,
    mean = if (mean == "zero") zero_mean() else constant_mean(estimate_coefficients(mean)),
    kernel = make(leaf, d, default_values()),
    draw_start = function() make(leaf, d, random_values(d, x_units, variance))
  )
}
