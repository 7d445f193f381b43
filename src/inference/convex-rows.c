#include "inference/convex-rows.h"

#include "covariance/conjugate.h"
#include "numeric/linalg.h"

#include <math.h>

/* Enough columns for matrix products, and few enough for the memory of conjugate gradients. */
enum { BATCH = 32 };

/* Writes the pairs of S E D^1/2. */
static void solve_rows(covariance *prior, const local_model *at, const idx_t *rows,
                       const convex_rows *out) {
  const idx_t size = prior->size;
  for (idx_t first = 0; first < out->count; first += BATCH) {
    const idx_t k = out->count - first < BATCH ? out->count - first : BATCH;
    const arena_mark mark = arena_save(prior->memory);
    double *g = arena_zeros(prior->memory, k * size);
    double *f = out->f + first * size, *a = out->a + first * size;
    for (idx_t j = 0; j < k; j++)
      g[rows[first + j] + j * size] = sqrt(-at->curvature[rows[first + j]]);
    if (prior->exact)
      prior->methods->step(prior, k, g, f, a);
    else
      cg_solve(prior, at->weights, k, g, f, a, CG_ACCURATE);
    arena_release(prior->memory, mark);
    host_check_interrupt();
  }
}

convex_rows find_convex_rows(covariance *prior, const local_model *at, bool with_pairs) {
  const idx_t size = prior->size;
  idx_t *rows = arena_alloc(prior->memory, prior->n, sizeof *rows), m = 0;
  for (idx_t i = 0; i < prior->n; i++)
    if (at->curvature[i] < 0) rows[m++] = i;
  if (m == 0) return (convex_rows){0};
  convex_rows found = {m, 0, arena_doubles(prior->memory, m * size),
                       arena_doubles(prior->memory, m * size)};
  solve_rows(prior, at, rows, &found);
  double *lower = arena_doubles(prior->memory, m * m);
  for (idx_t j = 0; j < m; j++)
    for (idx_t i = j; i < m; i++)
      lower[i + j * m] = (i == j) - sqrt(-at->curvature[rows[i]]) * found.f[rows[i] + j * size];
  if (!cholesky_lower(m, lower))
    host_fail("numerical", "The posterior is flat at its mode, so it has no Laplace approximation. "
                           "Use `method = \"corrected\"`.");
  const cholesky_factor factor = {lower, m, false};
  found.log_det = cholesky_log_det(factor);
  if (with_pairs) {
    whiten_rows(factor, size, found.f, size);
    whiten_rows(factor, size, found.a, size);
  }
  return found;
}
