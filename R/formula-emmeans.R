#' Estimated marginal means of formula fits
#'
#' The emmeans package works on a fit from [latentgp()], for marginal means, trends and contrasts.
#' Nothing needs setting up. Fits with three or more classes are refused.
#'
#' As for a smooth term of mgcv, the inputs and the `by` of each `gp()` term are in the reference
#' grid. Numbers are at their means unless `at` or `cov.reduce` says otherwise, and each point of
#' the grid has the `"link"` prediction of [predict.latentgp()]. Random intercepts and slopes,
#' `areal()` terms and known covariances are held at zero, so `type = "response"` describes a
#' typical group and not the average over groups.
#'
#' For zero-inflated counts the rate is the whole mean, extra zeros included.
#'
#' Contrasts of the linear terms have the standard errors and degrees of freedom of
#' [summary.latentgp()]. The uncertainty of a `gp()` term is added wherever it does not cancel.
#' `weights = "proportional"` and its relatives count each row by its prior weight. `nuisance`
#' is for grids without a `gp()` term.
#'
#' @section Further arguments:
#' `emmeans()`, `emtrends()` and `ref_grid()` pass these on:
#'
#' * `exclude_terms`: a character vector of `gp()` terms to hold at zero, their prior mean, named as
#'   for `exclude` in [predict.latentgp()]. Their variables then stay out of the grid. That suits a
#'   spatial field, whose value at the mean of the coordinates is seldom of interest.
#' * `vcov.`: a covariance matrix of the coefficients, or a function of the fit that returns one.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examplesIf requireNamespace("emmeans", quietly = TRUE)
#' growth <- latentgp(weight ~ Diet + gp(Time) + (1 | Chick), ChickWeight, subset = Time %% 4 == 0)
#' emmeans::emmeans(growth, "Diet", at = list(Time = 16))
#' pairs(emmeans::emmeans(growth, "Diet"))
#' @name latentgp_emmeans
NULL

# emmeans hands each of its own arguments to both methods, so they cannot refuse unknown ones.
# nolint start: object_name_linter.

#' @exportS3Method emmeans::recover_data
recover_data.latentgp <- function(object, data = NULL, exclude_terms = NULL, ...) {
  # emmeans shows a string as the reason for its refusal, and hides the message of an error.
  object <- check_fit(object)
  tryCatch(
    {
      check_offered(object$likelihood, "marginal_means")
      grid_data(object, grid_fields(object, exclude_terms), data, ...)
    },
    gaussianprocesses_error = conditionMessage
  )
}

#' @exportS3Method emmeans::emm_basis
emm_basis.latentgp <- function(object, trms, xlev, grid, misc = NULL, exclude_terms = NULL,
                               vcov. = NULL, ...) {
  object <- check_fit(object)
  for (name in intersect(names(misc$attributes), names(grid))) {
    if (!is.object(grid[[name]])) attributes(grid[[name]]) <- misc$attributes[[name]]
  }
  gridded <- grid_fields(object, exclude_terms)
  if (length(gridded) > 0L) check_no_nuisance(grid)
  exclude <- c(setdiff(names(object$fields), gridded), "offset") # emmeans adds offsets itself
  frame <- new_frame(object, grid, exclude)
  design <- linear_design(object, frame)
  errors <- coefficient_errors(object)
  model <- object$gp
  if (!is.null(vcov.)) {
    errors$covariance <- given_covariance(object, vcov., ...)
    model$posterior$points <- NULL
  }
  parts <- if (length(gridded) > 0L) {
    field_values(replace(object, "gp", list(model)), frame_inputs(object, frame, design), exclude)
  } else {
    list(mean = 0, index = 1L, slopes = matrix(0, 1L, nrow(errors$covariance)), covariance = 0)
  }
  # Zero inflation multiplies the mean, and so adds a constant under the log link.
  parts$mean <- parts$mean + log(common_factor(object$likelihood))
  basis <- marginal_basis(object, design, grid_errors(errors, parts, model), parts)
  labels <- emmeans::.std.link.labels(stats::family(object), list())
  # emmeans takes any family with "binomial" in its name for one of probabilities.
  if (likelihood_traits(object$likelihood)$takes_exposure) labels$inv.lbl <- "rate"
  # The inverse link of a grade's latent value is no mean.
  c(basis, list(misc = if (is_ordinal(object$likelihood)) list() else labels))
}

#' The covariance of the estimated coefficients that the user gave
#'
#' @inheritParams term_labels
#' @param vcov. The argument, any R object.
#' @param ... The user's arguments, mixed with those of emmeans. A function gets those it names.
#' @noRd
given_covariance <- function(object, vcov., ...) {
  covariance <- vcov.
  if (is.function(vcov.)) {
    named <- list(...)[intersect(...names(), names(formals(vcov.))[-1L])]
    covariance <- do.call(vcov., c(list(object), named), quote = TRUE)
  }
  estimated <- !object$aliased
  if (is.matrix(covariance) && all(dim(covariance) == length(estimated))) {
    covariance <- covariance[estimated, estimated, drop = FALSE]
  }
  if (!is.matrix(covariance) || !is.numeric(covariance) || any(dim(covariance) != sum(estimated))) {
    refuse(
      "`vcov.` must be, or return, a numeric matrix with a row and a column for each of the ",
      sum(estimated), " coefficient(s), but it gives ", describe(covariance), "."
    )
  }
  covariance
}

