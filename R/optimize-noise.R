# Keeping a field that acts as independent noise from displacing the residual on a near-tie.

#' Search, and again among ranges that the inputs resolve if a field acts as noise
#'
#' Such a field and the residual explain the same thing, so chance decides which of them the maximum
#' of the likelihood favours. The field has to win by `settings$noise_margin`. That is a prior which
#' is flat on either side of the spacing of the inputs, and so moves no other estimate.
#'
#' @inheritParams search_below_excess
#' @inheritParams run_search
#' @return As `search_below_excess()`. The record gains the lengths that are `noise_like`, and the
#'   `shortfall` of the log likelihood from the maximum that was passed over.
#' @noRd
search_above_spacing <- function(search, problem, space, settings) {
  found <- search_below_excess(search, space, settings)
  record <- found$model$optimization
  par <- to_standard(space, record$optimized_parameters)
  # A screen of 100 rows is cheap, and can only overstate their spacing.
  short <- if (settings$noise_margin > 0) relative_spacing(problem, space, par, 100L) > 1 / 2
  spacing <- if (any(short)) relative_spacing(problem, space, par, nrow(problem$x)) else 0
  present <- space$term %in% space$term[space$sets_size & par > space$lower] |
    !space$term %in% space$term[space$sets_size]
  short <- spacing > 1 & present
  least <- pmin(par + log(spacing), space$to)
  raised <- spacing > 0 & least > space$lower & is.na(bound_by_path(settings$lower, "lower", space))
  outcome <- list(noise_like = space$path[short], shortfall = 0)
  if (any(short & raised) && any(space$block == "observation")) {
    resolved <- search_below_excess(search, with_bounds(space, raised, lower = least), settings)
    if (resolved$merit > found$merit - settings$noise_margin) {
      outcome <- list(
        noise_like = space$path[short & !raised], shortfall = max(found$merit - resolved$merit, 0)
      )
      found <- resolved
    }
  }
  found$model$optimization[names(outcome)] <- outcome
  found
}

#' The median distance from a row to its nearest neighbour, in each part's own length scales
#'
#' A replicate is a neighbour at no distance, since it tells a field from noise at any range. Rows
#' that a factor `by` makes independent are no neighbours.
#'
#' @inheritParams problem_at
#' @param size Whole number of rows to look at.
#' @return A number for each free parameter, which is 0 unless it is a length.
#' @noRd
relative_spacing <- function(problem, space, par, size) {
  table <- space$table
  values <- replace(table$value, table$free, to_natural(space, par))
  x <- problem$x[spread_positions(nrow(problem$x), size), , drop = FALSE]
  spacing <- numeric(length(par))
  for (leaf in unique(space$leaf[space$unit == "length"])) {
    lengths <- which(table$leaf == leaf & table$unit == "length")
    points <- t(t(x[, unlist(table$columns[lengths]), drop = FALSE]) / values[lengths])
    by <- table$term == table$term[lengths[1L]] & table$type == "white_noise"
    # The probes are taken in order of value, so that the order of the rows does not matter.
    probes <- order(points[, 1L])[spread_positions(nrow(x), max(2e6 %/% length(points), 15L))]
    spacing[space$leaf == leaf & space$unit == "length"] <-
      median_spacing(points, probes, as.double(term_groups(x, unlist(table$columns[by]))))
  }
  spacing
}
