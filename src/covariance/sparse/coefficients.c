/* How the effects go with coefficients that have sparse rows: see schur.h. The matrices have a
 * column for each place. */
#include "covariance/sparse/state.h"

/* Over the entries z of Z and c of C in each row i: b += weights[i] c z' if there is a `b`, and
 * otherwise out[i] -= 2 c'v z. */
static void pass_rows(const sparse *self, const basis_matrix *basis, double *b, const double *v,
                      double *out) {
  const idx_t n = basis->n;
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    const row_map map = own->structure.map;
    for (idx_t i = 0; own->size > 0 && i < n; i++)
      for (int a = 0; a < map.width; a++) {
        const idx_t first = basis->p * sparse_place(self, own->first + map_effect(&map, i, a));
        const double z = map_weight(&map, i, a) * (b ? self->weights[i] : -2);
        for (idx_t e = i; e < n * basis->width; e += n) {
          if (b)
            b[first + basis->column[e]] += z * basis->value[e];
          else
            out[i] += z * basis->value[e] * v[first + basis->column[e]];
        }
      }
    host_check_interrupt();
  }
}

static void regress(covariance *base, const basis_matrix *basis, double *b, double *g) {
  const sparse *self = (sparse *)base;
  const idx_t m = self->effects, p = basis->p;
  vec_zero(p * m, b);
  pass_rows(self, basis, b, NULL, NULL);
  const arena_mark mark = arena_save(base->memory);
  double *x = arena_zeros(base->memory, 2 * m * LANES), *scratch = x + m * LANES;
  for (idx_t first = 0; first < p; first += LANES) {
    const idx_t k = idx_min(LANES, p - first);
    for (idx_t i = 0; i < m; i++) vec_copy(k, b + first + p * sparse_place(self, i), x + i * LANES);
    sparse_solve_effects(self, LANES, x, scratch);
    for (idx_t i = 0; i < m; i++) vec_copy(k, x + i * LANES, g + first + p * sparse_place(self, i));
    host_check_interrupt();
  }
  arena_release(base->memory, mark);
}

/* G N G' on the pattern, in temporary memory. */
static const double *added_covariance(const sparse *self, idx_t p, const double *g,
                                      const double *v) {
  const pair_list pairs = self->pattern.pairs;
  double *added = arena_doubles(self->base.memory, pair_count(pairs));
  for (idx_t i = 0; i < pairs.rows; i++) {
    for (idx_t e = pairs.start[i]; e < pairs.start[i + 1]; e++)
      added[e] = vec_dot(p, g + i * p, v + pairs.partner[e] * p);
    if (i % 256 == 0) host_check_interrupt();
  }
  return added;
}

static void add_variances(covariance *base, const basis_matrix *basis, const double *g,
                          const double *v, double *variance) {
  const sparse *self = (sparse *)base;
  const arena_mark mark = arena_save(base->memory);
  double *squares = arena_doubles(base->memory, base->n);
  couplings_diagonal(base->memory, self->n_couplings, self->couplings,
                     added_covariance(self, basis->p, g, v), squares);
  vec_add_scaled(base->n, 1, squares, variance);
  pass_rows(self, basis, NULL, v, variance);
  arena_release(base->memory, mark);
}

static void gradient(covariance *base, idx_t p, const double *g, const double *v,
                     const quadratic_terms *terms, double *out) {
  sparse *self = (sparse *)base;
  const arena_mark mark = arena_save(base->memory);
  sparse_gradient_with(self, added_covariance(self, p, g, v), terms, out);
  arena_release(base->memory, mark);
}

const struct effect_methods sparse_effect_methods = {regress, add_variances, gradient};
