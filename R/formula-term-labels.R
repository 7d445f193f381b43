#' Find the terms that an argument names, by label or as they were typed
#'
#' Spaces, backticks and a bar term's brackets do not matter. `(x || g)` names all its terms.
#'
#' @inheritParams term_labels
#' @param given The argument, any R object.
#' @param name String, the argument's name.
#' @param labels Character vector of the labels allowed.
#' @noRd
match_terms <- function(object, given, name, labels) {
  squeeze <- function(text) {
    text <- gsub(")*gp(", "):gp(", gsub("[ `]", "", text), fixed = TRUE)
    sub("^[(](.*[|].*)[)]$", "\\1", text)
  }
  typed <- lapply(object$fields[names(object$fields) %in% labels], `[[`, "call")
  typed <- vapply(typed[lengths(typed) > 0L], deparse1, "")
  found <- lapply(if (is.character(given)) squeeze(given), function(text) {
    own <- labels[squeeze(labels) %in% text]
    if (length(own) > 0L) own[1L] else names(typed)[squeeze(typed) %in% text]
  })
  if (!is.character(given) || any(lengths(found) == 0L)) {
    refuse(
      "`", name, "` must name terms of the model, which are ", format_names(labels),
      ", but it has ",
      if (is.character(given)) format_names(given[lengths(found) == 0L]) else describe(given), "."
    )
  }
  as.character(unlist(found))
}
