# Formula jobs go through latentgp(). Only where likelihoods are compared is ML asked for by name.

fitter <- function(problem) {
  formula <- problem$formulas$latentgp
  function() {
    fit <- if (problem$rule == "likelihood") {
      latentgp(formula, problem$frame, problem$family, reml = FALSE)
    } else {
      latentgp(formula, problem$frame, problem$family)
    }
    summarizing <- if (isTRUE(problem$errors)) system.time(summary(fit), FALSE)[["elapsed"]]
    list(fit = fit, summarizing = summarizing)
  }
}

link_predictions <- function(model, new) {
  stats::predict(model$fit, new)
}

estimates <- function(model, problem) {
  list(
    log_likelihood = as.numeric(stats::logLik(model$fit)),
    note = sprintf("of which summary() %.3f s", model$summarizing)
  )
}
