/* Creating the sparse back end, and factorizing A. */
#include "covariance/sparse/state.h"

#include "covariance/woodbury.h"

#include <math.h>

enum { CG_BUDGET = 50 };
/* A factor still preconditions well until W or the prior has moved by this share, or some pivot
 * by this factor. */
static const double STALE_SHARE = 0.25, STALE_FACTOR = 3;

/* Whether the kernel differs from that of the last update, which it then replaces. */
static bool take_kernel(sparse *self) {
  const int count = kernel_parameter_count(self->kernel);
  const arena_mark mark = arena_save(self->base.memory);
  double *now = arena_doubles(self->base.memory, count);
  kernel_get_parameters(self->kernel, now);
  const bool differs = !self->has_kernel ||
                       self->type_changes != kernel_type_changes(self->kernel) ||
                       !vec_nearly_equal(count, now, self->parameters);
  if (differs) vec_copy(count, now, self->parameters);
  self->type_changes = kernel_type_changes(self->kernel);
  arena_release(self->base.memory, mark);
  return differs;
}

/* Sets U and the nuggets, which are all that predicting a mean needs. */
static void update(covariance *base) {
  sparse *self = (sparse *)base;
  if (!take_kernel(self)) return;
  base->k_version++;
  base->site_version++;
  self->has_kernel = self->has_precision = self->has_current_factor = base->exact = false;
  for (int t = 0; t < self->structure.count; t++) {
    term_update(self->terms[t]);
    term_basis(self->terms[t], self->u + self->terms[t]->first_column * base->n);
  }
  self->has_kernel = true;
}

/* Per effect: the diagonal of Z'WZ, and the innovation precision. */
static void measure_effects(const sparse *self, const double *weights, double *data,
                            double *prior) {
  vec_zero(self->effects, data);
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    const row_map map = own->structure.map;
    vec_copy(own->size, own->innovation, prior + own->first);
    for (idx_t i = 0; own->size > 0 && i < map.n; i++)
      for (int a = 0; a < map.width; a++) {
        const double z = map_weight(&map, i, a);
        data[own->first + map_effect(&map, i, a)] += weights[i] * z * z;
      }
  }
}

static double sum_of_logs(idx_t n, const double *values) {
  double total = 0, own = 0;
  for (idx_t i = 0; i < n; i++) {
    if (i == 0 || values[i] != values[i - 1]) own = log(values[i]);
    total += own;
  }
  return total;
}

static bool try_factorize(covariance *base, sites at) {
  sparse *self = (sparse *)base;
  base->exact = self->has_current_factor = false;
  base->site_version++;
  sparse_assemble(self, at);
  vec_copy(base->n, self->weights, self->version_weights);
  if (!self->pattern.exact || (self->structure.iterates && !at.noise))
    measure_effects(self, self->weights, self->factored_weights, self->factored_prior);
  const arena_mark mark = arena_save(base->memory);
  double *least = arena_doubles(base->memory, self->effects);
  sparse_least_pivots(self, least);
  base->log_det = incomplete_factorize(base->memory, &self->pattern, least, self->factor);
  arena_release(base->memory, mark);
  if (isfinite(base->log_det)) base->log_det += sparse_constrain(self);
  for (int t = 0; t < self->structure.count; t++) base->log_det -= self->terms[t]->log_det;
  if (at.noise) base->log_det += sum_of_logs(base->n, at.noise);
  return self->has_factor = self->has_current_factor = isfinite(base->log_det);
}

/* R code answers this error with a richer structure. */
static void factorize(covariance *base, sites at) {
  sparse *self = (sparse *)base;
  for (idx_t i = 0; i < base->n; i++) self->weights[i] = site_weight(at, i);
  const bool is_current = self->has_current_factor && self->has_noise == (at.noise != NULL) &&
                          vec_nearly_equal(base->n, self->weights, self->version_weights);
  if (!is_current && at.only_solves && self->has_factor && !self->pattern.exact) {
    sparse_need_precision(self);
    self->has_current_factor = false;
    base->site_version++;
    return;
  }
  if (!is_current && !try_factorize(base, at))
    host_fail("numerical", "The sparse factorization broke down. Use a rougher `kernel`, or give "
                           "`approximation` a higher `rank`.");
  base->exact = self->pattern.exact;
}

