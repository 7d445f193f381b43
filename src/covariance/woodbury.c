#include "covariance/woodbury.h"

#include "covariance/conjugate.h"
#include "covariance/schur.h"
#include "covariance/weights.h"
#include "numeric/triangle.h"

#include <math.h>

/* M is singular only when the data say nothing about some combination of flat coefficients. */
static const jitter_policy COEFFICIENT_JITTER = {0, 1e-14, 100, 6};
/* What an iterative Z may leave in log|M|, for each coefficient and each row. The approximations
 * that iterate have errors of about 1e-4 for each row. */
static const double LOG_DET_ERROR = 1e-10;
/* What it may leave in the slope along a log variance, whose curvature is seldom below 1. */
static const double GRADIENT_ERROR = 1e-3;

typedef struct {
  covariance base;
  covariance *inner;
  woodbury_basis basis;
  sites at;
  /* One column per coefficient, of the inner size: Z, and E = U - K Z, which is how the latent
   * values move with a coefficient. */
  double *z, *e;
  bool has_z, has_e;
  /* For some sparse bases, and otherwise NULL. While M is `from_schur`, only predictions need Z. */
  schur *schur;
  bool from_schur;
  double *factor, factor_jitter;
  idx_t solved_version; /* the inner `site_version` for which Z and M are accurate, or 0 */
  double tolerance;     /* of the next solve for Z */
} woodbury;

typedef struct {
  predictor base;
  const woodbury *prior;
  predictor *inner;
  idx_t count;
  const double *f;
} woodbury_predictor;

typedef struct {
  sampler base;
  const woodbury *prior;
  idx_t m;
  const double *root; /* m x p, whose square is the covariance */
} woodbury_sampler;

cholesky_factor woodbury_factor(const covariance *base) {
  const woodbury *self = (const woodbury *)base;
  return (cholesky_factor){self->factor, self->basis.matrix.p, false};
}

double woodbury_jitter(const covariance *base) {
  return ((const woodbury *)base)->factor_jitter;
}

static void take_inner_state(woodbury *self) {
  self->base.exact = self->inner->exact;
  self->base.jitter = self->inner->jitter;
  self->base.k_version = self->inner->k_version;
  self->base.site_version = self->inner->site_version;
}

/* Turns K Z into E, or E into K Z. */
static void subtract_from_basis(const woodbury *self, double *columns) {
  const idx_t n = self->base.n, size = self->inner->size;
  for (idx_t j = 0; j < self->basis.matrix.p; j++) {
    double *column = columns + j * size;
    for (idx_t i = 0; i < size; i++)
      column[i] = (i < n ? self->basis.matrix.u[i + j * n] : 0) - column[i];
  }
}

/* Predictions from a restored dense model need only Z, and so never fill K. */
static void solve_basis(woodbury *self, bool with_e) {
  covariance *inner = self->inner;
  inner->methods->solve(inner, self->basis.matrix.p, self->basis.matrix.u, inner->n,
                        self->tolerance, with_e ? self->e : NULL, self->z);
  if (with_e) subtract_from_basis(self, self->e);
  self->has_z = true;
  self->has_e = with_e;
}

static void need_e(woodbury *self) {
  if (!self->has_e && !self->from_schur) solve_basis(self, true);
}

/* An inexact step() gets one half of its pair nearly right, and the other follows from it. Our own
 * step must lean on the good half: f if that step is symmetric, and otherwise a. */
static bool leans_on_f(const woodbury *self) {
  return !self->inner->exact && self->inner->cg_history == 1;
}

/* Those of the latest sites, in temporary memory. */
static const double *site_weights(const woodbury *self) {
  double *weights = arena_doubles(self->base.memory, self->base.n);
  for (idx_t i = 0; i < self->base.n; i++) weights[i] = site_weight(self->at, i);
  return weights;
}

