/* Predictions from the dense factor: k'a, and k** - |L^-1 S k|^2. */
#include "covariance/dense/state.h"

/* Entries in one block of cross-covariances. A triangular solve rereads the whole factor, so a
 * block also needs enough points to pay for that. */
enum { BLOCK_ENTRIES = 1 << 20, LEAST_BLOCK = 512 };

typedef struct {
  predictor base;
  const dense *prior;
  idx_t count;
  const double *a;
} dense_prediction;

void dense_prior_variances(arena *memory, const kernel *k, const prediction *out) {
  const idx_t m = out->x.n;
  kernel_fill_diagonal(memory, k, out->x, out->variance);
  if (!out->subtract) return;
  idx_t *start = arena_alloc(memory, m + 1, sizeof *start);
  int32_t *partner = arena_alloc(memory, m / 2, sizeof *partner);
  double *between = arena_doubles(memory, m / 2);
  for (idx_t i = 0; i <= m; i++) start[i] = i / 2;
  for (idx_t i = 0; i < m; i += 2) partner[i / 2] = (int32_t)i;
  kernel_fill_pairs(memory, k, out->x, (pair_list){m, start, partner}, between);
  for (idx_t i = 0; i < m; i += 2) {
    const double c = out->subtract[i / 2];
    out->variance[i + 1] += c * (c * out->variance[i] - 2 * between[i / 2]);
  }
}

static void predict(predictor *base, const prediction *out) {
  const dense_prediction *self = (dense_prediction *)base;
  const dense *prior = self->prior;
  arena *memory = prior->base.memory;
  const idx_t n = prior->base.n, m = out->x.n;
  const kernel *k = predicted_kernel(out, prior->kernel);
  const arena_mark mark = arena_save(memory);
  double *cross = arena_doubles(memory, m * n);
  kernel_fill_cross(memory, k, out->x, prior->x, cross);
  subtract_pairs(out, n, cross);
  mat_multiply("NN", m, self->count, n, 1, cross, m, self->a, n, 0, out->values, m);
  if (out->variance) {
    for (idx_t j = 0; !prior->has_noise && j < n; j++)
      for (idx_t i = 0; i < m; i++) cross[i + j * m] *= prior->scale[j];
    whiten_rows(prior->factor, m, cross, m);
    dense_prior_variances(memory, k, out);
    add_row_products(m, n, -1, cross, cross, m, out->variance);
  }
  if (out->joint) {
    kernel_fill_upper(memory, k, out->x, out->joint);
    symmetric_add_square(m, n, -1, cross, out->joint);
  }
  arena_release(memory, mark);
}

predictor *dense_predictor(covariance *base, idx_t count, const double *f, const double *a) {
  (void)f;
  dense_prediction *self = arena_alloc(base->memory, 1, sizeof *self);
  *self = (dense_prediction){
      {predict, idx_max(LEAST_BLOCK, BLOCK_ENTRIES / base->n)}, (dense *)base, count, a};
  return &self->base;
}
