# The t tails of gp_aggregate()'s intervals. Each group has its own, from its own rows alone.

# Rows of a group whose degrees of freedom stand for all. Each costs a standard error.
tail_sample <- 20L

#' The groups whose draws must be stretched to give a normal interval the reach of a t interval
#'
#' @inheritParams summarize_groups
#' @param df Numeric vector from `group_tails()`.
#' @inheritParams gp_aggregate
#' @return For each distinct `stretch`, a `summary` of the groups that it flags in `has_group`. Its
#'   `used` rows are counted among the points of the whole.
#' @noRd
heavy_tails <- function(summary, df, level) {
  stretch <- round(stats::qt((1 + level) / 2, df) / stats::qnorm((1 + level) / 2), 2L)
  # Less than this is lost in the error of a quantile of the draws, and would double their cost.
  lapply(unique(stretch[which(stretch > 1.02)]), function(value) {
    has_group <- stretch %in% value
    own <- has_group[summary$group]
    used <- sort(unique(summary$row[own]))
    c(summary[c("count", "fun", "weighted")], list(
      used = used, row = match(summary$row[own], used), group = summary$group[own],
      weight = summary$weight[own], points = length(used), has_group = has_group, stretch = value
    ))
  })
}

#' The degrees of freedom and the `interval_lean()` of each group's total in one part
#'
#' The relative error of a variance goes as one over the root of its degrees of freedom. The rows'
#' variances err together, so these errors are averaged by the rows' shares of the variance.
#'
#' @param target One of the `parts` of `fit_targets()`.
#' @inheritParams summarize_groups
#' @return A list of the vectors `df` and `lean`.
#' @noRd
group_tails <- function(target, summary) {
  tails <- list(df = rep(Inf, summary$count), lean = numeric(summary$count))
  if (is_plain_regression(target$fit)) {
    tails$df[] <- most_df(target$fit)
    return(tails)
  }
  counted <- which(summary$weight != 0)
  if (latent_functions(target$model) > 1L || !has_posterior(target$model) ||
        length(counted) == 0L) {
    return(tails)
  }
  chosen <- unlist(use.names = FALSE, lapply(split(counted, summary$group[counted]), function(own) {
    own[spread_positions(length(own), tail_sample)]
  }))
  x <- target$x[summary$row[chosen], , drop = FALSE]
  latent <- with_spread(whole_posterior(target$model, x))
  group <- summary$group[chosen]
  size <- abs(summary$weight[chosen])
  share <- (size / stats::ave(size, group, FUN = max))^2 * latent$variance
  lean <- if (is.null(latent[["lean"]])) 0 else latent$lean * sign(summary$weight[chosen])
  sums <- rowsum(cbind(share, share / sqrt(latent$df), share * lean), group)
  sums <- sums[sums[, 1L] > 0, , drop = FALSE]
  known <- as.integer(rownames(sums))
  tails$df[known] <- (sums[, 1L] / sums[, 2L])^2
  tails$lean[known] <- sums[, 3L] / sums[, 1L]
  tails
}

#' As `widened()`, keeping only some points
#'
#' @inheritParams widened
#' @param rows Integer vector.
#' @noRd
widened_rows <- function(draws, rows, scale) {
  if (length(rows) < nrow(draws$latent)) {
    draws[c("latent", "mean")] <- lapply(draws[c("latent", "mean")], take_rows, rows)
    if (!is.null(draws$sampler[["sides"]])) {
      draws$sampler$sides <- lapply(draws$sampler$sides, lapply, take_rows, rows)
    }
  }
  widened(draws, scale)
}
