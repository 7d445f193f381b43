/* Numbers the distinct rows of some points, in some of their columns. */
#ifndef LATENTGP_ROW_INDEX_H
#define LATENTGP_ROW_INDEX_H

#include "covariance/sparse/map.h"

typedef struct {
  index_list columns;
  points x;
  idx_t slots;
  int32_t *table; /* by hash: the first row with some values, or -1 */
} row_index;

/* In temporary memory. */
row_index row_index_build(arena *memory, index_list columns, points x);

/* The first row that equals row i of `other`, or -1. */
int32_t row_index_find(const row_index *index, points other, idx_t i);

#endif
