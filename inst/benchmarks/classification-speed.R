# The time to learn a probit classifier by EP, beside the Laplace approximation and gplite's EP.
#   Rscript inst/benchmarks/classification-speed.R [Sonar Ionosphere]
library(latentgp)
source(system.file("benchmarks", "classification-data.R", package = "latentgp"))

median_seconds <- function(run, times) {
  stats::median(replicate(times, system.time(run())[["elapsed"]]))
}

# gplite estimates no mean coefficients, so its intercept is a constant kernel.
learn_with_gplite <- function(x, y) {
  model <- gplite::gp_init(
    list(gplite::cf_const(), gplite::cf_sexp()), gplite::lik_bernoulli("probit"),
    approx = gplite::approx_ep()
  )
  gplite::gp_optim(model, x, as.integer(y) - 1L, verbose = FALSE)
}

chosen <- commandArgs(trailingOnly = TRUE)
for (name in if (length(chosen) > 0L) chosen else c("Sonar", "Ionosphere")) {
  data <- classification_data(name)
  ep <- median_seconds(function() learn_classifier(data$x, data$y), 5L)
  laplace <- median_seconds(function() learn_classifier(data$x, data$y, "laplace"), 5L)
  cat(sprintf("%-10s EP %.2f s, %.1f times Laplace's %.2f s\n", name, ep, ep / laplace, laplace))
  if (requireNamespace("gplite", quietly = TRUE)) {
    peer <- median_seconds(function() learn_with_gplite(data$x, data$y), 1L)
    cat(sprintf("%-10s gplite's EP %.1f s, %.0f times ours\n", name, peer, peer / ep))
  }
}
