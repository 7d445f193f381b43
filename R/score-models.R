#' Score a fitted model on held-out data, or by leaving one out
#'
#' `gp_holdout_scores()` scores the model's predictions of new responses. `gp_loo_scores()` scores
#' the predictions of [loo_gp()], and so needs no test set; it is a little optimistic if the
#' hyperparameters were learnt from the same data. Every response counts equally.
#'
#' @inheritParams gp_scores
#' @inheritParams gp_classification_scores
#' @param model A fit from [latentgp()], or a model from [fit_gp()], [fit_latent_gp()] or their
#'   optimisers. Held-out scores also take one from [fit_sparse_gp()], [fit_heteroscedastic_gp()] or
#'   [fit_time_series_gp()].
#' @param x New inputs, as in [predict_gp()]; for a time series, times. For a formula fit, a data
#'   frame that also holds the responses and any weights; its incomplete rows are left out.
#' @param y Vector of their responses. A factor is matched to the training levels by label.
#' @param seed `NULL` or a whole number, for the randomized PIT of [gp_count_scores()].
#' @param ... Arguments of [predict_gp()] or [predict_latent_gp()], such as
#'   `observation_noise_variance`.
#' @param exposure,trials `NULL` (one), one number, or one per point. Each must be given if the
#'   model was fitted with it, unless `y` has columns of successes and failures.
#' @return The scores that suit the model's responses:
#' * For classes, those of [gp_classification_scores()].
#' * For counts, those of [gp_count_scores()].
#' * For measurements, those of [gp_scores()], with the mean and variance of the training responses
#'   as the reference. If the likelihood is not Gaussian, the log score, the PIT and the intervals
#'   come from its own predictive distribution, and the CRPS is `NA`. So it is for a hurdle
#'   model, and for held-out scores with a `dispformula` or a `ziformula`, whatever the responses.
#' @section Stability:
#' Stable for exact models, and experimental for latent ones. See [latentgp-package] for the policy.
#' @examples
#' columns <- c("glu", "bmi", "age")
#' diabetes <- fit_latent_gp(
#'   MASS::Pima.tr[columns], MASS::Pima.tr$type,
#'   rbf_kernel(variance = 3, length_scale = c(60, 15, 25)), bernoulli_likelihood()
#' )
#' gp_holdout_scores(diabetes, MASS::Pima.te, MASS::Pima.te$type)
#' gp_loo_scores(diabetes)
#' @export
gp_holdout_scores <- function(model, x, y, interval_levels = c(0.5, 0.8, 0.9, 0.95), n_bins = 10L,
                              seed = NULL, ..., exposure = NULL, trials = NULL) {
  if (!missing(model) && inherits(model, c("latentgp", "latentgp_hurdle"))) {
    check_no_dots(...)
    check_supplied(c(x = missing(x)))
    if (!missing(y) || !is.null(exposure) || !is.null(trials)) {
      refuse("A formula fit finds the responses in `x`. Leave out `y`, `exposure` and `trials`.")
    }
    fit <- check_any_fit(model, "model")
    return(score_new_data(fit, x, fit_score_options(fit, interval_levels, n_bins, seed)))
  }
  check_supplied(c(y = missing(y)))
  model <- check_predictive_model(model)
  options <- score_options(model, interval_levels, n_bins, seed)
  if (is.null(model[["time"]])) x <- as_new_inputs(x, model$x) else time_type(x, "x")
  likelihood <- if (is_latent(model)) model$likelihood else gaussian_likelihood()
  has_totals <- NCOL(y) == 2L && likelihood_traits(likelihood)$takes_trials
  require_extents(model, exposure, if (has_totals) y else trials, "score new data")
  data <- response_data(likelihood, y, NROW(x), exposure, trials, levels = model$response_levels)
  if (!is_latent(model)) {
    prediction <- stats::predict(model, x, ...)
    return(normal_scores(data$y, prediction$mean, prediction$observation_variance, options))
  }
  prediction <- stats::predict(model, x, exposure = data$exposure, trials = data$trials, ...)
  if (predicts_levels(likelihood)) {
    observed <- decode_classes(data$y, likelihood, model$response_levels)
    return(gp_classification_scores(observed, prediction$probability, options$n_bins))
  }
  latent_scores(likelihood, data, prediction$mean, prediction$latent_variance, options)
}

