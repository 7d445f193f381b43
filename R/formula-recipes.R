# A variable must mean the same at new data as in the fit. R sees to that for `scale(x)` and
# `poly(x, 2)` on their own, but would recompute the mean in `x - mean(x)` from the new rows.

summary_functions <- c(
  "mean", "median", "weighted.mean", "min", "max", "range", "quantile", "sum", "sd", "var", "mad",
  "IQR"
)

#' Replace the parts of an expression that depend on all the rows by what they were in the fit
#'
#' @param code Any R object.
#' @param data Data frame from `plain_data()`, or `NULL`.
#' @param env The formula's environment.
#' @noRd
with_fitted_summaries <- function(code, data, env) {
  # These give names a meaning of their own.
  if (!is.call(code) || calls_one_of(code, c("function", "~", "with", "quote"))) {
    return(code)
  }
  name <- utils::tail(all.names(code[[1L]]), 1L)
  value <- function() {
    tryCatch(suppressWarnings(eval(code, data, env)), error = function(error) code)
  }
  if (any(name %in% summary_functions)) {
    return(value())
  }
  fitted <- code
  for (i in which(vapply(code, is.call, NA))) {
    if (i > 1L) fitted[[i]] <- with_fitted_summaries(code[[i]], data, env)
  }
  if (identical(name, "scale") && is.null(code[["center"]])) {
    return(stats::makepredictcall(value(), fitted))
  }
  # A difference of times picks its unit by its size.
  has_times <- function() any(vapply(data[names(data) %in% all.vars(code)], inherits, NA, "POSIXt"))
  difference <- if (any(name %in% c("-", "difftime")) && has_times()) value()
  if (inherits(difference, "difftime")) call("units<-", fitted, units(difference)) else fitted
}
