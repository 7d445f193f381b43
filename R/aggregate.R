#' Totals and means of a fit's predictions, with their uncertainty
#'
#' Sums the predictions for the rows of `newdata`, in groups: an abundance index by year, the
#' prevalence in each district, or any other function of a map. Errors in neighbouring rows go
#' together, so the uncertainty of a sum cannot be had from their standard errors.
#'
#' The `estimate` of a sum or a mean is that of `predict(type = "response")`, which averages over
#' what is unknown of the fields. So it needs no correction for bias, and does not depend on the
#' seed. For a function of your own, it is the mean over joint draws, as in
#' [sample_gp_posterior.latentgp()], and `std.error` is their standard deviation. If they are very
#' skewed, both can be far above what `fun = "sum"` reports for the same total.
#'
#' The interval is for the expected total, without the noise of new responses, and is skewed where
#' the total is. Where few data inform a group, it is widened as [predict.latentgp()] widens its
#' own, by a t distribution. The `std.error` of a sum or a mean is half the distance between its 16%
#' and 84% quantiles. That is the standard deviation of a symmetric total, and unlike the standard
#' deviation of a skewed one, it is not set by rare and huge values.
#'
#' Sums and means get these from an expansion in the latent values, which takes about twice as long
#' as the estimates. It is exact for a Gaussian response in groups of up to 512 rows. Larger groups
#' are sampled, and their errors change by a few percent with the seed. Draws at every row serve
#' instead for more than 250 groups, for grades and three or more classes, for a `dispformula` that
#' moves the mean, and where the fields are too vague for the expansion.
#'
#' Those draws are summed as they are made, so memory does not grow with their number. A long job
#' shows its progress in interactive use. Large sums and means run on your future plan, with the
#' same result: see [latentgp_parallel].
#'
#' @param fit A fit from [latentgp()].
#' @param newdata Data frame or raster as in [predict.latentgp()], or `NULL` for the fitted rows.
#'   Cells of a raster that have a missing value are left out. Such rows of a data frame are
#'   refused, unless they have no weight or lie in no polygon.
#' @param by `NULL` for one group; a formula of variables of `newdata`, such as `~ year`; sf
#'   polygons; or a list of polygons and a formula, to cross them. Polygons take the rows whose
#'   points they hold: the geometry of `newdata`, or else the first two inputs of the first `gp()`
#'   term with several, read in the polygons' reference system. They may overlap. A point on a
#'   shared border counts once.
#' @param weights `NULL`, or numbers, one for all rows or one each, such as the areas of cells or
#'   their populations. As in [glm()], they are sought in `newdata` first.
#' @param fun `"sum"`; `"mean"`, which divides by the sum of the weights; or a function that gives
#'   one number. It gets one draw of a group's values, and then their `weights` if any were given.
#' @param type String: the scale of the values, `"response"` or `"link"`.
#' @param n_draws Whole number of draws.
#' @param seed `NULL` to use R's random stream, or a whole number that leaves it as it was.
#' @inheritParams predict.latentgp
#' @param x A result of `gp_aggregate()`.
#' @param ... Graphical parameters of [plot.default()], such as `log` or `ylab`.
#' @return A data frame of class `gaussianprocesses_aggregate`, with a row for each group: its
#'   variables, `estimate`, `std.error`, `conf.low` and `conf.high`. Grades, and three or more
#'   classes, have a row for each `class` of each group. With polygons it is an sf data frame, and
#'   one that holds no point has `NA`.
#'
#'   Its attribute `draws` has a row for each of those rows and a column for each draw. Use it for
#'   differences or ratios between groups, before reordering the rows.
#'
#'   `plot()` draws the estimates with their intervals, or maps the polygons.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' inventions <- data.frame(year = 1860:1959, count = c(discoveries))
#' fit <- latentgp(count ~ gp(year), inventions, poisson())
#' inventions$decade <- 10 * (inventions$year %/% 10)
#' decades <- gp_aggregate(fit, inventions, by = ~decade, seed = 1)
#' decades
#' plot(decades)
#'
#' # The 1950s as a share of the 1880s
#' draws <- attr(decades, "draws")
#' quantile(draws[10, ] / draws[3, ], c(0.025, 0.5, 0.975))
#'
#' # For how many years was the rate above 4?
#' gp_aggregate(fit, fun = function(rate) sum(rate > 4), seed = 1)
#' @export
gp_aggregate <- function(fit, newdata = NULL, by = NULL, weights = NULL, fun = c("sum", "mean"),
                         type = c("response", "link"), level = 0.95, n_draws = 1000L, seed = NULL,
                         exclude = NULL, re.form = NULL) { # nolint: object_name_linter.
  object <- check_any_fit(fit, "fit")
  type <- check_choice(type, "type", c("response", "link"))
  if (type == "link" && is_hurdle(object)) {
    refuse("`type` must be \"response\" for a hurdle model. For a link, use one of its `$parts`.")
  }
  level <- check_level(level, "level")
  n_draws <- check_count(n_draws, "n_draws", least = 2L)
  if (is_raster(newdata)) {
    newdata <- raster_cells(object, newdata, !inherits(by, c("formula", "NULL")))$frame
  }
  targets <- fit_targets(object, newdata, exclude, re.form, type)
  weights <- row_weights(substitute(weights), object, newdata, parent.frame())
  groups <- aggregate_groups(by, object, newdata, length(targets$complete))
  summary <- group_summary(groups, weights, fun, targets)
  check_bytes(
    32 * as.double(n_draws) * summary$count, paste("Keeping", n_draws, "draws of each group"),
    "Use fewer groups in `by`, or a smaller `n_draws`."
  )
  targets$parts <- lapply(targets$parts, function(part) {
    replace(part, "x", list(part$x[summary$used, , drop = FALSE]))
  })
  on_link <- type == "link" || is_linear_response(object)
  if (on_link) targets$parts <- without_sides(targets$parts)
  expected <- if (is.null(summary$fun)) expected_values(targets, type)
  tails <- lapply(without_sides(targets$parts), group_tails, summary)
  df <- Reduce(pmin, lapply(tails, `[[`, "df"))
  lean <- Reduce(`+`, lapply(tails, `[[`, "lean")) / length(tails)
  estimate <- if (!is.null(expected)) c(summarize_groups(summary, expected))
  found <- with_seed(seed, {
    totals <- if (is_expandable(summary, targets, expected)) {
      expanded_totals(summary, targets, expected, on_link)
    }
    if (is.null(totals)) {
      drawn_results(n_draws = n_draws, level = level, list(
        parts = fit_sampler(targets, surrogate_rows(summary, expected, on_link)), summary = summary,
        type = type, tails = heavy_tails(summary, df, level)
      ))
    } else {
      expanded_results(totals, estimate, df, lean, level, n_draws)
    }
  })
  new_aggregate(groups, main_part(object)$response$levels, found$draws, list(
    estimate = if (is.null(estimate)) rowMeans(found$draws) else estimate,
    std.error = found$error, conf.low = found$ends[, 1L], conf.high = found$ends[, 2L]
  ))
}

