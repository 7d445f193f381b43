#include "numeric/logistic-normal.h"
#include "numeric/quadrature-rules.h"

/* From this variance up, the logistic function is split into Phi(f / PROBIT_SCALE), whose average
 * is known, and a smooth gap that decays like e^-|f|. The trapezoid rule on a fixed grid averages
 * the gap with an error that does not grow with the variance. */
static const double WIDE_VARIANCE = 0.5, PROBIT_SCALE = 1.7, SPACING = 0.5;
enum { REACH = 110 };

static double gap[2 * REACH + 1];
static const quadrature_rule *hermite;

void logistic_normal_prepare(void) {
  if (hermite) return;
  for (int j = 1; j <= REACH; j++) {
    const double f = j * SPACING;
    gap[REACH - j] = 1 / (1 + exp(f)) - normal_cdf(-f / PROBIT_SCALE);
    gap[REACH + j] = -gap[REACH - j];
  }
  hermite = hermite_rule(18);
}

/* From a function and its two derivatives, all divided by exp(log_scale). */
static log_terms take_log(double log_scale, double value, double first, double second) {
  const double slope = first / value;
  return (log_terms){log_scale + log(value), slope, second / value - slope * slope, 0};
}

static log_terms narrow_average(double mean, double variance) {
  const double sd = sqrt(variance), odds = exp(mean);
  double value = 0, first = 0, second = 0;
  for (int i = 0; i < hermite->order; i++) {
    const double shift = exp(sd * hermite->node[i]), q = 1 / (1 + odds * shift);
    const double term = hermite->weight[i] * shift * q;
    value += term;
    first += term * q;
    second += term * q * (2 * q - 1);
  }
  return take_log(mean, value, first, second);
}

static log_terms wide_average(double mean, double variance) {
  /* Normal densities on the grid follow by recurrence from the node nearest the mean. */
  const int nearest = (int)fmax(-REACH, round(mean / SPACING));
  const double start = nearest * SPACING - mean, decay = exp(-SPACING * SPACING / variance);
  double sum = gap[REACH + nearest], sum_first = sum * start, sum_second = sum_first * start;
  for (int side = -1; side <= 1; side += 2) {
    double density = 1, ratio = exp(-SPACING * (side * start + SPACING / 2) / variance);
    for (int j = nearest + side; j >= -REACH && j <= REACH && density > 1e-32; j += side) {
      density *= ratio;
      ratio *= decay;
      const double distance = j * SPACING - mean, term = density * gap[REACH + j];
      sum += term;
      sum_first += term * distance;
      sum_second += term * distance * distance;
    }
  }
  const double spread = sqrt(variance + PROBIT_SCALE * PROBIT_SCALE);
  const log_terms probit = log_normal_cdf(mean / spread);
  const double share = SPACING / sqrt(variance) *
                       exp(-0.5 * start * start / variance - LOG_ROOT_TWO_PI - probit.value);
  return take_log(probit.value, 1 + share * sum,
                  probit.first / spread + share * sum_first / variance,
                  (probit.second + probit.first * probit.first) / (spread * spread) +
                      share * (sum_second / variance - sum) / variance);
}

/* For a mean of at most 0. The error is relative down to a mean of -variance / 2, then absolute. */
static log_terms lower_average(double mean, double variance) {
  return variance < WIDE_VARIANCE ? narrow_average(mean, variance) : wide_average(mean, variance);
}

static log_terms upper_average(double mean, double variance) {
  if (mean <= 0) return lower_average(mean, variance);
  if (mean > 750 + 40 * sqrt(variance)) return (log_terms){0, 0, 0, 0};
  const log_terms t = lower_average(-mean, variance);
  const double complement = exp(t.value), odds = complement / (1 - complement);
  const double first = odds * t.first;
  return (log_terms){log1p(-complement), first,
                     -odds * (t.second + t.first * t.first) - first * first, 0};
}

log_terms log_logistic_normal(double mean, double variance) {
  if (mean >= -variance / 2) return upper_average(mean, variance);
  /* plogis(f) = e^f plogis(-f), and the factor e^f shifts the normal mean by the variance. */
  const log_terms t = upper_average(-mean - variance, variance);
  return (log_terms){mean + variance / 2 + t.value, 1 - t.first, t.second, 0};
}
