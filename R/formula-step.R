#' Add terms to a formula fit, and choose among them by AIC
#'
#' `add1()` fits the model again with each further term, and `extractAIC()` gives what [step()]
#' compares. `step()` then chooses among the linear terms, and keeps the `gp()` and random ones:
#' leave those out of a `lower` scope, and test them with [drop1.latentgp()].
#'
#' Only likelihoods that were maximized on the same rows can be compared, so fits with `reml = TRUE`
#' or with a prior on their coefficients are refused, as is a term that has missing values.
#'
#' @param object,fit A fit from [latentgp()].
#' @param scope The terms to add: a formula of the largest model, or their labels.
#' @param test String: `"none"`, or `"Chisq"` or `"LRT"` for likelihood-ratio tests.
#' @inheritParams drop1.latentgp
#' @return For `add1()`, a table as from [drop1.latentgp()]. For `extractAIC()`, the number of
#'   parameters and the AIC.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' fit <- latentgp(uptake ~ Type + gp(log(conc)) + (1 | Plant), CO2)
#' add1(fit, ~ . + Treatment, test = "Chisq")
#' formula(step(fit, ~ Type * Treatment, trace = 0))
#' @importFrom stats add1
#' @export
add1.latentgp <- function(object, scope, test = c("none", "Chisq", "LRT"), k = 2, ..., scale = 0,
                          trace = FALSE) {
  check_no_dots(...)
  check_supplied(c(scope = missing(scope)))
  object <- check_steppable(object, "object", scale)
  test <- check_choice(test, "test", c("none", "Chisq", "LRT"))
  # The data are where step() itself was called.
  caller <- parent.frame(if (identical(sys.function(sys.parent()), stats::step)) 2L else 1L)
  terms <- added_terms(object, scope)
  # step() offers the fields again, since `terms()` lacks them. They add nothing.
  is_present <- names(terms) %in% labels(stats::terms(object$formula))
  likelihoods <- rep(list(object$log_likelihood), length(terms))
  likelihoods[!is_present] <- lapply(terms[!is_present], function(term) {
    change <- stats::as.formula(call("~", quote(.), call("+", quote(.), term)), caller)
    call <- stats::update(object, change, evaluate = FALSE)
    # A series that gained or lost its trend would leave the models no longer nested.
    call$start <- as.call(list(function() structure(object, trends = trend_labels(object))))
    larger <- suppressWarnings(run_call(call, caller), classes = "gaussianprocesses_bound_warning")
    if (stats::nobs(larger) != stats::nobs(object)) {
      refuse(
        "`", deparse1(term), "` changes the rows that are fitted. Drop its missing ones first."
      )
    }
    stats::logLik(larger)
  })
  table <- likelihood_table(c(list(object$log_likelihood), likelihoods), names(terms), k, test, 1)
  heading <- c("Single term additions", "\nModel:", deparse1(object$formula))
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

#' @rdname add1.latentgp
#' @importFrom stats extractAIC
#' @export
extractAIC.latentgp <- function(fit, scale = 0, k = 2, ...) {
  check_no_dots(...)
  likelihood <- check_steppable(fit, "fit", scale)$log_likelihood
  count <- attr(likelihood, "df")
  c(count, check_number(k, "k", "non-negative") * count - 2 * as.double(likelihood))
}

#' Check a fit whose likelihood can be compared with that of other linear terms
#'
#' @inheritParams check_fit
#' @inheritParams drop1.latentgp
#' @noRd
check_steppable <- function(object, name, scale) {
  object <- check_fit(object, name)
  check_no_scale(scale)
  if (object$treatment != "ml" || isTRUE(object[["frozen"]])) {
    refuse(
      "`", name, "` was not fitted at the maximum of its likelihood, so its AIC cannot compare ",
      "linear terms. Fit it again without `reml = TRUE`, `coefficients` or `refit = FALSE`."
    )
  }
  object
}

#' @inheritParams drop1.latentgp
#' @noRd
check_no_scale <- function(scale) {
  if (check_number(scale, "scale") != 0) {
    refuse("`scale` must be 0. To hold the noise, give the fit `fixed = c(noise_variance = ...)`.")
  }
}

#' The terms that `scope` would add, as language objects named by their labels
#'
#' @inheritParams add1.latentgp
#' @noRd
added_terms <- function(object, scope) {
  if (inherits(scope, "formula")) {
    largest <- with_cause(stats::update.formula(object$formula, scope), "`scope` cannot be read")
    present <- function(formula) attr(stats::terms(formula), "factors")
    both <- stats::update.formula(object$formula, call("~", call("+", quote(.), largest[[3L]])))
    scope <- stats::factor.scope(present(object$formula), list(add = present(both)))$add
  }
  if (!is.character(scope) || anyNA(scope)) {
    refuse("`scope` must be a formula or the labels of terms, but it is ", describe(scope), ".")
  }
  # As in stats, a label is the code of its term.
  terms <- lapply(scope, function(label) with_cause(str2lang(label), "`scope` cannot be read"))
  is_bar <- vapply(terms, calls_one_of, NA, c("|", "||"))
  terms[is_bar] <- lapply(terms[is_bar], function(term) call("(", term))
  stats::setNames(terms, scope)
}

#' Undo what `step()` does to a fit: it puts the linear terms in the place of the formula
#'
#' @param object A list of the class `latentgp`.
#' @noRd
with_whole_formula <- function(object) {
  whole <- attr(object[["formula"]], "whole")
  if (inherits(object[["formula"]], "terms") && is.call(object[["call"]]) && !is.null(whole)) {
    object$formula <- object$call$formula <- whole
  }
  object
}
