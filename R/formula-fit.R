#' Fit a Gaussian-process model from a formula
#'
#' Works like [glm()], with three more kinds of term: `gp()` for a smooth function of space, time or
#' any other inputs, `(x | group)` for random intercepts and slopes, and `areal()` for neighbouring
#' areas. Their standard deviations and ranges are estimated with the coefficients. No starting
#' values or rescaling are needed.
#'
#' @param formula Formula, such as `cases ~ income + offset(log(people)) + gp(east, north)`. See
#'   [latentgp_terms] for `gp()`, `areal()` and random terms. Other terms are as in [glm()].
#' @param data Data frame, which may be a tibble or hold sf points.
#' @param family A family of stats, a likelihood, or the name of either, such as
#'   `"negative_binomial"`: see "Responses". Those of stats are [gaussian()], [poisson()],
#'   `Gamma("log")`, and [binomial()] with the logit, probit or cloglog link. Left out, it is
#'   ordinal for an ordered factor of three or more levels, and binomial for another factor or a
#'   two-column response.
#' @param weights Non-negative numbers: inverse relative variances for an uncensored Gaussian, gamma
#'   or Tweedie response, as in [glm()]; numbers of trials for binomial and beta-binomial
#'   proportions; and otherwise multipliers of the log density, so that a weight of 2 counts a row
#'   twice.
#' @param subset,na.action,offset,contrasts As in [glm()].
#' @param method String: `"auto"`, or a method of [fit_latent_gp()]. Gaussian responses need none.
#' @param approximation `"auto"`, `"dense"`, `"sparse"`, or a [sparse_approximation()].
#' @param reml `NULL` for the posterior described under "Estimates"; or a flag, for plain REML or
#'   plain maximum likelihood, which other packages can reproduce.
#' @param coefficients `NULL`, or a [coefficient_prior()] for the columns of the model matrix.
#' @param dispformula,ziformula `NULL`, or one-sided formulas for the dispersion and for the chance
#'   of an extra zero, as in glmmTMB, with any terms that `formula` can have: see
#'   [latentgp_predictors].
#' @param se Non-negative numbers, one or one per row, looked for in `data` first: the known
#'   standard errors of Gaussian responses. They are the whole of the noise, so add a term such as
#'   `(1 | study)` for any further variation. With `se = 0`, a `gp()` term runs through the data, to
#'   within a ten-thousandth of their standard deviation. If `se` differs by row, a prediction
#'   interval needs `weights = 1 / se^2` for the new responses.
#' @param start `NULL`, or an earlier fit. If it has the same terms and family, the search starts
#'   from its estimates. [update.latentgp()] gives this when only the data change.
#' @param ... Settings of [optimize_gp()] or [optimize_latent_gp()], such as `control`, `n_starts`,
#'   `fixed`, `priors`, `lower` and `upper`. A fit's `$parameters` lists the paths that those last
#'   four use. A starting value outside the bounds moves within them. `fixed` may be a vector of
#'   values named by path; bare paths need their values from a kernel or likelihood object, or
#'   `noise_variance`. The variance of a [gaussian_likelihood()] serves as `noise_variance`.
#'
#' @section Estimates:
#' With `gp()`, `areal()` or random terms, the coefficients are integrated out, and every other
#' parameter has a weak prior that is scaled by the data. Estimates and predictions are those at the
#' posterior mode of these parameters. Every standard error, interval and test allows for their
#' uncertainty, so that 95% intervals cover about 95% of the time even with few rows or groups.
#' For a Matern 3/2 kernel whose range is estimated, they also allow that the function is as rough
#' as the exponential kernel's, as far as the data leave that open.
#' `vignette("methods", package = "latentgp")` gives the priors and the measured coverage.
#'
#' `priors` replaces the weak priors that it names, and `priors = list()` removes all of them.
#' [logLik()], [AIC()] and [anova()] use the maximum of the likelihood, without any prior.
#' Coefficients that have no finite estimate, such as that of a group whose counts are all zero, get
#' a weak prior too, with a warning.
#'
#' With `reml = FALSE` or `reml = TRUE`, only the priors that you give apply, and predictions treat
#' the standard deviations and ranges as known. Their intervals are then too short on small data.
#' Only REML fits with the same linear terms are comparable.
#'
#' @section Responses:
#' | Response | `family` | See |
#' |:--|:--|:--|
#' | Measurements | `"gaussian"`, `"student_t"` | [gp_likelihoods] |
#' | Counts | `"poisson"`, `"negative_binomial"` | [more_likelihoods] |
#' | Counts with extra zeros | `"zero_inflated_poisson"` and its kin | [more_likelihoods] |
#' | Successes | `"binomial"`, `"beta_binomial"` | [amount_likelihoods] |
#' | Proportions | `"beta"` | [amount_likelihoods] |
#' | Positive amounts | `"gamma"`, `"lognormal"` | [more_likelihoods] |
#' | Amounts with zeros | `"tweedie"` | [amount_likelihoods] |
#' | Zeros apart, then amounts | `"delta_gamma"`, `"delta_lognormal"` | [latentgp_hurdle] |
#' | Zeros apart, then counts | `"hurdle_poisson"`, `"hurdle_negative_binomial"` | The same |
#' | Counts from 1 up | `"truncated_poisson"` and its kin | [truncated_likelihoods] |
#' | Censored values | `"weibull"`, `"lognormal"`, `"gaussian"` | [survival_likelihoods] |
#' | Grades | `"ordinal"` | [ordinal_likelihood()] |
#' | Classes | `"categorical"` | [categorical_likelihood()] |
#'
#' The family objects of glmmTMB, sdmTMB, mgcv and MASS are accepted for the same models, such as
#' `nbinom2()`, `delta_gamma()` and `tw()`. A parameter that such an object fixes is held.
#'
#' A binomial response is 0 and 1, logical, a factor whose second level is the success,
#' `cbind(successes, failures)`, or proportions with the trials as `weights`. A factor with three or
#' more unordered levels gets [categorical_likelihood()], with coefficients measured from the first;
#' `glm()` would instead merge all levels after the first.
#'
#' Text is read as a factor, in alphabetical order in every locale. A response whose class says more
#' than its numbers, such as a compass direction, is refused.
#'
#' Without `gp()` or random terms, Gaussian, binomial and Poisson fits have the coefficients and
#' likelihood of `glm()`. They have its standard errors too, except under the probit and cloglog
#' links: there they come from the observed information, and `glm()`'s from the expected.
#' Coefficients that the data cannot tell apart are `NA`, and so are predictions at new data that
#' would need them.
#'
#' @section Classes and units:
#' A fit remembers the class, unit, time zone and reference system of each column, and converts new
#' data to match or refuses them. Plain numbers in place of durations or quantities are taken to be
#' in the fit's unit. Groups and levels are matched by value, so the number 100000 is the level
#' `"1e+05"`, and a time is the same in any zone. In an expression such as `day - min(day)`, means,
#' quantiles and the like keep their values from the fitted data.
#'
#' @section Automatic choices:
#' The print-out names what `"auto"` chose.
#'
#' * `method`: `"laplace"` without `gp()` and random terms (`"fisher"` if the likelihood is not
#'   log-concave). Otherwise it is `"corrected"`, whose error is then measured; if that would move a
#'   standard deviation by both 4% and a third of its standard error, the search goes on by `"ep"`.
#'   That happens with few binary responses or small counts for each effect, at any number of rows.
#'   EP needs a log-concave likelihood. For three or more classes, `"corrected"` itself finds the
#'   posterior by EP.
#' * `approximation`: whichever needs fewer operations, by an estimate that is the same on every
#'   machine. Groups, areas and functions of one input are sparse from a few hundred rows on, and a
#'   field of two inputs from about a thousand. A field that would need a large
#'   [sparse_approximation()], as those of many inputs or of noise-free data do, stays dense for
#'   longer. But beyond about 3,000 binary responses, a field of five or more inputs gets 5
#'   neighbours and rank 32, whose error is not checked. For three or more classes, see
#'   [categorical_likelihood()].
#'
#' @section Data from files:
#' A column of numbers that was read as text is refused by name, with the likely cause, such as
#' decimal commas or dates. Categories that are empty, or differ only by spaces, invisible
#' characters, case, encoding or Unicode form, raise a `gaussianprocesses_data_warning`. So does an
#' offset that looks like an exposure without its logarithm.
#'
#' @return A list of class `latentgp`, which can be saved with [saveRDS()]:
#' * `gp`: the model of [optimize_gp()] or [optimize_latent_gp()]. Above 1,000 rows it leaves out
#'   any dense Cholesky factor, which is computed again when a saved fit is first used.
#' * `likelihood`, with its fitted parameters, and the `method` used (`"exact"` if none is needed).
#' * `laplace_error`: if `"auto"` kept the Laplace approximation, its error in [logLik()].
#' * `warnings`: the messages of any warnings of the fit, other than those about bounds.
#' * `parameters`: a data frame that gives the `path` in `gp` of each `term`'s `parameter`.
#' * `call`, `formula`, `model` (the model frame), `na.action`, `xlevels` and `contrasts`, as in
#'   `glm()`; and `terms`, `assign` and `aliased`, which describe the linear part.
#' * `response`: a list of `y`, coded as numbers, with its `levels`, `trials` and `weights`.
#' * `used`: the rows of `model` that have weight, which are the rows of `gp`.
#' * `fields`: a list for each `gp()`, `areal()` and random term, named by its label.
#'
#' A [hurdle model][latentgp_hurdle] holds two such fits. A fit with a `dispformula` or `ziformula`
#' also has the class [latentgp_predictors]. Other fields are internal.
#' Of the objects in the function that made it, a fit keeps only those that its formula names.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @seealso [predict.latentgp()], [summary.latentgp()], [latentgp_methods].
#' @examples
#' stations <- latentgp(stations ~ mag + gp(long, lat, distance = "greatcircle"),
#'   data = quakes[1:200, ], family = poisson()
#' )
#' summary(stations)
#' predict(stations, quakes[201:203, ], interval = "prediction")
#'
#' latentgp(weight ~ Diet + gp(Time) + (1 | Chick), data = ChickWeight, subset = Time %% 4 == 0)
#' @export
latentgp <- function(formula, data, family = gaussian(), weights, subset,
                     na.action, # nolint: object_name_linter.
                     offset, method = "auto", approximation = "auto", reml = NULL,
                     contrasts = NULL, coefficients = NULL, ..., dispformula = NULL,
                     ziformula = NULL, se = NULL, start = NULL) {
  check_supplied(c(formula = missing(formula)))
  call <- match.call()
  if (is.character(formula)) {
    formula <- with_cause(stats::as.formula(formula, parent.frame()), "`formula` cannot be read")
  }
  if (!inherits(formula, "formula") || length(formula) != 3L ||
        !identical(formula[[1L]], quote(`~`))) {
    refuse("`formula` must have a response and terms, as in `y ~ gp(x)`.")
  }
  request <- list(
    call = call, formula = formula, data = if (!missing(data)) data,
    na_action = if (missing(na.action)) getOption("na.action") else na.action, method = method,
    approximation = approximation, reml = reml, contrasts = contrasts, coefficients = coefficients,
    settings = list(...), formulas = check_part_formulas(dispformula, ziformula),
    extras = as.list(call)[intersect(row_arguments, names(call))],
    likelihood = if (!missing(family) && !is_hurdle_family(family)) as_likelihood(family),
    likelihood_given = inherits(family, "gaussianprocesses_likelihood")
  )
  request <- with_earlier_fit(with_known_errors(request), start)
  hurdle <- hurdle_family(family, request)
  if (is.null(hurdle)) fit_request(request) else fit_hurdle(request, hurdle)
}

