# What is computed from a model with inducing points. It needs the two small factors, and no rows.

#' Predict from a model with inducing points
#'
#' As [predict_gp()]. The variance of the latent function is what the inducing points cannot explain
#' of its prior variance, plus what the data leave uncertain about the values at those points.
#'
#' @inheritParams predict_gp
#' @param model A model from [fit_sparse_gp()] or [optimize_sparse_gp()].
#' @return A list of class `gaussianprocesses_sparse_prediction`, with the fields of [predict_gp()]
#'   and the model's `approximation`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' model <- with(faithful, fit_sparse_gp(
#'   waiting, eruptions, rbf_kernel(7, 13), 0.14, n_inducing = 8
#' ))
#' predict_sparse_gp(model, c(50, 70, 90))$prediction_interval
#' @export
predict_sparse_gp <- function(model, x, interval_level = 0.95, include_covariance = FALSE,
                              variance_tolerance = sqrt(.Machine$double.eps),
                              observation_noise_variance = NULL, block_size = NULL) {
  model <- check_inducing_model(model)
  x <- as_new_inputs(x, model$x)
  level <- check_level(interval_level)
  noise <- new_noise(model, observation_noise_variance, nrow(x))
  joint <- check_flag(include_covariance, "include_covariance")
  latent <- inducing_posterior(model, x, joint, variance_tolerance, block_size)
  prediction <- normal_prediction(x, latent, noise, level)
  structure(
    append(prediction, model["approximation"], match("prediction_interval", names(prediction))),
    class = "gaussianprocesses_sparse_prediction"
  )
}

#' The list of `latent_posterior()`, for a checked model with inducing points
#'
#' @inheritParams latent_posterior
#' @noRd
inducing_posterior <- function(model, x, joint, variance_tolerance = sqrt(.Machine$double.eps),
                               block_size = NULL) {
  tolerance <- check_number(variance_tolerance, "variance_tolerance", "non-negative")
  # By default a block has as many cross-covariances as one of a dense model.
  block <- ceiling(2^20 / model$n_inducing)
  if (!is.null(block_size)) block <- check_count(block_size, "block_size")
  if (joint) {
    check_memory(
      nrow(x), 4, paste("The joint covariance of", nrow(x), "points"), "Use fewer points in `x`."
    )
    block <- nrow(x)
  }
  parts <- lapply(seq.int(1L, nrow(x), block), function(first) {
    inducing_block(model, x[first:min(first + block - 1, nrow(x)), , drop = FALSE], joint)
  })
  gather <- function(name) unlist(lapply(parts, `[[`, name))
  prior <- .Call(ffi_kernel_diagonal, model$kernel, x)
  result <- list(
    mean = fixed_mean_values(model$mean, x) + gather("mean"), variance = prior + gather("change")
  )
  result$joint <- parts[[1L]][["joint"]]
  for (part in result) check_computed(part, "The prediction")
  result$variance <- clip_variance(result$variance, prior, tolerance)
  if (joint) diag(result$joint) <- result$variance
  result
}

#' The centred `mean`, the `change` from the prior variance, and perhaps the `joint` covariance
#'
#' @inheritParams inducing_posterior
#' @noRd
inducing_block <- function(model, x, joint) {
  cross <- .Call(ffi_kernel_evaluate, model$kernel, model$inducing_points, x)
  explained <- backsolve(model$kuu_cholesky, cross, transpose = TRUE)
  uncertain <- backsolve(model$b_cholesky, explained, transpose = TRUE)
  list(
    mean = c(model$posterior$low_rank %*% explained),
    change = colSums(uncertain^2) - colSums(explained^2),
    joint = if (joint) {
      .Call(ffi_kernel_evaluate, model$kernel, x, x) - crossprod(explained) + crossprod(uncertain)
    }
  )
}

#' @param model Any R object.
#' @noRd
has_inducing_points <- function(model) {
  inherits(model, "gaussianprocesses_sparse_model")
}

#' Check that an argument is a whole model with inducing points
#'
#' @inheritParams check_model
#' @noRd
check_inducing_model <- function(model, name = "model", fields = NULL) {
  check_class(model, name, "sparse_model", "`fit_sparse_gp()` or `optimize_sparse_gp()`")
  check_format(model, name)
  refuse_damage(model, name, damaged_fields(model, fields, inducing_field_checks))
  model
}

