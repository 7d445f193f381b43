/* Sets of a graph's effects that sum to zero. Conditioning on C'u = 0 turns A^-1 into A^-1 - V V',
 * with V = A^-1 C (C'A^-1 C)^-1/2, and adds log|C'A^-1 C| to the determinant (Rue and Held, 2005).
 * That is for columns of length 1. */
#include "covariance/sparse/state.h"

#include <math.h>

/* Writes C by place, and returns for each place the column that it is in, or -1. */
static const int32_t *write_constraints(const sparse *self, double *c) {
  const idx_t m = self->effects;
  int32_t *column = arena_alloc(self->base.memory, m, sizeof *column), first = 0;
  vec_zero(m * self->constraints, c);
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    for (idx_t i = 0; i < own->size; i++) {
      const int32_t set = has_graph(own) ? own->structure.graph.component[i] : 0;
      const idx_t place = sparse_place(self, own->first + i);
      column[place] = set > 0 ? first + set - 1 : -1;
      if (set > 0) c[place + column[place] * m] = 1;
    }
    first += own->structure.graph.components;
  }
  return column;
}

double sparse_constrain(sparse *self) {
  const idx_t m = self->effects, count = self->constraints;
  if (count == 0) return 0;
  const arena_mark mark = arena_save(self->base.memory);
  double *v = self->correction, *products = arena_zeros(self->base.memory, count * count);
  const int32_t *column = write_constraints(self, v);
  double log_det = 0;
  for (idx_t j = 0; j < count; j++) {
    double *own = v + j * m;
    log_det -= log(vec_dot(m, own, own));
    incomplete_solve(self->pattern.pairs, self->factor, 1, own);
    for (idx_t i = 0; i < m; i++)
      if (column[i] >= 0) products[column[i] + j * count] += own[i];
    host_check_interrupt();
  }
  const cholesky_factor root = {products, count, false};
  log_det += cholesky_lower(count, products) ? cholesky_log_det(root) : NAN;
  whiten_rows(root, m, v, m);
  arena_release(self->base.memory, mark);
  return log_det;
}

INLINE void correct_solve(const sparse *self, const double *x, double *placed, int lanes) {
  const idx_t m = self->effects;
  for (idx_t j = 0; j < self->constraints; j++) {
    const double *v = self->correction + j * m;
    double along[LANES] = {0};
    for (idx_t i = 0; i < m; i++)
      for (int l = 0; l < lanes; l++) along[l] += v[sparse_place(self, i)] * x[i * lanes + l];
    for (idx_t i = 0; i < m; i++)
      for (int l = 0; l < lanes; l++) placed[i * lanes + l] -= v[i] * along[l];
  }
}

void sparse_correct_solve(const sparse *self, int lanes, const double *x, double *placed) {
  if (lanes == 1)
    correct_solve(self, x, placed, 1);
  else
    correct_solve(self, x, placed, LANES);
}

double sparse_correct_quadratic(const sparse *self, idx_t count, const int32_t *place,
                                const double *b, double known) {
  for (idx_t j = 0; j < self->constraints; j++) {
    double along[LANES] = {0};
    gather_sum(count, place, b, self->correction + j * self->effects, along, 1);
    known -= along[0] * along[0];
  }
  return known;
}

void sparse_correct_inverse(const sparse *self, double *inverse) {
  const pair_list pairs = self->pattern.pairs;
  for (idx_t j = 0; j < self->constraints; j++) {
    const double *v = self->correction + j * self->effects;
    for (idx_t i = 0; i < pairs.rows; i++)
      for (idx_t e = pairs.start[i]; v[i] != 0 && e < pairs.start[i + 1]; e++)
        inverse[e] -= v[i] * v[pairs.partner[e]];
    host_check_interrupt();
  }
}
