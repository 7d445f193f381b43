# What a model predicts for a row: one mean, or a probability for each grade or class. Code that is
# shared by all models looks up here what depends on that.

#' Look up how a likelihood's responses are predicted, drawn and checked
#'
#' Grades and classes replace some entries of `mean_outcome()`. The entries are:
#' * `function_names(levels)`: the names of the latent functions, or `NULL` if there is one.
#' * `levels_are`: `"grades"` or `"classes"` if each level has a probability, and otherwise `NULL`.
#' * `coefficients_at_mode`: whether flat coefficients are estimated with the latent values, at
#'   their joint mode, and not by maximizing the marginal likelihood.
#' * `lacks`: for each feature that is not offered, the message that refuses it.
#' * `prepare(y, likelihood, name)`: a list of the training responses `y` and their `likelihood`.
#' * `finish(model, design)`: a new latent model, as it is saved.
#' * `has_sound_levels(model)`: whether a saved model's `response_levels` suit it.
#' * `prediction(model, x, level, extents, settings)`: the fields of `predict_latent_gp()`.
#' * `log_probabilities(model, x, integrate)`: a matrix with a column for each level.
#' * `moments_at_mode(model)`: the `observed` responses, and their `mean` and `variance`.
#' * `draws(likelihood, latent, levels, extents, observations)`: the fields that samples add.
#' * `drawn_means(draws, parts)`, `drawn_responses(draws, parts, weights)`: see `response_means()`
#'   and `new_observations()`.
#' * `loo_table(model, level)`: the table of `loo_gp()`.
#' * `loo_places(model, table)`: that table with a `mean` to plot, and each response's `pit` or its
#'   limits.
#' * `leverages(model)`: the diagonal of the matrix that takes responses to their fits.
#' * `parts(object, target, request)`: see `predicted_parts()`.
#' * `curve(target, integrate, style)`: the mean response and its uncertainty, for a plot.
#' * `residuals(object, type)`: those of a formula fit.
#'
#' @param likelihood Any R object: an exact model has none, and a saved one may be damaged.
#' @noRd
outcome_of <- function(likelihood) {
  outcome <- mean_outcome()
  own <- if (is_categorical(likelihood)) {
    class_outcome()
  } else if (is_ordinal(likelihood)) {
    grade_outcome()
  }
  replace(outcome, names(own), own)
}

#' The entries for responses with one mean, binary ones among them
#'
#' @noRd
mean_outcome <- function() {
  list(
    function_names = function(levels) NULL, levels_are = NULL, coefficients_at_mode = FALSE,
    lacks = character(),
    prepare = function(y, likelihood, name) list(y = y, likelihood = likelihood),
    finish = with_prior_in_factor,
    has_sound_levels = function(model) {
      levels <- model[["response_levels"]]
      is.null(levels) || is.character(levels) && length(levels) == 2L
    },
    prediction = mean_prediction,
    log_probabilities = function(model, x, integrate) {
      latent <- latent_posterior(model, x, integrate = integrate)
      coded_log_probabilities(model$likelihood, latent$mean, latent$variance, 0:1)
    },
    moments_at_mode = moments_at_mode,
    draws = function(likelihood, latent, levels, extents, observations) {
      response_draws(likelihood, latent, extents$exposure, extents$trials, observations)
    },
    drawn_means = drawn_means, drawn_responses = drawn_responses, loo_table = mean_loo_table,
    loo_places = function(model, table) table, leverages = leverages, parts = one_function_parts,
    curve = mean_curve, residuals = glm_residuals
  )
}

#' The entries for ordered grades, which have one latent function
#'
#' @noRd
grade_outcome <- function() {
  list(
    levels_are = "grades",
    lacks = c(
      level_refusals,
      response_slopes =
        "Grades have a `deriv` only for `type = \"link\"`. Use that, or differences of draws.",
      response_tails = paste(
        "Grades have no prediction interval, and `exceed` needs `type = \"link\"`.",
        "Add probabilities."
      )
    ),
    prepare = function(y, likelihood, name) {
      y <- as_grades(y, name)
      list(y = y, likelihood = with_gaps(likelihood, y))
    },
    has_sound_levels = function(model) codes_levels(model, grade_count(model$likelihood)),
    prediction = function(model, ...) {
      fields <- mean_prediction(model, ...)
      fields$probability <- grade_probabilities(
        model$likelihood, fields$mean, fields$latent_variance, model$response_levels
      )
      fields
    },
    log_probabilities = function(model, x, integrate) {
      latent <- latent_posterior(model, x, integrate = integrate)
      codes <- seq_along(model$response_levels)
      coded_log_probabilities(model$likelihood, latent$mean, latent$variance, codes)
    },
    drawn_means = drawn_grade_probabilities,
    drawn_responses = function(draws, parts, weights) {
      matrix(draws$sampler$levels[drawn_responses(draws, parts, weights)], nrow(draws$latent))
    },
    loo_table = grade_loo_table,
    parts = function(object, target, request) {
      if (request$type != "link") {
        return(grade_parts(target, request))
      }
      one_function_parts(object, target, request)
    },
    curve = function(target, integrate, style) {
      request <- replace(band_request(style), "uncertain", style$layout == "curve")
      c(grade_parts(target, request), classes = TRUE)
    },
    residuals = grade_residuals
  )
}

