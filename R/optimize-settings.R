#' Check the arguments that steer a search
#'
#' @inheritParams optimize_gp
#' @param rows Whole number of observations.
#' @param units Character vector: those of the parameters.
#' @return A list of those arguments, with `max_iterations`, `tolerance` and `step` from `control`,
#'   and the search's `progress`.
#' @noRd
search_settings <- function(rows, n_starts = NULL, start_spread = 1, lower = NULL, upper = NULL,
                            control = NULL, gradient = NULL, units = "length", priors = NULL) {
  control <- check_control(control)
  setting <- function(name, check, ..., default) {
    if (is.null(control[[name]])) default else check(control[[name]], paste0("control$", name), ...)
  }
  # Large fits stop within a seventh or a twentieth of a standard error, since steps are expensive.
  # Variances alone converge so fast that they can match the software for mixed models.
  mixed <- !"length" %in% units && is.null(attr(priors, "weak"))
  large <- if (mixed) 1e-4 else if (rows > 3000L) 1e-2 else 1e-3
  tolerance <- if (rows > 2L * explored_rows) large else 1e-11
  if (identical(units, "response variance")) tolerance <- 1e-20 # a linear model is exact
  if (is.logical(control[["trace"]])) control$trace <- as.integer(control$trace)
  trace <- setting("trace", check_number, default = NA)
  delay <- if (isTRUE(trace > 0)) 0 else if (is.na(trace)) progress_delay() else Inf
  list(
    n_starts = if (!is.null(n_starts)) check_count(n_starts, "n_starts", most = 10000L),
    start_spread = check_number(start_spread, "start_spread", "non-negative"),
    lower = lower, upper = upper,
    gradient = check_choice(gradient, "gradient", c("analytical", "numerical")),
    max_iterations = setting("maxit", check_count, least = 0L, default = 500L),
    tolerance = setting("abstol", check_number, "positive", default = tolerance),
    step = setting("ndeps", check_numbers, "positive", default = 1e-4)[1L],
    progress = new_progress(delay)
  )
}

#' @param control The argument, any R object.
#' @noRd
check_control <- function(control) {
  used <- c("maxit", "abstol", "ndeps", "trace")
  ignored <- c("factr", "pgtol", "reltol", "lmm", "REPORT", "parscale", "fnscale")
  if (length(control) > 0L && (!is.list(control) || !has_distinct_names(names(control)))) {
    refuse("`control` must be a list of named settings, such as `list(maxit = 100)`.")
  }
  unknown <- setdiff(names(control), c(used, ignored))
  if (length(unknown) > 0L) {
    refuse("`control` has no setting ", format_names(unknown), ". Use ", format_names(used), ".")
  }
  if (length(control) > 0L) control
}
