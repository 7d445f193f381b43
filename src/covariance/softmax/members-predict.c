/* Predictions over members, whose errors are taken as independent. Differences between classes
 * then have about the right variance, but the classes lack the error that they share. */
#include "covariance/softmax/members.h"

typedef struct {
  predictor base;
  const member_prior *prior;
  idx_t count;
  predictor **members;
} member_prediction;

typedef struct {
  sampler base;
  const member_prior *prior;
  idx_t points;
  const sampler **members; /* a list for each class */
} member_sampler;

static void add_draws(const sampler *base, idx_t k, double *out) {
  const member_sampler *self = (const member_sampler *)base;
  arena *memory = self->prior->base.memory;
  const idx_t m = self->points, classes = self->prior->base.classes;
  for (idx_t c = 0; c < classes; c++) {
    const arena_mark mark = arena_save(memory);
    double *own = arena_zeros(memory, m * k);
    for (const sampler *part = self->members[c]; part; part = part->next)
      part->add_draws(part, k, own);
    for (idx_t j = 0; j < k; j++) vec_add_scaled(m, 1, own + j * m, out + (c + j * classes) * m);
    arena_release(memory, mark);
  }
}

/* Puts an empty sampler at the head of the request's list. */
static member_sampler *add_sampler(const member_prior *prior, const prediction *out) {
  const idx_t classes = prior->base.classes;
  member_sampler *self = arena_alloc(prior->base.memory, 1, sizeof *self);
  *self = (member_sampler){{add_draws, NULL, *out->samplers},
                           prior,
                           out->x.n / classes,
                           arena_alloc(prior->base.memory, classes, sizeof(sampler *))};
  for (idx_t c = 0; c < classes; c++) self->members[c] = NULL;
  *out->samplers = &self->base;
  return self;
}

static void predict(predictor *base, const prediction *out) {
  const member_prediction *self = (member_prediction *)base;
  arena *memory = self->prior->base.memory;
  const idx_t classes = self->prior->base.classes, rows = out->x.n, m = rows / classes;
  const arena_mark mark = arena_save(memory);
  const member_sampler *draws = out->samplers ? add_sampler(self->prior, out) : NULL;
  const struct new_map *maps = NULL;
  prediction own = {.x = points_slice(out->x, 0, m),
                    .values = arena_doubles(memory, m * self->count),
                    .joint = out->joint ? arena_zeros(memory, m * m) : NULL,
                    .summands = out->summands,
                    .part = out->part,
                    .subtract = out->subtract,
                    .many_inputs = out->many_inputs,
                    .reach = out->reach,
                    .shared_maps = &maps};
  if (out->joint) vec_zero(rows * rows, out->joint);
  for (idx_t c = 0; c < classes; c++) {
    if (out->variance) own.variance = out->variance + c * m;
    if (draws) own.samplers = draws->members + c;
    self->members[c]->predict(self->members[c], &own);
    mat_copy(m, self->count, own.values, m, out->values + c * m, rows);
    if (out->joint) mat_copy(m, m, own.joint, m, out->joint + c * m * (rows + 1), rows);
    if (out->between_classes) vec_copy(m, own.variance, out->between_classes + c * (rows + m));
    host_check_interrupt();
  }
  if (!draws) arena_release(memory, mark);
}

predictor *member_predictor(covariance *base, idx_t count, const double *f, const double *a) {
  const member_prior *prior = (member_prior *)base;
  const idx_t length = (prior->m + prior->effects) * count;
  member_prediction *self = arena_alloc(base->memory, 1, sizeof *self);
  *self = (member_prediction){{predict, INT32_MAX},
                              prior,
                              count,
                              arena_alloc(base->memory, base->classes, sizeof(predictor *))};
  for (idx_t c = 0; c < base->classes; c++) {
    double *own_f = arena_doubles(base->memory, 2 * length), *own_a = own_f + length;
    read_class(prior, c, count, f, own_f);
    read_class(prior, c, count, a, own_a);
    self->members[c] =
        prior->members[c]->methods->predictor(prior->members[c], count, own_f, own_a);
  }
  return &self->base;
}
