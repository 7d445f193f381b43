#' Random effects and variance components, as in lme4
#'
#' These are methods for the generics of nlme, which lme4 and glmmTMB use too. Attach one of those
#' packages, or write `nlme::ranef(fit)`.
#'
#' @param object,x A fit from [latentgp()], or for `print()` and `as.data.frame()` a result.
#' @param condVar Flag: whether `ranef()` adds standard errors.
#' @param component `NULL`, or a string: which part of a [hurdle model][latentgp_hurdle], or of a
#'   fit with `dispformula` or `ziformula`. The default is the first.
#' @param sigma Number. It must be 1, which is the generic's default.
#' @param digits Whole number of significant digits.
#' @param row.names,optional Not used: they are arguments of the generic.
#' @param ... Nothing: a misspelt argument is an error.
#' @return
#' * `fixef()`: the coefficients that are not aliased.
#' * `ranef()`: a list with a data frame for each grouping, `areal()` term and known covariance. It
#'   has a row for each level and a column for each effect. `as.data.frame()` gives the columns
#'   `grpvar`, `term`, `grp`, `condval` and `condsd`. Those standard errors are the ones of
#'   `predict(type = "terms")`. They are larger than lme4's, which take all else as known.
#' * `VarCorr()`: a list with a covariance matrix for each such term and each `gp()` term, with the
#'   attributes `stddev` and `correlation`. Its attribute `sc` is the residual standard deviation,
#'   if there is one. `as.data.frame()` gives the columns `grp`, `var1`, `var2`, `vcov` and `sdcor`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examplesIf requireNamespace("nlme", quietly = TRUE)
#' fit <- latentgp(distance ~ age + (age | Subject), nlme::Orthodont)
#' nlme::fixef(fit)
#' head(as.data.frame(nlme::ranef(fit)))
#' nlme::VarCorr(fit)
#' @name latentgp_random_effects
NULL

# nolint start: object_name_linter.

#' @rdname latentgp_random_effects
#' @exportS3Method nlme::fixef
fixef.latentgp <- function(object, ..., component = NULL) {
  check_no_dots(...)
  stats::coef(fit_component(object, component), complete = FALSE)
}

#' @rdname latentgp_random_effects
#' @exportS3Method nlme::ranef
ranef.latentgp <- function(object, condVar = TRUE, ..., component = NULL) {
  check_no_dots(...)
  fit <- fit_component(object, component)
  uncertain <- check_flag(condVar, "condVar")
  fields <- Filter(is_random_term, fit$fields)
  if (length(fields) > 0L) check_offered(fit$likelihood, "ranef")
  effects <- lapply(fields, level_effects, fit, uncertain)
  groupings <- vapply(fields, grouping_name, "")
  tables <- lapply(split(effects, factor(groupings, unique(groupings))), function(own) {
    side_by_side <- function(name) do.call(cbind, lapply(unname(own), `[[`, name))
    structure(as.data.frame(side_by_side("mean")), se = if (uncertain) side_by_side("se"))
  })
  structure(tables, class = "latentgp_ranef")
}

#' @rdname latentgp_random_effects
#' @exportS3Method nlme::VarCorr
VarCorr.latentgp <- function(x, sigma = 1, ..., component = NULL) {
  check_no_dots(...)
  fit <- fit_component(x, component, "x")
  if (check_number(sigma, "sigma") != 1) refuse("`sigma` must be 1: the fit has its own scale.")
  matrices <- lapply(fit$fields, field_covariance, fit, reported_parameters(fit))
  names(matrices) <- make.unique(vapply(fit$fields, grouping_name, "", USE.NAMES = FALSE))
  has_residual <- likelihood_traits(fit$likelihood)$gaussian && !has_predictors(fit)
  structure(
    Filter(length, matrices),
    sc = if (has_residual) stats::sigma(fit), class = "latentgp_varcorr"
  )
}

#' @rdname latentgp_random_effects
#' @export
as.data.frame.latentgp_ranef <- function(x, row.names = NULL, optional = FALSE, ...) {
  chkDots(...)
  describing(do.call(rbind, unname(Map(function(table, name) {
    columns <- list(
      grpvar = name, term = rep(names(table), each = nrow(table)), grp = rownames(table),
      condval = unlist(table, use.names = FALSE), condsd = c(attr(table, "se"))
    )
    data.frame(Filter(length, columns))
  }, x, names(x)))))
}

