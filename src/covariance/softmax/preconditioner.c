/* diag(r) only damps the sites: (W^-1 + diag(r))^-1 is the W of the weights d / (1 + d r). Call
 * that V. What is left is a system for each class's coefficients of U, with the matrix I + U'V U.
 */
#include "covariance/softmax/preconditioner.h"

#include "covariance/sparse/low-rank.h"
#include "covariance/weights.h"
#include "numeric/linalg.h"
#include "numeric/triangle.h"

#include <math.h>

/* Factorizing the preconditioner then costs about a hundredth as much as factorizing the back end.
 */
static const double RANK_PER_POINT = 0.1;
enum { MOST_RANK = 150 };

struct softmax_preconditioner {
  const covariance *prior;
  idx_t m, most, rank;
  double *u, *r;
  double *damped; /* the weights of V */
  double *factor; /* of I + U'V U */
};

softmax_preconditioner *preconditioner_new(const covariance *prior) {
  arena *memory = prior->memory;
  const idx_t classes = prior->classes, m = prior->n / classes;
  const idx_t most =
      idx_min(MOST_RANK, (idx_t)ceil(RANK_PER_POINT * (double)m / sqrt((double)classes)));
  softmax_preconditioner *self = arena_keep(memory, 1, sizeof *self);
  *self = (softmax_preconditioner){prior,
                                   m,
                                   most,
                                   .u = arena_keep_doubles(memory, m * most),
                                   .r = arena_keep_doubles(memory, m),
                                   .damped = arena_keep_doubles(memory, prior->n),
                                   .factor =
                                       arena_keep_doubles(memory, classes * most * classes * most)};
  return self;
}

void preconditioner_update(softmax_preconditioner *self, const kernel *k, points x) {
  arena *memory = self->prior->memory;
  const arena_mark mark = arena_save(memory);
  int32_t *pivots = arena_alloc(memory, self->most, sizeof *pivots);
  kernel_fill_diagonal(memory, k, x, self->r);
  self->rank = pivoted_cholesky(memory, k, x, NULL, self->most, pivots, self->u, self->r);
  for (idx_t i = 0; i < self->m; i++) self->r[i] = fmax(self->r[i], 0);
  arena_release(memory, mark);
}

/* With t = sum(d) at a point, its column of `parts` is its row of U times d[c] / sqrt(t), for each
 * class c in turn. Its column of `whole` is the sum of those. */
static void split_basis(softmax_preconditioner *self, const double *weights, double *parts,
                        double *whole) {
  const idx_t n = self->prior->n, m = self->m, rank = self->rank;
  for (idx_t point = 0; point < m; point++, whole += rank) {
    double total = 0;
    for (idx_t i = point; i < n; i += m) {
      self->damped[i] = weights[i] / (1 + weights[i] * self->r[point]);
      total += self->damped[i];
    }
    const double root = sqrt(total);
    for (idx_t j = 0; j < rank; j++) whole[j] = root * self->u[point + j * m];
    for (idx_t i = point; i < n; i += m, parts += rank) {
      const double share = total > 0 ? self->damped[i] / total : 0;
      for (idx_t j = 0; j < rank; j++) parts[j] = share * whole[j];
    }
  }
}

bool preconditioner_factorize(softmax_preconditioner *self, const double *weights) {
  arena *memory = self->prior->memory;
  const idx_t m = self->m, rank = self->rank, order = self->prior->classes * rank;
  if (rank == 0) return false;
  const arena_mark mark = arena_save(memory);
  double *parts = arena_doubles(memory, order * m), *whole = arena_doubles(memory, rank * m);
  split_basis(self, weights, parts, whole);
  vec_zero(order * order, self->factor);
  for (idx_t j = 0; j < order; j++) self->factor[j + j * order] = 1;
  for (idx_t j = 0; j < order; j += rank)
    mat_multiply("NT", rank, rank, m, 1, parts + j, order, whole, rank, 1,
                 self->factor + j + j * order, order);
  symmetric_add_square(order, m, -1, parts, self->factor);
  arena_release(memory, mark);
  triangle_copy(order, self->factor, UPPER, NULL, self->factor, LOWER);
  return cholesky_lower(order, self->factor);
}

static void subtract_weighted(const softmax_preconditioner *self, idx_t k, const double *x,
                              double *a) {
  const idx_t n = self->prior->n;
  for (idx_t j = 0; j < k; j++) add_weighted(self->prior, self->damped, -1, x + j * n, a + j * n);
}

void preconditioner_step(const softmax_preconditioner *self, idx_t k, const double *g, double *a) {
  arena *memory = self->prior->memory;
  const idx_t m = self->m, rank = self->rank, classes = self->prior->classes, columns = classes * k;
  const arena_mark mark = arena_save(memory);
  double *moved = arena_zeros(memory, m * columns), *b = arena_doubles(memory, rank * columns);
  for (idx_t j = 0; j < columns; j++)
    add_row_products(m, 1, 1, self->r, g + j * m, 0, moved + j * m);
  vec_copy(m * columns, g, a);
  subtract_weighted(self, k, moved, a);
  mat_multiply("TN", rank, columns, m, 1, self->u, m, a, m, 0, b, rank);
  cholesky_solve((cholesky_factor){self->factor, classes * rank, false}, k, b, classes * rank);
  mat_multiply("NN", m, columns, rank, 1, self->u, m, b, rank, 0, moved, m);
  subtract_weighted(self, k, moved, a);
  arena_release(memory, mark);
}
