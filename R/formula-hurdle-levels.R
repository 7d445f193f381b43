# Levels of a factor in which a hurdle model has only zeros. The positive part cannot estimate them,
# but a total needs them, and must not depend on which level is the reference.

#' Give the rows that a fit cannot estimate the average of the terms that are to blame
#'
#' @param object A positive part, or its `dispformula`.
#' @param design Numeric matrix from `linear_design()`.
#' @noRd
with_average_levels <- function(object, design) {
  unknown <- if (any(object$aliased)) !estimable_rows(object, design)
  if (any(unknown)) {
    fitted <- linear_design(object, object$model)[object$used, , drop = FALSE]
    factors <- attr(object$terms, "factors")
    is_other <- !rownames(factors) %in% confounded_variables(object, fitted)
    own <- object$assign %in% which(colSums(factors[is_other, , drop = FALSE]) == 0)
    design[unknown, own] <- rep(colMeans(fitted)[own], each = sum(unknown))
  }
  design
}

#' The variables of the terms whose coefficients the fitted rows cannot tell apart
#'
#' @inheritParams with_average_levels
#' @inheritParams aliased_directions
#' @noRd
confounded_variables <- function(object, fitted) {
  sizes <- abs(aliased_directions(fitted, object$aliased)) * sqrt(colSums(fitted^2))
  counts <- t(t(sizes) > sqrt(.Machine$double.eps) * colSums(sizes))
  factors <- attr(object$terms, "factors")
  terms <- object$assign[object$aliased | rowSums(counts) > 0]
  rownames(factors)[rowSums(factors[, terms, drop = FALSE]) > 0]
}

#' @inheritParams with_average_levels
#' @param rows Integer vector: the rows of the model frame that the whole model uses.
#' @noRd
warn_of_empty_levels <- function(object, rows) {
  if (!any(object$aliased)) {
    return(invisible())
  }
  design <- linear_design(object, object$model)
  rows <- rows[!estimable_rows(object, design)[rows]]
  if (length(rows) == 0L) {
    return(invisible())
  }
  confounded <- confounded_variables(object, design[object$used, , drop = FALSE])
  is_confounded <- rownames(attr(object$terms, "factors")) %in% confounded
  variables <- linear_variables(object)[is_confounded[-1L]]
  columns <- Filter(is_grouping, object$model[variables])
  where <- if (length(columns) > 0L) {
    levels <- format_names(unique(level_labels(columns, rows)))
    paste0("the level(s) ", levels, " of `", paste(names(columns), collapse = ":"), "`")
  } else {
    paste("the rows that", format_names(variables), "set apart")
  }
  warn_gp("data", paste0(
    "No response is above zero in ", where, ", so predictions there take the average size of the ",
    "others. To allow for another size, use a random intercept."
  ), column = variables)
}
