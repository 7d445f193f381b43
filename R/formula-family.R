# From glm()'s families and responses to a likelihood and its data.

# Each likelihood's `name` among the families of stats, and its `dispersion`: what glm() would
# report, or the square of survreg()'s scale.
glm_families <- list(
  gaussian = list(name = "gaussian", dispersion = function(parameters) parameters$variance),
  binomial = list(name = "binomial"),
  bernoulli = list(name = "binomial"),
  poisson = list(name = "poisson"),
  gamma = list(name = "Gamma", dispersion = function(parameters) 1 / parameters$shape),
  tweedie = list(dispersion = function(parameters) parameters$dispersion),
  beta = list(dispersion = function(parameters) 1 / (1 + parameters$precision)),
  lognormal = list(dispersion = function(parameters) parameters$variance),
  censored_gaussian = list(dispersion = function(parameters) parameters$variance),
  weibull = list(dispersion = function(parameters) parameters$scale^2)
)

#' The constructors of the likelihoods that `family` can name
#'
#' @noRd
named_likelihoods <- function() {
  list(
    gaussian = gaussian_likelihood, binomial = binomial_likelihood, poisson = poisson_likelihood,
    Gamma = gamma_likelihood, gamma = gamma_likelihood, bernoulli = bernoulli_likelihood,
    negative_binomial = negative_binomial_likelihood, student_t = student_t_likelihood,
    categorical = categorical_likelihood, multinomial = categorical_likelihood,
    zero_inflated_poisson = zero_inflated_poisson_likelihood,
    zero_inflated_negative_binomial = zero_inflated_negative_binomial_likelihood,
    tweedie = tweedie_likelihood, beta = beta_likelihood, beta_binomial = beta_binomial_likelihood,
    lognormal = lognormal_likelihood, weibull = weibull_likelihood,
    censored_gaussian = censored_gaussian_likelihood, ordinal = ordinal_likelihood,
    truncated_poisson = truncated_poisson_likelihood,
    truncated_negative_binomial = truncated_negative_binomial_likelihood
  )
}

#' Turn `family` into a likelihood
#'
#' @param family The argument, any R object.
#' @noRd
as_likelihood <- function(family) {
  known <- named_likelihoods()
  if (is.function(family)) family <- with_cause(family(), "`family` cannot be called")
  if (inherits(family, "gaussianprocesses_likelihood")) {
    return(check_likelihood(family))
  }
  # glm() gives "Gamma" the inverse link, so the name must not stand for another model here.
  if (identical(family, "Gamma")) family <- stats::Gamma()
  is_object <- is.list(family) && inherits(family, "family")
  name <- if (is_object) family$family else family
  likelihood <- if (is_object) foreign_likelihood(family)
  if (is.null(likelihood) && !is_one_of(name, names(known))) {
    refuse(
      "`family` is ", describe(name), ", which is not supported. Use a likelihood, or one of ",
      paste0("\"", c(names(known), names(hurdle_families)), "\"", collapse = ", "),
      ". For overdispersion, use \"negative_binomial\" or add a random intercept for each row."
    )
  }
  if (is.null(likelihood)) likelihood <- known[[name]]()
  if (is_object) {
    link <- foreign_link(family, likelihood)
    links <- likelihood_traits(likelihood)$links
    if (!is_one_of(link, links)) {
      refuse(
        "`family` has the link ", describe(link), ", which is not supported. For ", name,
        ", set `link` to ", paste0("\"", links, "\"", collapse = " or "), "."
      )
    }
    likelihood$link <- link
  }
  likelihood
}

#' Read the response as `glm()` does
#'
#' @param frame The model frame.
#' @param likelihood Likelihood specification, or `NULL` to choose by the response's type.
#' @return A list: the `likelihood` that suits the response; `y`, coded as numbers; its `levels`,
#'   `trials` and `weights`, each perhaps `NULL`; its `censoring`, if the family takes any; and its
#'   `form`, which is `"matrix"`, `"proportion"`, `"factor"`, `"logical"` or `"number"`.
#' @noRd
read_response <- function(frame, likelihood) {
  tryCatch(code_response(frame, likelihood), gaussianprocesses_validation_error = function(error) {
    # The model frame may lack some rows of the data.
    row <- rownames(frame)[error[["position"]]]
    is_moved <- length(row) == 1L && row != error$position
    stop(if (is_moved) rephrase(error, c(position = paste0("` in row ", row))) else error)
  })
}

