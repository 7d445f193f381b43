/* The Laplace approximation for the softmax likelihood, and its correction by expectation
 * propagation. Its `weights` are the d of covariance/softmax/softmax.h. */
#include "inference/laplace.h"

#include "covariance/softmax/poisson-form.h"
#include "covariance/weights.h"
#include "numeric/linalg.h"

#include <float.h>
#include <math.h>

/* Per site, the decrement at which the correction stops: a mismatch of 0.01 standard deviations.
 * That moves a probability by at most 0.004, well below the approximation's own error. */
static const double CORRECTED_DECREMENT = 1e-4;

typedef struct {
  inference base;
  softmax_layers layers;
  class_responses data;
  iteration_limits limits;
  local_model at;
  double *mean; /* of the latest fit() */
} softmax;

static void expand(const void *context, const double *latent, local_model *at) {
  const softmax *self = context;
  at->log_density = softmax_log_density(&self->data, latent, at->slope, at->weights);
}

/* Each observation's slope is rounded in proportion to its weight. Along a direction that separates
 * classes, a smaller decrement than this would follow that error, to ever larger coefficients. */
static double least_decrement(class_responses data) {
  double total = 0;
  for (idx_t i = 0; i < data.n; i++) total += data.weights ? data.weights[i] : 1;
  return 16 * DBL_EPSILON * total;
}

static void fit(inference *base, const double *parameters, const double *mean,
                const double *start) {
  (void)parameters;
  softmax *self = (softmax *)base;
  const double objective =
      newton_find_mode(base, (newton_problem){expand, self, mean, self->limits}, start, &self->at);
  vec_copy(base->prior->n, mean, self->mean);
  base->log_marginal = objective - self->layers.determinant->log_det / 2;
}

static void restore(inference *base, const double *parameters, const double *mean) {
  (void)parameters;
  (void)mean;
  base->prior->methods->factorize(base->prior, (sites){.weights = base->weights});
}

/* Writes the slope of -log|I + K W| / 2 in the latent values. With probabilities p at a point, it
 * is -(t - p sum(t)) / 2, where t holds its weighted_contrast_variances(). */
static void determinant_slope(const softmax *self, double *out) {
  const idx_t m = self->data.n, n = self->base.prior->n;
  const double *d = self->base.weights;
  weighted_contrast_variances(&self->layers, out);
  for (idx_t point = 0; point < m; point++) {
    const double total = class_sum(self->layers.backend, point, d);
    const double sum = class_sum(self->layers.backend, point, out);
    for (idx_t i = point; total > 0 && i < n; i += m) out[i] = (d[i] / total * sum - out[i]) / 2;
  }
}

static void gradient(inference *base, marginal_gradient out) {
  const softmax *self = (softmax *)base;
  const arena_mark mark = arena_save(base->prior->memory);
  double *s = arena_zeros(base->prior->memory, base->prior->size);
  determinant_slope(self, s);
  mode_gradient(base, self->layers.determinant, &self->at, s, NULL, out);
  arena_release(base->prior->memory, mark);
}

/* Where classes are well separated, the posterior lies so far beyond its mode that no expansion
 * there reaches it. So the mean and the weights both come from expectation propagation. */
static void correct_mean(inference *base) {
  const softmax *self = (softmax *)base;
  if (!base->prior->exact) return; /* sweeps need exact steps */
  arena *memory = base->prior->memory;
  const idx_t m = self->data.n, n = base->prior->n, size = base->prior->size;
  const iteration_limits limits = {self->limits.max_iterations,
                                   fmax(self->limits.tolerance, CORRECTED_DECREMENT * (double)n)};
  inference *ep =
      ep_inference(poisson_form(self->layers), softmax_as_counts(memory, &self->data), limits);
  double *u = ep->f + size;
  vec_zero(size + m, ep->a);
  vec_copy(size, base->a, ep->a);
  vec_copy(size, base->f, ep->f);
  vec_copy(n, base->weights, ep->weights);
  softmax_shifts(&self->data, self->mean, base->f, u);
  for (idx_t first = 0; first < n; first += m) vec_add_scaled(m, 1, u, ep->f + first);
  ep_from_posterior(ep, self->mean);
  for (idx_t first = 0; first < n; first += m) vec_add_scaled(m, -1, u, ep->f + first);
  vec_copy(size, ep->f, base->f);
  vec_copy(size, ep->a, base->a);
  if (base->report.status == CONVERGED) base->report = ep->report;
}

static const inference_methods methods = {fit, restore, gradient, NULL, correct_mean, NULL};

inference *softmax_inference(covariance *prior, covariance *backend, bool profile,
                             class_responses data, iteration_limits limits) {
  const idx_t size = prior->size;
  limits.tolerance = fmax(limits.tolerance, least_decrement(data));
  softmax *self = arena_keep(prior->memory, 1, sizeof *self);
  double *vectors = arena_keep_doubles(prior->memory, 5 * size), *weights = vectors + 2 * size;
  *self =
      (softmax){.base = {&methods, prior, .f = vectors, .a = vectors + size, .weights = weights},
                .layers = {backend, prior, profile ? backend : prior, weights},
                .data = data,
                .limits = limits,
                .at = {0, vectors + 3 * size, weights, weights},
                .mean = vectors + 4 * size};
  return &self->base;
}
