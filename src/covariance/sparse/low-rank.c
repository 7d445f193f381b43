#include "covariance/sparse/low-rank.h"

#include "numeric/cholesky.h"
#include "numeric/linalg.h"

#include <math.h>

/* The variance, relative to the largest, that is not worth a pivot. */
static const double NEGLIGIBLE = 1e-8;
/* The same for pivots that the user asks for: what is left has only about three correct digits. */
static const double EXPLAINED = 1e-12;
/* Keeps K(pivots, pivots) positive definite when a search lengthens the scales under fixed pivots.
 */
static const double PIVOT_NUGGET = 1e-10;
static const double GOLDEN_FRACTION = 0.6180339887498949;

/* Each row is as likely as its remaining variance, with an evenly spread sequence in the place of
 * random numbers. Always taking the largest would spend the pivots on outliers. */
static idx_t next_pivot(idx_t n, const double *remaining, const double *importance, double least,
                        idx_t taken) {
  double total = 0;
  for (idx_t i = 0; i < n; i++)
    total += remaining[i] > least ? remaining[i] * (importance ? importance[i] : 1) : 0;
  double target = total * fmod(0.5 + (double)taken * GOLDEN_FRACTION, 1);
  idx_t pivot = -1;
  for (idx_t i = 0; i < n && target >= 0; i++)
    if (remaining[i] > least) {
      target -= remaining[i] * (importance ? importance[i] : 1);
      pivot = i;
    }
  return pivot;
}

static double largest(idx_t n, const double *x) {
  double most = 0;
  for (idx_t i = 0; i < n; i++) most = x[i] > most ? x[i] : most;
  return most;
}

/* Writes column `taken` of U for a pivot, and takes its squares from `remaining`. */
static void eliminate(arena *memory, const kernel *term, points x, idx_t pivot, idx_t taken,
                      double *u, double *remaining) {
  const idx_t n = x.n;
  double *column = u + taken * n;
  const double inverse_root = 1 / sqrt(remaining[pivot]);
  kernel_fill_cross(memory, term, x, points_slice(x, pivot, 1), column);
  const arena_mark mark = arena_save(memory);
  double *row = arena_doubles(memory, taken + 1);
  mat_copy(1, taken, u + pivot, n, row, 1);
  if (taken > 0) mat_multiply("NN", n, 1, taken, -1, u, n, row, taken, 1, column, n);
  arena_release(memory, mark);
  for (idx_t i = 0; i < n; i++) column[i] *= inverse_root;
  add_row_products(n, 1, -1, column, column, n, remaining);
  remaining[pivot] = 0;
  host_check_interrupt();
}

idx_t pivoted_cholesky(arena *memory, const kernel *term, points x, const double *importance,
                       idx_t most, int32_t *chosen, double *u, double *remaining) {
  const idx_t n = x.n;
  const double scale = largest(n, remaining);
  idx_t taken = 0;
  for (; taken < most; taken++) {
    /* A pivot far below the largest would magnify rounding errors. */
    const double least = fmax(NEGLIGIBLE * scale, 0.01 * largest(n, remaining));
    const idx_t pivot = next_pivot(n, remaining, importance, least, taken);
    if (pivot < 0) break;
    eliminate(memory, term, x, pivot, taken, u, remaining);
    chosen[taken] = (int32_t)pivot;
  }
  return taken;
}

idx_t greedy_pivots(arena *memory, const kernel *term, points x, idx_t most, int32_t *chosen) {
  const arena_mark mark = arena_save(memory);
  double *remaining = arena_doubles(memory, x.n), *u = arena_doubles(memory, x.n * most);
  kernel_fill_diagonal(memory, term, x, remaining);
  const double least = EXPLAINED * largest(x.n, remaining);
  idx_t taken = 0;
  for (; taken < most; taken++) {
    idx_t pivot = 0;
    for (idx_t i = 1; i < x.n; i++) pivot = remaining[i] > remaining[pivot] ? i : pivot;
    if (!(remaining[pivot] > least)) break;
    eliminate(memory, term, x, pivot, taken, u, remaining);
    chosen[taken] = (int32_t)pivot;
  }
  arena_release(memory, mark);
  return taken;
}

idx_t choose_pivots(arena *memory, const kernel *term, points x, const double *importance,
                    idx_t most, int32_t *chosen, double *share_left) {
  const arena_mark mark = arena_save(memory);
  const idx_t n = x.n;
  double *remaining = arena_doubles(memory, n), *u = arena_doubles(memory, n * most);
  kernel_fill_diagonal(memory, term, x, remaining);
  const double scale = largest(n, remaining);
  const idx_t taken = pivoted_cholesky(memory, term, x, importance, most, chosen, u, remaining);
  *share_left = scale > 0 ? largest(n, remaining) / scale : 0;
  arena_release(memory, mark);
  return taken;
}

static cholesky_factor block_factor(const low_rank_block *block) {
  return (cholesky_factor){block->factor, block->pivots.n, false};
}

void low_rank_update(arena *memory, low_rank part) {
  for (const low_rank_block *block = part.blocks; block < part.blocks + part.count; block++) {
    const arena_mark mark = arena_save(memory);
    const idx_t r = block->pivots.n;
    double *diagonal = arena_doubles(memory, r);
    kernel_fill_upper(memory, block->term, block->pivots, block->factor);
    for (idx_t j = 0; j < r; j++) diagonal[j] = block->factor[j + j * r] * (1 + PIVOT_NUGGET);
    cholesky_with_jitter(r, block->factor, NULL, diagonal, (jitter_policy){0, PIVOT_NUGGET, 10, 8});
    arena_release(memory, mark);
  }
}

void low_rank_basis(arena *memory, low_rank part, points x, double *u) {
  for (const low_rank_block *block = part.blocks; block < part.blocks + part.count; block++) {
    kernel_fill_cross(memory, block->term, x, block->pivots, u);
    whiten_rows(block_factor(block), x.n, u, x.n);
    u += x.n * block->pivots.n;
  }
}

/* Only U U' matters. So with V for the derivative in U, that in K(x, pivots) is V L^-1, and that in
 * K(pivots, pivots) is -L'^-1 U'V L^-1 / 2. */
void low_rank_adjoints(const low_rank_block *block, idx_t n, const double *u, double *adjoint,
                       double *square) {
  const idx_t r = block->pivots.n;
  whiten_rows_transposed(block_factor(block), n, adjoint, n);
  mat_multiply("TN", r, r, n, -0.5, adjoint, n, u, n, 0, square, r);
  whiten_rows_transposed(block_factor(block), r, square, r);
  for (idx_t j = 0; j < r; j++)
    for (idx_t i = 0; i < j; i++)
      square[i + j * r] = square[j + i * r] = (square[i + j * r] + square[j + i * r]) / 2;
}

void low_rank_gradient(arena *memory, low_rank part, points x, const double *u, double *adjoint,
                       double *gradient) {
  const idx_t n = x.n;
  for (const low_rank_block *block = part.blocks; block < part.blocks + part.count; block++) {
    const arena_mark mark = arena_save(memory);
    const idx_t r = block->pivots.n;
    double *square = arena_doubles(memory, r * r);
    low_rank_adjoints(block, n, u, adjoint, square);
    for (idx_t j = 0; j < r; j++) square[j + j * r] *= 1 + PIVOT_NUGGET;
    kernel_contract_cross(memory, block->term, x, block->pivots, adjoint, gradient);
    kernel_contract_upper(memory, block->term, block->pivots, square, gradient);
    arena_release(memory, mark);
    u += n * r;
    adjoint += n * r;
  }
}
