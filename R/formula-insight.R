#' Formula fits in insight, performance, ggeffects, marginaleffects and DHARMa
#'
#' Methods for these packages are registered when they are loaded. All take their numbers from
#' [predict.latentgp()] and its kin, so they include the `gp()` terms and their uncertainty.
#'
#' * **insight** finds the formula, the data, the parameters and the predictions. The inputs of
#'   `gp()` terms count as fixed predictors, and the groups of random and areal terms as random
#'   ones.
#' * **performance**: `r2()` is the share of the responses' variance that leave-one-out predictions
#'   explain, so a flexible term cannot inflate it. `model_performance()` gives that with the AIC,
#'   the BIC and the leave-one-out RMSE. Functions that take only the classes on insight's own list,
#'   such as `compare_performance()`, refuse a fit.
#' * **ggeffects**: `ggpredict()` and `predict_response()` leave out the random terms that are not
#'   in `terms` or `condition`, unless `type = "random"`. Old versions, without `get_predictions()`,
#'   keep them at one level.
#' * **marginaleffects**: predictions, comparisons, slopes and their averages keep the random terms;
#'   give `re.form = NA` to leave them out. Errors are those of `predict()` for up to 200 distinct
#'   rows, counting both sides of a comparison, and for overall averages. Beyond that, a single
#'   row's has a random error: about 1% for predictions and 4% for slopes. Past 2,000 rows, and for
#'   classes, all come from 2,000 draws. `predict(deriv =)` and [gp_aggregate()] are much faster. A
#'   `vcov` of your own, and the parallel mode, are not supported.
#' * **DHARMa**: `simulateResiduals()` draws each response from its leave-one-out prediction.
#'   Drawing the fields afresh would make the residuals of a true model correlated, and holding them
#'   at their estimates would make them too small. DHARMa warns that it does not know the class.
#'
#' Three or more classes, and grades, have no methods for ggeffects and DHARMa.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [latentgp_emmeans], [latentgp_random_effects], [hatvalues.latentgp()].
#' @examplesIf requireNamespace("performance", quietly = TRUE)
#' fit <- latentgp(Ozone ~ Wind + gp(Temp), airquality, Gamma("log"))
#' insight::find_predictors(fit)
#' performance::model_performance(fit)
#' @name latentgp_outside_packages
NULL

# These packages hand their own arguments on to every method, so the dots are not checked.
# nolint start: object_name_linter.

find_formula.latentgp <- function(x, verbose = TRUE, ...) {
  object <- check_any_fit(x, "x")
  fits <- fit_components(object)
  fields <- with_all_fields(list(), fits)$fields
  is_random <- vapply(fields, is_random_term, NA)
  inputs <- lapply(unname(fields[!is_random]), from_parts, c("inputs", "covariates", "groups"))
  linear <- lapply(unname(fits), function(fit) term_calls(fit$terms))
  offsets <- Filter(function(term) calls_one_of(term, "offset"), model_variables(main_part(object)))
  plus <-
    function(terms) if (length(terms) > 0L) Reduce(function(a, b) call("+", a, b), terms) else 1
  formula <-
    function(...) stats::as.formula(as.call(c(quote(`~`), ...)), environment(object$formula))
  random <- lapply(unname(fields[is_random]), function(field) {
    groups <- Reduce(function(a, b) call(":", a, b), grouping_part(field)$groups)
    formula(call("|", if (field$kind == "slopes") field$terms[[2L]] else 1, groups))
  })
  fixed <- unique(c(do.call(c, c(linear, inputs), quote = TRUE), offsets))
  found <- list(conditional = formula(object$formula[[2L]], plus(fixed)))
  found$random <- if (length(random) == 1L) random[[1L]] else if (length(random) > 1L) random
  structure(found, class = c("insight_formula", "list"))
}

get_data.latentgp <- function(x, ...) {
  object <- check_any_fit(x, "x")
  data <- fitted_data(object)
  if (is_hurdle(object)) {
    data[[1L]] <- hurdle_response(object)
    names(data)[1L] <- deparse1(object$formula[[2L]])
    data[["(weights)"]] <- NULL
  }
  # The columns of cbind(successes, failures) are variables of their own.
  for (name in intersect(colnames(data[[1L]]), all.vars(object$formula[[2L]]))) {
    data[[name]] <- data[[1L]][, name]
  }
  is_plain <- names(data) %in% c(all.vars(object$formula), predictor_variables(object))
  data[is_plain | seq_along(data) == 1L & !is.matrix(data[[1L]]) | names(data) == "(weights)"]
}

