#' @export
print.gaussianprocesses_model <- function(x, ...) {
  chkDots(...)
  model <- check_model(x, name = "x")
  search <- model[["optimization"]]
  noise <- if (length(model$noise_variance) == 1L) {
    paste("noise variance:", format_number(model$noise_variance))
  } else {
    paste("training noise variance range:", format_range(model$noise_variance))
  }
  print_model(model, "Exact Gaussian-process regression model", c(
    mean_lines(model),
    paste("noise structure:", model$noise_structure),
    noise,
    paste("numerical jitter:", format_jitter(model$posterior$jitter)),
    if (!is.null(search)) {
      c(
        search_status(search),
        paste0(
          "evaluations: ", search$function_evaluations, " objective, ",
          search$gradient_evaluations, " gradient, ", search$model_fits, " fits"
        ),
        paste("log marginal likelihood:", format_number(model$log_marginal_likelihood, 7L))
      )
    }
  ))
  invisible(x)
}

#' @export
print.gaussianprocesses_latent_model <- function(x, ...) {
  chkDots(...)
  model <- check_model(x, name = "x")
  method <- latent_methods[[model$method]]
  levels_are <- outcome_of(model$likelihood)$levels_are
  print_model(model, paste0("Latent Gaussian-process model (", method$long, ")"), c(
    paste("likelihood:", format(model$likelihood)),
    if (!is.null(levels_are)) paste0(levels_are, ": ", format_names(model$response_levels)),
    mean_lines(model),
    paste0(method$steps, ": ", model$laplace$iterations, " (", model$laplace$message, ")"),
    paste("approximate log marginal likelihood:", format_number(model$log_marginal_likelihood, 7L)),
    paste("numerical jitter:", format_number(model$jitter, 3L)),
    search_status(model[["optimization"]])
  ))
  invisible(x)
}

#' @param model Checked model.
#' @param title String.
#' @param items Character vector: the lines between the sizes and the kernel.
#' @noRd
print_model <- function(model, title, items) {
  units <- unlist(Map(
    function(measure, column) sprintf("%s (column %d)", measure$unit, column),
    input_measures(model$x), seq_len(ncol(model$x))
  ))
  print_block(title, c(
    paste0("observations: ", model$n_observations, derivative_counts(model[["derivative"]])),
    paste("input dimensions:", model$n_features),
    if (length(units) > 0L) paste("input units:", toString(units)),
    approximation_lines(model$approximation), items,
    "kernel:", paste0("  ", model_kernel_lines(model))
  ))
  writeLines("")
}

#' @param derivative Integer vector of directions, or `NULL`.
#' @noRd
derivative_counts <- function(derivative) {
  if (!is.null(derivative)) {
    paste0(" (", sum(derivative == 0L), " values, ", sum(derivative > 0L), " derivatives)")
  }
}

#' @inheritParams print_model
#' @noRd
model_kernel_lines <- function(model) {
  if (is.null(model$kernel)) "none" else kernel_lines(model$kernel)
}

#' @inheritParams print_model
#' @noRd
mean_lines <- function(model) {
  coefficients <- model$posterior$coefficients
  values <- paste0(names(coefficients), "=", format_number(coefficients), collapse = ", ")
  c(
    paste("mean:", format(model$mean)),
    if (!is.null(model$mean_fit)) paste("mean coefficients:", values)
  )
}

#' @param search A model's `optimization` list, or `NULL`.
#' @noRd
search_status <- function(search) {
  if (!is.null(search)) {
    paste0(
      "optimization: ", if (isTRUE(search$converged)) "converged" else "not converged",
      " (", search$method, ", ", search$gradient, " gradient)"
    )
  }
}

#' @rdname gp_model_methods
#' @export
summary.gaussianprocesses_model <- function(object, ...) {
  check_no_dots(...)
  object <- check_model(object, name = "object")
  new_summary(
    object, "Exact Gaussian-process regression",
    noise = describe_noise(object$noise_variance),
    numerical = format_jitter(object$posterior$jitter),
    details = if (is.null(object[["time"]])) list() else list(time_unit = object$time$unit)
  )
}

#' @param noise Numeric vector: one variance, or one for each observation.
#' @noRd
describe_noise <- function(noise) {
  if (length(noise) == 1L) {
    paste("homoscedastic, variance", format_number(noise))
  } else {
    paste("known per observation, variances", format_range(noise))
  }
}

#' @export
summary.gaussianprocesses_latent_model <- function(object, ...) {
  check_no_dots(...)
  object <- check_model(object, name = "object")
  method <- latent_methods[[object$method]]
  steps <- stats::setNames(object$laplace[c("iterations", "converged")], method$summary_fields)
  new_summary(
    object, paste0("Latent Gaussian-process (", method$short, ")"),
    numerical = format_number(object$jitter, 3L),
    details = c(list(likelihood = format(object$likelihood)), steps)
  )
}

#' @inheritParams print_model
#' @param model_type,numerical Strings.
#' @param noise String or `NULL`.
#' @param details Named list of single values.
#' @noRd
new_summary <- function(model, model_type, numerical, noise = NULL, details = list()) {
  model <- unclass(model)
  shown <- c("converged", "method", "gradient", "log_marginal_likelihood", "n_starts", "optima")
  structure(
    describing(list(
      model_type = model_type, n_observations = model$n_observations,
      n_features = model$n_features, kernel = model_kernel_lines(model), mean = format(model$mean),
      noise = noise, log_marginal_likelihood = model$log_marginal_likelihood,
      optimization = model[["optimization"]][shown], numerical = numerical, details = details,
      approximation = model$approximation
    )),
    class = "summary.gaussianprocesses_model"
  )
}

#' @export
print.summary.gaussianprocesses_model <- function(x, ...) {
  chkDots(...)
  print_block(paste(x$model_type, "model"), c(
    paste0("observations: ", x$n_observations, ", input dimensions: ", x$n_features),
    paste("kernel:", paste(trimws(x$kernel), collapse = " ")),
    paste("mean:", x$mean),
    approximation_lines(x$approximation),
    if (!is.null(x$noise)) paste("noise:", x$noise),
    sprintf("log marginal likelihood: %s", format_number(x$log_marginal_likelihood, 7L)),
    search_status(x$optimization),
    if (!is.null(x$optimization)) starts_line(x$optimization),
    sprintf("%s: %s", chartr("_", " ", names(x$details)), vapply(x$details, format, "")),
    paste("numerical jitter:", x$numerical)
  ))
  invisible(x)
}

#' @inheritParams search_status
#' @noRd
starts_line <- function(search) {
  gaps <- search$optima$gap
  reached <- if (length(gaps) == 1L) {
    "1 distinct optimum"
  } else {
    paste0(
      length(gaps), " distinct optima (log marginal likelihood gaps ",
      paste(format_number(gaps, 3L), collapse = ", "), ")"
    )
  }
  paste0("starts: ", search$n_starts, ", reaching ", reached)
}
