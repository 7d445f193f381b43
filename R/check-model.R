# A model may come from a damaged file, so every use starts by checking the fields that R reads.
# C checks what it reads itself.

#' Check that an argument is a whole model in a format that this version reads
#'
#' @param model The argument, any R object.
#' @param kind String: `"any"`, `"exact"` or `"latent"`.
#' @param name String, the argument's name.
#' @param fields Character vector of the only fields that the caller reads, or `NULL` for all.
#' @noRd
check_model <- function(model, kind = "any", name = "model", fields = NULL) {
  wanted <- model_kinds[[kind]]
  check_class(model, name, wanted$classes, paste(wanted$sources, "or an optimiser"))
  version <- check_format(model, name)
  damaged <- damaged_fields(model, fields)
  if (!is.null(damaged)) refuse_damage(model, name, damaged)
  if (version == 1L && is.null(fields)) migrate_model(model) else model
}

model_kinds <- list(
  exact = list(classes = c("model", "state_space_model"), sources = "`fit_gp()`"),
  latent = list(classes = "latent_model", sources = "`fit_latent_gp()`"),
  any = list(
    classes = c("model", "latent_model", "state_space_model"),
    sources = "`fit_gp()`, `fit_latent_gp()`"
  )
)

#' The version of a model's format, which must be one that is known
#'
#' @inheritParams check_model
#' @noRd
check_format <- function(model, name) {
  found <- .Call(ffi_format_version, model)
  if (found < 1L || found > schema_version) {
    refuse_format(model, name, paste0(
      "was not saved by latentgp in a format up to ", schema_version, " (its `schema_version` is ",
      describe(.subset2(model, "schema_version")), "). Update latentgp, or fit the model again."
    ))
  }
  found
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
    found_schema = model[["schema_version"]], supported_schemas = seq_len(schema_version),
    package_version = model[["package_version"]]
  )
}

#' The names of fields that do not have the type and size they should
#'
#' @param model List of a model class.
#' @inheritParams check_model
#' @param checks Named list like `shared_field_checks`, or `NULL` for an exact or latent model's.
#' @noRd
damaged_fields <- function(model, fields = NULL, checks = NULL) {
  if (is.null(checks)) {
    kind <- if (.Call(ffi_has_class, model, "latent_model")) "latent" else "exact"
    checks <- field_checks[[kind]]
  }
  # With a class, each `$` would first look for a method, which takes longer than most checks.
  model <- unclass(model)
  if (!is.matrix(model[["x"]]) || !is_plain_list(model[["posterior"]])) {
    return(c("x", "posterior"))
  }
  n <- dim(model$x)[1L]
  damaged <- NULL
  for (field in if (is.null(fields)) names(checks) else fields) {
    is_sound <- checks[[field]]
    if (!is.null(is_sound) && !is_sound(model, n)) damaged <- c(damaged, field)
  }
  damaged
}

# For each field, whether it is sound in a `model` of `n` rows.
shared_field_checks <- list(
  x = function(model, n) holds_numbers(model$x),
  y = function(model, n) holds_numbers(model[["y"]], n) && is.null(dim(model$y)),
  alpha = function(model, n) holds_latent_values(model[["alpha"]], model),
  n_observations = function(model, n) identical(model[["n_observations"]], n),
  n_features = function(model, n) identical(model[["n_features"]], ncol(model$x)),
  jitter = function(model, n) holds_sizes(model[["jitter"]], 1L),
  log_marginal_likelihood = function(model, n) {
    holds_numbers(model[["log_marginal_likelihood"]], 1L)
  },
  kernel = function(model, n) {
    kernel <- model[["kernel"]]
    if (is.null(kernel)) "kernel" %in% names(model) else kernel_is_sound(kernel, ncol(model$x))
  },
  mean = function(model, n) {
    mean_is_sound(model[["mean"]]) && suits_posterior(model$mean, model$posterior)
  },
  approximation = function(model, n) {
    sizes <- model[["approximation"]]
    if (is.null(model$posterior[["structure"]])) {
      is.null(sizes)
    } else {
      is.list(sizes) && inherits(sizes, "gaussianprocesses_approximation")
    }
  },
  optimization = function(model, n) is_optional_list(model[["optimization"]]),
  mean_fit = function(model, n) is_optional_list(model[["mean_fit"]]),
  posterior = function(model, n) posterior_is_sound(model$posterior),
  points = function(model, n) is.null(model$posterior[["points"]]) || points_are_sound(model),
  coefficients = function(model, n) {
    values <- model$posterior[["coefficients"]]
    holds_numbers(values, length(values))
  }
)

exact_field_checks <- list(
  derivative = function(model, n) {
    given <- model[["derivative"]]
    is.null(given) || holds_integers(given, 0L) && is.null(dim(given)) &&
      passes(check_derivative(given, model$x, model[["kernel"]], model[["approximation"]]))
  },
  noise_variance = function(model, n) holds_sizes(model[["noise_variance"]], c(1L, n)),
  training_noise_variance = function(model, n) holds_sizes(model[["training_noise_variance"]], n),
  cholesky_attempts = function(model, n) holds_integers(model[["cholesky_attempts"]], 0L),
  latent = function(model, n) holds_numbers(model$posterior[["latent"]], n),
  time = function(model, n) is.null(model[["time"]]) || time_record_is_sound(model$time)
)

