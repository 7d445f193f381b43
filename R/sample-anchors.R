# Draws in linear memory for a dense model of many inputs. There, near neighbours say too little for
# Vecchia's approximation: with eight inputs it tripled the error of a mean. But points are then far
# apart, so they are nearly independent once the function is known at some anchors.

anchor_count <- 1000L

#' As `normal_sampler()`, with exact variances, and the covariances that pass through the anchors
#'
#' @inheritParams normal_sampler
#' @return A list of the `mean`, the `loadings` on the anchors' variates, and the `sd` that is left.
#' @noRd
anchored_sampler <- function(model, x, jitter, integrate) {
  check_bytes(
    16 * as.double(nrow(x)) * anchor_count, paste("Drawing at", nrow(x), "points"),
    "Use fewer rows of `newdata` at a time."
  )
  anchors <- x[spread_positions(nrow(x), anchor_count), , drop = FALSE]
  first <- seq_len(nrow(anchors))
  root <- normal_sampler(model, anchors, jitter, function(model) NULL, integrate)$root$factor
  blocks <- lapply(even_runs(nrow(x), ceiling(nrow(x) / anchor_count)), function(rows) {
    both <- rbind(anchors, x[rows, , drop = FALSE])
    found <- latent_posterior(model, both, joint = TRUE, integrate = integrate)
    loadings <- backsolve(root, found$joint[first, -first, drop = FALSE], transpose = TRUE)
    left <- pmax(found$variance[-first] - colSums(loadings^2), 0)
    list(mean = found$mean[-first], loadings = loadings, sd = sqrt(left))
  })
  gather <- function(name) unlist(lapply(blocks, `[[`, name))
  list(
    mean = gather("mean"), loadings = matrix(gather("loadings"), length(first)), sd = gather("sd")
  )
}

#' @param sampler List from `anchored_sampler()`.
#' @param count Whole number of draws.
#' @noRd
anchored_draws <- function(sampler, count) {
  normal <- function(rows) matrix(stats::rnorm(rows * count), rows)
  sampler$mean + crossprod(sampler$loadings, normal(nrow(sampler$loadings))) +
    sampler$sd * normal(length(sampler$sd))
}
