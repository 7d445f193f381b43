# Choosing the sizes of a sparse approximation by comparison with richer ones.

# Each size climbs its ladder. The top rung serves only as the comparison for the one below it.
size_ladders <- list(
  neighbors = c(20L, 30L, 40L, 60L, 90L), rank = c(0L, 64L, 128L, 256L, 500L, 750L)
)
most_whole_locations <- 4000L
# The `posterior_difference()` within which two approximations agree. The richer one shares up to
# half of the error, so 0.05 keeps means within 0.1 standard errors of dense ones. Sizes that can
# still grow keep a margin below that, and the others may use it up.
posterior_limits <- c(mean = 0.04, sd = 0.04)
limit_margin <- 0.05 / 0.04
# Fine enough that the fill plays no part in a comparison of sizes.
trial_threshold <- 2e-4

#' Grow the sizes left open until a richer approximation agrees
#'
#' @inheritParams with_sizes
#' @inheritParams settle_backend
#' @param budget Number from `sparse_budget()`.
#' @return `NULL` if no sizes within a finite budget agree. Otherwise `sizes`, complete, with the
#'   `pivots` that were checked, the estimated `error`, and whether they stopped `at_limit`.
#' @noRd
choose_sizes <- function(problem, terms, sizes, gamma, budget) {
  open <- names(size_ladders)[c(is.null(sizes$neighbors), is.null(sizes$rank))]
  for (name in open) sizes[[name]] <- size_ladders[[name]][1L]
  if (!any(is_field(terms))) {
    sizes[c("error", "at_limit")] <- list(c(mean = 0, sd = 0, log_likelihood = 0), FALSE)
    return(sizes)
  }
  trial <- size_trial(problem, terms, gamma)
  repeat {
    reference <- trial$fit(richer_sizes(sizes, open), reference = TRUE)
    relative_error <- function(candidate) {
      max(fit_difference(trial$fit(candidate), reference) / trial$limits)
    }
    if (relative_error(sizes) <= 1) break
    options <- Filter(Negate(is.null), lapply(open, next_sizes, sizes, problem, terms))
    costs <- vapply(options, function(option) sparse_cost(problem, terms, option), 0)
    options <- options[order(costs)][sort(costs) <= budget]
    if (length(options) == 0L) break
    sizes <- best_sizes(options, relative_error)
  }
  at_limit <- relative_error(sizes) > limit_margin
  if (at_limit && is.finite(budget)) {
    return(NULL)
  }
  if ("neighbors" %in% open) sizes <- without_idle_neighbors(sizes, relative_error)
  fit <- trial$fit(sizes)
  error <- fit_difference(fit, reference)
  sizes$pivots <- fit$pivots
  # Two likelihoods may agree by chance. Errors in the means move them by about this much.
  error[["log_likelihood"]] <-
    max(error[["log_likelihood"]], error[["mean"]] * sqrt(fit$freedom) / length(fit$sd))
  if (all(is.finite(error))) sizes$error <- error
  sizes$at_limit <- at_limit
  sizes
}

#' The first of some sizes that is well within the limits, or else the most accurate
#'
#' One that only just agrees would seldom agree with the richer reference that follows.
#'
#' @param options List of sizes, cheapest first.
#' @inheritParams without_idle_neighbors
#' @noRd
best_sizes <- function(options, relative_error) {
  enough <- Find(function(sizes) relative_error(sizes) <= 1 / 2, options)
  if (is.null(enough)) options[[which.min(vapply(options, relative_error, 1))]] else enough
}

#' Drop neighbours that helped at a low rank but are idle at a high one, where they cost the most
#'
#' @inheritParams with_sizes
#' @param relative_error Function of sizes: their error, as a share of what is allowed.
#' @noRd
without_idle_neighbors <- function(sizes, relative_error) {
  for (fewer in rev(size_ladders$neighbors[size_ladders$neighbors < sizes$neighbors])) {
    if (relative_error(replace(sizes, "neighbors", fewer)) > 1) break
    sizes$neighbors <- fewer
  }
  sizes
}

