# Large classifiers with many columns take fixed sparse sizes. This measures what those cost, just
# above the number of rows at which latentgp() turns to them: the default fit, beside a dense one
# with the same kernel. `loo` is the log loss that loo_gp() expects.
#   Rscript inst/benchmarks/classification-sparse.R [smooth2 letters26 ...]
library(latentgp)

mlbench <- function(name, response, recode = identity) {
  table <- get(utils::data(list = name, package = "mlbench", envir = environment()))
  data.frame(y = recode(table[[response]]), table[names(table) != response])
}

# Noisy classes whose log odds are smooth in eight columns, where few neighbours do worst.
smooth <- function(classes, n = 6000L) {
  x <- matrix(stats::rnorm(8L * n), n)
  wave <- function() sin(x %*% stats::rnorm(8L, sd = 0.4) + stats::runif(1L, 0, 2 * pi))
  odds <- replicate(classes, exp(c(wave() + wave() + wave())))
  data.frame(y = factor(apply(odds, 1L, function(row) sample.int(classes, 1L, prob = row))), x)
}

# Each gives the data, and the number of training rows.
cases <- list(
  smooth2 = function() list(smooth(2L), 3100L),
  smooth3 = function() list(smooth(3L), 2100L),
  smooth10 = function() list(smooth(10L), 1300L),
  letters2 = function() {
    list(mlbench("LetterRecognition", "lettr", function(y) factor(as.integer(y) <= 13L)), 3100L)
  },
  Satellite = function() list(mlbench("Satellite", "classes"), 1600L),
  letters26 = function() list(mlbench("LetterRecognition", "lettr"), 850L)
)

as_columns <- function(probability) {
  if (is.matrix(probability)) probability else cbind(1 - probability, probability)
}

compare <- function(name) {
  set.seed(1)
  case <- cases[[name]]()
  data <- case[[1L]][sample(nrow(case[[1L]]), case[[2L]] + 2000L), ]
  train <- seq_len(case[[2L]])
  fit <- latentgp(y ~ gp(.), data[train, ])
  x <- as.matrix(data[-1L])
  x <- unname(scale(x, FALSE, apply(x[train, ], 2L, stats::sd)))
  dense <- fit_latent_gp(
    x[train, ], data$y[train], fit$gp$kernel, fit$likelihood, constant_mean(coefficient_prior()),
    method = if (nlevels(data$y) == 2L) "ep" else "corrected"
  )
  found <- lapply(FUN = as_columns, list(
    sparse = predict(fit, data[-train, ], type = "response"),
    dense = predict(dense, x[-train, ])$probability
  ))
  observed <- cbind(1:2000, as.integer(data$y[-train]))
  cat(sprintf(
    "%s: %s; a share of %.3f of the probability differs\n", name, format(fit$gp$approximation),
    mean(rowSums(abs(found$sparse - found$dense))) / 2
  ))
  cat(sep = "", sprintf(
    "  %-6s log loss %.3f, loo %.3f, confidence %.3f, accuracy %.3f\n", names(found),
    vapply(found, function(p) -mean(log(p[observed])), 0),
    vapply(list(fit, dense), function(model) -mean(loo_gp(model)$log_predictive_density), 0),
    vapply(found, function(p) mean(apply(p, 1L, max)), 0),
    vapply(found, function(p) mean(max.col(p, "first") == observed[, 2L]), 0)
  ))
}

chosen <- commandArgs(trailingOnly = TRUE)
for (name in if (length(chosen) > 0L) chosen else names(cases)) compare(name)
