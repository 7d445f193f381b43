#' Compare and time exact and inducing-point models
#'
#' Small studies to run on your own machine. Times are elapsed seconds, and sizes are those of
#' [object.size()], not the peak of memory.
#'
#' * `compare_gp_predictions()` measures how far one prediction is from another.
#' * `benchmark_sparse_gp()` fits your data exactly and by FITC, and compares the two.
#' * `benchmark_exact_gp_scaling()` times [fit_gp()] on simulated data of several sizes.
#' * `run_gp_benchmark_suite()` compares both models with each other and with the truth, on the
#'   designs of [gp_simulation_scenario()].
#'
#' @param reference,candidate Predictions at the same points: lists with the numeric vectors `mean`
#'   and `latent_variance`.
#' @return `compare_gp_predictions()` gives a list of `posterior_mean_rmse`,
#'   `posterior_mean_max_abs_error`, `latent_variance_mae` and `latent_variance_max_abs_error`. In
#'   the tables below, such measures end in `_vs_exact`.
#'
#' `benchmark_sparse_gp()` gives a list of the `exact_prediction`, the `sparse_prediction`, and a
#' data frame `comparison` with each model's sizes, times and errors.
#'
#' `benchmark_exact_gp_scaling()` gives a data frame of `n`, `median_fit_elapsed_seconds`,
#' `retained_model_bytes`, `numerical_jitter` and `reciprocal_condition_number`.
#'
#' `run_gp_benchmark_suite()` gives a list of class `gaussianprocesses_benchmark_suite`: the data
#' frames `accuracy` and `performance`, by scenario and model; `stability`, with each scenario's
#' jitter and conditioning; and the `settings`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' study <- benchmark_sparse_gp(
#'   faithful$waiting, faithful$eruptions, rbf_kernel(7, 13), n_inducing = 5, noise_variance = 0.14
#' )
#' compare_gp_predictions(study$exact_prediction, study$sparse_prediction)
#'
#' benchmark_exact_gp_scaling(c(100, 200), repeats = 1)
#' run_gp_benchmark_suite(repeats = 1)$stability
#' @name gp_benchmarks
#' @export
compare_gp_predictions <- function(reference, candidate) {
  check_supplied(c(reference = missing(reference), candidate = missing(candidate)))
  gap <- function(field) {
    read <- function(prediction, name) {
      values <- if (is.list(prediction)) .subset2(prediction, field)
      check_numbers(values, paste0(name, "$", field))
    }
    first <- read(reference, "reference")
    second <- read(candidate, "candidate")
    if (length(first) != length(second)) {
      refuse(
        "`reference$", field, "` has ", length(first), " values, but `candidate` has ",
        length(second), ". Predict at the same points."
      )
    }
    abs(first - second)
  }
  means <- gap("mean")
  variances <- gap("latent_variance")
  list(
    posterior_mean_rmse = sqrt(sum(means^2) / length(means)),
    posterior_mean_max_abs_error = max(means),
    latent_variance_mae = sum(variances) / length(variances),
    latent_variance_max_abs_error = max(variances)
  )
}

#' @rdname gp_benchmarks
#' @inheritParams fit_sparse_gp
#' @inheritParams predict_gp
#' @param n_inducing Whole number of inducing points.
#' @param prediction_x The inputs at which to predict, in any form that `x` may take.
#' @export
benchmark_sparse_gp <- function(x, y, kernel, n_inducing, prediction_x = x, noise_variance = 1e-6,
                                mean = zero_mean(),
                                selection = c("farthest", "quantile", "variance"),
                                observation_noise_variance = NULL) {
  check_supplied(c(x = missing(x), y = missing(y), kernel = missing(kernel)))
  data <- list(x = x, y = y, kernel = kernel, noise_variance = noise_variance, mean = mean)
  runs <- run_both_models(
    data, check_count(n_inducing, "n_inducing"), selection, prediction_x,
    observation_noise_variance, 1L
  )
  errors <- run_errors(runs)[c("posterior_mean_rmse_vs_exact", "latent_variance_mae_vs_exact")]
  list(
    comparison = list2DF(c(list(model = names(runs)), run_sizes(runs), run_costs(runs), errors)),
    exact_prediction = runs$exact$prediction, sparse_prediction = runs$FITC$prediction
  )
}

