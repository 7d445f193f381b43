/* y ~ Binomial(trials, p(f)) under three links. A Bernoulli response is one trial. */
#include "likelihood/families.h"

/* The terms of log p(f) for a success, or of log(1 - p(f)) for a failure. */
typedef log_terms link_function(double f, bool success);

static inline log_terms logit(double f, bool success) {
  const logistic_terms both = log_logistic(f);
  return success ? both.p : both.q;
}

static log_terms probit(double f, bool success) {
  const double sign = success ? 1 : -1;
  const log_terms t = log_normal_cdf(sign * f);
  return (log_terms){t.value, sign * t.first, t.second, sign * t.third};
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

void prepare_binomial_terms(observation *at, double b) {
  const double a = at->y;
  at->log_share[0] = -log1p(b / a);
  at->log_share[1] = -log1p(a / b);
  at->peak = stirling_error(a + b) - stirling_error(a) - stirling_error(b) +
             0.5 * log(1 / a + 1 / b) - LOG_ROOT_TWO_PI;
}

static void prepare(const likelihood *lik, observation *at) {
  (void)lik;
  if (at->y > 0 && at->y < at->extent) prepare_binomial_terms(at, at->extent - at->y);
}

static inline log_terms terms(link_function *link, const observation *at, double f) {
  const double failures = at->extent - at->y;
  if (at->extent == 0) return (log_terms){0, 0, 0, 0};
  if (at->y * failures == 0) return scaled_terms(at->extent, link(f, at->y > 0));
  return binomial_terms(at, failures, link(f, true), link(f, false));
}

/* trials p'^2 / (p q), which is minus the product of the slopes of log p and log q. */
static information fisher(link_function *link, const observation *at, double f) {
  const log_terms p = link(f, true), q = link(f, false);
  if (p.first == 0) return (information){0, 0};
  return (information){-at->extent * p.first * q.first,
                       -at->extent * (p.second * q.first + p.first * q.second)};
}

#define DEFINE_LINK(link)                                                                          \
  static log_terms link##_terms(const likelihood *lik, const observation *at, double f) {          \
    (void)lik;                                                                                     \
    return terms(link, at, f);                                                                     \
  }                                                                                                \
  static information link##_fisher(const likelihood *lik, const observation *at, double f) {       \
    (void)lik;                                                                                     \
    return fisher(link, at, f);                                                                    \
  }
DEFINE_LINK(logit)
DEFINE_LINK(probit)
DEFINE_LINK(cloglog)

#define FAMILY(family, function)                                                                   \
  {                                                                                                \
    .name = #family, .link = #function, .prepare = prepare, .terms = function##_terms,             \
    .information = function##_fisher                                                               \
  }
const likelihood_family bernoulli_logit_family = FAMILY(bernoulli, logit);
const likelihood_family bernoulli_probit_family = FAMILY(bernoulli, probit);
const likelihood_family binomial_logit_family = FAMILY(binomial, logit);
const likelihood_family binomial_probit_family = FAMILY(binomial, probit);
const likelihood_family binomial_cloglog_family = FAMILY(binomial, cloglog);
