/* A term whose precision is Vecchia's L L'. That is exact where each clique holds all the earlier
 * effects that matter: in groups, and along a Markov series. */
#include "covariance/sparse/term.h"
#include "covariance/sparse/vecchia.h"
#include "numeric/linalg.h"

#include <math.h>

enum { CLIQUES_AT_ONCE = 512, COLUMNS_AT_ONCE = 64 };

typedef struct {
  term base;
  pattern graph;
  double *columns; /* L */
} vecchia;

static void build_pattern(term *base) {
  vecchia *self = (vecchia *)base;
  const cliques sets = base->structure.sets;
  const arena_mark mark = arena_save(base->memory);
  self->graph = pattern_build(base->memory, arena_keep, sets.count, sets);
  arena_release(base->memory, mark);
  base->pairs = self->graph.pairs;
  self->columns = arena_keep_doubles(base->memory, sets.count * sets.width);
}

static void fill_residual(const term *self) {
  const residual_process process = {self->structure.kernel, self->structure.locations, self->rank,
                                    self->u, self->nugget};
  residual_fill(self->memory, process, self->pairs, self->work);
}

static void update(term *base) {
  vecchia *self = (vecchia *)base;
  fill_residual(base);
  vecchia_columns(base->memory, &self->graph, base->work, base->nugget, self->columns);
  base->log_det = 0;
  for (idx_t i = 0; i < base->size; i++) {
    const double root = self->columns[(i + 1) * self->graph.sets.width - 1];
    base->innovation[i] = root * root;
    base->log_det += log(root * root);
  }
}

static void fill_precision(const term *base, double *out) {
  const vecchia *self = (const vecchia *)base;
  pattern_outer_products(&self->graph, self->columns, self->columns, out);
}

static void multiply(const term *base, int lanes, const double *x, double *out) {
  vecchia_precision_product(base->structure.sets, ((const vecchia *)base)->columns, lanes, x, out);
}

static void solve(const term *base, int lanes, double *x) {
  const double *columns = ((const vecchia *)base)->columns;
  vecchia_solve(base->structure.sets, columns, lanes, x);
  vecchia_solve_transposed(base->structure.sets, columns, lanes, x);
}

static void add_noise(const term *base, const double *normal, double *x) {
  const cliques sets = base->structure.sets;
  const double *columns = ((const vecchia *)base)->columns;
  for (idx_t c = 0; c < sets.count; c++)
    for (idx_t e = c * sets.width + clique_padding(sets, c); e < (c + 1) * sets.width; e++)
      x[(idx_t)sets.member[e] * LANES] += columns[e] * normal[c];
}

typedef struct {
  const vecchia *self;
  const double *left, *right;
  int lanes;
  double *out;
} terms_job;

INLINE void add_terms(const terms_job *job, idx_t c, int lanes) {
  const cliques sets = job->self->graph.sets;
  const idx_t first = c * sets.width + clique_padding(sets, c),
              count = (c + 1) * sets.width - first;
  const int32_t *member = sets.member + first;
  double left[LANES] = {0}, right[LANES] = {0};
  gather_sum(count, member, job->self->columns + first, job->left, left, lanes);
  gather_sum(count, member, job->self->columns + first, job->right, right, lanes);
  for (idx_t a = 0; a < count; a++) {
    const idx_t at = (idx_t)member[a] * lanes;
    double sum = 0;
    for (int l = 0; l < lanes; l++)
      sum += job->left[at + l] * right[l] + job->right[at + l] * left[l];
    job->out[first + a] += sum / 2;
  }
}

VECTORIZED static void add_terms_to_cliques(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const terms_job *job = context;
  for (idx_t c = begin; c < end; c++) {
    if (job->lanes == 1)
      add_terms(job, c, 1);
    else
      add_terms(job, c, LANES);
  }
}

/* Adds minus the quadratic terms' derivative in L. */
static void add_in_columns(const term *base, int lanes, const double *left, const double *right,
                           double *out) {
  terms_job job = {(const vecchia *)base, left, right, lanes, NULL};
  job.out = out;
  const double nanoseconds = 3 * (double)(base->size * base->structure.sets.width);
  parallel_for(threads_for(nanoseconds), base->size, CLIQUES_AT_ONCE, nanoseconds,
               add_terms_to_cliques, &job);
}

/* Leaves in `work` the derivative in the residual covariance of each listed pair. */
static void differentiate_residual(vecchia *self, const quadratic_terms *terms) {
  term *base = &self->base;
  const pattern *graph = &self->graph;
  const idx_t count = base->size, width = graph->sets.width;
  const arena_mark mark = arena_save(base->memory);
  /* Minus the derivative in L. */
  double *in_columns = arena_doubles(base->memory, count * width);
  pattern_multiply_columns(graph, base->work, self->columns, in_columns);
  for (idx_t last = width - 1; last < count * width; last += width)
    in_columns[last] -= 1 / self->columns[last];
  term_visit_quadratic(base, terms, add_in_columns, in_columns);
  /* A listed pair stands for two entries. */
  for (idx_t e = 0; e < count * width; e++) in_columns[e] *= -2;
  fill_residual(base);
  vecchia_reverse(base->memory, graph, base->work, base->nugget, self->columns, in_columns);
  pattern_outer_products(graph, in_columns, self->columns, base->work);
  for (idx_t i = 0; i < count; i++) base->work[graph->pairs.start[i]] /= 2;
  arena_release(base->memory, mark);
}

typedef struct {
  const term *self;
  double *adjoint; /* laid out as u */
} basis_job;

/* The residual subtracts u u'. Threads take different columns of u. */
static void differentiate_basis(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const basis_job *job = context;
  const term *self = job->self;
  const pair_list pairs = self->pairs;
  const idx_t rank = self->rank, k = end - begin;
  const double *u = self->u + begin;
  double *adjoint = job->adjoint + begin;
  for (idx_t i = 0; i < pairs.rows; i++)
    for (idx_t e = pairs.start[i]; e < pairs.start[i + 1]; e++) {
      const idx_t j = pairs.partner[e];
      vec_add_scaled(k, -self->work[e], u + j * rank, adjoint + i * rank);
      vec_add_scaled(k, -self->work[e], u + i * rank, adjoint + j * rank);
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): results are written through the job. */
static void gradient(term *base, const quadratic_terms *terms, double *u_adjoint, double *out) {
  const pair_list pairs = base->pairs;
  differentiate_residual((vecchia *)base, terms);
  const double nanoseconds = 0.4 * (double)(pair_count(pairs) * base->rank);
  parallel_for(threads_for(nanoseconds), base->rank, COLUMNS_AT_ONCE, nanoseconds,
               differentiate_basis, &(basis_job){base, u_adjoint});
  /* The nugget's guard follows the mean of the diagonal. */
  double trace = 0;
  for (idx_t i = 0; i < pairs.rows; i++) trace += base->work[pairs.start[i]];
  for (idx_t i = 0; i < pairs.rows; i++)
    base->work[pairs.start[i]] += trace * NUGGET_GUARD / (double)pairs.rows;
  kernel_contract_pairs(base->memory, base->structure.kernel, base->structure.locations, pairs,
                        base->work, out);
}

static const term_methods methods = {build_pattern, update,    fill_precision, multiply,
                                     solve,         add_noise, gradient};

term *vecchia_term(arena *memory) {
  vecchia *self = arena_keep(memory, 1, sizeof *self);
  self->base.methods = &methods;
  return &self->base;
}
