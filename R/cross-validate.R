#' Cross-validate a model
#'
#' Splits the rows into folds, fits the model without each fold in turn, and scores its predictions
#' of that fold. Choose folds that resemble the job: random ones for filling in between
#' observations, grouped ones for new groups, spatial ones for unvisited areas, and rolling ones for
#' forecasts.
#'
#' Each fold's fit keeps the model's offsets, exposure, trials, weights, method, approximation,
#' priors, bounds and held values. The folds run on your future plan: see [latentgp_parallel].
#'
#' @param model A fit from [latentgp()], or a model from [fit_gp()], [fit_latent_gp()] or their
#'   optimisers.
#' @param folds The whole number of folds; a vector with each row's fold; or an earlier result for
#'   the same responses, to use its folds and compare the two models.
#' @param scheme String: how rows are dealt into a number of `folds`.
#' * `"random"`: one at a time, keeping classes in proportion.
#' * `"grouped"`: a group at a time.
#' * `"spatial"`: a block at a time. Blocks are boxes with equal numbers of distinct locations.
#' * `"rolling"`: from each of `folds` origins, the next `horizon` times are forecast from all
#'   earlier rows. These periods follow each other, and end with the data. With this scheme, a
#'   vector of `folds` is read as such periods, in their order.
#' @param by The groups, the times, or the coordinates in a common unit: a vector, matrix or data
#'   frame with a row per observation, or for a formula fit a formula such as `~ site`. `NULL` takes
#'   the first random or areal term; or the inputs of the first `gp()` term with several, else the
#'   centres of any polygons, else one input; or all the inputs of a matrix model. Times are a
#'   term's `time`, or else the one input of the `gp()` terms.
#' @param horizon `NULL` to forecast the last half of the times, or the whole number of distinct
#'   times to forecast from each origin.
#' @param blocks `NULL` for five per fold, or the whole number of spatial blocks. Fewer and larger
#'   blocks test prediction further from the data.
#' @param refit Flag: whether the hyperparameters that the model learnt are learnt again in each
#'   fold. `FALSE` is faster, and a little optimistic. Coefficients are always estimated again.
#' @param seed `NULL` to use R's random stream, or a whole number that leaves it as it was.
#' @param ... `n_starts` and `control`, as in [optimize_gp()]. With `n_starts = 1`, each fold only
#'   climbs from the model's own estimates.
#'
#' @return A list of class `gaussianprocesses_cross_validation`:
#' * `summary`: a data frame with the `estimate` and `std_error` of each measure. All models have
#'   `log_score`, the mean log predictive density, for which higher is better. Classes have
#'   `brier_score` and `error_rate`. Others have `rmse`, and the `coverage` of 95% prediction
#'   intervals, which for small counts is rightly above 95%. After an earlier result as `folds`,
#'   `log_score_gain` is this model's log score minus that one's, on the rows that both predict.
#' * `pointwise`: a data frame with a row per fitted observation: its `fold`, the `unit` with which
#'   it was held out, its `weight`, the `observed` response and its `log_score`. Classes have the
#'   matrix `probability`; others have the predictive `mean`, `lower` and `upper`. If responses are
#'   censored, `observed` holds their limits, and the summary has only log scores.
#' * `scheme`, and whether hyperparameters were `refitted`.
#' * `by_horizon`: for rolling origins, the estimates of `summary` at each `horizon`, which is also
#'   a column of `pointwise`. Rows before the first origin are in fold 0, and have no scores.
#'
#' @section Standard errors and weights:
#' Rows of one group or block err together, so standard errors count the units: rows, groups,
#' blocks, origins, or folds that you gave. They ignore the overlap of the training sets, so are a
#' rough guide.
#'
#' Weights that multiply the log density also weight the means; Gaussian weights scale the noise.
#'
#' @section Levels that a fold lacks:
#' A group of a random intercept that the training rows lack is predicted as a new group. A row
#' that needs a linear coefficient or a class that they lack cannot be predicted, unless the
#' coefficients have a proper prior. It holds `NA` and is left out of the summary, with a
#' `gaussianprocesses_cross_validation_warning`. A warning of that class also passes on those of the
#' folds' fits, other than about bounds.
#'
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [gp_loo_scores()] needs no refitting.
#' @examples
#' curved <- latentgp(Ozone ~ Wind + gp(Temp), airquality, Gamma("log"))
#' scores <- gp_cross_validate(curved, seed = 1)
#' scores
#' gp_cross_validate(update(curved, . ~ Wind + Temp), folds = scores)
#'
#' # How well is a month predicted from the others?
#' gp_cross_validate(curved, scheme = "grouped", by = ~Month, seed = 1)
#'
#' # Forecasts of the Nile's flow, up to three years ahead
#' flow <- latentgp(flow ~ gp(year), data.frame(year = 1871:1970, flow = c(Nile)))
#' gp_cross_validate(flow, 10, "rolling", horizon = 3, refit = FALSE)$by_horizon
#' @export
gp_cross_validate <- function(model, folds = 5L,
                              scheme = c("random", "grouped", "spatial", "rolling"), by = NULL,
                              blocks = NULL, refit = TRUE, seed = NULL, ..., horizon = NULL) {
  check_supplied(c(model = missing(model)))
  if (is_hurdle(model)) {
    model <- check_hurdle(model, "model")
    return(validate_hurdle(model, folds, scheme, by, blocks, horizon, refit, seed, ...))
  }
  fit <- if (inherits(model, "latentgp")) check_fit(model, "model")
  model <- if (is.null(fit)) check_model(model) else fit$gp
  if (!is.null(model[["derivative"]])) {
    refuse("`model` was fitted with `derivative`, which folds cannot take. Use `loo_gp()`.")
  }
  settings <- list(...)
  check_settings(settings, c("n_starts", "control"))
  do.call(search_settings, c(list(model$n_observations), settings), quote = TRUE)
  refit <- check_flag(refit, "refit") && !is.null(model[["optimization"]])
  if (!refit && length(settings) > 0L) {
    refuse(format_names(names(settings)), " would have no effect, as the folds run no search.")
  }
  scheme <- check_choice(scheme, "scheme", fold_schemes)
  design <- with_seed(seed, assign_folds(model, fit, folds, scheme, by, blocks, horizon))

  held_out <- fold_rows(design)
  results <- if (has_predictors(fit)) {
    plan_lapply(held_out, validate_parts_fold, fit, refit, settings)
  } else {
    plan_lapply(
      held_out, validate_fold, fold_recipe(model, refit, settings),
      integrate = !is.null(fit) || predicts_with_coefficient_error(model)
    )
  }
  pointwise <- gather_folds(results, model, design)
  if (!is.null(fit)) rownames(pointwise) <- rownames(fit$model)[fit$used]
  warn_about_folds(results, pointwise, design$scheme)
  structure(
    list(
      summary = summarize_folds(pointwise, design[["rival"]]), pointwise = pointwise,
      scheme = design$scheme, refitted = refit, by_horizon = horizon_summary(pointwise)
    ),
    class = "gaussianprocesses_cross_validation"
  )
}

