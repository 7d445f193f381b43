/* Parallel expectation propagation. Each response is replaced by a site, the Gaussian factor
 *   exp(slope (f - centre) - weight (f - centre)^2 / 2).
 * A sweep finds the posterior under the sites, and moves them all towards the values that would
 * match the mean and variance of cavity times likelihood. The centres stay fixed during a fit. */
#include "inference/anderson.h"
#include "inference/newton.h"
#include "inference/variational.h"

#include "numeric/linalg.h"

#include <float.h>
#include <math.h>

/* The Laplace approximation is only a start. */
static const iteration_limits START_LIMITS = {100, 0.1};
/* A cavity keeps at least this share of the posterior precision. Under a flat prior it could have
 * none, and a wider one would cost digits without changing the site. */
static const double LEAST_CAVITY_SHARE = 1e-8;
/* Per observation: a decrement below the first matches the moments to 3e-7 standard deviations,
 * and no more sweeps are worth their cost. One that stops falling below the second has reached the
 * error of the quadrature or of the variances. */
static const double RESOLVED = 1e-13, NEARLY_RESOLVED = 1e-11;
/* A sweep that multiplies the decrement by more than this is taken back. */
static const double SETBACK = 10;

typedef struct {
  inference base;
  inference *laplace;
  responses *data;
  iteration_limits limits;
  double *latent, *variance; /* of the posterior, prior mean included */
  double *cavity_mean, *cavity_variance;
  bool warm; /* the last fit converged, so its sites can start the next */
} ep;

/* `sites` and `update` hold n weights and then n slopes. */
typedef struct {
  ep *owner;
  idx_t n;
  const double *mean, *centre;
  double *sites, *update, *scratch;
} sweeps;

static void set_latent(ep *self, const double *mean) {
  for (idx_t i = 0; i < self->base.prior->n; i++) self->latent[i] = mean[i] + self->base.f[i];
}

static void set_cavities(ep *self) {
  covariance *prior = self->base.prior;
  double *share = self->cavity_variance;
  prior->methods->marginals(prior, self->variance, share);
  for (idx_t i = 0; i < prior->n; i++) {
    self->variance[i] = fmax(self->variance[i], 0);
    self->cavity_variance[i] = self->variance[i] / fmax(share[i], LEAST_CAVITY_SHARE);
    self->cavity_mean[i] = self->latent[i] - self->cavity_variance[i] * self->base.a[i];
  }
}

/* Solving for the change in the posterior mean keeps its error in proportion to that change. */
static void take_sites(const sweeps *run) {
  inference *base = &run->owner->base;
  covariance *prior = base->prior;
  const idx_t n = run->n, size = prior->size;
  double *g = run->scratch, *df = g + size, *da = df + size;
  vec_copy(n, run->sites, base->weights);
  prior->methods->factorize(prior, (sites){.weights = base->weights});
  base->report.factorizations++;
  for (idx_t i = 0; i < size; i++) g[i] = -base->a[i];
  for (idx_t i = 0; i < n; i++)
    g[i] += run->sites[n + i] - base->weights[i] * (run->mean[i] + base->f[i] - run->centre[i]);
  newton_solve(prior, &(local_model){.curvature = base->weights, .weights = base->weights}, g, df,
               da);
  vec_add_scaled(size, 1, df, base->f);
  vec_add_scaled(size, 1, da, base->a);
  set_latent(run->owner, run->mean);
}

/* Scales an update so that its squares add up to twice the Kullback-Leibler divergence by which
 * each site, changed alone, would move its own marginal. */
static void scale_update(const void *context, double *update) {
  const sweeps *run = context;
  const ep *self = run->owner;
  double *weights = update, *slopes = update + run->n;
  for (idx_t i = 0; i < run->n; i++) {
    slopes[i] -= weights[i] * (self->latent[i] - run->centre[i]);
    slopes[i] *= sqrt(self->variance[i]);
    weights[i] *= self->variance[i] * sqrt(0.5);
  }
}

/* Sets `update`, the decrement and the log marginal likelihood. That is the Laplace formula, with
 * each log density replaced by the height at which site and likelihood have equal integrals. */