# nolint end

#' Refuse the grid that emmeans builds for `nuisance`, which assumes that variables act additively
#'
#' It is not a full cross: it varies the nuisance factors at the first row alone, and so repeats it.
#'
#' @param grid Data frame.
#' @noRd
check_no_nuisance <- function(grid) {
  counts <- vapply(grid, function(values) NROW(unique(values)), 0L)
  if (anyDuplicated(grid) && nrow(unique(grid)) < prod(counts)) {
    refuse("`nuisance` cannot be used with a `gp()` term in the grid. Leave it out.")
  }
}

#' The labels of the fields that the reference grid covers
#'
#' @inheritParams term_labels
#' @param exclude_terms The argument, any R object.
#' @noRd
grid_fields <- function(object, exclude_terms) {
  excluded <- if (!is.null(exclude_terms)) {
    match_terms(object, exclude_terms, "exclude_terms", names(object$fields))
  }
  setdiff(names(Filter(Negate(is_random_term), object$fields)), excluded)
}

#' The data from which emmeans builds its grid, with the attributes that it expects
#'
#' @inheritParams term_labels
#' @param labels Character vector that names the fields in the grid.
#' @param data The user's data frame, or `NULL` for the fitted rows.
#' @param ... Further arguments of `emmeans::recover_data()`.
#' @noRd
grid_data <- function(object, labels, data, ...) {
  variables <- term_variables(attr(object$model, "terms"))
  wanted <- unlist(lapply(object$fields[labels], field_variables))
  variables <- variables[vapply(variables, variable_name, "") %in% wanted]
  terms <- grid_terms(object, variables)
  offset <- object$model[["(offset)"]]
  if (!is.null(data)) {
    offset <- eval(object$offset_call, data, environment(terms))
  } else if (length(object$data_names) > 0L) {
    columns <- intersect(all.vars(terms), c(object$data_names, names(object$model)))
    data <- fitted_variables(object, add_terms(~1, lapply(columns, as.name)), "data")
  }
  call <- object$call
  call$offset <- NULL
  data <- emmeans::recover_data(
    call, terms, if (is.null(data)) object$na.action,
    data = data, frame = object$model, pwts = prior_weights(object$response), ...
  )
  if (!is.data.frame(data)) {
    return(data)
  }
  if (!is.null(offset)) {
    # Versions of emmeans differ over an `offset` argument, but all read an offset() term.
    data$.offset <- offset
    attr(data, "terms") <- grid_terms(object, c(variables, quote(offset(.offset))))
    attr(data, "predictors") <- c(attr(data, "predictors"), ".offset")
  }
  # The means in the grid will be bare numbers, and have to be made dates or durations again.
  measured <- Filter(function(v) is.object(v) && is.double(v) && !inherits(v, "integer64"), c(data))
  structure(data, misc = list(attributes = lapply(measured, function(v) attributes(unname(v[1L])))))
}

#' The linear terms and some more, with the bases and scalings of the fit
#'
#' @inheritParams term_labels
#' @param variables List of language objects.
#' @noRd
grid_terms <- function(object, variables) {
  terms <- stats::terms(add_terms(stats::formula(stats::delete.response(object$terms)), variables))
  whole <- attr(object$model, "terms")
  names <- function(terms) vapply(term_variables(terms), variable_name, "")
  known <- match(names(terms), names(whole))
  bases <- as.list(attr(terms, "variables"))
  bases[1L + which(!is.na(known))] <- as.list(attr(whole, "predvars"))[1L + known[!is.na(known)]]
  structure(terms, predvars = as.call(bases))
}

#' @param formula One-sided formula.
#' @inheritParams grid_terms
#' @noRd
add_terms <- function(formula, variables) {
  for (variable in variables) formula[[2L]] <- call("+", formula[[2L]], variable)
  formula
}

