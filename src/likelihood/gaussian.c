/* y ~ N(f, variance). */
#include "likelihood/families.h"

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  const double precision = 1 / lik->parameter[0], residual = at->y - f;
  const double first = residual * precision;
  return (log_terms){-LOG_ROOT_TWO_PI - 0.5 * (lik->log_parameter[0] + residual * first), first,
                     -precision, 0};
}

static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  (void)which;
  const log_terms t = terms(lik, at, f);
  return (log_terms){0.5 * ((at->y - f) * t.first - 1), -t.first, -t.second, 0};
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  (void)at, (void)f;
  return (information){1 / lik->parameter[0], 0};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  (void)which;
  return -fisher(lik, at, f).value;
}

static response_moments moments(const likelihood *lik, double extent, latent_normal f) {
  (void)extent;
  return (response_moments){f.mean, f.variance + lik->parameter[0], 0};
}

static double cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  return normal_cdf((y - f.mean) / sqrt(moments(lik, extent, f).variance));
}

static bool marginal(const likelihood *lik, const observation *at, double weight, latent_normal f,
                     log_terms *out) {
  const double noise = lik->parameter[0] / weight, precision = 1 / (f.variance + noise);
  const double residual = at->y - f.mean, first = residual * precision;
  const double constant = -weight * (LOG_ROOT_TWO_PI + 0.5 * lik->log_parameter[0]);
  *out = (log_terms){constant - 0.5 * (log1p(f.variance / noise) + residual * first), first,
                     -precision, 0};
  return true;
}

static bool quantiles(const likelihood *lik, double extent, latent_normal f, int count,
                      const double *probabilities, double *out) {
  const double sd = sqrt(moments(lik, extent, f).variance);
  for (int j = 0; j < count; j++) out[j] = f.mean + sd * normal_quantile(probabilities[j]);
  return true;
}

const likelihood_family gaussian_family = {
    .name = "gaussian",
    .link = "identity",
    .parameter_count = 1,
    .support = SUPPORT_REAL,
    .terms = terms,
    .information = fisher,
    .terms_derivative = terms_derivative,
    .information_derivative = fisher_derivative,
    .moments = moments,
    .cdf = cdf,
    .marginal = marginal,
    .quantiles = quantiles,
};
