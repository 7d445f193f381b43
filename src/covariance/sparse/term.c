/* What all kinds of term share: the low-rank part, the nugget, and products with the prior. */
#include "covariance/sparse/term.h"

#include "covariance/sparse/lanes.h"
#include "numeric/linalg.h"

#include <float.h>
#include <math.h>

enum { ROWS_AT_ONCE = 256, TILE = 32 };
/* The step, in coordinates, of the differences that give curvature. */
static const double DIFFERENCE_STEP = 1e-3;

term *term_create(arena *memory, term_structure structure) {
  term *self = structure.graph.pairs.rows > 0 ? graph_term(memory)
               : structure.sets.count > 0     ? vecchia_term(memory)
                                              : NULL;
  const term_methods *methods = self ? self->methods : NULL;
  if (!self) self = arena_keep(memory, 1, sizeof *self);
  const idx_t count = structure.locations.n;
  *self =
      (term){methods, memory, structure, .size = methods ? count : 0, .rank = structure.part.rank};
  self->u = arena_keep_doubles(memory, count * self->rank);
  self->innovation = arena_keep_doubles(memory, self->size);
  return self;
}

/* `from` is rows x columns. */
static void transpose(idx_t rows, idx_t columns, const double *from, double *to) {
  for (idx_t top = 0; top < rows; top += TILE)
    for (idx_t j = 0; j < columns; j++)
      for (idx_t i = top; i < idx_min(top + TILE, rows); i++)
        to[j + i * columns] = from[i + j * rows];
}

void term_update(term *self) {
  if (has_graph(self)) return;
  const term_structure *own = &self->structure;
  const idx_t count = own->locations.n;
  const arena_mark mark = arena_save(self->memory);
  double *scratch = arena_doubles(self->memory, count * idx_max(self->rank, 1)), total = 0;
  low_rank_update(self->memory, own->part);
  low_rank_basis(self->memory, own->part, own->locations, scratch);
  transpose(count, self->rank, scratch, self->u);
  kernel_fill_diagonal(self->memory, own->kernel, own->locations, scratch);
  for (idx_t i = 0; i < count; i++) total += scratch[i];
  arena_release(self->memory, mark);
  if (!isfinite(total))
    host_fail("numerical", "The covariance overflows. Give the `kernel` a smaller variance.");
  self->nugget = fmax(own->nugget + NUGGET_GUARD * total / (double)count, sqrt(DBL_MIN));
}

typedef struct {
  residual_process process;
  pair_list pairs;
  double *out;
} residual_job;

static void subtract_low_rank(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const residual_job *job = context;
  const idx_t rank = job->process.rank, *start = job->pairs.start;
  const double *u = job->process.u;
  for (idx_t i = begin; i < end; i++) {
    job->out[start[i]] += job->process.nugget;
    for (idx_t e = start[i]; rank > 0 && e < start[i + 1]; e++)
      job->out[e] -= vec_dot(rank, u + i * rank, u + job->pairs.partner[e] * rank);
  }
}

void residual_fill(arena *memory, residual_process process, pair_list pairs, double *out) {
  kernel_fill_pairs(memory, process.kernel, process.x, pairs, out);
  const double nanoseconds = 0.2 * (double)(pair_count(pairs) * process.rank);
  parallel_for(threads_for(nanoseconds), pairs.rows, ROWS_AT_ONCE, nanoseconds, subtract_low_rank,
               &(residual_job){process, pairs, out});
}

static void prior_product(const term *self, idx_t k, const double *columns, idx_t ld, int lanes,
                          double *out) {
  vec_zero(self->size * lanes, out);
  map_add_transposed(&self->structure.map, k, columns, ld, lanes, out);
  self->methods->solve(self, lanes, out);
}

void term_visit_quadratic(const term *self, const quadratic_terms *terms, quadratic_visitor *visit,
                          double *out) {
  for (; terms; terms = terms->next) {
    const arena_mark mark = arena_save(self->memory);
    const int lanes = lanes_for(terms->count);
    const bool square = terms->left == terms->right;
    double *left = arena_doubles(self->memory, self->size * lanes);
    double *right = square ? left : arena_doubles(self->memory, self->size * lanes);
    for (idx_t j = 0; j < terms->count; j += lanes) {
      const idx_t k = idx_min(lanes, terms->count - j);
      prior_product(self, k, terms->left + j * terms->ld, terms->ld, lanes, left);
      if (!square) prior_product(self, k, terms->right + j * terms->ld, terms->ld, lanes, right);
      visit(self, lanes, left, right, out);
      host_check_interrupt();
    }
    arena_release(self->memory, mark);
  }
}

