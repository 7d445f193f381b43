/* A term whose precision is given on a graph. Its own exact factor gives log|Q| and products with
 * the prior covariance. Where a set of nodes sums to zero, R is singular: the factor then pins one
 * node of the set, and taking out the set's mean undoes that exactly. */
#include "covariance/sparse/incomplete.h"
#include "covariance/sparse/lanes.h"
#include "covariance/sparse/term.h"
#include "numeric/linalg.h"

#include <math.h>

/* Added to a singular diagonal in A, as a share of it, for the sets that no row observes. It leaves
 * six digits to their variances, and changes the likelihood by about itself times the nodes. */
static const double RIDGE = 1e-10;

typedef struct {
  term base;
  factor_pattern pattern;
  int32_t *place, *slot;     /* per node and per pair */
  int32_t *pinned, *members; /* per set, from 1: the place of its pinned node, and its size */
  double *factor;            /* of Q times `scale` */
  double *precision;         /* per pair */
  double scale, mixing, unscaled_log_det;
} graph_state;

static void find_sets(graph_state *self) {
  const graph_matrix own = self->base.structure.graph;
  self->pinned = arena_keep(self->base.memory, 2 * ((idx_t)own.components + 1), sizeof(int32_t));
  self->members = self->pinned + own.components + 1;
  for (int c = 0; c <= own.components; c++) {
    self->pinned[c] = INT32_MAX;
    self->members[c] = 0;
  }
  for (idx_t i = 0; i < own.pairs.rows; i++) {
    const int32_t c = own.component[i];
    self->pinned[c] = (int32_t)idx_min(self->pinned[c], self->place[i]);
    self->members[c]++;
  }
}

static void build_pattern(term *base) {
  graph_state *self = (graph_state *)base;
  arena *memory = base->memory;
  base->pairs = base->structure.graph.pairs;
  const idx_t count = pair_count(base->pairs);
  const arena_mark mark = arena_save(memory);
  entry_list entries = entries_new(memory, count);
  entries_add_pairs(&entries, base->pairs, 0);
  self->place = arena_keep(memory, base->size + count, sizeof(int32_t));
  self->slot = self->place + base->size;
  minimum_degree_places(memory, base->size, entries, INT32_MAX, self->place);
  exact_factor_cost(memory, base->size, entries, INT32_MAX, self->place);
  move_entries(entries, self->place);
  self->pattern = factor_pattern_build(memory, base->size, entries, true, 0);
  find_slots(&self->pattern, entries, self->slot);
  arena_release(memory, mark);
  self->factor = arena_keep_doubles(memory, pair_count(self->pattern.pairs));
  self->precision = arena_keep_doubles(memory, count);
  self->mixing = NAN;
  find_sets(self);
}

static bool is_pinned(const graph_state *self, idx_t i) {
  const int32_t c = self->base.structure.graph.component[i];
  return c > 0 && self->pinned[c] == self->place[i];
}

/* By the matrix-tree theorem, the product of a set's eigenvalues other than 0 is its size times the
 * determinant without one node. The pin's own pivot is the pin. */
static void factorize(graph_state *self) {
  const term *base = &self->base;
  const graph_matrix own = base->structure.graph;
  double correction = 0;
  vec_zero(pair_count(self->pattern.pairs), self->factor);
  for (idx_t e = 0; e < pair_count(own.pairs); e++)
    self->factor[self->slot[e]] += self->precision[e];
  for (idx_t i = 0; i < base->size; i++) {
    if (!is_pinned(self, i)) continue;
    double *diagonal = self->factor + self->slot[own.pairs.start[i]];
    correction += log(self->members[own.component[i]] / *diagonal);
    *diagonal *= 2;
  }
  self->unscaled_log_det =
      correction + incomplete_factorize(base->memory, &self->pattern,
                                        arena_zeros(base->memory, base->size), self->factor);
  if (isfinite(self->unscaled_log_det)) return;
  self->mixing = NAN;
  host_fail("numerical",
            "The precision of a graph term is not positive definite. Check the matrix.");
}

static void update(term *base) {
  graph_state *self = (graph_state *)base;
  const term_structure *own = &base->structure;
  const pair_list pairs = base->pairs;
  const arena_mark mark = arena_save(base->memory);
  double *values = arena_doubles(base->memory, kernel_parameter_count(own->kernel));
  kernel_get_parameters(own->kernel, values);
  self->scale = 1;
  for (int k = 0; k < own->scales.count; k++) self->scale *= values[own->scales.index[k]];
  const double mixing = own->graph.odds < 0 ? 1 : 1 / (1 + 1 / values[own->graph.odds]);
  if (mixing != self->mixing) {
    self->mixing = mixing;
    for (idx_t e = 0; e < pair_count(pairs); e++)
      self->precision[e] = mixing * own->graph.values[e];
    for (idx_t i = 0; i < base->size; i++) self->precision[pairs.start[i]] += 1 - mixing;
    factorize(self);
    for (idx_t i = 0; i < base->size; i++)
      if (own->graph.component[i] > 0) self->precision[pairs.start[i]] *= 1 + RIDGE;
  }
  arena_release(base->memory, mark);
  for (idx_t i = 0; i < base->size; i++)
    base->innovation[i] = 1 / (self->scale * self->factor[self->slot[pairs.start[i]]]);
  base->log_det =
      self->unscaled_log_det - (double)(base->size - own->graph.components) * log(self->scale);
}

static void fill_precision(const term *base, double *out) {
  const graph_state *self = (const graph_state *)base;
  for (idx_t e = 0; e < pair_count(base->pairs); e++) out[e] = self->precision[e] / self->scale;
}

