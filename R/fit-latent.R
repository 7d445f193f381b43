#' Fit a latent Gaussian-process model
#'
#' For responses that are not normal, such as classes and counts. A latent function
#' \eqn{f \sim GP(m, k)} plays the part of a generalized linear model's linear predictor, and its
#' posterior is approximated by a normal distribution. The kernel and the likelihood stay as given;
#' [optimize_latent_gp()] learns them.
#'
#' @inheritParams fit_gp
#' @param y Vector with one response per row of `x`, coded as [gp_likelihoods] describes.
#' @param likelihood Likelihood specification: see [gp_likelihoods], and for three or more classes
#'   [categorical_likelihood()], under which the default `mean` is an intercept for each class.
#' @param exposure `NULL`, a positive number, or one per observation: the time, area or population
#'   behind each count.
#' @param method String: `"laplace"`; `"corrected"` for the same with a better posterior mean, which
#'   matters for small counts; `"ep"` for expectation propagation, which is slower and more
#'   accurate, above all for two classes; `"variational_ep"` for the same with better expected
#'   responses among many zeros; or `"fisher"` for expected curvature. Student's t and zero-inflated
#'   likelihoods suit `"corrected"` or `"fisher"`. EP needs a log-concave one.
#'   Three or more classes need `"corrected"` for calibrated probabilities.
#' @param max_iterations Whole number: the most Newton steps or EP sweeps to take.
#' @param convergence_tolerance Positive number: stop once the decrement (see below) is no larger.
#' @param trials `NULL`, a whole number, or one per observation: the size of each binomial. For
#'   gamma and Tweedie responses, positive numbers that divide the dispersion.
#' @param weights `NULL`, or non-negative numbers that multiply each observation's log density.
#'
#' @return Invisibly, a list of class `gaussianprocesses_latent_model`:
#' * `x`, `y` (coded as numbers), `response_levels` (of a factor), `exposure`, `trials`, `weights`,
#'   `kernel`, `mean`, `likelihood`, `method`, `n_observations`, `n_features`: what was fitted.
#'   Under [survival_likelihoods], each response lies between `y` and `y + censoring`.
#' * `mode`, `alpha` and `curvature`: \eqn{\hat f}, \eqn{a} and the diagonal of \eqn{W}. Under
#'   `"corrected"` and EP, `mode` is the posterior mean.
#' * `b_cholesky`, the upper Cholesky factor of \eqn{B + \delta I}, and `jitter`, \eqn{\delta}
#'   (see [fit_gp()]). A Gaussian prior on the coefficients counts as part of \eqn{K} here.
#' * `log_marginal_likelihood`.
#' * `laplace`: whether the steps or sweeps `converged`, a `message`, the numbers of `iterations`,
#'   `step_halvings` and `factorizations`, and at the end the `decrement`, the largest entry of the
#'   gradient (`gradient_norm`), the last `objective_change`, and the number of
#'   `variational_sites`.
#' * `mean_fit`: for coefficients without a proper prior, their `treatment`, `method`, values
#'   (`coefficients`) and the record of their `optimization`.
#' * `package`, `package_version` and `schema_version`, which identify the saved format.
#'
#' Other fields are internal. See [gp_model_methods] for `coef()`, `logLik()` and the like.
#'
#' @section The Laplace approximation:
#' Write \eqn{f = m + K a}. The mode \eqn{\hat f} maximizes
#' \deqn{\Psi = \log p(y \mid f) - a^\top K a / 2.}
#' With \eqn{W} for minus the second derivatives of \eqn{\log p(y \mid f)} there, and
#' \eqn{B = I + W^{1/2} K W^{1/2}}, the posterior is taken to be
#' \eqn{N(\hat f, (K^{-1} + W)^{-1})}, and the log marginal likelihood to be
#' \eqn{\Psi - \log|B| / 2}. With [gaussian_likelihood()] both are exact.
#'
#' Newton's method climbs \eqn{\Psi}, halving any step that would lower it. It stops when the
#' decrement \eqn{g^\top (K^{-1} + W)^{-1} g} of the gradient \eqn{g} reaches
#' `convergence_tolerance`, or the level that rounding \eqn{f} allows. The square root of the
#' decrement is the remaining distance in posterior standard deviations. Stopping short raises a
#' `gaussianprocesses_convergence_warning`. Large fits take their steps by conjugate gradients and
#' factorize \eqn{B} once, to confirm the mode. Under the softmax, a tolerance below
#' \eqn{4 \times 10^{-15}} times the sum of the weights is lost in rounding, and acts as about that.
#'
#' A log-concave likelihood guarantees one mode and a positive \eqn{W}. The beta families are nearly
#' so. Their few negative curvatures count as zero in \eqn{W}, but under `"laplace"`, with up to
#' 5,000 rows, the marginal likelihood has them as they are, as glmmTMB's does. That takes a solve
#' for each. Zero-inflated counts allow the same if `"laplace"` is asked for by name; beware that
#' it overrates a fit whose mode is about to split in two. Otherwise they and Student's t raise a
#' `gaussianprocesses_log_concavity_error`.
#'
#' `"fisher"` seeks the same mode, but
#' takes \eqn{W} from the Fisher information, which is always positive. That gives an outlier or an
#' excess zero the weight of an ordinary observation. For such likelihoods, `"corrected"` therefore
#' multiplies the information by a factor whose mean is 1: for a count, the posterior over the prior
#' probability that it is not an excess zero; for Student's t with \eqn{\nu} degrees of freedom and
#' a residual of \eqn{r} scales, \eqn{(\nu + 1) / (\nu + r^2)}.
#'
#' @section The corrected mean:
#' Small counts give a posterior whose mean lies below its mode. A normal distribution centred on
#' the mode then overstates expected counts: by a tenth or so for counts near 1, and by far more for
#' a few events with integrated coefficients. For well-separated classes it gives probabilities too
#' near one half. `"corrected"` keeps the likelihood, the hyperparameters and the covariance
#' \eqn{\Sigma} found at the mode, but moves the centre by \eqn{\Sigma s}, where \eqn{s_i} is
#' \eqn{\Sigma_{ii} / 2} times the third derivative of \eqn{\log p(y_i \mid f_i)}. That is the
#' first-order effect of the skewness, and it costs at most one gradient. Integrated coefficients
#' move too. For three or more classes the correction renews the covariance as well: see
#' [categorical_likelihood()].
#'
#' @section Expectation propagation:
#' EP replaces each likelihood term by a Gaussian *site*, chosen so that the posterior has the mean
#' and variance of \eqn{f_i} that it would have with the true term in the site's place. \eqn{W} then
#' holds the sites' precisions. Where the posterior is skewed, as it is for well-separated classes,
#' this gives better probabilities and hyperparameters than the mode does. It needs a log-concave
#' likelihood.
#'
#' The sites start from the Laplace approximation. Each sweep factorizes and inverts \eqn{B} and
#' moves all the sites at once, with Anderson acceleration. The step is halved after a sweep that
#' made the match much worse, and doubled again after one that improved it. The decrement is twice
#' the Kullback-Leibler divergence by which a site's update would move its own marginal, summed over
#' the sites, so its square root is again a distance in posterior standard deviations. A tolerance
#' below \eqn{10^{-13} n} acts as that value. Five to twenty sweeps are usual. A single class under
#' a kernel variance of a million takes about fifty.
#'
#' @section Variational sites:
#' A group or a region with only zeros has a very skewed posterior. A normal distribution with the
#' right mean and variance then has an upper tail that is not there, and under a log link it can
#' overstate an expected count a thousandfold. So `"corrected"` and `"variational_ep"` end by
#' checking that each \eqn{a_i} is the posterior mean of the slope of \eqn{\log p(y_i \mid f_i)}, as
#' it is under the true posterior. If the misses would move a latent value by 0.1, those
#' responses get the sites of a variational Gaussian approximation (Opper and Archambeau, 2009),
#' which satisfy the identity. The marginal likelihood stays that of Laplace or of EP.
#'
#' @section Accuracy:
#' The table gives the Laplace approximation minus the exact log marginal likelihood for the first
#' \eqn{n} of three observations at 0, 0.5 and 2, under `rbf_kernel(variance = 2)`. The tests
#' recompute it.
#'
#' | Likelihood | Responses | n = 1 | n = 2 | n = 3 |
#' |:--|:--|--:|--:|--:|
#' | logit | 1, 1, 0 | -0.0171 | -0.0192 | -0.0387 |
#' | probit | 1, 1, 0 | -0.0196 | -0.0298 | -0.0450 |
#' | Poisson | 0, 2, 7 | 0.0125 | -0.0101 | -0.0197 |
#' | Poisson, prior mean 5 | 120, 150, 200 | -0.000681 | -0.00118 | -0.00158 |
#'
#' The error is largest where each observation says little, as classes and small counts do, and it
#' adds up over observations. EP is exact for one observation. In the other cells it is within
#' 0.004, and at least 2.5 times closer.
#'
#' `"fisher"` is rougher, since it gives an outlier or an excess zero the weight of an ordinary
#' observation. Its errors in the same setting:
#'
#' | Likelihood | Responses | n = 1 | n = 2 | n = 3 |
#' |:--|:--|--:|--:|--:|
#' | Student, 4 degrees of freedom, scale 0.5 | 0.3, 0.8, -1 | 0.12 | 0.20 | 0.25 |
#' | the same, with an outlier | 0.3, 4, -1 | 0.12 | -0.74 | -0.54 |
#' | Poisson, 20% excess zeros | 0, 2, 7 | -0.11 | -0.04 | 0.10 |
#' | negative binomial of size 3, the same | 0, 2, 7 | -0.12 | -0.03 | 0.17 |
#'
#' @section Mean coefficients:
#' Maximum-likelihood coefficients maximize the approximate marginal likelihood, starting from the
#' generalized linear model, and predictions treat them as known. Coefficients with a prior are
#' integrated out, and so add to the predictive variance; REML is the same as a vague prior. If the
#' classes are separated, or a group has only zero counts, only a proper prior gives finite
#' coefficients, and a `gaussianprocesses_separation_warning` says so.
#'
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#'
#' @references Rasmussen, C. E. and Williams, C. K. I. (2006). *Gaussian Processes for Machine
#'   Learning*, chapters 3 and 5. MIT Press.
#'
#'   Opper, M. and Archambeau, C. (2009). The variational Gaussian approximation revisited. *Neural
#'   Computation* 21, 786-792.
#'
#'   Minka, T. P. (2001). Expectation propagation for approximate Bayesian inference. *Uncertainty
#'   in Artificial Intelligence*.
#'
#'   Walker, H. F. and Ni, P. (2011). Anderson acceleration for fixed-point iterations. *SIAM
#'   Journal on Numerical Analysis*, 49(4), 1715-1735.
#' @seealso [predict_latent_gp()], [log_marginal_likelihood()].
#' @examples
#' columns <- c("glu", "bmi", "age")
#' diabetes <- fit_latent_gp(
#'   MASS::Pima.tr[columns], MASS::Pima.tr$type,
#'   rbf_kernel(variance = 3, length_scale = c(60, 15, 25)), bernoulli_likelihood()
#' )
#' diabetes
#' predict(diabetes, MASS::Pima.te[1:3, ])$probability
#' @export
fit_latent_gp <- function(x, y, kernel, likelihood, mean = zero_mean(), exposure = NULL,
                          method = "laplace", max_iterations = 100L, convergence_tolerance = 1e-14,
                          initial_jitter = 0, fallback_jitter = 1e-10, jitter_multiplier = 10,
                          max_attempts = 8L, symmetry_tolerance = sqrt(.Machine$double.eps),
                          approximation = NULL, trials = NULL, weights = NULL) {
  check_supplied(c(y = missing(y), kernel = missing(kernel), likelihood = missing(likelihood)))
  if (missing(mean)) mean <- default_mean(likelihood)
  if (missing(method)) check_default_method(likelihood)
  jitter <- jitter_policy(
    initial_jitter, fallback_jitter, jitter_multiplier, max_attempts, symmetry_tolerance
  )
  problem <- latent_problem(
    x, y, kernel, likelihood, mean, exposure, method, max_iterations, convergence_tolerance, jitter,
    approximation, trials, weights
  )
  invisible(fitted_model(problem))
}

