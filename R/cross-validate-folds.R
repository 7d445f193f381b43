# Dealing a model's rows into folds.

#' @param model Checked model.
#' @param fit The `latentgp` fit that holds it, or `NULL`.
#' @inheritParams gp_cross_validate
#' @return A list: each row's `fold` and `unit`, the `scheme`, and any `rival` log scores.
#' @noRd
assign_folds <- function(model, fit, folds, scheme, by, blocks, horizon) {
  counted <- (is.null(folds) || is.atomic(folds)) && length(folds) <= 1L
  problems <- c(
    "`folds` already gives each row's fold, so leave out `scheme` and its settings." =
      !counted && any(scheme %in% c("grouped", "spatial"), lengths(list(by, blocks, horizon)) > 0L),
    "`horizon` needs `scheme = \"rolling\"`." = scheme != "rolling" && !is.null(horizon),
    "`by` needs `scheme = \"grouped\"`, `\"spatial\"` or `\"rolling\"`." =
      scheme == "random" && !is.null(by),
    "`blocks` needs `scheme = \"spatial\"`." = scheme != "spatial" && !is.null(blocks)
  )
  if (any(problems)) refuse(names(problems)[problems][1L])
  if (!counted) {
    return(given_folds(model, fit, folds, scheme))
  }
  count <- check_count(folds, "folds", least = if (scheme == "rolling") 1L else 2L)
  if (!is.null(by)) by <- per_fitted_row(by, "by", model, fit)
  if (scheme == "rolling") {
    return(rolling_folds(model, fit, by, count, horizon))
  }
  unit <- switch(scheme,
    random = seq_len(model$n_observations),
    grouped = group_numbers(if (is.null(by)) default_groups(fit) else by),
    spatial = spatial_blocks(
      if (is.null(by)) default_coordinates(model, fit) else in_common_unit(as_inputs(by, "by")),
      if (is.null(blocks)) 5 * count else check_count(blocks, "blocks", least = count)
    )
  )
  if (max(unit) < count) {
    units <- c(random = "row(s)", grouped = "group(s)", spatial = "distinct location(s)")
    refuse("`folds` is ", count, ", above the ", max(unit), " ", units[[scheme]], ". Use fewer.")
  }
  fold <- if (scheme == "random") deal_rows(model, count) else deal_units(unit, count)
  list(fold = fold, unit = unit, scheme = scheme)
}

#' @inheritParams assign_folds
#' @noRd
given_folds <- function(model, fit, folds, scheme) {
  if (inherits(folds, "gaussianprocesses_cross_validation")) {
    earlier <- folds$pointwise
    if (!identical(as.double(earlier$observed), as.double(model_response(model)))) {
      refuse("`folds` comes from a model with other responses. Fit both to the same complete rows.")
    }
    kept <- earlier[intersect(c("fold", "unit", "horizon"), names(earlier))]
    return(c(kept, list(scheme = folds$scheme, rival = earlier$log_score)))
  }
  fold <- per_fitted_row(folds, "folds", model, fit)
  unit <- group_numbers(fold)
  if (ncol(fold) != 1L || max(unit) < 2L) {
    refuse("`folds` must be a number, or one vector that names at least two folds.")
  }
  list(fold = fold[[1L]], unit = unit, scheme = if (scheme == "rolling") scheme else "given")
}

#' Line up a user's values with the rows of a model
#'
#' A formula fit's values may also cover the rows that it dropped.
#'
#' @param values The argument, any R object.
#' @param name String, the argument's name.
#' @inheritParams assign_folds
#' @return A data frame without missing values.
#' @noRd
per_fitted_row <- function(values, name, model, fit) {
  if (inherits(values, "formula") && !is.null(fit)) values <- fitted_variables(fit, values, name)
  if (!is.atomic(values) && !inherits(values, c("data.frame", "sfc")) || length(values) == 0L) {
    refuse(
      "`", name, "` must hold a value per row", if (!is.null(fit)) " or be a formula",
      ", but it is ", describe(values), "."
    )
  }
  values <- if (is.null(dim(values))) list2DF(list(values = values)) else values
  values <- plain_data(values, name, colnames(values))
  values[] <- lapply(values, function(column) {
    frame_column(column, column_measure(column), paste0("`", name, "`"))
  })
  if (!is.null(fit)) {
    omitted <- fit$na.action
    if (length(omitted) > 0L && nrow(values) == nrow(fit$model) + length(omitted)) {
      values <- values[-omitted, , drop = FALSE]
    }
    if (nrow(values) == nrow(fit$model)) values <- values[fit$used, , drop = FALSE]
  }
  if (nrow(values) != model$n_observations) {
    refuse(
      "`", name, "` must hold one value per fitted row (", model$n_observations, "), not ",
      nrow(values), "."
    )
  }
  if (anyNA(values)) refuse("`", name, "` has missing values. Give every fitted row one.")
  values
}

