# Seconds for work that a future plan can share, with no plan and with a worker for each core.
#
#   OPENBLAS_NUM_THREADS=1 Rscript inst/benchmarks/future-plan.R

library(latentgp)
options(latentgp.cache_limit = 0) # so that no timed call gains from the one before
set.seed(1)
simulate_data <- function(n) {
  d <- data.frame(east = stats::runif(n), north = stats::runif(n))
  transform(d, count = stats::rpois(n, exp(sin(9 * d$east) * cos(7 * d$north))))
}
fit <- latentgp(count ~ gp(east, north), simulate_data(2000), poisson())
grid <- simulate_data(1e5)
seconds <- function() {
  c(
    cross_validate = system.time(gp_cross_validate(fit, folds = 10, seed = 1))[["elapsed"]],
    predict = system.time(predict(fit, grid, se.fit = TRUE))[["elapsed"]]
  )
}
alone <- seconds()
future::plan("multisession", workers = parallel::detectCores())
print(rbind(alone, shared = seconds()))
