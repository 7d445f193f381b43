# A cavity holds the other sites still. Among zeros they would move a long way to take over from the
# one that is left out, and a log link magnifies that error of the variance without limit.

# A row is refitted if leaving it out adds this to its variance, which multiplies its mean by e.
most_cavity_gain <- 2
loo_refits <- 10L

#' Replace the least reliable cavities of a model with variational sites by refits
#'
#' @param model Checked latent model.
#' @param moments List of the cavities' `mean` and `variance`, for all rows.
#' @param rows Integer vector from `predictable_rows()`.
#' @noRd
with_refitted_rows <- function(model, moments, rows) {
  if (model$likelihood$link != "log") {
    return(moments)
  }
  own <- with_fitted_session(model, training_variances, predicts_with_coefficient_error(model))
  swaying <- rows[(moments$variance - own)[rows] > most_cavity_gain]
  for (fold in split(swaying, seq_along(swaying) %% loo_refits)) {
    problem <- model_problem(model)
    weights <- replace(rep_len(or_one(model[["weights"]]), model$n_observations), fold, 0)
    # Together, a fold's rows may be all that is known of a coefficient.
    is_flat <- !problem$design$method %in% c("fixed", "gaussian")
    if (is_flat && qr(problem$design$columns * weights)$rank < ncol(problem$design$columns)) next
    problem$data$weights <- weights
    found <- with_session(problem, function(session) {
      fit <- session_fit(session, gamma = if (is.null(problem$layer)) model$posterior$gamma)
      list(mean = corrected_fit(session, fit)$latent, variance = training_variances(session))
    })
    moments$mean[fold] <- found$mean[fold]
    moments$variance[fold] <- found$variance[fold]
  }
  moments
}
