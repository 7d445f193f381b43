# bam() with discretized inputs is mgcv's fastest fit. Its criterion is not our likelihood.

fitter <- function(problem) {
  function() mgcv::bam(problem$formulas$mgcv, problem$family, problem$frame, discrete = TRUE)
}

link_predictions <- function(model, new) {
  stats::predict(model, new)
}

estimates <- function(model, problem) {
  list()
}
