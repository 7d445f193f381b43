#' Simulate responses from a formula fit
#'
#' Draws new responses for the fitted rows or others, at the estimated coefficients and parameters,
#' with their offsets and numbers of trials. The weights of Gaussian, gamma and Tweedie responses
#' scale the noise; others are ignored. Nothing is censored.
#'
#' @param object A fit from [latentgp()].
#' @param nsim Whole number of sets of responses.
#' @param seed `NULL` to use R's random stream, or a whole number that leaves it as it was.
#' @param conditional Flag. `FALSE` draws the `gp()` and random terms afresh for each set, as a
#'   parametric bootstrap needs. `TRUE` holds them at their estimates.
#' @param re.form Instead of `conditional`, lme4's way to name what is held: `NA` or `~ 0` for
#'   nothing, `NULL` for everything, or a formula of random terms such as `~ (1 | site)`.
#' @param ... Nothing: a misspelt argument is an error.
#' @param newdata `NULL`, or a data frame of other rows, as in [predict.latentgp()]. For responses
#'   that carry what is unknown of the fitted terms, use [sample_gp_posterior.latentgp()] instead.
#' @param weights The trials or weights of the rows of `newdata`, as in [predict.latentgp()].
#' @return As for [simulate()] of a `glm`: a data frame with a column per set, and the attribute
#'   `seed`. Each column has the form of the response, be that numbers, proportions, a factor or a
#'   matrix of successes and failures. A Gaussian row without weight is `NA`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' inventions <- data.frame(year = 1860:1959, count = c(discoveries))
#' fit <- latentgp(count ~ gp(year), inventions, poisson())
#' # Does the model allow for as many barren years as there were?
#' sum(inventions$count == 0)
#' quantile(colSums(simulate(fit, 200, seed = 1) == 0))
#' @importFrom stats simulate
#' @export
simulate.latentgp <- function(object, nsim = 1, seed = NULL, conditional = FALSE,
                              re.form = NA, ..., # nolint: object_name_linter.
                              newdata = NULL, weights = NULL) {
  check_no_dots(...)
  object <- check_fit(object)
  nsim <- check_count(nsim, "nsim")
  if (!missing(conditional) && !missing(re.form)) {
    refuse("Give `conditional` or `re.form`, but not both.")
  }
  drawn <- if (!check_flag(conditional, "conditional") && !is.null(re.form)) {
    whole <- with_all_fields(object)
    c(names(Filter(Negate(is_random_term), whole$fields)), random_terms_outside(whole, re.form))
  }
  targets <- fit_targets(object, newdata)
  check_any_complete(targets$complete)
  x <- lapply(targets$parts, `[[`, "x")
  if (!is.null(newdata)) {
    object$response <- with_new_weights(
      object, new_weights(object, newdata, weights, targets$complete)
    )
  } else if (!is.null(weights)) {
    refuse("`weights` are those of `newdata`. The fitted rows keep their own.")
  }
  check_draws(nsim, nrow(x$cond) * latent_functions(object$gp), dense = FALSE)
  if (is.null(seed) && is.null(globalenv()[[".Random.seed"]])) stats::runif(1L)
  state <- globalenv()[[".Random.seed"]]
  if (!is.null(seed)) state <- structure(check_seed(seed), kind = as.list(RNGkind()))
  draws <- with_seed(seed, simulated_responses(
    object, simulated_latent(object, nsim, drawn, x$cond),
    simulated_likelihood(object, nsim, drawn, x)
  ))
  rows <- stats::setNames(padding_rows(targets$complete), targets$names)
  if (is.null(newdata)) rows <- stats::napredict(object$na.action, rows)
  columns <- lapply(seq_len(nsim), function(j) in_response_form(draws[rows, j], object, rows))
  structure(
    columns,
    names = paste0("sim_", seq_len(nsim)), row.names = names(rows), class = "data.frame",
    seed = state
  )
}

