# Category labels that look alike, but would count as different.

#' Warn about categories that are probably accidents of a file
#'
#' @param frame The model frame.
#' @noRd
warn_about_labels <- function(frame) {
  for (name in names(frame)[vapply(frame, function(v) is.character(v) || is.factor(v), NA)]) {
    labels <- as_utf8(distinct_labels(frame[[name]]))
    # In short codes, such as the genotypes Aa and aa, case means something.
    words <- gsub("([A-Z])|[.]$", "\\L\\1", labels[nchar(labels, "bytes") > 2L], perl = TRUE)
    twins <- lookalike_cause(labels)
    problem <- if (!all(nzchar(visible_text(labels)))) {
      "empty cells, which count as a category. To drop them, read it with `na.strings = \"\"`."
    } else if (!is.null(twins)) {
      paste("categories that", twins)
    } else if (is.character(frame[[name]]) && anyDuplicated(words)) {
      "categories that differ only by case or a full stop. If that is meant, make it a factor."
    }
    if (!is.null(problem)) warn_gp("data", paste0("`", name, "` has ", problem), column = name)
  }
}

#' Say why new labels look the same as those of the fit
#'
#' @param values,trained Vectors: a variable in new data, and in the model frame.
#' @return `NULL`, or a sentence.
#' @noRd
new_label_cause <- function(values, trained) {
  if (column_measure(values)$kind != "text" || column_measure(trained)$kind != "text") {
    return(NULL)
  }
  known <- distinct_labels(trained)
  unseen <- setdiff(distinct_labels(values), c(known, NA))
  twins <- if (length(unseen) > 0L) lookalike_cause(c(known, unseen), length(known))
  if (!is.null(twins)) paste("Its labels and those of the fit", twins)
}

#' Say why some labels look the same as others
#'
#' @param labels Character vector of distinct labels.
#' @param known Whole number: the first so many labels are not compared with each other.
#' @return `NULL`, or a string that completes "categories that".
#' @noRd
lookalike_cause <- function(labels, known = 0L) {
  labels <- as_utf8(labels)
  is_new <- seq_along(labels) > known
  visible <- visible_text(labels)
  twins <- list(
    "their encoding, such as %s. To merge them, give each file its `fileEncoding`." =
      duplicated(labels),
    "spaces or invisible characters, such as %s. Try `trimws(x, whitespace = \"\\\\h\")`." =
      duplicated(visible),
    "how letters or accents are stored, such as %s. Try `utf8::utf8_normalize(x, FALSE, TRUE)`." =
      duplicated(utf8::utf8_normalize(visible, map_compat = TRUE, remove_ignorable = TRUE))
  )
  for (cause in names(twins)) {
    for (label in labels[twins[[cause]] & is_new]) {
      shown <- iconv(label, "UTF-8", "ASCII", sub = "Unicode")
      return(paste("differ only by", sprintf(cause, paste0("\"", shown, "\""))))
    }
  }
}

#' Text as UTF-8 in any locale; bytes that are not are read as Latin-1
#'
#' @param text Character vector.
#' @noRd
as_utf8 <- function(text) {
  invalid <- !validUTF8(text)
  text[invalid] <- iconv(text[invalid], "latin1", "UTF-8")
  Encoding(text) <- "UTF-8"
  text
}

#' Text without invisible characters or outer spaces, and with one plain space for any other run
#'
#' @param text Character vector from `as_utf8()`.
#' @noRd
visible_text <- function(text) {
  odd <- grepl("[^!-~]", text, perl = TRUE, useBytes = TRUE)
  shown <- gsub("\\p{Cf}", "", text[odd], perl = TRUE)
  replace(text, odd, trimws(gsub("[\\s\\p{Z}]+", " ", shown, perl = TRUE)))
}
