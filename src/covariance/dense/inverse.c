/* What needs the inverse of the factor: marginal variances and the gradient. */
#include "covariance/dense/state.h"

#include "covariance/adjoint.h"
#include "numeric/triangle.h"

#include <math.h>

/* The variance is (1 - diag B^-1) / W, which cancels where W is small. There it is rebuilt from the
 * squares off the diagonal of L (`row`) and of L^-1 (`column`), which all shrink with W. */
static void set_marginals(dense *self, idx_t i, double row, double column) {
  const double root = self->factor.values[i + i * self->base.n], pivot = root * root;
  const double inverse = 1 / pivot + column;
  self->inverse_diagonal[i] = inverse;
  if (self->has_noise) return;
  const double w = self->scale[i] * self->scale[i], d = 1 + self->base.jitter.absolute;
  const double explained =
      d * inverse < 0.5 ? 1 - d * inverse : (w * self->k_diagonal[i] - row) / pivot - d * column;
  self->inverse_diagonal[i] = d * inverse;
  self->variance[i] = fmax(0, d * explained / w);
}

/* Leaves L^-1 in the lower triangle of `inverse`. */
static void invert_factor(dense *self) {
  const idx_t n = self->base.n;
  if (!self->inverse) self->inverse = arena_keep_doubles(self->base.memory, n * n);
  triangle_copy(n, self->factor.values, self->factor.upper ? UPPER : LOWER, NULL, self->inverse,
                LOWER);
  double *rows = self->variance, *columns = self->inverse_diagonal;
  if (!self->has_noise) triangle_row_squares(n, self->inverse, rows);
  invert_lower(n, self->inverse);
  triangle_column_squares(n, self->inverse, columns);
  for (idx_t i = 0; i < n; i++) set_marginals(self, i, self->has_noise ? 0 : rows[i], columns[i]);
  self->has_inverse = self->has_marginals = true;
  host_check_interrupt();
}

void dense_marginals(covariance *base, double *variance, double *inverse_diagonal) {
  dense *self = (dense *)base;
  if (!self->has_marginals) invert_factor(self);
  if (variance) vec_copy(base->n, self->variance, variance);
  vec_copy(base->n, self->inverse_diagonal, inverse_diagonal);
}

void dense_precision_diagonal(covariance *base, double *out) {
  dense *self = (dense *)base;
  if (!self->has_marginals) invert_factor(self);
  vec_copy(base->n, self->inverse_diagonal, out); /* what was factorized is K + noise */
}

void dense_gradient(covariance *base, const quadratic_terms *terms, double *gradient) {
  dense *self = (dense *)base;
  const idx_t n = base->n;
  if (!self->has_inverse) invert_factor(self);
  self->has_inverse = false;
  double *adjoint = self->inverse;
  triangle_copy(n, adjoint, LOWER, NULL, adjoint, UPPER);
  square_upper(n, adjoint);
  if (!self->has_noise) triangle_copy(n, adjoint, UPPER, self->scale, adjoint, UPPER);
  contract_adjoint(base, self->kernel, self->x, terms, adjoint, gradient);
}
