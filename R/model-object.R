# The saved form of a model, and the way from it back to a session.

schema_version <- 1L

#' @param class String.
#' @param problem List from `new_problem()`.
#' @param fit List from `session_fit()`.
#' @param posterior List from `session_finish()`.
#' @param fields Named list of the fields particular to the class.
#' @noRd
new_model <- function(class, problem, fit, posterior, fields) {
  warn_about_sizes(problem$approximation)
  shared <- list(
    approximation = problem$approximation, log_marginal_likelihood = fit$value,
    n_observations = nrow(fields$x), n_features = ncol(fields$x), schema_version = schema_version,
    package_version = unname(getNamespaceVersion("latentgp")), package = "latentgp",
    posterior = posterior
  )
  model <- replace(fields, names(shared), shared)
  class(model) <- class
  model
}

#' @param model Any R object.
#' @noRd
is_latent <- function(model) {
  inherits(model, "gaussianprocesses_latent_model")
}

#' @param model List of a model class.
#' @noRd
has_classes <- function(model) {
  is_categorical(model[["likelihood"]])
}

#' The number of latent values at each point
#'
#' @inheritParams has_classes
#' @noRd
latent_functions <- function(model) {
  if (has_classes(model)) length(model[["response_levels"]]) else 1L
}

#' Check that an argument is a whole model in a format that this version reads
#'
#' @param model The argument, any R object.
#' @param kind String: `"any"`, `"exact"` or `"latent"`.
#' @param name String, the argument's name.
#' @noRd
check_model <- function(model, kind = "any", name = "model") {
  classes <- switch(kind, exact = "model", latent = "latent_model", c("model", "latent_model"))
  sources <- c(model = "`fit_gp()`", latent_model = "`fit_latent_gp()`")[classes]
  check_class(model, name, classes, paste(paste(sources, collapse = ", "), "or an optimiser"))
  found <- model[["schema_version"]]
  if (!identical(model[["package"]], "latentgp") || !identical(found, schema_version)) {
    refuse_format(model, name, paste0(
      "was not saved by latentgp in format ", schema_version, " (its `schema_version` is ",
      describe(found), "). Update latentgp, or fit the model again."
    ))
  }
  damaged <- damaged_fields(model)
  if (length(damaged) > 0L) {
    refuse_format(model, name, paste0(
      "has missing or damaged fields: ", format_names(damaged), ". Fit the model again."
    ))
  }
  model
}

#' @inheritParams check_model
#' @param problem String that completes the message.
#' @noRd
refuse_format <- function(model, name, problem) {
  stop_gp(
    "model_format", paste0("`", name, "` ", problem),
    found_schema = model[["schema_version"]], supported_schemas = schema_version,
    package_version = model[["package_version"]]
  )
}

#' The names of fields that do not have the type and size they should
#'
#' @param model List of a model class.
#' @noRd
damaged_fields <- function(model) {
  x <- model[["x"]]
  posterior <- model[["posterior"]]
  if (!is.matrix(x) || !holds_numbers(x, max(1L, length(x))) || !is.list(posterior)) {
    return(c("x", "posterior"))
  }
  n <- nrow(x)
  per_value <- if (is_latent(model)) c("mode", "curvature") else "training_noise_variance"
  values <- n * latent_functions(model)
  sound <- c(
    y = holds_numbers(model[["y"]], n),
    vapply(c("alpha", per_value), function(name) holds_numbers(model[[name]], values), NA),
    n_observations = identical(model[["n_observations"]], n),
    n_features = identical(model[["n_features"]], ncol(x)),
    jitter = holds_numbers(model[["jitter"]], 1L),
    log_marginal_likelihood = holds_numbers(model[["log_marginal_likelihood"]], 1L),
    kernel = is.null(model[["kernel"]]) || inherits(model$kernel, "gaussianprocesses_kernel"),
    mean = inherits(model[["mean"]], "gaussianprocesses_mean"),
    posterior = posterior_is_sound(posterior),
    if (is_latent(model)) sound_latent_fields(model) else sound_exact_fields(model)
  )
  c(names(sound)[!sound], if (!"kernel" %in% names(model)) "kernel")
}

#' @param x Any R object.
#' @param length Whole number, or several of which any will do.
#' @noRd
holds_numbers <- function(x, length) {
  is.double(x) && length(x) %in% length && all(is.finite(x))
}

