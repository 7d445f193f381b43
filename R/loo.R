#' Leave-one-out predictions
#'
#' Predicts each training response from all the others, at the model's hyperparameters. The whole
#' table usually costs about as much as one more fit.
#'
#' For an exact model, each row equals what [predict_gp()] gives after [fit_gp()] without that
#' observation. So estimated coefficients are estimated again, and add to the variance only if they
#' would in a prediction. Any jitter of the fit counts in the variance.
#'
#' For a latent model, the latent value follows its cavity distribution: the approximate posterior
#' with that observation's own term divided out. This is exact for [gaussian_likelihood()] and
#' otherwise close to a refit, least so for an observation that sways the fit strongly. Each
#' response is predicted with its training exposure or trials, and as if its weight were 1. Where
#' zeros skew a posterior under the log link, the rows that sway it most are refitted after all, a
#' tenth of them at a time.
#'
#' An observation that alone determines a coefficient, such as the only member of a group, cannot be
#' predicted from the others. Its row holds `NA`, with a `gaussianprocesses_loo_warning`.
#'
#' @param model A fit from [latentgp()], whose row names the table gets; or a model from [fit_gp()],
#'   [fit_latent_gp()] or their optimisers.
#' @inheritParams predict_gp
#' @return A data frame with a row per observation:
#' * `observation` (the row number) and `observed`.
#' * `mean`, `variance` and `sd` of the predicted response, noise included.
#' * `residual`, and `standardized_residual`, which is that over `sd`.
#' * `pit`, the predictive distribution function at the response.
#' * `lower` and `upper`, the central interval, and whether the response is `covered`, ends
#'   included.
#' * `log_predictive_density`.
#' * For latent models, `latent_mean` and `latent_variance`.
#' * For classes, counts, Tweedie and censored responses, `pit_lower` and `pit_upper`: the
#'   probabilities of a smaller response, and of one no larger. `pit` is halfway between them. A
#'   censored response has no residuals, and `covered` is `NA`.
#' * For ordered grades, the matrix `probability`.
#'
#' Under [categorical_likelihood()] the columns are `observation`, `observed`, the most probable
#' `class`, `log_predictive_density` and the matrix `probability`. A sparse model of classes is
#' fitted ten times, each without a tenth of the rows, which is slower and a little pessimistic.
#' @section Stability:
#' Stable for exact models, and experimental for latent ones. See [latentgp-package] for the policy.
#' @references Rasmussen, C. E. and Williams, C. K. I. (2006). *Gaussian Processes for Machine
#'   Learning*, section 5.4.2. MIT Press.
#' @seealso [gp_loo_scores()] and [gp_diagnostics()] summarize the table.
#' @examples
#' model <- fit_gp(cars$speed, cars$dist, rbf_kernel(50, 5), 200, mean = linear_mean())
#' left_out <- loo_gp(model)
#' left_out[!left_out$covered, c("observed", "mean", "lower", "upper")]
#' @export
loo_gp <- function(model, interval_level = 0.95) {
  if (!missing(model) && is_hurdle(model)) {
    return(hurdle_loo_table(check_hurdle(model, "model"), check_level(interval_level)))
  }
  if (!missing(model) && inherits(model, "latentgp")) {
    fit <- check_fit(model, "model")
    return(`rownames<-`(loo_gp(fit$gp, interval_level), rownames(fit$model)[fit$used]))
  }
  model <- check_model(model)
  level <- check_level(interval_level)
  outcome_of(model[["likelihood"]])$loo_table(model, level)
}

#' The table of `loo_gp()` without its intervals, whose quantiles can take most of its time
#'
#' @inheritParams mean_loo_table
#' @noRd
loo_without_intervals <- function(model) {
  outcome_of(model[["likelihood"]])$loo_table(model, NA)
}