/* Leaning on f, U'Z + E'(W E - Z) is always positive definite, and right to second order. */
static void fill_m(woodbury *self) {
  arena *memory = self->base.memory;
  const idx_t n = self->base.n, size = self->inner->size, p = self->basis.matrix.p;
  const arena_mark mark = arena_save(memory);
  double *m = self->factor;
  if (self->basis.matrix.width == 0) {
    symmetric_product(p, n, self->basis.matrix.u, n, self->z, size, 0, m);
  } else {
    vec_zero(p * p, m);
    basis_add_transposed(memory, &self->basis.matrix, p, 1, self->z, size, m, p);
    triangle_copy(p, m, UPPER, NULL, m, LOWER);
  }
  if (leans_on_f(self)) {
    double *residual = arena_doubles(memory, size * p);
    const double *weights = site_weights(self);
    for (idx_t j = 0; j < p; j++) {
      for (idx_t ij = j * size; ij < (j + 1) * size; ij++) residual[ij] = -self->z[ij];
      add_weighted(&self->base, weights, 1, self->e + j * size, residual + j * size);
    }
    symmetric_product(p, size, self->e, size, residual, size, 1, m);
  }
  if (self->basis.precision) vec_add_scaled(p * p, 1, self->basis.precision, m);
  for (idx_t j = 0; !self->basis.precision && j < p; j++) m[j + j * p] += 1;
  arena_release(memory, mark);
}

static void update(covariance *base) {
  woodbury *self = (woodbury *)base;
  self->inner->methods->update(self->inner);
  if (self->inner->k_version == 0 || self->inner->k_version != base->k_version)
    self->has_z = self->has_e = self->from_schur = false;
  take_inner_state(self);
}

/* The diagonal of M before it is factorized, in temporary memory. */
static const double *m_diagonal(const woodbury *self) {
  const idx_t p = self->basis.matrix.p;
  double *diagonal = arena_doubles(self->base.memory, p);
  mat_copy(1, p, self->factor, p + 1, diagonal, 1);
  return diagonal;
}

/* About the largest eigenvalue of K W: the most by which K has lowered a pivot of U'WU. */
static double largest_shrinkage(const woodbury *self) {
  const idx_t n = self->base.n, p = self->basis.matrix.p;
  const double *weights = site_weights(self);
  double largest = 1;
  for (idx_t j = 0; j < p; j++) {
    const double *column = self->basis.matrix.u + j * n;
    double square = 0;
    for (idx_t i = 0; i < n; i++) square += weights[i] * column[i] * column[i];
    largest = fmax(largest, square / pow(self->factor[j + j * p], 2));
  }
  return largest;
}

/* An error in M grows by as much as its pivots are below its diagonal. The next M will be alike. */
static void choose_tolerance(woodbury *self, const double *diagonal) {
  const idx_t p = self->basis.matrix.p;
  double share = 1;
  for (idx_t j = 0; j < p; j++) share = fmin(share, pow(self->factor[j + j * p], 2) / diagonal[j]);
  double tolerance = LOG_DET_ERROR * (double)self->base.n * share;
  /* The gradient reads n entries of each column of Z. Any others are zero only at the solution, and
   * K magnifies what is lost with them. */
  if (self->inner->size > self->base.n && !self->inner->exact_effects)
    tolerance = fmin(tolerance, GRADIENT_ERROR / largest_shrinkage(self));
  self->tolerance = fmax(tolerance, ACCURATE_SOLVE);
}

static preconditioner_state precondition(covariance *base, const double *weights) {
  woodbury *self = (woodbury *)base;
  covariance *inner = self->inner;
  self->from_schur = false;
  const preconditioner_state state = inner->methods->precondition(inner, weights);
  take_inner_state(self);
  if (state == NO_PRECONDITIONER || (state == PRECONDITIONER_KEPT && self->has_e)) return state;
  const idx_t n = base->n, p = self->basis.matrix.p;
  const arena_mark mark = arena_save(base->memory);
  double *weighted = arena_zeros(base->memory, inner->size * p);
  for (idx_t j = 0; j < p; j++)
    add_weighted(base, weights, 1, self->basis.matrix.u + j * n, weighted + j * inner->size);
  self->solved_version = 0;
  inner->methods->step(inner, p, weighted, self->e, self->z);
  subtract_from_basis(self, self->e);
  self->at = (sites){.weights = weights};
  fill_m(self);
  const double *diagonal = m_diagonal(self);
  self->has_e = cholesky_lower(p, self->factor);
  if (self->has_e) choose_tolerance(self, diagonal);
  arena_release(base->memory, mark);
  return self->has_e ? PRECONDITIONER_RENEWED : NO_PRECONDITIONER;
}

