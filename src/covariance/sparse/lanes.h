/* Sparse products with one vector, or with LANES interleaved ones for little more time. Call them
 * with a constant `lanes`, so that each use compiles to its own loop. */
#ifndef LATENTGP_LANES_H
#define LATENTGP_LANES_H

#include "numeric/threads.h"

enum { LANES = 8 };

static inline int lanes_for(idx_t vectors) {
  return vectors == 1 ? 1 : LANES;
}

/* sum += the sum over k of value[k] x[index[k]] */
INLINE void gather_sum(idx_t count, const int32_t *index, const double *value, const double *x,
                       double *sum, int lanes) {
  double even[LANES] = {0}, odd[LANES] = {0}; /* two chains of additions run at once */
  idx_t k = 0;
  for (; k + 1 < count; k += 2) {
    const double *a = x + (idx_t)index[k] * lanes, *b = x + (idx_t)index[k + 1] * lanes;
    UNROLLED for (int l = 0; l < lanes; l++) {
      even[l] += value[k] * a[l];
      odd[l] += value[k + 1] * b[l];
    }
  }
  if (k < count)
    for (int l = 0; l < lanes; l++) even[l] += value[k] * x[(idx_t)index[k] * lanes + l];
  for (int l = 0; l < lanes; l++) sum[l] += even[l] + odd[l];
}

/* x[index[k]] += value[k] factor */
INLINE void scatter_add(idx_t count, const int32_t *index, const double *value,
                        const double *factor, double *x, int lanes) {
  double own[LANES];
  for (int l = 0; l < lanes; l++) own[l] = factor[l];
  for (idx_t k = 0; k < count; k++) {
    double *target = x + (idx_t)index[k] * lanes;
    const double weight = value[k];
    for (int l = 0; l < lanes; l++) target[l] += weight * own[l];
  }
}

#endif
