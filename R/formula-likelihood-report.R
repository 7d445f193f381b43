# A likelihood's parameters, as the readers of a formula fit know them.

#' @param object A `latentgp` fit.
#' @param rows List of the likelihood's rows of `fitted_parameters()`.
#' @return A list from `reported_rows()`.
#' @noRd
likelihood_rows <- function(object, rows) {
  if (is_ordinal(object$likelihood)) {
    return(threshold_rows(object$response$levels, rows))
  }
  # A part reports the parameter that it acts on, as coefficients.
  own <- names(without_coefficients(object$likelihood)$parameters)
  own <- own[!vapply(own, varies_by_row, NA, likelihood = object$likelihood)]
  if (has_predictors(object) || !is.null(object[["acts_on"]])) {
    rows <- lapply(rows, `[`, rows$path %in% paste0("likelihood.", own))
  }
  reported <- plain_rows(rows)
  for (j in which(rows$parameter %in% names(odds_parameters))) {
    shown <- odds_parameters[[rows$parameter[j]]]
    reported$parameter[j] <- shown$label
    reported$link[j] <- shown$link
  }
  reported
}

#' The thresholds between grades, of which the first is held at zero
#'
#' @param levels Character vector of the grades.
#' @inheritParams likelihood_rows
#' @noRd
threshold_rows <- function(levels, rows) {
  names <- paste0("threshold ", levels[-length(levels)], "|", levels[-1L])
  reported_rows(names, log(cumsum(c(0, rows$value))), "log", "threshold gap", "", c("", rows$path))
}
