#' Summarize a formula fit
#'
#' `summary()` shows the coefficients, each term's standard deviation and range, and notes on
#' anything degenerate, such as a term that has vanished. `confint()` gives the intervals alone.
#'
#' The standard deviation of a term is on the scale of the link. Its range is the kernel's length
#' scale, in the units of the inputs. At that distance the correlation is 0.37 for the exponential
#' kernel, 0.48 for the default Matern 3/2 and 0.61 for the RBF; it reaches 0.05 at 3.0, 2.7 and 2.4
#' ranges.
#'
#' By default, the interval of such a parameter follows the posterior out to either side, so it is
#' as skewed as that is. That of a standard deviation starts at zero if the likelihood does not rule
#' zero out. A parameter that is held or at a limit has no interval, and counts as known.
#'
#' With `reml` given, or without `gp()` or random terms, they are Wald intervals on a scale that
#' keeps each parameter within its limits. They use the curvature of
#' [gp_hyperparameter_uncertainty()] for up to about 1,500 rows, under `method = "fisher"`, and for
#' likelihoods that are not log-concave; and otherwise the average information, which needs no
#' refitting. For profile intervals, give a fit's `$gp` to [gp_profile_likelihood()].
#'
#' @section Tests of coefficients:
#' Each coefficient has a t test, whose degrees of freedom `df` say how uncertain its standard error
#' is. They are few for a treatment of whole groups, for a covariate as smooth as a `gp()` term, and
#' for the intercept beside a term with a long range. [vcov()], [confint()], [predict()], [tidy()],
#' [anova()], [drop1()], emmeans and the packages in [latentgp_outside_tests] use the same
#' covariance and degrees of freedom.
#'
#' With `reml` given they are Satterthwaite's, and under REML a balanced Gaussian design has the
#' tests of [aov()]. Maximum likelihood underestimates variances, so with few groups
#' `reml = FALSE` rejects too often. Without `gp()` or random terms, families other than the
#' Gaussian and the gamma have z tests.
#'
#' @param object A fit from [latentgp()].
#' @param level Number between 0 and 1: the probability of each interval.
#' @param parm Names or positions of coefficients; left out, all of them. Other parameters are named
#'   as in `"gp(x) range"`, and `"parameters"` stands for all of those.
#' @param ... Nothing: a misspelt argument is an error.
#' @return `summary()` gives a list of class `summary.latentgp`, with the matrix `coefficients` as
#'   in [summary.glm()], and their degrees of freedom `df`; the data frame `parameters` of each
#'   `term`, `parameter`, `estimate`, `lower`, `upper`, `unit` and `status`; `logLik`; and the
#'   strings `notes`. `confint()` gives a matrix.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @references Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance
#'   components. *Biometrics Bulletin*, 2(6), 110-114.
#' @examples
#' ozone <- latentgp(Ozone ~ Wind + gp(Temp), airquality, Gamma("log"))
#' summary(ozone)
#' confint(ozone, c("Wind", "gp(Temp) range"))
#' @export
summary.latentgp <- function(object, level = 0.95, ...) {
  check_no_dots(...)
  object <- check_fit(object)
  while_checked(object, summarise_fit(object, check_level(level, "level")))
}

#' @inheritParams summary.latentgp
#' @noRd
summarise_fit <- function(object, level) {
  curvature <- search_curvature(object$gp)
  tests <- coefficient_tests(object, level, curvature)
  aliased <- stats::setNames(is.na(tests$estimate), tests$term)
  tests <- tests[!aliased, ]
  statistic <- if (any(is.finite(tests$df))) "t" else "z"
  coefficients <- do.call(cbind, tests[c("estimate", "std.error", "statistic", "p.value")])
  dimnames(coefficients) <- list(tests$term, c(
    "Estimate", "Std. Error", paste(statistic, "value"), paste0("Pr(>|", statistic, "|)")
  ))
  table <- reported_parameters(object, level, curvature)
  whole <- structure(
    list(
      call = object$call, description = description_lines(object), coefficients = coefficients,
      df = stats::setNames(tests$df, tests$term), aliased = aliased,
      parameters = table[c("term", "parameter", "estimate", "lower", "upper", "unit", "status")],
      level = level, logLik = stats::logLik(object), notes = fit_notes(object, table)
    ),
    class = "summary.latentgp"
  )
  for (name in names(object[["parts"]])) {
    part <- summary(object$parts[[name]], level)
    part$description <- part_heading(object$parts[[name]])
    part$title <- part_title(object$parts[[name]])
    whole$parts[[name]] <- part
  }
  whole
}

