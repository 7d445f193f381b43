#' Estimate mean coefficients, or integrate them out
#'
#' The coefficients \eqn{\beta} of a mean \eqn{m(x) = h(x)^\top \beta} are handled in one of three
#' ways, chosen by the `coefficients` argument of a [mean function][gp_means] (`value`, for
#' [constant_mean()]). Numbers hold them fixed, `estimate_coefficients()` fits them to the data, and
#' `coefficient_prior()` averages over a Gaussian distribution for them.
#'
#' Below, \eqn{H} is the \eqn{n \times p}{n x p} matrix with rows \eqn{h(x_i)^\top}, and \eqn{C} is
#' the covariance of the responses: the kernel matrix plus the noise.
#'
#' @section Estimated coefficients:
#' Exact regression uses generalized least squares,
#' \deqn{\hat\beta = A^{-1} H^\top C^{-1} y, \qquad A = H^\top C^{-1} H.}
#' With the residual \eqn{r = y - H \hat\beta}, `"ml"` reports the profile log likelihood
#' \deqn{\ell = -(r^\top C^{-1} r + \log|C| + n \log 2\pi) / 2,}
#' and `"reml"` the restricted one,
#' \deqn{\ell_R = \ell - (\log|A| - p \log 2\pi) / 2.}
#' Maximizing \eqn{\ell_R} allows for the \eqn{p} coefficients having been fitted, so variances come
#' out less biased. Restricted likelihoods can be compared only between models with the same basis.
#' Under both methods, predictions treat \eqn{\hat\beta} as known.
#'
#' @section Coefficients with a prior:
#' Giving \eqn{\beta} the distribution \eqn{N(b, B)} is the same as using the mean
#' \eqn{h(x)^\top b} and adding \eqn{h(x)^\top B h(x')} to the kernel, and the reported likelihood
#' is that of this process. In exact regression the coefficients then have the posterior covariance
#' and mean
#' \deqn{V = (B^{-1} + A)^{-1}, \qquad \bar\beta = V (B^{-1} b + H^\top C^{-1} y).}
#' At new points with basis \eqn{H_*} and covariance \eqn{K_*} with the training points, predictions
#' and draws gain the covariance \eqn{R V R^\top}, where \eqn{R = H_* - K_* C^{-1} H}. This matters
#' most when extrapolating.
#'
#' The vague prior sets \eqn{B^{-1} = 0}. It gives \eqn{\hat\beta} and \eqn{\ell_R}, as `"reml"`
#' does, but predictions keep the extra covariance; this is universal kriging.
#'
#' @section Which treatments apply:
#' Estimation and the vague prior need linearly independent columns in \eqn{H}; otherwise fitting
#' stops with a `gaussianprocesses_rank_deficiency_error`. A prior with a `covariance` has no such
#' need. Latent models accept every treatment; under `"reml"` their predictions keep the
#' coefficients' uncertainty.
#'
#' @param method String, `"ml"` (maximum likelihood) or `"reml"` (restricted maximum likelihood).
#' @param mean Numeric vector \eqn{b}, with one value for all coefficients or one for each.
#' @param covariance \eqn{B}: a symmetric positive-definite matrix; or positive variances of
#'   independent coefficients, one for all or one for each; or `NULL` for the vague prior.
#' @return A list of class `gaussianprocesses_coefficients` that holds the arguments and
#'   `treatment`, which is `"estimated"` or `"marginalized"`.
#' @section Stability:
#' Stable. See [latentgp-package] for the policy.
#' @references Rasmussen, C. E. and Williams, C. K. I. (2006). *Gaussian Processes for Machine
#'   Learning*, section 2.7. MIT Press.
#' @examples
#' linear_mean(estimate_coefficients("reml"))
#' constant_mean(coefficient_prior())
#'
#' # An intercept near 10 and a slope near -1, the slope known more closely.
#' trend <- linear_mean(coefficient_prior(mean = c(10, -1), covariance = c(4, 0.25)))
#' evaluate_mean(trend, 0:3)
#' @name mean_coefficients
NULL

#' @rdname mean_coefficients
#' @export
estimate_coefficients <- function(method = c("ml", "reml")) {
  new_treatment("estimated", method = check_choice(method, "method", c("ml", "reml")))
}

#' @rdname mean_coefficients
#' @export
coefficient_prior <- function(mean = 0, covariance = NULL) {
  mean <- check_numbers(mean, "mean")
  if (!is.null(covariance)) covariance <- check_prior_covariance(covariance)
  new_treatment("marginalized", mean = mean, covariance = covariance)
}

#' @param treatment String, `"estimated"` or `"marginalized"`.
#' @param ... Named fields.
#' @noRd
new_treatment <- function(treatment, ...) {
  object <- list(treatment = treatment, ...)
  class(object) <- "gaussianprocesses_coefficients"
  object
}

