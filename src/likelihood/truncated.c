/* A count from the base family, given that it is not zero: its mass is the base family's over
 * P = 1 - p0. The mean m of the base family is exposure e^f. */
#include "likelihood/families.h"
#include "likelihood/marginal.h"
#include "numeric/incomplete.h"

/* Below this log mean, P is proportional to m to all digits, and further down it would underflow.
 */
static const double LEAST_LOG_MEAN = -100;

static void derive(likelihood *lik) {
  if (lik->family->base->derive) lik->family->base->derive(lik);
}

static void prepare(const likelihood *lik, observation *at) {
  lik->family->base->prepare(lik, at);
}

/* 1 / size, which is 0 for the Poisson. */
static double dispersion(const likelihood *lik) {
  return lik->parameter_count > 0 ? 1 / lik->parameter[0] : 0;
}

typedef struct {
  observation zero;
  double f;         /* raised to the least log mean */
  log_terms absent; /* log p0 */
  log_terms rest;   /* log P, with derivatives in log p0 */
} truncation;

static truncation truncation_at(const likelihood *lik, double exposure, double f) {
  truncation t = {.zero = make_observation(lik, 0, exposure),
                  .f = fmax(f, LEAST_LOG_MEAN - log(exposure))};
  t.absent = lik->family->base->terms(lik, &t.zero, t.f);
  t.rest = log_complement(t.absent.value);
  if (t.rest.first == 0) t.absent = (log_terms){0, 0, 0, 0}; /* these may have overflowed */
  return t;
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  const truncation t = truncation_at(lik, at->extent, f);
  log_terms out = add_terms(lik->family->base->terms(lik, at, t.f),
                            scaled_terms(-1, chained_terms(t.rest, t.absent)));
  out.value += (at->y - 1) * (f - t.f);
  if (!lik->family->second_start) out.second = fmin(out.second, 0); /* but for rounding */
  return out;
}

static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  const likelihood_family *base = lik->family->base;
  const truncation t = truncation_at(lik, at->extent, f);
  const log_terms own = base->terms_derivative(lik, at, t.f, which);
  const log_terms d = base->terms_derivative(lik, &t.zero, t.f, which);
  const log_terms pull = chained_terms(differentiated_terms(t.rest), t.absent);
  return (log_terms){
      own.value - pull.value * d.value, own.first - pull.value * d.first - pull.first * d.value,
      own.second - pull.value * d.second - 2 * pull.first * d.first - pull.second * d.value, 0};
}

/* (I - s^2 p0 / P) / P, with I the base family's information and s its score at a zero. */
static information fisher(const likelihood *lik, const observation *at, double f) {
  const truncation t = truncation_at(lik, at->extent, f);
  const information base = lik->family->base->information(lik, at, t.f);
  const double s = t.absent.first, present = exp(t.rest.value);
  const double value = fmax(0, base.value + t.rest.first * s * s) / present;
  const double change = s * (t.rest.second * s * s + 2 * t.rest.first * t.absent.second);
  return (information){value, (base.slope + change) / present - value * t.rest.first * s};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  const likelihood_family *base = lik->family->base;
  const truncation t = truncation_at(lik, at->extent, f);
  const log_terms d = base->terms_derivative(lik, &t.zero, t.f, which);
  const double s = t.absent.first;
  const double change = s * (t.rest.second * d.value * s + 2 * t.rest.first * d.first);
  return (base->information_derivative(lik, at, t.f, which) + change) / exp(t.rest.value) -
         fisher(lik, at, f).value * t.rest.first * d.value;
}

static double second_start(const observation *at) {
  return log(at->y / at->extent);
}

/* r = 1 / P - 1 / m, which is bounded. The mean count is 1 + m r. */
static double excess_rate(const likelihood *lik, const observation *at, double f) {
  const double mean = at->extent * exp(f), d = dispersion(lik);
  /* The difference would cancel, and the next term of this series is lost in rounding. */
  if (mean * (1 + d) < 1e-5) return (1 + d) * (0.5 + mean * (1 - d) / 12);
  return exp(-truncation_at(lik, at->extent, f).rest.value) - 1 / mean;
}

/* An average of m^k r is that of m^k, times that of r with f raised by k times its variance. */
static response_moments moments(const likelihood *lik, double exposure, latent_normal f) {
  const observation at = {.extent = exposure};
  const double first = exposure * exp(f.mean + f.variance / 2);
  double rates[2];
  for (int k = 0; k < 2; k++) {
    const latent_normal raised = {f.mean + (k + 1) * f.variance, f.variance, NULL};
    rates[k] = average_cdf(excess_rate, lik, &at, -log(exposure), 1, raised);
  }
  /* The mean of y (y - 1) is that of (1 + dispersion) m (1 + m r). */
  const double inflation = 1 + dispersion(lik), square = exp(f.variance) * inflation * rates[1];
  const double variance = first * (inflation - rates[0] + first * (square - rates[0] * rates[0]));
  return (response_moments){1 + first * rates[0], isnan(variance) ? INFINITY : variance, 0};
}

/* One less the base family's upper tail over P. Both are small together, so the tail is needed to
 * a small relative error: it is the mass of y + 1 times a series or a continued fraction. */
static double cdf_given(const likelihood *lik, const observation *next, double f) {
  const double mean = next->extent * exp(f), d = dispersion(lik), k = next->y;
  const truncation t = truncation_at(lik, next->extent, f);
  const double mass = exp(terms(lik, next, f).value);
  if (d == 0 && mean < 1) return 1 - mass * gamma_series(k, mean);
  if (d == 0) return 1 - gamma_cdf(k, mean) / exp(t.rest.value);
  const double size = 1 / d, p = 1 / (1 + size / mean), q = 1 / (1 + mean / size);
  /* Here p is too near 1 for a continued fraction, and the gamma limit errs by about 1 / k^2. */
  if (k > 1e6 * (1 + size))
    return 1 - (1 - gamma_cdf(size, (k + (size - 1) / 2) * log1p(size / mean))) / exp(t.rest.value);
  if (p < (k + 1) / (k + size + 2)) return 1 - mass * beta_fraction(k, size, p);
  return mass * k / size * beta_fraction(size, k, q) + t.rest.first;
}

static double cdf(const likelihood *lik, double y, double exposure, latent_normal f) {
  if (y < 1) return 0;
  const observation next = make_observation(lik, y + 1, exposure);
  return average_cdf(cdf_given, lik, &next, log(y / exposure), sqrt(1 / y + dispersion(lik)), f);
}

#define FAMILY(family, parameters, start)                                                          \
  {                                                                                                \
    .name = "truncated_" #family, .link = "log", .base = &family##_family,                         \
    .parameter_count = parameters, .support = SUPPORT_COUNTS, .has_slow_cdf = true,                \
    .derive = derive, .prepare = prepare, .terms = terms, .information = fisher,                   \
    .terms_derivative = terms_derivative, .information_derivative = fisher_derivative,             \
    .second_start = start, .moments = moments, .cdf = cdf                                          \
  }
const likelihood_family truncated_poisson_family = FAMILY(poisson, 0, NULL);
const likelihood_family truncated_negative_binomial_family =
    FAMILY(negative_binomial, 1, second_start);
