#include "covariance/softmax/poisson-form.h"

#include "covariance/weights.h"
#include "covariance/woodbury.h"

#include <math.h>

/* Variances are found times their weights, to about 1e-15. This floor leaves them good to 1e-5. */
static const double LEAST_WEIGHT = 1e-10;

typedef struct {
  covariance base;
  softmax_layers layers;
  idx_t n_points;
} poisson_prior;

/* Writes diag(P) / d. The layer's own marginals() assume a diagonal W, but what it takes from P
 * is the square of Z M^-1/2, and its step() gives that when the coefficients are pushed by M^1/2.
 */
static void relative_precisions(const softmax_layers *layers, double *out) {
  covariance *prior = layers->determinant;
  const idx_t n = prior->n, size = prior->size, first = layers->backend->size, p = size - first;
  layers->backend->methods->marginals(layers->backend, NULL, out);
  if (p == 0) return;
  const arena_mark mark = arena_save(prior->memory);
  const double *root = woodbury_factor(prior).values, *d = layers->weights;
  double *g = arena_zeros(prior->memory, 3 * size * p), *f = g + size * p, *a = f + size * p;
  for (idx_t j = 0; j < p; j++) vec_copy(p - j, root + j + j * p, g + first + j + j * size);
  prior->methods->step(prior, p, g, f, a);
  for (idx_t j = 0; j < p; j++, f += size, a += size) {
    /* a is -W f, but the solver's error in it does not shrink with d, as it must here. */
    vec_zero(n, a);
    add_weighted(prior, d, 1, f, a);
    for (idx_t i = 0; i < n; i++)
      if (d[i] > 0) out[i] -= a[i] * a[i] / d[i];
  }
  arena_release(prior->memory, mark);
}

/* As W Var(f) W = W - P, each is 1 - p[c] - P[c, c] / d[c]. */
void weighted_contrast_variances(const softmax_layers *layers, double *out) {
  const idx_t n = layers->backend->n, m = n / layers->backend->classes;
  const double *d = layers->weights;
  relative_precisions(layers, out);
  for (idx_t point = 0; point < m; point++) {
    const double total = class_sum(layers->backend, point, d);
    for (idx_t i = point; i < n; i += m) out[i] = total > 0 ? 1 - d[i] / total - out[i] : 0;
  }
}

static void factorize(covariance *base, sites at) {
  const softmax_layers *layers = &((poisson_prior *)base)->layers;
  for (idx_t i = 0; i < base->n; i++) layers->weights[i] = fmax(at.weights[i], LEAST_WEIGHT);
  layers->prior->methods->factorize(layers->prior, (sites){.weights = layers->weights});
  base->log_det = layers->prior->log_det;
}

/* Eliminates each u, steps in the rest, and then sets u = (sum(g) - d'f) / sum(d). */
static void step_column(const poisson_prior *self, const double *g, double *f, double *a) {
  covariance *inner = self->layers.prior;
  const idx_t m = self->n_points, n = inner->n;
  const double *d = self->layers.weights;
  const arena_mark mark = arena_save(inner->memory);
  double *reduced = arena_copy(inner->memory, inner->size, g), *u = f + inner->size;
  for (idx_t point = 0; point < m; point++) {
    u[point] = class_sum(inner, point, g) / class_sum(inner, point, d);
    for (idx_t i = point; i < n; i += m) reduced[i] -= d[i] * u[point];
  }
  inner->methods->step(inner, 1, reduced, f, a);
  for (idx_t point = 0; point < m; point++) {
    const double total = class_sum(inner, point, d);
    for (idx_t i = point; i < n; i += m) u[point] -= d[i] / total * f[i];
    for (idx_t i = point; i < n; i += m) f[i] += u[point];
  }
  vec_zero(m, a + inner->size);
  arena_release(inner->memory, mark);
}

static void step(covariance *base, idx_t k, const double *g, double *f, double *a) {
  for (idx_t first = 0; first < k * base->size; first += base->size)
    step_column((poisson_prior *)base, g + first, f + first, a + first);
}

static void marginals(covariance *base, double *variance, double *inverse_diagonal) {
  const softmax_layers *layers = &((poisson_prior *)base)->layers;
  weighted_contrast_variances(layers, variance);
  for (idx_t i = 0; i < base->n; i++) {
    inverse_diagonal[i] = 1 - variance[i];
    variance[i] /= layers->weights[i];
  }
}

static const covariance_methods methods = {
    .factorize = factorize, .step = step, .marginals = marginals};

covariance *poisson_form(softmax_layers layers) {
  const covariance *inner = layers.prior;
  const idx_t m = inner->n / inner->classes;
  poisson_prior *self = arena_keep(inner->memory, 1, sizeof *self);
  *self = (poisson_prior){
      {&methods, inner->memory, inner->n, inner->size + m, .exact = true}, layers, m};
  return &self->base;
}
