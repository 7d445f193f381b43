/* The sparse symmetric matrix R of a leaf whose one column numbers the nodes of a graph. */
#ifndef LATENTGP_KERNEL_GRAPH_H
#define LATENTGP_KERNEL_GRAPH_H

#include "kernel/node.h"

struct graph {
  int size;
  /* The lower triangle with the diagonal: R[i, j] = x, where i >= j and both count from 1. */
  idx_t entries;
  const int *i, *j;
  const double *x;
  /* For each node: 0 if it is unconstrained, or the number of its set, whose values sum to zero.
   * The indicator of such a set is a null vector of R. */
  const int *component;
  /* Raises an error if so many size x size tables cannot fit in memory. */
  void (*check_memory)(int size, int tables);

  /* Dense tables, of which the upper triangles are used, NULL until a traversal needs them: the
   * covariance at unit variance, and its square. Each is current if its `odds` is the leaf's. */
  struct graph_table {
    double *values, odds;
  } covariance, square;
};

#endif
