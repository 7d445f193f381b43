#include "covariance/sparse/vecchia.h"

#include <math.h>

enum { CLIQUES_AT_ONCE = 16 * LANES };

typedef double lane_values[LANES];

typedef struct {
  const pattern *p;
  const double *covariance, *columns; /* `columns` is NULL on the way forward */
  double least_pivot;
  double *out;
  lane_values *scratch;
} clique_job;

static idx_t scratch_length(int width) {
  return triangular(width) + 2 * (idx_t)width;
}

/* One clique's lower triangle, by rows. Padding becomes the identity. */
INLINE void gather(const clique_job *job, idx_t c, int lane, lane_values *matrix) {
  const pattern *p = job->p;
  const int width = p->sets.width, padding = clique_padding(p->sets, c);
  prefetch_clique(p, job->covariance, c + 2);
  const uint16_t *offset = p->offset + c * triangular(width);
  for (int a = 0; a < width; a++) {
    const idx_t first = triangular(a);
    for (int b = 0; b < padding && b <= a; b++) matrix[first + b][lane] = a == b;
    if (a < padding) continue;
    const double *row = job->covariance + p->pairs.start[p->sets.member[c * width + a]];
    for (idx_t e = first + padding; e <= first + a; e++) matrix[e][lane] = row[offset[e]];
  }
}

/* In place, T D T' with T unit lower triangular; the diagonal receives 1 / D. */
INLINE void decompose(int width, double least_pivot, lane_values *matrix, lane_values *column) {
  for (int j = 0; j < width; j++) {
    double *inverse = matrix[triangular(j) + j];
    SIMD for (int l = 0; l < LANES; l++) inverse[l] =
        1 / (inverse[l] > least_pivot ? inverse[l] : least_pivot);
    for (int i = j + 1; i < width; i++) {
      lane_values *row = matrix + triangular(i), ratio;
      SIMD for (int l = 0; l < LANES; l++) {
        column[i][l] = row[j][l];
        ratio[l] = row[j][l] *= inverse[l];
      }
      for (int k = j + 1; k <= i; k++) {
        SIMD for (int l = 0; l < LANES; l++) row[k][l] -= ratio[l] * column[k][l];
      }
    }
  }
}

/* x = D^-1 T^-1 x */
INLINE void solve_down(int width, lane_values *matrix, lane_values *x) {
  for (int j = 0; j < width; j++) {
    for (int i = j + 1; i < width; i++) {
      SIMD for (int l = 0; l < LANES; l++) x[i][l] -= matrix[triangular(i) + j][l] * x[j][l];
    }
    for (int l = 0; l < LANES; l++) x[j][l] *= matrix[triangular(j) + j][l];
  }
}

/* x = T'^-1 x */
INLINE void solve_up(int width, lane_values *matrix, lane_values *x) {
  for (int i = width - 1; i > 0; i--)
    for (int j = 0; j < i; j++) {
      SIMD for (int l = 0; l < LANES; l++) x[j][l] -= matrix[triangular(i) + j][l] * x[i][l];
    }
}

/* With g the derivative in a column c, v = (g'c) c / 2 - K^-1 g. */
static void finish_reverse(const clique_job *job, idx_t c, int lane, lane_values *solved) {
  const int width = job->p->sets.width;
  const double *column = job->columns + c * width;
  double *out = job->out + c * width, along = 0;
  for (int a = 0; a < width; a++) along += out[a] * column[a] / 2;
  for (int a = 0; a < width; a++) out[a] = along * column[a] - solved[a][lane];
}

