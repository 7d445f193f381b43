#include "covariance/sparse/new-points.h"

#include "covariance/sparse/vecchia.h"
#include "numeric/linalg.h"

#include <math.h>
#include <string.h>

enum { POINTS_AT_ONCE = 1024 };
/* For draws. Each takes 8 bytes a point; a covariance matrix has room for all. */
enum { MOST_ERROR_PIVOTS = 1000 };

static int32_t *minus_ones(arena *memory, idx_t count) {
  return memset(arena_alloc(memory, count, sizeof(int32_t)), -1, (size_t)count * sizeof(int32_t));
}

/* The columns that the term does not read are left unset. */
static void copy_rows(const term *self, points from, idx_t count, const int32_t *rows, double *to,
                      idx_t stride) {
  const index_list columns = self->structure.rule.columns;
  for (int k = 0; k < columns.count; k++)
    for (idx_t i = 0, d = columns.index[k]; i < count; i++)
      to[i + d * stride] = from.x[(rows ? rows[i] : i) + d * from.stride];
}

static points some_rows(const term *self, points from, idx_t count, const int32_t *rows) {
  double *storage = arena_doubles(self->memory, count * from.columns);
  copy_rows(self, from, count, rows, storage, count);
  return (points){storage, count, count, from.columns};
}

static double *in_space(const term *self, points x) {
  return embedded(self->memory, self->structure.kernel, self->structure.locations, x);
}

term_search term_search_new(const term *of) {
  const term_structure *own = &of->structure;
  const idx_t count = own->locations.n;
  term_search search = {of, row_index_build(of->memory, own->rule.columns, own->locations),
                        .renumber = minus_ones(of->memory, count)};
  if (of->size > 0 && own->neighbours.count > 0)
    search.tree = ranked_tree(of->memory, count, kernel_embedding_size(own->kernel),
                              in_space(of, own->locations));
  return search;
}

/* The anchors of some points, `map.width` each, and the locations that they are. A point that
 * anchors cannot stand for is its own. */
typedef struct {
  const term *self;
  const row_index *locations;
  points x, anchors;
  double *storage;
  new_map map;
} anchoring;

static void anchor_points(void *context, idx_t begin, idx_t end, int thread) {
  (void)thread;
  const anchoring *job = context;
  const idx_t width = job->map.width, stride = job->anchors.stride;
  for (idx_t i = begin; i < end; i++) {
    double *own = job->storage + i * width, *weight = job->map.weight + i * width;
    const bool usable = rule_anchors(&job->self->structure.rule, job->x, i, own, stride, weight);
    for (idx_t a = 0; a < width; a++) {
      if (!usable) {
        copy_rows(job->self, points_slice(job->x, i, 1), 1, NULL, own + a, stride);
        weight[a] = a == 0;
      }
      job->map.effect[i * width + a] = row_index_find(job->locations, job->anchors, i * width + a);
    }
  }
}

static anchoring find_anchors(const term *self, const row_index *locations, points x) {
  const int width = rule_width(&self->structure.rule);
  const idx_t count = x.n * width;
  double *storage = arena_doubles(self->memory, count * x.columns);
  anchoring job = {self,
                   locations,
                   x,
                   {storage, count, count, x.columns},
                   storage,
                   {width, arena_alloc(self->memory, count, sizeof(int32_t)),
                    arena_doubles(self->memory, count), NULL}};
  const double nanoseconds = 20 * (double)count;
  parallel_for(threads_for(nanoseconds), x.n, POINTS_AT_ONCE, nanoseconds, anchor_points, &job);
  for (idx_t e = 0; has_graph(self) && e < count; e++)
    if (job.map.effect[e] < 0)
      host_fail("validation", "A new point is not a node of the graph. Fit a graph that has it.");
  return job;
}

static bool pair_moves_along(index_list axis, points x, idx_t first) {
  for (int k = 0; k < axis.count; k++) {
    const double *ends = x.x + first + axis.index[k] * x.stride;
    if (ends[0] != ends[1]) return true;
  }
  return false;
}

/* Lists the points with an anchor that is no location, and returns how many. A pair is listed
 * together, and always if it moves along knots, whose cubic lacks the doubt about slopes. */
static idx_t list_unknown(const term *self, new_map map, const prediction *request, int32_t *rows) {
  const idx_t together = request->subtract ? 2 : 1;
  idx_t count = 0;
  for (idx_t i = 0; i < request->x.n; i += together) {
    bool unknown = request->subtract && pair_moves_along(self->structure.rule.axis, request->x, i);
    for (idx_t a = 0; a < together * map.width; a++) unknown |= map.effect[i * map.width + a] < 0;
    for (idx_t a = 0; unknown && a < together; a++) rows[count++] = (int32_t)(i + a);
  }
  return count;
}

