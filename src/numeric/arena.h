/* All working memory comes from an arena, whose owner in src/ffi frees it on return, error and
 * interrupt alike. Unlike R_alloc, it frees at once and never starts R's garbage collector.
 * Blocks are aligned to 64 bytes. Allocate outside parallel regions only. */
#ifndef LATENTGP_ARENA_H
#define LATENTGP_ARENA_H

#include "numeric/host.h"

typedef struct arena_block arena_block;
typedef struct {
  arena_block *temporary, *lasting;
} arena;
typedef const arena_block *arena_mark;

/* Temporary memory, uninitialized: it lives until arena_release() goes back past it. */
void *arena_alloc(arena *memory, idx_t count, size_t size);
double *arena_doubles(arena *memory, idx_t count);
double *arena_zeros(arena *memory, idx_t count);
double *arena_copy(arena *memory, idx_t count, const double *source);
arena_mark arena_save(const arena *memory);
void arena_release(arena *memory, arena_mark mark);

/* Lasting memory, uninitialized: it lives until arena_destroy(). */
void *arena_keep(arena *memory, idx_t count, size_t size);
double *arena_keep_doubles(arena *memory, idx_t count);

/* What it holds now, of both kinds. */
double arena_bytes(const arena *memory);

void arena_destroy(arena *memory);

/* Asks for huge pages where the system has them: first touching a large matrix page by page can
 * cost as much as factorizing it. */
void advise_large_block(void *start, size_t bytes);

#endif