#' The posterior of the sum of the fields in a grid, given the coefficients
#'
#' @inheritParams without_terms
#' @return A list: the `mean` at each distinct place, the `index` of each row's place, the `slopes`
#'   of that mean in the coefficients, and the `covariance` that is left once they are known; and
#'   all but `index` again for each of `at_points()`, as `nearby`, and for any `rival`.
#' @noRd
field_values <- function(object, x, exclude) {
  linear <- object$gp$mean$columns
  x[, c(linear, ncol(x))] <- 0
  places <- distinct_rows(x, rep(TRUE, ncol(x)))
  own <- seq_along(places$first)
  # With R'R the precision of the coefficients, R beta has unit variances. A further row for each of
  # its elements shows how it varies with the fields. It is scaled until the fields in that row are
  # lost to rounding, whatever the unit of the response.
  root <- object$gp$posterior$coefficient_factor
  if (is.null(root)) root <- matrix(0, 0L, length(linear))
  scale <- 2^200
  x <- x[c(places$first, rep(places$first[1L], nrow(root))), , drop = FALSE]
  x[-own, linear] <- scale * root
  target <- without_terms(object, x, exclude)
  given_coefficients <- function(latent) {
    joint <- latent$joint
    # `scale` is divided out by the factor of that same matrix, since a field that offsets the
    # intercept can have 1e7 times the variance of their sum, and would magnify any mismatch.
    shared <- slopes <- joint[own, -own, drop = FALSE]
    if (nrow(root) > 0L) {
      factor <- chol(joint[-own, -own])
      shared <- t(backsolve(factor, t(shared), transpose = TRUE))
      slopes <- t(backsolve(factor, t(shared))) %*% (scale * root)
    }
    covariance <- joint[own, own, drop = FALSE] - tcrossprod(shared)
    list(mean = latent$mean[own], slopes = slopes, covariance = covariance)
  }
  latent <- latent_posterior(target$model, target$x, joint = TRUE, integrate = TRUE)
  read <- read_predictions(target$model, target$x, joint = TRUE)
  latent <- with_nearby(latent, target$model, read)
  c(given_coefficients(latent), list(
    index = places$index, nearby = lapply(latent[["nearby"]], given_coefficients),
    rival = if (!is.null(latent[["rival"]])) given_coefficients(latent$rival)
  ))
}

#' Extend the errors of the coefficients to the fields' values
#'
#' @inheritParams contrast_df
#' @param fields List like that of `field_values()`.
#' @param model The fit's model, without its points if the user gave the covariance.
#' @noRd
grid_errors <- function(errors, fields, model) {
  joint <- function(coefficients, fields) {
    loadings <- rbind(diag(nrow(coefficients)), fields$slopes)
    covariance <- loadings %*% tcrossprod(coefficients, loadings)
    own <- nrow(coefficients) + seq_len(nrow(fields$slopes))
    covariance[own, own] <- covariance[own, own] + fields$covariance
    covariance
  }
  points <- coefficient_points(model)
  nearby <- fields[["nearby"]]
  if (length(nearby) == 0L) nearby <- rep(list(fields), 1L + length(points$axis))
  if (!is.null(errors[["points"]])) {
    moved <- if (has_posterior(model)) nearby[-1L] else list(fields)
    errors$points$covariances <- if (length(errors$points$axis) > 0L) {
      Map(joint, errors$points$covariances, moved)
    }
    errors$points$covariance <- joint(errors$points$covariance, fields)
  }
  if (length(points$axis) == 0L && is.null(points[["rival"]])) {
    return(replace(errors, "covariance", list(joint(errors$covariance, fields))))
  }
  means <- do.call(cbind, lapply(nearby, `[[`, "mean"))
  factors <- log(point_mean_factors(model))
  shifts <- t(t(means[, -1L, drop = FALSE] - means[, 1L]) + factors[-1L] - factors[1L])
  own <- joint(stats::vcov(model), fields)
  errors$covariance <- own + tcrossprod(weighted_shifts(rbind(points$shifts, shifts), points))
  rival <- points[["rival"]]
  if (!is.null(rival)) {
    rough <- if (is.null(fields[["rival"]])) fields else fields$rival
    errors$covariance <- errors$covariance + added_by_rival(
      rival$share, own, joint(rival$covariance, rough), c(rival$shift, rough$mean - fields$mean)
    )
  }
  errors
}

#' A linear model for emmeans, whose parameters are the coefficients and then the fields' values
#'
#' @inheritParams frame_inputs
#' @param errors List from `grid_errors()`.
#' @inheritParams grid_errors
#' @noRd
marginal_basis <- function(object, design, errors, fields) {
  count <- length(fields$mean)
  places <- diag(count)[rep_len(fields$index, nrow(design)), , drop = FALSE]
  unknown <- estimability::all.estble
  if (any(object$aliased)) {
    unknown <- estimability::nonest.basis(stats::model.matrix(object)[object$used, , drop = FALSE])
    unknown <- rbind(unknown, matrix(0, count, ncol(unknown)))
  }
  list(
    X = structure(cbind(design, places), assign = c(attr(design, "assign"), integer(count))),
    bhat = c(unname(stats::coef(object)), fields$mean), nbasis = unknown,
    V = errors$covariance,
    # emmeans strips `dffun` of its environment, so what that calls travels in `dfargs`.
    dffun = function(k, dfargs) dfargs$df(dfargs$errors, rbind(k)),
    dfargs = list(df = joint_df, errors = errors)
  )
}
