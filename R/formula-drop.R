#' Drop each term of a formula fit in turn
#'
#' Fits the model again without each term, on the same rows, as [drop1()] does for `glm()`. The
#' other parameters are estimated again, under the fit's `fixed`, `priors`, `lower` and `upper`.
#' For [add1()] and [step()], see [add1.latentgp()].
#'
#' REML likelihoods with different linear terms cannot be compared. So for a REML fit every model in
#' the table, the whole one too, is fitted by maximum likelihood. Fits with a proper
#' [coefficient_prior()] are refused.
#'
#' The likelihood-ratio test of a `gp()` or random term is conservative. That of a linear term is
#' liberal if few groups inform it, so prefer the F test, which [anova.latentgp()] uses too.
#'
#' @param object A fit from [latentgp()].
#' @param scope The terms to drop, as a formula or as labels. Left out, they are the `gp()` and
#'   random terms, and the linear terms that are not part of an interaction. Those of a
#'   `dispformula` or a `ziformula` are among them, with labels such as `"dispformula: age"`.
#' @param test String: `"none"`; `"Chisq"` or `"LRT"` for likelihood-ratio tests; or `"F"` for
#'   Wald tests of the linear terms, as in [summary.latentgp()].
#' @param k Non-negative number: the penalty for each parameter in `AIC`. Use `log(nobs(object))`
#'   for BIC.
#' @param scale,trace What [step()] passes. `scale` must be 0, and `trace` has no effect.
#' @param ... Nothing: a misspelt argument is an error.
#' @return A table of class `anova`, with a row for the whole model and one for each term: the
#'   parameters lost (`Df`), `logLik`, `AIC`, and any test. `Den Df` is the F test's denominator.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' uptake <- latentgp(uptake ~ Type * Treatment + gp(log(conc)) + (1 | Plant), CO2)
#' drop1(uptake, test = "Chisq")
#' drop1(uptake, ~ Type:Treatment, test = "F")
#' @importFrom stats drop1
#' @export
drop1.latentgp <- function(object, scope, test = c("none", "Chisq", "LRT", "F"), k = 2, ...,
                           scale = 0, trace = FALSE) {
  check_no_dots(...)
  check_no_scale(scale)
  object <- check_fit(object)
  test <- check_choice(test, "test", c("none", "Chisq", "LRT", "F"))
  k <- check_number(k, "k", "non-negative")
  if (object$treatment == "gaussian") {
    refuse(
      "`object` has a prior on its coefficients, which `drop1()` cannot share out among terms. ",
      "Fit the smaller models with `update()`, and compare their `logLik()`."
    )
  }
  labels <- if (missing(scope)) {
    labels_in_all(object, droppable_terms)
  } else {
    scope_terms(object, scope, labels_in_all(object, term_labels))
  }
  is_ml <- object$treatment == "ml" && is.null(object[["frozen"]])
  likelihoods <- c(
    list(if (is_ml) object$log_likelihood else likelihood_without(NULL, object)),
    lapply(labels, likelihood_without, object)
  )
  table <- likelihood_table(likelihoods, labels, k, test, -1)
  if (test == "F") table[f_test_columns] <- f_tests(object, labels, table$Df[-1L])
  heading <- c(
    paste0("Single term deletions", if (!is_ml) " (refitted by maximum likelihood)"),
    "\nModel:", deparse1(object$formula)
  )
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

#' The terms that no other term contains
#'
#' @inheritParams drop1.latentgp
#' @noRd
droppable_terms <- function(object) {
  c(stats::drop.scope(object$terms), names(object$fields))
}

#' The labels of some terms of the mean, and then of those in any other formulas
#'
#' @inheritParams drop1.latentgp
#' @param labels_of Function that gives the labels of one formula's fit.
#' @noRd
labels_in_all <- function(object, labels_of) {
  parts <- object[["parts"]]
  own <- function(name) sprintf("%sformula: %s", name, labels_of(parts[[name]]))
  c(labels_of(object), unlist(lapply(names(parts), own)))
}

#' Find the formula that has a term
#'
#' @inheritParams likelihood_without
#' @return A list: the `name` of the part, or `NULL` for the mean; its `fit`; and the `label` there.
#' @noRd
locate_term <- function(label, object) {
  for (name in names(object[["parts"]])) {
    prefix <- paste0(name, "formula: ")
    if (isTRUE(startsWith(as.character(label), prefix))) {
      own <- substring(label, nchar(prefix) + 1L)
      return(list(name = name, fit = object$parts[[name]], label = own))
    }
  }
  list(fit = object, label = label)
}

#' The table of `drop1()` or `add1()`
#'
#' @param likelihoods List of `logLik` objects: the fit's own, and then one for each of `labels`.
#' @param labels Character vector.
#' @inheritParams drop1.latentgp
#' @param way Number: -1 if the terms were dropped, or 1 if they were added.
#' @noRd
likelihood_table <- function(likelihoods, labels, k, test, way) {
  values <- vapply(likelihoods, as.double, 0, USE.NAMES = FALSE)
  counts <- vapply(likelihoods, function(value) as.double(attr(value, "df")), 0, USE.NAMES = FALSE)
  change <- function(values) c(NA, way * (values[-1L] - values[1L]))
  table <- data.frame(
    Df = change(counts), logLik = values,
    AIC = check_number(k, "k", "non-negative") * counts - 2 * values,
    row.names = c("<none>", labels)
  )
  if (test %in% c("Chisq", "LRT")) {
    table[c("LRT", "Pr(>Chi)")] <- likelihood_ratio_test(change(values), table$Df)
  }
  table
}

#' The labels of the terms that `scope` names
#'
#' @inheritParams drop1.latentgp
#' @param labels Character vector: the terms that it may name.
#' @noRd
scope_terms <- function(object, scope, labels = term_labels(object)) {
  if (inherits(scope, "formula")) {
    scope <- with_cause(
      attr(stats::terms(stats::update.formula(object$formula, scope)), "term.labels"),
      "`scope` cannot be read"
    )
  }
  unique(match_terms(object, scope, "scope", labels))
}

#' The maximized likelihood of a fit less one term
#'
#' @param label String, or `NULL` for the whole model.
#' @inheritParams drop1.latentgp
#' @return A `logLik` object.
#' @noRd
likelihood_without <- function(label, object) {
  found <- locate_term(label, object)
  smaller <- without_term(object, if (is.null(found$name)) label)
  for (name in names(object[["parts"]])) {
    own <- if (identical(name, found$name)) found$label
    smaller$parts[[name]] <- without_term(object$parts[[name]], own)
    smaller$parts[[name]]$treatment <- "ml"
  }
  design <- linear_design(object, object$model)[, !smaller$left_out, drop = FALSE]
  suppressWarnings(
    fit_estimable(
      smaller, design, estimate_coefficients("ml"), carried_settings(object, smaller)
    )$log_likelihood,
    classes = "gaussianprocesses_bound_warning"
  )
}

#' Describe one formula's model without a term
#'
#' @inheritParams likelihood_without
#' @return The fit, in which `left_out` flags the columns of the linear design that go.
#' @noRd
without_term <- function(object, label) {
  smaller <- object
  smaller$left_out <- object$assign %in% match(label, attr(object$terms, "term.labels"))
  smaller$fields <- place_fields(object$fields[!names(object$fields) %in% label])
  smaller["parameters"] <- list(field_parameters(smaller$fields))
  smaller$posterior <- object$posterior && length(smaller$fields) > 0L
  smaller$may_use_ep <- FALSE
  if (!is.null(object$gp$approximation) && length(smaller$fields) > 0L) {
    # The same sizes keep the likelihoods comparable, but another kernel may need its own.
    same_kernel <- length(smaller$fields) == length(object$fields)
    smaller$approximation <- if (same_kernel) object$gp$approximation else sparse_approximation()
  }
  smaller
}

#' The settings that shaped a fit, under the paths of a model with fewer fields
#'
#' @inheritParams drop1.latentgp
#' @param smaller That model's description.
#' @noRd
carried_settings <- function(object, smaller) {
  search <- object$gp$optimization
  own <- observation_table(object$gp)$path
  from <- c(object$parameters$path[object$parameters$term %in% names(smaller$fields)], own)
  to <- c(smaller$parameters$path, own)
  settings <- lapply(search[c("lower", "upper", "priors")], function(values) {
    if (is.null(names(values))) {
      return(values)
    }
    values <- values[names(values) %in% from]
    if (length(values) > 0L) stats::setNames(values, to[match(names(values), from)])
  })
  settings$fixed <- to[from %in% search$fixed]
  if (any(noise_paths %in% search$fixed)) {
    settings$noise_variance <- glm_dispersion(object$likelihood)
  }
  # The priors of a posterior are no part of its likelihood.
  if (object$posterior) settings$priors <- NULL
  Filter(length, settings)
}

#' Wald F tests of linear terms, after a first row of `NA` for the whole model
#'
#' @inheritParams drop1.latentgp
#' @param labels Character vector of terms.
#' @param lost Numeric vector: the number of parameters that go with each.
#' @return A data frame of the denominator's degrees of freedom, the statistic and its p-value.
#' @noRd
f_tests <- function(object, labels, lost) {
  tests <- matrix(NA_real_, length(labels) + 1L, 3L)
  terms <- lapply(labels, locate_term, object)
  for (rows in split(seq_along(terms), vapply(terms, function(term) toString(term$name), ""))) {
    fit <- terms[[rows[1L]]]$fit
    errors <- coefficient_errors(fit)
    estimate <- stats::coef(fit$gp)
    for (i in rows) {
      # The term has these coefficients in each class.
      own <- which(rep_len(term_coefficients(fit, terms[[i]]$label), length(estimate)))
      # If an aliased column takes the term's place, setting its coefficients to 0 tests nothing.
      if (length(own) == 0L || length(own) != lost[i]) next
      tests[i + 1L, ] <- f_test(errors, estimate, diag(length(estimate))[own, , drop = FALSE])
    }
  }
  as.data.frame(tests)
}
