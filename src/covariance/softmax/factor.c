/* Factorizing and solving. */
#include "covariance/softmax/state.h"

#include "numeric/triangle.h"

#include <math.h>

/* d K below this changes nothing in double precision. Holding d there keeps L invertible. */
static const double LEAST_INFORMATION = 1e-40;

static void update(covariance *base) {
  softmax_prior *self = (softmax_prior *)base;
  kernel_fill_upper(base->memory, self->kernel, self->x, self->k);
}

/* Conjugate gradients expect a diagonal W. */
static preconditioner_state precondition(covariance *base, const double *weights) {
  (void)base;
  (void)weights;
  return NO_PRECONDITIONER;
}

/* Factorizes in place, and adds the log determinant. The largest jitter is the one reported. */
static void add_factor(softmax_prior *self, double *matrix, const double *scale,
                       const double *diagonal) {
  const jitter_used used = cholesky_with_jitter(self->x.n, matrix, scale, diagonal, self->policy);
  if (used.relative > self->base.jitter.relative || self->base.jitter.attempts == 0)
    self->base.jitter = used;
  self->base.log_det += cholesky_log_det((cholesky_factor){matrix, self->x.n, false});
}

/* E = S (I + S K S)^-1 S, with S = diag(d)^1/2. `scratch` holds two vectors. */
static void set_class_matrix(softmax_prior *self, idx_t class, const double *weights,
                             double *scratch) {
  const idx_t m = self->x.n;
  double *e = class_matrix(self, class), *scale = scratch, *diagonal = scratch + m;
  for (idx_t i = 0; i < m; i++) {
    const double k = self->k[i + i * m];
    const double d = fmax(weights[i + class * m], LEAST_INFORMATION / (k > 0 ? k : 1));
    self->d[i + class * m] = d;
    scale[i] = sqrt(d);
    diagonal[i] = 1 + d * k;
  }
  triangle_copy(m, self->k, UPPER, NULL, e, UPPER);
  add_factor(self, e, scale, diagonal);
  invert_lower(m, e);
  triangle_copy(m, e, LOWER, NULL, e, UPPER);
  square_upper(m, e);
  triangle_copy(m, e, UPPER, scale, e, UPPER);
  triangle_copy(m, e, UPPER, NULL, e, LOWER);
}

/* |I + K W| is the product of the classes' own determinants and |L L'|, over each point's sum(d).
 */
static void factorize(covariance *base, sites at) {
  softmax_prior *self = (softmax_prior *)base;
  const idx_t m = self->x.n;
  const arena_mark mark = arena_save(base->memory);
  double *scratch = arena_doubles(base->memory, 2 * m), *totals = arena_zeros(base->memory, m);
  self->has_p = false;
  base->log_det = 0;
  base->jitter = (jitter_used){0};
  vec_zero(m * m, self->coupling);
  for (idx_t c = 0; c < self->classes; c++) {
    set_class_matrix(self, c, at.weights, scratch);
    vec_add_scaled(m * m, 1, class_matrix(self, c), self->coupling);
    vec_add_scaled(m, 1, self->d + c * m, totals);
    host_check_interrupt();
  }
  for (idx_t i = 0; i < m; i++) {
    scratch[i] = self->coupling[i + i * m];
    base->log_det -= log(totals[i]);
  }
  add_factor(self, self->coupling, NULL, scratch);
  arena_release(base->memory, mark);
}

/* Each class's part of each vector is a column for K. */
static void multiply(const softmax_prior *self, idx_t k, const double *a, double *f) {
  symmetric_multiply(self->x.n, self->classes * k, self->k, a, f);
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double *f, double *a) {
  const softmax_prior *self = (softmax_prior *)base;
  const idx_t m = self->x.n, n = base->n;
  const arena_mark mark = arena_save(base->memory);
  double *shared = arena_zeros(base->memory, m * k);
  for (idx_t c = 0; c < self->classes; c++) {
    mat_multiply("NN", m, k, m, 1, class_matrix(self, c), m, r + c * m, ld, 0, a + c * m, n);
    for (idx_t j = 0; j < k; j++) vec_add_scaled(m, 1, a + c * m + j * n, shared + j * m);
  }
  cholesky_solve(coupling_factor(self), k, shared, m);
  for (idx_t c = 0; c < self->classes; c++)
    mat_multiply("NN", m, k, m, -1, class_matrix(self, c), m, shared, m, 1, a + c * m, n);
  if (f) multiply(self, k, a, f);
  arena_release(base->memory, mark);
}

/* a = g - P K g */
static void step(covariance *base, idx_t k, const double *g, double *f, double *a) {
  const softmax_prior *self = (softmax_prior *)base;
  multiply(self, k, g, f);
  solve(base, k, f, base->n, NULL, a);
  for (idx_t i = 0; i < base->n * k; i++) a[i] = g[i] - a[i];
  multiply(self, k, a, f);
}

static void derivative_products(covariance *base, const double *a, double *out) {
  const softmax_prior *self = (softmax_prior *)base;
  const idx_t m = self->x.n, count = kernel_parameter_count(self->kernel);
  const arena_mark mark = arena_save(base->memory);
  double *products = arena_doubles(base->memory, m * count);
  for (idx_t c = 0; c < self->classes; c++) {
    kernel_derivative_products(base->memory, self->kernel, self->x, a + c * m, products);
    mat_copy(m, count, products, m, out + c * m, base->n);
  }
  arena_release(base->memory, mark);
}

static const covariance_methods methods = {
    update,           precondition,        factorize,        step, solve, softmax_marginals,
    softmax_gradient, derivative_products, softmax_predictor};

covariance *softmax_covariance(arena *memory, const kernel *k, points x, idx_t classes,
                               jitter_policy policy) {
  const idx_t m = x.n, n = m * classes;
  softmax_prior *self = arena_keep(memory, 1, sizeof *self);
  double *matrices = arena_keep(memory, m * m, (size_t)(classes + 3) * sizeof(double));
  double *vectors = arena_keep_doubles(memory, 2 * n);
  *self = (softmax_prior){.base = {&methods, memory, n, n, .exact = true, .cg_history = 1},
                          .kernel = k,
                          .x = x,
                          .classes = classes,
                          .policy = policy,
                          .k = matrices,
                          .coupling = matrices + m * m,
                          .p_sum = matrices + 2 * m * m,
                          .e = matrices + 3 * m * m,
                          .d = vectors,
                          .p_diagonal = vectors + n};
  return &self->base;
}
