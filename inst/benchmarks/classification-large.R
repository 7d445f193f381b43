# latentgp() with default settings on mlbench's letters (Frey and Slate 1991), beside kernlab's
# ksvm(): A to M against the rest on 10,000 rows, and all 26 classes on 16,000. The last 4,000 rows
# are held out. Times are CPU seconds, and ours include summary(). It takes about five minutes.
#   OMP_NUM_THREADS=1 Rscript inst/benchmarks/classification-large.R [two all]
library(latentgp)
glyphs <- get(utils::data("LetterRecognition", package = "mlbench"))

timed <- function(code) {
  seconds <- sum(system.time(code)[c("user.self", "sys.self")])
  list(value = code, seconds = seconds)
}

report <- function(name, fit, probability, observed) {
  own <- probability$value[cbind(seq_along(observed), as.integer(observed))]
  cat(sprintf(
    "%-16s fit %5.1f s, predict %4.1f s, log loss %.3f, confidence %.3f, accuracy %.3f\n",
    name, fit$seconds, probability$seconds, -mean(log(pmax(own, 1e-15))),
    mean(apply(probability$value, 1L, max)),
    mean(max.col(probability$value, "first") == as.integer(observed))
  ))
}

compare <- function(y, rows) {
  data <- data.frame(y = y, glyphs[-1L])
  train <- data[seq_len(rows), ]
  test <- data[16001:20000, ]
  set.seed(1)
  peer <- timed(kernlab::ksvm(y ~ ., train, prob.model = TRUE))
  report("ksvm", peer, timed(kernlab::predict(peer$value, test, "probabilities")), test$y)
  # With many classes, its votes are far better than its probabilities.
  cat(sprintf("ksvm by votes: accuracy %.3f\n", mean(kernlab::predict(peer$value, test) == test$y)))
  ours <- timed({
    fit <- latentgp(y ~ gp(.), train)
    summary(fit)
  })
  found <- timed(predict(fit, test, type = "response"))
  if (nlevels(y) == 2L) found$value <- cbind(1 - found$value, found$value)
  report("latentgp", ours, found, test$y)
  c(ours = ours$seconds, peer = peer$seconds)
}

chosen <- commandArgs(trailingOnly = TRUE)
if (length(chosen) == 0L || "two" %in% chosen) {
  seconds <- compare(factor(as.integer(glyphs$lettr) <= 13L), 10000L)
  dense <- timed(fit_gp(1:10000, sin(1:10000), rbf_kernel(1, 1e4), 1))$seconds
  cat(sprintf("%.1f dense factorizations of %.1f s (target 4)\n", seconds[[1L]] / dense, dense))
}
if (length(chosen) == 0L || "all" %in% chosen) {
  seconds <- compare(glyphs$lettr, 16000L)
  cat(sprintf("%.1f times ksvm's time (target 10)\n", seconds[["ours"]] / seconds[["peer"]]))
}