#' Number the distinct rows of a data frame from 1
#'
#' @param groups Data frame.
#' @noRd
group_numbers <- function(groups) {
  columns <- do.call(data.frame, unname(as.list(groups)))
  codes <- lapply(columns, function(values) as.double(distinct_values(values)$index))
  distinct_rows(do.call(cbind, codes), rep(TRUE, length(columns)))$index
}

#' @inheritParams assign_folds
#' @noRd
default_groups <- function(fit) {
  field <- Find(is_random_term, fit$fields)
  if (is.null(field)) refuse("`by` must give the groups, as the model has no random intercept.")
  data.frame(fit$gp$x[, own_columns(grouping_part(field))])
}

#' @inheritParams assign_folds
#' @noRd
default_coordinates <- function(model, fit) {
  if (is.null(fit)) {
    return(model$x)
  }
  inputs <- vapply(fit$fields, function(field) length(field$names), 0L)
  areal <- Find(function(field) !is.null(field$outlines), fit$fields)
  if (!is.null(areal) && all(inputs < 2L)) {
    centres <- area_centres(areal)[model$x[, areal$columns], , drop = FALSE]
    if (!anyNA(centres)) {
      return(centres)
    }
  }
  if (!any(inputs > 0L)) refuse("`by` must give the coordinates, as the model has no `gp()` term.")
  field <- fit$fields[[which.max(pmin(inputs, 2L))]]
  # Beside other inputs, the place is what makes a block.
  model$x[, field$columns[if (is.null(field$sphere)) seq_len(field$width) else 1:3], drop = FALSE]
}

#' Give coordinates of one kind, such as metres and kilometres, the unit of the first of them
#'
#' @param x Numeric matrix from `as_inputs()`.
#' @noRd
in_common_unit <- function(x) {
  measures <- input_measures(x)
  kinds <- vapply(measures, `[[`, "", "kind")
  for (j in which(duplicated(kinds) & kinds %in% c("durations", "quantities"))) {
    values <- as_measured(x[, j], measures[[j]])
    x[, j] <- bare_numbers(in_measure(values, measures[[match(kinds[j], kinds)]], "`by`"))
  }
  x
}

#' Cut space into boxes, always across the longest side
#'
#' @param x Numeric matrix of coordinates.
#' @param count Whole number of boxes, which is lowered to the number of distinct locations.
#' @return Each row's box, numbered from 1.
#' @noRd
spatial_blocks <- function(x, count) {
  distinct <- distinct_rows(x, rep(TRUE, ncol(x)))
  points <- x[distinct$first, , drop = FALSE]
  divide <- function(rows, count) {
    if (count == 1L) {
      return(list(rows))
    }
    extent <- apply(points[rows, , drop = FALSE], 2L, function(values) diff(range(values)))
    rows <- rows[order(points[rows, which.max(extent)])]
    half <- count %/% 2
    low <- seq_len(round(length(rows) * half / count))
    c(divide(rows[low], half), divide(rows[-low], count - half))
  }
  boxes <- divide(seq_len(nrow(points)), min(count, nrow(points)))
  rep(seq_along(boxes), lengths(boxes))[order(unlist(boxes))][distinct$index]
}

#' Deal shuffled rows in turn, one class after another
#'
#' @inheritParams assign_folds
#' @param count Whole number of folds.
#' @noRd
deal_rows <- function(model, count) {
  rows <- sample.int(model$n_observations)
  if (predicts_classes(model)) rows <- rows[order(model$y[rows])]
  rep_len(seq_len(count), length(rows))[order(rows)]
}

#' Give each unit, in random order, to the fold that has the fewest rows so far
#'
#' @param unit Integer vector: each row's unit, numbered from 1.
#' @inheritParams deal_rows
#' @noRd
deal_units <- function(unit, count) {
  sizes <- tabulate(unit)
  fold <- integer(length(sizes))
  filled <- numeric(count)
  for (i in sample.int(length(sizes))) {
    fold[i] <- which.min(filled)
    filled[fold[i]] <- filled[fold[i]] + sizes[i]
  }
  fold[unit]
}
