expect_refused <- function(call, message) {
  expect_error(call, message, fixed = TRUE, class = "gaussianprocesses_validation_error")
}

nested <- sum_kernel(
  scale_kernel(rbf_kernel(1, c(0.5, 2)), 3),
  select_dimensions(product_kernel(matern52_kernel(), linear_kernel(0.1)), c(2, 3)),
  changepoint_kernel(periodic_kernel(period = 12), spectral_mixture_kernel(), 5, 4)
)

test_that("constructors give plain specifications", {
  expected <- list(
    type = "rbf", parameters = list(variance = 2, length_scale = c(1, 3)), children = list()
  )
  expect_identical(unclass(rbf_kernel(2L, c(a = 1, b = 3))), expected)
  expect_s3_class(nested, "gaussianprocesses_kernel", exact = TRUE)
  expect_identical(nested$children[[2]]$columns, 2:3)
  expect_identical(nested$children[[3]]$column, 1L)
  expect_identical(sum_kernel(a = nested, b = nested), sum_kernel(nested, nested))
})

test_that("operators build flat sums and products, and numbers scale", {
  a <- rbf_kernel()
  b <- linear_kernel()
  expect_identical(a + b + a, sum_kernel(a, b, a))
  expect_identical(a * (b * a), product_kernel(a, b, a))
  expect_identical(a + b * a, sum_kernel(a, product_kernel(b, a)))
  expect_identical(2 * a, scale_kernel(a, 2))
  expect_identical(a * 2L, scale_kernel(a, 2))
  expect_identical(+a, a)
  expect_refused(a + 1, "must come from a kernel constructor")
  expect_refused(-1 * a, "`scale` must be finite and positive")
})

test_that("a kernel prints as an indented tree", {
  lines <- c(
    "SumKernel(",
    "  ScaleKernel(scale=3,",
    "    RBF(variance=1, length_scale=c(0.5, 2))",
    "  )",
    "  SelectDimensions(columns=c(2, 3),",
    "    ProductKernel(",
    "      Matern-5/2(variance=1, length_scale=1)",
    "      Linear(variance=0.1)",
    "    )",
    "  )",
    "  ChangepointKernel(location=5, steepness=4, column=1,",
    "    Periodic(variance=1, length_scale=1, period=12)",
    "    SpectralComponent(weight=1, frequency=0, spectral_variance=1)",
    "  )",
    ")"
  )
  expect_identical(format(nested), lines)
  expect_identical(capture.output(expect_invisible(print(nested))), lines)
  expect_identical(format(white_noise_kernel(1 / 3)), "WhiteNoise(variance=0.333333)")
})

test_that("parameters are listed by path, flat or nested", {
  flat <- kernel_parameters(nested, flatten = TRUE)
  expect_identical(flat[1:9], c(
    kernel1.scale = 3, kernel1.kernel.variance = 1, "kernel1.kernel.length_scale[1]" = 0.5,
    "kernel1.kernel.length_scale[2]" = 2, kernel2.kernel1.variance = 1,
    kernel2.kernel1.length_scale = 1, kernel2.kernel2.variance = 0.1, kernel3.location = 5,
    kernel3.steepness = 4
  ))
  expect_identical(flat[c(12, 14)], c(kernel3.before.period = 12, kernel3.after.frequency = 0))
  lists <- kernel_parameters(nested)
  expect_identical(lists$kernel1$kernel, list(variance = 1, length_scale = c(0.5, 2)))
  expect_named(lists$kernel2, c("kernel1", "kernel2"))
  expect_named(lists$kernel3, c("location", "steepness", "before", "after"))
  expect_identical(unname(unlist(lists)), unname(flat))
})

test_that("updates change the named parameters and nothing else", {
  new <- c(kernel3.location = -2, "kernel1.kernel.length_scale[2]" = 7)
  expected <- nested
  expected$children[[3]]$parameters$location <- -2
  expected$children[[1]]$children[[1]]$parameters$length_scale[2] <- 7
  expect_identical(update_kernel_parameters(nested, new), expected)
  update <- function(values) update_kernel_parameters(nested, values)
  expect_refused(update(numeric()), "one or more numbers")
  expect_refused(update(1), "must name each value once")
  expect_refused(update(c(kernel1.scale = 1, kernel1.scale = 2)), "must name each value once")
  expect_refused(update(c(kernel1.kernel.length_scale = 1)), "`kernel1.kernel.length_scale`, but")
  expect_refused(update(c(kernel3.location = NaN)), "must be finite")
  expect_refused(update(c(kernel1.scale = 0)), "`kernel1.scale` must be finite and positive")
})

