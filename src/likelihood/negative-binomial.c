/* Counts with mean m = exposure e^f and variance m + m^2 / size. Up to a constant this is a
 * logistic model for y successes and `size` failures, with p = m / (m + size). */
#include "likelihood/count-sweep.h"
#include "likelihood/families.h"
#include "likelihood/marginal.h"

static void prepare(const likelihood *lik, observation *at) {
  at->offset = log(at->extent) - lik->log_parameter[0];
  if (at->y == 0) return;
  prepare_binomial_terms(at, lik->parameter[0]);
  at->peak += at->own[LOG_FAILURE_SHARE];
}

static void derive(likelihood *lik) {
  lik->derived[0] = digamma_less_log(lik->parameter[0]);
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  const double size = lik->parameter[0];
  const logistic_terms t = log_logistic(f + at->offset);
  return at->y == 0 ? scaled_terms(size, t.q) : binomial_terms(at, size, t.p, t.q);
}

/* The value is arranged so that it vanishes smoothly, without cancelling, as size grows. */
static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  (void)which;
  const double y = at->y, size = lik->parameter[0];
  const logistic_terms t = log_logistic(f + at->offset);
  const double p = -t.q.first, q = t.p.first;
  const double gammas = y > 0 ? digamma_less_log(y + size) - lik->derived[0] : 0;
  return (log_terms){size * (gammas - split_exp(t.q.value - at->own[LOG_FAILURE_SHARE]).remainder),
                     p * (y * q - size * p), p * q * (y * (q - p) - 2 * size * p), 0};
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  const log_terms q = log_logistic(f + at->offset).q;
  return (information){-lik->parameter[0] * q.first, -lik->parameter[0] * q.second};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  (void)which;
  const double p = -log_logistic(f + at->offset).q.first;
  return lik->parameter[0] * p * p;
}

static response_moments moments(const likelihood *lik, double exposure, latent_normal f) {
  return lognormal_moments(true, 1 / lik->parameter[0], exposure, f);
}

/* The threshold's density is (y + 1) p(y + 1 | f). */
static double cdf(const likelihood *lik, double y, double exposure, latent_normal f) {
  observation next = {.y = y + 1, .extent = exposure};
  prepare(lik, &next);
  return threshold_cdf(terms, lik, &next, log(y + 1), log(y + 1) - log(exposure), f);
}

static count_start start(const likelihood *lik, double exposure, double f) {
  const double size = lik->parameter[0], mean = exposure * exp(f);
  return (count_start){mean, -size * log1p(mean / size), mean / (1 + mean / size)};
}

static bool quantiles(const likelihood *lik, double exposure, latent_normal f, int count,
                      const double *probabilities, double *out) {
  const count_recurrence counts = {lik, exposure, 1 / lik->parameter[0], start, 1};
  return sweep_quantiles(&counts, f, count, probabilities, out);
}

const likelihood_family negative_binomial_family = {
    .name = "negative_binomial",
    .link = "log",
    .parameter_count = 1,
    .support = SUPPORT_COUNTS,
    .derive = derive,
    .prepare = prepare,
    .terms = terms,
    .information = fisher,
    .terms_derivative = terms_derivative,
    .information_derivative = fisher_derivative,
    .moments = moments,
    .cdf = cdf,
    .quantiles = quantiles,
};