# The approximations: their names in print-outs, and whether each needs a log-concave likelihood.
latent_methods <- list(
  laplace = list(
    short = "Laplace", long = "Laplace approximation", steps = "Newton iterations",
    summary_fields = c("newton_iterations", "newton_converged"), needs_concavity = TRUE
  ),
  corrected = list(
    short = "Corrected Laplace", long = "Laplace approximation with corrected mean",
    steps = "Newton iterations", summary_fields = c("newton_iterations", "newton_converged"),
    needs_concavity = FALSE
  ),
  ep = list(
    short = "EP", long = "expectation propagation", steps = "EP sweeps",
    summary_fields = c("ep_sweeps", "ep_converged"), needs_concavity = TRUE
  ),
  variational_ep = list(
    short = "EP", long = "expectation propagation", steps = "EP sweeps",
    summary_fields = c("ep_sweeps", "ep_converged"), needs_concavity = TRUE
  ),
  fisher = list(
    short = "Laplace-Fisher", long = "Laplace approximation with Fisher information",
    steps = "Newton iterations", summary_fields = c("newton_iterations", "newton_converged"),
    needs_concavity = FALSE
  )
)

#' Whether a finished model has left the posterior that gave its marginal likelihood
#'
#' @param method String, or `NULL` for an exact model.
#' @noRd
corrects_mean <- function(method) {
  isTRUE(method %in% c("corrected", "variational_ep"))
}

