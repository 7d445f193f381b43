/* The pairs of points that share a clique: the pattern of L L', where column c of L lives on clique
 * c. A symmetric matrix on it is one value per pair. Cliques overlap so much that each pair is
 * shared by about five, and the kernel is evaluated once for all of them. */
#ifndef LATENTGP_PATTERN_H
#define LATENTGP_PATTERN_H

#include "covariance/sparse/elimination.h"
#include "covariance/sparse/neighbours.h"
#include "numeric/threads.h"

typedef struct {
  cliques sets;
  pair_list pairs; /* row i: i itself, then its earlier partners in rising order */
  /* Per clique, its lower triangle by rows: where each pair stands within its row of `pairs`. */
  const uint16_t *offset;
} pattern;

typedef void *allocator(arena *memory, idx_t count, size_t size);

/* For cliques among n points. `allocate` is arena_alloc or arena_keep. */
pattern pattern_build(arena *memory, allocator *allocate, idx_t n, cliques sets);

static inline idx_t triangular(idx_t row) {
  return row * (row + 1) / 2;
}

/* Starts loading the rows of a matrix that a clique will soon need, which lie far apart. */
INLINE void prefetch_clique(const pattern *p, const double *matrix, idx_t c) {
  if (c >= p->sets.count) return;
  for (int a = clique_padding(p->sets, c); a < p->sets.width; a++) {
    const idx_t *start = p->pairs.start + p->sets.member[c * p->sets.width + a];
    for (idx_t e = start[0]; e < start[1]; e += 8) __builtin_prefetch(matrix + e);
  }
}

/* In these two, `left`, `right`, `columns` and `out` hold one value per entry of sets.member, with
 * zeros beside its -1s. */

/* matrix = the sum over cliques of (left right' + right left') / 2 */
void pattern_outer_products(const pattern *p, const double *left, const double *right,
                            double *matrix);
/* out = the matrix, restricted to each clique, times that clique's column */
void pattern_multiply_columns(const pattern *p, const double *matrix, const double *columns,
                              double *out);

#endif
