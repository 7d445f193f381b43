#include "likelihood/marginal.h"
#include "numeric/logistic-normal.h"
#include "numeric/quadrature.h"

#include <float.h>

/* Gauss-Hermite is worth trying on peaks narrower than this, on the latent scale. */
static const double HERMITE_WIDTH = 0.7;

void marginal_prepare(void) {
  quadrature_prepare();
  logistic_normal_prepare();
}

/* Functions of z, where f = mean + sd z: a variance of zero then needs no division. */
typedef struct {
  const likelihood *lik;
  const observation *at;
  double weight, mean, sd;
} tilted;

static log_terms likelihood_at(const tilted *t, double z) {
  return scaled_terms(t->weight, t->lik->family->terms(t->lik, t->at, t->mean + t->sd * z));
}

static log_terms log_tilted(const void *context, double z) {
  const tilted *t = context;
  const log_terms l = likelihood_at(t, z);
  return (log_terms){l.value - 0.5 * z * z - LOG_ROOT_TWO_PI, t->sd * l.first - z,
                     t->sd * t->sd * l.second - 1, 0};
}

static peak tilted_peak(const integrand *g, double start) {
  const tilted *t = g->context;
  peak top = find_peak(g, start);
  /* Rounding f moves a steep likelihood by more than rounding z would. */
  const log_terms l = likelihood_at(t, top.x);
  top.noise += DBL_EPSILON * fabs(t->mean) * (fabs(l.first) + sqrt(fabs(l.second)));
  return top;
}

static void tilted_nodes(const tilted *t, const quadrature_rule *rule, weighted_nodes *out) {
  if (t->sd == 0) {
    out->count = 1;
    out->log_scale = likelihood_at(t, 0).value;
    out->x[0] = 0;
    out->total = out->weight[0] = 1;
    return;
  }
  const integrand g = {.log = log_tilted, .context = t};
  peak peaks[2] = {tilted_peak(&g, 0)};
  int count = 1;
  if (t->lik->family->second_start) {
    peaks[1] = tilted_peak(&g, (t->lik->family->second_start(t->at) - t->mean) / t->sd);
    if (fabs(peaks[1].x - peaks[0].x) > 1e-3 * peaks[0].width) count = 2;
  }
  if (rule) {
    hermite_nodes(&g, peaks[count == 2 && peaks[1].height > peaks[0].height], rule, out);
  } else if (count == 2 || t->sd * peaks[0].width > HERMITE_WIDTH ||
             !checked_hermite_nodes(&g, peaks[0], out)) {
    panel_nodes(&g, peaks, count, NULL, 0, out);
  }
}

static bool has_shortcut(const likelihood *lik, const observation *at, double weight,
                         latent_normal f, log_terms *out) {
  return lik->family->marginal && lik->family->marginal(lik, at, weight, f, out);
}

double marginal_log_density(const likelihood *lik, const observation *at, double weight,
                            latent_normal f) {
  log_terms known;
  if (has_shortcut(lik, at, weight, f, &known)) return known.value;
  weighted_nodes nodes;
  tilted_nodes(&(tilted){lik, at, weight, f.mean, sqrt(f.variance)}, f.rule, &nodes);
  return nodes.log_scale + log(nodes.total);
}

/* The derivatives are E[l'] and E[l''] + Var[l'] under the tilted distribution, l being the log
 * likelihood. These cancel only if the likelihood is much narrower than the normal. */
static void differentiate_likelihood(const tilted *t, const weighted_nodes *nodes, double centre,
                                     log_terms *out) {
  const double reference = likelihood_at(t, centre).first;
  double shift = 0, curvature = 0;
  for (int i = 0; i < nodes->count; i++) {
    const double share = nodes->weight[i] / nodes->total;
    if (!(share > 0)) continue;
    const log_terms l = likelihood_at(t, nodes->x[i]);
    const double difference = l.first - reference;
    shift += share * difference;
    curvature += share * (l.second + difference * difference);
  }
  out->first = reference + shift;
  out->second = curvature - shift * shift;
}

log_terms marginal_terms(const likelihood *lik, const observation *at, double weight,
                         latent_normal f) {
  log_terms out = {0, 0, 0, 0};
  if (has_shortcut(lik, at, weight, f, &out)) return out;
  const tilted t = {lik, at, weight, f.mean, sqrt(f.variance)};
  weighted_nodes nodes;
  tilted_nodes(&t, f.rule, &nodes);
  out.value = nodes.log_scale + log(nodes.total);

  double centre = 0, spread = 0;
  for (int i = 0; i < nodes.count; i++) centre += nodes.weight[i] * nodes.x[i];
  centre /= nodes.total;
  for (int i = 0; i < nodes.count; i++)
    spread += nodes.weight[i] * (nodes.x[i] - centre) * (nodes.x[i] - centre);
  /* The moments of z give the derivatives too, unless the likelihood hardly changes them. */
  const double variance_change = spread / nodes.total - 1;
  if (t.sd > 0 && fabs(variance_change) > 0.01) {
    out.first = centre / t.sd;
    out.second = variance_change / f.variance;
  } else {
    differentiate_likelihood(&t, &nodes, centre, &out);
  }
  return out;
}