#' The table of `loo_gp()` for responses with one mean
#'
#' @param model Checked model.
#' @param level Number between 0 and 1, or `NA` for no intervals.
#' @param left_out List from `loo_moments()`.
#' @noRd
mean_loo_table <- function(model, level, left_out = loo_moments(model)) {
  rows <- left_out$rows
  columns <- if (is_latent(model)) {
    latent_loo_columns(model, left_out, level)
  } else {
    exact_loo_columns(model$y[rows], left_out, level)
  }
  everyone <- seq_len(model$n_observations)
  padded <- lapply(columns, `[`, match(everyone, rows))
  list2DF(c(list(observation = everyone, observed = model$y), padded))
}

#' The same with the probability of each grade
#'
#' @inheritParams mean_loo_table
#' @noRd
grade_loo_table <- function(model, level) {
  left_out <- loo_moments(model)
  table <- mean_loo_table(model, level, left_out)
  table$probability <- grade_probabilities(
    model$likelihood, left_out$mean, left_out$variance, model$response_levels
  )[match(table$observation, left_out$rows), , drop = FALSE]
  table
}

#' The normal distribution that the other observations imply for each one
#'
#' @param model Checked model.
#' @return A list: the `rows` that can be predicted, and for those the `mean` and `variance` of the
#'   response (exact models) or of the latent value.
#' @noRd
loo_moments <- function(model) {
  # Integrating over a flat prior moves the mean just as estimating the coefficients again would.
  # Whether their uncertainty counts in the variance is decided as for any prediction.
  found <- with_fitted_session(model, integrate = TRUE, function(session) {
    integrated <- cavity_variances(session, TRUE)
    is_same <- predicts_with_coefficient_error(model) || is.null(session$problem$layer)
    list(
      integrated = integrated, rows = predictable_rows(session$problem$design, model$weights),
      predictive = if (is_same) integrated else cavity_variances(session, FALSE)
    )
  })
  rows <- found$rows
  if (!all(is.finite(found$integrated[rows]))) refuse_lost_variance()
  centre <- if (is_latent(model)) model$mode else model$y
  moments <- list(mean = centre - found$integrated * model$alpha, variance = found$predictive)
  if (has_variational_sites(model)) moments <- with_refitted_rows(model, moments, rows)
  list(rows = rows, mean = moments$mean[rows], variance = moments$variance[rows])
}

#' The variance of each latent value, or of an exact model's response, given the other rows
#'
#' @param session List from `with_fitted_session()`.
#' @param integrated Flag: whether the coefficients are integrated out, or taken as known.
#' @return A numeric vector, which is not finite where rounding has lost the variance.
#' @noRd
cavity_variances <- function(session, integrated) {
  if (session$problem$method == "gaussian") {
    return(1 / pmax(.Call(ffi_session_precision_diagonal, session$handle, integrated), 0))
  }
  marginals <- if (integrated) {
    .Call(ffi_session_marginals, session$handle)
  } else {
    .Call(ffi_session_kernel_marginals, session$handle)
  }
  marginals$variance / pmax(marginals$inverse_diagonal, 0)
}

refuse_lost_variance <- function() {
  stop_gp("numerical", paste(
    "A leave-one-out variance is lost to rounding. Fit the model with more noise, or with a",
    "narrower prior on the coefficients of `mean`."
  ))
}

#' The observations without which the coefficients can still be estimated
#'
#' @param design List from `mean_design()`.
#' @param weights Numeric vector or `NULL`.
#' @noRd
predictable_rows <- function(design, weights) {
  rows <- seq_len(nrow(design$basis))
  if (design$method %in% c("fixed", "gaussian")) {
    return(rows)
  }
  counted <- if (is.null(weights)) design$columns else design$columns * (weights > 0)
  alone <- which(stats::hat(counted, intercept = FALSE) > 1 - 1e-12)
  if (length(alone) == length(rows)) {
    refuse(
      "`model` has as many coefficients as observations, so none can be left out. ",
      "Use a simpler `mean`, or give `coefficient_prior()` a `covariance`."
    )
  }
  if (length(alone) > 0L) {
    warn_gp("loo", paste0(
      "Observation(s) ", format_names(alone), " alone determine a coefficient, so they have no ",
      "leave-one-out prediction, and summaries leave them out. To include them, merge rare ",
      "levels, or give the coefficients a `coefficient_prior()` with a `covariance`."
    ), observations = alone)
  }
  setdiff(rows, alone)
}

