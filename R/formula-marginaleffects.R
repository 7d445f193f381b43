# marginaleffects finds errors by moving each coefficient in turn, but a field has no fixed list of
# coefficients. It always predicts its rows with the fit itself first. So those rows are noted, and
# further coefficients then move the predictions along a root of their joint covariance. The real
# coefficients move nothing, since that root has their errors too.

# Each costs marginaleffects one more pass over the rows.
direction_count <- 200L
# Its steps are in proportion to a coefficient, and from zero they would be lost to rounding.
direction_origin <- 1e4

# The `model`, `arguments` and `frames` of the latest predictions, their `estimates`, and once a
# coefficient has moved their `roots`.
noted <- new.env(parent = emptyenv())

# nolint start: object_name_linter.

get_coef.latentgp <- function(model, ...) {
  if (!is.null(attr(model, "moved"))) {
    return(attr(model, "moved"))
  }
  directions <- rep(direction_origin, direction_count)
  names(directions) <- paste0(".", seq_along(directions))
  c(stats::na.omit(stats::coef(model)), directions)
}

get_vcov.latentgp <- function(model, vcov = NULL, ...) {
  if (isFALSE(vcov)) {
    return(NULL)
  }
  if (!is.null(vcov) && !isTRUE(vcov)) {
    refuse("`vcov` must be TRUE or FALSE, since one of your own would lack the `gp()` terms.")
  }
  names <- names(get_coef.latentgp(model))
  own <- seq_len(length(names) - direction_count)
  covariance <- structure(diag(length(names)), dimnames = list(names, names))
  covariance[own, own] <- get_varcov.latentgp(model)
  covariance
}

set_coef.latentgp <- function(model, coefs, ...) {
  structure(model, moved = stats::setNames(coefs, names(get_coef.latentgp(model))))
}

get_predict.latentgp <- function(model, newdata, type = "response", ..., exclude = NULL,
                                 re.form = NULL) {
  newdata <- as.data.frame(newdata)
  frame <- newdata[names(newdata) %in% c(predictor_variables(model), "term", "contrast")]
  moves <- utils::tail(attr(model, "moved"), direction_count) - direction_origin
  arguments <- list(type = c(type, "response")[1L], exclude = exclude, re.form = re.form)
  estimate <- if (length(moves) == 0L) {
    note_prediction(model, frame, arguments)
  } else {
    moved_prediction(frame, moves)
  }
  rows <- if (is.null(newdata[["rowid"]])) seq_len(nrow(frame)) else newdata$rowid
  table <- data.frame(rowid = rows, estimate = c(unname(estimate)))
  if (is.matrix(estimate)) table$group <- rep(colnames(estimate), each = nrow(frame))
  table
}

# nolint end

#' Predict some rows, and note them
#'
#' @param model A fit.
#' @param frame Data frame.
#' @param arguments Named list for `predict()`.
#' @noRd
note_prediction <- function(model, frame, arguments) {
  estimate <- do.call(stats::predict, c(list(model, frame), arguments), quote = TRUE)
  # A comparison has two sides, and may add the rows as they were.
  is_same <-
    is.null(noted$roots) && identical(list(model, arguments), list(noted$model, noted$arguments))
  kept <- if (is_same) utils::tail(seq_along(noted$frames), 2L)
  list2env(envir = noted, list(
    model = model, arguments = arguments, frames = c(noted$frames[kept], list(frame)),
    estimates = c(noted$estimates[kept], list(estimate)), roots = NULL
  ))
  estimate
}

#' @inheritParams note_prediction
#' @param moves Numeric vector with a value for each direction.
#' @noRd
moved_prediction <- function(frame, moves) {
  own <- Position(function(known) identical(known, frame), noted$frames)
  if (is.na(own)) {
    refuse("marginaleffects asked for errors of rows that it has not predicted. Use `predict()`.")
  }
  if (is.null(noted$roots)) noted$roots <- frame_roots(noted$model, noted$frames, noted$arguments)
  root <- noted$roots[[own]]
  noted$estimates[[own]] + c(root %*% moves[seq_len(ncol(root))])
}

#' For each of some frames, its rows of one root of the covariance of all their predictions
#'
#' @inheritParams note_prediction
#' @param frames List of data frames.
#' @noRd
frame_roots <- function(model, frames, arguments) {
  variables <- predictor_variables(model)
  rows <- do.call(rbind, lapply(frames, function(frame) cbind(frame[variables], .row = 0)))
  side <- rep(seq_along(frames), vapply(frames, nrow, 0L))
  pairs <- slope_rows(model, rows, side)
  root <- if (nrow(pairs) > 0L) {
    slope_root(model, rows, pairs, arguments)
  } else {
    prediction_root(model, rows, arguments)
  }
  root[is.na(root)] <- 0
  classes <- rep(seq_len(nrow(root) / nrow(rows)), each = nrow(rows))
  labels <- unlist(lapply(frames, function(frame) {
    do.call(paste, c(list(character(nrow(frame))), frame[names(frame) %in% c("term", "contrast")]))
  }))
  root <- fewer_columns(root, paste(side, labels, classes), pairs)
  lapply(seq_along(frames), function(i) root[side == i, , drop = FALSE])
}

