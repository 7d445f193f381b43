# The table of results.

# One row per package. `results` is a named list with latentgp first.
job_table <- function(name, problem, results) {
  number <- function(field) {
    vapply(results, function(result) c(result[[field]], NA_real_)[1L], 0, USE.NAMES = FALSE)
  }
  ours <- results[[1L]]
  verdicts <- lapply(unname(results[-1L]), compare_answers, ours = ours, problem = problem)
  counts <- vapply(verdicts, `[[`, NA, "counts")
  agrees <- vapply(verdicts, `[[`, NA, "agrees")
  # Once one peer confirms our answer, another that fell short is no evidence against it.
  if (any(agrees[counts], na.rm = TRUE)) agrees[!counts] <- NA
  seconds <- number("seconds")
  fastest_peer <- if (any(counts)) min(seconds[-1L][counts]) else NA
  notes <- c(c(ours$failure, ours$note, "")[1L], vapply(verdicts, `[[`, "", "note"))
  is_kept <- vapply(results, function(result) isTRUE(result$kept), NA)
  data.frame(
    job = name, n = if (is.null(problem$frame)) length(problem$y) else sum(is_fitted(problem)),
    package = names(results),
    version = vapply(results, function(result) c(result$version, "")[1L], ""),
    seconds = seconds, runs = number("runs"),
    speedup = ifelse(c(TRUE, counts), fastest_peer / seconds, NA),
    peak_mb = number("peak_mb"), log_likelihood = number("log_likelihood"),
    log_score = number("log_score"), common_log_likelihood = number("common_log_likelihood"),
    rms_error = number("rms_error"),
    agrees = c(if (is.null(ours$failure) || isTRUE(ours$skipped)) NA else FALSE, agrees),
    note = paste0(ifelse(is_kept, "(kept) ", ""), notes),
    blas = c(ours$blas, NA)[1L], row.names = NULL
  )
}

print_table <- function(table) {
  show <- function(x, format) ifelse(is.na(x), "", sprintf(format, x))
  columns <- list(
    job = table$job, n = table$n, package = table$package, version = table$version,
    seconds = show(table$seconds, "%.3f"), runs = show(table$runs, "%.0f"),
    speedup = show(table$speedup, "%.2fx"), "peak MB" = show(table$peak_mb, "%.0f"),
    "log likelihood" = show(table$log_likelihood, "%.4f"),
    "log score" = show(table$log_score, "%.4f"), error = show(table$rms_error, "%.4f"),
    agrees = show(ifelse(table$agrees, "yes", "NO"), "%s"), note = table$note
  )
  is_text <- names(columns) %in% c("job", "package", "version", "agrees", "note")
  cells <- Map(
    function(title, values, left) format(c(title, values), justify = if (left) "left" else "right"),
    names(columns), columns, is_text
  )
  writeLines(c(
    "", paste("BLAS:", table$blas[1L]),
    trimws(do.call(paste, c(unname(cells), sep = "  ")), "right")
  ))
}