#' The entries for unordered classes, each of which has a latent function
#'
#' @noRd
class_outcome <- function() {
  of_draws <- function(draws, observations) {
    class_draws(draws$latent, draws$sampler$levels, observations)
  }
  list(
    function_names = identity, levels_are = "classes", coefficients_at_mode = TRUE,
    lacks = c(level_refusals, class_refusals),
    prepare = function(y, likelihood, name) list(y = as_classes(y), likelihood = likelihood),
    finish = finish_class_model,
    has_sound_levels = function(model) {
      levels <- model[["response_levels"]]
      is.list(model[["mean"]]) && identical(levels, .subset2(model$mean, "classes")) &&
        identical(colnames(model[["mode"]]), levels) && codes_levels(model, length(levels))
    },
    prediction = class_prediction,
    log_probabilities = function(model, x, integrate) {
      log(class_probabilities(class_posterior(model, x, integrate))$probability)
    },
    moments_at_mode = function(model) {
      mean <- softmax(model$mode)
      observed <- class_indicators(model$y, model$response_levels)
      list(observed = observed, mean = mean, variance = mean * (1 - mean))
    },
    draws = function(likelihood, latent, levels, extents, observations) {
      class_draws(latent, levels, observations)
    },
    drawn_means = function(draws, parts) of_draws(draws, FALSE)$probability,
    drawn_responses = function(draws, parts, weights) of_draws(draws, TRUE)$observation,
    loo_table = function(model, level) class_loo_table(model), loo_places = class_loo_places,
    leverages = class_leverages,
    parts = function(object, target, request) class_parts(target, request),
    curve = class_curve, residuals = class_residuals
  )
}

level_refusals <- c(
  one_mean = "This needs one mean for each row, which classes and grades lack. Use `predict()`.",
  response_covariance = paste(
    "For classes and grades, `cov.fit` needs `type = \"link\"`. For their probabilities,",
    "use the draws of `sample_gp_posterior()`."
  )
)

class_refusals <- c(
  ep = paste(
    "`method = \"ep\"` is not available for `categorical_likelihood()`. Use `\"corrected\"`,",
    "which finds the posterior by EP, or for two classes `bernoulli_likelihood()`."
  ),
  one_function = paste(
    "`likelihood` must have one latent value per point, but `categorical_likelihood()` has one",
    "per class. Fit a model, and use `predict_latent_gp()`."
  ),
  terms = "Three or more classes have no `type = \"terms\"`. Use `type = \"response\"`.",
  tails = "Three or more classes have no `exceed` or prediction interval. Use their probabilities.",
  response_slopes =
    "Classes have a `deriv` only for `type = \"link\"`. Use that, or differences of draws.",
  ranef =
    "Three or more classes have no `ranef()`. Compare `predict()` with and without `re.form`.",
  marginal_means = "Fits with three or more classes have no marginal means. Use `predict()`.",
  wald_table = "`mod` has three or more classes. Test its terms with `drop1(test = \"F\")`.",
  shares = "`fit` has three or more classes, and so no one link to share out. Compare `drop1()`."
)

#' The message that refuses the first of some features that a likelihood lacks, or `NULL`
#'
#' @inheritParams outcome_of
#' @param features Character vector of names that may be in the `lacks` of `outcome_of()`.
#' @noRd
lacking <- function(likelihood, features) {
  lacks <- outcome_of(likelihood)$lacks
  found <- lacks[names(lacks) %in% features]
  if (length(found) > 0L) found[[1L]]
}

#' @inheritParams lacking
#' @noRd
offers <- function(likelihood, features) {
  is.null(lacking(likelihood, features))
}

#' @inheritParams lacking
#' @noRd
check_offered <- function(likelihood, features) {
  if (!offers(likelihood, features)) refuse(lacking(likelihood, features))
}

#' Whether each level of the response has a probability of its own
#'
#' @inheritParams outcome_of
#' @noRd
predicts_levels <- function(likelihood) {
  !is.null(outcome_of(likelihood)$levels_are)
}

#' The names of a model's latent functions, or `NULL` if it has one
#'
#' @param model List of a model class.
#' @noRd
function_names <- function(model) {
  outcome_of(model[["likelihood"]])$function_names(model[["response_levels"]])
}

#' The number of latent values at each point
#'
#' @inheritParams function_names
#' @noRd
latent_functions <- function(model) {
  max(length(function_names(model)), 1L)
}

#' Repeat names for each latent function, as `function:name`
#'
#' @param names Character vector.
#' @param functions Character vector from `function_names()`, or `NULL` to leave them as they are.
#' @noRd
for_each_function <- function(names, functions) {
  if (is.null(functions)) {
    return(names)
  }
  sprintf("%s:%s", rep(functions, each = length(names)), names)
}
