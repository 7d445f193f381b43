/* What needs the inverse of A on its pattern: marginal variances and the gradient. */
#include "covariance/sparse/state.h"

#include <float.h>
#include <math.h>

const double *sparse_inverse(sparse *self, inverse_state wanted) {
  if (self->constraints == 0) wanted = PLAIN_INVERSE;
  if (self->inverse == wanted) return self->work;
  const bool has_plain = self->inverse == PLAIN_INVERSE;
  self->inverse = NO_INVERSE;
  if (!has_plain) incomplete_inverse(self->base.memory, &self->pattern, self->factor, self->work);
  if (wanted == CONSTRAINED_INVERSE) sparse_correct_inverse(self, self->work);
  self->inverse = wanted;
  return self->work;
}

/* A lone effect's variance is at least 1 / D. The recurrence can miss that by a little, or rarely
 * by a lot. */
static double least_variance(const sparse *self, idx_t row) {
  if (self->slots) return DBL_MIN;
  const row_map *map = &self->terms[0]->structure.map;
  const double z = map_weight(map, row, 0);
  return z * z * self->factor[self->pattern.pairs.start[map->cell[row]]] / 2;
}

void sparse_marginals(covariance *base, double *variance, double *inverse_diagonal) {
  sparse *self = (sparse *)base;
  const double *inverse = sparse_inverse(self, CONSTRAINED_INVERSE);
  if (self->made_up) {
    /* Only the total of their variances means anything, and it needs no pass over them. */
    const double total = couplings_trace(self->n_couplings, self->couplings, inverse);
    for (idx_t i = 0; i < base->n; i++)
      inverse_diagonal[i] = total / self->summed_weights[0] / (double)base->n;
  } else {
    couplings_diagonal(base->memory, self->n_couplings, self->couplings, inverse, inverse_diagonal);
  }
  for (idx_t i = 0; i < base->n; i++) {
    const double least = least_variance(self, i);
    const double own = inverse_diagonal[i] > least ? inverse_diagonal[i] : least;
    const double left = 1 - self->weights[i] * own;
    if (variance) variance[i] = own;
    inverse_diagonal[i] = left > DBL_EPSILON ? left : DBL_EPSILON;
  }
}

/* This back end holds noise as weights. */
void sparse_precision_diagonal(covariance *base, double *out) {
  sparse_marginals(base, NULL, out);
  for (idx_t i = 0; i < base->n; i++) out[i] *= ((sparse *)base)->weights[i];
}

void sparse_gradient(covariance *base, const quadratic_terms *terms, double *gradient) {
  sparse_gradient_with((sparse *)base, NULL, terms, gradient);
}

void sparse_gradient_with(sparse *self, const double *added, const quadratic_terms *terms,
                          double *gradient) {
  covariance *base = &self->base;
  const double *inverse = sparse_inverse(self, CONSTRAINED_INVERSE);
  if (!self->slots) self->inverse = NO_INVERSE;
  for (int t = 0; t < self->structure.count; t++) {
    term *own = self->terms[t];
    const arena_mark mark = arena_save(base->memory);
    double *in_u = arena_zeros(base->memory, own->structure.locations.n * own->rank);
    if (own->size > 0) {
      for (idx_t e = 0; self->slots && e < pair_count(own->pairs); e++)
        own->work[e] = inverse[self->slots[t][e]] + (added ? added[self->slots[t][e]] : 0);
      own->methods->gradient(own, terms, in_u, gradient);
    }
    term_basis_gradient(own, self->u_adjoint + own->first_column * base->n, in_u, gradient);
    arena_release(base->memory, mark);
  }
}

void sparse_derivative_products(covariance *base, const double *a, double *out) {
  sparse *self = (sparse *)base;
  if (!self->slots) self->inverse = NO_INVERSE;
  vec_zero(base->n * kernel_parameter_count(self->kernel), out);
  for (int t = 0; t < self->structure.count; t++)
    term_derivative_products(self->terms[t], self->kernel, a, out);
}
