#' Draw functions and responses from a fitted model
#'
#' Makes joint draws of the latent function at new inputs, and if asked a new response for each.
#' Use them for anything that pointwise intervals cannot answer, such as a total, a maximum or a
#' simultaneous band.
#'
#' The latent draws have the mean and covariance that [predict_gp()] or [predict_latent_gp()]
#' reports, and are made as in [sample_gp_prior()]. Responses are drawn afterwards, so one `seed`
#' gives the same latent draws with either `type`.
#'
#' Where the data leave no uncertainty, the posterior covariance is rounding error. If jitter
#' relative to its own diagonal is then not enough, the attempts are repeated relative to the mean
#' prior variance, which `covariance_scale` reports.
#'
#' A model with a sparse approximation draws without forming the covariance. Its
#' `latent_covariance` is `NULL`, its jitter is zero, and the limit on the points does not apply.
#'
#' @inheritParams sample_gp_prior
#' @inheritParams predict_gp
#' @param model A model from [fit_gp()], [fit_latent_gp()], [fit_sparse_gp()] or their optimisers;
#'   from [fit_time_series_gp()], with `x` as elapsed time; or from [fit_heteroscedastic_gp()],
#'   which supplies the noise itself.
#' @param type String: `"latent"`, or `"observation"` to draw responses as well.
#' @param observation_noise_variance For `type = "observation"` only, as in [predict_gp()].
#' @param exposure `NULL` (one), a positive number, or one per point. To draw responses from a model
#'   that was fitted with an exposure, it must be given.
#' @param trials `NULL` (one), a whole number, or one per point: the size of each new binomial. To
#'   draw responses from a model that was fitted with `trials`, it must be given.
#' @param ... Passed to methods, which warn of what they do not know.
#' @return A list of class `gaussianprocesses_samples`: see [sample_gp_prior()]. A latent model
#'   whose link is not the identity adds the inverse link of `latent`, times any exposure, as the
#'   matrix `probability`, `rate`, `conditional_mean`, `median` (lognormal) or `characteristic_life`
#'   (Weibull). Under [categorical_likelihood()], `latent`
#'   and `probability` are arrays of points by classes by draws, `observation` holds labels, and
#'   `mean` and `latent_covariance` run over the points within each class.
#' @inheritSection sample_gp_prior Size
#' @section Stability:
#' Stable for exact models, and experimental for latent ones. See [latentgp-package] for the policy.
#' @examples
#' model <- fit_latent_gp(
#'   time(discoveries), discoveries, matern32_kernel(0.25, length_scale = 10),
#'   poisson_likelihood(),
#'   mean = constant_mean(1)
#' )
#' decade <- sample_gp_posterior(model, 1960:1969, n_draws = 1000, type = "observation", seed = 1)
#' quantile(colSums(decade$observation), c(0.05, 0.5, 0.95))
#' @export
sample_gp_posterior <- function(model, x, n_draws = 1L, ...) {
  check_supplied(c(model = missing(model)))
  UseMethod("sample_gp_posterior")
}

#' @export
sample_gp_posterior.default <- function(model, x, n_draws = 1L, ...) {
  check_model(model)
}

#' @rdname sample_gp_posterior
#' @export
sample_gp_posterior.gaussianprocesses_model <- function(
    model, x, n_draws = 1L, type = c("latent", "observation"), observation_noise_variance = NULL,
    seed = NULL, initial_jitter = 0, fallback_jitter = 1e-10, jitter_multiplier = 10,
    max_attempts = 8L, symmetry_tolerance = sqrt(.Machine$double.eps), ...) {
  chkDots(...)
  inducing <- has_inducing_points(model)
  model <- if (inducing) check_inducing_model(model) else check_model(model, "exact")
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  x <- as_new_inputs(x, model$x)
  noise <- if (wants_observations(type)) {
    new_noise(model, observation_noise_variance, nrow(x))
  } else if (!is.null(observation_noise_variance)) {
    refuse("`observation_noise_variance` needs `type = \"observation\"`: latent draws have none.")
  }
  add_noise <- function(latent) {
    if (!is.null(noise)) {
      observation <- latent + sqrt(noise) * stats::rnorm(length(latent))
      list(observation = observation, observation_noise_variance = noise)
    }
  }
  draws <- with_seed(seed, posterior_draws(model, x, n_draws, jitter, add_noise))
  new_samples(x, "posterior", if (inducing) model$approximation else "exact", draws, seed)
}

