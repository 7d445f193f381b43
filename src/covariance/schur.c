#include "covariance/schur.h"

#include "numeric/triangle.h"

#include <float.h>
#include <math.h>

enum { COLUMNS_AT_ONCE = 32 };

struct schur {
  covariance *inner;
  basis_matrix basis;
  /* p x p, for the coefficients of C: their prior precision, the lower Cholesky factor of their
   * posterior one, and its inverse N. */
  double *prior, *factor, *covariance;
  double *g, *v;
  bool has_covariance; /* and `v` */
};

static bool suits(const covariance *inner, const basis_matrix *basis) {
  return basis->width > 0 && (inner->by_effects || is_no_covariance(inner));
}

/* In memory from `allocate`, with a flat prior. */
static schur *new_schur(covariance *inner, const basis_matrix *basis,
                        void *(*allocate)(arena *, idx_t, size_t)) {
  const idx_t p = basis->p, m = inner->exact_effects;
  schur *self = allocate(inner->memory, 1, sizeof *self);
  double *squares = allocate(inner->memory, 3 * p * p + 2 * p * m, sizeof(double));
  double *g = squares + 3 * p * p;
  *self =
      (schur){inner, *basis, squares, squares + p * p, squares + 2 * p * p, g, g + p * m, false};
  vec_zero(p * p, self->prior);
  return self;
}

schur *schur_create(covariance *inner, const basis_matrix *basis, const double *precision) {
  if (!suits(inner, basis)) return NULL;
  const idx_t p = basis->p;
  schur *self = new_schur(inner, basis, arena_keep);
  mat_multiply("NN", p, p, p, 1, precision, p, basis->root.values, p, 0, self->factor, p);
  symmetric_product(p, p, basis->root.values, p, self->factor, p, 0, self->prior);
  return self;
}

static bool keeps_half_its_digits(idx_t p, const double *factor, const double *diagonal) {
  for (idx_t j = 0; j < p; j++)
    if (!(pow(factor[j + j * p], 2) > sqrt(DBL_EPSILON) * diagonal[j])) return false;
  return true;
}

bool schur_factorize(schur *self, const double *weights, double *factor) {
  covariance *inner = self->inner;
  const idx_t p = self->basis.p, m = inner->exact_effects;
  const arena_mark mark = arena_save(inner->memory);
  double *own = self->factor, *diagonal = arena_doubles(inner->memory, p), *b = self->v;
  self->has_covariance = false;
  sparse_rows_square(&self->basis, weights, own);
  vec_add_scaled(p * p, 1, self->prior, own);
  mat_copy(1, p, own, p + 1, diagonal, 1);
  if (m > 0) inner->by_effects->regress(inner, &self->basis, b, self->g);
  for (idx_t j = 0; m > 0 && j < p; j += COLUMNS_AT_ONCE) /* only the lower triangle is read */
    mat_multiply("NT", p - j, idx_min(COLUMNS_AT_ONCE, p - j), m, -1, b + j, p, self->g + j, p, 1,
                 own + j + j * p, p);
  const bool sound = cholesky_lower(p, own) && keeps_half_its_digits(p, own, diagonal);
  arena_release(inner->memory, mark);
  if (!sound) return false;
  /* The factor for U's coefficients is T^-T times this one. */
  vec_copy(p * p, own, factor);
  triangle_flip_up(p, factor);
  whiten_rows(self->basis.root, p, factor, p);
  triangle_copy(p, factor, UPPER, NULL, factor, LOWER);
  return true;
}

static void need_covariance(schur *self) {
  if (self->has_covariance) return;
  const idx_t p = self->basis.p;
  double *n = self->covariance;
  vec_copy(p * p, self->factor, n);
  invert_lower(p, n);
  triangle_flip_up(p, n);
  square_upper(p, n);
  triangle_copy(p, n, UPPER, NULL, n, LOWER);
  mat_multiply("NN", p, self->inner->exact_effects, p, 1, n, p, self->g, p, 0, self->v, p);
  self->has_covariance = true;
}

double *schur_variances(schur *self) {
  covariance *inner = self->inner;
  need_covariance(self);
  double *added = arena_zeros(inner->memory, inner->n);
  sparse_rows_add_quadratics(&self->basis, self->covariance, added);
  if (inner->by_effects)
    inner->by_effects->add_variances(inner, &self->basis, self->g, self->v, added);
  for (idx_t i = 0; i < inner->n; i++) added[i] = added[i] > 0 ? added[i] : 0;
  return added;
}

void schur_gradient(schur *self, const quadratic_terms *terms, double *gradient) {
  covariance *inner = self->inner;
  if (!inner->by_effects) return;
  need_covariance(self);
  inner->by_effects->gradient(inner, self->basis.p, self->g, self->v, terms, gradient);
}

bool schur_information(covariance *inner, const basis_matrix *basis, const double *weights,
                       double *out, idx_t ld) {
  if (!suits(inner, basis)) return false;
  const idx_t p = basis->p;
  const arena_mark mark = arena_save(inner->memory);
  double *root = arena_doubles(inner->memory, p * p);
  const bool sound = schur_factorize(new_schur(inner, basis, arena_alloc), weights, root);
  if (sound) {
    triangle_flip_up(p, root);
    mat_multiply("TN", p, p, p, 1, root, p, root, p, 0, out, ld);
  }
  arena_release(inner->memory, mark);
  return sound;
}
