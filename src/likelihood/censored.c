/* Families whose responses may be censored. In each, y or log y is f + scale z, where z has the
 * distribution of a link: normal, or for the Weibull that of the log of an exponential variable. */
#include "likelihood/families.h"
#include "likelihood/links.h"
#include "likelihood/marginal.h"

/* The scale is the parameter to the power SCALE_POWER. A positive response has the mean
 * MEAN_FACTOR e^f, and a squared coefficient of variation of DISPERSION. */
enum { SCALE, LOG_SCALE, SCALE_POWER, MEAN_FACTOR, DISPERSION };

static void set_scale(likelihood *lik, double power) {
  lik->derived[SCALE_POWER] = power;
  lik->derived[LOG_SCALE] = power * lik->log_parameter[0];
  lik->derived[SCALE] = exp(lik->derived[LOG_SCALE]);
}

static void derive_normal(likelihood *lik) {
  set_scale(lik, 0.5);
  lik->derived[MEAN_FACTOR] = exp(lik->parameter[0] / 2);
  lik->derived[DISPERSION] = expm1(lik->parameter[0]);
}

static void derive_weibull(likelihood *lik) {
  set_scale(lik, 1);
  const double scale = lik->derived[SCALE], log_mean = log_factorial(scale);
  lik->derived[MEAN_FACTOR] = exp(log_mean);
  lik->derived[DISPERSION] = expm1(log_factorial(2 * scale) - 2 * log_mean);
}

static bool is_logged(const likelihood *lik) {
  return lik->family->support == SUPPORT_POSITIVE;
}

static double on_latent_scale(const likelihood *lik, double y) {
  return is_logged(lik) ? log(y) : y;
}

static void prepare(const likelihood *lik, observation *at) {
  at->offset = -on_latent_scale(lik, at->y);
  at->peak = is_logged(lik) ? at->offset : 0; /* the Jacobian */
}

/* The range of z that a response leaves open. The ends of an exact response are equal. */
typedef struct {
  double lower, upper;
} error_range;

static error_range errors_at(const likelihood *lik, const observation *at, double f, double scale) {
  const double z = -(f + at->offset) / scale;
  if (at->censoring < 0) return (error_range){-INFINITY, z};
  if (at->censoring == 0) return (error_range){z, z};
  return (error_range){z, (on_latent_scale(lik, at->y + at->censoring) - f) / scale};
}

/* Turns derivatives in z into derivatives in f. */
static log_terms in_latent(log_terms t, double scale) {
  return (log_terms){t.value, -t.first / scale, t.second / (scale * scale),
                     -t.third / (scale * scale * scale)};
}

static log_terms terms_at_scale(const likelihood *lik, const observation *at, double f,
                                double scale, double log_scale) {
  const binary_link *link = lik->family->binary_link;
  const error_range z = errors_at(lik, at, f, scale);
  if (at->censoring != 0) return in_latent(interval_terms(link, z.lower, z.upper), scale);
  log_terms t = in_latent(link->slope(z.lower), scale);
  t.value += at->peak - log_scale;
  return t;
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  return terms_at_scale(lik, at, f, lik->derived[SCALE], lik->derived[LOG_SCALE]);
}

/* Raising the log scale moves each end z by -z. */
static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  (void)which;
  const binary_link *link = lik->family->binary_link;
  const error_range z = errors_at(lik, at, f, lik->derived[SCALE]);
  const bool exact = at->censoring == 0;
  const log_terms t = exact ? link->slope(z.lower) : interval_terms(link, z.lower, z.upper);
  log_terms d = {exact ? -1 : 0, -t.first, -2 * t.second, 0};
  if (exact) d = add_terms(d, scaled_terms(-z.lower, differentiated_terms(t)));
  if (!exact && isfinite(z.lower))
    d = add_terms(d, scaled_terms(z.lower, interval_widening(link, t, z.lower)));
  if (!exact && isfinite(z.upper))
    d = add_terms(d, scaled_terms(-z.upper, interval_widening(link, t, z.upper)));
  return scaled_terms(lik->derived[SCALE_POWER], in_latent(d, lik->derived[SCALE]));
}

/* What a censored response is expected to tell depends on how it came to be censored, which is not
 * known. Its observed information stands in. */
static information fisher(const likelihood *lik, const observation *at, double f) {
  if (at->censoring == 0) return (information){exp(-2 * lik->derived[LOG_SCALE]), 0};
  const log_terms t = terms(lik, at, f);
  return (information){-t.second, -t.third};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  if (at->censoring != 0) return -terms_derivative(lik, at, f, which).second;
  return -2 * lik->derived[SCALE_POWER] * fisher(lik, at, f).value;
}

static response_moments positive_moments(const likelihood *lik, double extent, latent_normal f) {
  (void)extent;
  return lognormal_moments(false, lik->derived[DISPERSION], lik->derived[MEAN_FACTOR], f);
}

static response_moments real_moments(const likelihood *lik, double extent, latent_normal f) {
  return gaussian_family.moments(lik, extent, f);
}

static double normal_error_cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  return gaussian_family.cdf(lik, on_latent_scale(lik, y), extent, f);
}

static bool normal_error_quantiles(const likelihood *lik, double extent, latent_normal f, int count,
                                   const double *probabilities, double *out) {
  gaussian_family.quantiles(lik, extent, f, count, probabilities, out);
  for (int j = 0; is_logged(lik) && j < count; j++) out[j] = exp(out[j]);
  return true;
}

/* The latent variance adds to that of a normal error. */
static bool normal_error_marginal(const likelihood *lik, const observation *at, double weight,
                                  latent_normal f, log_terms *out) {
  if (weight != 1) return false;
  const double scale = sqrt(lik->parameter[0] + f.variance);
  *out = terms_at_scale(lik, at, f.mean, scale, log(scale));
  return true;
}

/* The threshold's density is y p(y | f). */
static double weibull_cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  observation at = make_observation(lik, y, extent);
  at.peak = 0;
  return threshold_cdf(terms, lik, &at, 0, -at.offset, f);
}

#define SHARED                                                                                     \
  .parameter_count = 1, .prepare = prepare, .terms = terms, .information = fisher,                 \
  .terms_derivative = terms_derivative, .information_derivative = fisher_derivative
#define NORMAL_ERRORS                                                                              \
  .binary_link = &probit_link, .derive = derive_normal, .cdf = normal_error_cdf,                   \
  .marginal = normal_error_marginal, .quantiles = normal_error_quantiles

const likelihood_family censored_gaussian_family = {
    .name = "censored_gaussian",
    .link = "identity",
    .support = SUPPORT_REAL,
    .moments = real_moments,
    SHARED,
    NORMAL_ERRORS,
};

const likelihood_family lognormal_family = {
    .name = "lognormal",
    .link = "log",
    .support = SUPPORT_POSITIVE,
    .moments = positive_moments,
    SHARED,
    NORMAL_ERRORS,
};

const likelihood_family weibull_family = {
    .name = "weibull",
    .link = "log",
    .support = SUPPORT_POSITIVE,
    .shifts_with_latent = true,
    .binary_link = &cloglog_link,
    .derive = derive_weibull,
    .moments = positive_moments,
    .cdf = weibull_cdf,
    SHARED,
};
