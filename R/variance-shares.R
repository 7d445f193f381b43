#' The share of variance that is due to each term or each input
#'
#' Says how much each part of a fit matters, on the scale of the link and over the rows of the data.
#'
#' With `of = "terms"`, each term's `variance` is that of its values from row to row, averaged over
#' the posterior. So a weakly known term counts in full, though its estimate is shrunk. The `share`
#' divides by the sum of those, which ignores any correlation between terms. A Gaussian fit's noise
#' is one of them.
#'
#' With `of = "inputs"`, the shares are Sobol's indices of the predictions, as in the analysis of a
#' simulator. Each input is drawn from its own values in the data, independently of the others. Its
#' `first_order` share is what it explains alone, and its `total` share includes its interactions.
#' They are Monte Carlo estimates, with Jansen's formula for the totals. They say little if the
#' inputs are strongly correlated, since most combinations then lie far from the data.
#'
#' @param fit A fit from [latentgp()] with one latent function: for a hurdle model, one of its
#'   parts.
#' @param of String: `"terms"` or `"inputs"`.
#' @param newdata `NULL` for the fitted rows, or a data frame of others over which to take
#'   variances.
#' @param n_rows Whole number: for terms, the most rows to use; for inputs, the size of the sample.
#' @param seed `NULL` to use R's random stream, or a whole number that leaves it as it was.
#' @return A data frame. For terms, it has the columns `term`, `variance`, its `std.error`, and
#'   `share`. For inputs, it has `input`, `first_order` and `total`.
#' @section Stability:
#' Experimental. See [latentgp-package] for the policy.
#' @references Saltelli, A. and others (2010). Variance based sensitivity analysis of model output.
#'   *Computer Physics Communications*, 181(2), 259-270.
#' @examples
#' uptake <- latentgp(uptake ~ Type + Treatment + gp(log(conc)) + (1 | Plant), CO2)
#' gp_variance_shares(uptake, seed = 1)
#'
#' gp_variance_shares(latentgp(Ozone ~ gp(Temp, Wind, Solar.R), airquality), "inputs", seed = 1)
#' @export
gp_variance_shares <- function(fit, of = c("terms", "inputs"), newdata = NULL, n_rows = 5000L,
                               seed = NULL) {
  fit <- check_fit(fit, "fit")
  of <- check_choice(of, "of", c("terms", "inputs"))
  n_rows <- check_count(n_rows, "n_rows", least = 10L, most = 1e6L)
  check_offered(fit$likelihood, "shares")
  inputs <- formula_inputs(fit, newdata)
  if (sum(inputs$complete) < 2L) refuse("`newdata` must have at least two complete rows.")
  if (of == "terms") {
    x <- if (is.null(newdata)) fit$gp$x else inputs$x
    return(with_seed(seed, term_shares(fit, x[spread_positions(nrow(x), n_rows), , drop = FALSE])))
  }
  data <- if (is.null(newdata)) {
    fitted_data(fit)[fit$used, , drop = FALSE]
  } else {
    as.data.frame(plain_data(newdata, "newdata", character()))[inputs$complete, , drop = FALSE]
  }
  with_seed(seed, input_shares(fit, data, n_rows))
}

#' @param fit A checked fit.
#' @param x Numeric matrix of inputs.
#' @noRd
term_shares <- function(fit, x) {
  labels <- term_labels(fit)
  variances <- vapply(labels, function(label) {
    dropped <- c(setdiff(labels, label), "offset")
    target <- without_terms(fit, x, dropped)
    # A term takes few distinct values if it is one of groups, or of a factor.
    read <- c(fit$fields[[label]]$columns, fit$gp$mean$columns, ncol(x))
    distinct <- distinct_rows(target$x, seq_len(ncol(x)) %in% read)
    target$x <- target$x[distinct$first, , drop = FALSE]
    parts <- fit_sampler(list(parts = list(cond = c(target, list(fit = fit, dropped = dropped)))))
    # These give a variance to within 5% of its own standard error.
    draws <- with_fit_sampler(parts, function(draw) draw(400L)$cond$latent)
    weights <- tabulate(distinct$index) / nrow(x)
    variance <- colSums(weights * (draws - rep(colSums(weights * draws), each = nrow(draws)))^2)
    c(mean(variance), stats::sd(variance))
  }, numeric(2L))
  table <- data.frame(
    term = labels, variance = variances[1L, ], std.error = variances[2L, ], row.names = NULL
  )
  if (likelihood_traits(fit$likelihood)$gaussian) {
    noise <- row_parameters(fitted_likelihood(fit))$variance / or_one(fit$response$weights)
    noise <- mean(rep_len(noise, nrow(fit$model))[fit$used])
    table <- rbind(table, data.frame(term = "Residual", variance = noise, std.error = NA_real_))
  }
  cbind(table, share = table$variance / sum(table$variance))
}

#' @inheritParams term_shares
#' @param data Data frame of complete rows.
#' @param count Whole number: the size of the sample.
#' @noRd
input_shares <- function(fit, data, count) {
  variables <- predictor_variables(structure(fit, class = "latentgp"))
  absent <- setdiff(variables, names(data))
  if (length(absent) > 0L) refuse_absent(absent, data, "newdata")
  # Every row's value comes up equally often, as in a Latin hypercube.
  shuffled <- function() {
    columns <- lapply(data[variables], function(values) {
      take_rows(values, sample(rep_len(sample.int(nrow(data)), count)))
    })
    structure(columns, class = "data.frame", row.names = seq_len(count))
  }
  first <- shuffled()
  second <- shuffled()
  at_first <- stats::predict(fit, first)
  at_second <- stats::predict(fit, second)
  average <- function(values) mean(values, na.rm = TRUE)
  centre <- average(c(at_first, at_second))
  variance <- average((c(at_first, at_second) - centre)^2)
  if (!isTRUE(variance > 0)) {
    refuse("The predictions of `fit` do not vary, so there is nothing to share.")
  }
  shares <- vapply(variables, function(name) {
    change <- stats::predict(fit, replace(first, name, second[name])) - at_first
    total <- average(change^2) / 2 / variance
    c(clamp(average((at_second - centre) * change) / variance, 0, total), total)
  }, numeric(2L))
  data.frame(input = variables, first_order = shares[1L, ], total = shares[2L, ], row.names = NULL)
}