#' A model's approximation, with the errors that only the finished fit shows added to its estimate
#'
#' @param model Model of either class.
#' @noRd
with_final_error <- function(model) {
  sizes <- model$approximation
  if (is.null(sizes[["error"]])) {
    return(sizes)
  }
  structure <- model$posterior$structure
  weight <- mean(if (is_latent(model)) model$curvature else 1 / model$training_noise_variance)
  # A nugget acts as more noise, which costs an observation at most half of its share.
  terms <- current_terms(model, structure)
  nuggets <- vapply(terms, function(term) {
    guard <- if (term$kind == "graph") 0 else nugget_guard * term_variance(term)
    (term$nugget + guard) * multiplier_size(term, model$x)
  }, 0)
  of_knots <- knot_error(model, terms, weight)
  others <- (structure$error + of_knots) / nrow(model$x)
  sizes$at_limit <- sizes$at_limit || lacks_knots(model, of_knots)
  sizes$error <- pmax(sizes$error, c(structure$reach_error, 0)) +
    c(0, 0, others + sum(nuggets) * weight / 2)
  sizes
}

#' @param sizes A model's `approximation`, perhaps `NULL`.
#' @noRd
warn_about_sizes <- function(sizes) {
  if (isTRUE(sizes[["at_limit"]])) {
    error <- sizes[["error"]]
    warn_gp("approximation", paste0(
      "The sparse approximation reached its automatic limit, ", format(sizes), ", and still ",
      "differs from a richer one", if (!is.null(error)) paste0(" (", error_line(error), ")"),
      ". Give `approximation` larger sizes, or use `approximation = NULL`."
    ), error = error)
  }
}

#' One size a rung higher, or `NULL` at the limit of the ladder or of memory
#'
#' @param name String, a name in `size_ladders`.
#' @inheritParams with_sizes
#' @noRd
next_sizes <- function(name, sizes, problem, terms) {
  ladder <- size_ladders[[name]]
  rung <- match(sizes[[name]], ladder) + 1L
  sizes[[name]] <- ladder[rung]
  if (rung < length(ladder) && sparse_bytes(problem, terms, sizes) < memory_limit() / 2) sizes
}

#' @inheritParams with_sizes
#' @param open Character vector: the sizes to double.
#' @noRd
richer_sizes <- function(sizes, open) {
  for (name in open) {
    ladder <- size_ladders[[name]]
    sizes[[name]] <- ladder[min(which(ladder > 1.9 * sizes[[name]]), length(ladder))]
  }
  sizes
}

#' How far apart two trial fits are; infinitely, if one failed
#'
#' @param fit,reference Lists from `trial_fit()`.
#' @noRd
fit_difference <- function(fit, reference) {
  if (is.null(fit$value) || is.null(reference$value)) {
    return(c(mean = Inf, sd = Inf, log_likelihood = Inf))
  }
  c(
    posterior_difference(fit, reference),
    log_likelihood = abs(fit$value - reference$value) / length(fit$sd)
  )
}

#' Root-mean-square differences: of means in standard deviations, and of those as a share
#'
#' @param fit,reference Lists of `latent` and `sd`.
#' @noRd
posterior_difference <- function(fit, reference) {
  # A row whose terms are all multiplied by zero has no variance.
  size <- function(difference) sqrt(mean((difference / pmax(reference$sd, 1e-150))^2))
  c(mean = size(fit$latent - reference$latent), sd = size(fit$sd - reference$sd))
}

