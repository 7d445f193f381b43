#' Working on several processes or machines
#'
#' The package's own threads need no setting up. To go beyond one process, set a plan with the
#' future package, such as `future::plan("multisession", workers = 4)` or a cluster's. These
#' then run on its workers, which need latentgp installed:
#'
#' * The folds of [gp_cross_validate()].
#' * The draws for the sums and means of [gp_aggregate()], from 20 million values on.
#' * Predictions with variances at 20,000 points or more, from a model with one latent function
#'   that has at least 200 rows and no more rows than there are points.
#'
#' Data or a model larger than the option `future.globals.maxSize` are not sent, and this process
#' does the work. Results are the same either way, up to rounding: draws bring their own seeds.
#'
#' @section Threads:
#' The workers divide this process's threads (the option `latentgp.threads`) between them, and each
#' has at least one. If they are separate machines, set that option to their total.
#'
#' The BLAS has its own threads, and reads their number from a variable when R starts. Set that
#' before making the plan, as in `Sys.setenv(OMP_NUM_THREADS = 1)`, and new workers inherit it.
#' [sessionInfo()] says which BLAS you have.
#'
#' | BLAS | Variable |
#' |---|---|
#' | OpenBLAS with its own threads, as on Debian | `OPENBLAS_NUM_THREADS`, else `OMP_NUM_THREADS` |
#' | OpenBLAS with OpenMP, as on Fedora | `OMP_NUM_THREADS` only |
#' | Intel's MKL | `MKL_NUM_THREADS`, else `OMP_NUM_THREADS` |
#' | Apple's Accelerate | `VECLIB_MAXIMUM_THREADS` |
#' | R's reference BLAS | none: it has one thread |
#'
#' In a process that is already running, `RhpcBLASctl::blas_set_num_threads()` sets the threads of
#' OpenBLAS and MKL.
#'
#' `OMP_PROC_BIND` and `OMP_PLACES` tie R's own thread to one place. The package's other threads
#' use all the places, but processes that R starts inherit the one, so unset both to use a plan.
#'
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examplesIf interactive() && requireNamespace("future", quietly = TRUE)
#' fit <- latentgp(depth ~ gp(long, lat), quakes)
#' before <- future::plan("multisession", workers = 2)
#' gp_cross_validate(fit, seed = 1)
#' future::plan(before)
#' @name latentgp_parallel
NULL

#' The number of workers in the user's plan, which may be infinite
#'
#' @noRd
plan_workers <- function() {
  # No plan can have been set without loading future.
  if (isNamespaceLoaded("future")) future::nbrOfWorkers() else 1L
}

#' `lapply()` on the user's plan
#'
#' @param tasks List.
#' @param work A function of this package, so that no environment travels with it.
#' @param ... Its further arguments, which are sent once to each worker.
#' @noRd
plan_lapply <- function(tasks, work, ...) {
  workers <- min(plan_workers(), length(tasks))
  if (workers <= 1L || !may_send(utils::object.size(list(tasks, ...)))) {
    return(lapply(tasks, work, ...))
  }
  # future measures sizes in its own way, and must not refuse what has just been allowed.
  before <- options(future.globals.maxSize = Inf)
  on.exit(options(before))
  settings <- list(
    latentgp.threads = max(1L, .Call(ffi_thread_count) %/% workers),
    latentgp.memory_limit = getOption("latentgp.memory_limit")
  )
  futures <- lapply(even_runs(length(tasks), workers), function(own) {
    arguments <- list(tasks[own], work, ...)
    future::future(
      lapply_with_options(arguments, settings),
      globals = list(
        lapply_with_options = lapply_with_options, arguments = arguments, settings = settings
      ),
      packages = "latentgp"
    )
  })
  do.call(c, future::value(futures))
}

#' Whether the user allows this much to be sent to a worker
#'
#' @param bytes Number.
#' @noRd
may_send <- function(bytes) {
  bytes < getOption("future.globals.maxSize", 500 * 2^20) # future's documented default
}

#' @param arguments List of the arguments of `lapply()`.
#' @param settings Named list of options.
#' @noRd
lapply_with_options <- function(arguments, settings) {
  before <- options(settings)
  on.exit(options(before))
  do.call(lapply, arguments, quote = TRUE)
}

#' Cut `1:n` into runs of nearly equal length
#'
#' @param n,count Whole numbers of items and of runs.
#' @noRd
even_runs <- function(n, count) {
  ends <- floor(as.double(n) * (0:count) / count)
  Map(seq.int, ends[-length(ends)] + 1, ends[-1L])
}

#' The number of workers among which to share a prediction of variances
#'
#' Each worker must receive and restore the model, which only a large grid repays.
#'
#' @param model Checked model.
#' @param points Whole number of points.
#' @noRd
prediction_workers <- function(model, points) {
  rows <- model$n_observations
  if (points < max(20000L, rows) || rows < 200L || is.null(model$kernel)) {
    return(1L)
  }
  workers <- min(plan_workers(), points %/% 10000L)
  bytes <- function() utils::object.size(model) + 8 * ncol(model$x) * points
  if (workers > 1L && may_send(bytes())) workers else 1L
}