find_parameters.latentgp <- function(x, flatten = FALSE, ...) {
  names <- names(which(!is.na(stats::coef(x))))
  if (isTRUE(flatten)) names else list(conditional = names)
}

get_parameters.latentgp <- function(x, ...) {
  # marginaleffects reads the coefficients that it has moved through this.
  estimates <- utils::head(get_coef.latentgp(x), -direction_count)
  data.frame(Parameter = as.character(names(estimates)), Estimate = as.double(estimates))
}

get_varcov.latentgp <- function(x, ...) {
  estimated <- !is.na(stats::coef(x))
  stats::vcov(x)[estimated, estimated, drop = FALSE]
}

model_info.latentgp <- function(x, ...) {
  if (is_hurdle(x)) insight::model_info(check_hurdle(x, "x")$parts$positive, ...) else NextMethod()
}

link_function.latentgp <- function(x, ...) {
  stats::family(main_part(check_any_fit(x, "x")))$linkfun
}

link_inverse.latentgp <- function(x, ...) {
  stats::family(main_part(check_any_fit(x, "x")))$linkinv
}

get_predicted.latentgp <- function(x, data = NULL, predict = "expectation", ci = NULL, ...) {
  kind <- check_choice(predict, "predict", c("expectation", "response", "link", "prediction"))
  found <- prediction_parts(stats::predict(
    with_one_mean(x), data,
    type = if (kind == "link") "link" else "response", se.fit = TRUE,
    interval = if (kind == "prediction") kind else "confidence", level = c(ci, 0.95)[1L]
  ))
  errors <- data.frame(SE = found$se.fit, CI_low = found$lwr, CI_high = found$upr, row.names = NULL)
  structure(unname(found$fit), ci_data = errors, class = c("get_predicted", "numeric"))
}

r2.latentgp <- function(model, ...) {
  left_out <- loo_responses(model)
  spread <- stats::cov.wt(cbind(left_out$observed), left_out$weight, method = "ML")$cov[[1L]]
  structure(
    list(R2 = c(R2 = 1 - loo_square_error(left_out) / spread)),
    model_type = "Leave-one-out", class = "r2_generic"
  )
}

model_performance.latentgp <- function(model, ...) {
  table <- data.frame(AIC = stats::AIC(model), BIC = stats::BIC(model))
  if (passes(with_one_mean(model))) {
    table$R2 <- r2.latentgp(model)$R2[[1L]]
    table$RMSE <- sqrt(loo_square_error(loo_responses(model)))
  }
  structure(table, class = c("performance_model", "data.frame"))
}

get_predictions.latentgp <- function(model, data_grid, terms = NULL, ci_level = 0.95,
                                     type = "fixed", interval = "confidence", condition = NULL,
                                     ...) {
  fields <- with_all_fields(list(), fit_components(with_one_mean(model), "model"))$fields
  named <- c(terms, names(condition), names(Filter(function(v) NROW(unique(v)) > 1L, data_grid)))
  is_averaged <- function(field) {
    is_random_term(field) && !all(unlist(lapply(from_parts(field, "groups"), all.vars)) %in% named)
  }
  exclude <- if (!identical(type, "random")) names(Filter(is_averaged, fields))
  uncertain <- !is.na(ci_level)
  found <- prediction_parts(stats::predict(
    model, data_grid,
    type = "response", se.fit = uncertain, interval = if (uncertain) interval else "none",
    level = if (uncertain) ci_level else 0.95, exclude = if (length(exclude) > 0L) exclude
  ))
  data_grid$predicted <- unname(found$fit)
  data_grid[c("conf.low", "conf.high")] <- if (uncertain) found[c("lwr", "upr")] else NA_real_
  structure(data_grid, std.error = unname(found[["se.fit"]]))
}

# nolint end

#' Check a fit that predicts one number for each row
#'
#' @param object The argument, any R object.
#' @noRd
with_one_mean <- function(object) {
  check_offered(main_part(check_any_fit(object))$likelihood, "one_mean")
  object
}
