/* Reading the structure of a sparse approximation. Its long vectors count from 0, as C uses them in
 * place; its lists of columns and parameters count from 1. */
#include "ffi/sparse.h"

#include "numeric/linalg.h"

#include <limits.h>
#include <string.h>

static void require(bool sound) {
  if (!sound)
    host_fail("model_format", "The sparse structure of `model` is damaged. Fit it again.");
}

const bool *read_marks(arena *memory, const kernel *k, SEXP marks) {
  const int count = kernel_term_count(k);
  require(TYPEOF(marks) == LGLSXP && Rf_xlength(marks) == count);
  bool *chosen = arena_keep(memory, count, sizeof *chosen);
  for (int t = 0; t < count; t++) chosen[t] = LOGICAL_RO(marks)[t] == 1;
  return chosen;
}

/* `length` whole numbers from 0 to below `end`. */
static const int32_t *read_indices(SEXP x, idx_t length, idx_t end) {
  require(TYPEOF(x) == INTSXP && Rf_xlength(x) == length);
  const int32_t *values = INTEGER_RO(x);
  bool sound = true;
  for (idx_t i = 0; i < length; i++) sound &= values[i] >= 0 && values[i] < end;
  require(sound);
  return values;
}

static index_list read_positions(arena *memory, SEXP x, int most) {
  if (Rf_isNull(x)) return (index_list){0};
  require(Rf_xlength(x) <= most);
  const int32_t *values = read_indices(x, Rf_xlength(x), (idx_t)most + 1);
  int *index = arena_keep(memory, Rf_xlength(x), sizeof *index);
  for (int k = 0; k < Rf_length(x); k++) {
    require(values[k] > 0);
    index[k] = values[k] - 1;
  }
  return (index_list){Rf_length(x), index};
}

/* A list of the `counts` of each row's `partners`, none of which is a later row. */
static pair_list read_pairs(arena *memory, SEXP list, idx_t rows) {
  const int32_t *counts = read_indices(list_field(list, "counts"), rows, rows + 1);
  idx_t *start = arena_keep(memory, rows + 1, sizeof *start);
  start[0] = 0;
  for (idx_t i = 0; i < rows; i++) start[i + 1] = start[i] + counts[i];
  const int32_t *partner = read_indices(list_field(list, "partners"), start[rows], rows);
  bool sound = true;
  for (idx_t i = 0; i < rows; i++)
    for (idx_t e = start[i]; e < start[i + 1]; e++) sound &= partner[e] <= i;
  require(sound);
  return (pair_list){rows, start, partner};
}

static cliques read_cliques(SEXP member, idx_t count) {
  if (Rf_isNull(member)) return (cliques){0};
  require(TYPEOF(member) == INTSXP && Rf_isMatrix(member) && Rf_ncols(member) == count &&
          Rf_nrows(member) > 0 && Rf_nrows(member) <= MOST_NEIGHBOURS + 1);
  const cliques sets = {count, Rf_nrows(member), INTEGER_RO(member)};
  for (idx_t c = 0; c < count; c++) {
    const int32_t *clique = sets.member + c * sets.width;
    bool sound = clique[0] >= -1 && clique[sets.width - 1] == c;
    for (int a = 1; a < sets.width; a++)
      sound &= clique[a] > clique[a - 1] || (clique[a] == -1 && clique[a - 1] == -1);
    require(sound);
  }
  return sets;
}

static graph_matrix read_term_graph(arena *memory, SEXP list, idx_t nodes, int parameters) {
  if (Rf_isNull(list)) return (graph_matrix){0};
  graph_matrix out = {read_pairs(memory, list, nodes),
                      .component = read_indices(list_field(list, "component"), nodes, nodes + 1),
                      .odds = read_count(list_field(list, "odds"), 0, parameters, "odds") - 1};
  out.values = read_doubles(list_field(list, "values"), pair_count(out.pairs), "graph");
  for (idx_t i = 0; i < nodes; i++) {
    require(out.pairs.start[i + 1] > out.pairs.start[i] &&
            out.pairs.partner[out.pairs.start[i]] == i);
    out.components = (int)idx_max(out.components, out.component[i]);
  }
  return out;
}

/* A matrix of the columns that a term reads, as points with all `width` columns. The others are
 * never touched, and so take no memory. */
static points read_term_points(arena *memory, SEXP matrix, index_list columns, int width) {
  const points given = read_points(matrix, columns.count, "locations");
  double *storage = arena_keep_doubles(memory, given.n * width);
  for (int k = 0; k < columns.count; k++)
    vec_copy(given.n, given.x + k * given.n, storage + columns.index[k] * given.n);
  return (points){storage, given.n, given.n, width};
}

