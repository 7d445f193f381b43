# The space of a search: which parameters are free, and within what bounds. A point `par` holds the
# free ones in standard coordinates, which have no units: log(value / scale) for a positive
# parameter, and (value - origin) / scale for a real one.

amplitude_units <- c("variance", "slope_variance")
noise_units <- c("response variance", "response sd")
log_ratio_units <- c("loading", "log_stretch", "fisher_z") # real, and free of the data's units

#' List every parameter of a problem, in the order of `unlist(session_gradient())`
#'
#' @param problem List from `exact_problem()` or `latent_problem()`.
#' @return The fields of `kernel_parameter_table()`, with each parameter's `block`, its leaf's
#'   `type`, a likelihood's own limits (`least`, `most`), and the `cofactor` of a variance.
#' @noRd
parameter_table <- function(problem) {
  blocks <- list(
    kernel = if (!is.null(problem$kernel)) {
      with_point_parameters(kernel_parameter_table(problem$kernel, ncol(problem$x)), problem)
    },
    observation = observation_table(problem),
    gamma = if (ncol(plugged_columns(problem)) > 0L) {
      list(
        path = paste0("mean.", colnames(problem$design$basis)), value = problem$glm$gamma,
        unit = "coefficient", positive = FALSE
      )
    }
  )
  counts <- vapply(blocks, function(block) length(block$value), 0L)
  defaults <- list(
    path = "", value = 0, unit = "", positive = TRUE, columns = list(NULL), leaf = 0L, term = 0L,
    carries_variance = FALSE, least = NA_real_, most = NA_real_, cofactor = 1
  )
  table <- lapply(defaults, `[`, 0L)
  for (block in blocks[counts > 0L]) {
    for (field in names(table)) {
      values <- if (is.null(block[[field]])) defaults[[field]] else block[[field]]
      table[[field]] <- c(table[[field]], rep_len(values, length(block$value)))
    }
  }
  nodes <- if (counts[["kernel"]] > 0L) kernel_nodes(problem$kernel)
  types <- c("", vapply(nodes, function(node) node$kernel$type, ""))
  c(table, list(block = rep(names(blocks), counts), type = types[1L + table$leaf]))
}

#' @inheritParams parameter_table
#' @noRd
observation_table <- function(problem) {
  noise <- problem[["noise_variance"]]
  if (is.null(noise)) {
    table <- likelihood_parameter_table(problem$likelihood)
    # Only the product of a gamma's shape and its weights matters.
    weighted <- problem$likelihood$family == "gamma" && !is.null(problem$data$trials)
    cofactor <- if (weighted) mean(problem$data$trials) else 1
    c(table, list(least = table$lower, most = table$upper, cofactor = cofactor))
  } else if (length(noise) == 1L) {
    list(path = "noise_variance", value = noise, unit = "response variance")
  } else {
    list(path = "noise_scale", value = 1, unit = "response variance", cofactor = mean(noise))
  }
}

#' Mark the parameters that are free, and the amplitudes that take on the size of the responses
#'
#' Where a term's leading variance is held, the next free one in that term has to make up for it.
#'
#' @param table List from `parameter_table()`.
#' @param fixed Character vector of paths, or `NULL`.
#' @noRd
hold_parameters <- function(table, fixed) {
  table$free <- !table$path %in% fixed
  table$sets_size <- table$carries_variance
  for (held in which(table$carries_variance & !table$free)) {
    others <- table$term == table$term[held] & table$free & table$unit %in% amplitude_units
    if (any(others) && !any(table$sets_size[others])) {
      table$sets_size[which.max(others)] <- TRUE
      table$cofactor[which.max(others)] <- table$value[held]
    }
  }
  table
}

#' The paths of the kernel's parameters, and of the noise or the likelihood's
#'
#' @inheritParams parameter_table
#' @noRd
hyperparameter_paths <- function(problem) {
  table <- parameter_table(problem)
  table$path[table$block != "gamma"]
}