#' @param covariance The argument, any R object.
#' @noRd
check_prior_covariance <- function(covariance) {
  if (!is.matrix(covariance)) {
    return(check_numbers(covariance, "covariance", "positive"))
  }
  size <- nrow(covariance)
  if (ncol(covariance) != size) {
    refuse("`covariance` must be a square matrix or a vector, not ", describe(covariance), ".")
  }
  covariance <- matrix(check_numbers(covariance, "covariance"), size)
  # Correlations are compared, so that coefficients in very different units are treated alike.
  spread <- sqrt(check_numbers(diag(covariance), "diag(covariance)", "positive"))
  if (any(abs(covariance - t(covariance)) > sqrt(.Machine$double.eps) * tcrossprod(spread))) {
    refuse("`covariance` must be symmetric, but it differs from its transpose.")
  }
  covariance <- covariance / 2 + t(covariance) / 2
  pivots <- tryCatch(diag(chol(covariance)), error = function(error) 0)
  if (any((pivots / spread)^2 <= size * .Machine$double.eps)) {
    refuse(
      "`covariance` must be positive definite, but some combination of the coefficients has a ",
      "variance of zero or less. Weaken the correlations, or give variances alone as a vector."
    )
  }
  covariance
}

#' Check the argument that says how coefficients are treated
#'
#' @param coefficients The argument, any R object.
#' @param name String, the argument's name.
#' @noRd
check_coefficients <- function(coefficients, name = "coefficients") {
  if (is.numeric(coefficients)) {
    return(check_numbers(coefficients, name))
  }
  check_class(
    coefficients, name, "coefficients",
    "`estimate_coefficients()` or `coefficient_prior()`, or be numbers"
  )
  if (!treatment_is_sound(coefficients)) refuse("`", name, "` is damaged. Create it again.")
  coefficients
}

#' @param coefficients Any R object, stored as a mean's coefficients.
#' @noRd
treatment_is_sound <- function(coefficients) {
  if (!.Call(ffi_has_class, coefficients, "coefficients")) {
    return(holds_numbers(coefficients, length(coefficients)))
  }
  coefficients <- unclass(coefficients)
  if (is_one_of(coefficients[["treatment"]], "estimated")) {
    return(identical(names(coefficients), c("treatment", "method")) &&
             is_one_of(coefficients[["method"]], c("ml", "reml")))
  }
  covariance <- coefficients[["covariance"]]
  identical(coefficients[["treatment"]], "marginalized") && holds_numbers(coefficients[["mean"]]) &&
    (is.null(covariance) || holds_numbers(covariance) && passes(check_prior_covariance(covariance)))
}

#' Name a treatment: `"fixed"`, `"ml"`, `"reml"`, `"vague"` or `"gaussian"`
#'
#' @param coefficients Numeric vector or treatment object.
#' @noRd
treatment_method <- function(coefficients) {
  if (is.numeric(coefficients)) {
    "fixed"
  } else if (coefficients$treatment == "estimated") {
    coefficients$method
  } else if (is.null(coefficients$covariance)) {
    "vague"
  } else {
    "gaussian"
  }
}

#' @inheritParams treatment_method
#' @noRd
format_treatment <- function(coefficients) {
  switch(treatment_method(coefficients),
    fixed = paste0("coefficients=", format_vector(coefficients)),
    ml = "estimated by ML",
    reml = "estimated by REML",
    vague = "marginalized, vague prior",
    gaussian = "marginalized, Gaussian prior"
  )
}

#' Spell out a mean's treatment for `p` coefficients
#'
#' @param mean Mean specification.
#' @param p Whole number of basis columns.
#' @return List of `method` (see `treatment_method()`; `"fixed"` when `p` is 0), `values` (fixed
#'   coefficients or the means of a Gaussian prior, else zeros) and `covariance` (matrix or `NULL`).
#' @noRd
mean_treatment <- function(mean, p) {
  if (p == 0L) {
    return(list(method = "fixed", values = numeric(), covariance = NULL))
  }
  coefficients <- if (is.null(mean$coefficients)) mean$parameters$value else mean$coefficients
  method <- treatment_method(coefficients)
  values <- rep(0, p)
  covariance <- NULL
  if (method == "fixed") {
    if (length(coefficients) != p) refuse_coefficient_count("`coefficients`", coefficients, p)
    values <- coefficients
  } else if (coefficients$treatment == "marginalized") {
    prior_mean <- per_coefficient(coefficients$mean, "the prior's `mean`", p)
    if (method == "gaussian") {
      values <- prior_mean
      covariance <- prior_covariance_matrix(coefficients$covariance, p)
    }
  }
  list(method = method, values = values, covariance = covariance)
}

#' @param covariance Numeric vector or matrix.
#' @param p Whole number of coefficients.
#' @noRd
prior_covariance_matrix <- function(covariance, p) {
  label <- "the prior's `covariance`"
  if (!is.matrix(covariance)) {
    return(diag(per_coefficient(covariance, label, p), p))
  }
  if (nrow(covariance) != p) refuse_coefficient_count(label, covariance, p)
  covariance
}

#' @param values Numeric vector, recycled if it holds one value.
#' @param label String that names `values` in a message.
#' @param p Whole number of coefficients.
#' @noRd
per_coefficient <- function(values, label, p) {
  if (length(values) != 1L && length(values) != p) refuse_coefficient_count(label, values, p)
  rep_len(values, p)
}

#' @inheritParams per_coefficient
#' @noRd
refuse_coefficient_count <- function(label, values, p) {
  refuse(
    "The mean has ", p, " coefficient(s) for these inputs, but ", label, " is for ", NROW(values),
    ". Give one per coefficient, counting any intercept."
  )
}
