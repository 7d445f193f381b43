# From the parameters that were searched to those that users read: standard deviations for
# variances, correlations for loadings, an angle and two ranges for a stretch.

#' Describe some reported parameters
#'
#' @param parameter Character vector of their names.
#' @param coordinate Numeric vector: their values on the scale on which intervals are symmetric.
#' @param link Character vector that names that scale, from `inverse_links`.
#' @param kind,path Character vectors: their keys in `bound_meanings`.
#' @param unit Character vector.
#' @return A list of those vectors, recycled to one length.
#' @noRd
reported_rows <- function(parameter, coordinate, link, kind, unit = "", path = "") {
  lapply(
    list(
      parameter = parameter, coordinate = coordinate, link = link, kind = kind, unit = unit,
      path = path
    ),
    rep_len, length(parameter)
  )
}

inverse_links <- list(
  identity = identity, log = exp, logit = stats::plogis, atanh = tanh,
  logit_above_one = function(x) 1 + stats::plogis(x),
  loglog = function(x) exp(-exp(-x)), direction = function(x) x * 180 / pi
)

#' @param a,b Lists from `reported_rows()`.
#' @noRd
bind_rows <- function(a, b) {
  Map(c, a, b)
}

#' Report parameters as they are, but variances as standard deviations and odds as probabilities
#'
#' @param rows Some rows of `fitted_parameters()`, as a list.
#' @param kept The index of those to report.
#' @noRd
plain_rows <- function(rows, kept = seq_along(rows$path)) {
  rows <- lapply(rows, `[`, kept)
  coordinate <- replace(rows$value, rows$positive, log(rows$value[rows$positive]))
  link <- c("identity", "log")[1L + rows$positive]
  reported_rows(
    rows$parameter, coordinate / (1 + endsWith(rows$parameter, "sd")),
    link, rows$kind, rows$unit, rows$path
  )
}

#' Report the parameters of one part, with their derivatives
#'
#' @param report Function of `rows` that gives `reported_rows()`.
#' @inheritParams plain_rows
#' @return The reported rows, with their `slopes`: a matrix of the derivatives of their coordinates
#'   in those of the search, which are 0 for a parameter that is held.
#' @noRd
with_slopes <- function(report, rows) {
  reported <- report(rows)
  step <- 1e-6 # most maps are linear, and the others get six digits
  slopes <- vapply(seq_along(rows$path), function(j) {
    rows$value[j] <- if (rows$positive[j]) rows$value[j] * exp(step) else rows$value[j] + step
    change <- report(rows)$coordinate - reported$coordinate
    if (rows$status[j] == "held") numeric(length(change)) else change / step
  }, reported$coordinate)
  reported$slopes <- matrix(replace(slopes, !is.finite(slopes), 0), ncol = length(rows$path))
  reported
}

#' Every parameter other than the coefficients, as users read it
#'
#' @inheritParams fitted_parameters
#' @param level Number between 0 and 1 for Wald intervals by the delta method, or `NULL` for none.
#'   Parameters that are held, idle or on a bound have none, and count as known for the others.
#' @return A data frame of `term`, `estimate`, `status` as in `fitted_parameters()`, the columns of
#'   `reported_rows()`, and any `lower` and `upper`.
#' @inheritParams search_information
#' @noRd
reported_parameters <- function(object, level = NULL, curvature = search_curvature(object$gp)) {
  searched <- fitted_parameters(object)
  table <- reported_table(object, searched)
  slopes <- table$slopes
  table$slopes <- NULL
  natural <- function(coordinate) {
    vapply(seq_along(coordinate), function(i) inverse_links[[table$link[i]]](coordinate[i]), 0)
  }
  table$estimate <- natural(table$coordinate)
  table$status <- reported_status(table, slopes, searched)
  if (is.null(level)) {
    return(table)
  }
  free <- searched$status == ""
  axes <- parameter_axes(object, searched$path[free], curvature)
  slopes <- slopes[, free, drop = FALSE]
  most <- ifelse(table$link == "direction", pi / 2, Inf) # half a turn covers every direction
  end <- function(side) {
    # Each axis is followed whichever way takes the parameter towards this end.
    moves <- pmax(side * slopes %*% axes$up, side * slopes %*% axes$down, 0)
    reach <- pmin(stats::qnorm((1 + level) / 2) * sqrt(rowSums(moves^2)), most)
    natural(table$coordinate + side * ifelse(table$status == "", reach, NA))
  }
  table$lower <- end(-1)
  table$upper <- end(1)
  drops <- object$gp$posterior[["points"]]$zero_drops
  doubtful <- searched$path[free] %in% names(which(drops < stats::qchisq(level, 1) / 2))
  # Variances were set to zero one at a time, which says nothing of a size that several feed.
  feeds <- t(slopes != 0) & searched$kind[free] %in% amplitude_units
  to_zero <- colSums(feeds) == 1L & colSums(feeds & doubtful) == 1L
  table$lower[table$kind %in% amplitude_units & table$status == "" & to_zero] <- 0
  table
}

