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

static void predict(predictor *base, const prediction *out) {
  const dense_prediction *self = (dense_prediction *)base;
  const dense *prior = self->prior;
  arena *memory = prior->base.memory;
  const idx_t n = prior->base.n, m = out->x.n;
  const kernel *k = predicted_kernel(out, prior->kernel);
  const arena_mark mark = arena_save(memory);
  double *cross = arena_doubles(memory, m * n);
  kernel_fill_cross(memory, k, out->x, prior->x, cross);
  mat_multiply("NN", m, self->count, n, 1, cross, m, self->a, n, 0, out->values, m);
  if (out->variance) {
    for (idx_t j = 0; !prior->has_noise && j < n; j++)
      for (idx_t i = 0; i < m; i++) cross[i + j * m] *= prior->scale[j];
    whiten_rows(prior->factor, m, cross, m);
    kernel_fill_diagonal(memory, k, out->x, out->variance);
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
