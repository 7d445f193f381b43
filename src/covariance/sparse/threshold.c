/* A left-looking factorization: each row gathers what the rows eliminated before it subtract, and
 * then keeps its large entries. On the pattern that this leaves, incomplete_factorize() gives the
 * same factor. */
#include "covariance/sparse/elimination.h"
#include "covariance/sparse/pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BETWEEN_INTERRUPTS = 256 };

/* A finished row of the Cholesky factor, with its partners in rising order. The first `unused` are
 * still to be eliminated, and the row waits in the list of the last of those. */
typedef struct {
  int32_t *partner;
  double *value;
  int32_t length, unused, next;
} factor_row;

typedef struct {
  factor_row *rows;
  int32_t *first_waiting, *seen, *touched;
  double *sum;
  pool partners, values;
} factorization;

static void wait_for_partner(const factorization *job, int32_t r) {
  factor_row *row = &job->rows[r];
  if (row->unused == 0) return;
  int32_t *first = &job->first_waiting[row->partner[row->unused - 1]];
  row->next = *first;
  *first = r;
}

/* Subtracts from `sum` for row i, adds to the `count` touched entries, and returns their number. */
static int32_t gather_updates(const factorization *job, int32_t i, int32_t count) {
  int32_t *restrict seen = job->seen, *restrict touched = job->touched;
  double *restrict sum = job->sum;
  for (int32_t r = job->first_waiting[i], next = 0; r >= 0; r = next) {
    factor_row *row = &job->rows[r];
    const int32_t length = row->unused--;
    const double own = row->value[length - 1];
    for (int32_t k = 0; k < length; k++) {
      const int32_t j = row->partner[k];
      sum[j] -= own * row->value[k];
      touched[count] = j;
      count += seen[j] != i;
      seen[j] = i;
    }
    next = row->next;
    wait_for_partner(job, r);
  }
  return count;
}

static int rising(const void *a, const void *b) {
  return *(const int32_t *)a - *(const int32_t *)b;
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
  *row =
      (factor_row){pool_take(&job->partners, kept), pool_take(&job->values, kept), kept, kept, -1};
  int32_t *partners = job->touched + 1;
  qsort(partners, (size_t)kept, sizeof(int32_t), rising);
  const double scale = 1 / sqrt(pivot);
  for (int32_t k = 0; k < kept; k++) {
    row->partner[k] = partners[k];
    row->value[k] = scale * job->sum[partners[k]];
    job->sum[partners[k]] = 0;
  }
  wait_for_partner(job, i);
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
  int32_t *lists = arena_alloc(memory, 3 * n + 1, sizeof *lists);
  memset(lists, -1, (size_t)(2 * n) * sizeof *lists);
  factorization job = {arena_alloc(memory, n, sizeof(factor_row)),
                       lists,
                       lists + n,
                       lists + 2 * n,
                       arena_zeros(memory, n),
                       {memory, sizeof(int32_t), NULL, 0},
                       {memory, sizeof(double), NULL, 0}};
  threshold_fill out = {0};
  for (int32_t i = (int32_t)n - 1; i >= 0; i--) {
    int32_t own = 0;
    for (idx_t e = pairs.start[i]; e < pairs.start[i + 1]; e++) {
      const int32_t j = job.touched[own++] = pairs.partner[e];
      job.seen[j] = i;
      job.sum[j] = values[e];
    }
    const int32_t count = gather_updates(&job, i, own);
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
