# A formula made inside a function holds all of that function's objects, and saving a fit would save
# them too. So a fit's formulas get an environment with only the objects that they name.

#' @param object A fit, with its `call`, before `new_fit()`.
#' @noRd
with_needed_objects <- function(object) {
  whole <- attr(object$model, "terms")
  extras <- as.list(object$call)[intersect(c(row_arguments, "se"), names(object$call))]
  code <- c(attr(whole, "variables"), extras)
  # The settings of gp() are evaluated outside the data, so a column does not hide their objects.
  settings <- unlist(lapply(object$fields, from_parts, "objects"))
  names <- setdiff(unlist(lapply(code, free_variables)), object$data_names)
  env <- needed_objects(
    c(names, settings), unlist(lapply(code, called_functions)), environment(object$formula)
  )
  environment(object$formula) <- environment(object$terms) <- environment(whole) <- env
  attr(object$model, "terms") <- whole
  # update() and do.call() put the formula itself in the call.
  for (name in intersect(c("formula", "dispformula", "ziformula"), names(object$call))) {
    own <- object[["parts"]][[sub("formula", "", name)]]$formula
    if (inherits(object$call[[name]], "formula")) {
      environment(object$call[[name]]) <- if (is.null(own)) env else environment(own)
    }
  }
  object
}

#' The names that an expression looks up as values: in `d$hours`, only `d`
#'
#' @param code Language object.
#' @noRd
free_variables <- function(code) {
  if (!is.call(code) || !"$" %in% all.names(code)) {
    return(all.vars(code))
  }
  parts <- if (calls_one_of(code, "$")) as.list(code)[2L] else as.list(code)[-1L]
  unlist(lapply(parts, free_variables))
}

#' @inheritParams free_variables
#' @noRd
called_functions <- function(code) {
  if (is.call(code)) {
    c(if (is.name(code[[1L]])) as.character(code[[1L]]), unlist(lapply(code, called_functions)))
  }
}

#' Copy some objects out of the environments that would be saved with `env`
#'
#' Those of packages and the workspace are saved by name only. A function that was defined beside
#' the formula gets the objects that it names in turn.
#'
#' @param values,functions Character vectors of names.
#' @param env Environment, or `NULL`.
#' @param copies List of the environments being copied, each as `from` and `to`.
#' @noRd
needed_objects <- function(values, functions, env, copies = list()) {
  if (!is.environment(env) || identical(env, topenv(env))) {
    return(env)
  }
  kept <- Find(function(copy) identical(copy$from, env), copies)$to
  if (is.null(kept)) {
    kept <- new.env(parent = topenv(env))
    copies <- c(copies, list(list(from = env, to = kept)))
  }
  for (name in setdiff(c(values, functions), c("", "...", names(kept)))) {
    # An argument that was never given has no value.
    value <- tryCatch(
      local_object(name, env, if (name %in% values) "any" else "function"),
      error = function(error) list()
    )
    list2env(value, kept)
    if (length(value) > 0L && typeof(value[[1L]]) == "closure") {
      kept[[name]] <- with_needed_closure(value[[1L]], copies)
    }
  }
  kept
}

#' @param name String.
#' @param mode String, as in `get()`.
#' @inheritParams needed_objects
#' @return A list with the object under its name, or an empty one if it is not local.
#' @noRd
local_object <- function(name, env, mode) {
  top <- topenv(env)
  while (!identical(env, top) && !identical(env, emptyenv())) {
    if (exists(name, env, mode = mode, inherits = FALSE)) {
      return(stats::setNames(list(get(name, env, mode = mode)), name))
    }
    env <- parent.env(env)
  }
  list()
}

#' @param closure Function.
#' @inheritParams needed_objects
#' @noRd
with_needed_closure <- function(closure, copies) {
  code <- as.call(c(quote(list), unname(as.list(closure))))
  # The methods of a classed function, such as an ecdf(), may read any part of its environment.
  if (!is.object(closure)) {
    environment(closure) <- needed_objects(
      setdiff(free_variables(code), names(formals(closure))), called_functions(code),
      environment(closure), copies
    )
  }
  closure
}
