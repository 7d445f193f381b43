#' Check the five jitter arguments
#'
#' Every matrix that we factorize is symmetric by construction, so `symmetry_tolerance` is checked
#' and has nothing more to do.
#'
#' @inheritParams fit_gp
#' @noRd
jitter_policy <- function(initial_jitter = 0, fallback_jitter = 1e-10, jitter_multiplier = 10,
                          max_attempts = 8L, symmetry_tolerance = sqrt(.Machine$double.eps)) {
  check_number(symmetry_tolerance, "symmetry_tolerance", "non-negative")
  multiplier <- check_number(jitter_multiplier, "jitter_multiplier")
  if (multiplier <= 1) {
    refuse("`jitter_multiplier` must be greater than 1, but it is ", multiplier, ".")
  }
  list(
    initial = check_number(initial_jitter, "initial_jitter", "non-negative"),
    fallback = check_number(fallback_jitter, "fallback_jitter", "positive"),
    multiplier = multiplier,
    attempts = check_count(max_attempts, "max_attempts", most = 1000L)
  )
}

#' Warn if jitter that the user did not ask for has moved the fit visibly
#'
#' Jitter acts as extra noise, and so moves each fitted value by `alpha` times that noise.
#'
#' @param jitter List: the jitter used.
#' @param moved Numeric vector of those movements.
#' @param signal Numeric vector: the fitted values less the prior mean.
#' @noRd
warn_about_jitter <- function(jitter, moved, signal) {
  if (jitter$attempts > 1L && max(abs(moved)) > 1e-3 * max(abs(signal))) {
    warn_gp("jitter", paste0(
      "The covariance matrix is singular, and the jitter that it needed (",
      format_number(jitter$absolute, 3L), ") moves fitted values by up to ",
      format_number(max(abs(moved)), 3L), ". Allow more noise, merge duplicate inputs, or use a ",
      "rougher `kernel`."
    ))
  }
}

#' @param jitter List: the jitter used, with `absolute`, `relative` and `scale`.
#' @noRd
format_jitter <- function(jitter) {
  if (jitter$absolute == 0) {
    return("0")
  }
  text <- format_number(c(jitter$absolute, jitter$relative, jitter$scale), 3L)
  paste0(text[1L], " (", text[2L], " times the covariance scale ", text[3L], ")")
}

#' @param absolute Number: the jitter that a result reports.
#' @param result List with its `relative_jitter` and `covariance_scale`.
#' @noRd
format_reported_jitter <- function(absolute, result) {
  format_jitter(
    list(absolute = absolute, relative = result$relative_jitter, scale = result$covariance_scale)
  )
}
