# The one prediction path, for exact and latent models.

#' The posterior of the latent function at new points
#'
#' @param model Checked model.
#' @param x Numeric matrix from `as_new_inputs()`.
#' @param variance,joint Flags: whether variances and the joint covariance are needed.
#' @param integrate Flag: whether the uncertainty of estimated coefficients is included.
#' @inheritParams predict_gp
#' @return A list of `mean`, and as asked `variance` and `joint`.
#' @noRd
latent_posterior <- function(model, x, variance = TRUE, joint = FALSE,
                             integrate = predicts_with_coefficient_error(model),
                             variance_tolerance = sqrt(.Machine$double.eps), block_size = NULL) {
  if (joint) {
    check_memory(
      nrow(x) * latent_functions(model), 4, paste("The joint covariance of", nrow(x), "points"),
      "Use fewer points in `x`."
    )
  }
  workers <- if (variance && !joint) prediction_workers(model, nrow(x)) else 1L
  if (workers == 1L) {
    return(posterior_here(x, model, integrate, variance, joint, variance_tolerance, block_size))
  }
  shares <- lapply(even_runs(nrow(x), workers), function(rows) x[rows, , drop = FALSE])
  parts <- plan_lapply(
    shares, posterior_here, model, integrate,
    variance_tolerance = variance_tolerance, block_size = block_size
  )
  lapply(c(mean = "mean", variance = "variance"), function(name) {
    columns <- lapply(parts, function(part) matrix(part[[name]], ncol = latent_functions(model)))
    c(do.call(rbind, columns))
  })
}

#' The same, in this process
#'
#' @inheritParams latent_posterior
#' @param ... Further arguments of `session_posterior()`.
#' @noRd
posterior_here <- function(x, model, integrate, variance = TRUE, joint = FALSE, ...) {
  means_only <- !variance && !joint
  with_fitted_session(model, integrate = integrate, means_only = means_only, function(session) {
    session_posterior(session, model, x, variance, joint, ...)
  })
}

#' The same, in the model's open session. A softmax model's results are stacked by class.
#'
#' @param session List from `with_fitted_session()`.
#' @param design List with the `offset` and the `columns` of the mean at `x`.
#' @inheritParams latent_posterior
#' @inheritParams session_predict
#' @noRd
session_posterior <- function(session, model, x, variance = TRUE, joint = FALSE,
                              variance_tolerance = sqrt(.Machine$double.eps), block_size = NULL,
                              design = mean_design(model$mean, x, model$posterior$transform),
                              sampler = FALSE, subtract = NULL) {
  tolerance <- check_number(variance_tolerance, "variance_tolerance", "non-negative")
  block <- if (is.null(block_size)) 0L else check_count(block_size, "block_size")
  model <- unclass(model) # so that `$` looks for no method
  force(design)
  functions <- session$problem$functions
  if (functions > 1L) x <- x[rep(seq_len(nrow(x)), functions), , drop = FALSE]
  predict_at <- function(x, basis) {
    session_predict(
      session, x, basis, variance, joint, sampler, block,
      max(0L, model$posterior$structure[["reach"]]), model[["predicted_summands"]],
      subtract = subtract
    )
  }
  is_pointwise <- functions == 1L && !joint && !sampler && is.null(subtract)
  rows <- if (is_pointwise) repeats_together(x, model$posterior$structure[["terms"]])
  if (is.null(rows)) {
    result <- predict_at(x, design$columns)
  } else {
    result <- predict_at(x[rows, , drop = FALSE], design$columns[rows, , drop = FALSE])
    result <- lapply(result, function(values) if (!is.null(values)) replace(values, rows, values))
  }
  plugged <- if (is.null(session$problem$layer)) model$posterior$gamma
  result$mean <- result$mean + subtract_pairs(prior_mean(design, plugged), subtract)
  for (part in result) check_computed(part, "The prediction")
  if (any(result$variance < 0)) {
    result$variance <- clip_variance(result$variance, kernel_diagonal(model$kernel, x), tolerance)
  }
  if (joint) result$joint[seq.int(1, length(result$joint), nrow(x) + 1)] <- result$variance
  result
}

#' An order of the rows that keeps together those at one place in a sparse field, or `NULL`
#'
#' C finds a place's neighbours once in each block of 4,096 rows, but a map at many times repeats
#' its places further apart. They move in runs, as adjacent places share the work of a variance.
#'
#' @inheritParams latent_posterior
#' @param terms The `terms` of a sparse structure, or `NULL`.
#' @noRd
repeats_together <- function(x, terms) {
  if (nrow(x) <= 4096L || length(terms) < 2L) {
    return(NULL)
  }
  for (term in Filter(function(term) term$kind == "field" && !term$sorted, terms)) {
    places <- row_groups(x, term$columns)
    if (2L * length(places$first) <= nrow(x)) {
      return(order(match(places$index, unique(places$index)) %/% 64L))
    }
  }
}

#' The posterior variances at the training inputs, which cost less than predicting there
#'
#' @inheritParams session_posterior
#' @noRd
training_variances <- function(session) {
  pmax(.Call(ffi_session_marginals, session$handle)$variance, 0)
}

#' `latent_posterior()` at the training inputs. Only a latent model gives variances so.
#'
#' @inheritParams latent_posterior
#' @noRd
training_posterior <- function(model, variance, integrate) {
  list(
    mean = training_latent(model),
    variance = if (variance) with_fitted_session(model, training_variances, integrate)
  )
}

#' The same, as a `read` for `at_points()`
#'
#' @inheritParams session_finish
#' @param wanted Flag: whether variances are needed.
#' @noRd
read_training <- function(session, fit, wanted) {
  list(mean = fit$latent, variance = if (wanted) training_variances(session))
}

#' @param values Numeric vector with a value for each point, or one for all.
#' @inheritParams session_predict
#' @noRd
subtract_pairs <- function(values, subtract) {
  if (is.null(subtract)) {
    return(values)
  }
  pairs <- matrix(values, 2L, length(subtract))
  c(rbind(pairs[1L, ], pairs[2L, ] - subtract * pairs[1L, ]))
}

#' Whether predictions include the uncertainty of the coefficients by default
#'
#' @inheritParams latent_posterior
#' @noRd
predicts_with_coefficient_error <- function(model) {
  method <- mean_treatment(model$mean, length(model$posterior$coefficients))$method
  method == "vague" || method == "gaussian" || method == "reml" && is_latent(model)
}

#' Set to zero the variances that rounding has made negative
#'
#' @param variance,prior_variance Numeric vectors.
#' @param tolerance Number, relative to the largest prior variance.
#' @noRd
clip_variance <- function(variance, prior_variance, tolerance) {
  if (min(variance) < -tolerance * max(prior_variance)) {
    stop_gp("numerical", paste0(
      "A predictive variance is ", format_number(min(variance), 3L), ", further below zero than ",
      "`variance_tolerance` allows. Fit the model with more noise or `initial_jitter`."
    ))
  }
  pmax(variance, 0)
}

#' @param mean,sd Numeric vectors.
#' @param level Number between 0 and 1.
#' @noRd
normal_interval <- function(mean, sd, level) {
  half <- stats::qnorm((1 - level) / 2, lower.tail = FALSE) * sd
  cbind(lower = mean - half, upper = mean + half)
}
