/* Nodes work on a fixed number of point pairs at a time, so that their loops vectorize with no
 * remainder. Traversals pad a short batch with copies of a real point, and give those weight 0. */
#ifndef LATENTGP_KERNEL_BATCH_H
#define LATENTGP_KERNEL_BATCH_H

#include "kernel/node.h"
#include "numeric/vector-math.h"

enum { BATCH = 64, LANES = 8 };
#define EACH_PAIR(i) SIMD for (int i = 0; i < BATCH; i++)
/* The same for a short body, where the loop itself would cost as much as the body: nested, these
 * two visit every pair, and the inner one is unrolled. */
#define EACH_LANE(lane) SIMD for (int lane = 0; lane < LANES; lane++)
#define EACH_IN_LANE(i, lane)                                                                      \
  _Pragma("GCC unroll 8") for (int row_ = 0, i = lane; row_ < BATCH / LANES; row_++, i += LANES)

/* Squared distances and other factors that could overflow stop here, so that a covariance that has
 * underflowed to 0 times such a factor is 0 and not NaN. */
#define FAR 1e300

/* In column c, pair i is left[i + c * left_stride] with right[i + c * right_stride], or with
 * right[c * right_stride] for every i when `one_right`. `work` is the thread's node arrays. */
struct pair_batch {
  const double *left, *right;
  idx_t left_stride, right_stride;
  bool one_right;
  double *work;
};

/* Running totals for each parameter: BATCH of them, one a pair, or if `summed` LANES of them, whose
 * sum is the total over pairs. */
struct derivative_sink {
  double *totals;
  bool summed;
};

/* Every node has these two arrays, for its parent's use, before those that its type asks for. */
enum { VALUE_ARRAY = -2, WEIGHT_ARRAY = -1, PARENT_ARRAYS = 2 };

INLINE double *node_array(const node *self, const pair_batch *batch, int which) {
  return batch->work + (self->first_array + PARENT_ARRAYS + which) * BATCH;
}

INLINE const double *left_column(const pair_batch *batch, int column) {
  return batch->left + column * batch->left_stride;
}

/* Spreads a single right point over `spare`. */
INLINE const double *right_column(const pair_batch *batch, int column, double *restrict spare) {
  const double *right = batch->right + column * batch->right_stride;
  if (!batch->one_right) return right;
  EACH_PAIR(i) spare[i] = right[0];
  return spare;
}

INLINE void column_differences(const pair_batch *batch, int column, double *restrict out) {
  double spare[BATCH];
  const double *left = left_column(batch, column), *right = right_column(batch, column, spare);
  EACH_PAIR(i) out[i] = left[i] - right[i];
}

/* Adds a * b to the totals of flat parameter `index`. */
INLINE void deposit(const derivative_sink *sink, int index, const double *a, const double *b) {
  if (sink->summed) {
    double *restrict totals = sink->totals + (idx_t)index * LANES;
    EACH_LANE(lane) {
      double total = totals[lane];
      EACH_IN_LANE(i, lane) total += a[i] * b[i];
      totals[lane] = total;
    }
  } else {
    double *restrict totals = sink->totals + (idx_t)index * BATCH;
    EACH_LANE(lane) EACH_IN_LANE(i, lane) totals[i] += a[i] * b[i];
  }
}

/* The same for the value that a node's parameter has for its d-th column. */
INLINE void deposit_column(const derivative_sink *sink, parameter p, int d, const double *a,
                           const double *b) {
  deposit(sink, p.first + column_slot(p, d), a, b);
}

#endif
