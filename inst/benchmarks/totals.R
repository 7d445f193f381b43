# Usage: Rscript totals.R [SIMULATIONS]
# How often do the 95% intervals of gp_aggregate() hold the true total, and is its estimate
# unbiased? Each truth is a new Matern 3/2 field on a 20 by 20 grid, observed in some of its cells.
# Totals are of the four quarters, and of the whole.

library(latentgp)
simulations <- as.integer(c(commandArgs(trailingOnly = TRUE), 200L)[1L])

grid <- expand.grid(x = 1:20 / 20, y = 1:20 / 20)
grid$quarter <- interaction(grid$x > 0.5, grid$y > 0.5)
grid$depth <- cos(7 * grid$x * grid$y)
root <- chol(evaluate_kernel(matern32_kernel(0.8^2, 0.2), grid[1:2]) + diag(1e-9, nrow(grid)))

families <- list(
  gaussian = list(mean = identity, draw = function(mean) rnorm(length(mean), mean, 0.7)),
  poisson = list(mean = exp, draw = function(mean) rpois(length(mean), mean)),
  binomial = list(mean = plogis, draw = function(mean) rbinom(length(mean), 1, mean)),
  tweedie = list(mean = exp, draw = function(mean) mgcv::rTweedie(mean, 1.5, 2))
)

one_study <- function(family, rows, backend) {
  mean <- families[[family]]$mean(0.5 + grid$depth / 2 + c(rnorm(nrow(grid)) %*% root))
  cells <- sample(nrow(grid), rows)
  data <- cbind(grid[cells, ], z = families[[family]]$draw(mean[cells]))
  fit <- suppressWarnings(latentgp(z ~ depth + gp(x, y), data, family, approximation = backend))
  twice <- rbind(grid, replace(grid, "quarter", "whole"))
  found <- gp_aggregate(fit, twice, ~quarter)
  truth <- c(tapply(mean, grid$quarter, sum), sum(mean))
  covered <- found$conf.low < truth & truth < found$conf.high
  c(mean(covered[1:4]), covered[[5L]], found$estimate[5L], truth[[5L]])
}

cases <- data.frame(
  family = names(families), rows = rep(c(60L, 200L), each = 4L),
  backend = rep(c("dense", "sparse"), each = 4L)
)
for (i in seq_len(nrow(cases))) {
  set.seed(i)
  results <- replicate(simulations, do.call(one_study, cases[i, ]))
  errors <- (results[3L, ] - results[4L, ]) / mean(results[4L, ])
  cat(sprintf(
    "%-8s %3d rows, %-6s  quarters %.3f  whole %.3f  bias %+.1f%% (+-%.1f)\n", cases$family[i],
    cases$rows[i], cases$backend[i], mean(results[1L, ]), mean(results[2L, ]), 100 * mean(errors),
    100 * sd(errors) / sqrt(simulations)
  ))
}