#' A standard deviation `up` and `down` each principal axis of some parameters
#'
#' @inheritParams reported_parameters
#' @param paths Character vector.
#' @noRd
parameter_axes <- function(object, paths, curvature) {
  if (has_posterior(object$gp)) {
    return(lapply(object$gp$posterior$points[c("up", "down")], `[`, paths, , drop = FALSE))
  }
  root <- if (length(paths) == 0L) {
    matrix(0, 0L, 0L)
  } else {
    inverse_root(search_information(object$gp, curvature)[paths, paths, drop = FALSE])
  }
  list(up = root, down = -root)
}

#' Gather the reported rows of each part and of the likelihood
#'
#' @inheritParams fitted_parameters
#' @param searched Data frame from `fitted_parameters()`.
#' @return A data frame, whose `slopes` are a matrix with a column for each row of `searched`.
#' @noRd
reported_table <- function(object, searched) {
  of_kernel <- searched$path %in% object$parameters$path
  block <- function(own, report) {
    reported <- with_slopes(report, lapply(searched, `[`, own))
    slopes <- matrix(0, length(reported$link), nrow(searched))
    slopes[, own] <- reported$slopes
    reported$term <- rep(searched$term[own][1L], nrow(slopes))
    list(rows = reported[names(reported) != "slopes"], slopes = slopes)
  }
  blocks <- lapply(prefixed_parts(object$fields), function(part) {
    own <- of_kernel & startsWith(searched$path, part$prefix)
    report <- part_kind(part)$report
    if (any(own)) block(own, if (is.null(report)) plain_rows else function(rows) report(part, rows))
  })
  blocks <- c(blocks, list(block(!of_kernel, function(rows) likelihood_rows(object, rows))))
  table <- stack_columns(lapply(blocks, `[[`, "rows"))
  table$slopes <- do.call(rbind, lapply(blocks, `[[`, "slopes"))
  # The factors of a product may each have a range.
  names <- paste(table$term, table$parameter)
  for (name in unique(names[duplicated(names)])) {
    same <- names == name
    table$parameter[same] <- paste(table$parameter[same], seq_len(sum(same)))
  }
  table
}

#' Carry the status of the searched parameters over to the reported ones
#'
#' A parameter on a bound would go on to infinity. It takes a reported one with it if that one's
#' slope is a power such as 1/2 or 1; otherwise the slope has all but vanished at the bound.
#'
#' @param table Data frame from `reported_table()`.
#' @param slopes Its matrix of slopes.
#' @inheritParams reported_table
#' @noRd
reported_status <- function(table, slopes, searched) {
  pull <- c(slopes %*% ((searched$status == "upper") - (searched$status == "lower")))
  status <- c("lower", "", "upper")[2L + (pull > 0.1) - (pull < -0.1)]
  status[table$term %in% vanished_terms(searched) & !table$kind %in% amplitude_units] <- "idle"
  replace(status, rowSums(slopes != 0) == 0, "held")
}

#' The terms all of whose variances are at their lower bounds
#'
#' @inheritParams reported_table
#' @noRd
vanished_terms <- function(searched) {
  sizes <- searched$kind %in% amplitude_units
  setdiff(searched$term[sizes], searched$term[sizes & searched$status != "lower"])
}
