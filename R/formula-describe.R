# Everything about a model that needs no fitting: its frame, terms, response and fields.

#' Describe the model of the mean and any parts, on the rows that are complete in all formulas
#'
#' @inheritParams fit_request
#' @noRd
describe_request <- function(request) {
  formulas <- c(request$formulas, request[["other_formulas"]])
  # As further variables of the model frame, the numbers of the rows go through `na.action`.
  rows <- Map(function(formula, name) {
    in_formula(complete_rows(with_response(formula, request$formula), request$data), name)
  }, formulas, names(formulas))
  names(rows) <- sprintf("%sformula", names(rows))
  object <- describe_model(
    request$formula, request$data, c(request$extras, rows), request$na_action, request$contrasts,
    request$likelihood, named_paths(request$settings), frozen_recipes(request)
  )
  columns <- sprintf("(%s)", names(rows))
  for (name in names(request$formulas)) {
    part <- in_formula(describe_part(name, request, object, object$model[[columns[1L]]]), name)
    object$parts[[name]] <- part
  }
  for (column in columns) object$model[[column]] <- object$measures[[column]] <- NULL
  if (isTRUE(request[["counts_rows"]])) with_counted_rows(object) else object
}

#' Everything about a model that needs no fitting
#'
#' formula-parts.R describes the `fields`.
#'
#' @inheritParams latentgp
#' @inheritParams training_frame
#' @inheritParams read_response
#' @inheritParams settle_fields
#' @noRd
describe_model <- function(formula, data, extras, na_action, contrasts, likelihood, paths,
                           recipes = NULL) {
  reserved <- unlist(lapply(extras[names(extras) != "subset"], all.vars))
  if (!is.null(data)) data <- plain_data(data, "data", c(all.vars(formula), reserved))
  parts <- parse_formula(formula, data, reserved)
  built <- training_frame(parts$whole, data, extras, na_action, recipes)
  frame <- built$frame
  linear <- linear_terms(parts$linear, attr(frame, "terms"))
  check_not_numbers(frame, term_variables(linear))
  fields <- settle_fields(parts$fields, frame, built$measures, paths)
  warn_about_labels(frame)
  response <- read_response(frame, likelihood)
  check_offsets_logged(frame, response)
  xlevels <- stats::.getXlevels(linear, frame)
  for (name in names(xlevels)[lengths(xlevels) < 2L]) {
    refuse("`", name, "` has only one level in the rows to be fitted. Drop it from `formula`.")
  }
  weights <- prior_weights(response)
  used <- if (min(weights) > 0) seq_along(weights) else which(weights > 0)
  if (length(used) == 0L) refuse("No row has any trials, so there is nothing to fit.")
  list(
    formula = parts$formula, terms = linear, fields = fields, parameters = field_parameters(fields),
    model = frame, na.action = attr(frame, "na.action"), xlevels = xlevels, contrasts = contrasts,
    likelihood = response$likelihood, response = response[-1L], used = used,
    offset_call = with_fitted_summaries(extras[["offset"]], data, environment(formula)),
    measures = built$measures,
    basis_inputs = basis_inputs(frame, data, extras[["offset"]]),
    data_names = intersect(names(data), c(all.vars(parts$whole), reserved))
  )
}

#' The terms of the linear part, with the bases and scalings of the model frame
#'
#' @param linear Formula.
#' @param whole The `terms` of the model frame, whose variables start with those of `linear`.
#' @noRd
linear_terms <- function(linear, whole) {
  linear <- stats::terms(linear)
  count <- length(attr(linear, "variables"))
  structure(
    linear,
    predvars = attr(whole, "predvars")[seq_len(count)],
    dataClasses = attr(whole, "dataClasses")[seq_len(count - 1L)]
  )
}

#' The prior weights in `glm()`'s sense: trials times weights
#'
#' @param response List from `read_response()`.
#' @noRd
prior_weights <- function(response) {
  factors <- Filter(Negate(is.null), response[c("trials", "weights")])
  Reduce(`*`, factors, rep(1, NROW(response$y)))
}
