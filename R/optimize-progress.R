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

#' A line that is rewritten a few times a second
#'
#' @param delay Number of seconds before the first report.
#' @return A list of functions: `show(line)`, where `line` is a function of the seconds that have
#'   passed; and `close()`.
#' @noRd
new_status_line <- function(delay) {
  began <- as.double(Sys.time())
  due <- delay
  shown <- FALSE
  list(
    show = function(line) {
      elapsed <- if (is.finite(delay)) as.double(Sys.time()) - began else 0
      if (elapsed >= due) {
        message("\r", formatC(line(elapsed), width = -72L), appendLF = FALSE)
        due <<- elapsed + 0.25
        shown <<- TRUE
      }
    },
    close = function() if (shown) message("")
  )
}

#' The seconds after which a job shows its progress unasked
#'
#' @noRd
progress_delay <- function() {
  if (interactive()) 2 else Inf
}
