#' Spectral mixture kernels
#'
#' A spectral mixture describes a sum of oscillations that slowly lose their phase. With
#' \eqn{\tau_d} the difference of two inputs in column \eqn{d}, its covariance is
#' \deqn{\sum_q w_q \prod_d \exp(-2 \pi^2 \tau_d^2 v_{qd}) \cos(2 \pi \tau_d \mu_{qd}).}
#' The likelihood has many optima in the frequencies, so a good start matters, and
#' `initialize_spectral_mixture()` reads one from the data.
#'
#' It fits `n_components` Gaussians and a flat background to the spectrum of `y`, starting at the
#' highest peaks, and draws no random numbers. The spectrum is the periodogram if `x` is equally
#' spaced. Otherwise it is the Lomb-Scargle periodogram, from one cycle over the range of `x` to one
#' per two median spacings, in steps of a quarter of the first. For tightly clustered inputs it
#' stops after 500 frequencies per point, up to 100,000 or eight per point if that is more.
#'
#' @param n_components Positive whole number of components, at most 999.
#' @param weights Positive numbers, the variances \eqn{w}: one value, or one per component.
#' @param frequencies Numbers, the frequencies \eqn{\mu} in cycles per input unit: one value, one
#'   per component, or a matrix with a row per component and a column per input column.
#' @param spectral_variances Positive numbers, the variances \eqn{v} of the spectral peaks, in the
#'   same shapes as `frequencies`.
#' @param x One input column, in any order, with at least `2 * n_components + 2` distinct values.
#' @param y Numeric vector of responses, one per point.
#' @return A kernel: for one component, a basic kernel with the parameters `weight`, `frequency` and
#'   `spectral_variance`, and otherwise a sum of those.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @family kernels
#' @references Wilson, A. G. and Adams, R. P. (2013). Gaussian process kernels for pattern discovery
#'   and extrapolation. *International Conference on Machine Learning*, 1067-1075.
#' @examples
#' spectral_mixture_kernel(2, frequencies = c(0, 1 / 12), spectral_variances = 1e-4)
#'
#' x <- 1:120
#' initialize_spectral_mixture(x, sin(2 * pi * x / 12) + 0.5 * cos(2 * pi * x / 5))
#' @export
spectral_mixture_kernel <- function(n_components = 1L, weights = 1 / n_components, frequencies = 0,
                                    spectral_variances = 1) {
  count <- check_component_count(n_components)
  weights <- by_component(weights, "weights", count, "positive", per_column = FALSE)
  frequencies <- by_component(frequencies, "frequencies", count, "any")
  variances <- by_component(spectral_variances, "spectral_variances", count, "positive")
  components <- lapply(seq_len(count), function(q) {
    new_kernel(
      "spectral_component",
      list(weight = weights[q, ], frequency = frequencies[q, ], spectral_variance = variances[q, ])
    )
  })
  if (count == 1L) components[[1L]] else combine_kernels("sum", components)
}

#' @param n_components The argument, any R object.
#' @noRd
check_component_count <- function(n_components) {
  check_count(n_components, "n_components", most = kernel_limits$nodes - 1L)
}

#' Check an argument, and return it as a matrix with one row per component
#'
#' @inheritParams check_numbers
#' @param count Whole number of components.
#' @param per_column Flag: whether the argument may have several columns.
#' @noRd
by_component <- function(x, name, count, sign, per_column = TRUE) {
  values <- check_numbers(x, name, sign)
  width <- if (per_column && is.matrix(x)) ncol(x) else 1L
  if (length(values) != 1L && length(values) != count * width) {
    refuse(
      "`", name, "` must hold one value or one per component (", count, ")",
      if (per_column) ", or be a matrix with one row per component",
      ", but it is ", describe(x), "."
    )
  }
  matrix(values, count, width)
}

#' @rdname spectral_mixture_kernel
#' @export
initialize_spectral_mixture <- function(x, y, n_components = 2L) {
  count <- check_component_count(n_components)
  x <- as_inputs(x)
  if (ncol(x) != 1L) {
    refuse("`x` must have one column, but it has ", ncol(x), ". Pass the column that oscillates.")
  }
  y <- check_numbers(as_response_vector(y, nrow(x)), "y")
  distinct <- length(unique(x[, 1L]))
  if (distinct < 2L * count + 2L) {
    refuse(
      "`x` has ", distinct, " distinct value(s), but ", count, " component(s) need ",
      2L * count + 2L, ". Lower `n_components`."
    )
  }
  variance <- stats::var(y)
  if (!(variance > 0 && is.finite(variance))) {
    refuse("`y` must vary to have a spectrum, but its variance is ", variance, ".")
  }
  sorted <- order(x[, 1L], y)
  spectrum <- power_spectrum(x[sorted, 1L], (y[sorted] - mean(y)) / sqrt(variance))
  peaks <- fit_spectral_peaks(spectrum$cycles, spectrum$power / sum(spectrum$power), count)
  spectral_mixture_kernel(
    count, pmax(peaks$share, 1e-8) * variance, peaks$centre / spectrum$span,
    peaks$variance / spectrum$span^2
  )
}

#' Fit Gaussians and a flat background to a spectrum by expectation-maximization
#'
#' @param cycles Increasing numeric vector of frequencies, in units of the resolution.
#' @param power Numeric vector that sums to 1.
#' @param count Whole number of Gaussians.
#' @return List of each Gaussian's `share`, `centre` and `variance`.
#' @noRd
fit_spectral_peaks <- function(cycles, power, count) {
  centre <- cycles[rep_len(order(!is_peak(power), -power), count)]
  variance <- rep(1, count)
  share <- rep(0.9 / count, count)
  flat <- 1 / (cycles[length(cycles)] - cycles[1L] + 1)
  peaks <- vector("list", count)
  for (iteration in 1:500) {
    before <- c(share, centre, sqrt(variance))
    total <- rep(max(1 - sum(share), 1e-12) * flat, length(cycles))
    for (q in seq_len(count)) {
      peaks[[q]] <- peak <- peak_density(cycles, share[q], centre[q], variance[q])
      total[peak$rows] <- total[peak$rows] + peak$density
    }
    for (q in seq_len(count)) {
      peak <- peaks[[q]]
      mass <- peak$density * power[peak$rows] / total[peak$rows]
      share[q] <- max(sum(mass), 1e-300)
      shift <- sum(mass * peak$offset) / share[q]
      centre[q] <- centre[q] + shift
      variance[q] <- max(sum(mass * peak$offset^2) / share[q] - shift^2, 1 / 16)
    }
    if (max(abs(c(share, centre, sqrt(variance)) - before)) < 1e-7) break
  }
  list(share = share, centre = centre, variance = variance)
}

#' One Gaussian, at the frequencies within 12 standard deviations, beyond which it is negligible
#'
#' @inheritParams fit_spectral_peaks
#' @param share,centre,variance Numbers.
#' @return List of those `rows`, their `offset` from the centre, and the `density` there.
#' @noRd
peak_density <- function(cycles, share, centre, variance) {
  ends <- findInterval(centre + c(-12, 12) * sqrt(variance), cycles)
  rows <- max(ends[1L], 1L):max(ends[2L], 1L)
  offset <- cycles[rows] - centre
  density <- share / sqrt(2 * pi * variance) * exp(-0.5 / variance * offset^2)
  list(rows = rows, offset = offset, density = density)
}