#' @export
sample_gp_posterior.gaussianprocesses_sparse_model <- sample_gp_posterior.gaussianprocesses_model

#' @rdname sample_gp_posterior
#' @export
sample_gp_posterior.gaussianprocesses_latent_model <- function(
    model, x, n_draws = 1L, type = c("latent", "observation"), seed = NULL, exposure = NULL,
    initial_jitter = 0, fallback_jitter = 1e-10, jitter_multiplier = 10, max_attempts = 8L,
    symmetry_tolerance = sqrt(.Machine$double.eps), trials = NULL, ...) {
  chkDots(...)
  model <- check_model(model, "latent")
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  x <- as_new_inputs(x, model$x)
  observations <- wants_observations(type)
  if (observations) require_extents(model, exposure, trials, "draw responses")
  extents <- response_extents(model$likelihood, nrow(x), exposure, trials)
  respond <- function(latent) {
    draws <- outcome_of(model$likelihood)$draws
    draws(model$likelihood, latent, model$response_levels, extents, observations)
  }
  draws <- with_seed(seed, posterior_draws(model, x, n_draws, jitter, respond))
  samples <- new_samples(x, "posterior", latent_methods[[model$method]]$long, draws, seed)
  if (is.null(exposure) && has_exposure(model)) attr(samples, "per_unit_exposure") <- TRUE
  samples
}

#' @param type The argument, any R object.
#' @noRd
wants_observations <- function(type) {
  check_choice(type, "type", c("latent", "observation")) == "observation"
}

#' Refuse to let a model's exposure or trials fall silently to 1
#'
#' @param model Checked model.
#' @param exposure,trials The arguments, perhaps `NULL`.
#' @param purpose String that completes "must be given to".
#' @noRd
require_extents <- function(model, exposure, trials, purpose) {
  lost <- c(
    exposure = is.null(exposure) && has_exposure(model),
    trials = is.null(trials) && any(model$trials != 1)
  )
  if (any(lost)) {
    name <- names(lost)[lost][1L]
    refuse(
      "`", name, "` must be given to ", purpose, ", because the model was fitted with it. ",
      "Give one value per point, or `", name, " = 1`."
    )
  }
}

#' Draw latent values, and then whatever depends on them
#'
#' @param model Checked model.
#' @param x Numeric matrix from `as_new_inputs()`.
#' @param n_draws The argument, any R object.
#' @param jitter List from `jitter_policy()`.
#' @param respond Function of the latent draws that gives a named list of further fields.
#' @return The list that `new_samples()` takes.
#' @noRd
posterior_draws <- function(model, x, n_draws, jitter, respond) {
  dense <- has_inducing_points(model) || is.null(model$approximation)
  n_draws <- check_draws(n_draws, nrow(x) * latent_functions(model), dense)
  sampler <- posterior_sampler(model, x, jitter, function(model) if (!dense) model)
  draws <- with_sampler(sampler, function(draw) draw(n_draws))
  draws$jitter <- if (dense) sampler$root$jitter else no_jitter
  if (dense) {
    own <- sampler$covariance
    rival <- sampler[["rival"]]
    more <- function() added_by_rival(rival$share, own, rival$covariance, rival$mean - sampler$mean)
    draws$covariance <- own + tcrossprod(sampler$shifts) + if (is.null(rival)) 0 else more()
  }
  draws$responses <- respond(draws$latent)
  draws
}

no_jitter <- list(absolute = 0, relative = 0, scale = NA_real_, attempts = 0L)
