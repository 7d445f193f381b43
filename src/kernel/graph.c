/* Leaves whose covariance is the inverse of a sparse precision, looked up in a dense table. The
 * sparse back end reads the precision itself and never evaluates them, so the table is built late.
 * An input that is not the number of a node has no covariance with anything. */
#include "kernel/graph.h"
#include "kernel/distance.h"
#include "kernel/embed.h"
#include "numeric/linalg.h"

enum { ODDS = 1 };

/* Marks the table as out of date, in case its computation is interrupted. */
static double *open_table(const graph *g, struct graph_table *table, arena *memory) {
  const idx_t n = g->size;
  if (!table->values) {
    g->check_memory(g->size, g->covariance.values ? 2 : 1);
    table->values = arena_keep_doubles(memory, n * n);
  }
  table->odds = 0;
  vec_zero(n * n, table->values);
  return table->values;
}

static void add_precision(const graph *g, double weight, double *lower) {
  for (idx_t k = 0; k < g->entries; k++)
    lower[g->i[k] - 1 + (idx_t)(g->j[k] - 1) * g->size] += weight * g->x[k];
}

static void copy_lower_to_upper(idx_t n, double *a) {
  for (idx_t j = 0; j < n; j++)
    for (idx_t i = j + 1; i < n; i++) a[j + i * n] = a[i + j * n];
}

/* From a lower triangle to the upper triangle of its inverse. */
static void invert(idx_t n, double *a) {
  if (!cholesky_lower(n, a))
    host_fail("numerical", "The precision matrix of a graph is not positive definite.");
  invert_lower(n, a);
  copy_lower_to_upper(n, a);
  square_upper(n, a);
}

/* Adds `sign` times the projection on R's null space. */
static void add_null_projection(const graph *g, const double *members, double sign, double *a) {
  const idx_t n = g->size;
  for (idx_t j = 0; j < n; j++) {
    const int set = g->component[j];
    for (idx_t i = 0; set > 0 && i < n; i++)
      if (g->component[i] == set) a[i + j * n] += sign / members[set];
  }
}

/* The generalised inverse of R is (R + P)^-1 - P, where P projects on its null space. */
static void graph_tabulate(const node *self, arena *memory, bool with_derivatives) {
  (void)with_derivatives;
  graph *g = self->graph;
  if (g->covariance.odds > 0) return;
  double *table = open_table(g, &g->covariance, memory);
  const arena_mark mark = arena_save(memory);
  double *members = arena_zeros(memory, (idx_t)g->size + 1);
  for (idx_t i = 0; i < g->size; i++) members[g->component[i]]++;
  add_precision(g, 1, table);
  add_null_projection(g, members, 1, table);
  invert(g->size, table);
  add_null_projection(g, members, -1, table);
  arena_release(memory, mark);
  g->covariance.odds = 1; /* any positive number: this leaf has no odds */
}

static bool is_node(const graph *g, double code) {
  return code >= 1 && code <= g->size && code == (int)code;
}

static void look_up(const node *self, const pair_batch *batch, const double *table,
                    double *restrict out) {
  const graph *g = self->graph;
  const double variance = node_value(self, VARIANCE);
  double spare[BATCH];
  const double *left = left_column(batch, self->columns[0]);
  const double *right = right_column(batch, self->columns[0], spare);
  for (int i = 0; i < BATCH; i++) {
    out[i] = 0;
    if (!is_node(g, left[i]) || !is_node(g, right[i])) continue;
    const idx_t a = (idx_t)left[i] - 1, b = (idx_t)right[i] - 1;
    out[i] = variance * table[idx_min(a, b) + idx_max(a, b) * g->size];
  }
}

static void graph_evaluate(const node *self, const pair_batch *batch, double *restrict value) {
  look_up(self, batch, self->graph->covariance.values, value);
}

/* The numbers of nodes say nothing of which are near. */
static void graph_embed(const node *self, embedding *space, double share) {
  embed_groups(space, self->columns, 1, share);
}

#define GRAPH_TYPE                                                                                 \
  .width = 1, .has_graph = true, .nanoseconds = 3, .evaluate = graph_evaluate, .embed = graph_embed

const kernel_type graph_type = {
    .name = "graph",
    .label = "Graph",
    .parameters = {VARIANCE_PARAMETER},
    GRAPH_TYPE,
    .tabulate = graph_tabulate,
    .differentiate = differentiate_variance,
};

/* Leroux: C = (rho R + (1 - rho) I)^-1, with rho = odds / (1 + odds). Its derivative in log(odds)
 * is -rho (1 - rho) C (R - I) C = (1 - rho) (C^2 - C). */

static void leroux_tabulate(const node *self, arena *memory, bool with_derivatives) {
  graph *g = self->graph;
  const idx_t n = g->size;
  const double odds = node_value(self, ODDS);
  if (g->covariance.odds != odds) {
    double *table = open_table(g, &g->covariance, memory);
    add_precision(g, odds / (1 + odds), table);
    for (idx_t i = 0; i < n; i++) table[i + i * n] += 1 / (1 + odds);
    invert(n, table);
    for (idx_t j = 0; j < n; j++) /* the square needs both triangles */
      for (idx_t i = 0; i < j; i++) table[j + i * n] = table[i + j * n];
    g->covariance.odds = odds;
  }
  if (with_derivatives && g->square.odds != odds) {
    symmetric_add_square(n, n, 1, g->covariance.values, open_table(g, &g->square, memory));
    g->square.odds = odds;
  }
}

static void leroux_differentiate(const node *self, const pair_batch *batch, const double *value,
                                 const double *weight, const derivative_sink *sink) {
  const double rest = 1 / (1 + node_value(self, ODDS));
  double by_odds[BATCH];
  look_up(self, batch, self->graph->square.values, by_odds);
  EACH_PAIR(i) by_odds[i] = rest * (by_odds[i] - value[i]);
  deposit(sink, self->parameters[VARIANCE].first, weight, value);
  deposit(sink, self->parameters[ODDS].first, weight, by_odds);
}

const kernel_type leroux_type = {
    .name = "leroux",
    .label = "Leroux",
    .parameters = {VARIANCE_PARAMETER, {.name = "odds", .unit = "dimensionless"}},
    GRAPH_TYPE,
    .tabulate = leroux_tabulate,
    .differentiate = leroux_differentiate,
};
