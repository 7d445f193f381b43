/* Nodes that combine their children. Derivatives run in reverse: a node hands each child the
 * weights times the derivative of its own value in the child's. Column selections need no node,
 * because read_kernel() resolves them into the columns of the nodes below. */
#include "kernel/batch.h"
#include "kernel/embed.h"

INLINE const double *child_value(const node *self, const pair_batch *batch, int c) {
  return node_array(self->children[c], batch, VALUE_ARRAY);
}

INLINE double *child_weight(const node *self, const pair_batch *batch, int c) {
  return node_array(self->children[c], batch, WEIGHT_ARRAY);
}

INLINE const double *evaluate_child(const node *self, const pair_batch *batch, int c) {
  const node *child = self->children[c];
  child->type->evaluate(child, batch, node_array(child, batch, VALUE_ARRAY));
  return child_value(self, batch, c);
}

INLINE void differentiate_child(const node *self, const pair_batch *batch, int c,
                                const double *weight, const derivative_sink *sink) {
  const node *child = self->children[c];
  child->type->differentiate(child, batch, child_value(self, batch, c), weight, sink);
}

/* Sum. In a view from kernel_terms() it may have one child, or none. */

VECTORIZED static void sum_evaluate(const node *self, const pair_batch *batch,
                                    double *restrict value) {
  EACH_PAIR(i) value[i] = 0;
  for (int c = 0; c < self->child_count; c++) {
    const double *term = evaluate_child(self, batch, c);
    EACH_PAIR(i) value[i] += term[i];
  }
}

static void sum_differentiate(const node *self, const pair_batch *batch, const double *value,
                              const double *weight, const derivative_sink *sink) {
  (void)value;
  for (int c = 0; c < self->child_count; c++) differentiate_child(self, batch, c, weight, sink);
}

static double sum_variance(const node *self, const embedding *space) {
  double total = 0;
  for (int c = 0; c < self->child_count; c++) total += node_variance(self->children[c], space);
  return total;
}

static void sum_embed(const node *self, embedding *space, double share) {
  const double total = sum_variance(self, space);
  const bool outer = space->among_terms;
  space->among_terms = outer || self->child_count > 1;
  for (int c = 0; c < self->child_count; c++) {
    const node *child = self->children[c];
    child->type->embed(child, space, share * (node_variance(child, space) / total));
  }
  space->among_terms = outer;
}

const kernel_type sum_type = {
    .name = "sum",
    .label = "SumKernel",
    .children = TWO_OR_MORE,
    .additive = true,
    .nanoseconds = 0.2,
    .evaluate = sum_evaluate,
    .differentiate = sum_differentiate,
    .variance = sum_variance,
    .embed = sum_embed,
};

/* Product. A factor may be 0, so the others are multiplied up from both ends, not divided out. */

VECTORIZED static void product_evaluate(const node *self, const pair_batch *batch,
                                        double *restrict value) {
  EACH_PAIR(i) value[i] = 1;
  for (int c = 0; c < self->child_count; c++) {
    const double *factor = evaluate_child(self, batch, c);
    EACH_PAIR(i) value[i] *= factor[i];
  }
}

VECTORIZED static void product_differentiate(const node *self, const pair_batch *batch,
                                             const double *value, const double *weight,
                                             const derivative_sink *sink) {
  (void)value;
  double running[BATCH];
  EACH_PAIR(i) running[i] = weight[i];
  for (int c = 0; c < self->child_count; c++) {
    const double *factor = child_value(self, batch, c);
    double *others = child_weight(self, batch, c);
    EACH_PAIR(i) {
      others[i] = running[i];
      running[i] *= factor[i];
    }
  }
  EACH_PAIR(i) running[i] = 1;
  for (int c = self->child_count - 1; c >= 0; c--) {
    const double *factor = child_value(self, batch, c);
    double *others = child_weight(self, batch, c);
    EACH_PAIR(i) {
      others[i] *= running[i];
      running[i] *= factor[i];
    }
    differentiate_child(self, batch, c, others, sink);
  }
}

static double product_variance(const node *self, const embedding *space) {
  double total = 1;
  for (int c = 0; c < self->child_count; c++) total *= node_variance(self->children[c], space);
  return total;
}

static void embed_factors(const node *self, embedding *space, double share) {
  for (int c = 0; c < self->child_count; c++)
    self->children[c]->type->embed(self->children[c], space, share);
}

const kernel_type product_type = {
    .name = "product",
    .label = "ProductKernel",
    .children = TWO_OR_MORE,
    .nanoseconds = 0.2,
    .evaluate = product_evaluate,
    .differentiate = product_differentiate,
    .variance = product_variance,
    .embed = embed_factors,
};

/* Scaling. */

enum { SCALE };

VECTORIZED static void scale_evaluate(const node *self, const pair_batch *batch,
                                      double *restrict value) {
  const double scale = node_value(self, SCALE), *inner = evaluate_child(self, batch, 0);
  EACH_PAIR(i) value[i] = scale * inner[i];
}

