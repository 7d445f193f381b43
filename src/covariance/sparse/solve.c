/* Solving with A, between the vectors of inference and interleaved vectors of all effects. */
#include "covariance/sparse/state.h"

#include "covariance/conjugate.h"

/* The number of the first term whose effects the vectors hold. */
static int first_held(const sparse *self) {
  return self->left_out > 0;
}

/* effects += the effects' part of k vectors */
static void add_held(const sparse *self, idx_t k, const double *vectors, int lanes,
                     double *effects) {
  vectors += self->base.n - self->left_out;
  for (idx_t i = self->left_out; i < self->effects; i++)
    for (idx_t j = 0; j < k; j++) effects[i * lanes + j] += vectors[i + j * self->base.size];
}

/* The effects' part of k vectors = scale * effects */
static void write_held(const sparse *self, idx_t k, int lanes, double scale, const double *effects,
                       double *vectors) {
  vectors += self->base.n - self->left_out;
  for (idx_t i = self->left_out; i < self->effects; i++)
    for (idx_t j = 0; j < k; j++) vectors[i + j * self->base.size] = scale * effects[i * lanes + j];
}

void sparse_read_effects(const sparse *self, idx_t k, const double *f, int lanes, double *effects) {
  vec_zero(self->effects * lanes, effects);
  add_held(self, k, f, lanes, effects);
  for (idx_t i = 0; i < self->left_out; i++) {
    const idx_t row = self->representative[i];
    double *own = effects + i * lanes;
    for (idx_t j = 0; j < k; j++) own[j] = f[row + j * self->base.size];
    for (int t = 1; t < self->structure.count; t++) {
      const term *other = self->terms[t];
      const row_map *map = &other->structure.map;
      for (int a = 0; other->size > 0 && a < map->width; a++)
        vec_add_scaled(k, -map_weight(map, row, a),
                       effects + (other->first + map_effect(map, row, a)) * lanes, own);
    }
  }
}

/* Writes the effects' part of k vectors such that, with Z' times their rows, it makes `totals`.
 * That is overwritten. */
static void write_remainder(const sparse *self, idx_t k, int lanes, double *totals,
                            double *vectors) {
  for (idx_t e = self->left_out * lanes; e < self->effects * lanes; e++) totals[e] = -totals[e];
  for (int t = first_held(self); t < self->structure.count; t++) {
    const term *own = self->terms[t];
    if (own->size > 0)
      map_add_transposed(&own->structure.map, k, vectors, self->base.size, lanes,
                         totals + own->first * lanes);
  }
  write_held(self, k, lanes, -1, totals, vectors);
}

void sparse_write_gradient(const sparse *self, idx_t k, int lanes, double *effects, double *g) {
  vec_zero(self->base.size * k, g);
  for (idx_t i = 0; i < self->left_out; i++)
    for (idx_t j = 0; j < k; j++)
      g[self->representative[i] + j * self->base.size] = effects[i * lanes + j];
  write_remainder(self, k, lanes, effects, g);
}

/* The rows of a leading term's effect must add up to its entry of Q u, which is accurate however
 * large W is. They split it as the Newton equation a = g - W f does. */
static void share_among_rows(const sparse *self, const double *g, const double *f, int lanes,
                             const double *totals, double *a, double *scratch) {
  const int32_t *cell = self->terms[0]->structure.map.cell;
  const idx_t n = self->base.n;
  for (idx_t i = 0; i < n; i++) a[i] = totals[(idx_t)cell[i] * lanes];
  if (self->left_out == n) return;
  vec_zero(self->left_out, scratch);
  for (idx_t i = 0; i < n; i++) scratch[cell[i]] += g[i] - self->weights[i] * f[i];
  for (idx_t i = 0; i < n; i++) {
    const int32_t count = self->multiplicity[cell[i]];
    if (count > 1) a[i] = g[i] - self->weights[i] * f[i] + (a[i] - scratch[cell[i]]) / count;
  }
}

