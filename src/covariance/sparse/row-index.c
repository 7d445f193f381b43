#include "covariance/sparse/row-index.h"

#include "numeric/hash.h"
#include "numeric/vector-math.h"

#include <string.h>

static bool rows_are_equal(const row_index *index, idx_t own, points other, idx_t i) {
  for (int k = 0; k < index->columns.count; k++) {
    const idx_t d = index->columns.index[k];
    if (index->x.x[own + d * index->x.stride] != other.x[i + d * other.stride]) return false;
  }
  return true;
}

/* The slot that holds this row, or the empty one that would. */
static int32_t *find_slot(const row_index *index, points other, idx_t i) {
  uint64_t hash = 0;
  for (int k = 0; k < index->columns.count; k++) /* adding 0 turns -0 into 0 */
    hash = scramble(hash ^ to_bits(other.x[i + index->columns.index[k] * other.stride] + 0.0));
  for (;; hash++) {
    int32_t *slot = index->table + (hash & (uint64_t)(index->slots - 1));
    if (*slot < 0 || rows_are_equal(index, *slot, other, i)) return slot;
  }
}

row_index row_index_build(arena *memory, index_list columns, points x) {
  row_index index = {columns, x, .slots = 1};
  while (index.slots <= 2 * x.n) index.slots *= 2;
  index.table = arena_alloc(memory, index.slots, sizeof(int32_t));
  memset(index.table, -1, (size_t)index.slots * sizeof(int32_t));
  for (idx_t i = 0; i < x.n; i++) {
    int32_t *slot = find_slot(&index, x, i);
    if (*slot < 0) *slot = (int32_t)i;
  }
  return index;
}

int32_t row_index_find(const row_index *index, points other, idx_t i) {
  return *find_slot(index, other, i);
}
