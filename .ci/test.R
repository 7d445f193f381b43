# Usage: Rscript test.R PACKAGE_DIRECTORY [filter]
# Runs the tests against the installed package, and ends with the count of tests.

arguments <- commandArgs(trailingOnly = TRUE)
results <- as.data.frame(testthat::test_dir(
  file.path(arguments[1L], "tests", "testthat"),
  filter = if (length(arguments) > 1L) arguments[2L], perl = TRUE,
  package = "latentgp", load_package = "installed", reporter = "check", stop_on_failure = FALSE
))
failed <- results$failed > 0L | results$error
passed <- !failed & !results$skipped
cat(sum(passed), " passed, ", sum(failed), " failed\n", sep = "")
quit(status = as.integer(any(failed) || !any(passed)))
