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

#' What all draws at some points share, as a plain list that a worker can take
#'
#' @inheritParams normal_sampler
#' @param surrogates `NULL`, or an integer vector: for each point, the one whose shifts it takes.
#' @return That of `normal_sampler()`, with the hyperparameters' `shifts`; and the same for any
#'   `rival`, with its `share`.
#' @noRd
posterior_sampler <- function(model, x, jitter, source_of,
                              integrate = predicts_with_coefficient_error(model),
                              surrogates = NULL) {
  sampler <- normal_sampler(model, x, jitter, source_of, integrate)
  rival <- rival_model(model)
  if (!is.null(rival)) {
    share <- model$posterior$points$rival$share
    sampler$rival <- c(normal_sampler(rival, x, jitter, source_of, TRUE), share = share)
  }
  if (!is.null(surrogates)) x <- x[unique(surrogates), , drop = FALSE]
  size <- nrow(x) * latent_functions(model)
  nearby <- with_nearby(list(mean = numeric(size)), model, read_predictions(model, x, FALSE))
  sampler$shifts <- if (is.null(nearby[["nearby"]])) matrix(0, size, 0L) else mean_shifts(nearby)
  if (!is.null(surrogates)) {
    sampler$shifts <- sampler$shifts[match(surrogates, unique(surrogates)), , drop = FALSE]
  }
  sampler
}

#' What it takes to draw from a model's posterior at its own parameters
#'
#' @inheritParams posterior_draws
#' @inheritParams latent_posterior
#' @param source_of Function of the model. It gives `NULL` to factorize the joint covariance;
#'   `"anchors"` for `anchored_sampler()`; or a model without a dense kernel, whose session draws
#'   the deviations from the mean in linear time.
#' @return A list of the `mean`, unless the source will give it; and either the `covariance` and its
#'   `root`, or the `source`, `x` and `integrate`.
#' @noRd
normal_sampler <- function(model, x, jitter, source_of, integrate) {
  source <- source_of(model)
  if (identical(source, "anchors")) {
    return(anchored_sampler(model, x, jitter, integrate))
  }
  if (!is.null(source)) {
    mean <- if (!identical(source, model)) latent_posterior(model, x, FALSE)$mean
    return(list(mean = mean, source = source, x = x, integrate = integrate))
  }
  latent <- if (has_inducing_points(model)) {
    inducing_posterior(model, x, joint = TRUE)
  } else {
    latent_posterior(model, x, joint = TRUE, integrate = integrate)
  }
  prior_scale <- if (is.null(model$kernel)) 0 else mean(finite_variances(model$kernel, x))
  root <- posterior_root(latent$joint, prior_scale, jitter)
  list(mean = latent$mean, covariance = latent$joint, root = root)
}

#' Run `action(draw)`, where `draw(count)` makes so many further draws
#'
#' @param sampler List from `posterior_sampler()`.
#' @param action Function. `draw()` gives it a list of the `latent` draws, their `mean`, and the
#'   standard `normal` variates that multiplied the `shifts`.
#' @param centred Flag. The rival's draws then lie on either side of the model's own mean, so that
#'   all draws have its estimate and standard error. Otherwise they keep the mean that suits their
#'   variance, as the mean of a nonlinear function needs.
#' @noRd
with_sampler <- function(sampler, action, centred = TRUE) {
  with_normal_sampler(sampler, function(mean, own, times) {
    with_normal_sampler(sampler[["rival"]], function(rival_mean, rival, times) {
      action(function(count) {
        is_rival <- if (is.null(rival)) FALSE else stats::runif(count) < sampler$rival$share
        if (any(is_rival)) {
          sides <- if (centred) sample(c(-1, 1), sum(is_rival), TRUE) else rep(1, sum(is_rival))
          latent <- matrix(0, length(mean), count)
          latent[, is_rival] <- rival(sum(is_rival)) + outer(rival_mean - mean, sides - 1)
          if (!all(is_rival)) latent[, !is_rival] <- own(sum(!is_rival))
        } else {
          latent <- own(count)
        }
        normal <- matrix(stats::rnorm(ncol(sampler$shifts) * count), ncol = count)
        if (length(normal) > 0L) latent <- latent + sampler$shifts %*% normal
        list(latent = latent, mean = mean, normal = normal)
      })
    })
  })
}

#' Run `action(mean, draw, times)`
#'
#' `draw(count)` gives a matrix of draws about that mean, and `times(columns)` multiplies a matrix
#' by their covariance.
#'
#' @param sampler List from `normal_sampler()`, or `NULL` to pass `NULL` for all.
#' @param action Function.
#' @noRd
with_normal_sampler <- function(sampler, action) {
  if (is.null(sampler)) {
    return(action(NULL, NULL, NULL))
  }
  if (!is.null(sampler[["loadings"]])) {
    return(action(sampler$mean, function(count) anchored_draws(sampler, count), function(columns) {
      crossprod(sampler$loadings, sampler$loadings %*% columns) + sampler$sd^2 * columns
    }))
  }
  source <- sampler[["source"]]
  if (is.null(source)) {
    draw <- function(count) normal_draws(sampler$mean, NULL, sampler$root, count)$latent
    return(action(sampler$mean, draw, function(columns) sampler$covariance %*% columns))
  }
  with_fitted_session(source, integrate = sampler$integrate, function(session) {
    mean <- session_posterior(session, source, sampler$x, variance = FALSE, sampler = TRUE)$mean
    if (!is.null(sampler[["mean"]])) mean <- sampler$mean
    draw <- function(count) {
      latent <- mean + session_draws(session, count)
      check_computed(sum(latent), "A draw")
      latent
    }
    action(mean, draw, function(columns) {
      .Call(ffi_session_covariance_times, session$handle, columns)
    })
  })
}

#' Factorize a posterior covariance
#'
#' It is a difference of terms as large as the prior variance and carries their rounding error,
#' which jitter on its own scale may be too small to cover.
#'
#' @param covariance Numeric matrix with a non-negative diagonal.
#' @param prior_scale Number: the mean prior variance.
#' @param jitter List from `jitter_policy()`.
#' @noRd
posterior_root <- function(covariance, prior_scale, jitter) {
  own_scale <- mean(diag(covariance))
  on_own_scale <- function() .Call(ffi_cholesky, covariance, jitter)
  on_prior_scale <- function(earlier_attempts) {
    # The policy takes 1 as the scale of a zero diagonal.
    ratio <- prior_scale / if (own_scale > 0) own_scale else 1
    jitter$initial <- ratio * jitter$initial
    jitter$fallback <- ratio * jitter$fallback
    root <- .Call(ffi_cholesky, covariance, jitter)
    root$jitter$relative <- root$jitter$relative / ratio
    root$jitter$scale <- prior_scale
    root$jitter$attempts <- root$jitter$attempts + earlier_attempts
    root
  }
  if (prior_scale <= own_scale) {
    return(on_own_scale())
  }
  if (own_scale == 0) {
    return(on_prior_scale(0L))
  }
  tryCatch(
    on_own_scale(),
    gaussianprocesses_numerical_error = function(error) on_prior_scale(jitter$attempts)
  )
}
