/* y ~ Poisson(exposure e^f). */
#include "likelihood/families.h"

/* f + offset is the logarithm of the mean over the count, or of the mean if the count is zero. */
static void prepare(const likelihood *lik, observation *at) {
  (void)lik;
  const double y = at->y;
  at->offset = log(y > 0 ? at->extent / y : at->extent);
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

const likelihood_family poisson_family = {
    .name = "poisson",
    .link = "log",
    .prepare = prepare,
    .terms = terms,
    .information = fisher,
};