#' @rdname latentgp_random_effects
#' @export
as.data.frame.latentgp_varcorr <- function(x, row.names = NULL, optional = FALSE, ...) {
  chkDots(...)
  rows <- describing(Map(function(covariance, name) {
    effects <- rownames(covariance)
    # Effects that are independent by design have no correlation to report.
    pairs <- which(lower.tri(covariance) & covariance != 0, arr.ind = TRUE)
    data.frame(
      grp = name, var1 = c(effects, effects[pairs[, 2L]]),
      var2 = c(rep(NA, length(effects)), effects[pairs[, 1L]]),
      vcov = unname(c(diag(covariance), covariance[pairs])),
      sdcor = unname(c(attr(covariance, "stddev"), attr(covariance, "correlation")[pairs]))
    )
  }, x, names(x)))
  noise <- attr(x, "sc")
  residual <- if (is.numeric(noise)) {
    data.frame(grp = "Residual", var1 = NA, var2 = NA, vcov = noise^2, sdcor = noise)
  }
  describing(do.call(rbind, c(unname(rows), list(residual))))
}

# nolint end

#' @export
print.latentgp_ranef <- function(x, ...) {
  chkDots(...)
  describing(print(unclass(x)))
  invisible(x)
}

#' @rdname latentgp_random_effects
#' @export
print.latentgp_varcorr <- function(x, digits = 4L, ...) {
  chkDots(...)
  digits <- check_digits(digits)
  rows <- as.data.frame(x)
  describing({
    is_sd <- is.na(rows$var2)
    table <- cbind(
      Term = ifelse(duplicated(rows$grp), "", rows$grp),
      Effect = ifelse(is_sd, rows$var1, paste(rows$var1, rows$var2, sep = ", ")),
      Std.Dev. = ifelse(is_sd, format_number(as.double(rows$sdcor), digits), ""),
      Corr = if (!all(is_sd)) ifelse(is_sd, "", format_number(rows$sdcor, 2L))
    )
    print(`rownames<-`(table, character(nrow(table))), quote = FALSE, na.print = "")
  })
  invisible(x)
}

#' The part of a random term that has its levels
#'
#' @inheritParams field_parts
#' @noRd
grouping_part <- function(field) {
  Find(function(part) level_count(part) > 0L, field_parts(field))
}

#' What a bar term is grouped by, or another term's label
#'
#' @inheritParams field_parts
#' @noRd
grouping_name <- function(field) {
  part <- grouping_part(field)
  if (is.null(part[["bar"]])) field$label else paste(names(part$levels), collapse = ":")
}

#' The effects of a random term, as the matrices `mean` and `se` with a row for each level
#'
#' @inheritParams field_space
#' @param uncertain Flag: whether `se` is needed.
#' @noRd
level_effects <- function(field, fit, uncertain) {
  part <- grouping_part(field)
  codes <- if (part$kind == "groups") part_kind(part)$curves(part) else seq_len(level_count(part))
  effects <- if (field$kind == "slopes") field$effects else "(Intercept)"
  x <- unit_multipliers(field, inputs_at(fit, part$columns[1L], rep(codes, length(effects))))
  if (field$kind == "slopes") {
    x[, own_columns(field)] <- field$basis[rep(seq_along(effects), each = length(codes)), ]
  }
  latent <- field_posterior(fit, x, field$label, uncertain)
  shaped <- function(values) {
    matrix(values, length(codes), dimnames = list(level_labels(part$levels, codes), effects))
  }
  list(mean = shaped(latent$mean), se = if (uncertain) shaped(sqrt(latent$variance)))
}

#' The covariance matrix of a term's effects, or `NULL` if it has no standard deviation
#'
#' @inheritParams field_space
#' @param reported Data frame from `reported_parameters()`.
#' @noRd
field_covariance <- function(field, fit, reported) {
  if (field$kind == "slopes") {
    searched <- fitted_parameters(fit)
    covariance <- tcrossprod(slope_factor(field, searched$value[searched$term == field$label]))
    effects <- field$effects
  } else {
    own <- reported[reported$term == field$label & endsWith(reported$parameter, "sd"), ]
    covariance <- diag(own$estimate^2, nrow(own))
    effects <- if (nrow(own) == 1L) "(Intercept)" else own$parameter
  }
  if (length(effects) > 0L) {
    dimnames(covariance) <- list(effects, effects)
    sd <- sqrt(diag(covariance))
    structure(covariance, stddev = sd, correlation = covariance / tcrossprod(sd))
  }
}
