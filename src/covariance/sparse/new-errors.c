#include "covariance/sparse/new-errors.h"

#include "covariance/sparse/lanes.h"
#include "numeric/linalg.h"

#include <math.h>
#include <string.h>

enum { PIVOTS_AT_ONCE = 256, ROWS_AT_ONCE = 256 };
/* The errors of close points are nearly the same, so their correlation matrix may be singular. */
static const jitter_policy PIVOT_JITTER = {1e-10, 1e-10, 10, 10};

typedef struct {
  arena *memory;
  residual_process process;
  cliques sets;
  const double *columns;
} error_job;

error_correlation error_correlation_new(arena *memory, idx_t count, idx_t rank) {
  return (error_correlation){count, rank, arena_zeros(memory, count * rank),
                             arena_doubles(memory, count)};
}

/* The covariances of all the points with k errors, but for the low-rank part. */
static double *point_covariances(const error_job *job, idx_t first, idx_t k) {
  const points x = job->process.x;
  const idx_t width = job->sets.width, entries = k * width;
  const int32_t *member = job->sets.member + first * width;
  const double *weight = job->columns + first * width;
  double *out = arena_zeros(job->memory, x.n * k);
  int32_t *place = arena_alloc(job->memory, x.n + entries, sizeof *place), *rows = place + x.n;
  memset(place, -1, (size_t)x.n * sizeof *place);
  int32_t count = 0;
  for (idx_t e = 0; e < entries; e++) {
    if (member[e] < 0) continue;
    out[member[e] + e / width * x.n] = weight[e] * job->process.nugget;
    if (place[member[e]] >= 0) continue;
    place[member[e]] = count;
    rows[count++] = member[e];
  }
  const points used =
      points_gather(x, count, rows, arena_doubles(job->memory, (idx_t)count * x.columns));
  double *cross = arena_doubles(job->memory, (idx_t)count * ROWS_AT_ONCE);
  for (idx_t row = 0; row < x.n; row += ROWS_AT_ONCE) {
    const idx_t m = idx_min(ROWS_AT_ONCE, x.n - row);
    kernel_fill_cross(job->memory, job->process.kernel, points_slice(x, row, m), used, cross);
    for (idx_t e = 0; e < entries; e++)
      if (member[e] >= 0)
        vec_add_scaled(m, weight[e], cross + place[member[e]] * m, out + row + e / width * x.n);
  }
  return out;
}

/* Adds to out[c] the part of error c in some values at the points, which lie `stride` apart. */
static void add_errors(const error_job *job, const double *values, idx_t stride, double *out) {
  const cliques sets = job->sets;
  for (idx_t c = 0; c < sets.count; c++)
    for (idx_t e = c * sets.width + clique_padding(sets, c); e < (c + 1) * sets.width; e++)
      out[c] += job->columns[e] * values[sets.member[e] * stride];
}

static void fill_covariances(const error_job *job, error_correlation self) {
  const idx_t m = self.count, rank = job->process.rank;
  for (idx_t first = 0; first < self.rank; first += PIVOTS_AT_ONCE) {
    const arena_mark mark = arena_save(job->memory);
    const idx_t k = idx_min(PIVOTS_AT_ONCE, self.rank - first);
    const double *found = point_covariances(job, first, k);
    for (idx_t j = 0; j < k; j++)
      add_errors(job, found + j * job->process.x.n, 1, self.loadings + (first + j) * m);
    arena_release(job->memory, mark);
    host_check_interrupt();
  }
  if (rank == 0) return;
  double *u = arena_zeros(job->memory, m * rank);
  for (idx_t j = 0; j < rank; j++) add_errors(job, job->process.u + j, rank, u + j * m);
  mat_multiply("NT", m, self.rank, rank, -1, u, m, u, m, 1, self.loadings, m);
}

void error_correlation_fill(arena *memory, residual_process process, cliques sets,
                            const double *columns, error_correlation self) {
  const arena_mark mark = arena_save(memory);
  const idx_t m = self.count, rank = self.rank;
  fill_covariances(&(error_job){memory, process, sets, columns}, self);
  double *factor = arena_doubles(memory, rank * rank);
  mat_copy(rank, rank, self.loadings, m, factor, rank);
  for (idx_t i = 0; i < m; i++) self.sd[i] = 1;
  cholesky_with_jitter(rank, factor, NULL, self.sd, PIVOT_JITTER);
  whiten_rows((cholesky_factor){factor, rank, false}, m, self.loadings, m);
  add_row_products(m, rank, -1, self.loadings, self.loadings, m, self.sd);
  for (idx_t i = 0; i < m; i++) self.sd[i] = sqrt(fmax(self.sd[i], 0));
  arena_release(memory, mark);
}

/* x = diag(sd) x */
static void scale_by_sd(error_correlation self, double *x) {
  for (idx_t e = 0; e < self.count * LANES; e++) x[e] *= self.sd[e / LANES];
}

/* x += loadings shared', for a k x rank matrix */
static void add_shared(error_correlation self, idx_t k, const double *shared, double *x) {
  mat_multiply("NT", k, self.count, self.rank, 1, shared, k, self.loadings, self.count, 1, x,
               LANES);
}

void error_correlation_impose(arena *memory, error_correlation self, idx_t k, double *x) {
  if (self.rank == 0) return;
  const arena_mark mark = arena_save(memory);
  double *normal = arena_doubles(memory, k * self.rank);
  host_draw_normal(k * self.rank, normal);
  scale_by_sd(self, x);
  add_shared(self, k, normal, x);
  arena_release(memory, mark);
}

void error_correlation_multiply(arena *memory, error_correlation self, idx_t k, double *x) {
  if (self.rank == 0) return;
  const arena_mark mark = arena_save(memory);
  double *shared = arena_doubles(memory, k * self.rank);
  mat_multiply("NN", k, self.rank, self.count, 1, x, LANES, self.loadings, self.count, 0, shared,
               k);
  scale_by_sd(self, x);
  scale_by_sd(self, x);
  add_shared(self, k, shared, x);
  arena_release(memory, mark);
}
