/* Leaves that are a closed-form function of the scaled distance r. */
#include "kernel/distance.h"

/* What evaluate() leaves behind: r^2, and one array whose meaning is the type's. */
enum { SQUARED, SAVED, RADIAL_ARRAYS };

#define RADIAL_TYPE                                                                                \
  .radial = true, .arrays = RADIAL_ARRAYS, .prepared_per_column = 1, .nanoseconds = 1,             \
  .nanoseconds_per_column = 0.06, .prepare = prepare_inverse_lengths

INLINE const double *distances(const node *self, const pair_batch *batch) {
  double *squared = node_array(self, batch, SQUARED);
  squared_distances(self, batch, squared);
  return squared;
}

static void embed_smooth(const node *self, embedding *space, double share) {
  embed_distance(self, space, share, 1);
}

/* RBF: exp(-r^2 / 2), which is its own slope. */

VECTORIZED static void rbf_evaluate(const node *self, const pair_batch *batch,
                                    double *restrict value) {
  const double variance = node_value(self, VARIANCE), *squared = distances(self, batch);
  EACH_PAIR(i) value[i] = variance * vector_exp(-0.5 * squared[i]);
}

VECTORIZED static void rbf_differentiate(const node *self, const pair_batch *batch,
                                         const double *value, const double *weight,
                                         const derivative_sink *sink) {
  deposit_radial(self, batch, value, node_array(self, batch, SQUARED), value, weight, sink);
}

const kernel_type rbf_type = {
    .name = "rbf",
    .label = "RBF",
    .parameters = {VARIANCE_PARAMETER, LENGTH_SCALE_PARAMETER},
    RADIAL_TYPE,
    .evaluate = rbf_evaluate,
    .differentiate = rbf_differentiate,
    .embed = embed_smooth,
};

/* Matern 1/2: exp(-r). Saves r. The root has a loop of its own here and below, because a processor
 * overlaps the iterations of two short loops better than those of one long one. */

VECTORIZED static void matern12_evaluate(const node *self, const pair_batch *batch,
                                         double *restrict value) {
  const double variance = node_value(self, VARIANCE), *squared = distances(self, batch);
  double *restrict r = node_array(self, batch, SAVED);
  EACH_PAIR(i) r[i] = vector_sqrt(squared[i]);
  EACH_PAIR(i) value[i] = variance * vector_exp(-r[i]);
}

/* The slope is infinite at r = 0, but the derivatives, slope * r^2 at most, are 0. */
VECTORIZED static void matern12_differentiate(const node *self, const pair_batch *batch,
                                              const double *value, const double *weight,
                                              const derivative_sink *sink) {
  const double *r = node_array(self, batch, SAVED);
  double slope[BATCH];
  EACH_PAIR(i) slope[i] = blend(mask_below(r[i], 1e-100), 0, value[i] / r[i]);
  deposit_radial(self, batch, value, node_array(self, batch, SQUARED), slope, weight, sink);
}

static void matern12_embed(const node *self, embedding *space, double share) {
  embed_distance(self, space, share, ROUGH_CURVATURE);
}

const kernel_type matern12_type = {
    .name = "matern12",
    .label = "Matern-1/2",
    .parameters = {VARIANCE_PARAMETER, LENGTH_SCALE_PARAMETER},
    RADIAL_TYPE,
    .evaluate = matern12_evaluate,
    .differentiate = matern12_differentiate,
    .embed = matern12_embed,
};

/* Matern 3/2: (1 + s) exp(-s) with s = sqrt(3) r. Saves the slope. */

VECTORIZED static void matern32_evaluate(const node *self, const pair_batch *batch,
                                         double *restrict value) {
  const double variance = node_value(self, VARIANCE), *squared = distances(self, batch);
  double s[BATCH], *restrict slope = node_array(self, batch, SAVED);
  EACH_PAIR(i) s[i] = vector_sqrt(3 * squared[i]);
  EACH_PAIR(i) {
    const double decay = variance * vector_exp(-s[i]);
    value[i] = decay + s[i] * decay;
    slope[i] = 3 * decay;
  }
}

