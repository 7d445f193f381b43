test_that("a seed acts like set.seed() and leaves the stream as it was, even after an error", {
  set.seed(5)
  expected <- runif(2)
  before <- .Random.seed
  expect_identical(with_seed(5, runif(2)), expected)
  expect_error(with_seed(5, stop("failed")), "failed")
  expect_identical(.Random.seed, before)
  expect_false(identical(with_seed(NULL, runif(1)), with_seed(NULL, runif(1))))
})

test_that("an absent stream stays absent", {
  set.seed(1)
  rm(".Random.seed", envir = globalenv())
  with_seed(0, runif(1))
  expect_false(exists(".Random.seed", globalenv(), inherits = FALSE))
})

test_that("a seed must be a whole number in range", {
  for (seed in list(-1, 1.5, 2^31, NA, "1", 1:2)) {
    expect_error(with_seed(seed, 1), "`seed`", class = "gaussianprocesses_validation_error")
  }
})
