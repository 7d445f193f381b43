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
  optional <- c("e2", "newdata", "formula.") # without a default, as in R's own methods
  for (case in cases[!duplicated(vapply(cases, `[[`, "", "name"))]) {
    given <- names(case$arguments)
    for (name in if (is.null(case$class)) given else given[-1L]) {
      without <- replace(case, "arguments", list(case$arguments[given != name]))
      is_required <- identical(as.character(formals(case$fun)[name]), "") && !name %in% optional
      allowed <- if (is_required) "^refused$" else "^(refused|valid)$"
      expect_match(case_outcome(without), allowed, label = paste(case$name, name))
    }
  }
})

test_that("an environment is refused as any argument that a call reads", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  # The generics' own arguments, and those that these calls have no use for.
  unread <- c("trace", "row.names", "optional", "env", "n_inducing", "seed", "na.action")
  accepted <- character()
  for (case in cases[!duplicated(vapply(cases, `[[`, "", "name"))]) {
    names <- names(formals(case$fun))
    for (name in setdiff(if (is.null(case$class)) names else names[-1L], c("...", unread))) {
      spoilt <- case
      spoilt$arguments[[name]] <- list2env(list(a = 1))
      if (case_outcome(spoilt) != "refused") accepted <- c(accepted, paste(case$name, name))
    }
  }
  expect_identical(accepted, character())
})

test_that("malformed calls and damaged objects end in a classed error or a valid result", {
  count <- as.integer(Sys.getenv("LATENTGP_MALFORMED_CASES", "800"))
  results <- run_malformed(cases, seq_len(count))
  faults <- results[!results$outcome %in% c("valid", "refused"), ]
  expect_identical(do.call(paste, c(faults, sep = " | ")), character())
  expect_gt(mean(results$outcome == "refused"), 0.5)
})

test_that("a setting that is code is refused, and not run", {
  code <- quote(stop("run"))
  refused <- "gaussianprocesses_validation_error"
  fit <- latentgp(dist ~ gp(speed), cars)
  expect_error(latentgp(dist ~ gp(speed), cars, upper = code), class = refused)
  expect_error(latentgp(dist ~ gp(speed), cars, unknown = code), class = refused)
  expect_error(gp_cross_validate(fit, n_starts = code), class = refused)
  fit$gp$optimization$upper <- code
  expect_error(gp_cross_validate(fit$gp), class = "gaussianprocesses_error")
})

test_that("a covariance of coefficients that overflows is refused", {
  model <- fit_gp(cars$speed, cars$dist, rbf_kernel(), 1, linear_mean())
  model$posterior$coefficient_factor <- 1e-300 * model$posterior$coefficient_factor
  expect_error(vcov(model), class = "gaussianprocesses_numerical_error")
})