void sparse_solve_effects(const sparse *self, int lanes, double *x, double *scratch) {
  const int32_t *place = self->structure.place;
  if (place) to_places(self->effects, place, lanes, x, scratch);
  incomplete_solve(self->pattern.pairs, self->factor, lanes, place ? scratch : x);
  sparse_correct_solve(self, lanes, x, scratch);
  if (place) from_places(self->effects, place, lanes, scratch, x);
  /* Conjugate gradients would magnify what rounding leaves of a constraint. */
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    if (has_graph(own)) graph_centre(own, lanes, x + own->first * lanes, scratch);
  }
}

typedef struct {
  const sparse *self;
  int lanes;
  const double *g;
  double *f, *a, *scratch;
} step_job;

/* Completes the pairs whose effects are `x`, which is overwritten. */
static void write_a(const step_job *job, idx_t first, idx_t k, double *x, double *product) {
  const sparse *self = job->self;
  const int lanes = job->lanes;
  const idx_t n = self->base.n, size = self->base.size;
  const double *g = job->g + first * size, *f = job->f + first * size;
  double *a = job->a + first * size;
  for (idx_t j = 0; self->left_out == 0 && j < k; j++)
    for (idx_t i = 0, ij = j * size; i < size; i++, ij++)
      a[ij] = g[ij] - (i < n ? self->weights[i] * f[ij] : 0);
  if (self->left_out == 0 && self->base.exact) return;
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    if (own->size > 0)
      own->methods->multiply(own, lanes, x + own->first * lanes, product + own->first * lanes);
  }
  for (idx_t j = 0; self->left_out > 0 && j < k; j++)
    share_among_rows(self, g + j * size, f + j * size, lanes, product + j, a + j * size, x);
  write_remainder(self, k, lanes, product, a);
}

static void step_columns(void *context, idx_t begin, idx_t end, int thread) {
  const step_job *job = context;
  const sparse *self = job->self;
  const int lanes = job->lanes;
  const idx_t size = self->base.size, k = end - begin, length = self->effects * lanes;
  const double *g = job->g + begin * size;
  double *f = job->f + begin * size, *x = job->scratch + 2 * length * thread, *scratch = x + length;
  vec_zero(length, x);
  add_held(self, k, g, lanes, x);
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    if (own->size > 0)
      map_add_transposed(&own->structure.map, k, g, size, lanes, x + own->first * lanes);
  }
  sparse_solve_effects(self, lanes, x, scratch);
  vec_zero(size * k, f);
  write_held(self, k, lanes, 1, x, f);
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    if (own->size > 0) map_add(&own->structure.map, k, lanes, x + own->first * lanes, f, size);
  }
  write_a(job, begin, k, x, scratch);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): results are written through the job. */
void sparse_step(covariance *base, idx_t k, const double *g, double *f, double *a) {
  const sparse *self = (sparse *)base;
  const arena_mark mark = arena_save(base->memory);
  const int lanes = k == 2 ? 1 : lanes_for(k); /* LANES vectors cost more than two single ones */
  const idx_t batches = (k + lanes - 1) / lanes;
  const idx_t work = pair_count(self->pattern.pairs) + base->n * self->structure.count;
  const double nanoseconds = 4 * (double)(work * batches);
  const int threads = (int)idx_min(batches, threads_for(nanoseconds));
  double *scratch = arena_doubles(base->memory, 2 * self->effects * lanes * threads);
  parallel_for(threads, k, lanes, nanoseconds, step_columns,
               &(step_job){self, lanes, g, f, a, scratch});
  arena_release(base->memory, mark);
}

void sparse_solve(covariance *base, idx_t k, const double *r, idx_t ld, double tolerance, double *f,
                  double *a) {
  const double *weights = ((sparse *)base)->weights;
  if (!base->exact) {
    iterative_solve(base, weights, k, r, ld, tolerance, f, a);
    return;
  }
  const arena_mark mark = arena_save(base->memory);
  double *g = arena_doubles(base->memory, base->size * k);
  for (idx_t j = 0; j < k; j++)
    for (idx_t i = 0; i < base->size; i++)
      g[i + j * base->size] = i < base->n ? weights[i] * r[i + j * ld] : 0;
  sparse_step(base, k, g, f ? f : arena_doubles(base->memory, base->size * k), a);
  arena_release(base->memory, mark);
}