#' Evaluate `weights`
#'
#' @param typed Language object, or its value.
#' @param object A checked fit.
#' @inheritParams gp_aggregate
#' @param caller The environment of the call.
#' @noRd
row_weights <- function(typed, object, newdata, caller) {
  data <- if (is.null(newdata)) fitted_data(object) else newdata
  data <- plain_data(data, "newdata", all.vars(typed))
  weights <- with_cause(eval(typed, data, caller), "`weights` cannot be evaluated")
  if (inherits(weights, "units") || is.logical(weights)) as.double(weights) else weights
}

#' What is to be computed from the values at the complete rows
#'
#' @param groups List from `aggregate_groups()`.
#' @inheritParams gp_aggregate
#' @param targets List from `fit_targets()`.
#' @return A list: the complete rows that are `used`, and how many `points` they are; each
#'   membership's `row` among those, its `group` and its `weight`; the `count` of groups; and any
#'   `fun`, which may be `weighted`.
#' @noRd
group_summary <- function(groups, weights, fun, targets) {
  complete <- targets$complete
  # These would take the weights for more values, or for a share to trim.
  if (identical(fun, sum)) fun <- "sum"
  if (identical(fun, mean)) fun <- "mean"
  if (!is.function(fun)) fun <- check_choice(fun, "fun", c("sum", "mean"))
  weight <- check_per_point(or_one(weights), "weights", length(complete))[groups$row]
  known <- complete[groups$row]
  if (any(!known & weight != 0)) {
    refuse(
      "Row(s) ", format_names(targets$names[unique(groups$row[!known & weight != 0])]), " of ",
      "`newdata` cannot be predicted, so a total would lack them. Fill in their missing values, ",
      "or drop them."
    )
  }
  check_any_complete(known)
  group <- groups$group[known]
  weight <- weight[known]
  if (identical(fun, "mean")) {
    sums <- stats::ave(weight, group, FUN = sum)
    if (any(sums == 0)) refuse("`weights` add up to zero in a group, which so has no mean.")
    weight <- weight / sums
  }
  row <- cumsum(complete)[groups$row[known]]
  used <- sort(unique(row))
  list(
    used = used, row = match(row, used), group = group, weight = weight, count = nrow(groups$table),
    points = length(used), fun = if (is.function(fun)) fun, weighted = !is.null(weights)
  )
}

