# Choosing the model whose factor makes the deviations of a joint draw.

#' The `source_of` of `normal_sampler()`
#'
#' @param model Checked model.
#' @param points Whole number of points.
#' @noRd
draw_source <- function(model, points) {
  if (latent_functions(model) > 1L) {
    return(NULL)
  }
  if (is.null(model$kernel) || !is.null(model$approximation)) {
    return(model)
  }
  if (points <= most_joint_points) {
    return(NULL)
  }
  problem <- with_layer(with_centred_response(model_problem(model)), TRUE)
  problem$approximation <- sparse_approximation()
  if (!has_few_dimensions(sparse_terms(problem, site_weights(problem)))) {
    return("anchors")
  }
  twin <- kept_value(model, "sparse twin", function() {
    finish <- if (is_latent(model)) latent_model else exact_model
    with_backend(problem, function(session) finish(session, session_fit(session)))
  })
  twin$predicted_summands <- model[["predicted_summands"]]
  twin
}
