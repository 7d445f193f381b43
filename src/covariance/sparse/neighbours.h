/* The order of the points and each one's conditioning set, both by the kernel's correlation. */
#ifndef LATENTGP_NEIGHBOURS_H
#define LATENTGP_NEIGHBOURS_H

#include "kernel/kernel.h"
#include "numeric/kd-tree.h"

enum { MOST_NEIGHBOURS = 500 };

/* Clique c is member[c * width + (0 to width - 1)]: earlier points in rising order, and last the
 * point that is conditioned on them. One with too few earlier points starts with -1s. */
typedef struct {
  idx_t count;
  int width;
  const int32_t *member;
} cliques;

static inline int clique_padding(cliques sets, idx_t c) {
  int padding = 0;
  while (sets.member[c * sets.width + padding] < 0) padding++;
  return padding;
}

/* Copies some rows of `x` to `storage`. */
points points_gather(points x, idx_t count, const int32_t *rows, double *storage);

/* `x` in the space of kernel_embed(), column-major, in temporary memory. */
double *embedded(arena *memory, const kernel *k, points reference, points x);

/* Nudges embedded points apart. On a grid, rounding would otherwise choose among equally near
 * points, and so differently in other units. */
void break_ties(idx_t n, int dims, double *space);

/* Writes the rows of the embedded `x` from coarse to fine: each next one is, within a tenth, the
 * farthest from all before it. */
void order_coarse_to_fine(arena *memory, points x, int32_t *order);

/* Conditions each of n points, embedded in `dims` columns, on its nearest earlier ones. */
void condition_on_earlier(arena *memory, idx_t n, int dims, const double *space, int width,
                          int32_t *member);

/* Which of some points a new one is conditioned on. If they are `sorted`, it is the nearest with
 * `count` on each side. If they run from coarse to fine, it is the `count` nearest, and `reach`
 * more from ever coarser levels: in a gap, the nearest may all lie on one side and close together.
 */
typedef struct {
  int count, reach;
  bool sorted;
} neighbour_rule;

static inline int rule_neighbours(neighbour_rule rule) {
  return rule.sorted ? 2 * rule.count + 1 : rule.count + rule.reach;
}

/* A tree whose ranks are the rows' numbers. */
kd_tree ranked_tree(arena *memory, idx_t n, int dims, const double *space);

/* Conditions each of `count` embedded points on those of the tree, and numbers them from tree->n
 * on. The cliques may be wider than the rule needs. */
void condition_on_tree(arena *memory, const kd_tree *tree, neighbour_rule rule, idx_t count,
                       const double *space, int width, int32_t *member);

/* Puts a clique's members in rising order, after any -1s. */
void sort_clique(int width, int32_t *clique);

#endif