fold_schemes <- c("random", "grouped", "spatial", "rolling")

#' Put the folds' predictions in the order of the model's rows
#'
#' @param results List of results of `validate_fold()`.
#' @param model Checked model.
#' @param design List from `assign_folds()`.
#' @noRd
gather_folds <- function(results, model, design) {
  n <- model$n_observations
  rows <- unlist(lapply(results, `[[`, "rows"))
  if (length(rows) == 0L) {
    refuse(
      "No row can be predicted, because each of the `folds` alone determines a linear coefficient ",
      "or a class. Use other folds, or make that factor a random intercept."
    )
  }
  weight <- if (is.null(model[["weights"]])) rep(1, n) else model$weights
  pointwise <- data.frame(
    fold = design$fold, unit = design$unit, weight = replace(weight, model[["trials"]] == 0, 0)
  )
  pointwise$horizon <- design[["horizon"]]
  pointwise$observed <- model_response(model)
  predicted <- do.call(rbind, lapply(results, `[[`, "table"))[match(seq_len(n), rows), ]
  pointwise[names(predicted)] <- predicted
  pointwise
}

#' @inheritParams gather_folds
#' @inheritParams is_held_out
#' @noRd
warn_about_folds <- function(results, pointwise, scheme) {
  messages <- unlist(lapply(results, `[[`, "warnings"))
  if (length(messages) > 0L) {
    folds <- unlist(lapply(results, function(result) if (length(result$warnings)) result$name))
    warn_gp("cross_validation", paste0(
      "Fitting without fold(s) ", format_names(folds), " gave warnings. The first was: ",
      messages[1L]
    ), messages = unique(messages))
  }
  lost <- which(is.na(pointwise$log_score) & is_held_out(pointwise, scheme))
  if (length(lost) > 0L) {
    warn_gp("cross_validation", paste0(
      "Row(s) ", format_names(rownames(pointwise)[lost]), " need a linear coefficient or a class ",
      "that the other folds lack, so the summary leaves them out. Merge rare levels, or use a ",
      "random intercept."
    ), observations = lost)
  }
}