VECTORIZED static void solve_cliques(void *context, idx_t begin, idx_t end, int thread) {
  const clique_job *job = context;
  const int width = job->p->sets.width;
  lane_values *matrix = job->scratch + thread * scratch_length(width);
  lane_values *x = matrix + triangular(width);
  for (idx_t first = begin; first < end; first += LANES) {
    for (int l = 0; l < LANES; l++) gather(job, idx_min(first + l, end - 1), l, matrix);
    decompose(width, job->least_pivot, matrix, x + width);
    for (int l = 0; l < LANES; l++) {
      const double *given = job->out + idx_min(first + l, end - 1) * width;
      for (int a = 0; a < width; a++) x[a][l] = job->columns ? given[a] : 0;
      if (!job->columns) x[width - 1][l] = sqrt(matrix[triangular(width) - 1][l]);
    }
    if (job->columns) solve_down(width, matrix, x);
    solve_up(width, matrix, x);
    for (int l = 0; l < LANES && first + l < end; l++) {
      if (job->columns)
        finish_reverse(job, first + l, l, x);
      else
        for (int a = 0; a < width; a++) job->out[(first + l) * width + a] = x[a][l];
    }
  }
}

void vecchia_reverse(arena *memory, const pattern *p, const double *covariance, double nugget,
                     const double *columns, double *derivatives) {
  const arena_mark mark = arena_save(memory);
  const double width = p->sets.width;
  const double nanoseconds = (double)p->sets.count * width * width * (0.5 + width / 50);
  const int threads = threads_for(nanoseconds);
  /* No true pivot is below the nugget. */
  clique_job job = {
      p,       covariance,
      columns, nugget / 2,
      NULL,    arena_alloc(memory, threads * scratch_length(p->sets.width), sizeof(lane_values))};
  job.out = derivatives;
  parallel_for(threads, p->sets.count, CLIQUES_AT_ONCE, nanoseconds, solve_cliques, &job);
  arena_release(memory, mark);
}

void vecchia_columns(arena *memory, const pattern *p, const double *covariance, double nugget,
                     double *columns) {
  vecchia_reverse(memory, p, covariance, nugget, NULL, columns);
}

INLINE void precision_product(cliques sets, const double *columns, const double *x, double *out,
                              int lanes) {
  for (idx_t c = 0; c < sets.count; c++) {
    const int padding = clique_padding(sets, c);
    const idx_t first = c * sets.width + padding;
    double sum[LANES] = {0};
    gather_sum(sets.width - padding, sets.member + first, columns + first, x, sum, lanes);
    for (int l = 0; l < lanes; l++) out[c * lanes + l] = 0;
    scatter_add(sets.width - padding, sets.member + first, columns + first, sum, out, lanes);
  }
}

VECTORIZED static void any_precision_product(cliques sets, const double *columns, int lanes,
                                             const double *x, double *out) {
  if (lanes == 1)
    precision_product(sets, columns, x, out, 1);
  else
    precision_product(sets, columns, x, out, LANES);
}

void vecchia_precision_product(cliques sets, const double *columns, int lanes, const double *x,
                               double *out) {
  any_precision_product(sets, columns, lanes, x, out);
}

INLINE void substitute(cliques sets, const double *columns, bool transposed, double *x, int lanes) {
  for (idx_t k = 0; k < sets.count; k++) {
    const idx_t c = transposed ? k : sets.count - 1 - k, last = (c + 1) * sets.width - 1;
    const idx_t first = c * sets.width + clique_padding(sets, c);
    const double inverse = 1 / columns[last];
    double *own = x + (idx_t)sets.member[last] * lanes, sum[LANES] = {0};
    if (transposed) gather_sum(last - first, sets.member + first, columns + first, x, sum, lanes);
    for (int l = 0; l < lanes; l++) {
      own[l] = (own[l] - sum[l]) * inverse;
      sum[l] = -own[l];
    }
    if (!transposed) scatter_add(last - first, sets.member + first, columns + first, sum, x, lanes);
  }
}

VECTORIZED static void any_substitute(cliques sets, const double *columns, bool transposed,
                                      int lanes, double *x) {
  if (lanes == 1)
    substitute(sets, columns, transposed, x, 1);
  else
    substitute(sets, columns, transposed, x, LANES);
}

void vecchia_solve(cliques sets, const double *columns, int lanes, double *x) {
  any_substitute(sets, columns, false, lanes, x);
}

void vecchia_solve_transposed(cliques sets, const double *columns, int lanes, double *x) {
  any_substitute(sets, columns, true, lanes, x);
}