#' @inheritParams corrects_mean
#' @noRd
uses_ep <- function(method) {
  isTRUE(method %in% c("ep", "variational_ep"))
}

#' Whether the site weights come from the Fisher information
#'
#' @inheritParams corrects_mean
#' @param likelihood A likelihood specification; not read for an exact model.
#' @noRd
has_fisher_weights <- function(method, likelihood) {
  identical(method, "fisher") || corrects_mean(method) && likelihood_traits(likelihood)$is_mixture
}

#' @inheritParams fit_latent_gp
#' @noRd
check_latent_method <- function(method, likelihood) {
  method <- check_choice(method, "method", names(latent_methods))
  if (uses_ep(method)) check_offered(likelihood, "ep")
  traits <- likelihood_traits(likelihood)
  # Laplace can take a curvature of the wrong sign, unless it is as great as that of outliers.
  excused <- method == "laplace" && !traits$log_concave &&
    (!traits$is_mixture || traits$kind == "count")
  if (latent_methods[[method]]$needs_concavity && !isTRUE(likelihood$log_concave) && !excused) {
    refuse_without_concavity(method, likelihood)
  }
  method
}

#' Refuse the default method for a mixture, whose Laplace likelihood peaks where a mode splits
#'
#' @inheritParams fit_latent_gp
#' @noRd
check_default_method <- function(likelihood) {
  if (likelihood_traits(check_likelihood(likelihood))$is_mixture) {
    refuse_without_concavity("laplace", likelihood)
  }
}

