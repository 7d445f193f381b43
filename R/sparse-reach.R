# Judging a sparse field where it will be used. In a gap between the data, such as between survey
# lines, a new point's nearest neighbours all lie close together on one side. It must then reach for
# coarser ones too, and only predictions in the gaps show how many.

reach_ladder <- c(0L, 40L, 100L, 200L)
probe_count <- 150L
# So few points give a rough estimate, and the richer prediction has some error too.
reach_limit <- 0.03

#' Choose how many coarser neighbours new points take, by comparing predictions with the next number
#'
#' @param session List from `with_session()`, with a fit.
#' @return A list of the `reach`, and the `error` that is left in means and standard deviations.
#' @noRd
choose_reach <- function(session) {
  problem <- session$problem
  if (!is.null(problem[["known_reach"]])) {
    return(problem$known_reach)
  }
  fields <- Filter(function(term) !term$sorted && !is.null(term$cliques), problem$sparse$terms)
  if (length(fields) == 0L || fields[[1L]]$neighbors == 1L) {
    return(list(reach = 0L, error = c(mean = 0, sd = 0)))
  }
  x <- probe_points(problem, vapply(fields, `[[`, 0L, "summand"))
  # Each latent function has its own copy of the points, and its own block of the design.
  blocks <- seq_len(problem$functions) - 1L
  rows <- outer(spread_positions(nrow(problem$x), probe_count), nrow(problem$x) * blocks, "+")
  x <- x[row(rows), , drop = FALSE]
  basis <- if (!is.null(problem$layer)) problem$design$columns[c(rows), , drop = FALSE]
  predict_with <- function(reach) {
    found <- session_predict(session, x, basis, reach = reach)
    list(latent = found$mean, sd = sqrt(found$variance))
  }
  ours <- predict_with(0L)
  for (rung in seq_along(reach_ladder)[-1L]) {
    richer <- predict_with(reach_ladder[rung])
    error <- posterior_difference(ours, richer)
    if (all(error <= reach_limit)) {
      return(list(reach = reach_ladder[rung - 1L], error = error))
    }
    ours <- richer
  }
  list(reach = reach_ladder[rung], error = error)
}

#' Rows of the data, moved so that the inputs of some summands fill their extent and a little more
#'
#' @param problem List from `new_problem()`.
#' @param chosen Integer vector of summands.
#' @noRd
probe_points <- function(problem, chosen) {
  x <- problem$x[spread_positions(nrow(problem$x), probe_count), , drop = FALSE]
  sample <- problem$x[spread_positions(nrow(problem$x), 5000L), , drop = FALSE]
  factors <- lapply(kernel_summands(problem$kernel, ncol(x))[chosen], `[[`, "factors")
  for (factor in do.call(c, factors)) {
    # Codes, such as levels and time steps, have nothing between them.
    if (!kernel_types()[[factor$kernel$type]]$radial && factor$kernel$type != "anisotropy") next
    columns <- factor$columns
    ends <- apply(sample[, columns, drop = FALSE], 2L, range)
    shares <- 1.1 * even_points(nrow(x), length(columns)) - 0.05
    points <- t(ends[1L, ] + shares * (ends[2L, ] - ends[1L, ]))
    radius <- if (length(columns) > 1L) common_radius(sample, columns)
    x[, columns] <- if (is.null(radius)) points else points * radius / sqrt(rowSums(points^2))
  }
  x
}
