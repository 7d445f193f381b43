# Held-out log loss over five folds, beside the best that another package reached on those folds.
#   Rscript inst/benchmarks/classification-loss.R [Sonar Ionosphere Vehicle Glass]
library(latentgp)
source(system.file("benchmarks", "classification-data.R", package = "latentgp"))

# gplite with probit EP (twice), gpboost with each class against the rest, and nnet::multinom.
best_other <- c(Sonar = 0.336, Ionosphere = 0.148, Vehicle = 0.448, Glass = 1.057)

held_out_loss <- function(data) {
  set.seed(1)
  folds <- sample(rep_len(1:5, nrow(data$x)))
  -mean(unlist(lapply(1:5, function(fold) {
    test <- folds == fold
    model <- learn_classifier(data$x[!test, ], data$y[!test])
    gp_holdout_scores(model, data$x[test, ], data$y[test])$pointwise$log_density
  })))
}

chosen <- commandArgs(trailingOnly = TRUE)
for (name in if (length(chosen) > 0L) chosen else names(best_other)) {
  seconds <- system.time(loss <- held_out_loss(classification_data(name)))[["elapsed"]]
  cat(sprintf("%-10s %.3f (best other %.3f) in %.1f s\n", name, loss, best_other[[name]], seconds))
}
