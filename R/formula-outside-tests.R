#' Tests of formula fits by lmtest, car and multcomp
#'
#' These functions use the covariance and the degrees of freedom of [summary.latentgp()], unless you
#' give others. Left to themselves they would take those of the residuals, which are far too many
#' for a treatment of whole groups.
#'
#' * `lmtest::coeftest()` and `lmtest::coefci()` agree with `summary()` and `confint()`.
#' * `car::linearHypothesis()` and `car::Anova()` give F tests where `summary()` gives t tests, and
#'   so does `lmtest::waldtest()`.
#' * `multcomp::glht()` has one whole number of degrees of freedom for all its contrasts. It gets
#'   the least of any coefficient but the intercept; `df` overrides that.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [latentgp_emmeans].
#' @examplesIf requireNamespace("lmtest", quietly = TRUE)
#' lmtest::coeftest(latentgp(uptake ~ Type + log(conc) + (1 | Plant), CO2))
#' @name latentgp_outside_tests
NULL

# nolint start: object_name_linter.

#' @exportS3Method lmtest::coeftest
coeftest.latentgp <- function(x, vcov. = NULL, df = NULL, ...) {
  if (is.null(df)) df <- coefficient_tests(check_fit(x, "x"), 0.95)$df
  if (length(unique(stats::na.omit(df))) == 1L) df <- max(df, na.rm = TRUE)
  NextMethod(df = df)
}

#' @exportS3Method lmtest::coefci
coefci.latentgp <- function(x, parm = NULL, level = 0.95, vcov. = NULL, df = NULL, ...) {
  if (!is.null(vcov.) || !is.null(df)) {
    return(NextMethod())
  }
  stats::confint(x, if (is.null(parm)) seq_along(stats::coef(x)) else parm, level, ...)
}

#' @exportS3Method lmtest::waldtest
waldtest.latentgp <- function(object, ..., vcov = NULL, test = NULL, name = NULL) {
  caller <- parent.frame()
  # Each model is a fit, or a change to the one before. lmtest would look for their data elsewhere.
  changed <- function(fit, change) {
    if (is.character(change)) {
      change <- match(match_terms(fit, change, "...", labels(fit$terms)), labels(fit$terms))
    }
    if (is.numeric(change)) {
      kept <- Reduce(function(a, b) call("-", a, b), term_calls(fit$terms)[change], quote(.))
      change <- stats::as.formula(call("~", quote(.), kept), caller)
    }
    if (!inherits(change, "formula")) {
      return(check_fit(change, "..."))
    }
    eval(stats::update(fit, change, evaluate = FALSE), caller)
  }
  changes <- if (...length() > 0L) list(...) else list(labels(object$terms))
  fits <- Reduce(changed, changes, check_fit(object), accumulate = TRUE)
  own <- is.null(vcov) && !identical(test, "Chisq")
  settings <- list(vcov = vcov, test = if (own || is.null(test)) "Chisq" else test, name = name)
  table <- do.call(lmtest::waldtest.default, c(fits, settings))
  if (!own) {
    return(table)
  }
  as_f_tests(table, c(NA, mapply(function(a, b) {
    min(linear_terms_test(a, b, "F")[1L], linear_terms_test(b, a, "F")[1L], Inf, na.rm = TRUE)
  }, fits[-1L], fits[-length(fits)])))
}

#' @exportS3Method car::linearHypothesis
linearHypothesis.latentgp <- function(model, hypothesis.matrix, rhs = NULL, test = NULL, ...) {
  estimated <- !is.na(stats::coef(model))
  contrasts <- if (is.character(hypothesis.matrix)) {
    names <- names(which(estimated))
    rbind(car::makeHypothesis(names, hypothesis.matrix, rhs))[, seq_along(names), drop = FALSE]
  } else {
    rbind(hypothesis.matrix)
  }
  own <- !"error.df" %in% ...names() && ncol(contrasts) == sum(estimated)
  df <- if (own) joint_df(coefficient_errors(check_fit(model, "model")), contrasts) else Inf
  if (is.null(test)) test <- if (is.finite(df)) "F" else "Chisq"
  if (own && test == "F") NextMethod(test = test, error.df = df) else NextMethod(test = test)
}

#' @exportS3Method car::Anova
Anova.latentgp <- function(mod, ...) {
  fit <- check_fit(mod, "mod")
  check_offered(fit$likelihood, "wald_table")
  table <- NextMethod()
  if (any(startsWith(as.character(...names()), "test"))) {
    return(table)
  }
  terms <- match(rownames(table), attr(fit$terms, "term.labels"), 0L)
  errors <- coefficient_errors(fit)
  as_f_tests(table, vapply(terms, function(term) {
    own <- fit$assign[!fit$aliased] == term
    if (any(own)) joint_df(errors, diag(length(own))[own, , drop = FALSE]) else NA_real_
  }, 0))
}

#' @exportS3Method multcomp::modelparm
modelparm.latentgp <- function(model, coef., vcov., df = NULL, ...) {
  if (is.null(df)) {
    tests <- coefficient_tests(check_fit(model, "model"), 0.95)
    df <- floor(min(tests$df[tests$term != "(Intercept)" | nrow(tests) == 1L], na.rm = TRUE))
  }
  NextMethod(df = if (is.finite(df)) df else 0)
}

# nolint end

#' Turn a table of Wald tests by chi-squared into one by F, unless that is the same
#'
#' @param table Table of class `anova`, with the columns `Df`, `Chisq` and `Pr(>Chisq)`.
#' @param df Numeric vector: the denominator's degrees of freedom in each row.
#' @noRd
as_f_tests <- function(table, df) {
  if (any(is.finite(df))) {
    statistic <- table$Chisq / abs(table$Df)
    table[f_test_columns] <-
      list(df, statistic, stats::pf(statistic, abs(table$Df), df, lower.tail = FALSE))
    table[["Pr(>Chisq)"]] <- NULL
  }
  table
}
