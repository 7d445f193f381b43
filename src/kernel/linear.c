/* The leaves whose only parameter is their variance: linear and white noise. */
#include "kernel/distance.h"
#include "kernel/embed.h"

VECTORIZED static void differentiate_variance(const node *self, const pair_batch *batch,
                                              const double *value, const double *weight,
                                              const derivative_sink *sink) {
  (void)batch;
  deposit(sink, self->parameters[VARIANCE].first, weight, value);
}

VECTORIZED static void linear_evaluate(const node *self, const pair_batch *batch,
                                       double *restrict value) {
  const double variance = node_value(self, VARIANCE);
  double spare[BATCH];
  EACH_PAIR(i) value[i] = 0;
  for (int d = 0; d < self->column_count; d++) {
    const double *left = left_column(batch, self->columns[d]);
    const double *right = right_column(batch, self->columns[d], spare);
    EACH_PAIR(i) value[i] += left[i] * right[i];
  }
  EACH_PAIR(i) value[i] *= variance;
}

static double mean_squared_norm(const node *self, const embedding *space) {
  double total = 0;
  for (int d = 0; d < self->column_count; d++) total += column_mean_square(space, self->columns[d]);
  return total;
}

static double linear_variance(const node *self, const embedding *space) {
  return node_value(self, VARIANCE) * mean_squared_norm(self, space);
}

static void linear_embed(const node *self, embedding *space, double share) {
  const double norm = mean_squared_norm(self, space);
  for (int d = 0; d < self->column_count; d++)
    embed_column(space, self->columns[d], norm > 0 ? sqrt(share / norm) : 0);
}

const kernel_type linear_type = {
    .name = "linear",
    .label = "Linear",
    .parameters = {{.name = "variance", .unit = "slope_variance"}},
    .nanoseconds = 0.2,
    .nanoseconds_per_column = 0.06,
    .evaluate = linear_evaluate,
    .differentiate = differentiate_variance,
    .variance = linear_variance,
    .embed = linear_embed,
};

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
