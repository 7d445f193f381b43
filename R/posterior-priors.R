# The priors of `latentgp()`'s default. Each is a beta prime distribution, whose log density on the
# log scale falls off in a straight line on either side, so that clear evidence always gets through.
# The constants were chosen on the early seeds of inst/benchmarks/coverage.R.

#' Mark a user's `priors`, so that a search gives every other parameter a weak one
#'
#' @param priors The argument, any R object. An empty list asks for none at all.
#' @noRd
with_weak_priors <- function(priors) {
  if (is.null(priors)) priors <- list() else if (length(priors) == 0L) return(priors)
  structure(priors, weak = TRUE)
}

#' The weak prior of each free parameter, or `NULL` for one that picks among narrow optima
#'
#' @param space List from `search_space()`.
#' @param problem List from `exact_problem()` or `latent_problem()`.
#' @noRd
weak_priors <- function(space, problem) {
  response <- space$response
  in_units <- response$in_response_units
  # The variance that there is to explain, as a multiple of each variance's `scale`. Small counts
  # and classes cannot show it, but 1 is large on a link's scale.
  total <- max(response$level, !in_units) / response$spread
  # If all latent values can grow together, p flat coefficients add p log(sd) to the likelihood.
  df <- 1 + if (in_units) 0 else ncol(problem$design$basis) / max(1L, problem$functions - 1L)
  lapply(seq_along(space$path), function(i) {
    scale <- space$scale[i]
    unit <- space$unit[i]
    if (space$sets_size[i]) {
      # Close to a half-t distribution for the standard deviation, but with more weight near zero.
      beta_prime_prior(scale * total * if (in_units) 1 / 4 else df, 0.4, df / 2)
    } else if (unit %in% noise_units) {
      # The noise may be all that there is. It may also be absent, as a simulator's is.
      power <- if (unit == "response sd") 1 / 2 else 1
      beta_prime_prior(scale * total^power, 1 / (2 * power), 1 / power, 2e-4^power)
    } else if (unit == "length") {
      # A shorter range multiplies the independent patches faster in a plane than on a line.
      below <- min(length(space$columns[[i]]), 2)
      # A term that is small beside others has a variance far below its prior's scale. It would
      # climb there with the cube of its range, unless the range's tail is steeper than 3 x 0.4.
      shared <- sum(space$leaf == space$leaf[i] & space$unit == "length") == 1L
      above <- if (shared && sum(space$sets_size) > 1L) 3 / 2 else 1 / 2
      beta_prime_prior(scale * above / below, below, above) # the mode is the inputs' radius
    } else if (unit == "threshold gap") {
      beta_prime_prior(2 * df, 1 / 2, df)
    } else if (unit %in% log_ratio_units) {
      beta_prime_prior(1, 2, 2)
    } else if (unit == "tweedie dispersion" && any(problem$data$y > 0)) {
      NULL # its unit depends on the power, so only a flat prior is the same in any unit of y
    } else if (space$positive[i] && is.null(space$choices[[i]])) {
      beta_prime_prior(scale, 1 / 2, 1 / 2) # Jeffreys' prior, if the parameter is odds
    }
  })
}

#' A prior for coefficients that the data would send to infinity
#'
#' The effect of each column over its range has a standard deviation of 5 on the scale of the link,
#' and the level at the centre of the data one of 10.
#'
#' @param design Numeric matrix of full rank.
#' @param y Numeric vector of responses whose mean and spread are those of that scale, or `NULL`.
#' @noRd
weak_coefficient_prior <- function(design, y = NULL) {
  ranges <- apply(design, 2L, function(column) diff(range(column)))
  sd <- ifelse(ranges > 0, 5 / ranges, 10 / abs(design[1L, ]))
  centre <- if (is.null(y)) 0 else ifelse(ranges > 0, 0, mean(y) / design[1L, ])
  if (isTRUE(stats::sd(as.double(y)) > 0)) sd <- sd * stats::sd(y)
  coefficient_prior(centre, crossprod(sd * t(basis_transform(design, NULL)$shift)))
}
