# Taking a formula apart. Everything stays a language object, so any column name works.
# A "field" is a term that the kernel carries: a gp(), areal() or bar term.

formula_operators <- c("+", "-", "*", "/", ":", "^", "%in%", "(", "|")

#' @param expression Any R object.
#' @param names Character vector of function names.
#' @noRd
calls_one_of <- function(expression, names) {
  is.call(expression) && is.name(expression[[1L]]) && as.character(expression[[1L]]) %in% names
}

#' @inheritParams calls_one_of
#' @noRd
is_field_call <- function(expression) {
  calls_one_of(expression, c("areal", "|", "||")) || is_gp_product(expression)
}

#' Whether an expression is a `gp()` term, or several joined by `*` or `:`
#'
#' @inheritParams calls_one_of
#' @noRd
is_gp_product <- function(expression) {
  calls_one_of(expression, "gp") || calls_one_of(expression, c("*", ":")) &&
    all(vapply(as.list(expression)[-1L], is_gp_product, NA))
}

#' The variables of a `terms` object, response first, as a list of language objects
#'
#' @param described A `terms` object.
#' @noRd
term_variables <- function(described) {
  as.list(attr(described, "variables"))[-1L]
}

#' Split a formula into its linear part and its fields
#'
#' @param formula Two-sided formula.
#' @param data Data frame from `plain_data()`, or `NULL`.
#' @param reserved Character vector of columns that `gp(.)` must leave alone.
#' @return A list: the `formula` with a linear `.` spelled out, its `linear` part, the `fields`, and
#'   `whole`, a formula with every variable that the model frame needs.
#' @noRd
parse_formula <- function(formula, data, reserved) {
  formula[[3L]] <- plain_terms(formula[[3L]])
  check_offsets_added(formula[[3L]])
  described <- with_cause(
    stats::terms(formula, data = data[!vapply(data, inherits, NA, "sfc")]),
    c(the_formula, " cannot be read")
  )
  formula <- stats::formula(described)
  others <- setdiff(names(data), c(all.vars(formula), reserved))
  fields <- lapply(field_calls(described), function(term) {
    if (calls_one_of(term, c("|", "||"))) {
      bar_fields(term)
    } else if (calls_one_of(term, "areal")) {
      list(areal_field(term, environment(formula), data))
    } else {
      list(gp_product(term, environment(formula), others, names(data)))
    }
  })
  fields <- do.call(c, c(list(list()), fields))
  fields <- label_fields(fields)

  linear <- formula
  kept <- without_calls(formula[[3L]], is_field_call)
  linear[[3L]] <- if (is.null(kept)) 1 else kept
  check_only_added(linear)
  whole <- linear
  for (field in fields) {
    for (variable in from_parts(field, c("inputs", "covariates", "groups"))) {
      whole[[3L]] <- call("+", whole[[3L]], variable)
    }
  }
  list(formula = formula, linear = linear, fields = fields, whole = whole)
}

#' Apply a function to each variable, `gp()` term and bar term on one side of a formula
#'
#' @param side Language object.
#' @param change Function of a language object that returns one.
#' @noRd
map_terms <- function(side, change) {
  if (!calls_one_of(side, setdiff(formula_operators, "|"))) {
    return(change(side))
  }
  as.call(c(side[[1L]], lapply(as.list(side)[-1L], map_terms, change)))
}

#' Spell one side of a formula as `terms()` and `update()` must see it
#'
#' A product of `gp()` terms is one term, which they would give main effects if it kept its `*`.
#'
#' @inheritParams map_terms
#' @noRd
plain_terms <- function(side) {
  if (!calls_one_of(side, setdiff(formula_operators, "|"))) {
    return(without_package(side))
  }
  side <- as.call(c(side[[1L]], lapply(as.list(side)[-1L], plain_terms)))
  if (is_gp_product(side)) side[[1L]] <- quote(`:`)
  side
}

#' Turn `stats::offset(x)` into `offset(x)`: formulas know their special terms only by name
#'
#' @param term Language object.
#' @noRd
without_package <- function(term) {
  if (is.call(term) && calls_one_of(term[[1L]], c("::", ":::")) &&
        as.character(term[[1L]][[3L]]) %in% c("offset", "gp", "areal", "s", "te")) {
    term[[1L]] <- as.name(term[[1L]][[3L]])
  }
  term
}

