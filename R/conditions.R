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
