# Usage: Rscript dependencies.R list|install DESCRIPTION [package...]
# Lists, or installs from CRAN, the packages that are absent, too old or fail to load.

arguments <- commandArgs(trailingOnly = TRUE)
fields <- read.dcf(arguments[2L], fields = c("Imports", "Suggests"))
entries <- trimws(c(unlist(strsplit(fields[!is.na(fields)], ",")), arguments[-(1:2)]))
packages <- sub("[[:space:](].*", "", entries)
versions <- ifelse(grepl(">=", entries), gsub(".*>=|[[:space:])]", "", entries), "0.0")

missing_packages <- function() {
  is_usable <- function(package, version) {
    nzchar(system.file(package = package)) && utils::packageVersion(package) >= version &&
      requireNamespace(package, quietly = TRUE)
  }
  unique(packages[!mapply(is_usable, packages, versions)])
}

wanted <- missing_packages()
if (arguments[1L] == "list") {
  writeLines(wanted)
} else if (length(wanted) > 0L) {
  repositories <- getOption("repos")
  repositories[repositories == "@CRAN@"] <- "https://cloud.r-project.org"
  # testthat needs fs, which otherwise asks for system headers that only root can install.
  Sys.setenv(USE_BUNDLED_LIBUV = "1")
  utils::install.packages(wanted, repos = repositories, Ncpus = 2L)
  failed <- setdiff(wanted, rownames(utils::installed.packages()))
  if (length(failed) > 0L) stop("Could not install: ", toString(failed))
}
