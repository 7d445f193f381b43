# Usage: Rscript lint.R ROOT
# Lints all R code. The package must be installed, for lintr to know its functions.

setwd(commandArgs(trailingOnly = TRUE))

r_files <- function(directories) {
  list.files(directories, "\\.(R|Rmd)$", full.names = TRUE, recursive = TRUE)
}

count_lints <- function(files) {
  lints <- do.call(rbind, lapply(files, function(file) as.data.frame(lintr::lint(file))))
  writeLines(sprintf(
    "%s:%d:%d: [%s] %s", sub(paste0(getwd(), "/"), "", lints$filename, fixed = TRUE),
    lints$line_number, lints$column_number, lints$linter, lints$message
  ))
  nrow(lints)
}

# lintr reads one file at a time, so it is told the names that helpers and scripts share.
declare_top_level_names <- function(files) {
  shared <- attach(NULL, name = "shared names")
  for (code in unlist(lapply(files, function(file) as.list(parse(file))))) {
    if (is.call(code) && identical(code[[1L]], quote(`<-`)) && is.name(code[[2L]])) {
      assign(as.character(code[[2L]]), function(...) NULL, envir = shared)
    }
  }
}

# The package goes first, so that it cannot lean on any of those names.
n_lints <- count_lints(r_files("R"))
library(latentgp)
library(testthat)
declare_top_level_names(grep("/(helper|setup)[^/]*$|^inst/.*\\.R$", r_files(c("tests", "inst")),
  value = TRUE
))
n_lints <- n_lints + count_lints(r_files(c("tests", "inst", "vignettes", ".ci")))
quit(status = as.integer(n_lints > 0L))
