# Held-out calibration of latentgp() for three or more classes, by default and at the Laplace mode.
#   Rscript inst/benchmarks/classification-calibration.R [iris Glass Vehicle Vowel ...]
library(latentgp)

# The response of each data set, and its number of training rows. Those with none are small, and are
# cross-validated in five folds; the others are tested on up to 2,000 further rows.
designs <- list(
  iris = list("Species"), Glass = list("Type"), Vehicle = list("Class"),
  Vowel = list("Class", 500L), DNA = list("Class", 800L), Satellite = list("classes", 800L),
  LetterRecognition = list("lettr", 800L)
)

read_classes <- function(name, response) {
  found <- new.env()
  utils::data(list = name, package = c("datasets", "mlbench"), envir = found)
  table <- found[[name]]
  data.frame(y = droplevels(table[[response]]), data.matrix(table[names(table) != response]))
}

make_splits <- function(rows, training = NULL) {
  set.seed(1)
  if (is.null(training)) {
    folds <- sample(rep_len(1:5, rows))
    return(lapply(1:5, function(fold) list(train = folds != fold, test = which(folds == fold))))
  }
  order <- sample(rows, min(rows, training + 2000L))
  list(list(train = order[seq_len(training)], test = order[-seq_len(training)]))
}

held_out <- function(data, splits, method) {
  seconds <- 0
  probability <- do.call(rbind, lapply(splits, function(split) {
    time <- system.time(fit <- latentgp(y ~ gp(.), data[split$train, ], method = method))
    seconds <<- seconds + time[["user.self"]]
    predict(fit, data[split$test, ], type = "response")
  }))
  observed <- data$y[unlist(lapply(splits, `[[`, "test"))]
  scores <- gp_classification_scores(observed, probability)$summary
  sprintf(
    "log loss %.3f, confidence %.3f, accuracy %.3f, %.1f s",
    scores[["log_loss"]], mean(apply(probability, 1L, max)), scores[["accuracy"]], seconds
  )
}

chosen <- commandArgs(trailingOnly = TRUE)
for (name in if (length(chosen) > 0L) chosen else names(designs)) {
  data <- read_classes(name, designs[[name]][[1L]])
  splits <- make_splits(nrow(data), unlist(designs[[name]][-1L]))
  for (method in c("auto", "laplace")) {
    cat(sprintf("%-18s %-8s %s\n", name, method, held_out(data, splits, method)))
  }
}
