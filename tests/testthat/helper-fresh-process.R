# Evaluates code in a new R process that has the installed package attached and `...` as variables.
in_fresh_process <- function(code, ...) {
  installed <- file.exists(system.file("Meta", "package.rds", package = "latentgp"))
  testthat::skip_if_not(installed, "a new process needs the package to be installed")
  files <- c(script = tempfile(), job = tempfile(), result = tempfile())
  on.exit(unlink(files))
  saveRDS(list(code = substitute(code), data = list(...), libraries = .libPaths()), files[["job"]])
  writeLines(con = files[["script"]], c(
    "files <- commandArgs(TRUE)", "job <- readRDS(files[1])", ".libPaths(job$libraries)",
    "library(latentgp)", "saveRDS(eval(job$code, job$data), files[2])"
  ))
  system2(file.path(R.home("bin"), "Rscript"), c("--vanilla", shQuote(files)), timeout = 120)
  readRDS(files[["result"]])
}
