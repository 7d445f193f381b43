# Taking a formula apart. Everything stays a language object, so any column name works.
# A "field" is a term that the kernel carries: a gp() term or a random intercept.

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
  calls_one_of(expression, c("gp", "|", "||"))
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
  formula[[3L]] <- map_terms(formula[[3L]], without_package)
  check_offsets_added(formula[[3L]])
  described <- with_cause(
    stats::terms(formula, data = data[!vapply(data, inherits, NA, "sfc")]),
    "`formula` cannot be read"
  )
  formula <- stats::formula(described)
  others <- setdiff(names(data), c(all.vars(formula), reserved))
  fields <- lapply(field_calls(described), function(term) {
    if (!calls_one_of(term, "gp")) {
      return(intercept_fields(term))
    }
    list(gp_field(term, environment(formula), others, names(data)))
  })
  fields <- do.call(c, c(list(list()), fields))
  fields <- label_fields(fields)

  linear <- formula
  kept <- without_calls(formula[[3L]], is_field_call)
  linear[[3L]] <- if (is.null(kept)) 1 else kept
  whole <- linear
  for (field in fields) {
    for (variable in c(field$inputs, field$groups, field$by)) {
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

#' Turn `stats::offset(x)` into `offset(x)`: formulas know their special terms only by name
#'
#' @param term Language object.
#' @noRd
without_package <- function(term) {
  if (is.call(term) && calls_one_of(term[[1L]], c("::", ":::")) &&
        as.character(term[[1L]][[3L]]) %in% c("offset", "gp", "s", "te")) {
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
    if (!is.null(fields[[i]]$call)) labels[i] <- fields[[i]]$label <- deparse1(fields[[i]]$call)
  }
  stats::setNames(fields, labels)[!duplicated(labels)]
}

#' The calls of a formula's fields
#'
#' @param described A `terms` object.
#' @noRd
field_calls <- function(described) {
  variables <- term_variables(described)
  factors <- attr(described, "factors")
  for (smooth in Filter(function(variable) calls_one_of(variable, c("s", "te")), variables)) {
    refuse("`formula` has the spline term `", deparse1(smooth), "`. Use `gp()` in its place.")
  }
  if (length(factors) == 0L) {
    return(list())
  }
  present <- vapply(variables, is_field_call, NA) & rowSums(factors) > 0
  crossed <- colSums(factors[present, , drop = FALSE]) > 0 & attr(described, "order") > 1L
  if (any(crossed)) {
    refuse(
      "`formula` has the interaction ", format_names(colnames(factors)[crossed]), ", but `gp()` ",
      "and random terms can only be added. To let a curve vary with `z`, use `gp(x, by = z)`."
    )
  }
  variables[present]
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
      "`", deparse1(misplaced[[1L]]), "` in `formula` can only be added. Put any sign or product ",
      "inside `offset()`."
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

#' The random intercepts of a bar term: one for `(1 | a)` or `(1 | a:b)`, two for `(1 | a/b)`
#'
#' @param term A call of `|` or `||`.
#' @noRd
intercept_fields <- function(term) {
  if (!identical(term[[2L]], 1) && !identical(term[[2L]], 1L)) {
    refuse(
      "`formula` has `(", deparse1(term), ")`, but a bar term must be a random intercept: ",
      "`(1 | a)`, `(1 | a:b)` or `(1 | a/b)`. For independent random slopes, use ",
      "`gp(x, kernel = \"linear\", by = a)` with a factor `a`."
    )
  }
  grouping <- with_cause(
    stats::terms(stats::as.formula(call("~", term[[3L]]))),
    paste0("`(", deparse1(term), ")` cannot be read")
  )
  variables <- term_variables(grouping)
  factors <- attr(grouping, "factors")
  if (length(factors) == 0L) refuse("`(", deparse1(term), ")` must name a grouping variable.")
  lapply(seq_len(ncol(factors)), function(j) {
    list(label = paste0("(1 | ", colnames(factors)[j], ")"), groups = variables[factors[, j] > 0])
  })
}

#' Read a `gp()` term. It is never called, so another package's `gp()` does no harm.
#'
#' @param term The call.
#' @param env The formula's environment, in which the settings are evaluated.
#' @param others Character vector: the columns that `.` stands for.
#' @param columns Character vector: all the columns of the data.
#' @return A list of the `label`, the expressions `inputs` and `by`, and the `settings`.
#' @noRd
gp_field <- function(term, env, others, columns) {
  arguments <- as.list(term)[-1L]
  named <- if (is.null(names(arguments))) logical(length(arguments)) else nzchar(names(arguments))
  by <- arguments[["by"]]
  label <- deparse1(as.call(c(quote(gp), unname(arguments[!named]), by = by)))
  known <- c(
    "by", "kernel", "ard", "period", "length_scale", "sd", "smoothness", "distance", "scale"
  )
  unknown <- setdiff(names(arguments)[named], known)
  if (length(unknown) > 0L || anyDuplicated(names(arguments)[named])) {
    refuse(
      "`", deparse1(term), "` has an unknown or repeated argument. Give the inputs without names, ",
      "and then any of ", paste0("`", known, "`", collapse = ", "), "."
    )
  }
  settings <- with_cause(
    lapply(arguments[named & names(arguments) != "by"], eval, env),
    paste0("The settings of `", label, "` cannot be evaluated")
  )
  inputs <- unname(arguments[!named])
  lapply(c(inputs, if (calls_one_of(by, "+")) by), check_not_terms, label, columns, env)
  dots <- vapply(inputs, is_dot, NA)
  if (any(dots)) {
    unknown <- setdiff(unlist(lapply(inputs[dots], all.vars)), c(".", columns))
    if (length(unknown) > 0L) refuse("`data` has no column ", format_names(unknown), " to omit.")
    inputs <- c(inputs[!dots], lapply(others, as.name))
    if (is.null(settings[["scale"]])) settings$scale <- TRUE
  }
  if (length(inputs) == 0L || any(lengths(lapply(c(inputs, by), all.vars)) == 0L)) {
    refuse("`", label, "` needs columns of `data` as its inputs, as in `gp(east, north)`.")
  }
  list(
    label = label, call = term, inputs = lapply(inputs, as_variable),
    by = if (!is.null(by)) as_variable(by), settings = settings
  )
}

#' Whether an input of `gp()` is `.`, perhaps less some columns
#'
#' @param input Language object.
#' @noRd
is_dot <- function(input) {
  identical(input, quote(.)) ||
    calls_one_of(input, "-") && length(input) == 3L && is.name(input[[3L]]) && is_dot(input[[2L]])
}

#' Refuse an input such as `a + b`, which means two variables in a formula but one in arithmetic
#'
#' @inheritParams is_dot
#' @param label String, the term's label.
#' @inheritParams gp_field
#' @noRd
check_not_terms <- function(input, label, columns, env) {
  while (calls_one_of(input, "(")) input <- input[[2L]]
  if (!calls_one_of(input, c("+", "*", ":", "|")) || length(input) != 3L) {
    return(invisible())
  }
  is_column <- function(name) name %in% c(".", columns) || NROW(get0(name, env)) > 1L
  has_column <- function(side) any(vapply(all.vars(side), is_column, NA))
  if (has_column(input[[2L]]) && has_column(input[[3L]])) {
    refuse(
      "`", label, "` is ambiguous. Write `gp(a, b)` for a function of two inputs, `gp(a) + gp(b)` ",
      "for one of each, `gp(a, by = b)` for one in each group, or `I(", deparse1(input), ")` for ",
      "arithmetic."
    )
  }
}
