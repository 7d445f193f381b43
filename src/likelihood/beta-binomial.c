/* y successes among n trials, whose shared probability is beta with mean p = plogis(f) and shapes
 * a = precision p and b = precision (1 - p). With x^(k) = x (x + 1) ... (x + k - 1), its mass is
 * choose(n, y) a^(y) b^(n - y) / precision^(n). */
#include "likelihood/families.h"
#include "likelihood/marginal.h"

enum { PEAK_SLOPE }; /* in the precision */

/* log x^(k) at x = e^t, with derivatives in t. */
static log_terms log_rising(double t, double k) {
  if (k == 0) return (log_terms){0, 0, 0, 0};
  const logistic_terms share = log_logistic(t - log(k)); /* of x in x + k */
  const double x = exp(t), gain = -share.p.value, q = share.p.first;
  const log_terms end = {t + gain, -share.q.first, -share.q.second, -share.q.third};
  const log_terms stirling = {k * (end.value - 1) + x * gain, x * gain, x * (gain - q),
                              x * (gain - 2 * q + end.second)};
  return add_terms(add_terms(stirling, chained_terms(log_gamma_remainder(end.value), end)),
                   scaled_terms(-1, log_gamma_remainder(t)));
}

static void prepare(const likelihood *lik, observation *at) {
  const double n = at->extent;
  const log_terms whole = log_rising(lik->log_parameter[0], n);
  at->peak = log_factorial(n) - log_factorial(at->y) - log_factorial(n - at->y) - whole.value;
  at->own[PEAK_SLOPE] = -whole.first;
}

/* What depends on f in the log mass or, if `in_precision`, in its derivative in the precision. */
static log_terms both_parts(const likelihood *lik, const observation *at, double f,
                            bool in_precision) {
  const logistic_terms t = log_logistic(f);
  const log_terms a = log_rising(lik->log_parameter[0] + t.p.value, at->y);
  const log_terms b = log_rising(lik->log_parameter[0] + t.q.value, at->extent - at->y);
  return add_terms(chained_terms(in_precision ? differentiated_terms(a) : a, t.p),
                   chained_terms(in_precision ? differentiated_terms(b) : b, t.q));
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
  t.value += at->own[PEAK_SLOPE];
  return t;
}

/* The variance over that of a binomial. */
static double inflation(const likelihood *lik, double trials) {
  return (lik->parameter[0] + trials) / (lik->parameter[0] + 1);
}

/* Fisher's would be a sum over every possible y. This is the quasi-likelihood's: the squared slope
 * of the mean, over the variance. */
static information quasi_information(const likelihood *lik, const observation *at, double f) {
  const log_terms p = scaled_terms(-at->extent / inflation(lik, at->extent), log_logistic(f).p);
  return (information){p.second, p.third};
}

static double quasi_derivative(const likelihood *lik, const observation *at, double f, int which) {
  (void)which;
  const double precision = lik->parameter[0];
  return quasi_information(lik, at, f).value *
         (precision / (precision + 1) - precision / (precision + at->extent));
}

static double second_start(const observation *at) {
  return log((at->y + 0.5) / (at->extent - at->y + 0.5));
}

static response_moments moments(const likelihood *lik, double trials, latent_normal f) {
  const proportion_moments p = logistic_moments(f);
  return (response_moments){
      trials * p.mean, trials * (inflation(lik, trials) * p.within + trials * p.between), p.mean};
}

/* The mass of fewer than k successes, from that of k. Exchanging a and b counts failures. */
static double mass_below(double mass, double k, double n, double a, double b) {
  double sum = 0;
  /* Under a shape below 1 the masses rise again towards the end, but never by this much. */
  while (k > 0 && mass > 1e-30) {
    mass *= k * (b + (n - k)) / ((n - k + 1) * (a + (k - 1)));
    sum += mass;
    k--;
  }
  return sum;
}

/* Sums away from the mean. */
static double cdf_given(const likelihood *lik, const observation *at, double f) {
  const logistic_terms t = log_logistic(f);
  const double y = at->y, n = at->extent, p = -t.q.first, mass = exp(terms(lik, at, f).value);
  const double a = lik->parameter[0] * p, b = lik->parameter[0] * t.p.first;
  return y < n * p ? mass + mass_below(mass, y, n, a, b) : 1 - mass_below(mass, n - y, n, b, a);
}

static double cdf(const likelihood *lik, double y, double trials, latent_normal f) {
  const observation at = make_observation(lik, y, trials);
  const double middle = log((y + 1) / (trials - y));
  const double width = 1 / sqrt(quasi_information(lik, &at, middle).value);
  return average_cdf(cdf_given, lik, &at, middle, width, f);
}

const likelihood_family beta_binomial_family = {
    .name = "beta_binomial",
    .link = "logit",
    .parameter_count = 1,
    .support = SUPPORT_TRIALS,
    .has_slow_cdf = true,
    .prepare = prepare,
    .terms = terms,
    .information = quasi_information,
    .terms_derivative = terms_derivative,
    .information_derivative = quasi_derivative,
    .second_start = second_start,
    .moments = moments,
    .cdf = cdf,
};
