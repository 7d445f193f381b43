# A censored response is kept as a finite `y` and its `censoring`: it lies between `y` and
# `y + censoring`. That is 0 for an exact value, and `Inf` or `-Inf` where one side is open.

#' Split responses that may be censored into `y` and `censoring`
#'
#' @param y The responses as the user gave them.
#' @param name String, the name of the argument that holds them.
#' @param positive Flag: whether a lower limit of 0 is no limit.
#' @noRd
split_censored <- function(y, name, positive) {
  limits <- if (inherits(y, "Surv")) survival_limits(y, name) else y
  if (!is.matrix(limits) || ncol(limits) != 2L || !is.numeric(limits)) {
    return(list(y = y, censoring = numeric(NROW(y))))
  }
  limits <- unname(plain_response(limits, name))
  lower <- as.double(limits[, 1L])
  upper <- as.double(limits[, 2L])
  open_below <- lower == -Inf | positive & lower == 0
  bad <- which(is.na(lower + upper) | lower > upper | open_below & upper == Inf)[1L]
  if (!is.na(bad)) {
    refuse_value(name, bad, paste(
      "limits in ascending order, of which at least one restricts the response"
    ), paste(lower[bad], "to", upper[bad]), "Drop or correct that row.")
  }
  list(y = ifelse(open_below, upper, lower), censoring = ifelse(open_below, -Inf, upper - lower))
}

#' The lower and upper limits in a `Surv` object
#'
#' @inheritParams split_censored
#' @noRd
survival_limits <- function(y, name) {
  type <- attr(y, "type")
  widths <- c(right = 2L, left = 2L, interval = 3L)
  if (!is_one_of(type, names(widths)) || !is.numeric(y) || NCOL(y) != widths[[type]]) {
    refuse(
      "`", name, "` is a `Surv` object of type ", describe(type), ", but only left, right and ",
      "interval censoring are supported. Give one row per subject, with one kind of event."
    )
  }
  y <- unclass(y)
  time <- y[, 1L]
  # The status is 1 for an exact time. Intervals have 0 for right, 2 for left and 3 for both.
  status <- y[, ncol(y)]
  if (type == "left") status <- 2 - status
  cbind(
    ifelse(status == 2, -Inf, time), ifelse(status == 0, Inf, ifelse(status == 3, y[, 2L], time))
  )
}

#' Whether any response is censored
#'
#' @param data A model, or a list from `response_data()` or `read_response()`.
#' @noRd
is_censored <- function(data) {
  any(data[["censoring"]] != 0)
}

#' The lower and upper limit of each response
#'
#' @inheritParams is_censored
#' @noRd
censoring_limits <- function(data) {
  cbind(lower = data$y + pmin(data$censoring, 0), upper = data$y + pmax(data$censoring, 0))
}

#' Each response, or `NA` if it is censored
#'
#' @inheritParams is_censored
#' @noRd
exact_responses <- function(data) {
  replace(data$y, which(data[["censoring"]] != 0), NA)
}
