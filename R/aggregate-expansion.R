# The errors of sums and means, without draws at every row.
#
# A total is expanded in the latent values. Its linear part is normal, and costs one product with
# their covariance. Given that part, the expected total is a curve in one normal variate, which has
# the skewness of the link and is exact for a single row. What the curve leaves is mostly quadratic,
# and widens it, as do the hyperparameters and the rival.

# A sample starts with this many rows of a group, and grows until its error in the variance of every
# total is below this share. That is 4% of a standard error.
first_sample <- 256L
sampling_tolerance <- 0.08
# Their 1,128 pairs give the variance of the quadratic part to about a tenth.
quadratic_draws <- 48L
# Its variance may be this multiple of the linear part's. At a half, intervals are still within a
# tenth of the width that draws give them.
most_quadratic_share <- 1

#' Whether a job has a total for each group, of a mean response that one latent value sets
#'
#' @inheritParams summarize_groups
#' @inheritParams group_summary
#' @inheritParams surrogate_rows
#' @noRd
is_expandable <- function(summary, targets, expected) {
  # Each group takes two solves, and each of the default 1,000 draws one.
  length(expected) == summary$points && summary$count <= 250L &&
    !any(names(targets$parts) %in% side_names)
}

#' The distribution of the totals, or `NULL` if only draws can give it
#'
#' @inheritParams is_expandable
#' @inheritParams surrogate_rows
#' @return A list: the `expanded_parts()`; the whole `covariance` of the totals; their `linear`
#'   variances, and their `own`, which include the quadratic ones; and the sampled rows' `expected`
#'   values and `weights` in each group.
#' @noRd
expanded_totals <- function(summary, targets, expected, on_link) {
  size <- abs(summary$weight * if (on_link) 1 else expected[summary$row])
  count <- first_sample
  repeat {
    sample <- if (is.finite(sum(size))) group_samples(summary, size, count)
    if (is.null(sample)) {
      return(NULL)
    }
    parts <- expanded_parts(targets$parts, sample, on_link)
    total <- function(name) Reduce(`+`, lapply(parts, `[[`, name))
    linear <- pmax(diag(total("linear")), 0)
    error <- sqrt(total("sampling_variance")) * sample$sampled
    if (!isTRUE(any(error > sampling_tolerance * linear))) break
    count <- 4L * count
  }
  quadratic <- if (on_link) 0 * total("linear") else quadratic_covariance(parts, sample$halves)
  covariance <- total("linear") + quadratic + total("added")
  if (!all(is.finite(covariance)) || any(diag(quadratic) > most_quadratic_share * linear)) {
    return(NULL)
  }
  list(
    parts = parts, covariance = covariance, linear = linear,
    own = linear + pmax(diag(quadratic), 0), expected = expected[sample$rows],
    weights = (sample$halves[[1L]] + sample$halves[[2L]]) / 2
  )
}

#' One group's total less its estimate, at some quantiles
#'
#' The quadratic part takes variance from what the curve averages over, and so lowers the median.
#' As in `predict()`, the hyperparameters and the rival only widen the interval.
#'
#' @param totals List from `expanded_totals()`.
#' @param g Whole number: the group.
#' @param z Numeric vector of standard normal quantiles.
#' @noRd
total_curve <- function(totals, g, z) {
  rows <- which(totals$weights[, g] != 0)
  if (length(rows) == 0L) {
    return(0 * z)
  }
  z <- z * root_ratio(totals$covariance[g, g], totals$own[g])
  means <- Reduce(`*`, lapply(totals$parts, function(part) {
    slope <- part$slopes[rows, g] * root_ratio(totals$own[g], totals$linear[g])
    moves <- outer(slope * root_ratio(part$linear[g, g], totals$linear[g]), z)
    left <- rep(pmax(part$variance[rows] - slope^2, 0), length(z))
    matrix(part$response(c(part$mean[rows] + moves), left), length(rows))
  }))
  colSums(totals$weights[rows, g] * (means - totals$expected[rows]))
}

#' The ratio of two standard deviations, or 0 if either has vanished
#'
#' @param above,below Numeric vectors of variances.
#' @noRd
root_ratio <- function(above, below) {
  sqrt(ifelse(above > 0 & below > 0, above / below, 0))
}

