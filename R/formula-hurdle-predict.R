# What a hurdle model says about whole responses. The posteriors of its parts are independent.

#' @rdname latentgp_hurdle
#' @export
predict.latentgp_hurdle <- function(object, newdata = NULL, type = "response",
                                    se.fit = FALSE, # nolint: object_name_linter.
                                    interval = c("none", "confidence", "prediction"), level = 0.95,
                                    exclude = NULL, exceed = NULL,
                                    re.form = NULL, ..., # nolint: object_name_linter.
                                    deriv = NULL, cov.fit = FALSE) { # nolint: object_name_linter.
  check_no_dots(...)
  if (is_special_prediction(newdata, deriv, cov.fit)) {
    return(special_prediction(mget(names(match.call())[-1L])))
  }
  components <- fit_components(object)
  type <- check_choice(type, "type", c("response", part_types))
  se <- check_flag(se.fit, "se.fit")
  interval <- check_choice(interval, "interval", c("none", "confidence", "prediction"))
  asked <- list(
    newdata = newdata, se.fit = se, interval = interval, level = level, exclude = exclude,
    exceed = exceed, re.form = re.form
  )
  asked_of <- function(name) asked_of_part(asked, components[[name]], components)
  predicted <- function(name, ...) {
    arguments <- replace(asked_of(name), ...names(), list(...))
    do.call(predict.latentgp, c(unname(components[name]), arguments), quote = TRUE)
  }
  if (type != "response") {
    return(predict_hurdle_part(components, type, asked_of, predicted))
  }
  if (!is.null(exceed) && interval != "prediction") {
    refuse("`exceed` is about a new response, so it needs `interval = \"prediction\"`.")
  }
  uncertain <- se || interval == "confidence"
  means <- lapply(c(presence = "presence", positive = "positive"), function(name) {
    prediction_parts(predicted(
      name,
      type = "response", se.fit = uncertain, interval = if (uncertain) "confidence", exceed = NULL
    ))
  })
  parts <- product_parts(means$presence, means$positive, interval == "confidence", se)
  if (interval == "prediction") {
    positive <- components$positive
    latent <- predicted("positive", type = "link", se.fit = TRUE, interval = "none", exceed = NULL)
    others <- lapply(positive[["parts"]], part_posterior, newdata, asked_of("positive")$exclude)
    omitted <- if (is.null(newdata)) positive$na.action
    others <- lapply(others, lapply, stats::napredict, omit = omitted)
    presence <- means$presence$fit + 0 * means$positive$fit
    parts <- c(parts, new_hurdle_parts(positive, others, presence, latent, level, exceed))
  }
  shape_prediction(parts, se, 1)
}

#' The types of prediction that concern one part of a hurdle model
#'
#' @param components List from `fit_components()`.
#' @param type String, one of `part_types`.
#' @param asked_of Function of a component's name, which gives the arguments of its `predict()`.
#' @param predicted Function of that name and any other arguments, which calls it.
#' @noRd
predict_hurdle_part <- function(components, type, asked_of, predicted) {
  if (type == "conditional") {
    return(predicted("positive", type = "response"))
  }
  name <- if (type == "disp") "disp" else "presence"
  part <- check_has_part(components[[name]], type)
  link <- switch(type, disp = "log", zprob = "logit", zlink = "identity")
  parts <- predict_on_scale(part, link_scale(link, if (type == "disp") 1 else -1), asked_of(name))
  if (type == "zprob") {
    present <- predicted(name, type = "response", se.fit = FALSE, interval = "none", exceed = NULL)
    parts$fit <- 1 - present
  }
  shape_prediction(parts, asked_of(name)$se.fit, 1)
}

#' The `fit`, interval and `se.fit` of a product of two independent positive quantities
#'
#' @param a,b Lists of those for each.
#' @param interval,se Flags: what is wanted.
#' @noRd
product_parts <- function(a, b, interval, se) {
  parts <- list(fit = a$fit * b$fit)
  for (end in if (interval) c("lwr", "upr")) {
    side <- if (end == "lwr") -1 else 1
    reach <- function(part) pmax(side * log(part[[end]] / part$fit), 0, na.rm = TRUE)
    parts[[end]] <- parts$fit * exp(side * sqrt(reach(a)^2 + reach(b)^2))
  }
  if (se) parts$se.fit <- sqrt((a$se.fit * b$fit)^2 + (b$se.fit * a$fit)^2)
  parts
}

