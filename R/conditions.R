#' Raise one of the package's errors
#'
#' @param kinds Character vector, most specific first: `"validation"` gives the class
#'   `gaussianprocesses_validation_error`.
#' @param message String that names the argument, the cause and a way out; or a character vector of
#'   its pieces, in which a name marks a piece that a caller may `rephrase()`.
#' @param ... Named fields of the condition, for programs.
#' @noRd
stop_gp <- function(kinds, message, ...) {
  class <- c(paste0("gaussianprocesses_", kinds, "_error"), "gaussianprocesses_error")
  stop(with_message(errorCondition("", ..., class = class), message))
}

#' Refuse an argument
#'
#' @param ... Strings and numbers: the pieces of the message.
#' @noRd
refuse <- function(...) {
  as_text <- function(piece) if (is.character(piece)) piece else as.character(piece)
  stop_gp("validation", unlist(lapply(list(...), as_text)))
}

#' Raise one of the package's warnings
#'
#' @param kind String: `"bound"` gives the class `gaussianprocesses_bound_warning`.
#' @inheritParams stop_gp
#' @noRd
warn_gp <- function(kind, message, ...) {
  class <- paste0("gaussianprocesses_", kind, "_warning")
  warning(with_message(warningCondition("", ..., class = class), message))
}

#' @param condition A condition.
#' @param pieces Character vector, as the `message` of `stop_gp()`.
#' @noRd
with_message <- function(condition, pieces) {
  condition$message <- paste(pieces, collapse = "")
  condition$pieces <- if (!is.null(names(pieces))) pieces
  condition
}

#' Put a condition in the words of a caller that knows its subjects by other names
#'
#' @inheritParams with_message
#' @param phrases Named character vector: what replaces the pieces of those names.
#' @param opening `NULL`, or a string to put before the message.
#' @noRd
rephrase <- function(condition, phrases = character(), opening = NULL) {
  pieces <- condition[["pieces"]]
  if (is.null(pieces)) pieces <- conditionMessage(condition)
  known <- which(names(pieces) %in% names(phrases))
  with_message(condition, c(opening, replace(pieces, known, phrases[names(pieces)[known]])))
}

# The piece of a message that `dispformula` and `ziformula` replace by their own names.
the_formula <- c(formula = "`formula`")

#' Evaluate code without raising its warnings
#'
#' @param code Any expression.
#' @return A list of its `value` and its `warnings`.
#' @noRd
with_warnings_held <- function(code) {
  warnings <- list()
  value <- withCallingHandlers(code, warning = function(condition) {
    warnings <<- c(warnings, list(condition))
    invokeRestart("muffleWarning")
  })
  list(value = value, warnings = warnings)
}

#' Evaluate code, and turn an error of R's own into a refusal
#'
#' @param code Any expression.
#' @param context The pieces that open the message.
#' @noRd
with_cause <- function(code, context) {
  tryCatch(code, error = function(error) {
    cause <- conditionMessage(error)
    refuse(context, ": ", cause, if (!endsWith(cause, ".")) ".")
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
