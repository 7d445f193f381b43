# The time that latentgp() adds to the matrix interface, for the same model of simulated counts.
#   Rscript inst/benchmarks/front-end.R [rows ...]
# "front end" is the time of latentgp() less that spent inside the optimiser during the same call,
# which is steadier than the difference between two long runs.
library(latentgp)

seconds <- function(code) system.time(code)[["elapsed"]]
clock <- new.env()
invisible(suppressMessages(trace(
  "optimize_latent_gp", quote(clock$start <- Sys.time()), quote(clock$end <- Sys.time()),
  print = FALSE, where = asNamespace("latentgp")
)))

compare <- function(n) {
  set.seed(1)
  d <- data.frame(east = runif(n), north = runif(n), z = rnorm(n), soil = gl(3, 1, n))
  d$people <- runif(n, 1, 5)
  d$cases <- rpois(n, d$people * exp(d$z / 3 + sin(9 * d$east) * cos(7 * d$north)))
  x <- cbind(d$east, d$north, model.matrix(~ z + soil, d))
  times <- replicate(if (n > 3000) 1 else 7, {
    matrices <- seconds(direct <- optimize_latent_gp(
      x, d$cases, select_dimensions(matern32_kernel(), 1:2), poisson_likelihood(),
      basis_mean(function(x) x[, -(1:2)]), d$people,
      method = "corrected", approximation = sparse_approximation()
    ))
    formula <- seconds(fit <- latentgp(
      cases ~ z + soil + offset(log(people)) + gp(east, north), d, poisson(),
      method = "corrected", reml = FALSE
    ))
    front_end <- formula - as.double(clock$end - clock$start, units = "secs")
    c(
      matrices = matrices, formula = formula, front_end = front_end,
      summary = seconds(summary(fit)), likelihood_gap = abs(logLik(fit) - logLik(direct))
    )
  })
  times <- apply(times, 1L, median)
  data.frame(n, t(times), percent = 100 * times[["front_end"]] / times[["matrices"]])
}

sizes <- as.integer(commandArgs(TRUE))
if (length(sizes) == 0L) sizes <- c(1000L, 100000L)
print(do.call(rbind, lapply(sizes, compare)), digits = 3, row.names = FALSE)
