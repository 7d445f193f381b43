# A trend beside the swings of a series. One Matern kernel that must follow both takes its range
# from the swings, of which there are far more, and its forecasts soon return to the mean. So where
# a lone gp(t) has a short range and yet a steady course, a second scale is tried.

# The function is judged at this many evenly spaced points.
trend_points <- 10L
# Under the fitted kernel, this share of series get a trial by chance. They only lose time.
trend_trial_share <- 0.1
# The gain in log likelihood that keeps a trend's two parameters: a test at the 1% level.
least_trend_gain <- stats::qchisq(0.99, 2) / 2

#' `fit_estimable()`, with a trend in a series that clearly has one
#'
#' @param held List from `settle_held()`.
#' @inheritParams fit_estimable
#' @param settings Named list: those that the user gave.
#' @param trends `NULL` to let the data decide, or the `trend_labels()` that the fit must have.
#' @noRd
fit_with_trend <- function(held, design, treatment, settings, trends = NULL) {
  fit <- function(object, ...) fit_estimable(object, design, treatment, c(held$settings, list(...)))
  # Settings may name the kernel's paths, which a trend would change.
  series <- if (length(settings) == 0L) series_field(held$object)
  is_given <- !is.null(trends)
  if (is_given) series <- match(trends, names(held$object$fields))
  if (length(series) == 0L) {
    return(fit(held$object))
  }
  best <- with_warnings_held(fit(held$object))
  if (is_given || shows_trend(best$value, series)) {
    other <- tryCatch(
      with_warnings_held(fit(with_trend(held$object, best$value$gp, series), n_starts = 1L)),
      gaussianprocesses_numerical_error = function(error) best
    )
    gain <- other$value$log_likelihood - best$value$log_likelihood
    if (gain > least_trend_gain || is_given && !identical(other, best)) {
      best <- replace(other, "value", list(with_named_trend(other$value, series)))
    }
  }
  for (condition in best$warnings) warning(condition)
  best$value
}

#' The labels of a fit's terms that have gained a trend, and with it two parameters each
#'
#' @param fit A checked fit.
#' @noRd
trend_labels <- function(fit) {
  as.character(names(Filter(function(field) !is.null(field[["trend"]]), fit$fields)))
}

#' The position of a default fit's only bare `gp(t)`, if no term has another input; or `NULL`
#'
#' @param object A described model.
#' @noRd
series_field <- function(object) {
  is_bare <- vapply(object$fields, function(field) {
    field$kind == "smooth" && length(field$call) == 2L && field$width == 1L &&
      is.null(field[["factors"]])
  }, NA)
  inputs <- unique(unlist(lapply(object$fields, field_variables, "inputs")))
  is_default <- object$posterior && !has_predictors(object) && !is_categorical(object$likelihood)
  if (is_default && sum(is_bare) == 1L && length(inputs) == 1L) which(is_bare)
}

#' Whether a fitted series outlasts its range, and has more slope and bend than its kernel expects
#'
#' That is an F test, of the squares that a parabola explains in the kernel's own measure.
#'
#' @param object A described model with its `gp`.
#' @param series Whole number from `series_field()`.
#' @noRd
shows_trend <- function(object, series) {
  model <- partial_model(object, seq_along(object$fields) == series)
  kernel <- series_kernel(object, series)
  column <- object$fields[[series]]$columns
  ends <- range(model$x[, column])
  if (kernel_parameter_table(kernel)$value[2L] >= diff(ends)) {
    return(FALSE)
  }
  x <- model$x[rep(1L, trend_points), , drop = FALSE]
  x[, column] <- seq(ends[1L], ends[2L], length.out = trend_points)
  root <- chol(evaluate_kernel(kernel, x))
  whiten <- function(values) backsolve(root, values, transpose = TRUE)
  parabola <- qr(whiten(outer(seq_len(trend_points), 0:2, `^`)))
  course <- kernel_posterior(model, x, variance = FALSE, keep = FALSE)$mean
  squares <- qr.qty(parabola, whiten(course))^2
  mean(squares[2:3]) > mean(squares[-(1:3)]) * stats::qf(1 - trend_trial_share, 2, trend_points - 3)
}

#' A field's fitted kernel, on the model's columns
#'
#' @inheritParams shows_trend
#' @noRd
series_kernel <- function(object, series) {
  kernel <- object$gp$kernel
  if (length(object$fields) > 1L) kernel$children[[series]] else kernel
}

#' Give a series a second scale, with a start that parts its fitted kernel into swings and trend
#'
#' The trend is the smoother, so that a forecast keeps its bend for a while.
#'
#' @inheritParams series_field
#' @param model The model that was fitted without.
#' @inheritParams shows_trend
#' @noRd
with_trend <- function(object, model, series) {
  field <- object$fields[[series]]
  values <- kernel_parameter_table(model$kernel)$value
  own <- which(object$parameters$term == field$label)
  extent <- diff(range(model$x[, field$columns]))
  # The swings die out between two of the points at which the trend was seen.
  short <- extent / trend_points / 4
  between <- evaluate_kernel(set_kernel_values(field$kernel, values[own]), c(0, short))
  start <- c(between[1L, 1L] - between[1L, 2L], short, 4 * values[own[1L]], 2 * extent)
  object$fields[[series]]$kernel <- sum_kernel(field$kernel, matern52_kernel())
  object$parameters <- field_parameters(object$fields)
  values <- append(values[-own], start, own[1L] - 1L)
  replace(object, "start", list(set_kernel_values(fields_kernel(object$fields), values)))
}

#' Call the longer of a fitted series' two scales its trend
#'
#' @inheritParams shows_trend
#' @noRd
with_named_trend <- function(object, series) {
  table <- kernel_parameter_table(series_kernel(object, series))
  field <- object$fields[[series]]
  field$trend <- which.max(table$value[table$unit == "length"])
  field$notes <- c(field$notes, paste0(
    field$label, " has a slow trend beside its swings, and so two scales. For one, set ",
    "`kernel = \"matern32\"`."
  ))
  object$fields[[series]] <- field
  replace(object, "parameters", list(field_parameters(object$fields)))
}