#' @inheritParams fit_latent_gp
#' @noRd
refuse_without_concavity <- function(method, likelihood) {
  stop_gp(c("log_concavity", "validation"), paste0(
    "`method = \"", method, "\"` needs a log-concave `likelihood`, and ", format(likelihood),
    " is not. Use `method = \"corrected\"` or `method = \"fisher\"`."
  ))
}

#' @inheritParams fit_latent_gp
#' @param jitter List from `jitter_policy()`.
#' @return A problem. Where the coefficients have no proper prior, `glm` is their start. A softmax
#'   problem has a number of `classes`; its latent vectors and its `design` are stacked by class.
#' @noRd
latent_problem <- function(x, y, kernel, likelihood, mean, exposure, method, max_iterations,
                           convergence_tolerance, jitter, approximation = NULL, trials = NULL,
                           weights = NULL) {
  x <- as_inputs(x)
  likelihood <- check_likelihood(likelihood)
  method <- check_latent_method(method, likelihood)
  outcome <- outcome_of(likelihood)
  prepared <- outcome$prepare(y, likelihood, "y")
  y <- prepared$y
  likelihood <- prepared$likelihood
  functions <- outcome$function_names(levels(y))
  if (!is.null(kernel) && is.null(approximation)) check_class_memory(nrow(x), length(functions))
  problem <- new_problem(
    x, kernel, mean_per_class(mean, functions, x), jitter, approximation,
    method = method, likelihood = likelihood, functions = max(length(functions), 1L),
    data = response_data(likelihood, y, nrow(x), exposure, trials, weights),
    observation = likelihood_values(likelihood),
    max_iterations = check_count(max_iterations, "max_iterations"),
    tolerance = check_number(convergence_tolerance, "convergence_tolerance", "positive")
  )
  # These belong with the responses, whose rows a search may thin.
  problem$data$parameter_design <- likelihood[["parameter_design"]]
  problem$likelihood$parameter_design <- NULL
  problem$profile <- problem$design$method == "ml"
  flat <- problem$design$method %in% c("ml", "reml", "vague")
  if (flat) {
    problem$glm <- fit_without_kernel(problem)
    warn_about_separation(problem$glm$unbounded)
  }
  # A start near the data saves many steps when counts are large. Small fits need no saving,
  # and classes are as near to the prior mean.
  far <- nrow(x) > 300L && likelihood_traits(likelihood)$kind != "binary"
  if (flat || far) problem$start <- likelihood_start(likelihood, problem$data)
  with_cheaper_backend(with_layer(problem, coefficients_in_mode(problem)))
}

