# The posterior of only some of a fit's terms.

#' The labels of a fit's terms: the linear ones, then the fields
#'
#' @param object A `latentgp` fit.
#' @noRd
term_labels <- function(object) {
  c(attr(object$terms, "term.labels"), names(object$fields))
}

#' Flag the estimated coefficients that belong to some terms
#'
#' @inheritParams term_labels
#' @param labels Character vector.
#' @noRd
term_coefficients <- function(object, labels) {
  object$assign[!object$aliased] %in% match(labels, attr(object$terms, "term.labels"))
}

#' Check `exclude`
#'
#' @inheritParams term_labels
#' @param exclude The argument, any R object.
#' @return A character vector of labels, perhaps with `"offset"`.
#' @noRd
excluded_terms <- function(object, exclude) {
  if (!is.null(exclude)) {
    labels <- c(term_labels(object), if (length(offset_names(object$model)) > 0L) "offset")
    match_terms(object, exclude, "exclude", labels)
  }
}

#' A fit's model, marked so that predictions leave out some fields
#'
#' @inheritParams term_labels
#' @param kept Logical vector: the fields that will be predicted.
#' @noRd
partial_model <- function(object, kept) {
  model <- object$gp
  kernels <- if (length(kept) > 1L) model$kernel$children else list(model$kernel)
  if (!all(kept)) model$predicted_summands <- rep(kept, vapply(kernels, summand_count, 0L))
  model
}

#' The model and the inputs that predict without some terms
#'
#' @inheritParams term_labels
#' @param x Numeric matrix from `formula_inputs()`.
#' @param exclude Character vector from `excluded_terms()`.
#' @return A list of `model` and `x`, for `latent_posterior()` or `class_posterior()`.
#' @noRd
without_terms <- function(object, x, exclude) {
  dropped <- term_coefficients(object, exclude)
  x[, c(object$gp$mean$columns[dropped], if ("offset" %in% exclude) ncol(x))] <- 0
  list(model = partial_model(object, !names(object$fields) %in% exclude), x = x)
}

#' The posterior of one field alone
#'
#' @inheritParams without_terms
#' @param label String, the field's label.
#' @param variance Flag: whether the variances are needed.
#' @inheritParams at_points
#' @return A list of `mean`, `variance` and any `df`.
#' @noRd
field_posterior <- function(object, x, label, variance = TRUE, tails = TRUE) {
  kernel_posterior(partial_model(object, names(object$fields) == label), x, variance, tails)
}

#' The contribution of each term, as `predict.lm()` gives it: linear terms are centred
#'
#' @inheritParams field_posterior
#' @inheritParams without_terms
#' @return A list of the matrices `mean`, `variance` and `df`, and the `constant`.
#' @noRd
term_posteriors <- function(object, x, exclude, variance, tails = TRUE) {
  model <- object$gp
  beta <- stats::coef(model)
  covariance <- fit_covariance(object)
  errors <- if (variance && object$posterior) coefficient_errors(object)
  columns <- model$mean$columns
  centre <- colMeans(model$x[, columns, drop = FALSE]) * attr(object$terms, "intercept")
  labels <- setdiff(term_labels(object), exclude)
  parts <- lapply(labels, function(label) {
    if (label %in% names(object$fields)) {
      return(field_posterior(object, x, label, variance, tails))
    }
    own <- term_coefficients(object, label)
    basis <- x[, columns[own], drop = FALSE] - rep(centre[own], each = nrow(x))
    list(
      mean = basis %*% beta[own],
      variance = rowSums((basis %*% covariance[own, own, drop = FALSE]) * basis),
      df = if (!is.null(errors)) contrast_df(errors, basis, own)
    )
  })
  gather <- function(name) {
    values <- lapply(parts, function(part) {
      if (is.null(part[[name]])) rep(Inf, nrow(x)) else rep_len(part[[name]], nrow(x))
    })
    matrix(as.double(unlist(values)), nrow(x), dimnames = list(NULL, labels))
  }
  list(
    mean = gather("mean"), variance = if (variance) gather("variance"), df = gather("df"),
    constant = sum(centre * beta)
  )
}
