# A likelihood whose parameters differ from row to row: see src/likelihood/regression.h. The
# exponentials of its coefficients follow the family's own `parameters`. Its `targets` number the
# parameter on which each column of a `parameter_design` acts; the last columns are offsets.

# Along a column of unit size, a parameter may change by this factor for each unit.
coefficient_limit <- exp(10)

#' Add a likelihood's coefficients to the traits of its family
#'
#' @param traits List from `new_likelihood_traits()`.
#' @param likelihood A likelihood specification with `targets`.
#' @noRd
with_coefficient_traits <- function(traits, likelihood) {
  names <- setdiff(names(likelihood$parameters), names(traits$units))
  traits$units[names] <- "odds"
  traits$lower <- c(traits$lower, rep(1 / coefficient_limit, length(names)))
  traits$upper <- c(traits$upper, rep(coefficient_limit, length(names)))
  traits
}

#' Whether some parameters of a likelihood differ from row to row
#'
#' @param likelihood A likelihood specification.
#' @param names Character vector: the parameters that count.
#' @noRd
varies_by_row <- function(likelihood, names = base::names(likelihood$parameters)) {
  any(base::names(likelihood$parameters)[likelihood[["targets"]]] %in% names)
}

#' The same family with its own parameters alone
#'
#' @inheritParams varies_by_row
#' @noRd
without_coefficients <- function(likelihood) {
  likelihood[c("targets", "parameter_design")] <- NULL
  likelihood$parameters <- likelihood$parameters[names(likelihood_traits(likelihood)$units)]
  likelihood
}

#' A likelihood for given rows
#'
#' @inheritParams varies_by_row
#' @param design Numeric matrix, or `NULL` if nothing varies.
#' @noRd
at_rows <- function(likelihood, design) {
  likelihood$parameter_design <- design
  likelihood
}

#' The family's own parameters, with a value for each row in those that vary
#'
#' @param likelihood Result of `at_rows()`.
#' @noRd
row_parameters <- function(likelihood) {
  parameters <- without_coefficients(likelihood)$parameters
  targets <- likelihood[["targets"]]
  logs <- log(likelihood_values(likelihood)[-seq_along(parameters)])
  coefficients <- c(logs, rep(1, length(targets) - length(logs)))
  for (j in unique(targets)) {
    shifts <- likelihood$parameter_design %*% (coefficients * (targets == j))
    parameters[[j]] <- parameters[[j]] * exp(c(shifts))
  }
  parameters
}
