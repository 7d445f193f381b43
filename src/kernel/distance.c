#include "kernel/distance.h"
#include "kernel/anisotropy.h"
#include "kernel/embed.h"

#include <float.h>

VECTORIZED static void deposit_variance(const node *self, const double *value, const double *weight,
                                        const derivative_sink *sink) {
  deposit(sink, self->parameters[VARIANCE].first, weight, value);
}

void differentiate_variance(const node *self, const pair_batch *batch, const double *value,
                            const double *weight, const derivative_sink *sink) {
  (void)batch;
  deposit_variance(self, value, weight, sink);
}

void prepare_inverse_lengths(const node *self) {
  for (int d = 0; d < self->column_count; d++)
    self->prepared[d] = fmin(1 / column_value(self->parameters[LENGTH_SCALE], d), DBL_MAX);
}

/* One column of a batch. `step` is a constant where these are inlined: 0 for one right point. */
typedef struct {
  const double *left, *right;
  double inverse_length;
} scaled_column;

INLINE scaled_column scaled(const node *self, const pair_batch *batch, int d) {
  const int column = self->columns[d];
  return (scaled_column){left_column(batch, column), batch->right + column * batch->right_stride,
                         self->prepared[d]};
}

INLINE double square(scaled_column column, int i, int step) {
  const double z = (column.left[i] - column.right[(idx_t)i * step]) * column.inverse_length;
  return z * z;
}

INLINE void sum_squares(const node *self, const pair_batch *batch, int step,
                        double *restrict squared) {
  double total[BATCH];
  EACH_LANE(lane) EACH_IN_LANE(i, lane) total[i] = 0;
  for (int d = 0; d < self->column_count; d++) {
    const scaled_column column = scaled(self, batch, d);
    EACH_LANE(lane) EACH_IN_LANE(i, lane) total[i] += square(column, i, step);
  }
  EACH_LANE(lane) EACH_IN_LANE(i, lane) squared[i] = at_most(total[i], FAR);
}

VECTORIZED static void sum_squares_vectorized(const node *self, const pair_batch *batch,
                                              double *restrict squared) {
  if (batch->one_right)
    sum_squares(self, batch, 0, squared);
  else
    sum_squares(self, batch, 1, squared);
}

void squared_distances(const node *self, const pair_batch *batch, double *restrict squared) {
  if (self->anisotropy)
    anisotropic_distances(self, batch, squared);
  else
    sum_squares_vectorized(self, batch, squared);
}

/* Clamping each part would double the cost, so it is done only in a batch that needs it. */
INLINE void deposit_squares(const node *self, const pair_batch *batch, int step, bool clamp,
                            int first, const double *weight, const derivative_sink *sink) {
  for (int d = 0; d < self->column_count; d++) {
    const scaled_column column = scaled(self, batch, d);
    double part[BATCH];
    EACH_LANE(lane)
    EACH_IN_LANE(i, lane)
    part[i] = clamp ? at_most(square(column, i, step), FAR) : square(column, i, step);
    deposit(sink, first + d, weight, part);
  }
}

INLINE bool any_far(const double *squared) {
  double total = 0;
  SIMD_SUM(total) for (int i = 0; i < BATCH; i++) total += squared[i];
  return total >= FAR;
}

VECTORIZED static void deposit_vectorized(const node *self, const pair_batch *batch,
                                          parameter lengths, const double *squared,
                                          const double *weight, const derivative_sink *sink) {
  if (lengths.length == 1)
    deposit(sink, lengths.first, weight, squared);
  else if (any_far(squared))
    deposit_squares(self, batch, !batch->one_right, true, lengths.first, weight, sink);
  else if (batch->one_right)
    deposit_squares(self, batch, 0, false, lengths.first, weight, sink);
  else
    deposit_squares(self, batch, 1, false, lengths.first, weight, sink);
}

void deposit_distances(const node *self, const pair_batch *batch, parameter lengths,
                       const double *squared, const double *weight, const derivative_sink *sink) {
  deposit_vectorized(self, batch, lengths, squared, weight, sink);
  if (self->anisotropy) deposit_anisotropy(self, batch, weight, sink);
}

void embed_distance(const node *self, embedding *space, double share, double curvature) {
  if (self->anisotropy) {
    embed_anisotropic(self, space, sqrt(share * curvature));
    return;
  }
  for (int d = 0; d < self->column_count; d++)
    embed_column(space, self->columns[d], sqrt(share * curvature) * self->prepared[d]);
}
