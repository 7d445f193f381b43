#' Make an entry of the likelihood table
#'
#' @param title,kind,links,code,start,draw,log_concave,takes_exposure,takes_trials,gaussian,centre
#'   Fields of the entry, with the types that `likelihood_traits()` lists.
#' @param is_mixture,averages_trials,most_trials,takes_censoring,mass_at_zero,peaks_at_response
#'   More of them.
#' @param acts_as,truncated The rest.
#' @param units,lower,upper Vectors with one value per parameter.
#' @noRd
new_likelihood_traits <- function(title, kind, links, code, start, draw, log_concave = TRUE,
                                  takes_exposure = FALSE, takes_trials = FALSE, gaussian = FALSE,
                                  centre = NULL, units = character(), lower = numeric(),
                                  upper = numeric(), is_mixture = FALSE, averages_trials = FALSE,
                                  most_trials = Inf, takes_censoring = FALSE, mass_at_zero = FALSE,
                                  peaks_at_response = TRUE, acts_as = "noise", truncated = FALSE) {
  list(
    title = title, kind = kind, links = links, log_concave = log_concave,
    takes_exposure = takes_exposure, takes_trials = takes_trials,
    latent_in_response_units = identical(links, "identity"), gaussian = gaussian, centre = centre,
    units = units, lower = lower, upper = upper, code = code, start = start, draw = draw,
    is_mixture = is_mixture, averages_trials = averages_trials, most_trials = most_trials,
    takes_censoring = takes_censoring, mass_at_zero = mass_at_zero,
    peaks_at_response = peaks_at_response, acts_as = acts_as, truncated = truncated
  )
}

#' Make a likelihood specification
#'
#' @param family String, a name in `likelihood_traits()`.
#' @param link The user's `link` argument, or `NULL` for the family's first.
#' @param ... The parameters, named, each to be one positive number.
#' @noRd
new_likelihood <- function(family, link = NULL, ...) {
  traits <- likelihood_traits(list(family = family))
  parameters <- list(...)
  for (name in names(parameters)) {
    parameters[[name]] <- check_number(parameters[[name]], name, "positive")
  }
  likelihood <- list(
    family = family, link = check_choice(link, "link", traits$links), parameters = parameters,
    log_concave = traits$log_concave
  )
  class(likelihood) <- "gaussianprocesses_likelihood"
  likelihood
}

#' Check a likelihood specification, and return it
#'
#' @param likelihood The argument, any R object.
#' @noRd
check_likelihood <- function(likelihood) {
  check_class(likelihood, "likelihood", "likelihood", "a function such as `poisson_likelihood()`")
  family <- likelihood$family
  traits <- if (is.character(family) && length(family) == 1L) likelihood_traits(likelihood)
  parameters <- likelihood$parameters
  intact <- is_plain_list(parameters) && all(
    is_one_of(likelihood$link, traits$links), length(parameters) == length(traits$units),
    identical(as.character(names(parameters)), as.character(names(traits$units))),
    isFALSE(likelihood$log_concave) || identical(likelihood$log_concave, traits$log_concave)
  )
  if (!intact) {
    refuse("`likelihood` has an unknown family, link or parameter. Create it again.")
  }
  for (name in names(parameters)) check_number(parameters[[name]], name, "positive")
  likelihood
}

#' List a likelihood's parameters
#'
#' @param likelihood A likelihood specification.
#' @return A list of vectors with one value per parameter: `path`, `value`, `unit`
#'   (a name in `unit_ranges`), and the search limits `lower` and `upper`, which are `NA` for a
#'   parameter that scales with the responses.
#' @noRd
likelihood_parameter_table <- function(likelihood) {
  traits <- likelihood_traits(likelihood)
  list(
    path = sprintf("likelihood.%s", names(traits$units)),
    value = as.double(likelihood$parameters), unit = as.character(traits$units),
    lower = traits$lower, upper = traits$upper
  )
}

#' Replace a likelihood's parameters
#'
#' @param likelihood A likelihood specification.
#' @param values Numeric vector on the natural scale, in the order of the parameter table.
#' @noRd
update_likelihood_parameters <- function(likelihood, values) {
  for (j in seq_along(values)) likelihood$parameters[[j]] <- as.double(values[[j]])
  likelihood
}

#' Give a rough latent value for each observation
#'
#' @param likelihood A likelihood specification.
#' @param data List from `response_data()`.
#' @noRd
likelihood_start <- function(likelihood, data) {
  traits <- likelihood_traits(likelihood)
  if (is.null(traits$centre)) traits$start(data) else apply_link(likelihood, traits$start(data))
}

#' @param values Numeric vector, or `NULL` for ones.
#' @noRd
or_one <- function(values) {
  if (is.null(values)) 1 else values
}

# Odds are stored, so that every parameter is positive, but are shown as the number typed: its
# `name` in the constructor, its `label` in a formula fit, and its `link` in `inverse_links`.
odds_parameters <- list(
  zero_odds = list(name = "zero_probability", label = "zero probability", link = "logit"),
  power_odds = list(name = "power", label = "power", link = "logit_above_one")
)

#' @export
format.gaussianprocesses_likelihood <- function(x, ...) {
  chkDots(...)
  traits <- likelihood_traits(check_likelihood(x))
  values <- as.double(x$parameters)
  names <- names(x$parameters)
  for (j in which(names %in% names(odds_parameters))) {
    shown <- odds_parameters[[names[j]]]
    values[j] <- inverse_links[[shown$link]](log(values[j]))
    names[j] <- shown$name
  }
  settings <- c(
    if (length(values) == 0L || length(traits$links) > 1L) paste0("link=", x$link),
    sprintf("%s=%s", names, format_number(values))
  )
  paste0(traits$title, "(", paste(settings, collapse = ", "), ")")
}

#' @export
print.gaussianprocesses_likelihood <- function(x, ...) {
  chkDots(...)
  writeLines(format(x))
  invisible(x)
}
