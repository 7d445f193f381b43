# predict(cov.fit = TRUE): the joint covariance, whose diagonal is the square of `se.fit`.

#' @param object A checked fit of any kind.
#' @inheritParams predict_slopes
#' @param prediction The result of `predict()` with `se.fit`.
#' @return `prediction`, with `cov.fit`.
#' @noRd
with_joint_covariance <- function(prediction, object, newdata, type, exclude, kept) {
  main <- main_part(object)
  if (type != "link") check_offered(main$likelihood, "response_covariance")
  targets <- fit_targets(object, newdata, exclude, kept, type)
  check_any_complete(targets$complete)
  parts <- with_side_posteriors(targets$parts)
  covariance <- Reduce(`+`, lapply(seq_along(parts), function(i) {
    others <- Reduce(`*`, lapply(parts[-i], part_estimate, type))
    own <- part_covariance(parts[[i]], type, targets$parts)
    if (is.null(others)) own else own * tcrossprod(others)
  }))
  rows <- stats::setNames(padding_rows(targets$complete), targets$names)
  if (is.null(newdata)) rows <- stats::napredict(main$na.action, rows)
  names <- for_each_function(names(rows), function_names(main$gp))
  rows <- outer(rows, sum(targets$complete) * (seq_len(latent_functions(main$gp)) - 1L), `+`)
  covariance <- covariance[c(rows), c(rows), drop = FALSE]
  c(prediction, list(cov.fit = `dimnames<-`(covariance, list(names, names))))
}

#' @param part One of the results of `with_side_posteriors()`.
#' @param type String: `"link"`, or `"response"` for the delta method.
#' @param parts All the `parts` of `fit_targets()`.
#' @noRd
part_covariance <- function(part, type, parts) {
  model <- part$model
  latent <- latent_posterior(model, part$x, joint = TRUE, integrate = TRUE)
  covariance <- latent$joint * dispersion_factor(part$fit)
  likelihood <- at_rows(part$fit$likelihood, part[["design"]])
  on_link <- type == "link" || likelihood_traits(likelihood)$latent_in_response_units
  whole_mean <- function(point) point$mean + if (on_link) 0 else log_factor(part, point)
  rival <- rival_model(model)
  if (!is.null(rival)) {
    rough <- latent_posterior(rival, part$x, joint = TRUE, integrate = TRUE)
    shift <- whole_mean(c(rough, rival["likelihood"])) - whole_mean(c(latent, model["likelihood"]))
    share <- model$posterior$points$rival$share
    rough <- rough$joint * dispersion_factor(part$fit)
    covariance <- covariance + added_by_rival(share, covariance, rough, shift)
  }
  nearby <- with_nearby(latent["mean"], model, read_predictions(model, part$x), tails = FALSE)
  if (!is.null(nearby[["nearby"]])) {
    covariance <- covariance + tcrossprod(mean_shifts(nearby, whole_mean))
  }
  vague <- names(Filter(function(side) any(side$terms > 0), part[["sides"]]))
  if (length(vague) > 0L && !on_link) {
    # Of two sides that both move the mean, the zeros give the correlations.
    side <- part_covariance(parts[[vague[length(vague)]]], "link", parts)
    covariance <-
      covariance + side * tcrossprod(sqrt(factor_variance(part$fit, part$sides) / diag(side)))
  }
  if (on_link) covariance else covariance * tcrossprod(mean_slope_at(likelihood, latent$mean))
}
