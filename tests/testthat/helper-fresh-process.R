# Evaluates code in a new R process that has the installed package attached and `...` as variables.
# `kilobytes` caps its address space.
in_fresh_process <- function(code, ..., kilobytes = NULL) {
  installed <- file.exists(system.file("Meta", "package.rds", package = "latentgp"))
  testthat::skip_if_not(installed, "a new process needs the package to be installed")
  files <- c(script = tempfile(), job = tempfile(), result = tempfile())
  on.exit(unlink(files))
  saveRDS(list(code = substitute(code), data = list(...), libraries = .libPaths()), files[["job"]])
  writeLines(con = files[["script"]], c(
    "files <- commandArgs(TRUE)", "job <- readRDS(files[1])", ".libPaths(job$libraries)",
    "library(latentgp)", "saveRDS(eval(job$code, job$data), files[2])"
  ))
  command <- c(file.path(R.home("bin"), "Rscript"), "--vanilla", files)
  if (!is.null(kilobytes)) {
    # Each thread of a BLAS reserves address space of its own.
    cap <- sprintf("ulimit -v %.0f && OPENBLAS_NUM_THREADS=1 exec \"$@\"", kilobytes)
    command <- c("sh", "-c", cap, "sh", command)
  }
  system2(command[1L], shQuote(command[-1L]), timeout = 120)
  readRDS(files[["result"]])
}

# Evaluates code with some environment variables set, or unset where they are NA.
with_variables <- function(variables, code) {
  set <- function(values) {
    Sys.unsetenv(names(values))
    if (!all(is.na(values))) do.call(Sys.setenv, as.list(values[!is.na(values)]))
  }
  before <- Sys.getenv(names(variables), NA, names = TRUE)
  on.exit(set(before))
  set(variables)
  code
}
