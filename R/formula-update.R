#' Change a formula fit and fit it again
#'
#' As [update()] does for `glm()`. Inside `gp()`, a dot keeps its meaning of all other columns, and
#' a variable that leaves the model does not come back through it: `. ~ . - skin` turns `gp(.)` into
#' `gp(. - skin)`. Subtracting a `gp()` or random term that the model lacks is refused.
#'
#' @section More data:
#' When only `data`, `subset`, `weights`, `offset` or `na.action` change, the search starts from the
#' fit's estimates. With `refit = FALSE` there is no search: standard deviations, ranges and the
#' family's parameters stay as they are, and so do the scalings of the inputs. Coefficients, fields
#' and the effects of groups, new ones included, are those of the new data. Give all the data, and
#' not only the new rows.
#'
#' The uncertainty of the frozen parameters stays what it was, so errors are a little large once the
#' data have grown much. It takes a few more fits, which wait for the first standard error.
#' [logLik()] is at those parameters, and so below its maximum. With `dispformula` or `ziformula`,
#' the frozen parameters count as known.
#'
#' @param object A fit from [latentgp()].
#' @param formula. Formula of changes, as in [update.formula()].
#' @param ... Arguments of [latentgp()] to change, by name. `NULL` removes one.
#' @param evaluate Flag: `FALSE` returns the call.
#' @param refit Flag: whether the parameters are estimated again.
#' @return A fit from [latentgp()], or its call.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' fit <- latentgp(Ozone ~ gp(.), airquality[1:4])
#' update(fit, . ~ . - Solar.R)
#'
#' early <- latentgp(Ozone ~ Wind + gp(Temp), airquality[1:120, ])
#' update(early, data = airquality, refit = FALSE)
#' @importFrom stats update
#' @export
update.latentgp <- function(object, formula., ..., evaluate = TRUE, # nolint: object_name_linter.
                            refit = TRUE) {
  earlier <- object
  object <- if (is_hurdle(object)) hurdle_template(check_hurdle(object)) else check_fit(object)
  call <- object$call
  if (!missing(formula.)) call$formula <- updated_formula(object, formula., parent.frame())
  changes <- as.list(match.call(expand.dots = FALSE)$...)
  if (length(changes) > 0L && !has_distinct_names(names(changes))) {
    refuse("The arguments to change must each have their own name, as in `data = other`.")
  }
  call <- as.list(call)
  for (name in names(changes)) call[[name]] <- changes[[name]]
  call <- as.call(call)
  is_same_model <-
    missing(formula.) && all(names(changes) %in% c("data", "na.action", row_arguments))
  evaluate <- check_flag(evaluate, "evaluate")
  check_freezable(refit, is_same_model, evaluate)
  if (!evaluate) {
    return(call)
  }
  # An update that changes nothing is the way to fit afresh.
  if (!refit || is_same_model && length(changes) > 0L) {
    # A function gives the fit without putting all of it in the call, or beside the user's objects.
    call$start <- as.call(list(function() structure(earlier, frozen = !refit)))
  }
  run_call(call, parent.frame())
}

#' @inheritParams update.latentgp
#' @param is_same_model Flag: whether only the rows change.
#' @noRd
check_freezable <- function(refit, is_same_model, evaluate) {
  if (!check_flag(refit, "refit") && !(is_same_model && evaluate)) {
    refuse(
      "`refit = FALSE` keeps the model as it is, and has no call. Change only `data`, `subset`, ",
      "`weights`, `offset` or `na.action`."
    )
  }
}

#' @param call A call of `latentgp()`.
#' @inheritParams updated_formula
#' @noRd
run_call <- function(call, caller) {
  withCallingHandlers(eval(call, caller), error = function(error) {
    if (!inherits(error, "gaussianprocesses_error")) {
      refuse("The fit's call cannot be run again here: ", conditionMessage(error), ".")
    }
  })
}

