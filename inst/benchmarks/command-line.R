# Reading the arguments of a script.

check_known <- function(given, known, what) {
  unknown <- setdiff(given, known)
  if (length(unknown) > 0L) {
    stop("Unknown ", what, ": ", toString(unknown), ". Use: ", toString(known), ".", call. = FALSE)
  }
  given
}

# The arguments that are not options, which must be among `known`; or else `default`.
chosen_names <- function(known, what, options, default = known) {
  arguments <- commandArgs(trailingOnly = TRUE)
  flags <- arguments[startsWith(arguments, "--")]
  check_known(sub("=.+", "=", flags), options, "option")
  chosen <- check_known(setdiff(arguments, flags), known, what)
  if (length(chosen) > 0L) chosen else default
}

option_value <- function(prefix, default = NA) {
  arguments <- commandArgs(trailingOnly = TRUE)
  c(substring(arguments[startsWith(arguments, prefix)], nchar(prefix) + 1L), default)[1L]
}

option_list <- function(prefix, default) {
  strsplit(option_value(prefix, paste(default, collapse = ",")), ",")[[1L]]
}

option_counts <- function(prefix, default) {
  values <- option_list(prefix, format(default, scientific = FALSE, trim = TRUE))
  if (!all(grepl("^[1-9][0-9]{0,8}$", values))) stop(prefix, " takes whole numbers.", call. = FALSE)
  as.integer(values)
}
