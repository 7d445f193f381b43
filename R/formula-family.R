# From glm()'s families and responses to a likelihood and its data.

# The families of stats, and what each likelihood has to do with them: its `name` there, and the
# `dispersion` that glm() would report.
glm_families <- list(
  gaussian = list(name = "gaussian", dispersion = function(parameters) parameters$variance),
  binomial = list(name = "binomial"),
  bernoulli = list(name = "binomial"),
  poisson = list(name = "poisson"),
  gamma = list(name = "Gamma", dispersion = function(parameters) 1 / parameters$shape)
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
    zero_inflated_negative_binomial = zero_inflated_negative_binomial_likelihood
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
  name <- if (is.list(family) && inherits(family, "family")) family$family else family
  if (!is_one_of(name, names(known))) {
    refuse(
      "`family` is ", describe(name), ", which is not supported. Use a likelihood, or one of ",
      paste0("\"", names(known), "\"", collapse = ", "), ". For overdispersion, use ",
      "\"negative_binomial\" or add a random intercept for each row."
    )
  }
  likelihood <- known[[name]]()
  if (inherits(family, "family")) {
    links <- likelihood_traits(likelihood)$links
    if (!is_one_of(family$link, links)) {
      refuse(
        "`family` has the link ", describe(family$link), ", which is not supported. For ", name,
        ", set `link` to ", paste0("\"", links, "\"", collapse = " or "), "."
      )
    }
    likelihood$link <- family$link
  }
  likelihood
}

#' Read the response as `glm()` does
#'
#' @param frame The model frame.
#' @param likelihood Likelihood specification, or `NULL` to choose by the response's type.
#' @return A list: the `likelihood` that suits the response; `y`, coded as numbers; its `levels`,
#'   `trials` and `weights`, each perhaps `NULL`; and its `form`, which is `"matrix"`,
#'   `"proportion"`, `"factor"`, `"logical"` or `"number"`.
#' @noRd
read_response <- function(frame, likelihood) {
  name <- names(frame)[1L]
  y <- plain_response(frame[[1L]], name)
  if (is.character(y) && is.null(dim(y))) y <- factor(y, alphabetical(unique(y)))
  weights <- stats::model.weights(frame)
  if (!is_grouping(weights)) weights <- bare_numbers(weights)
  if (!is.null(weights)) weights <- check_numbers(weights, "weights", "non-negative")
  likelihood <- likelihood_for(y, likelihood)
  check_weights_as_in_glm(weights, likelihood)
  if (is_categorical(likelihood)) y <- as_classes(y)
  traits <- likelihood_traits(likelihood)
  if (is.logical(y) && !identical(traits$centre, "probability")) y <- y + 0
  forms <- c(matrix = NCOL(y) == 2L, factor = is.factor(y), logical = is.logical(y), number = TRUE)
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
  data <- response_data(likelihood, y, nrow(frame), NULL, trials, weights, name = name)
  if (all(traits$takes_trials, data$trials == 1, likelihood$link %in% bernoulli_traits$links)) {
    likelihood <- bernoulli_likelihood(likelihood$link)
    data["trials"] <- list(NULL)
  }
  c(list(likelihood = likelihood, form = form), data[c("y", "levels", "trials", "weights")])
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
    likelihood <- new_likelihood(if (is.factor(y) || NCOL(y) == 2L) "binomial" else "gaussian")
  }
  if (NCOL(y) == 2L && likelihood_traits(likelihood)$kind == "binary") {
    return(binomial_likelihood(likelihood$link))
  }
  # The softmax is the logit of more than two classes.
  if (nlevels(y) > 2L && likelihood$link == "logit") categorical_likelihood() else likelihood
}

#' Refuse weights that would mean something else here than in `glm()`
#'
#' Where a family has a dispersion, `glm()` divides it by the weights. Only the Gaussian model can.
#'
#' @param weights Numeric vector or `NULL`.
#' @param likelihood A likelihood specification.
#' @noRd
check_weights_as_in_glm <- function(weights, likelihood) {
  has_dispersion <- !is.null(glm_families[[likelihood$family]]$dispersion)
  if (has_dispersion && !likelihood_traits(likelihood)$gaussian && !all(weights %in% 0:1)) {
    refuse(
      "`weights` other than 0 and 1 are not supported for this `family`, because glm() reads them ",
      "as precisions. If they count repeats, repeat the rows, or use `optimize_latent_gp()`."
    )
  }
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

#' The mean response over the inverse link: 1, except under zero inflation
#'
#' @inheritParams glm_dispersion
#' @noRd
mean_factor <- function(likelihood) {
  likelihood_predictive(likelihood, 1, 0)$mean / inverse_link(likelihood, 1)
}
