# What every method of predict() for formula fits hands on: rasters, slopes and joint covariances.

#' @inheritParams predict.latentgp
#' @param joint The argument `cov.fit`.
#' @noRd
is_special_prediction <- function(newdata, deriv, joint) {
  check_flag(joint, "cov.fit") || !is.null(deriv) || is_raster(newdata)
}

#' @param given Named list of the arguments of `predict()` that were given.
#' @noRd
special_prediction <- function(given) {
  object <- check_any_fit(given$object)
  again <-
    function(...) do.call(stats::predict, replace(given, ...names(), list(...)), quote = TRUE)
  newdata <- given[["newdata"]]
  if (isTRUE(given[["cov.fit"]]) && (is_raster(newdata) || !is.null(given[["deriv"]]))) {
    refuse("`cov.fit` goes with neither `deriv` nor a raster. Use `sample_gp_posterior()`.")
  }
  if (is_raster(newdata)) {
    return(raster_prediction(object, newdata, function(frame) again(newdata = frame)))
  }
  request <- list(
    type = check_choice(given[["type"]], "type", c(if (!is_hurdle(object)) "link", "response")),
    se = !is.null(given[["se.fit"]]) && check_flag(given$se.fit, "se.fit"),
    interval = check_choice(given[["interval"]], "interval", c("none", "confidence")),
    level = if (is.null(given[["level"]])) 0.95 else check_level(given$level, "level")
  )
  if (is.null(given[["deriv"]])) {
    return(with_joint_covariance(
      again(cov.fit = FALSE, se.fit = TRUE), object, newdata, request$type, given[["exclude"]],
      given[["re.form"]]
    ))
  }
  if (!is.null(given[["weights"]])) refuse("`weights` have no part in a slope. Leave them out.")
  request$uncertain <- request$se || request$interval != "none" || !is.null(given[["exceed"]])
  predict_slopes(
    object, newdata, given$deriv, request, given[["exclude"]], given[["re.form"]], given[["exceed"]]
  )
}
