/* Curvature for the optimiser, at the cost of one solve per parameter. */
#include "inference/inference.h"

#include "numeric/linalg.h"

void inference_information(inference *self, int n_kernel, idx_t p, const double *basis,
                           double *out) {
  covariance *prior = self->prior;
  const idx_t n = prior->n, k = n_kernel + self->n_coordinates + p;
  if (k == 0) return;
  const arena_mark mark = arena_save(prior->memory);
  double *v = arena_doubles(prior->memory, n * k);
  if (n_kernel > 0) prior->methods->derivative_products(prior, self->a, v);
  self->methods->observation_directions(self, v + n * n_kernel);
  vec_copy(n * p, basis, v + n * (k - p));
  double *f = prior->exact ? NULL : arena_doubles(prior->memory, prior->size * k);
  double *a = arena_doubles(prior->memory, prior->size * k);
  prior->methods->solve(prior, k, v, n, f, a);
  mat_multiply("TN", k, k, n, 1, v, n, a, prior->size, 0, out, k);
  arena_release(prior->memory, mark);
}