#' @rdname gp_benchmarks
#' @param sizes Whole numbers of observations.
#' @param repeats Whole number of timings, up to 1,000, of which the median is taken.
#' @param seed Whole number: the seed of the first simulation. Each later one takes the next.
#' @export
benchmark_exact_gp_scaling <- function(sizes = c(50L, 100L, 200L, 400L), repeats = 3L,
                                       seed = 1729L) {
  sizes <- vapply(check_numbers(sizes, "sizes"), check_count, 0L, name = "sizes")
  check_simulation_memory(max(sizes), "sizes")
  repeats <- check_count(repeats, "repeats", most = 1000L)
  kernel <- rbf_kernel(1, 0.8)
  stack_tables(Map(function(n, seed) {
    data <- simulate_gp_data(seq(-3, 3, length.out = n), kernel, noise_variance = 0.04, seed = seed)
    fit <- timed(function() fit_gp(data$x, data$observed, kernel, 0.04), repeats)
    list(
      n = n, median_fit_elapsed_seconds = fit$seconds,
      retained_model_bytes = model_bytes(fit$value), numerical_jitter = fit$value$jitter,
      reciprocal_condition_number = factor_health(fit$value)$reciprocal
    )
  }, sizes, successive_seeds(seed, length(sizes))))
}

#' @rdname gp_benchmarks
#' @param scenarios Character vector of the scenarios of [gp_simulation_scenario()].
#' @param n Whole number of observations in each.
#' @export
run_gp_benchmark_suite <- function(scenarios = c("smooth_1d", "near_singular", "ard_2d",
                                                 "heteroscedastic_1d"),
                                   n = 60L, n_inducing = 15L, repeats = 3L, seed = 1729L) {
  known <- names(scenario_designs)
  if (!is.character(scenarios) || length(scenarios) == 0L || !all(scenarios %in% known)) {
    refuse(
      "`scenarios` must be some of ", format_names(known), ", but it is ", describe(scenarios), "."
    )
  }
  settings <- list(
    n = check_count(n, "n", least = 4L), n_inducing = check_count(n_inducing, "n_inducing"),
    repeats = check_count(repeats, "repeats", most = 1000L), seed = check_seed(seed),
    scenarios = as.vector(scenarios)
  )
  studies <- Map(
    study_scenario, settings$scenarios, successive_seeds(seed, length(scenarios)), list(settings)
  )
  tables <- lapply(stats::setNames(nm = names(studies[[1L]])), function(table) {
    stack_tables(lapply(studies, `[[`, table))
  })
  structure(c(tables, list(settings = settings)), class = "gaussianprocesses_benchmark_suite")
}

#' One scenario's rows of the suite's three tables, each as a list of columns
#'
#' @param scenario String.
#' @param seed Whole number.
#' @param settings List from `run_gp_benchmark_suite()`.
#' @noRd
study_scenario <- function(scenario, seed, settings) {
  truth <- gp_simulation_scenario(scenario, settings$n, seed)
  noise <- truth$noise_variance
  data <- list(x = truth$x, y = truth$observed, kernel = truth$kernel, noise_variance = noise)
  runs <- run_both_models(data, settings$n_inducing, "farthest", truth$x, noise, settings$repeats)
  labels <- list(scenario = rep(scenario, 2L), model = names(runs))
  misses <- vapply(unname(runs), function(run) run$prediction$mean - truth$latent, truth$latent)
  exact <- runs$exact$model
  sparse <- runs$FITC$model
  list(
    accuracy = c(labels, list(
      latent_truth_rmse = sqrt(colMeans(misses^2)), latent_truth_mae = colMeans(abs(misses))
    ), run_errors(runs)),
    performance = c(labels, run_costs(runs), run_sizes(runs)),
    stability = list(
      scenario = scenario, exact_numerical_jitter = exact$jitter,
      exact_reciprocal_condition_number = factor_health(exact)$reciprocal,
      exact_cholesky_attempts = exact$cholesky_attempts, sparse_kuu_jitter = sparse$kuu_jitter,
      sparse_a_jitter = sparse$a_jitter, sparse_fitc_floor_count = sparse$fitc_floor_count
    )
  )
}

