#' Count a search's evaluations, and report on one that takes long
#'
#' @param delay Number of seconds before the first report.
#' @return A list of functions: `count(counter, value)`, `counts()`, `stage(label)` and `close()`.
#' @noRd
new_progress <- function(delay) {
  counts <- c(function_evaluations = 0L, gradient_evaluations = 0L)
  began <- Sys.time()
  due <- delay
  label <- ""
  best <- -Inf
  shown <- FALSE
  report <- function() {
    elapsed <- as.double(Sys.time()) - as.double(began)
    if (elapsed >= due) {
      line <- sprintf("%s: %d fits in %.0f s, best %.2f", label, counts[[1L]], elapsed, best)
      message("\r", formatC(line, width = -72L), appendLF = FALSE)
      due <<- elapsed + 0.25
      shown <<- TRUE
    }
  }
  list(
    count = function(counter, value = -Inf) {
      counts[counter] <<- counts[counter] + 1L
      best <<- max(best, value)
      if (is.finite(delay)) report()
    },
    counts = function() counts,
    stage = function(text) {
      label <<- text
      best <<- -Inf
    },
    close = function() if (shown) message("")
  )
}
