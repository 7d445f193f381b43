/* Joint predictions. Each term is extended to its new anchors, so that a draw takes linear time. */
#include "covariance/sparse/state.h"

#include "covariance/conjugate.h"
#include "covariance/sparse/vecchia.h"
#include "numeric/triangle.h"

#include <math.h>

typedef struct {
  sampler base;
  sparse *prior;
  idx_t n;                    /* of points */
  term_extension *extensions; /* per term; empty if it is not predicted */
  /* LANES interleaved vectors: of all effects, and per term over its locations and new anchors. */
  double *effects, **x;
} joint_model;

static idx_t extended_length(const joint_model *joint, int t) {
  return LANES * (joint->prior->terms[t]->structure.locations.n + joint->extensions[t].sets.count);
}

/* The part of a term's `x` that belongs to its new anchors. */
static double *new_part(const joint_model *joint, int t) {
  return joint->x[t] + joint->prior->terms[t]->structure.locations.n * LANES;
}

static joint_model extend(sparse *self, const prediction *out) {
  arena *memory = self->base.memory;
  const int count = self->structure.count;
  const joint_model joint = {.prior = self,
                             .n = out->x.n,
                             .extensions = arena_alloc(memory, count, sizeof(term_extension)),
                             .effects = arena_doubles(memory, self->effects * LANES),
                             .x = arena_alloc(memory, count, sizeof(double *))};
  for (int t = 0; t < count; t++) {
    const bool wanted = is_predicted(out, self->terms[t]);
    joint.extensions[t] = wanted ? term_extend(self->searches + t, out) : (term_extension){0};
    joint.x[t] = arena_zeros(memory, extended_length(&joint, t));
  }
  return joint;
}

/* Applies A^-1 to `effects`, and to Z' times k columns of n `rows` unless that is NULL. */
static void solve(const joint_model *joint, idx_t k, const double *rows) {
  sparse *self = joint->prior;
  const idx_t n = self->base.n, size = self->base.size;
  const arena_mark mark = arena_save(self->base.memory);
  double *g = arena_doubles(self->base.memory, 3 * size * k), *f = g + size * k;
  sparse_write_gradient(self, k, LANES, joint->effects, g);
  for (idx_t j = 0; rows && j < k; j++) vec_add_scaled(n, 1, rows + j * n, g + j * size);
  if (self->base.exact)
    sparse_step(&self->base, k, g, f, f + size * k);
  else
    cg_solve(&self->base, self->weights, k, g, f, f + size * k, CG_ACCURATE);
  sparse_read_effects(self, k, f, LANES, joint->effects);
  arena_release(self->base.memory, mark);
}

/* Carries the effects through the new anchors, whose own parts are in place, and adds to k columns.
 */
static void simulate(const joint_model *joint, idx_t k, double *out) {
  for (int t = 0; t < joint->prior->structure.count; t++) {
    const term *own = joint->prior->terms[t];
    const term_extension added = joint->extensions[t];
    double *x = joint->x[t];
    vec_zero(own->structure.locations.n * LANES, x);
    vec_copy(own->size * LANES, joint->effects + own->first * LANES, x);
    vecchia_solve_transposed(added.sets, added.columns, LANES, x);
    for (idx_t e = 0; e < joint->n * added.map.width; e++)
      for (idx_t j = 0; j < k; j++)
        out[e / added.map.width + j * joint->n] +=
            added.map.weight[e] * x[(idx_t)added.map.effect[e] * LANES + j];
  }
}

/* Q^1/2 z + Z'W^1/2 z' has covariance A, so A^-1 times it has covariance A^-1. */
static void write_noise(const joint_model *joint, idx_t lane, double *rows) {
  const sparse *self = joint->prior;
  host_draw_normal(self->base.n, rows);
  for (idx_t i = 0; i < self->base.n; i++) rows[i] *= sqrt(self->weights[i]);
  for (int t = 0; t < self->structure.count; t++) {
    const term *own = self->terms[t];
    const idx_t added = joint->extensions[t].sets.count;
    const arena_mark mark = arena_save(self->base.memory);
    double *normal = arena_doubles(self->base.memory, own->size + added);
    host_draw_normal(own->size + added, normal);
    if (own->size > 0)
      own->methods->add_noise(own, normal, joint->effects + own->first * LANES + lane);
    mat_copy(1, added, normal + own->size, 1, new_part(joint, t) + lane, LANES);
    arena_release(self->base.memory, mark);
  }
}

