# Groups and levels are matched by value, whichever class holds them and however they print.
# Strings are made only for distinct values, and only if the classes differ.

#' @param values Any R object.
#' @noRd
is_grouping <- function(values) {
  is.factor(values) || is.character(values) || is.logical(values)
}

#' A plain vector whose elements are equal where those of a column are
#'
#' @param values Vector of any class.
#' @noRd
value_keys <- function(values) {
  if (inherits(values, "integer64")) {
    return(bit64::as.character.integer64(values))
  }
  keys <- if (is.factor(values)) as.integer(values) else as.vector(unclass(values))
  if (is.double(keys)) {
    # As in factor(), fractions are compared to 15 digits. Long whole numbers are identifiers.
    fractions <- which(keys != trunc(keys))
    if (length(fractions) > 0L) keys[fractions] <- signif(keys[fractions], 15L)
  }
  keys
}

#' Text that is equal where values are, even if their classes differ
#'
#' @inheritParams value_keys
#' @noRd
value_labels <- function(values) {
  if (inherits(values, "POSIXct")) {
    seconds <- round(as.double(values), 6L)
    whole <- format(.POSIXct(floor(seconds), attr(values, "tzone")), "%Y-%m-%d %H:%M:%S")
    values <- paste0(whole, gsub("^0|[.]?0*$", "", sprintf("%f", seconds %% 1)))
  }
  if (!is.double(values) || inherits(values, c("Date", "integer64", "hms"))) {
    return(sub("^([0-9-]{10}) 00:00:00$", "\\1", as.character(values)))
  }
  numbers <- as.double(values) + 0 # not "-0"
  is_whole <- is.finite(numbers) & numbers == trunc(numbers)
  sprintf(c("%.15g", "%.0f")[1L + is_whole], numbers)
}

#' The labels of the numbers that some values spell, or `NA`
#'
#' @inheritParams value_keys
#' @param any_spelling Flag. `FALSE` leaves codes such as "007" alone, and reads only plain digits
#'   and R's own "1e+05".
#' @noRd
number_labels <- function(values, any_spelling) {
  if (!is.character(values) && !is.factor(values)) {
    return(value_labels(if (is.logical(values)) values + 0 else values))
  }
  text <- iconv(as.character(values), to = "ASCII", sub = "?")
  numbers <- suppressWarnings(as.double(text))
  labels <- value_labels(numbers)
  is_spelled <- any_spelling | labels == text | grepl("^-?[1-9][0-9.]*e[+-][0-9]{2}$", text)
  replace(labels, is.na(numbers) | !is_spelled | abs(numbers) >= 2^53, NA)
}

#' As `match()`, but by value: numbers against factors and text, and times in any zone
#'
#' @param values,known Vectors of any classes, in the same unit.
#' @noRd
match_values <- function(values, known) {
  is_text <- c(column_measure(values)$kind, column_measure(known)$kind) == "text"
  if (!any(is_text) && identical(oldClass(values), oldClass(known)) ||
        inherits(values, "POSIXct") && inherits(known, "POSIXct")) {
    return(match(value_keys(values), value_keys(known)))
  }
  distinct <- distinct_values(values)
  labels <- function(x) if (all(is_text)) as.character(x) else value_labels(x)
  found <- match(labels(distinct$values), labels(known))
  lost <- is.na(found)
  if (any(lost)) {
    found[lost] <- match(
      number_labels(distinct$values[lost], !all(is_text)), number_labels(known, !all(is_text)),
      incomparables = NA
    )
  }
  found[distinct$index]
}

#' @inheritParams value_keys
#' @return A list of the distinct `values` in order of appearance, and each row's `index` in them.
#' @noRd
distinct_values <- function(values) {
  keys <- value_keys(values)
  first <- which(!duplicated(keys))
  list(values = values[first], index = match(keys, keys[first]))
}

#' Code values as a factor with given levels; others become `NA`
#'
#' @inheritParams value_keys
#' @param levels Character vector.
#' @noRd
as_levels <- function(values, levels) {
  if (is.factor(values) && identical(levels(values), levels)) {
    return(values)
  }
  structure(match_values(values, levels), levels = levels, class = "factor")
}

#' Number the distinct rows of some columns, in order of appearance
#'
#' @param columns List of vectors of one length.
#' @noRd
joint_codes <- function(columns) {
  indices <- lapply(unname(columns), function(values) distinct_values(values)$index)
  Reduce(function(a, b) distinct_values((a - 1) * max(b) + b)$index, indices)
}

#' The groups that occur in some columns
#'
#' @param columns Data frame.
#' @param label String, the label of their term.
#' @return A named list of those columns, with a row for each group in order of appearance.
#' @noRd
group_levels <- function(columns, label) {
  if (any(vapply(columns, NCOL, 0L) != 1L)) {
    refuse("The groups of `", label, "` must be single columns.")
  }
  for (name in names(Filter(has_lost_digits, columns))) {
    warn_gp("data", paste0(
      "`", name, "` has numbers of 16 or more digits, so rounding may have merged some groups. ",
      "Read it as text, or as 64-bit integers."
    ), column = name)
  }
  keys <- if (length(columns) == 1L) value_keys(columns[[1L]]) else joint_codes(columns)
  lapply(columns, `[`, which(!duplicated(keys)))
}

#' Whether some doubles are too large to tell neighbouring whole numbers apart
#'
#' @inheritParams value_keys
#' @noRd
has_lost_digits <- function(values) {
  is.double(values) && !is.object(values) && max(values, -min(values)) > 2^53
}

#' Each row's group. Groups that are new get the numbers after those of the known ones.
#'
#' @inheritParams group_levels
#' @param levels List from `group_levels()`.
#' @noRd
group_codes <- function(columns, levels) {
  count <- length(levels[[1L]])
  codes <- Map(function(values, known) {
    found <- match_values(values, known)
    if (anyNA(found)) found[is.na(found)] <- count + distinct_values(values[is.na(found)])$index
    found
  }, columns, levels)
  if (length(codes) == 1L) {
    return(codes[[1L]])
  }
  own <- seq_len(count)
  groups <- joint_codes(Map(function(known, new) c(match_values(known, known), new), levels, codes))
  found <- match(groups[-own], groups[own])
  ifelse(is.na(found), count + groups[-own] - max(groups[own]), found)
}

#' @inheritParams group_codes
#' @param groups Integer vector: the groups to name.
#' @noRd
level_labels <- function(levels, groups = seq_along(levels[[1L]])) {
  do.call(paste, c(lapply(unname(levels), function(x) value_labels(x[groups])), sep = ":"))
}
