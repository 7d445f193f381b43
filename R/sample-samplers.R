# A sampler holds what it takes to draw from a posterior at some points, a batch at a time.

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
  nearby <- with_nearby(list(mean = numeric(size)), model, read_predictions(model, x), FALSE)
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
