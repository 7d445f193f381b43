# The draws of gp_aggregate(). Each batch has a seed of its own, so that it does not matter which
# process makes it.

# Values in a batch: 16 MB, of which the steps to a total make a few copies.
batch_values <- 2^21
# About a second's worth, below which sending a model to workers does not pay.
least_shared_values <- 2e7
# Rows of a group at which shifts are predicted. Their mean errs by under 5% of one row's shift.
shift_sample <- 500L

#' The errors and intervals of the groups, from draws at every row
#'
#' @inheritParams aggregate_draws
#' @inheritParams gp_aggregate
#' @return A list of the `draws`, the standard `error`s, and a matrix of the intervals' `ends`.
#' @noRd
drawn_results <- function(job, n_draws, level) {
  drawn <- aggregate_draws(job, n_draws)
  quantiles <- function(draws, at) t(apply(draws, 1L, stats::quantile, at, TRUE, FALSE))
  # The standard deviation of a skewed total would be set by its few largest draws.
  error <- if (is.null(job$summary$fun)) {
    c(quantiles(drawn$plain, stats::pnorm(c(-1, 1))) %*% c(-1, 1)) / 2
  } else {
    apply(drawn$plain, 1L, stats::sd)
  }
  ends <- quantiles(drawn$wide, (1 + c(-level, level)) / 2)
  list(draws = drawn$plain, error = error, ends = ends)
}

#' @param job List of the `parts` from `fit_sampler()`, the `summary` from `group_summary()`, the
#'   `type` and the `tails` from `heavy_tails()`.
#' @param n_draws Whole number.
#' @return A list of matrices from `summarize_groups()`: of the `plain` draws, and of `wide` ones.
#' @noRd
aggregate_draws <- function(job, n_draws) {
  points <- job$summary$points
  size <- 8 * clamp(batch_values %/% (8 * points), 1, 16) # C makes eight draws at a time
  counts <- diff(c(seq(0, n_draws - 1, size), n_draws))
  batches <- Map(list, count = counts, seed = sample.int(.Machine$integer.max, length(counts)))
  # A user's function may need objects that the workers lack.
  is_shared <- is.null(job$summary$fun) && as.double(points) * n_draws >= least_shared_values
  workers <- if (is_shared) min(plan_workers(), length(batches)) else 1L
  shares <- lapply(even_runs(length(batches), workers), function(own) batches[own])
  results <- do.call(c, plan_lapply(shares, draw_batches, job))
  lapply(c(plain = "plain", wide = "wide"), function(name) {
    do.call(cbind, lapply(results, `[[`, name))
  })
}

#' @param batches List of lists of a `count` and a `seed`.
#' @inheritParams aggregate_draws
#' @noRd
draw_batches <- function(batches, job) {
  summarize <- function(parts, summary = job$summary) {
    values <- if (job$type == "link") parts[[1L]]$latent else response_means(parts)
    summarize_groups(summary, values)
  }
  done <- cumsum(vapply(batches, `[[`, 0, "count"))
  status <- new_status_line(progress_delay())
  on.exit(status$close())
  with_fit_sampler(job$parts, centred = FALSE, function(draw) {
    Map(function(batch, so_far) {
      parts <- with_seed(batch$seed, draw(batch$count))
      plain <- summarize(parts)
      status$show(function(elapsed) sprintf("%d of %d draws in %.0f s", so_far, max(done), elapsed))
      wide <- plain
      for (tail in job$tails) {
        own <- summarize(lapply(parts, widened_rows, tail$used, tail$stretch), tail)
        rows <- rep_len(tail$has_group, nrow(wide)) # once for each grade
        wide[rows, ] <- own[rows, ]
      }
      list(plain = plain, wide = wide)
    }, batches, done)
  })
}

#' The rows whose response to the hyperparameters stands for that of others in a large sum
#'
#' Only the weighted mean of those shifts matters, and each costs a prediction at every posterior
#' point. So each group is sampled systematically, in proportion to the rows' parts in its total.
#'
#' @inheritParams summarize_groups
#' @param expected Numeric matrix from `expected_values()`, or `NULL` for a user's function.
#' @param on_link Flag: whether the latent values themselves are summed.
#' @return The `surrogates` of `posterior_sampler()`.
#' @noRd
surrogate_rows <- function(summary, expected, on_link) {
  if (length(expected) != summary$points || anyDuplicated(summary$row)) {
    return(NULL)
  }
  size <- abs(summary$weight) * if (on_link) 1 else expected[summary$row]
  marks <- spread_positions(1e9, shift_sample) / (1e9 + 1)
  surrogates <- seq_len(summary$points)
  for (own in split(seq_along(size), list(summary$group, summary$weight < 0), drop = TRUE)) {
    reached <- cumsum(size[own]) / sum(size[own])
    if (length(own) > shift_sample && all(is.finite(reached))) {
      chosen <- summary$row[own][findInterval(marks, reached) + 1L]
      middles <- reached - diff(c(0, reached)) / 2
      nearest <- clamp(ceiling(shift_sample * middles), 1, shift_sample)
      surrogates[summary$row[own]] <- chosen[nearest]
    }
  }
  surrogates
}