#' Fit and predict exactly and by FITC
#'
#' @param data Named list of the arguments that both fits take.
#' @param new_x,new_noise The inputs and the noise of the predictions.
#' @inheritParams gp_benchmarks
#' @return For each, a list of the `model`, the `prediction`, and the `seconds` of the two.
#' @noRd
run_both_models <- function(data, n_inducing, selection, new_x, new_noise, repeats) {
  run <- function(fitter, predictor, ...) {
    fit <- timed(function() do.call(fitter, c(data, list(...)), quote = TRUE), repeats)
    prediction <- timed(function() {
      predictor(fit$value, new_x, observation_noise_variance = new_noise)
    }, repeats)
    seconds <- c(fit$seconds, prediction$seconds)
    list(model = fit$value, prediction = prediction$value, seconds = seconds)
  }
  # The cheaper model goes first, so that its refusals come at once.
  sparse <- run(fit_sparse_gp, predict_sparse_gp, n_inducing = n_inducing, selection = selection)
  list(exact = run(fit_gp, predict_gp), FITC = sparse)
}

#' Each of these three gives a list of columns with a value for each model
#'
#' @param runs List from `run_both_models()`.
#' @noRd
run_sizes <- function(runs) {
  n <- runs$exact$model$n_observations
  list(n_training = c(n, n), n_inducing = c(n, runs$FITC$model$n_inducing))
}

#' @inheritParams run_sizes
#' @noRd
run_costs <- function(runs) {
  seconds <- rbind(runs$exact$seconds, runs$FITC$seconds)
  list(
    fit_elapsed_seconds = seconds[, 1L], predict_elapsed_seconds = seconds[, 2L],
    retained_model_bytes = vapply(unname(runs), function(run) model_bytes(run$model), 0)
  )
}

#' @inheritParams run_sizes
#' @noRd
run_errors <- function(runs) {
  errors <- compare_gp_predictions(runs$exact$prediction, runs$FITC$prediction)
  stats::setNames(lapply(errors, function(error) c(0, error)), paste0(names(errors), "_vs_exact"))
}

#' @param action Function without arguments.
#' @param repeats Whole number.
#' @return A list of its last `value`, and the median of its elapsed `seconds`.
#' @noRd
timed <- function(action, repeats) {
  seconds <- numeric(repeats)
  for (i in seq_len(repeats)) {
    started <- as.double(Sys.time())
    value <- action()
    seconds[i] <- as.double(Sys.time()) - started
  }
  list(value = value, seconds = stats::median(seconds))
}

#' @param model Any R object.
#' @noRd
model_bytes <- function(model) {
  as.double(utils::object.size(model))
}

#' @param seed The argument, any R object.
#' @param count Whole number of seeds.
#' @noRd
successive_seeds <- function(seed, count) {
  (check_seed(seed) - 1 + seq_len(count)) %% 2^31
}

#' A data frame from lists that have the same columns
#'
#' @param parts List of named lists.
#' @noRd
stack_tables <- function(parts) {
  list2DF(do.call(Map, c(list(c), unname(parts))))
}

#' @export
print.gaussianprocesses_benchmark_suite <- function(x, ...) {
  chkDots(...)
  print_block("Gaussian-process benchmark suite", c(
    paste("scenarios:", length(x$settings$scenarios)),
    paste("observations per scenario:", x$settings$n),
    paste("FITC inducing points:", x$settings$n_inducing),
    paste("timing repetitions:", x$settings$repeats)
  ))
  invisible(x)
}
