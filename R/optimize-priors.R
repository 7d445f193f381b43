# The priors of a search.

#' Check `priors`, and match them to the free parameters
#'
#' @param priors The argument, any R object.
#' @param space List from `search_space()`.
#' @return A list with a prior or `NULL` for each free parameter.
#' @noRd
resolve_priors <- function(priors, space) {
  resolved <- vector("list", length(space$path))
  if (length(priors) == 0L) {
    return(resolved)
  }
  if (!is.list(priors) || is.object(priors) || !has_distinct_names(names(priors))) {
    refuse("`priors` must be a list named by path, such as `list(variance = lognormal_prior())`.")
  }
  check_paths(names(priors), "priors", space$path[space$positive | space$unit %in% log_ratio_units])
  for (path in names(priors)) {
    name <- paste0("priors$", path)
    prior <- check_prior(priors[[path]], name)
    units <- prior_types[[prior$type]]$units
    i <- match(path, space$path)
    if (!is.null(units) && !space$unit[i] %in% units) {
      refuse("`", name, "` suits only a ", units[1L], ". Use `lognormal_prior()` there.")
    }
    resolved[[i]] <- prior
  }
  resolved
}

#' Give the variances of a binary model a half-Cauchy prior, unless they have another
#'
#' One yes or no at each point cannot tell a rough field from the link's own noise, so the
#' likelihood is nearly flat as variances and coefficients grow together. EP follows that ridge
#' faithfully; the Laplace approximation falls away along it, and needs no prior. Nor does a plain
#' classifier, which has no slopes to inflate and predicts the same all along the ridge.
#'
#' @param space List from `search_space()`.
#' @param problem List from `latent_problem()`.
#' @noRd
with_default_priors <- function(space, problem) {
  plain <- problem$mean$type %in% c("zero", "constant")
  if (plain || problem$method != "ep" || !is_binary(problem$likelihood, problem$data$trials)) {
    return(space)
  }
  # The value of each parameter at which its term has a variance of 1.
  unit <- space$scale / ifelse(space$sets_size, response_scales(problem)$spread, 1)
  noise_sd <- likelihood_links[[problem$likelihood$link]]$noise_sd
  open <- space$unit %in% amplitude_units & lengths(space$priors) == 0L
  space$priors[open] <- lapply(noise_sd / 2 * sqrt(unit[open]), half_cauchy_prior)
  space
}

#' The log prior density, as a function of a point
#'
#' @inheritParams to_natural
#' @return A function that gives a matrix with a column per parameter: its log density, slope and
#'   curvature.
#' @noRd
prior_terms <- function(space) {
  given <- which(lengths(space$priors) > 0L)
  groups <- lapply(split(given, vapply(space$priors[given], `[[`, "", "type")), function(own) {
    priors <- space$priors[own]
    list(
      own = own, terms = prior_types[[priors[[1L]]$type]]$terms, shift = log(space$scale[own]),
      parameters = do.call(Map, c(c, lapply(priors, `[[`, "parameters"))),
      unit = space$unit[own], inputs = lengths(space$columns[own])
    )
  })
  function(par) {
    terms <- matrix(0, 3L, length(par))
    for (group in groups) {
      t <- par[group$own] + group$shift
      terms[, group$own] <- group$terms(t, group$parameters, group$unit, group$inputs)
    }
    terms
  }
}

#' @inheritParams to_natural
#' @noRd
log_prior <- function(space, par) {
  sum(prior_terms(space)(par)[1L, ])
}