VECTORIZED static void scale_differentiate(const node *self, const pair_batch *batch,
                                           const double *value, const double *weight,
                                           const derivative_sink *sink) {
  const double scale = node_value(self, SCALE);
  double *scaled = child_weight(self, batch, 0);
  deposit(sink, self->parameters[SCALE].first, weight, value);
  EACH_PAIR(i) scaled[i] = scale * weight[i];
  differentiate_child(self, batch, 0, scaled, sink);
}

static double scale_variance(const node *self, const embedding *space) {
  return node_value(self, SCALE) * node_variance(self->children[0], space);
}

const kernel_type scale_type = {
    .name = "scale",
    .label = "ScaleKernel",
    .parameters = {{.name = "scale", .unit = "variance"}},
    .children = 1,
    .additive = true,
    .nanoseconds = 0.1,
    .evaluate = scale_evaluate,
    .differentiate = scale_differentiate,
    .variance = scale_variance,
    .embed = embed_factors,
};

/* Changepoint: (1 - s(x)) (1 - s(y)) before + s(x) s(y) after, for the logistic function s of
 * steepness * (x - location) in one column. */

enum { LOCATION, STEEPNESS };
enum { BEFORE, AFTER, ARGUMENT, GATE_ARRAYS };

typedef struct {
  double *restrict before, *restrict after, *restrict argument;
} gate;

INLINE gate gate_arrays(const node *self, const pair_batch *batch, int side) {
  double *first = node_array(self, batch, side * GATE_ARRAYS);
  return (gate){first + (idx_t)BEFORE * BATCH, first + (idx_t)AFTER * BATCH,
                first + (idx_t)ARGUMENT * BATCH};
}

/* s and 1 - s are computed separately, so that the smaller is accurate. */
INLINE void fill_gate(const node *self, const double *x, gate out) {
  const double location = node_value(self, LOCATION), steepness = node_value(self, STEEPNESS);
  EACH_PAIR(i) {
    const double argument = within(steepness * (x[i] - location), FAR);
    const double odds = vector_exp(-fabs(argument)), larger = 1 / (1 + odds);
    const uint64_t early = mask_below(argument, 0);
    out.before[i] = blend(early, larger, odds * larger);
    out.after[i] = blend(early, odds * larger, larger);
    out.argument[i] = argument;
  }
}

VECTORIZED static void changepoint_evaluate(const node *self, const pair_batch *batch,
                                            double *restrict value) {
  const double *before = evaluate_child(self, batch, BEFORE),
               *after = evaluate_child(self, batch, AFTER);
  const gate x = gate_arrays(self, batch, 0), y = gate_arrays(self, batch, 1);
  double spare[BATCH];
  fill_gate(self, left_column(batch, self->columns[0]), x);
  fill_gate(self, right_column(batch, self->columns[0], spare), y);
  EACH_PAIR(i)
  value[i] = x.before[i] * y.before[i] * before[i] + x.after[i] * y.after[i] * after[i];
}

VECTORIZED static void changepoint_differentiate(const node *self, const pair_batch *batch,
                                                 const double *value, const double *weight,
                                                 const derivative_sink *sink) {
  (void)value;
  const double steepness = node_value(self, STEEPNESS);
  const double *before = child_value(self, batch, BEFORE), *after = child_value(self, batch, AFTER);
  const gate x = gate_arrays(self, batch, 0), y = gate_arrays(self, batch, 1);
  double *before_weight = child_weight(self, batch, BEFORE);
  double *after_weight = child_weight(self, batch, AFTER);
  double by_location[BATCH], by_steepness[BATCH];
  EACH_PAIR(i) {
    const double early = x.before[i] * y.before[i], late = x.after[i] * y.after[i];
    /* The value's derivatives in the two arguments of s. */
    const double by_x = late * after[i] * x.before[i] - early * before[i] * x.after[i];
    const double by_y = late * after[i] * y.before[i] - early * before[i] * y.after[i];
    by_location[i] = -steepness * (by_x + by_y);
    by_steepness[i] = by_x * x.argument[i] + by_y * y.argument[i];
    before_weight[i] = weight[i] * early;
    after_weight[i] = weight[i] * late;
  }
  deposit(sink, self->parameters[LOCATION].first, weight, by_location);
  deposit(sink, self->parameters[STEEPNESS].first, weight, by_steepness);
  differentiate_child(self, batch, BEFORE, before_weight, sink);
  differentiate_child(self, batch, AFTER, after_weight, sink);
}

static double changepoint_variance(const node *self, const embedding *space) {
  return sum_variance(self, space) / 2;
}

static void changepoint_embed(const node *self, embedding *space, double share) {
  sum_embed(self, space, share);
  embed_step(space, self->columns[0], node_value(self, LOCATION), node_value(self, STEEPNESS),
             2 * sqrt(share));
}

const kernel_type changepoint_type = {
    .name = "changepoint",
    .label = "ChangepointKernel",
    .parameters = {{.name = "location", .unit = "location", .real = true},
                   {.name = "steepness", .unit = "steepness"}},
    .children = 2,
    .own_column = true,
    .arrays = 2 * GATE_ARRAYS,
    .nanoseconds = 2,
    .evaluate = changepoint_evaluate,
    .differentiate = changepoint_differentiate,
    .variance = changepoint_variance,
    .embed = changepoint_embed,
};