#' @rdname gp_holdout_scores
#' @export
gp_loo_scores <- function(model, interval_levels = c(0.5, 0.8, 0.9, 0.95), n_bins = 10L,
                          seed = NULL) {
  if (!missing(model) && is_hurdle(model)) {
    fit <- check_hurdle(model, "model")
    options <- fit_score_options(fit, interval_levels, n_bins, seed)
    left_out <- hurdle_left_out(fit)
    return(distribution_scores(left_out$data, left_out$predicted, options))
  }
  model <- check_model(inner_model(model))
  options <- score_options(model, interval_levels, n_bins, seed)
  if (predicts_levels(model[["likelihood"]])) {
    probability <- loo_gp(model)$probability
    rows <- stats::complete.cases(probability)
    return(gp_classification_scores(
      model_response(model)[rows], probability[rows, , drop = FALSE], options$n_bins
    ))
  }
  left_out <- loo_moments(model)
  if (!is_latent(model)) {
    return(normal_scores(model$y[left_out$rows], left_out$mean, left_out$variance, options))
  }
  # A binomial of no trials leaves nothing to predict.
  scored <- !left_out$rows %in% which(model$trials == 0)
  data <- data_rows(model_data(model), left_out$rows[scored])
  latent_scores(model$likelihood, data, left_out$mean[scored], left_out$variance[scored], options)
}

#' Check a model of any class of the matrix interface
#'
#' @param model The argument, any R object.
#' @noRd
check_predictive_model <- function(model) {
  if (missing(model)) refuse_missing("model")
  switch(class(model)[1L],
    gaussianprocesses_heteroscedastic_model = check_heteroscedastic(model),
    gaussianprocesses_sparse_model = check_inducing_model(model),
    check_model(model)
  )
}

#' Check the settings of a scoring before any costly step, and add the reference distribution
#'
#' @inheritParams gp_holdout_scores
#' @noRd
score_options <- function(model, interval_levels, n_bins, seed) {
  spread <- stats::var(exact_responses(model))
  list(
    levels = check_levels(interval_levels), n_bins = check_count(n_bins, "n_bins"),
    seed = if (!is.null(seed)) check_seed(seed),
    reference = if (isTRUE(spread > 0)) list(mean = mean(model$y), variance = spread)
  )
}

#' @param y,mean,variance Numeric vectors: responses, and their predictive moments.
#' @param options List from `score_options()`.
#' @noRd
normal_scores <- function(y, mean, variance, options) {
  if (any(variance == 0)) {
    refuse(
      "Point ", which(variance == 0)[1L], " of `x` is predicted with no uncertainty, so it has no ",
      "finite score. Give a positive `observation_noise_variance`."
    )
  }
  reference <- options$reference
  gp_scores(y, mean, sqrt(variance), options$levels, reference$mean, reference$variance)
}

#' Score responses in the way that suits their likelihood
#'
#' @param likelihood A checked likelihood specification.
#' @param data List of the coded responses `y`, with any `exposure` and `trials`.
#' @param mean,variance Numeric vectors: the moments of the latent values.
#' @inheritParams normal_scores
#' @noRd
latent_scores <- function(likelihood, data, mean, variance, options) {
  traits <- likelihood_traits(likelihood)
  if (traits$kind == "count") {
    return(gp_count_scores(
      data$y, mean, variance, data$exposure, options$levels, options$seed,
      likelihood = likelihood, trials = data$trials
    ))
  }
  if (traits$kind == "ordinal") {
    probability <- grade_probabilities(likelihood, mean, variance, data$levels)
    return(gp_classification_scores(data$levels[data$y], probability, options$n_bins))
  }
  points <- predictive_points(likelihood, mean, variance, trials = data$trials)
  if (traits$kind != "binary" && !traits$gaussian) {
    return(distribution_scores(data, predicted_distribution(likelihood, points, data), options))
  }
  response <- predictive_moments(likelihood, points)
  if (traits$gaussian) {
    return(normal_scores(data$y, response$mean, response$variance, options))
  }
  log_density <- predictive_log_density(likelihood, points, data)
  gp_classification_scores(data$y, response$probability, options$n_bins, log_density)
}

#' The fields of `gp_scores()` for responses that are not normal
#'
#' @inheritParams latent_scores
#' @param predicted List from `predicted_distribution()`.
#' @noRd
distribution_scores <- function(data, predicted, options) {
  y <- exact_responses(data)
  pit <- predicted$upper
  if (any(predicted$lower < pit)) {
    pit <- with_seed(options$seed, stats::runif(length(y), predicted$lower, pit))
  }
  reference <- reference_log_score(y, options$reference$mean, options$reference$variance)
  sd <- sqrt(predicted$variance)
  pointwise <- data.frame(
    observed = y, mean = predicted$mean, sd = sd, standardized_error = (y - predicted$mean) / sd,
    pit = pit, log_score = predicted$log_density, crps = NA_real_
  )
  scores <- continuous_scores(pointwise, reference, options$levels, predicted$interval)
  if (is_censored(data)) {
    # Where a response is unknown, its random place in the prediction says whether it is covered.
    scores$calibration$coverage <- stats::ecdf(abs(2 * pit - 1))(options$levels)
  }
  scores
}
