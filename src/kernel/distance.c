#include "kernel/distance.h"
#include "kernel/embed.h"

#include <float.h>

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
  const double z = (column.left[i] - column.right[i * step]) * column.inverse_length;
  return z * z;
}

/* Several columns a pass, because loading and storing the total costs as much as a column. */
INLINE void sum_squares(const node *self, const pair_batch *batch, int step,
                        double *restrict total) {
  const scaled_column first = scaled(self, batch, 0);
  int d = 2 - self->column_count % 2;
  if (d == 1) {
    EACH_PAIR(i) total[i] = square(first, i, step);
  } else {
    const scaled_column second = scaled(self, batch, 1);
    EACH_PAIR(i) total[i] = square(first, i, step) + square(second, i, step);
  }
  for (; d < self->column_count; d += 2) {
    const scaled_column a = scaled(self, batch, d), b = scaled(self, batch, d + 1);
    EACH_PAIR(i) total[i] = total[i] + square(a, i, step) + square(b, i, step);
  }
  EACH_PAIR(i) total[i] = at_most(total[i], FAR);
}

VECTORIZED static void sum_squares_vectorized(const node *self, const pair_batch *batch,
                                              double *restrict squared) {
  if (batch->one_right)
    sum_squares(self, batch, 0, squared);
  else
    sum_squares(self, batch, 1, squared);
}

void squared_distances(const node *self, const pair_batch *batch, double *restrict squared) {
  sum_squares_vectorized(self, batch, squared);
}

INLINE void deposit_squares(const node *self, const pair_batch *batch, int step, int first,
                            const double *weight, const derivative_sink *sink) {
  for (int d = 0; d < self->column_count; d++) {
    const scaled_column column = scaled(self, batch, d);
    double part[BATCH];
    EACH_PAIR(i) part[i] = at_most(square(column, i, step), FAR);
    deposit(sink, first + d, weight, part);
  }
}

VECTORIZED static void deposit_vectorized(const node *self, const pair_batch *batch,
                                          parameter lengths, const double *squared,
                                          const double *weight, const derivative_sink *sink) {
  if (lengths.length == 1)
    deposit(sink, lengths.first, weight, squared);
  else if (batch->one_right)
    deposit_squares(self, batch, 0, lengths.first, weight, sink);
  else
    deposit_squares(self, batch, 1, lengths.first, weight, sink);
}

void deposit_distances(const node *self, const pair_batch *batch, parameter lengths,
                       const double *squared, const double *weight, const derivative_sink *sink) {
  deposit_vectorized(self, batch, lengths, squared, weight, sink);
}

void embed_distance(const node *self, embedding *space, double share, double curvature) {
  for (int d = 0; d < self->column_count; d++)
    embed_column(space, self->columns[d], sqrt(share * curvature) * self->prepared[d]);
}
