#' Count a search's evaluations, and report on one that takes long
#'
#' @inheritParams new_status_line
#' @return A list of functions: `count(counter, value)`, `counts()`, `stage(label)` and `close()`.
#' @noRd
new_progress <- function(delay) {
  counts <- c(function_evaluations = 0L, gradient_evaluations = 0L)
  status <- new_status_line(delay)
  label <- ""
  best <- -Inf
  line <- function(elapsed) {
    sprintf("%s: %d fits in %.0f s, best %.2f", label, counts[[1L]], elapsed, best)
  }
  list(
    count = function(counter, value = -Inf) {
      counts[counter] <<- counts[counter] + 1L
      best <<- max(best, value)
      status$show(line)
    },
    counts = function() counts,
    stage = function(text) {
      label <<- text
      best <<- -Inf
    },
    close = status$close
  )
}