#' @rdname summary.latentgp
#' @export
confint.latentgp <- function(object, parm, level = 0.95, ...) {
  check_no_dots(...)
  level <- check_level(level, "level")
  object <- check_fit(object)
  tests <- coefficient_tests(object, level)
  ends <- cbind(tests$conf.low, tests$conf.high)
  tails <- format(50 * c(1 - level, 1 + level), trim = TRUE, scientific = FALSE, digits = 3L)
  dimnames(ends) <- list(tests$term, paste(tails, "%"))
  if (missing(parm)) {
    return(ends)
  }
  if (is.numeric(parm)) parm <- with_cause(tests$term[parm], "`parm` cannot be read")
  if (!is.character(parm)) refuse("`parm` must be names or positions, not ", describe(parm), ".")
  if (!all(parm %in% tests$term)) {
    table <- reported_parameters(object, level)
    names <- paste(table$term, table$parameter)
    ends <- rbind(ends, cbind(stats::setNames(table$lower, names), table$upper))
    if ("parameters" %in% parm) parm <- union(setdiff(parm, "parameters"), names)
  }
  if (!all(parm %in% rownames(ends))) {
    refuse(
      "`parm` has ", format_names(setdiff(parm, rownames(ends))), ", but the fit has ",
      format_names(rownames(ends)), "."
    )
  }
  ends[parm, , drop = FALSE]
}

#' What was fitted, and how
#'
#' @param object A `latentgp` fit.
#' @noRd
description_lines <- function(object) {
  family <- stats::family(object)
  treatments <- c(
    ml = "maximum likelihood", reml = "REML", vague = "vague prior on the coefficients",
    gaussian = "Gaussian prior on the coefficients"
  )
  plain <- length(with_all_fields(object)$fields) == 0L && object$treatment == "ml" &&
    !has_fisher_weights(object$method, object$likelihood)
  method <- if (!plain && object$method != "exact") {
    latent_methods[[object$method]]$long
  } else if (!any(is_field(object$gp$posterior$structure$terms))) {
    "exact"
  }
  back_end <- describe_backend(object$gp)
  penalized <- length(object$gp$optimization$priors) > 0L
  estimates <- if (object$posterior) {
    posterior <- if (penalized) "posterior under weak priors" else "posterior"
    c(posterior, treatments[setdiff(object$treatment, "ml")])
  } else {
    c(treatments[[object$treatment]], if (penalized) "penalized")
  }
  dropped <- length(object$na.action)
  c(
    paste("Formula:", deparse1(shown_formula(object))),
    paste0(
      "Family:  ", family$family, ", ", family$link, " link",
      if (length(object$response$levels) == 2L && !predicts_levels(object$likelihood)) {
        paste0(", for the probability of ", format_names(object$response$levels[2L]))
      }
    ),
    paste("Method: ", toString(c(method, estimates, back_end))),
    paste("Data:   ", toString(c(
      paste(length(object$used), "observations"),
      if (dropped > 0L) paste(dropped, "dropped for missing values"),
      describe_fields(object$fields)
    )))
  )
}

#' @export
print.latentgp <- function(x, digits = 4L, ...) {
  chkDots(...)
  object <- check_fit(x, "x")
  digits <- check_digits(digits)
  writeLines(c("Gaussian-process model", description_lines(object)))
  notes <- print_estimates(object, digits)
  for (part in object[["parts"]]) {
    writeLines(c("", part_heading(part)))
    notes <- c(notes, in_part_notes(print_estimates(part, digits), part_title(part)))
  }
  print_ending(stats::logLik(object), notes)
  invisible(x)
}

