#' Compare formula fits
#'
#' Sorts fits by their numbers of parameters, and tests each against the one before. That the fits
#' are nested is for you to ensure. Fits that differ in their responses, weights or approximations
#' are refused, and so are REML fits with different linear terms.
#'
#' A likelihood-ratio test of linear terms rejects far too often if few groups, or few stretches of
#' a field, inform them. So where two fits under [latentgp()]'s default differ only in their linear
#' terms, the test is the F test of [summary.latentgp()] and [drop1.latentgp()]. Other pairs get the
#' likelihood-ratio test, which is conservative if it asks whether a variance is zero.
#'
#' A series may have a [trend][latentgp_terms] in only one of two fits. A likelihood ratio would
#' then mix the trend with the other terms, and is left out. Use [add1.latentgp()] or
#' [drop1.latentgp()], which keep the fit's scales.
#'
#' If `method = "auto"` chose EP for only some fits, the likelihoods of the others are corrected for
#' their measured error.
#'
#' @param object,... Fits from [latentgp()].
#' @param test `NULL`, or a string for every pair that allows it: `"F"`, or `"Chisq"` or `"LRT"` for
#'   the likelihood-ratio test.
#' @return A table of class `anova`, with each fit's `npar`, `AIC`, `BIC` and maximized `logLik`,
#'   and the likelihood ratio's `Chisq` and `Df`. Then come `Pr(>Chisq)`, or `Den Df`, `F value` and
#'   `Pr(>F)`, or both if the pairs get different tests.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' curved <- latentgp(Ozone ~ Wind + gp(Temp), airquality, Gamma("log"))
#' anova(update(curved, . ~ . - Wind), curved)
#' anova(update(curved, . ~ Wind), curved)
#' @export
anova.latentgp <- function(object, ..., test = NULL) {
  if (!is.null(test)) test <- check_choice(test, "test", c("Chisq", "LRT", "F"))
  fits <- list(object, ...)
  labels <- vapply(as.list(substitute(list(object, ...)))[-1L], function(given) {
    if (is.language(given)) deparse1(given) else "fit"
  }, "")
  do.call(check_no_dots, Filter(Negate(is.list), fits[nzchar(names(fits))]), quote = TRUE)
  fits <- Map(function(fit, label) {
    if (is_hurdle(fit)) whole_hurdle(fit, label) else check_fit(fit, label)
  }, fits, labels)
  labels <- make.unique(unname(labels))
  if (length(fits) < 2L) {
    refuse("`anova()` compares two or more fits. To test each term of one, use `drop1()`.")
  }
  for (i in seq_along(fits)[-1L]) check_comparable(fits[[1L]], fits[[i]], labels[c(1L, i)])
  by_ep <- any(vapply(fits, `[[`, "", "method") == "ep")
  likelihoods <- lapply(fits, function(fit) {
    fit$log_likelihood - by_ep * sum(fit[["laplace_error"]])
  })
  counts <- vapply(likelihoods, function(value) as.double(attr(value, "df")), 0)
  written <- vapply(fits, written_parameters, 0)
  sorted <- order(written, counts)
  likelihoods <- likelihoods[sorted]
  values <- vapply(likelihoods, as.double, 0)
  df <- c(NA, diff(counts[sorted]))
  added <- c(NA, diff(written[sorted]))
  is_mixed <- added != 0 & added != df
  df[is_mixed] <- NA
  ratio <- likelihood_ratio_test(replace(c(NA, diff(values)), is_mixed, NA), df)
  table <- data.frame(
    npar = counts[sorted], AIC = vapply(likelihoods, stats::AIC, 0),
    BIC = vapply(likelihoods, stats::BIC, 0), logLik = values, Chisq = ratio$statistic, Df = df,
    "Pr(>Chisq)" = ratio$p, row.names = labels[sorted], check.names = FALSE
  )
  wald <- rbind(NA, t(mapply(
    linear_terms_test, fits[sorted[-length(fits)]], fits[sorted[-1L]], MoreArgs = list(test)
  )))
  tested <- !is.na(wald[, 1L])
  if (any(tested)) {
    table[["Pr(>Chisq)"]] <- if (any(df[!tested] > 0, na.rm = TRUE)) replace(ratio$p, tested, NA)
    table[f_test_columns] <- wald
  }
  formulas <- vapply(fits[sorted], model_line, "")
  note <- if (any(is_mixed & !tested, na.rm = TRUE)) {
    "Only some fits have a slow trend. Test their other terms with `add1()` or `drop1()`."
  }
  heading <- c("Comparison of fits", paste0(labels[sorted], ": ", formulas), note, "")
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

#' The number of a fit's parameters, less those of a trend that its formula does not show
#'
#' @inheritParams model_line
#' @noRd
written_parameters <- function(fit) {
  attr(fit$log_likelihood, "df") - 2 * length(trend_labels(fit))
}

#' The `f_test()` of the linear terms that one fit adds to another, or `NA` if it has no such test
#'
#' @param smaller,larger `latentgp` fits.
#' @inheritParams anova.latentgp
#' @noRd
linear_terms_test <- function(smaller, larger, test) {
  untested <- rep(NA_real_, 3L)
  rest <- function(fit) {
    list(
      sort(names(fit$fields)), fit$likelihood[c("family", "link")], fit$gp$x[, ncol(fit$gp$x)],
      written_parameters(fit) - length(stats::coef(fit$gp)),
      other_formulas(fit), fit[["presence"]]$log_likelihood
    )
  }
  wanted <- if (is.null(test)) larger$posterior else test == "F"
  design <- function(fit) fit$gp$x[, fit$gp$mean$columns, drop = FALSE]
  added <- ncol(design(larger)) - ncol(design(smaller))
  if (!wanted || added < 1L || larger$treatment == "gaussian" ||
        !isTRUE(all.equal(rest(smaller), rest(larger)))) {
    return(untested)
  }
  # In these coordinates the larger fit's columns are orthonormal, whatever their units.
  whole <- qr(design(larger), tol = 0)
  inside <- qr.qty(whole, qr.Q(qr(design(smaller), tol = 0)))
  own <- seq_len(ncol(whole$qr))
  if (sum(inside[-own, ]^2) > 1e-10) {
    return(untested)
  }
  left <- diag(length(own)) - tcrossprod(inside[own, , drop = FALSE])
  contrasts <- crossprod(eigen(left, symmetric = TRUE)$vectors[, seq_len(added)], qr.R(whole))
  classes <- diag(max(latent_functions(larger$gp) - 1L, 1L))
  f_test(coefficient_errors(larger), stats::coef(larger$gp), classes %x% contrasts)
}

#' @param gain,df Numeric vectors: the rises in log likelihood, and in the number of parameters.
#' @return A list of each `statistic` and its `p`.
#' @noRd
likelihood_ratio_test <- function(gain, df) {
  statistic <- pmax(2 * gain, 0)
  p <- stats::pchisq(statistic, pmax(df, 0), lower.tail = FALSE)
  list(statistic = statistic, p = ifelse(df > 0, p, NA_real_))
}

#' Refuse two fits whose likelihoods are not on one scale
#'
#' @param a,b `latentgp` fits.
#' @param labels Two strings that name them.
#' @noRd
check_comparable <- function(a, b, labels) {
  differ <- function(part) !isTRUE(all.equal(part(a), part(b), check.attributes = FALSE))
  treatment <- function(fit) sub("vague", "reml", fit$treatment)
  approximate <- function(fit) length(fit$fields) > 0L || treatment(fit) != "ml"
  linear <- function(fit) {
    lapply(list(fit$gp, fit[["presence"]]$gp), function(gp) gp$x[, c(gp$mean$columns, ncol(gp$x))])
  }
  problems <- c(
    "their responses, rows or weights differ. Fit both to the same complete rows" =
      differ(function(fit) list(fit$response$y, prior_weights(fit$response))),
    "one gives a density and the other a probability. Use one kind of family" =
      differ(function(fit) likelihood_traits(fit$likelihood)$kind == "continuous"),
    "they treat the coefficients differently. Give both the same `reml` and `coefficients`" =
      differ(treatment),
    "REML likelihoods need the same linear terms. Fit both with `reml = FALSE`" =
      treatment(a) == "reml" && differ(linear),
    "they approximate the likelihood differently. Give both the same `method`" =
      approximate(a) && approximate(b) && differ(function(fit) fit$method == "ep") &&
      is.null(c(a[["laplace_error"]], b[["laplace_error"]])),
    "only one has a sparse field of given sizes. Give both the same `approximation`" =
      length(a$fields) * length(b$fields) > 0L && differ(function(fit) is_unchecked(fit$gp))
  )
  if (any(problems)) {
    refuse(
      "`", labels[1L], "` and `", labels[2L], "` cannot be compared: ",
      names(problems)[problems][1L], "."
    )
  }
}

#' A fit's formulas, as one line
#'
#' @param fit A checked fit, or the result of `whole_hurdle()`.
#' @noRd
model_line <- function(fit) {
  others <- other_formulas(fit)
  toString(c(deparse1(fit$formula), sprintf("%s = ~%s", names(others), others)))
}

#' The right sides of a fit's `dispformula` and `ziformula`, as named strings
#'
#' @inheritParams model_line
#' @noRd
other_formulas <- function(fit) {
  parts <- c(fit[["parts"]], if (!is.null(fit$call[["ziformula"]])) list(zi = fit[["presence"]]))
  parts <- Filter(Negate(is.null), parts)
  sides <- vapply(parts, function(part) deparse1(part$formula[[3L]]), "")
  stats::setNames(sides, sprintf("%sformula", names(sides)))
}