static bool factor_is_stale(const sparse *self, const double *weights) {
  const arena_mark mark = arena_save(self->base.memory);
  double *data = arena_doubles(self->base.memory, 2 * self->effects), *prior = data + self->effects;
  double moved = 0, total = 0, prior_moved = 0;
  measure_effects(self, weights, data, prior);
  bool stale = false;
  for (idx_t i = 0; i < self->effects; i++) {
    const double now = prior[i] + data[i],
                 old = self->factored_prior[i] + self->factored_weights[i];
    stale |= now > STALE_FACTOR * old || old > STALE_FACTOR * now;
    moved += fabs(data[i] - self->factored_weights[i]);
    total += data[i];
    prior_moved += fabs(self->factored_prior[i] - prior[i]) / now;
  }
  arena_release(self->base.memory, mark);
  return stale || moved > STALE_SHARE * total || prior_moved > STALE_SHARE * (double)self->effects;
}

static preconditioner_state precondition(covariance *base, const double *weights) {
  sparse *self = (sparse *)base;
  sparse_need_precision(self);
  base->exact = false;
  if (self->has_factor && self->structure.iterates && !self->has_noise &&
      !factor_is_stale(self, weights)) {
    vec_copy(base->n, weights, self->weights);
    return PRECONDITIONER_KEPT;
  }
  return try_factorize(base, (sites){.weights = weights}) ? PRECONDITIONER_RENEWED
                                                          : NO_PRECONDITIONER;
}

static const covariance_methods methods = {update,
                                           precondition,
                                           factorize,
                                           sparse_step,
                                           sparse_solve,
                                           sparse_marginals,
                                           sparse_precision_diagonal,
                                           sparse_gradient,
                                           sparse_derivative_products,
                                           sparse_predictor};

static void find_leader(sparse *self) {
  const term *first = self->terms[0];
  const row_map map = first->structure.map;
  if (map.weights || has_graph(first)) return;
  self->left_out = first->size;
  self->representative = arena_keep(self->base.memory, 2 * first->size, sizeof(int32_t));
  self->multiplicity = self->representative + first->size;
  for (idx_t i = 0; i < first->size; i++) self->multiplicity[i] = 0;
  for (idx_t i = 0; first->size > 0 && i < map.n; i++)
    if (self->multiplicity[map.cell[i]]++ == 0) self->representative[map.cell[i]] = (int32_t)i;
  for (idx_t i = 0; i < first->size; i++)
    if (self->multiplicity[i] == 0)
      host_fail("model_format", "The sparse structure of `model` is damaged. Fit it again.");
}

sparse *sparse_create(arena *memory, kernel *k, points x, sparse_structure structure) {
  const idx_t n = x.n;
  sparse *self = arena_keep(memory, 1, sizeof *self);
  *self = (sparse){.base = {&methods, memory, n, .needs_f = true,
                            .cg_budget = structure.iterates ? CG_BUDGET : 0, .cg_history = 1},
                   .kernel = k,
                   .structure = structure,
                   .terms = arena_keep(memory, structure.count, sizeof(term *))};
  for (int t = 0; t < structure.count; t++) {
    term_structure own = structure.terms[t];
    self->made_up = own.map.weights != NULL;
    map_weigh(memory, &own.map, &own.rule, x, own.locations);
    term *created = self->terms[t] = term_create(memory, own);
    created->first = self->effects;
    created->first_column = self->rank;
    self->effects += created->size;
    self->rank += created->rank;
    self->constraints += own.graph.components;
  }
  find_leader(self);
  if (structure.exact) {
    self->base.exact_effects = self->effects;
    self->base.by_effects = &sparse_effect_methods;
  }
  self->base.size = n + self->effects - self->left_out;
  self->weights = arena_keep_doubles(memory, n);
  self->summed_weights = arena_keep_doubles(memory, n);
  self->version_weights = arena_keep_doubles(memory, n);
  self->parameters = arena_keep_doubles(memory, kernel_parameter_count(k));
  self->factored_weights = arena_keep_doubles(memory, self->effects);
  self->factored_prior = arena_keep_doubles(memory, self->effects);
  self->correction = arena_keep_doubles(memory, self->effects * self->constraints);
  self->u = arena_keep_doubles(memory, n * self->rank);
  self->u_adjoint = arena_keep_doubles(memory, n * self->rank);
  return self;
}

covariance *sparse_covariance(sparse *self) {
  if (self->rank == 0) return &self->base;
  const basis_matrix u = {self->base.n, self->rank, .u = self->u};
  return woodbury_covariance(&self->base,
                             (woodbury_basis){u, NULL, self->u_adjoint, sparse_new_basis, self});
}

sparse *full_sparse(covariance *backend) {
  backend = without_layer(backend);
  return backend->methods == &methods && ((sparse *)backend)->structure.full ? (sparse *)backend
                                                                             : NULL;
}

idx_t sparse_effect_count(const sparse *self) {
  return self->effects;
}
