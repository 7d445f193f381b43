# Reading a gp() term into parts. It is never called, so another package's gp() does no harm.

#' Read one `gp()` term, or a product of several
#'
#' @inheritParams gp_field
#' @noRd
gp_product <- function(term, env, others, columns) {
  if (calls_one_of(term, "gp")) {
    return(gp_field(term, env, others, columns))
  }
  sides <- lapply(as.list(term)[-1L], gp_product, env, others, columns)
  parts <- do.call(c, lapply(sides, field_parts))
  sds <- Filter(Negate(is.null), lapply(parts, function(part) part$settings[["sd"]]))
  if (length(sds) > 1L || "relatives" %in% vapply(parts, `[[`, "", "kind")) {
    refuse(
      "`", deparse1(term), "` is a product, so it has only one `sd`, and no `covariance` or ",
      "`precision`. Drop the others, or add the terms."
    )
  }
  join_parts(parts, deparse1(term), term)
}

# The arguments of gp() that are variables, and those that are evaluated outside the data.
gp_variables <- c("time", "by")
gp_settings <- c(
  "kernel", "ard", "period", "length_scale", "sd", "smoothness", "distance", "scale", "anisotropy",
  "dynamics", "covariance", "precision"
)

#' @param term The call.
#' @param env The formula's environment, in which the settings are evaluated.
#' @param others Character vector: the columns that `.` stands for.
#' @param columns Character vector: all the columns of the data.
#' @return A field whose first part has the `settings`.
#' @noRd
gp_field <- function(term, env, others, columns) {
  arguments <- as.list(term)[-1L]
  named <- if (is.null(names(arguments))) logical(length(arguments)) else nzchar(names(arguments))
  inputs <- unname(arguments[!named])
  arguments <- arguments[named]
  if (!all(names(arguments) %in% c(gp_variables, gp_settings)) || anyDuplicated(names(arguments))) {
    refuse(
      "`", deparse1(term), "` has an unknown or repeated argument. Give the inputs without names, ",
      "and then any of ", paste0("`", c(gp_variables, gp_settings), "`", collapse = ", "), "."
    )
  }
  variables <- Filter(Negate(is.null), arguments[intersect(gp_variables, names(arguments))])
  label <- deparse1(as.call(c(quote(gp), inputs, variables)))
  typed <- arguments[names(arguments) %in% gp_settings]
  settings <- evaluate_settings(typed, env, label)
  sums <- Filter(function(variable) calls_one_of(variable, "+"), variables)
  lapply(c(inputs, sums), check_not_terms, label, columns, env)
  dots <- vapply(inputs, is_dot, NA)
  if (any(dots)) {
    unknown <- setdiff(unlist(lapply(inputs[dots], all.vars)), c(".", columns))
    if (length(unknown) > 0L) refuse("`data` has no column ", format_names(unknown), " to omit.")
    inputs <- c(inputs[!dots], lapply(others, as.name))
    if (is.null(settings[["scale"]]) && is.null(settings[["anisotropy"]])) settings$scale <- TRUE
  }
  needed <- c(inputs, if (!any(dots)) variables[["time"]])
  if (length(needed) == 0L || any(lengths(lapply(c(inputs, variables), all.vars)) == 0L)) {
    refuse("`", label, "` needs columns of `data` as its inputs, as in `gp(east, north)`.")
  }
  parts <- gp_parts(lapply(inputs, as_variable), lapply(variables, as_variable), settings, label)
  parts[[1L]]$objects <- unlist(lapply(unname(typed), all.names))
  join_parts(parts, label, term)
}

#' @param inputs List of language objects.
#' @param variables Named list of language objects: any `time` and `by`.
#' @param settings Named list from `evaluate_settings()`.
#' @param label String, the term's label.
#' @noRd
gp_parts <- function(inputs, variables, settings, label) {
  time <- variables[["time"]]
  known <- intersect(c("covariance", "precision"), names(settings))
  if (length(known) > 0L && (length(inputs) != 1L || length(known) > 1L || !is.null(time))) {
    refuse(
      "`", label, "` must have one input, which names the rows of either `covariance` or ",
      "`precision`, and no `time`."
    )
  }
  if (is.null(time) && !is.null(settings[["dynamics"]])) {
    refuse("`", label, "` has `dynamics`, so it needs a `time`, as in `gp(x, y, time = year)`.")
  }
  parts <- Filter(Negate(is.null), list(
    if (length(known) > 0L) {
      list(kind = "relatives", groups = inputs)
    } else if (length(inputs) > 0L) {
      list(kind = "smooth", inputs = inputs)
    },
    if (!is.null(time)) time_part(time, settings[["dynamics"]]),
    if (!is.null(variables[["by"]])) list(kind = "multiplier", covariates = list(variables$by))
  ))
  settings$dynamics <- NULL
  if (parts[[1L]]$kind != "smooth") check_unused(settings, known, label)
  parts[[1L]]$settings <- settings
  parts
}

#' @param typed Named list of language objects.
#' @inheritParams gp_field
#' @inheritParams gp_parts
#' @return A named list of their values, less those that are `NULL`.
#' @noRd
evaluate_settings <- function(typed, env, label) {
  context <- paste0("The settings of `", label, "` cannot be evaluated")
  Filter(Negate(is.null), with_cause(lapply(typed, eval, env), context))
}

#' Refuse the settings of a smooth function in a term that has none
#'
#' @inheritParams gp_parts
#' @param allowed Character vector of the settings other than `sd` that it may have.
#' @noRd
check_unused <- function(settings, allowed, label) {
  unused <- setdiff(names(settings), c("sd", allowed))
  if (length(unused) > 0L) {
    refuse(
      "`", label, "` has no inputs with distances between them, so it cannot use ",
      format_names(unused), ". Leave that out."
    )
  }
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