static void multiply(const term *base, int lanes, const double *x, double *out) {
  const graph_state *self = (const graph_state *)base;
  const pair_list pairs = base->pairs;
  vec_zero(base->size * lanes, out);
  for (idx_t i = 0; i < base->size; i++) {
    const idx_t first = pairs.start[i], count = pairs.start[i + 1] - first;
    gather_sum(count, pairs.partner + first, self->precision + first, x, out + i * lanes, lanes);
    scatter_add(count - 1, pairs.partner + first + 1, self->precision + first + 1, x + i * lanes,
                out, lanes);
  }
  for (idx_t i = 0; i < base->size * lanes; i++) out[i] /= self->scale;
}

void graph_centre(const term *base, int lanes, double *x, double *scratch) {
  const graph_state *self = (const graph_state *)base;
  const graph_matrix own = base->structure.graph;
  vec_zero((idx_t)own.components * lanes, scratch);
  for (int taking = 0; taking < 2; taking++)
    for (idx_t i = 0; i < own.pairs.rows; i++) {
      const idx_t set = own.component[i];
      for (idx_t l = 0; set > 0 && l < lanes; l++) {
        double *sum = scratch + (set - 1) * lanes + l;
        if (taking)
          x[i * lanes + l] -= *sum / self->members[set];
        else
          *sum += x[i * lanes + l];
      }
    }
}

static void solve(const term *base, int lanes, double *x) {
  const graph_state *self = (const graph_state *)base;
  const arena_mark mark = arena_save(base->memory);
  double *placed = arena_doubles(base->memory, base->size * lanes);
  graph_centre(base, lanes, x, placed);
  to_places(base->size, self->place, lanes, x, placed);
  incomplete_solve(self->pattern.pairs, self->factor, lanes, placed);
  from_places(base->size, self->place, lanes, placed, x);
  graph_centre(base, lanes, x, placed);
  for (idx_t i = 0; i < base->size * lanes; i++) x[i] *= self->scale;
  arena_release(base->memory, mark);
}

/* T' D^1/2 z, without the pins */
static void add_noise(const term *base, const double *normal, double *x) {
  const graph_state *self = (const graph_state *)base;
  const pair_list pairs = self->pattern.pairs;
  const arena_mark mark = arena_save(base->memory);
  double *placed = arena_zeros(base->memory, base->size);
  for (idx_t i = 0; i < base->size; i++) {
    const idx_t first = pairs.start[self->place[i]] + 1;
    const double own = is_pinned(self, i) ? 0 : normal[i] * sqrt(base->innovation[i]);
    placed[self->place[i]] += own;
    scatter_add(pairs.start[self->place[i] + 1] - first, pairs.partner + first,
                self->factor + first, &own, placed, 1);
  }
  for (idx_t i = 0; i < base->size; i++) x[i * LANES] += placed[self->place[i]];
  arena_release(base->memory, mark);
}

static void add_outer_products(const term *base, int lanes, const double *left, const double *right,
                               double *out) {
  const pair_list pairs = base->pairs;
  for (idx_t i = 0; i < base->size; i++)
    for (idx_t e = pairs.start[i]; e < pairs.start[i + 1]; e++)
      for (idx_t l = 0, j = pairs.partner[e]; l < lanes; l++)
        out[e] += (left[i * lanes + l] * right[j * lanes + l] +
                   left[j * lanes + l] * right[i * lanes + l]) /
                  2;
}

static double unscaled_inverse_trace(const graph_state *self) {
  const pair_list pairs = self->pattern.pairs;
  const arena_mark mark = arena_save(self->base.memory);
  double *inverse = arena_doubles(self->base.memory, pair_count(pairs)), trace = 0;
  incomplete_inverse(self->base.memory, &self->pattern, self->factor, inverse);
  for (idx_t i = 0; i < pairs.rows; i++) trace += inverse[pairs.start[i]];
  arena_release(self->base.memory, mark);
  return trace;
}

/* With G for the posterior covariance plus the outer products, the derivative is
 * (d log|Q| - trace(G dQ)) / 2. In a scale dQ = -Q, and in the odds (1 - rho) (Q - I / scale). */
/* NOLINTNEXTLINE(readability-non-const-parameter): the table fixes this signature. */
static void gradient(term *base, const quadratic_terms *terms, double *u_adjoint, double *out) {
  (void)u_adjoint;
  const graph_state *self = (graph_state *)base;
  const term_structure *own = &base->structure;
  term_visit_quadratic(base, terms, add_outer_products, base->work);
  double with_q = 2 * vec_dot(pair_count(base->pairs), base->work, self->precision), trace = 0;
  for (idx_t i = 0; i < base->size; i++) {
    const idx_t diagonal = base->pairs.start[i];
    with_q -= base->work[diagonal] * self->precision[diagonal];
    trace += base->work[diagonal];
  }
  const double in_scale = (with_q / self->scale - (double)(base->size - own->graph.components)) / 2;
  for (int k = 0; k < own->scales.count; k++) out[own->scales.index[k]] += in_scale;
  if (own->graph.odds >= 0)
    out[own->graph.odds] +=
        (1 - self->mixing) * ((trace / self->scale - unscaled_inverse_trace(self)) / 2 - in_scale);
}

static const term_methods methods = {build_pattern, update,    fill_precision, multiply,
                                     solve,         add_noise, gradient};

term *graph_term(arena *memory) {
  graph_state *self = arena_keep(memory, 1, sizeof *self);
  self->base.methods = &methods;
  return &self->base;
}
