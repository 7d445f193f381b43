# Fitting other data from an earlier fit of the same formula: with its estimates as a start, or with
# its parameters frozen.

#' Check `start`, and give a request its earlier fit and whether that is `frozen`
#'
#' @inheritParams fit_request
#' @param start The argument, any R object. `update()` marks it to be frozen, and `add1()` with
#'   the `trends` to keep.
#' @noRd
with_earlier_fit <- function(request, start) {
  if (!is.null(start)) {
    request$earlier <- check_any_fit(start, "start")
    request$frozen <- isTRUE(attr(start, "frozen"))
    request$trends <- attr(start, "trends")
    request$call$start <- NULL
  }
  request
}

#' The `terms` whose bases and scalings a frozen fit must keep, or `NULL`
#'
#' @inheritParams fit_request
#' @param part `NULL` for the mean, or the name of a part.
#' @noRd
frozen_recipes <- function(request, part = NULL) {
  if (isTRUE(request[["frozen"]])) {
    attr((if (is.null(part)) request$earlier else request$earlier$parts[[part]])$model, "terms")
  }
}

#' Start a search from an earlier fit's estimates, where the two have the same parameters
#'
#' @param held List from `settle_held()`.
#' @param earlier `NULL`, or a checked fit.
#' @noRd
with_earlier_start <- function(held, earlier) {
  object <- held$object
  # A search cannot leave a variance that has vanished, whatever the new data say.
  is_inside <- !is.null(earlier[["gp"]]) && length(earlier$gp$optimization$at_bound) == 0L
  if (!is_inside || !has_same_parameters(object, earlier)) {
    return(held)
  }
  fixed <- c(held$settings[["fixed"]], object$parameters$path[object$parameters$held])
  if (length(object$fields) > 0L) {
    kernel <- fields_kernel(object$fields)
    table <- kernel_parameter_table(kernel)
    values <- kernel_parameter_table(earlier$gp$kernel)$value
    held$object$start <- set_kernel_values(
      kernel, ifelse(table$path %in% fixed, table$value, values)
    )
  }
  own <- likelihood_parameter_table(object$likelihood)$path
  if (object$method != "exact" && !has_predictors(object)) {
    held$object$likelihood$parameters[!own %in% fixed] <-
      earlier$likelihood$parameters[!own %in% fixed]
  }
  is_free <- !any(noise_paths %in% fixed) && !isFALSE(held$settings[["optimize_noise"]])
  if (object$method == "exact" && length(object$fields) > 0L && is_free) {
    held$settings$noise_variance <- glm_dispersion(earlier$likelihood)
  }
  held
}

#' @param object A described model.
#' @inheritParams with_earlier_start
#' @noRd
has_same_parameters <- function(object, earlier) {
  outline <- function(fit) {
    likelihood <- without_coefficients(fit$likelihood)
    list(
      fit$parameters[c("path", "term")], likelihood[c("family", "link")],
      names(likelihood$parameters), as.character(names(fit[["parts"]]))
    )
  }
  identical(outline(object), outline(earlier))
}

#' Give a described model the scalings, the units and the kernel of an earlier fit
#'
#' Only the levels of its groups and areas remain those of the new data.
#'
#' @inheritParams has_same_parameters
#' @noRd
with_earlier_fields <- function(object, earlier) {
  is_same <- identical(names(object$fields), names(earlier$fields)) &&
    identical(object$measures[[1L]]$unit, earlier$measures[[1L]]$unit)
  if (is_same) {
    object$fields <- place_fields(Map(function(field, old) {
      join_parts(Map(function(part, before) {
        if (is.null(before[["levels"]])) replace_counts(before, part) else part
      }, field_parts(field), field_parts(old)))
    }, object$fields, earlier$fields))
    object["parameters"] <- list(field_parameters(object$fields))
  }
  if (!is_same || !has_same_parameters(object, earlier)) {
    refuse(
      "`refit = FALSE` keeps the fit's parameters, but these data need others: they differ in ",
      "their columns, their grades or the unit of the response. Use `refit = TRUE`."
    )
  }
  if (length(object$fields) > 0L) {
    values <- kernel_parameter_table(earlier$gp$kernel)$value
    object$start <- set_kernel_values(fields_kernel(object$fields), values)
  }
  object
}

#' An earlier part, with what is printed and drawn of the new data's times
#'
#' @param before,part Parts of the earlier fit and of the new one.
#' @noRd
replace_counts <- function(before, part) {
  shown <- intersect(c("count", "drawn"), names(part))
  replace(before, shown, part[shown])
}

#' As `fit_estimable()`, at an earlier fit's parameters
#'
#' @inheritParams with_earlier_start
#' @inheritParams fit_described
#' @noRd
fit_frozen <- function(held, design, treatment, earlier) {
  object <- with_earlier_fields(held$object, earlier)
  object$likelihood <- without_coefficients(earlier$likelihood)
  object[c("method", "may_use_ep")] <- list(earlier$method, FALSE)
  if (!is.null(earlier$gp$approximation)) object$approximation <- earlier$gp$approximation
  if (!has_predictors(object)) {
    return(fit_estimable(object, design, treatment, earlier, fit_at_parameters))
  }
  # The parts' linear terms are coefficients, which are estimated again in a search.
  object$parts <- Map(function(part, old) {
    if (length(c(part$fields, old$fields)) > 0L) {
      part <- with_earlier_fields(part, old)
      part$parameters$held[] <- TRUE
    }
    part
  }, object$parts, earlier$parts)
  own <- c(object$parameters$path, likelihood_parameter_table(object$likelihood)$path)
  fit_estimable(
    object, design, treatment, list(fixed = setdiff(own, vapply(object$parts, level_path, "")))
  )
}

#' As `fit_described()`, without a search
#'
#' @inheritParams fit_frozen
#' @noRd
fit_at_parameters <- function(object, design, treatment, earlier) {
  old <- earlier$gp
  arguments <- matrix_arguments(object, design, treatment)
  arguments["kernel"] <- list(object[["start"]])
  if (is.list(old$mean$coefficients) && !all(object$aliased)) {
    arguments$mean$coefficients <- old$mean$coefficients
  }
  if (!is_latent(old)) {
    weights <- or_one(object$response$weights[object$used])
    arguments$noise_variance <- glm_dispersion(earlier$likelihood) / weights
  }
  found <- with_warnings_held(model_after(old, arguments))
  model <- found$value
  model$optimization <- old$optimization
  model$posterior$points <- without_coefficient_points(old$posterior[["points"]])
  object$gp <- model
  object$warnings <- raise_naming_terms(object, found$warnings)
  object[c("treatment", "noise_like", "frozen")] <-
    list(earlier$treatment, earlier$noise_like, TRUE)
  replace(object, "log_likelihood", list(frozen_likelihood(model, object$treatment)))
}

#' The likelihood that a fit reports, at a model's own parameters
#'
#' Integrating over p coefficients of precision M adds (p log(2 pi) - log|M|) / 2 to it.
#'
#' @param model Checked model.
#' @param treatment String: the fit's.
#' @noRd
frozen_likelihood <- function(model, treatment) {
  if (treatment == "ml" && treatment_method(model$mean$coefficients) %in% c("vague", "reml")) {
    root <- model$posterior$coefficient_factor
    model$log_marginal_likelihood <-
      model$log_marginal_likelihood + sum(log(diag(root))) - nrow(root) / 2 * log(2 * pi)
    model$mean$coefficients <- estimate_coefficients()
  }
  stats::logLik(model)
}
