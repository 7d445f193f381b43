# Showing the progress of a long job.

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
