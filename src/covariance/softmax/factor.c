/* Factorizing and solving. */
#include "covariance/softmax/state.h"

#include "covariance/weights.h"

#include <math.h>

enum {
  LEAST_POINTS_TO_PRECONDITION = 60,
  LEAST_BUDGET = 20,
  POINTS_PER_ITERATION = 15,
  HISTORY = 40
};
/* A fit that needs more Newton steps than this is so ill-conditioned that inexact ones crawl. */
enum { MOST_INEXACT_STEPS = 15 };

/* Predictions from a fitted model never need K. */
static const double *filled_k(softmax_prior *self) {
  if (!self->k) self->k = arena_keep_doubles(self->base.memory, self->x.n * self->x.n);
  if (!self->k_is_filled) kernel_fill_upper(self->base.memory, self->kernel, self->x, self->k);
  self->k_is_filled = true;
  return self->k;
}

static void update(covariance *base) {
  softmax_prior *self = (softmax_prior *)base;
  self->k_is_filled = self->preconditioner_is_current = self->has_triangles = base->exact = false;
  self->inexact_steps = 0;
  kernel_fill_diagonal(base->memory, self->kernel, self->x, self->k_diagonal);
}

/* Factors at earlier weights do better than the low-rank preconditioner. */
static preconditioner_state precondition(covariance *base, const double *weights) {
  softmax_prior *self = (softmax_prior *)base;
  if (self->x.n < LEAST_POINTS_TO_PRECONDITION || self->inexact_steps == MOST_INEXACT_STEPS)
    return NO_PRECONDITIONER;
  self->inexact_steps++;
  base->exact = false;
  if (self->has_triangles) return PRECONDITIONER_KEPT;
  if (!self->preconditioner) self->preconditioner = preconditioner_new(base);
  if (!self->preconditioner_is_current)
    preconditioner_update(self->preconditioner, self->kernel, self->x);
  self->preconditioner_is_current = true;
  return preconditioner_factorize(self->preconditioner, weights) ? PRECONDITIONER_RENEWED
                                                                 : NO_PRECONDITIONER;
}

/* Factorizes in place, and adds the log determinant. The largest jitter is the one reported. */
static void add_factor(softmax_prior *self, double *matrix, const double *scale,
                       const double *diagonal, jitter_policy policy) {
  const jitter_used used = cholesky_with_jitter(self->x.n, matrix, scale, diagonal, policy);
  if (used.relative > self->base.jitter.relative || self->base.jitter.attempts == 0)
    self->base.jitter = used;
  self->base.log_det += cholesky_log_det((cholesky_factor){matrix, self->x.n, false});
}

/* E = S (I + S K S)^-1 S, with S = diag(d)^1/2. `work` holds a matrix, and `scratch` two vectors.
 */
static void set_class_matrix(softmax_prior *self, idx_t class, double *work, double *scratch) {
  const idx_t m = self->x.n;
  const double *k = filled_k(self), *d = self->d + class * m;
  double *scale = scratch, *diagonal = scratch + m;
  for (idx_t i = 0; i < m; i++) {
    scale[i] = sqrt(d[i]);
    diagonal[i] = 1 + d[i] * self->k_diagonal[i];
  }
  triangle_copy(m, k, UPPER, NULL, work, UPPER);
  add_factor(self, work, scale, diagonal, self->policy);
  invert_lower(m, work);
  triangle_copy(m, work, LOWER, NULL, work, UPPER);
  square_upper(m, work);
  triangle_copy(m, work, UPPER, scale, self->storage + class_offset(self, class),
                held_triangle(class_matrix(self, class)));
}

void sum_class_matrices(const softmax_prior *self, double scale, double *upper) {
  const idx_t m = self->x.n;
  vec_zero(m * m, upper);
  for (idx_t c = 0; c < self->base.classes; c++) {
    const symmetric_matrix e = class_matrix(self, c);
    for (idx_t j = 0; j < m; j++) {
      const idx_t first = j * m + (e.upper ? 0 : j);
      vec_add_scaled(e.upper ? j + 1 : m - j, scale, e.values + first, upper + first);
    }
  }
  for (idx_t j = 0; j < m; j++)
    for (idx_t i = 0; i < j; i++) upper[i + j * m] += upper[j + i * m];
}

/* The sum of the E is factorized with each point's sum(d) divided out, as |I + K W| wants it, so
 * that no jitter can swamp a point of little weight. The gradient counts on L L' being that sum, so
 * jitter is a last resort here. */
static void set_coupling(softmax_prior *self, double *work, double *scratch) {
  const idx_t m = self->x.n;
  double *scale = scratch, *diagonal = scratch + m;
  sum_class_matrices(self, 1, work);
  for (idx_t i = 0; i < m; i++) {
    const double total = class_sum(&self->base, i, self->d);
    scale[i] = 1 / sqrt(total);
    diagonal[i] = work[i + i * m] / total;
  }
  jitter_policy policy = self->policy;
  policy.initial = 0;
  add_factor(self, work, scale, diagonal, policy);
  for (idx_t j = 0; j < m; j++)
    for (idx_t i = j; i < m; i++) self->storage[i + j * m] = work[i + j * m] / scale[i];
}

