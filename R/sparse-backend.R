# Readying a problem's back end: a sparse structure, or for a large dense problem a rough one that
# serves as a preconditioner.

# Below this many rows, factorizing at every Newton step is faster than iterating.
least_preconditioned_rows <- 400L

# The `dense_cost()` of 3,000 binary rows, or 800 of 26 classes, whose search takes about a minute.
most_dense_cost <- 5e8

#' Run `action(session)` on the back end that a problem asks for
#'
#' @param problem List from `new_problem()`.
#' @param action Function of the session.
#' @noRd
with_backend <- function(problem, action) {
  with_recovery(settle_backend(problem), action)
}

#' Run `action(session)`, again with a richer structure if a sparse factorization breaks down
#'
#' @inheritParams with_backend
#' @param attempts Whole number of repeats left.
#' @noRd
with_recovery <- function(problem, action, attempts = 4L) {
  if (is.null(problem[["sparse"]]) || attempts == 0L) {
    return(with_session(problem, action))
  }
  tryCatch(with_session(problem, action), gaussianprocesses_numerical_error = function(error) {
    sizes <- problem$approximation
    sizes$neighbors <- max(sizes$neighbors, min(sizes$neighbors + 10L, 60L))
    sizes$nugget <- 10 * sizes$nugget
    sizes$threshold <- if (!is.null(problem$sparse$threshold)) problem$sparse$threshold / 9
    with_recovery(with_sizes(problem, sizes), action, attempts - 1L)
  })
}

#' Ready a problem's back end for its kernel
#'
#' @inheritParams with_backend
#' @param gamma Numeric vector: rough coefficients, under which sizes are compared.
#' @noRd
settle_backend <- function(problem, gamma = rough_coefficients(problem)) {
  if (is.null(problem$kernel)) {
    return(problem)
  }
  if (is.null(problem$approximation)) {
    return(with_preconditioner(problem))
  }
  weights <- site_weights(problem)
  terms <- sparse_terms(problem, weights)
  sizes <- problem$approximation
  budget <- sparse_budget(problem)
  sizes$or_dense <- NULL
  sizes$nugget <- choose_nugget(problem, terms, weights)
  if (is.null(sizes$neighbors) || is.null(sizes$rank)) {
    sizes <- choose_sizes(problem, terms, sizes, gamma, budget)
  }
  sparse <- tryCatch(
    if (!is.null(sizes)) with_sizes(problem, sizes, terms, weights),
    gaussianprocesses_numerical_error = function(error) if (!is.finite(budget)) stop(error)
  )
  if (is.null(sparse) || is.finite(budget) && !is_preferable(sparse, budget)) {
    return(with_preconditioner(replace(problem, "approximation", list(NULL))))
  }
  with_sufficient_rows(sparse)
}

#' What a sparse fit may cost before the dense one takes its place
#'
#' @inheritParams with_backend
#' @noRd
sparse_budget <- function(problem) {
  # A dense fit with its gradient holds four matrices.
  optional <- isTRUE(problem$approximation[["or_dense"]]) &&
    32 * as.double(nrow(problem$x))^2 < memory_limit()
  if (optional) dense_cost(problem) else Inf
}

#' Whether a sparse structure is enough cheaper than the dense model
#'
#' Too few knots for noise-free data spoil the likelihood rather than the predictions. That is worth
#' mending for up to ten times the work, the gain that the sparse back end aims at.
#'
#' @param problem List from `with_sizes()`.
#' @param budget Number from `sparse_budget()`.
#' @noRd
is_preferable <- function(problem, budget) {
  cost <- sparse_cost(problem)
  10 * cost <= budget || cost <= budget && !lacks_knots(problem)
}

#' Settle on the dense back end at once, if that is allowed and the sparse one promises no gain
#'
#' @inheritParams with_backend
#' @noRd
with_cheaper_backend <- function(problem) {
  sizes <- classifier_approximation(problem)
  # The variances under a large classifier's fixed sizes are too rough for variational sites.
  is_fixed <- !is.null(sizes) && !identical(sizes, problem$approximation)
  if (is_fixed && uses_ep(problem$method)) problem$method <- "ep"
  problem["approximation"] <- list(sizes)
  budget <- sparse_budget(problem)
  noise_free <- is.finite(budget) && problem$method == "gaussian" && min(problem$observation) == 0
  if (noise_free || is.finite(budget) && !sparse_pays(problem, budget)) {
    problem["approximation"] <- list(NULL)
  }
  problem
}