# The arguments that are evaluated among the columns of the data.
row_arguments <- c("weights", "subset", "offset")

#' Fit what a call of `latentgp()` asks for
#'
#' @param request List of its evaluated arguments, with the unevaluated ones as `extras`.
#' @noRd
fit_request <- function(request) {
  on.exit(stop_sharing_design())
  start_sharing_design()
  if (!is.null(request$formulas$zi)) request$likelihood <- with_extra_zeros(request$likelihood)
  settings <- request$settings
  object <- describe_request(request)
  object$call <- request$call
  object$approximation <- choose_approximation(request$approximation, object)
  object$method <- choose_method(request$method, object)
  object$may_use_ep <- may_use_ep(request$method, object)
  object$posterior <- is.null(request$reml) && length(object$fields) > 0L
  object <- without_confounded_areas(object, settings)
  treatment <- coefficient_treatment(request$coefficients, request$reml)
  design <- linear_design(object, object$model)
  object[c("assign", "contrasts")] <- list(attr(design, "assign"), attr(design, "contrasts"))
  held <- settle_held(object, settings, request$likelihood_given)
  if (isTRUE(request[["frozen"]])) {
    object <- fit_frozen(held, design, treatment, request$earlier)
  } else {
    held <- with_earlier_start(held, request[["earlier"]])
    object <- fit_with_trend(held, design, treatment, settings, request[["trends"]])
  }
  object[c("approximation", "may_use_ep", "start")] <- NULL
  object$gp <- without_factor(object$gp)
  new_fit(with_needed_objects(object))
}