/* Factorizes M, from Z. */
static void factorize_by_solves(woodbury *self) {
  solve_basis(self, !self->base.exact || self->base.needs_f);
  fill_m(self);
  const double *diagonal = m_diagonal(self);
  self->factor_jitter =
      cholesky_with_jitter(self->basis.matrix.p, self->factor, NULL, diagonal, COEFFICIENT_JITTER)
          .absolute;
  choose_tolerance(self, diagonal);
}

static void factorize(covariance *base, sites at) {
  woodbury *self = (woodbury *)base;
  self->inner->methods->factorize(self->inner, at);
  take_inner_state(self);
  self->at = at;
  if (base->site_version > 0 && base->site_version == self->solved_version) return;
  self->has_z = self->has_e = false;
  self->solved_version = 0;
  self->factor_jitter = 0;
  const arena_mark mark = arena_save(base->memory);
  self->from_schur = self->schur && schur_factorize(self->schur, site_weights(self), self->factor);
  if (!self->from_schur) factorize_by_solves(self);
  self->solved_version = base->site_version;
  arena_release(base->memory, mark);
  base->log_det = self->inner->log_det + cholesky_log_det(woodbury_factor(base));
}

/* f += E b unless f is NULL, and a -= Z b. Where those are not stored, U b takes a solve. */
static void move_with_coefficients(woodbury *self, idx_t k, const double *b, double *f, double *a) {
  arena *memory = self->base.memory;
  const idx_t n = self->base.n, size = self->base.size, inner = self->inner->size;
  const idx_t p = self->basis.matrix.p;
  if (!self->from_schur) {
    if (f) mat_multiply("NN", inner, k, p, 1, self->e, inner, b, p, 1, f, size);
    mat_multiply("NN", inner, k, p, -1, self->z, inner, b, p, 1, a, size);
    return;
  }
  const arena_mark mark = arena_save(memory);
  double *moved = arena_zeros(memory, n * k);
  double *held_f = arena_doubles(memory, 2 * inner * k), *held_a = held_f + inner * k;
  basis_add(memory, &self->basis.matrix, k, 1, b, moved, n);
  self->inner->methods->solve(self->inner, k, moved, n, ACCURATE_SOLVE, held_f, held_a);
  for (idx_t j = 0; j < k; j++) {
    vec_add_scaled(n, -1, moved + j * n, held_f + j * inner);
    if (f) vec_add_scaled(inner, -1, held_f + j * inner, f + j * size);
    vec_add_scaled(inner, -1, held_a + j * inner, a + j * size);
  }
  arena_release(memory, mark);
}

/* Completes k inner pairs (inner_f may be NULL), given the p x k right-hand sides of M. A
 * coefficient's entry in `a` is precision * b - U'a, which keeps f'a the prior quadratic form
 * even when Z is inexact. */
static void add_coefficients(woodbury *self, idx_t k, double *b, const double *inner_f,
                             const double *inner_a, double *f, double *a) {
  const idx_t size = self->base.size, inner = self->inner->size, p = self->basis.matrix.p;
  cholesky_solve(woodbury_factor(&self->base), k, b, p);
  if (f) {
    mat_copy(inner, k, inner_f, inner, f, size);
    mat_copy(p, k, b, p, f + inner, size);
  }
  mat_copy(inner, k, inner_a, inner, a, size);
  move_with_coefficients(self, k, b, f, a);
  if (self->basis.precision)
    mat_multiply("NN", p, k, p, 1, self->basis.precision, p, b, p, 0, a + inner, size);
  else
    mat_copy(p, k, b, p, a + inner, size);
  basis_add_transposed(self->base.memory, &self->basis.matrix, k, -1, a, size, a + inner, size);
}