#' @inheritParams update.latentgp
#' @param change The argument `formula.`, any R object.
#' @param caller The environment from which `update()` was called.
#' @noRd
updated_formula <- function(object, change, caller) {
  change <- with_cause(stats::as.formula(change, caller), "`formula.` cannot be read")
  if (length(change) < 2L) refuse("`formula.` must be a formula of changes, such as `. ~ . + x`.")
  if (is.environment(environment(change))) caller <- environment(change)
  old <- object$formula
  right <- length(change)
  # update.formula() would put the old terms in place of the dot of gp(.), so it gets another name.
  hidden <- function(side) map_terms(side, function(term) rename_in_gp(term, ".", ".columns"))
  omitted <- unlist(lapply(object$fields, function(field) lapply(dot_inputs(field$call), all.vars)))
  old[[3L]] <- hidden(map_terms(old[[3L]], function(term) omit_from_dot(term, character())))
  change[[right]] <- hidden(plain_terms(change[[right]]))
  new <- with_cause(stats::update.formula(old, change), "`formula.` cannot be read")
  removed <- subtracted_terms(change[[right]])
  check_removable(removed, old, object)
  # update.formula() keeps an offset that is subtracted.
  is_removed <- function(term) calls_one_of(term, "offset") && list(term) %in% removed
  new[[3L]] <- c(without_calls(new[[3L]], is_removed), 1)[[1L]]
  gone <- setdiff(
    c(omitted, all.vars(old), unlist(lapply(removed, all.vars))), c(".", all.vars(new))
  )
  gone <- intersect(gone, c(omitted, object$data_names))
  new[[3L]] <- map_terms(new[[3L]], function(term) {
    term <- rename_in_gp(term, ".columns", ".")
    omit_from_dot(term, union(unlist(lapply(dot_inputs(term), all.vars)), gone))
  })
  # The fit kept only the objects that it needed. New terms find theirs where they were typed.
  environment(new) <- new.env(parent = caller)
  for (name in setdiff(all.names(old), object$data_names)) {
    value <- get0(name, environment(old))
    is_elsewhere <- !is.null(value) && !identical(value, get0(name, caller))
    if (is_elsewhere) assign(name, value, environment(new))
  }
  new
}

#' @param term Language object.
#' @return A list of the inputs of a `gp()` term that are dots.
#' @noRd
dot_inputs <- function(term) {
  if (calls_one_of(term, "gp")) Filter(is_dot, as.list(term)[-1L])
}

#' @inheritParams dot_inputs
#' @param from,to Strings: a symbol, and what replaces it.
#' @noRd
rename_in_gp <- function(term, from, to) {
  if (!calls_one_of(term, "gp")) {
    return(term)
  }
  do.call(substitute, list(term, stats::setNames(list(as.name(to)), from)))
}

#' Rewrite the dot of a `gp()` term to leave out just some columns
#'
#' @inheritParams dot_inputs
#' @param columns Character vector.
#' @noRd
omit_from_dot <- function(term, columns) {
  if (length(dot_inputs(term)) > 0L) {
    less <- function(dot, column) call("-", dot, as.name(column))
    term[[Position(is_dot, as.list(term))]] <- Reduce(less, setdiff(columns, "."), quote(.))
  }
  term
}

#' Refuse a subtraction that concerns a field or an offset, but would leave the model as it is
#'
#' @param removed List from `subtracted_terms()`.
#' @param old The formula to subtract from.
#' @inheritParams update.latentgp
#' @noRd
check_removable <- function(removed, old, object) {
  described <- stats::terms(old)
  present <- vapply(c(term_variables(described), term_calls(described)), variable_name, "")
  fields <- Filter(is_field_call, term_variables(described))
  named <- unlist(lapply(fields, all.vars))
  for (term in removed) {
    name <- variable_name(term)
    matters <- is_field_call(term) || calls_one_of(term, "offset") || name %in% named
    if (matters && !name %in% present) {
      refuse(
        "`formula.` subtracts `", sub(".columns", ".", name, fixed = TRUE), "`, which is not a ",
        "term of `", deparse1(object$formula), "`. Subtract a whole term, as it is written there."
      )
    }
  }
}
