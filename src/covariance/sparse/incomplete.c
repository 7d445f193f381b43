/* Each row is spread into a full vector, and meets the later rows that have it as a partner. Those
 * need no search and no branch: what falls off the pattern is never read, or meets a zero. */
#include "covariance/sparse/incomplete.h"

#include "covariance/sparse/lanes.h"
#include "covariance/sparse/spread.h"
#include "numeric/linalg.h"
#include "numeric/triangle.h"

#include <math.h>

enum { PANEL_ROWS = 128, LEAST_PANEL_PARTNERS = 24 };
enum { BETWEEN_INTERRUPTS = 1024, AHEAD = 4, SOLVE_AHEAD = 2 * AHEAD };
enum { BLOCKS_PER_THREAD = 4, ALIKE = 4 };
/* A thread takes rows for about so long. Longer turns make the next thread wait for their ends, and
 * shorter ones share too many cache lines. */
static const double TURN_NANOSECONDS = 15000;

/* About what a sweep over the rows that are not full takes. */
static double sweep_nanoseconds(const factor_pattern *pattern) {
  const idx_t *start = pattern->pairs.start;
  double total = 0;
  for (idx_t i = pattern->dense; i < pattern->pairs.rows; i++)
    total += (double)(start[i + 1] - start[i]) * (double)(start[i + 1] - start[i]);
  return total;
}

/* Adjacent rows of an incomplete factor lie far apart, and seldom wait for each other. Those of an
 * exact factor form chains. */
static int sweep_threads(const factor_pattern *pattern, double nanoseconds) {
  return pattern->exact ? 1 : threads_for(nanoseconds / 10);
}

static ready_flag *new_flags(arena *memory, idx_t n) {
  ready_flag *flags = arena_alloc(memory, n, sizeof *flags);
  for (idx_t i = 0; i < n; i++) atomic_init(flags + i, 0);
  return flags;
}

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

/* Starts loading the later row at entry `u` of the list: its head, and the entry that was listed.
 * The order of an exact factor keeps those in the cache anyway. */
INLINE void prefetch_later(const factor_pattern *pattern, const double *values, idx_t u) {
  if (pattern->exact) return;
  const idx_t first = pattern->pairs.start[pattern->later.partner[u]];
  prefetch_head(pattern->pairs.partner + first, values + first, pair_count(pattern->pairs) - first);
  __builtin_prefetch(values + pattern->later_slot[u]);
}

/* Where to stop taking BATCH entries of row r at a time, so as to cover those before `end`. They
 * may run past it, since those partners are no earlier than the spread row, but not out of row r.
 */
