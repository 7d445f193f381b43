# From a model frame, or new data, to the input matrix of the matrix interface. Its columns are the
# fields' inputs, then the model matrix less any aliased columns, then the offset.

#' @param object A `latentgp` fit, perhaps still without its `gp`.
#' @param frame A model frame without missing values. A field whose variables it lacks takes the
#'   inputs of the first training row.
#' @param design Numeric matrix from `linear_design()`.
#' @noRd
frame_inputs <- function(object, frame, design = linear_design(object, frame)) {
  fields <- lapply(unname(object$fields), function(field) {
    if (!all(field_variables(field) %in% names(frame))) {
      return(object$gp$x[rep(1L, nrow(frame)), field$columns, drop = FALSE])
    }
    x <- field_inputs(field, frame)
    if (is.null(object[["gp"]]) || is_random_term(field)) {
      return(x)
    }
    snap_to_training(x, sorted = kept_value(object$gp, paste("sorted", field$label), function() {
      sorted_columns(object$gp$x[, field$columns, drop = FALSE])
    }))
  })
  offset <- total_offset(frame, object$measures[[1L]])
  if (any(object$aliased)) design <- design[, !object$aliased, drop = FALSE]
  bind_columns(c(fields, list(design, rep_len(offset, nrow(frame)))))
}

#' The sum of the offsets, in the unit of the response if both have one
#'
#' @inheritParams frame_inputs
#' @param response The response's measure.
#' @noRd
total_offset <- function(frame, response) {
  Reduce(`+`, lapply(offset_names(frame), function(name) {
    values <- frame[[name]]
    if (!is.null(response$unit) && column_measure(values)$kind == response$kind) {
      values <- in_measure(values, response, paste0("`", name, "`"))
    }
    as.double(bare_numbers(values))
  }), 0)
}

#' The model matrix of the linear terms
#'
#' @inheritParams frame_inputs
#' @noRd
linear_design <- function(object, frame) {
  linear <- stats::delete.response(object$terms)
  # model.matrix() wants to find even an offset that is excluded.
  for (name in setdiff(linear_variables(object), names(frame))) frame[[name]] <- 0
  for (name in linear_variables(object)) {
    levels <- object$xlevels[[name]]
    # Left to model.matrix(), text would be sorted by the locale of the moment.
    if (!is.null(levels)) {
      frame[[name]] <- as_levels(frame[[name]], levels)
    } else if (inherits(frame[[name]], "integer64")) {
      frame[[name]] <- bare_numbers(frame[[name]])
    }
  }
  attr(frame, "terms") <- linear
  check_design_memory(linear, frame)
  if (!is.null(object$contrasts) && !is.list(object$contrasts)) {
    refuse("`contrasts` must be a list named by factor, as in `list(soil = \"contr.sum\")`.")
  }
  design <- with_cause(
    stats::model.matrix(linear, frame, object$contrasts),
    c("The linear terms of ", the_formula, " cannot be built")
  )
  if (length(design) > 0L && !holds_numbers(design)) as_inputs(design, "data")
  design
}

#' Turn new data into inputs for `object$gp`
#'
#' @param object A `latentgp` fit.
#' @param newdata A data frame, or `NULL` for the rows of the model frame.
#' @param exclude Character vector of labels from `excluded_terms()`. The variables of such fields
#'   and offsets may be absent; nothing else is done about them here.
#' @return A list: `complete`, which flags the rows of the data that have no missing value and can
#'   be estimated; `x`, a numeric matrix of those rows (`NULL` if there is none), ready for
#'   `latent_posterior(object$gp, x)`; and the row `names`.
#' @noRd
formula_inputs <- function(object, newdata = NULL, exclude = character()) {
  frame <- if (is.null(newdata)) object$model else new_frame(object, newdata, exclude)
  complete <- if (anyNA(frame)) stats::complete.cases(frame) else rep(TRUE, nrow(frame))
  names <- rownames(frame)
  if (!all(complete)) frame <- frame[complete, , drop = FALSE]
  x <- NULL
  if (any(complete)) {
    design <- linear_design(object, frame)
    if (!is.null(positive_response(object))) design <- with_average_levels(object, design)
    x <- frame_inputs(object, frame, design)
    if (!is.null(newdata) && any(object$aliased)) {
      design[, object$assign %in% match(exclude, attr(object$terms, "term.labels"))] <- 0
      estimable <- estimable_rows(object, design)
      complete[complete] <- estimable
      x <- x[estimable, , drop = FALSE]
    }
  }
  list(x = if (any(complete)) x, complete = complete, names = names)
}

#' Flag the rows whose prediction would be the same whichever aliased columns had been dropped
#'
#' In those rows, the aliased columns are the same combination of the others as in the fitted data.
#'
#' @inheritParams frame_inputs
#' @noRd
estimable_rows <- function(object, design) {
  aliased <- object$aliased
  fitted <- linear_design(object, object$model)[object$used, , drop = FALSE]
  null_space <- aliased_directions(fitted, aliased)
  largest <- function(values) rep(apply(abs(values), 2L, max), each = nrow(design))
  # The fitted rows pass, as does anything within half the digits of the sums.
  slack <- 2 * largest(fitted %*% null_space) + sqrt(.Machine$double.eps) *
    (abs(design) %*% abs(null_space) + largest(fitted[, aliased, drop = FALSE]))
  rowSums(abs(design %*% null_space) > slack) == 0
}

#' For each aliased column, the change in all coefficients that leaves the fitted rows as they are
#'
#' @param fitted Numeric matrix: the design of those rows.
#' @param aliased Logical vector.
#' @noRd
aliased_directions <- function(fitted, aliased) {
  null_space <- diag(length(aliased))[, aliased, drop = FALSE]
  if (!all(aliased)) {
    decomposition <- qr(fitted[, !aliased, drop = FALSE], LAPACK = TRUE)
    null_space[!aliased, ] <- -qr.coef(decomposition, fitted[, aliased, drop = FALSE])
  }
  null_space
}

#' The names of the variables of the linear terms and their offsets
#'
#' @inheritParams formula_inputs
#' @noRd
linear_variables <- function(object) {
  vapply(term_variables(object$terms)[-1L], variable_name, "")
}

#' The indices that spread results over a longer vector, with `NA` in the gaps
#'
#' @param present Logical vector: the places that have a result.
#' @noRd
padding_rows <- function(present) {
  replace(cumsum(present), !present, NA)
}
