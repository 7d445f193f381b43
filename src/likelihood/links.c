#include "likelihood/links.h"
#include "numeric/logistic-normal.h"

static log_terms logit(double f, bool success) {
  const logistic_terms both = log_logistic(f);
  return success ? both.p : both.q;
}

static log_terms logit_slope(double f) {
  const logistic_terms both = log_logistic(f);
  return add_terms(both.p, both.q);
}

static log_terms probit(double f, bool success) {
  const double sign = success ? 1 : -1;
  const log_terms t = log_normal_cdf(sign * f);
  return (log_terms){t.value, sign * t.first, t.second, sign * t.third};
}

static log_terms probit_slope(double f) {
  return (log_terms){-0.5 * f * f - LOG_ROOT_TWO_PI, -f, -1, 0};
}

static log_terms probit_average(double mean, double variance) {
  const double spread = sqrt(1 + variance);
  const log_terms t = log_normal_cdf(mean / spread);
  return (log_terms){t.value, t.first / spread, t.second / (1 + variance), 0};
}

/* p = 1 - e^-m with m = e^f. The first derivative of log p is r = m / (e^m - 1), and that of log r
 * is 1 - m - r, where 1 - r comes from the remainder of e^m. */
static log_terms cloglog(double f, bool success) {
  const double m = exp(f);
  if (!success) return (log_terms){-m, -m, -m, -m};
  if (m < 1e-17) return (log_terms){f, 1, -m / 2, -m / 2};
  if (m > 700) return (log_terms){0, 0, 0, 0};
  const exp_parts e = split_exp(m);
  const double r = m / e.less_one, slope = e.remainder / e.less_one - m, second = r * slope;
  return (log_terms){-log1p(1 / e.less_one), r, second, second * (slope - r) - r * m};
}

static log_terms cloglog_slope(double f) {
  const double m = exp(f);
  return (log_terms){f - m, 1 - m, -m, -m};
}

const binary_link logit_link = {logit, logit_slope, log_logistic_normal, false};
const binary_link probit_link = {probit, probit_slope, probit_average, true};
const binary_link cloglog_link = {cloglog, cloglog_slope, NULL, false};

/* The difference is taken in the nearer tail, as that tail's mass times 1 - e^d. */
log_terms interval_terms(const binary_link *link, double lower, double upper) {
  const bool from_below = lower + upper < 0;
  const log_terms tail = link->outcome(from_below ? upper : lower, from_below);
  const double far_end = from_below ? lower : upper;
  if (isinf(far_end) || isinf(tail.value)) return tail;
  const log_terms d = add_terms(link->outcome(far_end, from_below), scaled_terms(-1, tail));
  const log_terms rest = log_complement(d.value);
  if (rest.first == 0) return tail; /* the derivatives of d may have overflowed */
  /* Rounding has merged the ends, so the density stands in for their difference. */
  if (!(d.value < 0))
    return add_terms(link->slope(upper), (log_terms){.value = log(upper - lower)});
  log_terms t = add_terms(tail, chained_terms(rest, d));
  t.second = fmin(t.second, 0); /* which it is, but for rounding */
  return t;
}

log_terms interval_widening(const binary_link *link, log_terms interval, double end) {
  const log_terms t = add_terms(link->slope(end), scaled_terms(-1, interval));
  const double ratio = exp(t.value);
  if (!(ratio > 0)) return (log_terms){0, 0, 0, 0};
  return (log_terms){ratio, ratio * t.first, ratio * (t.second + t.first * t.first), 0};
}