#' Name the fields, showing settings only where they tell two terms apart
#'
#' @param fields List of fields.
#' @noRd
label_fields <- function(fields) {
  labels <- vapply(fields, `[[`, "", "label")
  for (i in which(labels %in% labels[duplicated(labels)])) {
    call <- fields[[i]]$call
    if (!calls_one_of(call, c("|", "||"))) labels[i] <- fields[[i]]$label <- deparse1(call)
  }
  stats::setNames(fields, labels)[!duplicated(labels)]
}

#' The calls of a formula's fields
#'
#' @param described A `terms` object.
#' @noRd
field_calls <- function(described) {
  variables <- term_variables(described)
  for (smooth in Filter(function(variable) calls_one_of(variable, c("s", "te")), variables)) {
    refuse(the_formula, " has the spline term `", deparse1(smooth), "`. Use `gp()` in its place.")
  }
  Filter(is_field_call, term_calls(described))
}

#' Each term of a `terms` object as a language object
#'
#' @inheritParams field_calls
#' @noRd
term_calls <- function(described) {
  lapply(seq_along(labels(described)), function(j) {
    variables <- term_variables(described)[attr(described, "factors")[, j] > 0]
    Reduce(function(a, b) call(":", a, b), variables)
  })
}

#' Refuse fields that are still in a formula once those that are added have been taken out
#'
#' @param linear Formula.
#' @noRd
check_only_added <- function(linear) {
  described <- stats::terms(linear)
  is_field <- vapply(term_variables(described), is_field_call, NA)
  if (any(is_field[-1L])) {
    refuse(
      the_formula, " has an interaction with `",
      deparse1(term_variables(described)[is_field][[1L]]),
      "`, but such terms can only be added, or as `gp(a) * gp(b)` multiplied. To let a curve vary ",
      "with `z`, use `gp(x, by = z)`."
    )
  }
}

#' The right side of a formula less some of its terms, or `NULL` if nothing is left
#'
#' @param side Language object.
#' @param is_dropped Function of a term that returns a flag.
#' @noRd
without_calls <- function(side, is_dropped) {
  if (is_dropped(side)) {
    return(NULL)
  }
  if (!calls_one_of(side, c("+", "-", "("))) {
    return(side)
  }
  parts <- lapply(as.list(side)[-1L], without_calls, is_dropped)
  lost <- vapply(parts, is.null, NA)
  if (lost[length(lost)]) parts[[1L]] else as.call(c(side[[1L]], parts[!lost]))
}

#' The terms that follow a minus sign, as a list of language objects
#'
#' @inheritParams without_calls
#' @param negated Flag: whether `side` itself follows one.
#' @noRd
subtracted_terms <- function(side, negated = FALSE) {
  if (!calls_one_of(side, c("+", "-", "("))) {
    return(if (negated) list(side))
  }
  parts <- as.list(side)[-1L]
  is_last <- seq_along(parts) == length(parts)
  do.call(c, Map(subtracted_terms, parts, negated | is_last & calls_one_of(side, "-")))
}

#' Refuse an offset that is subtracted or crossed, since `terms()` would simply add it
#'
#' @inheritParams without_calls
#' @noRd
check_offsets_added <- function(side) {
  is_offset <- function(term) calls_one_of(term, "offset")
  misplaced <- Filter(is_offset, subtracted_terms(side))
  map_terms(without_calls(side, is_offset), function(term) {
    if (is_offset(term)) misplaced <<- c(misplaced, term)
    term
  })
  if (length(misplaced) > 0L) {
    refuse(
      "`", deparse1(misplaced[[1L]]), "` in ", the_formula, " can only be added. Put any sign or ",
      "product inside `offset()`."
    )
  }
}

#' Keep arithmetic such as `x / 1000` from being read as formula operators
#'
#' @param variable Language object.
#' @noRd
as_variable <- function(variable) {
  if (calls_one_of(variable, formula_operators)) call("I", variable) else variable
}

#' The name that `model.frame()` gives to a variable's column
#'
#' @inheritParams as_variable
#' @noRd
variable_name <- function(variable) {
  paste(deparse(variable, width.cutoff = 500L, backtick = is.call(variable)), collapse = " ")
}
