#include "numeric/triangle.h"

#include "numeric/linalg.h"
#include "numeric/threads.h"

/* Columns written together: mirrored reads then use whole cache lines. */
enum { PANEL = 32, ROW_BAND = 256 };

typedef struct {
  idx_t n;
  const double *from, *scale;
  double *to;
  triangle source, target;
} pass;

static void run_pass(pass *job, idx_t chunk, parallel_body *body) {
  const double nanoseconds = 0.4 * (double)job->n * (double)job->n;
  parallel_for(threads_for(nanoseconds), job->n, chunk, nanoseconds, body, job);
}

static void copy_panel(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const pass *job = context;
  const idx_t n = job->n;
  const bool lower = job->target == LOWER, mirrored = job->source != job->target;
  const idx_t row_step = mirrored ? n : 1, column_step = mirrored ? 1 : n;
  const idx_t band = mirrored ? PANEL : n;
  for (idx_t top = lower ? begin : 0; top < (lower ? n : end); top += band)
    for (idx_t j = begin; j < end; j++) {
      const idx_t first = lower ? idx_max(top, j) : top;
      const idx_t last = idx_min(top + band, lower ? n : j + 1);
      const double *from = job->from + j * column_step, *scale = job->scale;
      double *to = job->to + j * n;
      if (scale)
        for (idx_t i = first; i < last; i++) to[i] = from[i * row_step] * scale[i] * scale[j];
      else
        for (idx_t i = first; i < last; i++) to[i] = from[i * row_step];
    }
}

void triangle_copy(idx_t n, const double *from, triangle source, const double *scale, double *to,
                   triangle target) {
  run_pass(&(pass){n, from, scale, to, source, target}, PANEL, copy_panel);
}

static void clear_below(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const pass *job = context;
  for (idx_t j = begin; j < end; j++) vec_zero(job->n - j - 1, job->to + j * job->n + j + 1);
}

void triangle_flip_up(idx_t n, double *matrix) {
  triangle_copy(n, matrix, LOWER, NULL, matrix, UPPER);
  run_pass(&(pass){.n = n, .to = matrix}, PANEL, clear_below);
}

static void row_squares(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const pass *job = context;
  vec_zero(end - begin, job->to + begin);
  for (idx_t j = 0; j < end; j++) {
    const idx_t first = idx_max(begin, j + 1);
    const double *column = job->from + j * job->n + first;
    add_row_products(end - first, 1, 1, column, column, 0, job->to + first);
  }
}

void triangle_row_squares(idx_t n, const double *lower, double *out) {
  run_pass(&(pass){.n = n, .from = lower, .to = out}, ROW_BAND, row_squares);
}

static void column_squares(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const pass *job = context;
  for (idx_t j = begin; j < end; j++) {
    const double *below = job->from + j * job->n + j + 1;
    job->to[j] = vec_dot(job->n - j - 1, below, below);
  }
}

void triangle_column_squares(idx_t n, const double *lower, double *out) {
  run_pass(&(pass){.n = n, .from = lower, .to = out}, PANEL, column_squares);
}
