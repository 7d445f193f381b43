/* The periodic leaf and the spectral component. Each saves two arrays a column. */
#include "kernel/distance.h"
#include "kernel/embed.h"

/* Periodic: exp(-2 sum z^2), where z = sin(pi difference / period) / length_scale. */

enum { PERIOD = 2 };

VECTORIZED static void periodic_evaluate(const node *self, const pair_batch *batch,
                                         double *restrict value) {
  const double variance = node_value(self, VARIANCE), period = node_value(self, PERIOD);
  double difference[BATCH];
  EACH_PAIR(i) value[i] = 0;
  for (int d = 0; d < self->column_count; d++) {
    const double inverse_length = self->prepared[d];
    double *restrict by_length = node_array(self, batch, 2 * d);
    double *restrict by_period = node_array(self, batch, 2 * d + 1);
    column_differences(batch, self->columns[d], difference);
    EACH_PAIR(i) {
      /* Dividing, rather than multiplying by an inverse, keeps whole periods whole. */
      const double cycles = within(difference[i] / period, 0x1p53);
      const sine_cosine angle = vector_sincos_turns(0.5 * cycles);
      const double z = angle.sine * inverse_length;
      by_length[i] = at_most(4 * z * z, FAR);
      by_period[i] = within(TWO_PI * 2 * cycles * angle.cosine * z * inverse_length, FAR);
      value[i] -= 0.5 * by_length[i];
    }
  }
  EACH_PAIR(i) value[i] = variance * vector_exp(value[i]);
}

VECTORIZED static void periodic_differentiate(const node *self, const pair_batch *batch,
                                              const double *value, const double *weight,
                                              const derivative_sink *sink) {
  double weighted[BATCH];
  deposit(sink, self->parameters[VARIANCE].first, weight, value);
  EACH_PAIR(i) weighted[i] = weight[i] * value[i];
  for (int d = 0; d < self->column_count; d++) {
    deposit_column(sink, self->parameters[LENGTH_SCALE], d, weighted,
                   node_array(self, batch, 2 * d));
    deposit(sink, self->parameters[PERIOD].first, weighted, node_array(self, batch, 2 * d + 1));
  }
}

static void periodic_embed(const node *self, embedding *space, double share) {
  for (int d = 0; d < self->column_count; d++)
    embed_circle(space, self->columns[d], 1 / node_value(self, PERIOD),
                 sqrt(share) * self->prepared[d]);
}

const kernel_type periodic_type = {
    .name = "periodic",
    .label = "Periodic",
    .parameters = {VARIANCE_PARAMETER,
                   {.name = "length_scale", .unit = "dimensionless", .per_column = true},
                   {.name = "period", .unit = "period"}},
    .arrays_per_column = 2,
    .prepared_per_column = 1,
    .nanoseconds = 0.5,
    .nanoseconds_per_column = 1.5,
    .prepare = prepare_inverse_lengths,
    .evaluate = periodic_evaluate,
    .differentiate = periodic_differentiate,
    .embed = periodic_embed,
};

/* Spectral component: an RBF envelope with inverse lengths 2 pi sqrt(spectral_variance), times
 * cos(2 pi frequency difference) for each column. */

enum { WEIGHT, FREQUENCY, SPECTRAL_VARIANCE };
enum { SQUARED, SPECTRAL_ARRAYS };

static void spectral_prepare(const node *self) {
  for (int d = 0; d < self->column_count; d++)
    self->prepared[d] = TWO_PI * sqrt(column_value(self->parameters[SPECTRAL_VARIANCE], d));
}

/* A frequency's derivative is the product of all other factors and its own cosine's derivative.
 * The factors up to its column are gathered here, and the rest by spectral_differentiate(): a
 * cosine may be 0, so it cannot be divided out. */
VECTORIZED static void spectral_evaluate(const node *self, const pair_batch *batch,
                                         double *restrict value) {
  const double amplitude = node_value(self, WEIGHT);
  double difference[BATCH], *squared = node_array(self, batch, SQUARED);
  squared_distances(self, batch, squared);
  EACH_PAIR(i) value[i] = amplitude * vector_exp(-0.5 * squared[i]);
  for (int d = 0; d < self->column_count; d++) {
    const double frequency = column_value(self->parameters[FREQUENCY], d);
    double *restrict cosine = node_array(self, batch, SPECTRAL_ARRAYS + 2 * d);
    double *restrict partial = node_array(self, batch, SPECTRAL_ARRAYS + 2 * d + 1);
    column_differences(batch, self->columns[d], difference);
    EACH_PAIR(i) {
      const double lag = within(difference[i], FAR);
      const sine_cosine angle = vector_sincos_turns(lag * frequency);
      cosine[i] = angle.cosine;
      partial[i] = -TWO_PI * lag * angle.sine * value[i];
      value[i] *= angle.cosine;
    }
  }
}

VECTORIZED static void spectral_differentiate(const node *self, const pair_batch *batch,
                                              const double *value, const double *weight,
                                              const derivative_sink *sink) {
  double factor[BATCH];
  deposit(sink, self->parameters[WEIGHT].first, weight, value);
  EACH_PAIR(i) factor[i] = -0.5 * weight[i] * value[i];
  deposit_distances(self, batch, self->parameters[SPECTRAL_VARIANCE],
                    node_array(self, batch, SQUARED), factor, sink);
  EACH_PAIR(i) factor[i] = weight[i];
  for (int d = self->column_count - 1; d >= 0; d--) {
    const double *cosine = node_array(self, batch, SPECTRAL_ARRAYS + 2 * d);
    const double *partial = node_array(self, batch, SPECTRAL_ARRAYS + 2 * d + 1);
    deposit_column(sink, self->parameters[FREQUENCY], d, factor, partial);
    EACH_PAIR(i) factor[i] *= cosine[i];
  }
}

static void spectral_embed(const node *self, embedding *space, double share) {
  embed_distance(self, space, share, 1);
  for (int d = 0; d < self->column_count; d++)
    embed_circle(space, self->columns[d], column_value(self->parameters[FREQUENCY], d),
                 sqrt(share));
}

const kernel_type spectral_type = {
    .name = "spectral_component",
    .label = "SpectralComponent",
    .parameters = {{.name = "weight", .unit = "variance"},
                   {.name = "frequency", .unit = "frequency", .real = true, .per_column = true},
                   {.name = "spectral_variance", .unit = "squared_frequency", .per_column = true}},
    .arrays = SPECTRAL_ARRAYS,
    .arrays_per_column = 2,
    .prepared_per_column = 1,
    .nanoseconds = 0.7,
    .nanoseconds_per_column = 1.2,
    .prepare = spectral_prepare,
    .evaluate = spectral_evaluate,
    .differentiate = spectral_differentiate,
    .embed = spectral_embed,
};
