# A model may come from a damaged file, so every use starts by checking the fields that R reads.
# C checks what it reads itself.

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
  refuse_damage(model, name, damaged_fields(model))
  model
}

#' @inheritParams check_model
#' @param damaged Character vector of fields; if it is empty, nothing happens.
#' @noRd
refuse_damage <- function(model, name, damaged) {
  if (length(damaged) > 0L) {
    refuse_format(model, name, paste0(
      "has missing or damaged fields: ", format_names(damaged), ". Fit the model again."
    ))
  }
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
  if (!is.matrix(x) || !holds_numbers(x) || !is_plain_list(posterior)) {
    return(c("x", "posterior"))
  }
  n <- nrow(x)
  shape <- if (has_classes(model)) c(n, latent_functions(model))
  is_per_value <- function(name) {
    values <- model[[name]]
    holds_numbers(values, n * latent_functions(model)) && identical(dim(values), shape)
  }
  is_optional_list <- function(name) is.null(model[[name]]) || is_plain_list(model[[name]])
  sound <- c(
    y = holds_numbers(model[["y"]], n) && is.null(dim(model$y)),
    vapply(c("alpha", if (is_latent(model)) c("mode", "curvature")), is_per_value, NA),
    n_observations = identical(model[["n_observations"]], n),
    n_features = identical(model[["n_features"]], ncol(x)),
    jitter = holds_sizes(model[["jitter"]], 1L),
    log_marginal_likelihood = holds_numbers(model[["log_marginal_likelihood"]], 1L),
    kernel = is.null(model[["kernel"]]) || passes(check_kernel(model$kernel, ncol(x))),
    mean = passes(check_mean(model[["mean"]])) && suits_posterior(model$mean, posterior),
    approximation = if (is.null(posterior[["structure"]])) {
      is.null(model[["approximation"]])
    } else {
      is.list(model[["approximation"]]) &&
        inherits(model$approximation, "gaussianprocesses_approximation")
    },
    vapply(c("optimization", "mean_fit"), is_optional_list, NA),
    posterior = posterior_is_sound(posterior),
    if (is_latent(model)) sound_latent_fields(model) else sound_exact_fields(model)
  )
  c(unique(names(sound)[!sound]), if (!"kernel" %in% names(model)) "kernel")
}

#' Whether an object is plain finite doubles
#'
#' @param x Any R object.
#' @param lengths Whole numbers, of which any will do as its length; `NULL` for any but 0.
#' @noRd
holds_numbers <- function(x, lengths = NULL) {
  is.double(x) && !is.object(x) && all(is.finite(x)) &&
    if (is.null(lengths)) length(x) > 0L else any(length(x) == lengths)
}

#' @inheritParams holds_numbers
#' @noRd
holds_sizes <- function(x, lengths) {
  holds_numbers(x, lengths) && is.null(dim(x)) && all(x >= 0)
}

#' @inheritParams holds_numbers
#' @param least,most Whole numbers, the allowed range.
#' @noRd
holds_integers <- function(x, least, most = .Machine$integer.max) {
  is.integer(x) && !is.object(x) && !anyNA(x) && all(x >= least & x <= most)
}

#' Whether a mean has coefficients, and estimates them, exactly if the posterior says so
#'
#' @param mean Checked mean specification.
#' @inheritParams posterior_is_sound
#' @noRd
suits_posterior <- function(mean, posterior) {
  is.list(mean$coefficients) == !is.null(posterior[["transform"]]) &&
    (mean$type != "zero" || length(posterior[["coefficients"]]) == 0L)
}

#' @param posterior List, a model's internal field.
#' @noRd
posterior_is_sound <- function(posterior) {
  p <- length(posterior[["coefficients"]])
  transform <- posterior[["transform"]]
  jitter <- posterior[["jitter"]]
  squares <- if (is_plain_list(transform)) {
    list(transform[["shift"]], transform[["root"]], posterior[["coefficient_factor"]])
  }
  is_optional <- function(v) is.null(v) || holds_numbers(v, length(v)) && is.null(dim(v))
  is_square <- function(m) identical(dim(m), c(p, p)) && holds_numbers(m, p^2) && all(diag(m) > 0)
  all(
    holds_numbers(posterior[["coefficients"]], p),
    is_plain_list(jitter) &&
      all(vapply(jitter[c("absolute", "relative", "scale")], holds_numbers, NA, 1L)),
    is_optional(posterior[["gamma"]]), is_optional(posterior[["low_rank"]]),
    length(posterior[["gamma"]]) == if (is.null(transform)) 0L else p,
    if (is_plain_list(transform)) holds_numbers(transform[["center"]], p) else is.null(transform),
    is_plain_list(transform) || is.null(posterior[["coefficient_factor"]]),
    vapply(squares, is_square, NA)
  )
}

#' @inheritParams damaged_fields
#' @noRd
sound_exact_fields <- function(model) {
  n <- nrow(model$x)
  c(
    noise_variance = holds_sizes(model[["noise_variance"]], c(1L, n)),
    training_noise_variance = holds_sizes(model[["training_noise_variance"]], n),
    cholesky_attempts = holds_integers(model[["cholesky_attempts"]], 0L),
    posterior = holds_numbers(model$posterior[["latent"]], n)
  )
}

#' @inheritParams damaged_fields
#' @noRd
sound_latent_fields <- function(model) {
  likelihood <- model[["likelihood"]]
  traits <- if (passes(check_likelihood(likelihood))) likelihood_traits(likelihood)
  is_extent <- function(name, present) {
    if (isTRUE(present)) holds_sizes(model[[name]], nrow(model$x)) else is.null(model[[name]])
  }
  levels <- model[["response_levels"]]
  c(
    likelihood = !is.null(traits),
    exposure = is_extent("exposure", traits$takes_exposure),
    trials = is_extent("trials", traits$takes_trials),
    weights = is_extent("weights", !is.null(model[["weights"]])),
    method = is_one_of(model[["method"]], names(latent_methods)),
    laplace = is_plain_list(model[["laplace"]]),
    response_levels = if (has_classes(model)) {
      is.list(model[["mean"]]) && identical(levels, .subset2(model$mean, "classes")) &&
        identical(colnames(model[["mode"]]), levels)
    } else {
      is.null(levels) || is.character(levels) && length(levels) == 2L
    },
    y = !has_classes(model) || is.double(model[["y"]]) && all(model$y %in% seq_along(levels))
  )
}
