# Scores and leave-one-out predictions of a formula fit of any kind.

#' The model of a formula fit, or any other object as it is
#'
#' @param model The argument, any R object.
#' @noRd
inner_model <- function(model) {
  if (missing(model)) refuse_missing("model")
  if (inherits(model, "latentgp")) check_fit(model, "model")$gp else model
}

#' `gp_holdout_scores()` for a formula fit, whose new data hold the responses
#'
#' @param fit A checked fit of any kind.
#' @param newdata The argument `x`, any R object.
#' @param options List from `score_options()`.
#' @noRd
score_new_data <- function(fit, newdata, options) {
  rows <- new_rows(fit, newdata)
  parts <- with_side_posteriors(rows$parts)
  data <- rows$data
  if (is_hurdle(fit) || has_predictors(fit)) {
    main <- parts[[length(parts)]]
    latent <- with_factor(whole_posterior(main$model, main$x), dispersion_factor(main$fit))
    presence <- if (is_hurdle(fit)) part_estimate(parts$presence, "response")
    predicted <- response_distribution(main$fit, main$sides, with_spread(latent), data, presence)
    return(distribution_scores(data, predicted, options))
  }
  parts <- parts[[1L]]
  if (latent_functions(fit$gp) > 1L) {
    probability <- class_probabilities(class_posterior(fit$gp, parts$x))$probability
    observed <- decode_classes(data$y, fit$likelihood, fit$response$levels)
    return(gp_classification_scores(observed, probability, options$n_bins))
  }
  latent <- whole_posterior(fit$gp, parts$x)
  likelihood <- fit$likelihood
  if (likelihood_traits(likelihood)$gaussian) {
    noise <- likelihood$parameters$variance / or_one(data$weights)
    latent <- with_spread(latent, noise = noise)
    return(normal_scores(data$y, latent$mean, latent$variance, options))
  }
  latent <- with_spread(latent)
  extents <- response_extents(likelihood, length(latent$mean), NULL, data$trials)
  data <- c(data[names(data) %in% c("y", "censoring", "levels")], extents)
  latent_scores(likelihood, data, latent$mean, latent$variance, options)
}

#' The complete rows of new data that hold responses
#'
#' @inheritParams score_new_data
#' @return A list: the `parts` of `fit_targets()`, and the `data` of `read_response()`.
#' @noRd
new_rows <- function(fit, newdata) {
  whole <- fit
  if (is_hurdle(whole)) {
    # The responses are read as those of a family that has zeros.
    fit <- hurdle_template(whole)
    counts <- likelihood_traits(fit$likelihood)$kind == "count"
    fit$likelihood <- if (counts) poisson_likelihood() else tweedie_likelihood()
  }
  code <- c(fit$formula[[2L]], fit$call[["weights"]])
  if (!is.null(fit$call[["se"]])) code[[2L]] <- bquote(1 / (.(fit$call$se))^2)
  newdata <- as.data.frame(plain_data(newdata, "x", unlist(lapply(code, all.vars))))
  absent <- setdiff(intersect(unlist(lapply(code, all.vars)), fit$data_names), names(newdata))
  if (length(absent) > 0L) refuse_absent(absent, newdata, "x")
  values <- lapply(code, function(own) {
    with_cause(eval(own, newdata, environment(fit$formula)), "`x` cannot give the responses")
  })
  if (NROW(values[[1L]]) != nrow(newdata)) refuse("`x` must hold the response of each of its rows.")
  frame <- data.frame(row.names = seq_len(nrow(newdata)))
  frame[[names(fit$model)[1L]]] <- in_fitted_form(values[[1L]], fit)
  if (length(values) > 1L && length(values[[2L]]) == nrow(frame)) {
    frame[["(weights)"]] <- values[[2L]]
  }
  kept <- stats::complete.cases(frame) & fit_targets(whole, newdata)$complete
  check_any_complete(kept)
  response <- read_response(frame[kept, , drop = FALSE], without_coefficients(fit$likelihood))
  counted <- which(prior_weights(response) > 0)
  list(
    parts = fit_targets(whole, newdata[which(kept)[counted], , drop = FALSE])$parts,
    data = data_rows(response, counted)
  )
}

