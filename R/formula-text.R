# Numbers and dates that were read from a file as text.

#' The distinct labels that occur in text or a factor
#'
#' @param values Character vector or factor.
#' @noRd
distinct_labels <- function(values) {
  if (!is.factor(values)) {
    return(unique(as.vector(values)))
  }
  levels(values)[tabulate(values, nlevels(values)) > 0L]
}

#' Say why a column of numbers or dates arrived as text
#'
#' @param values Any R object.
#' @param separators String of the characters that may separate the parts of a date.
#' @return A string that ends in a space; it is empty unless most values look like either.
#' @noRd
text_cause <- function(values, separators = "./-") {
  if (!is.character(values) && !is.factor(values)) {
    return("")
  }
  text <- distinct_labels(values)
  text <- text[!is.na(text) & grepl("[^ ]", text, useBytes = TRUE)]
  example <- function(which) encodeString(text[which][1L], quote = "\"")
  date <- sprintf("^ *[0-9]{1,4}([%s]) ?[0-9]{1,2}\\1 ?[0-9]{1,4}($|[ T])", separators)
  is_date <- grepl(date, text, perl = TRUE, useBytes = TRUE)
  if (sum(is_date) > length(text) / 2) {
    return(paste0(
      "It looks like dates, such as ", example(is_date), ": convert it with `as.Date()` or ",
      "`as.POSIXct()`, and a `format` such as \"%d.%m.%Y\" that says which part is the day. "
    ))
  }
  is_plain <- !is.na(suppressWarnings(as.double(iconv(text, to = "ASCII", sub = "?"))))
  # Digits with marks and signs around them, but no letters, and not the intervals of cut().
  marked <- grepl("^[^[(A-Za-z0-9]*[0-9][^A-Za-z/:_-]*$", text, useBytes = TRUE)
  # Accounts write a negative number as 1.5- or (1.5).
  is_numeric <- is_plain | marked | grepl("^[0-9.,]+-$|^[(][0-9.]+[)]$", text, useBytes = TRUE)
  if (length(text) == 0L || mean(is_numeric) <= 0.5) {
    return("")
  }
  commas <- is_numeric & grepl("[0-9],[0-9]", text, useBytes = TRUE)
  if (any(commas)) {
    paste0(
      "It looks like numbers with decimal commas or thousands marks, such as ", example(commas),
      ": read the file with `read.csv2()` or `dec = \",\"`, or remove the marks. "
    )
  } else if (!all(is_plain)) {
    paste0(
      "It looks like numbers, but ", example(!is_plain), " is not one: correct it, or list it in ",
      "`na.strings` when reading the file. "
    )
  } else {
    "It looks like numbers: convert it with `as.numeric(as.character())`. "
  }
}

#' Stop numbers that were read as text from becoming a factor unnoticed
#'
#' Whole numbers as text are usually codes, and a factor with few levels or with plain numbers
#' is usually meant, so those pass. So do dates, unless their dots make them look like numbers.
#'
#' @param frame The model frame.
#' @param variables List of language objects; only plain columns are checked.
#' @noRd
check_not_numbers <- function(frame, variables) {
  for (name in vapply(Filter(is.name, variables), as.character, "")) {
    values <- frame[[name]]
    cause <- text_cause(values, ".")
    if (!nzchar(cause)) next
    text <- distinct_labels(values)
    factor_pattern <- if (length(text) > 12L) "^[^0-9]+$|[^0-9.e+-]" else "[0-9],[0-9]"
    if (any(grepl(if (is.factor(values)) factor_pattern else "[^0-9]", text, useBytes = TRUE))) {
      refuse(
        "`", name, "` is ", if (is.factor(values)) "a factor. " else "text. ", cause,
        "If its values really are categories, wrap it in `factor()` in the formula."
      )
    }
  }
}
