/* A softmax model without a kernel, where P = W. Whatever does not involve the sites is done by the
 * ordinary back end for K = 0. */
#include "covariance/softmax/softmax.h"

#include "numeric/linalg.h"

typedef struct {
  covariance base;
  covariance_methods methods;
  idx_t n_points;
  const double *d;
  double *probability;
} softmax_no_kernel;

static void factorize(covariance *base, sites at) {
  softmax_no_kernel *self = (softmax_no_kernel *)base;
  const idx_t m = self->n_points;
  self->d = at.weights;
  for (idx_t i = 0; i < m; i++) {
    double total = 0;
    for (idx_t ic = i; ic < base->n; ic += m) total += self->d[ic];
    for (idx_t ic = i; ic < base->n; ic += m)
      self->probability[ic] = total > 0 ? self->d[ic] / total : 0;
  }
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double *f, double *a) {
  const softmax_no_kernel *self = (softmax_no_kernel *)base;
  const idx_t m = self->n_points, n = base->n;
  if (f) vec_zero(n * k, f);
  for (idx_t j = 0; j < k; j++)
    for (idx_t i = 0; i < m; i++) {
      double average = 0;
      for (idx_t ic = i; ic < n; ic += m) average += self->probability[ic] * r[ic + j * ld];
      for (idx_t ic = i; ic < n; ic += m) a[ic + j * n] = self->d[ic] * (r[ic + j * ld] - average);
    }
}

static void marginals(covariance *base, double *variance, double *inverse_diagonal) {
  const softmax_no_kernel *self = (softmax_no_kernel *)base;
  if (variance) vec_zero(base->n, variance);
  for (idx_t i = 0; i < base->n; i++) inverse_diagonal[i] = 1 - self->probability[i];
}

covariance *softmax_without_kernel(arena *memory, idx_t n_points, idx_t classes) {
  const covariance *plain = no_covariance(memory, n_points * classes);
  softmax_no_kernel *self = arena_keep(memory, 1, sizeof *self);
  *self = (softmax_no_kernel){*plain, *plain->methods, n_points,
                              .probability = arena_keep_doubles(memory, plain->n)};
  self->methods.factorize = factorize;
  self->methods.solve = solve;
  self->methods.marginals = marginals;
  self->base.methods = &self->methods;
  return &self->base;
}
