/* y ~ Binomial(trials, p(f)) under three links. A Bernoulli response is one trial. */
#include "likelihood/count-sweep.h"
#include "likelihood/families.h"
#include "likelihood/links.h"
#include "likelihood/marginal.h"

void prepare_binomial_terms(observation *at, double b) {
  const double a = at->y;
  at->own[LOG_SUCCESS_SHARE] = -log1p(b / a);
  at->own[LOG_FAILURE_SHARE] = -log1p(a / b);
  at->peak = stirling_error(a + b) - stirling_error(a) - stirling_error(b) +
             0.5 * log(1 / a + 1 / b) - LOG_ROOT_TWO_PI;
}

static void prepare(const likelihood *lik, observation *at) {
  (void)lik;
  if (at->y > 0 && at->y < at->extent) prepare_binomial_terms(at, at->extent - at->y);
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  const binary_link *link = lik->family->binary_link;
  const double failures = at->extent - at->y;
  if (at->extent == 0) return (log_terms){0, 0, 0, 0};
  if (at->y * failures == 0) return scaled_terms(at->extent, link->outcome(f, at->y > 0));
  return binomial_terms(at, failures, link->outcome(f, true), link->outcome(f, false));
}

/* trials p'^2 / (p q), which is minus the product of the slopes of log p and log q. */
static information fisher(const likelihood *lik, const observation *at, double f) {
  const binary_link *link = lik->family->binary_link;
  const log_terms p = link->outcome(f, true), q = link->outcome(f, false);
  if (p.first == 0) return (information){0, 0};
  return (information){-at->extent * p.first * q.first,
                       -at->extent * (p.second * q.first + p.first * q.second)};
}

static bool marginal(const likelihood *lik, const observation *at, double weight, latent_normal f,
                     log_terms *out) {
  const binary_link *link = lik->family->binary_link;
  if (at->extent != 1 || weight != 1 || !link->average || (f.rule && !link->average_is_exact))
    return false;
  const double sign = at->y > 0 ? 1 : -1;
  *out = link->average(sign * f.mean, f.variance);
  out->first *= sign;
  return true;
}

static double mass(const likelihood *lik, double y, double trials, latent_normal f) {
  const observation at = make_observation(lik, y, trials);
  return fmin(1, exp(marginal_log_density(lik, &at, 1, f)));
}

static response_moments moments(const likelihood *lik, double trials, latent_normal f) {
  /* Integrating the rarer outcome keeps both probabilities accurate. */
  const bool success = f.mean <= 0 || (f.rule && !lik->family->binary_link->average_is_exact);
  const double found = mass(lik, success, 1, f);
  const double p = success ? found : 1 - found, total = found * (1 - found);
  if (trials <= 1 || f.variance == 0) return (response_moments){trials * p, trials * total, p};
  const double within = mass(lik, 1, 2, f) / 2; /* the average of p (1 - p) */
  return (response_moments){trials * p, trials * (within + trials * fmax(0, total - within)), p};
}

proportion_moments logistic_moments(latent_normal f) {
  const likelihood lik = make_likelihood(&binomial_logit_family, 0, NULL);
  const response_moments one = moments(&lik, 1, f);
  const double within = f.variance > 0 ? mass(&lik, 1, 2, f) / 2 : one.variance;
  return (proportion_moments){one.mean, within, fmax(0, one.variance - within)};
}

static log_terms threshold_terms(const likelihood *lik, const observation *at, double f) {
  return add_terms(terms(lik, at, f), lik->family->binary_link->slope(f));
}

/* The threshold's density is trials p'(f) times the mass of y in one trial fewer. */
static double cdf(const likelihood *lik, double y, double trials, latent_normal f) {
  if (trials == 1) return mass(lik, 0, 1, f);
  const observation at = make_observation(lik, y, trials - 1);
  return threshold_cdf(threshold_terms, lik, &at, log(trials), 0, f);
}

static count_start start(const likelihood *lik, double trials, double f) {
  const double log_q = lik->family->binary_link->outcome(f, false).value;
  const exp_parts q = split_exp(log_q);
  return (count_start){-trials * q.less_one, trials * log_q, -trials * q.less_one / q.whole};
}

/* The steepest link is the probit: about f^2, or 2 log(trials) where one success is expected. */
static bool quantiles(const likelihood *lik, double trials, latent_normal f, int count,
                      const double *probabilities, double *out) {
  if (trials <= 1) return false; /* the search needs one probability at most */
  const count_recurrence counts = {lik, trials, -1 / trials, start, 1 + 2 * log(trials)};
  return sweep_quantiles(&counts, f, count, probabilities, out);
}

#define FAMILY(family, function)                                                                   \
  {                                                                                                \
    .name = #family, .link = #function, .binary_link = &function##_link,                           \
    .support = SUPPORT_TRIALS, .prepare = prepare, .terms = terms, .information = fisher,          \
    .moments = moments, .cdf = cdf, .marginal = marginal, .quantiles = quantiles                   \
  }
const likelihood_family bernoulli_logit_family = FAMILY(bernoulli, logit);
const likelihood_family bernoulli_probit_family = FAMILY(bernoulli, probit);
const likelihood_family binomial_logit_family = FAMILY(binomial, logit);
const likelihood_family binomial_probit_family = FAMILY(binomial, probit);
const likelihood_family binomial_cloglog_family = FAMILY(binomial, cloglog);
