# `dispformula` and `ziformula` each give one of a likelihood's parameters a linear predictor. Each
# is described as a model of its own, on the rows of the whole, and kept among the fit's `parts`.

# The parameter that `dispformula` acts on in each family, and the `scale` on which users know it.
dispersion_parameters <- list(
  gaussian = list(parameter = "variance", scale = "sd", label = "standard deviation"),
  lognormal = list(parameter = "variance", scale = "sd", label = "standard deviation of the log"),
  student_t = list(parameter = "scale", scale = "sd", label = "scale"),
  weibull = list(parameter = "scale", scale = "sd", label = "scale"),
  tweedie = list(parameter = "dispersion", scale = "variance", label = "dispersion"),
  gamma = list(parameter = "shape", scale = "precision", label = "shape"),
  negative_binomial = list(parameter = "size", scale = "precision", label = "size"),
  beta = list(parameter = "precision", scale = "precision", label = "precision")
)
dispersion_parameters[c("censored_gaussian", "beta_binomial")] <-
  dispersion_parameters[c("gaussian", "beta")]
dispersion_parameters[paste0(c("truncated_", "zero_inflated_"), "negative_binomial")] <-
  dispersion_parameters["negative_binomial"]

zero_parameter <- list(parameter = "zero_odds", scale = "zero", label = "odds of an extra zero")

#' @param object Any R object.
#' @noRd
has_predictors <- function(object) {
  is.list(object) && !is_hurdle(object) && length(object[["parts"]]) > 0L
}

#' Check `dispformula` and `ziformula`, and leave out those that ask for nothing
#'
#' @inheritParams latentgp
#' @return A list of one-sided formulas, named `disp` and `zi`.
#' @noRd
check_part_formulas <- function(dispformula, ziformula) {
  formulas <- Filter(Negate(is.null), list(disp = dispformula, zi = ziformula))
  for (name in names(formulas)) {
    given <- formulas[[name]]
    if (!inherits(given, "formula") || length(given) != 2L || !identical(given[[1L]], quote(`~`))) {
      refuse("`", name, "formula` must be a formula without a response, such as `~ x + gp(t)`.")
    }
  }
  if (identical(formulas$disp[[2L]], 0)) {
    refuse("`dispformula` has no terms. For responses without noise, use `se = 0`.")
  }
  formulas[c(
    if (!is.null(formulas$disp) && !identical(formulas$disp[[2L]], 1)) "disp",
    if (!is.null(formulas$zi) && !identical(formulas$zi[[2L]], 0)) "zi"
  )]
}

#' Give a one-sided formula the response of another. As in glmmTMB, `~ .` stands for its terms.
#'
#' @param part,whole Formulas.
#' @noRd
with_response <- function(part, whole) {
  side <- part[[2L]]
  if (identical(side, quote(.))) side <- without_offsets(whole[[3L]])
  part[[2L]] <- whole[[2L]]
  part[[3L]] <- side
  part
}

#' @param side Language object: the right side of a formula.
#' @noRd
without_offsets <- function(side) {
  c(without_calls(plain_terms(side), function(term) calls_one_of(term, "offset")), 1)[[1L]]
}

#' Number the rows of the data, with `NA` where a formula has a missing value
#'
#' @param formula Two-sided formula.
#' @param data The argument of `latentgp()`, or `NULL`.
#' @noRd
complete_rows <- function(formula, data) {
  if (!is.null(data)) data <- plain_data(data, "data", all.vars(formula))
  whole <- parse_formula(formula, data, character())$whole
  frame <- training_frame(whole, data, list(), stats::na.omit)$frame
  omitted <- attr(frame, "na.action")
  replace(seq_len(nrow(frame) + length(omitted)), omitted, NA)
}

#' Evaluate code, making its conditions say where they arose
#'
#' @param code Any expression.
#' @param place String, such as "`dispformula`".
#' @inheritParams rephrase
#' @noRd
in_part <- function(code, place, phrases = character()) {
  placed <- function(condition) rephrase(condition, phrases, paste0("In ", place, ": "))
  withCallingHandlers(
    code,
    gaussianprocesses_error = function(error) stop(placed(error)),
    warning = function(condition) {
      warning(placed(condition))
      invokeRestart("muffleWarning")
    }
  )
}

