# Marginal means of fits that have several parts. As in formula-emmeans.R, `...` cannot be checked.
# nolint start: object_name_linter.

#' @exportS3Method emmeans::recover_data
recover_data.latentgp_predictors <- function(object, component = "cond", ...) {
  tryCatch(
    recover_data.latentgp(fit_component(object, component), ...),
    gaussianprocesses_error = conditionMessage
  )
}

#' @exportS3Method emmeans::emm_basis
emm_basis.latentgp_predictors <- function(object, trms, xlev, grid, component = "cond", ...) {
  part <- fit_component(object, component)
  basis <- emm_basis.latentgp(part, trms, xlev, grid, ...)
  scale <- part[["acts_on"]]$scale
  if (!is.null(scale)) {
    link <- if (scale == "zero") "logit" else "log"
    basis$misc <- list(tran = link, inv.lbl = if (scale == "zero") "prob" else "response")
  }
  basis
}

#' @exportS3Method emmeans::recover_data
recover_data.latentgp_hurdle <- function(object, component = NULL, exclude_terms = NULL, ...) {
  if (!is.null(component)) {
    return(recover_data.latentgp_predictors(object, component, exclude_terms = exclude_terms, ...))
  }
  data <- tryCatch(
    by_hurdle_part(object, exclude_terms, recover_data.latentgp, ...),
    gaussianprocesses_error = function(error) list(conditionMessage(error))
  )
  for (refusal in Filter(is.character, data)) {
    return(refusal)
  }
  whole <- data$positive
  others <- setdiff(attr(data$presence, "predictors"), attr(whole, "predictors"))
  whole[others] <- data$presence[others]
  whole[["(weights)"]] <- data$presence[["(weights)"]]
  attr(whole, "predictors") <- c(attr(whole, "predictors"), others)
  terms <- stats::formula(attr(whole, "terms"))
  attr(whole, "terms") <- stats::terms(add_terms(terms, term_calls(attr(data$presence, "terms"))))
  measured <- c(attr(whole, "misc")$attributes, attr(data$presence, "misc")$attributes)
  structure(whole, misc = list(attributes = measured), call = object$call)
}

#' @exportS3Method emmeans::emm_basis
emm_basis.latentgp_hurdle <- function(object, trms, xlev, grid, component = NULL,
                                      exclude_terms = NULL, ...) {
  if (!is.null(component)) {
    return(emm_basis.latentgp_predictors(
      object, trms, xlev, grid, component,
      exclude_terms = exclude_terms, ...
    ))
  }
  if ("vcov." %in% ...names()) refuse("`vcov.` is that of one part, so it needs a `component`.")
  bases <- by_hurdle_part(object, exclude_terms, emm_basis.latentgp, trms, xlev, grid, ...)
  presence <- grid_predictor(bases$presence)
  positive <- grid_predictor(bases$positive)
  size <- log_positive_mean(object$parts$positive, positive$mean)
  # The logarithm of the whole mean is a sum, and each point of the grid is its own coefficient.
  estimate <- stats::plogis(presence$mean, log.p = TRUE) + size$value
  slopes <- list(stats::plogis(-presence$mean), size$slope)
  known <- !is.na(estimate)
  parts <- Map(function(part, slope, basis) {
    list(rows = (slope * part$rows)[known, , drop = FALSE], errors = basis$dfargs$errors)
  }, list(presence, positive), slopes, bases)
  points <- diag(length(known))
  list(
    X = points, bhat = estimate,
    nbasis = if (all(known)) estimability::all.estble else points[, !known, drop = FALSE],
    V = Reduce(`+`, lapply(parts, function(p) p$rows %*% tcrossprod(p$errors$covariance, p$rows))),
    dffun = function(k, dfargs) dfargs$df(dfargs$parts, rbind(k)),
    dfargs = list(df = summed_df, parts = parts), misc = list(tran = "log", inv.lbl = "response")
  )
}

# nolint end

#' Apply a method of emmeans to both parts, each with those `exclude_terms` that it has
#'
#' @param object A hurdle model.
#' @param exclude_terms The argument, any R object.
#' @param method Function of a fit.
#' @param ... Its other arguments.
#' @noRd
by_hurdle_part <- function(object, exclude_terms, method, ...) {
  parts <- fit_components(object)[c("presence", "positive")]
  whole <- with_all_fields(list(), parts)
  excluded <- if (!is.null(exclude_terms)) {
    match_terms(whole, exclude_terms, "exclude_terms", names(whole$fields))
  }
  lapply(parts, function(part) {
    own <- intersect(excluded, names(part$fields))
    method(part, ..., exclude_terms = if (length(own) > 0L) own)
  })
}

#' A part's linear predictor on a grid: its `mean`, `NA` where that cannot be estimated, and `rows`
#'
#' @param basis List from `emm_basis.latentgp()`.
#' @noRd
grid_predictor <- function(basis) {
  estimated <- !is.na(basis$bhat)
  rows <- basis$X[, estimated, drop = FALSE]
  mean <- c(rows %*% basis$bhat[estimated])
  list(mean = replace(mean, !estimability::is.estble(basis$X, basis$nbasis), NA), rows = rows)
}

#' The `value` of the log mean of a positive part at its predictor, and the `slope` in that
#'
#' @param part The positive part.
#' @param predictor Numeric vector, which includes any `mean_factor()`.
#' @noRd
log_positive_mean <- function(part, predictor) {
  likelihood <- part$likelihood
  if (!likelihood_traits(likelihood)$truncated && !varies_by_row(likelihood, "variance")) {
    return(list(value = predictor, slope = 1))
  }
  if (length(offset_names(part$model)) > 0L || has_predictors(part)) {
    refuse(
      "The whole mean of this hurdle model depends on its offset or its `dispformula` in a way ",
      "that emmeans cannot follow. Give a `component`, or use `predict()`."
    )
  }
  finite <- replace(predictor, is.na(predictor), 0)
  mean <- mean_at(likelihood, finite)
  list(value = log(mean) + 0 * predictor, slope = mean_slope_at(likelihood, finite) / mean)
}

#' Satterthwaite's degrees of freedom for contrasts of a sum of independent parts
#'
#' @param parts List with each part's `errors`, and the `rows` that map its coefficients to the sum.
#' @param contrasts Numeric matrix with a row per contrast.
#' @noRd
summed_df <- function(parts, contrasts) {
  shares <- lapply(parts, function(part) {
    own <- contrasts %*% part$rows
    variance <- rowSums((own %*% part$errors$covariance) * own)
    cbind(variance, ifelse(variance > 0, variance^2 / contrast_df(part$errors, own), 0))
  })
  total <- Reduce(`+`, shares)
  min(total[, 1L]^2 / total[, 2L], Inf, na.rm = TRUE)
}