own_inducing_checks <- list(
  kernel = function(model, n) kernel_is_sound(model[["kernel"]], ncol(model$x)),
  mean = function(model, n) mean_is_sound(model[["mean"]]),
  approximation = function(model, n) is_one_of(model[["approximation"]], c("FITC", "VFE")),
  trace_term = function(model, n) {
    trace <- model[["trace_term"]]
    is.double(trace) && !is.object(trace) && length(trace) == 1L && !is.nan(trace)
  },
  inducing_points = function(model, n) {
    points <- model[["inducing_points"]]
    is.matrix(points) && holds_numbers(points) && ncol(points) == ncol(model$x) &&
      identical(model[["n_inducing"]], nrow(points))
  },
  posterior = function(model, n) {
    m <- NROW(model[["inducing_points"]])
    is_root(model[["kuu_cholesky"]], m) && is_root(model[["b_cholesky"]], m) &&
      posterior_is_sound(model$posterior) && length(model$posterior[["low_rank"]]) == m
  }
)

inducing_field_checks <- c(
  shared_field_checks[c("x", "y", "n_observations", "n_features", "log_marginal_likelihood")],
  shared_field_checks["optimization"],
  exact_field_checks[c("noise_variance", "training_noise_variance", "latent")], own_inducing_checks
)

#' @export
predict.gaussianprocesses_sparse_model <- function(object, newdata, ...) {
  object <- check_inducing_model(object, "object", c("x", "training_noise_variance"))
  training <- list(x = object$x, observation_noise_variance = object$training_noise_variance)
  defaults <- if (missing(newdata)) training else list(x = newdata)
  call_predictor(predict_sparse_gp, object, defaults, ...)
}

#' @export
fitted.gaussianprocesses_sparse_model <- function(object, ...) {
  check_no_dots(...)
  check_inducing_model(object, "object", "latent")$posterior$latent
}

#' @export
residuals.gaussianprocesses_sparse_model <- function(object, ...) {
  check_inducing_model(object, "object", "y")$y - stats::fitted(object, ...)
}

#' @export
nobs.gaussianprocesses_sparse_model <- function(object,
                                                use.fallback = FALSE, # nolint: object_name_linter.
                                                ...) {
  check_no_dots(...)
  check_flag(use.fallback, "use.fallback")
  check_inducing_model(object, "object", "n_observations")$n_observations
}

#' @export
logLik.gaussianprocesses_sparse_model <- function(object, ...) {
  check_no_dots(...)
  fields <- c("kernel", "optimization", "log_marginal_likelihood", "n_observations")
  object <- check_inducing_model(object, "object", fields)
  structure(
    object$log_marginal_likelihood,
    df = searched_count(object), nobs = object$n_observations, class = "logLik"
  )
}

#' @export
summary.gaussianprocesses_sparse_model <- function(object, ...) {
  check_no_dots(...)
  object <- check_inducing_model(object, "object")
  summary <- new_summary(
    object, paste0("Sparse Gaussian-process regression (", object$approximation, ")"),
    noise = describe_noise(object$noise_variance),
    numerical = paste(format_jitter(object$posterior$jitter), "in the inducing-point covariance"),
    details = list(inducing_points = object$n_inducing, trace_term = signif(object$trace_term, 4L))
  )
  summary$approximation <- NULL
  summary
}

#' @export
print.gaussianprocesses_sparse_model <- function(x, ...) {
  chkDots(...)
  model <- check_inducing_model(x, "x")
  fitc <- model$approximation == "FITC"
  print_block(paste0("Sparse Gaussian-process regression model (", model$approximation, ")"), c(
    paste("observations:", model$n_observations), paste("inducing points:", model$n_inducing),
    paste("inducing selection:", model$selection_method),
    if (fitc) paste("FITC floor applications:", model$fitc_floor_count),
    paste("trace term tr(K - Q) / noise:", format_number(model$trace_term, 4L)),
    paste(
      if (fitc) "approximate" else "variational lower bound on the", "log marginal likelihood:",
      format_number(model$log_marginal_likelihood, 7L)
    ),
    search_status(model[["optimization"]])
  ))
  invisible(x)
}

#' @export
print.gaussianprocesses_sparse_prediction <- function(x, ...) {
  chkDots(...)
  print_block(paste0("Sparse Gaussian-process prediction (", x$approximation, ")"), c(
    paste("prediction points:", length(x$mean)),
    paste0("interval level: ", format_number(100 * x$interval_level), "%")
  ))
  invisible(x)
}