static void step(covariance *base, idx_t k, const double *g, double *f, double *a) {
  woodbury *self = (woodbury *)base;
  const idx_t inner = self->inner->size, p = self->basis.matrix.p;
  need_e(self);
  const arena_mark mark = arena_save(base->memory);
  double *inner_g = arena_doubles(base->memory, (3 * inner + p) * k);
  double *inner_f = inner_g + inner * k, *inner_a = inner_f + inner * k, *b = inner_a + inner * k;
  mat_copy(inner, k, g, base->size, inner_g, inner);
  self->inner->methods->step(self->inner, k, inner_g, inner_f, inner_a);
  mat_copy(p, k, g + inner, base->size, b, p);
  if (leans_on_f(self))
    mat_multiply("TN", p, k, inner, 1, self->e, inner, inner_g, inner, 1, b, p);
  else /* the same, if Z is exact */
    basis_add_transposed(base->memory, &self->basis.matrix, k, 1, inner_a, inner, b, p);
  add_coefficients(self, k, b, inner_f, inner_a, f, a);
  arena_release(base->memory, mark);
}

/* Most of an inner solution may cancel against the coefficients, but its error would not. */
static void solve_iteratively(woodbury *self, idx_t k, const double *r, idx_t ld, double tolerance,
                              double *f, double *a) {
  const arena_mark mark = arena_save(self->base.memory);
  iterative_solve(&self->base, site_weights(self), k, r, ld, tolerance, f, a);
  arena_release(self->base.memory, mark);
}

static void solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a) {
  woodbury *self = (woodbury *)base;
  if (!base->exact) {
    solve_iteratively(self, k, r, ld, tolerance, f, a);
    return;
  }
  const idx_t inner = self->inner->size, p = self->basis.matrix.p;
  if (f) need_e(self);
  const arena_mark mark = arena_save(base->memory);
  double *inner_f = arena_doubles(base->memory, (2 * inner + p) * k);
  double *inner_a = inner_f + inner * k, *b = inner_a + inner * k;
  self->inner->methods->solve(self->inner, k, r, ld, tolerance, f ? inner_f : NULL, inner_a);
  vec_zero(p * k, b);
  if (self->from_schur)
    basis_add_transposed(base->memory, &self->basis.matrix, k, 1, inner_a, inner, b, p);
  else
    mat_multiply("TN", p, k, base->n, 1, self->z, inner, r, ld, 1, b, p);
  add_coefficients(self, k, b, inner_f, inner_a, f, a);
  arena_release(base->memory, mark);
}

/* The first n rows of Z or E times M^-1/2, in temporary memory. */
static double *whitened(const woodbury *self, const double *columns) {
  const idx_t n = self->base.n, p = self->basis.matrix.p;
  double *out = arena_doubles(self->base.memory, n * p);
  mat_copy(n, p, columns, self->inner->size, out, n);
  whiten_rows(woodbury_factor(&self->base), n, out, n);
  return out;
}

/* The diagonal of rows M^-1 rows', in temporary memory. */
static const double *added_diagonal(const woodbury *self, const double *rows) {
  const idx_t n = self->base.n;
  const double *white = whitened(self, rows);
  double *added = arena_zeros(self->base.memory, n);
  add_row_products(n, self->basis.matrix.p, 1, white, white, n, added);
  return added;
}

static void marginals(covariance *base, double *variance, double *inverse_diagonal) {
  woodbury *self = (woodbury *)base;
  self->inner->methods->marginals(self->inner, variance, inverse_diagonal);
  need_e(self);
  const arena_mark mark = arena_save(base->memory);
  const double *added =
      self->from_schur ? schur_variances(self->schur) : added_diagonal(self, self->e);
  if (variance) vec_add_scaled(base->n, 1, added, variance);
  for (idx_t i = 0; i < base->n; i++) inverse_diagonal[i] -= added[i] * self->at.weights[i];
  arena_release(base->memory, mark);
}

