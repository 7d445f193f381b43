cases <- valid_calls()

test_that("every export and method has a valid call to start from", {
  methods <- registered_methods()
  exports <- intersect(getNamespaceExports("latentgp"), ls(asNamespace("latentgp")))
  wanted <- c(exports, methods[methods[, 2L] != "default", 3L])
  names <- vapply(cases, `[[`, "", "name")
  expect_identical(setdiff(wanted, names), character())
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  outcomes <- vapply(cases, case_outcome, "")
  expect_identical(paste(names, outcomes)[outcomes != "valid"], character())
})

test_that("a required argument that is left out is refused", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (case in cases[!duplicated(vapply(cases, `[[`, "", "name"))]) {
    given <- names(case$arguments)
    for (name in if (is.null(case$class)) given else given[-1L]) {
      without <- replace(case, "arguments", list(case$arguments[given != name]))
      expect_match(case_outcome(without), "^(refused|valid)$", label = paste(case$name, name))
    }
  }
})

test_that("malformed calls and damaged objects end in a classed error or a valid result", {
  count <- as.integer(Sys.getenv("LATENTGP_MALFORMED_CASES", "800"))
  results <- run_malformed(cases, seq_len(count))
  faults <- results[!results$outcome %in% c("valid", "refused"), ]
  expect_identical(do.call(paste, c(faults, sep = " | ")), character())
  expect_gt(mean(results$outcome == "refused"), 0.5)
})
