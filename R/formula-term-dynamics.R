# How a field changes from one time to the next. formula-parts.R explains the functions of a part.

#' The part for the `time` and `dynamics` of `gp()`
#'
#' @param time Language object.
#' @param dynamics The argument, any R object.
#' @noRd
time_part <- function(time, dynamics) {
  dynamics <- check_choice(dynamics, "dynamics", c("iid", "ar1", "rw"))
  if (dynamics == "iid") {
    list(kind = "groups", groups = list(time))
  } else {
    list(kind = "dynamics", inputs = list(time), dynamics = dynamics)
  }
}

#' An autoregression or a random walk, on a column that counts steps from the first time
#'
#' @noRd
dynamics_kind <- function() {
  list(
    settle = settle_dynamics, report = report_dynamics, panels = smooth_panels,
    inputs = function(part, frame) time_steps(part, single_input(part, frame, "time", part$inputs)),
    describe = function(part) sprintf("%d times in steps of %s", part$count, step_label(part)),
    curves = function(part) {
      times <- as_measured(part$drawn, part$measures[[1L]])
      stats::setNames(time_steps(part, part$drawn), format(times, trim = TRUE))
    }
  )
}

#' @inheritParams settle_groups
#' @return The part, with its first time (`origin`), its `step`, the `count` of distinct times, and
#'   those to be `drawn`.
#' @noRd
settle_dynamics <- function(part, frame) {
  times <- sort(unique(merge_rounding(single_input(part, frame, "time", part$inputs))))
  if (length(times) < 2L) {
    refuse("`time` of `", part$label, "` has only one value in the rows to be fitted. Drop it.")
  }
  gaps <- diff(times)
  steps <- round(gaps / min(gaps))
  # Times in whole seconds are all on some grid, so most of one may be empty, but not nearly all.
  on_grid <- all(abs(gaps / min(gaps) - steps) < 1e-6) && stats::median(steps) <= 10
  part$origin <- times[1L]
  part$step <- if (on_grid) sum(gaps) / sum(steps) else stats::median(gaps)
  part$count <- length(times)
  part$drawn <- unique(times[round(seq(1, length(times), length.out = most_times))])
  part$names <- field_variables(part)
  # Off a grid the signs of a series cannot alternate, and an autoregression is an exponential.
  ar1 <- if (on_grid) autoregressive_kernel() else matern12_kernel()
  with_leaf(part, if (part$dynamics == "ar1") ar1 else random_walk_kernel())
}

#' @inheritParams part_kind
#' @param times Numeric vector.
#' @noRd
time_steps <- function(part, times) {
  steps <- (merge_rounding(times) - part$origin) / part$step
  ifelse(abs(steps - round(steps)) < 1e-9, round(steps), steps)
}

#' @inheritParams part_kind
#' @noRd
step_label <- function(part) {
  paste(c(format_number(part$step), part$measures[[1L]]$unit), collapse = " ")
}

#' @inheritParams report_slopes
#' @noRd
report_dynamics <- function(part, rows) {
  is_sd <- rows$parameter == "sd"
  value <- rows$value[!is_sd]
  on_grid <- part$kernel$type == "autoregressive"
  # The exponential's correlation is exp(-1 / length_scale).
  bind_rows(plain_rows(rows, is_sd), reported_rows(
    rep("correlation", length(value)), if (on_grid) value else log(value),
    if (on_grid) "atanh" else "loglog", "time correlation", paste("lag", step_label(part))
  ))
}
