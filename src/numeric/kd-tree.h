/* A balanced k-d tree. Points are known by their position in it, where neighbours lie together.
 * In many dimensions, where no tree can prune, a search stops after a fixed number of points and is
 * then approximate. */
#ifndef LATENTGP_KD_TREE_H
#define LATENTGP_KD_TREE_H

#include "numeric/arena.h"

typedef struct {
  idx_t n, first_leaf; /* node k has the children 2k and 2k + 1; the root is 1 */
  int dims;
  double *x;       /* one row of `dims` per position */
  int32_t *origin; /* per position, the row that it came from */
  double *box;     /* per node, its least and then its greatest coordinates */
  int32_t *begin, *end;
  int32_t *rank, *least_rank; /* per position and per node; 0 until kd_set_ranks() */
} kd_tree;

/* `x` is n x dims, column-major. The tree lives in temporary memory. */
kd_tree kd_build(arena *memory, idx_t n, int dims, const double *x);

/* Call after writing `rank`. */
void kd_set_ranks(const kd_tree *tree);

/* Finds up to `most` >= 1 positions nearest to `point` among those of rank below `before`, nearest
 * first, and returns how many. `distances` is scratch of length `most`. */
int kd_nearest(const kd_tree *tree, const double *point, int32_t before, int most, int32_t *found,
               double *distances);

/* Lowers squared[p] to the squared distance from `point`, for positions p within sqrt(reach). */
void kd_lower_distances(const kd_tree *tree, const double *point, double reach, double *squared);

#endif
