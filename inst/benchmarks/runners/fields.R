# m = 1 asks for an intercept alone, in place of a trend in the coordinates.
fitter <- function(problem) {
  covariates <- problem$covariates[, -1L, drop = FALSE]
  function() {
    fields::spatialProcess(
      problem$x, problem$y,
      Z = covariates, mKrig.args = list(m = 1),
      cov.args = list(Covariance = "Matern", smoothness = 1.5)
    )
  }
}

estimates <- function(model, problem) {
  list(log_likelihood = model$summary[["lnProfileLike.FULL"]])
}
