# Handing a described model to the matrix interface.

#' @param object List from `describe_model()`, with its `method` and `approximation`.
#' @param design Numeric matrix from `linear_design()`.
#' @param treatment The treatment of the coefficients.
#' @param settings List of the user's further arguments.
#' @return `object`, with `gp` and what else the fit found.
#' @noRd
fit_described <- function(object, design, treatment, settings) {
  exact <- object$method == "exact"
  optimiser <- if (exact) optimize_gp else optimize_latent_gp
  arguments <- search_arguments(object, design, treatment, settings)
  found <- with_warnings_held(search_affordably(object, optimiser, arguments))
  object[names(found$value)] <- found$value
  noise_like <- if (length(object$fields) > 0L) noise_like_lengths(object$gp)
  if (length(noise_like) == 0L) found$warnings <- without_noise_warning(found$warnings, object)
  object$warnings <- raise_naming_terms(object, found$warnings)
  object["noise_like"] <- list(noise_like)
  if (!exact) {
    object$likelihood <- object$gp$likelihood
    return(object)
  }
  # A linear model is reported as lm() does it: the full likelihood, but the unbiased variance.
  if (length(object$fields) == 0L && object$treatment == "ml" && !all(object$aliased)) {
    arguments$mean$coefficients <- estimate_coefficients("reml")
    object$gp <- suppressWarnings(run_optimiser(optimiser, arguments))
  }
  noise <- object$gp$noise_variance[1L] * c(object$response$weights[object$used[1L]], 1)[[1L]]
  object$likelihood <- gaussian_likelihood(max(noise, .Machine$double.xmin))
  object
}

#' All the arguments of a described model's optimiser
#'
#' @inheritParams fit_described
#' @noRd
search_arguments <- function(object, design, treatment, settings) {
  exact <- object$method == "exact"
  arguments <- matrix_arguments(object, design, treatment)
  allowed <- names(formals(if (exact) optimize_gp else optimize_latent_gp))
  check_settings(settings, setdiff(allowed, names(arguments)))
  weights <- object$response$weights[object$used]
  if (exact && !is.null(weights)) {
    noise <- c(settings[["noise_variance"]], 1)[[1L]]
    settings$noise_variance <- check_number(noise, "noise_variance", "non-negative") / weights
  }
  fixed <- c(settings[["fixed"]], object$parameters$path[object$parameters$held])
  settings$fixed <- c(fixed, redundant_variances(arguments$kernel, c(fixed, named_paths(settings))))
  if (!is.null(object[["start"]])) arguments$kernel <- object$start
  c(arguments, settings)
}

#' @param optimiser `optimize_gp()` or `optimize_latent_gp()`.
#' @param arguments Named list of its arguments.
#' @noRd
run_optimiser <- function(optimiser, arguments) {
  withCallingHandlers(
    do.call(optimiser, arguments, quote = TRUE),
    gaussianprocesses_start_error = function(error) invokeRestart("move_start")
  )
}

#' The optimiser's arguments that the formula and the data decide
#'
#' @inheritParams fit_described
#' @noRd
matrix_arguments <- function(object, design, treatment) {
  used <- object$used
  response <- object$response
  x <- frame_inputs(object, object$model, design)
  if (length(used) < nrow(x)) x <- x[used, , drop = FALSE]
  names <- colnames(design)[!object$aliased]
  mean <- design_mean(
    ncol(x) - rev(seq_along(names)), names, treatment,
    if (length(offset_names(object$model)) > 0L) ncol(x)
  )
  y <- decode_response(response, object$likelihood, used)
  c(
    list(
      x = x, y = y, kernel = fields_kernel(object$fields), mean = mean,
      approximation = object$approximation
    ),
    if (object$method != "exact") {
      list(
        likelihood = object$likelihood, method = matrix_method(object$method),
        trials = response$trials[used],
        # Those of Gaussian responses are in the likelihood's `parameter_design`.
        weights = if (!likelihood_traits(object$likelihood)$gaussian) response$weights[used]
      )
    }
  )
}

#' @inheritParams fit_described
#' @param allowed Character vector of the optimiser's other arguments.
#' @noRd
check_settings <- function(settings, allowed) {
  if ("exposure" %in% names(settings)) refuse("Give `exposure` as `offset(log(exposure))`.")
  if (length(settings[["noise_variance"]]) > 1L) {
    refuse("`noise_variance` must be one number. For unequal ones, use `weights = 1 / variance`.")
  }
  known <- if (is.null(names(settings))) logical(length(settings)) else names(settings) %in% allowed
  do.call(check_no_dots, settings[!known], quote = TRUE)
}

#' Raise the warnings of a fit, making them speak of the formula's terms and arguments
#'
#' @inheritParams fit_described
#' @param warnings List of conditions.
#' @return The messages of those that are not about bounds.
#' @noRd
raise_naming_terms <- function(object, warnings) {
  table <- object$parameters
  parameter <- sub("sd$", "variance", table$parameter)
  subjects <- sprintf("The %s of %s (`%s`)", parameter, table$term, table$path)
  phrases <- c(stats::setNames(subjects, table$path), argument = "coefficients = ")
  messages <- character()
  for (condition in warnings) {
    condition <- rephrase(condition, phrases)
    if (!inherits(condition, "gaussianprocesses_bound_warning")) {
      messages <- union(messages, condition$message)
    }
    warning(condition)
  }
  messages
}
