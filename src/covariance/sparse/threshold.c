/* A left-looking factorization: each row gathers what the rows eliminated before it subtract, and
 * then keeps its large entries. On the pattern that this leaves, incomplete_factorize() gives the
 * same factor. Once the rows are mostly full, the rest are made full and go to LAPACK. */
#include "covariance/sparse/elimination.h"
#include "covariance/sparse/pool.h"
#include "covariance/sparse/spread.h"
#include "numeric/linalg.h"

#include <math.h>
#include <string.h>

enum { BETWEEN_INTERRUPTS = 256, AHEAD = 3, RECENT_ROWS = 16, LEAST_FULL_ROWS = 256 };

/* A finished row of the Cholesky factor, with its partners in rising order. The first `unused` are
 * still to be eliminated, and the row waits in the list of the last of those. */
typedef struct {
  int32_t *partner;
  double *value;
  int32_t length, unused;
} factor_row;

typedef struct {
  pair_list pairs;
  const double *matrix;
  factor_row *rows;
  int32_t *first_waiting, *next, *seen, *touched, *waiting;
  double *sum;
  pool partners, values;
} factorization;

static void wait_for_partner(const factorization *job, int32_t r) {
  const factor_row *row = &job->rows[r];
  if (row->unused == 0) return;
  int32_t *first = &job->first_waiting[row->partner[row->unused - 1]];
  job->next[r] = *first;
  *first = r;
}

/* Subtracts from `sum` what a row owes row i, adds to the `count` touched entries, and returns
 * their number. */
INLINE int32_t subtract_row(const factorization *job, factor_row row, int32_t i, int32_t count) {
  int32_t *restrict seen = job->seen, *restrict touched = job->touched, k = 0;
  const double own = row.value[row.unused - 1];
  for (; k + BATCH <= row.unused; k += BATCH)
    subtract_batch(row.partner + k, row.value + k, own, job->sum);
  for (; k < row.unused; k++) job->sum[row.partner[k]] -= own * row.value[k];
  UNROLLED for (k = 0; k < row.unused; k++) {
    const int32_t j = touched[count] = row.partner[k];
    count += seen[j] != i;
    seen[j] = i;
  }
  return count;
}

/* Leaves in `sum` row i of the matrix, less what the finished rows take away. Returns the number of
 * touched entries, of which the row's own come first. */
VECTORIZED static int32_t gather_row(const factorization *job, int32_t i) {
  int32_t count = 0, waiting = 0;
  for (idx_t e = job->pairs.start[i]; e < job->pairs.start[i + 1]; e++) {
    const int32_t j = job->touched[count++] = job->pairs.partner[e];
    job->seen[j] = i;
    job->sum[j] = job->matrix[e];
  }
  for (int32_t r = job->first_waiting[i]; r >= 0; r = job->next[r]) {
    __builtin_prefetch(job->rows + r);
    job->waiting[waiting++] = r;
  }
  for (int32_t w = 0; w < waiting; w++) {
    const factor_row *soon = &job->rows[job->waiting[idx_min(w + AHEAD, waiting - 1)]];
    prefetch_head(soon->partner, soon->value, soon->length);
    __builtin_prefetch(soon->partner + soon->unused - 1);
    __builtin_prefetch(soon->value + soon->unused - 1);
    count = subtract_row(job, job->rows[job->waiting[w]], i, count);
    job->rows[job->waiting[w]].unused--;
    wait_for_partner(job, job->waiting[w]);
  }
  return count;
}

/* Sorts distinct numbers by counting the smaller ones, which takes no branches, and less work than
 * the row that they stand for will cause. */
VECTORIZED static void write_rising(int32_t count, const int32_t *numbers, int32_t *sorted) {
  for (int32_t k = 0; k < count; k++) {
    int32_t smaller = 0;
    SIMD_SUM(smaller)
    for (int32_t other = 0; other < count; other++) smaller += numbers[other] < numbers[k];
    sorted[smaller] = numbers[k];
  }
}

/* Keeps the `own` first touched entries, less the diagonal, and the large ones of the rest. */
static void finish_row(factorization *job, int32_t i, int32_t own, int32_t count,
                       const double *limit) {
  const double pivot = job->sum[i];
  int32_t kept = own;
  for (int32_t k = own; k < count; k++) {
    const int32_t j = job->touched[k];
    if (job->sum[j] * job->sum[j] > pivot * limit[j])
      job->touched[kept++] = j;
    else
      job->sum[j] = 0;
  }
  factor_row *row = &job->rows[i];
  kept--;
  *row = (factor_row){pool_take(&job->partners, kept), pool_take(&job->values, kept), kept, kept};
  write_rising(kept, job->touched + 1, row->partner);
  const double scale = 1 / sqrt(pivot);
  for (int32_t k = 0; k < kept; k++) {
    row->value[k] = scale * job->sum[row->partner[k]];
    job->sum[row->partner[k]] = 0;
  }
  wait_for_partner(job, i);
}

