/* The leaves whose functions are linear in the inputs. */
#include "kernel/distance.h"
#include "kernel/embed.h"

VECTORIZED static void linear_evaluate(const node *self, const pair_batch *batch,
                                       double *restrict value) {
  const double variance = node_value(self, VARIANCE);
  double sum[BATCH];
  EACH_LANE(lane) EACH_IN_LANE(i, lane) sum[i] = 0;
  for (int d = 0; d < self->column_count; d++) {
    const double *left = left_column(batch, self->columns[d]);
    const double *right = batch->right + self->columns[d] * batch->right_stride;
    if (batch->one_right) { /* spreading that point over an array would cost more than the sum */
      EACH_LANE(lane) EACH_IN_LANE(i, lane) sum[i] += left[i] * right[0];
    } else {
      EACH_LANE(lane) EACH_IN_LANE(i, lane) sum[i] += left[i] * right[i];
    }
  }
  EACH_LANE(lane) EACH_IN_LANE(i, lane) value[i] = variance * sum[i];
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

/* Projection: z(x) z(y), where z(x) = x_1 + sum over d > 1 of loading_d x_d. It is one term of the
 * LDL' factorization of a covariance matrix of slopes. Saves z of each side. */

enum { LOADING = 1 };
enum { LEFT, RIGHT, PROJECTION_ARRAYS };

INLINE double loading(const node *self, int d) {
  return d == 0 ? 1 : column_value(self->parameters[LOADING], d - 1);
}

VECTORIZED static void projection_evaluate(const node *self, const pair_batch *batch,
                                           double *restrict value) {
  const double variance = node_value(self, VARIANCE);
  double spare[BATCH], *restrict z_left = node_array(self, batch, LEFT),
                                 *restrict z_right = node_array(self, batch, RIGHT);
  EACH_PAIR(i) z_left[i] = z_right[i] = 0;
  for (int d = 0; d < self->column_count; d++) {
    const double *left = left_column(batch, self->columns[d]);
    const double *right = right_column(batch, self->columns[d], spare), b = loading(self, d);
    EACH_PAIR(i) {
      z_left[i] += b * left[i];
      z_right[i] += b * right[i];
    }
  }
  EACH_PAIR(i) value[i] = variance * (z_left[i] * z_right[i]);
}

VECTORIZED static void projection_differentiate(const node *self, const pair_batch *batch,
                                                const double *value, const double *weight,
                                                const derivative_sink *sink) {
  const double variance = node_value(self, VARIANCE);
  const double *z_left = node_array(self, batch, LEFT), *z_right = node_array(self, batch, RIGHT);
  double spare[BATCH], by_loading[BATCH];
  deposit(sink, self->parameters[VARIANCE].first, weight, value);
  for (int d = 1; d < self->column_count; d++) {
    const double *left = left_column(batch, self->columns[d]);
    const double *right = right_column(batch, self->columns[d], spare);
    EACH_PAIR(i) by_loading[i] = variance * (left[i] * z_right[i] + z_left[i] * right[i]);
    deposit_column(sink, self->parameters[LOADING], d - 1, weight, by_loading);
  }
}

/* As if the columns were uncorrelated. */
static double projection_variance(const node *self, const embedding *space) {
  double total = 0;
  for (int d = 0; d < self->column_count; d++)
    total += loading(self, d) * loading(self, d) * column_mean_square(space, self->columns[d]);
  return node_value(self, VARIANCE) * total;
}

const kernel_type projection_type = {
    .name = "projection",
    .label = "Projection",
    .parameters =
        {{.name = "variance", .unit = "slope_variance"},
         {.name = "loading", .unit = "loading", .real = true, .per_column = true, .skipped = 1}},
    .width = TWO_OR_MORE,
    .arrays = PROJECTION_ARRAYS,
    .nanoseconds = 0.2,
    .nanoseconds_per_column = 0.12,
    .evaluate = projection_evaluate,
    .differentiate = projection_differentiate,
    .variance = projection_variance,
    .embed = linear_embed,
};
