/* Each row is spread into a full vector, and meets the later rows that have it as a partner. Those
 * need no search and no branch: what falls off the pattern is never read, or meets a zero. */
#include "covariance/sparse/incomplete.h"

#include "covariance/sparse/lanes.h"
#include "numeric/linalg.h"
#include "numeric/triangle.h"

#include <math.h>

enum { PANEL_ROWS = 128, LEAST_PANEL_PARTNERS = 24 };
enum { BETWEEN_INTERRUPTS = 1024, AHEAD = 4, SOLVE_AHEAD = 2 * AHEAD };

/* Starts loading a row, if there is one. Waiting for rows would take longer than sweeping them. */
INLINE void prefetch_row(pair_list pairs, const double *values, idx_t i) {
  if (i < 0 || i >= pairs.rows) return;
  for (idx_t e = pairs.start[i]; e < pairs.start[i + 1]; e += 16) {
    __builtin_prefetch(pairs.partner + e);
    __builtin_prefetch(values + e);
    __builtin_prefetch(values + idx_min(e + 8, pairs.start[i + 1]));
  }
}

/* The end of row i's partners among the full rows, which come first. */
static idx_t dense_partners_end(const factor_pattern *pattern, idx_t i) {
  idx_t e = pattern->pairs.start[i] + 1;
  while (e < pattern->pairs.start[i + 1] && pattern->pairs.partner[e] < pattern->dense) e++;
  return e;
}

/* Column c of LAPACK's lower triangle is row count - 1 - c, backwards. */
INLINE idx_t dense_slot(const factor_pattern *pattern, idx_t r, idx_t c) {
  return pattern->pairs.start[pattern->dense - 1 - c] + (r == c ? 0 : pattern->dense - r);
}

/* Whether a row meets so many of the full rows that the BLAS, on all of those, is the faster. */
static bool suits_panel(const factor_pattern *pattern, idx_t i) {
  const idx_t count = dense_partners_end(pattern, i) - pattern->pairs.start[i] - 1;
  return count >= LEAST_PANEL_PARTNERS && 4 * count >= pattern->dense;
}

/* Writes the full rows' part of up to PANEL_ROWS such rows of T, from row `*next` on, as columns in
 * LAPACK's order. Lists them in `rows`, and returns how many. */
static idx_t fill_panel(const factor_pattern *pattern, const double *factor, idx_t *next,
                        idx_t *rows, double *panel) {
  const pair_list pairs = pattern->pairs;
  idx_t count = 0;
  for (; *next < pairs.rows && count < PANEL_ROWS; ++*next) {
    if (!suits_panel(pattern, *next)) continue;
    double *column = panel + count * pattern->dense;
    vec_zero(pattern->dense, column);
    for (idx_t e = dense_partners_end(pattern, *next) - 1; e > pairs.start[*next]; e--)
      column[pattern->dense - 1 - pairs.partner[e]] = factor[e];
    rows[count++] = *next;
  }
  return count;
}

/* Writes the full rows to `square` as a lower triangle, less what the rows of panels take away. */
static void gather_dense(arena *memory, const factor_pattern *pattern, const double *values,
                         double *square) {
  const idx_t count = pattern->dense;
  double *panel = arena_doubles(memory, count * PANEL_ROWS);
  for (idx_t c = 0; c < count; c++)
    for (idx_t r = c; r < count; r++) square[r + c * count] = values[dense_slot(pattern, r, c)];
  idx_t rows[PANEL_ROWS], next = count, width = fill_panel(pattern, values, &next, rows, panel);
  if (width == 0) return;
  triangle_copy(count, square, LOWER, NULL, square, UPPER);
  for (; width > 0; width = fill_panel(pattern, values, &next, rows, panel)) {
    for (idx_t k = 0; k < width; k++) {
      const double root = 1 / sqrt(values[pattern->pairs.start[rows[k]]]);
      for (idx_t r = 0; r < count; r++) panel[r + k * count] *= root;
    }
    symmetric_add_square(count, width, -1, panel, square);
    host_check_interrupt();
  }
  triangle_copy(count, square, UPPER, NULL, square, LOWER);
}

static double factorize_dense(arena *memory, const factor_pattern *pattern, const double *least,
                              double *values) {
  const idx_t count = pattern->dense;
  double *lower = arena_doubles(memory, count * count), log_det = 0;
  gather_dense(memory, pattern, values, lower);
  if (!cholesky_lower(count, lower)) return NAN;
  for (idx_t c = 0; c < count; c++) {
    const double root = lower[c + c * count], inverse = 1 / root;
    if (!(root * root > least[count - 1 - c] / 2)) return NAN;
    log_det += 2 * log(root);
    values[dense_slot(pattern, c, c)] = inverse * inverse;
    for (idx_t r = c + 1; r < count; r++)
      values[dense_slot(pattern, r, c)] = inverse * lower[r + c * count];
  }
  return log_det;
}

