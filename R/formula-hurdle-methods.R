# A hurdle model's estimates: those of its parts, side by side.

#' Apply a method to each part, and put the part's name before those of its results
#'
#' @inheritParams fit_component
#' @param method Function that gives a named vector, or a matrix with row names.
#' @param ... Its other arguments.
#' @noRd
by_part <- function(object, component, method, ...) {
  results <- lapply(chosen_components(object, component), method, ...)
  unname(Map(function(values, part) {
    if (is.matrix(values)) {
      `rownames<-`(values, sprintf("%s:%s", part, rownames(values)))
    } else {
      stats::setNames(values, sprintf("%s:%s", part, names(values)))
    }
  }, results, names(results)))
}

#' @rdname latentgp_hurdle
#' @export
coef.latentgp_hurdle <- function(object, ..., component = NULL) {
  unlist(by_part(object, component, stats::coef, ...))
}

#' @rdname latentgp_hurdle
#' @export
vcov.latentgp_hurdle <- function(object, ..., component = NULL) {
  blocks <- by_part(object, component, stats::vcov, ...)
  names <- unlist(lapply(blocks, rownames))
  covariance <- matrix(0, length(names), length(names), dimnames = list(names, names))
  for (block in blocks) covariance[rownames(block), rownames(block)] <- block
  covariance
}

#' @rdname latentgp_hurdle
#' @export
confint.latentgp_hurdle <- function(object, ..., component = NULL) {
  do.call(rbind, by_part(object, component, stats::confint, ...))
}

#' @rdname latentgp_hurdle
#' @export
logLik.latentgp_hurdle <- function(object, ...) {
  parts <- lapply(check_hurdle(object)$parts, stats::logLik, ...)
  structure(
    parts$presence + c(parts$positive),
    df = attr(parts$presence, "df") + attr(parts$positive, "df")
  )
}

#' @rdname latentgp_hurdle
#' @export
nobs.latentgp_hurdle <- function(object, ...) {
  stats::nobs(check_hurdle(object)$parts$presence, ...)
}

#' @rdname latentgp_hurdle
#' @export
formula.latentgp_hurdle <- function(x, ...) {
  check_no_dots(...)
  check_hurdle(x, "x")$formula
}

#' @rdname latentgp_hurdle
#' @export
tidy.latentgp_hurdle <- function(x, ..., component = NULL) {
  tidy_components(chosen_components(x, component, "x"), "part", ...)
}

#' @rdname latentgp_hurdle
#' @export
plot.latentgp_hurdle <- function(x, type = c("terms", "response", "checks"), ...,
                                 component = NULL) {
  plot_components(x, type, component, ...)
}

#' @rdname latentgp_hurdle
#' @export
summary.latentgp_hurdle <- function(object, ...) {
  object <- check_hurdle(object)
  structure(
    c(lapply(object$parts, summary, ...), object["family"], list(logLik = stats::logLik(object))),
    class = "summary.latentgp_hurdle"
  )
}

#' @export
print.summary.latentgp_hurdle <- function(x, ...) {
  describing(print_hurdle(x[c("presence", "positive")], x$family, x$logLik, ...))
  invisible(x)
}

#' @export
print.latentgp_hurdle <- function(x, ...) {
  object <- check_hurdle(x, "x")
  print_hurdle(object$parts, object$family, stats::logLik(object), ...)
  invisible(x)
}

#' @param parts Named list of the parts, or of their summaries.
#' @param family String.
#' @param log_likelihood A `logLik` object.
#' @param ... Arguments of the parts' `print()`.
#' @noRd
print_hurdle <- function(parts, family, log_likelihood, ...) {
  writeLines(paste("Hurdle model:", family))
  for (name in names(parts)) {
    writeLines(c("", paste0("-- The ", name, " part --")))
    print(parts[[name]], ...)
  }
  writeLines(c("", "-- Both parts --"))
  print_ending(log_likelihood, character())
}