void term_basis(const term *self, double *out) {
  const row_map *map = &self->structure.map;
  for (idx_t i = 0; i < map->n; i += TILE)
    for (idx_t j = 0; j < self->rank; j++)
      for (idx_t row = i; row < idx_min(i + TILE, map->n); row++) {
        double sum = 0;
        for (int a = 0; a < map->width; a++)
          sum += map_weight(map, row, a) * self->u[map_effect(map, row, a) * self->rank + j];
        out[row + j * map->n] = sum;
      }
}

void term_basis_gradient(const term *self, const double *in_basis, const double *in_u,
                         double *gradient) {
  const term_structure *own = &self->structure;
  const idx_t count = own->locations.n, n = own->map.n;
  const arena_mark mark = arena_save(self->memory);
  double *u = arena_doubles(self->memory, 2 * count * self->rank),
         *adjoint = u + count * self->rank;
  transpose(self->rank, count, self->u, u);
  transpose(self->rank, count, in_u, adjoint);
  for (idx_t j = 0; j < self->rank; j++)
    map_add_transposed(&own->map, 1, in_basis + j * n, n, 1, adjoint + j * count);
  low_rank_gradient(self->memory, own->part, own->locations, u, adjoint, gradient);
  arena_release(self->memory, mark);
}

/* out = (u u' + Q^-1) x at the locations */
static void covariance_product(const term *self, const double *x, double *out) {
  const idx_t count = self->structure.locations.n, rank = self->rank;
  vec_zero(count, out);
  vec_copy(self->size, x, out);
  if (self->methods) self->methods->solve(self, 1, out);
  if (rank == 0) return;
  double *projected = arena_doubles(self->memory, rank);
  mat_multiply("NN", rank, 1, count, 1, self->u, rank, x, count, 0, projected, rank);
  mat_multiply("TN", count, 1, rank, 1, self->u, rank, projected, rank, 1, out, count);
}

static void move_to(term *self, kernel *whole, const double *values) {
  kernel_set_parameters(whole, values);
  term_update(self);
  if (self->methods) self->methods->update(self);
}

/* By differences: carrying a derivative through every clique would cost as much as rebuilding. */
void term_derivative_products(term *self, kernel *whole, const double *a, double *out) {
  const term_structure *own = &self->structure;
  const idx_t count = own->locations.n, n = own->map.n;
  const arena_mark mark = arena_save(self->memory);
  double *values = arena_doubles(self->memory, kernel_parameter_count(whole));
  double *summed = arena_zeros(self->memory, 3 * count), *centre = summed + count,
         *moved = centre + count;
  kernel_get_parameters(whole, values);
  map_add_transposed(&own->map, 1, a, n, 1, summed);
  covariance_product(self, summed, centre);
  for (int p = 0; p < own->parameters.count; p++) {
    const int j = own->parameters.index[p];
    if (index_list_has(own->scales, j)) {
      map_add(&own->map, 1, 1, centre, out + j * n, n);
      continue;
    }
    const double value = values[j];
    const bool positive = kernel_parameter_is_positive(whole, j);
    /* A real parameter may have units, and only its own size to tell them. */
    const double step =
        positive ? DIFFERENCE_STEP : sqrt(DBL_EPSILON) * (value != 0 ? fabs(value) : 1);
    values[j] = positive ? value * exp(step) : value + step;
    move_to(self, whole, values);
    values[j] = value;
    covariance_product(self, summed, moved);
    for (idx_t i = 0; i < count; i++) moved[i] = (moved[i] - centre[i]) / step;
    map_add(&own->map, 1, 1, moved, out + j * n, n);
  }
  if (own->parameters.count > own->scales.count) move_to(self, whole, values);
  arena_release(self->memory, mark);
}
