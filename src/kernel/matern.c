/* The Matern leaf for any smoothness nu. Its correlation is a mixture of RBF correlations,
 *
 *   c(r) = integral of exp(-nu (e^t - 1 - t) - e^-t r^2 / 2) dt, over the same at r = 0,
 *
 * for which the trapezoidal rule converges geometrically, and which is as easy to differentiate in
 * nu as in r. prepare() tabulates log c and both derivatives as piecewise polynomials in
 * depth = origin - log r^2. All three flatten as r falls, so the pieces double in width with each
 * doubling of depth, and the leading bits of depth number them. */
#include "kernel/distance.h"
#include "numeric/special.h"

enum { SMOOTHNESS = 2 };
enum { SQUARED, DEPTH, MATERN_ARRAYS };
enum { LOG_VALUE, BY_LENGTH, BY_SMOOTHNESS, FUNCTIONS };
enum { OCTAVE_BITS = 3, PIECES = 9 << OCTAVE_BITS, KNOTS = 10, POSITION_BITS = 52 - OCTAVE_BITS };

/* Squared distances below this count as 0, which keeps depth under 2^9. */
static const double NEAR = 1e-200;

typedef struct {
  double origin;
  double coefficients[FUNCTIONS][PIECES][KNOTS]; /* of powers of the position in a piece */
} matern_table;

INLINE matern_table *table_of(const node *self) {
  return (matern_table *)(self->prepared + self->column_count);
}

/* Outside this range the correlation is within 1e-9 of white noise or of the RBF. */
static double smoothness_of(const node *self) {
  return fmin(fmax(node_value(self, SMOOTHNESS), 1e-12), 1e12);
}

typedef struct {
  double logarithm, by_smoothness;
} normalizer;

/* The integral at r = 0 is gamma(nu) (e / nu)^nu. */
static normalizer integral_at_zero(double nu) {
  return (normalizer){stirling_error(nu) + 0.5 * log(TWO_PI / nu), nu * digamma_less_log(nu)};
}

/* The three functions at one distance. The integrand is log-concave, so we walk out from its mode
 * in both directions until it has vanished. */
VECTORIZED static void integrate(double nu, normalizer zero, double log_squared,
                                 double out[FUNCTIONS]) {
  enum { STRIDE = 16 };
  const double log_half = log_squared - log(2), half = exp(log_half);
  const double excess = 2 * half / (nu + sqrt(nu * (nu + 4 * half))), mode = log1p(excess);
  const double peak = nu * (excess - mode) + half / (1 + excess);
  const double step = 1 / sqrt(12 + 1.8 * nu * (1 + 2 * excess));
  double mass = 0, by_length = 0, by_smoothness = 0;
  for (int direction = -1; direction <= 1; direction += 2) {
    double height[STRIDE];
    int done = 0;
    do {
      SIMD_SUM(mass, by_length, by_smoothness)
      for (int i = 0; i < STRIDE; i++) {
        const double t = mode + direction * step * (done + i + 0.5);
        const double mixing =
            nu * blend(mask_below(fabs(t), 0.34), exp_remainder(t), vector_exp(t) - 1 - t);
        const double decay = vector_exp(log_half - t);
        height[i] = vector_exp(peak - mixing - decay);
        mass += height[i];
        by_length += height[i] * decay;
        by_smoothness += height[i] * mixing;
      }
      done += STRIDE;
    } while (height[STRIDE - 1] > 1e-17);
  }
  out[LOG_VALUE] = log(mass * step) - peak - zero.logarithm;
  out[BY_LENGTH] = 2 * by_length / mass;
  out[BY_SMOOTHNESS] = -by_smoothness / mass - zero.by_smoothness;
}

/* Turns values at the knots into the coefficients of their polynomial, by divided differences. */
static void interpolate(const double *knots, double *values) {
  for (int order = 1; order < KNOTS; order++)
    for (int k = KNOTS - 1; k >= order; k--)
      values[k] = (values[k] - values[k - 1]) / (knots[k] - knots[k - order]);
  for (int order = KNOTS - 2; order >= 0; order--)
    for (int k = order; k < KNOTS - 1; k++) values[k] -= knots[order] * values[k + 1];
}

static double piece_start(int piece) {
  return from_bits(to_bits(1) + ((uint64_t)piece << POSITION_BITS));
}

