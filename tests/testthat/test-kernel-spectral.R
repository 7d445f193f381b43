component_values <- function(kernel, name) {
  vapply(kernel$children, function(component) component$parameters[[name]], 1)
}

test_that("a mixture takes one value, one per component or a matrix", {
  expect_identical(spectral_mixture_kernel()$type, "spectral_component")
  mixture <- spectral_mixture_kernel(2, frequencies = rbind(1:3, -1), spectral_variances = 4:5)
  expect_identical(
    kernel_parameters(mixture)$kernel2,
    list(weight = 0.5, frequency = c(-1, -1, -1), spectral_variance = 5)
  )
  invalid <- "gaussianprocesses_validation_error"
  expect_error(spectral_mixture_kernel(0), "n_components", class = invalid)
  expect_error(spectral_mixture_kernel(2, 1:3), "weights", class = invalid)
  expect_error(spectral_mixture_kernel(2, 1, matrix(1, 3, 2)), "frequencies", class = invalid)
  expect_error(spectral_mixture_kernel(2, 1, 1, 0), "spectral_variances", class = invalid)
})

test_that("pure tones give their frequencies and shares, at the narrowest width", {
  x <- 1:120 / 2
  y <- 7 + 2 * sin(2 * pi * x / 6) + cos(2 * pi * x / 2.5)
  kernel <- initialize_spectral_mixture(x, y)
  expect_equal(component_values(kernel, "frequency"), c(1 / 6, 1 / 2.5))
  expect_equal(component_values(kernel, "weight"), c(0.8, 0.2) * var(y), tolerance = 1e-6)
  expect_equal(component_values(kernel, "spectral_variance"), rep((1 / 240)^2, 2))
})

test_that("the Lomb-Scargle power is the sum of squares that a sinusoid explains", {
  set.seed(1)
  x <- sort(runif(40, 0, 10))
  y <- drop(scale(rnorm(40)))
  spectrum <- power_spectrum(x, y)
  frequency <- spectrum$cycles / spectrum$span
  expect_equal(frequency, seq(1, diff(range(x)) / 2 / median(diff(x)), 0.25) / diff(range(x)))
  explained <- function(f) sum(qr.fitted(qr(cbind(sinpi(2 * f * x), cospi(2 * f * x))), y)^2)
  expect_equal(spectrum$power, vapply(frequency, explained, 1) / 2, tolerance = 1e-11)
})

test_that("unequal spacing finds the peaks in any order and units", {
  set.seed(2)
  x <- runif(200, 0, 100)
  y <- sin(2 * pi * x / 12) + 0.6 * cos(2 * pi * x / 5) + rnorm(200, sd = 0.1)
  kernel <- initialize_spectral_mixture(x, y)
  frequency <- component_values(kernel, "frequency")
  expect_lt(max(abs(frequency - c(1 / 12, 1 / 5))), 0.005) # half the resolution
  expect_identical(initialize_spectral_mixture(rev(x), rev(y)), kernel)
  moved <- initialize_spectral_mixture(1e9 + 1e4 * x, 1e-3 * y)
  expect_equal(1e4 * component_values(moved, "frequency"), frequency, tolerance = 1e-6)
  expect_equal(1e6 * component_values(moved, "weight"), component_values(kernel, "weight"))
})

test_that("few, repeated and clustered inputs give a valid kernel", {
  set.seed(3)
  for (x in list(1:6, c(1:6, 1:6), c(1:5, 5.5), c(1:9 * 1e-9, 1))) {
    kernel <- initialize_spectral_mixture(x, rnorm(length(x)))
    expect_length(check_kernel(kernel, 1)$children, 2)
  }
})

test_that("data without a spectrum are refused", {
  invalid <- "gaussianprocesses_validation_error"
  expect_error(initialize_spectral_mixture(1:5, 1:5), "need 6", class = invalid)
  expect_error(initialize_spectral_mixture(1:9, rep(1, 9)), "variance", class = invalid)
  expect_error(initialize_spectral_mixture(diag(9), 1:9), "one column", class = invalid)
  expect_error(initialize_spectral_mixture(1:9, 1:8), "one value per point", class = invalid)
})