void term_new_basis(const term *self, const row_index *locations, const prediction *request,
                    double *out) {
  const points x = request->x;
  const arena_mark mark = arena_save(self->memory);
  const new_map map = find_anchors(self, locations, x).map;
  int32_t *rows = arena_alloc(self->memory, x.n, sizeof *rows);
  const idx_t count = list_unknown(self, map, request, rows), rank = self->rank;
  double *unknown = arena_doubles(self->memory, count * rank);
  vec_zero(x.n * rank, out);
  for (idx_t e = 0; e < x.n * map.width; e++)
    for (idx_t j = 0; map.effect[e] >= 0 && j < rank; j++)
      out[e / map.width + j * x.n] += map.weight[e] * self->u[map.effect[e] * rank + j];
  if (count > 0)
    low_rank_basis(self->memory, self->structure.part, some_rows(self, x, count, rows), unknown);
  for (idx_t j = 0; j < rank; j++)
    for (idx_t i = 0; i < count; i++) out[rows[i] + j * x.n] = unknown[i + j * count];
  arena_release(self->memory, mark);
}

/* Lists in rising order the locations that some clique uses, and numbers them from 0. */
static idx_t number_used_locations(idx_t locations, cliques sets, int32_t *renumber,
                                   int32_t *used) {
  for (idx_t e = 0; e < sets.count * sets.width; e++)
    if (sets.member[e] >= 0 && sets.member[e] < locations) renumber[sets.member[e]] = 0;
  int32_t count = 0;
  for (int32_t i = 0; i < locations; i++)
    if (renumber[i] == 0) {
      renumber[i] = count;
      used[count++] = i;
    }
  return count;
}

static residual_process joined_residual(const term *self, idx_t n_used, const int32_t *used,
                                        points x) {
  arena *memory = self->memory;
  const idx_t total = n_used + x.n, rank = self->rank;
  double *joined = arena_doubles(memory, total * x.columns),
         *u = arena_doubles(memory, total * rank);
  double *new_u = arena_doubles(memory, x.n * rank);
  low_rank_basis(memory, self->structure.part, x, new_u);
  copy_rows(self, self->structure.locations, n_used, used, joined, total);
  copy_rows(self, x, x.n, NULL, joined + n_used, total);
  for (idx_t i = 0; i < total; i++)
    for (idx_t j = 0; j < rank; j++)
      u[i * rank + j] = i < n_used ? self->u[used[i] * rank + j] : new_u[i - n_used + j * x.n];
  return (residual_process){
      self->structure.kernel, {joined, total, total, x.columns}, rank, u, self->nugget};
}

/* Vecchia's columns for cliques that end in the points `x`, which are numbered after the locations.
 * It also fills any `errors`. */
static double *new_columns(const term_search *search, points x, cliques sets,
                           const error_correlation *errors) {
  const term *self = search->of;
  arena *memory = self->memory;
  const idx_t locations = self->structure.locations.n, entries = sets.count * sets.width;
  double *columns = arena_doubles(memory, entries);
  const arena_mark mark = arena_save(memory);
  int32_t *used = arena_alloc(memory, idx_min(locations, entries), sizeof *used);
  int32_t *member = arena_alloc(memory, entries, sizeof *member);
  const idx_t n_used = number_used_locations(locations, sets, search->renumber, used);
  for (idx_t e = 0; e < entries; e++) {
    const int32_t i = sets.member[e];
    member[e] = i < 0 ? i : i < locations ? search->renumber[i] : (int32_t)(i - locations + n_used);
  }
  for (idx_t i = 0; i < n_used; i++) search->renumber[used[i]] = -1;
  sets.member = member;
  const pattern graph = pattern_build(memory, arena_alloc, n_used + x.n, sets);
  double *residual = arena_doubles(memory, pair_count(graph.pairs));
  const residual_process process = joined_residual(self, n_used, used, x);
  residual_fill(memory, process, graph.pairs, residual);
  vecchia_columns(memory, &graph, residual, self->nugget, columns);
  if (errors) error_correlation_fill(memory, process, sets, columns, *errors);
  arena_release(memory, mark);
  return columns;
}