/* Starts loading the later row at entry `u` of the list, if there is one. The order of an exact
 * factor keeps those in the cache anyway. */
INLINE void prefetch_later(const factor_pattern *pattern, const double *values, idx_t u) {
  if (!pattern->exact && u >= 0 && u < pair_count(pattern->later))
    prefetch_row(pattern->pairs, values, pattern->later.partner[u]);
}

/* Subtracts from the full rows what the finished row i owes them. */
static void update_dense(const factor_pattern *pattern, idx_t i, double pivot, double *values) {
  const idx_t *start = pattern->pairs.start, first = start[i] + 1,
              end = dense_partners_end(pattern, i);
  const int32_t *partner = pattern->pairs.partner;
  for (idx_t e = first; e < end; e++) {
    const double own = values[e] * pivot;
    double *restrict row = values + start[partner[e]] + 1;
    row[-1] -= own * values[e];
    for (idx_t k = first; k < e; k++) row[partner[k]] -= own * values[k];
  }
}

double incomplete_factorize(arena *memory, const factor_pattern *pattern, const double *least,
                            double *values) {
  const arena_mark mark = arena_save(memory);
  const pair_list pairs = pattern->pairs, later = pattern->later;
  const idx_t *start = pairs.start;
  const int32_t *partner = pairs.partner;
  double *restrict spread = arena_zeros(memory, pairs.rows), log_det = 0;
  /* Per finished row: its pivot, and its entries that are still to be eliminated. */
  struct {
    double pivot;
    int32_t first, end;
  } *restrict rows = arena_alloc(memory, pairs.rows, sizeof *rows);
  for (idx_t i = pairs.rows - 1; i >= pattern->dense; i--) {
    for (idx_t e = start[i]; e < start[i + 1]; e++) spread[partner[e]] = values[e];
    for (idx_t u = later.start[i + 1] - 1; u >= later.start[i]; u--) {
      prefetch_later(pattern, values, u - AHEAD);
      const int32_t r = later.partner[u], end = rows[r].end--;
      const double own = values[end - 1] * rows[r].pivot;
#pragma GCC unroll 4
      for (idx_t k = rows[r].first; k < end; k++) spread[partner[k]] -= own * values[k];
    }
    const double pivot = rows[i].pivot = spread[i];
    if (!(pivot > least[i] / 2)) {
      log_det = NAN;
      break;
    }
    log_det += log(pivot);
    const double inverse = values[start[i]] = 1 / pivot;
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) values[e] = inverse * spread[partner[e]];
    rows[i].first = (int32_t)start[i] + 1;
    rows[i].end = (int32_t)start[i + 1];
    if (!suits_panel(pattern, i)) update_dense(pattern, i, pivot, values);
    if (i % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  if (!isnan(log_det)) log_det += factorize_dense(memory, pattern, least, values);
  arena_release(memory, mark);
  return log_det;
}

INLINE void solve(pair_list pairs, const double *factor, double *x, int lanes) {
  for (idx_t i = pairs.rows - 1; i >= 0; i--) {
    const idx_t first = pairs.start[i] + 1, count = pairs.start[i + 1] - first;
    prefetch_row(pairs, factor, i - SOLVE_AHEAD);
    double own[LANES];
    for (int l = 0; l < lanes; l++) own[l] = -x[i * lanes + l];
    scatter_add(count, pairs.partner + first, factor + first, own, x, lanes);
  }
  for (idx_t i = 0; i < pairs.rows; i++) {
    const idx_t first = pairs.start[i] + 1, count = pairs.start[i + 1] - first;
    prefetch_row(pairs, factor, i + SOLVE_AHEAD);
    double sum[LANES] = {0};
    gather_sum(count, pairs.partner + first, factor + first, x, sum, lanes);
    for (int l = 0; l < lanes; l++)
      x[i * lanes + l] = x[i * lanes + l] * factor[first - 1] - sum[l];
  }
}

VECTORIZED static void any_solve(pair_list pairs, const double *factor, int lanes, double *x) {
  if (lanes == 1)
    solve(pairs, factor, x, 1);
  else
    solve(pairs, factor, x, LANES);
}

void incomplete_solve(pair_list pairs, const double *factor, int lanes, double *x) {
  any_solve(pairs, factor, lanes, x);
}

/* Inverts the full rows. In the rows of panels it leaves those rows' part of S t, for the
 * recurrence. */
static void invert_dense(arena *memory, const factor_pattern *pattern, const double *factor,
                         double *inverse) {
  const idx_t count = pattern->dense;
  double *square = arena_doubles(memory, count * count);
  for (idx_t c = 0; c < count; c++) {
    const double root = square[c + c * count] = 1 / sqrt(factor[dense_slot(pattern, c, c)]);
    for (idx_t r = c + 1; r < count; r++)
      square[r + c * count] = root * factor[dense_slot(pattern, r, c)];
  }
  invert_lower(count, square);
  triangle_copy(count, square, LOWER, NULL, square, UPPER);
  square_upper(count, square);
  triangle_copy(count, square, UPPER, NULL, square, LOWER);
  for (idx_t c = 0; c < count; c++)
    for (idx_t r = c; r < count; r++) inverse[dense_slot(pattern, r, c)] = square[r + c * count];
  double *panel = arena_doubles(memory, 2 * count * PANEL_ROWS),
         *product = panel + count * PANEL_ROWS;
  idx_t rows[PANEL_ROWS], next = count;
  for (idx_t width = 0; (width = fill_panel(pattern, factor, &next, rows, panel)) > 0;) {
    mat_multiply("NN", count, width, count, 1, square, count, panel, count, 0, product, count);
    for (idx_t k = 0; k < width; k++)
      for (idx_t e = dense_partners_end(pattern, rows[k]) - 1; e > pattern->pairs.start[rows[k]];
           e--)
        inverse[e] = product[count - 1 - pattern->pairs.partner[e] + k * count];
    host_check_interrupt();
  }
}

/* Writes the full rows' part of S t_i. */
static void multiply_dense(const factor_pattern *pattern, idx_t i, const double *factor,
                           double *inverse) {
  const idx_t *start = pattern->pairs.start, first = start[i] + 1,
              end = dense_partners_end(pattern, i);
  const int32_t *partner = pattern->pairs.partner;
  for (idx_t e = first; e < end; e++) {
    const double *row = inverse + start[partner[e]] + 1, own = factor[e];
    double sum = row[-1] * own;
    for (idx_t k = first; k < e; k++) {
      sum += row[partner[k]] * factor[k];
      inverse[k] += row[partner[k]] * own;
    }
    inverse[e] = sum;
  }
}

/* Takahashi's recurrence, S_i = -S t_i and S_ii = 1 / D_i - S_i' t_i, with zeros off the pattern.
 * It is the factorization run in reverse. A row collects S t_i as its partners are finished. */
VECTORIZED static void invert_sparse(arena *memory, const factor_pattern *pattern,
                                     const double *restrict factor, double *restrict inverse) {
  const pair_list pairs = pattern->pairs, later = pattern->later;
  const idx_t *start = pairs.start;
  const int32_t *partner = pairs.partner;
  double *restrict spread = arena_zeros(memory, pairs.rows);
  struct {
    int32_t first, next; /* its first entry, and that of the partner to be finished next */
  } *restrict rows = arena_alloc(memory, pairs.rows, sizeof *rows);
  for (idx_t i = pattern->dense; i < pairs.rows; i++) {
    if (!suits_panel(pattern, i)) multiply_dense(pattern, i, factor, inverse);
    rows[i].first = (int32_t)start[i] + 1;
    rows[i].next = (int32_t)dense_partners_end(pattern, i);
  }
  for (idx_t i = pattern->dense; i < pairs.rows; i++) {
    double diagonal = factor[start[i]];
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) {
      spread[partner[e]] = inverse[e] = -inverse[e];
      diagonal -= inverse[e] * factor[e];
    }
    inverse[start[i]] = diagonal;
    for (idx_t u = later.start[i]; u < later.start[i + 1]; u++) {
      prefetch_later(pattern, factor, u + AHEAD);
      prefetch_later(pattern, inverse, u + AHEAD);
      const int32_t r = later.partner[u], e = rows[r].next++;
      const double own = factor[e];
      double sum = diagonal * own;
      SIMD_SUM(sum)
      for (idx_t k = rows[r].first; k < e; k++) {
        const double value = spread[partner[k]];
        sum += value * factor[k];
        inverse[k] += value * own;
      }
      inverse[e] = sum;
    }
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) spread[partner[e]] = 0;
    if (i % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
}

void incomplete_inverse(arena *memory, const factor_pattern *pattern, const double *factor,
                        double *inverse) {
  const arena_mark mark = arena_save(memory);
  if (pattern->dense > 0) invert_dense(memory, pattern, factor, inverse);
  invert_sparse(memory, pattern, factor, inverse);
  arena_release(memory, mark);
}
