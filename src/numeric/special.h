/* Special functions in forms that do not cancel. All are safe inside a parallel region. */
#ifndef LATENTGP_SPECIAL_H
#define LATENTGP_SPECIAL_H

#include <math.h>

#define LOG_ROOT_TWO_PI 0.918938533204672741780329736406
#define ROOT_HALF 0.707106781186547524400844362105

/* A share of e^-36 is lost in rounding. */
#define NEGLIGIBLE_LOG 36

/* The logarithm of a positive function, and its first three derivatives. */
typedef struct {
  double value, first, second, third;
} log_terms;

static inline log_terms scaled_terms(double weight, log_terms t) {
  return (log_terms){weight * t.value, weight * t.first, weight * t.second, weight * t.third};
}

static inline log_terms add_terms(log_terms a, log_terms b) {
  return (log_terms){a.value + b.value, a.first + b.first, a.second + b.second, a.third + b.third};
}

/* The chain rule: `outer` holds derivatives in the value of `inner`. */
static inline log_terms chained_terms(log_terms outer, log_terms inner) {
  const double slope = inner.first;
  return (log_terms){outer.value, outer.first * slope,
                     outer.first * inner.second + outer.second * slope * slope,
                     outer.first * inner.third +
                         (3 * outer.second * inner.second + outer.third * slope * slope) * slope};
}

/* The terms of the first derivative, without `third`. */
static inline log_terms differentiated_terms(log_terms t) {
  return (log_terms){t.first, t.second, t.third, 0};
}

/* e^x, e^x - 1 and e^x - 1 - x, each to a small relative error. */
typedef struct {
  double whole, less_one, remainder;
} exp_parts;

static inline exp_parts split_exp(double x) {
  if (!(fabs(x) < 0.125)) {
    const double whole = exp(x);
    return (exp_parts){whole, whole - 1, whole - 1 - x};
  }
  const double s = x * x;
  const double even = 1. / 2 + s * (1. / 24 + s * (1. / 720 + s * (1. / 40320 + s / 3628800)));
  const double odd = 1. / 6 + s * (1. / 120 + s * (1. / 5040 + s * (1. / 362880 + s / 39916800)));
  const double remainder = s * (even + x * odd);
  return (exp_parts){1 + (x + remainder), x + remainder, remainder};
}

/* log(1 - e^x), for x < 0. */
static inline log_terms log_complement(double x) {
  const double odds = 1 / expm1(-x), spread = odds * (1 + odds);
  return (log_terms){-log1p(odds), -odds, -spread, -spread * (1 + 2 * odds)};
}

static inline double normal_cdf(double z) {
  return 0.5 * erfc(-z * ROOT_HALF);
}

/* For a probability strictly between 0 and 1. */
double normal_quantile(double probability);

/* log Phi(z), accurate in both tails. */
log_terms log_normal_cdf(double z);

/* The logarithms of the logistic function p and of q = 1 - p. The two are computed separately,
 * because 1 - p rounds to zero once x exceeds about 37. */
typedef struct {
  log_terms p, q;
} logistic_terms;

static inline logistic_terms log_logistic(double x) {
  const double odds = exp(-fabs(x)), larger = 1 / (1 + odds), smaller = odds * larger;
  const double p = x > 0 ? larger : smaller, q = x > 0 ? smaller : larger;
  const double difference = fabs(x) < 1e-3 ? x * (0.5 - x * x / 24) : p - q; /* tanh(x / 2) */
  const double log_larger = -log1p(odds), second = -p * q, third = p * q * difference;
  return (logistic_terms){{log_larger + (x > 0 ? 0 : x), q, second, third},
                          {log_larger - (x > 0 ? x : 0), -p, second, third}};
}

/* log Gamma(x + 1) minus Stirling's formula (x + 1/2) log x - x + log sqrt(2 pi), for x > 0. */
double stirling_error(double x);

/* log Gamma(k + 1), for k >= 0. */
double log_factorial(double k);

/* digamma(x) - log(x), for x > 0. */
double digamma_less_log(double x);

/* log Gamma(x) - x log x + x at x = e^t, with derivatives in t. It holds even if x underflows. */
log_terms log_gamma_remainder(double t);

#endif
