/* Curvature for the optimiser, at the cost of one solve per parameter. */
#include "inference/inference.h"

#include "covariance/schur.h"
#include "numeric/linalg.h"

#include <math.h>

/* A kernel's average information is only near its Hessian, so three digits of P V are plenty. */
static const double ROUGH_SOLVE = 1e-6;

void inference_information(inference *self, int n_kernel, const basis_matrix *basis, double *out,
                           idx_t layered, double *slopes) {
  covariance *prior = self->prior;
  const idx_t n = prior->n, own = n_kernel + self->n_coordinates, order = own + basis->p;
  const bool has_corner = self->weights && schur_information(prior, basis, self->weights,
                                                             out + own + own * order, order);
  const idx_t k = has_corner ? own : order;
  if (k == 0) return;
  const arena_mark mark = arena_save(prior->memory);
  double *v = arena_doubles(prior->memory, n * k);
  if (n_kernel > 0) prior->methods->derivative_products(prior, self->a, v);
  if (self->n_coordinates > 0) self->methods->observation_directions(self, v + n * n_kernel);
  vec_copy(n * (k - own), basis->u, v + n * own);
  double *f = prior->exact && layered == 0 ? NULL : arena_doubles(prior->memory, prior->size * k);
  double *a = arena_doubles(prior->memory, prior->size * k);
  prior->methods->solve(prior, k, v, n, n_kernel > 0 ? ROUGH_SOLVE : ACCURATE_SOLVE, f, a);
  vec_zero(order * k, out);
  mat_multiply("TN", own, k, n, 1, v, n, a, prior->size, 1, out, order);
  basis_add_transposed(prior->memory, basis, k, 1, a, prior->size, out + own, order);
  for (idx_t j = k; j < order; j++) mat_copy(1, own, out + j, order, out + j * order, 1);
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
