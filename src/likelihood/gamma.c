/* y is the mean of `extent` gamma variables, each with mean e^f and variance e^2f / shape. */
#include "likelihood/families.h"
#include "likelihood/marginal.h"

enum { CONSTANT, CONSTANT_SLOPE };

static void set_constants(double shape, double *out) {
  out[CONSTANT] = 0.5 * log(shape) - LOG_ROOT_TWO_PI - stirling_error(shape);
  out[CONSTANT_SLOPE] = -shape * digamma_less_log(shape);
}

static void derive(likelihood *lik) {
  set_constants(lik->parameter[0], lik->derived);
}

static void prepare(const likelihood *lik, observation *at) {
  at->own[CONSTANT] = lik->derived[CONSTANT];
  at->own[CONSTANT_SLOPE] = lik->derived[CONSTANT_SLOPE];
  if (at->extent != 1) set_constants(at->extent * lik->parameter[0], at->own);
  at->offset = -log(at->y);
  at->peak = at->own[CONSTANT] + at->offset;
}

/* The log density less its peak, which is proportional to the shape. */
static log_terms below_peak(const likelihood *lik, const observation *at, double f) {
  const exp_parts ratio = split_exp(-(f + at->offset));
  return scaled_terms(at->extent * lik->parameter[0],
                      (log_terms){-ratio.remainder, ratio.less_one, -ratio.whole, ratio.whole});
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  log_terms t = below_peak(lik, at, f);
  t.value += at->peak;
  return t;
}

static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  (void)which;
  log_terms t = below_peak(lik, at, f);
  t.value += at->own[CONSTANT_SLOPE];
  return t;
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  (void)f;
  return (information){at->extent * lik->parameter[0], 0};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  (void)which;
  return fisher(lik, at, f).value;
}

static response_moments moments(const likelihood *lik, double extent, latent_normal f) {
  return lognormal_moments(false, 1 / (extent * lik->parameter[0]), 1, f);
}

/* The threshold's density is y p(y | f). */
static double cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  const observation at = make_observation(lik, y, extent);
  return threshold_cdf(below_peak, lik, &at, at.own[CONSTANT], -at.offset, f);
}

const likelihood_family gamma_family = {
    .name = "gamma",
    .link = "log",
    .parameter_count = 1,
    .support = SUPPORT_POSITIVE,
    .shifts_with_latent = true,
    .derive = derive,
    .prepare = prepare,
    .terms = terms,
    .information = fisher,
    .terms_derivative = terms_derivative,
    .information_derivative = fisher_derivative,
    .moments = moments,
    .cdf = cdf,
};
