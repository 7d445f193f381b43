# Usage: Rscript growth.R [shape...] [--rows=10000] [--limit=seconds]
# How the time and the peak memory of latentgp() grow from n to 10 n rows, for each kind of term in
# shapes.R. "survey" compares a lasting plus a yearly field, with summary(), to one field without.
# Memory is the process's peak less what it held before the fit (Linux only). The exit status is 1
# if a fit fails or a ratio is above its target.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
directory <- dirname(gsub("~+~", " ", script, fixed = TRUE))
for (file in c("command-line.R", "processes.R", "formula-data.R", "shapes.R", "jobs.R")) {
  source(file.path(directory, file))
}

kinds <- c(
  "intercepts", "slopes", "areal", "smooth", "cyclic", "series", "field", "field-by", "field-time"
)
chosen <- chosen_names(
  c(names(shapes), "survey"), "shape", c("--rows=", "--limit="), c(kinds, "survey")
)
rows <- option_counts("--rows=", 10000L)[1L]
limit <- option_counts("--limit=", 600L)[1L]

measure <- function(problem) {
  result <- run_worker("latentgp", problem, limit, budget = 3)
  if (is.null(result$failure)) c(result$seconds, result$peak_mb - result$start_mb) else c(NA, NA)
}

# Prints a line, and returns whether the ratios are within `most`.
compare <- function(name, small, large, most) {
  costs <- cbind(measure(small), measure(large))
  ratios <- costs[, 2L] / costs[, 1L]
  met <- !is.na(ratios[1L]) && all(ratios <= most, na.rm = TRUE)
  cat(sprintf(
    "%-13s %7.3f s to %7.3f s (%4.1fx)  %5.0f MB to %5.0f MB (%4.1fx)  %s\n", name,
    costs[1L, 1L], costs[1L, 2L], ratios[1L], costs[2L, 1L], costs[2L, 2L], ratios[2L],
    if (met) "ok" else "MISSED"
  ))
  met
}

cat("From", rows, "to", 10L * rows, "rows; the target is 15x, and 8x in time for the survey.\n")
met <- vapply(chosen, function(name) {
  if (name != "survey") {
    return(compare(name, shapes[[name]](rows), shapes[[name]](10L * rows), 15))
  }
  both <- jobs$survey$problem()
  both[c("frame", "rule")] <- list(utils::head(both$frame, rows), "none")
  one <- both
  one[c("formulas", "errors")] <- list(list(latentgp = count ~ gp(x, y)), FALSE)
  compare(name, one, both, c(8, Inf))
}, NA)
quit(status = as.integer(!all(met)))