static void precision_diagonal(covariance *base, double *out) {
  const woodbury *self = (woodbury *)base;
  self->inner->methods->precision_diagonal(self->inner, out);
  const arena_mark mark = arena_save(base->memory);
  const double *added =
      self->from_schur ? schur_variances(self->schur) : added_diagonal(self, self->z);
  /* Z is W E. */
  for (idx_t i = 0; i < base->n; i++)
    out[i] -= self->from_schur ? added[i] * pow(site_weight(self->at, i), 2) : added[i];
  arena_release(base->memory, mark);
}

/* -Z M^-1 from the determinant, and (left right' + right left') U / 2 from the terms. */
static void basis_adjoint(const woodbury *self, const double *whitened_z,
                          const quadratic_terms *terms) {
  const idx_t n = self->base.n, p = self->basis.matrix.p;
  double *adjoint = self->basis.adjoint;
  for (idx_t i = 0; i < n * p; i++) adjoint[i] = -whitened_z[i];
  whiten_rows_transposed(woodbury_factor(&self->base), n, adjoint, n);
  for (; terms; terms = terms->next) {
    const idx_t k = terms->count;
    const double *sides[] = {terms->left, terms->right};
    double *projected = arena_doubles(self->base.memory, k * p);
    for (int side = 0; side < 2; side++) {
      mat_multiply("TN", k, p, n, 1, sides[side], terms->ld, self->basis.matrix.u, n, 0, projected,
                   k);
      mat_multiply("NN", n, p, k, 0.5, sides[1 - side], terms->ld, projected, k, 1, adjoint, n);
    }
  }
}

/* -log|M| / 2 has the derivative of the quadratic terms Z M^-1/2. */
static void gradient(covariance *base, const quadratic_terms *terms, double *out) {
  woodbury *self = (woodbury *)base;
  if (self->from_schur) {
    schur_gradient(self->schur, terms, out);
    return;
  }
  const arena_mark mark = arena_save(base->memory);
  const double *z = whitened(self, self->z);
  if (self->basis.adjoint) basis_adjoint(self, z, terms);
  self->inner->methods->gradient(
      self->inner, &(quadratic_terms){self->basis.matrix.p, base->n, z, z, terms}, out);
  arena_release(base->memory, mark);
}

static void derivative_products(covariance *base, const double *a, double *out) {
  covariance *inner = ((woodbury *)base)->inner;
  inner->methods->derivative_products(inner, a, out);
}

static void add_draws(const sampler *base, idx_t k, double *out) {
  const woodbury_sampler *self = (const woodbury_sampler *)base;
  arena *memory = self->prior->base.memory;
  const idx_t m = self->m, p = self->prior->basis.matrix.p;
  const arena_mark mark = arena_save(memory);
  double *normal = arena_doubles(memory, p * k);
  host_draw_normal(p * k, normal);
  mat_multiply("NN", m, k, p, 1, self->root, m, normal, p, 1, out, m);
  arena_release(memory, mark);
}

static void add_products(const sampler *base, idx_t k, const double *columns, double *out) {
  const woodbury_sampler *self = (const woodbury_sampler *)base;
  arena *memory = self->prior->base.memory;
  const idx_t m = self->m, p = self->prior->basis.matrix.p;
  const arena_mark mark = arena_save(memory);
  double *projected = arena_doubles(memory, p * k);
  mat_multiply("TN", p, k, m, 1, self->root, m, columns, m, 0, projected, p);
  mat_multiply("NN", m, k, p, 1, self->root, m, projected, p, 1, out, m);
  arena_release(memory, mark);
}

/* What the inner back end cannot predict of U, R = U* - K* Z, carries the coefficients'
 * uncertainty: R M^-1 R'. `r` starts as U*. */
