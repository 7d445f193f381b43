#' Draw from the posterior of a formula fit
#'
#' Makes joint draws at the rows of `newdata`, for anything that pointwise intervals cannot answer,
#' such as a maximum, a ratio or a simultaneous band. For totals and means, [gp_aggregate()] does
#' the summing too.
#'
#' The latent draws are normal, with the mean and the standard error that [predict.latentgp()] gives
#' on the scale of the link. So they include the uncertainty of the coefficients, and by default
#' that of all other parameters.
#'
#' Time and memory grow in proportion to the rows times the draws. Beyond 2,000 rows, a dense fit
#' draws its deviations from the mean through a [sparse_approximation()], whose standard deviations
#' are within a few percent. If a term has more than four inputs, it draws 1,000 of the rows jointly
#' instead, and each other row given those; a sparse fit does the same for what its own locations
#' leave unknown. Three or more classes always form the joint covariance.
#'
#' @param model A fit from [latentgp()].
#' @param x,newdata Data frame as in [predict.latentgp()], under either name; or `NULL` for the rows
#'   of the model frame.
#' @param n_draws,n_samples Whole number of draws, under either name.
#' @param type String: `"latent"` (or `"link"`); `"response"` to add the mean response of each draw;
#'   or `"observation"` to add a new response as well.
#' @param seed `NULL` to use R's random stream, or a whole number that leaves it as it was.
#' @inheritParams predict.latentgp
#' @return A list of class `gaussianprocesses_samples`, with a row for each row of `newdata` and a
#'   column for each draw in these matrices. Rows that cannot be predicted are `NA`.
#' * `latent`, on the scale of the link. A [hurdle model][latentgp_hurdle] has a list of two.
#' * `response`, the mean response. For grades and for three or more classes it holds probabilities,
#'   in an array of rows by classes by draws; for the latter, `latent` has that shape too.
#' * `observation`: numbers, counts of successes, or the labels of grades and of classes.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' inventions <- data.frame(year = 1860:1959, count = c(discoveries))
#' fit <- latentgp(count ~ gp(year), inventions, poisson())
#' rate <- sample_gp_posterior(fit, inventions, 1000, type = "response", seed = 1)$response
#' # When did the rate peak?
#' quantile(inventions$year[max.col(t(rate))], c(0.05, 0.5, 0.95))
#' @export
sample_gp_posterior.latentgp <- function( # nolint: object_name.
    model, x = NULL, n_draws = 1L, type = c("latent", "response", "observation", "link"),
    seed = NULL, exclude = NULL, re.form = NULL, # nolint: object_name_linter.
    weights = NULL, newdata = x, n_samples = n_draws, ...) {
  check_no_dots(...)
  if (!missing(x) && !missing(newdata) || !missing(n_draws) && !missing(n_samples)) {
    refuse("`x` is `newdata`, and `n_draws` is `n_samples`. Give only one of each pair.")
  }
  object <- check_any_fit(model, "model")
  type <- check_choice(type, "type", c("latent", "response", "observation", "link"))
  if (type == "latent") type <- "link"
  if (!is.null(weights) && type != "observation") {
    refuse("`weights` are those of new responses, so they need `type = \"observation\"`.")
  }
  targets <- fit_targets(object, newdata, exclude, re.form, type)
  complete <- targets$complete
  check_any_complete(complete)
  main <- main_part(object)
  count <- check_draws(n_samples, sum(complete) * latent_functions(main$gp), dense = FALSE)
  if (type == "observation") weights <- new_weights(object, newdata, weights, complete)
  fields <- with_seed(seed, with_fit_sampler(fit_sampler(targets), function(draw) {
    parts <- draw(count)
    list(
      latent = lapply(without_sides(parts), `[[`, "latent"),
      response = if (type != "link") response_means(parts),
      observation = if (type == "observation") new_observations(parts, weights)
    )
  }))
  shaped <- function(values) pad_draws(values, complete, targets$names, main$response$levels)
  latent <- lapply(fields$latent, shaped)
  structure(
    list(
      distribution = "posterior", model = "formula fit", n_draws = count,
      latent = if (length(latent) == 1L) latent[[1L]] else latent,
      response = shaped(fields$response), observation = shaped(fields$observation), seed = seed
    ),
    class = "gaussianprocesses_samples"
  )
}

#' @param complete Logical vector: the rows that can be predicted.
#' @noRd
check_any_complete <- function(complete) {
  if (!any(complete)) {
    refuse("`newdata` has no row that can be predicted. Fill in its missing values.")
  }
}

#' The weights of new responses at the complete rows
#'
#' @inheritParams predict.latentgp
#' @inheritParams check_any_complete
#' @noRd
new_weights <- function(object, newdata, weights, complete) {
  if (is_hurdle(object)) {
    if (!is.null(weights)) {
      refuse("A hurdle model's new responses have no `weights`. Leave them out.")
    }
    weights <- 1
  } else if (is.null(weights)) {
    weights <- default_weights(object, newdata)
  }
  weights <- in_unit_of(weights, object$measures[["(weights)"]], "weights")
  check_per_point(weights, "weights", length(complete), "positive")[complete]
}

#' Give draws a row for each row of the data, and a dimension for any classes
#'
#' @param values `NULL`, or a matrix whose rows run over the complete rows within each class.
#' @inheritParams check_any_complete
#' @param names,levels Character vectors: the names of the rows, and of any classes.
#' @noRd
pad_draws <- function(values, complete, names, levels) {
  if (is.null(values)) {
    return(NULL)
  }
  m <- sum(complete)
  rows <- padding_rows(complete)
  if (nrow(values) == m) {
    if (!all(complete)) values <- values[rows, , drop = FALSE]
    return(`rownames<-`(values, names))
  }
  values <- array(values, c(m, length(levels), ncol(values)))[rows, , , drop = FALSE]
  `dimnames<-`(values, list(names, levels, NULL))
}
