# Compares latentgp with the CRAN package gaussianprocesses, whose interface it keeps. Each runs the
# same cases in its own process; values, printed forms and conditions are compared, and both are
# timed. The exit status is 1 if anything differs, other than by a rule in differential-rules.R.
#
#   Rscript inst/benchmarks/differential.R            # every case
#   Rscript inst/benchmarks/differential.R '^loo_gp'  # the cases whose names match
#   Rscript inst/benchmarks/differential.R --large    # a few large problems, in about five minutes

here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
arguments <- commandArgs(trailingOnly = TRUE)
pattern <- c(setdiff(arguments, "--large"), ".")[1]
cases <- if ("--large" %in% arguments) "differential-large-cases.R" else "differential-cases.R"
rules <- new.env()
source(file.path(here, "differential-rules.R"), local = rules)

run_package <- function(package) {
  results <- tempfile(fileext = ".rds")
  on.exit(unlink(results))
  scripts <- file.path(here, c("differential-worker.R", cases))
  status <- system2(
    file.path(R.home("bin"), "Rscript"),
    shQuote(c(scripts[1], package, scripts[2], results, pattern))
  )
  if (status != 0) stop("The cases could not be run in ", package, ". Is it installed?")
  readRDS(results)
}

# Where `ours` lacks or contradicts something in `theirs`: descriptions, named by path. Further
# fields on our side are additions, and so no difference.
differences <- function(ours, theirs, path, tolerance) {
  found <- function(text) stats::setNames(text, path)
  if (is.function(theirs)) {
    return(if (!is.function(ours)) found("not a function"))
  }
  if (!identical(oldClass(ours), oldClass(theirs))) {
    return(found(paste("class", class(ours)[1], "for", class(theirs)[1])))
  }
  if (is.list(theirs) && is.list(ours)) {
    keys <- if (is.null(names(theirs))) seq_along(theirs) else names(theirs)
    if (is.numeric(keys) && length(ours) != length(theirs)) {
      return(found("another length"))
    }
    shared <- intersect(names(theirs), names(ours))
    reordered <- is.unsorted(match(shared, names(ours)))
    return(c(
      if (reordered) stats::setNames("another order", paste0(path, ": order")),
      unlist(unname(lapply(keys, function(key) {
        differences(ours[[key]], theirs[[key]], paste0(path, "$", key), tolerance)
      })))
    ))
  }
  same <- all.equal(rules$canonical(theirs, path), ours, tolerance = tolerance)
  if (!isTRUE(same)) found(same[1])
}

compare_case <- function(ours, theirs, name) {
  if (!identical(ours$error, theirs$error)) {
    outcome <- function(side) if (is.null(side$error)) "a result" else side$message
    return(c(error = paste(outcome(ours), "| for |", outcome(theirs))))
  }
  lines <- seq_len(max(length(ours$printed), length(theirs$printed)))
  changed <- lines[!mapply(identical, ours$printed[lines], theirs$printed[lines]) %in% TRUE]
  printed <- sprintf("%s | for | %s", ours$printed[changed], theirs$printed[changed])
  c(
    differences(ours$value, theirs$value, "value", rules$case_tolerance(name)),
    differences(ours$warnings, theirs$warnings, "warnings", 0),
    stats::setNames(printed, sprintf("printed %s", trimws(theirs$printed[changed]))),
    rules$worse_optimum(ours$value, theirs$value, name)
  )
}

ours <- run_package("latentgp")
theirs <- run_package("gaussianprocesses")
verdicts <- vapply(names(theirs), function(name) {
  found <- compare_case(ours[[name]], theirs[[name]], name)
  found <- found[!rules$is_incidental(name, names(found))]
  unexplained <- found[!rules$is_departure(name, names(found))]
  writeLines(sprintf("%s: %s: %s", name, names(unexplained), unexplained))
  if (length(unexplained) > 0) "differ" else if (length(found) > 0) "depart" else "agree"
}, "")

seconds <- function(side) vapply(side, function(case) c(case$seconds, NA)[1], 0)
subject <- sub("/.*", "", names(verdicts))
subject <- factor(subject, unique(subject))
by_subject <- function(values, summarize) {
  signif(tapply(values, subject, function(v) if (all(is.na(v))) NA else summarize(v[!is.na(v)])), 3)
}
speedup <- seconds(theirs) / seconds(ours)
verdicts <- factor(verdicts, c("agree", "depart", "differ"))
options(width = 120)
print(cbind(
  as.data.frame.matrix(table(subject, verdicts)),
  our_ms = by_subject(1000 * seconds(ours), sum),
  their_ms = by_subject(1000 * seconds(theirs), sum),
  least_speedup = by_subject(speedup, min), median = by_subject(speedup, stats::median),
  most = by_subject(speedup, max)
))
print(table(verdicts))
quit(status = as.integer(any(verdicts == "differ")))
