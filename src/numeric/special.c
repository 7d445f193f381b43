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

double digamma_less_log(double x) {
  double shifted = x, sum = 0;
  while (shifted < SERIES_START) sum += 1 / shifted++;
  const double s = 1 / (shifted * shifted);
  const double tail = 1. / 240 - s * (1. / 132 - s * (691. / 32760));
  const double series = -0.5 / shifted - s * (1. / 12 - s * (1. / 120 - s * (1. / 252 - s * tail)));
  return shifted == x ? series : series + log(shifted / x) - sum;
}
