#' Likelihood for ordered grades
#'
#' The cumulative link model, for a response such as poor, fair or good. The grade is at most
#' \eqn{k} with probability `plogis(threshold[k] - f)` or `pnorm(threshold[k] - f)`, so a larger
#' latent value means a higher grade. In [latentgp()] its name is `"ordinal"`, and it is the default
#' for an ordered factor with three or more levels. It is log-concave.
#'
#' The first threshold is 0, and the intercept takes its place. The parameters are the gaps from
#' each threshold to the next: `gap_2` is the width of the second grade. A formula fit prints the
#' thresholds. Subtract the intercept from them to get those of `MASS::polr()` and
#' `ordinal::clmm()`; the other coefficients are the same.
#'
#' The response is a factor whose levels are in order, or whole numbers, with up to 50 grades.
#' Predictions give the probability of each grade, and are scored as classes are. Means, residuals
#' and the intervals of [predict_latent_gp()] number the grades from 1. emmeans works on the latent
#' scale.
#'
#' @param link String, the link function.
#' @param gaps `NULL`, or a positive number for each grade but the first and the last. `NULL` takes
#'   them from the shares of the grades in the data. They are starting values where a model's
#'   hyperparameters are optimized.
#' @inherit gp_likelihoods return seealso
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @examples
#' air <- na.omit(airquality)
#' air$level <- cut(air$Ozone, c(0, 20, 60, Inf), c("low", "fair", "high"), ordered_result = TRUE)
#' fit <- latentgp(level ~ Wind + gp(Temp), air)
#' predict(fit, data.frame(Wind = 10, Temp = c(65, 80, 90)), type = "response")
#'
#' evaluate_likelihood(ordinal_likelihood("probit", gaps = 1.5), y = 1:3, f = c(1, 1, 1))
#' @export
ordinal_likelihood <- function(link = c("logit", "probit"), gaps = NULL) {
  gaps <- if (!is.null(gaps)) as.list(check_numbers(gaps, "gaps", "positive"))
  if (length(gaps) > most_grades - 2L) {
    refuse("`gaps` must have at most ", most_grades - 2L, " values, but it has ", length(gaps), ".")
  }
  likelihood <- new_likelihood("ordinal", link)
  if (length(gaps) > 0L) likelihood$parameters <- stats::setNames(gaps, gap_names(length(gaps)))
  likelihood
}

# C has room for this many: see MOST_LIKELIHOOD_PARAMETERS.
most_grades <- 50L

#' @param count Whole number of gaps.
#' @noRd
gap_names <- function(count) {
  sprintf("gap_%d", 1L + seq_len(count))
}

#' @param likelihood Any R object.
#' @noRd
is_ordinal <- function(likelihood) {
  is.list(likelihood) && identical(.subset2(likelihood, "family"), "ordinal")
}

#' @param likelihood An ordinal likelihood.
#' @noRd
grade_count <- function(likelihood) {
  length(likelihood[["parameters"]]) + 2L
}

#' @inheritParams grade_count
#' @noRd
grade_thresholds <- function(likelihood) {
  cumsum(c(0, likelihood_values(likelihood)))
}

#' The table entry, which depends on the number of grades
#'
#' @inheritParams grade_count
#' @noRd
ordinal_traits <- function(likelihood) {
  count <- min(grade_count(likelihood), most_grades) - 2L
  new_likelihood_traits(
    "OrdinalLikelihood", "ordinal", c("logit", "probit"),
    code = function(y, name, levels) code_grades(y, name, levels, count + 2L),
    start = function(data) {
      thresholds <- grade_thresholds(likelihood)
      middles <- (c(-2, thresholds) + c(thresholds, max(thresholds) + 2)) / 2
      middles[data$y]
    },
    draw = function(centre, parameters, trials) {
      noise <- apply_link(likelihood, stats::runif(length(centre)))
      1L + findInterval(centre + noise, grade_thresholds(likelihood))
    },
    # A grade as narrow as the lower limit is seen once in 40,000 responses at most.
    units = stats::setNames(rep("threshold gap", count), gap_names(count)),
    lower = rep(1e-4, count), upper = rep(1e3, count), acts_as = "shift"
  )
}

#' @inheritParams code_real
#' @param count Whole number of grades.
#' @noRd
code_grades <- function(y, name, levels, count) {
  if (is.null(levels)) {
    return(check_coding(y, y %in% seq_len(count), name, paste("grades from 1 to", count)))
  }
  if (length(levels) != count) {
    refuse(
      "`", name, "` has ", length(levels), " grades, but the likelihood has ", count, ". Give ",
      "`ordinal_likelihood()` ", length(levels) - 2L, " `gaps`."
    )
  }
  code_classes(y, name, levels)
}

#' Turn training responses into a factor of grades
#'
#' @param y The responses as the user gave them.
#' @param name String, the name of the argument that holds them.
#' @noRd
as_grades <- function(y, name = "y") {
  y <- as_response_vector(y, name = name)
  if (!is.factor(y)) {
    coding <- "grades, as whole numbers or a factor whose levels are in order"
    y <- factor(check_coding(y, is.finite(y) & y == floor(y), name, coding))
  }
  if (nlevels(y) < 2L || nlevels(y) > most_grades) {
    refuse(
      "`", name, "` must have from 2 to ", most_grades, " grades, but it has ", nlevels(y), ". ",
      "Set them with `factor()` or `cut()`."
    )
  }
  y
}

#' Give an ordinal likelihood that has no gaps those of the grades' shares
#'
#' @inheritParams grade_count
#' @param y Factor from `as_grades()`.
#' @noRd
with_gaps <- function(likelihood, y) {
  if (grade_count(likelihood) > 2L || nlevels(y) == 2L) {
    return(likelihood)
  }
  counts <- tabulate(y, nlevels(y)) + 0.5 # an empty grade needs a positive gap
  thresholds <- apply_link(likelihood, cumsum(counts)[-nlevels(y)] / sum(counts))
  ordinal_likelihood(likelihood$link, diff(thresholds))
}

#' The predictive probability of each grade, in a row for each point
#'
#' @inheritParams grade_count
#' @param mean,variance Numeric vectors, the moments of the latent values.
#' @param levels Character vector of the grades' labels, or `NULL`.
#' @noRd
grade_probabilities <- function(likelihood, mean, variance, levels = NULL) {
  logs <- coded_log_probabilities(likelihood, mean, variance, seq_len(grade_count(likelihood)))
  `dimnames<-`(exp(logs), list(NULL, levels))
}

#' The log probability of some responses, as a matrix with a column for each
#'
#' Differences of the distribution function would lose a rare one to rounding.
#'
#' @inheritParams grade_probabilities
#' @param codes Numeric vector of coded responses.
#' @noRd
coded_log_probabilities <- function(likelihood, mean, variance, codes) {
  logs <- lapply(codes, function(code) {
    .Call(ffi_tilted_log_density, likelihood, list(y = 0 * mean + code), mean, variance)
  })
  matrix(unlist(logs), length(mean))
}
