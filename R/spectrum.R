# Periodograms, which start spectral kernels and searches for periods.

#' The periodogram, or for unequal spacing the Lomb-Scargle periodogram
#'
#' @param x Sorted numeric vector.
#' @param y Numeric vector with mean 0.
#' @return List of `power` at frequencies of `cycles` per `span`; `1 / span` is the resolution.
#' @noRd
power_spectrum <- function(x, y) {
  n <- length(x)
  span <- x[n] - x[1L]
  gaps <- diff(x)
  rounding <- 1e-8 * mean(gaps) + 4 * .Machine$double.eps * max(abs(x))
  if (max(gaps) - min(gaps) <= rounding) {
    cycles <- seq_len(n %/% 2L)
    return(list(cycles = cycles, power = Mod(stats::fft(y)[cycles + 1L])^2, span = n * mean(gaps)))
  }
  highest <- floor(2 * span / stats::median(gaps[gaps > 0]) * (1 + 1e-10))
  # One far input would ask for a vast grid, so its size is held in proportion to the data.
  quarters <- 4:min(highest, max(min(1e5, 500 * n), 8 * n) + 3)
  position <- (x - x[1L]) / span / 4
  signal <- fourier_sums(position, y, quarters)
  window <- fourier_sums(2 * position, rep(1, n), quarters)
  # Turning by half the window's phase makes the sine and the cosine orthogonal over the inputs.
  signal <- signal * exp(-0.5i * Arg(window))
  power <- Re(signal)^2 / (n + Mod(window)) + Im(signal)^2 / pmax(n - Mod(window), 1e-9 * n)
  list(cycles = quarters / 4, power = power, span = span)
}

#' A spectrum in which each frequency has the power of its first few multiples
#'
#' @param spectrum List from `power_spectrum()`.
#' @param harmonics Whole number of multiples. The last keeps the spectrum's own resolution.
#' @noRd
with_harmonics <- function(spectrum, harmonics) {
  cycles <- spectrum$cycles[spectrum$cycles >= harmonics] / harmonics
  nearest <- round((outer(cycles, seq_len(harmonics)) - 1) / diff(spectrum$cycles[1:2])) + 1
  power <- rowSums(matrix(spectrum$power[nearest], ncol = harmonics))
  list(cycles = cycles, power = power, span = spectrum$span)
}

#' `sum(values * exp(-2i * pi * k * position))` for each `k`, in time near linear in their number
#'
#' Each position moves to a grid, and a Taylor series in that move makes up for it.
#'
#' @param position Sorted numeric vector in \[0, 1/2\].
#' @param values Numeric vector of the same length.
#' @param k Vector of positive whole numbers.
#' @noRd
fourier_sums <- function(position, values, k) {
  size <- stats::nextn(2 * max(k))
  cell <- round(position * size)
  move <- position * size - cell
  occupied <- unique(cell) + 1
  grid <- numeric(size)
  sums <- 0
  coefficient <- 1
  for (power in 1:20) { # the series' argument is at most pi / 2, so this leaves under 1e-14
    grid[occupied] <- rowsum(values, cell, reorder = FALSE)
    sums <- sums + coefficient * stats::fft(grid)[k + 1]
    values <- values * move
    coefficient <- coefficient * -2i * pi * k / (size * power)
  }
  sums
}

#' Flag the local maxima of a spectrum
#'
#' @param power Numeric vector.
#' @noRd
is_peak <- function(power) {
  power > c(-Inf, power[-length(power)]) & power >= c(power[-1L], -Inf)
}