#' A response in the fit's unit, or with all of its levels
#'
#' @param y The values of the response.
#' @inheritParams score_new_data
#' @noRd
in_fitted_form <- function(y, fit) {
  if (fit$response$form != "factor") {
    return(if (inherits(y, "Surv")) y else in_unit_of(y, fit$measures[[1L]], "x"))
  }
  coded <- like_training_levels(y, fit$response$levels, "The response")
  if (is_ordinal(fit$likelihood)) factor(coded, levels(coded), ordered = TRUE) else coded
}

#' As `predicted_distribution()`, for a fit with sides or the positive part of a hurdle model
#'
#' @param fit An ordinary fit.
#' @param sides Named list of `predictor_at()` for its `dispformula` and `ziformula`.
#' @param latent List of the `mean` and `variance` of the latent values.
#' @param data List of the coded responses `y`, with any `trials` and `weights`.
#' @param presence `NULL`, or for a hurdle the probabilities that the responses are not zero.
#' @noRd
response_distribution <- function(fit, sides, latent, data, presence = NULL) {
  if (is.null(presence)) {
    return(mixture_distribution(fit, sides, latent, data))
  }
  zero <- data$y == 0
  positive <- mixture_distribution(fit, sides, latent, replace(data, "y", list(data$y + zero)))
  place <- function(end, at_zero) ifelse(zero, at_zero, 1 - presence + presence * positive[[end]])
  list(
    mean = presence * positive$mean,
    variance = presence * (positive$variance + (1 - presence) * positive$mean^2),
    log_density = ifelse(zero, log1p(-presence), log(presence) + positive$log_density),
    lower = place("lower", 0), upper = place("upper", 1 - presence),
    interval = function(level) {
      link <- list(fit = latent$mean, se.fit = sqrt(latent$variance))
      ends <- new_hurdle_parts(fit, sides, presence, link, level, NULL)
      cbind(lower = ends$lwr, upper = ends$upr)
    }
  )
}

#' Each row of a hurdle model, as the other rows predict it
#'
#' @param object A checked hurdle model.
#' @return A list of the `rows` of its model frame, their `data`, and what is `predicted` there.
#' @noRd
hurdle_left_out <- function(object) {
  targets <- fit_targets(object, NULL)
  parts <- with_side_posteriors(targets$parts)
  rows <- which(targets$complete)
  # A zero had no part in the positive fit, which so predicts it as it would a new row.
  latent <- latent_posterior(parts$positive$model, parts$positive$x)[c("mean", "variance")]
  left_out <- loo_moments(object$parts$positive$gp)
  own <- match(object$parts$positive$used, rows)
  for (name in c("mean", "variance")) {
    latent[[name]][own] <- replace(rep(NA, length(own)), left_out$rows, left_out[[name]])
  }
  presence <- loo_without_intervals(object$parts$presence$gp)$mean
  presence <- presence[match(rows, object$parts$presence$used)]
  known <- which(!is.na(presence + latent$mean))
  data <- data_rows(object$parts$positive$response, rows[known])
  data$y <- hurdle_response(object)[rows[known]]
  predicted <- response_distribution(
    object$parts$positive, lapply(parts$positive[["sides"]], lapply, take_rows, known),
    lapply(latent, `[`, known), data, presence[known]
  )
  list(rows = rows[known], data = data, predicted = predicted)
}

#' `loo_gp()` for a hurdle model
#'
#' @inheritParams hurdle_left_out
#' @inheritParams mean_loo_table
#' @noRd
hurdle_loo_table <- function(object, level) {
  left_out <- hurdle_left_out(object)
  found <- left_out$predicted
  columns <- c(
    loo_columns(
      left_out$data$y, found, (found$lower + found$upper) / 2, found$interval(level),
      found$log_density
    ),
    list(pit_lower = found$lower, pit_upper = found$upper)
  )
  used <- object$parts$presence$used
  table <- list2DF(c(
    list(observation = seq_along(used), observed = hurdle_response(object)[used]),
    lapply(columns, function(column) unname(column)[match(used, left_out$rows)])
  ))
  `rownames<-`(table, rownames(object$parts$presence$model)[used])
}

#' The `score_options()` of a formula fit, whose reference has all of a hurdle model's responses
#'
#' @inheritParams score_new_data
#' @param ... The other arguments of `score_options()`.
#' @noRd
fit_score_options <- function(fit, ...) {
  score_options(if (is_hurdle(fit)) list(y = hurdle_response(fit)) else fit$gp, ...)
}
