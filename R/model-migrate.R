# Models saved in earlier formats.

#' Bring a model of format 1 up to date
#'
#' Only sparse models differ. Their structure is built again, with the saved sizes and parameters,
#' and the latent values are found under it. Estimates and the likelihood stay as they were saved.
#'
#' @param model Model whose fields have been checked.
#' @noRd
migrate_model <- function(model) {
  model$schema_version <- schema_version
  attr(model$x, "durations_in_days") <- TRUE # as they were always read
  sizes <- model$approximation
  if (is.null(sizes)) {
    return(model)
  }
  problem <- model_problem(model)
  problem$sparse <- NULL
  problem$approximation <- describing(sparse_approximation(sizes$neighbors, sizes$rank))
  rebuilt <- with_backend(problem, function(session) {
    if (!is_latent(model)) {
      return(exact_model(session, session_fit(session)))
    }
    plugged <- if (is.null(problem$layer)) model$posterior$gamma
    latent_model(session, session_fit(session, gamma = plugged))
  })
  fitted <- intersect(c("alpha", "mode", "curvature"), names(model))
  model[fitted] <- rebuilt[fitted]
  internal <- intersect(c("structure", "low_rank", "gamma", "latent"), names(rebuilt$posterior))
  model$posterior[internal] <- rebuilt$posterior[internal]
  model$posterior$structure$reach <- 0L # so that it predicts as it did
  model
}
