expect_gp_error <- function(code, pattern = NULL, kind = "validation") {
  testthat::expect_error(code, pattern, class = paste0("gaussianprocesses_", kind, "_error"))
}
