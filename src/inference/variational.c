/* A run of zeros rules out large latent values but not small ones. A normal distribution with the
 * right mean and variance then has an upper tail that is not there, and a link can magnify that
 * tail without limit.
 *
 * Under the true posterior, each a[i] is the expected slope of its response's log density; for a
 * count, that is the count less its expected mean. A response for which the normal approximation
 * misses this identity gets a variational site (Opper and Archambeau, 2009), which obeys it: the
 * slope and the curvature are averaged over the posterior marginal. Other sites stay as they are.
 */
#include "inference/variational.h"

#include "inference/newton.h"
#include "numeric/linalg.h"

#include <math.h>

/* Below this variance, an expected response is right to a few percent. */
static const double NARROW = 0.5;
/* The error allowed in a latent value, which is about the relative one in its mean response. */
static const double ALLOWED_ERROR = 0.1;
/* Stands for an expected mean that overflows. */
static const double HUGE_MISS = 1e30;
/* Wider marginals start from this variance, since exp(variance / 2) is a poor start for Newton. */
static const double WIDEST_START = 4;
/* Averaging over too large a variance gives too small a one, so whole steps would oscillate. */
static const double LONGEST_STEP = 0.6;
enum { MOST_SWEEPS = 30 };
static const iteration_limits SWEEP_LIMITS = {50, 1e-3};

typedef struct {
  const responses *data;
  idx_t n;
  const double *centre, *slope, *weight; /* of the sites that stay */
  double *variance;                      /* over which to average; 0 where the site stays */
  double *gaps, step; /* the last log ratios of marginal to those variances, and the share taken */
} mixed_sites;

static void expand(const void *context, const double *latent, local_model *at) {
  const mixed_sites *self = context;
  at->log_density =
      responses_averaged_log_density(self->data, latent, self->variance, at->slope, at->weights);
  for (idx_t i = 0; i < self->n; i++) {
    if (self->variance[i] > 0) {
      at->weights[i] = fmax(-at->weights[i], 0);
      continue;
    }
    const double move = latent[i] - self->centre[i];
    at->log_density += move * (self->slope[i] - self->weight[i] * move / 2);
    at->slope[i] = self->slope[i] - self->weight[i] * move;
    at->weights[i] = self->weight[i];
  }
}

/* Writes how far each site's slope is from the expected one, or 0 if that is allowed. */
static void find_misses(const mixed_sites *self, const local_model *at, const double *latent,
                        const double *variance, double *scratch, double *misses) {
  for (idx_t i = 0; i < self->n; i++) scratch[i] = variance[i] > NARROW ? variance[i] : 0;
  responses_averaged_log_density(self->data, latent, scratch, misses, NULL);
  for (idx_t i = 0; i < self->n; i++) {
    const double miss = fmin(fmax(misses[i] - at->slope[i], -HUGE_MISS), HUGE_MISS);
    misses[i] = scratch[i] > 0 && fabs(miss) > ALLOWED_ERROR * at->weights[i] ? miss : 0;
  }
}

/* Whether mending the misses would move any latent value by more than is allowed. */
static bool misses_matter(covariance *prior, const local_model *at, const double *misses,
                          double *scratch) {
  if (vec_dot(prior->n, misses, misses) == 0) return false;
  newton_solve(prior, at, misses, scratch, scratch + prior->size);
  for (idx_t i = 0; i < prior->n; i++)
    if (fabs(scratch[i]) > ALLOWED_ERROR) return true;
  return false;
}

/* The wider the marginals, the more a step overshoots. So its length comes from how the last one
 * changed the gaps, by Aitken's rule (Irons and Tuck, 1969). */
static void renew_gaps(mixed_sites *self, const double *variance) {
  double closed = 0, squares = 0;
  for (idx_t i = 0; i < self->n; i++) {
    if (self->variance[i] == 0) continue;
    const double last = self->gaps[i];
    self->gaps[i] = log(variance[i] / self->variance[i]);
    if (last == 0) continue;
    closed += last * (last - self->gaps[i]);
    squares += (last - self->gaps[i]) * (last - self->gaps[i]);
  }
  self->step = closed > 0 ? fmin(self->step * closed / squares, LONGEST_STEP) : LONGEST_STEP;
}

static void renew_variances(mixed_sites *self, const double *misses, const double *variance) {
  renew_gaps(self, variance);
  for (idx_t i = 0; i < self->n; i++) {
    double *used = self->variance + i;
    if (*used > 0)
      *used *= exp(self->step * self->gaps[i]);
    else if (misses[i] != 0)
      *used = fmin(variance[i], WIDEST_START);
  }
}

void use_variational_sites(inference *posterior, const responses *data, const double *mean,
                           const double *variance) {
  /* Censoring skews a posterior too, but variational sites would cut a tail that matters. */
  if (!responses_have_least_value(data)) return;
  covariance *prior = posterior->prior;
  arena *memory = prior->memory;
  const idx_t n = prior->n;
  const arena_mark mark = arena_save(memory);
  double *latent = arena_copy(memory, n, mean), *present = arena_copy(memory, n, variance);
  vec_add_scaled(n, 1, posterior->f, latent);
  mixed_sites state = {.data = data,
                       .n = n,
                       .centre = arena_copy(memory, n, latent),
                       .slope = arena_copy(memory, n, posterior->a),
                       .weight = arena_copy(memory, n, posterior->weights),
                       .variance = arena_zeros(memory, n),
                       .gaps = arena_zeros(memory, n)};
  double *misses = arena_zeros(memory, 3 * prior->size), *scratch = misses + prior->size;
  local_model at = {0, arena_copy(memory, n, posterior->a), posterior->weights, posterior->weights};
  const newton_problem problem = {expand, &state, mean, SWEEP_LIMITS};
  iteration_report report = posterior->report;
  for (int sweep = 0;; sweep++) {
    find_misses(&state, &at, latent, present, scratch, misses);
    if (!misses_matter(prior, &at, misses, scratch)) break;
    if (sweep == MOST_SWEEPS) {
      report.status = ITERATION_LIMIT;
      break;
    }
    renew_variances(&state, misses, present);
    newton_find_mode(posterior, problem, latent, &at);
    report.factorizations += posterior->report.factorizations;
    for (idx_t i = 0; i < n; i++) latent[i] = mean[i] + posterior->f[i];
    prior->methods->marginals(prior, present, scratch);
  }
  for (idx_t i = 0; i < n; i++) report.variational_sites += state.variance[i] > 0;
  posterior->report = report;
  arena_release(memory, mark);
}
