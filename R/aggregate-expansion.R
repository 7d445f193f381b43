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

#' Whether a job has a total for each group, of a product of means that one latent value each sets
#'
#' @inheritParams summarize_groups
#' @inheritParams group_summary
#' @inheritParams surrogate_rows
#' @noRd
is_expandable <- function(summary, targets, expected) {
  mean_follows_dispersion <- function(part) {
    likelihood <- part$fit$likelihood
    has_predictors(part$fit) &&
      (likelihood_traits(likelihood)$truncated || varies_by_row(likelihood, c("variance", "scale")))
  }
  # Each group takes two solves, and each of the default 1,000 draws one.
  length(expected) == summary$points && summary$count <= 250L &&
    (is.null(targets$parts[["disp"]]) || !any(vapply(targets$parts, mean_follows_dispersion, NA)))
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
  samplers <- fit_sampler(list(parts = parts), sample_surrogates(sample))
  samplers[["disp"]] <- NULL
  parts <- parts[names(samplers)]
  rows <- row_expansions(parts, samplers, on_link)
  Map(function(part, sampler, i) {
    own <- rows[[i]]
    own$derivatives <- own$derivatives * Reduce(`*`, lapply(rows[-i], `[[`, "expected"), 1)
    c(own, linear_expansion(part, sampler, own, sample$halves, on_link))
  }, parts, samplers, seq_along(parts))
}

#' How the expected response of each row follows its latent mean in each part
#'
#' Fields in a `ziformula` make a part of their own, whose response is the chance of no extra zero.
#'
#' @inheritParams expanded_parts
#' @param samplers List from `fit_sampler()`, with the same names.
#' @return For each part a list from `with_derivatives()`, with the `model_variance` before any
#'   scaling, and any weighted `shifts` of the `log_factor()`.
#' @noRd
row_expansions <- function(parts, samplers, on_link) {
  rows <- Map(function(part, sampler) {
    own <- latent_posterior(part$model, part$x, integrate = TRUE)
    list(mean = own$mean, variance = sampler$scale^2 * own$variance, model_variance = own$variance)
  }, parts, samplers)
  if (on_link) {
    slopes <- cbind(1 + 0 * rows[[1L]]$mean, 0, 0)
    return(lapply(rows, c, list(response = function(mean, variance) mean, derivatives = slopes)))
  }
  kept <- 1
  if (!is.null(rows[["zi"]])) {
    rows$zi[c("mean", "variance")] <- samplers[[1L]]$sides$zi[c("mean", "terms")]
    rows$zi <- with_derivatives(rows$zi, function(mean, variance) {
      likelihood_predictive(bernoulli_likelihood(), -mean, variance)$mean
    })
    kept <- pmax(rows$zi$expected, .Machine$double.xmin)
  }
  own <- names(without_sides(parts))
  rows[own] <- Map(function(latent, part, sampler) {
    part$design <- predicted_design(part$fit, sampler[["sides"]])
    plain <- without_coefficients(part$fit$likelihood)
    # Under the log link, what multiplies a mean adds to its latent value.
    latent$mean <- latent$mean + log_factor(part, part$fit) - log(kept * mean_factor(plain))
    latent$shifts <- log_factor_shifts(part)
    with_derivatives(latent, function(mean, variance) {
      likelihood_predictive(plain, mean, variance)$mean
    })
  }, rows[own], parts[own], samplers[own])
  rows
}

#' The weighted shifts of `log_factor()`, with a row for each of a part's and a column per point
#'
#' @inheritParams part_estimate
#' @noRd
log_factor_shifts <- function(part) {
  points <- part$model$posterior[["points"]]
  if (length(points$axis) > 0L) {
    nearby <- parameters_at_points(part$model)
    mean_shifts(list(mean = part$x[, 1L], nearby = nearby, points = points), function(point) {
      rep_len(log_factor(part, point), nrow(part$x))
    })
  }
}

#' @param latent List of the `mean` and `variance` of some latent values.
#' @param response Function of those two, which gives the expected responses.
#' @return `latent` with the `response`, its `expected` value, and a matrix of its first three
#'   `derivatives` in the mean.
#' @noRd
with_derivatives <- function(latent, response) {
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
#' @param part One of the `parts` of `fit_targets()`.
#' @param sampler,rows Its elements of `fit_sampler()` and `row_expansions()`.
#' @inheritParams surrogate_rows
#' @param halves As in `group_samples()`.
#' @return A list: its covariance matrix, `linear`; the `sampling_variance` of that diagonal; what
#'   the hyperparameters and the rival have `added`; the rows' `slopes` on each group's part, per
#'   standard deviation; and some centred `draws` of the rows, with that part's standard `scores`.
#' @noRd
linear_expansion <- function(part, sampler, rows, halves, on_link) {
  loads <- lapply(halves, `*`, rows$derivatives[, 1L])
  load <- (loads[[1L]] + loads[[2L]]) / 2
  scale <- sampler$scale
  own <- with_normal_sampler(sampler, function(mean, draw, times) {
    list(
      mean = mean, products = lapply(loads, function(half) scale * times(scale * half)),
      draws = if (!on_link) scale * (draw(quadratic_draws) - mean)
    )
  })
  linear <- between_halves(loads[[1L]], own$products[[2L]])
  shifts <- scale * sampler$shifts
  if (!is.null(rows[["shifts"]])) shifts <- shifts + rows$shifts
  added <- tcrossprod(crossprod(load, shifts))
  if (!is.null(sampler[["rival"]])) {
    added <- added + with_normal_sampler(sampler$rival, function(mean, draw, times) {
      shift <- crossprod(load, scale * (mean - own$mean))
      if (!on_link) {
        # A rougher field has lower latent means, but higher variances to make up for them.
        rival <- latent_posterior(rival_model(part$model), part$x, integrate = TRUE)
        gained <- rows$derivatives[, 2L] * scale^2 * (rival$variance - rows$model_variance) / 2
        shift <- shift + crossprod(halves[[1L]] + halves[[2L]], gained) / 2
      }
      rough <- between_halves(loads[[1L]], scale * times(scale * loads[[2L]]))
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
