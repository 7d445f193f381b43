/* y ~ Poisson(exposure e^f). */
#include "likelihood/count-sweep.h"
#include "likelihood/families.h"
#include "likelihood/marginal.h"

/* f + offset is the logarithm of the mean over the count, or of the mean if the count is zero. */
static void prepare(const likelihood *lik, observation *at) {
  (void)lik;
  const double y = at->y;
  const double ratio = y > 0 ? at->extent / y : at->extent;
  at->offset = isnormal(ratio) || y == 0 ? log(ratio) : log(at->extent) - log(y);
  at->peak = y > 0 ? -stirling_error(y) - 0.5 * log(y) - LOG_ROOT_TWO_PI : 0;
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  (void)lik;
  const double y = at->y;
  if (y == 0) {
    const double mean = exp(f + at->offset);
    return (log_terms){-mean, -mean, -mean, -mean};
  }
  const exp_parts ratio = split_exp(f + at->offset);
  const double mean = y * ratio.whole;
  return (log_terms){at->peak - y * ratio.remainder, -y * ratio.less_one, -mean, -mean};
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  const double mean = -terms(lik, at, f).second;
  return (information){mean, mean};
}

static response_moments moments(const likelihood *lik, double exposure, latent_normal f) {
  (void)lik;
  return lognormal_moments(true, 0, exposure, f);
}

/* The threshold's density is (y + 1) p(y + 1 | f). */
static double cdf(const likelihood *lik, double y, double exposure, latent_normal f) {
  observation next = {.y = y + 1, .extent = exposure};
  prepare(lik, &next);
  return threshold_cdf(terms, lik, &next, log(y + 1), -next.offset, f);
}

static count_start start(const likelihood *lik, double exposure, double f) {
  (void)lik;
  const double mean = exposure * exp(f);
  return (count_start){mean, -mean, mean};
}

static bool quantiles(const likelihood *lik, double exposure, latent_normal f, int count,
                      const double *probabilities, double *out) {
  const count_recurrence counts = {lik, exposure, 0, start, 1};
  return sweep_quantiles(&counts, f, count, probabilities, out);
}

const likelihood_family poisson_family = {
    .name = "poisson",
    .link = "log",
    .support = SUPPORT_COUNTS,
    .prepare = prepare,
    .terms = terms,
    .information = fisher,
    .moments = moments,
    .cdf = cdf,
    .quantiles = quantiles,
};
