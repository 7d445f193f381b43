# Spoils the calls of helper-valid-calls.R. Each case depends on its seed alone.

wrong_values <- alist(
  NULL, NA, NA_real_, NA_integer_, NA_character_, NaN, Inf, -Inf, TRUE, FALSE, 0, 0L, -1, 0.5, 1,
  2L, 1e-300, 1e300, -1e300, 1e9, .Machine$integer.max, 2^31, 1i, as.raw(1), "", "a", "1",
  c("a", "b"), numeric(), character(), logical(), c(1, NA), c(0.2, 0.7), 1:3, c(a = 1),
  c(variance = -1),
  rep(0, 24), rep(1e300, 24), rep(NA, 24), rep("a", 24), factor("a"), gl(2, 12), gl(24, 1),
  as.Date("2020-01-01"), as.POSIXlt("2020-01-01", "UTC"), as.difftime(1, units = "mins"),
  matrix(1), diag(2), matrix(0, 0, 2), matrix(0, 24, 0), matrix("a", 24, 2), array(1, c(2, 2, 2)),
  list(), list(1), list(a = 1), list(NULL), as.list(1:24), data.frame(), data.frame(a = 1:24),
  data.frame(lon = I(list(1)), lat = 1), sum, function(...) NULL, quote(a), quote(a + b), y ~ x,
  emptyenv(), rbf_kernel(), zero_mean(), poisson_likelihood(), coefficient_prior()
)

# Ways to damage a value `v`.
damages <- alist(
  NULL, v[-1L], v[0L], c(v, v), rev(v), replace(v, seq_along(v), v[sample.int(length(v))]),
  replace(v, 1L, NA), replace(v, length(v), NA), replace(v, 1L, Inf), replace(v, 1L, -1L),
  replace(v, length(v), 1000000L), replace(v, 1L, 0L), -v, v * 0L, v + 1L, v * 1e300, v * 1e-300,
  as.character(v), as.list(v), as.integer(v), as.double(v), as.vector(v), unname(v), unclass(v),
  unlist(v), t(v), v[-1L, , drop = FALSE], v[, -1L, drop = FALSE], `names<-`(v, rev(names(v)))
)

pick <- function(choices) choices[[sample.int(length(choices), 1L)]]

# Damages `value` or one of its parts, at any depth. Returns the new `value`, and `how` it was made.
spoil <- function(value, path, descend = 0.9) {
  if (is.list(value) && length(value) > 0L && stats::runif(1L) < descend) {
    parts <- unclass(value)
    i <- sample.int(length(parts), 1L)
    part <- spoil(parts[[i]], paste0(path, "$", c(names(parts)[i], i)[1L]), 0.75)
    parts[[i]] <- part$value
    return(list(value = `oldClass<-`(parts, oldClass(value)), how = part$how))
  }
  repeat {
    code <- pick(if (is.null(value) || stats::runif(1L) < 0.4) wrong_values else damages)
    new <- tryCatch(list(suppressWarnings(eval(code, list(v = value)))), error = function(e) NULL)
    if (!is.null(new)) {
      return(list(value = new[[1L]], how = paste(path, "<-", deparse1(code))))
    }
  }
}

# Leaves out, replaces or damages one argument of a valid case.
malformed_case <- function(case) {
  arguments <- case$arguments
  optional <- setdiff(names(formals(case$fun)), c(names(arguments), "..."))
  if (length(optional) > 0L && (length(arguments) == 0L || stats::runif(1L) < 0.4)) {
    arguments[pick(optional)] <- list(NULL)
    i <- length(arguments)
  } else if (length(arguments) > 0L) {
    i <- sample.int(length(arguments), 1L, prob = 1 + 3 * vapply(arguments, is.list, NA))
  } else {
    return(c(case, how = "unchanged"))
  }
  name <- c(names(arguments)[i], i)[1L]
  dispatches <- !is.null(case$class) && i == 1L
  if (!dispatches && i <= length(case$arguments) && stats::runif(1L) < 0.08) {
    case$arguments <- arguments[-i]
    return(c(case, how = paste(name, "left out")))
  }
  spoiled <- spoil(arguments[[i]], name, if (dispatches) 1 else 0.9)
  case$arguments <- replace(arguments, i, list(spoiled$value))
  c(case, how = spoiled$how)
}

has_nan <- function(x) {
  if (is.list(x)) any(vapply(unclass(x), has_nan, NA)) else is.double(x) && any(is.nan(x))
}

# "valid", "refused", or what went wrong. The time limit only turns a hang into a failure.
case_outcome <- function(case, seconds = 120) {
  setTimeLimit(elapsed = seconds)
  on.exit(setTimeLimit())
  tryCatch(
    {
      utils::capture.output(result <- suppressMessages(suppressWarnings(
        do.call(case$fun, case$arguments, quote = TRUE)
      )))
      # A print method returns its argument, damage and all.
      if (!startsWith(case$name, "print.") && has_nan(result)) "NaN in the result" else "valid"
    },
    gaussianprocesses_error = function(error) "refused",
    error = conditionMessage
  )
}

# A data frame with a row for each seed. Seeds take the names in turn, so all are soon covered.
run_malformed <- function(cases, seeds, ...) {
  old <- options(latentgp.memory_limit = 2e8)
  grDevices::pdf(NULL)
  on.exit({
    options(old)
    grDevices::dev.off()
  })
  by_name <- split(cases, vapply(cases, `[[`, "", "name"))
  by_name <- by_name[order(names(by_name), method = "radix")]
  rows <- vapply(seeds, function(seed) {
    set.seed(seed)
    # Every other case is drawn from all calls, most of which hold a model.
    case <- pick(if (seed %% 2L == 0L) cases else by_name[[seed %/% 2L %% length(by_name) + 1L]])
    case <- malformed_case(case)
    c(name = case$name, how = case$how, outcome = case_outcome(case, ...))
  }, character(3L))
  data.frame(seed = seeds, t(rows))
}
