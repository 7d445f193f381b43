/* A softmax model without a kernel, where P = W. Whatever does not involve the sites is done by the
 * ordinary back end for K = 0. */
#include "covariance/softmax/softmax.h"

#include "covariance/weights.h"
#include "numeric/linalg.h"

typedef struct {
  covariance base;
  covariance_methods methods;
  const double *d;
} softmax_no_kernel;

static void factorize(covariance *base, sites at) {
  ((softmax_no_kernel *)base)->d = at.weights;
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a) {
  (void)tolerance;
  const softmax_no_kernel *self = (softmax_no_kernel *)base;
  if (f) vec_zero(base->n * k, f);
  vec_zero(base->n * k, a);
  for (idx_t j = 0; j < k; j++) add_weighted(base, self->d, 1, r + j * ld, a + j * base->n);
}

static void marginals(covariance *base, double *variance, double *inverse_diagonal) {
  const double *d = ((softmax_no_kernel *)base)->d;
  const idx_t m = base->n / base->classes;
  if (variance) vec_zero(base->n, variance);
  for (idx_t point = 0; point < m; point++) {
    const double total = class_sum(base, point, d);
    for (idx_t i = point; i < base->n; i += m)
      inverse_diagonal[i] = total > 0 ? 1 - d[i] / total : 1;
  }
}

covariance *softmax_without_kernel(arena *memory, idx_t n_points, idx_t classes) {
  const covariance *plain = no_covariance(memory, n_points * classes);
  softmax_no_kernel *self = arena_keep(memory, 1, sizeof *self);
  *self = (softmax_no_kernel){.base = *plain, .methods = *plain->methods};
  self->base.classes = classes;
  self->methods.factorize = factorize;
  self->methods.solve = solve;
  self->methods.marginals = marginals;
  self->base.methods = &self->methods;
  return &self->base;
}
