/* Predictions: k'a for each class, and the joint covariance K** - k'P k. */
#include "covariance/softmax/state.h"

typedef struct {
  predictor base;
  const softmax_prior *prior;
  idx_t count;
  const double *a;
} softmax_prediction;

static void fill_joint(const softmax_prior *prior, points x, const double *cross, double *joint) {
  arena *memory = prior->base.memory;
  const idx_t m = prior->x.n, rows = x.n * prior->classes;
  double *own = arena_doubles(memory, x.n * x.n), *coupled = arena_doubles(memory, rows * m);
  kernel_fill_cross(memory, prior->kernel, x, x, own);
  vec_zero(rows * rows, joint);
  for (idx_t c = 0; c < prior->classes; c++) {
    double *block = joint + c * x.n * (rows + 1), *part = coupled + c * x.n;
    mat_multiply("NN", x.n, m, m, 1, cross, x.n, class_matrix(prior, c), m, 0, part, rows);
    mat_copy(x.n, x.n, own, x.n, block, rows);
    mat_multiply("NT", x.n, x.n, m, -1, part, rows, cross, x.n, 1, block, rows);
  }
  whiten_rows(coupling_factor(prior), rows, coupled, rows);
  symmetric_add_square(rows, m, 1, coupled, joint);
}

static void predict(predictor *base, const prediction *out) {
  const softmax_prediction *self = (softmax_prediction *)base;
  const softmax_prior *prior = self->prior;
  arena *memory = prior->base.memory;
  const idx_t m = prior->x.n, rows = out->x.n;
  if (!out->joint || rows % prior->classes != 0)
    host_fail("internal", "A softmax model predicts all its classes jointly.");
  const points x = points_slice(out->x, 0, rows / prior->classes);
  const arena_mark mark = arena_save(memory);
  double *cross = arena_doubles(memory, x.n * m);
  kernel_fill_cross(memory, prior->kernel, x, prior->x, cross);
  mat_multiply("NN", x.n, prior->classes * self->count, m, 1, cross, x.n, self->a, m, 0,
               out->values, x.n);
  fill_joint(prior, x, cross, out->joint);
  for (idx_t i = 0; i < rows; i++) out->variance[i] = out->joint[i + i * rows];
  arena_release(memory, mark);
}

predictor *softmax_predictor(covariance *base, idx_t count, const double *f, const double *a) {
  (void)f;
  softmax_prediction *self = arena_alloc(base->memory, 1, sizeof *self);
  *self = (softmax_prediction){{predict, INT32_MAX}, (softmax_prior *)base, count, a};
  return &self->base;
}
