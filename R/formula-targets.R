# A fit of any kind as a list of ordinary ones, each ready to predict the same rows.

#' Check an ordinary fit or a hurdle model
#'
#' @inheritParams check_fit
#' @noRd
check_any_fit <- function(object, name = "object") {
  if (missing(object)) refuse_missing(name)
  if (is_hurdle(object)) check_hurdle(object, name) else check_fit(object, name)
}

#' The part that has the response's own unit and offsets
#'
#' @param object A checked fit of any kind.
#' @noRd
main_part <- function(object) {
  if (is_hurdle(object)) object$parts$positive else object
}

#' The models and inputs that predict some data
#'
#' The mean responses of the `parts` multiply to that of the whole, except for the *sides*: those of
#' `dispformula` and `ziformula`, which set the likelihood of the part before them.
#'
#' @inheritParams main_part
#' @inheritParams predict.latentgp
#' @param kept The argument `re.form`.
#' @param type String. The `"link"` needs no sides.
#' @return A list: `complete`, which flags the rows that every part can predict; their `names`; and
#'   for each of the `parts` its `fit`, the `dropped` terms, and the `model` and `x` of
#'   `without_terms()` at those rows.
#' @noRd
fit_targets <- function(object, newdata, exclude = NULL, kept = NULL, type = "response") {
  components <- fit_components(object)
  needed <- if (type == "link") without_sides(components) else components
  parts <- Map(function(fit, name) {
    dropped <- asked_of_part(list(exclude = exclude, re.form = kept), fit, components)$exclude
    dropped <- intersect(dropped, c(term_labels(fit), if (!name %in% side_names) "offset"))
    c(formula_inputs(fit, newdata, dropped), list(fit = fit, dropped = dropped))
  }, needed, names(needed))
  complete <- Reduce(`&`, lapply(parts, `[[`, "complete"))
  list(complete = complete, names = parts[[1L]]$names, parts = lapply(parts, function(part) {
    x <- if (any(complete)) part$x[complete[part$complete], , drop = FALSE]
    c(part[c("fit", "dropped")], if (any(complete)) without_terms(part$fit, x, part$dropped))
  }))
}

side_names <- c("disp", "zi")

#' @param parts List named as the `parts` of `fit_targets()`.
#' @noRd
without_sides <- function(parts) {
  parts[!names(parts) %in% side_names]
}

#' The parts without their sides, whose owner gets what they predict
#'
#' @param parts The `parts` of `fit_targets()`.
#' @return Those parts. The owner has a `predictor_at()` for each of its `sides`, and their
#'   `design`.
#' @noRd
with_side_posteriors <- function(parts) {
  sides <- lapply(parts[names(parts) %in% side_names], function(side) {
    predictor_at(side$fit, side$x, side$dropped)
  })
  parts <- without_sides(parts)
  if (length(sides) > 0L) {
    owner <- length(parts)
    parts[[owner]][c("sides", "design")] <- list(sides, predicted_design(parts[[owner]]$fit, sides))
  }
  parts
}

#' The estimate of `predict()` for one part, as a vector that runs over the points within any
#' classes
#'
#' @param part One of the results of `with_side_posteriors()`.
#' @inheritParams fit_targets
#' @noRd
part_estimate <- function(part, type) {
  request <- list(
    type = type, se = FALSE, interval = "none", uncertain = FALSE, fitted = FALSE,
    exclude = part$dropped, parts = part[["sides"]]
  )
  c(predicted_parts(part$fit, part$x, request)$fit)
}

#' The logarithm of `mean_factor()` at a part's rows, under the likelihood of some posterior point
#'
#' @inheritParams part_estimate
#' @param point List with a `likelihood`, which is `NULL` for exact regression.
#' @noRd
log_factor <- function(part, point) {
  likelihood <- point[["likelihood"]]
  if (is.null(likelihood)) 0 else log(mean_factor(at_rows(likelihood, part[["design"]])))
}

#' The columns of the data from which a fit predicts
#'
#' @inheritParams main_part
#' @noRd
predictor_variables <- function(object) {
  unique(as.character(unlist(lapply(fit_components(object), function(fit) {
    names <- unlist(lapply(model_variables(fit), all.vars))
    if (length(fit$data_names) > 0L) intersect(names, fit$data_names) else names
  }))))
}

#' The expressions that a fit evaluates in new data
#'
#' @param fit An ordinary fit.
#' @noRd
model_variables <- function(fit) {
  c(term_variables(attr(fit$model, "terms"))[-1L], fit$offset_call)
}

#' A fit's model frames side by side, with the raw columns behind their expressions
#'
#' @inheritParams main_part
#' @noRd
fitted_data <- function(object) {
  data <- main_part(object)$model
  attr(data, "terms") <- NULL
  for (fit in fit_components(object)) {
    columns <- c(fit$model[-1L], fit$basis_inputs)
    lacking <- setdiff(names(columns), names(data))
    data[lacking] <- columns[lacking]
  }
  data
}
