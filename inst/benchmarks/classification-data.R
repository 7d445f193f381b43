# Data sets from the mlbench package, shared by the classification benchmarks.

# Inputs are scaled once, after dropping constant columns and the levels that never occur.
classification_data <- function(name) {
  found <- new.env()
  utils::data(list = name, package = "mlbench", envir = found)
  table <- found[[name]]
  x <- data.matrix(table[-ncol(table)])
  list(x = scale(x[, apply(x, 2L, stats::sd) > 0]), y = droplevels(table[[ncol(table)]]))
}

# An isotropic RBF kernel and an estimated intercept: probit for two classes, softmax for more.
learn_classifier <- function(x, y, method = if (nlevels(y) == 2L) "ep" else "corrected") {
  likelihood <- if (nlevels(y) == 2L) bernoulli_likelihood("probit") else categorical_likelihood()
  optimize_latent_gp(
    x, y, rbf_kernel(), likelihood, constant_mean(estimate_coefficients()),
    method = method
  )
}