/* Cliques of locations for new points that lie at `near`, with `spare` more -1s in each. */
static int32_t *condition_on_locations(const term_search *search, points near, int reach, int spare,
                                       int *width) {
  const term *self = search->of;
  neighbour_rule rule = self->structure.neighbours;
  rule.reach = reach;
  *width = 1 + spare + (int)idx_min(rule_neighbours(rule), search->tree.n);
  int32_t *member = minus_ones(self->memory, near.n * *width);
  for (idx_t i = 0; i < near.n; i++)
    member[(i + 1) * *width - 1] = (int32_t)(self->structure.locations.n + i);
  if (search->tree.n > 0)
    condition_on_tree(self->memory, &search->tree, rule, near.n, in_space(self, near), *width,
                      member);
  return member;
}

/* The points `x`, with the columns `by` as their anchors have them. */
static points without_multipliers(const term *self, points x) {
  const index_list by = self->structure.rule.by;
  double *storage = arena_doubles(self->memory, x.n * x.columns);
  copy_rows(self, x, x.n, NULL, storage, x.n);
  for (int d = 0; d < by.count; d++)
    for (idx_t i = 0; i < x.n; i++) storage[i + by.index[d] * x.n] = d == 0;
  return (points){storage, x.n, x.n, x.columns};
}

/* Conditions each b on the neighbours of its a, whose clique has room to spare, and on a itself. */
static void share_neighbours(idx_t count, int width, int32_t *member) {
  for (idx_t c = 0; c < count; c += 2)
    for (int a = 1; a < width; a++) member[(c + 1) * width + a - 1] = member[c * width + a];
}

/* Numbers in `same` the distinct points among some rows, as the term reads them, and gives those.
 * A map that is predicted at many times has the same points for each of its lasting fields. */
static points distinct_points(const term *self, points x, idx_t count, const int32_t *rows,
                              int32_t *same) {
  const points all = some_rows(self, x, count, rows);
  const row_index index = row_index_build(self->memory, self->structure.rule.columns, all);
  int32_t *first = arena_alloc(self->memory, count, sizeof *first), found = 0;
  for (int32_t c = 0; c < count; c++) {
    const int32_t earliest = row_index_find(&index, all, c);
    same[c] = earliest < c ? same[earliest] : found;
    if (earliest == c) first[found++] = c;
  }
  return found < count ? some_rows(self, all, found, first) : all;
}

/* Each point on its own, but for a b that is conditioned on its a. That is its last effect. */
static new_map separate_map(const term_search *search, const prediction *request) {
  const term *self = search->of;
  const points x = request->x;
  arena *memory = self->memory;
  new_map known = find_anchors(self, &search->index, x).map;
  int32_t *rows = arena_alloc(memory, x.n, sizeof *rows);
  const idx_t count = list_unknown(self, known, request, rows);
  known.error = arena_zeros(memory, x.n);
  if (self->size == 0) known.width = 0;
  if (count == 0) return known;
  int32_t *same = request->subtract ? NULL : arena_alloc(memory, count, sizeof *same);
  const points unknown =
      same ? distinct_points(self, x, count, rows, same) : some_rows(self, x, count, rows);
  cliques sets = {.count = unknown.n};
  int32_t *member = condition_on_locations(search, without_multipliers(self, unknown),
                                           request->reach, request->subtract != NULL, &sets.width);
  if (request->subtract) share_neighbours(count, sets.width, member);
  sets.member = member;
  const double *columns = new_columns(search, unknown, sets, NULL);
  const int width = (int)idx_max(known.width, sets.width - 1);
  const new_map map = {width, minus_ones(memory, x.n * width), arena_zeros(memory, x.n * width),
                       known.error};
  for (idx_t i = 0, c = 0; i < x.n; i++) {
    const bool is_new = c < count && rows[c] == i;
    const int own = is_new ? sets.width - 1 : known.width;
    const idx_t first = is_new ? (same ? same[c] : c) * sets.width : i * own;
    const double sd = is_new ? 1 / columns[first + own] : 0;
    for (idx_t a = 0, e = first; a < own; a++, e++) {
      map.effect[i * width + a] = is_new ? sets.member[e] : known.effect[e];
      map.weight[i * width + a] = is_new ? -columns[e] * sd : known.weight[e];
    }
    map.error[i] = sd * sd;
    c += is_new;
  }
  return map;
}

/* If f(b) = w'u + t f(a) + e, then f(b) - c f(a) takes in the map and the error of a, times t - c.
 * The nuggets of a and b, which only steady the factorization, would swamp a small difference. */
