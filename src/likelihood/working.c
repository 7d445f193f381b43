/* What a row says about its dispersion or its chance of an extra zero, once its own latent value is
 * integrated out. R/predictors-working.R makes their data. They are fitted, but predict nothing. */
#include "likelihood/families.h"

/* y is the square of a normal residual whose variance is extent + e^(power f). */
enum { POWER };

/* The share of the variance that f controls, as the terms of its logarithm and its complement's. */
static logistic_terms share(const likelihood *lik, const observation *at, double f) {
  return log_logistic(lik->derived[POWER] * f - log(at->extent));
}

static log_terms square_terms(const likelihood *lik, const observation *at, double f) {
  const log_terms rest = share(lik, at, f).q; /* log(extent / variance) */
  const double half_square = 0.5 * at->y / at->extent * exp(rest.value),
               power = lik->derived[POWER];
  const log_terms outer = {0.5 * rest.value - half_square, 0.5 - half_square, -half_square,
                           -half_square};
  return chained_terms(chained_terms(outer, rest), (log_terms){0, power, 0, 0});
}

static information square_fisher(const likelihood *lik, const observation *at, double f) {
  const log_terms rest = share(lik, at, f).q;
  const double power = lik->derived[POWER], scaled = power * power * rest.first;
  return (information){0.5 * scaled * rest.first, power * scaled * rest.second};
}

#define SQUARE_FAMILY(scale, power)                                                                \
  static void derive_##scale(likelihood *lik) {                                                    \
    lik->derived[POWER] = power;                                                                   \
  }                                                                                                \
  static double start_##scale(const observation *at) {                                             \
    return log(at->y + at->extent) / (power);                                                      \
  }                                                                                                \
  const likelihood_family working_##scale##_family = {                                             \
      .name = "working_" #scale,                                                                   \
      .link = "log",                                                                               \
      .support = SUPPORT_NON_NEGATIVE,                                                             \
      .derive = derive_##scale,                                                                    \
      .terms = square_terms,                                                                       \
      .information = square_fisher,                                                                \
      .second_start = start_##scale,                                                               \
  }
SQUARE_FAMILY(sd, 2);
SQUARE_FAMILY(variance, 1);
SQUARE_FAMILY(precision, -1);

/* y is 1 for a zero, whose probability is (e^f + extent) / (e^f + 1). */
static log_terms zero_terms(const likelihood *lik, const observation *at, double f) {
  (void)lik;
  const log_terms counted = log_logistic(f).q;
  if (at->y == 0) return counted;
  log_terms t = add_terms(counted, scaled_terms(-1, log_logistic(f - log(at->extent)).q));
  t.value += log(at->extent);
  return t;
}

/* With p the chance of an extra zero and r the chance that a zero is one, it is
 * p r (1 - p) (1 - extent). */
static information zero_fisher(const likelihood *lik, const observation *at, double f) {
  (void)lik;
  const logistic_terms extra = log_logistic(f);
  const log_terms t = add_terms(add_terms(extra.p, extra.q), log_logistic(f - log(at->extent)).p);
  const double value = exp(t.value) * fmax(1 - at->extent, 0);
  return (information){value, value * t.first};
}

static double zero_start(const observation *at) {
  return log(at->extent);
}

const likelihood_family working_zero_family = {
    .name = "working_zero",
    .link = "logit",
    .support = SUPPORT_TRIALS,
    .terms = zero_terms,
    .information = zero_fisher,
    .second_start = zero_start,
};
