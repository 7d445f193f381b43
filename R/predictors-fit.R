# Fitting a model with `dispformula` or `ziformula`. The linear terms of such a part are parameters
# of the likelihood, which the ordinary search finds with the mean's terms integrated out. Its gp()
# and random terms are fitted in turn, to its `working_data()`, and enter that search as an offset.

# The turns end once each predictor moves by less than this, in root mean square.
turn_tolerance <- 0.005
most_turns <- 50L

# The prior variance of a working model's coefficients, in the logarithm of its parameter. It only
# has to be finite, and is far above that of any term.
working_variance <- 100

#' @inheritParams fit_described
#' @noRd
fit_with_predictors <- function(object, design, treatment, settings) {
  object$parts <- lapply(object$parts, ready_part, object$used)
  random <- names(Filter(function(part) length(part$fields) > 0L, object$parts))
  # Coefficients that are plugged in would let a flexible dispersion close in on a few rows.
  object$posterior <- object$posterior || any(vapply(object$parts, `[[`, NA, "posterior"))
  object$likelihood <- with_coefficients(object$likelihood, object$parts)
  levels <- lapply(Filter(Negate(has_level), object$parts), level_path)
  settings$fixed <- union(settings[["fixed"]], unlist(levels, use.names = FALSE))
  converged <- TRUE
  if (length(random) > 0L) {
    turns <- take_turns(object, random, design, treatment, settings)
    object <- turns$object
    converged <- turns$converged
    if (is.null(settings[["n_starts"]])) settings$n_starts <- 1L
  }
  object <- fit_described(with_parameter_design(object), design, treatment, settings)
  object$likelihood$parameter_design <- object$start <- NULL
  for (part in object$parts[random]) {
    object$log_likelihood <- with_integrated_terms(object$log_likelihood, part, object$likelihood)
  }
  covariance <- likelihood_covariance(object)
  object$parts <- lapply(object$parts, finish_part, object, covariance)
  if ("disp" %in% random) object$weighting <- weighting_factor(object$parts$disp)
  if (!converged) {
    message <- paste(
      "The mean and the terms of `dispformula` or `ziformula` had not settled after", most_turns,
      "turns. They may explain the same variation: drop a term that they share."
    )
    object$warnings <- c(object$warnings, message)
    warn_gp("convergence", message)
  }
  object
}

#' Give a part what a search needs of its rows
#'
#' @param part List from `describe_part()`, or a fitted part.
#' @param used Integer vector: the rows of its model frame to be fitted.
#' @return The part, with its `aliased` columns and `basis`. `rows` holds its `design`, its `offset`
#'   and the sum of its other `terms`. `has_prior` says whether `working_variance` applies.
#' @noRd
ready_part <- function(part, used) {
  part <- unclass(part)[!names(part) %in% c("gp", "outline", "schema_version", "shared")]
  part[c("used", "method", "has_prior")] <- list(used, "fisher", part$posterior)
  design <- linear_design(part, part$model)[used, , drop = FALSE]
  design[, part[["left_out"]]] <- 0 # by `drop1()`, whose columns then go as aliased ones do
  part$aliased <- stats::setNames(aliased_columns(design), colnames(design))
  design <- design[, !part$aliased, drop = FALSE]
  part$basis <- part_basis(design)
  offset <- rep_len(total_offset(part$model, NULL), nrow(part$model))[used]
  replace(part, "rows", list(list(design = design, offset = offset, terms = 0)))
}

#' Fit the mean and the parts' `gp()` and random terms in turn, each given the others
#'
#' @param random Character vector: the names of the parts that have such terms.
#' @inheritParams fit_described
#' @return A list of the `object`, whose `random` parts are fitted, and whether it `converged`.
#' @noRd
take_turns <- function(object, random, design, treatment, settings) {
  for (turn in seq_len(most_turns)) {
    # The first turn takes every row to be alike, so its optima may not be those of the second.
    near <- if (turn > 2L) list(n_starts = 1L)
    object <- with_parameter_design(object)
    model <- search_quietly(object, design, treatment, replace(settings, names(near), near))
    object[c("likelihood", "start")] <- list(model$likelihood, model$kernel)
    cavity <- cavities(model)
    move <- 0
    for (name in random) {
      part <- object$parts[[name]]
      before <- part_predictor(part, model$likelihood)
      part <- with_working_data(part, working_data(model, part$acts_on, cavity, before))
      part$rows$coefficients <- part_coefficients(part, model$likelihood)
      found <- in_formula(fit_part(part, search_quietly, near), name)
      part$start <- found$kernel
      part$rows <- moved_terms(part$rows, terms_alone(found), restart = is.null(near))
      object$parts[[name]] <- part
      move <- max(move, sqrt(mean(part$rows$move^2)))
    }
    converged <- turn > 1L && move < turn_tolerance
    if (converged) break
  }
  for (name in random) {
    object$parts[[name]] <- in_formula(last_turn(object$parts[[name]]), name)
  }
  list(object = object, converged = converged)
}

