# Running a package in a process of its own.

# The Rscript that the variable RSCRIPT_<package> names, or "" for this R's.
other_rscript <- function(package) {
  Sys.getenv(paste0("RSCRIPT_", package))
}

# `...` goes to system2(). Another R must not inherit this one's home and libraries.
run_rscript <- function(package, arguments, env = NULL, ...) {
  command <- other_rscript(package)
  if (nzchar(command)) {
    env <- paste0(c("R_HOME", "R_LIBS", "R_LIBS_SITE", "R_LIBS_USER", "LD_LIBRARY_PATH"), "=")
  } else {
    command <- file.path(R.home("bin"), "Rscript")
  }
  suppressWarnings(system2(command, shQuote(arguments), env = env, ...))
}

is_installed <- function(packages) {
  code <- "quit(status = !nzchar(system.file(package = commandArgs(TRUE))))"
  vapply(packages, function(package) run_rscript(package, c("-e", code, package)) == 0L, NA)
}

# Returns what worker.R saved, or a list with the `failure`. A `budget` of 0 asks for one run.
# `libraries` is the path on which R looks for its BLAS, or "" for the usual one.
run_worker <- function(package, problem, limit, budget = 0, libraries = "") {
  files <- tempfile(c("request", "result", "log"))
  on.exit(unlink(files))
  saveRDS(list(problem = problem, budget = budget), files[1L], compress = FALSE)
  status <- run_rscript(
    package, c(file.path(directory, "worker.R"), directory, package, files[1:2]),
    env = if (nzchar(libraries)) paste0("R_LD_LIBRARY_PATH=", shQuote(libraries)),
    stdout = files[3L], stderr = files[3L], timeout = limit
  )
  if (status == 0L) {
    return(readRDS(files[2L]))
  }
  if (status == 124L) {
    return(list(failure = paste("stopped after", limit, "s")))
  }
  message(paste0("    ", utils::tail(readLines(files[3L], warn = FALSE), 8L), collapse = "\n"))
  list(failure = "failed")
}