#' @param paths The paths that an argument names, any R object.
#' @param name String, the argument's name.
#' @param known Character vector of the paths allowed.
#' @noRd
check_paths <- function(paths, name, known) {
  if (!is.character(paths) || !all(paths %in% known)) {
    refuse(
      "`", name, "` must name parameters by path, but it has ",
      if (is.character(paths)) format_names(setdiff(paths, known)) else describe(paths), ". ",
      if (length(known) > 0L) paste0("The paths are ", format_names(known), ". "),
      "Coefficients are held, or given a prior, through `mean`."
    )
  }
}

#' Lay out a search
#'
#' @inheritParams parameter_table
#' @param fixed,priors,lower,upper The user's arguments.
#' @return A list: the whole `table`; for the free parameters its fields, with `scale` and `origin`;
#'   in standard coordinates, `lower`, `upper`, the `given` point, the plausible range `from`, `to`,
#'   and `choices`; and the `priors`.
#' @noRd
search_space <- function(problem, fixed = NULL, priors = NULL, lower = NULL, upper = NULL) {
  table <- hold_parameters(parameter_table(problem), fixed)
  space <- c(lapply(table, `[`, table$free), list(table = table))
  space$response <- response_scales(problem)
  ranges <- parameter_ranges(table, problem, space$response)
  space$scale <- vapply(ranges, `[[`, 0, "scale")
  space$origin <- vapply(ranges, `[[`, 0, "origin")
  if (!all(is.finite(log(space$scale)))) {
    refuse("`x` is too large or too small for the kernel's parameters to be computed. Rescale it.")
  }
  standard <- function(field) {
    Map(function(range, logged) {
      if (logged && !is.null(range[[field]])) log(range[[field]]) else range[[field]]
    }, ranges, space$positive)
  }
  end <- function(pairs, side) vapply(pairs, `[`, 0, side)
  bounds <- standard("bounds")
  weak <- isTRUE(attr(priors, "weak"))
  # A prior holds a variance back, so its bound need only keep the arithmetic sound.
  most <- end(bounds, 2L) + log(100) * (weak & space$sets_size & !space$response$in_response_units)
  space <- set_bounds(space, end(bounds, 1L), most, lower, upper)
  plausible <- standard("plausible")
  space$from <- clamp(end(plausible, 1L), space$lower, space$upper)
  space$to <- clamp(end(plausible, 2L), space$lower, space$upper)
  space$choices <- standard("choices")
  space$given <- clamp(to_standard(space, space$value), space$lower, space$upper)
  space$priors <- resolve_priors(priors, space)
  open <- lengths(space$priors) == 0L
  if (weak) space$priors[open] <- weak_priors(space, problem)[open]
  space
}

#' Combine the default bounds with the user's
#'
#' @param space List under construction in `search_space()`.
#' @param least,most Numeric vectors: the default bounds in standard coordinates.
#' @inheritParams search_space
#' @noRd
set_bounds <- function(space, least, most, lower, upper) {
  lower <- bound_by_path(lower, "lower", space)
  upper <- bound_by_path(upper, "upper", space)
  crossed <- which(lower >= upper)
  if (length(crossed) > 0L) {
    refuse("`lower` must be below `upper`, but is not for ", format_names(space$path[crossed]), ".")
  }
  lower <- to_standard(space, lower)
  upper <- to_standard(space, upper)
  # A default gives way to a bound of the user's that comes near it, or passes it.
  room <- pmin(most - least, log(1e4))
  space$lower <- ifelse(is.na(lower), pmin(least, upper - room, na.rm = TRUE), lower)
  space$upper <- ifelse(is.na(upper), pmax(most, lower + room, na.rm = TRUE), upper)
  space[c("lower", "upper")] <- lapply(space[c("lower", "upper")], as.double)
  space
}

#' Move some of the bounds, and with them the starts
#'
#' @inheritParams bound_by_path
#' @param moved Logical vector: the parameters concerned.
#' @param lower,upper Numeric vectors in standard coordinates.
#' @noRd
with_bounds <- function(space, moved, lower = space$lower, upper = space$upper) {
  space$lower[moved] <- lower[moved]
  space$upper[moved] <- upper[moved]
  starts <- c("from", "to", "given")
  replace(space, starts, lapply(space[starts], clamp, space$lower, space$upper))
}

