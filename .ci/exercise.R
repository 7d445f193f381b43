# Usage: Rscript exercise.R PACKAGE_DIRECTORY [torture]
# Makes a valid call of every export and method, for checkers too slow for the whole suite. With
# `torture`, garbage is collected at every allocation in C, and no result may change.

arguments <- commandArgs(trailingOnly = TRUE)
library(latentgp)
helpers <- new.env(parent = asNamespace("latentgp"))
for (file in Sys.glob(file.path(arguments[1L], "tests", "testthat", "helper-*.R"))) {
  sys.source(file, helpers)
}
grDevices::pdf(NULL)

cases <- helpers$valid_calls()
# Large enough for conjugate gradients and for threads.
counts <- list(1:450, 1:450 %% 7, matern32_kernel(1, 9), poisson_likelihood(), linear_mean())
cases <- c(cases, list(list(name = "fit_latent_gp", fun = fit_latent_gp, arguments = counts)))

run <- function(case) {
  set.seed(1)
  utils::capture.output(result <- suppressWarnings(do.call(case$fun, case$arguments)))
  result
}
results <- lapply(cases, run)
cat(length(cases), "calls made\n")

if ("torture" %in% arguments) {
  # Torturing R code too would take hours, so each function is given a .Call() that switches it on.
  # An entry point is tortured a few times in each case, not at each step of a search.
  seen <- character()
  tortured <- new.env(parent = asNamespace("latentgp"))
  tortured$.Call <- function(entry, ...) {
    list(...)
    seen <<- c(seen, entry$name)
    gctorture(sum(seen == entry$name) <= 2L)
    on.exit(gctorture(FALSE))
    .Call(entry, ...)
  }
  for (name in ls(asNamespace("latentgp"))) {
    fun <- get(name, asNamespace("latentgp"))
    if (is.function(fun) && ".Call" %in% all.names(body(fun))) {
      utils::assignInNamespace(name, `environment<-`(fun, tortured), "latentgp")
    }
  }
  covered <- character()
  names <- vapply(cases, `[[`, "", "name")
  reaching_c <- paste0(
    "^(fit_|predict_|sample_gp_p[a-z]*$|loo|kernel_[gi]|gp_[adn]|select_i|optimize_|.*likelihood)"
  )
  for (i in grep(reaching_c, names)) {
    seen <- character()
    again <- run(replace(cases[[i]], "fun", list(get(names[i], asNamespace("latentgp")))))
    stopifnot(isTRUE(all.equal(again, results[[i]])))
    covered <- union(covered, seen)
  }
  entries <- names(getDLLRegisteredRoutines("latentgp")$.Call)
  cat(length(covered), "entry points tortured; not", toString(setdiff(entries, covered)), "\n")
  stopifnot(length(covered) > 0L)
}
