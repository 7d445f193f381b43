# Usage: Rscript back-end-choice.R [shape...] [--rows=500,1000] [--limit=seconds]
# The seconds that latentgp() takes with approximation = "auto", "dense" and "sparse", for each
# model of shapes.R. The ratio is auto's time over the faster of the other two. A side is stopped
# (">") at twice auto's time, and once "dense" has lost so, it is not tried on more rows ("-"). The
# exit status is 1 if "auto" fails or a ratio is above 1.5.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
directory <- dirname(gsub("~+~", " ", script, fixed = TRUE))
for (file in c("command-line.R", "formula-data.R", "shapes.R")) source(file.path(directory, file))
library(latentgp)

chosen <- chosen_names(names(shapes), "shape", c("--rows=", "--limit="))
sizes <- sort(option_counts("--rows=", c(500L, 1000L, 2000L, 4000L, 10000L)))
limit <- option_counts("--limit=", 60L)[1L]

# The seconds of one fit: Inf if it was stopped after `most`, and NA if it failed.
time_fit <- function(problem, approximation, most) {
  start <- Sys.time()
  setTimeLimit(elapsed = most)
  fit <- try(silent = TRUE, suppressWarnings(latentgp(
    problem$formulas$latentgp, problem$frame, problem$family,
    approximation = approximation
  )))
  setTimeLimit()
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  if (!inherits(fit, "try-error")) {
    return(seconds)
  }
  # R's clock for the limit ticks in milliseconds.
  if (seconds > most - 0.01) {
    return(Inf)
  }
  message("    ", approximation, ": ", conditionMessage(attr(fit, "condition")))
  NA_real_
}

# Short fits are noisy, so they get the best of three.
best_time <- function(...) {
  gc()
  seconds <- time_fit(...)
  if (isTRUE(seconds < 0.3)) min(seconds, time_fit(...), time_fit(...)) else seconds
}

# Prints a line for each size, and returns the ratios.
study_shape <- function(name) {
  sides <- c("dense", "sparse")
  vapply(sizes, function(n) {
    problem <- shapes[[name]](n)
    auto <- best_time(problem, "auto", limit)
    most <- min(2 * auto + 0.1, limit, na.rm = TRUE)
    others <- vapply(sides, function(side) best_time(problem, side, most), 0)
    shown <- c(dense = "-")
    shown[sides] <- ifelse(is.infinite(others), sprintf(">%.2f", most), sprintf("%.3f", others))
    if (is.finite(auto) && identical(unname(others["dense"]), Inf)) sides <<- "sparse"
    ratio <- auto / min(others, most, na.rm = TRUE)
    cat(sprintf(
      "%-13s %6d %8.3f %8s %8s %6.2f %s\n", name, n, auto, shown[["dense"]], shown[["sparse"]],
      ratio, if (isTRUE(ratio <= 1.5)) "" else "MISSED"
    ))
    ratio
  }, 0)
}

# The first fit of a process also loads the package's functions.
for (side in c("dense", "sparse")) time_fit(shapes$field(200L), side, limit)
cat(sprintf("%-13s %6s %8s %8s %8s %6s\n", "shape", "rows", "auto", "dense", "sparse", "ratio"))
ratios <- unlist(lapply(chosen, study_shape))
cat(sprintf("The largest ratio is %.2f.\n", max(ratios)))
quit(status = as.integer(!isTRUE(all(ratios <= 1.5))))