#' Expand the totals in each part's latent values at the sampled rows
#'
#' @param parts The `parts` of `fit_targets()`.
#' @param sample List from `group_samples()`.
#' @inheritParams surrogate_rows
#' @return For each part, the lists of `row_expansion()` and `linear_expansion()` in one. Its
#'   `derivatives` are those of the product of all parts' means.
#' @noRd
expanded_parts <- function(parts, sample, on_link) {
  parts <- lapply(parts, function(part) {
    replace(part, "x", list(part$x[sample$rows, , drop = FALSE]))
  })
  rows <- lapply(parts, row_expansion, on_link)
  Map(function(part, sampler, i) {
    own <- rows[[i]]
    own$derivatives <- own$derivatives * Reduce(`*`, lapply(rows[-i], `[[`, "expected"), 1)
    c(own, linear_expansion(part, sampler, own$derivatives, own$variance, sample$halves, on_link))
  }, parts, fit_sampler(list(parts = parts), sample_surrogates(sample)), seq_along(parts))
}

#' How the expected response of each row follows its latent mean
#'
#' @param part One of the `parts` of `fit_targets()`.
#' @inheritParams surrogate_rows
#' @return A list: the latent `mean` and `variance`; the `response` as a function of those; its
#'   `expected` value; and a matrix of its first three `derivatives` in the mean.
#' @noRd
row_expansion <- function(part, on_link) {
  latent <- latent_posterior(part$model, part$x, integrate = TRUE)
  latent$variance <- latent$variance * dispersion_factor(part$fit)
  if (on_link) {
    response <- function(mean, variance) mean
    return(c(latent, list(response = response, derivatives = cbind(1 + 0 * latent$mean, 0, 0))))
  }
  response <- function(mean, variance) {
    likelihood_predictive(part$fit$likelihood, mean, variance)$mean
  }
  step <- pmax(sqrt(latent$variance) / 10, 1e-4)
  values <- response(c(latent$mean + outer(step, -2:2)), rep(latent$variance, 5L))
  dim(values) <- c(length(step), 5L)
  differences <- cbind(c(1, -8, 0, 8, -1) / 12, c(0, 1, -2, 1, 0), c(-1, 2, 0, -2, 1) / 2)
  c(latent, list(
    response = response, expected = values[, 3L],
    derivatives = values %*% differences / outer(step, 1:3, `^`)
  ))
}

#' The part of the totals that is linear in one part's latent values
#'
#' @inheritParams row_expansion
#' @param sampler That part's element of `fit_sampler()`.
#' @param derivatives,variance As in `row_expansion()`.
#' @param halves As in `group_samples()`.
#' @return A list: its covariance matrix, `linear`; the `sampling_variance` of that diagonal; what
#'   the hyperparameters and the rival have `added`; the rows' `slopes` on each group's part, per
#'   standard deviation; and some centred `draws` of the rows, with that part's standard `scores`.
#' @noRd
linear_expansion <- function(part, sampler, derivatives, variance, halves, on_link) {
  loads <- lapply(halves, `*`, derivatives[, 1L])
  load <- (loads[[1L]] + loads[[2L]]) / 2
  own <- with_normal_sampler(sampler, function(mean, draw, times) {
    list(
      mean = mean, products = lapply(loads, function(half) sampler$scale^2 * times(half)),
      draws = if (!on_link) sampler$scale * (draw(quadratic_draws) - mean)
    )
  })
  linear <- between_halves(loads[[1L]], own$products[[2L]])
  shifts <- crossprod(load, sampler$shifts)
  if (!on_link && !is.null(sampler[["factor_shifts"]])) {
    shifts <- shifts + outer(colSums(load), c(sampler$factor_shifts))
  }
  added <- tcrossprod(shifts)
  if (!is.null(sampler[["rival"]])) {
    added <- added + with_normal_sampler(sampler$rival, function(mean, draw, times) {
      shift <- crossprod(load, mean - own$mean)
      if (!on_link) {
        # A rougher field has lower latent means, but higher variances to make up for them.
        rival <- latent_posterior(rival_model(part$model), part$x, integrate = TRUE)
        gained <- derivatives[, 2L] * (rival$variance - variance) / 2
        shift <- shift + crossprod(halves[[1L]] + halves[[2L]], gained) / 2
      }
      rough <- between_halves(loads[[1L]], times(loads[[2L]]))
      added_by_rival(sampler$rival$share, linear, rough, shift)
    })
  }
  per_sd <- root_ratio(1, diag(linear))
  # A row's covariance with its own sample would include the error of sampling.
  in_first <- ifelse(halves[[1L]] == 0, 0, halves[[1L]] / (halves[[1L]] + halves[[2L]]))
  with_total <- in_first * own$products[[2L]] + (1 - in_first) * own$products[[1L]]
  list(
    linear = linear, added = added, draws = own$draws,
    sampling_variance = Reduce(`+`, Map(function(load, product, half) {
      sampling_variance(load * product, half)
    }, loads, rev(own$products), halves)),
    slopes = t(t(with_total) * per_sd),
    scores = if (!on_link) crossprod(load, own$draws) * per_sd
  )
}

