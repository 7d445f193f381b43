# Usage: Rscript worker.R DIRECTORY PACKAGE REQUEST.rds RESULT.rds
# Runs one package on one problem, in a process of its own. run.R starts it.
#
# runners/PACKAGE.R defines three functions, which see the problem described in jobs.R:
#   fitter(problem)             prepares the data, and returns a function that fits the model;
#   predictor(model, problem)   the same for prediction at problem$new; its function returns the
#                               latent `mean` and `variance`, or the `probability` for a dense
#                               Bernoulli problem;
#   estimates(model, problem)   a list of `log_likelihood` and, if they were learned, `parameters`.
# A runner that cannot fit quite the same model says how it differs, in the field `differs`.
# For formula jobs, link_predictions(model, new) takes the place of predictor(), and returns the
# mean on the scale of the link at the rows of a data frame. latentgp has a second runner for them.

arguments <- commandArgs(trailingOnly = TRUE)
directory <- arguments[1L]
request <- readRDS(arguments[3L])
runner <- arguments[2L]
if (runner == "latentgp" && !is.null(request$problem$frame)) runner <- "latentgp-formula"
for (file in c("data", "jobs", file.path("runners", runner))) {
  source(file.path(directory, paste0(file, ".R")))
}
suppressPackageStartupMessages(library(arguments[2L], character.only = TRUE))
# Every repeat of a prediction must cost what the first does.
options(latentgp.cache_limit = 0)

wants_probability <- function(problem) {
  problem$family == "bernoulli" && !problem$sparse
}

# The mean at given coefficients, for packages that take it as an offset.
fixed_mean <- function(problem, data = problem) {
  if (!is.null(data$covariates)) drop(data$covariates %*% problem$parameters$coefficients)
}

# The median of up to five runs: as many as fit in the budget, and at least one.
time_work <- function(work, budget) {
  force(work)
  seconds <- numeric()
  repeat {
    value <- NULL
    gc()
    set.seed(1)
    start <- Sys.time()
    value <- work()
    seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
    if (length(seconds) == 5L || sum(seconds) + mean(seconds) > budget) break
  }
  list(value = value, seconds = stats::median(seconds), runs = length(seconds))
}

# `field` is "VmHWM" for the peak, or "VmRSS" for now.
megabytes <- function(field) {
  if (!file.exists("/proc/self/status")) {
    return(NA_real_)
  }
  as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
}

# Predicts a seeded tenth of the rows (at most 10,000) from the others, at the given parameters.
predict_held_out <- function(problem, parameters) {
  set.seed(4)
  rows <- sample(length(problem$y), min(length(problem$y) %/% 10, 1e4))
  rest <- take_rows(problem, -rows)
  rest$parameters <- parameters
  rest$new <- take_rows(problem, rows)
  c(predictor(fitter(rest)(), rest)(), list(y = rest$new$y))
}

# The errors at a formula job's held-out rows: of the link if its truth is known, else of the mean.
held_out_errors <- function(model, problem, new) {
  if (problem$rule == "truth") {
    return(as.numeric(link_predictions(model, new)) - new$truth)
  }
  problem$frame <- problem$frame[!problem$frame$held_out, ]
  link <- as.numeric(link_predictions(fitter(problem)(), new))
  response <- eval(problem$formulas$latentgp[[2L]], new)
  if (is.factor(response)) response <- as.numeric(response) - 1
  inverse_link <- if (problem$family == "tweedie") exp else match.fun(problem$family)()$linkinv
  inverse_link(link) - response
}

problem <- request$problem
request$problem <- NULL
if (!is.null(problem$frame)) {
  held_out <- problem$frame[problem$frame[["held_out"]], ]
  problem$frame <- problem$frame[is_fitted(problem), ]
}
invisible(gc())
start_mb <- megabytes("VmRSS")
if (is.null(problem$new)) {
  timing <- time_work(fitter(problem), request$budget)
  model <- timing$value
} else {
  model <- fitter(problem)()
  timing <- time_work(predictor(model, problem), request$budget)
}
result <- c(estimates(model, problem), list(
  seconds = timing$seconds, runs = timing$runs, start_mb = start_mb, peak_mb = megabytes("VmHWM"),
  version = format(utils::packageVersion(arguments[2L])), blas = extSoftVersion()[["BLAS"]],
  prediction = if (!is.null(problem$new)) timing$value
))
if (isTRUE(problem$rule %in% c("truth", "responses"))) {
  result$errors <- held_out_errors(model, problem, held_out)
  result$rms_error <- sqrt(mean(result$errors^2))
} else if (isTRUE(problem$sparse) && is.null(problem$parameters) && is.null(problem$new)) {
  result$held_out <- predict_held_out(problem, result$parameters)
}
saveRDS(result, arguments[4L])