#' A matrix whose product with its transpose is the covariance of some predictions
#'
#' @inheritParams note_prediction
#' @param rows Data frame.
#' @return Its rows run over `rows` within any classes.
#' @noRd
prediction_root <- function(model, rows, arguments) {
  codes <- joint_codes(do.call(data.frame, unname(as.list(rows))))
  distinct <- rows[match(seq_len(max(codes)), codes), , drop = FALSE]
  if (nrow(distinct) <= most_joint_points && passes(with_one_mean(model))) {
    found <- do.call(
      stats::predict, c(list(model, distinct, cov.fit = TRUE), arguments), quote = TRUE
    )
    covariance <- replace(found$cov.fit, is.na(found$cov.fit), 0)
    factor <- suppressWarnings(chol(covariance, pivot = TRUE)) # it warns of a low rank
    root <- t(factor[seq_len(attr(factor, "rank")), order(attr(factor, "pivot")), drop = FALSE])
  } else {
    count <- 2000L
    draws <- do.call(
      sample_gp_posterior, c(list(model, distinct, count, seed = 1L), arguments), quote = TRUE
    )
    root <- matrix(if (arguments$type == "link") draws$latent else draws$response, ncol = count)
    root <- (root - rowMeans(root)) / sqrt(count - 1)
  }
  root[c(outer(codes, seq(0, nrow(root) - 1, nrow(distinct)), `+`)), , drop = FALSE]
}

#' The rows that differ from the same row of the frame before by a tiny step in one variable
#'
#' @inheritParams prediction_root
#' @param side Integer vector: each row's frame.
#' @return A data frame of each such `row`, its `partner`, the `variable`, and the `step`.
#' @noRd
slope_rows <- function(model, rows, side) {
  sizes <- tabulate(side)
  later <- which(side > 1L & sizes[side] == c(0L, sizes)[side])
  partner <- later - sizes[side[later]]
  fitted <- fitted_data(model)
  names <- intersect(names(Filter(function(v) is.numeric(v) && !is.matrix(v), rows)), names(fitted))
  do.call(rbind, c(list(data.frame(row = integer())), lapply(names, function(name) {
    step <- rows[[name]][later] - rows[[name]][partner]
    # marginaleffects steps by 1e-4 of the range.
    own <- which(step != 0 & abs(step) < 1e-3 * diff(range(fitted[[name]])))
    data.frame(
      row = later[own], partner = partner[own], variable = rep(name, length(own)), step = step[own]
    )
  })))
}

#' `prediction_root()` for rows that give slopes
#'
#' Over so tiny a step, the rough rival and the sparse back end's nugget would swamp a difference.
#' So the correlations come from a step a hundred times as long, and the sizes from `predict(deriv
#' =)`.
#'
#' @inheritParams prediction_root
#' @param pairs Data frame from `slope_rows()`.
#' @noRd
slope_root <- function(model, rows, pairs, arguments) {
  stretch <- error <- numeric(nrow(pairs))
  has_slopes <- passes(with_one_mean(model))
  for (own in split(seq_len(nrow(pairs)), pairs$variable)) {
    name <- pairs$variable[own[1L]]
    from <- rows[pairs$partner[own], , drop = FALSE]
    # The longer step goes inwards, to stay where the variable is allowed.
    inwards <- (stats::median(fitted_data(model)[[name]]) - from[[name]]) * pairs$step[own] >= 0
    stretch[own] <- ifelse(inwards, 100, -100)
    rows[[name]][pairs$row[own]] <- from[[name]] + stretch[own] * pairs$step[own]
    if (has_slopes) {
      asked <- c(list(model, from, se.fit = TRUE, deriv = name), arguments)
      error[own] <- do.call(stats::predict, asked, quote = TRUE)$se.fit * abs(pairs$step[own])
    }
  }
  root <- prediction_root(without_rival(model), rows, arguments)
  for (first in seq(0, nrow(root) - 1, nrow(rows))) {
    before <- root[first + pairs$partner, , drop = FALSE]
    change <- (root[first + pairs$row, , drop = FALSE] - before) / stretch
    if (has_slopes) change <- change * error / pmax(sqrt(rowSums(change^2)), .Machine$double.xmin)
    root[first + pairs$row, ] <- before + change
  }
  root
}

#' @inheritParams note_prediction
#' @noRd
without_rival <- function(model) {
  if (is_hurdle(model)) {
    model$parts[] <- lapply(model$parts, without_rival)
  } else if (!is.null(model$gp$posterior[["points"]])) {
    model$gp$posterior$points$rival <- NULL
  }
  model
}

#' Project a root on `direction_count` directions
#'
#' Those of the groups' means and of the most variance are kept whole. Random ones stand for the
#' rest.
#'
#' @param root Numeric matrix.
#' @param groups Vector with a value for each of its rows.
#' @inheritParams slope_root
#' @noRd
fewer_columns <- function(root, groups, pairs) {
  size <- ncol(root)
  if (size <= direction_count) {
    return(root)
  }
  random <- with_seed(1L, matrix(stats::rnorm(size * direction_count), size))
  means <- t(utils::head(rowsum(root, groups), direction_count / 4))
  wanted <- root
  if (nrow(pairs) > 0L) wanted <- take_rows(root, pairs$row) - take_rows(root, pairs$partner)
  half <- seq_len(direction_count / 2)
  whole <- cbind(means, crossprod(wanted, wanted %*% random[, half]))
  rest <- random[, -seq_len(ncol(whole))]
  basis <- qr.Q(qr(cbind(whole, rest), tol = 0))
  scale <- rep(c(1, sqrt((size - ncol(whole)) / ncol(rest))), c(ncol(whole), ncol(rest)))
  root %*% (basis * rep(scale, each = size))
}
