# Simulated residuals for DHARMa, and the leave-one-out predictions behind them. See
# ?latentgp_outside_packages.

# nolint start: object_name_linter.

getSimulations.latentgp <- function(object, nsim = 1, type = c("normal", "refit"), ...) {
  if (check_choice(type, "type", c("normal", "refit")) == "refit") {
    refuse("DHARMa's `refit = TRUE` is not supported. The default needs no refit to hold its size.")
  }
  nsim <- check_count(nsim, "nsim")
  Reduce(`*`, lapply(loo_latent(object), function(part) {
    noise <- stats::rnorm(length(part$mean) * nsim)
    latent <- matrix(part$mean + sqrt(part$variance) * noise, ncol = nsim)
    weighted_responses(with_row_parameters(part$likelihood), latent, part$weights)
  }))
}

getObservedResponse.latentgp <- function(object, ...) {
  left_out <- loo_responses(object)
  left_out$observed * left_out$size
}

getFitted.latentgp <- function(object, ...) {
  left_out <- loo_responses(object)
  left_out$mean * left_out$size
}

getResiduals.latentgp <- function(object, ...) {
  getObservedResponse.latentgp(object) - getFitted.latentgp(object)
}

getFixedEffects.latentgp <- function(object, ...) {
  stats::coef(object)
}

getFamily.latentgp <- function(object, ...) {
  family <- stats::family(main_part(check_any_fit(object)))
  # DHARMa spreads ties at random only in families whose names it knows.
  is_count <- likelihood_traits(main_part(object)$likelihood)$kind == "count"
  if (is_count && family$family != "binomial") family$family <- "poisson"
  family
}

# nolint end

#' What the other rows say about the latent value of each row with weight
#'
#' @param object The argument, any R object.
#' @return For each part of the mean, a list of the `mean` and `variance`, the `likelihood` at those
#'   rows, and their `weights` for `weighted_responses()`.
#' @noRd
loo_latent <- function(object) {
  parts <- without_sides(fit_components(with_one_mean(object)))
  rows <- parts[[1L]]$used
  lapply(parts, function(fit) {
    model <- fit$gp
    if (is_censored(model)) refuse("Censored responses cannot be simulated. Use `residuals()`.")
    left_out <- loo_moments(model)
    if (length(left_out$rows) < model$n_observations) {
      refuse(
        "The fit has a row that alone determines a coefficient. Merge rare levels, or drop it."
      )
    }
    if (!is_latent(model)) {
      left_out$variance <- pmax(left_out$variance - model$training_noise_variance, 0)
    }
    # The positive part of a hurdle model has not seen the zeros at all.
    unseen <- !rows %in% fit$used
    latent <-
      if (any(unseen)) latent_posterior(model, formula_inputs(fit)$x[rows[unseen], , drop = FALSE])
    merged <- function(name) c(left_out[[name]], latent[[name]])[order(c(fit$used, rows[unseen]))]
    likelihood <- fitted_likelihood(fit)
    design <- likelihood[["parameter_design"]]
    list(
      mean = merged("mean"), variance = merged("variance"),
      likelihood = at_rows(likelihood, if (!is.null(design)) take_rows(design, rows)),
      weights = rep_len(default_weights(fit, NULL), nrow(fit$model))[rows]
    )
  })
}

#' The responses of the rows with weight, and their leave-one-out means
#'
#' @inheritParams loo_latent
#' @return A list of `observed` and `mean`, which are per trial; the `size` that makes them counts
#'   of successes; and each row's `weight`.
#' @noRd
loo_responses <- function(object) {
  parts <- loo_latent(object)
  fit <- fit_components(object)[[1L]]
  size <- if (likelihood_traits(fit$likelihood)$takes_trials) parts[[1L]]$weights else 1
  y <- if (is_hurdle(object)) hurdle_response(object) else fit$response$y
  means <- lapply(parts, function(part) {
    likelihood_predictive(part$likelihood, part$mean, part$variance)$mean
  })
  list(
    observed = y[fit$used] / size, mean = Reduce(`*`, means), size = size,
    weight = prior_weights(fit$response)[fit$used]
  )
}

#' @param left_out List from `loo_responses()`.
#' @noRd
loo_square_error <- function(left_out) {
  stats::weighted.mean((left_out$observed - left_out$mean)^2, left_out$weight)
}
