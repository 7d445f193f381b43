# Fixed costs: a tiny fit, the memory of a fit with its gradient (Linux only), and the time of a
# gradient with one length scale and with 57.
#
#   Rscript inst/benchmarks/gradient-cost.R

library(latentgp)
script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "data.R"))

median_seconds <- function(action, runs) {
  stats::median(replicate(runs, {
    began <- Sys.time()
    action()
    as.numeric(Sys.time() - began, units = "secs")
  }))
}

status_bytes <- function(field) {
  1024 * as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

spam <- spam_data(1:3000)
fit_spam <- function(length_scale) {
  fit_latent_gp(spam$x, spam$y, rbf_kernel(25, length_scale), bernoulli_likelihood())
}

before <- status_bytes("VmRSS")
per_column <- fit_spam(rep(12, 57))
gradient <- log_marginal_likelihood_gradient(per_column)
matrices <- (status_bytes("VmHWM") - before) / (8 * 3000^2)
cat(sprintf("peak of a fit and its gradient in 58 parameters: %.2f n x n matrices\n", matrices))

seconds <- vapply(list(fit_spam(12), per_column), function(model) {
  median_seconds(function() log_marginal_likelihood_gradient(model), 7)
}, 0)
cat(sprintf("gradient: %.3f s with one length scale, %.3f s with 57\n", seconds[1], seconds[2]))

x <- seq(-3, 3, length.out = 30)
y <- sin(x) > 0
tiny <- c(
  median_seconds(function() fit_gp(x, sin(x), rbf_kernel(), 0.1), 2000),
  median_seconds(function() fit_latent_gp(x, y, rbf_kernel(4), bernoulli_likelihood()), 2000)
)
cat(sprintf("30 observations: %.2f ms exact, %.2f ms logit\n", 1000 * tiny[1], 1000 * tiny[2]))