static void match_moments(const sweeps *run) {
  ep *self = run->owner;
  inference *base = &self->base;
  const idx_t n = run->n;
  double *second = run->update, *first = run->update + n;
  set_cavities(self);
  double heights = responses_tilted_moments(self->data, self->cavity_mean, self->cavity_variance,
                                            NULL, first, second);
  base->report.gradient_norm = 0;
  for (idx_t i = 0; i < n; i++) {
    const double v = self->cavity_variance[i], a = base->a[i], mismatch = first[i] - a;
    const double weight = fmax(0, -second[i]) / fmax(1 + v * second[i], DBL_EPSILON);
    const double slope = first[i] + weight * (self->latent[i] - run->centre[i] + v * mismatch);
    heights += (v * a * a + log1p(v * base->weights[i])) / 2;
    run->update[i] = weight - run->sites[i];
    run->update[n + i] = slope - run->sites[n + i];
    base->report.gradient_norm = fmax(base->report.gradient_norm, fabs(mismatch));
  }
  const double value =
      heights - (vec_dot(base->prior->size, base->f, base->a) + base->prior->log_det) / 2;
  base->report.objective_change = value - base->log_marginal;
  base->log_marginal = value;
  vec_copy(2 * n, run->update, run->scratch);
  scale_update(run, run->scratch);
  base->report.decrement = vec_dot(2 * n, run->scratch, run->scratch);
}

/* Extrapolation may overshoot a falling weight, even past zero. Such a site takes a plain step. */
static void propose_sites(const sweeps *run, anderson *history, double fraction) {
  const idx_t n = run->n;
  anderson_propose(history, fraction, run->sites);
  for (idx_t i = 0; i < n; i++) {
    const double weight = history->points[i] + fraction * history->updates[i];
    if (run->sites[i] >= weight / 2) continue;
    run->sites[i] = weight;
    run->sites[n + i] = history->points[n + i] + fraction * history->updates[n + i];
  }
}

/* There is always one update, since the decrement overlooks a site whose variance is zero. */
static iteration_status iterate(const sweeps *run) {
  ep *self = run->owner;
  iteration_report *report = &self->base.report;
  const double n = (double)run->n, tolerance = fmax(self->limits.tolerance, n * RESOLVED);
  anderson history = anderson_create(self->base.prior->memory, 2 * run->n, scale_update, run);
  double fraction = 1, accepted = INFINITY;
  match_moments(run);
  if (!isfinite(report->decrement)) return LINE_SEARCH_FAILED;
  while (report->iterations < self->limits.max_iterations) {
    if (report->decrement <= SETBACK * accepted) {
      if (report->decrement < accepted) fraction = fmin(1, 2 * fraction);
      accepted = report->decrement;
      anderson_remember(&history, run->sites, run->update);
    } else {
      history.count = 1;
      fraction /= 2;
      report->step_halvings++;
    }
    propose_sites(run, &history, fraction);
    take_sites(run);
    match_moments(run);
    report->iterations++;
    const bool stalled = report->decrement >= accepted && report->decrement <= n * NEARLY_RESOLVED;
    if (report->decrement <= tolerance || stalled) return CONVERGED;
    host_check_interrupt();
  }
  return ITERATION_LIMIT;
}

/* A posterior describes its own sites: centred on its mean, their slopes are `a`. */
static void sweep_from_posterior(ep *self, const double *mean, bool prior_has_changed) {
  inference *base = &self->base;
  arena *memory = base->prior->memory;
  const idx_t n = base->prior->n, size = base->prior->size;
  const arena_mark mark = arena_save(memory);
  const sweeps run = {.owner = self,
                      .n = n,
                      .mean = mean,
                      .centre = arena_copy(memory, n, self->latent),
                      .sites = arena_doubles(memory, 2 * n),
                      .update = arena_doubles(memory, 2 * n),
                      .scratch = arena_doubles(memory, 3 * size)};
  vec_copy(n, base->weights, run.sites);
  vec_copy(n, base->a, run.sites + n);
  if (prior_has_changed) {
    vec_zero(size, base->f);
    vec_zero(size, base->a);
    take_sites(&run);
  }
  base->report.status = iterate(&run);
  arena_release(memory, mark);
}