#' @inheritParams read_response
#' @noRd
code_response <- function(frame, likelihood) {
  whole <- positive_response(list(formula = attr(frame, "terms")))
  name <- if (is.null(whole)) names(frame)[1L] else deparse1(whole)
  typed <- typed_response(frame[[1L]], name, likelihood)
  y <- typed$y
  likelihood <- typed$likelihood
  traits <- likelihood_traits(likelihood)
  weights <- stats::model.weights(frame)
  if (!is_grouping(weights)) weights <- bare_numbers(weights)
  if (!is.null(weights)) weights <- check_numbers(weights, "weights", "non-negative")
  if (is.logical(y) && !identical(traits$centre, "probability")) y <- y + 0
  forms <- c(
    matrix = traits$takes_trials && NCOL(y) == 2L, logical = is.logical(y),
    factor = is.factor(y), number = TRUE
  )
  form <- names(which.max(forms))
  trials <- NULL
  if (traits$takes_trials && form == "number") {
    trials <- proportion_trials(y, weights, name)
    if (!is.null(trials)) {
      y <- round(y * trials)
      weights <- NULL
      form <- "proportion"
    }
  }
  # Where a family has a dispersion, glm() divides it by the weights.
  if (traits$averages_trials && !all(weights %in% 0:1)) {
    trials <- replace(weights, weights == 0, 1)
    weights <- if (any(weights == 0)) sign(weights)
  }
  data <- response_data(likelihood, y, nrow(frame), NULL, trials, weights, name = name)
  if (all(traits$takes_trials, data$trials == 1, likelihood$link %in% bernoulli_traits$links)) {
    likelihood <- bernoulli_likelihood(likelihood$link)
    data["trials"] <- list(NULL)
  }
  c(list(likelihood = likelihood, form = form), data[names(data) != "exposure"])
}

#' Settle the likelihood that suits a response's type, and the type that suits the likelihood
#'
#' @param y The response, as it is in the model frame.
#' @param name String, its name.
#' @inheritParams read_response
#' @return A list of `y` and `likelihood`.
#' @noRd
typed_response <- function(y, name, likelihood) {
  if (inherits(y, "Surv") && !is.null(likelihood)) {
    if (likelihood_traits(likelihood)$gaussian) {
      likelihood <- censored_gaussian_likelihood(likelihood$parameters$variance)
    }
    return(list(y = y, likelihood = likelihood))
  }
  y <- plain_response(y, name)
  if (is.null(likelihood) && is.ordered(y) && nlevels(y) > 2L) likelihood <- ordinal_likelihood()
  # Strings have no order, so grades are not made from them.
  if (is.character(y) && is.null(dim(y)) && !is_ordinal(likelihood)) {
    y <- factor(y, alphabetical(unique(y)))
  }
  likelihood <- likelihood_for(y, likelihood)
  outcome_of(likelihood)$prepare(y, likelihood, name)
}

#' Sort labels in the same way in every locale, since their order decides which is the success
#'
#' @param labels Character vector.
#' @noRd
alphabetical <- function(labels) {
  text <- as_utf8(labels)
  labels[order(gsub("([A-Z])", "\\L\\1", text, perl = TRUE), text, method = "radix")]
}

#' @param y The response.
#' @inheritParams read_response
#' @noRd
likelihood_for <- function(y, likelihood) {
  if (is.null(likelihood)) {
    counted <- is.factor(y) || NCOL(y) == 2L
    likelihood <- if (counted) binomial_likelihood() else gaussian_likelihood()
  }
  if (NCOL(y) == 2L && likelihood_traits(likelihood)$kind == "binary") {
    return(binomial_likelihood(likelihood$link))
  }
  # The softmax is the logit of more than two classes.
  is_logistic <- likelihood$family %in% c("binomial", "bernoulli") && likelihood$link == "logit"
  if (nlevels(y) > 2L && is_logistic) categorical_likelihood() else likelihood
}

#' The numbers of trials behind proportions, or `NULL` for plain zeros and ones
#'
#' @param y Numeric vector.
#' @param weights Numeric vector or `NULL`.
#' @param name String, the response's name.
#' @noRd
proportion_trials <- function(y, weights, name) {
  is_whole <- function(x) abs(x - round(x)) <= 1e-3
  if (is.numeric(y) && all(y == 0 | y == 1) && (is.null(weights) || any(weights %% 1 != 0))) {
    return(NULL)
  }
  trials <- if (is.null(weights)) 1 else weights
  coding <- paste(
    "0 and 1, a factor, `cbind(successes, failures)`, or proportions of the whole numbers of",
    "trials given as `weights`"
  )
  check_coding(y, y >= 0 & y <= 1 & is_whole(y * trials) & is_whole(trials), name, coding)
  round(trials)
}

#' The dispersion parameter in `glm()`'s sense
#'
#' @param likelihood Likelihood specification.
#' @noRd
glm_dispersion <- function(likelihood) {
  dispersion <- glm_families[[likelihood$family]]$dispersion
  if (is.null(dispersion)) 1 else dispersion(likelihood$parameters)
}
