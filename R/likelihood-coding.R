# Each code_*() function checks a vector of responses and returns it as doubles. `name` is the
# argument's name, and `levels` are those of a factor response in the training data, or NULL.

#' Check responses, with the data that come with them
#'
#' @param likelihood A checked likelihood specification.
#' @param y The responses as the user gave them.
#' @param n Whole number of points, or `NULL` for any.
#' @param exposure,trials,weights `NULL`, one number or one per point.
#' @param levels Character vector of the training data's levels, or `NULL`.
#' @param name String, the name of the argument that holds `y`.
#' @return The list that `read_responses()` reads in C.
#' @noRd
response_data <- function(likelihood, y, n, exposure = NULL, trials = NULL, weights = NULL,
                          levels = NULL, name = "y") {
  if (missing(y)) refuse_missing(name)
  traits <- likelihood_traits(likelihood)
  split <- if (traits$takes_censoring) split_censored(y, name, likelihood$link == "log")
  if (!is.null(split)) y <- split$y
  if (is.matrix(y)) y <- plain_response(y, name)
  if (traits$takes_trials && length(dim(y)) == 2L && ncol(y) == 2L) {
    if (!is.null(trials)) {
      refuse("`trials` must be NULL when `", name, "` has columns of successes and failures.")
    }
    outcomes <- matrix(code_counts(as.vector(as.matrix(y)), name), ncol = 2L)
    y <- outcomes[, 1L]
    trials <- y + outcomes[, 2L]
  }
  y <- as_response_vector(y, n, name)
  n <- length(y)
  if (is.null(levels) && is.factor(y)) levels <- levels(y)
  y <- traits$code(y, name, levels)
  extents <- response_extents(likelihood, n, exposure, trials)
  if (traits$takes_trials) {
    coding <- "numbers of successes, none above its number of `trials` (1 unless given)"
    check_coding(y, y <= extents$trials, name, coding)
  }
  if (!is.null(weights)) {
    weights <- check_per_point(weights, "weights", n, "non-negative")
    if (!any(weights > 0)) refuse("`weights` are all zero. At least one must be positive.")
  }
  data <- list(
    y = y, levels = levels, exposure = extents$exposure, trials = extents$trials, weights = weights
  )
  data$censoring <- split$censoring
  data
}

#' Check exposure and trials
#'
#' @inheritParams response_data
#' @return A list of `exposure` and `trials`: `n` doubles if the family takes it, otherwise `NULL`.
#' @noRd
response_extents <- function(likelihood, n, exposure, trials) {
  traits <- likelihood_traits(likelihood)
  if (traits$takes_exposure) {
    exposure <- if (is.null(exposure)) 1 else exposure
    exposure <- check_per_point(exposure, "exposure", n, "positive")
  } else if (!is.null(exposure)) {
    refuse(
      "`exposure` does not apply to ", format(likelihood), ". ",
      "Leave it out, or use a likelihood for counts, such as `poisson_likelihood()`."
    )
  }
  if (traits$takes_trials) {
    trials <- check_per_point(if (is.null(trials)) 1 else trials, "trials", n)
    trials <- code_counts(trials, "trials")
    check_coding(
      trials, trials <= traits$most_trials, "trials", paste("at most", traits$most_trials),
      "Model proportions of so many with the family \"beta\"."
    )
  } else if (traits$averages_trials) {
    if (!is.null(trials)) trials <- check_per_point(trials, "trials", n, "positive")
  } else if (!is.null(trials)) {
    refuse(
      "`trials` does not apply to ", format(likelihood), ". ",
      "Leave it out, or use `binomial_likelihood()`."
    )
  }
  list(exposure = exposure, trials = trials)
}

#' Refuse values outside a coding, and return the others as doubles
#'
#' @param y Atomic vector.
#' @param allowed Logical vector without `NA`, one value for each of `y`; used if `y` is numeric.
#' @param name String, the argument's name.
#' @param coding String that states the accepted coding.
#' @param advice String that gives a way out, or `NULL`. It is evaluated only for a refusal.
#' @noRd
check_coding <- function(y, allowed, name, coding, advice = NULL) {
  if (!is.numeric(y)) {
    refuse("`", name, "` must hold ", coding, ", but it is ", describe(y), ".")
  }
  if (!all(allowed)) {
    bad <- which(!allowed)[1L]
    value <- format(y[[bad]], digits = 17L)
    if (!is.finite(y[[bad]]) || signif(y[[bad]], 15L) != round(y[[bad]])) value <- y[[bad]]
    refuse_value(name, bad, coding, value, advice)
  }
  as.double(y)
}

#' Refuse one element, whose `position` the condition keeps
#'
#' @inheritParams check_coding
#' @param position Whole number.
#' @param value The element, as a number or a string.
#' @noRd
refuse_value <- function(name, position, coding, value, advice) {
  message <- c(
    paste0("`", name, "` must hold ", coding, ", but `", name),
    position = paste0("[", position, "]`"),
    paste(c(paste0(" is ", value, "."), advice), collapse = " ")
  )
  stop_gp("validation", message, position = position)
}

