# The family objects of other packages, where they describe a model that is also here.

#' Read a family object of glmmTMB, mgcv, MASS, sdmTMB or statmod
#'
#' @param family A list of class `family`.
#' @return A likelihood, or `NULL` if the family is none of those. Its attribute `held` has the
#'   paths of any parameters that the object fixes.
#' @noRd
foreign_likelihood <- function(family) {
  name <- family[["family"]]
  check_own_meaning(family)
  if (!is.character(name) || length(name) != 1L) {
    return(NULL)
  }
  # mgcv's extended families estimate `n.theta` parameters. Plain ones show theirs in the variance.
  extended <- inherits(family, "extended.family")
  fixed <- !extended || identical(as.double(family[["n.theta"]]), 0)
  read <- function(code) with_cause(code, "The parameters of `family` cannot be read")
  theta <- if (extended && is.function(family[["getTheta"]])) read(family$getTheta(TRUE))
  holding <- function(likelihood, names) {
    structure(likelihood, held = if (fixed) sprintf("likelihood.%s", names))
  }
  # A name may end in the values of parameters.
  switch(sub("[(].*", "", name),
    nbinom2 = negative_binomial_likelihood(),
    truncated_nbinom2 = truncated_negative_binomial_likelihood(),
    betabinomial = beta_binomial_likelihood(),
    t = ,
    student = if (is.numeric(family[["df"]]) && !anyNA(family$df)) {
      holding(student_t_likelihood(family$df), "df")
    } else {
      student_t_likelihood()
    },
    Beta = beta_likelihood(),
    Tweedie = holding(
      tweedie_likelihood(if (extended) theta else read(log2(family$variance(2)))), "power_odds"
    ),
    "negative binomial" = ,
    "Negative Binomial" = holding(
      negative_binomial_likelihood(if (extended) theta else read(1 / (family$variance(1) - 1))),
      "size"
    ),
    "Beta regression" = holding(beta_likelihood(theta), "precision"),
    "scaled t" = ,
    "Scaled t" = holding(student_t_likelihood(theta[1L], theta[2L]), c("df", "scale")),
    "Ordered Categorical" = holding(
      ordinal_likelihood(gaps = if (length(theta) > 1L) diff(theta)), gap_names(length(theta) - 1L)
    )
  )
}

#' Refuse a family object whose name means another model here, or that has two parts
#'
#' @inheritParams foreign_likelihood
#' @noRd
check_own_meaning <- function(family) {
  is_delta <- isTRUE(family[["delta"]])
  # The objects of `family.latentgp()` have neither of these.
  is_foreign <- is_delta || any(c("variance", "mu.eta") %in% names(family))
  if (is_foreign && any(vapply(family[["family"]], identical, NA, "lognormal"))) {
    refuse(
      "`family` is another package's lognormal, whose linear predictor is the log of the mean. ",
      "Use \"", if (is_delta) "delta_", "lognormal\", which models the mean of the log, as ",
      "`survreg()` does."
    )
  }
  if (is_delta) {
    refuse(
      "`family` is a delta model that has no counterpart here, or was given without its brackets. ",
      "Use one of ", toString(dQuote(names(hurdle_families), FALSE)), ", which have a logit link ",
      "for presence and a log link above zero."
    )
  }
}

#' The name of the hurdle model that a delta family of sdmTMB describes, or `NULL`
#'
#' @param family Any R object.
#' @noRd
foreign_hurdle <- function(family) {
  is_delta <- is.list(family) && inherits(family, "family") && isTRUE(family[["delta"]])
  if (!is_delta || !identical(family[["link"]], c("logit", "log"))) {
    return(NULL)
  }
  positive <- c(delta_gamma = "Gamma", hurdle_negative_binomial = "truncated_nbinom2")
  matches <- function(name) identical(family[["family"]], c("binomial", positive[[name]]))
  Find(matches, names(positive))
}

#' A family object's link, under the name that it has here
#'
#' @inheritParams foreign_likelihood
#' @param likelihood The likelihood that it describes.
#' @noRd
foreign_link <- function(family, likelihood) {
  link <- family[["link"]]
  if (identical(link, "mu^0")) {
    return("log")
  }
  # mgcv names the link of the latent value, whose noise is logistic.
  if (is_ordinal(likelihood) && identical(link, "identity")) "logit" else link
}

#' Add the parameters that a family object fixes to those that the user holds
#'
#' @param object List from `describe_model()`.
#' @param settings Named list of the optimiser's settings, with paths as `fixed`.
#' @return A list of both.
#' @noRd
with_family_held <- function(object, settings) {
  held <- attr(object$likelihood, "held")
  attr(object$likelihood, "held") <- NULL
  if (length(held) > 0L) settings$fixed <- c(settings[["fixed"]], held)
  list(object = object, settings = settings)
}