static void fit_from_laplace(ep *self, const double *parameters, const double *mean,
                             const double *start) {
  inference *base = &self->base, *laplace = self->laplace;
  laplace->methods->fit(laplace, parameters, mean, start);
  vec_copy(base->prior->size, laplace->f, base->f);
  vec_copy(base->prior->size, laplace->a, base->a);
  vec_copy(base->prior->n, laplace->weights, base->weights);
  base->report = (iteration_report){.factorizations = laplace->report.factorizations};
  set_latent(self, mean);
  sweep_from_posterior(self, mean, false);
}

static void fit(inference *base, const double *parameters, const double *mean,
                const double *start) {
  ep *self = (ep *)base;
  const bool warm = self->warm;
  self->warm = false;
  if (warm) {
    responses_set_parameters(self->data, parameters);
    base->report = (iteration_report){0};
    sweep_from_posterior(self, mean, true);
  }
  if (!warm || base->report.status != CONVERGED) fit_from_laplace(self, parameters, mean, start);
  self->warm = base->report.status == CONVERGED;
}

static void restore(inference *base, const double *parameters, const double *mean) {
  ep *self = (ep *)base;
  responses_set_parameters(self->data, parameters);
  set_latent(self, mean);
  base->prior->methods->factorize(base->prior, (sites){.weights = base->weights});
}

void ep_from_posterior(inference *base, const double *mean) {
  restore(base, NULL, mean);
  base->report = (iteration_report){.factorizations = 1};
  sweep_from_posterior((ep *)base, mean, false);
}

/* At a fixed point the value is flat in the sites, so they count as Gaussian observations. */
static void gradient(inference *base, marginal_gradient out) {
  ep *self = (ep *)base;
  covariance *prior = base->prior;
  if (base->n_coordinates > 0) set_cavities(self);
  for (int j = 0; j < base->n_coordinates; j++)
    out.observation[j] = responses_tilted_parameter_derivative(self->data, self->cavity_mean,
                                                               self->cavity_variance, j);
  vec_copy(prior->n, base->a, out.mean);
  if (out.kernel)
    prior->methods->gradient(prior, &(quadratic_terms){1, prior->n, base->a, base->a, NULL},
                             out.kernel);
}

static void observation_directions(inference *base, double *out) {
  const ep *self = (ep *)base;
  likelihood_directions(base, self->data, self->latent, base->weights, out);
}

static void observation_curvature(inference *base, double *out) {
  const ep *self = (ep *)base;
  responses_parameter_curvature(self->data, self->latent, out);
}

static void correct_mean(inference *base) {
  ep *self = (ep *)base;
  arena *memory = base->prior->memory;
  const arena_mark mark = arena_save(memory);
  double *mean = arena_copy(memory, base->prior->n, self->latent);
  vec_add_scaled(base->prior->n, -1, base->f, mean);
  use_variational_sites(base, self->data, mean, self->variance);
  self->warm = false;
  arena_release(memory, mark);
}

static const inference_methods methods = {
    fit, restore, gradient, observation_directions, correct_mean, observation_curvature};

inference *ep_inference(covariance *prior, responses *data, iteration_limits limits) {
  const idx_t n = prior->n, size = prior->size;
  const int count = responses_parameter_count(data);
  ep *self = arena_keep(prior->memory, 1, sizeof *self);
  double *pair = arena_keep_doubles(prior->memory, 2 * size);
  double *vectors = arena_keep_doubles(prior->memory, 5 * n);
  *self =
      (ep){.base = {&methods, prior, count, count, .f = pair, .a = pair + size, .weights = vectors},
           .laplace = laplace_inference(prior, data, START_LIMITS),
           .data = data,
           .limits = limits,
           .latent = vectors + n,
           .variance = vectors + 2 * n,
           .cavity_mean = vectors + 3 * n,
           .cavity_variance = vectors + 4 * n};
  return &self->base;
}
