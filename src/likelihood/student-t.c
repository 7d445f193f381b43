/* y = f + scale t, where t has Student's distribution with df degrees of freedom. */
#include "likelihood/families.h"
#include "numeric/quadrature.h"

enum { DF, SCALE };
enum { CONSTANT, CONSTANT_SLOPE }; /* the slope is in log df */

static void derive(likelihood *lik) {
  const double a = lik->parameter[DF] / 2, excess = a * log1p(0.5 / a) - 0.5;
  lik->derived[CONSTANT] = stirling_error(a + 0.5) - stirling_error(a) + excess - LOG_ROOT_TWO_PI -
                           lik->log_parameter[SCALE];
  lik->derived[CONSTANT_SLOPE] = a * (digamma_less_log(a + 0.5) - digamma_less_log(a)) + excess;
}

/* With A = df scale^2 and r = y - f, the log density is a constant less power log(1 + r^2 / A) / 2.
 * `inner` and `outer` are the shares of A and of r^2 in their sum. */
typedef struct {
  log_terms terms; /* without the constant */
  double power, inverse, inner, outer;
} residual_parts;

static inline residual_parts split_residual(const likelihood *lik, double r) {
  const double df = lik->parameter[DF], scale = lik->parameter[SCALE], power = df + 1;
  const double width = df * scale * scale, inverse = 1 / (width + r * r);
  const double inner = width * inverse, outer = r * (r * inverse), first = power * r * inverse;
  const log_terms terms = {-0.5 * power * log1p(r * r / width), first,
                           power * inverse * (outer - inner),
                           2 * first * inverse * (outer - 3 * inner)};
  return (residual_parts){terms, power, inverse, inner, outer};
}

static log_terms terms(const likelihood *lik, const observation *at, double f) {
  log_terms t = split_residual(lik, at->y - f).terms;
  t.value += lik->derived[CONSTANT];
  return t;
}

static log_terms terms_derivative(const likelihood *lik, const observation *at, double f,
                                  int which) {
  const residual_parts r = split_residual(lik, at->y - f);
  const log_terms in_width = {0.5 * r.power * r.outer, -r.terms.first * r.inner,
                              -r.power * r.inner * r.inverse * (3 * r.outer - r.inner), 0};
  if (which == SCALE)
    return (log_terms){2 * in_width.value - 1, 2 * in_width.first, 2 * in_width.second, 0};
  const log_terms in_power = scaled_terms(lik->parameter[DF] / r.power, r.terms);
  return (log_terms){lik->derived[CONSTANT_SLOPE] + in_width.value + in_power.value,
                     in_width.first + in_power.first, in_width.second + in_power.second, 0};
}

static information fisher(const likelihood *lik, const observation *at, double f) {
  (void)at, (void)f;
  const double df = lik->parameter[DF], scale = lik->parameter[SCALE];
  return (information){(df + 1) / ((df + 3) * scale * scale), 0};
}

static double fisher_derivative(const likelihood *lik, const observation *at, double f, int which) {
  const double df = lik->parameter[DF];
  return fisher(lik, at, f).value * (which == SCALE ? -2 : 2 * df / ((df + 1) * (df + 3)));
}

/* The noise is normal with a random precision, whose prior mean is 1 / scale^2. */
static information robustness(const likelihood *lik, const observation *at, double f) {
  const residual_parts r = split_residual(lik, at->y - f);
  const double value = r.power * r.inner / lik->parameter[DF];
  return (information){value, 2 * value * r.terms.first / r.power};
}

static double log_robustness_derivative(const likelihood *lik, const observation *at, double f,
                                        int which) {
  const residual_parts r = split_residual(lik, at->y - f);
  return which == SCALE ? 2 * r.outer : r.outer - 1 / r.power;
}

static double second_start(const observation *at) {
  return at->y;
}

/* For df <= 1 there is no mean, and the centre of symmetry stands in for it. */
static response_moments moments(const likelihood *lik, double extent, latent_normal f) {
  (void)extent;
  const double df = lik->parameter[DF], scale = lik->parameter[SCALE];
  return (response_moments){f.mean, df > 2 ? f.variance + scale * scale * df / (df - 2) : INFINITY,
                            0};
}

/* The noise is normal with variance scale^2 e^x, where e^-x has a gamma distribution of mean 1: the
 * density of x is the gamma likelihood of y = 1. Averaging over x avoids the heavy tails. */
typedef struct {
  likelihood gamma;
  observation one;
  double residual, variance, scale;
} scale_mixture;

static log_terms log_mixing_density(const void *context, double x) {
  const scale_mixture *m = context;
  return gamma_family.terms(&m->gamma, &m->one, x);
}

static double normal_tail(const void *context, double x) {
  const scale_mixture *m = context;
  return normal_cdf(-fabs(m->residual) / sqrt(m->variance + m->scale * m->scale * exp(x)));
}

static double cdf(const likelihood *lik, double y, double extent, latent_normal f) {
  if (y == f.mean) return 0.5;
  const double shape = lik->parameter[DF] / 2;
  const likelihood gamma = make_likelihood(&gamma_family, 1, &shape);
  const scale_mixture m = {gamma, make_observation(&gamma, 1, extent), y - f.mean, f.variance,
                           lik->parameter[SCALE]};
  const integrand g = {log_mixing_density, normal_tail, &m};
  const peak top = find_peak(&g, 0);
  weighted_nodes nodes;
  panel_nodes(&g, &top, 1, NULL, 0, &nodes);
  const double tail = exp(nodes.log_scale) * nodes.total;
  return y < f.mean ? tail : 1 - tail;
}

const likelihood_family student_t_family = {
    .name = "student_t",
    .link = "identity",
    .parameter_count = 2,
    .support = SUPPORT_REAL,
    .shifts_with_latent = true,
    .derive = derive,
    .terms = terms,
    .information = fisher,
    .terms_derivative = terms_derivative,
    .information_derivative = fisher_derivative,
    .second_start = second_start,
    .robustness = robustness,
    .log_robustness_derivative = log_robustness_derivative,
    .moments = moments,
    .cdf = cdf,
};
