/* y ~ Beta(a, b) with mean p = plogis(f), a = precision p and b = precision (1 - p). The log
 * density is a constant plus one like part for each shape. */
#include "likelihood/families.h"
#include "likelihood/marginal.h"
#include "numeric/incomplete.h"

enum { CONSTANT, CONSTANT_SLOPE };
enum { LOG_Y, LOG_REST }; /* log y and log(1 - y) */

static void derive(likelihood *lik) {
  const log_terms whole = log_gamma_remainder(lik->log_parameter[0]);
  lik->derived[CONSTANT] = whole.value;
  lik->derived[CONSTANT_SLOPE] = whole.first;
}

static void prepare(const likelihood *lik, observation *at) {
  at->own[LOG_Y] = log(at->y);
  at->own[LOG_REST] = log1p(-at->y);
  at->peak = lik->derived[CONSTANT] - at->own[LOG_Y] - at->own[LOG_REST];
}

/* One shape's part of the log density or, if `in_precision`, of its derivative in the precision.
 * `share` holds the terms of log p or log(1 - p), and `observed` is log y or log(1 - y). */
static log_terms shape_part(const likelihood *lik, log_terms share, double observed,
                            bool in_precision) {
  const double log_shape = lik->log_parameter[0] + share.value, shape = exp(log_shape);
  const double u = observed - share.value;
  /* shape (e^u - 1 - u), in a form that does not overflow where the shape underflows. */
  const double deviance =
      u < 1 ? shape * split_exp(u).remainder : exp(log_shape + u) - shape * (1 + u);
  const log_terms misfit = {deviance, -shape * u, shape * (1 - u), shape * (2 - u)};
  const log_terms gamma = log_gamma_remainder(log_shape);
  const log_terms part = add_terms(misfit, in_precision ? differentiated_terms(gamma) : gamma);
  return chained_terms(scaled_terms(-1, part), share);
}

static log_terms both_parts(const likelihood *lik, const observation *at, double f,
                            bool in_precision) {
  const logistic_terms t = log_logistic(f);
  return add_terms(shape_part(lik, t.p, at->own[LOG_Y], in_precision),
                   shape_part(lik, t.q, at->own[LOG_REST], in_precision));
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  log_terms t = both_parts(lik, at, f, false);
  t.value += at->peak;
  return t;
}

static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  (void)which;
  log_terms t = both_parts(lik, at, f, true);
  t.value += lik->derived[CONSTANT_SLOPE];
  return t;
}

/* shape^2 trigamma(shape), and its derivative in the logarithm of the shape. */
static information shape_information(const likelihood *lik, log_terms share) {
  const double log_shape = lik->log_parameter[0] + share.value, shape = exp(log_shape);
  const log_terms gamma = log_gamma_remainder(log_shape);
  return (information){shape + gamma.second - gamma.first, shape + gamma.third - gamma.second};
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  (void)at;
  const logistic_terms t = log_logistic(f);
  const information a = shape_information(lik, t.p), b = shape_information(lik, t.q);
  const double p = -t.q.first, q = t.p.first;
  return (information){q * q * a.value + p * p * b.value,
                       q * q * (q * a.slope - 2 * p * a.value) -
                           p * p * (p * b.slope - 2 * q * b.value)};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  (void)at, (void)which;
  const logistic_terms t = log_logistic(f);
  const double p = -t.q.first, q = t.p.first;
  return q * q * shape_information(lik, t.p).slope + p * p * shape_information(lik, t.q).slope;
}

static double second_start(const observation *at) {
  return at->own[LOG_Y] - at->own[LOG_REST];
}

static response_moments moments(const likelihood *lik, double extent, latent_normal f) {
  (void)extent;
  const proportion_moments p = logistic_moments(f);
  return (response_moments){p.mean, p.between + p.within / (1 + lik->parameter[0]), 0};
}

static double cdf_given(const likelihood *lik, const observation *at, double f) {
  const logistic_terms t = log_logistic(f);
  const double log_a = lik->log_parameter[0] + t.p.value, a = exp(log_a);
  const double log_b = lik->log_parameter[0] + t.q.value, b = exp(log_b);
  const double log_front = lik->derived[CONSTANT] + both_parts(lik, at, f, false).value;
  if (at->y < (a + 1) / (a + b + 2)) return exp(log_front - log_a) * beta_fraction(a, b, at->y);
  return 1 - exp(log_front - log_b) * beta_fraction(b, a, 1 - at->y);
}

static double cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  const observation at = make_observation(lik, y, extent);
  const double middle = second_start(&at);
  return average_cdf(cdf_given, lik, &at, middle, 1 / sqrt(fisher(lik, &at, middle).value), f);
}

const likelihood_family beta_family = {
    .name = "beta",
    .link = "logit",
    .parameter_count = 1,
    .support = SUPPORT_UNIT,
    .has_slow_cdf = true,
    .derive = derive,
    .prepare = prepare,
    .terms = terms,
    .information = fisher,
    .terms_derivative = terms_derivative,
    .information_derivative = fisher_derivative,
    .second_start = second_start,
    .moments = moments,
    .cdf = cdf,
};