/* Whether the latest rows met over half of the first `left`, which are so many that it matters. */
static bool has_filled_up(const factorization *job, idx_t left) {
  if (left < LEAST_FULL_ROWS || left + RECENT_ROWS > job->pairs.rows) return false;
  idx_t partners = 0;
  for (idx_t i = left; i < left + RECENT_ROWS; i++) partners += job->rows[i].length;
  return 2 * partners > RECENT_ROWS * left;
}

/* Makes the first `count` rows full, and returns their part of the log determinant, or NaN. */
static double finish_full_rows(arena *memory, factorization *job, int32_t count,
                               const double *least) {
  double *lower = arena_doubles(memory, (idx_t)count * count), log_det = 0;
  int32_t *everyone = arena_alloc(memory, count, sizeof *everyone);
  for (int32_t i = count - 1; i >= 0; i--) {
    gather_row(job, i);
    double *diagonal = lower + (idx_t)(count - 1 - i) * (count + 1);
    for (int32_t j = i; j >= 0; j--) diagonal[i - j] = job->sum[j];
    vec_zero(i, job->sum);
    everyone[i] = i;
    job->rows[i] = (factor_row){.partner = everyone, .length = i};
    if (i % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  if (!cholesky_lower(count, lower)) return NAN;
  for (idx_t c = 0; c < count; c++) {
    const double pivot = lower[c * (count + 1)] * lower[c * (count + 1)];
    log_det += pivot > least[count - 1 - c] / 2 ? log(pivot) : NAN;
  }
  return log_det;
}

static void list_fill(arena *memory, const factorization *job, pair_list pairs,
                      threshold_fill *out) {
  out->counts = arena_alloc(memory, pairs.rows, sizeof *out->counts);
  int32_t *next = out->partners = arena_alloc(memory, out->total, sizeof *next);
  for (idx_t i = 0; i < pairs.rows; i++) {
    const factor_row *row = &job->rows[i];
    idx_t e = pairs.start[i] + 1;
    out->counts[i] = row->length - (int32_t)(pairs.start[i + 1] - e);
    for (int32_t k = 0; k < row->length; k++) {
      if (e < pairs.start[i + 1] && pairs.partner[e] == row->partner[k])
        e++;
      else
        *next++ = row->partner[k];
    }
  }
}

threshold_fill find_threshold_fill(arena *memory, pair_list pairs, const double *values,
                                   const double *least, const double *limit, double most) {
  const idx_t n = pairs.rows;
  int32_t *lists = arena_alloc(memory, 5 * n + 1, sizeof *lists);
  memset(lists, -1, (size_t)(2 * n) * sizeof *lists);
  factorization job = {.pairs = pairs,
                       .matrix = values,
                       .rows = arena_alloc(memory, n, sizeof(factor_row)),
                       .first_waiting = lists,
                       .seen = lists + n,
                       .waiting = lists + 2 * n,
                       .next = lists + 3 * n,
                       .touched = lists + 4 * n,
                       .sum = arena_zeros(memory, n),
                       .partners = {memory, sizeof(int32_t), NULL, 0},
                       .values = {memory, sizeof(double), NULL, 0}};
  threshold_fill out = {0};
  for (int32_t i = (int32_t)n - 1; i >= 0; i--) {
    const idx_t if_full = out.total + (idx_t)(i + 1) * (i + 2) / 2 - pairs.start[i + 1];
    if ((double)if_full <= most && has_filled_up(&job, i + 1)) {
      out.log_det += finish_full_rows(memory, &job, i + 1, least);
      out.total = if_full;
      break;
    }
    const int32_t own = (int32_t)(pairs.start[i + 1] - pairs.start[i]), count = gather_row(&job, i);
    if (!(job.sum[i] > least[i] / 2)) return (threshold_fill){.log_det = NAN};
    if ((double)out.total > most) return (threshold_fill){.log_det = INFINITY};
    out.log_det += log(job.sum[i]);
    finish_row(&job, i, own, count, limit);
    out.total += job.rows[i].length - (own - 1);
    if (i % BETWEEN_INTERRUPTS == 0) host_check_interrupt();
  }
  list_fill(memory, &job, pairs, &out);
  return out;
}
