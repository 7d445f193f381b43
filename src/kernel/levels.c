/* The leaves that ask only whether two inputs are equal, so that any codes of levels will do. */
#include "kernel/distance.h"
#include "kernel/embed.h"

VECTORIZED static void white_noise_evaluate(const node *self, const pair_batch *batch,
                                            double *restrict value) {
  const double variance = node_value(self, VARIANCE);
  double difference[BATCH], apart[BATCH] = {0};
  for (int d = 0; d < self->column_count; d++) {
    column_differences(batch, self->columns[d], difference);
    EACH_PAIR(i) apart[i] += fabs(difference[i]);
  }
  EACH_PAIR(i) value[i] = blend(mask_below(0, apart[i]), 0, variance);
}

static void white_noise_embed(const node *self, embedding *space, double share) {
  embed_groups(space, self->columns, self->column_count, share);
}

const kernel_type white_noise_type = {
    .name = "white_noise",
    .label = "WhiteNoise",
    .parameters = {VARIANCE_PARAMETER},
    .nanoseconds = 0.2,
    .nanoseconds_per_column = 0.1,
    .evaluate = white_noise_evaluate,
    .differentiate = differentiate_variance,
    .embed = white_noise_embed,
};

/* Exchangeable: exp(-sum of 1 / (2 length_scale^2) over the columns that differ). It is the RBF
 * kernel of levels that are all one unit apart. */

INLINE void column_mismatches(const node *self, const pair_batch *batch, int d,
                              double *restrict squared) {
  const double apart = fmin(self->prepared[d] * self->prepared[d], FAR);
  double difference[BATCH];
  column_differences(batch, self->columns[d], difference);
  EACH_PAIR(i) squared[i] = blend(mask_below(0, fabs(difference[i])), apart, 0);
}

VECTORIZED static void exchangeable_evaluate(const node *self, const pair_batch *batch,
                                             double *restrict value) {
  const double variance = node_value(self, VARIANCE);
  EACH_PAIR(i) value[i] = 0;
  for (int d = 0; d < self->column_count; d++) {
    double *squared = node_array(self, batch, d);
    column_mismatches(self, batch, d, squared);
    EACH_PAIR(i) value[i] -= 0.5 * squared[i];
  }
  EACH_PAIR(i) value[i] = variance * vector_exp(value[i]);
}

VECTORIZED static void exchangeable_differentiate(const node *self, const pair_batch *batch,
                                                  const double *value, const double *weight,
                                                  const derivative_sink *sink) {
  double weighted[BATCH];
  deposit(sink, self->parameters[VARIANCE].first, weight, value);
  EACH_PAIR(i) weighted[i] = weight[i] * value[i];
  for (int d = 0; d < self->column_count; d++)
    deposit_column(sink, self->parameters[LENGTH_SCALE], d, weighted, node_array(self, batch, d));
}

static void exchangeable_embed(const node *self, embedding *space, double share) {
  for (int d = 0; d < self->column_count; d++)
    embed_levels(space, self->columns + d, 1, sqrt(share) * self->prepared[d]);
}

const kernel_type exchangeable_type = {
    .name = "exchangeable",
    .label = "Exchangeable",
    .parameters = {VARIANCE_PARAMETER,
                   {.name = "length_scale", .unit = "dimensionless", .per_column = true}},
    .arrays_per_column = 1,
    .prepared_per_column = 1,
    .nanoseconds = 1,
    .nanoseconds_per_column = 0.1,
    .prepare = prepare_inverse_lengths,
    .evaluate = exchangeable_evaluate,
    .differentiate = exchangeable_differentiate,
    .embed = exchangeable_embed,
};
