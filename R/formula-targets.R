# A fit of any kind as a list of ordinary ones, each ready to predict the same rows.

#' Check an ordinary fit or a hurdle model
#'
#' @inheritParams check_fit
#' @noRd
check_any_fit <- function(object, name = "object") {
  if (missing(object)) refuse_missing(name)
  if (is_hurdle(object)) check_hurdle(object, name) else check_fit(object, name)
}

#' The fits whose mean responses multiply to that of the whole
#'
#' @param object A checked fit of any kind.
#' @noRd
mean_factors <- function(object) {
  if (is_hurdle(object)) object$parts else list(mean = object)
}

#' The part that has the response's own unit and offsets
#'
#' @inheritParams mean_factors
#' @noRd
main_part <- function(object) {
  if (is_hurdle(object)) object$parts$positive else object
}

#' The models and inputs that predict some data
#'
#' @inheritParams mean_factors
#' @inheritParams predict.latentgp
#' @param kept The argument `re.form`.
#' @return A list: `complete`, which flags the rows that every part can predict; their `names`; and
#'   for each of the `parts` its `fit`, the `dropped` terms, and the `model` and `x` of
#'   `without_terms()` at those rows.
#' @noRd
fit_targets <- function(object, newdata, exclude = NULL, kept = NULL) {
  parts <- lapply(mean_factors(object), function(fit) {
    dropped <- unique(c(excluded_terms(fit, exclude), random_terms_outside(fit, kept)))
    c(formula_inputs(fit, newdata, dropped), list(fit = fit, dropped = dropped))
  })
  complete <- Reduce(`&`, lapply(parts, `[[`, "complete"))
  list(complete = complete, names = parts[[1L]]$names, parts = lapply(parts, function(part) {
    x <- if (any(complete)) part$x[complete[part$complete], , drop = FALSE]
    c(part[c("fit", "dropped")], if (any(complete)) without_terms(part$fit, x, part$dropped))
  }))
}