#' Whether the Newton steps find the coefficients, or a search has to
#'
#' A search would drive a softmax model's coefficients to where the approximation is at its worst.
#'
#' @param problem List from `new_problem()`.
#' @noRd
coefficients_in_mode <- function(problem) {
  is_integrated(problem$design) || outcome_of(problem[["likelihood"]])$coefficients_at_mode
}

#' @param likelihood Likelihood specification.
#' @noRd
likelihood_values <- function(likelihood) {
  as.double(unlist(likelihood$parameters))
}

#' Fit at the problem's own kernel and likelihood
#'
#' @param session List from `with_session()`.
#' @noRd
latent_fit <- function(session) {
  problem <- session$problem
  searched <- problem$design$method == "ml" && is.null(problem$layer)
  if (searched) search_coefficients(session, problem$glm) else session_fit(session)
}

#' Move a session's fit to the posterior mean, with variational sites where it needs them
#'
#' @inheritParams latent_model
#' @noRd
corrected_fit <- function(session, fit) {
  corrected <- .Call(ffi_session_correct_mean, session$handle)
  fit$latent <- fit$latent + corrected$change
  fit$report <- corrected$report
  fit
}

#' Finish a session as a latent model
#'
#' @param session List from `with_session()`.
#' @param fit List from its last `session_fit()`.
#' @param kernel,likelihood The specifications of that fit.
#' @noRd
latent_model <- function(session, fit, kernel = session$problem$kernel,
                         likelihood = session$problem$likelihood) {
  problem <- session$problem
  design <- problem$design
  data <- problem$data
  force(fit)
  if (corrects_mean(problem$method)) fit <- corrected_fit(session, fit)
  warn_about_convergence(fit)
  state <- session_finish(session, fit)
  posterior <- state$posterior
  moved <- state$jitter$absolute * state$alpha / pmax(state$weights, .Machine$double.eps)
  warn_about_jitter(state$jitter, moved, fit$latent - design$offset)
  mean_fit <- if (!is.null(problem$glm)) {
    list(
      treatment = problem$mean$coefficients$treatment, method = design$method,
      coefficients = posterior$coefficients, optimization = fit$optimization
    )
  }
  outcome <- outcome_of(likelihood)
  shaped <- function(values) by_class(values, outcome$function_names(data$levels))
  fields <- list(
    x = problem$x, y = data$y, response_levels = data$levels, exposure = data$exposure,
    trials = data$trials, weights = data$weights, kernel = kernel, mean = problem$mean,
    mean_fit = mean_fit, likelihood = likelihood, method = problem$method,
    mode = shaped(fit$latent), alpha = shaped(state$alpha), curvature = shaped(state$weights),
    b_cholesky = state$factor, jitter = state$jitter$absolute, log_marginal_likelihood = fit$value,
    laplace = fit$report
  )
  fields$censoring <- data$censoring
  fields$parameter_design <- data[["parameter_design"]]
  model <- new_model("gaussianprocesses_latent_model", problem, fit, posterior, fields)
  outcome$finish(model, design)
}

#' Make `b_cholesky` cover a proper prior on the coefficients, and keep the kernel's own factor
#'
#' @param model A new latent model with one latent function.
#' @param design List from `mean_design()`: the model's.
#' @noRd
with_prior_in_factor <- function(model, design) {
  if (design$method == "gaussian" && !is.null(model$b_cholesky)) {
    model$posterior$factor <- model$b_cholesky
    prior_columns <- sqrt(model$curvature) * tcrossprod(design$basis, chol(design$covariance))
    model$b_cholesky <- .Call(ffi_cholesky_add_columns, model$b_cholesky, prior_columns)
  }
  model
}

#' @param fit List from `session_fit()` or `search_coefficients()`.
#' @noRd
warn_about_convergence <- function(fit) {
  report <- fit$report
  if (!report$converged) {
    warn_gp("convergence", paste0(
      "The iterations did not converge in ", report$iterations, " step(s): ", report$message,
      ", with the decrement at ", format_number(report$decrement, 3L), ". Raise `max_iterations` ",
      "or `convergence_tolerance`, or use a `kernel` with less variance."
    ))
  } else if (isFALSE(fit$optimization$converged)) {
    warn_gp("convergence", paste0(
      "The search for the coefficients of `mean` did not converge: ", fit$optimization$message,
      ". Give them a prior with `coefficient_prior()`."
    ))
  }
}
