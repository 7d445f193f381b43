/* The pattern of A = diag(Q) + Z'WZ, and its values. */
#include "covariance/sparse/state.h"

#include "numeric/triangle.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void build_parts(sparse *self) {
  arena *memory = self->base.memory;
  const int count = self->structure.count;
  self->couplings = arena_keep(memory, triangular(count), sizeof(coupling));
  self->n_couplings = 0;
  for (int t = 0; t < count; t++) {
    term *own = self->terms[t];
    if (own->size == 0) continue;
    own->methods->build_pattern(own);
    for (int other = 0; other <= t; other++)
      if (self->terms[other]->size > 0)
        self->couplings[self->n_couplings++] =
            coupling_create(memory, self->terms[other], own, self->structure.full);
  }
}

/* Those of each Q and then of each coupling, by effect, with room for `spare` more. */
static entry_list list_entries(const sparse *self, idx_t spare) {
  for (int t = 0; t < self->structure.count; t++)
    if (self->terms[t]->size > 0) spare += pair_count(self->terms[t]->pairs);
  for (int c = 0; c < self->n_couplings; c++) spare += coupling_entries(self->couplings + c);
  entry_list entries = entries_new(self->base.memory, spare);
  for (int t = 0; t < self->structure.count; t++)
    entries_add_pairs(&entries, self->terms[t]->pairs, self->terms[t]->first);
  for (int c = 0; c < self->n_couplings; c++) coupling_list(self->couplings + c, &entries);
  return entries;
}

static void build_joint_pattern(sparse *self) {
  arena *memory = self->base.memory;
  const sparse_structure *structure = &self->structure;
  const arena_mark mark = arena_save(memory);
  const entry_list entries =
      list_entries(self, structure->fill.rows ? pair_count(structure->fill) : 0);
  move_entries(entries, structure->place);
  entry_list with_fill = entries;
  entries_add_pairs(&with_fill, structure->fill, 0);
  self->pattern = factor_pattern_build(memory, self->effects, with_fill, structure->exact,
                                       structure->full ? self->effects : 0);
  int32_t *slot = arena_keep(memory, entries.count, sizeof *slot);
  find_slots(&self->pattern, entries, slot);
  arena_release(memory, mark);
  self->slots = arena_keep(memory, structure->count, sizeof *self->slots);
  for (int t = 0; t < structure->count; t++) {
    term *own = self->terms[t];
    if (own->size == 0) continue;
    own->work = arena_keep_doubles(memory, pair_count(own->pairs));
    self->slots[t] = slot;
    slot += pair_count(own->pairs);
  }
  for (int c = 0; c < self->n_couplings; c++) {
    self->couplings[c].slot = slot;
    slot += coupling_entries(self->couplings + c);
  }
}

/* Z'WZ is diagonal, so the one term's pattern serves as it is. */
static void borrow_pattern(sparse *self) {
  const pair_list pairs = self->terms[0]->pairs;
  if (pair_count(pairs) > INT32_MAX)
    host_fail("memory", "There are too many points for this many `neighbors`. Use fewer.");
  int32_t *slot = arena_keep(self->base.memory, pairs.rows, sizeof *slot);
  for (idx_t i = 0; i < pairs.rows; i++) slot[i] = (int32_t)pairs.start[i];
  self->couplings[0].slot = slot;
  self->pattern = factor_pattern_of(self->base.memory, pairs, 0, false);
}

static void build_pattern(sparse *self) {
  arena *memory = self->base.memory;
  build_parts(self);
  if (self->structure.place)
    build_joint_pattern(self);
  else
    borrow_pattern(self);
  const idx_t size = pair_count(self->pattern.pairs);
  self->factor = arena_keep_doubles(memory, size);
  self->work = arena_keep_doubles(memory, size);
  if (!self->slots) self->terms[0]->work = self->work;
  self->precision = arena_keep_doubles(memory, size);
}

void sparse_need_precision(sparse *self) {
  if (self->has_precision) return;
  if (!self->precision) build_pattern(self);
  self->inverse = NO_INVERSE;
  if (self->slots) vec_zero(pair_count(self->pattern.pairs), self->precision);
  for (int t = 0; t < self->structure.count; t++) {
    term *own = self->terms[t];
    if (own->size == 0) continue;
    own->methods->update(own);
    own->methods->fill_precision(own, self->slots ? own->work : self->precision);
    for (idx_t e = 0; self->slots && e < pair_count(own->pairs); e++)
      self->precision[self->slots[t][e]] += own->work[e];
  }
  self->has_precision = true;
}

/* The factor by which the weights are those already summed, or 0. A search over Gaussian noise only
 * ever scales them. */
static double weight_ratio(const sparse *self) {
  if (!self->has_sums) return 0;
  const double ratio = self->weights[0] / self->summed_weights[0];
  for (idx_t i = 0; i < self->base.n; i++)
    if (!(fabs(ratio * self->summed_weights[i] - self->weights[i]) <=
          4 * DBL_EPSILON * self->weights[i]))
      return 0;
  return ratio;
}

/* Writes Z'WZ to `factor`, plus `prior` unless that is NULL. */
static void add_data_precision(sparse *self, const double *prior) {
  double ratio = weight_ratio(self);
  if (ratio == 0) {
    self->has_sums = false;
    couplings_weigh(self->n_couplings, self->couplings, self->weights);
    vec_copy(self->base.n, self->weights, self->summed_weights);
    self->has_sums = true;
    ratio = 1;
  }
  if (prior)
    vec_copy(pair_count(self->pattern.pairs), prior, self->factor);
  else
    vec_zero(pair_count(self->pattern.pairs), self->factor);
  couplings_add(self->n_couplings, self->couplings, ratio, self->factor);
}