#' @param y Numeric vector of the responses that can be predicted.
#' @param left_out List from `loo_moments()`.
#' @param level Number between 0 and 1.
#' @noRd
exact_loo_columns <- function(y, left_out, level) {
  mean <- left_out$mean
  sd <- sqrt(left_out$variance)
  loo_columns(
    y, left_out, stats::pnorm(y, mean, sd), normal_interval(mean, sd, level),
    stats::dnorm(y, mean, sd, log = TRUE)
  )
}

#' @param model Checked latent model.
#' @inheritParams exact_loo_columns
#' @noRd
latent_loo_columns <- function(model, left_out, level) {
  data <- data_rows(model_data(model), left_out$rows)
  likelihood <- at_rows(model$likelihood, data[["parameter_design"]])
  mean <- left_out$mean
  variance <- left_out$variance
  points <- predictive_points(likelihood, mean, variance, data$exposure, data$trials)
  found <- predicted_distribution(likelihood, points, data)
  interval <- if (is.na(level)) cbind(lower = NA * mean, upper = NA) else found$interval(level)
  pit <- (found$lower + found$upper) / 2
  c(
    loo_columns(exact_responses(data), found, pit, interval, found$log_density),
    list(latent_mean = mean, latent_variance = variance),
    if (has_masses(likelihood, data)) list(pit_lower = found$lower, pit_upper = found$upper)
  )
}

#' The columns that every model has
#'
#' @param y,pit,log_density Numeric vectors.
#' @param response List of the `mean` and `variance` of each response.
#' @param interval Numeric matrix with columns `lower` and `upper`.
#' @noRd
loo_columns <- function(y, response, pit, interval, log_density) {
  sd <- sqrt(response$variance)
  residual <- y - response$mean
  # The limit is 0 for a response that is certain, and for a variance that overflows.
  standardized <- ifelse(residual == 0 | is.infinite(sd), 0, residual / sd)
  lower <- as.vector(interval[, "lower"])
  upper <- as.vector(interval[, "upper"])
  list(
    mean = response$mean, variance = response$variance, sd = sd, residual = residual,
    standardized_residual = standardized, pit = pit, lower = lower, upper = upper,
    covered = y >= lower & y <= upper, log_predictive_density = log_density
  )
}

#' Each response's place in its leave-one-out prediction, as a normal score
#'
#' @inheritParams loo_moments
#' @param left_out Data frame from `loo_gp()`.
#' @noRd
loo_normal_scores <- function(model, left_out) {
  if (!is_latent(model)) {
    return(left_out$standardized_residual)
  }
  left_out <- outcome_of(model$likelihood)$loo_places(model, left_out)
  place <- left_out[["pit"]]
  if (!is.null(left_out[["pit_lower"]])) {
    width <- left_out$pit_upper - left_out$pit_lower
    place <- left_out$pit_lower + stats::runif(length(width)) * width
  }
  stats::qnorm(clamp(place, .Machine$double.eps, 1 - .Machine$double.eps))
}

#' The diagonal of the matrix that takes responses to their fits
#'
#' @param model Checked model with one latent function.
#' @noRd
leverages <- function(model) {
  with_fitted_session(model, integrate = TRUE, function(session) {
    if (is_latent(model)) {
      return(1 - .Call(ffi_session_marginals, session$handle)$inverse_diagonal)
    }
    1 - model$training_noise_variance * .Call(ffi_session_precision_diagonal, session$handle, TRUE)
  })
}