#' The symmetric part of a cross-product
#'
#' @param first,second Numeric matrices with a column for each group.
#' @noRd
between_halves <- function(first, second) {
  product <- crossprod(first, second)
  (product + t(product)) / 2
}

#' The covariance of what the totals have beyond their curves
#'
#' For two independent draws x and y with covariance C, the mean square of the sum of q x y is the
#' sum of q q' C^2 over pairs of rows. Cubic terms count as if they had the same correlations.
#' Higher ones belong to events that are too rare to move an interval.
#'
#' @param parts List from `expanded_parts()`.
#' @inheritParams linear_expansion
#' @noRd
quadratic_covariance <- function(parts, halves) {
  pairs <- upper.tri(diag(quadratic_draws))
  sums <- lapply(halves, function(weights) {
    vapply(seq_len(ncol(weights)), function(g) {
      rows <- which(weights[, g] != 0)
      form <- function(left, right, q) {
        q <- q * weights[rows, g]
        on_curve <- sum(q * left$slopes[rows, g] * right$slopes[rows, g])
        whole <- crossprod(q * left$draws[rows, , drop = FALSE], right$draws[rows, , drop = FALSE])
        (whole - on_curve * outer(left$scores[g, ], right$scores[g, ]))[pairs]
      }
      own <- lapply(parts, function(part) {
        d <- part$derivatives[rows, , drop = FALSE]
        left <- pmax(part$variance[rows] - part$slopes[rows, g]^2, 0)
        form(part, part, sign(d[, 2L]) * sqrt(d[, 2L]^2 / 2 + d[, 3L]^2 * left / 6))
      })
      both <- if (length(parts) == 2L) {
        relative <- function(part) part$derivatives[rows, 1L] / part$expected[rows]
        form(parts[[1L]], parts[[2L]], relative(parts[[1L]]) * relative(parts[[2L]]))
      }
      c(unlist(own, use.names = FALSE), both)
    }, numeric(sum(pairs) * (2L * length(parts) - 1L)))
  })
  between_halves(sums[[1L]], sums[[2L]]) / sum(pairs)
}

#' The errors, intervals and draws of the totals
#'
#' @inheritParams total_curve
#' @param estimate,df,lean Numeric vectors with a value for each group.
#' @inheritParams gp_aggregate
#' @return As `drawn_results()`.
#' @noRd
expanded_results <- function(totals, estimate, df, lean, level, n_draws) {
  normal <- correlated_variates(totals$covariance, n_draws)
  nodes <- seq(-5, 5, 0.5)
  values <- estimate + t(vapply(seq_along(estimate), function(g) {
    ends <- leaning(stats::qt((1 + c(-level, level)) / 2, df[g]), lean[g])
    curve <- total_curve(totals, g, c(ends, -1, 1, nodes))
    c(curve[1:4], stats::spline(nodes, curve[-(1:4)], xout = normal[g, ])$y)
  }, numeric(4 + n_draws)))
  list(
    draws = values[, -(1:4), drop = FALSE], error = (values[, 4L] - values[, 3L]) / 2,
    ends = values[, 1:2, drop = FALSE]
  )
}

#' Columns of standard normal variates, with the correlations of an estimated covariance
#'
#' @param covariance Symmetric matrix, which may be slightly indefinite.
#' @param count Whole number of columns.
#' @noRd
correlated_variates <- function(covariance, count) {
  axes <- eigen(covariance * tcrossprod(root_ratio(1, diag(covariance))), symmetric = TRUE)
  # Unlike the axes themselves, the symmetric root does not jump with rounding errors.
  root <- axes$vectors %*% (sqrt(pmax(axes$values, 0)) * t(axes$vectors))
  root_ratio(1, rowSums(root^2)) * root %*% matrix(stats::rnorm(nrow(root) * count), nrow(root))
}