#' Fit a part to its last working data in full, with its errors and its likelihood
#'
#' @inheritParams ready_part
#' @noRd
last_turn <- function(part) {
  near <- list(n_starts = 1L)
  found <- with_warnings_held(fit_part(part, fit_described, near))
  if (any(vapply(found$warnings, inherits, NA, "gaussianprocesses_separation_warning"))) {
    found <- with_warnings_held(fit_part(replace(part, "has_prior", TRUE), fit_described, near))
  }
  part <- found$value
  for (condition in found$warnings) {
    # Where a likelihood has levelled off, so wide a prior passes for a Laplace error in every row.
    if (part$has_prior && !is.null(condition[["excess"]])) {
      part$warnings <- setdiff(part$warnings, conditionMessage(condition))
    } else {
      warning(condition)
    }
  }
  part$rows$terms <- terms_alone(part$gp)
  if (part$has_prior) {
    # The prior that `fit_part()` gives the coefficients is no part of the likelihood.
    plain <- replace(part, c("posterior", "has_prior", "treatment"), list(FALSE, FALSE, "ml"))
    part$log_likelihood <- stats::logLik(fit_part(plain, search_quietly, near))
  }
  part
}

#' Move a part's terms towards their new estimates, by a step that Aitken's method chooses
#'
#' It lengthens steps that keep their direction, and shortens those that swing back.
#'
#' @param rows The part's field of that name.
#' @param terms Numeric vector: the new estimates.
#' @param restart Flag: whether to forget earlier moves.
#' @return `rows`, with the `step` and the `move`, less what the linear terms can take up.
#' @noRd
moved_terms <- function(rows, terms, restart) {
  change <- terms - rows$terms
  move <- stats::.lm.fit(rows$design, change)$residuals
  turn <- move - rows[["move"]]
  best <- if (restart) 1 else -rows$step * sum(rows$move * turn) / sum(turn^2)
  step <- if (isTRUE(best > 0)) clamp(best, 1 / 8, 2) else 1
  replace(rows, c("terms", "move", "step"), list(rows$terms + step * change, move, step))
}

#' Search for a described model's estimates alone, without their errors or any warnings
#'
#' @inheritParams fit_described
#' @return The optimiser's model.
#' @noRd
search_quietly <- function(object, design, treatment, settings) {
  arguments <- search_arguments(object, design, treatment, settings)
  arguments$priors <- search_priors(object, arguments[["priors"]])
  suppressWarnings(search_mode(object, optimize_latent_gp, arguments))
}

#' @inheritParams ready_part
#' @param data List from `working_data()`.
#' @noRd
with_working_data <- function(part, data) {
  padded <- lapply(data, function(values) replace(numeric(nrow(part$model)), part$used, values))
  replace(part, "response", list(c(list(form = "number"), padded)))
}

#' Fit a part to its working data
#'
#' @inheritParams ready_part
#' @param fitter `fit_described()` or `search_quietly()`.
#' @param settings List of further arguments of the optimiser, or `NULL`.
#' @noRd
fit_part <- function(part, fitter, settings) {
  # These likelihoods level off as a parameter vanishes, so a flat prior would have no integral.
  treatment <- if (part$has_prior && ncol(part$rows$design) > 0L) {
    coefficient_prior(part$rows$coefficients, working_variance * tcrossprod(part_map(part)))
  } else {
    estimate_coefficients(part$treatment)
  }
  fitter(part, linear_design(part, part$model), treatment, as.list(settings))
}

#' The sum of a model's `gp()` and random terms at its own rows
#'
#' @param model A latent model.
#' @noRd
terms_alone <- function(model) {
  design <- mean_design(model$mean, model$x, model$posterior$transform)
  model$mode - prior_mean(design, model$posterior$gamma)
}