static void matern_prepare(const node *self) {
  prepare_inverse_lengths(self);
  matern_table *table = table_of(self);
  const double nu = smoothness_of(self);
  const normalizer zero = integral_at_zero(nu);
  double knots[KNOTS];
  for (int k = 0; k < KNOTS; k++) knots[k] = -0.5 * cos(TWO_PI * (k + 0.5) / (2 * KNOTS));
  /* At depth 1 the correlation is below 1e-280, and from there outwards it is taken as 0. */
  table->origin = 1 + log(1500 + 750 * 750 / (2 * nu));
  memset(table->coefficients, 0, sizeof table->coefficients);
  for (int piece = 0; piece < PIECES; piece++) {
    const double start = piece_start(piece), width = piece_start(piece + 1) - start;
    double values[FUNCTIONS];
    for (int k = 0; k < KNOTS; k++) {
      integrate(nu, zero, table->origin - (start + width * (knots[k] + 0.5)), values);
      for (int f = 0; f < FUNCTIONS; f++) table->coefficients[f][piece][k] = values[f];
    }
    for (int f = 0; f < FUNCTIONS; f++) interpolate(knots, table->coefficients[f][piece]);
    if (values[BY_LENGTH] < 1e-17 * fmin(nu, 1)) break; /* closer in, the correlation rounds to 1 */
  }
}

/* Depths must lie in [1, 2^9). */
INLINE void look_up(const matern_table *table, int function, const double *depth,
                    double *restrict out) {
  for (int i = 0; i < BATCH; i++) {
    const uint64_t bits = to_bits(depth[i]) - to_bits(1);
    const double *c = table->coefficients[function][bits >> POSITION_BITS];
    const double x = from_bits(to_bits(1) | bits << (12 + OCTAVE_BITS) >> 12) - 1.5;
    const double even = c[0] + x * x * (c[2] + x * x * (c[4] + x * x * (c[6] + x * x * c[8])));
    const double odd = c[1] + x * x * (c[3] + x * x * (c[5] + x * x * (c[7] + x * x * c[9])));
    out[i] = even + x * odd;
  }
}

VECTORIZED static void matern_evaluate(const node *self, const pair_batch *batch,
                                       double *restrict value) {
  const matern_table *table = table_of(self);
  const double variance = node_value(self, VARIANCE), origin = table->origin;
  double *squared = node_array(self, batch, SQUARED), *depth = node_array(self, batch, DEPTH);
  double logarithm[BATCH];
  squared_distances(self, batch, squared);
  EACH_PAIR(i) {
    const double exact = origin - vector_log(squared[i] + NEAR);
    depth[i] = blend(mask_below(exact, 1), 1, at_most(exact, 511));
  }
  look_up(table, LOG_VALUE, depth, logarithm);
  EACH_PAIR(i) {
    const double correlation = blend(mask_below(1, depth[i]), vector_exp(-fabs(logarithm[i])), 0);
    value[i] = variance * blend(mask_below(squared[i], NEAR), 1, correlation);
  }
}

VECTORIZED static void matern_differentiate(const node *self, const pair_batch *batch,
                                            const double *value, const double *weight,
                                            const derivative_sink *sink) {
  const double *squared = node_array(self, batch, SQUARED), *depth = node_array(self, batch, DEPTH);
  double slope[BATCH], by_smoothness[BATCH];
  look_up(table_of(self), BY_LENGTH, depth, slope);
  look_up(table_of(self), BY_SMOOTHNESS, depth, by_smoothness);
  EACH_PAIR(i) {
    const uint64_t coincide = mask_below(squared[i], NEAR);
    slope[i] = blend(coincide, 0, value[i] * slope[i] / squared[i]);
    by_smoothness[i] = blend(coincide, 0, value[i] * by_smoothness[i]);
  }
  deposit_radial(self, batch, value, squared, slope, weight, sink);
  deposit(sink, self->parameters[SMOOTHNESS].first, weight, by_smoothness);
}

static void matern_embed(const node *self, embedding *space, double share) {
  const double nu = smoothness_of(self);
  embed_distance(self, space, share,
                 nu > 1 ? fmin(nu / (nu - 1), ROUGH_CURVATURE) : ROUGH_CURVATURE);
}

const kernel_type matern_type = {
    .name = "matern",
    .label = "Matern",
    .parameters = {VARIANCE_PARAMETER,
                   LENGTH_SCALE_PARAMETER,
                   {.name = "smoothness", .unit = "smoothness"}},
    .radial = true,
    .arrays = MATERN_ARRAYS,
    .prepared = sizeof(matern_table) / sizeof(double),
    .prepared_per_column = 1,
    .nanoseconds = 4,
    .nanoseconds_per_column = 0.06,
    .prepare = matern_prepare,
    .evaluate = matern_evaluate,
    .differentiate = matern_differentiate,
    .embed = matern_embed,
};