static void add_uncertainty(const woodbury *prior, const double *predicted, double *r,
                            const prediction *out) {
  const idx_t m = out->x.n, p = prior->basis.matrix.p;
  vec_add_scaled(m * p, -1, predicted, r);
  whiten_rows(woodbury_factor(&prior->base), m, r, m);
  if (out->variance) add_row_products(m, p, 1, r, r, m, out->variance);
  if (out->joint) symmetric_add_square(m, p, 1, r, out->joint);
  if (out->from_coefficients)
    add_class_products(prior->base.classes, m, p, r, out->from_coefficients);
  if (out->samplers) {
    woodbury_sampler *part = arena_alloc(prior->base.memory, 1, sizeof *part);
    *part = (woodbury_sampler){{add_draws, add_products, *out->samplers}, prior, m, r};
    *out->samplers = &part->base;
  }
}

static void predict(predictor *base, const prediction *out) {
  const woodbury_predictor *self = (woodbury_predictor *)base;
  const woodbury *prior = self->prior;
  arena *memory = prior->base.memory;
  const idx_t m = out->x.n, p = prior->basis.matrix.p, k = self->count;
  const arena_mark mark = arena_save(memory);
  prediction inner = *out;
  inner.values = arena_doubles(memory, m * (k + p));
  self->inner->predict(self->inner, &inner);
  double *r = arena_doubles(memory, m * p);
  prior->basis.rows(prior->basis.context, out, r);
  subtract_pairs(out, p, r);
  vec_copy(m * k, inner.values, out->values);
  mat_multiply("NN", m, k, p, 1, r, m, self->f + prior->inner->size, prior->base.size, 1,
               out->values, m);
  if (prior->has_z) add_uncertainty(prior, inner.values + m * k, r, out);
  if (!out->samplers && !out->shared_maps) arena_release(memory, mark);
}

static predictor *new_predictor(covariance *base, idx_t k, const double *f, const double *a) {
  woodbury *prior = (woodbury *)base;
  if (prior->from_schur && !prior->has_z) solve_basis(prior, true);
  const idx_t n = base->n, inner = prior->inner->size, p = prior->basis.matrix.p;
  const idx_t count = prior->has_z ? k + p : k;
  double *inner_f = arena_zeros(base->memory, inner * count);
  double *inner_a = arena_doubles(base->memory, inner * count);
  mat_copy(inner, k, f, base->size, inner_f, inner);
  mat_multiply("NN", n, k, p, -1, prior->basis.matrix.u, n, f + inner, base->size, 1, inner_f,
               inner);
  mat_copy(inner, k, a, base->size, inner_a, inner);
  vec_copy(inner * (count - k), prior->z, inner_a + inner * k);
  if (prior->has_z && prior->has_e) { /* always, if the inner back end `needs_f` */
    vec_copy(inner * p, prior->e, inner_f + inner * k);
    subtract_from_basis(prior, inner_f + inner * k);
  }
  predictor *wrapped = prior->inner->methods->predictor(prior->inner, count, inner_f, inner_a);
  woodbury_predictor *self = arena_alloc(base->memory, 1, sizeof *self);
  *self = (woodbury_predictor){{predict, wrapped->block}, prior, wrapped, k, f};
  return &self->base;
}

static const covariance_methods methods = {
    update,   precondition,        factorize,    step, solve, marginals, precision_diagonal,
    gradient, derivative_products, new_predictor};

covariance *woodbury_covariance(covariance *inner, woodbury_basis basis) {
  arena *memory = inner->memory;
  woodbury *self = arena_keep(memory, 1, sizeof *self);
  *self = (woodbury){.base = *inner, .inner = inner, .basis = basis, .tolerance = ACCURATE_SOLVE};
  self->base.methods = &methods;
  self->base.known_mode = NULL;
  self->base.by_effects = NULL;
  self->schur = schur_create(inner, &basis.matrix, basis.precision);
  self->base.size = inner->size + basis.matrix.p;
  self->z = arena_keep_doubles(memory, inner->size * basis.matrix.p);
  self->e = arena_keep_doubles(memory, inner->size * basis.matrix.p);
  self->factor = arena_keep_doubles(memory, basis.matrix.p * basis.matrix.p);
  return &self->base;
}

covariance *without_layer(covariance *base) {
  return base->methods == &methods ? ((woodbury *)base)->inner : base;
}