#' The covariance of the logarithms of a fit's likelihood parameters, named by path
#'
#' @param object List from `fit_described()`.
#' @noRd
likelihood_covariance <- function(object) {
  table <- fitted_parameters(object)
  free <- table$path[table$status == ""]
  axes <- parameter_axes(object, free, search_curvature(object$gp))
  # The data say nothing of one that is at a limit, so it has the variance of a weak prior.
  covariance <- diag(9 * (table$status != "held"), nrow(table))
  dimnames(covariance) <- list(table$path, table$path)
  covariance[free, free] <- (tcrossprod(axes$up) + tcrossprod(axes$down)) / 2
  covariance
}

#' Make a part a fit, with the coefficients that the whole has
#'
#' Its own model takes the mean as known. `shared` is what the covariance of its coefficients has
#' beyond that model's, and `linear` is what that covariance would be if its other terms were known.
#'
#' @inheritParams ready_part
#' @inheritParams likelihood_covariance
#' @param covariance Matrix from `likelihood_covariance()`.
#' @noRd
finish_part <- function(part, object, covariance) {
  map <- part_map(part)
  if (length(part$fields) == 0L) {
    # With nothing left to estimate, a line through the predictor itself serves as its model.
    part <- with_working_data(part, list(y = part_predictor(part, object$likelihood)))
    part[c("method", "likelihood")] <- list("exact", gaussian_likelihood())
    part <- fit_part(part, fit_described, list(noise_variance = 1, fixed = "noise_variance"))
    weights <- 1
  } else {
    # The whole's are at the mode of these terms, which maximum likelihood has to integrate out.
    if (part$has_prior || part$treatment != "ml") {
      part$gp <- with_estimates(part$gp, part_coefficients(part, object$likelihood))
    }
    weights <- part$gp$curvature
  }
  paths <- c(level_path(part)[has_level(part)], sprintf("likelihood.%s", slope_names(part)))
  part$linear <- part$shared <- map %*% tcrossprod(covariance[paths, paths, drop = FALSE], map)
  if (length(paths) > 0L) {
    information <- crossprod(sqrt(weights) * part$rows$design %*% map) +
      diag(part$has_prior / working_variance, length(paths))
    part$shared <- part$linear - map %*% tcrossprod(inverse_information(information), map)
  }
  part[c("rows", "start", "has_prior")] <- NULL
  part$na.action <- object$na.action
  new_fit(part)
}

#' Move a latent model's coefficients, and leave its other terms as they are
#'
#' @inheritParams terms_alone
#' @param coefficients Numeric vector.
#' @noRd
with_estimates <- function(model, coefficients) {
  posterior <- model$posterior
  if (length(coefficients) > 0L) {
    change <- coefficients - posterior$coefficients
    model$mode <- model$mode + as.vector(model$x[, model$mean$columns, drop = FALSE] %*% change)
    model$posterior$gamma <-
      posterior$gamma + c(solve(transform_matrix(posterior$transform), change, tol = 0))
    model$posterior$coefficients[] <- coefficients
  }
  model
}

#' How much the mean's variances grow because the weights of the rows are estimated
#'
#' If the logarithms of the weights have independent errors of variance v, a weighted mean has
#' exp(v) times the variance that it has with the right ones.
#'
#' @param part A fitted part for the dispersion, with `gp()` or random terms.
#' @noRd
weighting_factor <- function(part) {
  model <- part$gp
  rows <- spread_positions(nrow(model$x), 500L)
  power <- scale_powers[[part$acts_on$scale]]
  # The dispersion makes only a share of each row's variance.
  share <- stats::plogis(power * model$mode[rows] - log(model$trials[rows]))
  exp(mean((power * share)^2 * predictor_at(part, model$x[rows, , drop = FALSE])$terms))
}

#' Turn a log likelihood that is given a part's `gp()` and random terms into one without them
#'
#' @param given A `logLik` object.
#' @inheritParams part_coefficients
#' @noRd
with_integrated_terms <- function(given, part, likelihood) {
  model <- part$gp
  predictor <- part_predictor(part, likelihood)
  own <- .Call(ffi_likelihood_terms, model$likelihood, model_data(model), predictor)$log_density
  structure(
    given + c(part$log_likelihood) - sum(own),
    df = attr(given, "df") + sum(!part$parameters$path %in% model$optimization$fixed)
  )
}