#' @param summary List from `group_summary()`.
#' @param values Numeric matrix with a column for each draw, whose rows run over the points within
#'   any classes.
#' @return Such a matrix for the groups.
#' @noRd
summarize_groups <- function(summary, values) {
  count <- ncol(values)
  dim(values) <- c(summary$points, length(values) / summary$points)
  results <- matrix(NA_real_, summary$count, ncol(values))
  if (is.null(summary$fun)) {
    if (!identical(summary$row, seq_len(nrow(values)))) {
      values <- values[summary$row, , drop = FALSE]
    }
    sums <- rowsum(values * summary$weight, summary$group)
    results[as.integer(rownames(sums)), ] <- sums
  } else {
    for (own in split(seq_along(summary$group), summary$group)) {
      weights <- if (summary$weighted) list(summary$weight[own])
      results[summary$group[own[1L]], ] <-
        apply(values[summary$row[own], , drop = FALSE], 2L, call_summary, summary$fun, weights)
    }
  }
  matrix(results, ncol = count)
}

#' @param values Numeric vector: one draw of one group.
#' @param fun The user's function.
#' @param weights `NULL`, or a list of their weights.
#' @noRd
call_summary <- function(values, fun, weights) {
  result <- with_cause(do.call(fun, c(list(values), weights)), "`fun` failed on a draw")
  if (!is.numeric(result) && !is.logical(result) || length(result) != 1L || is.na(result)) {
    refuse("`fun` must give one number for each draw, but it gave ", describe(result), ".")
  }
  as.double(result)
}

#' The estimates of `predict()`, as one column
#'
#' @inheritParams group_summary
#' @inheritParams gp_aggregate
#' @noRd
expected_values <- function(targets, type) {
  matrix(Reduce(`*`, lapply(with_side_posteriors(targets$parts), part_estimate, type)))
}

#' @param groups List from `aggregate_groups()`.
#' @param levels Character vector of any classes.
#' @param draws Numeric matrix from `summarize_groups()`.
#' @param columns Named list of the results.
#' @noRd
new_aggregate <- function(groups, levels, draws, columns) {
  table <- groups$table
  count <- nrow(table)
  if (nrow(draws) > count) {
    table <- table[rep(seq_len(count), length(levels)), , drop = FALSE]
    columns <- c(list(class = factor(rep(levels, each = count), levels)), columns)
  }
  taken <- intersect(names(table), names(columns))
  if (length(taken) > 0L) {
    refuse("`by` has the column(s) ", format_names(taken), ", as the result does. Rename them.")
  }
  table[names(columns)] <- columns
  rownames(table) <- NULL
  if (!is.null(groups$shapes)) {
    table <- sf::st_sf(table, geometry = rep_len(groups$shapes, nrow(table)))
  }
  structure(
    table,
    class = c("gaussianprocesses_aggregate", class(table)), draws = draws,
    by = c(groups$variables, if (nrow(draws) > count) "class")
  )
}