#' Expand a bound to one value for each free parameter, `NA` where the default applies
#'
#' @param bound The argument, any R object.
#' @param name String, the argument's name.
#' @param space List from `search_space()`.
#' @noRd
bound_by_path <- function(bound, name, space) {
  if (is.null(bound)) {
    return(rep(NA_real_, length(space$path)))
  }
  paths <- names(bound)
  if (is.null(paths) && length(bound) == 1L) {
    return(ifelse(space$positive, check_number(bound, name, "positive"), NA_real_))
  }
  values <- check_numbers(bound, name)
  if (!has_distinct_names(paths)) {
    refuse("`", name, "` must be one number, or name each of its values once by path.")
  }
  check_paths(paths, name, space$table$path[space$table$block != "gamma"])
  values <- values[match(space$path, paths)]
  for (i in which(space$positive & values <= 0)) {
    check_number(values[i], paste0(name, "[\"", space$path[i], "\"]"), "positive")
  }
  values
}

#' Refuse a positive starting value outside bounds that the user set
#'
#' A caller that chose the starts itself can take the restart `move_start`. The search then begins
#' at the nearer bound.
#'
#' @inheritParams bound_by_path
#' @inheritParams search_space
#' @param skip Character vector of paths whose start the user did not give.
#' @noRd
check_start_within <- function(space, lower, upper, skip = NULL) {
  slack <- 1 + 1e-12 # an earlier fit that ended on a bound may have rounded past it
  below <- space$value * slack < bound_by_path(lower, "lower", space) &
    space$path != "noise_variance"
  above <- space$value / slack > bound_by_path(upper, "upper", space)
  outside <- setdiff(space$path[which(space$positive & (below | above))], skip)
  if (length(outside) > 0L) {
    withRestarts(move_start = function() NULL, stop_gp(c("start", "validation"), paste0(
      "The starting value of ", format_names(outside), " lies outside `lower` and `upper`. ",
      "Start within the bounds, or widen them."
    )))
  }
}

#' @inheritParams bound_by_path
#' @param values Numeric vector: the free parameters on their natural scale.
#' @noRd
to_standard <- function(space, values) {
  par <- (values - space$origin) / space$scale
  par[space$positive] <- log(values[space$positive]) - log(space$scale[space$positive])
  par
}

#' @inheritParams bound_by_path
#' @param par Numeric vector in standard coordinates.
#' @noRd
to_natural <- function(space, par) {
  par[space$positive] <- exp(par[space$positive])
  space$origin + space$scale * par
}

#' Every parameter's value at a point, in the blocks `kernel`, `observation` and `gamma`
#'
#' @inheritParams to_natural
#' @noRd
values_at <- function(space, par) {
  table <- space$table
  values <- replace(table$value, table$free, to_natural(space, par))
  list(
    kernel = values[table$block == "kernel"], observation = values[table$block == "observation"],
    gamma = if (any(table$block == "gamma")) values[table$block == "gamma"]
  )
}

#' A problem with its specifications moved to a point
#'
#' @inheritParams parameter_table
#' @inheritParams to_natural
#' @noRd
problem_at <- function(problem, space, par) {
  values <- values_at(space, par)
  if (!is.null(problem$kernel)) problem$kernel <- set_kernel_values(problem$kernel, values$kernel)
  problem$observation <- observation_at(problem, values$observation)
  if (length(values$observation) == 0L) {
    return(problem)
  }
  if (is.null(problem[["noise_variance"]])) {
    problem$likelihood <- update_likelihood_parameters(problem$likelihood, values$observation)
  } else {
    problem$noise_variance <- problem$observation[seq_along(problem$noise_variance)]
  }
  problem
}

#' What `session_fit()` takes as `observation`
#'
#' @inheritParams parameter_table
#' @param values Numeric vector: the observation block of `values_at()`.
#' @noRd
observation_at <- function(problem, values) {
  noise <- problem[["noise_variance"]]
  if (length(values) == 0L) {
    problem$observation
  } else if (is.null(noise)) {
    values
  } else if (length(noise) == 1L) {
    rep.int(values, nrow(problem$x))
  } else {
    values * noise
  }
}
