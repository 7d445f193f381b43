/* A count from the base family, replaced by zero with a probability that does not depend on f. The
 * base family's parameters come first, where its functions expect them, and the odds of an extra
 * zero last. A zero has probability (odds + p0) / (1 + odds), where p0 is the base family's. */
#include "likelihood/families.h"

enum { LOG_TOTAL = 1 }; /* log(1 + odds); the base family may use derived[0] */

static int odds_position(const likelihood *lik) {
  return lik->family->parameter_count - 1;
}

static double odds(const likelihood *lik) {
  return lik->parameter[odds_position(lik)];
}

static void derive(likelihood *lik) {
  if (lik->family->base->derive) lik->family->base->derive(lik);
  lik->derived[LOG_TOTAL] = log1p(odds(lik));
}

static void prepare(const likelihood *lik, observation *at) {
  lik->family->base->prepare(lik, at);
}

/* log(odds + p0), and its derivatives in log p0. The first is the chance that a zero came from the
 * base family. */
static log_terms mixture(const likelihood *lik, double log_p0) {
  const double log_odds = lik->log_parameter[odds_position(lik)];
  const logistic_terms t = log_logistic(log_p0 - log_odds);
  return (log_terms){log_p0 > log_odds ? log_p0 - t.p.value : log_odds - t.q.value, -t.q.first,
                     -t.q.second, -t.q.third};
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  log_terms b = lik->family->base->terms(lik, at, f);
  if (at->y == 0) {
    const log_terms m = mixture(lik, b.value);
    if (m.first == 0) b = (log_terms){0, 0, 0, 0}; /* these may have overflowed */
    b = chained_terms(m, b);
  }
  b.value -= lik->derived[LOG_TOTAL];
  return b;
}

static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  const likelihood_family *base = lik->family->base;
  const bool in_odds = which == odds_position(lik);
  const double own = in_odds ? (at->y == 0 ? 1 : -odds(lik)) / (1 + odds(lik)) : 0;
  if (at->y > 0)
    return in_odds ? (log_terms){own, 0, 0, 0} : base->terms_derivative(lik, at, f, which);
  const log_terms b = base->terms(lik, at, f), m = mixture(lik, b.value);
  if (m.first == 0) return (log_terms){own, 0, 0, 0};
  /* Apart from `own`, raising the log odds acts like lowering log p0. */
  const log_terms d =
      in_odds ? (log_terms){-1, 0, 0, 0} : base->terms_derivative(lik, at, f, which);
  return (log_terms){own + m.first * d.value, m.first * d.first + m.second * d.value * b.first,
                     m.first * d.second + m.second * (d.value * b.second + 2 * b.first * d.first) +
                         m.third * d.value * b.first * b.first,
                     0};
}

/* The information is (I - odds m' s^2) / (1 + odds), with I the base family's, s its score at a
 * zero, and m the mixture above. */
typedef struct {
  observation zero;
  log_terms base, mixed;
} zero_terms;

static zero_terms terms_at_zero(const likelihood *lik, const observation *at, double f) {
  zero_terms z = {.zero = make_observation(lik, 0, at->extent)};
  z.base = lik->family->base->terms(lik, &z.zero, f);
  z.mixed = mixture(lik, z.base.value);
  if (z.mixed.first == 0) z.base = (log_terms){0, 0, 0, 0};
  return z;
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  const information base = lik->family->base->information(lik, at, f);
  const zero_terms z = terms_at_zero(lik, at, f);
  const double s = z.base.first, o = odds(lik);
  const double loss_slope = s * (z.mixed.second * s * s + 2 * z.mixed.first * z.base.second);
  return (information){(base.value - o * z.mixed.first * s * s) / (1 + o),
                       (base.slope - o * loss_slope) / (1 + o)};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  const likelihood_family *base = lik->family->base;
  const zero_terms z = terms_at_zero(lik, at, f);
  const double s = z.base.first, o = odds(lik), share = z.mixed.first;
  if (which == odds_position(lik))
    return -o * (share * share * s * s + fisher(lik, at, f).value) / (1 + o);
  const log_terms d = base->terms_derivative(lik, &z.zero, f, which);
  const double loss = s * (z.mixed.second * d.value * s + 2 * share * d.first);
  return (base->information_derivative(lik, at, f, which) - o * loss) / (1 + o);
}

/* The chance that the count came from the base family, over the prior chance 1 / (1 + odds). */
static information robustness(const likelihood *lik, const observation *at, double f) {
  const double total = 1 + odds(lik);
  if (at->y > 0) return (information){total, 0};
  const zero_terms z = terms_at_zero(lik, at, f);
  return (information){total * z.mixed.first, total * z.mixed.second * z.base.first};
}

static double log_robustness_derivative(const likelihood *lik, const observation *at, double f,
                                        int which) {
  const bool in_odds = which == odds_position(lik);
  const double own = in_odds ? odds(lik) / (1 + odds(lik)) : 0;
  if (at->y > 0) return own;
  const double share = terms_at_zero(lik, at, f).mixed.first;
  if (share == 0) return own;
  const double change = in_odds ? -1 : lik->family->base->terms_derivative(lik, at, f, which).value;
  return own + (1 - share) * change;
}

/* A zero may be explained by the extra zeros, or by a mean count of about 1 or less. */
static double second_start(const observation *at) {
  return log((at->y + 0.5) / at->extent);
}

static response_moments moments(const likelihood *lik, double exposure, latent_normal f) {
  const response_moments m = lik->family->base->moments(lik, exposure, f);
  const double kept = 1 / (1 + odds(lik));
  return (response_moments){kept * m.mean, kept * (m.variance + odds(lik) * kept * m.mean * m.mean),
                            0};
}

static double cdf(const likelihood *lik, double y, double exposure, latent_normal f) {
  return (odds(lik) + lik->family->base->cdf(lik, y, exposure, f)) / (1 + odds(lik));
}

static bool quantiles(const likelihood *lik, double exposure, latent_normal f, int count,
                      const double *probabilities, double *out) {
  double remaining[MOST_QUANTILES];
  for (int j = 0; j < count; j++)
    remaining[j] = probabilities[j] - odds(lik) * (1 - probabilities[j]);
  return lik->family->base->quantiles(lik, exposure, f, count, remaining, out);
}

#define FAMILY(family, parameters)                                                                 \
  {                                                                                                \
    .name = "zero_inflated_" #family, .link = "log", .base = &family##_family,                     \
    .parameter_count = parameters, .support = SUPPORT_COUNTS, .derive = derive,                    \
    .prepare = prepare, .terms = terms, .information = fisher,                                     \
    .terms_derivative = terms_derivative, .information_derivative = fisher_derivative,             \
    .robustness = robustness, .log_robustness_derivative = log_robustness_derivative,              \
    .second_start = second_start, .moments = moments, .cdf = cdf, .quantiles = quantiles           \
  }
const likelihood_family zero_inflated_poisson_family = FAMILY(poisson, 1);
const likelihood_family zero_inflated_negative_binomial_family = FAMILY(negative_binomial, 2);
