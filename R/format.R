#' Format each number on its own
#'
#' @param x Numeric vector.
#' @param digits Whole number of significant digits.
#' @noRd
format_number <- function(x, digits = 6L) {
  vapply(x, function(value) format_one(signif(value, digits), digits), "", USE.NAMES = FALSE)
}

#' `format()` of one number. For a plain double, `sprintf()` gives the same text much sooner.
#'
#' @param value Number.
#' @inheritParams format_number
#' @noRd
format_one <- function(value, digits) {
  if (!is.double(value) || is.object(value) || getOption("OutDec") != ".") {
    return(format(value, digits = digits))
  }
  layout <- format.info(value, digits)
  sprintf(if (layout[3L] > 0L) "%.*e" else "%.*f", layout[2L], value + 0) # the sum turns -0 into 0
}

#' Format numbers as they would be typed: `2` or `c(0.5, 2)`
#'
#' @param x Numeric vector.
#' @noRd
format_vector <- function(x) {
  text <- paste(format_number(x), collapse = ", ")
  if (length(x) == 1L) text else paste0("c(", text, ")")
}

#' Format a range as `[low, high]`
#'
#' @inheritParams format_number
#' @noRd
format_range <- function(x, digits = 6L) {
  paste0("[", paste(format_number(range(x), digits), collapse = ", "), "]")
}

#' Names in backticks, for a message
#'
#' @param names Character vector; only the first few are shown.
#' @noRd
format_names <- function(names) {
  # Invalid bytes would make the message itself unreadable.
  shown <- iconv(enc2utf8(as.character(utils::head(names, 8L))), "UTF-8", "UTF-8", "byte")
  shown <- paste0("`", shown, "`", collapse = ", ")
  if (length(names) > 8L) paste0(shown, " and ", length(names) - 8L, " more") else shown
}

#' Say what a refused value is
#'
#' @param x Any R object.
#' @noRd
describe <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is.object(x) || !is.atomic(x)) {
    paste("an object of class", class(x)[1L])
  } else if (!is.null(dim(x))) {
    paste("a", paste(dim(x), collapse = " x "), mode(x), "array")
  } else if (length(x) == 1L) {
    if (is.character(x)) encodeString(x, quote = "\"") else format(x)
  } else {
    paste("a", mode(x), "vector of length", length(x))
  }
}

#' Print a title, and items indented under it
#'
#' @param title String.
#' @param items Character vector, one line each.
#' @noRd
print_block <- function(title, items) {
  writeLines(describing(c(title, paste0("  ", items))))
}
