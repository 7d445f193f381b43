#' Raise one of the package's errors
#'
#' @param kinds Character vector, most specific first: `"validation"` gives the class
#'   `gaussianprocesses_validation_error`.
#' @param message String that names the argument, the cause and a way out.
#' @param ... Named fields of the condition, for programs.
#' @noRd
stop_gp <- function(kinds, message, ...) {
  class <- c(paste0("gaussianprocesses_", kinds, "_error"), "gaussianprocesses_error")
  stop(errorCondition(message, ..., class = class))
}

#' Refuse an argument
#'
#' @param ... Strings and single numbers, pasted into the message.
#' @noRd
refuse <- function(...) {
  stop_gp("validation", paste0(...))
}

#' Raise one of the package's warnings
#'
#' @param kind String: `"bound"` gives the class `gaussianprocesses_bound_warning`.
#' @inheritParams stop_gp
#' @noRd
warn_gp <- function(kind, message, ...) {
  warning(warningCondition(message, ..., class = paste0("gaussianprocesses_", kind, "_warning")))
}

#' Evaluate code, and turn an error of R's own into a refusal
#'
#' @param code Any expression.
#' @param context String that opens the message.
#' @noRd
with_cause <- function(code, context) {
  tryCatch(code, error = function(error) {
    refuse(context, ": ", sub("[.]$", "", conditionMessage(error)), ".")
  })
}

#' Evaluate code that only describes an object, so that an error means that the object is damaged
#'
#' @param code Any expression, evaluated here.
#' @noRd
describing <- function(code) {
  withCallingHandlers(code, error = function(error) {
    if (!inherits(error, "gaussianprocesses_error")) {
      stop_gp("model_format", paste0(
        "The object is damaged, and must be created again. Describing it failed with: ",
        conditionMessage(error)
      ))
    }
  })
}

#' Never hand back a NaN
#'
#' @param values Numeric vector.
#' @param label String that opens the message.
#' @noRd
check_computed <- function(values, label) {
  if (!all(is.finite(values))) {
    stop_gp("numerical", paste(
      label, "is not finite. Rescale the data if they are extreme; otherwise `model` is damaged,",
      "and must be fitted again."
    ))
  }
}
