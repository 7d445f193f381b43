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
  suits <- problem$method == "corrected" && problem$functions == 1L && rows_reduce(problem) &&
    length(problem$observation) == 0L && min(weights) > sqrt(.Machine$double.eps) &&
    effects_are_precise(problem$sparse, weights)
  if (!suits) {
    return(problem)
  }
  problem$data <- list(y = model$mode + model$alpha / weights)
  problem$observation <- 1 / weights
  problem[c("method", "profile", "likelihood")] <- list("gaussian", FALSE, NULL)
  with_sufficient_rows(problem)
}

#' Whether the data fix the effects well on average, and no group's much worse
#'
#' Knots borrow from their neighbours, but a group whose counts are all zero stays vague and skewed.
#'
#' @param structure List from `sparse_structure()`.
#' @param weights Numeric vector with a value for each row.
#' @noRd
effects_are_precise <- function(structure, weights) {
  groups <- Filter(function(term) is.null(term[["axis"]]), structure$terms)
  least <- min(Inf, vapply(groups, function(term) min(rowsum(weights, term$cell)), 0))
  length(structure$place) < most_linear_variance * sum(weights) &&
    1 / least < 10 * most_linear_variance
}