static void set_triangles(softmax_prior *self) {
  covariance *base = &self->base;
  const arena_mark mark = arena_save(base->memory);
  double *work = work_matrix(self), *scratch = arena_doubles(base->memory, 2 * self->x.n);
  base->log_det = 0;
  base->jitter = (jitter_used){0};
  for (idx_t c = 0; c < base->classes; c++) set_class_matrix(self, c, work, scratch);
  set_coupling(self, work, scratch);
  arena_release(base->memory, mark);
}

static void factorize(covariance *base, sites at) {
  softmax_prior *self = (softmax_prior *)base;
  for (idx_t i = 0; i < base->n; i++)
    self->d[i] = nonzero_weight(at.weights[i], self->k_diagonal[i % self->x.n]);
  self->has_p = self->has_triangles = false;
  if (self->storage) set_triangles(self);
  self->has_triangles = base->exact = true;
}

/* Each class's part of each vector is a column for K. */
static void multiply(softmax_prior *self, idx_t k, const double *a, double *f) {
  symmetric_multiply(self->x.n, self->base.classes * k, filled_k(self), a, f);
}

/* a[c] = E[c] (r[c] - (L L')^-1 (shared + the sum of E[c] r[c])), which overwrites `shared`. */
static void solve_coupled(const softmax_prior *self, idx_t k, const double *r, idx_t ld,
                          double *shared, double *a) {
  const idx_t m = self->x.n, n = self->base.n;
  vec_zero(n * k, a);
  for (idx_t c = 0; c < self->base.classes; c++) {
    symmetric_add_multiple(class_matrix(self, c), k, 1, r + c * m, ld, a + c * m, n);
    for (idx_t j = 0; j < k; j++) vec_add_scaled(m, 1, a + c * m + j * n, shared + j * m);
  }
  cholesky_solve(coupling_factor(self), k, shared, m);
  for (idx_t c = 0; c < self->base.classes; c++)
    symmetric_add_multiple(class_matrix(self, c), k, -1, shared, m, a + c * m, n);
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a) {
  (void)tolerance;
  softmax_prior *self = (softmax_prior *)base;
  const arena_mark mark = arena_save(base->memory);
  solve_coupled(self, k, r, ld, arena_zeros(base->memory, self->x.n * k), a);
  if (f) multiply(self, k, a, f);
  arena_release(base->memory, mark);
}

/* a = g - P K g. As E K g = g - E (g / d), that needs no product with K. */
static void factored_step(const softmax_prior *self, idx_t k, const double *g, double *a) {
  arena *memory = self->base.memory;
  const idx_t m = self->x.n, n = self->base.n;
  const arena_mark mark = arena_save(memory);
  double *r = arena_doubles(memory, n * k), *shared = arena_zeros(memory, m * k);
  for (idx_t j = 0; j < k; j++) {
    for (idx_t i = 0; i < n; i++) r[i + j * n] = g[i + j * n] / self->d[i];
    for (idx_t i = 0; i < n; i += m) vec_add_scaled(m, -1, g + i + j * n, shared + j * m);
  }
  solve_coupled(self, k, r, n, shared, a);
  arena_release(memory, mark);
}

static void step(covariance *base, idx_t k, const double *g, double *f, double *a) {
  softmax_prior *self = (softmax_prior *)base;
  if (self->has_triangles)
    factored_step(self, k, g, a);
  else
    preconditioner_step(self->preconditioner, k, g, a);
  multiply(self, k, a, f);
}

static void derivative_products(covariance *base, const double *a, double *out) {
  const softmax_prior *self = (softmax_prior *)base;
  const idx_t m = self->x.n, count = kernel_parameter_count(self->kernel);
  const arena_mark mark = arena_save(base->memory);
  double *products = arena_doubles(base->memory, m * count);
  for (idx_t c = 0; c < base->classes; c++) {
    kernel_derivative_products(base->memory, self->kernel, self->x, a + c * m, products);
    mat_copy(m, count, products, m, out + c * m, base->n);
  }
  arena_release(base->memory, mark);
}

static const covariance_methods methods = {
    update,           precondition,        factorize,        step, solve, softmax_marginals, NULL,
    softmax_gradient, derivative_products, softmax_predictor};

idx_t softmax_storage_columns(idx_t n_points, idx_t classes) {
  return (classes / 2 + 1) * (n_points + 1);
}

covariance *softmax_covariance(arena *memory, const kernel *k, points x, idx_t classes,
                               jitter_policy policy, double *storage) {
  const idx_t m = x.n, n = m * classes;
  softmax_prior *self = arena_keep(memory, 1, sizeof *self);
  double *vectors = arena_keep_doubles(memory, 2 * n + m);
  *self =
      (softmax_prior){.base = {&methods, memory, n, n, .classes = classes, .cg_history = HISTORY,
                               .cg_budget = (int)idx_max(LEAST_BUDGET, m / POINTS_PER_ITERATION)},
                      .kernel = k,
                      .x = x,
                      .policy = policy,
                      .triangles = storage,
                      .storage = storage,
                      .k_diagonal = vectors + 2 * n,
                      .d = vectors,
                      .p_diagonal = vectors + n};
  /* The last triangle may have no partner, and a model must hold no stray memory. */
  if (storage) vec_zero(m * (m + 1), storage + m * (softmax_storage_columns(m, classes) - m - 1));
  return &self->base;
}

covariance *softmax_restored(arena *memory, const kernel *k, points x, idx_t classes,
                             const double *storage) {
  covariance *base = softmax_covariance(memory, k, x, classes, (jitter_policy){0}, NULL);
  ((softmax_prior *)base)->triangles = storage;
  return base;
}
