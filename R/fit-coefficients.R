# Maximum-likelihood coefficients of latent models.

#' Fit the generalized linear model: the same problem with no kernel and a flat prior
#'
#' @param problem List from `latent_problem()`, with coefficients that are not fixed.
#' @return A list: `gamma`, `latent`, and the names of any coefficients that are `unbounded`.
#' @noRd
fit_without_kernel <- function(problem) {
  problem["kernel"] <- list(NULL)
  problem$method <- "fisher"
  problem$max_iterations <- 100L
  problem$tolerance <- 1e-14
  problem <- with_layer(with_noise_for_all(problem), TRUE)
  with_session(problem, function(session) {
    fit <- session_fit(session, start = likelihood_start(problem$likelihood, problem$data))
    layer <- .Call(ffi_session_coefficients, session$handle)
    # Responses in their own units can be separated only by censoring, under a normal error.
    in_units <- likelihood_traits(problem$likelihood)$latent_in_response_units
    variance <- if (in_units) problem$likelihood$parameters[["variance"]] else 1
    list(
      gamma = layer$estimate, latent = fit$latent,
      unbounded = if (!is.null(variance)) {
        unbounded_coefficients(problem$design, layer$root * sqrt(variance))
      }
    )
  })
}

#' Widen the noise of a censored family, which without a kernel has to explain all the spread
#'
#' Under a narrow one, Newton's method crawls down the tails, or finds no density there at all.
#'
#' @inheritParams fit_without_kernel
#' @noRd
with_noise_for_all <- function(problem) {
  traits <- likelihood_traits(problem$likelihood)
  if (traits$takes_censoring) {
    power <- if (traits$units[[1L]] == "response sd") 1 / 2 else 1
    problem$observation[1L] <- max(problem$observation[1L], response_scales(problem)$spread^power)
    problem$likelihood <- update_likelihood_parameters(problem$likelihood, problem$observation)
  }
  problem
}

#' Name the coefficients that run off to infinity
#'
#' Under separation, or in a group of zero counts, Newton's method stops only because the
#' information along some direction has vanished.
#'
#' @param design List from `mean_design()`.
#' @param root Upper triangular matrix whose cross-product is the information about `gamma`.
#' @noRd
unbounded_coefficients <- function(design, root) {
  parts <- svd(root, nu = 0L)
  flat <- parts$v[, parts$d^2 < 1e-8, drop = FALSE]
  if (ncol(flat) == 0L) {
    return(NULL)
  }
  moves <- sqrt(rowSums((transform_matrix(design$transform) %*% flat)^2) * colMeans(design$basis^2))
  colnames(design$basis)[moves > 1e-3 * max(moves)]
}

#' @param names Character vector from `unbounded_coefficients()`, or `NULL`.
#' @param way_out String: the advice, up to an example of a prior.
#' @noRd
warn_about_separation <- function(names, way_out = "Give them a prior,") {
  if (length(names) > 0L) {
    warn_gp("separation", c(
      "No finite estimate exists for the coefficient(s) ", format_names(names), ": they separate ",
      "the classes, or describe a group whose responses are all zero or all censored. ", way_out,
      " such as `", argument = "", "coefficient_prior(0, 4)`."
    ), coefficients = names)
  }
}

#' Refuse to learn a kernel by integrating over coefficients that have no finite estimate
#'
#' The integral diverges, so its approximation reflects only where Newton's method stopped.
#'
#' @param problem List from `latent_problem()`.
#' @noRd
check_restricted_likelihood <- function(problem) {
  names <- problem[["glm"]]$unbounded
  if (length(names) > 0L && is_integrated(problem$design) && !is.null(problem$kernel)) {
    refuse(
      "REML and vague priors need finite coefficients, but no finite estimate exists for ",
      format_names(names), ". Use maximum likelihood, or give the `coefficients` a prior such as ",
      "`coefficient_prior(0, 4)`."
    )
  }
}

#' Maximize the approximate marginal likelihood over the coefficients alone
#'
#' @param session List from `with_session()`.
#' @param glm List from `fit_without_kernel()`.
#' @return The last `session_fit()`, with the search's `optimization` record.
#' @noRd
search_coefficients <- function(session, glm) {
  fit <- session_fit(session, gamma = glm$gamma)
  # One unit of the search is about one standard error, whatever the units of the response.
  unit <- 1 / sqrt(pmax(diag(coefficient_information(session)), 0))
  if (!likelihood_traits(session$problem$likelihood)$latent_in_response_units) {
    unit <- pmin(unit, 1)
  }
  objective <- list(
    value = function(par) {
      value_or_failure({
        gamma <- glm$gamma + unit * par
        if (!identical(gamma, fit$gamma)) {
          start <- fit$latent
          fit$gamma <<- NULL # the session is of no use until this fit succeeds
          fit <<- session_fit(session, gamma = gamma, start = start)
        }
        fit$value
      })
    },
    gradient = function() unit * session_gradient(session, kernel = FALSE)$gamma,
    information = function() tcrossprod(unit) * coefficient_information(session)
  )
  found <- maximize(objective, numeric(length(unit)), tolerance = 1e-14)
  fit$optimization <- found[c("converged", "iterations", "message")]
  fit
}
