# The checks that data get on their way into a model frame.

#' Turn `data` into a plain data frame or list
#'
#' @param data The argument, any R object.
#' @param name String, the argument's name.
#' @param used Character vector of the variables in use.
#' @noRd
plain_data <- function(data, name, used) {
  if (is.environment(data)) data <- mget(intersect(used, names(data)), data)
  if (!is.list(data) && !is.matrix(data) && !is.table(data)) {
    refuse("`", name, "` must be a data frame, but it is ", describe(data), ".")
  }
  # Data from a file may come before sf's methods do, and those of a tibble refuse its geometry.
  if (inherits(data, "sf")) requireNamespace("sf", quietly = TRUE)
  if (!is.list(data) || is.data.frame(data)) data <- as.data.frame(data)
  repeated <- intersect(names(data)[duplicated(names(data))], used)
  if (length(repeated) > 0L) {
    refuse("`", name, "` has several columns named ", format_names(repeated), ". Rename them.")
  }
  # Arithmetic on 64-bit integers drops fractions, so they are converted before a formula sees them.
  for (j in which(vapply(data, inherits, NA, "integer64"))) data[[j]] <- plain_column(data[[j]])
  data
}

#' Build the model frame as `glm()` does
#'
#' @param whole Formula with every variable.
#' @param data Data frame from `plain_data()`, or `NULL`.
#' @param extras Named list of the unevaluated `weights`, `subset` and `offset`.
#' @param na_action Function, its name, or `NULL`.
#' @param recipes `NULL`, or the `terms` of an earlier frame, whose bases and scalings are to be
#'   kept.
#' @return A list of the `frame`, and the `measures` of its columns (response first, each with its
#'   `width`) and of the columns of `data` from which they were computed.
#' @noRd
training_frame <- function(whole, data, extras, na_action, recipes = NULL) {
  described <- stats::terms(whole)
  variables <- term_variables(described)
  if (!is.null(recipes) && identical(term_variables(recipes), variables)) {
    attr(described, "predvars") <- attr(recipes, "predvars")
  }
  # A column that is absent may be found as a function, such as `time` or `t`.
  absent <- Filter(function(name) {
    found <- get0(name, environment(whole))
    !name %in% names(data) && (is.null(found) || is.function(found))
  }, vapply(Filter(is.name, variables), as.character, ""))
  if (length(absent) > 0L) refuse_absent(absent, data, "data")
  screen <- function(frame) {
    check_offsets(frame)
    for (name in names(frame)[vapply(frame, function(v) anyNA(v) && all(is.na(v)), NA)]) {
      refuse("`", name, "` is missing in every row. Drop it from the model, or fill it in.")
    }
    if (is.null(na_action) || !anyNA(frame)) frame else match.fun(na_action)(frame)
  }
  built <- tryCatch(evaluate_frame(described, data, extras, screen), error = function(error) {
    if (inherits(error, "gaussianprocesses_error")) stop(error)
    explain_frame_error(error, c(variables, extras), data, environment(whole))
  })
  frame <- built$frame
  if (anyNA(frame)) {
    refuse(
      format_names(names(frame)[vapply(frame, anyNA, NA)]), " still has missing values after ",
      "`na.action`. Use `na.omit` or `na.exclude`."
    )
  }
  if (nrow(frame) == 0L) {
    refuse("No rows of `data` are left to fit. Check `subset`, and the missing values.")
  }
  code <- c(variables, extras[names(extras) != "subset"])
  used <- intersect(unlist(lapply(code, all.vars)), names(data))
  measures <- c(built$measures, lapply(data[setdiff(used, names(frame))], column_measure))
  # Only an expression can read a factor's codes. Its unused levels may name other people.
  for (name in setdiff(names(measures), unlist(lapply(Filter(is.call, code), all.vars)))) {
    measures[[name]]$levels <- NULL
  }
  list(frame = frame, measures = measures)
}

#' Call `model.frame()` on variables that have been made fit for it, such as sf points
#'
#' @param described A `terms` object.
#' @inheritParams training_frame
#' @noRd
evaluate_frame <- function(described, data, extras, na_action) {
  variables <- term_variables(described)
  recipes <- as.list(attr(described, "predvars"))[-1L]
  values <- lapply(
    if (length(recipes) > 0L) recipes else variables, eval, data, environment(described)
  )
  if (length(recipes) == 0L) {
    recipes <- Map(stats::makepredictcall, values, variables)
    recipes <- lapply(recipes, with_fitted_summaries, data, environment(described))
  }
  measures <- lapply(values, column_measure)
  names <- vapply(variables, variable_name, "")
  if (attr(described, "response") == 1L && !inherits(values[[1L]], "Surv")) {
    plain_response(values[[1L]], names[1L])
  }
  values <- Map(frame_column, values, measures, paste0("`", names, "`"))
  attr(described, "predvars") <- as.call(c(quote(list), values))
  frame <- eval(as.call(c(
    quote(stats::model.frame), list(quote(described), data = quote(data)), extras,
    list(na.action = na_action, drop.unused.levels = TRUE)
  )))
  attr(attr(frame, "terms"), "predvars") <- as.call(c(quote(list), recipes))
  measures <- c(measures, lapply(frame[-seq_along(values)], column_measure))
  measures <- Map(function(column, measure) c(measure, width = NCOL(column)), frame, measures)
  list(frame = frame, measures = measures)
}

