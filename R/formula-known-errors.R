# Responses whose standard errors are known, as those of studies or of a simulator are.

#' Turn `se` into weights, under a noise variance that is held
#'
#' @inheritParams fit_request
#' @noRd
with_known_errors <- function(request) {
  code <- request$call[["se"]]
  data <- request$data
  if (!is.null(code) && !is.null(data)) data <- plain_data(data, "data", all.vars(code))
  se <- with_cause(eval(code, data, environment(request$formula)), "`se` cannot be evaluated")
  if (is.null(se)) {
    return(request)
  }
  settings <- request$settings
  clashes <- c(
    "`weights`" = !is.null(request$extras[["weights"]]),
    "`dispformula` or `ziformula`" = length(request$formulas) > 0L,
    "`noise_variance`" = any(noise_paths %in% c(names(settings), named_paths(settings))),
    "a `family` other than \"gaussian\"" = !is.null(request$call[["family"]]) &&
      !identical(request$likelihood, gaussian_likelihood())
  )
  if (any(clashes)) {
    refuse(
      "`se` gives the whole of a Gaussian response's noise, so it cannot go with ",
      names(clashes)[clashes][1L], ". Leave one out."
    )
  }
  variances <- error_variances(se, request$formula, data)
  common <- length(se) == 1L
  if (!common) request$extras$weights <- 1 / variances
  path <- if (common) "noise_variance" else "noise_scale"
  variance <- if (common) variances else 1
  fixed <- settings[["fixed"]]
  held <- if (is.numeric(fixed)) stats::setNames(variance, path) else path
  request$settings$fixed <- c(fixed, held)
  request$settings$noise_variance <- variance
  request
}

#' Check `se`, and square it in the unit of the response
#'
#' Zero becomes 1e-8 of the variance of the responses, the least noise that a search allows. With
#' less, the likelihood of a smooth function is lost in rounding.
#'
#' @param se The argument's value, any R object.
#' @param formula Two-sided formula.
#' @param data Data frame from `plain_data()`, or `NULL`.
#' @noRd
error_variances <- function(se, formula, data) {
  y <- with_cause(eval(formula[[2L]], data, environment(formula)), "The response cannot be read")
  if (!is.atomic(se) || !length(se) %in% c(1L, NROW(y))) {
    refuse("`se` must be one number, or one for each row, but it is ", describe(se), ".")
  }
  se <- in_unit_of(se, column_measure(y), "se")
  known <- check_numbers(se[!is.na(se)], "se", "non-negative")
  se <- known[padding_rows(!is.na(se))]
  # The model frame will refuse a response that is not numbers.
  spread <- if (is.numeric(unclass(y))) stats::var(as.vector(unclass(y)), na.rm = TRUE)
  replace(se^2, which(se == 0), 1e-8 * if (isTRUE(spread > 0 && spread < Inf)) spread else 1)
}

#' Drop the warning that a function runs through its data, which a simulator's should
#'
#' The print-out still has a note.
#'
#' @param warnings List of conditions.
#' @param object List from `describe_model()`, with its `gp`.
#' @noRd
without_noise_warning <- function(warnings, object) {
  smooth <- !all(vapply(object$fields, is_random_term, NA))
  if (!smooth || !is.null(object$gp$optimization[["lower"]])) {
    return(warnings)
  }
  noise_free <- bound_labels(noise_paths, "lower")
  Filter(function(found) !is_one_of(found[["at_bound"]], noise_free), warnings)
}