VECTORIZED static void differentiate_by_saved_slope(const node *self, const pair_batch *batch,
                                                    const double *value, const double *weight,
                                                    const derivative_sink *sink) {
  deposit_radial(self, batch, value, node_array(self, batch, SQUARED),
                 node_array(self, batch, SAVED), weight, sink);
}

static void matern32_embed(const node *self, embedding *space, double share) {
  embed_distance(self, space, share, 3);
}

const kernel_type matern32_type = {
    .name = "matern32",
    .label = "Matern-3/2",
    .parameters = {VARIANCE_PARAMETER, LENGTH_SCALE_PARAMETER},
    RADIAL_TYPE,
    .evaluate = matern32_evaluate,
    .differentiate = differentiate_by_saved_slope,
    .embed = matern32_embed,
};

/* Matern 5/2: (1 + s + s^2 / 3) exp(-s) with s = sqrt(5) r. Saves the slope. */

VECTORIZED static void matern52_evaluate(const node *self, const pair_batch *batch,
                                         double *restrict value) {
  const double variance = node_value(self, VARIANCE), *squared = distances(self, batch);
  double s[BATCH], *restrict slope = node_array(self, batch, SAVED);
  EACH_PAIR(i) s[i] = vector_sqrt(5 * squared[i]);
  EACH_PAIR(i) {
    const double decay = variance * vector_exp(-s[i]), first_terms = decay + s[i] * decay;
    value[i] = first_terms + 5. / 3 * squared[i] * decay;
    slope[i] = 5. / 3 * first_terms;
  }
}

static void matern52_embed(const node *self, embedding *space, double share) {
  embed_distance(self, space, share, 5. / 3);
}

const kernel_type matern52_type = {
    .name = "matern52",
    .label = "Matern-5/2",
    .parameters = {VARIANCE_PARAMETER, LENGTH_SCALE_PARAMETER},
    RADIAL_TYPE,
    .evaluate = matern52_evaluate,
    .differentiate = differentiate_by_saved_slope,
    .embed = matern52_embed,
};

/* Rational quadratic: (1 + u)^-alpha with u = r^2 / (2 alpha). Saves log(1 + u). */

enum { ALPHA = 2 };

INLINE double quadratic_ratio(double squared, double alpha) {
  return at_most(0.5 * squared / alpha, FAR);
}

VECTORIZED static void quadratic_evaluate(const node *self, const pair_batch *batch,
                                          double *restrict value) {
  const double variance = node_value(self, VARIANCE), alpha = node_value(self, ALPHA);
  const double *squared = distances(self, batch);
  double *restrict logarithm = node_array(self, batch, SAVED);
  EACH_PAIR(i) logarithm[i] = vector_log1p(quadratic_ratio(squared[i], alpha));
  EACH_PAIR(i) {
    const double correlation = vector_exp(-alpha * logarithm[i]);
    value[i] = blend(mask_below(squared[i], FAR), variance * correlation, 0);
  }
}

VECTORIZED static void quadratic_differentiate(const node *self, const pair_batch *batch,
                                               const double *value, const double *weight,
                                               const derivative_sink *sink) {
  const double alpha = node_value(self, ALPHA), *squared = node_array(self, batch, SQUARED);
  const double *logarithm = node_array(self, batch, SAVED);
  double slope[BATCH], by_alpha[BATCH];
  EACH_PAIR(i) {
    const double u = quadratic_ratio(squared[i], alpha), inverse = 1 / (1 + u);
    slope[i] = value[i] * inverse;
    by_alpha[i] = value[i] * (u * inverse - logarithm[i]) * alpha;
  }
  deposit_radial(self, batch, value, squared, slope, weight, sink);
  deposit(sink, self->parameters[ALPHA].first, weight, by_alpha);
}

const kernel_type rational_quadratic_type = {
    .name = "rational_quadratic",
    .label = "RationalQuadratic",
    .parameters = {VARIANCE_PARAMETER,
                   LENGTH_SCALE_PARAMETER,
                   {.name = "alpha", .unit = "dimensionless"}},
    RADIAL_TYPE,
    .evaluate = quadratic_evaluate,
    .differentiate = quadratic_differentiate,
    .embed = embed_smooth,
};