INLINE idx_t batches_end(const factor_pattern *pattern, idx_t r, idx_t end) {
  return idx_min(end, pattern->pairs.start[r + 1] - (BATCH - 1));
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

/* Whether ALIKE later rows of one row, from entry u of its list on, have the same partners before
 * it. In an exact factor, a row passes all its partners on to its last one. */
INLINE bool are_alike(const factor_pattern *pattern, idx_t u) {
  const idx_t *start = pattern->pairs.start;
  const int32_t *row = pattern->later.partner + u, *slot = pattern->later_slot + u;
  bool alike = pattern->exact && slot[0] - start[row[0]] == slot[ALIKE - 1] - start[row[ALIKE - 1]];
  for (int a = 1; alike && a < ALIKE; a++)
    alike = pattern->pairs.partner[start[row[a] + 1] - 1] == row[a - 1];
  return alike;
}

/* Subtracts from a spread row what those rows take away, with one pass over their partners. */
INLINE void subtract_alike(const factor_pattern *pattern, idx_t u, const double *values,
                           const double *pivots, double *restrict spread) {
  const int32_t *row = pattern->later.partner + u, *slot = pattern->later_slot + u;
  const idx_t first = pattern->pairs.start[row[0]] + 1, count = slot[0] - first + 1;
  const double *entries[ALIKE];
  double own[ALIKE];
  for (int a = 0; a < ALIKE; a++) {
    entries[a] = values + slot[a] - (count - 1);
    own[a] = values[slot[a]] * pivots[row[a]];
  }
  const int32_t *partner = pattern->pairs.partner + first;
  SIMD for (idx_t k = 0; k < count; k++) {
    spread[partner[k]] -= (own[0] * entries[0][k] + own[1] * entries[1][k]) +
                          (own[2] * entries[2][k] + own[3] * entries[3][k]);
  }
}

/* Subtracts from a spread row what the later row at entry `u` of its list takes away. */
INLINE void subtract_later(const factor_pattern *pattern, idx_t u, const double *values,
                           const double *pivots, double *restrict spread) {
  const int32_t *partner = pattern->pairs.partner;
  const idx_t r = pattern->later.partner[u], end = pattern->later_slot[u] + 1;
  const double own = values[end - 1] * pivots[r];
  idx_t k = pattern->pairs.start[r] + 1;
  for (const idx_t stop = batches_end(pattern, r, end); k < stop; k += BATCH)
    subtract_batch(partner + k, values + k, own, spread);
  for (; k < end; k++) spread[partner[k]] -= own * values[k];
}

typedef struct {
  const factor_pattern *pattern;
  const double *least;
  double *values, *pivots, *spreads; /* a spread row for each thread */
  ready_flag *finished;
  atomic_bool failed;
} elimination;

/* Eliminates rows, counting from the last. */
VECTORIZED static void eliminate_rows(void *context, idx_t begin, idx_t end, int thread) {
  elimination *job = context;
  const factor_pattern *pattern = job->pattern;
  const pair_list pairs = pattern->pairs, later = pattern->later;
  const idx_t *start = pairs.start;
  const int32_t *partner = pairs.partner;
  double *restrict spread = job->spreads + thread * pairs.rows, *restrict values = job->values;
  for (idx_t i = pairs.rows - 1 - begin; i >= pairs.rows - end; i--) {
    const bool failed = atomic_load_explicit(&job->failed, memory_order_relaxed);
    for (idx_t e = start[i]; e < start[i + 1]; e++) spread[partner[e]] = values[e];
    for (idx_t u = later.start[i + 1] - 1; !failed && u >= later.start[i]; u--) {
      if (u - later.start[i] >= ALIKE - 1 && are_alike(pattern, u - (ALIKE - 1))) {
        u -= ALIKE - 1;
        subtract_alike(pattern, u, values, job->pivots, spread);
        continue;
      }
      prefetch_later(pattern, values, idx_max(u - AHEAD, 0));
      await_ready(job->finished + later.partner[u]);
      subtract_later(pattern, u, values, job->pivots, spread);
    }
    const double pivot = job->pivots[i] = spread[i], inverse = values[start[i]] = 1 / pivot;
    if (!(pivot > job->least[i] / 2)) atomic_store(&job->failed, true);
    for (idx_t e = start[i] + 1; e < start[i + 1]; e++) values[e] = inverse * spread[partner[e]];
    mark_ready(job->finished + i);
  }
}

double incomplete_factorize(arena *memory, const factor_pattern *pattern, const double *least,
                            double *values) {
  const arena_mark mark = arena_save(memory);
  const idx_t n = pattern->pairs.rows;
  const double nanoseconds = sweep_nanoseconds(pattern);
  const int threads = sweep_threads(pattern, nanoseconds);
  double *pivots = arena_zeros(memory, n * (1 + threads));
  elimination job = {pattern, least, values, pivots, pivots + n, new_flags(memory, n), false};
  const idx_t count = n - pattern->dense;
  const idx_t turn = 1 + (idx_t)(TURN_NANOSECONDS * (double)count / (nanoseconds + 1));
  parallel_for(threads, count, turn, 10 * nanoseconds, eliminate_rows, &job);
  double log_det = atomic_load(&job.failed) ? NAN : 0;
  for (idx_t i = n - 1; i >= pattern->dense && !isnan(log_det); i--) {
    log_det += log(pivots[i]);
    if (!suits_panel(pattern, i)) update_dense(pattern, i, pivots[i], values);
    if (i % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  if (!isnan(log_det)) log_det += factorize_dense(memory, pattern, least, values);
  arena_release(memory, mark);
  return log_det;
}

/* Whether row i has many partners, and they are all the rows before it. */
INLINE bool is_full_row(idx_t i, idx_t partners) {
  return partners == i && i >= LEAST_PANEL_PARTNERS;
}

INLINE void solve(pair_list pairs, const double *factor, double *x, int lanes) {
  for (idx_t i = pairs.rows - 1; i >= 0; i--) {
    const idx_t first = pairs.start[i] + 1, count = pairs.start[i + 1] - first;
    if (lanes == 1 && is_full_row(i, count)) {
      vec_add_scaled(count, -x[i], factor + first, x);
      continue;
    }
    prefetch_row(pairs, factor, i - SOLVE_AHEAD);
    double own[LANES];
    for (int l = 0; l < lanes; l++) own[l] = -x[i * lanes + l];
    scatter_add(count, pairs.partner + first, factor + first, own, x, lanes);
  }
  for (idx_t i = 0; i < pairs.rows; i++) {
    const idx_t first = pairs.start[i] + 1, count = pairs.start[i + 1] - first;
    if (lanes == 1 && is_full_row(i, count)) {
      x[i] = x[i] * factor[first - 1] - vec_dot(count, factor + first, x);
      continue;
    }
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

void incomplete_dense_root(const factor_pattern *pattern, const double *factor, double *lower) {
  const idx_t count = pattern->dense;
  for (idx_t c = 0; c < count; c++) {
    const double root = lower[c + c * count] = 1 / sqrt(factor[dense_slot(pattern, c, c)]);
    for (idx_t r = c + 1; r < count; r++)
      lower[r + c * count] = root * factor[dense_slot(pattern, r, c)];
  }
}

/* Inverts the full rows. In the rows of panels it leaves those rows' part of S t, for the
 * recurrence. */
static void invert_dense(arena *memory, const factor_pattern *pattern, const double *factor,
                         double *inverse) {
  const idx_t count = pattern->dense;
  double *square = arena_doubles(memory, count * count);
  incomplete_dense_root(pattern, factor, square);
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

typedef struct {
  const factor_pattern *pattern;
  const double *factor;
  double *inverse, *spreads; /* a spread row for each thread */
  ready_flag *finished;
} inversion;

/* The first entry in row i's list of later rows that is `row` or beyond. */
static idx_t first_later(pair_list later, idx_t i, idx_t row) {
  idx_t low = later.start[i], high = later.start[i + 1];
  while (low < high) {
    const idx_t middle = (low + high) / 2;
    if (later.partner[middle] < row)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Adds the finished row i's part of S t_r to the later rows r in entries [from, to) of its list. */
INLINE void pass_on(const inversion *job, idx_t i, idx_t from, idx_t to, double *restrict spread) {
  const factor_pattern *pattern = job->pattern;
  const idx_t *start = pattern->pairs.start;
  const int32_t *partner = pattern->pairs.partner;
  const double *restrict factor = job->factor;
  double *restrict inverse = job->inverse;
  const double diagonal = inverse[start[i]];
  for (idx_t e = start[i] + 1; e < start[i + 1]; e++) spread[partner[e]] = inverse[e];
  for (idx_t u = from; u < to; u++) {
    prefetch_later(pattern, factor, idx_min(u + AHEAD, to - 1));
    prefetch_later(pattern, inverse, idx_min(u + AHEAD, to - 1));
    const idx_t r = pattern->later.partner[u], e = pattern->later_slot[u];
    const double own = factor[e];
    double sums[BATCH] = {0}, sum = diagonal * own;
    idx_t k = start[r] + 1;
    for (const idx_t stop = batches_end(pattern, r, e); k < stop; k += BATCH) {
      double value[BATCH];
      UNROLLED for (int b = 0; b < BATCH; b++) value[b] = spread[partner[k + b]];
      SIMD for (int b = 0; b < BATCH; b++) {
        sums[b] += value[b] * factor[k + b];
        inverse[k + b] += value[b] * own;
      }
    }
    for (; k < e; k++) {
      sum += spread[partner[k]] * factor[k];
      inverse[k] += spread[partner[k]] * own;
    }
    inverse[e] = sum + (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  for (idx_t e = start[i] + 1; e < start[i + 1]; e++) spread[partner[e]] = 0;
}

/* Takahashi's recurrence, S_i = -S t_i and S_ii = 1 / D_i - S_i' t_i, with zeros off the pattern.
 * It is the factorization run in reverse. Each row of a block collects S t_i as its partners are
 * finished, here or in an earlier block. */
VECTORIZED static void invert_block(void *context, idx_t begin, idx_t end, int thread) {
  const inversion *job = context;
  const factor_pattern *pattern = job->pattern;
  const idx_t *start = pattern->pairs.start, first = pattern->dense + begin,
              last = pattern->dense + end;
  double *inverse = job->inverse;
  for (idx_t i = first; i < last; i++)
    if (!suits_panel(pattern, i)) multiply_dense(pattern, i, job->factor, inverse);
  for (idx_t i = pattern->dense; i < last; i++) {
    if (i >= first) {
      double diagonal = job->factor[start[i]];
      for (idx_t e = start[i] + 1; e < start[i + 1]; e++) {
        inverse[e] = -inverse[e];
        diagonal -= inverse[e] * job->factor[e];
      }
      inverse[start[i]] = diagonal;
      mark_ready(job->finished + i);
    }
    const pair_list later = pattern->later;
    const idx_t from = i >= first ? later.start[i] : first_later(later, i, first);
    const idx_t to = last == later.rows ? later.start[i + 1] : first_later(later, i, last);
    if (from == to) continue;
    await_ready(job->finished + i);
    pass_on(job, i, from, to, job->spreads + thread * later.rows);
  }
}

/* Every block spreads the earlier rows again, so there are only as many as threads and interrupts
 * need. */
static void invert_sparse(arena *memory, const factor_pattern *pattern, const double *factor,
                          double *inverse) {
  const idx_t n = pattern->pairs.rows, count = n - pattern->dense;
  const double nanoseconds = sweep_nanoseconds(pattern);
  const int threads = sweep_threads(pattern, nanoseconds);
  const idx_t blocks = (threads > 1 ? BLOCKS_PER_THREAD * threads : 1) + (idx_t)(nanoseconds / 3e8);
  inversion job = {pattern, factor, NULL, arena_zeros(memory, n * threads), new_flags(memory, n)};
  job.inverse = inverse;
  parallel_for(threads, count, count / blocks + 1, nanoseconds, invert_block, &job);
}

void incomplete_inverse(arena *memory, const factor_pattern *pattern, const double *factor,
                        double *inverse) {
  const arena_mark mark = arena_save(memory);
  if (pattern->dense > 0) invert_dense(memory, pattern, factor, inverse);
  invert_sparse(memory, pattern, factor, inverse);
  arena_release(memory, mark);
}
