/* Curvature for the optimiser, at the cost of one solve per parameter. */
#include "inference/inference.h"

#include "numeric/linalg.h"

#include <math.h>

/* A kernel's average information is only near its Hessian, so three digits of P V are plenty. */
static const double ROUGH_SOLVE = 1e-6;

void inference_information(inference *self, int n_kernel, idx_t p, const double *basis, double *out,
                           idx_t layered, double *slopes) {
  covariance *prior = self->prior;
  const idx_t n = prior->n, k = n_kernel + self->n_coordinates + p;
  if (k == 0) return;
  const arena_mark mark = arena_save(prior->memory);
  double *v = arena_doubles(prior->memory, n * k);
  if (n_kernel > 0) prior->methods->derivative_products(prior, self->a, v);
  if (self->n_coordinates > 0) self->methods->observation_directions(self, v + n * n_kernel);
  vec_copy(n * p, basis, v + n * (k - p));
  double *f = prior->exact && layered == 0 ? NULL : arena_doubles(prior->memory, prior->size * k);
  double *a = arena_doubles(prior->memory, prior->size * k);
  prior->methods->solve(prior, k, v, n, n_kernel > 0 ? ROUGH_SOLVE : ACCURATE_SOLVE, f, a);
  mat_multiply("TN", k, k, n, 1, v, n, a, prior->size, 0, out, k);
  /* The mode moves by V - K P V, and V has no part in the coefficients. */
  for (idx_t j = 0; j < k; j++)
    for (idx_t i = 0; i < layered; i++)
      slopes[i + j * layered] = -f[(j + 1) * prior->size - layered + i];
  arena_release(prior->memory, mark);
}

/* Treats a likelihood parameter as a change in each site's noise, as it is for a Gaussian. */
void likelihood_directions(const inference *self, const responses *data, const double *latent,
                           const double *weights, double *out) {
  const idx_t n = self->prior->n;
  const arena_mark mark = arena_save(self->prior->memory);
  double *unused = arena_doubles(self->prior->memory, n);
  for (int j = 0; j < self->n_coordinates; j++) {
    double *column = out + j * n;
    responses_parameter_derivatives(data, latent, j, column, unused);
    for (idx_t i = 0; i < n; i++) column[i] = weights[i] > 0 ? -column[i] / weights[i] : 0;
  }
  arena_release(self->prior->memory, mark);
}

void site_products(inference *self, double *out) {
  arena *memory = self->prior->memory;
  const idx_t n = self->prior->n, k = self->n_coordinates;
  if (k == 0) return;
  const arena_mark mark = arena_save(memory);
  double *v = arena_doubles(memory, n * k);
  self->methods->observation_directions(self, v);
  for (idx_t j = 0; j < k; j++)
    for (idx_t i = 0; i < n; i++) v[i + j * n] *= sqrt(self->weights[i]);
  mat_multiply("TN", k, k, n, 1, v, n, v, n, 0, out, k);
  arena_release(memory, mark);
}
