# Whether latentgp's answer is as good as a peer's. README.md explains the rules.

# The log predictive density of each held-out response, by one formula for all packages.
log_scores <- function(result, family) {
  held_out <- result$held_out
  if (family == "gaussian") {
    spread <- sqrt(held_out$variance + result$parameters$noise)
    return(stats::dnorm(held_out$y, held_out$mean, spread, log = TRUE))
  }
  nodes <- seq(-8, 8, by = 0.05)
  latent <- held_out$mean + outer(sqrt(held_out$variance), nodes)
  mass <- switch(family,
    bernoulli = stats::plogis((2 * held_out$y - 1) * latent),
    poisson = stats::dpois(held_out$y, exp(latent))
  )
  log(drop(mass %*% (0.05 * stats::dnorm(nodes))))
}

verdict <- function(agrees, note, counts = TRUE) {
  list(agrees = isTRUE(agrees), note = note, counts = counts)
}

# A peer that stopped far short of the optimum has not done the job, however fast it was.
compare_fits <- function(ours, peer, problem) {
  gap <- ours$log_likelihood - peer$log_likelihood
  verdict(
    gap >= -0.01 && (is.null(problem$parameters) || gap <= 0.01),
    sprintf("log likelihood %+.3g", gap),
    counts = isTRUE(gap < 1)
  )
}

compare_probabilities <- function(ours, peer) {
  gap <- max(abs(ours$prediction$probability - peer$prediction$probability))
  verdict(gap <= 0.01, sprintf("probabilities within %.1e", gap))
}

compare_sparse_predictions <- function(ours, peer) {
  spread <- sqrt(ours$prediction$variance)
  mean_gap <- sqrt(mean(((ours$prediction$mean - peer$prediction$mean) / spread)^2))
  spread_gap <- sqrt(mean((sqrt(peer$prediction$variance) / spread - 1)^2))
  verdict(
    mean_gap <= 0.1 && spread_gap <= 0.1,
    sprintf("means within %.3f sd, sds within %.1f%%", mean_gap, 100 * spread_gap)
  )
}

compare_sparse_fits <- function(ours, peer) {
  score_gaps <- ours$log_scores - peer$log_scores
  error <- stats::sd(score_gaps) / sqrt(length(score_gaps))
  gap <- ours$common_log_likelihood - peer$common_log_likelihood
  verdict(
    mean(score_gaps) >= -2 * error && gap >= -0.5,
    sprintf("log score %+.4f (se %.4f), common likelihood %+.2f", mean(score_gaps), error, gap)
  )
}

compare_formula_fits <- function(ours, peer, rule) {
  if (rule == "likelihood") {
    gap <- ours$log_likelihood - peer$log_likelihood
    return(verdict(abs(gap) <= 0.01, sprintf("log likelihood %+.3g", gap)))
  }
  if (rule == "truth") {
    excess <- ours$rms_error / peer$rms_error - 1
    return(verdict(excess <= 0.1, sprintf("error %+.1f%%", 100 * excess)))
  }
  gaps <- ours$errors^2 - peer$errors^2
  error <- stats::sd(gaps) / sqrt(length(gaps))
  verdict(mean(gaps) <= 2 * error, sprintf("squared error %+.2g (se %.2g)", mean(gaps), error))
}

# Returns `agrees` (NA if there is nothing to compare), a `note`, and whether the peer's time
# `counts`. Differences are ours minus the peer's.
compare_answers <- function(ours, peer, problem) {
  if (!is.null(peer$failure) || !is.null(peer$differs)) {
    list(agrees = NA, note = c(peer$failure, peer$differs), counts = FALSE)
  } else if (!is.null(ours$failure)) {
    list(agrees = NA, note = "", counts = TRUE)
  } else if (!is.null(problem$frame)) {
    compare_formula_fits(ours, peer, problem$rule)
  } else if (is.null(problem$new)) {
    if (problem$sparse) compare_sparse_fits(ours, peer) else compare_fits(ours, peer, problem)
  } else if (problem$sparse) {
    compare_sparse_predictions(ours, peer)
  } else {
    compare_probabilities(ours, peer)
  }
}
