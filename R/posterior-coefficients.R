# How the coefficients move from one of the `posterior_points()` to the next. A search finds that on
# its way. A model that inherits its points would need a fit at each, so it waits until it is asked.

#' Points for a model of other data
#'
#' @param points `NULL`, or a list from `posterior_points()`.
#' @noRd
without_coefficient_points <- function(points) {
  if (!is.null(points)) {
    points[c("shifts", "covariance", "covariances")] <- NULL
    if (!is.null(points[["rival"]])) points$rival[c("shift", "covariance")] <- NULL
    replace(points, "inherited", TRUE)
  }
}

#' A model's points, with the shifts and covariances of its coefficients there and under any rival
#'
#' @param model Checked model.
#' @noRd
coefficient_points <- function(model) {
  points <- model$posterior[["points"]]
  if (!isTRUE(points[["inherited"]])) {
    return(points)
  }
  kept_value(model, "coefficient points", function() {
    read <- function(session, ...) fitted_coefficients(list(climbed = session), session)
    found <- at_points(model, read, joint = TRUE)
    mode <- found[[1L]]
    shifts <- lapply(found[-1L], function(point) point$estimate - mode$estimate)
    points$shifts <- matrix(as.double(unlist(shifts)), length(mode$estimate), length(shifts))
    points$covariance <- mode$covariance
    points$covariances <- Map(
      function(point, stretch) point$covariance / stretch^2, found[-1L], points$stretch
    )
    rival <- rival_model(model)
    if (!is.null(rival)) {
      points$rival$shift <- unname(stats::coef(rival) - model$posterior$coefficients)
      points$rival$covariance <- unname(stats::vcov(rival))
    }
    points
  })
}
