# The rows that stand for a large group in the error of its total. The variance of a total is a sum
# over pairs of rows. The pairs between two independent samples estimate it without bias, so only
# the sampled rows need a joint distribution.

# Entries in a matrix of weights: 32 MB, of which an expansion holds about ten.
most_sample_weights <- 2^22

#' Two independent samples of each group, in proportion to the rows' parts in its total
#'
#' Each takes a row from every one of some runs of equal size. All groups share their random
#' numbers, so that errors cancel between groups that are alike. A small group is taken whole.
#'
#' @inheritParams summarize_groups
#' @param size Numeric vector: each membership's part.
#' @param count Whole number of rows in a sample of one group.
#' @return A list: the `rows` among the summary's points; which groups are `sampled`; and two
#'   `halves`, matrices of weights with a row for each of `rows` and a column for each group. `NULL`
#'   if those would be too large.
#' @noRd
group_samples <- function(summary, size, count) {
  members <- split(which(size > 0), factor(summary$group[size > 0], seq_len(summary$count)))
  sampled <- lengths(members) > 2L * count
  picks <- replicate(2L, simplify = FALSE, {
    marks <- (seq_len(count) - stats::runif(count)) / count
    Map(function(own, is_sampled) {
      if (!is_sampled) {
        return(list(row = summary$row[own], weight = summary$weight[own]))
      }
      total <- sum(size[own])
      runs <- rle(own[findInterval(marks * total, cumsum(size[own])) + 1L])
      own <- runs$values
      expansion <- runs$lengths * total / (count * size[own])
      list(row = summary$row[own], weight = summary$weight[own] * expansion)
    }, members, sampled)
  })
  rows <- sort(unique(unlist(lapply(c(picks[[1L]], picks[[2L]]), `[[`, "row"), use.names = FALSE)))
  if (length(rows) == 0L || as.double(length(rows)) * summary$count > most_sample_weights) {
    return(NULL)
  }
  halves <- lapply(picks, function(groups) {
    weights <- matrix(0, length(rows), summary$count)
    for (g in seq_along(groups)) weights[match(groups[[g]]$row, rows), g] <- groups[[g]]$weight
    weights
  })
  list(rows = rows, sampled = sampled, halves = halves)
}

#' The `surrogates` of `posterior_sampler()` among the rows of a sample
#'
#' Each shift costs a prediction at every posterior point, and is small beside the row's own error.
#' So one row stands for a run of four.
#'
#' @param sample List from `group_samples()`.
#' @noRd
sample_surrogates <- function(sample) {
  surrogates <- seq_along(sample$rows)
  is_member <- sample$halves[[1L]] != 0 | sample$halves[[2L]] != 0
  is_shared <- rowSums(is_member) > 1L
  for (g in which(sample$sampled)) {
    own <- which(is_member[, g] & !is_shared)
    surrogates[own] <- own[(seq_along(own) - 1L) %/% 4L * 4L + 1L]
  }
  surrogates
}

#' The variance of the error in each group's sum over one sample, from successive differences
#'
#' @param terms Numeric matrix, shaped as one of the `halves`: what is summed.
#' @param weights That half.
#' @noRd
sampling_variance <- function(terms, weights) {
  vapply(seq_len(ncol(terms)), function(g) sum(diff(terms[weights[, g] != 0, g])^2) / 2, 0)
}
