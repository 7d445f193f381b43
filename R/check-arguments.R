# Each check returns the value in the form that C reads: plain doubles or integers, no attributes.
# missing() sees through a chain of calls, so the checks also catch an argument that the user left
# out, as long as nothing has read it before.

#' Check finite numbers
#'
#' @param x The argument, any R object.
#' @param name String, the argument's name.
#' @param sign String: `"any"`, `"positive"` or `"non-negative"`.
#' @noRd
check_numbers <- function(x, name, sign = "any") {
  if (missing(x)) refuse_missing(name)
  plain <- if (is.null(attributes(x)) && is.numeric(x)) as.double(x)
  if (.Call(ffi_are_numbers, plain, NULL, sign)) {
    return(plain)
  }
  if (!is.numeric(x) || length(x) == 0L) {
    refuse("`", name, "` must be one or more numbers, but it is ", describe(x), ".")
  }
  if (inherits(x, "units")) {
    refuse(
      "`", name, "` has a unit, which would be ignored. Convert it to that of the data with ",
      "`units::set_units()`, and then to plain numbers with `as.numeric()`."
    )
  }
  x <- as.double(bare_numbers(x))
  allowed <- is.finite(x) & switch(sign, any = TRUE, positive = x > 0, "non-negative" = x >= 0)
  if (!all(allowed)) {
    bad <- which(!allowed)[1L]
    refuse(
      "`", name, "` must be finite", if (sign != "any") paste(" and", sign), ", but ",
      if (length(x) == 1L) "it" else paste0("`", name, "[", bad, "]`"), " is ", x[bad], "."
    )
  }
  x
}

#' Check one finite number
#'
#' @inheritParams check_numbers
#' @noRd
check_number <- function(x, name, sign = "any") {
  if (missing(x)) refuse_missing(name)
  if (is.null(attributes(x)) && .Call(ffi_are_numbers, x, 1L, sign)) {
    return(x)
  }
  if (!is.numeric(x) || length(x) != 1L) {
    refuse("`", name, "` must be one number, but it is ", describe(x), ".")
  }
  check_numbers(x, name, sign)
}

#' Check one whole number
#'
#' @inheritParams check_numbers
#' @param least,most Numbers, the allowed range.
#' @noRd
check_count <- function(x, name, least = 1L, most = .Machine$integer.max) {
  x <- check_number(x, name)
  if (x != round(x) || x < least || x > most) {
    refuse("`", name, "` must be a whole number from ", least, " to ", most, ", but it is ", x, ".")
  }
  as.integer(x)
}

#' Check a flag
#'
#' @inheritParams check_numbers
#' @noRd
check_flag <- function(x, name) {
  if (!is.logical(x) || length(x) != 1L || is.na(x)) {
    refuse("`", name, "` must be TRUE or FALSE, but it is ", describe(x), ".")
  }
  x[[1L]]
}

#' Check a probability strictly between 0 and 1
#'
#' @inheritParams check_numbers
#' @noRd
check_level <- function(x, name = "interval_level") {
  x <- check_number(x, name)
  if (x <= 0 || x >= 1) {
    refuse("`", name, "` must lie strictly between 0 and 1, such as 0.95, but it is ", x, ".")
  }
  x
}

#' Check a choice as `match.arg()` does, but with a classed error
#'
#' @inheritParams check_numbers
#' @param choices Character vector; the first is the default.
#' @noRd
check_choice <- function(x, name, choices) {
  if (is.null(x) || identical(x, choices)) {
    return(choices[1L])
  }
  position <- if (is.character(x) && length(x) == 1L) pmatch(x, choices) else NA
  if (is.na(position)) {
    refuse(
      "`", name, "` should be one of ", paste0("\"", choices, "\"", collapse = ", "),
      ", but it is ", describe(x), "."
    )
  }
  choices[position]
}

#' Check one number, or one per point, and return one per point
#'
#' @inheritParams check_numbers
#' @param n Whole number of points.
#' @noRd
check_per_point <- function(x, name, n, sign = "any") {
  x <- check_numbers(x, name, sign)
  if (length(x) != 1L && length(x) != n) {
    refuse("`", name, "` must hold one value or one per point (", n, "), not ", length(x), ".")
  }
  if (length(x) == n) x else rep_len(x, n)
}

#' Check that an argument is one of the package's objects
#'
#' @inheritParams check_numbers
#' @param class String, the class without its `gaussianprocesses_` prefix.
#' @param source String that says where such an object comes from.
#' @noRd
check_class <- function(x, name, class, source) {
  if (missing(x)) refuse_missing(name)
  if (!.Call(ffi_has_class, x, class)) {
    refuse("`", name, "` must come from ", source, ", but it is ", describe(x), ".")
  }
  x
}

#' Refuse a call that leaves out an argument which is read before any of the checks here sees it
#'
#' @param missing Named logical vector: `c(x = missing(x))`.
#' @noRd
check_supplied <- function(missing) {
  if (any(missing)) refuse_missing(names(missing)[missing])
}

#' @param names Character vector of arguments.
#' @noRd
refuse_missing <- function(names) {
  refuse("The argument(s) ", format_names(names), " must be given.")
}

#' Whether a check accepts its argument
#'
#' @param check A call of the check, evaluated here.
#' @noRd
passes <- function(check) {
  !inherits(tryCatch(check, gaussianprocesses_error = identity), "gaussianprocesses_error")
}

#' @param x Any R object.
#' @param choices Character vector.
#' @noRd
is_one_of <- function(x, choices) {
  is.character(x) && length(x) == 1L && match(x, choices, 0L) > 0L
}

#' Refuse arguments that a method would otherwise ignore
#'
#' @param ... The method's dots.
#' @noRd
check_no_dots <- function(...) {
  if (...length() > 0L) {
    names <- ...names()
    refuse(
      "Unknown argument(s)",
      if (any(nzchar(names))) paste0(" ", format_names(names[nzchar(names)])),
      ". Check the spelling", if (any(names != tolower(names))) ", and the capitals,",
      " against the help page."
    )
  }
}

#' Whether an object is a list whose elements are read by no method, unlike a data frame or a time
#'
#' @param x Any R object.
#' @noRd
is_plain_list <- function(x) {
  is.list(x) && !is.object(x)
}

#' Check the significant digits of a print method
#'
#' @param digits The argument, any R object.
#' @noRd
check_digits <- function(digits) {
  check_count(digits, "digits", most = 22L)
}