double marginal_derivative(const likelihood *lik, const observation *at, double weight,
                           latent_normal f, int which) {
  const tilted t = {lik, at, weight, f.mean, sqrt(f.variance)};
  weighted_nodes nodes;
  tilted_nodes(&t, f.rule, &nodes);
  double sum = 0;
  for (int i = 0; i < nodes.count; i++)
    if (nodes.weight[i] > 0)
      sum += nodes.weight[i] *
             lik->family->terms_derivative(lik, at, t.mean + t.sd * nodes.x[i], which).value;
  return weight * sum / nodes.total;
}

typedef struct {
  terms_function *terms;
  const likelihood *lik;
  const observation *at;
  double mean, sd;
} threshold;

/* Further than this many standard deviations out, Phi is 0 or 1 to 1e-15. */
static const double NORMAL_REACH = 8;

static log_terms log_threshold_density(const void *context, double x) {
  const threshold *t = context;
  return t->terms(t->lik, t->at, x);
}

static double latent_below(const void *context, double x) {
  const threshold *t = context;
  const double z = (x - t->mean) / t->sd;
  return fabs(z) > NORMAL_REACH ? z > 0 : normal_cdf(z);
}

/* One Edgeworth term for T - f. The error is of the order width^4 / variance. */
static double nearly_normal_cdf(peak top, double mean, double variance) {
  const double square = top.width * top.width, shift = top.third * square * square / 2;
  const double z = (top.x + shift - mean) / sqrt(variance);
  if (fabs(z) > NORMAL_REACH) return z > 0;
  const double skewness = 2 * shift * square / (variance * sqrt(variance));
  return normal_cdf(z) + exp(-0.5 * z * z - LOG_ROOT_TWO_PI) * skewness * (z * z - 1) / 6;
}

double threshold_cdf(terms_function *terms, const likelihood *lik, const observation *at,
                     double log_factor, double start, latent_normal f) {
  threshold t = {terms, lik, at, f.mean, sqrt(f.variance)};
  const integrand g = {log_threshold_density, latent_below, &t};
  const peak top = find_peak(&g, start);
  const double square = top.width * top.width;
  if (square < 1e-4 && square * square < 1e-10 * (f.variance + square))
    return nearly_normal_cdf(top, f.mean, f.variance + square);

  t.sd = fmax(t.sd, 1e-6 * top.width); /* a step of this width changes the result by 1e-13 */
  weighted_nodes nodes;
  if (top.width > fmin(1.2 * t.sd, HERMITE_WIDTH / 2) || !checked_hermite_nodes(&g, top, &nodes)) {
    const double edges[] = {f.mean - NORMAL_REACH * t.sd, f.mean, f.mean + NORMAL_REACH * t.sd};
    panel_nodes(&g, &top, 1, edges, t.sd < top.width ? 3 : 0, &nodes);
  }
  return exp(nodes.log_scale + log_factor) * nodes.total;
}

/* Functions of z, where f = mean + sd z. */
typedef struct {
  conditional_cdf *given;
  const likelihood *lik;
  const observation *at;
  double mean, sd;
} averaged;

static log_terms log_standard_normal(const void *context, double z) {
  (void)context;
  return (log_terms){-0.5 * z * z - LOG_ROOT_TWO_PI, -z, -1, 0};
}

static double cdf_given(const void *context, double z) {
  const averaged *a = context;
  return a->given(a->lik, a->at, a->mean + a->sd * z);
}

/* The trapezoid rule on the nodes first + k spacing, for all whole k. */
static double trapezoid_average(const averaged *a, double first, double spacing) {
  const int reach = (int)(NORMAL_REACH / spacing);
  double sum = 0;
  for (int k = -reach; k <= reach; k++) {
    const double z = first + k * spacing;
    sum += exp(log_standard_normal(NULL, z).value) * cdf_given(a, z);
  }
  return spacing * sum;
}

double average_cdf(conditional_cdf *given, const likelihood *lik, const observation *at,
                   double middle, double width, latent_normal f) {
  if (f.variance == 0) return given(lik, at, f.mean);
  const averaged a = {given, lik, at, f.mean, sqrt(f.variance)};
  /* Halving a trapezoid rule's spacing squares its error. Below the least spacing, panels need
   * fewer nodes. */
  const double least_spacing = 0.08;
  double spacing = 0.9 / hypot(1, a.sd / fmin(width, 1));
  double coarse = spacing > least_spacing ? trapezoid_average(&a, 0, spacing) : 0;
  while (spacing > least_spacing) {
    const double fine = (coarse + trapezoid_average(&a, spacing / 2, spacing)) / 2;
    if (fabs(fine - coarse) < 1e-8) return fine;
    coarse = fine;
    spacing /= 2;
  }
  const integrand g = {log_standard_normal, cdf_given, &a};
  const peak top = find_peak(&g, 0);
  const double step = (middle - a.mean) / a.sd, reach = NORMAL_REACH * width / a.sd;
  weighted_nodes nodes;
  panel_nodes(&g, &top, 1, (const double[]){step - reach, step, step + reach}, 3, &nodes);
  return exp(nodes.log_scale) * nodes.total;
}
