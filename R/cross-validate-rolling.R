# Folds for forecasting. They are periods, numbered in order of time, and each is predicted from
# those before it. Period 0 is only trained on.

#' Cut the last times into periods
#'
#' @inheritParams assign_folds
#' @param times Data frame from `per_fitted_row()`, or `NULL`.
#' @param count Whole number of origins.
#' @return That of `assign_folds()`, with each row's `horizon`: how many times it lies ahead.
#' @noRd
rolling_folds <- function(model, fit, times, count, horizon) {
  if (is.null(times)) times <- default_times(model, fit)
  if (NCOL(times) != 1L || is.data.frame(times) && is.character(times[[1L]])) {
    refuse("`by` must give one time for each row: a number, a Date, a time or a factor in order.")
  }
  times <- xtfrm(if (is.data.frame(times)) times[[1L]] else c(times))
  place <- match(times, sort(unique(times)))
  last <- max(place)
  horizon <-
    if (is.null(horizon)) max(last %/% (2L * count), 1L) else check_count(horizon, "horizon")
  first <- last - as.double(count) * horizon
  if (first < 1L) {
    refuse(
      count, " `folds` with a `horizon` of ", horizon, " leave none of the ", last, " times to ",
      "train on. Use fewer, or a shorter one."
    )
  }
  fold <- as.integer(pmax(ceiling((place - first) / horizon), 0))
  ahead <- ifelse(fold > 0L, as.integer((place - first - 1) %% horizon + 1), NA)
  list(fold = fold, unit = fold, scheme = "rolling", horizon = ahead)
}

#' The `time` of a term, or else the one variable of all `gp()` terms with a single input
#'
#' @inheritParams assign_folds
#' @noRd
default_times <- function(model, fit) {
  if (is.null(fit)) {
    return(model$x)
  }
  timed <- unique(lapply(fit$fields, function(field) field[["call"]][["time"]]))
  lone <- lapply(fit$fields, function(field) if (length(field$names) == 1L) field$inputs[[1L]])
  found <- Filter(Negate(is.null), timed)
  if (length(found) == 0L) found <- unique(Filter(Negate(is.null), lone))
  if (length(found) != 1L) refuse("`by` must give the times, as in `by = ~ year`.")
  fit$model[fit$used, variable_name(found[[1L]]), drop = FALSE]
}

#' Each fold's `name`, the `rows` that it predicts, and those `left_out` of its fit
#'
#' @param design List from `assign_folds()`.
#' @noRd
fold_rows <- function(design) {
  held_out <- split(seq_along(design$fold), design$fold, drop = TRUE)
  folds <- Map(
    list, name = names(held_out), rows = held_out, left_out = held_out, USE.NAMES = FALSE
  )
  if (design$scheme != "rolling") {
    return(folds)
  }
  lapply(seq_along(folds)[-1L], function(k) {
    replace(
      folds[[k]], "left_out", list(sort(unlist(held_out[-seq_len(k - 1L)], use.names = FALSE)))
    )
  })
}

#' Flag the rows that some fold was to predict
#'
#' @param pointwise Data frame from `gather_folds()`.
#' @param scheme String.
#' @noRd
is_held_out <- function(pointwise, scheme) {
  scheme != "rolling" | as.integer(factor(pointwise$fold)) > 1L
}

#' The estimates of `summarize_folds()` at each horizon, or `NULL` if there are no horizons
#'
#' @inheritParams is_held_out
#' @noRd
horizon_summary <- function(pointwise) {
  scored <- pointwise[!is.na(pointwise$log_score), ]
  if (!is.null(scored[["horizon"]])) {
    rows <- lapply(split(scored, scored$horizon), function(own) t(summarize_folds(own, NULL)[1L]))
    data.frame(horizon = as.integer(names(rows)), do.call(rbind, rows), row.names = NULL)
  }
}
