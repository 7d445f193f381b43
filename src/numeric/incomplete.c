#include "numeric/incomplete.h"
#include "numeric/special.h"

/* From this shape on, two terms of the expansion below leave an error under 2e-12. */
static const double LARGE_SHAPE = 4000;
/* Enough for beta shapes up to 1e8, since the number needed grows as their square root at most. */
enum { MOST_FRACTION_STEPS = 10000 };

/* Temme's uniform expansion, in the signed root of the deviance. */
static double large_shape_cdf(double shape, double z) {
  const double eta = z / sqrt(shape);
  const double leading = -1. / 3 + eta * (1. / 12 + eta * (-2. / 135 + eta / 864));
  const double next = -1. / 540 - eta / 288;
  return normal_cdf(z) -
         exp(-0.5 * z * z - LOG_ROOT_TWO_PI) * (leading + next / shape) / sqrt(shape);
}

double gamma_cdf(double shape, double x) {
  const double deviance = shape * split_exp(log(x / shape)).remainder;
  if (!(deviance < NEGLIGIBLE_LOG)) return x > shape; /* the tail is at most e^-deviance */
  if (shape > LARGE_SHAPE) return large_shape_cdf(shape, copysign(sqrt(2 * deviance), x - shape));
  return gamma_series(shape, x) * exp(-deviance - stirling_error(shape) - LOG_ROOT_TWO_PI) /
         sqrt(shape);
}

double gamma_series(double shape, double x) {
  double term = 1, sum = 1;
  for (int k = 1; term > 1e-15 * sum; k++) {
    term *= x / (shape + k);
    sum += term;
  }
  return sum;
}

/* The continued fraction 1 / (1 + d1 / (1 + d2 / ...)), by Lentz's method. */
double beta_fraction(double a, double b, double x) {
  double below = 1 / (1 - (a + b) * x / (a + 1)), above = 1, value = below;
  for (int m = 1; m <= MOST_FRACTION_STEPS; m++) {
    const double top = a + 2 * m, before = value;
    const double steps[] = {m * (b - m) / top * x / (top - 1),
                            -(a + m) / top * (a + b + m) * x / (top + 1)};
    for (int j = 0; j < 2; j++) {
      below = 1 / (1 + steps[j] * below);
      above = 1 + steps[j] / above;
      value *= below * above;
    }
    if (!(fabs(value - before) > 1e-14 * value)) break;
  }
  return value;
}
