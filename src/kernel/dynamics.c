/* Leaves on one column of times, counted in steps. */
#include "kernel/distance.h"
#include "kernel/embed.h"

/* First-order autoregression: rho^lag, with rho = tanh(fisher_z). Between whole lags a negative rho
 * gives the real part of that power, |rho|^lag cos(pi lag), which is still a covariance. Saves the
 * lag. */

enum { FISHER_Z = 1 };
enum { LOG_SIZE, LOG_SIZE_SLOPE, AUTOREGRESSIVE_PREPARED };

static void autoregressive_prepare(const node *self) {
  const double z = node_value(self, FISHER_Z);
  /* Away from 0, so that the slope times rho^lag has its limit there. */
  const double size = fmax(fabs(z), 1e-100);
  self->prepared[LOG_SIZE] = -log1p(2 / expm1(2 * size));
  self->prepared[LOG_SIZE_SLOPE] = (z < 0 ? -2 : 2) / sinh(2 * size);
}

VECTORIZED static void autoregressive_evaluate(const node *self, const pair_batch *batch,
                                               double *restrict value) {
  const double variance = node_value(self, VARIANCE), log_size = self->prepared[LOG_SIZE];
  double *restrict lag = node_array(self, batch, 0);
  column_differences(batch, self->columns[0], lag);
  EACH_PAIR(i) {
    lag[i] = at_most(fabs(lag[i]), 0x1p53);
    value[i] = variance * vector_exp(log_size * lag[i]);
  }
  if (node_value(self, FISHER_Z) < 0) {
    EACH_PAIR(i) value[i] *= vector_sincos_turns(0.5 * lag[i]).cosine;
  }
}

VECTORIZED static void autoregressive_differentiate(const node *self, const pair_batch *batch,
                                                    const double *value, const double *weight,
                                                    const derivative_sink *sink) {
  const double slope = self->prepared[LOG_SIZE_SLOPE], *lag = node_array(self, batch, 0);
  double by_z[BATCH];
  EACH_PAIR(i) by_z[i] = value[i] * lag[i] * slope;
  deposit(sink, self->parameters[VARIANCE].first, weight, value);
  deposit(sink, self->parameters[FISHER_Z].first, weight, by_z);
}

/* Successive steps, which are the neighbours that matter, get distance^2 / 2 = -log |rho|. */
static void autoregressive_embed(const node *self, embedding *space, double share) {
  embed_column(space, self->columns[0], sqrt(-2 * share * self->prepared[LOG_SIZE]));
}

const kernel_type autoregressive_type = {
    .name = "autoregressive",
    .label = "Autoregressive",
    .parameters = {VARIANCE_PARAMETER, {.name = "fisher_z", .unit = "fisher_z", .real = true}},
    .width = 1,
    .arrays = 1,
    .prepared = AUTOREGRESSIVE_PREPARED,
    .nanoseconds = 1,
    .prepare = autoregressive_prepare,
    .evaluate = autoregressive_evaluate,
    .differentiate = autoregressive_differentiate,
    .embed = autoregressive_embed,
};

/* Random walk: 1 + min(s, t) for positive times. The value at time 0 has the variance of one step,
 * and from there it walks in both directions. */

VECTORIZED static void random_walk_evaluate(const node *self, const pair_batch *batch,
                                            double *restrict value) {
  const double variance = node_value(self, VARIANCE);
  double spare[BATCH];
  const double *s = left_column(batch, self->columns[0]);
  const double *t = right_column(batch, self->columns[0], spare);
  EACH_PAIR(i) {
    const double shared = blend(mask_below(0, s[i] * t[i]), at_most(fabs(s[i]), fabs(t[i])), 0);
    value[i] = variance * (1 + shared);
  }
}

static double random_walk_variance(const node *self, const embedding *space) {
  return node_value(self, VARIANCE) * (1 + sqrt(column_mean_square(space, self->columns[0])));
}

/* Likewise: a step at time t has -log(correlation) = 1 / (2 (1 + t)), so its length should be
 * 1 / sqrt(1 + t), which is the derivative of 2 sqrt(1 + t). */
static void random_walk_embed(const node *self, embedding *space, double share) {
  embed_root(space, self->columns[0], 2 * sqrt(share));
}

const kernel_type random_walk_type = {
    .name = "random_walk",
    .label = "RandomWalk",
    .parameters = {VARIANCE_PARAMETER},
    .width = 1,
    .nanoseconds = 0.3,
    .evaluate = random_walk_evaluate,
    .differentiate = differentiate_variance,
    .variance = random_walk_variance,
    .embed = random_walk_embed,
};
