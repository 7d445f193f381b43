#include "numeric/special.h"

#include <Rmath.h>

/* From here on the asymptotic series below are exact to rounding. */
static const double SERIES_START = 12;

double normal_quantile(double probability) {
  return qnorm(probability, 0, 1, 1, 0);
}

/* With x = -z, the inverse Mills ratio is x + c1, where ck = k / (x + c(k+1)) is the tail of its
 * continued fraction. The derivatives are products of these tails, so nothing cancels. */
static log_terms lower_tail(double x) {
  double c4 = 0;
  for (int k = 12 + (int)(150 / x); k >= 4; k--) c4 = k / (x + c4);
  const double c3 = 3 / (x + c4), c2 = 2 / (x + c3), c1 = 1 / (x + c2), ratio = x + c1;
  return (log_terms){-0.5 * x * x - LOG_ROOT_TWO_PI - log(ratio), ratio, -ratio * c1,
                     ratio * c1 * c1 * c2 * (c3 - c2)};
}

log_terms log_normal_cdf(double z) {
  if (z < -5) return lower_tail(-z);
  const double tail = normal_cdf(-fabs(z));
  const double ratio = exp(-0.5 * z * z - LOG_ROOT_TWO_PI) / (z > 0 ? 1 - tail : tail);
  const double second = -ratio * (z + ratio);
  return (log_terms){z > 0 ? log1p(-tail) : log(tail), ratio, second,
                     -second * (z + 2 * ratio) - ratio};
}

double stirling_error(double x) {
  double shifted = x, product = 1;
  while (shifted < SERIES_START) product *= ++shifted;
  const double s = 1 / (shifted * shifted);
  const double tail = 1. / 1680 - s * (1. / 1188 - s * (691. / 360360));
  const double series = (1. / 12 - s * (1. / 360 - s * (1. / 1260 - s * tail))) / shifted;
  if (shifted == x) return series;
  return series + (shifted + 0.5) * log(shifted) - (x + 0.5) * log(x) - (shifted - x) -
         log(product);
}

double log_factorial(double k) {
  return k == 0 ? 0 : stirling_error(k) + (k + 0.5) * log(k) - k + LOG_ROOT_TWO_PI;
}

double digamma_less_log(double x) {
  double shifted = x, sum = 0;
  while (shifted < SERIES_START) sum += 1 / shifted++;
  const double s = 1 / (shifted * shifted);
  const double tail = 1. / 240 - s * (1. / 132 - s * (691. / 32760));
  const double series = -0.5 / shifted - s * (1. / 12 - s * (1. / 120 - s * (1. / 252 - s * tail)));
  return shifted == x ? series : series + log(shifted / x) - sum;
}

/* Stirling's series is a sum of odd powers of 1 / x, each of which is an exponential in t. */
static log_terms large_gamma_remainder(double t, double x) {
  static const double coefficients[] = {1. / 12,   -1. / 360,      1. / 1260, -1. / 1680,
                                        1. / 1188, -691. / 360360, 1. / 156};
  log_terms sum = {LOG_ROOT_TWO_PI - t / 2, -0.5, 0, 0};
  const double ratio = 1 / (x * x);
  double power = 1 / x;
  for (int k = 0; k < 7; k++) {
    const double rate = -(2 * k + 1);
    sum = add_terms(sum, scaled_terms(coefficients[k] * power,
                                      (log_terms){1, rate, rate * rate, rate * rate * rate}));
    power *= ratio;
  }
  return sum;
}

log_terms log_gamma_remainder(double t) {
  const double x = exp(t);
  if (!(x < SERIES_START)) return large_gamma_remainder(t, x);
  /* log Gamma(x + 1) and its derivatives in x, by recurrence from where the series holds. */
  log_terms gamma = {0, 0, 0, 0};
  double far = x + 1, product = 1;
  while (far < SERIES_START) {
    const double inverse = 1 / far;
    gamma = add_terms(gamma,
                      scaled_terms(inverse, (log_terms){0, -1, inverse, -2 * inverse * inverse}));
    product *= far++;
  }
  const double log_far = log(far), inverse = 1 / far, square = inverse * inverse;
  const log_terms logarithm = {log_far, inverse, -square, 2 * square * inverse};
  gamma = add_terms(gamma, chained_terms(large_gamma_remainder(log_far, far), logarithm));
  gamma =
      add_terms(gamma, (log_terms){far * (log_far - 1) - log(product), log_far, inverse, -square});
  return add_terms(chained_terms(gamma, (log_terms){x, x, x, x}),
                   (log_terms){x - t - x * t, -1 - x * t, -x * (t + 1), -x * (t + 2)});
}