#' @param name String: `"disp"`, `"zi"` or `"main"`.
#' @inheritParams in_part
#' @noRd
in_formula <- function(code, name) {
  argument <- paste0("`", if (name != "main") name, "formula`")
  in_part(code, argument, c(formula = argument))
}

#' The likelihood with extra zeros that a `ziformula` asks for
#'
#' @param likelihood Likelihood specification, or `NULL`.
#' @noRd
with_extra_zeros <- function(likelihood) {
  family <- c(likelihood$family, "gaussian")[1L]
  if (!is.null(likelihood$parameters[["zero_odds"]])) {
    return(likelihood)
  }
  inflated <- named_likelihoods()[[paste0("zero_inflated_", family)]]
  if (is.null(inflated)) {
    refuse(
      "`ziformula` needs a Poisson or negative binomial `family`, or one of a hurdle model such ",
      "as \"delta_gamma\", but this one is \"", family, "\"."
    )
  }
  structure(do.call(inflated, likelihood$parameters), held = attr(likelihood, "held"))
}

#' Describe the model of one parameter
#'
#' @inheritParams in_formula
#' @param request List from `latentgp()`.
#' @param object List from `describe_model()`: the model of the mean.
#' @param rows Integer vector: its rows in the data.
#' @return A list from `describe_model()`, ready for a search but for its `response`. It has the
#'   parameter's entry of `dispersion_parameters` as `acts_on`, and a `basis` from `part_basis()`.
#' @noRd
describe_part <- function(name, request, object, rows) {
  likelihood <- object$likelihood
  acts_on <- if (name == "zi") zero_parameter else dispersion_parameters[[likelihood$family]]
  if (is.null(acts_on)) {
    refuse(
      "The family \"", likelihood$family, "\" has no dispersion. Counts can have one under ",
      "\"negative_binomial\", and successes under \"beta_binomial\"."
    )
  }
  held <- c(attr(likelihood, "held"), named_paths(request$settings["fixed"]))
  if (paste0("likelihood.", acts_on$parameter) %in% held) {
    refuse("The ", acts_on$label, " is held by `family` or `fixed`, so it cannot vary. Free it.")
  }
  # The parameter is the exponential of `power` times the predictor.
  acts_on$power <- if (acts_on$parameter == "variance") 2 else 1
  formula <- with_response(request$formulas[[name]], request$formula)
  extras <- c(request$extras[names(request$extras) == "weights"], list(subset = rows))
  part <- describe_model(
    formula, request$data, extras, NULL, NULL, request$likelihood, NULL,
    frozen_recipes(request, name)
  )
  part$call <- request$call[!names(request$call) %in% c("dispformula", "ziformula", "offset")]
  part$call$formula <- formula
  part$likelihood <- new_likelihood(paste0("working_", acts_on$scale))
  part$approximation <- choose_approximation(request$approximation, part)
  part[c("method", "may_use_ep", "used")] <- list("fisher", FALSE, object$used)
  part$posterior <- is.null(request$reml) && length(part$fields) > 0L
  part$treatment <- if (isTRUE(request$reml)) "reml" else "ml"
  design <- linear_design(part, part$model)
  part[c("assign", "contrasts")] <- list(attr(design, "assign"), attr(design, "contrasts"))
  with_needed_objects(c(part, list(acts_on = acts_on)))
}

#' Coordinates in which a search finds a part's coefficients
#'
#' The likelihood's own parameter stays, as the level at the centre of the data. The others multiply
#' columns that are centred, orthogonal and of unit size, so the units of covariates do not matter.
#'
#' @param design Numeric matrix of full rank.
#' @return A list: the coefficients that give a constant 1, as the matrix `level`, which has no
#'   column if there are none; and those that give each other column, as the matrix `slopes`.
#' @noRd
part_basis <- function(design) {
  if (ncol(design) == 0L) {
    return(list(level = diag(0), slopes = diag(0)))
  }
  transform <- basis_transform(design, NULL)
  means <- colMeans(transform_basis(design, transform))
  to_user <- transform_matrix(transform)
  # The squares of these means add up to the share of a constant that the columns explain.
  if (sum(means^2) < 1 - sqrt(.Machine$double.eps)) {
    return(list(level = to_user[, 0L, drop = FALSE], slopes = to_user))
  }
  others <- qr.Q(qr(means), complete = TRUE)[, -1L, drop = FALSE]
  list(level = to_user %*% means, slopes = to_user %*% others)
}
