# Runs the cases in one package: Rscript differential-worker.R PACKAGE CASES RESULTS PATTERN

arguments <- commandArgs(trailingOnly = TRUE)
library(arguments[1], character.only = TRUE)
source(arguments[2])
options(latentgp.cache_limit = 0) # so that no timed call gains from the one before

# The median of at least three calls, and of as many as take 10 ms.
time_call <- function(run) {
  seconds <- numeric()
  while (length(seconds) < 3 || sum(seconds) < 0.01) {
    started <- as.double(Sys.time())
    run()
    seconds <- c(seconds, as.double(Sys.time()) - started)
  }
  stats::median(seconds)
}

run_case <- function(case) {
  variables <- list2env(case$values)
  set.seed(sum(utf8ToInt(paste("seed", case$values, collapse = ""))))
  warned <- character()
  outcome <- tryCatch(
    {
      suppressWarnings(eval(case$setup, variables))
      value <- withCallingHandlers(eval(case$call, variables), warning = function(warning) {
        warned <<- c(warned, class(warning)[1])
        invokeRestart("muffleWarning")
      })
      # Only objects with a print method of the package have a printed form to compare.
      has_method <- !is.null(utils::getS3method("print", class(value)[1], optional = TRUE))
      own <- grepl("gaussianprocesses", class(value)[1])
      list(
        value = value, printed = if (has_method && own) utils::capture.output(print(value)),
        seconds = time_call(function() suppressWarnings(eval(case$call, variables)))
      )
    },
    error = function(error) list(error = class(error), message = conditionMessage(error))
  )
  c(outcome, list(warnings = warned))
}

saveRDS(lapply(cases[grep(arguments[4], names(cases))], run_case), arguments[3])