latent_field_checks <- list(
  mode = function(model, n) holds_latent_values(model[["mode"]], model),
  curvature = function(model, n) holds_latent_values(model[["curvature"]], model),
  likelihood = function(model, n) {
    passes(check_likelihood(model[["likelihood"]])) && has_family_data(model)
  },
  censoring = function(model, n) is.null(model[["censoring"]]) || holds_widths(model$censoring, n),
  parameter_design = function(model, n) {
    design <- model[["parameter_design"]]
    columns <- if (is.list(model[["likelihood"]])) length(.subset2(model$likelihood, "targets"))
    is.null(design) || holds_numbers(design) && identical(dim(design), c(n, columns))
  },
  exposure = function(model, n) is.null(model[["exposure"]]) || holds_sizes(model$exposure, n),
  trials = function(model, n) is.null(model[["trials"]]) || holds_sizes(model$trials, n),
  weights = function(model, n) is.null(model[["weights"]]) || holds_sizes(model$weights, n),
  method = function(model, n) is_one_of(model[["method"]], names(latent_methods)),
  laplace = function(model, n) is_plain_list(model[["laplace"]]),
  response_levels = function(model, n) outcome_of(model[["likelihood"]])$has_sound_levels(model)
)

field_checks <- list(
  exact = c(shared_field_checks, exact_field_checks),
  latent = c(shared_field_checks, latent_field_checks)
)

#' Whether a model names so many levels, and each response is the number of one
#'
#' @param model A latent model.
#' @param count Whole number.
#' @noRd
codes_levels <- function(model, count) {
  levels <- model[["response_levels"]]
  is.character(levels) && length(levels) == count && is.double(model[["y"]]) &&
    all(model$y %in% seq_along(levels))
}

#' Whether `x` can be the `censoring` of `n` responses
#'
#' @param x Any R object.
#' @param n Whole number.
#' @noRd
holds_widths <- function(x, n) {
  is.double(x) && !is.object(x) && is.null(dim(x)) && length(x) == n &&
    isTRUE(all(x >= 0 | x == -Inf))
}

#' Whether a model has the exposure, trials and censoring that its family takes, and no others
#'
#' @param model A latent model whose likelihood is sound.
#' @noRd
has_family_data <- function(model) {
  traits <- likelihood_traits(model$likelihood)
  traits$takes_exposure == !is.null(model[["exposure"]]) &&
    traits$takes_censoring == !is.null(model[["censoring"]]) &&
    (traits$averages_trials || traits$takes_trials == !is.null(model[["trials"]]))
}

#' @inheritParams holds_numbers
#' @inheritParams damaged_fields
#' @noRd
holds_latent_values <- function(x, model) {
  functions <- latent_functions(model)
  shape <- if (functions > 1L) c(nrow(model$x), functions)
  holds_numbers(x, nrow(model$x) * as.double(functions)) && identical(dim(x), shape)
}

#' @inheritParams holds_numbers
#' @noRd
is_optional_list <- function(x) {
  is.null(x) || is_plain_list(x)
}

#' Whether an object is plain finite doubles
#'
#' @param x Any R object.
#' @param lengths Whole numbers, of which any will do as its length; `NULL` for any but 0.
#' @noRd
holds_numbers <- function(x, lengths = NULL) {
  .Call(ffi_are_numbers, x, lengths, "any")
}

#' @inheritParams holds_numbers
#' @noRd
holds_sizes <- function(x, lengths) {
  .Call(ffi_are_numbers, x, lengths, "non-negative") && is.null(dim(x))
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
  mean <- unclass(mean)
  is.list(mean$coefficients) == !is.null(posterior[["transform"]]) &&
    (mean$type != "zero" || length(posterior[["coefficients"]]) == 0L)
}

#' @param posterior List, a model's internal field.
#' @noRd
posterior_is_sound <- function(posterior) {
  jitter <- posterior[["jitter"]]
  sound <- is_plain_list(jitter) && estimates_are_sound(posterior)
  for (name in c("absolute", "relative", "scale")) {
    sound <- sound && .Call(ffi_are_numbers, jitter[[name]], 1L, "any")
  }
  for (v in posterior[c("gamma", "low_rank")]) {
    sound <- sound && (is.null(v) || holds_numbers(v, length(v)) && is.null(dim(v)))
  }
  sound
}

#' Whether a posterior has all that goes with estimated coefficients, or none of it
#'
#' @inheritParams posterior_is_sound
#' @noRd
estimates_are_sound <- function(posterior) {
  transform <- posterior[["transform"]]
  factor <- posterior[["coefficient_factor"]]
  if (is.null(transform)) {
    return(is.null(factor) && length(posterior[["gamma"]]) == 0L)
  }
  p <- length(posterior[["coefficients"]])
  is_plain_list(transform) && all(
    length(posterior[["gamma"]]) == p, holds_numbers(transform[["center"]], p),
    is_root(transform[["shift"]], p), is_root(transform[["root"]], p), is_root(factor, p)
  )
}

#' Whether an object is a finite square matrix with a positive diagonal, as a Cholesky factor is
#'
#' @inheritParams holds_numbers
#' @param order Whole number of rows.
#' @noRd
is_root <- function(x, order) {
  identical(dim(x), c(order, order)) && holds_numbers(x, order^2) && all(diag(x) > 0)
}