#' @inheritParams warn_about_folds
#' @param rival Numeric vector of another model's log scores, or `NULL`.
#' @noRd
summarize_folds <- function(pointwise, rival) {
  average <- function(values) mean_over_units(values, pointwise$weight, pointwise$unit)
  observed <- pointwise$observed
  probability <- pointwise[["probability"]]
  measures <- if (is.matrix(observed) || is.null(probability) && is.null(pointwise[["mean"]])) {
    list() # censored responses and hurdle models have only log scores
  } else if (is.null(probability)) {
    square <- average((observed - pointwise$mean)^2)
    list(
      rmse = sqrt(square[1L]) * c(1, square[2L] / max(2 * square[1L], .Machine$double.xmin)),
      coverage = average(observed >= pointwise$lower & observed <= pointwise$upper)
    )
  } else {
    class <- as.integer(observed)
    # With two classes, the Brier score counts one of the two equal errors.
    squares <- rowSums((probability - (col(probability) == class))^2)
    list(
      brier_score = average(if (ncol(probability) == 2L) squares / 2 else squares),
      error_rate = average(max.col(probability, "first") != class)
    )
  }
  table <- do.call(rbind, c(
    list(log_score = average(pointwise$log_score)), measures,
    if (!is.null(rival)) list(log_score_gain = average(pointwise$log_score - rival))
  ))
  data.frame(estimate = table[, 1L], std_error = table[, 2L])
}

#' A weighted mean, and its standard error if only the units are independent
#'
#' @param values,weights Numeric vectors; missing values are left out.
#' @param units Vector that identifies the unit of each value.
#' @noRd
mean_over_units <- function(values, weights, units) {
  counted <- !is.na(values) & weights > 0
  shares <- weights[counted] / sum(weights[counted])
  estimate <- sum(shares * values[counted])
  parts <- rowsum(shares * (values[counted] - estimate), units[counted], reorder = FALSE)
  c(estimate, sqrt(length(parts)) * stats::sd(parts))
}

#' @export
print.gaussianprocesses_cross_validation <- function(x, digits = 4L, ...) {
  chkDots(...)
  describing(print_cross_validation(x, check_digits(digits)))
  invisible(x)
}

#' @param x Result of `gp_cross_validate()`.
#' @param digits Whole number.
#' @noRd
print_cross_validation <- function(x, digits) {
  pointwise <- x$pointwise[is_held_out(x$pointwise, x$scheme), ]
  units <- c(
    random = "rows", grouped = "groups", spatial = "blocks", given = "folds", rolling = "origins"
  )
  labels <- c(
    log_score = "Log score (higher is better)", rmse = "Root mean squared error",
    coverage = "Coverage of 95% intervals", brier_score = "Brier score", error_rate = "Error rate",
    log_score_gain = "Log score minus the other model's"
  )
  lost <- sum(is.na(pointwise$log_score))
  writeLines(c(
    sprintf(
      "Cross-validation of %d observations in %d %s folds", nrow(pointwise),
      length(unique(pointwise$fold)), x$scheme
    ),
    paste("Hyperparameters:", if (x$refitted) "learnt again in each fold" else "as in the model"),
    paste("Standard errors: over", length(unique(pointwise$unit)), units[[x$scheme]]),
    if (lost > 0L) paste("Left out:       ", lost, "that could not be predicted"), ""
  ))
  table <- cbind(
    Estimate = format_number(x$summary$estimate, digits),
    "Std. Error" = format_number(x$summary$std_error, 2L)
  )
  rownames(table) <- labels[rownames(x$summary)]
  print(table, quote = FALSE, right = TRUE)
}
