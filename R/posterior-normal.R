# With many rows to each effect, the likelihood of a latent model is all but normal near its mode.
# Its hyperparameters' posterior can then be explored on the made-up rows of sparse-sufficient.R.

# The most that the effects' posterior variance may be, on average over the rows. The weights of a
# link then vary by about a seventh, and evenly to either side.
most_linear_variance <- 0.02

#' A model's problem with normal responses in place of its own, if they can stand for those
#'
#' They give the same posterior at the mode. With the corrected mean, they also give the same
#' gradient in the hyperparameters.
#'
#' @param problem List from `model_problem()`.
#' @param model The model.
#' @noRd
with_normal_responses <- function(problem, model) {
  weights <- model[["curvature"]]
  suits <- problem$method == "corrected" && !has_classes(model) && rows_reduce(problem) &&
    length(problem$observation) == 0L && min(weights) > sqrt(.Machine$double.eps) &&
    length(problem$sparse$place) < most_linear_variance * sum(weights)
  if (!suits) {
    return(problem)
  }
  problem$data <- list(y = model$mode + model$alpha / weights)
  problem$observation <- 1 / weights
  problem[c("method", "profile", "likelihood")] <- list("gaussian", FALSE, NULL)
  with_sufficient_rows(problem)
}
