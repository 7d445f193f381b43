# Zeros rule out large means but not small ones, so they leave a wide posterior skewed to the left.
# The mean exp(m + v / 2) of its normal approximation then comes from a tail that is not there.

# Latent variances between which the correction sets in. At the first it would be a few percent.
skewed_variances <- c(0.5, 1)
# Enough for the trapezoid rule to be within a few percent up to a variance of 100.
skew_nodes <- 160L

#' The logarithm of the mean response at some points, over that under the normal approximation
#'
#' It is 0 unless a point has the same inputs to all its fields as some fitted rows.
#'
#' @inheritParams predicted_parts
#' @param variance Numeric vector: the latent variances at `x`.
#' @param exclude Character vector: the terms that are set to zero.
#' @noRd
skew_correction <- function(object, x, variance, exclude) {
  model <- object$gp
  correction <- numeric(nrow(x))
  wide <- which(variance > skewed_variances[1L])
  columns <- seq_len(ncol(x)) %in% unlist(lapply(object$fields, `[[`, "columns"))
  has_all_fields <- any(columns) && !any(names(object$fields) %in% exclude)
  if (length(wide) == 0L || !has_all_fields || !has_log_link_zeros(object$likelihood)) {
    return(correction)
  }
  index <- distinct_rows(rbind(x[wide, , drop = FALSE], model$x), columns)$index
  fitted <- index[-seq_along(wide)]
  sites <- intersect(index[seq_along(wide)], fitted)
  if (length(sites) > 0L) {
    rows <- which(fitted %in% sites)
    own <- match(index[seq_along(wide)], sites, length(sites) + 1L)
    correction[wide] <- c(site_corrections(model, rows, match(fitted[rows], sites)), 0)[own]
  }
  correction
}

#' Whether responses can be zero, and have a mean in proportion to the exponential of the link
#'
#' @param likelihood A likelihood specification.
#' @noRd
has_log_link_zeros <- function(likelihood) {
  traits <- likelihood_traits(likelihood)
  likelihood$link == "log" && !traits$truncated && (traits$kind == "count" || traits$mass_at_zero)
}

#' `skew_correction()` for each set of fitted rows that share the values of their fields
#'
#' Those rows move together, by t from their posterior means. Their normal sites are taken out of
#' the posterior of t and their true likelihood is put in, which is exact for one random intercept.
#'
#' @param model Checked latent model.
#' @param rows Integer vector of its rows.
#' @param site Integer vector: the set of each, counted from 1.
#' @noRd
site_corrections <- function(model, rows, site) {
  total <- function(values) c(rowsum(values, site))
  latent <- latent_posterior(model, model$x[rows, , drop = FALSE])
  # What a row has beyond the least is doubt about its covariates' effects, which stays normal.
  variance <- pmax(c(tapply(latent$variance, site, min)), skewed_variances[1L])
  precision <- pmax(1 / variance - total(model$curvature[rows]), 0)
  pull <- total(model$alpha[rows])
  data <- data_rows(model_data(model), rows)
  # The nodes cover the normal posterior, and its product with exp(t), which peaks at its variance.
  reach <- 8 * sqrt(variance)
  nodes <- outer(2 * reach + variance, seq(0, 1, length.out = skew_nodes)) - reach
  log_density <- matrix(nrow = length(variance), apply(nodes, 2L, function(t) {
    terms <- .Call(ffi_likelihood_terms, model$likelihood, data, latent$mean + t[site])
    total(terms$log_density) - pull * t - precision * t^2 / 2
  }))
  log_density[is.na(log_density)] <- -Inf # where the mean overflows
  log_sums <- function(logs) {
    top <- apply(logs, 1L, max)
    top + log(rowSums(exp(logs - top)))
  }
  correction <- log_sums(log_density + nodes) - log_sums(log_density) - variance / 2
  share <- pmin((variance - skewed_variances[1L]) / diff(skewed_variances), 1)
  # A heavier tail than the normal one would reach beyond the nodes, and beyond the interval.
  share * pmin(correction, 0)
}
