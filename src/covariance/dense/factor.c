/* Filling K, factorizing, and solving. */
#include "covariance/dense/state.h"

#include "covariance/weights.h"
#include "numeric/triangle.h"

#include <math.h>

enum { LEAST_BUDGET = 20, POINTS_PER_ITERATION = 25, HISTORY = 40 };

static void fill_k(dense *self) {
  if (self->k_is_filled) return;
  const idx_t n = self->base.n;
  if (!self->matrix) self->matrix = arena_keep_doubles(self->base.memory, n * n);
  kernel_fill_upper(self->base.memory, self->kernel, self->x, self->matrix);
  self->k_is_filled = true;
}

static void swap_diagonal(dense *self) {
  const idx_t n = self->base.n;
  for (idx_t i = 0; i < n; i++) {
    const double held = self->matrix[i + i * n];
    self->matrix[i + i * n] = self->k_diagonal[i];
    self->k_diagonal[i] = held;
  }
}

static void multiply(dense *self, idx_t k, const double *a, double *f) {
  fill_k(self);
  swap_diagonal(self);
  symmetric_multiply(self->base.n, k, self->matrix, a, f);
  swap_diagonal(self);
}

static void update(covariance *base) {
  dense *self = (dense *)base;
  self->k_is_filled = self->preconditioner_is_current = base->exact = false;
  if (!self->factor.upper) self->factor.values = NULL;
  kernel_fill_diagonal(base->memory, self->kernel, self->x, self->k_diagonal);
}

/* A factor at earlier weights does better than the sparse preconditioner. Small problems have
 * none, and always factorize. */
static preconditioner_state precondition(covariance *base, const double *weights) {
  dense *self = (dense *)base;
  covariance *preconditioner = self->preconditioner;
  if (!preconditioner) return NO_PRECONDITIONER;
  base->exact = false;
  if (self->factor.values) return PRECONDITIONER_KEPT;
  if (!self->preconditioner_is_current) preconditioner->methods->update(preconditioner);
  self->preconditioner_is_current = true;
  return preconditioner->methods->precondition(preconditioner, weights);
}

static void factorize(covariance *base, sites at) {
  dense *self = (dense *)base;
  const idx_t n = base->n;
  const arena_mark mark = arena_save(base->memory);
  double *diagonal = arena_doubles(base->memory, n);
  for (idx_t i = 0; i < n; i++) {
    const double k = self->k_diagonal[i];
    const double w = at.noise ? 1 : nonzero_weight(at.weights[i], k);
    self->scale[i] = sqrt(w);
    diagonal[i] = w * k + (at.noise ? at.noise[i] : 1);
  }
  self->has_noise = at.noise != NULL;
  self->has_inverse = self->has_marginals = false;
  if (!self->factor.upper) {
    self->factor.values = NULL;
    fill_k(self);
    base->jitter = cholesky_with_jitter(n, self->matrix, self->scale, diagonal, self->policy);
    self->factor.values = self->matrix;
  }
  base->log_det = cholesky_log_det(self->factor);
  base->exact = true;
  arena_release(base->memory, mark);
}

/* a = S B^-1 a, and f = K a */
static void finish_solve(dense *self, idx_t k, double *f, double *a) {
  const idx_t n = self->base.n;
  cholesky_solve(self->factor, k, a, n);
  for (idx_t j = 0; j < k; j++)
    for (idx_t i = 0; i < n; i++) a[i + j * n] *= self->scale[i];
  if (f) multiply(self, k, a, f);
}

static void preconditioned_step(dense *self, idx_t k, const double *g, double *f, double *a) {
  covariance *preconditioner = self->preconditioner;
  const idx_t n = self->base.n, size = preconditioner->size;
  const arena_mark mark = arena_save(preconditioner->memory);
  double *padded = arena_zeros(preconditioner->memory, 3 * size * k);
  double *padded_f = padded + size * k, *padded_a = padded_f + size * k;
  mat_copy(n, k, g, n, padded, size);
  preconditioner->methods->step(preconditioner, k, padded, padded_f, padded_a);
  mat_copy(n, k, padded_a, size, a, n);
  arena_release(preconditioner->memory, mark);
  multiply(self, k, a, f);
}

/* Solving for the increment, a = S B^-1 S^-1 g, subtracts nothing, so it stays accurate however
 * large W is. */
static void step(covariance *base, idx_t k, const double *g, double *f, double *a) {
  dense *self = (dense *)base;
  if (!self->factor.values) {
    preconditioned_step(self, k, g, f, a);
    return;
  }
  for (idx_t j = 0; j < k; j++)
    for (idx_t i = 0; i < base->n; i++) a[i + j * base->n] = g[i + j * base->n] / self->scale[i];
  finish_solve(self, k, f, a);
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a) {
  (void)tolerance;
  dense *self = (dense *)base;
  for (idx_t j = 0; j < k; j++)
    for (idx_t i = 0; i < base->n; i++) a[i + j * base->n] = r[i + j * ld] * self->scale[i];
  finish_solve(self, k, f, a);
}

static void derivative_products(covariance *base, const double *a, double *out) {
  const dense *self = (dense *)base;
  kernel_derivative_products(base->memory, self->kernel, self->x, a, out);
}

static const covariance_methods methods = {update,
                                           precondition,
                                           factorize,
                                           step,
                                           solve,
                                           dense_marginals,
                                           dense_precision_diagonal,
                                           dense_gradient,
                                           derivative_products,
                                           dense_predictor};

covariance *dense_covariance(arena *memory, const kernel *k, points x, jitter_policy policy,
                             double *storage, covariance *preconditioner) {
  const idx_t n = x.n;
  dense *self = arena_keep(memory, 1, sizeof *self);
  double *vectors = arena_keep_doubles(memory, 4 * n);
  *self = (dense){.base = {&methods, memory, n, n, .cg_history = HISTORY,
                           .cg_budget = (int)idx_max(LEAST_BUDGET, n / POINTS_PER_ITERATION)},
                  .kernel = k,
                  .x = x,
                  .policy = policy,
                  .factor = {.n = n},
                  .preconditioner = preconditioner,
                  .k_diagonal = vectors,
                  .scale = vectors + n,
                  .variance = vectors + 2 * n,
                  .inverse_diagonal = vectors + 3 * n};
  self->matrix = storage;
  return &self->base;
}

covariance *dense_restored(arena *memory, const kernel *k, points x, const double *upper,
                           double jitter) {
  covariance *base = dense_covariance(memory, k, x, (jitter_policy){0}, NULL, NULL);
  ((dense *)base)->factor = (cholesky_factor){upper, x.n, true};
  base->jitter.absolute = jitter;
  return base;
}

void dense_finish(covariance *base) {
  triangle_flip_up(base->n, ((dense *)base)->matrix);
}
