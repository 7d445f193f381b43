# Fitting a model without one fold, and predicting that fold.

#' What it takes to fit a model again; unlike the model, this is small enough to send anywhere
#'
#' @inheritParams predicts_classes
#' @param refit Flag: whether to search for the hyperparameters.
#' @param settings Named list of further arguments of the optimiser.
#' @return A list of the function `fitter`, its arguments that have a value for each row (`data`),
#'   its other `arguments`, and whether the hyperparameters have a `posterior`.
#' @noRd
fold_recipe <- function(model, refit, settings) {
  search <- if (refit) model$optimization
  posterior <- refit && has_posterior(model)
  data <- list(x = model$x, y = model_response(model))
  arguments <- c(
    model[c("kernel", "mean")],
    list(approximation = model$approximation, initial_jitter = model$posterior$jitter$relative),
    search[c("lower", "upper", "start_spread", "gradient", "fixed", "priors")], if (refit) settings
  )
  if (is_latent(model)) {
    return(list(
      fitter = if (refit) optimize_latent_gp else fit_latent_gp,
      data = c(data, Filter(Negate(is.null), model[c("exposure", "trials", "weights")])),
      arguments = c(arguments, model[c("likelihood", "method")]), posterior = posterior
    ))
  }
  noise <- model$noise_variance
  if (length(noise) == 1L) {
    arguments$noise_variance <- noise
  } else {
    # Bounds and priors on `noise_scale` refer to the noise that the search was given.
    data$noise_variance <- noise / learnt_noise_scale(search)
  }
  fitter <- if (refit) optimize_gp else fit_gp
  list(fitter = fitter, data = data, arguments = arguments, posterior = posterior)
}

#' The factor by which a search multiplied a vector of noise variances, or 1
#'
#' @param search A model's `optimization`, or `NULL`.
#' @noRd
learnt_noise_scale <- function(search) {
  c(search$optimized_parameters, noise_scale = 1)[["noise_scale"]]
}

#' @param fold One of `fold_rows()`.
#' @param recipe List from `fold_recipe()`.
#' @param integrate Flag: whether predictions include the uncertainty of the coefficients.
#' @return A list of the `name`, the `rows` that can be predicted, their `table`, and the messages
#'   of the fit's `warnings`.
#' @noRd
validate_fold <- function(fold, recipe, integrate) {
  restore_cache <- set_cache_aside()
  on.exit(restore_cache())
  take <- function(rows) {
    lapply(recipe$data, function(v) if (is.matrix(v)) v[rows, , drop = FALSE] else v[rows])
  }
  training <- take(-fold$left_out)
  arguments <- recipe$arguments
  informative <- replace(prior_weights(recipe$data) > 0, fold$left_out, FALSE)
  reduced <- estimable_mean(arguments$mean, recipe$data$x, informative)
  arguments$mean <- reduced$mean
  # Only a proper prior gives a finite intercept to a class that is never seen.
  if (outcome_of(arguments[["likelihood"]])$coefficients_at_mode &&
        !has_proper_prior(arguments$mean)) {
    training$y <- droplevels(training$y)
    reduced$estimable <- reduced$estimable & recipe$data$y %in% levels(training$y)
  }
  result <- list(name = fold$name, rows = fold$rows[reduced$estimable[fold$rows]])
  if (length(result$rows) == 0L) {
    return(result)
  }
  found <- fit_in_fold(fold, do.call(recipe$fitter, c(training, arguments), quote = TRUE))
  model <- found$model
  result$warnings <- found$warnings
  if (recipe$posterior && latent_functions(model) == 1L) {
    model <- with_uncertainty(model, TRUE, FALSE)$gp
  }
  result$table <- held_out_table(model, take(result$rows), integrate)
  result
}

#' Evaluate the fit without a fold
#'
#' @inheritParams validate_fold
#' @param code Any expression.
#' @return A list: the `model`, and the messages of any `warnings` that are not about bounds.
#' @noRd
fit_in_fold <- function(fold, code) {
  found <- withCallingHandlers(with_warnings_held(code), gaussianprocesses_error = function(error) {
    error$message <- paste0("The fit without fold `", fold$name, "` failed: ", error$message)
    stop(error)
  })
  kept <- Filter(function(w) !inherits(w, "gaussianprocesses_bound_warning"), found$warnings)
  list(model = found$value, warnings = unlist(lapply(kept, conditionMessage)))
}

#' The part of a mean that some rows can estimate
#'
#' @param mean A model's mean specification.
#' @param x Numeric matrix of all its inputs.
#' @param training Logical vector that marks those rows.
#' @return A list of the `mean`, and for each row of `x` whether it is `estimable` there.
#' @noRd
estimable_mean <- function(mean, x, training) {
  whole <- list(mean = mean, estimable = rep(TRUE, nrow(x)))
  mean$classes <- NULL
  if (has_proper_prior(mean) || !is.list(mean$coefficients) || !any(training)) {
    return(whole)
  }
  design <- mean_design(mean, x)
  # These columns are orthogonal and of unit size over all rows, so one tolerance suits any units.
  parts <- eigen(crossprod(design$columns[training, , drop = FALSE]) / nrow(x), symmetric = TRUE)
  known <- parts$values > 1e-12
  if (all(known)) {
    return(whole)
  }
  unknown <- design$columns %*% parts$vectors[, !known, drop = FALSE]
  basis <- function(x) {
    transform_basis(mean_basis(mean, x), design$transform) %*% parts$vectors[, known, drop = FALSE]
  }
  treatment <- if (design$method == "vague") coefficient_prior() else mean$coefficients
  reduced <- if (any(known)) basis_mean(basis, treatment) else zero_mean()
  reduced$offset_column <- mean$offset_column
  list(mean = reduced, estimable = rowSums(abs(unknown)) < 1e-6)
}

#' Predict and score held-out rows
#'
#' @param model The model of the other rows.
#' @param data The `data` of `fold_recipe()` at those rows.
#' @inheritParams validate_fold
#' @noRd
held_out_table <- function(model, data, integrate) {
  if (predicts_classes(model)) {
    return(held_out_classes(model, data, integrate))
  }
  latent <- whole_posterior(model, data$x, integrate = integrate)
  columns <- if (is_latent(model)) {
    latent <- with_spread(latent)
    latent$rows <- seq_len(nrow(data$x))
    coded <- response_data(model$likelihood, data$y, NULL, data$exposure, data$trials)
    latent_loo_columns(c(coded, model["likelihood"]), latent, 0.95)
  } else {
    scale <- learnt_noise_scale(model[["optimization"]])
    noise <- if (is.null(data$noise_variance)) model$noise_variance else scale * data$noise_variance
    exact_loo_columns(data$y, with_spread(latent, noise = noise), 0.95)
  }
  data.frame(log_score = columns$log_predictive_density, columns[c("mean", "lower", "upper")])
}

#' @inheritParams held_out_table
#' @noRd
held_out_classes <- function(model, data, integrate) {
  levels <- levels(data$y)
  logs <- matrix(-Inf, length(data$y), length(levels), dimnames = list(NULL, levels))
  # A fold may have seen only some of the classes.
  seen <- if (is.null(model$response_levels)) levels else model$response_levels
  logs[, match(seen, levels)] <-
    outcome_of(model$likelihood)$log_probabilities(model, data$x, integrate)
  table <- data.frame(log_score = logs[cbind(seq_along(data$y), as.integer(data$y))])
  table$probability <- exp(logs)
  table
}