static void add_draws(const sampler *base, idx_t count, double *out) {
  const joint_model *joint = (const joint_model *)base;
  const sparse *self = joint->prior;
  const arena_mark mark = arena_save(self->base.memory);
  double *rows = arena_doubles(self->base.memory, self->base.n * idx_min(LANES, count));
  for (idx_t first = 0; first < count; first += LANES) {
    const idx_t k = idx_min(LANES, count - first);
    vec_zero(self->effects * LANES, joint->effects);
    for (idx_t j = 0; j < k; j++) write_noise(joint, j, rows + j * self->base.n);
    for (int t = 0; t < self->structure.count; t++)
      error_correlation_impose(self->base.memory, joint->extensions[t].errors, k,
                               new_part(joint, t));
    solve(joint, k, rows);
    simulate(joint, k, out + first * joint->n);
    host_check_interrupt();
  }
  arena_release(self->base.memory, mark);
}

/* The transpose of simulate(), applied to k columns. */
static void trace_back(const joint_model *joint, idx_t k, const double *columns) {
  for (int t = 0; t < joint->prior->structure.count; t++) {
    const term *own = joint->prior->terms[t];
    const term_extension added = joint->extensions[t];
    double *x = joint->x[t];
    vec_zero(extended_length(joint, t), x);
    for (idx_t e = 0; e < joint->n * added.map.width; e++)
      for (idx_t j = 0; j < k; j++)
        x[(idx_t)added.map.effect[e] * LANES + j] +=
            added.map.weight[e] * columns[e / added.map.width + j * joint->n];
    vecchia_solve(added.sets, added.columns, LANES, x);
    vec_copy(own->size * LANES, x, joint->effects + own->first * LANES);
  }
}

static void add_products(const sampler *base, idx_t count, const double *columns, double *out) {
  const joint_model *joint = (const joint_model *)base;
  for (idx_t first = 0; first < count; first += LANES) {
    const idx_t k = idx_min(LANES, count - first);
    trace_back(joint, k, columns + first * joint->n);
    for (int t = 0; t < joint->prior->structure.count; t++)
      error_correlation_multiply(joint->prior->base.memory, joint->extensions[t].errors, k,
                                 new_part(joint, t));
    solve(joint, k, NULL);
    simulate(joint, k, out + first * joint->n);
    host_check_interrupt();
  }
}

/* The correlations of the joint model, with the variances that each point gets on its own. */
static void fill_covariance(const joint_model *joint, const prediction *out) {
  const idx_t m = joint->n;
  vec_zero(m * m, out->joint);
  double *units = arena_doubles(joint->prior->base.memory, m * LANES);
  for (idx_t first = 0; first < m; first += LANES) {
    const idx_t k = idx_min(LANES, m - first);
    vec_zero(m * k, units);
    for (idx_t j = 0; j < k; j++) units[first + j + j * m] = 1;
    add_products(&joint->base, k, units, out->joint + first * m);
  }
  double *scale = arena_doubles(joint->prior->base.memory, m);
  for (idx_t i = 0; i < m; i++) {
    const double own = out->joint[i + i * m];
    scale[i] = own > 0 ? sqrt(out->variance[i] / own) : 0;
  }
  triangle_copy(m, out->joint, UPPER, scale, out->joint, UPPER);
}

void sparse_predict_jointly(sparse *self, const prediction *out) {
  const arena_mark mark = arena_save(self->base.memory);
  joint_model *joint = arena_alloc(self->base.memory, 1, sizeof *joint);
  *joint = extend(self, out);
  if (out->joint) fill_covariance(joint, out);
  if (out->samplers) {
    joint->base = (sampler){add_draws, add_products, *out->samplers};
    *out->samplers = &joint->base;
  } else {
    arena_release(self->base.memory, mark);
  }
}
