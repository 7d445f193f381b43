# Held-out probit probabilities on Sonar by EP and by Laplace, beside those of a long elliptical
# slice sampler (Murray, Adams and MacKay, 2010) at the same hyperparameters, which EP learned.
#   Rscript inst/benchmarks/classification-sampler.R [steps per chain]
library(latentgp)
source(system.file("benchmarks", "classification-data.R", package = "latentgp"))

# One step from `f`, which has a normal prior of mean zero; `other` is a fresh draw from that prior.
slice_step <- function(f, other, log_likelihood) {
  level <- log_likelihood(f) - stats::rexp(1L)
  angle <- stats::runif(1L, 0, 2 * pi)
  ends <- c(angle - 2 * pi, angle)
  repeat {
    proposal <- f * cos(angle) + other * sin(angle)
    if (log_likelihood(proposal) > level) {
      return(proposal)
    }
    ends[1L + (angle > 0)] <- angle
    angle <- stats::runif(1L, ends[1L], ends[2L])
  }
}

# The first tenth of the chain is discarded. Given the training values, a new latent value is
# normal, so its probability is known exactly.
sampled_probabilities <- function(model, new, steps, batch = 1000L) {
  k <- evaluate_kernel(model$kernel, model$x)
  root <- chol(k)
  cross <- evaluate_kernel(model$kernel, new, model$x)
  regression <- cross %*% chol2inv(root)
  spread <- sqrt(1 + kernel_diagonal(model$kernel, new) - rowSums(regression * cross))
  intercept <- coef(model)[[1L]]
  sign <- 2 * model$y - 1
  log_likelihood <- function(f) sum(stats::pnorm(sign * (intercept + f), log.p = TRUE))
  f <- numeric(nrow(k))
  averages <- matrix(0, nrow(new), steps %/% batch)
  for (j in seq_len(ncol(averages))) {
    draws <- crossprod(root, matrix(stats::rnorm(nrow(k) * batch), ncol = batch))
    for (i in seq_len(batch)) draws[, i] <- f <- slice_step(f, draws[, i], log_likelihood)
    averages[, j] <- rowMeans(stats::pnorm((intercept + regression %*% draws) / spread))
  }
  rowMeans(averages[, seq_len(ncol(averages)) > ncol(averages) / 10, drop = FALSE])
}

steps <- as.numeric(c(commandArgs(trailingOnly = TRUE), 5e5)[1L])
data <- classification_data("Sonar")
set.seed(1)
test <- sample(rep_len(1:5, nrow(data$x))) == 1L
new <- data$x[test, ]
ep <- learn_classifier(data$x[!test, ], data$y[!test])
laplace <- fit_latent_gp(ep$x, ep$y, ep$kernel, ep$likelihood, constant_mean(coef(ep)[[1L]]))
chains <- replicate(2L, sampled_probabilities(ep, new, steps))

report <- function(label, error) {
  cat(sprintf("%-28s mean %.4f, largest %.4f\n", label, mean(abs(error)), max(abs(error))))
}
cat(sprintf("%s; two chains of %.0f steps; %d new rows\n", format(ep$kernel), steps, sum(test)))
report("EP less the sampler", predict(ep, new)$probability - rowMeans(chains))
report("Laplace less the sampler", predict(laplace, new)$probability - rowMeans(chains))
report("the sampler's own error", (chains[, 1L] - chains[, 2L]) / 2)
