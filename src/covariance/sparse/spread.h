/* The inner loop of a sparse factorization, in which a row spread over a full vector meets others.
 */
#ifndef LATENTGP_SPREAD_H
#define LATENTGP_SPREAD_H

#include "numeric/threads.h"

enum { BATCH = 4 };

/* Starts loading the head of a row, unless fewer entries than that are `left` in its arrays. The
 * processor then follows by itself, and a loop over the whole row would cost more than it saves. */
INLINE void prefetch_head(const int32_t *partner, const double *value, idx_t left) {
  enum { PER_LINE = 8, HEAD = BATCH * PER_LINE };
  if (left < HEAD) return;
  UNROLLED for (idx_t k = 0; k < HEAD; k += PER_LINE) {
    if (k / PER_LINE % 2 == 0) __builtin_prefetch(partner + k);
    __builtin_prefetch(value + k);
  }
}

/* spread[partner[k]] -= own value[k], for BATCH distinct partners. All are read before any is
 * written, so that no read has to wait for a write. */
INLINE void subtract_batch(const int32_t *partner, const double *value, double own,
                           double *spread) {
  double result[BATCH];
  UNROLLED for (int k = 0; k < BATCH; k++) result[k] = spread[partner[k]] - own * value[k];
  UNROLLED for (int k = 0; k < BATCH; k++) spread[partner[k]] = result[k];
}

#endif
