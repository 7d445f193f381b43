# Many rows of many classes. One fit to all of them takes as long as a whole search should, so the
# hyperparameters are learned on a share of the rows, and the model is then fitted once to all.

# Rows times the vectors that a fit solves for, at which a search takes about a minute on one core.
most_class_search <- 2.7e5
# Fewer rows of a class say little about the kernel, and often have no finite coefficients.
least_class_rows <- 20

#' `search_described()`, by way of some of the rows if that is due
#'
#' @inheritParams search_described
#' @noRd
search_affordably <- function(object, optimiser, arguments) {
  rows <- learning_rows(object, arguments)
  if (is.null(rows)) {
    return(search_described(object, optimiser, arguments))
  }
  part <- with_warnings_held(search_described(object, optimiser, on_rows(arguments, rows)))
  for (condition in part$warnings) {
    # The others are about these rows alone, or come again from the fit to all.
    if (inherits(condition, "gaussianprocesses_bound_warning")) warning(condition)
  }
  found <- part$value
  learned <- found$gp
  arguments[c("lower", "upper")] <- NULL
  arguments[c("kernel", "fixed", "priors")] <-
    list(learned$kernel, kernel_parameter_table(learned$kernel)$path, list())
  # No search needs this fit's last digits, so a hundredth of a standard deviation will do.
  if (is.null(arguments[["convergence_tolerance"]])) arguments$convergence_tolerance <- 1e-4
  model <- search_mode(object, optimiser, arguments)
  model$optimization <- c(learned$optimization, list(learned_rows = length(rows)))
  model$posterior$points <- axes_only(learned$posterior[["points"]], model)
  log_likelihood <- stats::logLik(with_typed_coefficients(model, arguments$mean$coefficients))
  replace(found, c("gp", "method", "log_likelihood"), list(model, model$method, log_likelihood))
}

#' A softmax model with the likelihood of the coefficients that the user asked for
#'
#' Integrating them out moves no mode, and multiplies the likelihood by a normal integral.
#'
#' @param model Softmax model from `search_mode()`.
#' @param typed The treatment of the coefficients that was given to it.
#' @noRd
with_typed_coefficients <- function(model, typed) {
  if (!identical(model$mean$coefficients, typed)) {
    root <- diag(model$posterior$coefficient_factor)
    model$log_marginal_likelihood <- model$log_marginal_likelihood + sum(log(root / sqrt(2 * pi)))
    model$mean$coefficients <- typed
  }
  model
}

#' The rows on which to learn, with enough of each class; or `NULL` for all
#'
#' @inheritParams search_described
#' @noRd
learning_rows <- function(object, arguments) {
  # Groups and areas would lose most of what their variances are learned from.
  if (!is_categorical(object$likelihood) || !isTRUE(arguments$approximation[["or_dense"]]) ||
        any(vapply(object$fields, is_random_term, NA))) {
    return(NULL)
  }
  classes <- split(seq_along(arguments$y), arguments$y)
  # Each class solves once for the mode and once for each coefficient, eight of those at a time.
  solves <- length(classes) * (1 + (length(classes) - 1) * length(arguments$mean$columns) / 8)
  share <- most_class_search / solves / length(arguments$y)
  rows <- lapply(classes, function(own) {
    own[spread_positions(length(own), ceiling(max(share * length(own), least_class_rows)))]
  })
  # Leaving out less than a tenth would not repay the fit to all the rows.
  if (sum(lengths(rows)) < 0.9 * length(arguments$y)) sort(unlist(rows, use.names = FALSE))
}

#' An optimiser's arguments for some rows, without any coefficients that those cannot estimate
#'
#' @inheritParams search_described
#' @param rows Integer vector.
#' @noRd
on_rows <- function(arguments, rows) {
  kept <- seq_along(arguments$y) %in% rows
  arguments$mean <- estimable_mean(arguments$mean, arguments$x, kept)$mean
  arguments$x <- arguments$x[rows, , drop = FALSE]
  arguments[c("y", "weights")] <- list(arguments$y[rows], arguments$weights[rows])
  # The correction changes no hyperparameter.
  if (corrects_mean(arguments$method)) arguments$method <- "laplace"
  arguments
}

#' Keep of `posterior_points()` only what gives the hyperparameters their own intervals
#'
#' The rest describes other rows' coefficients, and would have predictions refit all the rows.
#'
#' @param points List from `posterior_points()`, or `NULL`.
#' @param model The model of all the rows.
#' @noRd
axes_only <- function(points, model) {
  if (is.null(points)) {
    return(NULL)
  }
  covariance <- unname(stats::vcov(model))
  points[c("axis", "drop", "weight", "stretch")] <- list(numeric())
  points$rival <- NULL
  replace(points, c("moves", "shifts", "covariances", "covariance"), list(
    points$moves[, 0L, drop = FALSE], covariance[, 0L, drop = FALSE], list(), covariance
  ))
}
