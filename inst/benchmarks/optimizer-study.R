# How often do the optimisers, with default arguments, find the best optimum in any units?
#
#   Rscript inst/benchmarks/optimizer-study.R FIRST_SEED LAST_SEED [results.csv]
#
# Each problem is fitted with the defaults, again in other units, and from 30 random starts within
# the same bounds. A random start can end where only the Laplace approximation is higher, which the
# search avoids on purpose, so such misses are judged again by expectation propagation.
# Seeds below 30,000 are for tuning the search; report on others.

library(latentgp)
script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "optimizer-study-problems.R"))

learn <- function(problem, kernel = problem$kernel, noise = NULL, ...) {
  suppressWarnings(if (is.null(problem$likelihood)) {
    optimize_gp(problem$x, problem$y, kernel, noise, problem$mean, ...)
  } else {
    optimize_latent_gp(problem$x, problem$y, kernel, problem$likelihood, problem$mean, ...)
  })
}

best_of_random_starts <- function(problem, count = 30) {
  models <- replicate(count, simplify = FALSE, {
    kernel <- problem$draw_start()
    noise <- problem$variance * log_uniform(1, 1e-4, 1)
    for (name in names(problem$likelihood$parameters)) {
      problem$likelihood$parameters[[name]] <- log_uniform(1, 0.5, 50)
    }
    tryCatch(
      learn(problem, kernel, noise, n_starts = 1),
      gaussianprocesses_numerical_error = function(error) list(log_marginal_likelihood = -Inf)
    )
  })
  models[[which.max(vapply(models, `[[`, 0, "log_marginal_likelihood"))]]
}

# A model's likelihood at the same hyperparameters and coefficients, without the Laplace error.
accurate_value <- function(model, problem) {
  if (is.null(problem$likelihood)) {
    return(log_marginal_likelihood(model))
  }
  mean <- if (identical(model$mean_fit$method, "ml")) constant_mean(coef(model)) else problem$mean
  log_marginal_likelihood(suppressWarnings(
    fit_latent_gp(problem$x, problem$y, model$kernel, model$likelihood, mean, method = "ep")
  ))
}

# The likelihood found in other units, converted back to the problem's own.
value_in_other_units <- function(problem) {
  problem$x <- problem$x * log_uniform(1, 1e-6, 1e6) / problem$x_unit
  factor <- if (is.null(problem$likelihood)) log_uniform(1, 1e-6, 1e6) / problem$y_unit else 1
  problem$y <- problem$y * factor
  value <- stats::logLik(learn(problem))
  as.numeric(value) + attr(value, "nobs") * log(factor)
}

study_row <- function(seed) {
  problem <- study_problem(seed)
  seconds <- system.time(model <- learn(problem), gcFirst = FALSE)[["elapsed"]]
  rescaled <- value_in_other_units(problem)
  reference <- best_of_random_starts(problem)
  gap <- log_marginal_likelihood(reference) - log_marginal_likelihood(model)
  data.frame(
    seed = seed, family = problem$family, shape = problem$shape, rows = nrow(problem$x),
    columns = ncol(problem$x), seconds = seconds, fits = model$optimization$model_fits,
    converged = model$optimization$converged, value = log_marginal_likelihood(model),
    rescaled = rescaled, reference = log_marginal_likelihood(reference),
    accurate_gap = if (gap > 0.1) {
      accurate_value(reference, problem) - accurate_value(model, problem)
    } else {
      NA
    }
  )
}

arguments <- commandArgs(trailingOnly = TRUE)
results <- do.call(rbind, lapply(as.integer(arguments[1]):as.integer(arguments[2]), study_row))
if (length(arguments) > 2) utils::write.csv(results, arguments[3], row.names = FALSE)

found <- results$value >= results$reference - 0.1
same <- abs(results$rescaled - results$value) <= 0.01
print(results[!found | !same | !results$converged, ], row.names = FALSE)
cat(
  sprintf("problems: %d\n", nrow(results)),
  sprintf("composite or periodic: %d\n", sum(!results$shape %in% c("isotropic", "per_column"))),
  sprintf("within 0.1 of the best of 30 random starts: %d\n", sum(found)),
  sprintf("short of it only by Laplace error: %d\n", sum(results$accurate_gap[!found] <= 0.1)),
  sprintf("better than it by over 0.1: %d\n", sum(results$value > results$reference + 0.1)),
  sprintf("same likelihood in other units, to 0.01: %d\n", sum(same)),
  sprintf("converged: %d\n", sum(results$converged)),
  sprintf(
    "median: %.0f fits, %.3f s\n", stats::median(results$fits), stats::median(results$seconds)
  ),
  sep = ""
)
