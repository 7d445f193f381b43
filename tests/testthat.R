library(testthat)
library(latentgp)

# CRAN allows a few minutes, so it is spared the slowest files and those that measure memory.
if (identical(Sys.getenv("NOT_CRAN"), "true")) {
  test_check("latentgp")
} else {
  slow <- "^(limits|optimize-large|optimize-rare|parallel|platforms|sparse-sizes)$"
  test_check("latentgp", filter = slow, invert = TRUE)
}