#' Name a family that takes these responses
#'
#' @param y Numeric vector.
#' @noRd
family_advice <- function(y) {
  if (!all(is.finite(y))) {
    return(NULL)
  }
  advice <- c(
    "Values below zero suit the family \"gaussian\" or \"student_t\"." = any(y < 0),
    "Zeros and ones suit the family \"binomial\"." = all(y == 0 | y == 1),
    "Counts suit the family \"negative_binomial\"." = all(y == floor(y)) && any(y == 0),
    "Use the family \"beta_binomial\" for shares of known trials, or \"tweedie\" for amounts." =
      all(y <= 1),
    "Amounts with exact zeros suit the family \"tweedie\" or \"delta_gamma\"." = any(y == 0),
    "Divide percentages by 100. Other amounts suit the family \"lognormal\"." = all(y > 0)
  )
  names(which.max(advice))
}

#' @param y Atomic vector.
#' @param name String.
#' @param levels Character vector or `NULL`.
#' @noRd
code_real <- function(y, name, levels = NULL) {
  check_coding(y, is.finite(y), name, "finite numbers")
}

#' @inheritParams code_real
#' @noRd
code_positive <- function(y, name, levels = NULL) {
  check_coding(y, is.finite(y) & y > 0, name, "finite positive numbers", family_advice(y))
}

#' @inheritParams code_real
#' @noRd
code_non_negative <- function(y, name, levels = NULL) {
  check_coding(y, is.finite(y) & y >= 0, name, "finite non-negative numbers", family_advice(y))
}

#' @inheritParams code_real
#' @noRd
code_proportions <- function(y, name, levels = NULL) {
  coding <- "numbers strictly between 0 and 1"
  check_coding(y, is.finite(y) & y > 0 & y < 1, name, coding, family_advice(y))
}

#' @inheritParams code_real
#' @noRd
code_counts <- function(y, name, levels = NULL) {
  check_coding(y, is.finite(y) & y >= 0 & y == floor(y), name, "non-negative whole numbers")
}

#' @inheritParams code_real
#' @noRd
code_binary <- function(y, name, levels = NULL) {
  coding <- "0 and 1, FALSE and TRUE, or a factor with two levels (the second counts as 1)"
  if (is.factor(y) || (is.character(y) && !is.null(levels))) {
    if (is.null(levels)) levels <- levels(y)
    if (length(levels) != 2L) {
      refuse(
        "`", name, "` must hold ", coding, ", but its levels are ", format_names(levels), ". ",
        "Set the two levels with `factor()`, drop unused ones with `droplevels()`, or use ",
        "`categorical_likelihood()`."
      )
    }
    y <- match_levels(y, name, levels) - 1L
  }
  if (is.logical(y)) y <- as.double(y)
  check_coding(y, !is.na(y) & (y == 0 | y == 1), name, coding)
}

#' @inheritParams code_real
#' @noRd
code_successes <- function(y, name, levels = NULL) {
  if (!is.numeric(y)) {
    return(code_binary(y, name, levels))
  }
  coding <- "whole numbers of successes (not proportions), with their totals in `trials`"
  check_coding(y, is.finite(y) & y >= 0 & y == floor(y), name, coding)
}

#' The position of each label among the training levels, or `NA` for a missing one
#'
#' @inheritParams code_real
#' @noRd
match_levels <- function(y, name, levels) {
  labels <- as.character(y)
  positions <- match(labels, levels)
  unknown <- unique(labels[is.na(positions) & !is.na(labels)])
  if (length(unknown) > 0L) {
    refuse(
      "`", name, "` holds ", format_names(unknown), ", but the training levels are ",
      format_names(levels), ". Recode it with those."
    )
  }
  positions
}

#' Turn coded classes back into a factor
#'
#' @param y Numeric vector: 0 and 1 for two classes, and from 1 for grades and the softmax.
#' @param likelihood A likelihood specification.
#' @param levels Vector of labels.
#' @noRd
decode_classes <- function(y, likelihood, levels) {
  factor(levels[y + !predicts_levels(likelihood)], levels, ordered = is_ordinal(likelihood))
}

#' Coded responses of some rows, in a form that the functions that fit take
#'
#' @param data List from `response_data()` or `read_response()`.
#' @param likelihood A likelihood specification.
#' @param rows Integer vector.
#' @noRd
decode_response <- function(data, likelihood, rows) {
  if (is_censored(data)) {
    return(censoring_limits(data)[rows, , drop = FALSE])
  }
  y <- if (length(rows) < length(data$y)) data$y[rows] else data$y
  if (is.null(data$levels)) y else decode_classes(y, likelihood, data$levels)
}

# The fields of response data, and of a latent model, that have a value for each row.
per_row_fields <- c("y", "exposure", "trials", "weights", "censoring", "parameter_design")

#' The response data that a latent model was fitted to
#'
#' @param model A checked model.
#' @noRd
model_data <- function(model) {
  c(model[intersect(per_row_fields, names(model))], list(levels = model[["response_levels"]]))
}

#' The response data of some rows
#'
#' @param data List from `response_data()`.
#' @param rows Integer vector.
#' @noRd
data_rows <- function(data, rows) {
  per_row <- intersect(names(data), per_row_fields)
  data[per_row] <- lapply(data[per_row], take_rows, rows)
  data
}

#' @param values Vector, or a matrix with a row for each element that a vector would have.
#' @inheritParams data_rows
#' @noRd
take_rows <- function(values, rows) {
  if (is.matrix(values)) values[rows, , drop = FALSE] else values[rows]
}
