# Runs every help example of the CRAN package gaussianprocesses, with latentgp in its place.
# The exit status is 1 if any stops.
#
#   Rscript inst/benchmarks/differential-examples.R

library(latentgp)
grDevices::pdf(NULL)

# "ran", the message of an error, or NA for a page without examples.
run_examples <- function(page) {
  script <- tempfile(fileext = ".R")
  on.exit(unlink(script))
  tools::Rd2ex(page, script)
  if (!file.exists(script)) {
    return(NA_character_)
  }
  tryCatch(
    {
      utils::capture.output(suppressWarnings(source(script, new.env(), print.eval = TRUE)))
      "ran"
    },
    error = conditionMessage
  )
}

outcomes <- vapply(tools::Rd_db("gaussianprocesses"), run_examples, "")
outcomes <- outcomes[!is.na(outcomes)]
stopifnot(!isNamespaceLoaded("gaussianprocesses"))
writeLines(sprintf("%s: %s", names(outcomes), outcomes)[outcomes != "ran"])
cat(sum(outcomes == "ran"), "of", length(outcomes), "examples ran\n")
quit(status = as.integer(any(outcomes != "ran")))