#' Refuse data whose variables cannot be evaluated, with the likeliest cause
#'
#' @param error The condition.
#' @param variables List of language objects.
#' @inheritParams training_frame
#' @param env The formula's environment.
#' @noRd
explain_frame_error <- function(error, variables, data, env) {
  used <- unique(unlist(lapply(variables, all.vars)))
  absent <- used[!used %in% names(data) & !vapply(used, exists, NA, env)]
  if (length(absent) > 0L) refuse_absent(absent, data, "data")
  fails <- function(code) inherits(try(suppressWarnings(eval(code, data, env)), TRUE), "try-error")
  blamed <- unlist(lapply(Filter(fails, variables), all.vars))
  causes <- vapply(data[intersect(blamed, names(data))], text_cause, "")
  causes <- causes[nzchar(causes)]
  refuse(
    "The variables of ", the_formula, " cannot be evaluated: ", conditionMessage(error), ".",
    if (length(causes) > 0L) paste0(" `", names(causes)[1L], "` is text. ", causes[1L])
  )
}

#' @param absent Character vector of variables.
#' @param data Data frame or `NULL`.
#' @param name String, the argument's name.
#' @noRd
refuse_absent <- function(absent, data, name) {
  refuse(
    "`", name, "` has no column ", format_names(absent), ", which the model needs.",
    if (length(data) > 0L) paste0(" Its columns are ", format_names(names(data)), "."),
    if (any(make.names(absent) %in% names(data))) {
      " `read.csv()` changes names unless it has `check.names = FALSE`."
    } else if (any(toupper(absent) %in% toupper(iconv(names(data), to = "ASCII", sub = "?")))) {
      " Upper and lower case differ."
    } else if (length(data) == 1L && name == "data") {
      " From a file, `read.csv2()` reads semicolons and `read.delim()` tabs."
    } else if (name == "data" && "X.1" %in% names(data)) {
      " If it came from a file, check that the header is the first line."
    }
  )
}

#' Refuse an offset that comes from a zero or negative exposure, before it can pass for missing
#'
#' @param frame A model frame, or any data frame of its columns.
#' @noRd
check_offsets <- function(frame) {
  for (name in offset_names(frame)) {
    values <- frame[[name]]
    is_number <- is.numeric(values) || inherits(values, "difftime")
    if (!is_number && !all(is.na(values)) || NCOL(values) != 1L) {
      refuse("`", name, "` must be one number per row, but it is ", describe(values), ".")
    }
    values <- bare_numbers(values)
    bad <- which(is.nan(values) | is.infinite(values))[1L]
    if (!is.na(bad)) {
      refuse(
        "`", name, "` must be finite, but it is ", values[bad], " in row ", rownames(frame)[bad],
        ". An exposure must be positive: drop or correct that row."
      )
    }
  }
}

#' @inheritParams check_offsets
#' @noRd
offset_names <- function(frame) {
  names(frame)[startsWith(names(frame), "offset(") | names(frame) == "(offset)"]
}

#' Catch an exposure that was given to a log link without its logarithm
#'
#' @param frame The model frame.
#' @param response List from `read_response()`.
#' @noRd
check_offsets_logged <- function(frame, response) {
  if (response$likelihood$link != "log") {
    return(invisible())
  }
  for (name in offset_names(frame)) {
    values <- as.double(bare_numbers(frame[[name]]))
    if (min(values) < 0) next
    advice <- paste0(
      "`", name, "` spans ", format_range(values, 3L), ", but an offset is on the scale of the ",
      "log link. If it is an exposure, give its logarithm, as in `offset(log(hours))`."
    )
    # No two real exposures differ by more than the 16 digits of a double.
    spread <- max(values) - min(values)
    if (max(values) > log(.Machine$double.xmax) || spread > -log(.Machine$double.eps)) {
      refuse(advice)
    }
    if (spread > log(100) && !grepl("log|ln", name) && suits_logarithm(values, response$y)) {
      warn_gp("data", advice, column = name)
    }
  }
}

#' Whether responses are nearer to being proportional to some values than to their exponentials
#'
#' @param values,y Non-negative numeric vectors.
#' @noRd
suits_logarithm <- function(values, y) {
  counted <- values > 0
  poisson_fit <- function(offset) sum(y[counted] * (offset - log(sum(exp(offset)))))
  poisson_fit(log(values[counted])) > poisson_fit(values[counted] - max(values))
}