#' Print a fit's coefficients and parameters, and return its notes
#'
#' @inheritParams description_lines
#' @inheritParams print_parameters
#' @noRd
print_estimates <- function(object, digits) {
  if (length(object$aliased) > 0L) {
    writeLines(c("", "Coefficients:"))
    print(stats::coef(object), digits = digits)
  }
  table <- reported_parameters(object)
  print_parameters(table, digits)
  fit_notes(object, table)
}

#' @export
print.summary.latentgp <- function(x, digits = 4L, ...) {
  describing(print_fit_summary(x, check_digits(digits), ...))
  invisible(x)
}

#' @param x Result of `summary.latentgp()`.
#' @param digits Whole number.
#' @param ... Arguments of `printCoefmat()`.
#' @noRd
print_fit_summary <- function(x, digits, ...) {
  force(digits)
  known <- c(names(formals(stats::printCoefmat)), names(formals(print.default)))
  settings <- list(...)
  is_known <- !is.na(charmatch(paste0(names(settings), character(length(settings))), known))
  do.call(chkDots, settings[!is_known], quote = TRUE)
  writeLines(c("Gaussian-process model", x$description))
  print_tests(x, digits, ...)
  notes <- x$notes
  for (part in x[["parts"]]) {
    writeLines(c("", part$description))
    print_tests(part, digits, ...)
    notes <- c(notes, in_part_notes(part$notes, part$title))
  }
  print_ending(x$logLik, notes)
}

#' @inheritParams print_fit_summary
#' @noRd
print_tests <- function(x, digits, ...) {
  if (length(x$aliased) > 0L) {
    writeLines(c("", "Coefficients:"))
    table <- x$coefficients
    if (any(is.finite(x$df))) {
      table <- cbind(table[, 1:2, drop = FALSE], df = round(x$df, 1L), table[, 3:4, drop = FALSE])
    }
    table <- table[padding_rows(!x$aliased), , drop = FALSE]
    rownames(table) <- names(x$aliased)
    stats::printCoefmat(
      table,
      digits = digits, signif.legend = FALSE, cs.ind = 1:2, tst.ind = ncol(table) - 1L, ...
    )
  }
  print_parameters(x$parameters, digits, x$level)
}

#' @param table Data frame from `reported_parameters()`.
#' @param digits Whole number of significant digits.
#' @param level Number, or `NULL` if the table has no intervals.
#' @noRd
print_parameters <- function(table, digits, level = NULL) {
  if (nrow(table) == 0L) {
    return(invisible())
  }
  numbers <- function(title, values) {
    format(c(title, ifelse(is.na(values), "", format_number(values, digits))), justify = "right")
  }
  remarks <- c(held = "held", lower = "at its limit", upper = "at its limit", idle = "no effect")
  units <- ifelse(nzchar(table$unit), paste0(" (", table$unit, ")"), "")
  columns <- c(
    list(
      format(c("", replace(table$term, duplicated(table$term), ""))),
      format(c("", paste0(table$parameter, units))), numbers("Estimate", table$estimate)
    ),
    if (!is.null(level)) {
      tails <- paste(format_number(50 * c(1 - level, 1 + level)), "%")
      list(numbers(tails[1L], table$lower), numbers(tails[2L], table$upper))
    },
    list(c("", ifelse(nzchar(table$status), remarks[table$status], "")))
  )
  writeLines(c("", "Parameters:", trimws(do.call(paste, c(columns, sep = "  ")), "right")))
}

#' @param log_likelihood A `logLik` object.
#' @param notes Character vector.
#' @noRd
print_ending <- function(log_likelihood, notes) {
  writeLines(c(
    "",
    sprintf(
      "Log likelihood: %.2f (df = %d), AIC: %.2f",
      log_likelihood, attr(log_likelihood, "df"), stats::AIC(log_likelihood)
    ),
    strwrap(sprintf("Note: %s", notes), exdent = 2L)
  ))
}
