# A fit includes the standard errors of all parameters.

fitter <- function(problem) {
  function() glmmTMB::glmmTMB(problem$formulas$glmmTMB, problem$frame, problem$family)
}

link_predictions <- function(model, new) {
  stats::predict(model, new, allow.new.levels = TRUE)
}

estimates <- function(model, problem) {
  list(log_likelihood = as.numeric(stats::logLik(model)))
}
