#' Evaluate code under a seed, leaving the caller's random stream as it was
#'
#' @param seed The user's argument: `NULL` to use the caller's stream, or a whole number.
#' @param code Any expression; it is evaluated once, after the seed is set.
#' @noRd
with_seed <- function(seed, code) {
  if (is.null(seed)) {
    return(code)
  }
  seed <- check_seed(seed)
  workspace <- globalenv()
  saved <- workspace[[".Random.seed"]]
  set.seed(seed)
  on.exit(
    if (is.null(saved)) {
      rm(".Random.seed", envir = workspace)
    } else {
      workspace[[".Random.seed"]] <- saved
    }
  )
  code
}

#' @param seed The argument, any R object.
#' @noRd
check_seed <- function(seed) {
  check_count(seed, "seed", least = 0L)
}