static new_map subtracted_map(const term *self, new_map map, const prediction *request) {
  const idx_t n = request->x.n, width = map.width;
  const new_map out = {2 * map.width, minus_ones(self->memory, 2 * n * width),
                       arena_zeros(self->memory, 2 * n * width), map.error};
  for (idx_t a = 0, b = 1; a < n; a += 2, b += 2) {
    const double c = request->subtract[a / 2];
    double share = -c;
    for (idx_t e = 0; e < width; e++) {
      if (map.effect[b * width + e] >= self->structure.locations.n) {
        share += map.weight[b * width + e];
        map.error[b] -= (1 + c * c) * self->nugget;
      } else {
        out.effect[b * out.width + e] = map.effect[b * width + e];
        out.weight[b * out.width + e] = map.weight[b * width + e];
      }
    }
    for (idx_t e = 0; e < width; e++) {
      const idx_t own = a * out.width + e, taken = b * out.width + width + e;
      out.effect[own] = out.effect[taken] = map.effect[a * width + e];
      out.weight[own] = map.weight[a * width + e];
      out.weight[taken] = share * out.weight[own];
    }
    map.error[b] = fmax(map.error[b] + share * share * map.error[a], 0);
  }
  return out;
}

new_map term_new_map(const term_search *search, const prediction *request) {
  const new_map map = separate_map(search, request);
  return request->subtract ? subtracted_map(search->of, map, request) : map;
}

/* The distinct anchors that are no locations, from coarse to fine. The map then refers to them. */
static points order_new_anchors(const anchoring *found) {
  const term *self = found->self;
  arena *memory = self->memory;
  const points anchors = found->anchors;
  const row_index same = row_index_build(memory, self->structure.rule.columns, anchors);
  int32_t *effect = found->map.effect, *rows = arena_alloc(memory, 2 * anchors.n, sizeof *rows);
  int32_t *order = rows + anchors.n;
  idx_t count = 0;
  for (int32_t e = 0; e < anchors.n; e++)
    if (effect[e] < 0 && row_index_find(&same, anchors, e) == e) rows[count++] = e;
  if (count == 0) return (points){0};
  const points space = {in_space(self, some_rows(self, anchors, count, rows)), count, count,
                        kernel_embedding_size(self->structure.kernel)};
  order_coarse_to_fine(memory, space, order);
  for (idx_t i = 0; i < count; i++) {
    order[i] = rows[order[i]];
    effect[order[i]] = (int32_t)(self->structure.locations.n + i);
  }
  for (idx_t e = 0; e < anchors.n; e++) effect[e] = effect[row_index_find(&same, anchors, e)];
  return some_rows(self, anchors, count, order);
}

/* Writes each point's nearest `earlier` ones in the first places of its clique. */
static void add_earlier(const term *self, points fresh, int earlier, int width, int32_t *member) {
  const term_structure *own = &self->structure;
  int32_t *among = arena_alloc(self->memory, fresh.n * (earlier + 1), sizeof *among);
  condition_on_earlier(self->memory, fresh.n, kernel_embedding_size(own->kernel),
                       in_space(self, fresh), earlier + 1, among);
  for (idx_t i = 0; i < fresh.n; i++) {
    int32_t *clique = member + i * width;
    for (int a = 0; a < earlier; a++) {
      const int32_t other = among[i * (earlier + 1) + a];
      clique[a] = other < 0 ? other : (int32_t)(own->locations.n + other);
    }
    sort_clique(width, clique);
  }
}

term_extension term_extend(const term_search *search, const prediction *request) {
  const term *self = search->of;
  const term_structure *own = &self->structure;
  const anchoring found = find_anchors(self, &search->index, request->x);
  const points fresh = order_new_anchors(&found);
  term_extension out = {.map = found.map, .sets = {fresh.n, 1, NULL}};
  if (fresh.n == 0) return out;
  const bool many_inputs = request->many_inputs && request->many_inputs[own->summand];
  const idx_t wanted =
      idx_max(rule_neighbours(own->neighbours) + request->reach / 2, found.map.width - 1);
  const int earlier = many_inputs ? 0 : (int)idx_min(fresh.n - 1, wanted);
  int32_t *member = condition_on_locations(search, fresh, request->reach, earlier, &out.sets.width);
  if (many_inputs) {
    const idx_t pivots = request->joint ? fresh.n : idx_min(fresh.n, MOST_ERROR_PIVOTS);
    out.errors = error_correlation_new(self->memory, fresh.n, pivots);
  } else {
    add_earlier(self, fresh, earlier, out.sets.width, member);
  }
  out.sets.member = member;
  out.columns = new_columns(search, fresh, out.sets, many_inputs ? &out.errors : NULL);
  return out;
}