#' A fit's `response`, with the weights of new rows in the role that its own have
#'
#' @inheritParams simulate.latentgp
#' @noRd
with_new_weights <- function(object, weights) {
  traits <- likelihood_traits(object$likelihood)
  takes_trials <- traits$takes_trials || traits$averages_trials
  if (!takes_trials && !traits$gaussian && any(weights != 1)) {
    refuse("`weights` have no effect on new responses of this family. Leave them out.")
  }
  replace(object$response, c("trials", "weights"), list(if (takes_trials) weights, weights))
}

#' Latent values for some rows, stacked by class, with a column per set
#'
#' @inheritParams simulate.latentgp
#' @param drawn Character vector: the labels of the fields to draw afresh.
#' @param x Numeric matrix of the rows' inputs.
#' @noRd
simulated_latent <- function(object, nsim, drawn, x) {
  model <- object$gp
  drawn <- intersect(drawn, names(object$fields))
  held_part <- function() {
    target <- without_terms(object, x, drawn)
    latent_posterior(target$model, x, variance = FALSE, integrate = TRUE)$mean
  }
  if (length(drawn) == 0L) {
    return(matrix(held_part(), nrow(x) * latent_functions(model), nsim))
  }
  fresh <- names(object$fields) %in% drawn
  mean <- if (all(fresh)) {
    prior_mean(mean_design(model$mean, x, model$posterior$transform), model$posterior$gamma)
  } else {
    held_part()
  }
  kernels <- if (length(object$fields) > 1L) model$kernel$children else list(model$kernel)
  count <- nsim * latent_functions(model)
  draws <- Map(
    field_draws, object$fields[fresh], kernels[fresh], list(x), count, list(model$approximation)
  )
  mean + matrix(Reduce(`+`, draws), ncol = nsim)
}

#' Draw one field from its prior, once for each distinct input
#'
#' @param field An element of a fit's `fields`.
#' @param kernel Its part of the fitted kernel.
#' @param x Numeric matrix from `formula_inputs()`.
#' @param count Whole number of draws.
#' @param sizes The fit's sparse approximation, or `NULL`.
#' @noRd
field_draws <- function(field, kernel, x, count, sizes) {
  distinct <- distinct_rows(x, seq_len(ncol(x)) %in% field$columns)
  points <- x[distinct$first, , drop = FALSE]
  draws <- if (identical(field$kind, "groups") && is.null(field$factors)) {
    sd <- sqrt(kernel_diagonal(kernel, points))
    matrix(sd * stats::rnorm(length(sd) * count), ncol = count)
  } else if (is.null(sizes)) {
    sample_gp_prior(points, kernel, n_draws = count)$latent
  } else {
    sparse_prior_draws(kernel, points, count, sizes)
  }
  draws[distinct$index, , drop = FALSE]
}

#' Coded responses, with a row for each row of the model frame
#'
#' @inheritParams simulate.latentgp
#' @param latent Numeric matrix from `simulated_latent()`.
#' @param likelihood Result of `simulated_likelihood()`.
#' @noRd
simulated_responses <- function(object, latent, likelihood = object$likelihood) {
  response <- object$response
  draws <- outcome_of(likelihood)$draws
  drawn <- draws(likelihood, latent, response$levels, list(trials = response$trials), TRUE)
  drawn <- drawn$observation
  if (is.character(drawn)) {
    return(array(match(drawn, response$levels), dim(drawn)))
  }
  if (!likelihood_traits(likelihood)$gaussian || is.null(response$weights)) {
    return(drawn)
  }
  latent + (drawn - latent) / sqrt(replace(response$weights, response$weights == 0, NA))
}

#' Undo the coding of `read_response()`
#'
#' @param y Numeric vector.
#' @inheritParams simulate.latentgp
#' @param rows Integer vector: the row of the model frame for each of `y`, or `NA`.
#' @noRd
in_response_form <- function(y, object, rows) {
  response <- object$response
  trials <- if (is.null(response$trials)) 1 else response$trials[rows]
  switch(response$form,
    matrix = matrix(
      c(y, trials - y),
      ncol = 2L, dimnames = list(names(rows), colnames(object$model[[1L]]))
    ),
    proportion = y / pmax(trials, 1),
    factor = decode_classes(y, object$likelihood, response$levels),
    y
  )
}