test_that("the parameter table resolves columns and agrees with C on random trees", {
  inner <- select_dimensions(rbf_kernel(1, 1:2), c(3, 1))
  table <- kernel_parameter_table(select_dimensions(inner * linear_kernel(), 4:2), 5)
  expect_identical(table$columns, list(c(2L, 4L), 2L, 4L, 4:2))
  expect_identical(table$unit, c("variance", "length", "length", "slope_variance"))
  expect_identical(table$carries_variance, c(TRUE, FALSE, FALSE, FALSE))
  expect_identical(table$leaf, c(4L, 4L, 4L, 5L))
  set.seed(1)
  x <- random_points(5, 3)
  for (case in 1:30) {
    kernel <- random_kernel(3, 4)
    table <- kernel_parameter_table(kernel, 3)
    expect_length(unique(lengths(table)), 1)
    moved <- set_kernel_values(kernel, table$value * 1.5)
    problem <- exact_problem(x, 1:5, kernel, 1, zero_mean(), jitter_policy())
    found <- with_session(problem, function(session) session_fit(session, table$value * 1.5)$value)
    expect_equal(found, log_marginal_likelihood(fit_gp(x, 1:5, moved, 1)))
    tripled <- set_kernel_values(kernel, table$value * 3^table$carries_variance)
    expect_equal(evaluate_kernel(tripled, x), 3 * evaluate_kernel(kernel, x))
  }
})

test_that("bad arguments are refused by name", {
  a <- rbf_kernel()
  expect_refused(rbf_kernel(0), "`variance` must be finite and positive")
  expect_refused(matern12_kernel(1:2), "`variance` must be one number")
  expect_refused(rbf_kernel(1, c(1, NA)), "`length_scale[2]` is NA")
  expect_refused(rbf_kernel(1, NULL), "`length_scale` must be one or more numbers")
  expect_refused(periodic_kernel(period = 1:2), "`period` must be one number")
  expect_refused(matern_kernel(smoothness = Inf), "`smoothness` must be finite")
  expect_refused(sum_kernel(a), "two or more kernels")
  expect_refused(product_kernel(a, "rbf"), "`..2` must come from")
  expect_refused(scale_kernel(rbf_kernel), "`kernel` must come from")
  expect_refused(select_dimensions(a, c(1, 1)), "must be distinct")
  expect_refused(select_dimensions(a, 1.5), "`columns` must be a whole number")
  expect_refused(changepoint_kernel(a, NULL), "`after` must come from")
  expect_refused(changepoint_kernel(a, a, column = 0), "`column` must be a whole number")
})

test_that("lengths and columns are checked against the data, by path", {
  a <- rbf_kernel()
  expect_refused(evaluate_kernel(a + rbf_kernel(1, 1:3), diag(2)), "`kernel2.length_scale` has 3")
  expect_refused(check_kernel(select_dimensions(rbf_kernel(1, 1:2), 2), 2), "receives 1 input")
  expect_refused(check_kernel(a * select_dimensions(a, 3), 2), "column 3 at `kernel2`")
  inside <- select_dimensions(changepoint_kernel(a, a, column = 2), 2)
  expect_refused(kernel_diagonal(inside, diag(2)), "uses column 2")
})

test_that("damaged specifications are refused in R and again in C", {
  leaf <- rbf_kernel()
  damage <- function(kernel, field, value) replace(kernel, field, list(value))
  with_scale <- function(value) damage(leaf, "parameters", list(variance = 1, length_scale = value))
  selection <- select_dimensions(leaf, 1)
  wrap <- function(kernel, ...) damage(2 * leaf, "children", list(kernel))
  pair <- leaf + leaf
  repeat_twice <- function(kernel, ...) damage(pair, "children", list(kernel, kernel))
  damaged <- c(
    lapply(list("cubic", NA_character_, "", 1, NULL), damage, kernel = leaf, field = "type"),
    lapply(list(NULL, 1, list(), list(1, 1)), damage, kernel = leaf, field = "parameters"),
    lapply(list(-1, NaN, 1L, "1", numeric(), c(1, 1, 1), NULL, sum), with_scale),
    lapply(list(NULL, 1, list(leaf), list(leaf, 1)), damage, kernel = pair, field = "children"),
    lapply(list(0L, NA_integer_, 3L, 1, integer()), damage, kernel = selection, field = "columns"),
    list(
      damage(leaf, "children", list(leaf)), damage(changepoint_kernel(leaf, leaf), "column", 1:2),
      Reduce(wrap, 1:200, leaf), Reduce(repeat_twice, 1:11, leaf)
    )
  )
  x <- diag(2)
  for (kernel in damaged) {
    expect_error(evaluate_kernel(kernel, x), class = "gaussianprocesses_validation_error")
    expect_error(
      .Call(ffi_kernel_evaluate, kernel, x, x),
      class = "gaussianprocesses_model_format_error"
    )
  }
})

test_that("kernels at the size limits work, and larger ones are refused", {
  deep <- Reduce(function(kernel, i) scale_kernel(kernel), 1:99, rbf_kernel(2))
  expect_identical(evaluate_kernel(deep, 0), matrix(2))
  expect_length(format(deep), 199)
  expect_refused(scale_kernel(deep), "too large")
  leaves <- rep(list(rbf_kernel()), 1000)
  expect_identical(evaluate_kernel(do.call(sum_kernel, leaves[-1]), 0), matrix(999))
  expect_refused(do.call(sum_kernel, leaves), "too large")
})