static map_rule read_rule(arena *memory, const kernel *k, int columns, SEXP list) {
  map_rule rule = {read_positions(memory, list_field(list, "columns"), columns),
                   read_positions(memory, list_field(list, "by"), columns),
                   .axis = read_positions(memory, list_field(list, "axis"), columns)};
  for (int d = 0; d < columns; d++)
    require(
        index_list_has(rule.columns, d) ||
        !(kernel_reads_column(k, d) || index_list_has(rule.by, d) || index_list_has(rule.axis, d)));
  if (rule.axis.count == 0) return rule;
  rule.origin = read_number(list_field(list, "origin"), "origin");
  rule.step = read_number(list_field(list, "step"), "step");
  rule.radius = read_number(list_field(list, "radius"), "radius");
  require(rule.axis.count <= 2 && rule.by.count <= 1 && rule.step > 0);
  return rule;
}

/* Rows that only stand for others bring their own `weights`, on all the effects. */
static row_map read_map(SEXP list, int width, idx_t n, idx_t locations) {
  row_map map = {n, locations, .width = width};
  SEXP weights = list_field(list, "weights");
  if (!Rf_isNull(weights)) {
    map.width = (int)locations;
    map.weights = read_doubles(weights, n * locations, "weights");
  }
  if (map.width > 1) {
    SEXP support = list_field(list, "support");
    map.cells = Rf_xlength(support) / map.width;
    map.support = read_indices(support, map.cells * map.width, locations);
  }
  map.cell = read_indices(list_field(list, "cell"), n, map.cells);
  return map;
}

static low_rank read_low_rank(arena *memory, const term_structure *own, SEXP pivots) {
  if (Rf_isNull(pivots)) return (low_rank){0};
  const points x = read_term_points(memory, pivots, own->rule.columns, own->locations.columns);
  require(x.n > 0 && own->graph.pairs.rows == 0);
  low_rank_block *block = arena_keep(memory, 1, sizeof *block);
  *block = (low_rank_block){own->kernel, x, arena_keep_doubles(memory, x.n * x.n)};
  return (low_rank){1, block, x.n};
}

static term_structure read_term(arena *memory, const kernel *k, points x, SEXP list) {
  const int summands = kernel_term_count(k), parameters = kernel_parameter_count(k);
  term_structure out = {.summand =
                            read_count(list_field(list, "summand"), 1, summands, "term") - 1};
  bool *chosen = arena_alloc(memory, summands, sizeof *chosen);
  for (int t = 0; t < summands; t++) chosen[t] = t == out.summand;
  out.kernel = kernel_terms(memory, k, chosen);
  out.parameters = read_positions(memory, list_field(list, "parameters"), parameters);
  out.scales = read_positions(memory, list_field(list, "scales"), parameters);
  out.rule = read_rule(memory, out.kernel, x.columns, list);
  out.locations =
      read_term_points(memory, list_field(list, "locations"), out.rule.columns, x.columns);
  const idx_t count = out.locations.n;
  out.map = read_map(list, rule_width(&out.rule), x.n, count);
  out.graph = read_term_graph(memory, list_field(list, "graph"), count, parameters);
  out.sets = read_cliques(list_field(list, "cliques"), count);
  out.nugget = read_number(list_field(list, "nugget"), "nugget");
  out.neighbours = (neighbour_rule){
      read_count(list_field(list, "neighbors"), 0, MOST_NEIGHBOURS + 1, "neighbors"),
      .sorted = read_flag(list_field(list, "sorted"), "sorted")};
  out.part = read_low_rank(memory, &out, list_field(list, "pivots"));
  return out;
}

static const int32_t *read_places(arena *memory, SEXP places, idx_t effects) {
  const int32_t *place = read_indices(places, effects, effects);
  bool *taken = memset(arena_alloc(memory, effects, sizeof *taken), 0, (size_t)effects),
       sound = true;
  for (idx_t i = 0; i < effects; i++) {
    sound &= !taken[place[i]];
    taken[place[i]] = true;
  }
  require(sound);
  return place;
}

sparse_structure read_sparse_structure(arena *memory, const kernel *k, points x, SEXP structure) {
  SEXP list = list_field(structure, "terms"), places = list_field(structure, "place");
  require(TYPEOF(list) == VECSXP && Rf_xlength(list) == kernel_term_count(k));
  term_structure *terms = arena_keep(memory, Rf_length(list), sizeof *terms);
  sparse_structure out = {Rf_length(list), terms,
                          .exact = read_flag(list_field(structure, "exact"), "exact"),
                          .full = read_flag(list_field(structure, "full"), "full"),
                          .iterates = read_flag(list_field(structure, "iterates"), "iterates")};
  idx_t effects = 0;
  for (int t = 0; t < out.count; t++) {
    terms[t] = read_term(memory, k, x, VECTOR_ELT(list, t));
    effects += idx_max(terms[t].sets.count, terms[t].graph.pairs.rows);
  }
  require(effects > 0 && effects <= INT32_MAX);
  if (Rf_isNull(places)) {
    require(effects == terms[0].sets.count && terms[0].graph.pairs.rows == 0 &&
            terms[0].map.width == 1 && !out.exact);
    return out;
  }
  out.place = read_places(memory, places, effects);
  if (!Rf_isNull(list_field(structure, "fill")))
    out.fill = read_pairs(memory, list_field(structure, "fill"), effects);
  return out;
}
