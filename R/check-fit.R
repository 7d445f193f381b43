# A formula fit has too many parts to check one by one. So it keeps an outline of them as they were
# fitted, and a part that no longer matches its outline is damaged.

#' Complete a formula fit for saving
#'
#' @param fields Named list of the fit's parts.
#' @noRd
new_fit <- function(fields) {
  outlined <- fields[!names(fields) %in% c("gp", "call")]
  structure(
    c(fields, list(schema_version = schema_version, outline = lapply(outlined, outline_of))),
    class = c(if (has_predictors(fields)) "latentgp_predictors", "latentgp")
  )
}

#' A small summary of a value: itself if it is short, and otherwise its type, size and range
#'
#' It must not depend on a class's methods, whose package need not be loaded when a fit is read.
#'
#' @param x Any R object.
#' @noRd
outline_of <- function(x) {
  if (is.list(x)) {
    list(oldClass(x), lapply(unclass(x), outline_of))
  } else if (!is.atomic(x) && !is.null(x)) { # NULL is atomic only before R 4.4
    # Formulas carry environments, which users may replace.
    list(typeof(x), oldClass(x), names(attributes(x)), if (is.language(x)) all.names(x))
  } else if (length(unclass(x)) <= 16L) {
    x
  } else {
    numbers <- as.vector(unclass(x))
    ends <- if (is.numeric(numbers)) c(min(numbers), max(numbers))
    levels <- length(attr(x, "levels"))
    list(typeof(x), oldClass(x), length(numbers), dim(unclass(x)), levels, anyNA(numbers), ends)
  }
}

#' Check that an argument is a whole formula fit in a format that this version reads
#'
#' @param object The argument, any R object.
#' @param name String, the argument's name.
#' @noRd
check_fit <- function(object, name = "object") {
  if (missing(object)) refuse_missing(name)
  if (!all(is.list(object), inherits(object, "latentgp"))) {
    refuse("`", name, "` must come from `latentgp()`, but it is ", describe(object), ".")
  }
  if (identical(object, checked$fit)) {
    return(object)
  }
  if (is_hurdle(object)) {
    refuse(
      "`", name, "` is a hurdle model, and this works on one part at a time. Give it ",
      "`$parts$presence` or `$parts$positive`."
    )
  }
  outline <- object[["outline"]]
  is_old <- identical(object[["schema_version"]], 1L)
  if (!is_old && !identical(object[["schema_version"]], schema_version) ||
        !is_plain_list(outline) || !has_distinct_names(names(outline))) {
    refuse_format(object, name, "is damaged, or in another format. Fit the model again.")
  }
  object <- with_whole_formula(object)
  is_sound <- function(part) identical(outline_of(object[[part]]), outline[[part]])
  # Without `na.action`, results are simply not padded.
  parts <- setdiff(names(outline), if (is.null(object[["na.action"]])) "na.action")
  refuse_damage(object, name, c(
    parts[!vapply(parts, is_sound, NA)], if (!is.call(object[["call"]])) "call"
  ))
  object$gp <- check_model(object[["gp"]], name = name)
  if (is_old) migrate_fit(object) else object
}

checked <- new.env(parent = emptyenv())

#' Evaluate code that hands a checked fit to other methods, which then need not check it again
#'
#' @param object List from `check_fit()`.
#' @param code Expression.
#' @noRd
while_checked <- function(object, code) {
  before <- checked$fit
  on.exit(checked$fit <- before)
  checked$fit <- object
  code
}
