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

#' The log prior density, as a function of a point
#'
#' @inheritParams to_natural
#' @return A function that gives a matrix with a column per parameter: its log density, slope and
#'   curvature.
#' @noRd
prior_terms <- function(space) {
  given <- which(lengths(space$priors) > 0L)
  types <- vapply(space$priors[given], `[[`, "", "type")
  groups <- lapply(unique(types), function(type) {
    own <- given[types == type]
    list(
      own = own, terms = prior_types[[type]]$terms, shift = log(space$scale[own]),
      parameters = do.call(Map, c(c, lapply(space$priors[own], `[[`, "parameters"))),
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
