#' Evaluate variables at the rows of a fit's model frame
#'
#' Those that the frame lacks are sought in the data of the fit's call, as `termplot()` does.
#'
#' @param fit A `latentgp` fit.
#' @param formula One-sided formula.
#' @param name String, the name of the argument that gave it.
#' @return A data frame.
#' @noRd
fitted_variables <- function(fit, formula, name) {
  data <- fit$model
  attr(data, "terms") <- NULL
  context <- paste0("`", name, "` cannot be found in the fit's data, so give it as a vector")
  absent <- setdiff(all.vars(formula), names(data))
  if (length(absent) > 0L) {
    source <- with_cause(
      plain_data(eval(fit$call$data, environment(fit$formula)), "data", absent), context
    )
    rows <- match(rownames(data), rownames(source))
    if (anyNA(rows) || !all(absent %in% names(source))) {
      refuse(context, ": they lack ", format_names(absent), " for the fitted rows.")
    }
    data[absent] <- source[rows, absent, drop = FALSE]
  }
  with_cause(stats::model.frame(formula, data, na.action = stats::na.pass), context)
}