#' A problem's `approximation`, after the choices that hold only for two or more classes
#'
#' For a field of many columns, no sizes that cost less than the dense model agree with it, so none
#' are searched for. A class says little about its latent value, so small ones predict well: the
#' neighbours hold sharp boundaries, and the rank a smooth trend. On spam, letters and a noisy
#' simulation, twice the sizes did little better. Many classes cannot afford a rank each.
#'
#' @inheritParams with_backend
#' @noRd
classifier_approximation <- function(problem) {
  sizes <- problem$approximation
  classes <- problem$functions
  if (!isTRUE(sizes[["or_dense"]]) || problem$method == "gaussian" ||
        classes == 1L && !is_binary(problem$likelihood, problem$data$trials)) {
    sizes
  } else if (dense_cost(problem) <= most_dense_cost) {
    # Only the dense back end has exact variances and EP for several latent functions.
    if (classes == 1L) sizes
  } else if (has_few_dimensions(rough_terms(problem))) {
    sizes
  } else if (classes <= 8L) {
    sparse_approximation(5L, 32L)
  } else {
    sparse_approximation(10L, 0L)
  }
}

#' Give a problem a sparse structure
#'
#' @inheritParams sparse_structure
#' @noRd
with_sizes <- function(problem, sizes, terms = sparse_terms(problem, weights),
                       weights = site_weights(problem)) {
  check_bytes(
    sparse_bytes(problem, terms, sizes),
    paste("A sparse model of", nrow(problem$x), "observations"),
    "Give `approximation` fewer `neighbors` or a lower `rank`."
  )
  problem$sparse <- sparse_structure(problem, terms, sizes, weights)
  sizes[c("pivots", "threshold")] <- NULL
  problem$approximation <- sizes
  problem
}

#' Roughly the memory of a sparse fit with its gradient, less any fill
#'
#' @inheritParams sparse_structure
#' @noRd
sparse_bytes <- function(problem, terms, sizes) {
  counts <- effect_counts(terms)
  fields <- is_field(terms)
  width <- 1 + vapply(terms, function(term) max(0, term[["memory"]]), 0)
  width[fields] <- pmin(sizes$neighbors + 1, width[fields])
  rank <- min(sizes$rank, sum(counts[fields]))
  own <- sum(counts * (width^2 + 98 * width)) +
    nrow(problem$x) * (260 + 64 * rank + length(terms) * (36 + 4 * length(terms)))
  # Several latent functions also need a back end that couples them.
  own * (problem$functions + min(problem$functions - 1L, 1L))
}

#' Coefficients from the model without a kernel, or failing that from least squares
#'
#' @inheritParams with_backend
#' @noRd
rough_coefficients <- function(problem) {
  design <- problem$design
  if (design$method == "fixed" || !is.null(problem[["glm"]])) {
    return(problem[["glm"]]$gamma)
  }
  latent <- rough_latent(problem)
  design_crossprod(design, latent - design$offset) / length(latent)
}

#' Give a large dense latent problem a preconditioner
#'
#' In a few dimensions, neighbours capture the covariance best; in many, a low-rank part does.
#'
#' @inheritParams with_backend
#' @noRd
with_preconditioner <- function(problem) {
  is_small <- nrow(problem$x) < least_preconditioned_rows
  if (problem$method == "gaussian" || problem$functions > 1L || is_small) {
    return(problem)
  }
  problem$preconditioner <- preconditioner_structure(problem)
  problem
}

#' @inheritParams with_backend
#' @return A sparse structure, or `NULL` if the terms would make it expensive.
#' @noRd
preconditioner_structure <- function(problem) {
  n <- nrow(problem$x)
  weights <- site_weights(problem)
  terms <- sparse_terms(problem, weights)
  if (sum(effect_counts(terms)) - max(effect_counts(terms)) > n / 8) {
    return(NULL)
  }
  sizes <- if (has_few_dimensions(terms)) {
    list(neighbors = 15L, rank = 0L)
  } else {
    list(neighbors = 0L, rank = min(n %/% 25L, 300L))
  }
  sizes$nugget <- choose_nugget(problem, terms, weights)
  sizes$threshold <- fill_thresholds[1L]
  sparse_structure(problem, terms, sizes, weights)
}

#' Whether near neighbours say much about a point, in every field
#'
#' @inheritParams is_field
#' @noRd
has_few_dimensions <- function(terms) {
  all(vapply(terms[is_field(terms)], field_dimensions, 0L) <= 4L)
}

#' @inheritParams core_type
#' @noRd
field_dimensions <- function(term) {
  ncol(.Call(ffi_embed, term$core, term$locations[1L, , drop = FALSE]))
}
