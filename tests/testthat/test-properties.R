# What must hold for any kernel tree, mean, likelihood and data. Each seed gives one problem.

seeds <- seq_len(as.integer(Sys.getenv("LATENTGP_PROPERTY_CASES", "14")))

random_mean <- function() {
  treatment <- pick(list(
    estimate_coefficients(), estimate_coefficients("reml"), coefficient_prior(),
    coefficient_prior(0.2, 1.5)
  ))
  pick(list(zero_mean(), constant_mean(0.3), constant_mean(treatment), linear_mean(treatment)))
}

# The arguments of a fit, and points at which to predict. Without a likelihood the fit is exact.
random_problem <- function(seed, families = family_cases()) {
  force(families)
  set.seed(seed)
  columns <- sample(3L, 1L)
  problem <- if (seed %% 3L == 0L) {
    list(y = stats::rnorm(30L), noise_variance = stats::runif(1L, 0.05, 1))
  } else {
    case <- pick(families)
    methods <- if (case$likelihood$log_concave) c("laplace", "laplace", "ep") else "fisher"
    c(case[names(case) != "x"], method = pick(methods))
  }
  x <- random_points(30L, columns)
  x[2L, ] <- x[1L, ]
  c(problem, list(
    x = x, kernel = random_kernel(columns), mean = random_mean(),
    new = rbind(random_points(6L, columns), x[1:3, , drop = FALSE])
  ))
}

fit_problem <- function(problem, approximation, ...) {
  problem[names(list(...))] <- list(...)
  fit <- if (is.null(problem$likelihood)) fit_gp else fit_latent_gp
  do.call(fit, c(problem[names(problem) != "new"], list(approximation = approximation)))
}

outcome <- function(model, new) {
  c(list(value = log_marginal_likelihood(model)), predict(model, new)[c("mean", "latent_sd")])
}

# Few neighbours and a low rank, so that the sparse back end really approximates.
rough <- function(approximation) if (!is.null(approximation)) sparse_approximation(8L, 3L)

# Iterations stop within 1e-7 posterior sds, but a search for coefficients within about 1e-5.
settled <- 1e-4

test_both_backends("the order of the rows does not matter", {
  for (seed in seeds) {
    problem <- random_problem(seed)
    rows <- sample(30L)
    shuffled <- problem
    per_row <- names(problem)[vapply(problem, NROW, 0L) == 30L]
    shuffled[per_row] <- lapply(problem[per_row], function(values) {
      if (is.matrix(values)) values[rows, , drop = FALSE] else values[rows]
    })
    expect_equal(
      outcome(fit_problem(shuffled, rough(approximation)), problem$new),
      outcome(fit_problem(problem, rough(approximation)), problem$new),
      tolerance = settled, label = paste("Seed", seed)
    )
  }
})

# The kernel that gives the same covariance at `scale * (x + shift)`, times `size^2`.
kernel_in_units <- function(kernel, shift, scale, size) {
  table <- kernel_parameter_table(kernel)
  values <- kernel_parameters(kernel, flatten = TRUE)
  located <- table$unit == "location"
  values[located] <- values[located] + shift
  powers <- c(
    length = 1, period = 1, location = 1, steepness = -1, frequency = -1,
    squared_frequency = -2, slope_variance = -2
  )[table$unit]
  values <- values * scale^replace(unname(powers), is.na(powers), 0)
  scale_kernel(update_kernel_parameters(kernel, values), size^2)
}

test_both_backends("the origin and the units of the data do not matter", {
  for (seed in seeds) {
    problem <- random_problem(seed)
    problem$mean <- constant_mean(estimate_coefficients())
    shift <- if (any(grepl("Linear", format(problem$kernel)))) 0 else 1000
    # Powers of two, so that rounding cannot break a tie between neighbours.
    scale <- 2^sample(-40:40, 1L)
    size <- if (is.null(problem$likelihood)) 2^sample(-40:40, 1L) else 1
    problem$kernel <- scale_kernel(problem$kernel)
    moved <- problem
    moved$x <- scale * (problem$x + shift)
    moved$y <- size * problem$y
    moved$kernel <- kernel_in_units(problem$kernel$children[[1L]], shift, scale, size)
    if (size != 1) moved$noise_variance <- size^2 * problem$noise_variance
    got <- outcome(fit_problem(moved, approximation), scale * (problem$new + shift))
    expect_equal(
      c(list(value = got$value + 30 * log(size)), lapply(got[-1L], `/`, size)),
      outcome(fit_problem(problem, approximation), problem$new),
      tolerance = max(settled, accuracy), label = paste("Seed", seed)
    )
  }
})

test_both_backends("posterior covariances are symmetric and positive semi-definite", {
  for (seed in seeds) {
    problem <- random_problem(seed)
    model <- fit_problem(problem, rough(approximation))
    joint <- predict(model, problem$new, include_covariance = TRUE)
    covariance <- joint$latent_covariance
    expect_equal(covariance, t(covariance))
    values <- eigen(covariance, symmetric = TRUE, only.values = TRUE)$values
    expect_gte(min(values) / max(values), -1e-8, label = paste("Seed", seed))
    expect_identical(diag(covariance), joint$latent_variance)
  }
})

test_both_backends("the gradient agrees with finite differences in a random direction", {
  # With every neighbour, a small move of the kernel cannot change who is conditioned on.
  whole <- if (!is.null(approximation)) sparse_approximation(30L, 0L)
  for (seed in seeds) {
    problem <- random_problem(seed)
    gradient <- log_marginal_likelihood_gradient(fit_problem(problem, whole))
    flat <- kernel_parameters(problem$kernel, flatten = TRUE)
    direction <- stats::rnorm(length(gradient)) / sqrt(length(gradient))
    value <- function(distance) {
      move <- distance * direction
      own <- move[seq_along(flat)]
      rest <- exp(move[-seq_along(flat)])
      flat[] <- ifelse(grepl("location|frequency", names(flat)), flat + own, flat * exp(own))
      if (is.null(problem$likelihood)) {
        problem$noise_variance <- problem$noise_variance * rest
      } else {
        problem$likelihood$parameters[] <- Map(`*`, problem$likelihood$parameters, rest)
      }
      kernel <- update_kernel_parameters(problem$kernel, flat)
      log_marginal_likelihood(fit_problem(problem, whole, kernel = kernel))
    }
    error <- abs(central_differences(value, 0) - sum(gradient * direction))
    scale <- 1 + sqrt(sum(gradient^2))
    expect_lt(error / scale, max(settled, accuracy), label = paste("Seed", seed))
  }
})