#' The interval of a new response, and any probability of exceeding a value
#'
#' @param positive The positive part.
#' @param others List of `part_posterior()` for any `dispformula` of it.
#' @param presence Numeric vector of probabilities, perhaps with `NA`.
#' @param latent List of the positive part's `fit` and `se.fit`, on the scale of the link.
#' @inheritParams predict.latentgp_hurdle
#' @noRd
new_hurdle_parts <- function(positive, others, presence, latent, level, exceed) {
  known <- which(!is.na(presence + latent$fit))
  at_known <- function(compute) replace(presence + latent$fit, known, vapply(known, compute, 0))
  mixture <- function(i) {
    own <- list(mean = latent$fit[[i]], variance = latent$se.fit[[i]]^2)
    response_mixture(positive, lapply(others, lapply, take_rows, i), own, NULL)
  }
  # The value with this much probability above it.
  end <- function(above) {
    at_known(function(i) {
      below <- min(1 - above / presence[[i]], 1 - .Machine$double.eps)
      if (below > 0) mixture_quantile(mixture(i), below) else 0
    })
  }
  parts <- list(lwr = end((1 + level) / 2), upr = end((1 - level) / 2))
  if (!is.null(exceed)) {
    exceed <- check_per_point(exceed, "exceed", length(presence))
    parts$exceedance <- at_known(function(i) {
      below <- mixture_cdf(mixture(i), exceed[i])
      if (exceed[i] < 0) 1 else presence[[i]] * (1 - below)
    })
  }
  parts
}

#' @rdname latentgp_hurdle
#' @export
fitted.latentgp_hurdle <- function(object, ...) {
  check_no_dots(...)
  stats::predict(check_hurdle(object))
}

#' @rdname latentgp_hurdle
#' @export
residuals.latentgp_hurdle <- function(object, type = c("quantile", "response"), seed = NULL, ...) {
  check_no_dots(...)
  object <- check_hurdle(object)
  presence <- object$parts$presence
  padded <- function(values) {
    stats::naresid(presence$na.action, stats::setNames(values, rownames(presence$model)))
  }
  if (check_choice(type, "type", c("quantile", "response")) == "response") {
    return(padded(hurdle_response(object)) - stats::fitted(object))
  }
  absent <- rep(NA_real_, nrow(presence$model))
  absent[presence$used] <- 1 - loo_without_intervals(presence$gp)$mean
  positive <- object$parts$positive
  used <- positive$used
  places <- with_seed(seed, {
    within <- stats::pnorm(quantile_residuals(positive)[used])
    zeros <- absent * stats::runif(length(absent))
    replace(zeros, used, absent[used] + (1 - absent[used]) * within)
  })
  padded(stats::qnorm(clamp(places, .Machine$double.eps, 1 - .Machine$double.eps)))
}

#' @rdname latentgp_hurdle
#' @export
simulate.latentgp_hurdle <- function(object, nsim = 1, seed = NULL, ...) {
  object <- check_hurdle(object)
  draws <- with_seed(seed, lapply(object$parts, stats::simulate, nsim = nsim, ...))
  sets <- draws$presence
  sets[] <- Map(`*`, draws$presence, draws$positive)
  if (!is.null(seed)) attr(sets, "seed") <- structure(check_seed(seed), kind = as.list(RNGkind()))
  sets
}

#' Cross-validate both parts on the same folds, and add up their log scores
#'
#' @param object A checked hurdle model.
#' @inheritParams gp_cross_validate
#' @noRd
validate_hurdle <- function(object, folds, scheme, by, blocks, horizon, refit, seed, ...) {
  presence <- object$parts$presence
  scheme <- check_choice(scheme, "scheme", fold_schemes)
  # Another model's folds are checked against the whole response.
  whole <- presence$gp
  observed <- hurdle_response(object)[presence$used]
  if (inherits(folds, "gaussianprocesses_cross_validation")) {
    whole[c("y", "likelihood")] <- list(observed, tweedie_likelihood())
  }
  design <- with_seed(seed, assign_folds(whole, presence, folds, scheme, by, blocks, horizon))
  folds <- design$fold[pmax(match(seq_len(nrow(presence$model)), presence$used, 0L), 1L)]
  scheme <- if (design$scheme == "rolling") "rolling" else "random"
  results <- lapply(object$parts, gp_cross_validate, folds, scheme, refit = refit, ...)
  pointwise <- results$presence$pointwise[c("fold", "unit", "weight", "observed", "log_score")]
  pointwise[c("unit", "observed")] <- list(design$unit, observed)
  pointwise$horizon <- design[["horizon"]]
  used <- match(object$parts$positive$used, presence$used)
  pointwise$log_score[used] <- pointwise$log_score[used] + results$positive$pointwise$log_score
  summary <- summarize_folds(pointwise, design[["rival"]])
  replace(
    results$positive, c("summary", "pointwise", "scheme", "by_horizon"),
    list(summary, pointwise, design$scheme, horizon_summary(pointwise))
  )
}