#' A part of the data of bounded size, on which sizes can be tried
#'
#' @inheritParams choose_sizes
#' @return A list: `fit(sizes, reference)`, which remembers its results, and the `limits` within
#'   which two fits agree.
#' @noRd
size_trial <- function(problem, terms, gamma) {
  largest <- terms[[which.max(effect_counts(terms) * is_field(terms))]]
  whole <- nrow(largest$locations) <= most_whole_locations
  rows <- if (whole) seq_len(nrow(problem$x)) else trial_rows(largest)
  part <- trial_problem(problem, rows, gamma)
  weights <- site_weights(part)
  part_terms <- if (whole) terms else sparse_terms(part, weights)
  fits <- list()
  importance <- NULL
  fit <- function(sizes, reference = FALSE) {
    # A candidate has the pivots that the whole data would give it. The reference does better to
    # spend them all on the part.
    own <- whole || reference
    key <- paste(sizes$neighbors, sizes$rank, own)
    if (is.null(fits[[key]])) {
      sizes$pivots <- if (own) {
        choose_pivots(part_terms, sizes$rank, importance)
      } else {
        choose_pivots(terms, sizes$rank)
      }
      sizes$threshold <- trial_threshold
      found <- trial_fit(with_sizes(part, sizes, part_terms, weights))
      if (!is.null(found$value)) {
        importance <<- found$importance
        if (part$method != "gaussian") part$start <<- found$latent
      }
      fits[[key]] <<- c(found, list(pivots = sizes$pivots))
    }
    fits[[key]]
  }
  limits <- c(posterior_limits, if (whole) max(0.5 / length(rows), 1e-5) else 2e-3)
  list(fit = fit, limits = limits)
}

#' The rows at three compact groups of locations, and at a thin sample of all
#'
#' @param term A field from `sparse_terms()`.
#' @noRd
trial_rows <- function(term) {
  count <- nrow(term$locations)
  space <- t(.Call(ffi_embed, term$core, term$locations))
  groups <- lapply(ceiling(count * c(1, 3, 5) / 6), function(centre) {
    distance <- colSums((space - space[, centre])^2)
    utils::head(which(distance <= sort.int(distance, partial = 500L)[500L]), 500L)
  })
  chosen <- logical(count)
  chosen[c(unlist(groups), spread_positions(count, 500L))] <- TRUE
  if (!is.null(term$support)) chosen <- chosen[term$support[2L, ] + 1L]
  which(chosen[term$cell + 1L])
}

#' Some rows of a problem, with the coefficients fixed
#'
#' @inheritParams settle_backend
#' @param rows Integer vector.
#' @noRd
trial_problem <- function(problem, rows, gamma) {
  problem$design <- list(method = "fixed", offset = prior_mean(problem$design, gamma))
  problem <- one_class_problem(problem)
  if (uses_ep(problem$method)) problem$method <- "laplace"
  if (problem$method != "gaussian") problem$tolerance <- 1e-6
  subset_problem(problem, rows)
}

#' The `value`, `latent`, `sd` and degrees of `freedom` of a fit, or an empty list if it fails
#'
#' Its `importance` steers later pivots to the informative observations.
#'
#' @param problem List from `with_sizes()`.
#' @noRd
trial_fit <- function(problem) {
  tryCatch(
    with_session(problem, function(session) {
      fit <- session_fit(session)
      if (problem$method == "gaussian") {
        noise <- problem$observation
        left <- noise * .Call(ffi_session_precision_diagonal, session$handle, TRUE)
        variance <- noise * pmax(1 - left, .Machine$double.eps)
        precision <- 1 / noise
      } else {
        variance <- .Call(ffi_session_marginals, session$handle)$variance
        precision <- .Call(ffi_session_finish, session$handle)$weights
      }
      typical <- max(stats::quantile(precision, 0.9, names = FALSE), .Machine$double.xmin)
      importance <- pmin(precision / typical, 1) + 1e-3
      list(
        value = fit$value, latent = fit$latent, sd = sqrt(variance), importance = importance,
        freedom = sum(precision * variance)
      )
    }),
    gaussianprocesses_numerical_error = function(error) list()
  )
}
