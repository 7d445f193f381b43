fitter <- function(problem) {
  function() lme4::lmer(problem$formulas$lme4, problem$frame, REML = FALSE)
}

estimates <- function(model, problem) {
  list(log_likelihood = as.numeric(stats::logLik(model)))
}