#' @param posterior List, a model's internal field.
#' @noRd
posterior_is_sound <- function(posterior) {
  p <- length(posterior[["coefficients"]])
  transform <- posterior[["transform"]]
  squares <- if (is.list(transform)) {
    list(transform[["shift"]], transform[["root"]], posterior[["coefficient_factor"]])
  }
  is_square <- function(m) identical(dim(m), c(p, p)) && holds_numbers(m, p^2) && all(diag(m) > 0)
  all(
    holds_numbers(posterior[["coefficients"]], p), is.list(posterior[["jitter"]]),
    holds_numbers(c(numeric(), posterior[["gamma"]]), if (is.null(transform)) 0L else p),
    is.null(transform) || is.list(transform) && holds_numbers(transform[["center"]], p),
    vapply(squares, is_square, NA)
  )
}

#' @inheritParams damaged_fields
#' @noRd
sound_exact_fields <- function(model) {
  n <- nrow(model$x)
  c(
    noise_variance = holds_numbers(model[["noise_variance"]], c(1L, n)),
    posterior = holds_numbers(model$posterior[["latent"]], n)
  )
}

#' @inheritParams damaged_fields
#' @noRd
sound_latent_fields <- function(model) {
  likelihood <- model[["likelihood"]]
  family <- if (inherits(likelihood, "gaussianprocesses_likelihood")) likelihood[["family"]]
  traits <- if (is.character(family) && length(family) == 1L) likelihood_traits(likelihood)
  n <- nrow(model$x)
  c(
    likelihood = !is.null(traits),
    exposure = !isTRUE(traits$takes_exposure) || holds_numbers(model[["exposure"]], n),
    trials = !isTRUE(traits$takes_trials) || holds_numbers(model[["trials"]], n),
    method = isTRUE(model[["method"]] %in% names(latent_methods)),
    laplace = is.list(model[["laplace"]]),
    response_levels = !has_classes(model) ||
      is.list(model[["mean"]]) && identical(model[["response_levels"]], model$mean[["classes"]])
  )
}

#' The posterior mean or mode at the training inputs
#'
#' @param model Checked model.
#' @noRd
training_latent <- function(model) {
  if (is_latent(model)) model$mode else model$posterior$latent
}

#' The problem that a fitted model solved, at its fitted parameters
#'
#' @inheritParams training_latent
#' @noRd
model_problem <- function(model) {
  design <- mean_design(check_mean(model$mean), model$x, model$posterior$transform)
  problem <- list(
    x = model$x, kernel = model$kernel, mean = model$mean, design = design,
    jitter = jitter_policy(), approximation = model$approximation,
    sparse = model$posterior$structure
  )
  if (!is_latent(model)) {
    problem <- c(problem, list(
      method = "gaussian", data = model["y"], observation = model$training_noise_variance,
      noise_variance = model$noise_variance, profile = design$method == "ml"
    ))
    return(with_layer(problem, TRUE))
  }
  problem <- c(problem, list(
    method = model$method, likelihood = model$likelihood,
    data = c(model[c("y", "exposure", "trials", "weights")], list(levels = model$response_levels)),
    observation = likelihood_values(model$likelihood), max_iterations = 100L, tolerance = 1e-14,
    start = as.vector(model$mode), classes = if (has_classes(model)) latent_functions(model),
    profile = design$method == "ml"
  ))
  with_layer(problem, coefficients_in_mode(problem))
}

#' Run `action(session)` on a fitted model, without fitting it again
#'
#' @inheritParams training_latent
#' @param action Function of the session.
#' @param integrate Flag: whether estimated coefficients are uncertain, or plugged in. `NA` follows
#'   the model's likelihood.
#' @noRd
with_fitted_session <- function(model, action, integrate = NA) {
  problem <- model_problem(model)
  if (is.na(integrate)) integrate <- coefficients_in_mode(problem)
  problem <- with_layer(problem, integrate)
  posterior <- model$posterior
  factor <- if (is_latent(model)) model$b_cholesky else model$cholesky
  if (!is.null(posterior[["factor"]])) factor <- posterior[["factor"]]
  problem$saved <- list(factor = factor, jitter = model$jitter)
  layered <- !is.null(problem$layer)
  mean <- prior_mean(problem$design, if (!layered) posterior$gamma)
  state <- list(
    f = c(training_latent(model) - mean, posterior$low_rank, if (layered) posterior$gamma),
    a = model$alpha, weights = model$curvature
  )
  with_session(problem, function(session) {
    .Call(ffi_session_restore, session$handle, problem$observation, mean, state)
    action(session)
  })
}
