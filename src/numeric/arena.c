#include "numeric/arena.h"

#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

enum { ALIGNMENT = 64, HUGE_PAGE = 1 << 21 };

struct arena_block {
  arena_block *previous;
  size_t bytes;
};

static char *align_up(char *address, size_t alignment) {
  return address + (alignment - (uintptr_t)address % alignment) % alignment;
}

void advise_large_block(void *start, size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < 2 * (size_t)HUGE_PAGE) return;
  char *first = align_up(start, HUGE_PAGE);
  const size_t rest = bytes - (size_t)(first - (char *)start);
  madvise(first, rest - rest % HUGE_PAGE, MADV_HUGEPAGE);
#else
  (void)start;
  (void)bytes;
#endif
}

static void *push_block(arena_block **stack, idx_t count, size_t size) {
  const double wanted = (double)count * (double)size;
  arena_block *block = NULL;
  if (count >= 0 && wanted < (double)(PTRDIFF_MAX / 2))
    block = malloc(sizeof *block + ALIGNMENT + (size_t)count * size);
  if (!block)
    host_fail("memory", "Could not allocate %.3g GB. Free some memory or use fewer points.",
              wanted / 1e9);
  *block = (arena_block){*stack, (size_t)count * size};
  *stack = block;
  char *data = align_up((char *)(block + 1), ALIGNMENT);
  advise_large_block(data, (size_t)count * size);
  return data;
}

static void pop_blocks(arena_block **stack, arena_mark mark) {
  while (*stack != mark) {
    arena_block *block = *stack;
    *stack = block->previous;
    free(block);
  }
}

void *arena_alloc(arena *memory, idx_t count, size_t size) {
  return push_block(&memory->temporary, count, size);
}

double *arena_doubles(arena *memory, idx_t count) {
  return arena_alloc(memory, count, sizeof(double));
}

double *arena_zeros(arena *memory, idx_t count) {
  return memset(arena_doubles(memory, count), 0, (size_t)count * sizeof(double));
}

double *arena_copy(arena *memory, idx_t count, const double *source) {
  double *copy = arena_doubles(memory, count);
  if (count > 0) memcpy(copy, source, (size_t)count * sizeof(double));
  return copy;
}

arena_mark arena_save(const arena *memory) {
  return memory->temporary;
}

void arena_release(arena *memory, arena_mark mark) {
  pop_blocks(&memory->temporary, mark);
}

void *arena_keep(arena *memory, idx_t count, size_t size) {
  return push_block(&memory->lasting, count, size);
}

double *arena_keep_doubles(arena *memory, idx_t count) {
  return arena_keep(memory, count, sizeof(double));
}

static double stack_bytes(const arena_block *block) {
  double total = 0;
  for (; block; block = block->previous) total += (double)block->bytes;
  return total;
}

double arena_bytes(const arena *memory) {
  return stack_bytes(memory->temporary) + stack_bytes(memory->lasting);
}

void arena_destroy(arena *memory) {
  pop_blocks(&memory->temporary, NULL);
  pop_blocks(&memory->lasting, NULL);
}