#' @inheritParams latentgp
#' @noRd
coefficient_treatment <- function(coefficients, reml) {
  reml <- !is.null(reml) && check_flag(reml, "reml")
  if (is.null(coefficients)) {
    return(estimate_coefficients(if (reml) "reml" else "ml"))
  }
  if (reml) refuse("`reml = TRUE` is itself a treatment of the `coefficients`. Give only one.")
  check_class(coefficients, "coefficients", "coefficients", "`coefficient_prior()`")
}

#' Fit a described model, without any columns of its `design` that are aliased
#'
#' @inheritParams fit_described
#' @param fitter `NULL`, or a function to use in the place of `fit_described()`.
#' @noRd
fit_estimable <- function(object, design, treatment, settings,
                          fitter = NULL) {
  object$aliased <- stats::setNames(logical(ncol(design)), colnames(design))
  if (is.null(fitter)) fitter <- if (has_predictors(object)) fit_with_predictors else fit_described
  # Aliasing is rare and is found before any fitting, so it is looked for only on failure.
  tryCatch(
    fitter(object, design, treatment, settings),
    gaussianprocesses_rank_deficiency_error = function(error) {
      object$aliased[] <- aliased_columns(design[object$used, , drop = FALSE])
      fitter(object, design, treatment, settings)
    }
  )
}

#' Flag the columns that add nothing to those before them
#'
#' @param design Numeric matrix with column names.
#' @noRd
aliased_columns <- function(design) {
  colnames(design) <- seq_len(ncol(design))
  aliased <- logical(ncol(design))
  while (!all(aliased)) {
    found <- tryCatch(
      basis_transform(design[, !aliased, drop = FALSE], NULL),
      gaussianprocesses_rank_deficiency_error = function(error) as.integer(error$column)
    )
    if (is.list(found)) break
    aliased[found] <- TRUE
  }
  aliased
}
