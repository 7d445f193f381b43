# The coefficients of `dispformula` and `ziformula`, as parameters of the mean's likelihood.

#' @inheritParams ready_part
#' @noRd
has_level <- function(part) {
  ncol(part$basis$level) > 0L
}

#' @inheritParams ready_part
#' @noRd
level_path <- function(part) {
  paste0("likelihood.", part$acts_on$parameter)
}

#' The names of a part's coefficients among the likelihood's parameters
#'
#' @inheritParams ready_part
#' @noRd
slope_names <- function(part) {
  argument <- if (part$acts_on$scale == "zero") "ziformula" else "dispformula"
  sprintf("%s_%d", argument, seq_len(ncol(part$basis$slopes)))
}

#' Give a likelihood the coefficients of some parts, all zero, and an offset for each part
#'
#' @param likelihood Likelihood specification.
#' @param parts List of results of `ready_part()`.
#' @noRd
with_coefficients <- function(likelihood, parts) {
  likelihood <- without_coefficients(likelihood)
  names <- lapply(unname(parts), slope_names)
  targets <- match(
    vapply(parts, function(part) part$acts_on$parameter, ""), names(likelihood$parameters)
  )
  likelihood$parameters[unlist(names)] <- list(1)
  replace(likelihood, "targets", list(c(rep(targets, lengths(names)), targets)))
}

#' Give a model's likelihood the design of its fitted rows
#'
#' Offsets are centred, so that the family's own parameter stays a typical value.
#'
#' @inheritParams fit_described
#' @noRd
with_parameter_design <- function(object) {
  slopes <- offsets <- list()
  for (name in names(object$parts)) {
    part <- object$parts[[name]]
    offset <- part$acts_on$power * (part$rows$offset + part$rows$terms) - log(noise_weights(object))
    object$parts[[name]]$rows$centre <- mean(offset)
    if (!has_level(part)) {
      object$likelihood$parameters[[part$acts_on$parameter]] <- exp(mean(offset))
    }
    slopes[[name]] <- unname(part$rows$design %*% part$basis$slopes)
    offsets[[name]] <- offset - mean(offset)
  }
  object$likelihood$parameter_design <- do.call(cbind, unname(c(slopes, offsets)))
  object
}

#' The weights of a Gaussian model's fitted rows, which divide their variances; or 1
#'
#' @inheritParams fit_described
#' @noRd
noise_weights <- function(object) {
  if (likelihood_traits(object$likelihood)$gaussian) {
    or_one(object$response$weights[object$used])
  } else {
    1
  }
}

#' A part's coefficients, as a likelihood's parameters give them
#'
#' @inheritParams ready_part
#' @inheritParams with_coefficients
#' @noRd
part_coefficients <- function(part, likelihood) {
  logs <- log(as.double(likelihood$parameters[slope_names(part)]))
  level <- log(likelihood$parameters[[part$acts_on$parameter]]) - part$rows$centre
  c(part_map(part) %*% c(level[has_level(part)], logs))
}

#' The matrix that takes the logarithms of those parameters to the coefficients
#'
#' @inheritParams ready_part
#' @noRd
part_map <- function(part) {
  cbind(part$basis$level, part$basis$slopes) / part$acts_on$power
}

#' A part's predictor at the fitted rows
#'
#' @inheritParams part_coefficients
#' @noRd
part_predictor <- function(part, likelihood) {
  rows <- part$rows
  as.vector(rows$design %*% part_coefficients(part, likelihood)) + rows$offset + rows$terms
}
