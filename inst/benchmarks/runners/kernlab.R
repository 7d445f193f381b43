fitter <- function(problem) {
  classes <- factor(problem$y)
  width <- list(sigma = 1 / (2 * problem$parameters$length_scale^2))
  function() kernlab::gausspr(problem$x, classes, scaled = FALSE, kpar = width, fit = FALSE)
}

estimates <- function(model, problem) {
  list(differs = "other model: the kernel's variance is always 1")
}
