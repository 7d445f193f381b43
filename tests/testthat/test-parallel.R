test_that("runs cover every item once, in order", {
  expect_equal(even_runs(7L, 3L), list(1:2, 3:4, 5:7))
  expect_equal(even_runs(2L, 2L), list(1L, 2L))
})

test_that("two workers share the threads, and give the results of one process", {
  skip_if_not_installed("future")
  set.seed(1)
  data <- data.frame(east = runif(250L), north = runif(250L))
  data$count <- rpois(250L, exp(1 + sin(5 * data$east)))
  grid <- expand.grid(east = seq(0, 1, length.out = 143L), north = seq(0, 1, length.out = 141L))
  fits <- lapply(c("dense", "sparse"), function(approximation) {
    latentgp(count ~ gp(east, north), data, poisson(), approximation = approximation)
  })
  work <- function() {
    list(
      lapply(fits, predict, grid, se.fit = TRUE),
      gp_cross_validate(fits[[1L]], 3, "spatial", seed = 1, n_starts = 1)
    )
  }
  alone <- work()
  curve <- latentgp(count ~ gp(east), data, approximation = "sparse")
  strips <- cbind(grid, strip = seq_len(nrow(grid)) %% 300L) # too many to do without draws
  total <- gp_aggregate(curve, strips, ~strip, seed = 1)
  expect_identical(prediction_workers(fits[[1L]]$gp, nrow(grid)), 1L)

  plan <- future::plan("multisession", workers = 2L)
  on.exit(future::plan(plan))
  expect_equal(prediction_workers(fits[[1L]]$gp, nrow(grid)), 2L)
  expect_identical(prediction_workers(fits[[1L]]$gp, 1000L), 1L)
  expect_equal(work(), alone, tolerance = 1e-8)
  expect_equal(gp_aggregate(curve, strips, ~strip, seed = 1), total, tolerance = 1e-8)

  before <- options(latentgp.threads = 2L)
  on.exit(options(before), add = TRUE)
  report <- function(task) c(process = Sys.getpid(), threads = .Call(ffi_thread_count))
  environment(report) <- asNamespace("latentgp")
  reports <- do.call(rbind, plan_lapply(1:4, report))
  expect_length(setdiff(reports[, "process"], Sys.getpid()), 2L)
  expect_true(all(reports[, "threads"] == 1L))

  # Errors keep their class on the way back.
  expect_gp_error(plan_lapply(list(1, -1), check_count, "size"), "`size`")
  # What the plan would refuse to send is used here.
  limit <- options(future.globals.maxSize = 1e3)
  on.exit(options(limit), add = TRUE)
  expect_equal(work(), alone)
})
