/* Temporary memory for many short lists whose total length is not known in advance. */
#ifndef LATENTGP_POOL_H
#define LATENTGP_POOL_H

#include "numeric/arena.h"

typedef struct {
  arena *memory;
  size_t size; /* of an item */
  char *next;
  idx_t left;
} pool;

static inline void *pool_take(pool *from, idx_t count) {
  enum { ITEMS_AT_ONCE = 1 << 18 };
  if (!from->next || count > from->left) {
    from->left = idx_max(count, ITEMS_AT_ONCE);
    from->next = arena_alloc(from->memory, from->left, from->size);
  }
  void *items = from->next;
  from->next += (size_t)count * from->size;
  from->left -= count;
  return items;
}

#endif