void sparse_assemble(sparse *self, sites at) {
  sparse_need_precision(self);
  self->has_factor = false;
  self->inverse = NO_INVERSE;
  self->has_noise = at.noise != NULL;
  for (idx_t i = 0; i < self->base.n; i++) self->weights[i] = site_weight(at, i);
  add_data_precision(self, self->precision);
}

double sparse_exact_places(sparse *self, double good_enough, double most, int32_t *place) {
  arena *memory = self->base.memory;
  build_parts(self);
  const entry_list entries = list_entries(self, 0);
  const idx_t n = self->effects;
  double least = exact_factor_cost(memory, n, entries, most, place);
  int32_t *found = arena_alloc(memory, n, sizeof *found);
  /* A second order saves less than the first, so it takes a dearer factor to repay it. */
  for (int tried = 0; tried < 2 && least > good_enough * (tried ? 10 : 1); tried++) {
    if (!tried) minimum_degree_places(memory, n, entries, most, found);
    if (tried && !dissection_places(memory, n, entries, found)) break;
    const double cost = exact_factor_cost(memory, n, entries, most, found);
    if (cost < least) memcpy(place, found, (size_t)n * sizeof *place);
    least = fmin(cost, least);
  }
  return least;
}

void sparse_least_pivots(const sparse *self, double *least) {
  vec_zero(self->effects, least);
  for (int t = 0; !self->pattern.exact && t < self->structure.count; t++) {
    const term *own = self->terms[t];
    for (idx_t i = 0; !has_graph(own) && i < own->size; i++)
      least[sparse_place(self, own->first + i)] =
          own->innovation[i] + (self->slots ? 0 : self->factored_weights[i]);
  }
}

static threshold_fill fill_at(sparse *self, const double *least, double threshold, double most) {
  double *limit = arena_doubles(self->base.memory, self->effects);
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    for (idx_t i = 0; i < own->size; i++)
      limit[sparse_place(self, own->first + i)] = threshold * threshold * own->innovation[i];
  }
  return find_threshold_fill(self->base.memory, self->pattern.pairs, self->factor, least, limit,
                             most);
}

/* Moves a fill to lasting memory, so that the factor behind it can be freed. */
static void keep_fill(arena *memory, idx_t rows, threshold_fill *fill) {
  int32_t *kept = arena_keep(memory, rows + fill->total, sizeof *kept);
  fill->counts = memcpy(kept, fill->counts, (size_t)rows * sizeof *kept);
  fill->partners = memcpy(kept + rows, fill->partners, (size_t)fill->total * sizeof *kept);
}

chosen_fill sparse_choose_fill(sparse *self, const double *weights, fill_request request) {
  arena *memory = self->base.memory;
  self->base.methods->update(&self->base);
  sparse_assemble(self, (sites){.weights = weights});
  double *least = arena_doubles(memory, self->effects);
  sparse_least_pivots(self, least);
  chosen_fill kept = {{.log_det = INFINITY}, NAN, INFINITY};
  for (idx_t k = 0; k < request.count; k++) {
    const arena_mark mark = arena_save(memory);
    threshold_fill found = fill_at(self, least, request.thresholds[k], request.most);
    if (isfinite(found.log_det)) keep_fill(memory, self->effects, &found);
    arena_release(memory, mark);
    if (isinf(found.log_det)) break;
    if (isnan(found.log_det)) continue;
    /* The error falls at least as fast as the threshold, so the finer has a third of it. */
    const double change = fabs(found.log_det - kept.fill.log_det) / 2;
    if (isfinite(change) && 1.5 * change <= request.allowed) {
      kept.error = 1.5 * change;
      break;
    }
    kept = (chosen_fill){found, request.thresholds[k], change / 2};
    if (kept.error <= request.allowed) break;
  }
  return kept;
}

void sparse_cross_products(sparse *self, const double *weights, const basis_matrix *basis,
                           const double *y, double *out) {
  arena *memory = self->base.memory;
  const idx_t n = self->base.n, m = self->effects, p = basis->p, order = m + p + 1;
  if (!self->precision) build_pattern(self);
  self->has_factor = self->has_current_factor = false;
  vec_copy(n, weights, self->weights);
  add_data_precision(self, NULL);
  vec_zero(order * order, out);
  for (idx_t j = 0; j < m; j++)
    for (idx_t i = 0; i < m; i++)
      out[i + j * order] =
          self->factor[factor_slot(&self->pattern, sparse_place(self, i), sparse_place(self, j))];
  const int lanes = p < 3 ? 1 : LANES;
  double *weighted = arena_doubles(memory, n * lanes), *sums = arena_doubles(memory, m * lanes);
  for (idx_t first = 0; first <= p; first += lanes) {
    const idx_t k = idx_min(lanes, p + 1 - first);
    double *columns = out + (m + first) * order;
    for (idx_t j = 0; j < k; j++) {
      const double *own = first + j < p ? basis->u + (first + j) * n : y;
      for (idx_t i = 0; i < n; i++) weighted[i + j * n] = weights[i] * own[i];
      columns[m + p + j * order] = vec_dot(n, y, weighted + j * n);
    }
    vec_zero(m * lanes, sums);
    for (int t = 0; t < self->structure.count; t++)
      map_add_transposed(&self->terms[t]->structure.map, k, weighted, n, lanes,
                         sums + self->terms[t]->first * lanes);
    for (idx_t j = 0; j < k; j++) mat_copy(1, m, sums + j, lanes, columns + j * order, 1);
    basis_add_transposed(memory, basis, k, 1, weighted, n, columns + m, order);
    host_check_interrupt();
  }
  triangle_copy(order, out, UPPER, NULL, out, LOWER);
}
