# Leave-one-out predictions of softmax models.

#' The cavity distribution of each observation's latent values
#'
#' As for one latent function, the mean moves as if flat coefficients were estimated again, and
#' their uncertainty counts in the covariance only if it would in a prediction.
#'
#' @param model Checked softmax model, on the dense back end.
#' @param rows Integer vector: some of `loo_class_rows()`.
#' @param share Numeric vector: how much of each of them is left out.
#' @return The `mean` and `covariance` of `class_posterior()`, and the `rows`.
#' @noRd
class_cavities <- function(model, rows = loo_class_rows(model), share = 1) {
  sites <- share * model$curvature[rows, , drop = FALSE]
  latent <- class_posterior(model, model$x[rows, , drop = FALSE])
  cavity <- function(covariance) {
    for (i in seq_along(rows)) covariance[, , i] <- remove_site(covariance[, , i], sites[i, ])
    covariance
  }
  integrated <- cavity(latent$integrated)
  plugged <- identical(model$mean_fit$method, "ml")
  pull <- vapply(
    seq_along(rows), function(i) as.vector(integrated[, , i] %*% model$alpha[rows[i], ]),
    numeric(latent_functions(model))
  )
  list(
    rows = rows, mean = model$mode[rows, , drop = FALSE] - share * t(pull),
    covariance = if (plugged) cavity(latent$covariance) else integrated
  )
}

#' What stands for the cavities of a sparse model: predictions from fits without a tenth of the rows
#'
#' Its variances are too rough to take an observation out of, and would flatter it.
#'
#' @param model Checked softmax model.
#' @noRd
class_folds <- function(model) {
  rows <- loo_class_rows(model)
  rows <- rows[order(model$y[rows])] # so that every fold has its share of each class
  folds <- split(rows, seq_along(rows) %% 10L)
  weights <- rep_len(or_one(model$weights), model$n_observations)
  found <- lapply(folds, function(own) class_refit(model, own, replace(weights, own, 0)))
  rows <- unlist(folds, use.names = FALSE)
  offset <- by_class(model_problem(model)$design$offset, model$response_levels)
  offset <- offset[rows, , drop = FALSE]
  mean <- do.call(rbind, lapply(found, `[[`, "mean"))
  list(
    rows = rows, mean = offset + c(model$laplace[["scale"]], 1)[1L] * (mean - offset),
    covariance = array(unlist(lapply(found, `[[`, "covariance")), dim(mean)[c(2L, 2L, 1L)])
  )
}

#' The rows that can be predicted without themselves
#'
#' @inheritParams class_cavities
#' @noRd
loo_class_rows <- function(model) {
  if (is.null(model$mean_fit)) {
    return(seq_len(model$n_observations))
  }
  predictable_rows(mean_design(mean_per_class(model$mean, NULL, model$x), model$x), model$weights)
}

#' Take an observation's own precision out of its posterior covariance
#'
#' @param covariance Numeric matrix with a row and a column per class.
#' @param d Numeric vector: the class probabilities times the prior weight.
#' @noRd
remove_site <- function(covariance, d) {
  if (sum(d) == 0) {
    return(covariance)
  }
  precision <- diag(d) - tcrossprod(d) / sum(d)
  solve(diag(length(d)) - covariance %*% precision, covariance, tol = 0)
}

#' The table of `loo_gp()`
#'
#' @inheritParams class_cavities
#' @noRd
class_loo_table <- function(model) {
  cavities <- if (is.null(model$approximation)) class_cavities(model) else class_folds(model)
  predicted <- class_probabilities(cavities)
  everyone <- seq_len(model$n_observations)
  positions <- match(everyone, cavities$rows)
  probability <- predicted$probability[positions, , drop = FALSE]
  table <- data.frame(
    observation = everyone, observed = model_response(model),
    class = predicted$class[positions],
    log_predictive_density = log(probability[cbind(everyone, model$y)])
  )
  table$probability <- probability
  table
}

#' Add the greatest probability as `mean`, and each class's place among the others in their order
#'
#' @inheritParams class_cavities
#' @param table Data frame from `class_loo_table()`.
#' @noRd
class_loo_places <- function(model, table) {
  probability <- table$probability
  table$mean <- apply(probability, 1L, max)
  table$pit_lower <- rowSums(probability * (col(probability) < model$y))
  table$pit_upper <- table$pit_lower + exp(table$log_predictive_density)
  table
}

#' The trace of each row's block of the matrix that takes responses to their fits
#'
#' @inheritParams class_cavities
#' @noRd
class_leverages <- function(model) {
  covariance <- class_posterior(model, model$x, integrate = TRUE)$covariance
  vapply(seq_len(model$n_observations), function(i) {
    weights <- model$curvature[i, ]
    sum(covariance[, , i] * (diag(weights) - tcrossprod(weights) / sum(weights)))
  }, 0)
}
